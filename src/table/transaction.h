// table/transaction.h: one new snapshot, and every file written for it. One thread at a time.
//
// Each new file is named here before it is made. Until a commit has landed, or may have, they are ours
// alone and are deleted if we give up; from then on they are the table's.
#pragma once
#include "format/manifest.h"
#include "table/table.h"

typedef struct Transaction Transaction;

// `branch` is NULL for "main". Refuses a table that we cannot write, and a tag. Borrows `table`.
MUST_USE Status transaction_begin(Table *table, const char *branch, Transaction **out, Error *err);
// Deletes the new files unless the commit landed or may have. Failing to is a warning.
void transaction_free(Transaction *transaction);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Transaction, transaction_free)

Table *transaction_table(const Transaction *transaction);
const char *transaction_run_id(const Transaction *transaction);
int64_t transaction_snapshot_id(const Transaction *transaction);

// Names a new Parquet file where the table's properties want it. The name lives as long as the transaction.
const char *transaction_name_data_file(Transaction *transaction, const PartitionSpec *spec,
                                       const Value *partition);
const char *transaction_name_manifest(Transaction *transaction);
// Adds an entry to the new snapshot's summary.
void transaction_describe(Transaction *transaction, const char *key, const char *value);

typedef struct {
    int64_t files, records, size_bytes;
} FileTotals;

// One attempt at the snapshot.
typedef struct {
    Arena *arena; // of the attempt
    const Metadata *base;
    const Snapshot *parent; // or NULL
    // What an operation fills in.
    const char *operation;
    ManifestFiles manifests;
    FileTotals added, removed;
    size_t changed_partitions;
} Draft;

// Checks an operation's conflict rules against the draft's base, and lists the snapshot's manifests. Those
// it names stay for the next attempt if it lists them, and are otherwise deleted.
typedef Status (*DraftBuilder)(void *operation, Draft *draft, Error *err);

// Builds and commits on the latest version, again after every lost race, until the builder fails or
// `commit.retry.total-timeout-ms` has passed. Data files that were named but are in no manifest must have
// been passed to transaction_discard. After SINTER_CANCELLED it may be called again.
MUST_USE Status transaction_commit(Transaction *transaction, DraftBuilder build, void *operation, Error *err);
// Deletes data files that it named and that will not be committed.
void transaction_discard(Transaction *transaction, const char *const *locations, size_t count);
