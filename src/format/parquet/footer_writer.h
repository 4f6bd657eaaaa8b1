// format/parquet/footer_writer.h: collects what a file's page indexes and footer will say, while its row
// groups are written. One thread at a time.
#pragma once
#include "format/parquet/encoded_chunk.h"
#include "format/parquet/options.h"

typedef struct {
    const Layout *layout;
    const WriteOptions *options;
    Buffer row_groups;                               // WrittenRowGroup
    Buffer chunks;                                   // private
    Buffer metadata, column_indexes, offset_indexes; // encoded, chunk after chunk
} FooterWriter;

typedef struct {
    int64_t start_bytes, row_count, compressed_bytes, uncompressed_bytes;
} WrittenRowGroup;

FooterWriter footer_writer_make(Budget *budget, const Layout *layout, const WriteOptions *options);
void footer_writer_clear(FooterWriter *footer);

// The chunks lie one after another from `start_bytes`, and their Bloom filters after them all.
MUST_USE Status footer_writer_add(FooterWriter *footer, const EncodedChunk *chunks, int64_t start_bytes,
                                  Error *err);
// Appends the footer, its length and the closing magic to `out`, for a file in which `column_indexes`
// start at `indexes_start_bytes` and `offset_indexes` follow them.
MUST_USE Status footer_writer_finish(const FooterWriter *footer, int64_t indexes_start_bytes, Buffer *out,
                                     Error *err);
