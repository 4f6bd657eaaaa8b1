// table/commit_order.h: when a data file's rows came into the table. One thread at a time.
//
// A compacted file's own commit says nothing of that, and its sequence number is the planning snapshot's,
// which is later than that of files that were left out. So its name records where its last input stood,
// and that outlives snapshot expiry and rewritten manifests. Only the order of rows depends on it.
#pragma once
#include "table/files.h"

typedef struct {
    int64_t sequence_number;
    int64_t time_ms; // rises strictly along a branch; it is all there is to go by in version 1
} CommitPosition;

typedef struct CommitOrder CommitOrder;

// Borrows `files`.
CommitOrder *commit_order_new(Arena *arena, const LiveFiles *files);
CommitPosition commit_order_position(CommitOrder *order, const LiveFile *file);

// How the name of a file whose rows stand at `position` starts: "sinter-12-1706693400250-".
const char *commit_position_prefix(Arena *arena, CommitPosition position);
// False unless the file was named with such a prefix.
bool commit_position_parse(const char *location, CommitPosition *out);
