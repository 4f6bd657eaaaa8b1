#include "table/sort/curve.h"

#include "table/sort/key_order.h"

#include <stdlib.h>

static int compare_samples(const void *a, const void *b) {
    return str_compare(*(const Str *)a, *(const Str *)b);
}

// A value that many rows have takes the middle of their ranks, so that the rest fall to both sides of it.
static Rank rank_between(size_t first, size_t end, size_t total) {
    return (Rank)MIN(((first + end) << (RANK_BITS - 1)) / MAX(total, 1), (1U << RANK_BITS) - 1);
}

static uint64_t front_of(Str value, size_t skipped_bytes) {
    uint8_t bytes[sizeof(uint64_t)] = {0};
    memcpy(bytes, value.data + skipped_bytes, MIN(value.size - skipped_bytes, sizeof bytes));
    return __builtin_bswap64(load_u64(bytes));
}

Ranks ranks_from_samples(Arena *arena, Str *samples, size_t count) {
    qsort(samples, count, sizeof *samples, compare_samples);
    Str *values = ARENA_NEW(arena, Str, count);
    uint64_t *fronts = ARENA_NEW(arena, uint64_t, count);
    Rank *ranks = ARENA_NEW(arena, Rank, 2 * count + 1);
    size_t distinct = 0, shared = 0;
    while (count && shared < MIN(samples[0].size, samples[count - 1].size) &&
           samples[0].data[shared] == samples[count - 1].data[shared])
        shared++;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && str_equal(samples[first], samples[end]))
            end++;
        values[distinct] = samples[first];
        fronts[distinct] = front_of(samples[first], shared);
        ranks[2 * distinct + 1] = rank_between(first, end, count);
        ranks[2 * ++distinct] = rank_between(end, end, count);
    }
    return (Ranks){distinct, values, shared, fronts, ranks};
}

static size_t count_below(const uint64_t *fronts, size_t count, uint64_t front) {
    size_t low = 0;
    for (; count > 1; count -= count / 2)
        low += fronts[low + count / 2 - 1] < front ? count / 2 : 0;
    return low + (fronts[low] < front);
}

static Rank rank_of(const Ranks *ranks, Str value) {
    size_t shared = ranks->shared_bytes;
    int side = str_compare((Str){value.data, MIN(value.size, shared)}, (Str){ranks->values[0].data, shared});
    if (side)
        return ranks->ranks[side < 0 ? 0 : 2 * ranks->count];
    uint64_t front = key_word(value, shared);
    size_t low = count_below(ranks->fronts, ranks->count, front), high = low;
    if (low < ranks->count && ranks->fronts[low] == front)
        high = low + 1 < ranks->count && ranks->fronts[low + 1] == front ? ranks->count : low + 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = str_compare(value, ranks->values[middle]);
        if (order == 0)
            return ranks->ranks[2 * middle + 1];
        *(order < 0 ? &high : &low) = middle + (order > 0);
    }
    return ranks->ranks[2 * low];
}

void ranks_look_up(const Ranks *ranks, const Values *values, Rank *out) {
    for (size_t i = 0; i < values->count; i++)
        out[i] = ranks->count ? rank_of(ranks, values_at(values, i)) : 0;
}

uint32_t curve_position_bytes(size_t dimensions) {
    return (uint32_t)(dimensions * RANK_BITS + 63) / 64 * 8;
}

// Skilling's method ("Programming the Hilbert curve", 2004): afterwards the coordinates' bits, interleaved,
// are the position.
static void turn_for_hilbert(Rank *point, size_t dimensions) {
    unsigned first = point[0];
    for (unsigned bit = RANK_BITS - 1; bit > 0; bit--) {
        unsigned lower = (1U << bit) - 1;
        first ^= -(first >> bit & 1) & lower;
        for (size_t d = 1; d < dimensions; d++) {
            unsigned is_set = -((unsigned)point[d] >> bit & 1),
                     swapped = (first ^ point[d]) & lower & ~is_set;
            first ^= (lower & is_set) | swapped;
            point[d] ^= (Rank)swapped;
        }
    }
    point[0] = (Rank)first;
    for (size_t d = 1; d < dimensions; d++)
        point[d] ^= point[d - 1];
    unsigned parity = point[dimensions - 1] >> 1;
    for (unsigned shift = 1; shift < RANK_BITS; shift *= 2)
        parity ^= parity >> shift;
    for (size_t d = 0; d < dimensions; d++)
        point[d] ^= (Rank)parity;
}

void curve_position(Curve curve, Rank *point, size_t dimensions, uint8_t *out) {
    if (curve == CURVE_HILBERT)
        turn_for_hilbert(point, dimensions);
    uint64_t word = 0;
    unsigned filled = 0;
    for (unsigned bit = RANK_BITS; bit-- > 0;)
        for (size_t d = 0; d < dimensions; d++) {
            word = word << 1 | (point[d] >> bit & 1);
            if (++filled % 64 == 0)
                store_u64(out + filled / 8 - 8, __builtin_bswap64(word));
        }
    if (filled % 64)
        store_u64(out + filled / 64 * 8, __builtin_bswap64(word << (64 - filled % 64)));
}

bool curve_should_end(uint64_t start, uint64_t boundary, double fullness) {
    double covered = (double)(boundary - start), to_rounder = (double)(boundary & -boundary);
    return fullness >= 0.5 && boundary > start && fullness * (covered + to_rounder) > covered;
}
