// format/parquet/page_writer.h: turns batches into the version 1 pages of a chunk, each starting a row, and
// keeps their statistics. It decides nothing but where pages end. One thread at a time.
#pragma once
#include "format/parquet/encoded_chunk.h"
#include "format/parquet/page_compressor.h"
#include "format/parquet/statistics.h"
#include "format/zstd/recoder.h"

// What PLAIN pages that were compressed here came to.
typedef struct {
    size_t value_count, uncompressed_bytes, stored_bytes;
} PlainCost;

typedef struct {
    PageCompressor compressor;
    const Kernels *kernels;
    const WriteOptions *options;
    const Leaf *leaf;
    EncodedChunk *chunk;
    ColumnIndex index;
    BoundsFinder finder;
    PlainCost last_full_page; // zeros until there is one

    // The open page.
    bool has_indices;
    size_t level_count, value_count, row_count;
    uint32_t largest_index;
    Buffer rep, def; // `def` stays empty until there is a null
    Buffer values;   // after some room: PLAIN, with a byte for a boolean; or indices
    Bounds bounds;
    Buffer body, spliced, pieces;
    Recoder recoder;
} PageWriter;

PageWriter page_writer_make(Budget *budget, Codecs *codecs);
void page_writer_clear(PageWriter *writer);
// Empties `chunk`, and starts to fill it.
void page_writer_start(PageWriter *writer, const WriteOptions *options, const Leaf *leaf,
                       EncodedChunk *chunk);

// How the values of a batch become indices into the chunk's dictionary.
typedef struct {
    const uint32_t *indices; // one for each value
    const uint32_t *remap;   // what each index becomes; NULL to keep them
    size_t dictionary_count;
} Indexing;

// Adds the batch as PLAIN, or as indices if there is an `indexing`. A change between the two, like a copied
// page, must come at the start of a row. With `is_sample`, stops once there is a `last_full_page`.
MUST_USE Status page_writer_add(PageWriter *writer, const LeafBatch *batch, const Indexing *indexing,
                                bool is_sample, Error *err);
// Adds the batch as the page it was stored in, compressed again if its codec is another, provided that it
// takes at most `most_bytes`; says whether it did.
MUST_USE Status page_writer_copy(PageWriter *writer, const LeafBatch *batch, size_t most_bytes, bool *copied,
                                 Error *err);
// The same for a batch of byte arrays that is mostly long stretches of `earlier`: the Zstandard frame of its
// dictionary, or of its sifted page. It becomes a PLAIN page with that frame's matches.
MUST_USE Status page_writer_recode(PageWriter *writer, const LeafBatch *batch, Str earlier, size_t most_bytes,
                                   bool *added, Error *err);
MUST_USE Status page_writer_end_page(PageWriter *writer, Error *err);
// `stored` is optional: the same entries, already compressed.
MUST_USE Status page_writer_put_dictionary(PageWriter *writer, const Values *entries, const Stored *stored,
                                           Error *err);

static inline size_t page_writer_page_count(const PageWriter *writer) {
    return writer->index.page_count;
}

// What a page adds to the file besides its body: its header and its entries in the two indexes.
size_t page_writer_overhead_bytes(const Leaf *leaf);
