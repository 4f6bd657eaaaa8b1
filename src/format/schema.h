// format/schema.h: Iceberg types, schemas and name mappings as plain structs in an arena. No I/O or shared
// state; any thread may call.
#pragma once
#include "base/base.h"

#include <jansson.h>

enum { SCHEMA_MAX_DEPTH = 64, SCHEMA_MAX_PATH_BYTES = 4096, DECIMAL_MAX_PRECISION = 38 };
enum { DEFAULT_MAX_VALUES = 10000 }; // in the default of a struct, list or map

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
    const char *crs, *edges; // as a geometry or geography states them, or NULL
} Type;

struct Field {
    int32_t id;
    const char *name;
    bool required;
    Type type;
    const char *doc;              // or NULL
    const Value *initial_default; // or NULL
};

// A field at any depth, with its place in the schema.
typedef struct SchemaColumn {
    const Field *field;
    const char *path;                  // "location.latitude", "tags.element"
    const struct SchemaColumn *parent; // NULL at the top level
    size_t position;                   // among its parent's fields
    bool repeated;                     // somewhere inside a list or map
} SchemaColumn;

// Made by the functions below, which fill in the indexes.
typedef struct {
    int32_t id;
    Type root;                   // a struct
    const SchemaColumn *columns; // every field, depth first, each before its children
    size_t column_count;
    const SchemaColumn *const *by_id; // the same, in order of id
    const struct SchemaName *by_name; // private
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

static inline bool type_is_spatial(const Type *type) {
    return type->kind == TYPE_GEOMETRY || type->kind == TYPE_GEOGRAPHY;
}

// The fewest bytes that hold every unscaled value of this precision.
static inline int32_t decimal_width_bytes(int32_t precision) {
    // log2(10) = 3.3219..., and one bit more for the sign.
    return (precision * 33220 / 10000 + 1 + 1 + 7) / 8;
}

// Results point only into `arena`. Malformed input gives SINTER_CORRUPT, an unknown type SINTER_UNSUPPORTED.
MUST_USE Status schema_from_json(Arena *arena, const json_t *json, Schema *out, Error *err);
MUST_USE Status name_mapping_parse(Arena *arena, const char *text, const NameMapping **out, Error *err);

// The same from JSON text.
MUST_USE Status schema_parse(Arena *arena, const char *text, Schema *out, Error *err);
// Borrows `fields`. Refuses an id that is used twice.
MUST_USE Status schema_from_fields(Arena *arena, int32_t id, const Field *fields, size_t count, Schema *out,
                                   Error *err);
// The top-level columns with these ids or holding them, in the order first named. Borrows from `schema`.
MUST_USE Status schema_project(Arena *arena, const Schema *schema, const int32_t *field_ids, size_t count,
                               Schema *out, Error *err);
// A new reference. It has what a Schema keeps: no identifier fields, write defaults or nested defaults.
json_t *schema_to_json(const Schema *schema);

// NULL if there is none.
const SchemaColumn *schema_find_id(const Schema *schema, int32_t field_id);
// By dotted path: exactly, or else ignoring case if only one column then fits. Otherwise SINTER_INVALID,
// suggesting the nearest name.
MUST_USE Status schema_find_name(const Schema *schema, const char *path, const SchemaColumn **out,
                                 Error *err);
// The same for a path typed as `depth` names, which tells a column named "a.b" from the field b of a.
MUST_USE Status schema_find_path(const Schema *schema, const char *path, size_t depth,
                                 const SchemaColumn **out, Error *err);
// Whether any column has this dotted path, ignoring case.
bool schema_has_name(const Schema *schema, const char *path);

// A primitive type that takes no parameters.
Type type_of(TypeKind kind);
// A primitive type by its name in any letter case: "long", "decimal(9,2)", "fixed[16]".
MUST_USE Status type_parse(Arena *arena, const char *name, Type *out, Error *err);
