#include "format/parquet/convert.h"

#include "format/calendar.h"

#include <math.h>

enum { JULIAN_DAY_OF_1970 = 2440588, NANOSECOND_DIGITS = 9 };

static bool is_integer(const FileColumn *column) {
    return column->physical == PHYSICAL_INT32 || column->physical == PHYSICAL_INT64;
}

static Conversion rescale(const FileColumn *column, const Leaf *leaf, int64_t multiplier, int64_t divisor) {
    bool same =
        column->physical == leaf->physical && column->meaning != MEANING_UNSIGNED && multiplier == divisor;
    return (Conversion){same ? CONVERT_NOTHING : CONVERT_INTEGER, multiplier, divisor};
}

static bool choose_time(const FileColumn *column, const Leaf *leaf, Conversion *out) {
    TypeKind kind = leaf->field->type.kind;
    int32_t digits = kind == TYPE_TIMESTAMP_NS || kind == TYPE_TIMESTAMPTZ_NS ? NANOSECOND_DIGITS : 6;
    int64_t per_day = (int64_t)power_of_ten(digits) * SECONDS_PER_DAY;
    if (column->physical == PHYSICAL_INT96) {
        *out = (Conversion){CONVERT_INT96, per_day, (int64_t)power_of_ten(NANOSECOND_DIGITS - digits)};
        return kind != TYPE_TIME;
    }
    if (column->meaning == MEANING_DATE) {
        *out = rescale(column, leaf, per_day, 1);
        return column->physical == PHYSICAL_INT32 && (kind == TYPE_TIMESTAMP || kind == TYPE_TIMESTAMP_NS);
    }
    if (column->meaning == MEANING_PLAIN) {
        *out = rescale(column, leaf, 1, 1);
        return column->physical == PHYSICAL_INT64;
    }
    if (!is_integer(column) || column->meaning != (kind == TYPE_TIME ? MEANING_TIME : MEANING_TIMESTAMP))
        return false;
    *out = rescale(column, leaf, (int64_t)power_of_ten(digits - column->scale),
                   (int64_t)power_of_ten(column->scale - digits));
    return true;
}

static bool choose(const FileColumn *column, const Leaf *leaf, Conversion *out) {
    const Type *type = &leaf->field->type;
    bool plain = column->meaning == MEANING_PLAIN, has_bytes = column->physical >= PHYSICAL_BYTE_ARRAY;
    bool stored_alike = column->physical == leaf->physical && column->width == leaf->width;
    switch (type->kind) {
    case TYPE_BOOLEAN: return stored_alike;
    case TYPE_INT:
    case TYPE_LONG:
        *out = rescale(column, leaf, 1, 1);
        return is_integer(column) && (plain || column->meaning == MEANING_UNSIGNED);
    case TYPE_DATE: return stored_alike && (plain || column->meaning == MEANING_DATE);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        out->kind = stored_alike ? CONVERT_NOTHING : CONVERT_FLOAT;
        return stored_alike || column->physical == PHYSICAL_FLOAT ||
               (column->meaning == MEANING_FLOAT16 && column->width == 2);
    case TYPE_DECIMAL:
        out->kind = stored_alike ? CONVERT_NOTHING : CONVERT_DECIMAL;
        if (column->meaning == MEANING_UNSIGNED) { // Spark declares a uint64 as decimal(20, 0)
            out->kind = CONVERT_DECIMAL;
            return is_integer(column) && type->scale == 0;
        }
        return column->meaning == MEANING_DECIMAL && column->scale == type->scale &&
               (is_integer(column) || has_bytes);
    case TYPE_GEOMETRY:
    case TYPE_GEOGRAPHY: return stored_alike && plain && column->logical != LOGICAL_STRING;
    case TYPE_STRING:
    case TYPE_BINARY:
    case TYPE_UUID:
    case TYPE_FIXED:
        out->kind = stored_alike ? CONVERT_NOTHING : CONVERT_BYTES;
        // Engines that read an annotated value as a string spell it out; its bytes are not that text.
        return has_bytes && (type->kind == TYPE_STRING ? plain : column->meaning != MEANING_DECIMAL) &&
               (stored_alike || !column->width || !leaf->width);
    default: return choose_time(column, leaf, out);
    }
}

Status conversion_choose(const FileColumn *column, const Leaf *leaf, Conversion *out, Error *err) {
    static const char *const physicals[] = {"BOOLEAN", "INT32",  "INT64",      "INT96",
                                            "FLOAT",   "DOUBLE", "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"};
    static const char *const meanings[] = {"",           " unsigned", " decimal", " date", " time",
                                           " timestamp", " float16",  " uuid",    " null"};
    *out = (Conversion){column->meaning == MEANING_NULL ? CONVERT_ONLY_NULLS : CONVERT_NOTHING};
    if (column->meaning == MEANING_NULL || choose(column, leaf, out))
        return SINTER_OK;
    error_set(err, "column %s is %s in the table, which Iceberg cannot read from the file's %s%s", leaf->name,
              leaf->field->type.name, physicals[column->physical], meanings[column->meaning]);
    if (column->meaning == MEANING_DECIMAL)
        error_append(err, " of scale %d", column->scale);
    return SINTER_UNSUPPORTED;
}

static __int128 integer_at(const FileColumn *column, const uint8_t *from) {
    if (column->meaning == MEANING_UNSIGNED)
        return column->width == 4 ? load_u32(from) : load_u64(from);
    return column->width == 4 ? (int32_t)load_u32(from) : (int64_t)load_u64(from);
}

// The converters write one value, or return false if it does not fit.
static bool put_integer(const Leaf *leaf, __int128 value, uint8_t *to) {
    store_u64(to, (uint64_t)value); // the next value or the slack takes what a narrow one has too much
    return leaf->width == 4 ? value == (int32_t)value : value == (int64_t)value;
}

static bool convert_integer(const Conversion *conversion, const FileColumn *column, const Leaf *leaf,
                            Str from, uint8_t *to) {
    __int128 value = integer_at(column, from.data) * conversion->multiplier;
    if (conversion->divisor == 1)
        return put_integer(leaf, value, to);
    return value % conversion->divisor == 0 && put_integer(leaf, value / conversion->divisor, to);
}

// Digits past the table's unit are dropped here, as by every reader: they were never part of its value.
static bool convert_int96(const Conversion *conversion, const Leaf *leaf, Str from, uint8_t *to) {
    __int128 julian = (__int128)(int32_t)load_u32(from.data + 8) * conversion->multiplier +
                      (int64_t)load_u64(from.data) / conversion->divisor;
    __int128 value = julian - (__int128)JULIAN_DAY_OF_1970 * conversion->multiplier;
    // Spark moves microseconds to the Julian epoch in 64 bits, which wraps for the latest timestamps.
    if (conversion->divisor > 1 && value < INT64_MIN && julian >= INT64_MIN)
        value += (__int128)1 << 64;
    return put_integer(leaf, value, to);
}

static float widen_float16(const uint8_t *from) {
    int exponent = from[1] >> 2 & 31, fraction = (from[1] & 3) << 8 | from[0];
    float value = ldexpf((float)(exponent ? fraction + 1024 : fraction), MAX(exponent, 1) - 25);
    if (exponent == 31) // infinity, or a NaN with its payload
        memcpy(&value, &(uint32_t){0x7f800000 | (uint32_t)fraction << 13}, sizeof value);
    return copysignf(value, from[1] >> 7 ? -1.0F : 1.0F);
}

static bool convert_float(const Leaf *leaf, Str from, uint8_t *to) {
    float value = 0;
    if (from.size == sizeof value) {
        memcpy(&value, from.data, sizeof value);
    } else {
        value = widen_float16(from.data);
    }
    if (leaf->width == sizeof value)
        memcpy(to, &value, sizeof value);
    else
        memcpy(to, &(double){value}, sizeof(double));
    return true;
}

static bool convert_decimal(const FileColumn *column, const Leaf *leaf, __int128 limit, Str from,
                            uint8_t *to) {
    __int128 value = is_integer(column)               ? integer_at(column, from.data)
                     : from.size && from.data[0] >> 7 ? -1
                                                      : 0;
    for (size_t i = 0; !is_integer(column) && i < from.size; i++) {
        if (value >> 119 != 0 && value >> 119 != -1)
            return false;
        value = value * 256 + from.data[i];
    }
    values_put_decimal(leaf, value, to);
    return value > -limit && value < limit;
}

static MUST_USE Status convert_bytes(const Leaf *leaf, const Values *from, ValuesBuffer *buffer, Values *out,
                                     Error *err) {
    size_t size = leaf->width ? leaf->width : from->width, stride = leaf->width ? size : 4 + size;
    TRY(values_allocate(buffer, leaf->width, from->count, from->count * stride, out, err));
    for (size_t i = 0; i < from->count; i++) {
        Str value = values_at(from, i);
        if (value.size != size)
            return FAIL(err, SINTER_UNSUPPORTED, "a value of %zu bytes is not a %s", value.size,
                        leaf->field->type.name);
        uint8_t *to = buffer->data.data + i * stride;
        store_u32(to, (uint32_t)size); // overwritten if the leaf has no lengths
        memcpy(to + stride - size, value.data, size);
    }
    for (size_t i = 0; !leaf->width && i <= from->count; i++)
        store_u32(buffer->offsets.data + 4 * i, (uint32_t)(i * stride));
    return SINTER_OK;
}

Status conversion_apply(const Conversion *conversion, const FileColumn *column, const Leaf *leaf,
                        ValuesBuffer *buffer, Values *values, Error *err) {
    Values from = *values;
    if (conversion->kind == CONVERT_NOTHING)
        return SINTER_OK;
    if (conversion->kind == CONVERT_BYTES)
        return convert_bytes(leaf, &from, buffer, values, err);
    REQUIRE(conversion->kind != CONVERT_ONLY_NULLS || from.count == 0,
            "corrupt page: a column of nulls has values");
    TRY(values_allocate(buffer, leaf->width, from.count, from.count * leaf->width, values, err));
    __int128 decimal_limit = power_of_ten(leaf->field->type.precision);
    for (size_t i = 0; i < from.count; i++) {
        Str value = values_at(&from, i);
        uint8_t *to = buffer->data.data + i * leaf->width;
        bool fits = conversion->kind == CONVERT_INTEGER ? convert_integer(conversion, column, leaf, value, to)
                    : conversion->kind == CONVERT_INT96 ? convert_int96(conversion, leaf, value, to)
                    : conversion->kind == CONVERT_FLOAT
                        ? convert_float(leaf, value, to)
                        : convert_decimal(column, leaf, decimal_limit, value, to);
        if (!fits)
            return FAIL(err, SINTER_UNSUPPORTED, "a value is too large or too precise for Iceberg's %s",
                        leaf->field->type.name);
    }
    return SINTER_OK;
}
