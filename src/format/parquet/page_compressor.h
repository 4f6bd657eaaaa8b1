// format/parquet/page_compressor.h: compresses pages with the table's codec. With Zstandard, a page that the
// library did not shrink more than a direct frame would (zstd_frame.h) lets the next few like it skip the
// library. One thread at a time.
#pragma once
#include "format/parquet/options.h"

typedef enum { HOLDS_PLAIN, HOLDS_INDICES, HOLDS_DICTIONARY, PAGE_CONTENT_COUNT } PageContent;

// What the last pages of a leaf have shown. Zeroed, nothing.
typedef struct {
    struct {
        uint8_t pages_left, varying_bytes;
    } direct[PAGE_CONTENT_COUNT];
} CompressionHabit;

typedef struct {
    Codecs *codecs;
    const WriteOptions *options;
    bool no_shortcuts;
    CompressionHabit habit;
    Buffer compressed;
} PageCompressor;

// `page` ends with `integer_count` PLAIN 8-byte integers. `out` is valid until the next call.
MUST_USE Status page_compress(PageCompressor *compressor, PageContent content, Str page, size_t integer_count,
                              Str *out, Error *err);
