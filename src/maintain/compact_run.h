// maintain/compact_run.h: carries out one plan, committing as it goes. One thread calls; the work runs on all
// the context's.
#pragma once
#include "maintain/compact_wave.h"

// What a compaction has done, under all its plans.
typedef struct {
    Arena *arena;
    VEC(CompactResult) commits; // each with its counts, snapshot and run, and no plan
    int64_t groups_dropped;
    Error conflict; // that dropped the first of them
} Ledger;

typedef struct {
    size_t groups_left;    // neither committed, dropped nor skipped
    bool is_plan_outdated; // with SINTER_CONFLICT
    bool lost_a_move;      // a group whose rows were moving to the current spec was dropped
} RunEnd;

// `shop` has no transaction yet, and is prepared if there are groups. Being stopped is not a failure here.
MUST_USE Status compact_run(Workshop *shop, Ledger *ledger, RunEnd *out, Error *err);
