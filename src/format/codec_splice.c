// Matches in all three formats point backwards by a distance, so bytes stored in front of a stream do not
// disturb them. The result is always a single frame or member: some readers stop after the first.
#include "format/codec.h"

#include "base/varint.h"
#include "format/zstd/frame.h"

#include <libdeflate.h>

enum {
    GZIP_HEADER_BYTES = 10,
    GZIP_TRAILER_BYTES = 8,
    STORED_BLOCK_BYTES = 0xffff, // the most that deflate allows
};

static uint8_t *put(uint8_t *to, Str bytes) {
    memcpy(to, bytes.data, bytes.size);
    return to + bytes.size;
}

static Str take_block(Str *prefix) {
    Str block = {prefix->data, MIN(prefix->size, STORED_BLOCK_BYTES)};
    *prefix = (Str){prefix->data + block.size, prefix->size - block.size};
    return block;
}

// Each splicer returns the end of what it wrote, or NULL.
static uint8_t *splice_snappy(Str prefix, Str stream, Str plain, uint8_t *to) {
    const uint8_t *at = stream.data, *end = at + stream.size;
    uint64_t size = 0;
    if (!varint_read(&at, end, &size))
        return NULL;
    for (to = varint_write(to, prefix.size + plain.size); prefix.size;) {
        Str block = take_block(&prefix);
        store_u32(to, 61 << 2 | (uint32_t)(block.size - 1) << 8); // a literal with a two-byte length
        to = put(to + 3, block);
    }
    return put(to, (Str){at, (size_t)(end - at)});
}

// A stream of several members has a trailer of its own after the first, and then another header.
static bool is_one_plain_member(Str stream, Str plain) {
    if (stream.size < GZIP_HEADER_BYTES + GZIP_TRAILER_BYTES || stream.data[3] != 0 ||
        load_u32(stream.data + stream.size - 4) != plain.size)
        return false;
    static const uint8_t after_empty_member[] = {0, 0, 0, 0, 0, 0, 0, 0, 0x1f, 0x8b};
    return !memmem(stream.data, stream.size, after_empty_member, sizeof after_empty_member);
}

static uint8_t *splice_gzip(Str prefix, Str stream, Str plain, uint8_t *to) {
    if (!is_one_plain_member(stream, plain))
        return NULL;
    uint32_t crc = libdeflate_crc32(libdeflate_crc32(0, prefix.data, prefix.size), plain.data, plain.size);
    size_t total = prefix.size + plain.size;
    for (to = put(to, (Str){stream.data, GZIP_HEADER_BYTES}); prefix.size;) {
        Str block = take_block(&prefix);
        to[0] = 0; // stored, and not the last
        store_u32(to + 1, (uint32_t)(block.size | ~block.size << 16));
        to = put(to + 5, block);
    }
    to =
        put(to, (Str){stream.data + GZIP_HEADER_BYTES, stream.size - GZIP_HEADER_BYTES - GZIP_TRAILER_BYTES});
    store_u32(to, crc);
    store_u32(to + 4, (uint32_t)total);
    return to + GZIP_TRAILER_BYTES;
}

Status codec_splice(Codec codec, Str prefix, Str compressed, Str plain, Buffer *out, bool *done, Error *err) {
    *done = false;
    if (prefix.size == 0 || plain.size == 0 || prefix.size + plain.size > INT32_MAX)
        return SINTER_OK;
    TRY(buffer_reserve(out, zstd_frame_room(prefix.size + compressed.size), err));
    uint8_t *to = buffer_end(out), *end = NULL;
    switch (codec) {
    case CODEC_NONE: end = put(put(to, prefix), plain); break;
    case CODEC_ZSTD: end = zstd_frame_splice(prefix, compressed, plain.size, to); break;
    case CODEC_SNAPPY: end = splice_snappy(prefix, compressed, plain, to); break;
    case CODEC_GZIP: end = splice_gzip(prefix, compressed, plain, to); break;
    default: break;
    }
    *done = end != NULL;
    out->size += end ? (size_t)(end - to) : 0;
    return SINTER_OK;
}
