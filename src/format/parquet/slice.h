// format/parquet/slice.h: cutting batches at row boundaries, and joining them. Any thread may call.
#pragma once
#include "format/parquet/batch.h"
#include "format/parquet/kernels.h"

// The front of `batch`, up to where its row number `rows` starts, counting the rows that start in it from 0.
// So with 0 it is the end of a row that started in an earlier batch, and usually empty.
LeafBatch slice_front(const Kernels *kernels, const LeafBatch *batch, uint8_t max_def, size_t rows);
// Removes `front` from `batch`.
void slice_drop(LeafBatch *batch, const LeafBatch *front);

// Appends the batch's definition levels to `def`, which stands for `level_count` earlier ones and stays empty
// until there is a null.
MUST_USE Status levels_append_def(Buffer *def, size_t level_count, const LeafBatch *batch, uint8_t max_def,
                                  Error *err);
