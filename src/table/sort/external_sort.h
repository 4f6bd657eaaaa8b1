// table/sort/external_sort.h: sorts a group that is more than one row group, by way of sorted runs on disk.
// One thread calls; the work runs on the attempt's.
#pragma once
#include "table/rewrite_pipeline.h"

// Writes the whole group, which has keys and no outputs yet. Results are allocated in `arena`.
MUST_USE Status external_sort(const Attempt *attempt, GroupProgress *group, Arena *arena, Error *err);
