// format/parquet/slice.h: cutting a batch at row boundaries. Any thread may call.
#pragma once
#include "format/parquet/batch.h"
#include "format/parquet/kernels.h"

// The front of `batch`, up to where its row number `rows` starts, counting the rows that start in it from 0.
// So with 0 it is the end of a row that started in an earlier batch, and usually empty.
LeafBatch slice_front(const Kernels *kernels, const LeafBatch *batch, uint8_t max_def, size_t rows);
// Removes `front` from `batch`.
void slice_drop(LeafBatch *batch, const LeafBatch *front);
