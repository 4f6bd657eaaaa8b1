#define KERNEL
#include "format/parquet/kernels_loops.h"

static void unpack(const uint8_t *from, size_t groups, unsigned width, uint32_t *to) {
    uint64_t mask = ((uint64_t)1 << width) - 1;
    for (size_t group = 0; group < groups; group++, from += width)
        for (unsigned i = 0, bit = 0; i < 8; i++, bit += width)
            *to++ = (uint32_t)(load_u64(from + bit / 8) >> bit % 8 & mask);
}

static void pack(const uint32_t *from, size_t groups, unsigned width, uint8_t *to) {
    uint64_t pending = 0;
    unsigned bits = 0;
    for (size_t i = 0; i < groups * 8; i++) {
        pending |= (uint64_t)from[i] << bits;
        bits += width;
        store_u64(to, pending);
        to += bits / 8;
        pending >>= bits & ~7U;
        bits %= 8;
    }
}

static size_t mixed_groups(const uint32_t *values, size_t groups) {
    size_t group = 0;
    for (; group < groups; group++, values += 8) {
        uint64_t pair = values[0] * 0x100000001ULL, differences = 0;
        for (size_t i = 0; i < 8; i += 2)
            differences |= load_u64(values + i) ^ pair;
        if (!differences)
            break;
    }
    return group;
}

const Kernels KERNELS_PORTABLE = KERNEL_TABLE;

const Kernels *kernels_best(void) {
#ifdef __x86_64__
    if (machine_has_avx2())
        return &KERNELS_AVX2;
#endif
    return &KERNELS_PORTABLE;
}
