// Memory is shared out by estimates. If pages or keys defeat them, the search starts again on one thread with
// less for its sets of keys; what it had found is still true.
#include "table/delete_search.h"

enum { ATTEMPTS = 3, SHRINK_PER_ATTEMPT = 4 };

static MUST_USE Status check_obstacles(const DeletedRowsJob *job, FileList files, size_t *with_deletes,
                                       Error *err) {
    for (size_t i = 0; i < files.count; i++) {
        if (!delete_index_find(job->deletes, files.items[i]))
            continue;
        ++*with_deletes;
        DeleteObstacle obstacle = delete_index_obstacle(job->deletes, files.items[i]);
        if (obstacle.is_dispute && job->disputes)
            job->disputes[i] = obstacle;
        else if (obstacle.reason)
            return delete_obstacle_refuse(obstacle, files.items[i], err);
    }
    return SINTER_OK;
}

static MUST_USE Status try_search(Search *search, size_t divisor, Error *err) {
    Budget *budget = search->context->budget;
    search_release_readers(search);
    search->keys_bytes = (budget_limit_bytes(budget) - budget_used_bytes(budget)) / divisor;
    TRY(search_position_deletes(search, err));
    search_release_readers(search);
    search->keys_bytes = (budget_limit_bytes(budget) - budget_used_bytes(budget)) / divisor;
    return search_equality_deletes(search, err);
}

static MUST_USE Status run_attempts(Search *search, Error *err) {
    size_t divisor = 2;
    for (int tried = 1;; tried++, search->threads = 1, divisor *= SHRINK_PER_ATTEMPT) {
        Status status = try_search(search, divisor, err);
        if (status != SINTER_NO_MEMORY || tried == ATTEMPTS)
            return status;
    }
}

Status deleted_rows_find(const DeletedRowsJob *job, FileList files, PositionSet *out, Error *err) {
    Context *context = job->table->context;
    size_t count = 0;
    TRY(check_obstacles(job, files, &count, err));
    if (count == 0)
        return SINTER_OK;
    g_auto(Buffer) targets = {.budget = context->budget};
    TRY(buffer_reset(&targets, count * sizeof(Target), err), "the list of files with deletes");
    g_autoptr(GAsyncQueue) readers = g_async_queue_new_full(search_reader_free);
    Search search = {job, context, (Target *)targets.data, .threads = context->threads,
                     .idle_readers = readers};
    for (size_t i = 0; i < files.count; i++) {
        const LiveFile *file = files.items[i];
        if (!delete_index_find(job->deletes, file))
            continue;
        Target *target = &search.targets[search.target_count++];
        *target = (Target){file, delete_index_look_up(job->deletes, file), .deleted = &out[i],
                           .dispute = job->disputes ? &job->disputes[i] : NULL,
                           .row_count = MAX(file->record_count, 0)};
        g_mutex_init(&target->lock);
    }
    Status status = run_attempts(&search, err);
    for (size_t i = 0; i < search.target_count; i++)
        g_mutex_clear(&search.targets[i].lock);
    return status;
}
