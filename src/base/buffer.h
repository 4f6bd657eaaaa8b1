// base/buffer.h: growable bytes, counted against a Budget. One thread at a time.
//     g_auto(Buffer) bytes = {.budget = context->budget};
#pragma once
#include "base/budget.h"
#include "base/str.h"

// This many bytes past the capacity may be read and overwritten, so that loops can move whole words.
enum { BUFFER_SLACK_BYTES = 64 };

typedef struct {
    Budget *budget;
    uint8_t *data; // aligned to 16 bytes
    size_t size, capacity;
} Buffer;

// Gives the memory back. The buffer keeps its budget and can be used again.
void buffer_free(Buffer *buffer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Buffer, buffer_free)

MUST_USE Status buffer_grow(Buffer *buffer, size_t extra_bytes, Error *err);

// Makes room for `extra_bytes` after the contents. On success `data` is never NULL.
static inline MUST_USE Status buffer_reserve(Buffer *buffer, size_t extra_bytes, Error *err) {
    if (buffer->data && extra_bytes <= buffer->capacity - buffer->size)
        return SINTER_OK;
    return buffer_grow(buffer, extra_bytes, err);
}

// Discards the contents and makes the buffer `size_bytes` long, uninitialised.
static inline MUST_USE Status buffer_reset(Buffer *buffer, size_t size_bytes, Error *err) {
    buffer->size = 0;
    TRY(buffer_reserve(buffer, size_bytes, err));
    buffer->size = size_bytes;
    return SINTER_OK;
}

static inline MUST_USE Status buffer_append(Buffer *buffer, const void *data, size_t size_bytes, Error *err) {
    TRY(buffer_reserve(buffer, size_bytes, err));
    if (size_bytes)
        memcpy(buffer->data + buffer->size, data, size_bytes);
    buffer->size += size_bytes;
    return SINTER_OK;
}

static inline uint8_t *buffer_end(const Buffer *buffer) {
    return buffer->data + buffer->size;
}

static inline Str buffer_str(const Buffer *buffer) {
    return (Str){buffer->data, buffer->size};
}
