// Chooses the files to sort. Those that are out of place form knots with the files that they overlap. A knot
// is rewritten whole or not at all, and only neighbours share a group, so the new files overlap nothing.
#include "maintain/plan/planner.h"

#include <stdlib.h>

typedef struct {
    Planner *planner;
    Shelf *shelf;
    Arena *arena;
    Candidates files; // by the start of their ranges
    size_t *reach;    // for each: which of the files up to it ends last
} Sweep;

static int compare_ranges(const void *left, const void *right, void *keys) {
    const Candidate *a = *(Candidate *const *)left, *b = *(Candidate *const *)right;
    return key_range_compare(keys, a->range, RANGE_START, b->range, RANGE_START)
               ?: key_range_compare(keys, a->range, RANGE_END, b->range, RANGE_END) ?: (a > b) - (a < b);
}

static bool ends_after(const Sweep *sweep, size_t index, size_t other, RangeSide side) {
    return key_range_compare(&sweep->planner->keys, sweep->files.items[index]->range, RANGE_END,
                             sweep->files.items[other]->range, side) > 0;
}

// Whether a file before `end` overlaps the one at `index`, which is not before `end`.
static bool is_reached(const Sweep *sweep, size_t end, size_t index) {
    return end > 0 && ends_after(sweep, sweep->reach[end - 1], index, RANGE_START);
}

// Returns where each knot starts, followed by the end. Two clustered files do not tie each other.
static const size_t *find_knots(Sweep *sweep) {
    size_t *starts = ARENA_NEW(sweep->arena, size_t, sweep->files.count + 1), count = 0;
    size_t stray = SIZE_MAX; // the file out of place that ends last
    for (size_t i = 0; i < sweep->files.count; i++) {
        sweep->reach[i] = i && ends_after(sweep, sweep->reach[i - 1], i, RANGE_END) ? sweep->reach[i - 1] : i;
        starts[count++] = i;
        if (sweep->files.items[i]->is_clustered) {
            count -= stray != SIZE_MAX && ends_after(sweep, stray, i, RANGE_START);
            continue;
        }
        while (is_reached(sweep, starts[count - 1], i))
            count--;
        if (stray == SIZE_MAX || ends_after(sweep, i, stray, RANGE_END))
            stray = i;
    }
    starts[count] = sweep->files.count;
    return starts;
}

// Such files would come out no larger if they were sorted again. A curve leaves many short of the target.
static bool clustered_are_of_one_run(const Planner *planner, Candidates knot) {
    g_autofree Candidate **items = g_new(Candidate *, knot.count);
    Candidates clustered = {items};
    for (size_t i = 0; i < knot.count; i++)
        if (knot.items[i]->is_clustered)
            clustered.items[clustered.count++] = knot.items[i];
    return clustered.count > 1 && are_of_one_run(planner, clustered);
}

static bool is_worth_untying(const Planner *planner, Candidates knot) {
    int64_t cutoff_bytes = clustered_are_of_one_run(planner, knot) ? 0 : size_cutoff(planner, knot);
    int64_t settled_bytes = 0, new_bytes = 0;
    bool has_cause = false, all_small = true;
    for (size_t i = 0; i < knot.count; i++) {
        const Candidate *candidate = knot.items[i];
        bool is_settled = candidate->is_clustered && !goes_by_size(planner, candidate, cutoff_bytes);
        count_add(is_settled ? &settled_bytes : &new_bytes, candidate_bytes(candidate));
        has_cause |= candidate->reason != CHOSEN_SMALL;
        all_small &= size_is_small(planner, candidate_bytes(candidate));
    }
    bool too_few = all_small && (int64_t)knot.count < planner->options->min_input_files;
    return settled_bytes / TIER_RATIO <= new_bytes &&
           (has_cause || !(too_few || are_of_one_run(planner, knot)));
}

// What is out of place is merged meanwhile, so that readers have few files to open.
static void tend_knot(const Sweep *sweep, Candidates knot) {
    Candidates strays = {ARENA_NEW(sweep->arena, Candidate *, knot.count)};
    for (size_t i = 0; i < knot.count; i++) {
        if (!knot.items[i]->is_clustered)
            strays.items[strays.count++] = knot.items[i];
        else if (knot.items[i]->reason != CHOSEN_SMALL)
            shelf_offer(sweep->planner, sweep->shelf, candidates_between(knot, i, i + 1));
    }
    choose_by_size(sweep->planner, sweep->shelf, strays);
    bool is_explained = strays.count == knot.count || are_of_one_run(sweep->planner, knot);
    for (size_t i = 0; !is_explained && i < strays.count; i++)
        strays.items[i]->passed_over = SKIP_CLUSTERED;
}

// The files from `first` to `end` are neighbours, and each is small or has a reason.
static void choose_neighbours(const Sweep *sweep, size_t first, size_t end) {
    Planner *planner = sweep->planner;
    int64_t cutoff_bytes = size_cutoff(planner, candidates_between(sweep->files, first, end)), size_bytes = 0;
    for (size_t i = first; i < end; i++) {
        Candidate *candidate = sweep->files.items[i];
        bool goes = goes_by_size(planner, candidate, cutoff_bytes);
        if (!goes || (size_bytes >= group_limit_bytes(planner) && i + 1 < end && !is_reached(sweep, i, i))) {
            shelf_offer(planner, sweep->shelf, candidates_between(sweep->files, first, i));
            first = i + !goes;
            size_bytes = 0;
        }
        if (goes)
            count_add(&size_bytes, candidate_bytes(candidate));
        else
            candidate->passed_over = SKIP_SIZE_TIER;
    }
    shelf_offer(planner, sweep->shelf, candidates_between(sweep->files, first, end));
}

// Says whether the knot may share a group with its neighbours.
static bool judge_knot(const Sweep *sweep, Candidates knot) {
    const Planner *planner = sweep->planner;
    if (knot.count == 1)
        return goes_by_size(planner, knot.items[0], INT64_MAX);
    if (!is_worth_untying(planner, knot)) {
        tend_knot(sweep, knot);
        return false;
    }
    for (size_t i = 0; i < knot.count; i++)
        knot.items[i]->reason = MAX(knot.items[i]->reason, CHOSEN_OVERLAP);
    return true;
}

static bool may_be_unsorted(const Planner *planner, const Candidate *candidate) {
    return candidate->file->record_count > 1 && !is_in_order(planner, candidate);
}

// Overlap cannot show whether a partition's only file is in order. Files that go for their deletes may leave
// nothing behind, so they are no company.
static Candidate *find_only_file(Candidates files) {
    Candidate *only = NULL;
    for (size_t i = 0; i < files.count; i++) {
        if (files.items[i]->cause == CHOSEN_DELETE_FILES || files.items[i]->cause == CHOSEN_DELETED_ROWS)
            continue;
        if (only)
            return NULL;
        only = files.items[i];
    }
    return only;
}

// Someone who asked for a sort should learn which files are not getting one.
static void explain_unsorted(const Planner *planner, Candidates files) {
    for (size_t i = 0; i < files.count; i++) {
        Candidate *candidate = files.items[i];
        if (candidate->passed_over == SKIP_REASON_COUNT && may_be_unsorted(planner, candidate))
            candidate->passed_over = SKIP_APART;
    }
}

void choose_by_overlap(Planner *planner, Shelf *shelf) {
    g_autoptr(Arena) arena = arena_new();
    size_t count = shelf->files.count;
    Sweep sweep = {planner,
                   shelf,
                   arena,
                   {ARENA_NEW(arena, Candidate *, count), count},
                   ARENA_NEW(arena, size_t, count)};
    memcpy(sweep.files.items, shelf->files.items, count * sizeof(Candidate *));
    Candidate *only = find_only_file(sweep.files);
    if (only && may_be_unsorted(planner, only))
        only->reason = MAX(only->reason, CHOSEN_UNSORTED);
    qsort_r(sweep.files.items, count, sizeof(Candidate *), compare_ranges, &planner->keys);
    find_clustered(planner, sweep.files);
    size_t first = 0;
    for (const size_t *start = find_knots(&sweep); *start < count; start++) {
        if (judge_knot(&sweep, candidates_between(sweep.files, start[0], start[1])))
            continue;
        choose_neighbours(&sweep, first, start[0]);
        first = start[1];
    }
    choose_neighbours(&sweep, first, count);
    explain_unsorted(planner, sweep.files);
}
