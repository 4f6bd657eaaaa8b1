// support/stored_rows.h: reads a TestTable the slow and plain way, straight from the specification, so that
// Sinter's own handling of deletes and lineage is not its own judge. Results live as long as the table.
#pragma once
#include "support/test_table.h"

typedef struct {
    const LiveFile *file;
    int64_t position;
    int64_t id, part, noise;
    Value extra;
    OptionalInt row_id;
    int64_t updated_sequence;
    bool is_deleted_by_position, is_deleted_by_key;
} StoredRow;

typedef VEC(StoredRow) StoredRows;

static inline bool stored_row_is_live(const StoredRow *row) {
    return !row->is_deleted_by_position && !row->is_deleted_by_key;
}

// Every row of some data files, in order, with none marked as deleted.
StoredRows stored_rows_of(TestTable *table, FileList files);
// Every row of a listing, with its delete files applied.
StoredRows stored_rows_read(TestTable *table, const LiveFiles *files);
// test_table_assert_rows, for the rows of any listing.
void stored_rows_assert(TestTable *table, const LiveFiles *files, StoredRows rows);
// The delete files that can apply to no data file, going by the manifests.
size_t stored_rows_count_dead_deletes(const LiveFiles *files);
// A row's partition under one of the rival's specs, which have at most one field.
Value stored_row_partition(const PartitionSpec *spec, int64_t id, int64_t part);
