#include "format/zstd/fse.h"

// Every code that occurs gets one state, and the rest go by frequency. Returns the commonest.
static unsigned share_states(const uint32_t *counts, unsigned size, unsigned *shares) {
    unsigned left = size, commonest = 0;
    size_t total = 0;
    for (unsigned code = 0; code < ZSTD_MOST_CODES; code++) {
        left -= counts[code] > 0;
        total += counts[code];
    }
    for (unsigned code = 0, spare = left, owed = 0; code < ZSTD_MOST_CODES; code++) {
        size_t due = counts[code] * (size_t)spare + owed;
        shares[code] = counts[code] ? 1 + (unsigned)(due / total) : 0;
        owed = (unsigned)(due % total);
        commonest = counts[code] > counts[commonest] ? code : commonest;
    }
    return commonest;
}

static void spread_states(const unsigned *shares, FseTable *table) {
    uint8_t owners[1 << FSE_MOST_TABLE_BITS];
    unsigned next[ZSTD_MOST_CODES], size = 1U << table->table_bits;
    for (unsigned code = 0, first = 0, state = 0; code < ZSTD_MOST_CODES; first += shares[code++]) {
        unsigned bits = table->table_bits - top_bit(shares[code] | 1);
        next[code] = table->firsts[code] = (uint16_t)first;
        table->codes[code].bits_less_threshold = (bits << 16) - (bits ? shares[code] << bits : 0);
        table->codes[code].first_less_share = (int32_t)first - (int32_t)shares[code];
        for (unsigned i = 0; i < shares[code]; i++, state = zstd_next_dealt(state, size))
            owners[state] = (uint8_t)code;
    }
    for (unsigned state = 0; state < size; state++)
        table->states[next[owners[state]]++] = (uint16_t)(size + state);
}

// Each share takes as many bits as what remains needs, or one fewer if it is small. Zeros come in runs.
static uint8_t *put_shares(const unsigned *shares, unsigned table_bits, uint8_t *to) {
    BitWriter out = {to};
    bits_put(&out, table_bits - 5, 4);
    for (unsigned code = 0, left = 1U << table_bits; left;) {
        unsigned share = shares[code++], value = share + 1;
        unsigned bits = top_bit(left + 1) + 1, short_values = (1U << bits) - 2 - left;
        bits_put(&out, value >> (bits - 1) ? value + short_values : value, bits - (value < short_values));
        left -= share;
        for (unsigned zeros = 3; share == 0 && zeros == 3; bits_put(&out, zeros, 2))
            for (zeros = 0; zeros < 3 && shares[code] == 0; code++)
                zeros++;
        bits_flush(&out);
    }
    return out.to + (out.pending_bits > 0);
}

uint8_t *fse_describe(const uint32_t counts[ZSTD_MOST_CODES], unsigned table_bits, FseTable *out,
                      uint8_t *to) {
    unsigned shares[ZSTD_MOST_CODES];
    unsigned commonest = share_states(counts, 1U << table_bits, shares);
    bool is_alone = shares[commonest] == 1U << table_bits;
    out->table_bits = is_alone ? 0 : table_bits;
    shares[commonest] = is_alone ? 1 : shares[commonest];
    spread_states(shares, out);
    *to = (uint8_t)commonest;
    return is_alone ? to + 1 : put_shares(shares, table_bits, to);
}
