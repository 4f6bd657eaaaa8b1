// Row groups end where the inputs' do whenever they can, because a whole chunk is the cheapest to reuse.
#include "table/row_group_plan.h"

// Readers scan row groups in parallel and skip them by their bounds, so a file wants several; below the
// fewest, dictionaries and footers start to cost.
enum { ROW_GROUPS_PER_FILE = 16, FEWEST_ROWS = 120 * 1024, MOST_ROWS = 1024 * 1024 };
// A file ends with a row group, so it can come near its target only if they are a fraction of it.
enum { FEWEST_ROW_GROUPS_PER_TARGET = 4 };

static void segment_clear(void *segment) {
    source_free(((Segment *)segment)->source);
}

static RowGroupPlan *plan_new(const Layout *layout) {
    RowGroupPlan *plan = g_malloc0(sizeof *plan + layout->leaf_count * sizeof *plan->leaf_bytes);
    plan->segments = g_array_new(FALSE, FALSE, sizeof(Segment));
    g_array_set_clear_func(plan->segments, segment_clear);
    return plan;
}

void row_group_plan_release_sources(RowGroupPlan *plan) {
    g_clear_pointer(&plan->segments, g_array_unref);
}

void row_group_plan_free(RowGroupPlan *plan) {
    if (plan)
        row_group_plan_release_sources(plan);
    g_free(plan);
}

RowGroupPlanner row_group_planner_make(RowGroupLimits limits, const SourceFile *inputs, size_t count) {
    double rows = 1, bytes = 1;
    for (size_t i = 0; i < count; i++) {
        rows += (double)MAX(inputs[i].record_count, 0);
        bytes += (double)MAX(inputs[i].size_bytes, 0);
    }
    double files = MAX(bytes / (double)limits.target_size_bytes, 1);
    double goal = CLAMP(rows / files / ROW_GROUPS_PER_FILE, FEWEST_ROWS, MOST_ROWS);
    if (rows > goal && rows < goal * ROW_GROUPS_PER_FILE) // leave no short one at the end
        goal = rows / (double)(int64_t)(rows / goal + 0.5);
    const WriteOptions *options = limits.options;
    size_t most_bytes = MIN((size_t)options->row_group_bytes, limits.memory_bytes);
    if (files > 1)
        most_bytes = MIN(most_bytes, (size_t)limits.target_size_bytes / FEWEST_ROW_GROUPS_PER_TARGET);
    return (RowGroupPlanner){limits, (int64_t)goal,
                             options->row_group_rows ? options->row_group_rows : INT64_MAX,
                             MAX(most_bytes, 1), plan_new(limits.layout)};
}

void row_group_planner_clear(RowGroupPlanner *planner) {
    g_clear_pointer(&planner->open, row_group_plan_free);
}

static size_t estimate_leaf(const RowGroupPlanner *planner, const Source *source, size_t row_group,
                            size_t leaf) {
    StoredSize size = source_leaf_size(source, row_group, leaf);
    Codec codec = planner->limits.options->codec;
    int64_t bytes = size.compressed_bytes;
    if (size.codec != codec)
        bytes =
            codec == CODEC_NONE ? size.uncompressed_bytes : MIN(size.uncompressed_bytes, bytes + bytes / 2);
    return (size_t)CLAMP(bytes, 0, (int64_t)1 << 40);
}

static void close_plan(RowGroupPlanner *planner, GQueue *plans) {
    g_queue_push_tail(plans, planner->open);
    planner->open = plan_new(planner->limits.layout);
}

// Writers check a row group's size only after passing it, so an input may be a little over the limit.
static size_t with_tolerance(size_t size_bytes) {
    return size_bytes + size_bytes / 8;
}

static bool is_full_before(const RowGroupPlanner *planner, int64_t rows, size_t size_bytes) {
    const RowGroupPlan *open = planner->open;
    return open->row_count &&
           (rows >= planner->goal_rows || open->row_count + rows / 2 > planner->goal_rows ||
            rows > planner->most_rows - open->row_count ||
            open->output_bytes + size_bytes > planner->most_bytes ||
            open->source_bytes > planner->limits.memory_bytes);
}

static size_t share_of(size_t whole, int64_t part, int64_t total) {
    return part == total ? whole : (size_t)((double)whole * (double)part / (double)total);
}

typedef struct {
    Source *source;
    const SourceFile *file;
    int64_t row_count;
    InputPosition next;
} Input;

static void add_segment(RowGroupPlanner *planner, Input *input, RowRange rows) {
    RowGroupPlan *plan = planner->open;
    int64_t total = source_row_count(input->source, rows.row_group);
    for (size_t leaf = 0; leaf < planner->limits.layout->leaf_count; leaf++) {
        size_t size_bytes =
            share_of(estimate_leaf(planner, input->source, rows.row_group, leaf), rows.row_count, total);
        plan->leaf_bytes[leaf] += size_bytes;
        plan->output_bytes += size_bytes;
    }
    Segment segment = {source_share(input->source), rows};
    g_array_append_val(plan->segments, segment);
    plan->row_count += rows.row_count;
    plan->input_bytes +=
        (int64_t)share_of((size_t)MAX(input->file->size_bytes, 0), rows.row_count, input->row_count);
    input->next.row += rows.row_count;
    plan->end = input->next;
}

static void add_row_group(RowGroupPlanner *planner, Input *input, size_t row_group, int64_t first_row,
                          GQueue *plans) {
    int64_t total = source_row_count(input->source, row_group);
    size_t size_bytes = 0;
    for (size_t leaf = 0; leaf < planner->limits.layout->leaf_count; leaf++)
        size_bytes += estimate_leaf(planner, input->source, row_group, leaf);
    int64_t parts = size_bytes > with_tolerance(planner->most_bytes)
                        ? (int64_t)(size_bytes / planner->most_bytes) + 1
                        : 1;
    int64_t step = MIN((total - 1) / parts + 1, planner->most_rows);
    while (first_row < total) {
        int64_t rows = MIN(step, total - first_row);
        if (is_full_before(planner, rows, share_of(size_bytes, rows, total)))
            close_plan(planner, plans);
        add_segment(planner, input, (RowRange){row_group, first_row, rows});
        first_row += rows;
    }
}

void row_group_planner_add(RowGroupPlanner *planner, Source *source, const SourceFile *file,
                           InputPosition from, GQueue *plans) {
    Input input = {source, file, source_total_rows(source), from};
    int64_t skipped = from.row;
    for (size_t i = 0; i < source_row_group_count(source); i++) {
        add_row_group(planner, &input, i, skipped, plans);
        skipped -= MIN(skipped, source_row_count(source, i));
    }
    planner->open->end = (InputPosition){from.input + 1};
    planner->open->source_bytes += source_memory_bytes(source);
}

void row_group_planner_finish(RowGroupPlanner *planner, GQueue *plans) {
    g_queue_push_tail(plans, g_steal_pointer(&planner->open));
}
