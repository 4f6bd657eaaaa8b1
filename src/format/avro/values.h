// format/avro/values.h: primitive Iceberg values in Avro. No I/O or shared state; any thread may call.
#pragma once
#include "format/avro/decode.h"
#include "format/value.h"

// Reads a value written as `written`, which may be from before a promotion to `type`. Bytes are copied.
Value avro_read_value(AvroCursor *in, const AvroType *written, const Type *type, Arena *arena);

// Appends the schema text for `type`. `id` makes the name of a fixed unique.
void avro_append_type(GString *out, const Type *type, int32_t id);
// Whether the value is within what that schema can hold.
bool avro_value_fits(const Type *type, const Value *value);
// The value must fit, and not be null.
void avro_put_value(GString *out, const Type *type, const Value *value);
