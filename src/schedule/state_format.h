// schedule/state_format.h: the versions of the state file, and the way from each to the next. The thread that
// is opening the state, which holds its lock "state".
#pragma once
#include "schedule/state.h"

// Step N is the SQL that takes the file from version N to the next; an empty file is version 0. Ends with
// NULL.
extern const char *const STATE_STEPS[];

// Takes the steps that the file lacks, all or none. One of version N > 0 is first copied to `state.db.vN`. A
// later version than they lead to is SINTER_UNSUPPORTED, as is an earlier one that a server is using.
MUST_USE Status state_migrate(State *state, const char *const *steps, Error *err);
