#include "format/position_deletes.h"

static const char *const NAMES[] = {"file_path", "pos"};
static const NameMapping COLUMNS[] = {{FIELD_ID_DELETED_PATH, &NAMES[LEAF_DELETED_PATH], 1},
                                      {FIELD_ID_DELETED_POSITION, &NAMES[LEAF_DELETED_POSITION], 1}};

const NameMapping POSITION_DELETES_MAPPING = {-1, .fields = COLUMNS, .field_count = G_N_ELEMENTS(COLUMNS)};

Status position_deletes_layout(Arena *arena, const Layout **out, Error *err) {
    Field *fields = ARENA_NEW(arena, Field, G_N_ELEMENTS(COLUMNS));
    for (size_t i = 0; i < G_N_ELEMENTS(COLUMNS); i++)
        fields[i] = (Field){COLUMNS[i].field_id, NAMES[i], true,
                            type_of(i == LEAF_DELETED_PATH ? TYPE_STRING : TYPE_LONG)};
    Schema *schema = ARENA_NEW(arena, Schema, 1);
    TRY(schema_from_fields(arena, 0, fields, G_N_ELEMENTS(COLUMNS), schema, err));
    return layout_build(arena, schema, out, err);
}
