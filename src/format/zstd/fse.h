// format/zstd/fse.h: writes bits, and finite state entropy codes (RFC 8878, 4.1). A decoder reads the bits
// backwards, so the last code is written first. Any thread may call.
#pragma once
#include "format/zstd/format.h"

// Writes 8 bytes at a time, and holds 56 bits between flushes.
typedef struct {
    uint8_t *to;
    uint64_t pending, pending_bits;
} BitWriter;

// `value` has no more bits.
static ALWAYS_INLINE void bits_put(BitWriter *out, uint64_t value, uint64_t bits) {
    out->pending |= value << out->pending_bits;
    out->pending_bits += bits;
}

static ALWAYS_INLINE void bits_flush(BitWriter *out) {
    store_u64(out->to, out->pending);
    out->to += out->pending_bits / 8;
    out->pending >>= out->pending_bits & 56;
    out->pending_bits %= 8;
}

// Adds the mark by which a decoder finds the end, and returns that.
static ALWAYS_INLINE uint8_t *bits_end(BitWriter out) {
    bits_flush(&out);
    bits_put(&out, 1, 1);
    *out.to = (uint8_t)out.pending;
    return out.to + 1;
}

enum { FSE_MOST_TABLE_BITS = 8 };

// A state here is the table's size more than the decoder's.
typedef struct {
    unsigned table_bits; // 0 if there is only one code
    struct {
        uint32_t bits_less_threshold; // a state more than this, over 65,536, is how many bits it gives up
        int32_t first_less_share;
    } codes[ZSTD_MOST_CODES];
    uint16_t firsts[ZSTD_MOST_CODES];
    uint16_t states[1 << FSE_MOST_TABLE_BITS]; // each code's, in order, from its first
} FseTable;

// Makes a table for codes that occur this often, and writes its description: the code itself if it is the
// only one. There must be more states than codes. Returns the end.
uint8_t *fse_describe(const uint32_t counts[ZSTD_MOST_CODES], unsigned table_bits, FseTable *out,
                      uint8_t *to);

// The state for the last code. A decoder in it would read at least one bit, if there are several codes.
static inline uint32_t fse_start(const FseTable *table, unsigned code) {
    return table->states[table->firsts[code]];
}

static ALWAYS_INLINE uint32_t fse_step(const FseTable *table, uint32_t state, size_t code, BitWriter *out) {
    uint32_t bits = (state + table->codes[code].bits_less_threshold) >> 16;
    bits_put(out, low_bits(state, bits), bits);
    return table->states[(state >> bits) + (uint32_t)table->codes[code].first_less_share];
}

static ALWAYS_INLINE void fse_finish(const FseTable *table, uint32_t state, BitWriter *out) {
    bits_flush(out);
    bits_put(out, low_bits(state, table->table_bits), table->table_bits);
}
