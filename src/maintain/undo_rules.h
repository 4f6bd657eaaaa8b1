// maintain/undo_rules.h: what a compaction changed, and whether that can be reversed on a later head with
// every row as it is there. The table's thread only.
#pragma once
#include "table/deletes.h"

typedef struct {
    const LiveFiles *before, *after; // the compaction's parent, and the compaction
    FileVec inputs, outputs, removed_deletes, added_deletes;
    // The rest is private.
    GHashTable *in_before, *in_after;
    const DeleteIndex *deletes_before;
} Change;

// Borrows both listings. Refuses a change that is no compaction's.
MUST_USE Status change_between(Arena *arena, LiveFiles *before, LiveFiles *after, Change *out, Error *err);
// Whether the compaction added this file, of any listing.
bool change_added(const Change *change, const LiveFile *file);

// Checks the files of a head, and lists the delete files of `before` that must come back with the inputs.
// A refusal is SINTER_UNSUPPORTED.
MUST_USE Status change_reverse(const Change *change, Table *table, Arena *arena, FileList data,
                               FileList deletes, FileList *restored_deletes, Error *err);
