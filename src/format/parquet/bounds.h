// format/parquet/bounds.h: the exact least and greatest of a leaf's values, and shorter bounds made from
// them. NaN is counted and left out; -0 is below +0. A Bounds belongs to one thread at a time.
#pragma once
#include "format/parquet/batch.h"
#include "format/parquet/kernels.h"

typedef struct {
    bool present;
    Buffer min, max; // as PLAIN has them, without a length
    int64_t nan_count;
} Bounds;

static inline Bounds bounds_make(Budget *budget) {
    return (Bounds){.min = {.budget = budget}, .max = {.budget = budget}};
}

static inline void bounds_reset(Bounds *bounds) {
    bounds->present = false;
    bounds->nan_count = 0;
}

void bounds_clear(Bounds *bounds);

// Which of some values are the extremes.
typedef struct {
    bool present;
    uint32_t min_index, max_index;
    size_t nan_count;
} Extremes;

// Remembers the extremes of the last dictionary, which usually settle those of a batch.
typedef struct {
    const Kernels *kernels;
    const Leaf *leaf;
    bool has_dictionary;
    uint64_t dictionary_id;
    Extremes of_dictionary;
} BoundsFinder;

MUST_USE Status bounds_add_batch(Bounds *bounds, BoundsFinder *finder, const LeafBatch *batch, Error *err);
MUST_USE Status bounds_merge(Bounds *bounds, const Leaf *leaf, const Bounds *other, Error *err);
// Orders two of the leaf's values, neither of them NaN.
int bounds_compare(const Leaf *leaf, Str a, Str b);

typedef struct {
    size_t bytes, characters; // the most of each to keep; a binary value's characters are its bytes
} BoundLimit;

// Only strings and binary values are shortened. A lower bound is a prefix of `min`.
Str bounds_shorten_lower(const Leaf *leaf, Str min, BoundLimit limit);
// An upper bound is `max` itself or a rounded-up prefix in `scratch`, which must hold 4 bytes more than is
// kept. Its `data` is NULL if no prefix can be rounded up.
Str bounds_shorten_upper(const Leaf *leaf, Str max, BoundLimit limit, uint8_t *scratch);
