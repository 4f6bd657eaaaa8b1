// support/race.h: a compaction of a TestTable with one move of the rival's in the middle.
#pragma once
#include "support/rival.h"

typedef void (*Move)(TestTable *table);

typedef struct {
    TestTable *table;
    Move move;
    const char *call; // that the rival gets in before
    int times;
    CompactResult result;
    bool is_like_rest;
} Race;

// While we write, and between our reload and our swap.
extern const char *const MOMENTS[2];

// Four commits, each with a file of five rows in both of two partitions: 0 to 4 are in the first, 5 to 9 in
// the second, 10 to 14 in the first, and so on.
TestTable *fragmented(TestTableOptions options);
// For Faults.before, with a Race as the user.
void race_intervene(void *user, const char *call, const char *location);
Faults race_faults(Race *race);
MUST_USE Status race_run(Race *race, CompactOptions options, Error *err);
// Two races for work that has been written under BY_BUCKET, which no snapshot uses. The spec's id goes to
// another; or the spec is retired, and then removed while a commit is on its way to a catalog like REST's.
enum { SPEC_RACE_COUNT = 2 };
Race race_for_spec(TestTable *table, int which);
// The compaction succeeds, and leaves the right rows and no litter.
CompactResult race_win(Race race, CompactOptions options);
