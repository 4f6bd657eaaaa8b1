// format/parquet/page_compressor.h: compresses pages with the table's codec. With Zstandard, now and then a
// page is also made into the frames of zstd/frame.h, which take a fraction of the time; if one is about as
// small as the library's, the next pages are written that way alone. One thread at a time.
#pragma once
#include "format/parquet/kernels.h"
#include "format/parquet/options.h"

typedef enum { HOLDS_PLAIN, HOLDS_INDICES, HOLDS_DICTIONARY, PAGE_CONTENT_COUNT } PageContent;

// What the last pages of a leaf have shown. Zeroed, nothing.
typedef struct {
    struct {
        uint8_t pages_left, method, varying_bytes;
    } of[PAGE_CONTENT_COUNT];
    uint8_t recodings_to_pass; // since one gave too large a page
} CompressionHabit;

typedef struct {
    Codecs *codecs;
    const Kernels *kernels;
    const WriteOptions *options;
    bool no_shortcuts;
    double spare_bytes_per_integer; // that the row group as a whole can afford for the sake of time
    CompressionHabit habit;
    Buffer compressed, rival;
} PageCompressor;

// `page` ends with `integer_count` PLAIN 8-byte integers. `out` is valid until the next call.
MUST_USE Status page_compress(PageCompressor *compressor, PageContent content, Str page, size_t integer_count,
                              Str *out, Error *err);
