// Deleted rows fall at random, so a branch on each would often be mispredicted. The loops here write every
// item, and move on only past those that stay.
#include "format/parquet/sieve.h"

#include "format/zstd/recoder.h"

// With fewer losses or survivors than one in this many, copying runs is quicker.
enum { LONG_RUN = 48 };

Sieve sieve_make(Budget *budget) {
    Buffer empty = {.budget = budget};
    return (Sieve){empty, empty, empty, empty, empty, empty, empty, values_buffer(budget)};
}

void sieve_clear(Sieve *sieve) {
    Buffer *buffers[] = {&sieve->keeps_row, &sieve->keeps_level, &sieve->keeps_value, &sieve->def,
                         &sieve->rep,       &sieve->indices,     &sieve->pieces};
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
        buffer_free(buffers[i]);
    values_buffer_free(&sieve->values);
}

// Which of `count` items stay.
typedef struct {
    const uint8_t *keeps;
    size_t count, kept;
} Mask;

// Each bit becomes a byte.
static uint64_t spread(uint8_t bits) {
    uint64_t own_bit = bits * 0x0101010101010101ULL & 0x8040201008040201ULL;
    return (own_bit + 0x7f7f7f7f7f7f7f7fULL) >> 7 & 0x0101010101010101ULL;
}

static MUST_USE Status mask_rows(Sieve *sieve, const PositionSet *deleted, int64_t first, Mask *rows,
                                 Error *err) {
    size_t skipped = (size_t)first % 8, first_byte = (size_t)first / 8,
           bytes = (skipped + rows->count + 7) / 8;
    TRY(buffer_reset(&sieve->keeps_row, bytes * 8, err));
    Str set = buffer_str(&deleted->words);
    uint8_t *to = sieve->keeps_row.data;
    for (size_t i = 0; i < bytes; i++)
        store_u64(to + i * 8, spread(first_byte + i < set.size ? (uint8_t)~set.data[first_byte + i] : 0xff));
    rows->keeps = to + skipped;
    return SINTER_OK;
}

static MUST_USE Status mask_levels(Sieve *sieve, const LeafBatch *batch, Mask rows, Mask *out, Error *err) {
    size_t count = batch->level_count, kept = rows.keeps[0];
    TRY(buffer_reset(&sieve->keeps_level, count, err));
    const uint8_t *rep = batch->rep;
    uint8_t *to = sieve->keeps_level.data;
    to[0] = rows.keeps[0];
    for (size_t i = 1, row = 0; i < count; i++) {
        row += rep[i] == 0;
        kept += to[i] = rows.keeps[row];
    }
    *out = (Mask){to, count, kept};
    return SINTER_OK;
}

static MUST_USE Status mask_values(Sieve *sieve, const LeafBatch *batch, uint8_t max_def, Mask levels,
                                   Mask *out, Error *err) {
    TRY(buffer_reset(&sieve->keeps_value, batch->value_count, err));
    const uint8_t *def = batch->def;
    uint8_t *to = sieve->keeps_value.data;
    size_t count = 0, kept = 0;
    for (size_t i = 0; i < levels.count; i++) {
        uint8_t keeps = levels.keeps[i], is_value = def[i] == max_def;
        to[count] = keeps;
        count += is_value;
        kept += keeps & is_value;
    }
    *out = (Mask){to, count, kept};
    return SINTER_OK;
}

// The next run of items that stay, at or after `*end`. False if there is none.
static bool next_run(Mask mask, size_t *start, size_t *end) {
    size_t at = *end;
    while (at + 8 <= mask.count && load_u64(mask.keeps + at) == 0)
        at += 8;
    while (at < mask.count && !mask.keeps[at])
        at++;
    const uint8_t *loss = memchr(mask.keeps + at, 0, mask.count - at);
    *start = at;
    *end = loss ? (size_t)(loss - mask.keeps) : mask.count;
    return at < mask.count;
}

static ALWAYS_INLINE void sift_each(const uint8_t *from, size_t width, Mask mask, uint8_t *to) {
#pragma GCC unroll 8
    for (size_t i = 0; i < mask.count; i++) {
        size_t keeps = mask.keeps[i];
        memcpy(to, from + i * width, width);
        to += keeps * width;
    }
}

static MUST_USE Status sift(const void *items, size_t width, Mask mask, Buffer *out, Error *err) {
    TRY(buffer_reset(out, mask.kept * width, err));
    const uint8_t *from = items;
    uint8_t *to = out->data;
    switch (MIN(mask.kept, mask.count - mask.kept) * LONG_RUN < mask.count ? 0 : width) {
    case 1: sift_each(from, 1, mask, to); break;
    case 4: sift_each(from, 4, mask, to); break;
    case 8: sift_each(from, 8, mask, to); break;
    case 16: sift_each(from, 16, mask, to); break;
    default:
        for (size_t start, end = 0; next_run(mask, &start, &end); to += (end - start) * width)
            memcpy(to, from + start * width, (end - start) * width);
    }
    return SINTER_OK;
}

static MUST_USE Status sift_byte_arrays(Sieve *sieve, Mask mask, Stored stored, LeafBatch *batch,
                                        Error *err) {
    Values *values = &batch->values;
    const Values from = *values;
    TRY(values_allocate(&sieve->values, 0, mask.kept, values_bytes(&from).size, values, err));
    uint32_t *offsets = (uint32_t *)sieve->values.offsets.data, size = 0;
    for (size_t i = 0; i < mask.count; i++) {
        uint32_t keeps = mask.keeps[i];
        *offsets = size;
        offsets += keeps;
        size += (from.offsets[i + 1] - from.offsets[i]) & (0 - keeps);
    }
    *offsets = size;
    TRY(buffer_reset(&sieve->pieces, 0, err));
    bool lists_pieces =
        (stored.kind == STORED_PAGE || stored.kind == STORED_VALUES) && stored.codec == CODEC_ZSTD;
    Piece piece = {0};
    for (size_t start, end = 0; next_run(mask, &start, &end); piece.to += piece.size_bytes) {
        const uint8_t *first = from.data + from.offsets[start];
        piece.size_bytes = from.offsets[end] - from.offsets[start];
        memcpy(sieve->values.data.data + piece.to, first, piece.size_bytes);
        if (lists_pieces) {
            piece.from = (uint32_t)(first - stored.plain.data);
            TRY(buffer_append(&sieve->pieces, &piece, sizeof piece, err));
        }
    }
    if (lists_pieces)
        batch->stored =
            (Stored){STORED_SIFTED, stored.codec, stored.bytes, stored.plain, buffer_str(&sieve->pieces)};
    return SINTER_OK;
}

static MUST_USE Status sift_values(Sieve *sieve, Mask mask, LeafBatch *batch, Error *err) {
    Stored stored = batch->stored;
    batch->stored = (Stored){0};
    batch->value_count = mask.kept;
    if (mask.kept == mask.count)
        return SINTER_OK;
    if (batch->indices) {
        TRY(sift(batch->indices, sizeof(uint32_t), mask, &sieve->indices, err));
        batch->indices = (const uint32_t *)sieve->indices.data;
        return SINTER_OK;
    }
    uint32_t width = batch->values.width;
    if (!width)
        return sift_byte_arrays(sieve, mask, stored, batch, err);
    TRY(sift(batch->values.data, width, mask, &sieve->values.data, err));
    batch->values = (Values){mask.kept, width, sieve->values.data.data};
    return SINTER_OK;
}

Status sieve_apply(Sieve *sieve, const PositionSet *deleted, int64_t position, uint8_t max_def,
                   LeafBatch *batch, Error *err) {
    bool continues_row = batch->rep && batch->level_count && batch->rep[0] != 0;
    int64_t first = position - continues_row;
    size_t lost = (size_t)position_set_count(deleted, first, position + (int64_t)batch->row_count);
    if (lost == 0)
        return SINTER_OK;
    Mask rows = {.count = batch->row_count + continues_row, .kept = batch->row_count + continues_row - lost};
    TRY(mask_rows(sieve, deleted, first, &rows, err));
    Mask levels = rows;
    if (batch->rep) {
        TRY(mask_levels(sieve, batch, rows, &levels, err));
        TRY(sift(batch->rep, 1, levels, &sieve->rep, err));
        batch->rep = sieve->rep.data;
    }
    Mask values = levels;
    if (batch->def) {
        TRY(mask_values(sieve, batch, max_def, levels, &values, err));
        TRY(sift(batch->def, 1, levels, &sieve->def, err));
        batch->def = values.kept == levels.kept ? NULL : sieve->def.data;
    }
    batch->level_count = levels.kept;
    batch->row_count = rows.kept - (continues_row && rows.keeps[0]);
    return sift_values(sieve, values, batch, err);
}
