// simulation/scenario.h: one seed: its features, its steps, and the checks at its end.
#pragma once
#include "simulation/actors.h"
#include "simulation/world.h"

// Returns only if every check held.
void scenario_play(Play play, Record *record);
// The scenario does not end before this actor has.
void scenario_await(Actor *worker);
// Takes the next step now, and holds the caller back until what that started has ended, or for a while.
void scenario_intrude(void);
