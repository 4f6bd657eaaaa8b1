// table/rewrite_pipeline.h: one attempt at a rewrite, with set limits on threads and memory.
#pragma once
#include "table/rolling_writer.h"

// What outlasts an attempt, for each group.
typedef struct {
    RollingWriter writer;
    size_t counted_inputs; // how many are in the group's row_count
} GroupProgress;

typedef struct {
    const RewriteJob *job;
    Binder *binder;
    GroupProgress *groups;
    size_t group_count;
    int workers;
    size_t row_group_bytes; // of memory, for one row group's inputs or for its output
    size_t held_bytes;      // for all of them together
} Attempt;

// Carries each unfinished group on from its last finished file. Results are allocated in `arena`.
MUST_USE Status rewrite_pipeline_run(const Attempt *attempt, Arena *arena, Error *err);
