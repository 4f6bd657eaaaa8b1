#include "format/zstd_frame.h"

#include "format/zstd_sequences.h"

#include <zstd.h>

enum { SINGLE_SEGMENT = 0x20, HAS_CHECKSUM = 0x04, FOUR_BYTE_SIZE = 0x80, FRAME_HEADER_BYTES = 9 };
enum { BLOCK_RAW = 0, BLOCK_COMPRESSED = 2, BLOCK_HEADER_BYTES = 3, BLOCK_BYTES = 128 * 1024 };
enum { LARGE_RAW_LITERALS = 0x0c, LITERALS_HEADER_BYTES = 3 };
enum { CHANGES_PER_BLOCK = 8191 }; // so that every length fits a Sequence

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

static uint8_t *literals_of(uint8_t *block) {
    return block + BLOCK_HEADER_BYTES + LITERALS_HEADER_BYTES;
}

static void put_compressed_headers(uint8_t *block, const uint8_t *literals_end, const uint8_t *end,
                                   bool is_last) {
    put_block_header(BLOCK_COMPRESSED, (size_t)(end - block) - BLOCK_HEADER_BYTES, is_last, block);
    uint32_t header = (uint32_t)(literals_end - literals_of(block)) << 4 | LARGE_RAW_LITERALS;
    memcpy(block + BLOCK_HEADER_BYTES, &header, LITERALS_HEADER_BYTES);
}

static uint8_t *put_narrow_block(const uint8_t *integers, size_t count, unsigned varying_bytes,
                                 OffsetValue offset, bool is_last, uint8_t *block) {
    uint8_t *to = literals_of(block);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++, to += varying_bytes)
        store_u64(to, load_u64(integers + 8 * i));
    Sequence sequence = {(uint16_t)varying_bytes, (uint16_t)(8 - varying_bytes)};
    uint8_t *end = zstd_sequences_write_alike(sequence, count, offset, to);
    put_compressed_headers(block, to, end, is_last);
    return end;
}

uint8_t *zstd_frame_narrow(FrameContent content, unsigned varying_bytes, uint8_t *to) {
    bool matches = content.integer_count >= FEWEST_INTEGERS && varying_bytes + ZSTD_SHORTEST_MATCH <= 8;
    size_t left = matches ? content.integer_count - MATCH_INTEGERS : 0;
    Str head = {content.bytes.data, content.bytes.size - 8 * left};
    to = put_raw_blocks(head, left == 0, put_frame_header(content.bytes.size, to));
    for (const uint8_t *first = head.data + head.size, *at = first; left;) {
        size_t count = at == first ? 1 : MIN(left, BLOCK_BYTES / 8);
        left -= count;
        to = put_narrow_block(at, count, MAX(varying_bytes, 1), at == first ? OFFSET_128 : OFFSET_AS_BEFORE,
                              left == 0, to);
        at += 8 * count;
    }
    return to;
}

// Finds the sequences of a block of integers, the first of which is all literals, and writes the literals.
static size_t find_changes(const uint8_t *integers, size_t count, Sequence *sequences, uint8_t **literals) {
    uint16_t changed[CHANGES_PER_BLOCK];
    size_t changes = 0, found = 0, literals_start = 0, literals_end = 8;
    for (size_t at = 8; at < 8 * count; at += 8) { // apart, because a branch here is often mispredicted
        changed[changes] = (uint16_t)at;
        changes += load_u64(integers + at) != load_u64(integers + at - 8);
    }
    uint8_t *to = mempcpy(*literals, integers, 8);
    for (size_t i = 0; i < changes; i++) {
        uint64_t differences = load_u64(integers + changed[i]) ^ load_u64(integers + changed[i] - 8);
        size_t start = changed[i] + (size_t)__builtin_ctzll(differences) / 8;
        size_t end = changed[i] + 8 - (size_t)__builtin_clzll(differences) / 8, from = literals_end;
        if (start - literals_end >= ZSTD_SHORTEST_MATCH) {
            sequences[found++] =
                (Sequence){(uint16_t)(literals_end - literals_start), (uint16_t)(start - literals_end)};
            from = literals_start = start;
        }
        memcpy(to, integers + from, 16);
        to += end - from;
        literals_end = end;
    }
    size_t rest = 8 * count - literals_end;
    if (rest >= ZSTD_SHORTEST_MATCH)
        sequences[found++] = (Sequence){(uint16_t)(literals_end - literals_start), (uint16_t)rest};
    *literals = mempcpy(to, integers + literals_end, rest < ZSTD_SHORTEST_MATCH ? rest : 0);
    return found;
}

// The offset must be set by a block of one sequence, so until that succeeds a block is two integers.
uint8_t *zstd_frame_changes(FrameContent content, uint8_t *to) {
    size_t left = content.integer_count;
    Str head = {content.bytes.data, content.bytes.size - 8 * left};
    to = put_frame_header(content.bytes.size, to);
    OffsetValue offset = OFFSET_8_AT_FIRST;
    for (const uint8_t *at = head.data + head.size; left;) {
        size_t count = MIN(left, offset == OFFSET_AS_BEFORE ? CHANGES_PER_BLOCK : 2);
        Sequence sequences[CHANGES_PER_BLOCK];
        uint8_t *block = to + head.size + (head.size + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_HEADER_BYTES;
        uint8_t *literals_end = literals_of(block);
        size_t found = find_changes(at, count, sequences, &literals_end);
        bool is_usable = found == 1 || (found && offset == OFFSET_AS_BEFORE);
        uint8_t *end = is_usable ? zstd_sequences_write(sequences, found, offset, literals_end) : NULL;
        left -= count;
        at += 8 * count;
        // The block that sets the offset may be larger than its integers, though not than the window.
        if (!end || (size_t)(end - block) >= (offset == OFFSET_AS_BEFORE ? 8 * count : content.bytes.size)) {
            head.size += 8 * count;
            continue;
        }
        if (head.size)
            put_raw_blocks(head, false, to);
        put_compressed_headers(block, literals_end, end, left == 0);
        to = end;
        head = (Str){at, 0};
        offset = OFFSET_AS_BEFORE;
    }
    return head.size ? put_raw_blocks(head, true, to) : to;
}
