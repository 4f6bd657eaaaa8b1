// table/dead_deletes.h: the delete files that apply to nothing once some swaps are committed on a head. The
// table's thread only.
#pragma once
#include "table/carry.h"
#include "table/head.h"

typedef struct {
    Head *head;
    const Carry *carry;
    NewFiles outputs;
    // The swap that has the data file at `location` as an input, unless it was dropped; or NULL.
    const Swap *(*swap_of)(void *user, const char *location);
    void *user;
    const char *earlier_run_id; // in the names of outputs that were committed since the plan; or NULL
    bool lacks_memory;          // set, and then respected, if the head's other data files do not fit
} DeadDeletesJob;

// `deletes` are the head's. May read the data files that the plan's filter left out.
MUST_USE Status dead_deletes_find(DeadDeletesJob *job, Arena *arena, FileList deletes, FileList *out,
                                  Error *err);
