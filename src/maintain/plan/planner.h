// maintain/plan/planner.h: what the parts of compact_plan share. One thread at a time.
#pragma once
#include "maintain/compact_plan.h"
#include "maintain/plan/key_range.h"
#include "maintain/plan/run_mark.h"

// A file is not rewritten for the sake of others until they add up to a third of it.
enum { TIER_RATIO = 3 };

// A data file that nothing bars from being rewritten. All lie in one array, in commit order.
typedef struct {
    const LiveFile *file;
    const RunMark *mark;  // or NULL
    KeySpan *range;       // with an order
    int64_t deleted_rows; // by position; at most
    // Why it goes whatever the other files are like. CHOSEN_SMALL is no such cause.
    ChosenReason cause;
    bool is_disputed, is_resting;
    // The outcome of the latest choice in its partition.
    ChosenReason reason;
    SkipReason passed_over; // SKIP_REASON_COUNT if there is nothing to explain
    bool is_chosen;
    bool is_clustered; // one of the files that make up the partition's order
} Candidate;

typedef struct {
    Candidate **items;
    size_t count;
} Candidates;

// The candidates of one partition.
typedef struct {
    const Partition *partition;
    VEC(Candidate *) files; // in commit order
    VEC(FileGroup) groups;
    size_t small_count;
    size_t pinned_deletes; // how many of its latest shared position deletes reach a file that is no candidate
    bool is_decided;       // until one of its files gains a cause
} Shelf;

typedef struct {
    Table *table;
    const CompactOptions *options; // with the defaults filled in
    CompactPlan *plan;
    Arena *arena, *scratch; // the plan's, and one that lasts while planning
    uint32_t order;         // as in a RunMark
    RangeKeys keys;         // with an order
    const DeleteIndex *position_deletes;
    VEC(Shelf *) shelves; // in order of spec, then of partition
    GHashTable *shelf_by_partition;
} Planner;

static inline int64_t candidate_bytes(const Candidate *candidate) {
    return MAX(candidate->file->size_bytes, 0);
}

static inline Candidates shelf_files(const Shelf *shelf) {
    return (Candidates){shelf->files.items, shelf->files.count};
}

static inline Candidates candidates_between(Candidates files, size_t first, size_t end) {
    return (Candidates){files.items + first, end - first};
}

// ---- order.c

// Sets the plan's `order`, if the options or the table ask for one.
MUST_USE Status choose_order(Planner *planner, Error *err);
// Then sets its `contract`, and refuses an order that would break that.
MUST_USE Status follow_contract(Planner *planner, Error *err);

// ---- groups.c

// Where a group may end, if that does the result no harm.
int64_t group_limit_bytes(const Planner *planner);
// Makes the files a group, in commit order, and marks them chosen.
FileGroup group_of(Planner *planner, Candidates files);
// Makes them one of the shelf's groups, unless that would gain too little.
void shelf_offer(Planner *planner, Shelf *shelf, Candidates files);
// The first of the groups that `files` are cut into, when any cut will do.
size_t first_cut(const Planner *planner, Candidates files);
// Whether one compaction wrote them all, with this order and a target at least as large.
bool are_of_one_run(const Planner *planner, Candidates files);
// Whether such a compaction left the partition just as it is now.
bool shelf_is_settled(const Planner *planner, const Shelf *shelf);
// Orders candidates that have marks by their run, for qsort.
int compare_runs(const void *left, const void *right);
// Cuts the plan's groups down to `max_bytes`.
void keep_within_cap(Planner *planner);

// ---- sizes.c

bool size_is_small(const Planner *planner, int64_t size_bytes);
// So little that rewriting it costs less than one more file costs each reader.
bool size_is_tiny(const Planner *planner, int64_t size_bytes);
bool is_oversized(const Planner *planner, const Candidate *candidate);
// Whether it is small, or the plan sorts and so may rewrite a file of any size.
bool could_be_merged(const Planner *planner, const Candidate *candidate);
// The size up to which the small ones among `files` are worth rewriting together.
int64_t size_cutoff(const Planner *planner, Candidates files);
bool goes_by_size(const Planner *planner, const Candidate *candidate, int64_t cutoff_bytes);
void choose_by_size(Planner *planner, Shelf *shelf, Candidates files);

// ---- clustering.c and overlap.c

// Reads the candidates' ranges from the manifests.
MUST_USE Status load_ranges(Planner *planner, Error *err);
bool is_in_order(const Planner *planner, const Candidate *candidate);
// Sets `is_clustered` for the heaviest set of a partition's files that hardly overlap one another.
void find_clustered(const Planner *planner, Candidates files);
void choose_by_overlap(Planner *planner, Shelf *shelf);

// ---- deletes.c

// Sets each candidate's `deleted_rows`, and skips those whose deletes prove to be disputed.
MUST_USE Status count_position_deletes(Planner *planner, Error *err);
// Sets each shelf's `pinned_deletes`. `all` is every data file that the plan's deletes may reach.
void pin_shared_deletes(Planner *planner, FileList all);
// Gives a cause to every file that equality deletes reach, where they have piled up.
void blame_piled_deletes(Planner *planner);
// Gives a cause to files that were not chosen, for their deletes, and says whether there were any.
bool blame_deleted_rows(Planner *planner);
// Adds the shelf's `deletes_only` group, if it needs one.
void choose_fragmented_deletes(Planner *planner, Shelf *shelf);

// ---- migration.c

// Adds to the plan the groups that move files to the current spec, taking those files off their shelves.
void choose_old_specs(Planner *planner);

// ---- ties.c

// Splits the groups of a time series wherever merging them could change which row of a series is the newest.
MUST_USE Status keep_ties_in_order(Planner *planner, Error *err);

// ---- resting.c

// Takes off their shelves the files that earlier runs wrote and that it is too soon to rewrite.
void let_files_rest(Planner *planner);
