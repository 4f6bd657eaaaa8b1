// format/parquet/rle.h: Parquet's hybrid of run lengths and bit packing, for levels (a byte each in memory)
// and dictionary indices. Any thread may call. Arrays need BUFFER_SLACK_BYTES after them.
#pragma once
#include "format/parquet/kernels.h"

static inline unsigned rle_width(uint32_t max_value) {
    return max_value ? 32 - (unsigned)__builtin_clz(max_value) : 0;
}

// False unless `bytes` holds `count` values. The caller checks their range.
MUST_USE bool rle_decode_indices(const Kernels *kernels, Str bytes, unsigned width, size_t count,
                                 uint32_t *to);
MUST_USE bool rle_decode_levels(Str bytes, unsigned width, size_t count, uint8_t *to);
// Whether `bytes` starts with at least `count` of `level`, so that nothing need be decoded.
bool rle_is_run(Str bytes, size_t count, uint8_t level);
// The deprecated BIT_PACKED encoding of levels, whose bits run the other way. Reads `count * width` bits.
void rle_decode_legacy_levels(const uint8_t *from, unsigned width, size_t count, uint8_t *to);

// Both append to `out`; `width` is at least 1. NULL `levels` stands for `count` of `max_level`.
MUST_USE Status rle_encode_indices(const Kernels *kernels, const uint32_t *indices, size_t count,
                                   unsigned width, Buffer *out, Error *err);
MUST_USE Status rle_encode_levels(const uint8_t *levels, size_t count, uint8_t max_level, Buffer *out,
                                  Error *err);

// One bit for each of `count` bytes that are 0 or 1, and back: PLAIN booleans.
void rle_pack_bits(const uint8_t *from, size_t count, uint8_t *to);
void rle_unpack_bits(const uint8_t *from, size_t count, uint8_t *to);
