// simulation/rivals.h: another engine, whose commits take no time and meet no fault.
#pragma once
#include <stdbool.h>

// As a time series, the table has its times in `part`, and this lets go of the first within hours.
#define RETENTION "19675d"

// Creates the table, with some rows.
void rivals_begin(void);
// On any actor's thread. False once the seed's moves are used up.
bool rivals_move(void);
