// Values as text. Each put_ function writes at `to` and returns the end of what it wrote.
#include "format/calendar.h"
#include "format/value.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

typedef unsigned __int128 Uint128;

enum { SCALAR_TEXT_BYTES = 96 }; // more than any value that is not bytes needs

static char *put_text(char *to, const char *text, size_t size) {
    return mempcpy(to, text, size);
}

static char *put_zeros(char *to, int count) {
    for (; count > 0; count--)
        *to++ = '0';
    return to;
}

static char *put_digits(char *to, uint64_t number, int least_digits) {
    char digits[20], *end = digits + sizeof digits, *start = end;
    do
        *--start = (char)('0' + number % 10);
    while (number /= 10);
    return put_text(put_zeros(to, least_digits - (int)(end - start)), start, (size_t)(end - start));
}

static char *put_integer(char *to, int64_t number, int least_digits) {
    if (number < 0)
        *to++ = '-';
    return put_digits(to, number < 0 ? 0 - (uint64_t)number : (uint64_t)number, least_digits);
}

// Places the decimal point after `whole` of the digits, padding with zeros on either side.
static char *put_pointed(char *to, const char *digits, int count, int whole) {
    if (whole >= count)
        return put_zeros(put_text(to, digits, (size_t)count), whole - count);
    if (whole <= 0)
        return put_text(put_zeros(put_text(to, "0.", 2), -whole), digits, (size_t)count);
    to = put_text(to, digits, (size_t)whole);
    *to++ = '.';
    return put_text(to, digits + whole, (size_t)(count - whole));
}

static char *put_decimal(char *to, __int128 unscaled, int scale) {
    const uint64_t ten_to_19 = 10000000000000000000U;
    if (unscaled < 0)
        *to++ = '-';
    Uint128 magnitude = unscaled < 0 ? 0 - (Uint128)unscaled : (Uint128)unscaled;
    char digits[40], *end = digits;
    if (magnitude <= UINT64_MAX) {
        end = put_digits(end, (uint64_t)magnitude, 1);
    } else {
        end = put_digits(end, (uint64_t)(magnitude / ten_to_19), 1);
        end = put_digits(end, (uint64_t)(magnitude % ten_to_19), 19);
    }
    int count = (int)(end - digits);
    return put_pointed(to, digits, count, count - scale);
}

// ---- Floating point

// Steele and White's digit generation: stop as soon as the digits so far lie nearer to this number than to
// either neighbour. From 1e-4 up to 2^bits, 128 bits hold the arithmetic exactly.
static char *put_moderate_real(char *to, double real, int mantissa_bits) {
    int exponent;
    uint64_t mantissa = (uint64_t)(frexp(real, &exponent) * (double)(1ULL << mantissa_bits));
    int shift = mantissa_bits - exponent + 2; // counting in quarters of the last place
    Uint128 one = (Uint128)1 << shift, rest = (Uint128)mantissa * 4;
    Uint128 room_above = 2, room_below = mantissa == 1ULL << (mantissa_bits - 1) ? 1 : 2;
    to = put_digits(to, (uint64_t)(rest >> shift), 1);
    *to++ = '.';
    rest &= one - 1;
    if (rest == 0)
        return put_zeros(to, 1);
    for (;;) {
        rest *= 10;
        room_above *= 10;
        room_below *= 10;
        int digit = (int)(rest >> shift);
        rest &= one - 1;
        bool may_stay = rest<room_below, may_rise = rest + room_above> one;
        bool nearer_above = 2 * rest > one || (2 * rest == one && digit % 2);
        *to++ = (char)('0' + digit + (may_rise && (!may_stay || nearer_above)));
        if (may_stay || may_rise)
            return to;
    }
}

// Asks the C library for more and more digits, until they read back as the same number.
static char *put_extreme_real(char *to, double real, bool is_float) {
    int count = is_float ? FLT_DIG : DBL_DIG;
    if (real < (is_float ? FLT_MIN : DBL_MIN))
        count = 1;
    char text[G_ASCII_DTOSTR_BUF_SIZE], format[16];
    for (;; count++) {
        g_snprintf(format, sizeof format, "%%.%de", count - 1);
        double back = g_ascii_strtod(g_ascii_formatd(text, sizeof text, format, real), NULL);
        if (is_float ? (float)back == (float)real : back == real)
            break;
    }
    int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    text[1] = text[0]; // over the point, so that the digits are together
    const char *digits = text + 1;
    while (count > 1 && digits[count - 1] == '0')
        count--;
    if (exponent >= -4 && exponent < 16) {
        to = put_pointed(to, digits, count, exponent + 1);
        return exponent + 1 >= count ? put_text(to, ".0", 2) : to;
    }
    to = put_text(put_pointed(to, digits, count, 1), exponent < 0 ? "e-" : "e+", 2);
    return put_digits(to, (uint64_t)abs(exponent), 2);
}

static char *put_real(char *to, double real, bool is_float) {
    if (isnan(real))
        return g_stpcpy(to, "NaN");
    if (signbit(real))
        *to++ = '-';
    real = fabs(real);
    if (isinf(real))
        return g_stpcpy(to, "Infinity");
    if (real == 0)
        return g_stpcpy(to, "0.0");
    int mantissa_bits = is_float ? FLT_MANT_DIG : DBL_MANT_DIG;
    if (real >= 1e-4 && real < (double)(1ULL << mantissa_bits))
        return put_moderate_real(to, real, mantissa_bits);
    return put_extreme_real(to, real, is_float);
}

// ---- Dates and times

static char *put_pair(char *to, char before, int64_t number) {
    to[0] = before;
    to[1] = (char)('0' + number / 10);
    to[2] = (char)('0' + number % 10);
    return to + 3;
}

static char *put_date(char *to, int64_t days) {
    CivilDate date = calendar_date(days);
    if (date.year > 9999)
        *to++ = '+';
    return put_pair(put_pair(put_integer(to, date.year, 4), '-', date.month), '-', date.day);
}

static char *put_time(char *to, int64_t ticks, int64_t ticks_per_second) {
    int64_t seconds = floor_div(ticks, ticks_per_second), fraction = floor_mod(ticks, ticks_per_second);
    to = put_integer(to, floor_div(seconds, SECONDS_PER_HOUR), 2);
    to = put_pair(put_pair(to, ':', floor_mod(seconds, SECONDS_PER_HOUR) / 60), ':', floor_mod(seconds, 60));
    if (!fraction)
        return to;
    *to++ = '.';
    return put_digits(to, (uint64_t)fraction, ticks_per_second == 1000000 ? 6 : 9);
}

static char *put_timestamp(char *to, const Type *type, int64_t ticks) {
    int64_t ticks_per_second = type_ticks_per_second(type), per_day = ticks_per_second * SECONDS_PER_DAY;
    to = put_date(to, floor_div(ticks, per_day));
    *to++ = 'T';
    to = put_time(to, floor_mod(ticks, per_day), ticks_per_second);
    bool has_zone = type->kind == TYPE_TIMESTAMPTZ || type->kind == TYPE_TIMESTAMPTZ_NS;
    return has_zone ? g_stpcpy(to, "+00:00") : to;
}

// ---- Every type

static char *put_scalar(char *to, const Type *type, const Value *value) {
    switch (type->kind) {
    case TYPE_BOOLEAN: return g_stpcpy(to, value->integer ? "true" : "false");
    case TYPE_INT:
    case TYPE_LONG: return put_integer(to, value->integer, 1);
    case TYPE_FLOAT: return put_real(to, (float)value->real, true);
    case TYPE_DOUBLE: return put_real(to, value->real, false);
    case TYPE_DECIMAL: return put_decimal(to, value->unscaled, type->scale);
    case TYPE_DATE: return put_date(to, (int32_t)value->integer);
    case TYPE_TIME: return put_time(to, value->integer, type_ticks_per_second(type));
    default: return put_timestamp(to, type, value->integer);
    }
}

static void append_hex(GString *out, Str bytes, bool is_uuid) {
    size_t start = out->len;
    g_string_set_size(out, start + 2 * bytes.size + (is_uuid ? 4 : 0));
    char *to = out->str + start;
    for (size_t i = 0; i < bytes.size; i++) {
        if (is_uuid && i >= 4 && i <= 10 && i % 2 == 0)
            *to++ = '-';
        *to++ = "0123456789abcdef"[bytes.data[i] >> 4];
        *to++ = "0123456789abcdef"[bytes.data[i] & 15];
    }
}

void value_format(GString *out, const Type *type, const Value *value) {
    if (value->is_null) {
        g_string_append(out, "null");
    } else if (value_member(type) != VALUE_BYTES) {
        char text[SCALAR_TEXT_BYTES];
        char *end = put_scalar(text, type, value);
        g_string_append_len(out, text, end - text);
    } else if (type->kind != TYPE_STRING) {
        append_hex(out, value->bytes, type->kind == TYPE_UUID && value->bytes.size == 16);
    } else if (value->bytes.size) {
        g_string_append_len(out, (const char *)value->bytes.data, (gssize)value->bytes.size);
    }
}
