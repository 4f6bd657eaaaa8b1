// format/zstd/sequences.h: writes the sequences section of a Zstandard block (RFC 8878, 3.1.1.3.2). Any
// thread may call.
#pragma once
#include "format/zstd/format.h"

enum { ZSTD_MOST_SEQUENCES = 0x7eff }; // that a count of two bytes can say

static inline size_t zstd_sequences_room(size_t count) {
    return 10 * count + 256;
}

// Each returns the end of what it wrote. This one spoils `sequences`, whose offsets must be under 16 MB.
uint8_t *zstd_sequences_write(Sequence *sequences, size_t count, uint8_t *to);
// For sequences that are alike, with lengths below 16, which then take no bits. Only a value of 1 may be the
// offset of more than one, and none may be over 255.
uint8_t *zstd_sequences_write_alike(Sequence sequence, size_t count, uint8_t *to);
