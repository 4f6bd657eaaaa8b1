// Row groups end where the inputs' do whenever they can, because a whole chunk is the cheapest to reuse.
#include "table/row_group_plan.h"

// Readers scan row groups in parallel and skip them by their bounds, so a file wants several; below the
// fewest, dictionaries and footers start to cost.
enum { ROW_GROUPS_PER_FILE = 16, FEWEST_ROWS = 120 * 1024, MOST_ROWS = 1024 * 1024 };
// Fewer rows are enough if they take this much, in all and for each column.
enum { ENOUGH_BYTES = 8 * 1024 * 1024, ENOUGH_LEAF_BYTES = 1024 * 1024 };

static void segment_clear(void *segment) {
    source_free(((Segment *)segment)->source);
}

RowGroupPlan *row_group_plan_new(Budget *budget, const Layout *layout) {
    RowGroupPlan *plan = g_malloc0(sizeof *plan + (layout->leaf_count + 1) * sizeof *plan->leaf_bytes);
    plan->segments = g_array_new(FALSE, FALSE, sizeof(Segment));
    g_array_set_clear_func(plan->segments, segment_clear);
    plan->order.budget = budget;
    return plan;
}

void row_group_plan_release_sources(RowGroupPlan *plan) {
    g_clear_pointer(&plan->segments, g_array_unref);
    buffer_free(&plan->order);
}

void row_group_plan_free(RowGroupPlan *plan) {
    if (!plan)
        return;
    row_group_plan_release_sources(plan);
    g_clear_pointer(&plan->arena, arena_free);
    g_free(plan);
}

int64_t input_expected_rows(const SourceFile *file) {
    int64_t rows = CLAMP(file->record_count, 0, (int64_t)1 << 36);
    return rows - position_set_count(file->deleted, 0, rows);
}

// What a row takes in ORC or Avro is known only once it is written, and may be far more than in its input.
// Their row groups are only the places where a file may end, so short ones cost nothing.
static int64_t most_foreign_rows(const Layout *layout, int64_t target_size_bytes) {
    const int64_t text_bytes = 32, list_length = 4;
    int64_t row_bytes = 1;
    for (size_t i = 0; i < layout->leaf_count; i++)
        row_bytes += (layout->leaves[i].width ?: text_bytes) * (layout->leaves[i].max_rep ? list_length : 1);
    return CLAMP(target_size_bytes / FEWEST_ROW_GROUPS_PER_TARGET / row_bytes, 1, MOST_ROWS / 4);
}

RowGroupLimits row_group_limits_for(const Layout *layout, const WriteOptions *options,
                                    int64_t target_size_bytes, size_t memory_bytes, const SourceFile *inputs,
                                    size_t count) {
    double rows = 1, bytes = 1;
    for (size_t i = 0; i < count; i++) {
        double live = (double)input_expected_rows(&inputs[i]);
        rows += live;
        bytes += (double)MAX(inputs[i].size_bytes, 0) *
                 (inputs[i].deleted ? live / (double)MAX(inputs[i].record_count, 1) : 1);
    }
    double files = MAX(bytes / (double)target_size_bytes, 1);
    double enough_bytes = MAX(ENOUGH_BYTES, ENOUGH_LEAF_BYTES * (double)layout->leaf_count);
    double fewest = CLAMP(rows * enough_bytes / bytes, 1, FEWEST_ROWS);
    double goal = CLAMP(rows / files / ROW_GROUPS_PER_FILE, fewest, MOST_ROWS);
    if (rows > goal && rows < goal * ROW_GROUPS_PER_FILE) // leave no short one at the end
        goal = rows / (double)(int64_t)(rows / goal + 0.5);
    size_t most_bytes = MIN((size_t)options->row_group_bytes, memory_bytes);
    if (files > 1)
        most_bytes = MIN(most_bytes, (size_t)target_size_bytes / FEWEST_ROW_GROUPS_PER_TARGET);
    if (options->format != FILE_PARQUET)
        return (RowGroupLimits){layout,
                                CODEC_NONE,
                                (int64_t)goal,
                                most_foreign_rows(layout, target_size_bytes),
                                MAX(most_bytes, 1),
                                memory_bytes};
    int64_t most_rows = options->row_group_rows ? options->row_group_rows : INT64_MAX;
    return (RowGroupLimits){layout,    options->codec,     (int64_t)goal,
                            most_rows, MAX(most_bytes, 1), memory_bytes};
}

RowGroupPlanner row_group_planner_make(Budget *budget, RowGroupLimits limits) {
    return (RowGroupPlanner){limits, row_group_plan_new(budget, limits.layout)};
}

void row_group_planner_clear(RowGroupPlanner *planner) {
    g_clear_pointer(&planner->open, row_group_plan_free);
}

static size_t estimate_leaf(const RowGroupLimits *limits, const Source *source, size_t row_group,
                            size_t leaf) {
    StoredSize size = source_leaf_size(source, row_group, leaf);
    Codec codec = limits->codec;
    int64_t bytes = size.compressed_bytes;
    if (size.codec != codec)
        bytes =
            codec == CODEC_NONE ? size.uncompressed_bytes : MIN(size.uncompressed_bytes, bytes + bytes / 2);
    return (size_t)CLAMP(bytes, 0, (int64_t)1 << 40);
}

static void close_plan(RowGroupPlanner *planner, GQueue *plans) {
    g_queue_push_tail(plans, planner->open);
    planner->open = row_group_plan_new(planner->open->order.budget, planner->limits.layout);
}

// Writers check a row group's size only after passing it, so an input may be a little over the limit.
static size_t with_tolerance(size_t size_bytes) {
    return size_bytes + size_bytes / 8;
}

static bool is_full_before(const RowGroupPlanner *planner, int64_t rows, size_t size_bytes) {
    const RowGroupPlan *open = planner->open;
    return open->row_count &&
           (rows >= planner->limits.goal_rows || open->row_count + rows / 2 > planner->limits.goal_rows ||
            rows > planner->limits.most_rows - open->row_count ||
            open->output_bytes + size_bytes > planner->limits.most_bytes ||
            open->source_bytes > planner->limits.memory_bytes);
}

static size_t share_of(size_t whole, int64_t part, int64_t total) {
    return part == total ? whole : (size_t)((double)whole * (double)part / (double)total);
}

void row_group_plan_add(RowGroupPlan *plan, const RowGroupLimits *limits, Segment segment,
                        int64_t live_rows) {
    size_t row_group = segment.rows.row_group;
    int64_t total = source_row_count(segment.source, row_group);
    for (size_t leaf = 0; leaf < limits->layout->leaf_count; leaf++) {
        size_t size_bytes =
            share_of(estimate_leaf(limits, segment.source, row_group, leaf), live_rows, total);
        plan->leaf_bytes[leaf] += size_bytes;
        plan->output_bytes += size_bytes;
    }
    segment.source = source_share(segment.source);
    g_array_append_val(plan->segments, segment);
    plan->row_count += live_rows;
}

typedef struct {
    Source *source;
    const SourceFile *file;
    int64_t row_count;
    InputPosition next;
    bool is_used;
} Input;

static void add_row_group(RowGroupPlanner *planner, Input *input, size_t row_group, int64_t first_row,
                          GQueue *plans) {
    const RowGroupLimits *limits = &planner->limits;
    int64_t total = source_row_count(input->source, row_group);
    size_t size_bytes = 0;
    for (size_t leaf = 0; leaf < limits->layout->leaf_count; leaf++)
        size_bytes += estimate_leaf(limits, input->source, row_group, leaf);
    int64_t parts =
        size_bytes > with_tolerance(limits->most_bytes) ? (int64_t)(size_bytes / limits->most_bytes) + 1 : 1;
    int64_t step = MIN((total - 1) / parts + 1, limits->most_rows);
    while (first_row < total) {
        RowRange rows = {row_group, first_row, MIN(step, total - first_row)};
        int64_t live = source_live_rows(input->source, rows);
        if (live && is_full_before(planner, live, share_of(size_bytes, live, total)))
            close_plan(planner, plans);
        RowGroupPlan *plan = planner->open;
        input->is_used |= live > 0;
        if (live)
            row_group_plan_add(plan, limits, (Segment){input->source, rows}, live);
        plan->input_bytes +=
            (int64_t)share_of((size_t)MAX(input->file->size_bytes, 0), rows.row_count, input->row_count);
        input->next.row += rows.row_count;
        plan->end = input->next;
        first_row += rows.row_count;
    }
}

size_t row_group_planner_add(RowGroupPlanner *planner, Source *source, const SourceFile *file,
                             InputPosition from, GQueue *plans) {
    Input input = {source, file, source_total_rows(source), from};
    int64_t skipped = from.row;
    for (size_t i = 0; i < source_row_group_count(source); i++) {
        add_row_group(planner, &input, i, skipped, plans);
        skipped -= MIN(skipped, source_row_count(source, i));
    }
    planner->open->end = (InputPosition){from.input + 1};
    // A file whose rows are all deleted is in no plan.
    size_t held_bytes = input.is_used ? source_memory_bytes(source) : 0;
    planner->open->source_bytes += held_bytes;
    return held_bytes;
}

void row_group_planner_finish(RowGroupPlanner *planner, GQueue *plans) {
    planner->open->ends_group = true;
    g_queue_push_tail(plans, g_steal_pointer(&planner->open));
}
