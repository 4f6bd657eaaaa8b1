// format/metrics.h: what a manifest records about the contents of one file.
#pragma once
#include "base/base.h"

enum { COUNT_UNKNOWN = -1 };

typedef struct {
    int32_t field_id;
    int64_t size_bytes, value_count, null_count, nan_count; // each may be COUNT_UNKNOWN
    Str lower_bound, upper_bound; // Iceberg's single-value serialisation; `data` is NULL when absent
} ColumnMetrics;

typedef struct {
    int64_t record_count, file_size_bytes;
    VEC(ColumnMetrics) columns;
    VEC(int64_t) split_offsets;
} FileMetrics;
