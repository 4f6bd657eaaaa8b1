// format/avro/data_schema.h: the schema of an Avro file of rows, to and from Iceberg's. Any thread may call.
#pragma once
#include "format/avro/schema.h"
#include "format/parquet/layout.h"

// What a union holds besides null, or `type` itself if it is no union. NULL if it holds several such things.
const AvroType *avro_content_of(const AvroType *type);
// What a value of this type is multiplied by to count in its Iceberg type's unit.
int64_t avro_unit_factor(const AvroType *type);
// The record of a key and a value, if this is an array that stands for a map. Otherwise NULL.
const AvroType *avro_map_entry(const AvroType *type);

// It has a field for each of the record's, in order. One without an id is given a negative one. A variant is
// the struct of its two parts. A union of several types is SINTER_UNSUPPORTED.
MUST_USE Status avro_data_layout(Arena *arena, const AvroType *record, const Layout **out, Error *err);

// How a value of this type is written, here and in manifests, as a new reference.
json_t *avro_primitive_schema(const Type *type, int32_t field_id);
// The schema that Iceberg prescribes, as JSON. Fields that have no leaf are left out. Names that are the same
// once escaped are SINTER_UNSUPPORTED.
MUST_USE Status avro_data_schema(Arena *arena, const Layout *layout, const char **out, Error *err);
