// format/deletion_vector.h: the `deletion-vector-v1` blob: a 64-bit Roaring bitmap in its portable form, with
// a length, a magic number and a checksum around it. No I/O or shared state; any thread may call.
#pragma once
#include "format/position_set.h"

typedef struct {
    int64_t count;   // of all its positions
    int64_t highest; // -1 if it has none
} VectorSummary;

// Checks the whole blob, and adds its positions below `end` to `out`. Malformed input is SINTER_CORRUPT.
MUST_USE Status deletion_vector_decode(Str blob, int64_t end, PositionSet *out, VectorSummary *summary,
                                       Error *err);
// Appends a blob to `out`.
MUST_USE Status deletion_vector_encode(const PositionSet *positions, Buffer *out, Error *err);
