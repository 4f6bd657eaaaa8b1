#include "format/parquet/page_compressor.h"

#include "format/zstd_frame.h"

enum { PAGES_BETWEEN_PROBES = 32, SMALLEST_PROBE_BYTES = 2048 };
#define DIRECT_TOLERANCE 1.015

static MUST_USE Status compress_directly(PageCompressor *compressor, DirectContent content, Error *err) {
    Buffer *out = &compressor->compressed;
    TRY(buffer_reset(out, zstd_frame_room(content.bytes.size), err));
    out->size = (size_t)(zstd_frame_direct(content, out->data) - out->data);
    return SINTER_OK;
}

static MUST_USE Status compress_with_library(PageCompressor *compressor, Str page, Error *err) {
    const WriteOptions *options = compressor->options;
    compressor->compressed.size = 0;
    return codec_compress(compressor->codecs, options->codec, options->level, page, &compressor->compressed,
                          err);
}

static MUST_USE Status compress_zstd(PageCompressor *compressor, PageContent kind, DirectContent content,
                                     Error *err) {
    __auto_type habit = &compressor->habit.direct[kind];
    if (habit->pages_left && habit->varying_bytes == content.varying_bytes) {
        habit->pages_left--;
        return compress_directly(compressor, content, err);
    }
    TRY(compress_with_library(compressor, content.bytes, err));
    bool is_as_good =
        (double)zstd_frame_direct_bytes(content) <= (double)compressor->compressed.size * DIRECT_TOLERANCE;
    habit->pages_left = is_as_good ? PAGES_BETWEEN_PROBES : 0;
    habit->varying_bytes = (uint8_t)content.varying_bytes;
    return is_as_good ? compress_directly(compressor, content, err) : SINTER_OK;
}

Status page_compress(PageCompressor *compressor, PageContent content, Str page, size_t integer_count,
                     Str *out, Error *err) {
    Codec codec = compressor->options->codec;
    *out = page;
    if (codec == CODEC_NONE)
        return SINTER_OK;
    if (codec == CODEC_ZSTD && !compressor->no_shortcuts && page.size >= SMALLEST_PROBE_BYTES &&
        page.size <= ZSTD_FRAME_MOST_BYTES)
        TRY(compress_zstd(compressor, content, zstd_frame_examine(page, integer_count), err));
    else
        TRY(compress_with_library(compressor, page, err));
    *out = buffer_str(&compressor->compressed);
    return SINTER_OK;
}
