// table/removal.h: a head's manifests without some of their files. A manifest that keeps other files is
// copied, and the copy serves later attempts too. The transaction's thread only.
#pragma once
#include "table/head.h"
#include "table/transaction.h"

typedef struct Removal Removal;

// For one snapshot. Borrows both, and lives as long as `arena`.
Removal *removal_new(Arena *arena, Transaction *transaction, Head *head);

// `removed` has a list for each of the head's manifests. Appends what remains to the draft's manifests.
MUST_USE Status removal_apply(Removal *self, const FileList *removed, Draft *draft, Error *err);
// The last attempt landed: tells the head what its copies hold.
void removal_landed(Removal *self);
