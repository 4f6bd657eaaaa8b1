// table/creation.h: what is checked before a table is made, and the commit that makes it. The catalog's
// thread only.
#pragma once
#include "table/table.h"

// `version_3` is how the user asks for that format version.
MUST_USE Status creation_check_columns(Arena *arena, const Schema *schema, int format_version,
                                       const char *version_3, Error *err);
// The updates that make the table from nothing, as a new reference. `location` may be NULL; the result is
// NULL if that is not UTF-8.
json_t *creation_updates(const TableDefinition *definition, const char *uuid, const char *location);
// A folder or URL as metadata records it.
const char *creation_location(Arena *arena, const char *typed);
// Finds what is wrong with the definition before a catalog or a folder is made for it. The metadata that the
// table would have lives as long as `arena`.
MUST_USE Status creation_rehearse(Context *context, Arena *arena, TableDefinition definition, Metadata **out,
                                  Error *err);
// `option` is how the user gave the location.
MUST_USE Status creation_check_location(Catalog *catalog, Arena *arena, const char *location,
                                        const char *option, Error *err);
// SINTER_EXISTS if it is taken.
MUST_USE Status creation_check_name(Catalog *catalog, TableName name, Error *err);
