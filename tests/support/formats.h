// support/formats.h: schemas, specs and values from short text, for tests and fuzzers. Bad text aborts.
#pragma once
#include "format/partition.h"

// Optional columns with ids from 1: "id long; price decimal(9, 2)".
const Schema *schema_of(Arena *arena, const char *columns);
// Spec 0, with fields named p0, p1 and so on: "bucket[4] id; day at".
const PartitionSpec *spec_of(Arena *arena, const Schema *schema, const char *fields);
Type type_named(Arena *arena, const char *name);
// NULL gives a null.
Value value_of(Arena *arena, const Type *type, const char *text);
const char *text_of(Arena *arena, const Type *type, const Value *value);
// The single-value form, in `arena`; absent for a null.
Str bytes_of(Arena *arena, const Type *type, Value value);
// JSON written with ' for ", which C strings make hard to read.
const char *json_from_quotes(Arena *arena, const char *text);
