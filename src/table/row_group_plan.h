// table/row_group_plan.h: decides which input rows make up each row group of a rewrite. One thread at a time.
#pragma once
#include "format/parquet/options.h"
#include "format/parquet/source.h"

typedef struct {
    Source *source; // a share of its own
    RowRange rows;
} Segment;

// A place in a group's inputs.
typedef struct {
    size_t input;
    int64_t row; // within that file
} InputPosition;

typedef struct {
    GArray *segments; // Segment; NULL once released
    int64_t row_count;
    int64_t input_bytes; // its share of the input files
    size_t output_bytes; // an estimate
    size_t source_bytes; // the memory of the sources that end in it
    InputPosition end;   // where the next row group starts
    size_t leaf_bytes[]; // output_bytes, for each leaf
} RowGroupPlan;

void row_group_plan_release_sources(RowGroupPlan *plan);
void row_group_plan_free(RowGroupPlan *plan);

typedef struct {
    const Layout *layout;
    const WriteOptions *options;
    int64_t target_size_bytes;
    size_t memory_bytes; // that one row group may take, as inputs or as output
} RowGroupLimits;

typedef struct {
    RowGroupLimits limits;
    int64_t goal_rows, most_rows;
    size_t most_bytes;
    RowGroupPlan *open;
} RowGroupPlanner;

// For a group with these inputs.
RowGroupPlanner row_group_planner_make(RowGroupLimits limits, const SourceFile *inputs, size_t count);
void row_group_planner_clear(RowGroupPlanner *planner);
// Takes the rows of `source` from `from` on, and adds to `plans` each RowGroupPlan that is complete.
void row_group_planner_add(RowGroupPlanner *planner, Source *source, const SourceFile *file,
                           InputPosition from, GQueue *plans);
// Adds the last plan, which may have no rows.
void row_group_planner_finish(RowGroupPlanner *planner, GQueue *plans);
