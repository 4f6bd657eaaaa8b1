// api/compact.h: compaction as the operations that include it run and report it.
#pragma once
#include "api/operation.h"
#include "maintain/compact.h"

extern const ResultField COMPACT_RESULT[], COMPACT_GROUP_RESULT[];

// `*out` has the fields of COMPACT_RESULT, and belongs to `arena`.
MUST_USE Status compact_and_report(Table *table, Arena *arena, const CompactOptions *options, json_t **out,
                                   Error *err);
