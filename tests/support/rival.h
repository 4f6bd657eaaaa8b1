// support/rival.h: what another writer does to a TestTable. Each commits once, and keeps the model true.
#pragma once
#include "support/test_table.h"

// `row_count` new rows for each value of `part` from 0 to `partition_count` - 1, in a file for each value
// and partition. A row takes about ten bytes.
void rival_append(TestTable *table, int partition_count, int row_count);
// Lists a live file once more.
void rival_add_again(TestTable *table, const LiveFile *file);
// Merges the manifests of each spec and kind into one, leaving out `dropped` unless that is NULL.
void rival_rewrite(TestTable *table, const LiveFile *dropped);
// Replaces a data file with one that lacks the first of its live rows.
void rival_overwrite(TestTable *table, const LiveFile *file);

typedef enum {
    BY_POSITION,              // a delete file for each data file; in version 3, its deletion vector
    BY_POSITION_IN_PARTITION, // one for each partition, which names no one data file; in version 3 as above
    BY_KEY,                   // equality on `id`, in the partition where the row is
    BY_TWO_KEYS,              // the same on `noise` and `id`
    BY_KEY_EVERYWHERE,        // equality on `id`, for the whole table
    DELETE_METHOD_COUNT,
} DeleteMethod;

#define IDS(...) ((Ids){(int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)})

// Those of the rows that are live. An upsert adds each again, with other noise, in the same commit.
void rival_delete(TestTable *table, DeleteMethod method, Ids ids);
void rival_upsert(TestTable *table, DeleteMethod method, Ids ids);
// Deletes by key in the partitions that the current spec gives the rows, as a writer does that never looks
// them up. Those under another spec stay.
void rival_delete_blindly(TestTable *table, Ids ids);
// Replaces every equality delete with deletes by position, in a `replace` snapshot.
void rival_convert_deletes(TestTable *table);
// Adds a delete file to the manifests alone, so the model does not change. `target` may be NULL.
void rival_add_deletes(TestTable *table, FileContent content, int partition, const char *target,
                       int64_t sequence_number);

typedef enum { ADD_OR_DROP_EXTRA, PROMOTE_PART } SchemaChange;
typedef enum { BY_PART, BY_BUCKET, UNPARTITIONED } Partitioning;

void rival_evolve_schema(TestTable *table, SchemaChange change);
// Adds the spec unless the table has it. The second makes it the default too.
const PartitionSpec *rival_add_spec(TestTable *table, Partitioning partitioning);
void rival_evolve_spec(TestTable *table, Partitioning partitioning);
void rival_roll_back(TestTable *table, int64_t snapshot_id);
// REST's updates, separated by commas, as JSON with single quotes for double ones.
void rival_update(TestTable *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Commits the current metadata with one member replaced, or removed if `json` is NULL. For a folder only.
void rival_edit(TestTable *table, const char *key, const char *json);
