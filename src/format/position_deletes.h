// format/position_deletes.h: the columns of a position delete file. Any thread may call.
#pragma once
#include "format/parquet/layout.h"

enum { FIELD_ID_DELETED_PATH = 2147483546, FIELD_ID_DELETED_POSITION = 2147483545 };
enum { LEAF_DELETED_PATH, LEAF_DELETED_POSITION };

// For files that carry no field ids.
extern const NameMapping POSITION_DELETES_MAPPING;

// Without the optional copy of the row.
MUST_USE Status position_deletes_layout(Arena *arena, const Layout **out, Error *err);
