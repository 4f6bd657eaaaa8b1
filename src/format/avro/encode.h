// format/avro/encode.h: appends values in Avro's binary encoding. Optional values are unions with null first.
#pragma once
#include "base/base.h"
#include "base/varint.h"

static inline void avro_put_fixed(GString *out, const void *data, size_t size_bytes) {
    if (size_bytes)
        g_string_append_len(out, data, (gssize)size_bytes);
}

static inline void avro_put_long(GString *out, int64_t number) {
    if (out->allocated_len - out->len <= VARINT_MAX_BYTES) {
        g_string_set_size(out, out->len + VARINT_MAX_BYTES);
        out->len -= VARINT_MAX_BYTES;
    }
    uint8_t *start = (uint8_t *)out->str, *end = varint_write(start + out->len, zigzag_encode(number));
    *end = 0;
    out->len = (size_t)(end - start);
}

static inline void avro_put_boolean(GString *out, bool truth) {
    g_string_append_c(out, (char)truth);
}

static inline void avro_put_bytes(GString *out, Str bytes) {
    avro_put_long(out, (int64_t)bytes.size);
    avro_put_fixed(out, bytes.data, bytes.size);
}

// Starts an optional value. Returns `present`, in which case the value must follow.
static inline bool avro_put_presence(GString *out, bool present) {
    avro_put_long(out, present);
    return present;
}

static inline void avro_put_optional_long(GString *out, bool present, int64_t number) {
    if (avro_put_presence(out, present))
        avro_put_long(out, number);
}

static inline void avro_put_optional_bytes(GString *out, Str bytes) {
    if (avro_put_presence(out, bytes.data != NULL))
        avro_put_bytes(out, bytes);
}

// The items of an array or map go between these two.
static inline void avro_begin_items(GString *out, size_t count) {
    if (count)
        avro_put_long(out, (int64_t)count);
}

static inline void avro_end_items(GString *out) {
    avro_put_long(out, 0);
}

// Pieces of schema text, with Iceberg's field ids.
#define AVRO_FIELD(id, name, type) "{\"name\":\"" #name "\",\"type\":" type ",\"field-id\":" #id "}"
#define AVRO_OPTIONAL(id, name, type)                                                                        \
    "{\"name\":\"" #name "\",\"type\":[\"null\"," type "],\"default\":null,\"field-id\":" #id "}"
#define AVRO_RECORD_OF(name, fields) "{\"type\":\"record\",\"name\":\"" name "\",\"fields\":[" fields "]}"
#define AVRO_LIST_OF(id, type) "{\"type\":\"array\",\"items\":" type ",\"element-id\":" #id "}"
#define AVRO_TYPE(name) "\"" #name "\""
