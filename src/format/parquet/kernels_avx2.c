#include "format/parquet/kernels.h"

#ifdef __x86_64__
#define KERNEL WITH_AVX2
#include "format/parquet/kernels_loops.h"

#include <immintrin.h>

// Up to here a value lies within four bytes wherever it starts, and two fit in a word at any bit offset.
enum { WIDEST_VECTOR_BITS = 25 };

// Each half of the vector takes four values from its own 16 bytes; a shuffle gives every value the four
// bytes that it starts in, and a shift aligns it.
KERNEL static void unpack(const uint8_t *from, size_t groups, unsigned width, uint32_t *to) {
    if (width > WIDEST_VECTOR_BITS) {
        KERNELS_PORTABLE.unpack(from, groups, width, to);
        return;
    }
    int half = (int)width / 2;
    __m256i bits =
        _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32((int)width));
    __m256i starts =
        _mm256_sub_epi32(_mm256_srli_epi32(bits, 3), _mm256_setr_epi32(0, 0, 0, 0, half, half, half, half));
    __m256i shuffle = _mm256_add_epi32(_mm256_mullo_epi32(starts, _mm256_set1_epi32(0x01010101)),
                                       _mm256_set1_epi32(0x03020100));
    __m256i shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
    __m256i mask = _mm256_set1_epi32((1 << width) - 1);
    for (size_t group = 0; group < groups; group++, from += width, to += 8) {
        __m256i bytes = _mm256_loadu2_m128i((const void *)(from + half), (const void *)from);
        __m256i values = _mm256_srlv_epi32(_mm256_shuffle_epi8(bytes, shuffle), shifts);
        _mm256_storeu_si256((void *)to, _mm256_and_si256(values, mask));
    }
}

// Eight values as four words of `2 * width` bits.
KERNEL static ALWAYS_INLINE __m256i join_pairs(const uint32_t *from, __m256i width) {
    __m256i values = _mm256_loadu_si256((const void *)from);
    __m256i even = _mm256_blend_epi32(values, _mm256_setzero_si256(), 0xaa);
    return _mm256_or_si256(even, _mm256_sllv_epi64(_mm256_srli_epi64(values, 32), width));
}

KERNEL static void pack_narrow(const uint32_t *from, size_t groups, unsigned width, uint8_t *to) {
    __m256i once = _mm256_set1_epi64x(width), twice = _mm256_add_epi64(once, once);
    // The second four values start at a whole byte, or at a half when the width is odd.
    unsigned half = width / 2, nibble = width % 2 * 4, whole_bits = nibble ? half * 8 : 0;
    uint64_t carried = nibble ? 15 : 0;
    for (size_t group = 0; group < groups; group++, from += 8, to += width) {
        __m256i pairs = join_pairs(from, once);
        __m256i fours = _mm256_or_si256(pairs, _mm256_sllv_epi64(_mm256_bsrli_epi128(pairs, 8), twice));
        uint64_t low = (uint64_t)_mm256_extract_epi64(fours, 0),
                 high = (uint64_t)_mm256_extract_epi64(fours, 2);
        store_u64(to, low);
        store_u64(to + half, high << nibble | (low >> whole_bits & carried));
    }
}

KERNEL static void pack_wide(const uint32_t *from, size_t groups, unsigned width, uint8_t *to) {
    __m256i once = _mm256_set1_epi64x(width);
    for (size_t group = 0; group < groups; group++, from += 8, to += width) {
        uint64_t pairs[4], pending = 0;
        _mm256_storeu_si256((void *)pairs, join_pairs(from, once));
        for (unsigned i = 0; i < 4; i++) {
            unsigned bit = i * 2 * width;
            pending |= pairs[i] << bit % 8;
            store_u64(to + bit / 8, pending);
            pending >>= (bit % 8 + 2 * width) & ~7U;
        }
    }
}

KERNEL static void pack(const uint32_t *from, size_t groups, unsigned width, uint8_t *to) {
    (width <= 16                   ? pack_narrow
     : width <= WIDEST_VECTOR_BITS ? pack_wide
                                   : KERNELS_PORTABLE.pack)(from, groups, width, to);
}

KERNEL static size_t mixed_groups(const uint32_t *values, size_t groups) {
    size_t group = 0;
    for (; group < groups; group++, values += 8) {
        __m256i differences =
            _mm256_xor_si256(_mm256_loadu_si256((const void *)values), _mm256_set1_epi32((int)values[0]));
        if (_mm256_testz_si256(differences, differences))
            break;
    }
    return group;
}

const Kernels KERNELS_AVX2 = KERNEL_TABLE;
#endif
