// maintain/plan/fan_out.h: how many files a plan is likely to write. Sizes tell that, except where rows move
// to another spec and part ways. The table's thread calls; manifests are read on all the context's.
#pragma once
#include "maintain/compact_plan.h"

MUST_USE Status plan_estimate_outputs(Table *table, const CompactPlan *plan, int64_t *out, Error *err);
