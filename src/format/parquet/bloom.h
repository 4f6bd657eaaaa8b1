// format/parquet/bloom.h: a column chunk's split-block Bloom filter. One thread at a time.
#pragma once
#include "format/parquet/batch.h"
#include "format/parquet/options.h"

// Empties `bits` and sizes it for at most `most_values`, or for the number that the table states.
MUST_USE Status bloom_start(Buffer *bits, const WriteOptions *options, const LeafOptions *leaf,
                            int64_t most_values, Error *err);
// Adds the `count` values that `picks` names, or the first ones if it is NULL.
void bloom_add(Buffer *bits, const Values *values, const uint32_t *picks, size_t count);
// Appends the filter's header and bits to `out`, first shrinking it to what its values need.
MUST_USE Status bloom_finish(Buffer *bits, const LeafOptions *leaf, Buffer *out, Error *err);
