// format/parquet/sieve.h: takes deleted rows out of batches. A Sieve belongs to one thread at a time.
#pragma once
#include "format/parquet/values.h"
#include "format/position_set.h"

typedef struct {
    Buffer keeps_row, keeps_level, keeps_value; // a byte each, 0 or 1
    Buffer def, rep, indices, pieces;
    ValuesBuffer values;
} Sieve;

Sieve sieve_make(Budget *budget);
void sieve_clear(Sieve *sieve);

// `position` is that of the first row that starts in the batch; levels before it go with the row before.
// A batch that loses something points into the sieve afterwards, and may be empty.
MUST_USE Status sieve_apply(Sieve *sieve, const PositionSet *deleted, int64_t position, uint8_t max_def,
                            LeafBatch *batch, Error *err);
