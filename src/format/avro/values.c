#include "format/avro/values.h"

#include "format/avro/encode.h"
#include "format/calendar.h"

enum { UUID_BYTES = 16 };

// How many of the type's units make one of those written.
static int64_t unit_ratio(const AvroType *written, const Type *type) {
    if (type->kind != TYPE_TIME && !type_is_timestamp(type))
        return 1;
    if (g_str_has_suffix(written->logical_type, "-millis"))
        return type_ticks_per_second(type) / 1000;
    if (g_str_has_suffix(written->logical_type, "-micros"))
        return type_ticks_per_second(type) / 1000000;
    return strcmp(written->logical_type, "date") == 0 ? type_ticks_per_second(type) * SECONDS_PER_DAY : 1;
}

static bool read_bytes(AvroCursor *in, const AvroType *written, const Type *type, Arena *arena, Value *out) {
    if (type->kind == TYPE_UUID && written->kind == AVRO_STRING) { // Avro's own way with UUIDs
        Error ignored;
        return value_parse(arena, type, arena_text(arena, avro_take_bytes(in)), out, &ignored) == SINTER_OK;
    }
    return value_from_bytes(type, avro_read_copy(in, written, arena), out);
}

Value avro_read_value(AvroCursor *in, const AvroType *written, const Type *type, Arena *arena) {
    written = avro_take_branch(in, written);
    Value value = {.is_null = written->kind == AVRO_NULL};
    if (value.is_null)
        return value;
    if (type->kind == TYPE_UNKNOWN) {
        const uint8_t *start = in->at;
        avro_skip(in, written);
        return (Value){.bytes = arena_copy(arena, (Str){start, in->problem ? 0 : (size_t)(in->at - start)})};
    }
    bool is_valid;
    if (value_member(type) == VALUE_INTEGER)
        is_valid = avro_read_integer(in, written, &value.integer) &&
                   !__builtin_mul_overflow(value.integer, unit_ratio(written, type), &value.integer) &&
                   avro_value_fits(type, &value);
    else if (value_member(type) == VALUE_REAL)
        is_valid = avro_read_real(in, written, &value.real);
    else
        is_valid = read_bytes(in, written, type, arena, &value);
    if (is_valid)
        return value;
    avro_fail(in, "a value is not of its column's type");
    return (Value){.is_null = true};
}

// 0 unless the type is written as a fixed.
static size_t fixed_size_bytes(const Type *type) {
    if (type->kind == TYPE_DECIMAL)
        return (size_t)decimal_width_bytes(type->precision);
    if (type->kind == TYPE_UUID)
        return UUID_BYTES;
    return type->kind == TYPE_FIXED ? (size_t)type->length : 0;
}

bool avro_value_fits(const Type *type, const Value *value) {
    if (value->is_null)
        return true;
    if (type->kind == TYPE_INT || type->kind == TYPE_DATE)
        return value->integer >= INT32_MIN && value->integer <= INT32_MAX;
    size_t size_bytes = fixed_size_bytes(type);
    if (type->kind != TYPE_DECIMAL)
        return !size_bytes || value->bytes.size == size_bytes;
    ValueScratch scratch;
    return value_to_bytes(type, value, &scratch).size <= size_bytes;
}

void avro_put_value(GString *out, const Type *type, const Value *value) {
    if (value_member(type) == VALUE_INTEGER && type->kind != TYPE_BOOLEAN) {
        avro_put_long(out, value->integer);
        return;
    }
    ValueScratch scratch;
    Str bytes = value_to_bytes(type, value, &scratch);
    if (type->kind == TYPE_DECIMAL)
        for (size_t size = bytes.size; size < fixed_size_bytes(type); size++)
            g_string_append_c(out, value->unscaled < 0 ? '\xff' : '\0');
    if (type->kind == TYPE_STRING || type->kind >= TYPE_BINARY)
        avro_put_bytes(out, bytes);
    else
        avro_put_fixed(out, bytes.data, bytes.size);
}
