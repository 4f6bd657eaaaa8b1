// The words for a plan's strategies, and for why a file is chosen or left.
#include "maintain/compact_plan.h"

typedef struct {
    const char *name, *text;
} Wording;

static const Wording SKIP_REASONS[] = {
    [SKIP_DELETES] = {"has_deletes", "with deletes that cannot be read, or that engines apply differently"},
    [SKIP_FORMAT] = {"not_parquet", "listed as Puffin, which holds no rows"},
    [SKIP_UNCOPYABLE] = {"not_copyable",
                         "in ORC or Avro that cannot be read, or copied without changing a value"},
    [SKIP_ENCRYPTED] = {"encrypted", "encrypted, which is not supported"},
    [SKIP_UNKNOWN_PARTITIONING] = {"unknown_partitioning",
                                   "partitioned by an unknown transform, or by a column that no schema has"},
    [SKIP_LISTED_TWICE] = {"listed_twice", "listed more than once in the snapshot"},
    [SKIP_TOO_YOUNG] = {"too_young", "committed more recently than --min-age"},
    [SKIP_TOO_FEW] = {"too_few", "too few small files of a similar size in the partition"},
    [SKIP_SIZE_TIER] = {"size_tier", "much larger than the partition's other small files put together"},
    [SKIP_CLUSTERED] = {"well_clustered", "too little to be worth rewriting the sorted files in their range"},
    [SKIP_APART] = {"ranges_apart",
                    "not known to be sorted inside, but with little or no overlap; --all-files sorts them"},
    [SKIP_OVER_CAP] = {"over_cap", "past --max-bytes, and left for another run"},
    [SKIP_TIES] = {"between_commits",
                   "kept apart by a file committed in between, which may have the same series and times"},
    [SKIP_LARGE_ENOUGH] = {"large_enough", "not smaller than --smaller-than"},
};

static const Wording CHOSEN_REASONS[] = {
    [CHOSEN_SMALL] = {"small", "small files"},
    [CHOSEN_OVERSIZED] = {"oversized", "oversized files"},
    [CHOSEN_UNSORTED] = {"unsorted", "not known to be sorted"},
    [CHOSEN_OVERLAP] = {"overlap", "overlapping key ranges"},
    [CHOSEN_DELETE_FILES] = {"delete_files", "delete files to apply"},
    [CHOSEN_DELETED_ROWS] = {"deleted_rows", "many deleted rows"},
    [CHOSEN_FRAGMENTED_DELETES] = {"fragmented_deletes", "fragmented deletes; the data files stay"},
    [CHOSEN_OLD_SPEC] = {"old_spec", "an older partition spec"},
    [CHOSEN_ALL_FILES] = {"all_files", "all files were asked for"},
};

const char *const STRATEGY_NAMES[] = {
    [STRATEGY_AUTO] = "auto",       [STRATEGY_BINPACK] = "binpack", [STRATEGY_SORT] = "sort",
    [STRATEGY_Z_ORDER] = "z-order", [STRATEGY_HILBERT] = "hilbert", NULL,
};

const char *skip_reason_name(SkipReason reason) {
    return SKIP_REASONS[reason].name;
}

const char *skip_reason_text(SkipReason reason) {
    return SKIP_REASONS[reason].text;
}

const char *chosen_reason_name(ChosenReason reason) {
    return CHOSEN_REASONS[reason].name;
}

const char *chosen_reason_text(ChosenReason reason) {
    return CHOSEN_REASONS[reason].text;
}
