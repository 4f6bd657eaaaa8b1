// format/parquet/column_metrics.h: what a manifest may say of one leaf of a file. One thread at a time.
#pragma once
#include "format/metrics.h"
#include "format/parquet/encoded_chunk.h"
#include "format/parquet/options.h"

typedef struct {
    int64_t size_bytes, level_count, null_count;
    Bounds bounds;
} LeafTotals;

MUST_USE Status leaf_totals_add(LeafTotals *totals, const Leaf *leaf, const EncodedChunk *chunk, Error *err);
// Keeps to the leaf's metrics mode. Bounds are copied into `arena`.
ColumnMetrics leaf_totals_metrics(const LeafTotals *totals, Arena *arena, const Leaf *leaf,
                                  const LeafOptions *options);
