// format/zstd/literals.h: writes the literals section of a Zstandard block (RFC 8878, 3.1.1.3.1 and 4.2). Any
// thread may call.
#pragma once
#include "format/zstd/format.h"

enum { ZSTD_RAW_LITERALS_HEADER_BYTES = 3 };

// For literals that follow it as they are.
static inline void zstd_literals_put_raw_header(size_t count, uint8_t *to) {
    uint32_t header = (uint32_t)count << 4 | 3 << 2 | LITERALS_RAW;
    memcpy(to, &header, ZSTD_RAW_LITERALS_HEADER_BYTES);
}

// In a Huffman code if that is shorter. `to` needs 256 bytes more than they take. Returns the end.
uint8_t *zstd_literals_write(Str literals, uint8_t *to);
