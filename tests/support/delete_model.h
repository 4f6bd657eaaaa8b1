// support/delete_model.h: seeded data files and delete files of every kind, listed without a table, and the
// rows that the specification says they delete. Column types change from file to file as a schema's may.
#pragma once
#include "support/row_files.h"
#include "table/deleted_rows.h"

typedef struct {
    int commits, most_rows; // in a file
    int distinct;           // values in a column
} DeleteModelSize;

typedef struct {
    Arena *arena;
    Metadata metadata; // only its schemas
    VEC(const LiveFile *) data, deletes;
    VEC(bool *) expected; // for each data file and row: whether it is deleted
    VEC(int64_t) row_counts;
} DeleteModel;

// Lives as long as `arena`, and so do its files.
const DeleteModel *delete_model_new(Arena *arena, uint32_t seed, DeleteModelSize size);
