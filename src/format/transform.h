// format/transform.h: Iceberg's partition transforms. No I/O or shared state; any thread may call.
#pragma once
#include "format/value.h"

typedef enum {
    TRANSFORM_IDENTITY,
    TRANSFORM_BUCKET,
    TRANSFORM_TRUNCATE,
    TRANSFORM_YEAR,
    TRANSFORM_MONTH,
    TRANSFORM_DAY,
    TRANSFORM_HOUR,
    TRANSFORM_VOID,
    TRANSFORM_UNKNOWN,
} TransformKind;

typedef struct {
    TransformKind kind;
    int32_t parameter; // the number of buckets, or the width to truncate to
    const char *name;  // as the metadata spells it: "bucket[16]"
} Transform;

static inline bool transform_equal(const Transform *a, const Transform *b) {
    return a->kind == b->kind && a->parameter == b->parameter;
}

// `year`, `month`, `day` or `hour`.
static inline bool transform_is_of_time(const Transform *transform) {
    return transform->kind >= TRANSFORM_YEAR && transform->kind <= TRANSFORM_HOUR;
}

// Borrows `name`. Whatever is not understood is TRANSFORM_UNKNOWN.
Transform transform_parse(const char *name);
// Whether we can compute the transform of this type.
bool transform_accepts(const Transform *transform, const Type *source);
// `day` gives a date. An unknown transform gives TYPE_UNKNOWN.
Type transform_result_type(const Transform *transform, const Type *source);
// The transform must accept `source`. The result borrows the value's bytes.
Value transform_apply(const Transform *transform, const Type *source, const Value *value);
// The 32-bit Murmur3 hash that `bucket` takes of a value that is not null.
int32_t transform_bucket_hash(const Type *source, const Value *value);
// Appends a result as Java shows it: "2024-01" for a month, "2024-01-31-09" for an hour, base64 for binary.
void transform_format(GString *out, const Transform *transform, const Type *result_type, const Value *result);
