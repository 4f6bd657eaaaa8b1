#include "format/zstd/literals.h"

#include "base/machine.h"
#include "format/zstd/fse.h"

enum { SYMBOLS = 256, LONGEST_CODE = 11, FEWEST_CODED = 1024, STREAMS = 4 };
enum { HEADER_BYTES = 5, STREAM_SIZES_BYTES = 6, MOST_PLAIN_WEIGHTS = 128, WEIGHTS_TABLE_BITS = 6 };

typedef struct {
    uint16_t value, bits;
} Code;

// Neighbours are often equal, and each count would wait for the one before.
static void count_symbols(Str literals, uint32_t *counts) {
    uint32_t parts[4][SYMBOLS] = {0};
    size_t i = 0;
    for (; i + 4 <= literals.size; i += 4) {
        parts[0][literals.data[i]]++;
        parts[1][literals.data[i + 1]]++;
        parts[2][literals.data[i + 2]]++;
        parts[3][literals.data[i + 3]]++;
    }
    for (; i < literals.size; i++)
        parts[0][literals.data[i]]++;
    for (size_t symbol = 0; symbol < SYMBOLS; symbol++)
        counts[symbol] = parts[0][symbol] + parts[1][symbol] + parts[2][symbol] + parts[3][symbol];
}

static int compare_numbers(const void *a, const void *b) {
    return (load_u32(a) > load_u32(b)) - (load_u32(a) < load_u32(b));
}

// Huffman's tree over `ranked`, which is each count above its symbol, in order. A count below `least` is
// taken for that. Returns the length of the longest code.
static unsigned find_lengths(const uint32_t *ranked, size_t count, uint32_t least, Code *codes) {
    uint32_t totals[2 * SYMBOLS] = {0};
    uint16_t parents[2 * SYMBOLS], depths[2 * SYMBOLS];
    for (size_t i = 0; i < count; i++)
        totals[i] = MAX(ranked[i] >> 8, least);
    size_t root = 2 * count - 2;
    for (size_t leaf = 0, inner = count, next = count; next <= root; next++)
        for (int side = 0; side < 2; side++) {
            size_t child =
                leaf < count && (inner == next || totals[leaf] <= totals[inner]) ? leaf++ : inner++;
            parents[child] = (uint16_t)next;
            totals[next] += totals[child];
        }
    depths[root] = 0;
    for (size_t node = root; node-- > 0;)
        depths[node] = depths[parents[node]] + 1;
    unsigned longest = 0;
    for (size_t i = 0; i < count; i++) {
        codes[ranked[i] & 0xff].bits = depths[i];
        longest = MAX(longest, depths[i]);
    }
    return longest;
}

// Returns the length of the longest, or 0 if there is only one symbol.
static unsigned make_codes(const uint32_t *counts, size_t total, Code *codes) {
    uint32_t ranked[SYMBOLS];
    size_t count = 0;
    for (uint32_t symbol = 0; symbol < SYMBOLS; symbol++)
        if (counts[symbol])
            ranked[count++] = counts[symbol] << 8 | symbol;
    if (count < 2)
        return 0;
    qsort(ranked, count, sizeof *ranked, compare_numbers);
    unsigned longest = UINT_MAX;
    for (uint32_t least = (uint32_t)(total >> LONGEST_CODE) + 1; longest > LONGEST_CODE;
         least += least / 2 + 1)
        longest = find_lengths(ranked, count, least, codes);
    // The longest codes come first, and those of one length go by their symbols.
    unsigned next[LONGEST_CODE + 1] = {0};
    for (size_t symbol = 0; symbol < SYMBOLS; symbol++)
        next[codes[symbol].bits]++;
    for (unsigned bits = longest, first = 0; bits > 0; bits--) {
        unsigned end = first + next[bits];
        next[bits] = first;
        first = end / 2;
    }
    for (size_t symbol = 0; symbol < SYMBOLS; symbol++)
        codes[symbol].value = (uint16_t)next[codes[symbol].bits]++;
    return longest;
}

// Two states take turns. NULL if the weights do not suit it.
static uint8_t *put_coded_weights(const uint8_t *weights, size_t count, uint8_t *to) {
    uint32_t counts[ZSTD_MOST_CODES] = {0}, states[2] = {0};
    for (size_t i = 0; i < count; i++)
        counts[weights[i]]++;
    FseTable table;
    BitWriter out = {fse_describe(counts, WEIGHTS_TABLE_BITS, &table, to + 1)};
    for (size_t i = count; i-- > 0; bits_flush(&out))
        states[i % 2] = i + 2 >= count ? fse_start(&table, weights[i])
                                       : fse_step(&table, states[i % 2], weights[i], &out);
    fse_finish(&table, states[1], &out);
    fse_finish(&table, states[0], &out);
    uint8_t *end = bits_end(out);
    *to = (uint8_t)(end - to - 1);
    return table.table_bits && end - to - 1 < MOST_PLAIN_WEIGHTS ? end : NULL;
}

// The last symbol's weight is what the others leave.
static uint8_t *put_tree(const Code *codes, unsigned longest, uint8_t *to) {
    size_t count = SYMBOLS - 1;
    while (codes[count].bits == 0)
        count--;
    uint8_t weights[SYMBOLS] = {0};
    for (size_t i = 0; i < count; i++)
        weights[i] = (uint8_t)(codes[i].bits ? longest + 1 - codes[i].bits : 0);
    if (count > MOST_PLAIN_WEIGHTS)
        return put_coded_weights(weights, count, to);
    *to++ = (uint8_t)(127 + count);
    for (size_t i = 0; i < count; i += 2)
        *to++ = (uint8_t)(weights[i] << 4 | weights[i + 1]);
    return to;
}

static ALWAYS_INLINE uint8_t *put_stream(const Code *codes, Str literals, uint8_t *to) {
    enum { AT_ONCE = 56 / LONGEST_CODE };
    BitWriter out = {to};
    const uint8_t *at = literals.data + literals.size;
    for (; at - literals.data >= AT_ONCE; at -= AT_ONCE, bits_flush(&out))
#pragma GCC unroll 8
        for (int i = 1; i <= AT_ONCE; i++)
            bits_put(&out, codes[at[-i]].value, codes[at[-i]].bits);
    for (; at > literals.data; at--)
        bits_put(&out, codes[at[-1]].value, codes[at[-1]].bits);
    return bits_end(out);
}

WITH_AVX2 static uint8_t *put_stream_with_avx2(const Code *codes, Str literals, uint8_t *to) {
    return put_stream(codes, literals, to);
}

// NULL if it would save next to nothing.
static uint8_t *put_coded(Str literals, uint8_t *start) {
    uint32_t counts[SYMBOLS];
    Code codes[SYMBOLS] = {0};
    count_symbols(literals, counts);
    unsigned longest = make_codes(counts, literals.size, codes);
    uint8_t *sizes = longest ? put_tree(codes, longest, start + HEADER_BYTES) : NULL;
    size_t bits = 0, quarter = (literals.size + STREAMS - 1) / STREAMS;
    for (size_t symbol = 0; symbol < SYMBOLS; symbol++)
        bits += counts[symbol] * (size_t)codes[symbol].bits;
    if (!sizes || (size_t)(sizes - start) + bits / 8 >= literals.size - literals.size / 64)
        return NULL;
    uint8_t *to = sizes + STREAM_SIZES_BYTES;
    for (size_t i = 0; i < STREAMS; i++) {
        Str part = {literals.data + i * quarter, MIN(quarter, literals.size - i * quarter)};
        uint8_t *end =
            machine_has_avx2() ? put_stream_with_avx2(codes, part, to) : put_stream(codes, part, to);
        if (i + 1 < STREAMS)
            memcpy(sizes + 2 * i, &(uint16_t){(uint16_t)(end - to)}, 2);
        to = end;
    }
    uint64_t header =
        LITERALS_HUFFMAN | 3 << 2 | literals.size << 4 | (uint64_t)(to - start - HEADER_BYTES) << 22;
    memcpy(start, &header, HEADER_BYTES);
    return to;
}

uint8_t *zstd_literals_write(Str literals, uint8_t *to) {
    uint8_t *end = literals.size >= FEWEST_CODED ? put_coded(literals, to) : NULL;
    if (end)
        return end;
    zstd_literals_put_raw_header(literals.size, to);
    return mempcpy(to + ZSTD_RAW_LITERALS_HEADER_BYTES, literals.data, literals.size);
}
