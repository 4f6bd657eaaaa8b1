// format/parquet/decode.h: the values of a page, in any encoding but a dictionary's indices.
// Any thread may call; a Decoder belongs to one at a time.
#pragma once
#include "format/parquet/file_schema.h"
#include "format/parquet/kernels.h"
#include "format/parquet/page.h"
#include "format/parquet/values.h"

typedef struct {
    ValuesBuffer values;
    Buffer lengths, prefixes;
} Decoder;

Decoder decoder_make(Budget *budget);
void decoder_clear(Decoder *decoder);

// `out` points into `bytes` or `decoder`. `bytes` needs slack after it.
MUST_USE Status decode_values(Decoder *decoder, const FileColumn *column, Encoding encoding, Str bytes,
                              size_t count, Values *out, Error *err);
