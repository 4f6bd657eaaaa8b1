#include "format/parquet/page_compressor.h"

#include "format/zstd/frame.h"

enum { PAGES_BETWEEN_PROBES = 32, SMALLEST_PROBE_BYTES = 2048 };
#define TOLERANCE 1.015
#define LARGEST_SPARED_SHARE 0.25

typedef enum { METHOD_LIBRARY, METHOD_NARROW, METHOD_CHANGES } Method;

static MUST_USE Status compress_with_library(PageCompressor *compressor, Str page, Error *err) {
    const WriteOptions *options = compressor->options;
    compressor->compressed.size = 0;
    return codec_compress(compressor->codecs, options->codec, options->level, page, &compressor->compressed,
                          err);
}

// If the least and the greatest share their high bytes, so do those between.
static unsigned count_varying_bytes(const PageCompressor *compressor, FrameContent content) {
    if (content.integer_count == 0)
        return 8;
    const uint8_t *integers = content.bytes.data + content.bytes.size - 8 * content.integer_count;
    IntegerRange range = compressor->kernels->range_64(integers, NULL, content.integer_count);
    return 8 - (unsigned)__builtin_clzll((uint64_t)(range.min ^ range.max) | 1) / 8;
}

static MUST_USE Status make_frame(Method method, FrameContent content, unsigned varying_bytes, Buffer *out,
                                  Error *err) {
    size_t scratch_bytes = method == METHOD_CHANGES ? ZSTD_FRAME_CHANGES_SCRATCH_BYTES : 0;
    TRY(buffer_reset(out, zstd_frame_room(content.bytes.size) + scratch_bytes, err));
    uint8_t *end = method == METHOD_CHANGES ? zstd_frame_changes(content, out->data)
                                            : zstd_frame_narrow(content, varying_bytes, out->data);
    out->size = (size_t)(end - out->data);
    return SINTER_OK;
}

// Leaves the page compressed by the quickest method that is good enough.
static MUST_USE Status probe(PageCompressor *compressor, FrameContent content, unsigned varying_bytes,
                             uint8_t *method, Error *err) {
    TRY(compress_with_library(compressor, content.bytes, err));
    double size = (double)compressor->compressed.size;
    double spare =
        MIN(compressor->spare_bytes_per_integer * (double)content.integer_count, size * LARGEST_SPARED_SHARE);
    for (*method = METHOD_NARROW; *method <= (content.integer_count ? METHOD_CHANGES : METHOD_NARROW);
         ++*method) {
        TRY(make_frame(*method, content, varying_bytes, &compressor->rival, err));
        if ((double)compressor->rival.size <=
            MAX(size * TOLERANCE, *method == METHOD_CHANGES ? size + spare : 0)) {
            Buffer library = compressor->compressed;
            compressor->compressed = compressor->rival;
            compressor->rival = library;
            return SINTER_OK;
        }
    }
    *method = METHOD_LIBRARY;
    return SINTER_OK;
}

static MUST_USE Status compress_zstd(PageCompressor *compressor, PageContent kind, FrameContent content,
                                     Error *err) {
    __auto_type habit = &compressor->habit.of[kind];
    bool is_due = habit->pages_left == 0;
    unsigned varying_bytes = is_due || habit->method == METHOD_NARROW
                                 ? count_varying_bytes(compressor, content)
                                 : habit->varying_bytes;
    if (is_due || varying_bytes != habit->varying_bytes) {
        habit->pages_left = PAGES_BETWEEN_PROBES;
        habit->varying_bytes = (uint8_t)varying_bytes;
        return probe(compressor, content, varying_bytes, &habit->method, err);
    }
    habit->pages_left--;
    if (habit->method == METHOD_LIBRARY || (habit->method == METHOD_CHANGES && content.integer_count == 0))
        return compress_with_library(compressor, content.bytes, err);
    return make_frame(habit->method, content, varying_bytes, &compressor->compressed, err);
}

Status page_compress(PageCompressor *compressor, PageContent content, Str page, size_t integer_count,
                     Str *out, Error *err) {
    Codec codec = compressor->options->codec;
    *out = page;
    if (codec == CODEC_NONE)
        return SINTER_OK;
    if (codec == CODEC_ZSTD && !compressor->no_shortcuts && page.size >= SMALLEST_PROBE_BYTES &&
        page.size <= ZSTD_FRAME_MOST_BYTES)
        TRY(compress_zstd(compressor, content, (FrameContent){page, integer_count}, err));
    else
        TRY(compress_with_library(compressor, page, err));
    *out = buffer_str(&compressor->compressed);
    return SINTER_OK;
}
