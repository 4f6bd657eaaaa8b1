// format/parquet/column_metrics.h: what a manifest may say of the leaves of a file. One thread at a time.
#pragma once
#include "format/metrics.h"
#include "format/parquet/encoded_chunk.h"
#include "format/parquet/options.h"

typedef struct {
    int64_t size_bytes, level_count, null_count;
    Bounds bounds;
} LeafTotals;

MUST_USE Status leaf_totals_add(LeafTotals *totals, const Leaf *leaf, const EncodedChunk *chunk, Error *err);
// Sets `out->columns` from the totals of every leaf, keeping to their metrics modes. It points only into
// `arena`.
void leaf_totals_describe(const LeafTotals *totals, Arena *arena, const Layout *layout,
                          const WriteOptions *options, FileMetrics *out);
