#include "format/zstd_sequences.h"

enum { TABLE_BITS = 8, TABLE_SIZE = 1 << TABLE_BITS, MOST_CODES = 53, LOOKED_UP = 128 };
enum { MODE_ONE_SYMBOL = 1, MODE_TABLE = 2 };

// A length is a code and then the low bits that the code leaves open. Short ones are their own code.
typedef struct {
    unsigned own_codes;
    uint8_t later_bits[21];
} LengthCodes;

static const LengthCodes LITERAL_CODES = {
    16, {1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}};
static const LengthCodes MATCH_CODES = {
    32, {1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}};

// Finite state entropy for the codes of one kind of length.
typedef struct {
    uint8_t code_of[LOOKED_UP], open_bits[MOST_CODES];
    unsigned long_code; // of LOOKED_UP; one more for each doubling
    uint32_t counts[MOST_CODES];
    struct {
        uint16_t share, first, threshold, bits;
    } codes[MOST_CODES];
    uint8_t states[TABLE_SIZE]; // each code's, in order, from its `first`
    unsigned mode, state;       // TABLE_SIZE more than the decoder's
} Coder;

typedef struct {
    uint8_t *to;
    uint64_t pending;
    unsigned pending_bits;
} BitWriter;

static ALWAYS_INLINE void put_bits(BitWriter *out, uint32_t value, unsigned bits) {
    out->pending |= (uint64_t)(value & ((1U << bits) - 1)) << out->pending_bits;
    out->pending_bits += bits;
}

static ALWAYS_INLINE void flush_bits(BitWriter *out) {
    store_u64(out->to, out->pending);
    out->to += out->pending_bits / 8;
    out->pending >>= out->pending_bits & ~7U;
    out->pending_bits %= 8;
}

static uint8_t *end_bits(BitWriter *out) {
    flush_bits(out);
    return out->to + (out->pending_bits > 0);
}

static unsigned top_bit(unsigned value) {
    return 31 - (unsigned)__builtin_clz(value);
}

static void start_coder(Coder *coder, const LengthCodes *lengths) {
    *coder = (Coder){0};
    memcpy(coder->open_bits + lengths->own_codes, lengths->later_bits, sizeof lengths->later_bits);
    for (unsigned length = 0; length < LOOKED_UP; length += 1U << coder->open_bits[coder->long_code++])
        memset(coder->code_of + length, (int)coder->long_code,
               (size_t)1 << coder->open_bits[coder->long_code]);
}

static ALWAYS_INLINE unsigned code_of(const Coder *coder, unsigned length) {
    return length < LOOKED_UP ? coder->code_of[length] : coder->long_code + top_bit(length / LOOKED_UP);
}

// Every code that occurs gets one state, and the rest go by frequency. Returns the commonest.
static unsigned share_states(Coder *coder, size_t total) {
    unsigned left = TABLE_SIZE, commonest = 0;
    for (unsigned code = 0; code < MOST_CODES; code++)
        left -= coder->counts[code] > 0;
    for (unsigned code = 0, spare = left; code < MOST_CODES; code++) {
        unsigned more = (unsigned)(coder->counts[code] * (size_t)spare / total);
        coder->codes[code].share = (uint16_t)(coder->counts[code] ? 1 + more : 0);
        commonest = coder->counts[code] > coder->counts[commonest] ? code : commonest;
        left -= more;
    }
    coder->codes[commonest].share += left;
    return commonest;
}

static void spread_states(Coder *coder) {
    uint8_t owners[TABLE_SIZE];
    unsigned next[MOST_CODES], position = 0, first = 0;
    for (unsigned code = 0; code < MOST_CODES; code++) {
        __auto_type entry = &coder->codes[code];
        next[code] = entry->first = (uint16_t)first;
        first += entry->share;
        entry->bits = (uint16_t)(TABLE_BITS - top_bit(entry->share | 1));
        entry->threshold = (uint16_t)(entry->share << entry->bits);
        for (unsigned i = 0; i < entry->share; i++) {
            owners[position] = (uint8_t)code;
            position = (position + TABLE_SIZE / 2 + TABLE_SIZE / 8 + 3) % TABLE_SIZE;
        }
    }
    for (unsigned state = 0; state < TABLE_SIZE; state++)
        coder->states[next[owners[state]]++] = (uint8_t)state;
}

// Each share takes as many bits as what remains needs, or one fewer if it is small. Zeros come in runs.
static uint8_t *describe_table(const Coder *coder, uint8_t *to) {
    BitWriter out = {to};
    put_bits(&out, TABLE_BITS - 5, 4);
    for (unsigned code = 0, left = TABLE_SIZE; left;) {
        unsigned share = coder->codes[code++].share, value = share + 1;
        unsigned bits = top_bit(left + 1) + 1, short_values = (1U << bits) - 2 - left;
        put_bits(&out, value >> (bits - 1) ? value + short_values : value, bits - (value < short_values));
        left -= share;
        for (unsigned zeros = 3; share == 0 && zeros == 3; put_bits(&out, zeros, 2))
            for (zeros = 0; zeros < 3 && coder->codes[code].share == 0; code++)
                zeros++;
        flush_bits(&out);
    }
    return end_bits(&out);
}

static uint8_t *put_table(Coder *coder, size_t total, unsigned last_length, uint8_t *to) {
    unsigned commonest = share_states(coder, total);
    spread_states(coder);
    coder->state = TABLE_SIZE + coder->states[coder->codes[code_of(coder, last_length)].first];
    coder->mode = coder->counts[commonest] == total ? MODE_ONE_SYMBOL : MODE_TABLE;
    if (coder->mode == MODE_TABLE)
        return describe_table(coder, to);
    *to = (uint8_t)commonest;
    return to + 1;
}

static ALWAYS_INLINE unsigned step(const Coder *coder, unsigned state, unsigned code, BitWriter *out) {
    __auto_type entry = coder->codes[code];
    unsigned bits = entry.bits - (state < entry.threshold);
    put_bits(out, state, bits);
    return TABLE_SIZE + coder->states[entry.first + (state >> bits) - entry.share];
}

static uint8_t *put_count(size_t count, uint8_t *to) {
    if (count >= 128)
        *to++ = (uint8_t)(0x80 | count >> 8);
    *to++ = (uint8_t)count;
    return to;
}

static uint8_t modes_of(unsigned literal_mode, unsigned match_mode) {
    return (uint8_t)(literal_mode << 6 | MODE_ONE_SYMBOL << 4 | match_mode << 2);
}

// The decoder reads the bits backwards, so the last sequence is written first.
uint8_t *zstd_sequences_write(const Sequence *sequences, size_t count, OffsetValue offset, uint8_t *to) {
    Coder literals, matches;
    start_coder(&literals, &LITERAL_CODES);
    start_coder(&matches, &MATCH_CODES);
    for (size_t i = 0; i < count; i++) {
        literals.counts[code_of(&literals, sequences[i].literal_bytes)]++;
        matches.counts[code_of(&matches, sequences[i].match_bytes - ZSTD_SHORTEST_MATCH)]++;
    }
    uint8_t *modes = put_count(count, to);
    to = put_table(&literals, count, sequences[count - 1].literal_bytes, modes + 1);
    *to++ = (uint8_t)top_bit(offset);
    BitWriter out = {put_table(&matches, count, sequences[count - 1].match_bytes - ZSTD_SHORTEST_MATCH, to)};
    *modes = modes_of(literals.mode, matches.mode);

    unsigned literal_state = literals.state, match_state = matches.state;
    for (size_t i = count; i-- > 0;) {
        unsigned literal = sequences[i].literal_bytes, match = sequences[i].match_bytes - ZSTD_SHORTEST_MATCH;
        unsigned literal_code = code_of(&literals, literal), match_code = code_of(&matches, match);
        if (i + 1 < count) {
            match_state = step(&matches, match_state, match_code, &out);
            literal_state = step(&literals, literal_state, literal_code, &out);
        }
        put_bits(&out, literal, literals.open_bits[literal_code]);
        put_bits(&out, match, matches.open_bits[match_code]);
        flush_bits(&out);
    }
    put_bits(&out, offset, top_bit(offset));
    put_bits(&out, match_state, matches.mode == MODE_TABLE ? TABLE_BITS : 0);
    put_bits(&out, literal_state, literals.mode == MODE_TABLE ? TABLE_BITS : 0);
    put_bits(&out, 1, 1);
    return end_bits(&out);
}

uint8_t *zstd_sequences_write_alike(Sequence sequence, size_t count, OffsetValue offset, uint8_t *to) {
    // An offset's value is its open bits and then a 1, which also ends the bits.
    const uint8_t section[] = {modes_of(MODE_ONE_SYMBOL, MODE_ONE_SYMBOL), (uint8_t)sequence.literal_bytes,
                               (uint8_t)top_bit(offset),
                               (uint8_t)(sequence.match_bytes - ZSTD_SHORTEST_MATCH), (uint8_t)offset};
    return mempcpy(put_count(count, to), section, sizeof section);
}
