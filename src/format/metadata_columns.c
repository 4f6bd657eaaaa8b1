#include "format/metadata_columns.h"

const char *metadata_column_name(int32_t field_id) {
    return field_id == FIELD_ID_POSITION ? "_pos"
           : field_id == FIELD_ID_ROW_ID ? "_row_id"
                                         : "_last_updated_sequence_number";
}

Status schema_with_metadata_columns(Arena *arena, const Schema *schema, const int32_t *field_ids,
                                    size_t count, Schema *out, Error *err) {
    size_t own = schema->root.field_count;
    Field *fields = ARENA_NEW(arena, Field, own + count);
    for (size_t i = 0; i < own; i++)
        fields[i] = schema->root.fields[i];
    for (size_t i = 0; i < count; i++) {
        int32_t id = field_ids[i];
        bool is_position = id == FIELD_ID_POSITION || id == FIELD_ID_ORIGIN;
        const char *name = metadata_column_name(is_position ? FIELD_ID_POSITION : id);
        while (schema_has_name(schema, name)) // readers go by id, but a file cannot have one name twice
            name = arena_printf(arena, "%s_", name);
        fields[own + i] = (Field){id, name, is_position, type_of(TYPE_LONG)};
    }
    return schema_from_fields(arena, schema->id, fields, own + count, out, err);
}
