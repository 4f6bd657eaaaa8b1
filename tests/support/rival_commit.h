// support/rival_commit.h: a snapshot of the rival's, with any files added and removed. As other engines do,
// it writes a manifest that loses a file again, with a DELETED entry among the live ones.
#pragma once
#include "support/test_table.h"

typedef struct {
    TestTable *table;
    Transaction *transaction;
    const char *operation;
    VEC(DataFile) added;
    int64_t sequence_number; // of those; MANIFEST_INHERIT at first
    FileVec removed;
    bool merges_manifests;
} RivalCommit;

RivalCommit rival_begin(TestTable *table, const char *operation);
// The model must have been brought up to date.
void rival_commit(RivalCommit *commit);

static inline void rival_commit_clear(RivalCommit *commit) {
    transaction_free(commit->transaction);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RivalCommit, rival_commit_clear)
