// table/carry.h: keeps swaps true to the deletes that others commit while they wait. Positions deleted in the
// inputs become positions in the outputs, in delete files that are committed with them. The transaction's
// thread calls; the work runs on all the context's.
#pragma once
#include "table/swap.h"
#include "table/transaction.h"

typedef struct Carry Carry;
typedef VEC(const DataFile *) NewFiles;

// For one snapshot. Borrows both, and lives as long as `arena`.
Carry *carry_new(Arena *arena, Transaction *transaction, const LiveFiles *planned);

// Borrows the swaps, all or none, before the first update. Merged deletes are written now.
MUST_USE Status carry_add(Carry *self, Swap *const *swaps, size_t count, Error *err);

// Catches up with a head whose delete files are `deletes`, reading only those that changed since the last
// call, and writing only for the data files that they touch. Drops the swaps that cannot be kept true. The
// files must stay valid until a later call has succeeded.
MUST_USE Status carry_update(Carry *self, const Metadata *metadata, FileList deletes, Error *err);

// The delete files to commit with the swaps that were not dropped.
NewFiles carry_files(const Carry *self, Arena *arena);
// Whether the planned snapshot had this delete file.
bool carry_was_planned(const Carry *self, const LiveFile *deletes);
