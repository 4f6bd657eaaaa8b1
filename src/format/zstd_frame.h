// format/zstd_frame.h: Zstandard frames put together without searching for matches. Each is one ordinary
// frame (RFC 8878) that any decoder reads. Any thread may call.
#pragma once
#include "base/base.h"

enum { ZSTD_FRAME_MOST_BYTES = 8 * 1024 * 1024 }; // of content: the window that every decoder must accept

// Enough for any of the frames below, if all its arguments together take `size_bytes`.
static inline size_t zstd_frame_room(size_t size_bytes) {
    return size_bytes + size_bytes / 1024 + 64;
}

// Each returns the end of what it wrote.

// `prefix`, and then what `frame` holds, which is `content_bytes`. NULL unless `frame` is just one frame.
uint8_t *zstd_frame_splice(Str prefix, Str frame, size_t content_bytes, uint8_t *to);

// Some bytes, and then some 8-byte integers that differ only in their first `varying_bytes`.
typedef struct {
    Str bytes;
    size_t integer_count; // at the end of `bytes`
    unsigned varying_bytes;
} DirectContent;

DirectContent zstd_frame_examine(Str bytes, size_t integer_count);
// Stores the content as it is, except that where integers share their high bytes, each copies them from an
// earlier one. A search would find the same matches, at some forty times the cost.
uint8_t *zstd_frame_direct(DirectContent content, uint8_t *to);
// About what that takes.
size_t zstd_frame_direct_bytes(DirectContent content);
