// format/zstd_sequences.h: the sequences section of a Zstandard block (RFC 8878, 3.1.1.3.2), for matches that
// all have one offset. Any thread may call.
#pragma once
#include "base/base.h"

enum { ZSTD_SHORTEST_MATCH = 3 };

// Some literals, at least one, and then a match.
typedef struct {
    uint16_t literal_bytes, match_bytes;
} Sequence;

// How the sequences name their offset. Only the first can be used by more than one.
typedef enum {
    OFFSET_AS_BEFORE = 1,
    OFFSET_8_AT_FIRST = 3, // a frame starts as if it had used 8 two matches ago
    OFFSET_128 = 128 + 3,
} OffsetValue;

// Each writes 1 to 32,511 sequences and returns the end. `to` needs 8 bytes for each and 256 more.
uint8_t *zstd_sequences_write(const Sequence *sequences, size_t count, OffsetValue offset, uint8_t *to);
// For sequences that are alike, with lengths below 16, which then take no bits.
uint8_t *zstd_sequences_write_alike(Sequence sequence, size_t count, OffsetValue offset, uint8_t *to);
