// format/parquet/values.h: storage for Values, and slicing, gathering and checking them.
// Any thread may call; a ValuesBuffer belongs to one at a time.
#pragma once
#include "format/parquet/batch.h"
#include "format/value.h"

typedef struct {
    Buffer data, offsets;
} ValuesBuffer;

static inline ValuesBuffer values_buffer(Budget *budget) {
    return (ValuesBuffer){{.budget = budget}, {.budget = budget}};
}

static inline void values_buffer_free(ValuesBuffer *buffer) {
    buffer_free(&buffer->data);
    buffer_free(&buffer->offsets);
}

// Sizes `buffer` for `count` values that take `size_bytes` as PLAIN, and points `out` at it.
MUST_USE Status values_allocate(ValuesBuffer *buffer, uint32_t width, size_t count, size_t size_bytes,
                                Values *out, Error *err);

static inline Values values_slice(Values values, size_t first, size_t count) {
    values.count = count;
    if (values.width)
        values.data += first * values.width;
    else if (count)
        values.offsets += first;
    return values;
}

// The values as a PLAIN page has them, booleans apart.
static inline Str values_bytes(const Values *values) {
    if (values->width || values->count == 0)
        return (Str){values->data, values->count * values->width};
    return (Str){values->data + values->offsets[0], values->offsets[values->count] - values->offsets[0]};
}

// What the chosen values take as PLAIN, and those bytes written to `to`, which needs slack.
size_t values_gathered_bytes(const Values *values, const uint32_t *indices, size_t count);
void values_gather(const Values *values, const uint32_t *indices, size_t count, uint8_t *to);

// Views `count` PLAIN values at the start of `bytes`, using `offsets` for byte arrays. Not for booleans.
MUST_USE Status values_view(Str bytes, uint32_t width, size_t count, Buffer *offsets, Values *out,
                            Error *err);

// The value that `leaf` stores as `bytes`, which it borrows.
Value values_decode(const Leaf *leaf, Str bytes);
// One value, as `leaf` stores it, in `arena`.
Values values_of_constant(Arena *arena, const Leaf *leaf, const Value *value);
// Writes an unscaled decimal as `leaf` stores it.
void values_put_decimal(const Leaf *leaf, __int128 unscaled, uint8_t *to);
