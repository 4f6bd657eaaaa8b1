#include "format/avro/decode.h"

const AvroType AVRO_NOTHING = {.kind = AVRO_NULL, .logical_type = ""};

void avro_fail(AvroCursor *in, const char *problem) {
    if (!in->problem)
        in->problem = problem;
    in->at = in->end;
}

bool avro_read_real(AvroCursor *in, const AvroType *type, double *out) {
    type = avro_take_branch(in, type);
    if (type->kind != AVRO_FLOAT && type->kind != AVRO_DOUBLE)
        return avro_expect_null(in, type);
    float narrow = 0;
    Str bytes = avro_take_fixed(in, type->kind == AVRO_FLOAT ? sizeof narrow : sizeof *out);
    if (type->kind == AVRO_DOUBLE) {
        memcpy(out, bytes.data, bytes.size);
    } else {
        memcpy(&narrow, bytes.data, bytes.size);
        *out = narrow;
    }
    return true;
}

const char *avro_read_text(AvroCursor *in, const AvroType *type, Arena *arena) {
    Str bytes = avro_read_bytes(in, type);
    if (!bytes.data)
        return NULL;
    if (memchr(bytes.data, 0, bytes.size))
        avro_fail(in, "a name holds a NUL character");
    return arena_text(arena, bytes);
}

Str avro_read_copy(AvroCursor *in, const AvroType *type, Arena *arena) {
    Str bytes = avro_read_bytes(in, type);
    return bytes.data ? arena_copy(arena, bytes) : bytes;
}

size_t avro_take_block(AvroCursor *in) {
    int64_t written = avro_take_long(in);
    uint64_t count = written < 0 ? 0 - (uint64_t)written : (uint64_t)written;
    if (written < 0)
        avro_take_long(in); // the block's size in bytes
    // Items that take no bytes, which Iceberg has no use for, would let a short file cost any time.
    if (count > (uint64_t)(in->end - in->at))
        avro_fail(in, "a list has more items than bytes");
    return in->problem ? 0 : count;
}

AvroArray avro_read_array(AvroCursor *in, const AvroType *type) {
    type = avro_take_branch(in, type);
    if (type->kind == AVRO_ARRAY)
        return (AvroArray){.item = type->fields[0].type};
    avro_expect_null(in, type);
    return (AvroArray){0};
}

// The items of a map of column metrics, which are most of a manifest.
static bool is_int_keyed_pair(const AvroType *type) {
    if (type->kind != AVRO_RECORD || type->field_count != 2 || type->fields[0].type->kind != AVRO_INT)
        return false;
    return type->fields[1].type->kind == AVRO_LONG || type->fields[1].type->kind == AVRO_BYTES;
}

static void skip_pairs(AvroCursor *in, size_t count, bool has_bytes) {
    for (size_t i = 0; i < count; i++) {
        avro_take_long(in);
        int64_t value = avro_take_long(in);
        if (has_bytes)
            avro_take_fixed(in, (uint64_t)value);
    }
}

static void skip_items(AvroCursor *in, const AvroType *type) {
    const AvroType *item = type->fields[0].type;
    for (size_t count; (count = avro_take_block(in)) > 0;) {
        if (type->kind == AVRO_ARRAY && is_int_keyed_pair(item)) {
            skip_pairs(in, count, item->fields[1].type->kind == AVRO_BYTES);
            continue;
        }
        const uint8_t *start = in->at;
        for (size_t i = 0; i < count && !in->problem; i++) {
            if (type->kind == AVRO_MAP)
                avro_take_bytes(in);
            avro_skip(in, item);
            if (in->at == start) // if one item takes no bytes then none does
                break;
        }
    }
}

void avro_skip(AvroCursor *in, const AvroType *type) {
    type = avro_take_branch(in, type);
    switch (type->kind) {
    case AVRO_BOOLEAN: avro_take_fixed(in, 1); break;
    case AVRO_INT:
    case AVRO_LONG:
    case AVRO_ENUM: avro_take_long(in); break;
    case AVRO_FLOAT: avro_take_fixed(in, sizeof(float)); break;
    case AVRO_DOUBLE: avro_take_fixed(in, sizeof(double)); break;
    case AVRO_BYTES:
    case AVRO_STRING: avro_take_bytes(in); break;
    case AVRO_FIXED: avro_take_fixed(in, type->size_bytes); break;
    case AVRO_RECORD:
        for (size_t i = 0; i < type->field_count; i++)
            avro_skip(in, type->fields[i].type);
        break;
    case AVRO_ARRAY:
    case AVRO_MAP: skip_items(in, type); break;
    default: break;
    }
}
