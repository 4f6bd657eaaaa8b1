// format/parquet/kernels.h: the inner loops, once for any processor and once for AVX2. Any thread may call.
// Each may read and write up to BUFFER_SLACK_BYTES past the ends of its arrays.
#pragma once
#include "base/base.h"
#include "base/machine.h"

typedef struct {
    int64_t min, max;
} IntegerRange;

typedef struct {
    // Parquet's bit packing, in groups of 8 values that take `width` bytes; `width` is from 1 to 32.
    void (*unpack)(const uint8_t *from, size_t groups, unsigned width, uint32_t *to);
    void (*pack)(const uint32_t *from, size_t groups, unsigned width, uint8_t *to);
    // How many groups of 8 come before the first whose values are all equal.
    size_t (*mixed_groups)(const uint32_t *values, size_t groups);
    uint32_t (*max_index)(const uint32_t *indices, size_t count);
    bool (*has_index)(const uint32_t *indices, size_t count, uint32_t wanted);
    size_t (*count_level)(const uint8_t *levels, size_t count, uint8_t level);
    uint8_t (*max_level)(const uint8_t *levels, size_t count);
    // Of the `count` values that `picks` names, or of the first ones if it is NULL.
    IntegerRange (*range_32)(const uint8_t *values, const uint32_t *picks, size_t count);
    IntegerRange (*range_64)(const uint8_t *values, const uint32_t *picks, size_t count);
} Kernels;

extern const Kernels KERNELS_PORTABLE;
#ifdef __x86_64__
extern const Kernels KERNELS_AVX2;
#endif

// The fastest that this processor runs; the portable ones if SINTER_SIMD is "off".
const Kernels *kernels_best(void);
