// While a partition is still being written, what a compaction made of it rests until twice as much has
// gathered beside it. Each rewrite then triples a row's file, however often the runs come and however little
// they find.
#include "maintain/plan/planner.h"

#include <stdlib.h>

enum { WAKING_RATIO = 2 };

// The files of one earlier run.
typedef struct {
    Candidates files;
    int64_t size_bytes;
} Batch;

static bool is_being_written(const Planner *planner, const Shelf *shelf, int64_t now_ms) {
    for (size_t i = shelf->files.count; i-- > 0;) {
        const Snapshot *added =
            metadata_snapshot(planner->plan->live->metadata, shelf->files.items[i]->file->snapshot_id);
        if (added && added->timestamp_ms > now_ms - planner->options->quiet_after_ms)
            return true;
    }
    return false;
}

static bool may_rest(const Planner *planner, const Candidate *candidate) {
    return candidate->mark && candidate->cause == CHOSEN_SMALL && could_be_merged(planner, candidate) &&
           (!planner->order || candidate->mark->order == planner->order) &&
           candidate->file->partition->spec == planner->plan->live->metadata->spec &&
           !delete_index_find(planner->plan->deletes, candidate->file);
}

static int compare_batches(const void *left, const void *right) {
    const Batch *a = left, *b = right;
    return (a->size_bytes > b->size_bytes) - (a->size_bytes < b->size_bytes);
}

static void take_off_shelf(Planner *planner, Shelf *shelf) {
    size_t kept = 0;
    for (size_t i = 0; i < shelf->files.count; i++) {
        Candidate *candidate = shelf->files.items[i];
        if (!candidate->is_resting)
            shelf->files.items[kept++] = candidate;
        else if (size_is_small(planner, candidate_bytes(candidate)))
            VEC_PUSH(planner->arena, &planner->plan->skipped, (SkippedFile){candidate->file, SKIP_SIZE_TIER});
    }
    shelf->files.count = kept;
}

static void rest_shelf(Planner *planner, Shelf *shelf, Arena *arena) {
    VEC(Candidate *) marked = {0};
    int64_t gathered_bytes = 0;
    for (size_t i = 0; i < shelf->files.count; i++) {
        Candidate *candidate = shelf->files.items[i];
        if (may_rest(planner, candidate))
            VEC_PUSH(arena, &marked, candidate);
        else if (could_be_merged(planner, candidate))
            count_add(&gathered_bytes, candidate_bytes(candidate));
    }
    if (!marked.count)
        return;
    qsort(marked.items, marked.count, sizeof(Candidate *), compare_runs);
    VEC(Batch) batches = {0};
    for (size_t i = 0; i < marked.count; i++) {
        if (i == 0 || compare_runs(marked.items + i - 1, marked.items + i) != 0)
            VEC_PUSH(arena, &batches, (Batch){{marked.items + i}});
        batches.items[batches.count - 1].files.count++;
        count_add(&batches.items[batches.count - 1].size_bytes, candidate_bytes(marked.items[i]));
    }
    qsort(batches.items, batches.count, sizeof(Batch), compare_batches);
    size_t awake = 0;
    for (size_t i = 0; i < batches.count; i++) {
        awake = gathered_bytes / WAKING_RATIO >= batches.items[i].size_bytes ? i + 1 : awake;
        count_add(&gathered_bytes, batches.items[i].size_bytes);
    }
    for (size_t i = awake; i < batches.count; i++)
        for (size_t j = 0; j < batches.items[i].files.count; j++)
            batches.items[i].files.items[j]->is_resting = true;
    take_off_shelf(planner, shelf);
}

void let_files_rest(Planner *planner) {
    g_autoptr(Arena) scratch = arena_new();
    int64_t now_ms = context_now_ms(planner->table->context);
    for (size_t i = 0; i < planner->shelves.count; i++, arena_reset(scratch))
        if (is_being_written(planner, planner->shelves.items[i], now_ms))
            rest_shelf(planner, planner->shelves.items[i], scratch);
}
