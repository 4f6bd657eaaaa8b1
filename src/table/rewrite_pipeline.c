// Every worker takes whichever task frees memory soonest: write a finished row group, else encode one column
// of one, else load more files. Files are planned and row groups written strictly in order, so all threads
// can work on a single output. Large writes mostly wait for storage, so one more thread does only those. One
// mutex guards the pipeline; no task holds it.
#include "table/rewrite_pipeline.h"

#include "table/segment_stream.h"

enum { FILES_PER_LOAD = 64, BYTES_PER_LOAD = 1024 * 1024, LARGE_WRITE_BYTES = 512 * 1024 };

typedef struct {
    size_t group, count;
    InputPosition first;
    size_t expected_bytes;
    bool is_done;
    Source *sources[FILES_PER_LOAD];
} Load;

typedef struct {
    size_t group;
    RowGroupPlan *plan;
    bool ends_group, is_being_written;
    size_t leaves_started, leaves_left;
    size_t *order; // of the leaves: largest first, so that threads finish together
    EncodedChunk *chunks;
} RowGroupWork;

typedef struct {
    const Attempt *attempt;
    const RewriteJob *job;
    Advisor *advisor;
    Arena **arenas; // for each worker's results, and then the writing thread's

    GMutex lock;
    GCond changed, writable;
    bool has_writing_thread;
    Status status; // of the first failure
    Error error;
    size_t next_group; // to load
    InputPosition next_input;
    RowGroupPlanner planner; // of the group that the first load belongs to
    GQueue loads, waiting, started;
    size_t held_bytes;
    Progress progress;
} Pipeline;

typedef struct {
    Arena *arena;
    LeafReader *reader;
    ChunkWriter *writer;
} Worker;

static RewriteGroup *group_at(const Pipeline *pipeline, size_t index) {
    return pipeline->attempt->groups[index].writer.group;
}

static void load_free(void *data) {
    Load *load = data;
    for (size_t i = 0; i < load->count; i++)
        source_free(load->sources[i]);
    g_free(load);
}

static void work_free(RowGroupWork *work, size_t leaf_count) {
    for (size_t i = 0; work->chunks && i < leaf_count; i++)
        encoded_chunk_clear(&work->chunks[i]);
    row_group_plan_free(work->plan);
    g_free(work->chunks);
    g_free(work->order);
    g_free(work);
}

// Moves to the first group from `index` on that has anything left to do.
static void seek_group(Pipeline *pipeline, size_t index) {
    const Attempt *attempt = pipeline->attempt;
    while (index < attempt->group_count && group_at(pipeline, index)->finished)
        index++;
    pipeline->next_group = index;
    if (index < attempt->group_count)
        pipeline->next_input = attempt->groups[index].writer.finished_end;
}

static bool has_room(const Pipeline *pipeline, size_t size_bytes) {
    return pipeline->held_bytes + size_bytes <= pipeline->attempt->held_bytes;
}

static Load *take_load(Pipeline *pipeline) {
    if (pipeline->next_group == pipeline->attempt->group_count || pipeline->waiting.length)
        return NULL;
    const RewriteGroup *group = group_at(pipeline, pipeline->next_group);
    Load load = {pipeline->next_group, 0, pipeline->next_input};
    size_t next = load.first.input, most_bytes = MIN(BYTES_PER_LOAD, pipeline->attempt->row_group_bytes / 4);
    for (; next < group->input_count && load.count < FILES_PER_LOAD && load.expected_bytes <= most_bytes;
         load.count++)
        load.expected_bytes +=
            source_expected_memory_bytes(pipeline->attempt->binder, &group->inputs[next++]);
    if (!has_room(pipeline, load.expected_bytes) && (pipeline->loads.length || pipeline->started.length))
        return NULL;
    pipeline->held_bytes += load.expected_bytes;
    pipeline->next_input = (InputPosition){next};
    if (next == group->input_count)
        seek_group(pipeline, load.group + 1);
    g_queue_push_tail(&pipeline->loads, g_memdup2(&load, sizeof load));
    return g_queue_peek_tail(&pipeline->loads);
}

static void count_input(Pipeline *pipeline, GroupProgress *progress, size_t index, const Source *source) {
    if (index < progress->counted_inputs)
        return;
    progress->counted_inputs++;
    RewriteGroup *group = progress->writer.group;
    int64_t rows = source_total_rows(source);
    group->row_count += rows;
    if (rows != group->inputs[index].record_count)
        context_warn(
            pipeline->job->context, "%s has %lld rows, but its manifest records %lld; all its rows are kept",
            group->inputs[index].location, (long long)rows, (long long)group->inputs[index].record_count);
}

static void plan_load(Pipeline *pipeline, const Load *load) {
    const RewriteJob *job = pipeline->job;
    const RewriteGroup *group = group_at(pipeline, load->group);
    if (!pipeline->planner.open) {
        RowGroupLimits limits = {job->layout, job->options, job->target_size_bytes,
                                 pipeline->attempt->row_group_bytes};
        pipeline->planner = row_group_planner_make(limits, group->inputs, group->input_count);
    }
    GQueue plans = G_QUEUE_INIT;
    pipeline->held_bytes -= load->expected_bytes;
    for (size_t i = 0; i < load->count; i++) {
        InputPosition from = i ? (InputPosition){load->first.input + i} : load->first;
        count_input(pipeline, &pipeline->attempt->groups[load->group], from.input, load->sources[i]);
        row_group_planner_add(&pipeline->planner, load->sources[i], &group->inputs[from.input], from, &plans);
        pipeline->held_bytes += source_memory_bytes(load->sources[i]);
    }
    bool ends_group = load->first.input + load->count == group->input_count;
    if (ends_group)
        row_group_planner_finish(&pipeline->planner, &plans);
    for (RowGroupPlan *plan; (plan = g_queue_pop_head(&plans));) {
        RowGroupWork work = {load->group, plan, .ends_group = ends_group && plans.length == 0};
        g_queue_push_tail(&pipeline->waiting, g_memdup2(&work, sizeof work));
    }
}

// Writers have got a file's size wrong, and its row count; but one that differs in both is another file.
static MUST_USE Status check_identity(const SourceFile *file, const Source *source, Error *err) {
    int64_t rows = source_total_rows(source), size_bytes = source_file_bytes(source);
    REQUIRE(rows == file->record_count || size_bytes == file->size_bytes,
            "%s is not the file that was committed: it has %lld rows in %lld bytes, and its manifest records "
            "%lld in %lld",
            file->location, (long long)rows, (long long)size_bytes, (long long)file->record_count,
            (long long)file->size_bytes);
    return SINTER_OK;
}

static MUST_USE Status run_load(Pipeline *pipeline, Load *load, Error *err) {
    const SourceFile *files = group_at(pipeline, load->group)->inputs + load->first.input;
    g_mutex_unlock(&pipeline->lock);
    Status status = source_open(pipeline->attempt->binder, files, load->count, load->sources, err);
    for (size_t i = 0; i < load->count && status == SINTER_OK; i++)
        status = check_identity(&files[i], load->sources[i], err);
    g_mutex_lock(&pipeline->lock);
    TRY(status);
    load->is_done = true;
    while ((load = g_queue_peek_head(&pipeline->loads)) && load->is_done) {
        plan_load(pipeline, load);
        load_free(g_queue_pop_head(&pipeline->loads));
    }
    return SINTER_OK;
}

static int larger_leaf_first(const void *a, const void *b, void *plan) {
    const size_t *sizes = ((const RowGroupPlan *)plan)->leaf_bytes;
    size_t left = sizes[*(const size_t *)a], right = sizes[*(const size_t *)b];
    return (left < right) - (left > right);
}

static bool start_row_group(Pipeline *pipeline) {
    RowGroupWork *work = g_queue_peek_head(&pipeline->waiting);
    guint started = pipeline->started.length;
    if (!work || started > (guint)pipeline->attempt->workers + 1 ||
        (started && !has_room(pipeline, work->plan->output_bytes)))
        return false;
    g_queue_push_tail(&pipeline->started, g_queue_pop_head(&pipeline->waiting));
    pipeline->held_bytes += work->plan->output_bytes;
    size_t count = pipeline->job->layout->leaf_count;
    work->leaves_left = work->plan->row_count ? count : 0;
    work->leaves_started = count - work->leaves_left;
    work->order = g_new(size_t, count);
    work->chunks = g_new(EncodedChunk, count);
    for (size_t i = 0; i < count; i++) {
        work->order[i] = i;
        work->chunks[i] = encoded_chunk_make(pipeline->job->context->budget);
    }
    qsort_r(work->order, count, sizeof *work->order, larger_leaf_first, work->plan);
    return true;
}

static RowGroupWork *find_encoding(Pipeline *pipeline) {
    RowGroupWork *work = g_queue_peek_tail(&pipeline->started);
    return work && work->leaves_started < pipeline->job->layout->leaf_count ? work : NULL;
}

static MUST_USE Status run_encoding(Pipeline *pipeline, Worker *worker, RowGroupWork *work, Error *err) {
    const RewriteJob *job = pipeline->job;
    size_t leaf = work->order[work->leaves_started++];
    g_mutex_unlock(&pipeline->lock);
    SegmentStream segments = segment_stream_make(job->context, worker->reader, work->plan, leaf);
    ChunkJob chunk = {job->layout, job->options,     pipeline->advisor,
                      leaf,        &segments.stream, job->no_shortcuts};
    Status status = chunk_writer_encode(worker->writer, &chunk, &work->chunks[leaf], err);
    g_mutex_lock(&pipeline->lock);
    work->leaves_left -= status == SINTER_OK;
    return status;
}

// A group's row groups are neighbours in the queue, and only the first of them may be written.
static RowGroupWork *find_writing(Pipeline *pipeline, size_t most_bytes) {
    for (GList *link = pipeline->started.head; link; link = link->next) {
        RowGroupWork *work = link->data;
        bool is_first = !link->prev || ((RowGroupWork *)link->prev->data)->group != work->group;
        if (is_first && work->leaves_left == 0 && !work->is_being_written &&
            work->plan->output_bytes <= most_bytes)
            return work;
    }
    return NULL;
}

static MUST_USE Status write_row_group(RollingWriter *writer, Arena *arena, const RowGroupWork *work,
                                       Error *err) {
    row_group_plan_release_sources(work->plan);
    if (work->plan->row_count)
        TRY(rolling_writer_add(writer, arena, work->plan, work->chunks, err));
    if (!work->ends_group)
        return SINTER_OK;
    TRY(rolling_writer_end_file(writer, arena, err));
    const RewriteGroup *group = writer->group;
    int64_t rows = 0;
    for (size_t i = 0; i < group->outputs.count; i++)
        rows += group->outputs.items[i].metrics.record_count;
    REQUIRE(rows == group->row_count, "wrote %lld rows after reading %lld from %s and the files with it",
            (long long)rows, (long long)group->row_count, group->inputs[0].location);
    return SINTER_OK;
}

static MUST_USE Status run_writing(Pipeline *pipeline, Worker *worker, RowGroupWork *work, Error *err) {
    RollingWriter *writer = &pipeline->attempt->groups[work->group].writer;
    work->is_being_written = true;
    g_mutex_unlock(&pipeline->lock);
    Status status = write_row_group(writer, worker->arena, work, err);
    g_mutex_lock(&pipeline->lock);
    TRY(status);
    writer->group->finished = work->ends_group;
    pipeline->held_bytes -= work->plan->output_bytes + work->plan->source_bytes;
    pipeline->progress.done_bytes += work->plan->input_bytes;
    if (work->ends_group) // shares of files are rounded down
        pipeline->progress.done_bytes += writer->input_bytes - writer->written_input_bytes;
    context_progress(pipeline->job->context, pipeline->progress);
    g_queue_remove(&pipeline->started, work);
    work_free(work, pipeline->job->layout->leaf_count);
    return SINTER_OK;
}

static bool is_finished(const Pipeline *pipeline) {
    return pipeline->next_group == pipeline->attempt->group_count &&
           pipeline->loads.length + pipeline->waiting.length + pipeline->started.length == 0;
}

// Called and left with the lock held, like each run_ function.
static MUST_USE Status run_next(Pipeline *pipeline, Worker *worker, Error *err) {
    bool computes = worker->reader != NULL;
    RowGroupWork *work;
    Load *load;
    if ((work = find_writing(pipeline,
                             computes && pipeline->has_writing_thread ? LARGE_WRITE_BYTES : SIZE_MAX))) {
        TRY(run_writing(pipeline, worker, work, err));
    } else if (computes && (work = find_encoding(pipeline))) {
        TRY(run_encoding(pipeline, worker, work, err));
    } else if (computes && (load = take_load(pipeline))) {
        TRY(context_check(pipeline->job->context, err));
        TRY(run_load(pipeline, load, err));
    } else if (!computes || !start_row_group(pipeline)) {
        g_cond_wait(computes ? &pipeline->changed : &pipeline->writable, &pipeline->lock);
        return SINTER_OK;
    }
    g_cond_broadcast(&pipeline->changed);
    if (find_writing(pipeline, SIZE_MAX))
        g_cond_signal(&pipeline->writable);
    return SINTER_OK;
}

static void take_tasks(Pipeline *pipeline, Worker worker) {
    Error error;
    g_mutex_lock(&pipeline->lock);
    while (pipeline->status == SINTER_OK && !is_finished(pipeline)) {
        Status status = run_next(pipeline, &worker, &error);
        if (status != SINTER_OK && pipeline->status == SINTER_OK) {
            pipeline->status = status;
            pipeline->error = error;
        }
    }
    g_cond_broadcast(&pipeline->changed);
    g_cond_signal(&pipeline->writable);
    g_mutex_unlock(&pipeline->lock);
}

static void *run_writing_thread(void *argument) {
    Pipeline *pipeline = argument;
    take_tasks(pipeline, (Worker){pipeline->arenas[pipeline->attempt->workers]});
    return NULL;
}

static Status run_worker(void *argument, size_t index, G_GNUC_UNUSED int thread, G_GNUC_UNUSED Error *err) {
    Pipeline *pipeline = argument;
    Budget *budget = pipeline->job->context->budget;
    g_autoptr(Codecs) codecs = codecs_new();
    g_autoptr(LeafReader) reader = leaf_reader_new(budget, codecs);
    g_autoptr(ChunkWriter) writer = chunk_writer_new(budget, codecs);
    take_tasks(pipeline, (Worker){pipeline->arenas[index], reader, writer});
    return SINTER_OK;
}

static MUST_USE Status run_threads(Pipeline *pipeline, Error *err) {
    g_mutex_lock(&pipeline->lock);
    GThread *writing = g_thread_try_new("writing", run_writing_thread, pipeline, NULL);
    pipeline->has_writing_thread = writing != NULL;
    g_mutex_unlock(&pipeline->lock);
    Error cancelled;
    Status status = context_parallel(pipeline->job->context, (size_t)pipeline->attempt->workers, run_worker,
                                     pipeline, &cancelled);
    g_mutex_lock(&pipeline->lock);
    if (pipeline->status == SINTER_OK && !is_finished(pipeline)) { // before any worker started
        pipeline->status = status;
        pipeline->error = cancelled;
    }
    g_cond_signal(&pipeline->writable);
    g_mutex_unlock(&pipeline->lock);
    if (writing)
        g_thread_join(writing);
    if (pipeline->status != SINTER_OK)
        *err = pipeline->error;
    return pipeline->status;
}

static void pipeline_clear(Pipeline *pipeline) {
    g_queue_clear_full(&pipeline->loads, load_free);
    for (RowGroupWork *work;
         (work = g_queue_pop_head(&pipeline->waiting)) || (work = g_queue_pop_head(&pipeline->started));)
        work_free(work, pipeline->job->layout->leaf_count);
    row_group_planner_clear(&pipeline->planner);
    for (size_t i = 0; i < pipeline->attempt->group_count; i++)
        rolling_writer_abandon(&pipeline->attempt->groups[i].writer);
    advisor_free(pipeline->advisor);
    g_free(pipeline->arenas);
    g_cond_clear(&pipeline->changed);
    g_cond_clear(&pipeline->writable);
    g_mutex_clear(&pipeline->lock);
}

Status rewrite_pipeline_run(const Attempt *attempt, Arena *arena, Error *err) {
    const RewriteJob *job = attempt->job;
    Pipeline pipeline = {attempt, job, advisor_new(job->layout), g_new(Arena *, attempt->workers + 1),
                         .progress.phase = "compacting"};
    g_mutex_init(&pipeline.lock);
    g_cond_init(&pipeline.changed);
    g_cond_init(&pipeline.writable);
    for (int i = 0; i <= attempt->workers; i++)
        pipeline.arenas[i] = arena_defer(arena, arena_new(), (void (*)(void *))arena_free);
    for (size_t i = 0; i < attempt->group_count; i++) {
        const RollingWriter *writer = &attempt->groups[i].writer;
        pipeline.progress.total_bytes += writer->input_bytes;
        pipeline.progress.done_bytes +=
            writer->group->finished ? writer->input_bytes : writer->finished_input_bytes;
    }
    context_progress(job->context, pipeline.progress);
    seek_group(&pipeline, 0);
    Status status = run_threads(&pipeline, err);
    pipeline_clear(&pipeline);
    return status;
}
