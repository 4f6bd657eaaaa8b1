// format/avro/schema.h: Avro schemas as trees in an arena. No I/O or shared state; any thread may call.
#pragma once
#include "base/base.h"

enum { AVRO_NO_ID = -1, AVRO_MAX_DEPTH = 200, AVRO_MAX_SCHEMA_BYTES = 4 << 20 };

typedef enum {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES,
    AVRO_STRING,
    AVRO_FIXED,
    AVRO_ENUM,
    AVRO_RECORD,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_UNION,
} AvroKind;

typedef struct AvroType AvroType;

typedef struct {
    const char *name; // NULL but in a record
    int32_t id;       // Iceberg's "field-id", "element-id" or "value-id"; or AVRO_NO_ID
    const AvroType *type;
    const char *unescaped_name; // or NULL
} AvroField;

struct AvroType {
    AvroKind kind;
    const char *logical_type; // "" if it has none
    size_t size_bytes;        // fixed
    const AvroField *fields;  // a record's fields; a union's branches; an array's or map's one item
    size_t field_count;
    size_t weight, height; // nodes and levels with named types written out, which bound the work on a value
    size_t empty_parts;    // nulls and the like, of which a value has no bytes
    int32_t precision, scale; // decimal
    bool is_utc;              // timestamp
    int32_t key_id;           // map
    const Str *symbols;       // enum
    size_t symbol_count;
};

// Recursive types are refused, as Iceberg has none.
MUST_USE Status avro_schema_parse(Arena *arena, Str json, const AvroType **out, Error *err);

// T, for the union of null and T; any other type as it is.
const AvroType *avro_without_null(const AvroType *type);

// A field that a reader wants.
typedef struct {
    int32_t id;
    const char *name;
    const char *old_name; // or NULL
    bool required;
} AvroWanted;

// A copy of `record` in which fields that lack ids have those of their `wanted` namesakes, so that a reader
// need only look at ids. SINTER_CORRUPT if a required field is missing, or a wanted one is repeated.
MUST_USE Status avro_bind(Arena *arena, const AvroType *record, const AvroWanted *wanted, size_t count,
                          const AvroType **out, Error *err);
// NULL if there is none.
const AvroField *avro_find_field(const AvroType *record, int32_t id);

// Appends `name` with the characters that Avro forbids escaped, as Java escapes them.
void avro_append_name(GString *out, const char *name);
