// base/str.h: a borrowed run of bytes, not necessarily text and not necessarily terminated.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *data; // NULL for "absent", where that differs from empty
    size_t size;
} Str;

// printf("%.*s", STR_ARG(s))
#define STR_ARG(s) (int)(s).size, (const char *)(s).data

static inline Str str_of(const char *text) {
    return (Str){(const uint8_t *)text, strlen(text)};
}

static inline bool str_equal(Str a, Str b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool str_is(Str a, const char *text) {
    return str_equal(a, str_of(text));
}

// Unsigned bytewise order; a prefix sorts first.
static inline int str_compare(Str a, Str b) {
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

// Unaligned little-endian access, which is the host's order: the build refuses any other.
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Sinter needs a little-endian processor");

static inline uint32_t load_u32(const void *from) {
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline uint64_t load_u64(const void *from) {
    uint64_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline void store_u32(void *to, uint32_t value) {
    memcpy(to, &value, sizeof value);
}

static inline void store_u64(void *to, uint64_t value) {
    memcpy(to, &value, sizeof value);
}
