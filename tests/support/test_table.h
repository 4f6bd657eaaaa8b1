// support/test_table.h: a table in memory that two clients share, and a model of the rows that it should
// hold. Its columns are `id`, which counts up from 0, `part`, which partitions it at first, and `noise`;
// the rival may add `extra`.
#pragma once
#include "maintain/compact.h"
#include "support/memory_store.h"
#include "table/transaction.h"

typedef struct {
    bool in_sql_catalog; // rather than a folder
    int format_version;  // 0: 2
    int threads;         // 0: 1
    size_t memory_bytes;
    const char *file_format; // of the files that we write; NULL: Parquet
} TestTableOptions;

typedef struct {
    Faults faults;
    Context *context;
    Table *table;
} Client;

typedef VEC(int64_t) Ids;

enum { COLUMN_ID = 1, COLUMN_PART, COLUMN_NOISE };

// Ends the names of delete files that are listed in manifests but were never written.
#define UNWRITTEN_SUFFIX "-unwritten"

typedef struct {
    bool present;
    int64_t part, noise;
    int32_t extra_id;   // the `extra` column that it was written with, where it has ~noise; or 0
    OptionalInt row_id; // as first seen, in format version 3
    int64_t updated_sequence;
} ModelRow;

typedef VEC(ModelRow) Model; // by id

typedef struct {
    int64_t snapshot_id;
    Model rows;
} PastModel;

typedef struct {
    Arena *arena;
    MemoryDisk *disk;
    Client us, rival;       // the rival also sets the table up and inspects it, and meets no faults
    _Atomic int64_t now_ms; // moves only when a client sleeps or a test moves it
    GArray *progress;       // each Progress that we have reported
    Model expected;
    VEC(PastModel) history; // of the rival's commits
    bool keeps_no_history;  // which grows with the square of their number
    bool has_own_judge;     // who learns the lineage of the rival's rows, and keeps their history
    const char *branch;     // that the rival works on and the model is of; NULL for main
} TestTable;

TestTable *test_table_new(TestTableOptions options);
void test_table_free(TestTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestTable, test_table_free)

// Compacts the latest version as `us`. The result lives as long as the table.
MUST_USE Status test_table_compact(TestTable *table, CompactOptions options, CompactResult *out, Error *err);

// The branch's files. They live as long as the table.
LiveFiles *test_table_files(TestTable *table);
Ids test_table_ids_in(TestTable *table, const LiveFile *file);
// The ids of every file, deleted or not, in commit order.
Ids test_table_ids(TestTable *table);
// The table has each expected row once and no other, with its values and lineage and in its partition. Its
// deletion vectors keep to the rules, and its summary adds up.
void test_table_assert_rows(TestTable *table);
// Every snapshot's files exist. Returns how many files there are that nothing refers to.
size_t test_table_count_litter(TestTable *table);
