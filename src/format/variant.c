#include "format/variant.h"

enum { BASIC_SHORT_STRING = 1, LONGEST_SHORT_STRING = 63, LENGTH_BYTES = 4 };

// `width` is that of the value itself, after a decimal's scale or a string's length.
static const struct {
    TypeKind kind;
    uint8_t width;
} PRIMITIVES[] = {
    [VARIANT_NULL] = {TYPE_UNKNOWN, 0},
    [VARIANT_TRUE] = {TYPE_BOOLEAN, 0},
    [VARIANT_FALSE] = {TYPE_BOOLEAN, 0},
    [VARIANT_INT8] = {TYPE_LONG, 1},
    [VARIANT_INT16] = {TYPE_LONG, 2},
    [VARIANT_INT32] = {TYPE_LONG, 4},
    [VARIANT_INT64] = {TYPE_LONG, 8},
    [VARIANT_DOUBLE] = {TYPE_DOUBLE, 8},
    [VARIANT_DECIMAL4] = {TYPE_DECIMAL, 4},
    [VARIANT_DECIMAL8] = {TYPE_DECIMAL, 8},
    [VARIANT_DECIMAL16] = {TYPE_DECIMAL, 16},
    [VARIANT_DATE] = {TYPE_DATE, 4},
    [VARIANT_TIMESTAMPTZ] = {TYPE_TIMESTAMPTZ, 8},
    [VARIANT_TIMESTAMP] = {TYPE_TIMESTAMP, 8},
    [VARIANT_FLOAT] = {TYPE_FLOAT, 4},
    [VARIANT_BINARY] = {TYPE_BINARY, 0},
    [VARIANT_STRING] = {TYPE_STRING, 0},
    [VARIANT_TIME] = {TYPE_TIME, 8},
    [VARIANT_TIMESTAMPTZ_NS] = {TYPE_TIMESTAMPTZ_NS, 8},
    [VARIANT_TIMESTAMP_NS] = {TYPE_TIMESTAMP_NS, 8},
    [VARIANT_UUID] = {TYPE_UUID, 16},
};

// ---- Reading

// Takes `size` bytes off the front of `rest`. NULL if it has too few, and then ever after.
static const uint8_t *take(Str *rest, uint64_t size) {
    const uint8_t *front = size <= rest->size ? rest->data : NULL;
    *rest = front ? (Str){front + size, rest->size - size} : (Str){0};
    return front;
}

static uint32_t load_number(const uint8_t *from, size_t width) {
    uint32_t number = 0;
    for (size_t i = 0; from && i < width; i++)
        number |= (uint32_t)from[i] << (8 * i);
    return number;
}

static uint32_t take_number(Str *rest, size_t width) {
    return load_number(take(rest, width), width);
}

static __int128 load_signed(Str bytes) {
    __int128 number = bytes.size && bytes.data[bytes.size - 1] >> 7 ? -1 : 0;
    memcpy(&number, bytes.data, bytes.size);
    return number;
}

// Takes `count` offsets and a last one, and then the bytes that they point into.
static Str take_indexed(Str *rest, uint32_t count, size_t width, const uint8_t **offsets) {
    *offsets = take(rest, (uint64_t)count * width);
    uint32_t size = take_number(rest, width);
    return (Str){take(rest, size), size};
}

bool variant_names_read(Str metadata, VariantNames *out) {
    uint32_t header = take_number(&metadata, 1);
    VariantNames names = {.offset_width = (header >> 6) + 1};
    names.count = take_number(&metadata, names.offset_width);
    // With no names, some writers leave out the one offset.
    names.text =
        names.count ? take_indexed(&metadata, names.count, names.offset_width, &names.offsets) : metadata;
    bool is_valid = (header & 15) == VARIANT_VERSION && names.text.data;
    *out = is_valid ? names : (VariantNames){0};
    return is_valid;
}

Str variant_name(const VariantNames *names, uint32_t id) {
    if (id >= names->count)
        return (Str){0};
    const uint8_t *at = names->offsets + id * names->offset_width;
    uint32_t start = load_number(at, names->offset_width),
             end = load_number(at + names->offset_width, names->offset_width);
    return start <= end && end <= names->text.size ? (Str){names->text.data + start, end - start} : (Str){0};
}

static bool read_primitive(Str rest, bool is_short_string, uint32_t header, Variant *out) {
    uint32_t tag = is_short_string ? VARIANT_STRING : header;
    if (tag >= G_N_ELEMENTS(PRIMITIVES))
        return false;
    out->type = type_of(PRIMITIVES[tag].kind);
    size_t size = PRIMITIVES[tag].width;
    if (out->type.kind == TYPE_DECIMAL)
        out->type.scale = (int32_t)take_number(&rest, 1);
    if (tag == VARIANT_STRING || tag == VARIANT_BINARY)
        size = is_short_string ? header : take_number(&rest, LENGTH_BYTES);
    out->data = (Str){take(&rest, size), size};
    if (!out->data.data || out->type.scale > DECIMAL_MAX_PRECISION)
        return false;
    if (out->type.kind == TYPE_DECIMAL)
        out->value = (Value){.unscaled = load_signed(out->data)};
    else if (value_member(&out->type) == VALUE_INTEGER)
        out->value = (Value){.integer = tag == VARIANT_TRUE ? 1 : (int64_t)load_signed(out->data)};
    else if (!value_from_bytes(&out->type, out->data, &out->value))
        out->value.is_null = true;
    return true;
}

static bool read_container(Str rest, VariantKind kind, uint32_t header, Variant *out) {
    bool is_object = kind == VARIANT_OBJECT, is_large = header & (is_object ? 16 : 4);
    out->kind = kind;
    out->offset_width = (header & 3) + 1;
    out->id_width = is_object ? (header >> 2 & 3) + 1 : 0;
    out->count = take_number(&rest, is_large ? 4 : 1);
    out->ids = take(&rest, (uint64_t)out->count * out->id_width);
    out->data = take_indexed(&rest, out->count, out->offset_width, &out->offsets);
    return out->data.data;
}

bool variant_read(Str bytes, Variant *out) {
    *out = (Variant){0};
    uint32_t first = take_number(&bytes, 1), basic = first & 3;
    if (basic >= VARIANT_OBJECT ? read_container(bytes, (VariantKind)basic, first >> 2, out)
                                : read_primitive(bytes, basic == BASIC_SHORT_STRING, first >> 2, out))
        return true;
    *out = (Variant){.type = type_of(TYPE_UNKNOWN), .value.is_null = true};
    return false;
}

uint32_t variant_name_id(const Variant *object, uint32_t index) {
    return load_number(object->ids + index * object->id_width, object->id_width);
}

Str variant_child(const Variant *parent, uint32_t index) {
    Str rest = parent->data;
    take(&rest, load_number(parent->offsets + index * parent->offset_width, parent->offset_width));
    return rest;
}

typedef struct {
    VariantNames names;
    int64_t bytes_left, name_bytes_left;
} Check;

static MUST_USE Status check_value(Check *check, Str bytes, int depth, Error *err) {
    Variant variant;
    REQUIRE(variant_read(bytes, &variant), "a variant's value is malformed, or has a type that is not known");
    // Offsets that led to the same bytes again and again could describe a tree of any size.
    check->bytes_left -=
        variant.data.data - bytes.data + (variant.kind == VARIANT_PRIMITIVE ? (int64_t)variant.data.size : 0);
    REQUIRE(check->bytes_left >= 0, "a variant's values overlap");
    if (depth > VARIANT_MAX_DEPTH)
        return FAIL(err, SINTER_UNSUPPORTED, "a variant is nested more than %d deep", VARIANT_MAX_DEPTH);
    for (uint32_t i = 0; i < variant.count; i++) {
        if (variant.kind == VARIANT_OBJECT) {
            Str name = variant_name(&check->names, variant_name_id(&variant, i));
            REQUIRE(name.data, "a variant has a field that its metadata does not name");
            check->name_bytes_left -= (int64_t)name.size;
            if (check->name_bytes_left < 0)
                return FAIL(err, SINTER_UNSUPPORTED, "a variant's field names add up to more than %d MB",
                            VARIANT_MAX_NAME_BYTES >> 20);
        }
        TRY(check_value(check, variant_child(&variant, i), depth + 1, err));
    }
    return SINTER_OK;
}

Status variant_check(Str metadata, Str value, Error *err) {
    Check check = {.bytes_left = (int64_t)value.size, .name_bytes_left = VARIANT_MAX_NAME_BYTES};
    REQUIRE(variant_names_read(metadata, &check.names),
            "a variant's metadata is malformed, or not of version %d", VARIANT_VERSION);
    return check_value(&check, value, 0, err);
}

// ---- Writing

static uint8_t *put_number(uint8_t *to, size_t number, size_t width) {
    for (size_t i = 0; i < width; i++)
        *to++ = (uint8_t)(number >> (8 * i));
    return to;
}

Status variant_append(Buffer *out, VariantTag tag, int32_t scale, Str plain, Error *err) {
    uint8_t header[1 + LENGTH_BYTES] = {(uint8_t)(tag << 2)}, *end = header + 1;
    Value decimal;
    Type type = type_of(PRIMITIVES[tag].kind);
    size_t size = PRIMITIVES[tag].width;
    if (type.kind == TYPE_BOOLEAN) {
        header[0] = (plain.data[0] ? VARIANT_TRUE : VARIANT_FALSE) << 2;
    } else if (tag == VARIANT_STRING && plain.size <= LONGEST_SHORT_STRING) {
        size = plain.size;
        header[0] = (uint8_t)(size << 2 | BASIC_SHORT_STRING);
    } else if (tag == VARIANT_STRING || tag == VARIANT_BINARY) {
        size = plain.size;
        end = put_number(end, size, LENGTH_BYTES);
    } else if (type.kind == TYPE_DECIMAL) {
        *end++ = (uint8_t)scale;
    } else if (type.kind == TYPE_LONG) {
        REQUIRE(load_signed((Str){plain.data, size}) == load_signed(plain),
                "an integer is too large for its %zu bits", 8 * size);
    }
    if (tag == VARIANT_DECIMAL16) { // which Parquet has big-endian
        REQUIRE(value_from_bytes(&type, plain, &decimal), "a decimal is empty, or too large for 128 bits");
        plain.data = (const uint8_t *)&decimal.unscaled;
    }
    TRY(buffer_append(out, header, (size_t)(end - header), err));
    return buffer_append(out, plain.data, size, err);
}

static size_t width_for(size_t number) {
    return number <= UINT8_MAX ? 1 : number <= UINT16_MAX ? 2 : number < 1 << 24 ? 3 : 4;
}

Status variant_enclose(Buffer *out, size_t start, VariantKind kind, const VariantMember *members,
                       size_t count, Error *err) {
    size_t size = out->size - start, id_width = 0, offset_width = width_for(size),
           is_large = count > UINT8_MAX;
    if (size > INT32_MAX)
        return FAIL(err, SINTER_UNSUPPORTED, "a variant is larger than 2 GB");
    size_t header = is_large << 2;
    if (kind == VARIANT_OBJECT) {
        id_width = 1;
        for (size_t i = 0; i < count; i++)
            id_width = MAX(id_width, width_for(members[i].name_id));
        header = is_large << 4 | (id_width - 1) << 2;
    }
    size_t count_width = is_large ? 4 : 1,
           front = 1 + count_width + count * id_width + (count + 1) * offset_width;
    TRY(buffer_reserve(out, front, err));
    uint8_t *to = out->data + start;
    memmove(to + front, to, size);
    out->size += front;
    *to++ = (uint8_t)((header | (offset_width - 1)) << 2 | kind);
    to = put_number(to, count, count_width);
    for (size_t i = 0; i < count; i++)
        to = put_number(to, members[i].name_id, id_width);
    for (size_t i = 0; i < count; i++)
        to = put_number(to, members[i].offset, offset_width);
    put_number(to, size, offset_width);
    return SINTER_OK;
}
