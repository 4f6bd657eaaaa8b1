// table/sort/curve.h: Z-order and Hilbert curves through the ranks of values. Ranks spread any column evenly
// over its axis, however skewed its values are. No I/O or shared state; any thread may call.
#pragma once
#include "table/sort/key_format.h"

enum { RANK_BITS = 13, RANK_SAMPLES = 4096 };

typedef uint16_t Rank; // below 2 to the power of RANK_BITS

// The distinct values of a sample of one field, in order.
struct Ranks {
    size_t count;
    const Str *values;
    size_t shared_bytes;    // that all begin with
    const uint64_t *fronts; // the 8 bytes after those
    const Rank *ranks;      // below the first value, of it, between it and the second, and so on
};

// Sorts `samples`, which are a field's bytes in keys, and borrows their bytes.
Ranks ranks_from_samples(Arena *arena, Str *samples, size_t count);
// Writes a rank for each of `values`.
void ranks_look_up(const Ranks *ranks, const Values *values, Rank *out);

// At least 8.
uint32_t curve_position_bytes(size_t dimensions);
// Writes the position big-endian, and changes `point`.
void curve_position(Curve curve, Rank *point, size_t dimensions, uint8_t *out);

// In what follows a position is the first 8 bytes of one.
// The roundest position that parts two others: where the largest cell that has `after` and not `before`
// begins.
static inline uint64_t curve_boundary(uint64_t before, uint64_t after) {
    return before == after ? after : after & UINT64_MAX << (63 - __builtin_clzll(before ^ after));
}

// A stretch of the curve has tight bounds if it is a whole cell, and wide ones if it crosses the edge of a
// larger cell. Says whether one that began at `start`, and has used this share of its room, should end at
// `boundary`: it is half full, and would overflow before a rounder one.
bool curve_should_end(uint64_t start, uint64_t boundary, double fullness);
