// format/parquet/batch.h: a run of one leaf column, which is what sources and sinks exchange. A batch only
// borrows memory, and every array in it may be read BUFFER_SLACK_BYTES past its end.
#pragma once
#include "format/codec.h"
#include "format/parquet/layout.h"

// Values laid out as Parquet's PLAIN encoding has them, except that a boolean takes a byte.
typedef struct {
    size_t count;
    uint32_t width; // 0 for byte arrays, each of which follows its 4-byte length
    const uint8_t *data;
    const uint32_t *offsets; // byte arrays only: where in `data` each length is, and then the end
} Values;

// The compressed bytes that a batch came from, when a sink could use them as they are.
typedef struct {
    enum {
        STORED_NOTHING,
        STORED_PAGE,   // the body of a version 1 data page with exactly this batch's levels and whole rows
        STORED_VALUES, // the same without the levels: exactly this batch's indices, or its values as PLAIN
        STORED_SIFTED, // of which the batch's byte arrays are some pieces; the rest must not be written
    } kind;
    Codec codec;
    Str bytes, plain; // as stored, and decompressed
    Str pieces;       // STORED_SIFTED only: of Piece, from `plain` to the values
} Stored;

typedef struct {
    size_t level_count;        // values and nulls
    size_t value_count;        // levels at the leaf's max_def
    size_t row_count;          // rows that start here. In a list or map, the last may go on in the next batch
    const uint8_t *def;        // NULL when every level is max_def
    const uint8_t *rep;        // NULL when max_rep is 0
    Values values;             // the values, or the dictionary if there are `indices`
    const uint32_t *indices;   // `value_count` of them, each checked to lie within `values`; or NULL
    uint64_t dictionary_id;    // from one reader, equal ids mean the same dictionary
    bool dictionary_is_sparse; // entries may belong to rows that are not being read, and must not be written
    Stored stored, stored_dictionary; // optional
} LeafBatch;

static inline Str values_at(const Values *values, size_t index) {
    if (values->width)
        return (Str){values->data + index * values->width, values->width};
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): values without a width have offsets
    uint32_t start = values->offsets[index] + 4;
    return (Str){values->data + start, values->offsets[index + 1] - start};
}

// The batch's `index`th value that is not null.
static inline Str batch_value(const LeafBatch *batch, size_t index) {
    return values_at(&batch->values, batch->indices ? batch->indices[index] : index);
}
