// server/buckets/terms.h: what a client's commit does to the terms on which a table is maintained: its
// policy, its contract and its holds. No I/O; any thread may call.
#pragma once
#include "format/metadata.h"

// SINTER_INVALID if maintenance could not go by a sinter.* property that `next` adds or changes. What was
// wrong in `base`, which may be NULL, stops no commit.
MUST_USE Status terms_check(Arena *scratch, const Metadata *base, const Metadata *next, Error *err);

// Whether retention will delete rows from `next` that it would have kept in `base`.
bool terms_cut_retention(Arena *scratch, const Metadata *base, const Metadata *next);
