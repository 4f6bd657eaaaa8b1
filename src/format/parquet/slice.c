#include "format/parquet/slice.h"

#include "format/parquet/values.h"

static size_t levels_before_row(const Kernels *kernels, const LeafBatch *batch, size_t row) {
    if (!batch->rep)
        return row;
    const size_t block = 256;
    size_t at = 0;
    for (size_t starts = 0; row >= block && at + block <= batch->level_count; at += block, row -= starts)
        starts = kernels->count_level(batch->rep + at, block, 0);
    while (batch->rep[at] != 0 || row-- > 0)
        at++;
    return at;
}

LeafBatch slice_front(const Kernels *kernels, const LeafBatch *batch, uint8_t max_def, size_t rows) {
    LeafBatch front = *batch;
    if (rows >= batch->row_count)
        return front;
    front.row_count = rows;
    front.level_count = levels_before_row(kernels, batch, rows);
    front.value_count =
        batch->def ? kernels->count_level(batch->def, front.level_count, max_def) : front.level_count;
    front.stored = (Stored){0};
    if (!front.indices)
        front.values = values_slice(front.values, 0, front.value_count);
    return front;
}

void slice_drop(LeafBatch *batch, const LeafBatch *front) {
    if (front->level_count == 0)
        return;
    batch->level_count -= front->level_count;
    batch->value_count -= front->value_count;
    batch->row_count -= front->row_count;
    batch->stored = (Stored){0};
    if (batch->def)
        batch->def += front->level_count;
    if (batch->rep)
        batch->rep += front->level_count;
    if (batch->indices)
        batch->indices += front->value_count;
    else if (front->value_count)
        batch->values = values_slice(batch->values, front->value_count, batch->value_count);
}

Status levels_append_def(Buffer *def, size_t level_count, const LeafBatch *batch, uint8_t max_def,
                         Error *err) {
    if (!batch->def && def->size == 0)
        return SINTER_OK;
    size_t present = level_count - def->size + (batch->def ? 0 : batch->level_count);
    TRY(buffer_reserve(def, present, err));
    memset(buffer_end(def), max_def, present);
    def->size += present;
    return batch->def ? buffer_append(def, batch->def, batch->level_count, err) : SINTER_OK;
}
