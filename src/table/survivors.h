// table/survivors.h: copies manifests without some of their files. The transaction's thread calls; the work
// runs on all the context's.
#pragma once
#include "table/transaction.h"

// One new manifest, with the remaining entries of one or more old ones of the same spec.
typedef struct {
    ManifestFiles sources;
    int64_t removed_count; // how many of their entries are to go; any other number is SINTER_CORRUPT
    ManifestFile manifest; // the result
} Survivors;

// Leaves out the files whose locations are keys of `removed`. Results are allocated in `arena`.
MUST_USE Status survivors_write(Transaction *transaction, Arena *arena, GHashTable *removed,
                                Survivors *const *each, size_t count, Error *err);
