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

KERNEL static IntegerRange range_32(const uint8_t *values, size_t count) {
    int32_t min = INT32_MAX, max = INT32_MIN;
    for (size_t i = 0; i < count; i++) {
        int32_t value = (int32_t)load_u32(values + 4 * i);
        min = MIN(min, value);
        max = MAX(max, value);
    }
    return (IntegerRange){min, max};
}

KERNEL static IntegerRange range_64(const uint8_t *values, size_t count) {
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
