#include "format/transform.h"

#include "format/calendar.h"

#include <inttypes.h>

static bool parse_parameter(const char *name, const char *prefix, int32_t *out) {
    size_t size = strlen(prefix);
    if (g_ascii_strncasecmp(name, prefix, size) != 0 || !g_ascii_isdigit(name[size]))
        return false;
    char *end = NULL;
    guint64 number = g_ascii_strtoull(name + size, &end, 10);
    *out = (int32_t)number;
    return strcmp(end, "]") == 0 && number >= 1 && number <= INT32_MAX;
}

Transform transform_parse(const char *name) {
    static const char *const PLAIN[] = {
        [TRANSFORM_IDENTITY] = "identity", [TRANSFORM_YEAR] = "year", [TRANSFORM_MONTH] = "month",
        [TRANSFORM_DAY] = "day",           [TRANSFORM_HOUR] = "hour", [TRANSFORM_VOID] = "void",
    };
    for (TransformKind kind = 0; kind < TRANSFORM_UNKNOWN; kind++)
        if (PLAIN[kind] && g_ascii_strcasecmp(name, PLAIN[kind]) == 0)
            return (Transform){kind, 0, name};
    int32_t parameter;
    if (parse_parameter(name, "bucket[", &parameter))
        return (Transform){TRANSFORM_BUCKET, parameter, name};
    if (parse_parameter(name, "truncate[", &parameter))
        return (Transform){TRANSFORM_TRUNCATE, parameter, name};
    return (Transform){TRANSFORM_UNKNOWN, 0, name};
}

bool transform_accepts(const Transform *transform, const Type *source) {
    TypeKind kind = source->kind;
    switch (transform->kind) {
    case TRANSFORM_IDENTITY: return kind <= TYPE_BINARY;
    case TRANSFORM_BUCKET:
        return kind <= TYPE_BINARY && kind != TYPE_BOOLEAN && value_member(source) != VALUE_REAL;
    case TRANSFORM_TRUNCATE:
        return kind == TYPE_INT || kind == TYPE_LONG || kind == TYPE_DECIMAL || kind == TYPE_STRING ||
               kind == TYPE_BINARY;
    case TRANSFORM_YEAR:
    case TRANSFORM_MONTH:
    case TRANSFORM_DAY: return kind == TYPE_DATE || type_is_timestamp(source);
    case TRANSFORM_HOUR: return type_is_timestamp(source);
    case TRANSFORM_VOID: return true;
    default: return false;
    }
}

Type transform_result_type(const Transform *transform, const Type *source) {
    switch (transform->kind) {
    case TRANSFORM_IDENTITY:
    case TRANSFORM_TRUNCATE: return source->kind <= TYPE_BINARY ? *source : type_of(TYPE_UNKNOWN);
    case TRANSFORM_VOID: return source->kind <= TYPE_BINARY ? *source : type_of(TYPE_INT);
    case TRANSFORM_DAY: return type_of(TYPE_DATE);
    case TRANSFORM_UNKNOWN: return type_of(TYPE_UNKNOWN);
    default: return type_of(TYPE_INT);
    }
}

// ---- bucket

static uint32_t rotate_left(uint32_t word, int bits) {
    return word << bits | word >> (32 - bits);
}

static uint32_t murmur_scramble(uint32_t word) {
    return rotate_left(word * 0xcc9e2d51U, 15) * 0x1b873593U;
}

// MurmurHash3, the x86 32-bit variant, with seed 0.
static int32_t murmur3(Str bytes) {
    uint32_t hash = 0, tail = 0;
    size_t at = 0;
    for (; at + 4 <= bytes.size; at += 4)
        hash = rotate_left(hash ^ murmur_scramble(load_u32(bytes.data + at)), 13) * 5 + 0xe6546b64U;
    memcpy(&tail, bytes.data + at, bytes.size - at);
    hash ^= murmur_scramble(tail) ^ (uint32_t)bytes.size;
    hash = (hash ^ hash >> 16) * 0x85ebca6bU;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35U;
    return (int32_t)(hash ^ hash >> 16);
}

int32_t transform_bucket_hash(const Type *source, const Value *value) {
    ValueScratch scratch;
    if (value_member(source) != VALUE_INTEGER)
        return murmur3(value_to_bytes(source, value, &scratch));
    // Ints hash as longs and nanoseconds as microseconds, so that the wider type finds the same bucket.
    store_u64(scratch.bytes, (uint64_t)floor_div(value->integer, type_ticks_per_second(source) / 1000000));
    return murmur3((Str){scratch.bytes, 8});
}

// ---- truncate

static size_t code_points_size(Str text, int32_t count) {
    for (size_t at = 0; at < text.size; at++)
        if ((text.data[at] & 0xc0) != 0x80 && count-- == 0)
            return at;
    return text.size;
}

static Value truncate_value(const Type *source, const Value *value, int32_t width) {
    if (source->kind == TYPE_STRING)
        return (Value){.bytes = {value->bytes.data, code_points_size(value->bytes, width)}};
    if (source->kind == TYPE_BINARY)
        return (Value){.bytes = {value->bytes.data, MIN(value->bytes.size, (size_t)width)}};
    if (source->kind == TYPE_DECIMAL)
        return (Value){.unscaled = value->unscaled - (value->unscaled % width + width) % width};
    // Just above the least value this wraps round, as it does in Java.
    int64_t result = (int64_t)((uint64_t)value->integer - (uint64_t)floor_mod(value->integer, width));
    return (Value){.integer = source->kind == TYPE_INT ? (int32_t)result : result};
}

// ---- year, month, day, hour

static int32_t periods_since_epoch(TransformKind kind, const Type *source, int64_t value) {
    int64_t ticks_per_second = type_ticks_per_second(source);
    if (kind == TRANSFORM_HOUR)
        return (int32_t)floor_div(value, ticks_per_second * SECONDS_PER_HOUR);
    int64_t days = source->kind == TYPE_DATE ? value : floor_div(value, ticks_per_second * SECONDS_PER_DAY);
    if (kind == TRANSFORM_DAY)
        return (int32_t)days;
    CivilDate date = calendar_date(days);
    int64_t years = date.year - EPOCH_YEAR;
    return (int32_t)(kind == TRANSFORM_YEAR ? years : years * 12 + date.month - 1);
}

Value transform_apply(const Transform *transform, const Type *source, const Value *value) {
    g_assert(transform_accepts(transform, source));
    if (value->is_null || transform->kind == TRANSFORM_VOID)
        return (Value){.is_null = true};
    switch (transform->kind) {
    case TRANSFORM_IDENTITY: return *value;
    case TRANSFORM_BUCKET:
        return (Value){.integer = (transform_bucket_hash(source, value) & INT32_MAX) % transform->parameter};
    case TRANSFORM_TRUNCATE: return truncate_value(source, value, transform->parameter);
    default: return (Value){.integer = periods_since_epoch(transform->kind, source, value->integer)};
    }
}

// ---- As Java shows results

// Java's times have no idle zeros: a timestamp drops them one by one, and a time of day in groups.
static void format_time(GString *out, const Type *type, const Value *value) {
    size_t start = out->len;
    value_format(out, type, value);
    const char *point = strchr(out->str + start, '.');
    if (type->kind == TYPE_TIME) {
        if (g_str_has_suffix(out->str, point ? "000" : ":00"))
            g_string_truncate(out, out->len - 3);
    } else if (point) {
        const char *end = point + 1 + strspn(point + 1, "0123456789"), *kept = end;
        while (kept[-1] == '0')
            kept--;
        g_string_erase(out, kept - out->str, end - kept);
    }
}

static void format_plain(GString *out, const Type *type, const Value *value) {
    if (type->kind == TYPE_BINARY || type->kind == TYPE_FIXED) {
        g_autofree char *text = g_base64_encode(value->bytes.data, value->bytes.size);
        g_string_append(out, text);
    } else if (type->kind == TYPE_TIME || type_is_timestamp(type)) {
        format_time(out, type, value);
    } else {
        value_format(out, type, value);
    }
}

void transform_format(GString *out, const Transform *transform, const Type *result_type,
                      const Value *result) {
    if (result->is_null) {
        g_string_append(out, "null");
    } else if (transform->kind == TRANSFORM_YEAR) {
        g_string_append_printf(out, "%04" PRId64, EPOCH_YEAR + (int64_t)(int32_t)result->integer);
    } else if (transform->kind == TRANSFORM_MONTH) {
        g_string_append_printf(out, "%04" PRId64 "-%02" PRId64, EPOCH_YEAR + floor_div(result->integer, 12),
                               floor_mod(result->integer, 12) + 1);
    } else if (transform->kind == TRANSFORM_HOUR) {
        CivilDate date = calendar_date(floor_div(result->integer, 24));
        g_string_append_printf(out, "%04" PRId64 "-%02d-%02d-%02" PRId64, date.year, date.month, date.day,
                               floor_mod(result->integer, 24));
    } else {
        format_plain(out, result_type, result);
    }
}
