// format/parquet/convert.h: values as a file stores them, turned into values as the table's type is stored.
// Nothing is rounded or wrapped: a value that the type cannot hold is refused. Any thread may call.
#pragma once
#include "format/parquet/file_schema.h"
#include "format/parquet/values.h"

typedef enum {
    CONVERT_NOTHING,
    CONVERT_INTEGER, // another width or sign, or another unit of time
    CONVERT_INT96,
    CONVERT_FLOAT,
    CONVERT_DECIMAL,
    CONVERT_BYTES,      // between fixed and variable length
    CONVERT_ONLY_NULLS, // the column has no type, so may have no value
} ConversionKind;

typedef struct {
    ConversionKind kind;
    int64_t multiplier, divisor; // CONVERT_INTEGER and CONVERT_INT96
} Conversion;

// SINTER_UNSUPPORTED if `column` cannot be read as `leaf`.
MUST_USE Status conversion_choose(const FileColumn *column, const Leaf *leaf, Conversion *out, Error *err);

// Replaces `*values` with ones in `buffer`, unless there is nothing to do.
MUST_USE Status conversion_apply(const Conversion *conversion, const FileColumn *column, const Leaf *leaf,
                                 ValuesBuffer *buffer, Values *values, Error *err);
