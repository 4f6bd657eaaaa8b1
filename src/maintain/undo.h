// maintain/undo.h: takes back one compaction and keeps every later commit. One thread calls; manifests are
// read on all the context's.
#pragma once
#include "table/files.h"

// In the summary of the snapshot that takes another back.
#define SUMMARY_UNDONE "sinter.undone-snapshot-id"

typedef struct {
    int64_t snapshot_id; // the compaction's
    const char *branch;
    bool no_tag, dry_run;
} UndoOptions;

typedef struct {
    Tally restored, removed;
    int64_t later_commits;
    int64_t snapshot_id; // the new one; NO_SNAPSHOT in a dry run
    const char *tag;     // or NULL
    // The snapshots of the same run that still stand, latest first.
    VEC(int64_t) other_parts;
} UndoResult;

// What cannot be taken back with every row as it is now is SINTER_UNSUPPORTED, with the reason. The result
// lives in `arena`. Any failure but SINTER_COMMIT_UNKNOWN leaves the table unchanged.
MUST_USE Status undo_compaction(Table *table, Arena *arena, const UndoOptions *options, UndoResult *out,
                                Error *err);
