// format/avro/values.h: primitive Iceberg values in Avro. No I/O or shared state; any thread may call.
#pragma once
#include "format/avro/decode.h"
#include "format/value.h"

// Reads a value written as `written`, which may be from before a promotion to `type`. Bytes are copied.
Value avro_read_value(AvroCursor *in, const AvroType *written, const Type *type, Arena *arena);

// Whether the value is within what avro_primitive_schema can hold.
bool avro_value_fits(const Type *type, const Value *value);
// The value must fit, and not be null.
void avro_put_value(GString *out, const Type *type, const Value *value);
