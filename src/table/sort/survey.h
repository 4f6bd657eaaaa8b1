// table/sort/survey.h: what is learnt from the inputs' keys before they are sorted. One thread calls; the
// work runs on the attempt's.
#pragma once
#include "table/rewrite_pipeline.h"

// Gives a format with a curve its ranks, from rows spread evenly over the group. They live in `arena`.
MUST_USE Status survey_ranks(const Attempt *attempt, const RewriteGroup *group, Arena *arena,
                             KeyFormat *format, Error *err);

enum { NOT_A_RUN = -1 };

// Looks at the inputs that record `fewest_rows` or more. `out` gets the live rows of each of those that is in
// order already, and NOT_A_RUN for every other input. What a manifest says of a file's order is not trusted.
MUST_USE Status survey_order(const Attempt *attempt, const RewriteGroup *group, const KeyFormat *format,
                             int64_t fewest_rows, int64_t *out, Error *err);
