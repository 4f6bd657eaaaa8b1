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
        // Only in a field's default: a struct's fields; a list's elements; a map's key, value, key, value...
        struct {
            const Value *items;
            size_t count;
        } parts;
    };
};

// What a column holds in every row of a file that lacks it: an identity partition's value, in the
// column's current type.
typedef struct {
    int32_t field_id;
    Value value;
} ConstantColumn;

typedef VEC(ConstantColumn) ConstantColumns;

// In all that follows `type` is primitive. Geometries, geographies and variants count as binary.

// Which member of a Value a type uses.
typedef enum { VALUE_INTEGER, VALUE_REAL, VALUE_UNSCALED, VALUE_BYTES } ValueMember;

static inline ValueMember value_member(const Type *type) {
    if (type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE)
        return VALUE_REAL;
    if (type->kind == TYPE_DECIMAL)
        return VALUE_UNSCALED;
    return type->kind >= TYPE_STRING ? VALUE_BYTES : VALUE_INTEGER;
}

// Up to 10^38; 1 for a negative exponent.
static inline __int128 power_of_ten(int exponent) {
    __int128 power = 1;
    while (exponent-- > 0)
        power *= 10;
    return power;
}

// A total order: null first, -0 before +0, and every NaN equal and last; bytes are unsigned.
int value_compare(const Type *type, const Value *a, const Value *b);
// Values that compare equal hash alike. Not stable between versions, so never stored.
uint64_t value_hash(const Type *type, const Value *value, uint64_t seed);
Value value_copy(Arena *arena, const Type *type, const Value *value);

// Iceberg's single-value binary form of a value that is not null. The result points into `scratch`, or is
// the value's own bytes; its `data` is never NULL.
typedef struct {
    uint8_t bytes[16];
} ValueScratch;
Str value_to_bytes(const Type *type, const Value *value, ValueScratch *scratch);
// Borrows `bytes`, which may be those of a type that has since been promoted to `type`. False if they are
// absent or cannot be a value of the type.
bool value_from_bytes(const Type *type, Str bytes, Value *out);

// Iceberg's single-value JSON form. NaN and the infinities are strings. Returns a new reference.
json_t *value_to_json(const Type *type, const Value *value);
MUST_USE Status value_from_json(Arena *arena, const Type *type, const json_t *json, Value *out, Error *err);

#define MINUS_SIGN "\u2212" // as typeset, and so as pasted

// Text as people type it: numbers, true and false, dates with the year first or the month named, times,
// UUIDs, hexadecimal for binary. A timestamptz with no offset is in UTC. What the type cannot hold exactly is
// SINTER_INVALID, except that floats round.
MUST_USE Status value_parse(Arena *arena, const Type *type, const char *text, Value *out, Error *err);
// Where a literal lies among the values of a type.
typedef enum {
    FIT_EXACT,
    FIT_BETWEEN, // between the value given and the next greater one
    FIT_BELOW_ALL,
    FIT_ABOVE_ALL,
} ValueFit;
// The same for comparing with: well-formed text that the type cannot hold is placed, not refused.
MUST_USE Status value_parse_floor(Arena *arena, const Type *type, const char *text, Value *out, ValueFit *fit,
                                  Error *err);
// Appends what value_parse reads back, without quotes or escapes and without allocating: "null", "12.50",
// "2024-01-31T09:30:00.250000+00:00", the shortest digits of a float, "NaN", "Infinity", lower-case hex.
void value_format(GString *out, const Type *type, const Value *value);
