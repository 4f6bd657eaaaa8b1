// maintain/compact.h: rewrites data files and delete files into better ones, changing no row. One thread
// calls; the work runs on all the context's.
#pragma once
#include "maintain/compact_plan.h"

typedef struct {
    CompactPlan plan; // the last, if a rollback called for another
    // What was committed. A dry run has what would be read, and expects as many bytes out.
    int64_t groups, files_in, files_out, bytes_in, bytes_out, rows;
    int64_t delete_files_in, delete_files_out; // removed and written; the counts above are of data files
    int64_t rows_deleted;                      // left out of the new files
    int64_t deletes_carried; // positions that others deleted during the run, moved to the new files
    int64_t groups_dropped;  // lost to conflicts
    int64_t commits;
    // The table's data files, or those that `where` picks.
    int64_t files_before, files_after, bytes_before, bytes_after;
    int64_t snapshot_id; // the last commit's; NO_SNAPSHOT if nothing was committed
    const char *run_id;  // NULL if nothing was committed
    bool stopped_early;  // cancelled or out of time: only the groups that were finished were committed
} CompactResult;

// Plans, writes, verifies if asked, and commits, in parts if the run is long. The result lives in `arena`, as
// a plan does. A conflict or a cancellation is a failure only if nothing was committed. After a failure the
// table has the parts that the message counts, and the other new files are gone; but after
// SINTER_COMMIT_UNKNOWN nothing was deleted.
MUST_USE Status compact_table(Table *table, Arena *arena, const CompactOptions *options, CompactResult *out,
                              Error *err);
