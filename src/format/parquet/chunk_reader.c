#include "format/parquet/chunk_reader.h"

#include "format/parquet/rle.h"

enum { MOST_JOINED_LEVELS = 1 << 20, ENTRIES_PER_REPEAT = 8 };

// A data page, decompressed and cut into its parts.
typedef struct {
    Str rep, def, values;
    Stored stored; // what could be copied, if the values turn out to fill their part exactly
} PageParts;

ChunkReader chunk_reader_make(Budget *budget, Codecs *codecs) {
    Buffer empty = {.budget = budget};
    return (ChunkReader){.codecs = codecs,
                         .kernels = kernels_best(),
                         .pages.window = empty,
                         .dictionary_copy = empty,
                         .dictionary_page = empty,
                         .dictionary_decoder = decoder_make(budget),
                         .decoder = decoder_make(budget),
                         .page = empty,
                         .def = empty,
                         .rep = empty,
                         .indices = empty};
}

void chunk_reader_clear(ChunkReader *reader) {
    Buffer *buffers[] = {&reader->pages.window,
                         &reader->dictionary_copy,
                         &reader->dictionary_page,
                         &reader->page,
                         &reader->def,
                         &reader->rep,
                         &reader->indices};
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
        buffer_free(buffers[i]);
    decoder_clear(&reader->dictionary_decoder);
    decoder_clear(&reader->decoder);
}

// `stored->plain` has only its size before.
static MUST_USE Status inflate(ChunkReader *reader, Stored *stored, Buffer *buffer, Str *out, Error *err) {
    if (stored->codec == CODEC_NONE)
        REQUIRE(stored->bytes.size == stored->plain.size, "corrupt page header: its two sizes differ");
    else
        TRY(codec_decompress(reader->codecs, stored->codec, stored->bytes, stored->plain.size, buffer, err));
    *out = stored->plain = stored->codec == CODEC_NONE ? stored->bytes : buffer_str(buffer);
    return SINTER_OK;
}

static bool fills(const ChunkReader *reader, const Values *values, Str bytes) {
    return reader->column->physical != PHYSICAL_BOOLEAN && values_bytes(values).size == bytes.size;
}

static MUST_USE Status read_dictionary(ChunkReader *reader, const PageHeader *header, Error *err) {
    REQUIRE(header->encoding == ENCODING_PLAIN || header->encoding == ENCODING_PLAIN_DICTIONARY,
            "corrupt dictionary: its encoding is number %d", (int)header->encoding);
    Stored stored = {STORED_VALUES, reader->pages.chunk->codec, .plain.size = header->uncompressed_bytes};
    TRY(page_reader_take(&reader->pages, header, &stored.bytes, err));
    if (reader->pages.window.size) {
        reader->dictionary_copy.size = 0;
        TRY(buffer_append(&reader->dictionary_copy, stored.bytes.data, stored.bytes.size, err));
        stored.bytes = buffer_str(&reader->dictionary_copy);
    }
    Str bytes;
    TRY(inflate(reader, &stored, &reader->dictionary_page, &bytes, err));
    TRY(decode_values(&reader->dictionary_decoder, reader->column, ENCODING_PLAIN, bytes, header->count,
                      &reader->dictionary, err));
    reader->stored_dictionary = fills(reader, &reader->dictionary, bytes) ? stored : (Stored){0};
    reader->has_dictionary = true;
    reader->dictionary_id++;
    return SINTER_OK;
}

// The header of the next data page that has any levels.
static MUST_USE Status peek_data_page(ChunkReader *reader, PageHeader *header, Error *err) {
    for (;; page_reader_skip(&reader->pages, header)) {
        TRY(page_reader_peek(&reader->pages, header, err));
        REQUIRE(header->type != PAGE_DICTIONARY, "corrupt chunk: a dictionary is not its first page");
        if ((header->type == PAGE_DATA || header->type == PAGE_DATA_V2) && header->count)
            break;
    }
    REQUIRE((int64_t)header->count <= reader->pages.chunk->level_count - reader->levels_read,
            "corrupt chunk: its pages have more values than the footer records");
    return SINTER_OK;
}

Status chunk_reader_skip(ChunkReader *reader, int64_t row, Error *err) {
    while (reader->column->max_rep == 0) { // a level is a row, so the headers say enough
        PageHeader header;
        TRY(peek_data_page(reader, &header, err));
        if (reader->rows_read + (int64_t)header.count > row)
            break;
        page_reader_skip(&reader->pages, &header);
        reader->rows_read = reader->levels_read += (int64_t)header.count;
    }
    return SINTER_OK;
}

static MUST_USE Status skip_to_row(ChunkReader *reader, Source *source, int64_t row, Error *err) {
    Bookmark bookmark = source_find_bookmark(source, reader->pages.chunk, row);
    if (bookmark.offset_bytes) {
        reader->pages.offset_bytes = bookmark.offset_bytes;
        reader->levels_read = bookmark.levels_before;
        reader->rows_read = bookmark.rows_before;
    }
    return chunk_reader_skip(reader, row, err);
}

Status chunk_reader_start(ChunkReader *reader, Source *source, const ChunkInfo *chunk,
                          const FileColumn *column, RowRange rows, Error *err) {
    reader->column = column;
    reader->levels_read = reader->rows_read = 0;
    reader->has_dictionary = false;
    page_reader_start(&reader->pages, source, chunk, rows);
    PageHeader header;
    TRY(page_reader_peek(&reader->pages, &header, err));
    if (header.type == PAGE_DICTIONARY)
        TRY(read_dictionary(reader, &header, err));
    return rows.first_row ? skip_to_row(reader, source, rows.first_row, err) : SINTER_OK;
}

// Takes a version 1 page's levels from the front of `*body`.
static MUST_USE Status cut_levels(Str *body, Encoding encoding, uint8_t max_level, size_t count, Str *out,
                                  Error *err) {
    if (max_level == 0)
        return SINTER_OK;
    REQUIRE(encoding == ENCODING_RLE || encoding == ENCODING_BIT_PACKED,
            "corrupt page: its levels have encoding number %d", (int)encoding);
    size_t skipped = encoding == ENCODING_RLE ? 4 : 0;
    size_t size = skipped ? load_u32(body->data) : (count * rle_width(max_level) + 7) / 8;
    REQUIRE(skipped + size <= body->size, "corrupt page: its levels run past its end");
    *out = (Str){body->data + skipped, size};
    *body = (Str){out->data + size, body->size - skipped - size};
    return SINTER_OK;
}

static MUST_USE Status open_page(ChunkReader *reader, const PageHeader *header, bool wants_values,
                                 PageParts *out, Error *err) {
    const FileColumn *column = reader->column;
    *out = (PageParts){
        .stored = {STORED_VALUES, reader->pages.chunk->codec, .plain.size = header->uncompressed_bytes}};
    Stored *stored = &out->stored;
    TRY(page_reader_take(&reader->pages, header, &stored->bytes, err));
    if (header->type == PAGE_DATA_V2) {
        size_t levels = header->rep_bytes + header->def_bytes;
        REQUIRE(levels <= MIN(stored->bytes.size, stored->plain.size),
                "corrupt page: its levels run past its end");
        out->rep = (Str){stored->bytes.data, header->rep_bytes};
        out->def = (Str){stored->bytes.data + header->rep_bytes, header->def_bytes};
        stored->bytes = (Str){stored->bytes.data + levels, stored->bytes.size - levels};
        stored->plain.size -= levels;
        stored->codec = header->values_are_uncompressed ? CODEC_NONE : stored->codec;
        return wants_values ? inflate(reader, stored, &reader->page, &out->values, err) : SINTER_OK;
    }
    TRY(inflate(reader, stored, &reader->page, &out->values, err));
    TRY(cut_levels(&out->values, header->rep_encoding, column->max_rep, header->count, &out->rep, err));
    TRY(cut_levels(&out->values, header->def_encoding, column->max_def, header->count, &out->def, err));
    if (column->max_def) {
        bool usual = header->def_encoding == ENCODING_RLE &&
                     (!column->max_rep || header->rep_encoding == ENCODING_RLE);
        stored->kind = usual ? STORED_PAGE : STORED_NOTHING;
    }
    return SINTER_OK;
}

// Appends `count` levels to `levels`.
static MUST_USE Status read_levels(ChunkReader *reader, Str bytes, Encoding encoding, uint8_t max_level,
                                   size_t count, Buffer *levels, Error *err) {
    TRY(buffer_reserve(levels, count, err));
    uint8_t *to = buffer_end(levels);
    if (encoding == ENCODING_BIT_PACKED)
        rle_decode_legacy_levels(bytes.data, rle_width(max_level), count, to);
    else
        REQUIRE(rle_decode_levels(bytes, rle_width(max_level), count, to),
                "corrupt page: it lacks some levels");
    REQUIRE(reader->kernels->max_level(to, count) <= max_level, "corrupt page: a level is out of range");
    levels->size += count;
    return SINTER_OK;
}

// Adds a page's levels to the batch, and its counts. `def` stays empty until a page needs it.
static MUST_USE Status add_levels(ChunkReader *reader, const PageHeader *header, const PageParts *parts,
                                  LeafBatch *batch, Error *err) {
    const FileColumn *column = reader->column;
    size_t count = header->count, before = batch->level_count, rows = count, values = count;
    bool version_1 = header->type == PAGE_DATA;
    Encoding def_encoding = version_1 ? header->def_encoding : ENCODING_RLE;
    if (column->max_rep) {
        TRY(read_levels(reader, parts->rep, version_1 ? header->rep_encoding : ENCODING_RLE, column->max_rep,
                        count, &reader->rep, err));
        batch->rep = reader->rep.data;
        REQUIRE(reader->levels_read || batch->rep[0] == 0, "corrupt chunk: it starts in the middle of a row");
        rows = reader->kernels->count_level(batch->rep + before, count, 0);
    }
    if (column->max_def &&
        (batch->def || def_encoding != ENCODING_RLE || !rle_is_run(parts->def, count, column->max_def))) {
        if (!batch->def) {
            TRY(buffer_reset(&reader->def, before, err));
            memset(reader->def.data, column->max_def, before);
        }
        TRY(read_levels(reader, parts->def, def_encoding, column->max_def, count, &reader->def, err));
        batch->def = reader->def.data;
        values = reader->kernels->count_level(batch->def + before, count, column->max_def);
    }
    batch->level_count += count;
    batch->value_count += values;
    batch->row_count += rows;
    reader->levels_read += (int64_t)count;
    reader->rows_read += (int64_t)rows;
    return SINTER_OK;
}

// Brings the batch's indices up to its count of values.
static MUST_USE Status add_indices(ChunkReader *reader, Str bytes, LeafBatch *batch, Error *err) {
    REQUIRE(reader->has_dictionary, "corrupt chunk: it lacks its dictionary");
    size_t count = batch->value_count - reader->indices.size / sizeof(uint32_t);
    TRY(buffer_reserve(&reader->indices, count * sizeof(uint32_t), err));
    uint32_t *to = (uint32_t *)buffer_end(&reader->indices);
    REQUIRE(count == 0 || (bytes.size && bytes.data[0] <= 32 &&
                           rle_decode_indices(reader->kernels, (Str){bytes.data + 1, bytes.size - 1},
                                              bytes.data[0], count, to) &&
                           reader->kernels->max_index(to, count) < reader->dictionary.count),
            "corrupt page: its dictionary indices are malformed or out of range");
    reader->indices.size += count * sizeof(uint32_t);
    batch->indices = (const uint32_t *)reader->indices.data;
    batch->values = reader->dictionary;
    batch->dictionary_id = reader->dictionary_id;
    batch->stored_dictionary = reader->stored_dictionary;
    return SINTER_OK;
}

static bool counts_up(const LeafBatch *batch, size_t from) {
    for (size_t i = from; i < batch->value_count; i++)
        if (batch->indices[i] != i)
            return false;
    return true;
}

// Then the dictionary page is a good precedent for one PLAIN page of all the values.
static bool has_few_repeats(const ChunkReader *reader) {
    const ChunkInfo *chunk = reader->pages.chunk;
    int64_t repeats = chunk->level_count - CLAMP(chunk->null_count, 0, chunk->level_count) -
                      (int64_t)reader->dictionary.count;
    return chunk->codec == CODEC_ZSTD && !reader->dictionary.width &&
           repeats * ENTRIES_PER_REPEAT <= (int64_t)reader->dictionary.count && !reader->column->max_rep;
}

// When no value repeats, the indices just count, and the dictionary page is a PLAIN page of the values.
// Joins the pages that follow while that holds or nearly so, and turns the batch into a plain one if it holds
// throughout.
static MUST_USE Status join_distinct_pages(ChunkReader *reader, PageHeader *header, LeafBatch *batch,
                                           Error *err) {
    bool counts = true;
    for (size_t checked = 0; (counts = counts && counts_up(batch, checked)) || has_few_repeats(reader);) {
        if (counts && batch->value_count == reader->dictionary.count) {
            batch->indices = NULL;
            batch->stored = reader->stored_dictionary;
            break;
        }
        if (chunk_reader_is_done(reader) || batch->level_count >= MOST_JOINED_LEVELS)
            break;
        PageHeader next;
        PageParts parts;
        batch->stored = (Stored){0}; // looking ahead may move the window
        TRY(peek_data_page(reader, &next, err));
        if (!encoding_is_dictionary(next.encoding))
            break;
        *header = next;
        checked = batch->value_count;
        TRY(open_page(reader, header, true, &parts, err));
        TRY(add_levels(reader, header, &parts, batch, err));
        TRY(add_indices(reader, parts.values, batch, err));
    }
    return SINTER_OK;
}

static bool has_whole_rows(const ChunkReader *reader, const PageHeader *last, const LeafBatch *batch) {
    bool ends_row =
        chunk_reader_is_done(reader) || reader->pages.chunk->has_offset_index || last->type == PAGE_DATA_V2;
    return !batch->rep || (batch->rep[0] == 0 && ends_row);
}

Status chunk_reader_next(ChunkReader *reader, bool wants_values, LeafBatch *out, Error *err) {
    *out = (LeafBatch){0};
    reader->def.size = reader->rep.size = reader->indices.size = 0;
    reader->batch_start = (Bookmark){reader->pages.offset_bytes, reader->levels_read, reader->rows_read};
    PageHeader header;
    PageParts parts;
    TRY(peek_data_page(reader, &header, err));
    TRY(open_page(reader, &header, wants_values, &parts, err));
    TRY(add_levels(reader, &header, &parts, out, err));
    if (!wants_values)
        return SINTER_OK;

    if (encoding_is_dictionary(header.encoding) && (reader->has_dictionary || out->value_count)) {
        TRY(add_indices(reader, parts.values, out, err));
        out->stored = parts.stored;
        if (reader->batch_start.levels_before == 0)
            TRY(join_distinct_pages(reader, &header, out, err));
    } else {
        TRY(decode_values(&reader->decoder, reader->column, header.encoding, parts.values, out->value_count,
                          &out->values, err));
        if (header.encoding == ENCODING_PLAIN && fills(reader, &out->values, parts.values))
            out->stored = parts.stored;
    }
    if (!has_whole_rows(reader, &header, out))
        out->stored = (Stored){0};
    return SINTER_OK;
}
