#include "format/parquet/footer_writer.h"

#include "format/parquet/page.h"
#include "format/parquet/schema_writer.h"
#include "format/parquet/statistics.h"

// Where a chunk's parts end in the footer's buffers.
typedef struct {
    size_t metadata, column_index, offset_index;
} ChunkEnds;

FooterWriter footer_writer_make(Budget *budget, const Layout *layout, const WriteOptions *options) {
    Buffer empty = {.budget = budget};
    return (FooterWriter){layout, options, empty, empty, empty, empty, empty};
}

void footer_writer_clear(FooterWriter *footer) {
    buffer_free(&footer->row_groups);
    buffer_free(&footer->chunks);
    buffer_free(&footer->metadata);
    buffer_free(&footer->column_indexes);
    buffer_free(&footer->offset_indexes);
}

static void put_page_count(ThriftWriter *out, PageType type, Encoding encoding, int64_t count) {
    if (count == 0)
        return;
    thrift_begin(out, THRIFT_ITEM);
    thrift_put_i32(out, 1, type);
    thrift_put_i32(out, 2, encoding);
    thrift_put_i32(out, 3, count);
    thrift_end(out);
}

static MUST_USE Status put_metadata(FooterWriter *footer, size_t leaf_index, const EncodedChunk *chunk,
                                    int64_t start_bytes, int64_t bloom_start_bytes, Error *err) {
    const Leaf *leaf = &footer->layout->leaves[leaf_index];
    bool has_dictionary = chunk->dictionary_page.size;
    ThriftWriter writer = {.out = &footer->metadata, .err = err}, *out = &writer;
    thrift_begin(out, THRIFT_ITEM);
    thrift_put_i32(out, 1, leaf->physical);
    thrift_put_list(out, 2, THRIFT_I32, 2 + has_dictionary);
    thrift_put_i32(out, THRIFT_ITEM, ENCODING_PLAIN);
    thrift_put_i32(out, THRIFT_ITEM, ENCODING_RLE);
    if (has_dictionary)
        thrift_put_i32(out, THRIFT_ITEM, ENCODING_RLE_DICTIONARY);
    schema_write_path(out, 3, leaf);
    thrift_put_i32(out, 4, footer->options->codec);
    thrift_put_i64(out, 5, chunk->level_count);
    thrift_put_i64(out, 6, chunk->uncompressed_bytes);
    thrift_put_i64(out, 7, (int64_t)encoded_chunk_bytes(chunk));
    thrift_put_i64(out, 9, start_bytes + (int64_t)chunk->dictionary_page.size);
    if (has_dictionary)
        thrift_put_i64(out, 11, start_bytes);
    if (footer->options->leaves[leaf_index].statistics)
        statistics_write(out, 12, leaf, &chunk->bounds, chunk->null_count);
    thrift_put_list(out, 13, THRIFT_STRUCT,
                    (size_t)has_dictionary + !!chunk->index_pages + !!chunk->plain_pages);
    put_page_count(out, PAGE_DICTIONARY, ENCODING_PLAIN, has_dictionary);
    put_page_count(out, PAGE_DATA, ENCODING_RLE_DICTIONARY, chunk->index_pages);
    put_page_count(out, PAGE_DATA, ENCODING_PLAIN, chunk->plain_pages);
    if (chunk->bloom_filter.size) {
        thrift_put_i64(out, 14, bloom_start_bytes);
        thrift_put_i32(out, 15, (int64_t)chunk->bloom_filter.size);
    }
    return writer.status; // the struct is ended where it is used
}

static MUST_USE Status put_offset_index(FooterWriter *footer, const EncodedChunk *chunk, int64_t start_bytes,
                                        Error *err) {
    const PageLocation *pages = (const PageLocation *)chunk->locations.data;
    size_t count = chunk->locations.size / sizeof *pages;
    int64_t offset_bytes = start_bytes + (int64_t)chunk->dictionary_page.size;
    ThriftWriter out = {.out = &footer->offset_indexes, .err = err};
    thrift_begin(&out, THRIFT_ITEM);
    thrift_put_list(&out, 1, THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; offset_bytes += (int64_t)pages[i++].size_bytes) {
        thrift_begin(&out, THRIFT_ITEM);
        thrift_put_i64(&out, 1, offset_bytes);
        thrift_put_i32(&out, 2, (int64_t)pages[i].size_bytes);
        thrift_put_i64(&out, 3, pages[i].first_row);
        thrift_end(&out);
    }
    thrift_end(&out);
    return out.status;
}

Status footer_writer_add(FooterWriter *footer, const EncodedChunk *chunks, int64_t start_bytes, Error *err) {
    WrittenRowGroup row_group = {start_bytes, chunks[0].row_count};
    for (size_t i = 0; i < footer->layout->leaf_count; i++) {
        row_group.compressed_bytes += (int64_t)encoded_chunk_bytes(&chunks[i]);
        row_group.uncompressed_bytes += chunks[i].uncompressed_bytes;
    }
    int64_t bloom_start_bytes = start_bytes + row_group.compressed_bytes;
    for (size_t i = 0; i < footer->layout->leaf_count; i++) {
        const EncodedChunk *chunk = &chunks[i];
        TRY(put_metadata(footer, i, chunk, start_bytes, bloom_start_bytes, err));
        TRY(put_offset_index(footer, chunk, start_bytes, err));
        TRY(buffer_append(&footer->column_indexes, chunk->column_index.data, chunk->column_index.size, err));
        ChunkEnds ends = {footer->metadata.size, footer->column_indexes.size, footer->offset_indexes.size};
        TRY(buffer_append(&footer->chunks, &ends, sizeof ends, err));
        start_bytes += (int64_t)encoded_chunk_bytes(chunk);
        bloom_start_bytes += (int64_t)chunk->bloom_filter.size;
    }
    return buffer_append(&footer->row_groups, &row_group, sizeof row_group, err);
}

static void put_chunk(ThriftWriter *out, const FooterWriter *footer, size_t index,
                      int64_t indexes_start_bytes) {
    const ChunkEnds *all = (const ChunkEnds *)footer->chunks.data;
    ChunkEnds starts = index ? all[index - 1] : (ChunkEnds){0}, ends = all[index];
    thrift_begin(out, THRIFT_ITEM);
    thrift_put_i64(out, 2, 0); // a deprecated offset, which the format asks to be 0
    thrift_begin(out, 3);
    thrift_put_encoded(out, (Str){footer->metadata.data + starts.metadata, ends.metadata - starts.metadata});
    thrift_end(out);
    thrift_put_i64(out, 4,
                   indexes_start_bytes + (int64_t)(footer->column_indexes.size + starts.offset_index));
    thrift_put_i32(out, 5, (int64_t)(ends.offset_index - starts.offset_index));
    if (ends.column_index > starts.column_index) {
        thrift_put_i64(out, 6, indexes_start_bytes + (int64_t)starts.column_index);
        thrift_put_i32(out, 7, (int64_t)(ends.column_index - starts.column_index));
    }
    thrift_end(out);
}

static void put_row_groups(ThriftWriter *out, const FooterWriter *footer, int64_t indexes_start_bytes) {
    const WrittenRowGroup *row_groups = (const WrittenRowGroup *)footer->row_groups.data;
    size_t count = footer->row_groups.size / sizeof *row_groups, leaf_count = footer->layout->leaf_count;
    int64_t row_count = 0;
    for (size_t i = 0; i < count; i++)
        row_count += row_groups[i].row_count;
    thrift_put_i64(out, 3, row_count);
    thrift_put_list(out, 4, THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        thrift_begin(out, THRIFT_ITEM);
        thrift_put_list(out, 1, THRIFT_STRUCT, leaf_count);
        for (size_t leaf = 0; leaf < leaf_count; leaf++)
            put_chunk(out, footer, i * leaf_count + leaf, indexes_start_bytes);
        thrift_put_i64(out, 2, row_groups[i].uncompressed_bytes);
        thrift_put_i64(out, 3, row_groups[i].row_count);
        thrift_put_i64(out, 5, row_groups[i].start_bytes);
        thrift_put_i64(out, 6, row_groups[i].compressed_bytes);
        if (count <= INT16_MAX)
            thrift_put_i16(out, 7, (int64_t)i);
        thrift_end(out);
    }
}

Status footer_writer_finish(const FooterWriter *footer, int64_t indexes_start_bytes, Buffer *out,
                            Error *err) {
    size_t start = out->size;
    ThriftWriter writer = {.out = out, .err = err};
    thrift_begin(&writer, THRIFT_ITEM);
    thrift_put_i32(&writer, 1, 1);
    schema_write(&writer, 2, footer->layout);
    put_row_groups(&writer, footer, indexes_start_bytes);
    if (footer->options->schema_json.size) {
        thrift_put_list(&writer, 5, THRIFT_STRUCT, 1);
        thrift_begin(&writer, THRIFT_ITEM);
        thrift_put_binary(&writer, 1, str_of("iceberg.schema"));
        thrift_put_binary(&writer, 2, footer->options->schema_json);
        thrift_end(&writer);
    }
    thrift_put_binary(&writer, 6, str_of("sinter version " SINTER_VERSION));
    thrift_put_list(&writer, 7, THRIFT_STRUCT, footer->layout->leaf_count);
    for (size_t i = 0; i < footer->layout->leaf_count; i++)
        thrift_put_choice(&writer, THRIFT_ITEM, 1); // bounds follow the type's own order
    thrift_end(&writer);
    TRY(writer.status);
    if (out->size - start > INT32_MAX)
        return FAIL(err, SINTER_UNSUPPORTED, "the footer would pass Parquet's limit of 2 GB");
    TRY(buffer_append(out, &(uint32_t){(uint32_t)(out->size - start)}, sizeof(uint32_t), err));
    return buffer_append(out, "PAR1", 4, err);
}
