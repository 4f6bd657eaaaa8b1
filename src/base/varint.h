// base/varint.h: LEB128 and zigzag integers, as Avro, Thrift, Parquet and Snappy all write them.
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { VARINT_MAX_BYTES = 10 };

// Advances `*at`. False if the number runs past `end` or past ten bytes.
static inline bool varint_read(const uint8_t **at, const uint8_t *end, uint64_t *out) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && *at < end; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *out = value;
            return true;
        }
    }
    return false;
}

// Returns the end of what it wrote.
static inline uint8_t *varint_write(uint8_t *to, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *to++ = (uint8_t)(value | 0x80);
    *to++ = (uint8_t)value;
    return to;
}

static inline int64_t zigzag_decode(uint64_t value) {
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

static inline uint64_t zigzag_encode(int64_t value) {
    return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}
