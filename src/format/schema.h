// format/schema.h: Iceberg types, schemas and name mappings as plain structs in an arena. No I/O or shared
// state; any thread may call.
#pragma once
#include "base/base.h"

#include <jansson.h>

enum { SCHEMA_MAX_DEPTH = 64 };

typedef enum {
    TYPE_BOOLEAN,
    TYPE_INT,
    TYPE_LONG,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_DECIMAL,
    TYPE_DATE,
    TYPE_TIME,
    TYPE_TIMESTAMP,
    TYPE_TIMESTAMPTZ,
    TYPE_TIMESTAMP_NS,
    TYPE_TIMESTAMPTZ_NS,
    TYPE_STRING,
    TYPE_UUID,
    TYPE_FIXED,
    TYPE_BINARY,
    TYPE_UNKNOWN,
    TYPE_VARIANT,
    TYPE_GEOMETRY,
    TYPE_GEOGRAPHY,
    TYPE_STRUCT,
    TYPE_LIST,
    TYPE_MAP,
} TypeKind;

typedef struct Field Field;
typedef struct Value Value; // format/value.h

typedef struct {
    TypeKind kind;
    int32_t length;           // fixed
    int32_t precision, scale; // decimal
    const char *name;         // as Iceberg spells it: "decimal(9, 2)"; "struct", "list" or "map" if nested
    const Field *fields;      // a struct's fields; a list's "element"; a map's "key" and "value"
    size_t field_count;
} Type;

struct Field {
    int32_t id;
    const char *name;
    bool required;
    Type type;
    const char *doc;              // or NULL
    const Value *initial_default; // of a primitive field, or NULL
    bool has_nested_default;      // a struct, list or map whose initial-default is not null
};

typedef struct {
    int32_t id;
    Type root; // a struct
} Schema;

// `schema.name-mapping.default`: the field ids for files that carry none.
typedef struct NameMapping {
    int32_t field_id; // -1 if the entry has none, and at the root
    const char *const *names;
    size_t name_count;
    const struct NameMapping *fields;
    size_t field_count;
} NameMapping;

static inline bool type_is_nested(const Type *type) {
    return type->kind >= TYPE_STRUCT;
}

// The fewest bytes that hold every unscaled value of this precision.
static inline int32_t decimal_width_bytes(int32_t precision) {
    // log2(10) = 3.3219..., and one bit more for the sign.
    return (precision * 33220 / 10000 + 1 + 1 + 7) / 8;
}

// Results point only into `arena`. Malformed input gives SINTER_CORRUPT, an unknown type SINTER_UNSUPPORTED.
MUST_USE Status schema_from_json(Arena *arena, const json_t *json, Schema *out, Error *err);
MUST_USE Status name_mapping_parse(Arena *arena, const char *text, const NameMapping **out, Error *err);
