// Chooses files by their size.
#include "maintain/plan/planner.h"

#include <stdlib.h>

enum {
    SMALL_PERCENT = 75,
    OVERSIZED_PERCENT = 180,
    TINY_BYTES = 256 * 1024,
    TINY_SHARE = 16, // of the target, where that is less
};

bool file_is_small(int64_t size_bytes, int64_t target_size_bytes) {
    return (__int128)size_bytes * 100 < (__int128)target_size_bytes * SMALL_PERCENT;
}

bool size_is_small(const Planner *planner, int64_t size_bytes) {
    return file_is_small(size_bytes, planner->plan->target_size_bytes);
}

static int64_t tiny_bytes(const Planner *planner) {
    return MIN(TINY_BYTES, planner->plan->target_size_bytes / TINY_SHARE);
}

bool size_is_tiny(const Planner *planner, int64_t size_bytes) {
    return size_bytes <= tiny_bytes(planner);
}

// What came out too large for this target before would do so again.
bool is_oversized(const Planner *planner, const Candidate *candidate) {
    int64_t target_bytes = planner->plan->target_size_bytes;
    __int128 limit = planner->options->larger_than_bytes ? (__int128)planner->options->larger_than_bytes * 100
                                                         : (__int128)target_bytes * OVERSIZED_PERCENT;
    return (__int128)candidate_bytes(candidate) * 100 > limit &&
           (!candidate->mark || candidate->mark->target_size_bytes > target_bytes);
}

static int compare_sizes(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

// Each rewrite of a file grows it by a third or more, so a row is rewritten a logarithmic number of times.
// Small files also join any larger one that goes anyway.
int64_t size_cutoff(const Planner *planner, Candidates files) {
    g_autofree int64_t *sizes = g_new(int64_t, files.count + 1);
    int64_t cutoff_bytes = tiny_bytes(planner), smaller_bytes = 0;
    size_t count = 0;
    bool has_tiny = false;
    for (size_t i = 0; i < files.count; i++) {
        int64_t size_bytes = candidate_bytes(files.items[i]);
        if (files.items[i]->reason != CHOSEN_SMALL)
            cutoff_bytes = MAX(cutoff_bytes, size_bytes);
        has_tiny |= size_is_tiny(planner, size_bytes);
        if (size_is_tiny(planner, size_bytes))
            count_add(&smaller_bytes, size_bytes);
        else if (size_is_small(planner, size_bytes))
            sizes[count++] = size_bytes;
    }
    qsort(sizes, count, sizeof *sizes, compare_sizes);
    for (size_t i = 0; i < count; i++) {
        if ((i == 0 && !has_tiny) || sizes[i] / TIER_RATIO <= smaller_bytes)
            cutoff_bytes = MAX(cutoff_bytes, sizes[i]);
        count_add(&smaller_bytes, sizes[i]);
    }
    return cutoff_bytes;
}

bool goes_by_size(const Planner *planner, const Candidate *candidate, int64_t cutoff_bytes) {
    int64_t size_bytes = candidate_bytes(candidate);
    return candidate->reason != CHOSEN_SMALL ||
           (size_is_small(planner, size_bytes) && size_bytes <= cutoff_bytes);
}

void choose_by_size(Planner *planner, Shelf *shelf, Candidates files) {
    int64_t cutoff_bytes = size_cutoff(planner, files);
    g_autofree Candidate **items = g_new(Candidate *, files.count + 1);
    Candidates going = {items};
    for (size_t i = 0; i < files.count; i++) {
        Candidate *candidate = files.items[i];
        if (goes_by_size(planner, candidate, cutoff_bytes))
            going.items[going.count++] = candidate;
        else if (size_is_small(planner, candidate_bytes(candidate)))
            candidate->passed_over = SKIP_SIZE_TIER;
    }
    while (going.count) {
        size_t end = first_cut(planner, going);
        shelf_offer(planner, shelf, candidates_between(going, 0, end));
        going = candidates_between(going, end, going.count);
    }
}

bool could_be_merged(const Planner *planner, const Candidate *candidate) {
    return planner->order || size_is_small(planner, candidate_bytes(candidate));
}
