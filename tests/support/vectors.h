// support/vectors.h: deletion vectors made of any bytes.
#pragma once
#include "base/base.h"

#include <libdeflate.h>

// Puts a true length, magic number and checksum around a bitmap. The result has no slack after it.
static inline Str vector_around(Arena *arena, Str bitmap) {
    uint8_t *blob = arena_defer(arena, g_malloc(bitmap.size + 12), g_free);
    store_u32(blob, GUINT32_TO_BE((uint32_t)bitmap.size + 4));
    store_u32(blob + 4, 0x6439d3d1);
    memcpy(blob + 8, bitmap.data, bitmap.size);
    store_u32(blob + 8 + bitmap.size, GUINT32_TO_BE(libdeflate_crc32(0, blob + 4, bitmap.size + 4)));
    return (Str){blob, bitmap.size + 12};
}
