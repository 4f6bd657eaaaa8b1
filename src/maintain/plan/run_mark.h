// maintain/plan/run_mark.h: what a compaction notes in the name of each file that it writes, where later
// plans find it even after the snapshot has expired. No state; any thread may call.
#pragma once
#include "base/base.h"

typedef struct {
    int64_t target_size_bytes;
    uint32_t order; // sort_order_fingerprint, or 0 if it did not sort
    uint32_t left;  // the sum of run_mark_of_left over the files that it chose to leave in the partition
    Str run_id;     // only when read
} RunMark;

uint32_t run_mark_of_left(const char *location);
// "m1_20000000_0_9f8e7d6c-", to stand between the commit position and the run's id.
const char *run_mark_text(Arena *arena, RunMark mark);
// False unless the file was named with a mark of this version. Borrows from `location`.
bool run_mark_parse(const char *location, RunMark *out);
