// support/rival.h: what another writer does to a TestTable. Each commits once, and keeps the model true.
#pragma once
#include "support/test_table.h"

// One file of `row_count` new rows for each of the partitions 0 to `partition_count` - 1. A row takes about
// ten bytes.
void rival_append(TestTable *table, int partition_count, int row_count);
// Lists a live file once more.
void rival_add_again(TestTable *table, const LiveFile *file);
// Merges the data manifests into one, leaving out `dropped` unless that is NULL.
void rival_rewrite(TestTable *table, const LiveFile *dropped);
// Adds a delete file to the manifests alone, so the model does not change. `target` may be NULL.
void rival_add_deletes(TestTable *table, FileContent content, int partition, const char *target,
                       int64_t sequence_number);
void rival_roll_back(TestTable *table, int64_t snapshot_id);
// One of REST's updates, as JSON with single quotes for double ones.
void rival_update(TestTable *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Commits the current metadata with one member replaced, or removed if `json` is NULL. For a folder only.
void rival_edit(TestTable *table, const char *key, const char *json);
