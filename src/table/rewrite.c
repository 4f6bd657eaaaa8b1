// Memory is shared out by estimates, which values that expand a lot can defeat. The work that was not
// finished is then tried again on one thread with ever smaller row groups, before giving up.
#include "table/rewrite.h"

#include "table/rewrite_pipeline.h"

enum {
    BYTES_PER_WORKER = 48 * 1024 * 1024, // its pages and dictionaries, three times over
    ROW_GROUPS_IN_MEMORY = 8,
    DICTIONARIES_IN_MEMORY = 32, // a dictionary's hash table takes several times what it does
    SMALLEST_PAGE_BYTES = 32 * 1024,
    ATTEMPTS = 6,
    SHRINK_PER_ATTEMPT = 4,
};

static MUST_USE Status run_attempts(const RewriteJob *job, WriteOptions *options, Attempt attempt,
                                    Arena *arena, Error *err) {
    Budget *budget = job->context->budget;
    size_t free_bytes = budget_limit_bytes(budget) - budget_used_bytes(budget);
    attempt.workers = (int)CLAMP(free_bytes / BYTES_PER_WORKER, 1, (size_t)job->context->threads);
    for (int tried = 1;; tried++, attempt.workers = 1, free_bytes /= SHRINK_PER_ATTEMPT) {
        attempt.row_group_bytes = free_bytes / ROW_GROUPS_IN_MEMORY;
        attempt.held_bytes = free_bytes / 2;
        size_t page_bytes = MAX(free_bytes / DICTIONARIES_IN_MEMORY, SMALLEST_PAGE_BYTES);
        options->dictionary_bytes = MIN(options->dictionary_bytes, page_bytes);
        options->page_bytes = MIN(options->page_bytes, page_bytes);
        Status status = rewrite_pipeline_run(&attempt, arena, err);
        if (status != SINTER_NO_MEMORY || tried == ATTEMPTS)
            return status;
    }
}

// Where a table names no codec, Java writes gzip and PyIceberg zstd; its newest file shows which is in use.
static MUST_USE Status follow_writers_codec(Binder *binder, const RewriteGroup *group, size_t leaf_count,
                                            WriteOptions *options, Error *err) {
    g_autoptr(Source) source = NULL;
    TRY(source_open(binder, &group->inputs[group->input_count - 1], 1, &source, err));
    for (size_t leaf = 0; leaf < leaf_count && source_row_group_count(source); leaf++)
        if (source_leaf_size(source, 0, leaf).codec == CODEC_ZSTD)
            options->codec = CODEC_ZSTD;
    return SINTER_OK;
}

Status rewrite_groups(const RewriteJob *job, Arena *arena, RewriteGroup *groups, size_t count, Error *err) {
    if (job->layout->leaf_count == 0)
        return FAIL(err, SINTER_UNSUPPORTED, "the table has no columns, which Parquet cannot store");
    WriteOptions options = *job->options;
    RewriteJob fitted = *job;
    fitted.options = &options;
    g_autoptr(Binder) binder =
        binder_new(job->context, job->store, job->layout, job->layout->schema, job->mapping);
    if (!options.codec_is_stated && count && groups[count - 1].input_count)
        TRY(follow_writers_codec(binder, &groups[count - 1], job->layout->leaf_count, &options, err));
    g_autofree GroupProgress *progress = g_new(GroupProgress, count);
    GMutex naming_lock;
    g_mutex_init(&naming_lock);
    for (size_t i = 0; i < count; i++) {
        groups[i] =
            (RewriteGroup){groups[i].inputs, groups[i].input_count, .finished = groups[i].input_count == 0};
        progress[i] = (GroupProgress){rolling_writer_make(&fitted, &naming_lock, &groups[i], i)};
    }
    Status status = run_attempts(&fitted, &options, (Attempt){&fitted, binder, progress, count}, arena, err);
    g_mutex_clear(&naming_lock);
    return status;
}
