#include "format/parquet/values.h"

Status values_allocate(ValuesBuffer *buffer, uint32_t width, size_t count, size_t size_bytes, Values *out,
                       Error *err) {
    if (!width && size_bytes > INT32_MAX)
        return FAIL(err, SINTER_UNSUPPORTED, "a page decodes to %zu bytes, more than the limit of 2 GB",
                    size_bytes);
    TRY(buffer_reset(&buffer->data, size_bytes, err));
    if (!width)
        TRY(buffer_reset(&buffer->offsets, (count + 1) * sizeof(uint32_t), err));
    *out = (Values){count, width, buffer->data.data, width ? NULL : (const uint32_t *)buffer->offsets.data};
    return SINTER_OK;
}

size_t values_gathered_bytes(const Values *values, const uint32_t *indices, size_t count) {
    if (values->width)
        return count * values->width;
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += values->offsets[indices[i] + 1] - values->offsets[indices[i]];
    return size;
}

static ALWAYS_INLINE void gather_fixed(const uint8_t *from, size_t width, const uint32_t *indices,
                                       size_t count, uint8_t *to) {
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * width, from + indices[i] * width, width);
}

// A copy of constant size is a few instructions, and the slack makes copying too much harmless.
static void gather_byte_arrays(const Values *values, const uint32_t *indices, size_t count, uint8_t *to) {
    const uint8_t *from = values->data;
    const uint32_t *offsets = values->offsets;
    for (size_t i = 0; i < count; i++) {
        uint32_t start = offsets[indices[i]], size = offsets[indices[i] + 1] - start;
        if (size <= BUFFER_SLACK_BYTES)
            memcpy(to, from + start, BUFFER_SLACK_BYTES);
        else
            memcpy(to, from + start, size);
        to += size;
    }
}

void values_gather(const Values *values, const uint32_t *indices, size_t count, uint8_t *to) {
    switch (values->width) {
    case 0: gather_byte_arrays(values, indices, count, to); break;
    case 4: gather_fixed(values->data, 4, indices, count, to); break;
    case 8: gather_fixed(values->data, 8, indices, count, to); break;
    case 16: gather_fixed(values->data, 16, indices, count, to); break;
    default: gather_fixed(values->data, values->width, indices, count, to);
    }
}

Status values_view(Str bytes, uint32_t width, size_t count, Buffer *offsets, Values *out, Error *err) {
    REQUIRE(count <= bytes.size / (width ? width : 4), "corrupt page: %zu bytes cannot hold its %zu values",
            bytes.size, count);
    *out = (Values){count, width, bytes.data, NULL};
    if (width)
        return SINTER_OK;
    TRY(buffer_reset(offsets, (count + 1) * sizeof(uint32_t), err));
    uint32_t *starts = (uint32_t *)offsets->data;
    size_t at = 0, i = 0;
    for (; i < count && at + 4 <= bytes.size; i++) {
        starts[i] = (uint32_t)at;
        at += 4 + (size_t)load_u32(bytes.data + at);
    }
    REQUIRE(i == count && at <= bytes.size, "corrupt page: a value runs past its end");
    starts[count] = (uint32_t)at;
    out->offsets = starts;
    return SINTER_OK;
}

static __int128 load_big_endian(Str bytes) {
    unsigned __int128 value = bytes.data[0] & 0x80 ? ~(unsigned __int128)0 : 0;
    for (size_t i = 0; i < bytes.size; i++)
        value = value << 8 | bytes.data[i];
    return (__int128)value;
}

Value values_decode(const Leaf *leaf, Str bytes) {
    bool is_decimal = leaf->field->type.kind == TYPE_DECIMAL;
    int64_t integer;
    float single;
    double real;
    switch (leaf->physical) {
    case PHYSICAL_BOOLEAN: return (Value){.integer = bytes.data[0] != 0};
    case PHYSICAL_INT32: integer = (int32_t)load_u32(bytes.data); break;
    case PHYSICAL_INT64: integer = (int64_t)load_u64(bytes.data); break;
    case PHYSICAL_FLOAT: memcpy(&single, bytes.data, sizeof single); return (Value){.real = single};
    case PHYSICAL_DOUBLE: memcpy(&real, bytes.data, sizeof real); return (Value){.real = real};
    default: return is_decimal ? (Value){.unscaled = load_big_endian(bytes)} : (Value){.bytes = bytes};
    }
    return is_decimal ? (Value){.unscaled = integer} : (Value){.integer = integer};
}

void values_put_decimal(const Leaf *leaf, __int128 unscaled, uint8_t *to) {
    for (uint32_t i = 0; i < leaf->width; i++, unscaled >>= 8)
        to[leaf->physical == PHYSICAL_FIXED ? leaf->width - 1 - i : i] = (uint8_t)unscaled;
}

Values values_of_constant(Arena *arena, const Leaf *leaf, const Value *value) {
    size_t size = leaf->width ? leaf->width : 4 + value->bytes.size;
    uint8_t *data = ARENA_NEW(arena, uint8_t, size + BUFFER_SLACK_BYTES);
    uint32_t *offsets = NULL;
    if (leaf->field->type.kind == TYPE_DECIMAL) {
        values_put_decimal(leaf, value->unscaled, data);
    } else if (leaf->physical == PHYSICAL_FLOAT) {
        memcpy(data, &(float){(float)value->real}, size);
    } else if (leaf->physical == PHYSICAL_DOUBLE) {
        memcpy(data, &value->real, size);
    } else if (leaf->physical < PHYSICAL_BYTE_ARRAY) {
        memcpy(data, &value->integer, size);
    } else if (value->bytes.size) {
        memcpy(data + (leaf->width ? 0 : 4), value->bytes.data, MIN(value->bytes.size, size));
    }
    if (!leaf->width) {
        store_u32(data, (uint32_t)value->bytes.size);
        offsets = ARENA_NEW(arena, uint32_t, 2 + BUFFER_SLACK_BYTES / 4);
        offsets[1] = (uint32_t)size;
    }
    return (Values){1, leaf->width, data, offsets};
}
