// format/value.h: one value of a primitive Iceberg type. Bytes are borrowed. Any thread may call.
#pragma once
#include "format/schema.h"

struct Value {
    bool is_null;
    union {
        int64_t integer;   // boolean (0 or 1), int, long, date in days, and times in their type's unit
        double real;       // float and double
        __int128 unscaled; // decimal
        Str bytes;         // string, uuid (16 bytes, big-endian), fixed, binary
    };
};

// What a column holds in every row of a file that lacks it: an identity partition's value, in the
// column's current type.
typedef struct {
    int32_t field_id;
    Value value;
} ConstantColumn;

typedef VEC(ConstantColumn) ConstantColumns;
