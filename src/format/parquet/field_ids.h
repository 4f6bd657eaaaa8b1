// format/parquet/field_ids.h: ids for the fields of a file that was written without them. Any thread may
// call.
#pragma once
#include "format/parquet/file_schema.h"

// Uses `mapping`, which may be NULL. Without one, a file that has no ids at all is numbered by position, as
// Java does. Where a column would then silently read as another or as nulls, the file is SINTER_UNSUPPORTED.
MUST_USE Status field_ids_assign(FileSchema *file, const Schema *table_schema, const NameMapping *mapping,
                                 Error *err);
