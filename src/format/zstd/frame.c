#include "format/zstd/frame.h"

#include "format/zstd/literals.h"

#include <zstd.h>

enum { FRAME_HEADER_BYTES = 9, CHANGES_PER_BLOCK = 8191 };

// The values by which sequences name their offset. Only the first can be used by more than one.
typedef enum {
    OFFSET_AS_BEFORE = 1,
    OFFSET_8_AT_FIRST = 3, // a frame starts as if it had used 8 two matches ago
    OFFSET_128 = 128 + 3,
} OffsetValue;

// Decoders stall on copying bytes that they have only just written, so a match reaches this far back.
enum { MATCH_INTEGERS = 16, FEWEST_INTEGERS = 4 * MATCH_INTEGERS };

uint8_t *zstd_frame_put_header(size_t content_bytes, uint8_t *to) {
    store_u32(to, ZSTD_MAGICNUMBER);
    to[4] = ZSTD_FOUR_BYTE_SIZE | ZSTD_SINGLE_SEGMENT;
    store_u32(to + 5, (uint32_t)content_bytes);
    return to + FRAME_HEADER_BYTES;
}

static uint8_t *put_raw_blocks(Str bytes, bool ends_frame, uint8_t *to) {
    size_t done = 0;
    do {
        size_t size = MIN(bytes.size - done, ZSTD_BLOCK_BYTES);
        zstd_frame_put_block_header(BLOCK_RAW, size, ends_frame && done + size == bytes.size, to);
        memcpy(to + ZSTD_BLOCK_HEADER_BYTES, bytes.data + done, size);
        to += ZSTD_BLOCK_HEADER_BYTES + size;
        done += size;
    } while (done < bytes.size);
    return to;
}

uint8_t *zstd_frame_splice(Str prefix, Str frame, size_t content_bytes, uint8_t *to) {
    if (prefix.size + content_bytes > ZSTD_FRAME_MOST_BYTES || load_u32(frame.data) != ZSTD_MAGICNUMBER ||
        ZSTD_findFrameCompressedSize(frame.data, frame.size) != frame.size)
        return NULL;
    uint8_t flags = frame.data[4];
    size_t header = zstd_frame_header_bytes(flags);
    size_t blocks = frame.size - header - (flags & ZSTD_HAS_CHECKSUM ? 4 : 0);
    // A block may be no larger than the new window, which is the content.
    if (blocks > prefix.size + content_bytes + ZSTD_BLOCK_HEADER_BYTES)
        return NULL;
    to = put_raw_blocks(prefix, false, zstd_frame_put_header(prefix.size + content_bytes, to));
    return mempcpy(to, frame.data + header, blocks);
}

static uint8_t *literals_of(uint8_t *block) {
    return block + ZSTD_BLOCK_HEADER_BYTES + ZSTD_RAW_LITERALS_HEADER_BYTES;
}

static void put_compressed_headers(uint8_t *block, const uint8_t *literals_end, const uint8_t *end,
                                   bool is_last) {
    zstd_frame_put_block_header(BLOCK_COMPRESSED, (size_t)(end - block) - ZSTD_BLOCK_HEADER_BYTES, is_last,
                                block);
    zstd_literals_put_raw_header((size_t)(literals_end - literals_of(block)),
                                 block + ZSTD_BLOCK_HEADER_BYTES);
}

static uint8_t *put_narrow_block(const uint8_t *integers, size_t count, unsigned varying_bytes,
                                 OffsetValue offset, bool is_last, uint8_t *block) {
    uint8_t *to = literals_of(block);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++, to += varying_bytes)
        store_u64(to, load_u64(integers + 8 * i));
    Sequence sequence = {varying_bytes, 8 - varying_bytes, offset};
    uint8_t *end = zstd_sequences_write_alike(sequence, count, to);
    put_compressed_headers(block, to, end, is_last);
    return end;
}

uint8_t *zstd_frame_narrow(FrameContent content, unsigned varying_bytes, uint8_t *to) {
    bool matches = content.integer_count >= FEWEST_INTEGERS && varying_bytes + ZSTD_SHORTEST_MATCH <= 8;
    size_t left = matches ? content.integer_count - MATCH_INTEGERS : 0;
    Str head = {content.bytes.data, content.bytes.size - 8 * left};
    to = put_raw_blocks(head, left == 0, zstd_frame_put_header(content.bytes.size, to));
    for (const uint8_t *first = head.data + head.size, *at = first; left;) {
        size_t count = at == first ? 1 : MIN(left, ZSTD_BLOCK_BYTES / 8);
        left -= count;
        to = put_narrow_block(at, count, MAX(varying_bytes, 1), at == first ? OFFSET_128 : OFFSET_AS_BEFORE,
                              left == 0, to);
        at += 8 * count;
    }
    return to;
}

// Finds the sequences of a block of integers, the first of which is all literals, and writes the literals.
static size_t find_changes(const uint8_t *integers, size_t count, OffsetValue offset, Sequence *sequences,
                           uint8_t **literals) {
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
            sequences[found++] = (Sequence){(uint32_t)(literals_end - literals_start),
                                            (uint32_t)(start - literals_end), offset};
            from = literals_start = start;
        }
        memcpy(to, integers + from, 16);
        to += end - from;
        literals_end = end;
    }
    size_t rest = 8 * count - literals_end;
    if (rest >= ZSTD_SHORTEST_MATCH)
        sequences[found++] = (Sequence){(uint32_t)(literals_end - literals_start), (uint32_t)rest, offset};
    *literals = mempcpy(to, integers + literals_end, rest < ZSTD_SHORTEST_MATCH ? rest : 0);
    return found;
}

// The offset must be set by a block of one sequence, so until that succeeds a block is two integers.
uint8_t *zstd_frame_changes(FrameContent content, uint8_t *to) {
    size_t left = content.integer_count;
    Str head = {content.bytes.data, content.bytes.size - 8 * left};
    to = zstd_frame_put_header(content.bytes.size, to);
    OffsetValue offset = OFFSET_8_AT_FIRST;
    for (const uint8_t *at = head.data + head.size; left;) {
        size_t count = MIN(left, offset == OFFSET_AS_BEFORE ? CHANGES_PER_BLOCK : 2);
        Sequence sequences[CHANGES_PER_BLOCK];
        uint8_t *block =
            to + head.size + (head.size + ZSTD_BLOCK_BYTES - 1) / ZSTD_BLOCK_BYTES * ZSTD_BLOCK_HEADER_BYTES;
        uint8_t *literals_end = literals_of(block);
        size_t found = find_changes(at, count, offset, sequences, &literals_end);
        bool is_usable = found == 1 || (found && offset == OFFSET_AS_BEFORE);
        uint8_t *end = is_usable ? zstd_sequences_write(sequences, found, literals_end) : NULL;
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
