// Values: their order, and their binary and JSON forms.
#include "format/value.h"

#include "format/calendar.h"

#include <math.h>
#include <xxhash.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// An integer that sorts as the number does.
static int64_t real_rank(double real) {
    if (isnan(real))
        return INT64_MAX;
    int64_t bits = (int64_t)load_u64(&real);
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

int value_compare(const Type *type, const Value *a, const Value *b) {
    if (a->is_null || b->is_null)
        return b->is_null - a->is_null;
    switch (value_member(type)) {
    case VALUE_INTEGER: return COMPARE(a->integer, b->integer);
    case VALUE_REAL: return COMPARE(real_rank(a->real), real_rank(b->real));
    case VALUE_UNSCALED: return COMPARE(a->unscaled, b->unscaled);
    default: return str_compare(a->bytes, b->bytes);
    }
}

uint64_t value_hash(const Type *type, const Value *value, uint64_t seed) {
    if (value->is_null)
        return XXH3_64bits_withSeed("", 0, ~seed);
    ValueMember member = value_member(type);
    if (member == VALUE_BYTES)
        return XXH3_64bits_withSeed(value->bytes.data, value->bytes.size, seed);
    if (member == VALUE_UNSCALED)
        return XXH3_64bits_withSeed(&value->unscaled, sizeof value->unscaled, seed);
    int64_t word = member == VALUE_REAL ? real_rank(value->real) : value->integer;
    return XXH3_64bits_withSeed(&word, sizeof word, seed);
}

Value value_copy(Arena *arena, const Type *type, const Value *value) {
    if (value->is_null || value_member(type) != VALUE_BYTES)
        return *value;
    return (Value){.bytes = arena_copy(arena, value->bytes)};
}

// ---- The binary form

// Big-endian two's complement, in the fewest bytes.
static Str decimal_to_bytes(__int128 unscaled, ValueScratch *scratch) {
    size_t start = sizeof scratch->bytes;
    for (;; unscaled >>= 8) {
        scratch->bytes[--start] = (uint8_t)unscaled;
        if (unscaled >= INT8_MIN && unscaled <= INT8_MAX)
            return (Str){scratch->bytes + start, sizeof scratch->bytes - start};
    }
}

Str value_to_bytes(const Type *type, const Value *value, ValueScratch *scratch) {
    if (value_member(type) == VALUE_BYTES)
        return value->bytes.data ? value->bytes : (Str){scratch->bytes, 0};
    if (type->kind == TYPE_DECIMAL)
        return decimal_to_bytes(value->unscaled, scratch);
    if (type->kind == TYPE_FLOAT) {
        float narrow = (float)value->real;
        memcpy(scratch->bytes, &narrow, sizeof narrow);
        return (Str){scratch->bytes, sizeof narrow};
    }
    memcpy(scratch->bytes, &value->integer, sizeof value->integer); // or a double's bits
    if (type->kind == TYPE_BOOLEAN)
        return (Str){scratch->bytes, 1};
    return (Str){scratch->bytes, type->kind == TYPE_INT || type->kind == TYPE_DATE ? 4 : 8};
}

static bool decimal_from_bytes(Str bytes, __int128 *out) {
    if (bytes.size == 0)
        return false;
    *out = bytes.data[0] < 0x80 ? 0 : -1;
    for (size_t i = 0; i < bytes.size; i++) {
        if (*out >> 119 != 0 && *out >> 119 != -1)
            return false;
        *out = *out * 256 + bytes.data[i];
    }
    return true;
}

static bool real_from_bytes(const Type *type, Str bytes, double *out) {
    float narrow;
    if (bytes.size == sizeof narrow) {
        memcpy(&narrow, bytes.data, sizeof narrow);
        *out = narrow;
        return true;
    }
    if (bytes.size != sizeof *out || type->kind != TYPE_DOUBLE)
        return false;
    memcpy(out, bytes.data, sizeof *out);
    return true;
}

static bool integer_from_bytes(const Type *type, Str bytes, int64_t *out) {
    if (type->kind == TYPE_BOOLEAN) {
        *out = bytes.size == 1 && bytes.data[0];
        return bytes.size == 1;
    }
    if (bytes.size == 8) {
        *out = (int64_t)load_u64(bytes.data);
        return type->kind != TYPE_INT && type->kind != TYPE_DATE;
    }
    if (bytes.size != 4 || type->kind == TYPE_TIME)
        return false;
    *out = (int32_t)load_u32(bytes.data);
    if (type_is_timestamp(type)) // promoted from a date
        return !__builtin_mul_overflow(*out, SECONDS_PER_DAY * type_ticks_per_second(type), out);
    return true;
}

bool value_from_bytes(const Type *type, Str bytes, Value *out) {
    *out = (Value){0};
    if (!bytes.data || type->kind == TYPE_UNKNOWN)
        return false;
    switch (value_member(type)) {
    case VALUE_INTEGER: return integer_from_bytes(type, bytes, &out->integer);
    case VALUE_REAL: return real_from_bytes(type, bytes, &out->real);
    case VALUE_UNSCALED: return decimal_from_bytes(bytes, &out->unscaled);
    default:
        // The length of a fixed is not checked, because some writers truncate its bounds.
        out->bytes = bytes;
        return type->kind != TYPE_UUID || bytes.size == 16;
    }
}

// ---- The JSON form

json_t *value_to_json(const Type *type, const Value *value) {
    if (value->is_null)
        return json_null();
    if (type->kind == TYPE_BOOLEAN)
        return json_boolean(value->integer);
    if (type->kind == TYPE_INT || type->kind == TYPE_LONG)
        return json_integer(value->integer);
    if (value_member(type) == VALUE_REAL && isfinite(value->real))
        return json_real(value->real);
    g_autoptr(GString) text = g_string_new(NULL);
    value_format(text, type, value);
    json_t *json = json_stringn(text->str, text->len);
    if (json)
        return json;
    g_autofree char *repaired = g_utf8_make_valid(text->str, (gssize)text->len);
    return json_string(repaired);
}

Status value_from_json(Arena *arena, const Type *type, const json_t *json, Value *out, Error *err) {
    *out = (Value){.is_null = json_is_null(json)};
    if (out->is_null)
        return SINTER_OK;
    if (type->kind == TYPE_STRING && json_is_string(json)) {
        out->bytes =
            arena_copy(arena, (Str){(const uint8_t *)json_string_value(json), json_string_length(json)});
        return SINTER_OK;
    }
    bool is_numeric = type->kind >= TYPE_INT && type->kind <= TYPE_DECIMAL;
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    const char *text = json_string_value(json);
    if (json_is_boolean(json) && type->kind == TYPE_BOOLEAN) {
        text = json_is_true(json) ? "true" : "false";
    } else if (json_is_integer(json) && is_numeric) {
        g_snprintf(number, sizeof number, "%" JSON_INTEGER_FORMAT, json_integer_value(json));
        text = number;
    } else if (json_is_real(json) && value_member(type) == VALUE_REAL) {
        text = g_ascii_dtostr(number, sizeof number, json_real_value(json));
    }
    REQUIRE(text, "this kind of JSON value cannot be a %s", type->name);
    return value_parse(arena, type, text, out, err) == SINTER_OK ? SINTER_OK : SINTER_CORRUPT;
}
