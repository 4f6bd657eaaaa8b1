// format/parquet/kernels_loops.h: the kernels that the compiler vectorises well by itself. Each kernels_*.c
// includes this after defining KERNEL as the attributes of its instruction set.
#pragma once
#include "format/parquet/kernels.h"

KERNEL static uint32_t max_index(const uint32_t *indices, size_t count) {
    uint32_t max = 0;
    for (size_t i = 0; i < count; i++)
        max = MAX(max, indices[i]);
    return max;
}

KERNEL static bool has_index(const uint32_t *indices, size_t count, uint32_t wanted) {
    const size_t block = 256;
    uint32_t found = 0;
    for (size_t start = 0; start < count && !found; start += block)
        for (size_t i = start, end = MIN(count, start + block); i < end; i++)
            found |= indices[i] == wanted;
    return found;
}

KERNEL static size_t count_level(const uint8_t *levels, size_t count, uint8_t level) {
    const size_t block = 224; // whole vectors, and few enough to count in a byte
    size_t total = 0;
    for (size_t start = 0; start < count; start += block) {
        uint8_t equal = 0;
        for (size_t i = start, end = MIN(count, start + block); i < end; i++)
            equal += levels[i] == level;
        total += equal;
    }
    return total;
}

KERNEL static uint8_t max_level(const uint8_t *levels, size_t count) {
    uint8_t max = 0;
    for (size_t i = 0; i < count; i++)
        max = MAX(max, levels[i]);
    return max;
}

KERNEL static ALWAYS_INLINE int64_t integer_at(const uint8_t *values, size_t width, size_t index) {
    return width == 4 ? (int32_t)load_u32(values + 4 * index) : (int64_t)load_u64(values + 8 * index);
}

// A new extreme is rare unless the values are sorted, so either way the branch is predicted.
KERNEL static ALWAYS_INLINE IntegerRange picked_range(const uint8_t *values, size_t width,
                                                      const uint32_t *picks, size_t count) {
    int64_t min = integer_at(values, width, picks[0]), max = min;
    uint64_t span = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) {
        int64_t value = integer_at(values, width, picks[i]);
        if (__builtin_expect((uint64_t)value - (uint64_t)min > span, 0)) {
            min = MIN(min, value);
            max = MAX(max, value);
            span = (uint64_t)max - (uint64_t)min;
        }
    }
    return (IntegerRange){min, max};
}

KERNEL static IntegerRange range_32(const uint8_t *values, const uint32_t *picks, size_t count) {
    if (picks)
        return picked_range(values, 4, picks, count);
    int32_t min = INT32_MAX, max = INT32_MIN;
    for (size_t i = 0; i < count; i++) {
        int32_t value = (int32_t)load_u32(values + 4 * i);
        min = MIN(min, value);
        max = MAX(max, value);
    }
    return (IntegerRange){min, max};
}

KERNEL static IntegerRange range_64(const uint8_t *values, const uint32_t *picks, size_t count) {
    if (picks)
        return picked_range(values, 8, picks, count);
    int64_t min = INT64_MAX, max = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        int64_t value = (int64_t)load_u64(values + 8 * i);
        min = MIN(min, value);
        max = MAX(max, value);
    }
    return (IntegerRange){min, max};
}

#define KERNEL_TABLE                                                                                         \
    { unpack, pack, mixed_groups, max_index, has_index, count_level, max_level, range_32, range_64 }
