#include "table/sort/merge_feed.h"

#include "table/sort/curve.h"
#include "table/sort/key_order.h"

enum { USUAL_KEY_BYTES = 64, FEWEST_BLOCK_ROWS = 16, MOST_BLOCK_ROWS = 64 * 1024 };

typedef struct {
    KeyCursor keys;
    SegmentCursor unplanned;
} RunState;

typedef struct {
    PlanFeed feed;
    const Pass *pass;
    const Merge *merge;
    const KeyFormat *format;
    RunState runs[TOURNAMENT_MOST_RUNS];
    bool is_busy, has_started;
    Tournament tournament;
    int64_t total_rows, planned_rows;
    int64_t least_rows, most_rows; // in a row group
    size_t held_bytes;             // by the runs, until the backlog has been told
    Buffer partition;              // the front of the keys in the current one
    Buffer last_key;               // of the open plan, once it may end
    uint64_t curve_start;
} MergeFeed;

size_t run_memory_bytes(const Run *run) {
    return source_expected_memory_bytes(run->binder, &run->file);
}

static MUST_USE Status start(MergeFeed *self, const KeyReader *reader, Error *err) {
    const Merge *merge = self->merge;
    size_t block_rows = self->pass->attempt->row_group_bytes / merge->run_count / USUAL_KEY_BYTES;
    block_rows = CLAMP(block_rows, FEWEST_BLOCK_ROWS, MOST_BLOCK_ROWS);
    Str firsts[TOURNAMENT_MOST_RUNS];
    double stored_bytes = 0;
    for (size_t i = 0; i < merge->run_count; i++) {
        RunState *run = &self->runs[i];
        TRY(source_open(merge->runs[i].binder, &merge->runs[i].file, 1, &run->unplanned.source, err));
        Source *source = run->unplanned.source;
        run->keys = key_cursor_make(reader->context->budget, source, (int64_t)block_rows);
        TRY(key_cursor_next(&run->keys, reader, &firsts[i], err));
        self->held_bytes += source_memory_bytes(source) + run->keys.buffer.data.capacity;
        for (size_t row_group = 0; row_group < source_row_group_count(source); row_group++)
            for (size_t leaf = 0; leaf < merge->limits.layout->leaf_count; leaf++)
                stored_bytes += (double)source_leaf_size(source, row_group, leaf).uncompressed_bytes;
    }
    tournament_start(&self->tournament, firsts, merge->run_count);
    double memory_per_row = stored_bytes / (double)self->total_rows + SORT_BYTES_PER_ROW;
    double most = MIN((double)merge->limits.most_bytes / merge->bytes_per_row,
                      (double)merge->limits.memory_bytes / memory_per_row);
    most = MIN(most, MIN((double)merge->limits.most_rows, (double)merge->limits.goal_rows * 1.5));
    self->most_rows = MAX((int64_t)most, 1);
    self->least_rows =
        self->format->curve ? self->most_rows / 2 : MIN(merge->limits.goal_rows, self->most_rows * 3 / 4);
    self->least_rows = merge->is_last ? MAX(self->least_rows, 1) : self->most_rows;
    self->has_started = true;
    return SINTER_OK;
}

static bool starts_with(Str key, Str front) {
    return key.size >= front.size && (front.size == 0 || memcmp(key.data, front.data, front.size) == 0);
}

static uint64_t boundary_before(const MergeFeed *self, Str key) {
    size_t depth = self->partition.size;
    return curve_boundary(key_word(buffer_str(&self->last_key), depth), key_word(key, depth));
}

// Whether a row group that has enough rows should end before `key`. Files end with row groups, and their
// ranges share no value if the first field changes there. Failing that, the whole key should.
static bool is_good_end(const MergeFeed *self, int64_t rows, Str key) {
    const KeyFormat *format = self->format;
    Str last = buffer_str(&self->last_key);
    if (self->total_rows - self->planned_rows <= self->most_rows)
        return false;
    if (format->curve) {
        uint64_t boundary = boundary_before(self, key);
        return boundary > key_word(last, self->partition.size) &&
               curve_should_end(self->curve_start, boundary, (double)rows / (double)self->most_rows);
    }
    if (rows < self->most_rows - (self->most_rows - self->least_rows) / 4)
        last.size =
            key_format_front_bytes(format, last, MIN(format->partition_field_count + 1, format->field_count));
    return !starts_with(key, last);
}

static MUST_USE Status keep(Buffer *buffer, Str bytes, Error *err) {
    buffer->size = 0;
    return buffer_append(buffer, bytes.data, bytes.size, err);
}

// Leaves the run of each of the next row group's rows in its `order`, and counts each run's.
static MUST_USE Status pick_rows(MergeFeed *self, const KeyReader *reader, Buffer *order, int64_t *counts,
                                 Error *err) {
    Tournament *tournament = &self->tournament;
    int64_t most_rows = MIN(self->most_rows, self->total_rows - self->planned_rows), rows = 0;
    TRY(buffer_reset(order, (size_t)most_rows * sizeof(uint32_t), err));
    uint32_t *picks = (uint32_t *)order->data;
    for (; rows < most_rows; rows++) {
        size_t run = tournament_winner(tournament);
        Str key = tournament->keys[run];
        REQUIRE(key.data, "the sorted runs have fewer rows than were counted");
        if (!starts_with(key, buffer_str(&self->partition)) ||
            (rows >= self->least_rows && is_good_end(self, rows, key)))
            break;
        if (rows + 1 >= self->least_rows)
            TRY(keep(&self->last_key, key, err));
        picks[rows] = (uint32_t)run;
        counts[run]++;
        TRY(key_cursor_next(&self->runs[run].keys, reader, &key, err));
        tournament_replace(tournament, key);
    }
    order->size = (size_t)rows * sizeof *picks;
    return SINTER_OK;
}

// Adds each run's segments, and turns the runs in the plan's `order` into their rows.
static void add_segments(MergeFeed *self, const int64_t *counts, RowGroupPlan *plan) {
    uint32_t next[TOURNAMENT_MOST_RUNS], *order = (uint32_t *)plan->order.data;
    for (size_t run = 0; run < self->merge->run_count; run++) {
        next[run] = (uint32_t)plan->row_count;
        for (int64_t left = counts[run], live = 0; left; left -= live) {
            Segment segment;
            live = segment_cursor_take(&self->runs[run].unplanned, left, &segment);
            g_assert(live);
            row_group_plan_add(plan, &self->merge->limits, segment, live);
        }
    }
    bool is_in_order = true;
    for (size_t i = 0; i < (size_t)plan->row_count; i++) {
        order[i] = next[order[i]]++;
        is_in_order &= order[i] == i;
    }
    if (is_in_order)
        buffer_free(&plan->order);
}

// Notes where the next row group starts: in which partition, and where on the curve.
static MUST_USE Status begin_plan(MergeFeed *self, const KeyReader *reader, RowGroupPlan *plan, Error *err) {
    const KeyFormat *format = self->format;
    size_t run = tournament_winner(&self->tournament);
    Str key = self->tournament.keys[run];
    REQUIRE(key.data, "the sorted runs have fewer rows than were counted");
    bool is_first = self->planned_rows == 0 || !starts_with(key, buffer_str(&self->partition));
    if (is_first && format->spec) {
        TRY(keep(&self->partition,
                 (Str){key.data, key_format_front_bytes(format, key, format->partition_field_count)}, err));
        plan->arena = arena_new();
        TRY(key_reader_partition(reader, self->runs[run].unplanned, plan->arena, &plan->partition, err));
    }
    if (format->curve) {
        self->curve_start = is_first ? key_word(key, self->partition.size) : boundary_before(self, key);
        plan->curve_start = (OptionalInt){.present = true, .value = (int64_t)self->curve_start};
    }
    return SINTER_OK;
}

static MUST_USE Status make_plan(MergeFeed *self, const KeyReader *reader, RowGroupPlan *plan, Error *err) {
    TRY(context_check(reader->context, err));
    if (!self->has_started)
        TRY(start(self, reader, err));
    if (self->merge->is_last)
        TRY(begin_plan(self, reader, plan, err));
    int64_t counts[TOURNAMENT_MOST_RUNS] = {0};
    TRY(pick_rows(self, reader, &plan->order, counts, err));
    add_segments(self, counts, plan);
    self->planned_rows += plan->row_count;
    plan->ends_group = self->planned_rows == self->total_rows;
    plan->input_bytes = (int64_t)((double)self->pass->groups->writer.input_bytes * (double)plan->row_count /
                                  (double)self->total_rows);
    // The runs' own sizes say which columns are large, but not how well they compress.
    double scale = self->merge->bytes_per_row * (double)plan->row_count / (double)MAX(plan->output_bytes, 1);
    plan->output_bytes = 0;
    for (size_t leaf = 0; leaf < self->merge->limits.layout->leaf_count; leaf++)
        plan->output_bytes += plan->leaf_bytes[leaf] = (size_t)((double)plan->leaf_bytes[leaf] * scale);
    return SINTER_OK;
}

static Status run_merge(PlanFeed *feed, Backlog *backlog, KeyReader reader, bool *idle, Error *err) {
    MergeFeed *self = (MergeFeed *)feed;
    if ((*idle = self->is_busy || backlog->waiting.length))
        return SINTER_OK;
    self->is_busy = true;
    g_mutex_unlock(&backlog->lock);
    g_autoptr(RowGroupPlan) plan = row_group_plan_new(reader.context->budget, self->merge->limits.layout);
    reader.format = self->format;
    Status status = make_plan(self, &reader, plan, err);
    g_mutex_lock(&backlog->lock);
    TRY(status);
    self->is_busy = false;
    backlog->held_bytes += self->held_bytes;
    self->held_bytes = 0;
    feed->is_done = plan->ends_group;
    g_queue_push_tail(&backlog->waiting, g_steal_pointer(&plan));
    return SINTER_OK;
}

Status merge_feed_run(Pass pass, const Merge *merge, Arena *arena, Error *err) {
    Buffer empty = {.budget = pass.job->context->budget};
    MergeFeed self = {{run_merge, .is_serial = true},
                      &pass,
                      merge,
                      pass.groups->keys,
                      .total_rows = pass.groups->writer.group->row_count,
                      .partition = empty,
                      .last_key = empty};
    pass.feed = &self.feed;
    Status status = rewrite_pipeline_run(&pass, arena, err);
    for (size_t i = 0; i < merge->run_count; i++) {
        key_cursor_clear(&self.runs[i].keys);
        source_free(self.runs[i].unplanned.source);
    }
    buffer_free(&self.partition);
    buffer_free(&self.last_key);
    return status;
}
