// maintain/compact.h: merges small data files and splits oversized ones, changing no row. One thread calls;
// the work runs on all the context's.
#pragma once
#include "table/files.h"

// In the summary of a compaction's snapshot.
#define SUMMARY_TARGET_SIZE "sinter.target-size-bytes"

// Zeroed, every option has its default.
typedef struct {
    int64_t target_size_bytes; // 0: `write.target-file-size-bytes`, or 512MB
    const char *where;         // picks whole files that may hold a matching row
    int64_t min_age_ms;        // leaves files that were committed more recently
    const char *branch;
    int64_t min_input_files; // the fewest small files in a partition that are worth merging; 0: 2
    bool all_files, verify, dry_run;
} CompactOptions;

typedef enum {
    SKIP_DELETES,
    SKIP_FORMAT,
    SKIP_ENCRYPTED,
    SKIP_UNKNOWN_PARTITIONING,
    SKIP_LISTED_TWICE,
    SKIP_TOO_YOUNG,
    SKIP_TOO_FEW,
    SKIP_SIZE_TIER,
    SKIP_REASON_COUNT,
} SkipReason;

const char *skip_reason_name(SkipReason reason); // for scripts: "has_deletes"
const char *skip_reason_text(SkipReason reason); // for people: "delete files may apply, ..."

typedef struct {
    const LiveFile *file;
    SkipReason reason;
} SkippedFile;

typedef struct {
    const Partition *partition;
    FileList files; // in commit order
    int64_t size_bytes, record_count;
} FileGroup;

typedef struct {
    // The files of the snapshot that it was made from, or those that `where` picks. Conflict rules examine
    // every commit after that one.
    LiveFiles *live;
    int64_t target_size_bytes;
    VEC(FileGroup) groups;    // each within one partition, rewritten independently
    VEC(SkippedFile) skipped; // with reasons, so that "nothing to do" can be explained
} CompactPlan;

typedef struct {
    CompactPlan plan;
    // What was committed. A dry run has what would be read, and expects as many bytes out.
    int64_t groups, files_in, files_out, bytes_in, bytes_out, rows;
    // The table's data files, or those that `where` picks.
    int64_t files_before, files_after, bytes_before, bytes_after;
    int64_t snapshot_id; // NO_SNAPSHOT if nothing was committed
    const char *run_id;  // NULL if nothing was committed
    bool stopped_early;  // cancelled or out of time: only the groups that were finished were committed
} CompactResult;

// Only reads. The plan lives in `arena`, which must not outlive the table's context.
MUST_USE Status compact_plan(Table *table, Arena *arena, const CompactOptions *options, CompactPlan *out,
                             Error *err);

// Plans, writes, verifies if asked, and commits. The result lives in `arena`, as a plan does.
// After SINTER_COMMIT_UNKNOWN nothing was deleted. After any other failure, which includes being cancelled
// before a group was finished, the table is unchanged and the new files are gone.
MUST_USE Status compact_table(Table *table, Arena *arena, const CompactOptions *options, CompactResult *out,
                              Error *err);
