// format/parquet/statistics.h: bounds and counts as Parquet stores them: a chunk's statistics, and its
// column index. One thread at a time.
#pragma once
#include "format/parquet/bounds.h"
#include "format/parquet/thrift.h"

void statistics_write(ThriftWriter *out, int id, const Leaf *leaf, const Bounds *bounds, int64_t null_count);

typedef struct {
    size_t page_count;
    Buffer null_pages, mins, maxes, null_counts; // the items of each list, encoded
    Bounds last;
    bool rises, falls, is_unordered;
} ColumnIndex;

ColumnIndex column_index_make(Budget *budget);
void column_index_clear(ColumnIndex *index);
void column_index_reset(ColumnIndex *index);
MUST_USE Status column_index_add(ColumnIndex *index, const Leaf *leaf, const Bounds *page, int64_t null_count,
                                 Error *err);
// Appends the index to `out`; or nothing if a page has a NaN, which readers would wrongly rule out, or the
// leaf holds shapes.
MUST_USE Status column_index_write(const ColumnIndex *index, Buffer *out, Error *err);
