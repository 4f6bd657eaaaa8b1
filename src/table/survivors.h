// table/survivors.h: copies manifests without some of their files. The transaction's thread calls; the work
// runs on all the context's.
#pragma once
#include "table/files.h"
#include "table/transaction.h"

// One new manifest, with the remaining entries of one or more old ones of the same spec.
typedef struct {
    ManifestFiles sources;
    FileList removed;      // an item for each entry that is to go; any other match is SINTER_CORRUPT
    ManifestFile manifest; // the result
} Survivors;

// Results are allocated in `arena`.
MUST_USE Status survivors_write(Transaction *transaction, Arena *arena, Survivors *const *each, size_t count,
                                Error *err);
