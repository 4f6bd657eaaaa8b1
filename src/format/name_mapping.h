// format/name_mapping.h: keeps a table's name mapping in step with its columns, so that files without field
// ids can still be imported. No I/O; any thread may call.
#pragma once
#include "format/metadata.h"

#define NAME_MAPPING_PROPERTY "schema.name-mapping.default"

// The property's value once the table has the schema `next`, in `arena`; or NULL if it is to stay as it is.
MUST_USE Status name_mapping_after(const Metadata *base, Arena *arena, const Schema *next, const char **out,
                                   Error *err);
