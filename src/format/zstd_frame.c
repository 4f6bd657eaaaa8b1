#include "format/zstd_frame.h"

#include <zstd.h>

enum { SINGLE_SEGMENT = 0x20, HAS_CHECKSUM = 0x04, FOUR_BYTE_SIZE = 0x80, FRAME_HEADER_BYTES = 9 };
enum { BLOCK_RAW = 0, BLOCK_COMPRESSED = 2, BLOCK_HEADER_BYTES = 3, BLOCK_BYTES = 128 * 1024 };
enum { SHORTEST_MATCH = 3, ALL_TABLES_OF_ONE_SYMBOL = 0x54, LARGE_RAW_LITERALS = 0x0c };

// Decoders stall on copying bytes that they have only just written, so a match reaches this far back.
enum { MATCH_INTEGERS = 16, FEWEST_INTEGERS = 4 * MATCH_INTEGERS };

static uint8_t *put_frame_header(size_t content_bytes, uint8_t *to) {
    store_u32(to, ZSTD_MAGICNUMBER);
    to[4] = FOUR_BYTE_SIZE | SINGLE_SEGMENT;
    store_u32(to + 5, (uint32_t)content_bytes);
    return to + FRAME_HEADER_BYTES;
}

static void put_block_header(uint32_t type, size_t size_bytes, bool is_last, uint8_t *to) {
    uint32_t header = (uint32_t)size_bytes << 3 | type << 1 | is_last;
    memcpy(to, &header, BLOCK_HEADER_BYTES);
}

static uint8_t *put_raw_blocks(Str bytes, bool ends_frame, uint8_t *to) {
    size_t done = 0;
    do {
        size_t size = MIN(bytes.size - done, BLOCK_BYTES);
        put_block_header(BLOCK_RAW, size, ends_frame && done + size == bytes.size, to);
        memcpy(to + BLOCK_HEADER_BYTES, bytes.data + done, size);
        to += BLOCK_HEADER_BYTES + size;
        done += size;
    } while (done < bytes.size);
    return to;
}

uint8_t *zstd_frame_splice(Str prefix, Str frame, size_t content_bytes, uint8_t *to) {
    if (prefix.size + content_bytes > ZSTD_FRAME_MOST_BYTES || load_u32(frame.data) != ZSTD_MAGICNUMBER ||
        ZSTD_findFrameCompressedSize(frame.data, frame.size) != frame.size)
        return NULL;
    static const uint8_t id_bytes[] = {0, 1, 2, 4}, size_bytes[] = {0, 2, 4, 8};
    uint8_t flags = frame.data[4];
    bool single = flags & SINGLE_SEGMENT;
    size_t header = 5 + !single + id_bytes[flags & 3] + MAX(size_bytes[flags >> 6], single);
    size_t blocks = frame.size - header - (flags & HAS_CHECKSUM ? 4 : 0);
    // A block may be no larger than the new window, which is the content.
    if (blocks > prefix.size + content_bytes + BLOCK_HEADER_BYTES)
        return NULL;
    to = put_raw_blocks(prefix, false, put_frame_header(prefix.size + content_bytes, to));
    return mempcpy(to, frame.data + header, blocks);
}

DirectContent zstd_frame_examine(Str bytes, size_t integer_count) {
    if (integer_count < FEWEST_INTEGERS)
        return (DirectContent){bytes};
    const uint8_t *integers = bytes.data + bytes.size - 8 * integer_count;
    uint64_t first = load_u64(integers), differences = 1;
    for (size_t i = 0; i + 4 <= integer_count && differences >> (64 - 8 * SHORTEST_MATCH) == 0; i += 4)
        for (size_t j = i; j < i + 4; j++)
            differences |= load_u64(integers + 8 * j) ^ first;
    for (size_t i = integer_count - 4; i < integer_count; i++)
        differences |= load_u64(integers + 8 * i) ^ first;
    unsigned varying_bytes = 8 - (unsigned)__builtin_clzll(differences) / 8;
    return varying_bytes + SHORTEST_MATCH <= 8 ? (DirectContent){bytes, integer_count, varying_bytes}
                                               : (DirectContent){bytes};
}

// One sequence for each integer: its varying bytes as literals, and a match for the rest. All the sequences
// of a block are alike, so they take no bits; but the first states the offset, which the others repeat.
static uint8_t *put_integer_block(const uint8_t *integers, size_t count, unsigned varying_bytes,
                                  bool is_first, bool is_last, uint8_t *block) {
    uint8_t *to = block + BLOCK_HEADER_BYTES;
    store_u32(to, (uint32_t)(count * varying_bytes) << 4 | LARGE_RAW_LITERALS);
    to += 3;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++, to += varying_bytes)
        store_u64(to, load_u64(integers + 8 * i));
    if (count >= 128)
        *to++ = (uint8_t)(0x80 | count >> 8);
    *to++ = (uint8_t)count;
    _Static_assert((8 * MATCH_INTEGERS + 3) >> 7 == 1, "an offset of code 7 and its end mark are one byte");
    const uint8_t sequences[] = {ALL_TABLES_OF_ONE_SYMBOL, (uint8_t)varying_bytes, is_first ? 7 : 0,
                                 (uint8_t)(8 - varying_bytes - SHORTEST_MATCH),
                                 is_first ? 8 * MATCH_INTEGERS + 3 : 1};
    to = mempcpy(to, sequences, sizeof sequences);
    put_block_header(BLOCK_COMPRESSED, (size_t)(to - block) - BLOCK_HEADER_BYTES, is_last, block);
    return to;
}

uint8_t *zstd_frame_direct(DirectContent content, uint8_t *to) {
    size_t left = content.integer_count ? content.integer_count - MATCH_INTEGERS : 0;
    Str head = {content.bytes.data, content.bytes.size - 8 * left};
    to = put_raw_blocks(head, left == 0, put_frame_header(content.bytes.size, to));
    for (const uint8_t *first = head.data + head.size, *at = first; left;) {
        size_t count = at == first ? 1 : MIN(left, BLOCK_BYTES / 8);
        left -= count;
        to = put_integer_block(at, count, content.varying_bytes, at == first, left == 0, to);
        at += 8 * count;
    }
    return to;
}

size_t zstd_frame_direct_bytes(DirectContent content) {
    size_t matched =
        content.integer_count ? (content.integer_count - MATCH_INTEGERS) * (8 - content.varying_bytes) : 0;
    return FRAME_HEADER_BYTES + BLOCK_HEADER_BYTES + content.bytes.size - matched + (matched ? 32 : 0);
}
