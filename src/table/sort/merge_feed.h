// table/sort/merge_feed.h: plans row groups that merge sorted runs. Only the keys are merged here; a plan has
// a segment of each run and the order to take their rows in, so that columns are then moved on all threads.
#pragma once
#include "table/rewrite_pipeline.h"

// A file whose rows are in order, with each one's origin after the job's leaves.
typedef struct {
    Binder *binder;
    SourceFile file;
    int64_t row_count; // not deleted
} Run;

typedef struct {
    const Run *runs; // at most TOURNAMENT_MOST_RUNS. Of equal keys, the earlier run's come first
    size_t run_count;
    RowGroupLimits limits;
    double bytes_per_row; // expected in the output
    bool is_last;         // its files are the table's, so they end with partitions and between keys
} Merge;

// What a run takes of the memory while it is merged.
size_t run_memory_bytes(const Run *run);

// Runs the pass, which has no feed yet and one group, whose row_count is that of the runs.
MUST_USE Status merge_feed_run(Pass pass, const Merge *merge, Arena *arena, Error *err);
