// format/metadata_columns.h: columns that Iceberg reserves, which a reader supplies when a layout has them.
#pragma once
#include "format/schema.h"

enum {
    FIELD_ID_POSITION = 2147483645,              // _pos
    FIELD_ID_ROW_ID = 2147483540,                // _row_id
    FIELD_ID_LAST_UPDATED_SEQUENCE = 2147483539, // _last_updated_sequence_number
    FIELD_ID_ORIGIN = 2147483448, // ours, in spill files only: a `_pos` that is stored, not supplied
};

// One of those above.
const char *metadata_column_name(int32_t field_id);

static inline bool field_is_lineage(const Field *field) {
    return field->id == FIELD_ID_ROW_ID || field->id == FIELD_ID_LAST_UPDATED_SEQUENCE;
}

// `schema` with those of the columns above that `field_ids` names added at its end. Borrows from `schema`.
MUST_USE Status schema_with_metadata_columns(Arena *arena, const Schema *schema, const int32_t *field_ids,
                                             size_t count, Schema *out, Error *err);
