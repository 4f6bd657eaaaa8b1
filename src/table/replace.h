// table/replace.h: one `replace` snapshot, which swaps data files for others with the same rows. The
// transaction's thread only.
#pragma once
#include "table/files.h"
#include "table/transaction.h"

typedef struct Replacement Replacement;

// `planned` lists the snapshot that the inputs are from. Borrows both; lives as long as `arena`.
Replacement *replacement_new(Arena *arena, Transaction *transaction, const LiveFiles *planned);

// No delete file of `planned` may apply to an input, and the outputs are in their inputs' partition. Their
// metrics go straight into a manifest, so they may be freed afterwards. Keeping each partition's calls
// together, and each spec's, gives the fewest manifests.
MUST_USE Status replacement_add(Replacement *replacement, FileList inputs, const DataFile *outputs,
                                size_t output_count, Error *err);
// transaction_commit, under the rules of table/conflicts.h.
MUST_USE Status replacement_commit(Replacement *replacement, Error *err);
