// format/avro/decode.h: reads Avro's binary encoding as a schema describes it. A cursor belongs to one
// thread at a time.
//
// Failure is sticky: after the first `problem` every read gives zero or nothing, so a reader takes a whole
// record and checks once. Each avro_read_ function accepts a union with null, and says if a value was there.
#pragma once
#include "base/varint.h"
#include "format/avro/schema.h"

enum { AVRO_MAX_ITEMS = 250000 }; // in an array that is read rather than skipped

typedef struct {
    const uint8_t *at, *end;
    const char *problem; // NULL while all is well
} AvroCursor;

__attribute__((cold)) void avro_fail(AvroCursor *in, const char *problem);
// The type of what follows a failure.
extern const AvroType AVRO_NOTHING;

static inline int64_t avro_take_long(AvroCursor *in) {
    uint64_t number = 0;
    if (in->at < in->end && *in->at < 0x80)
        number = *in->at++;
    else if (!varint_read(&in->at, in->end, &number))
        avro_fail(in, "a number is cut short or too long");
    return zigzag_decode(number);
}

static inline Str avro_take_fixed(AvroCursor *in, uint64_t size_bytes) {
    if (size_bytes > (uint64_t)(in->end - in->at)) {
        avro_fail(in, "a value is cut short");
        size_bytes = 0;
    }
    in->at += size_bytes;
    return (Str){in->at - size_bytes, size_bytes};
}

static inline Str avro_take_bytes(AvroCursor *in) {
    return avro_take_fixed(in, (uint64_t)avro_take_long(in));
}

// The type of the value that follows: of a union, the branch that was taken.
static inline const AvroType *avro_take_branch(AvroCursor *in, const AvroType *type) {
    if (type->kind != AVRO_UNION)
        return type;
    uint64_t branch = (uint64_t)avro_take_long(in);
    if (branch < type->field_count && !in->problem)
        return type->fields[branch].type;
    avro_fail(in, "a union has no such branch");
    return &AVRO_NOTHING;
}

// Always false, and a failure unless the value is null.
static inline bool avro_expect_null(AvroCursor *in, const AvroType *type) {
    if (type->kind != AVRO_NULL)
        avro_fail(in, "a field has the wrong type");
    return false;
}

// An int, long or boolean. `*out` is left alone if it is null.
static inline bool avro_read_integer(AvroCursor *in, const AvroType *type, int64_t *out) {
    type = avro_take_branch(in, type);
    if (type->kind == AVRO_INT || type->kind == AVRO_LONG)
        *out = avro_take_long(in);
    else if (type->kind == AVRO_BOOLEAN)
        *out = !str_equal(avro_take_fixed(in, 1), (Str){(const uint8_t *)"", 1});
    else
        return avro_expect_null(in, type);
    return true;
}

// Bytes, a string or a fixed, borrowed from the block. `data` is NULL if it is null.
static inline Str avro_read_bytes(AvroCursor *in, const AvroType *type) {
    type = avro_take_branch(in, type);
    if (type->kind == AVRO_BYTES || type->kind == AVRO_STRING)
        return avro_take_bytes(in);
    if (type->kind == AVRO_FIXED)
        return avro_take_fixed(in, type->size_bytes);
    avro_expect_null(in, type);
    return (Str){0};
}

// A float or double.
bool avro_read_real(AvroCursor *in, const AvroType *type, double *out);
// A copy in `arena`, or NULL if null. Text that holds a NUL is a failure, since it would be cut short.
const char *avro_read_text(AvroCursor *in, const AvroType *type, Arena *arena);
// The same for bytes.
Str avro_read_copy(AvroCursor *in, const AvroType *type, Arena *arena);
void avro_skip(AvroCursor *in, const AvroType *type);

// The number of items in the next block of an array or map; 0 at its end.
size_t avro_take_block(AvroCursor *in);

//     for (AvroArray array = avro_read_array(in, type); avro_array_next(in, &array);)
//         read one array.item
typedef struct {
    const AvroType *item; // NULL if the array is null
    size_t left_in_block, count;
} AvroArray;

AvroArray avro_read_array(AvroCursor *in, const AvroType *type);

static inline bool avro_array_next(AvroCursor *in, AvroArray *array) {
    if (!array->item)
        return false;
    if (array->left_in_block == 0) {
        array->left_in_block = avro_take_block(in);
        array->count += array->left_in_block;
        if (array->count > AVRO_MAX_ITEMS)
            avro_fail(in, "a list has more than 250,000 items");
    }
    return !in->problem && array->left_in_block-- > 0;
}
