#include "format/parquet/page_writer.h"

#include "format/parquet/page.h"
#include "format/parquet/rle.h"
#include "format/parquet/slice.h"
#include "format/parquet/values.h"

enum { FEWEST_MEASURED_VALUES = 256 }; // a page that is nearly all nulls says little about values

// Indices take so little that the usual number of rows would make pages mostly overhead.
enum { INDEX_PAGE_FACTOR = 4 };

enum { FEWEST_VALUES_PER_PIECE = 3, RECODINGS_PASSED = 8 };

// Left in front of the values, so that a few levels can join them without their being copied.
enum { LEVELS_ROOM_BYTES = 256 };

PageWriter page_writer_make(Budget *budget, Codecs *codecs) {
    Buffer empty = {.budget = budget};
    return (PageWriter){.compressor = {codecs, kernels_best(), .compressed = empty, .rival = empty},
                        .recoder = recoder_make(budget),
                        .kernels = kernels_best(),
                        .index = column_index_make(budget),
                        .rep = empty,
                        .def = empty,
                        .values = empty,
                        .bounds = bounds_make(budget),
                        .body = empty,
                        .spliced = empty,
                        .pieces = empty};
}

void page_writer_clear(PageWriter *writer) {
    column_index_clear(&writer->index);
    bounds_clear(&writer->bounds);
    buffer_free(&writer->rep);
    buffer_free(&writer->def);
    buffer_free(&writer->values);
    buffer_free(&writer->body);
    buffer_free(&writer->spliced);
    buffer_free(&writer->pieces);
    recoder_clear(&writer->recoder);
    buffer_free(&writer->compressor.compressed);
    buffer_free(&writer->compressor.rival);
}

static Str open_values(const PageWriter *writer) {
    const Buffer *values = &writer->values;
    return values->size ? (Str){values->data + LEVELS_ROOM_BYTES, values->size - LEVELS_ROOM_BYTES}
                        : (Str){0};
}

static void open_page(PageWriter *writer) {
    writer->level_count = writer->value_count = writer->row_count = 0;
    writer->rep.size = writer->def.size = writer->values.size = 0;
    writer->largest_index = 0;
    bounds_reset(&writer->bounds);
}

void page_writer_start(PageWriter *writer, const WriteOptions *options, const Leaf *leaf,
                       EncodedChunk *chunk) {
    writer->options = writer->compressor.options = options;
    writer->leaf = leaf;
    writer->chunk = chunk;
    writer->finder = (BoundsFinder){writer->kernels, leaf};
    writer->last_full_page = (PlainCost){0};
    encoded_chunk_reset(chunk);
    column_index_reset(&writer->index);
    open_page(writer);
}

size_t page_writer_overhead_bytes(const Leaf *leaf) {
    const size_t header_and_location = 44, usual_string = 32;
    return header_and_location + 2 * (leaf->width ? leaf->width : usual_string);
}

static MUST_USE Status put_page(EncodedChunk *chunk, const PageHeader *header, Str body, Buffer *out,
                                Error *err) {
    size_t before = out->size;
    TRY(page_write(header, body, out, err));
    chunk->uncompressed_bytes += (int64_t)(out->size - before - body.size + header->uncompressed_bytes);
    return SINTER_OK;
}

// Ends the open page, whose counts and bounds are set, with this body.
static MUST_USE Status close_page(PageWriter *writer, Str body, size_t uncompressed_bytes, Error *err) {
    EncodedChunk *chunk = writer->chunk;
    PageHeader header = {.type = PAGE_DATA,
                         .uncompressed_bytes = uncompressed_bytes,
                         .count = writer->level_count,
                         .encoding = writer->has_indices ? ENCODING_RLE_DICTIONARY : ENCODING_PLAIN};
    size_t before = chunk->data_pages.size;
    TRY(put_page(chunk, &header, body, &chunk->data_pages, err));
    PageLocation location = {chunk->row_count, chunk->data_pages.size - before};
    TRY(buffer_append(&chunk->locations, &location, sizeof location, err));

    int64_t null_count = (int64_t)(writer->level_count - writer->value_count);
    TRY(column_index_add(&writer->index, writer->leaf, &writer->bounds, null_count, err));
    TRY(bounds_merge(&chunk->bounds, writer->leaf, &writer->bounds, err));
    chunk->row_count += (int64_t)writer->row_count;
    chunk->level_count += (int64_t)writer->level_count;
    chunk->null_count += null_count;
    ++*(writer->has_indices ? &chunk->index_pages : &chunk->plain_pages);
    open_page(writer);
    return SINTER_OK;
}

static MUST_USE Status put_levels(Buffer *body, const uint8_t *levels, size_t count, uint8_t max_level,
                                  Error *err) {
    if (max_level == 0)
        return SINTER_OK;
    size_t start = body->size;
    TRY(buffer_append(body, &(uint32_t){0}, sizeof(uint32_t), err));
    TRY(rle_encode_levels(levels, count, max_level, body, err));
    store_u32(body->data + start, (uint32_t)(body->size - start - sizeof(uint32_t)));
    return SINTER_OK;
}

static MUST_USE Status start_body(PageWriter *writer, const uint8_t *rep, const uint8_t *def, size_t count,
                                  Error *err) {
    TRY(buffer_reset(&writer->body, 0, err));
    TRY(put_levels(&writer->body, rep, count, writer->leaf->max_rep, err));
    return put_levels(&writer->body, def, count, writer->leaf->max_def, err);
}

// Adds the values to the levels in `body`.
static MUST_USE Status put_values(PageWriter *writer, Error *err) {
    Buffer *body = &writer->body;
    Str values = open_values(writer);
    size_t count = writer->value_count;
    if (writer->has_indices) {
        uint8_t width = (uint8_t)MAX(rle_width(writer->largest_index), 1); // some readers fail on 0
        TRY(buffer_append(body, &width, 1, err));
        return rle_encode_indices(writer->kernels, (const uint32_t *)values.data, count, width, body, err);
    }
    if (writer->leaf->physical != PHYSICAL_BOOLEAN)
        return buffer_append(body, values.data, values.size, err);
    TRY(buffer_reserve(body, count / 8 + 1, err));
    rle_pack_bits(values.data, count, buffer_end(body));
    body->size += (count + 7) / 8;
    return SINTER_OK;
}

static MUST_USE Status make_body(PageWriter *writer, Str *out, Error *err) {
    TRY(start_body(writer, writer->rep.data, writer->def.size ? writer->def.data : NULL, writer->level_count,
                   err));
    Str levels = buffer_str(&writer->body);
    if (!writer->has_indices && writer->leaf->physical != PHYSICAL_BOOLEAN &&
        levels.size <= LEVELS_ROOM_BYTES) {
        uint8_t *start =
            memcpy(writer->values.data + LEVELS_ROOM_BYTES - levels.size, levels.data, levels.size);
        *out = (Str){start, levels.size + open_values(writer).size};
        return SINTER_OK;
    }
    TRY(put_values(writer, err));
    *out = buffer_str(&writer->body);
    return SINTER_OK;
}

static MUST_USE Status compress(PageWriter *writer, PageContent content, Str page, size_t value_count,
                                Str *out, Error *err) {
    bool has_integers = content != HOLDS_INDICES && writer->leaf->physical == PHYSICAL_INT64;
    return page_compress(&writer->compressor, content, page, has_integers ? value_count : 0, out, err);
}

static MUST_USE Status end_page(PageWriter *writer, bool is_full, Error *err) {
    if (writer->level_count == 0)
        return SINTER_OK;
    if (writer->value_count == 0 && writer->chunk->index_pages == 0)
        writer->has_indices = false; // the chunk may never get a dictionary
    Str plain, body;
    TRY(make_body(writer, &plain, err));
    TRY(compress(writer, writer->has_indices ? HOLDS_INDICES : HOLDS_PLAIN, plain, writer->value_count, &body,
                 err));
    if (is_full && !writer->has_indices &&
        writer->value_count >= MIN(writer->level_count, FEWEST_MEASURED_VALUES))
        writer->last_full_page = (PlainCost){writer->value_count, open_values(writer).size,
                                             body.size + page_writer_overhead_bytes(writer->leaf)};
    return close_page(writer, body, plain.size, err);
}

Status page_writer_end_page(PageWriter *writer, Error *err) {
    return end_page(writer, false, err);
}

static MUST_USE Status count_batch(PageWriter *writer, const LeafBatch *batch, Error *err) {
    writer->level_count += batch->level_count;
    writer->value_count += batch->value_count;
    writer->row_count += batch->row_count;
    if (writer->options->is_scratch)
        return SINTER_OK;
    return bounds_add_batch(&writer->bounds, &writer->finder, batch, err);
}

static MUST_USE Status add_levels(PageWriter *writer, const LeafBatch *batch, Error *err) {
    if (batch->rep)
        TRY(buffer_append(&writer->rep, batch->rep, batch->level_count, err));
    return levels_append_def(&writer->def, writer->level_count, batch, writer->leaf->max_def, err);
}

static void put_indices(const Indexing *indexing, size_t count, uint32_t *restrict to) {
    const uint32_t *restrict indices = indexing->indices, *restrict remap = indexing->remap;
    if (!remap) {
        memcpy(to, indices, count * sizeof *to);
        return;
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        to[i] = remap[indices[i]];
}

static void put_plain(const LeafBatch *batch, size_t size_bytes, uint8_t *to) {
    if (batch->indices)
        values_gather(&batch->values, batch->indices, batch->value_count, to);
    else
        memcpy(to, values_bytes(&batch->values).data, size_bytes);
}

static size_t values_size(const LeafBatch *batch, const Indexing *indexing) {
    if (indexing)
        return batch->value_count * sizeof(uint32_t);
    return batch->indices ? values_gathered_bytes(&batch->values, batch->indices, batch->value_count)
                          : values_bytes(&batch->values).size;
}

// `size_bytes` is the batch's values_size.
static MUST_USE Status add_part(PageWriter *writer, const LeafBatch *part, const Indexing *indexing,
                                size_t size_bytes, Error *err) {
    TRY(add_levels(writer, part, err));
    if (writer->values.size == 0)
        TRY(buffer_reset(&writer->values, LEVELS_ROOM_BYTES, err));
    TRY(buffer_reserve(&writer->values, size_bytes, err));
    uint8_t *to = buffer_end(&writer->values);
    if (size_bytes && indexing) {
        put_indices(indexing, part->value_count, (uint32_t *)to);
        writer->largest_index = (uint32_t)indexing->dictionary_count - 1;
    } else if (size_bytes) {
        put_plain(part, size_bytes, to);
    }
    writer->values.size += size_bytes;
    if (indexing || !part->indices || !part->values.width)
        return count_batch(writer, part, err);
    LeafBatch gathered = *part; // whose bounds are quicker to find
    gathered.indices = NULL;
    gathered.values = (Values){part->value_count, part->values.width, to};
    return count_batch(writer, &gathered, err);
}

// As much of `batch` as the open page has room for: at least a row if it is empty, and always the rest of a
// row that it has begun. Levels count, so that a page of long lists of nulls has an end too.
static LeafBatch fitting_part(const PageWriter *writer, const LeafBatch *batch, const Indexing *indexing,
                              size_t *size_bytes) {
    const WriteOptions *options = writer->options;
    size_t used = open_values(writer).size + writer->rep.size / 4, least = writer->level_count == 0;
    size_t room = options->page_bytes - MIN(used, options->page_bytes);
    size_t page_rows =
        options->page_rows * (indexing && !options->page_limits_are_strict ? INDEX_PAGE_FACTOR : 1);
    size_t rows = MIN(page_rows - writer->row_count, batch->row_count);
    for (;;) {
        LeafBatch part = slice_front(writer->kernels, batch, writer->leaf->max_def, rows);
        *size_bytes = values_size(&part, indexing);
        size_t needed = *size_bytes + (part.rep ? part.level_count / 4 : 0);
        if (needed <= room || rows <= least)
            return part;
        rows = CLAMP((size_t)((double)rows * (double)room / (double)needed), least, rows - 1);
    }
}

Status page_writer_add(PageWriter *writer, const LeafBatch *batch, const Indexing *indexing, bool is_sample,
                       Error *err) {
    if (writer->has_indices != (indexing != NULL))
        TRY(end_page(writer, false, err));
    LeafBatch rest = *batch;
    Indexing rest_indexing = indexing ? *indexing : (Indexing){0};
    while (rest.level_count && !(is_sample && writer->last_full_page.value_count)) {
        writer->has_indices = indexing != NULL;
        size_t size_bytes = 0;
        LeafBatch part = fitting_part(writer, &rest, indexing, &size_bytes);
        TRY(add_part(writer, &part, indexing ? &rest_indexing : NULL, size_bytes, err));
        slice_drop(&rest, &part);
        if (indexing && part.value_count)
            rest_indexing.indices += part.value_count;
        if (rest.level_count)
            TRY(end_page(writer, true, err));
    }
    return SINTER_OK;
}

static bool lacks_levels(const PageWriter *writer, const Stored *stored) {
    return stored->kind == STORED_VALUES && writer->leaf->max_def;
}

// Makes `page` a whole page in the same codec, unless that cannot be done.
static MUST_USE Status splice_levels(PageWriter *writer, const LeafBatch *batch, Stored *page, bool *done,
                                     Error *err) {
    TRY(start_body(writer, batch->rep, batch->def, batch->level_count, err));
    writer->spliced.size = 0;
    TRY(codec_splice(page->codec, buffer_str(&writer->body), page->bytes, page->plain, &writer->spliced, done,
                     err));
    *page = (Stored){
        STORED_PAGE, page->codec, buffer_str(&writer->spliced), {NULL, writer->body.size + page->plain.size}};
    return SINTER_OK;
}

static MUST_USE Status compress_again(PageWriter *writer, const LeafBatch *batch, Stored *page, Error *err) {
    if (lacks_levels(writer, page)) {
        TRY(start_body(writer, batch->rep, batch->def, batch->level_count, err));
        TRY(buffer_append(&writer->body, page->plain.data, page->plain.size, err));
        page->plain = buffer_str(&writer->body);
    }
    return compress(writer, batch->indices ? HOLDS_INDICES : HOLDS_PLAIN, page->plain, batch->value_count,
                    &page->bytes, err);
}

Status page_writer_copy(PageWriter *writer, const LeafBatch *batch, size_t most_bytes, bool *copied,
                        Error *err) {
    Stored page = batch->stored;
    bool has_our_codec = page.codec == writer->options->codec;
    *copied = page.bytes.size <= most_bytes;
    if (*copied && has_our_codec && lacks_levels(writer, &page))
        TRY(splice_levels(writer, batch, &page, copied, err));
    *copied &= page.bytes.size <= most_bytes;
    if (!*copied)
        return SINTER_OK;
    TRY(end_page(writer, false, err));
    if (has_our_codec)
        writer->chunk->copied_bytes += (int64_t)page.bytes.size;
    else
        TRY(compress_again(writer, batch, &page, err));
    writer->has_indices = batch->indices != NULL;
    TRY(count_batch(writer, batch, err));
    return close_page(writer, page.bytes, page.plain.size, err);
}

// A piece for each run of indices that count up.
static MUST_USE Status list_pieces(const LeafBatch *batch, Buffer *pieces, Error *err) {
    if (!batch->indices)
        return buffer_append(pieces, batch->stored.pieces.data, batch->stored.pieces.size, err);
    const uint32_t *offsets = batch->values.offsets, *end = batch->indices + batch->value_count;
    Piece piece = {0};
    for (const uint32_t *index = batch->indices; index < end; piece.to += piece.size_bytes) {
        piece.from = offsets[*index++];
        while (index < end && index[0] == index[-1] + 1)
            index++;
        piece.size_bytes = offsets[index[-1] + 1] - piece.from;
        TRY(buffer_append(pieces, &piece, sizeof piece, err));
    }
    return SINTER_OK;
}

// Into `spliced`, from the whole page in `body`. The pieces are only hints, and no byte depends on them.
static MUST_USE Status recode(PageWriter *writer, const LeafBatch *batch, Str earlier, Error *err) {
    Buffer *body = &writer->body;
    size_t size_bytes = values_size(batch, NULL), count = writer->pieces.size / sizeof(Piece);
    TRY(start_body(writer, batch->rep, batch->def, batch->level_count, err));
    Piece *pieces = (Piece *)writer->pieces.data;
    for (size_t i = 0; i < count; i++)
        pieces[i].to += (uint32_t)body->size;
    TRY(buffer_reserve(body, size_bytes, err));
    put_plain(batch, size_bytes, buffer_end(body));
    body->size += size_bytes;
    return recoder_compress(&writer->recoder, buffer_str(body), (Precedent){earlier, pieces, count},
                            &writer->spliced, err);
}

Status page_writer_recode(PageWriter *writer, const LeafBatch *batch, Str earlier, size_t most_bytes,
                          bool *added, Error *err) {
    uint8_t *to_pass = &writer->compressor.habit.recodings_to_pass;
    *added = false;
    if (*to_pass) {
        --*to_pass;
        return SINTER_OK;
    }
    writer->pieces.size = 0;
    TRY(list_pieces(batch, &writer->pieces, err));
    size_t count = writer->pieces.size / sizeof(Piece);
    if (count && count * FEWEST_VALUES_PER_PIECE <= batch->value_count) {
        TRY(recode(writer, batch, earlier, err));
        *added = writer->spliced.size <= most_bytes;
    }
    *to_pass = *added ? 0 : RECODINGS_PASSED;
    if (!*added)
        return SINTER_OK;
    size_t uncompressed_bytes = writer->body.size;
    TRY(end_page(writer, false, err));
    writer->has_indices = false;
    TRY(count_batch(writer, batch, err));
    return close_page(writer, buffer_str(&writer->spliced), uncompressed_bytes, err);
}

Status page_writer_put_dictionary(PageWriter *writer, const Values *entries, const Stored *stored,
                                  Error *err) {
    Str plain = values_bytes(entries), body = stored ? stored->bytes : (Str){0};
    if (stored)
        writer->chunk->copied_bytes += (int64_t)body.size;
    else
        TRY(compress(writer, HOLDS_DICTIONARY, plain, entries->count, &body, err));
    PageHeader header = {.type = PAGE_DICTIONARY,
                         .uncompressed_bytes = plain.size,
                         .count = entries->count,
                         .encoding = ENCODING_PLAIN};
    return put_page(writer->chunk, &header, body, &writer->chunk->dictionary_page, err);
}
