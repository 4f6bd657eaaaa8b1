#include "format/arrow/cast_value.h"

#include "base/display.h"
#include "format/calendar.h"

#include <inttypes.h>
#include <math.h>

enum { QUOTED_BYTES = 100, LONGEST_PARSED_BYTES = 4096, EXACT_DIGITS_OF_DOUBLE = 15 };

#define DAY_NS (SECONDS_PER_DAY * INT64_C(1000000000))

static const char OUT_OF_RANGE[] = "out of range", TOO_PRECISE[] = "too precise";

// An integer or a decimal.
typedef struct {
    __int128 unscaled;
    int32_t scale;
} Exact;

static bool is_number(const Type *type) {
    return type->kind >= TYPE_INT && type->kind <= TYPE_DECIMAL;
}

bool cast_is_possible(const ColumnType *from, const Type *to) {
    switch (from->kind) {
    case COLUMN_BOOLEAN: return to->kind == TYPE_BOOLEAN;
    case COLUMN_SIGNED:
    case COLUMN_UNSIGNED: return is_number(to) || to->kind == TYPE_BOOLEAN || to->kind == TYPE_STRING;
    case COLUMN_REAL:
    case COLUMN_DECIMAL: return is_number(to);
    case COLUMN_DATE:
    case COLUMN_TIMESTAMP: return to->kind == TYPE_DATE || type_is_timestamp(to);
    case COLUMN_TIME: return to->kind == TYPE_TIME;
    case COLUMN_TEXT: return to->kind <= TYPE_BINARY;
    case COLUMN_BINARY:
    case COLUMN_UUID: return to->kind >= TYPE_STRING && to->kind <= TYPE_BINARY;
    default: return false;
    }
}

int64_t cast_unit_ns(const Type *type) {
    return type->kind == TYPE_DATE ? DAY_NS : 1000000000 / type_ticks_per_second(type);
}

bool cast_is_utf8(Str bytes) {
    const char *at = (const char *)bytes.data, *end = at + bytes.size;
    while (!g_utf8_validate_len(at, (size_t)(end - at), &at))
        if (*at++)
            return false;
    return true;
}

static const char *text_of(Arena *arena, const Type *type, Value value) {
    g_autoptr(GString) text = g_string_new(NULL);
    value_format(text, type, &value);
    return arena_strdup(arena, text->str);
}

static MUST_USE Status refuse(const char *value, const char *fault, const Type *to, Error *err) {
    return FAIL(err, SINTER_INVALID, "%s is %s for the type %s", value, fault, to->name);
}

// ---- Numbers

// Takes zeros off a decimal of 256 bits until it has 128. False if there are too few.
static bool narrow_decimal(const uint8_t *bytes, Exact *number) {
    enum { LIMBS = 4 };
    uint64_t limbs[LIMBS];
    memcpy(limbs, bytes, sizeof limbs);
    bool is_negative = limbs[LIMBS - 1] >> 63, carry = true;
    for (size_t i = 0; i < LIMBS && is_negative; i++)
        carry = __builtin_add_overflow(~limbs[i], carry, &limbs[i]);
    for (; limbs[3] || limbs[2] || limbs[1] >> 63; number->scale--) {
        unsigned __int128 rest = 0;
        for (size_t i = LIMBS; i-- > 0; rest %= 10) {
            rest = rest << 64 | limbs[i];
            limbs[i] = (uint64_t)(rest / 10);
        }
        if (rest)
            return false;
    }
    number->unscaled = ((__int128)limbs[1] << 64 | limbs[0]) * (is_negative ? -1 : 1);
    return true;
}

static bool read_exact(const ColumnType *from, const ArrowArray *array, int64_t place, Exact *out) {
    const uint8_t *bytes = (const uint8_t *)array->buffers[1] + place * from->width;
    *out = (Exact){.scale = from->scale};
    if (from->width == 32)
        return narrow_decimal(bytes, out);
    if (from->width == 16)
        memcpy(&out->unscaled, bytes, sizeof out->unscaled);
    else if (from->kind == COLUMN_UNSIGNED)
        out->unscaled = (uint64_t)arrow_integer_at(bytes, from->width, false, 0);
    else
        out->unscaled = arrow_integer_at(bytes, from->width, true, 0);
    return true;
}

static const char *exact_text(Arena *arena, Exact number) {
    bool is_plain = number.scale >= 0 && number.scale <= DECIMAL_MAX_PRECISION;
    Type type = {TYPE_DECIMAL, .precision = DECIMAL_MAX_PRECISION, .scale = is_plain ? number.scale : 0};
    const char *digits = text_of(arena, &type, (Value){.unscaled = number.unscaled});
    return is_plain ? digits : arena_printf(arena, "%se%d", digits, -number.scale);
}

// Each of these gives NULL, or what is wrong with the number.
static const char *rescale(Exact *number, int32_t scale) {
    for (; number->scale > scale; number->scale--, number->unscaled /= 10)
        if (number->unscaled % 10)
            return TOO_PRECISE;
    for (; number->scale < scale; number->scale++)
        if (__builtin_mul_overflow(number->unscaled, 10, &number->unscaled))
            return OUT_OF_RANGE;
    return NULL;
}

static const char *fit_exact(Exact number, const Type *to, Value *out) {
    const char *fault = rescale(&number, to->scale);
    __int128 most = to->kind == TYPE_DECIMAL                        ? power_of_ten(to->precision) - 1
                    : to->kind == TYPE_BOOLEAN                      ? 1
                    : to->kind == TYPE_INT || to->kind == TYPE_DATE ? INT32_MAX
                                                                    : INT64_MAX;
    __int128 least = to->kind == TYPE_DECIMAL ? -most : to->kind == TYPE_BOOLEAN ? 0 : -most - 1;
    *out = to->kind == TYPE_DECIMAL ? (Value){.unscaled = number.unscaled}
                                    : (Value){.integer = (int64_t)number.unscaled};
    return fault ?: number.unscaled < least || number.unscaled > most ? OUT_OF_RANGE : NULL;
}

// Few fractions are exactly a float. One fits if the float, written out, gives the same digits.
static const char *fit_exact_to_real(Arena *arena, Exact number, const Type *to, Value *out) {
    const __int128 limit = power_of_ten(EXACT_DIGITS_OF_DOUBLE);
    if (to->kind == TYPE_DOUBLE && number.scale >= 0 && number.scale <= EXACT_DIGITS_OF_DOUBLE &&
        number.unscaled < limit && number.unscaled > -limit) {
        out->real = (double)(int64_t)number.unscaled / (double)(int64_t)power_of_ten(number.scale);
        return NULL;
    }
    Exact whole = number;
    if (!rescale(&whole, 0)) {
        out->real = to->kind == TYPE_FLOAT ? (float)whole.unscaled : (double)whole.unscaled;
        return fabs(out->real) < 0x1p127 && (__int128)out->real == whole.unscaled ? NULL : TOO_PRECISE;
    }
    Type wide = {TYPE_DECIMAL, .precision = DECIMAL_MAX_PRECISION, .scale = number.scale, .name = "decimal"};
    Value back;
    Error ignored;
    if (value_parse(arena, to, exact_text(arena, number), out, &ignored) != SINTER_OK)
        return OUT_OF_RANGE;
    Status status = value_parse(arena, &wide, text_of(arena, to, *out), &back, &ignored);
    return status == SINTER_OK && back.unscaled == number.unscaled ? NULL : TOO_PRECISE;
}

static MUST_USE Status cast_exact(Arena *arena, Exact number, const Type *to, Value *out, Error *err) {
    if (to->kind == TYPE_STRING) {
        out->bytes = str_of(exact_text(arena, number));
        return SINTER_OK;
    }
    const char *fault = value_member(to) == VALUE_REAL ? fit_exact_to_real(arena, number, to, out)
                                                       : fit_exact(number, to, out);
    return fault ? refuse(exact_text(arena, number), fault, to, err) : SINTER_OK;
}

static double read_real(const ColumnType *from, const ArrowArray *array, int64_t place) {
    union {
        int64_t bits;
        float narrow;
        double wide;
    } real = {arrow_integer_at(array->buffers[1], from->width, false, place)};
    if (from->width != 2)
        return from->width == 8 ? real.wide : real.narrow;
    int exponent = (int)(real.bits >> 10 & 31), fraction = (int)(real.bits & 1023);
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                                 : ldexp(exponent ? fraction + 1024 : fraction, MAX(exponent, 1) - 25);
    return real.bits >> 15 ? -size : size;
}

// As 0.1 does, though its nearest float is not its nearest double.
static bool prints_the_same_as_float(Arena *arena, double real, const Type *to) {
    return g_ascii_strtod(text_of(arena, to, (Value){.real = (float)real}), NULL) == real;
}

static MUST_USE Status cast_real(Arena *arena, double real, TypeKind kind, const Type *to, Value *out,
                                 Error *err) {
    const char *fault = NULL;
    out->real = real;
    if (to->kind == TYPE_FLOAT && (float)real != real && !isnan(real) &&
        !prints_the_same_as_float(arena, real, to))
        fault = isinf((float)real) ? OUT_OF_RANGE : TOO_PRECISE;
    if (value_member(to) != VALUE_REAL)
        fault = !(fabs(real) < 0x1p127) ? OUT_OF_RANGE
                : real != trunc(real)   ? TOO_PRECISE
                                        : fit_exact((Exact){(__int128)real}, to, out);
    if (!fault)
        return SINTER_OK;
    Type from = type_of(kind);
    const char *text = text_of(arena, &from, (Value){.real = real});
    if (to->kind == TYPE_DECIMAL && fault == TOO_PRECISE)
        return value_parse(arena, to, text, out, err);
    Status status = refuse(text, fault, to, err);
    if (to->kind == TYPE_FLOAT && fault == TOO_PRECISE)
        error_append(err, ". To round it, cast the column to float32 first");
    return status;
}

// ---- Dates and times

static const char *temporal_text(Arena *arena, const ColumnType *from, __int128 nanos) {
    int64_t unit_ns = nanos % 1000 ? 1 : 1000;
    bool is_time = from->kind == COLUMN_TIME;
    if (nanos / unit_ns != (int64_t)(nanos / unit_ns) || (is_time && (nanos < 0 || nanos >= DAY_NS)))
        return arena_printf(arena, "the value %" PRId64, (int64_t)(nanos / from->unit_ns));
    Type type = type_of((unit_ns == 1 ? TYPE_TIMESTAMP_NS : TYPE_TIMESTAMP) + from->has_zone);
    const char *text = text_of(arena, &type, (Value){.integer = (int64_t)(nanos / unit_ns)});
    return is_time ? strchr(text, 'T') + 1 : text;
}

void cast_advise_nanoseconds(const Type *type, Error *err) {
    if (type->kind == TYPE_TIMESTAMP || type->kind == TYPE_TIMESTAMPTZ)
        error_append(
            err, ". Round it to microseconds, or create the table with --format-version 3, which has %s_ns",
            type->name);
}

static MUST_USE Status cast_temporal(Arena *arena, const ColumnType *from, int64_t ticks, const Type *to,
                                     Value *out, Error *err) {
    __int128 nanos = (__int128)ticks * from->unit_ns;
    const char *fault =
        nanos % cast_unit_ns(to) ? TOO_PRECISE : fit_exact((Exact){nanos / cast_unit_ns(to)}, to, out);
    if (to->kind == TYPE_TIME && (nanos < 0 || nanos >= DAY_NS))
        fault = OUT_OF_RANGE;
    Status status = fault ? refuse(temporal_text(arena, from, nanos), fault, to, err) : SINTER_OK;
    if (fault == TOO_PRECISE)
        cast_advise_nanoseconds(to, err);
    return status;
}

// ---- Text and bytes

static MUST_USE Status refuse_bytes(Str bytes, const char *fault, const Type *to, Error *err) {
    g_autoptr(GString) text = g_string_new("'");
    display_escape(text, (Str){bytes.data, MIN(bytes.size, QUOTED_BYTES)});
    g_string_append(text, bytes.size > QUOTED_BYTES ? "...'" : "'");
    return FAIL(err, SINTER_INVALID, "%s %s the type %s", text->str, fault, to->name);
}

// Most numbers in text are like "-12.50", which takes far less than value_parse does.
static bool scan_plain_number(Str text, Exact *out) {
    bool is_negative = text.size && text.data[0] == '-', has_point = false;
    int64_t digits = 0, unscaled = 0;
    out->scale = 0;
    for (size_t i = is_negative; i < text.size; i++) {
        if (text.data[i] == '.' && !has_point) {
            has_point = true;
            continue;
        }
        if (!g_ascii_isdigit(text.data[i]) || ++digits > EXACT_DIGITS_OF_DOUBLE)
            return false;
        unscaled = unscaled * 10 + (text.data[i] - '0');
        out->scale += has_point;
    }
    out->unscaled = is_negative ? -unscaled : unscaled;
    return digits && (unscaled || !is_negative);
}

static MUST_USE Status cast_text(Arena *arena, Str text, const Type *to, Value *out, Error *err) {
    Exact number;
    if (is_number(to) && to->kind != TYPE_FLOAT && scan_plain_number(text, &number))
        return cast_exact(arena, number, to, out, err);
    if ((text.size > LONGEST_PARSED_BYTES && value_member(to) != VALUE_BYTES) ||
        !g_utf8_validate_len((const char *)text.data, text.size, NULL))
        return refuse_bytes(text, "is not a value of", to, err);
    return value_parse(arena, to, arena_text(arena, text), out, err);
}

static MUST_USE Status cast_bytes(Arena *arena, const ColumnType *from, Str bytes, const Type *to, Value *out,
                                  Error *err) {
    if (from->kind == COLUMN_TEXT && to->kind != TYPE_STRING)
        return cast_text(arena, bytes, to, out, err);
    out->bytes = bytes;
    if (from->kind == COLUMN_UUID && to->kind == TYPE_STRING) {
        Type uuid = type_of(TYPE_UUID);
        out->bytes = str_of(text_of(arena, &uuid, *out));
    }
    if (to->kind == TYPE_STRING && !cast_is_utf8(out->bytes))
        return refuse_bytes(bytes, "is not UTF-8, and so not of", to, err);
    if ((to->kind == TYPE_UUID && bytes.size != 16) ||
        (to->kind == TYPE_FIXED && bytes.size != (size_t)to->length))
        return refuse_bytes(bytes, "has the wrong length for", to, err);
    return SINTER_OK;
}

Status cast_value(Arena *arena, const ColumnType *from, const ArrowArray *array, int64_t place,
                  const Type *to, Value *out, Error *err) {
    const void *items = array->buffers[1];
    Exact number;
    *out = (Value){0};
    switch (from->kind) {
    case COLUMN_BOOLEAN:
        out->integer =
            from->width ? arrow_integer_at(items, 1, false, place) != 0 : arrow_bit_at(items, place);
        return SINTER_OK;
    case COLUMN_SIGNED:
    case COLUMN_UNSIGNED:
    case COLUMN_DECIMAL:
        if (!read_exact(from, array, place, &number))
            return refuse("a decimal of more than 38 digits", OUT_OF_RANGE, to, err);
        return cast_exact(arena, number, to, out, err);
    case COLUMN_REAL:
        return cast_real(arena, read_real(from, array, place), from->width == 8 ? TYPE_DOUBLE : TYPE_FLOAT,
                         to, out, err);
    case COLUMN_DATE:
    case COLUMN_TIME:
    case COLUMN_TIMESTAMP:
        return cast_temporal(arena, from, arrow_integer_at(items, from->width, true, place), to, out, err);
    default: return cast_bytes(arena, from, arrow_bytes_at(from, array, place), to, out, err);
    }
}
