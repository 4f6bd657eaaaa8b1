// simulation/hazards.h: what befalls a call to the store or the catalog. Before it, its process may stall,
// be cancelled or crash, and a rival may move.
#pragma once
#include "simulation/world.h"

typedef enum {
    STORE_READS,
    STORE_WRITES,
    STORE_DELETES,
    STORE_COMMITS,
    CATALOG_READS,
    CATALOG_COMMITS
} Effect;

typedef enum {
    GOES_THROUGH,
    IS_REFUSED,    // with no effect, and the caller knows that
    IS_DROPPED,    // with no effect and no answer
    LOSES_ANSWER,  // after its effect
    ARRIVES_LATE,  // after the caller has given up
    ARRIVES_TWICE, // through a gateway, which passes on the second answer
} Hazard;

Hazard hazard_meet(Effect effect, const char *call, const char *location);
// Between a commit's effect and its answer.
void hazard_await_answer(void);
// Has `arrive` run some time from now, whatever has become of the caller.
void hazard_send_late(void (*arrive)(void *request), void *request);
