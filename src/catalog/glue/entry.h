// catalog/glue/entry.h: an Iceberg table as Glue records it. Pure; any thread may call.
#pragma once
#include "format/metadata.h"

// The metadata file that a `Table` points at; NULL if it is of another kind, such as a Hive table or a view.
const char *entry_metadata_file(const json_t *table);

// Each is a new `TableInput`, or NULL if some text is not UTF-8.
json_t *entry_for_new_table(const char *name, const Metadata *metadata);
// Glue replaces a table whole, so this repeats all that `table` has, but for its pointer, and for its columns
// and its location if `next` has others than `base`.
json_t *entry_after_commit(const json_t *table, const Metadata *base, const Metadata *next);
