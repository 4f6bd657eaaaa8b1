// format/zstd/format.h: the parts of RFC 8878 that the files of this folder share.
#pragma once
#include "base/base.h"

enum { ZSTD_SHORTEST_MATCH = 3, ZSTD_BLOCK_BYTES = 128 * 1024, ZSTD_BLOCK_HEADER_BYTES = 3 };
enum { ZSTD_SINGLE_SEGMENT = 0x20, ZSTD_HAS_CHECKSUM = 0x04, ZSTD_FOUR_BYTE_SIZE = 0x80 };

typedef enum { BLOCK_RAW, BLOCK_ONE_BYTE, BLOCK_COMPRESSED } BlockType;
typedef enum { LITERALS_RAW, LITERALS_ONE_BYTE, LITERALS_HUFFMAN, LITERALS_SAME_TREE } LiteralsType;
typedef enum { TABLE_PREDEFINED, TABLE_ONE_CODE, TABLE_STATED, TABLE_AS_BEFORE } TableMode;

// In the order of their tables in a block.
typedef enum { OF_LITERALS, OF_OFFSET, OF_MATCH, SEQUENCE_PARTS } SequencePart;

enum { ZSTD_MOST_CODES = 53 };

// Some literals and then a match. An offset value over 3 is 3 more than the offset.
typedef struct {
    uint32_t literal_bytes, match_bytes, offset_value;
} Sequence;

// The offsets that the values up to 3 name.
typedef struct {
    uint32_t first, second, third;
} RecentOffsets;

#define FIRST_RECENT_OFFSETS ((RecentOffsets){1, 4, 8})

// Moves the offset that `sequence` names to the front.
static ALWAYS_INLINE void recent_offsets_use(RecentOffsets *recent, Sequence sequence) {
    uint32_t rank = sequence.offset_value - (sequence.literal_bytes != 0);
    if (__builtin_expect(sequence.offset_value > 3, 1))
        *recent = (RecentOffsets){sequence.offset_value - 3, recent->first, recent->second};
    else if (rank == 1)
        *recent = (RecentOffsets){recent->second, recent->first, recent->third};
    else if (rank)
        *recent =
            (RecentOffsets){rank == 2 ? recent->third : recent->first - 1, recent->first, recent->second};
}

// A number is a code, and then the low bits that the code leaves open.
static inline unsigned zstd_open_bits(SequencePart part, unsigned code) {
    static const uint8_t of_literals[] = {1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    static const uint8_t of_match[] = {1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    if (part == OF_OFFSET)
        return code;
    if (part == OF_LITERALS)
        return code < 16 ? 0 : of_literals[code - 16];
    return code < 32 ? 0 : of_match[code - 32];
}

static inline unsigned zstd_code_count(SequencePart part) {
    return part == OF_LITERALS ? 36 : part == OF_OFFSET ? 32 : ZSTD_MOST_CODES;
}

static ALWAYS_INLINE unsigned top_bit(unsigned value) {
    return 31 - (unsigned)__builtin_clz(value);
}

static ALWAYS_INLINE uint64_t low_bits(uint64_t value, uint64_t count) {
    return value & (((uint64_t)1 << count) - 1);
}

// The state that is dealt to a code after this one.
static inline unsigned zstd_next_dealt(unsigned state, unsigned table_size) {
    return (state + table_size / 2 + table_size / 8 + 3) & (table_size - 1);
}

static inline size_t zstd_frame_header_bytes(uint8_t flags) {
    static const uint8_t id_bytes[] = {0, 1, 2, 4}, size_bytes[] = {0, 2, 4, 8};
    bool single = flags & ZSTD_SINGLE_SEGMENT;
    return 5 + !single + id_bytes[flags & 3] + MAX(size_bytes[flags >> 6], single);
}
