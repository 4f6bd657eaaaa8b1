// format/partition.h: partition specs and tuples. A tuple is an array with one Value for each field of its
// spec, of that field's `type`. No I/O or shared state; any thread may call.
#pragma once
#include "format/transform.h"

enum { PARTITION_MAX_FIELDS = 1000 };
enum { FIRST_PARTITION_FIELD_ID = 1000 }; // version 1 may leave ids out, and numbers its fields from here

typedef struct {
    int32_t source_id, field_id;
    const char *name;
    Transform transform;
    Type source_type; // the column's latest type; TYPE_UNKNOWN if no schema has it any more
    // Of the values. If that cannot be told it is TYPE_UNKNOWN, and they are their bytes in Avro, which still
    // tell which partition a delete file belongs to.
    Type type;
} PartitionField;

typedef struct {
    int32_t id;
    const PartitionField *fields;
    size_t field_count;
    const Schema *schema; // for manifests' headers: the current one, or the latest with all the sources
} PartitionSpec;

// `json` is an element of "partition-specs", or version 1's bare list of fields, which is spec 0. A source
// column is looked for in `current`, then in the `schemas` from the highest id down. Borrows the schemas.
MUST_USE Status partition_spec_from_json(Arena *arena, const json_t *json, const Schema *current,
                                         const Schema *schemas, size_t schema_count, PartitionSpec *out,
                                         Error *err);
// The list of fields, as a new reference.
json_t *partition_fields_to_json(const PartitionSpec *spec);

// True if it has no fields but `void` ones.
bool partition_spec_is_unpartitioned(const PartitionSpec *spec);
// SINTER_UNSUPPORTED, naming the field, if a transform or a value's type is unknown. The tuples of such a
// spec do not tell its partitions apart, and nothing may be written under it.
MUST_USE Status partition_spec_check_writable(const PartitionSpec *spec, Error *err);

int partition_compare(const PartitionSpec *spec, const Value *a, const Value *b);
bool partition_equal(const PartitionSpec *spec, const Value *a, const Value *b);
uint64_t partition_hash(const PartitionSpec *spec, const Value *tuple); // covers the spec's id
const Value *partition_copy(Arena *arena, const PartitionSpec *spec, const Value *tuple);

// The folders that Java would put a file in: "day=2024-01-31/city=S%C3%A3o+Paulo"; "" with no fields.
const char *partition_path(Arena *arena, const PartitionSpec *spec, const Value *tuple);
// The same unescaped, for people.
const char *partition_label(Arena *arena, const PartitionSpec *spec, const Value *tuple);
// Appends the values of the identity fields, borrowing their bytes.
void partition_constants(Arena *arena, const PartitionSpec *spec, const Value *tuple, ConstantColumns *out);
