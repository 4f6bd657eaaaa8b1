// format/variant.h: the binary encoding of variants, as parquet-format's VariantEncoding.md defines it.
// Results borrow the bytes that they are read from. Any thread may call.
#pragma once
#include "format/value.h"

enum {
    VARIANT_VERSION = 1,
    VARIANT_MAX_DEPTH = 1000,
    VARIANT_MAX_NAME_BYTES = 64 << 20, // of one variant's field names, counted each time that they are used
};

// A variant's metadata: the names that its objects refer to by number.
typedef struct {
    uint32_t count;
    size_t offset_width;
    const uint8_t *offsets;
    Str text;
} VariantNames;

// Numbered as the encoding numbers its basic types. A short string is read as a primitive.
typedef enum { VARIANT_PRIMITIVE = 0, VARIANT_OBJECT = 2, VARIANT_ARRAY = 3 } VariantKind;

// The outermost level of a value.
typedef struct {
    VariantKind kind;
    Type type; // of a primitive; integers of every width are longs
    Value value;
    uint32_t count; // of an object's fields or an array's elements
    size_t id_width, offset_width;
    const uint8_t *ids, *offsets;
    Str data; // what the offsets point into
} Variant;

// Both are false if the bytes are malformed, and `out` is then empty. Bytes may follow the value.
bool variant_names_read(Str metadata, VariantNames *out);
bool variant_read(Str bytes, Variant *out);

// Its `data` is NULL if there is no such name.
Str variant_name(const VariantNames *names, uint32_t id);
uint32_t variant_name_id(const Variant *object, uint32_t index);
// The bytes from a field's or element's value on; none if its offset is out of range.
Str variant_child(const Variant *parent, uint32_t index);

// Whether every level is well formed and within the limits above, so that walking it takes bounded time.
MUST_USE Status variant_check(Str metadata, Str value, Error *err);

// The encoding's primitive types.
typedef enum {
    VARIANT_NULL,
    VARIANT_TRUE,
    VARIANT_FALSE,
    VARIANT_INT8,
    VARIANT_INT16,
    VARIANT_INT32,
    VARIANT_INT64,
    VARIANT_DOUBLE,
    VARIANT_DECIMAL4,
    VARIANT_DECIMAL8,
    VARIANT_DECIMAL16,
    VARIANT_DATE,
    VARIANT_TIMESTAMPTZ,
    VARIANT_TIMESTAMP,
    VARIANT_FLOAT,
    VARIANT_BINARY,
    VARIANT_STRING,
    VARIANT_TIME,
    VARIANT_TIMESTAMPTZ_NS,
    VARIANT_TIMESTAMP_NS,
    VARIANT_UUID,
} VariantTag;

// Appends a primitive from its value as Parquet's PLAIN has it. Either boolean tag stands for both.
MUST_USE Status variant_append(Buffer *out, VariantTag tag, int32_t scale, Str plain, Error *err);

typedef struct {
    Str name; // of a field
    uint32_t name_id;
    size_t offset; // of its value, from the first
} VariantMember;

// Makes an object or array of the values that `out` holds from `start` on. Fields must be in order of name.
MUST_USE Status variant_enclose(Buffer *out, size_t start, VariantKind kind, const VariantMember *members,
                                size_t count, Error *err);
