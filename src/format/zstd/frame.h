// format/zstd/frame.h: Zstandard frames put together without searching for matches. Each is one ordinary
// frame (RFC 8878) that any decoder reads. Any thread may call.
#pragma once
#include "format/zstd/sequences.h"

enum { ZSTD_FRAME_MOST_BYTES = 8 * 1024 * 1024 }; // of content: the window that every decoder must accept

// Enough for any of the frames below, if all its arguments together take `size_bytes`.
static inline size_t zstd_frame_room(size_t size_bytes) {
    return size_bytes + size_bytes / 1024 + 64;
}

static inline void zstd_frame_put_block_header(BlockType type, size_t size_bytes, bool is_last, uint8_t *to) {
    uint32_t header = (uint32_t)size_bytes << 3 | type << 1 | is_last;
    memcpy(to, &header, ZSTD_BLOCK_HEADER_BYTES);
}

// Each returns the end of what it wrote.

uint8_t *zstd_frame_put_header(size_t content_bytes, uint8_t *to);

// `prefix`, and then what `frame` holds, which is `content_bytes`. NULL unless `frame` is just one frame.
uint8_t *zstd_frame_splice(Str prefix, Str frame, size_t content_bytes, uint8_t *to);

// A page's levels or other bytes, and then its 8-byte integers if it has any.
typedef struct {
    Str bytes;
    size_t integer_count; // at the end of `bytes`
} FrameContent;

// Stores the content as it is, except that if the integers differ only in their first `varying_bytes`, each
// copies the rest from an earlier one. That suits values spread evenly over a range.
uint8_t *zstd_frame_narrow(FrameContent content, unsigned varying_bytes, uint8_t *to);
// Stores only the bytes in which each integer differs from the one before. That suits sorted values. `to`
// needs ZSTD_FRAME_CHANGES_SCRATCH_BYTES more room.
uint8_t *zstd_frame_changes(FrameContent content, uint8_t *to);

enum { ZSTD_FRAME_CHANGES_SCRATCH_BYTES = 84 * 1024 };
