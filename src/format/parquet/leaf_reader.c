// Turns a chunk's batches into the table's: only the live rows of those asked for, with the table's levels
// and types, or filled in where the file lacks the leaf.
#include "format/metadata_columns.h"
#include "format/parquet/chunk_reader.h"
#include "format/parquet/sieve.h"
#include "format/parquet/slice.h"
#include "format/parquet/unshredder.h"

enum { FILLED_BATCH_ROWS = 16384 };

struct LeafReader {
    ChunkReader chunk;
    Arena *arena; // for the fill
    ValuesBuffer dictionary_buffer, values_buffer;
    Buffer def, rep, zeros, numbers;
    Sieve sieve;

    Source *source;
    const Leaf *leaf;
    const LeafBinding *binding;
    RowRange rows;
    int64_t first_position; // of the range, in the file
    RowMask mask;
    bool started, finished, is_whole, skips_pages;

    const LevelSource *levels; // the leaf's own column, or the one that lends it a shape
    bool is_filled;
    Values dictionary; // converted; or the one value to fill with, or none to fill with nulls
    uint8_t fill_def;
    const NestedDefault *nested_default; // to fill with instead, or NULL
    Unshredder *unshredder;              // for the value of a shredded variant, or NULL
    int64_t rows_passed, nulls_read;     // deleted ones included
};

LeafReader *leaf_reader_new(Budget *budget, Codecs *codecs) {
    Buffer empty = {.budget = budget};
    LeafReader *reader = g_new(LeafReader, 1);
    *reader = (LeafReader){chunk_reader_make(budget, codecs),
                           arena_new(),
                           values_buffer(budget),
                           values_buffer(budget),
                           empty,
                           empty,
                           empty,
                           empty,
                           sieve_make(budget)};
    return reader;
}

void leaf_reader_free(LeafReader *reader) {
    if (!reader)
        return;
    chunk_reader_clear(&reader->chunk);
    unshredder_free(reader->unshredder);
    arena_free(reader->arena);
    values_buffer_free(&reader->dictionary_buffer);
    values_buffer_free(&reader->values_buffer);
    buffer_free(&reader->def);
    buffer_free(&reader->rep);
    buffer_free(&reader->zeros);
    buffer_free(&reader->numbers);
    sieve_clear(&reader->sieve);
    g_free(reader);
}

void leaf_reader_start_masked(LeafReader *reader, Source *source, size_t leaf, RowRange rows, RowMask mask) {
    reader->source = source;
    reader->leaf = &source->layout->leaves[leaf];
    reader->binding = &source->binding->leaves[leaf];
    reader->rows = rows;
    reader->started = false;
    g_clear_pointer(&reader->unshredder, unshredder_free);
    reader->first_position = source_first_row(source, rows.row_group) + rows.first_row;
    reader->mask = mask;
    reader->skips_pages = mask.dropped;
    reader->finished = source_kept_rows(source, rows, mask) == 0;
    reader->is_whole = rows.row_count == source_row_count(source, rows.row_group);
    reader->rows_passed = reader->nulls_read = 0;
}

void leaf_reader_start(LeafReader *reader, Source *source, size_t leaf, RowRange rows) {
    leaf_reader_start_masked(reader, source, leaf, rows, source_deleted_rows(source));
    reader->skips_pages = false;
}

static const Value *partition_value(const LeafReader *reader) {
    const ConstantColumns *constants = reader->source->file.constants;
    for (size_t i = 0; constants && i < constants->count; i++)
        if (constants->items[i].field_id == reader->leaf->field->id && reader->leaf->max_rep == 0)
            return &constants->items[i].value;
    return NULL;
}

// A table's own column should never have a reserved id, but nothing stops it.
static bool is_top_level_long(const Leaf *leaf) {
    return leaf->field->type.kind == TYPE_LONG && !leaf->node->parent->parent;
}

// Whether this is a column of row lineage whose nulls stand for what the file's manifest entry says.
static bool inherits(const LeafReader *reader) {
    return field_is_lineage(reader->leaf->field) && is_top_level_long(reader->leaf) &&
           reader->source->file.first_row_id.present;
}

// Whether the values just count rows, so that nothing is read.
static bool counts_rows(const LeafReader *reader) {
    int32_t id = reader->leaf->field->id;
    return id == FIELD_ID_POSITION
               ? is_top_level_long(reader->leaf)
               : id == FIELD_ID_ROW_ID && inherits(reader) && !reader->binding->values.column;
}

// Iceberg's order for a column whose id the file lacks: the partition's value, the name mapping, the
// initial default, null. A default applies only inside a parent that exists.
static void choose_origin(LeafReader *reader) {
    const LeafBinding *binding = reader->binding;
    const Field *field = reader->leaf->field;
    const Value *value = !binding->values.column || binding->is_mapped ? partition_value(reader) : NULL;
    reader->is_filled = value || !binding->values.column;
    reader->levels = reader->is_filled ? &binding->shape : &binding->values;
    if (!reader->is_filled)
        return;
    reader->nested_default = value ? NULL : binding->nested_default;
    if (!value && binding->missing == field)
        value = field->initial_default;
    Value sequence_number = {.integer = reader->source->file.sequence_number};
    if (field->id == FIELD_ID_LAST_UPDATED_SEQUENCE && inherits(reader))
        value = &sequence_number;
    bool has_value = value && !value->is_null;
    arena_reset(reader->arena);
    reader->dictionary = has_value ? values_of_constant(reader->arena, reader->leaf, value)
                                   : (Values){.width = reader->leaf->width};
    reader->fill_def = has_value ? reader->leaf->max_def : binding->missing_def;
    if (reader->nested_default) {
        reader->dictionary = reader->nested_default->values;
        reader->fill_def = LEVEL_PRESENT;
    }
    reader->chunk.dictionary_id++;
}

static MUST_USE Status convert(const LeafReader *reader, ValuesBuffer *buffer, Values *values, Error *err) {
    return conversion_apply(&reader->binding->conversion, reader->levels->column, reader->leaf, buffer,
                            values, err);
}

static MUST_USE Status begin(LeafReader *reader, Error *err) {
    reader->started = true;
    if (counts_rows(reader))
        return SINTER_OK;
    choose_origin(reader);
    const LevelSource *levels = reader->levels;
    if (reader->binding->shredding)
        reader->unshredder = unshredder_new(reader->def.budget, reader->chunk.codecs, reader->source,
                                            reader->binding->shredding, reader->rows);
    if (!levels->column || reader->unshredder)
        return SINTER_OK;
    const ChunkInfo *chunk = footer_chunk(&reader->source->footer, reader->rows.row_group, levels->index);
    TRY(chunk_reader_start(&reader->chunk, reader->source, chunk, levels->column, reader->rows, err));
    if (reader->is_filled || !reader->chunk.has_dictionary)
        return SINTER_OK;
    reader->dictionary = reader->chunk.dictionary;
    return convert(reader, &reader->dictionary_buffer, &reader->dictionary, err);
}

// Compares what was decoded with what the footer recorded. Writers agree on what a null count means only
// outside lists and structs.
static MUST_USE Status check_counts(const LeafReader *reader, Error *err) {
    const ChunkReader *chunk = &reader->chunk;
    int64_t rows = source_row_count(reader->source, reader->rows.row_group),
            nulls = chunk->pages.chunk->null_count;
    REQUIRE(chunk->rows_read == rows, "corrupt chunk: it has %lld rows where the footer records %lld",
            (long long)chunk->rows_read, (long long)rows);
    bool comparable =
        reader->is_whole && nulls >= 0 && !reader->is_filled && !reader->leaf->node->parent->parent;
    REQUIRE(!comparable || reader->nulls_read == nulls,
            "corrupt chunk: it has %lld nulls where the footer records %lld", (long long)reader->nulls_read,
            (long long)nulls);
    return SINTER_OK;
}

// Cuts off the rows before and after the range, which may leave nothing.
static void keep_range(LeafReader *reader, LeafBatch *batch) {
    ChunkReader *chunk = &reader->chunk;
    uint8_t max_def = chunk->column->max_def;
    int64_t start = chunk->batch_start.rows_before, first = reader->rows.first_row,
            end = first + reader->rows.row_count;
    batch->dictionary_is_sparse = true;
    if (chunk->rows_read > end || (chunk->rows_read == end && !batch->rep && !chunk_reader_is_done(chunk))) {
        source_set_bookmark(reader->source, chunk->pages.chunk, chunk->batch_start);
        *batch = slice_front(chunk->kernels, batch, max_def, (size_t)(end - start));
        reader->finished = true;
    }
    if (start <= first) {
        LeafBatch before = slice_front(chunk->kernels, batch, max_def, (size_t)(first - start));
        slice_drop(batch, &before);
    }
}

// The next batch of the file's column that has rows in the range.
static MUST_USE Status read_range(LeafReader *reader, LeafBatch *batch, Error *err) {
    TRY(chunk_reader_next(&reader->chunk, !reader->is_filled, batch, err));
    reader->nulls_read += (int64_t)(batch->level_count - batch->value_count);
    if (chunk_reader_is_done(&reader->chunk)) {
        TRY(check_counts(reader, err));
        reader->finished = true;
    }
    REQUIRE(reader->chunk.rows_read <= source_row_count(reader->source, reader->rows.row_group),
            "corrupt chunk: it has more rows than the footer records");
    if (reader->is_filled) { // only the levels were decoded
        TRY(buffer_reset(&reader->zeros, batch->value_count * sizeof(uint32_t), err));
        batch->indices = (const uint32_t *)reader->zeros.data;
    }
    if (!reader->is_whole)
        keep_range(reader, batch);
    return SINTER_OK;
}

// Rewrites the levels as the table's. When filling, also drops those that repeat deeper than the ancestor.
static MUST_USE Status map_levels(LeafReader *reader, LeafBatch *batch, Error *err) {
    static const uint8_t always_present[] = {LEVEL_PRESENT};
    const LevelSource *levels = reader->levels;
    const uint8_t *map = levels->column ? levels->def_map : always_present;
    uint8_t file_max = levels->column ? levels->column->max_def : 0;
    uint8_t deepest = reader->is_filled ? reader->binding->missing_rep : reader->leaf->max_rep;
    if (!batch->def && !reader->is_filled)
        return SINTER_OK; // every value is present, whatever level says so
    TRY(buffer_reset(&reader->def, batch->level_count, err));
    TRY(buffer_reset(&reader->rep, batch->level_count, err));
    size_t count = 0;
    for (size_t i = 0; i < batch->level_count; i++) {
        uint8_t def = map[batch->def ? batch->def[i] : file_max], rep = batch->rep ? batch->rep[i] : 0;
        reader->def.data[count] = def == LEVEL_PRESENT ? reader->fill_def : def;
        reader->rep.data[count] = rep;
        count += rep <= deepest;
    }
    if (memchr(reader->def.data, LEVEL_FORBIDDEN, count))
        return FAIL(err, SINTER_UNSUPPORTED, "the table requires a value, but the file %s",
                    reader->is_filled ? "lacks the column, which has no default" : "has a null");
    batch->level_count = count;
    batch->value_count = reader->chunk.kernels->count_level(reader->def.data, count, reader->leaf->max_def);
    batch->def = batch->value_count == count ? NULL : reader->def.data;
    batch->rep = reader->leaf->max_rep ? reader->rep.data : NULL;
    return SINTER_OK;
}

// The next rows of a leaf that no column gives a shape to, without values yet.
static LeafBatch bare_rows(LeafReader *reader) {
    size_t count = (size_t)MIN(reader->rows.row_count - reader->rows_passed, FILLED_BATCH_ROWS);
    reader->finished = reader->rows_passed + (int64_t)count == reader->rows.row_count;
    return (LeafBatch){.level_count = count, .row_count = count};
}

static MUST_USE Status fill(LeafReader *reader, LeafBatch *batch, Error *err) {
    if (reader->levels->column)
        TRY(read_range(reader, batch, err));
    else
        *batch = bare_rows(reader);
    TRY(map_levels(reader, batch, err));
    TRY(buffer_reset(&reader->zeros, batch->value_count * sizeof(uint32_t), err));
    memset(reader->zeros.data, 0, reader->zeros.size);
    batch->values = reader->dictionary;
    batch->indices = (const uint32_t *)reader->zeros.data;
    batch->dictionary_id = reader->chunk.dictionary_id;
    if (reader->nested_default)
        TRY(nested_default_apply(reader->nested_default, reader->leaf, LEVEL_PRESENT, &reader->zeros, batch,
                                 err));
    return SINTER_OK;
}

static MUST_USE Status read_values(LeafReader *reader, LeafBatch *batch, Error *err) {
    TRY(reader->unshredder ? unshredder_next(reader->unshredder, batch, &reader->finished, err)
                           : read_range(reader, batch, err));
    if (reader->levels->def_map) {
        TRY(map_levels(reader, batch, err));
        if (batch->stored.kind == STORED_PAGE)
            batch->stored = (Stored){0};
    }
    if (reader->binding->conversion.kind == CONVERT_NOTHING)
        return SINTER_OK;
    batch->stored_dictionary = (Stored){0};
    if (batch->indices) { // a page of indices stays good whatever they point to
        batch->values = reader->dictionary;
        return SINTER_OK;
    }
    batch->stored = (Stored){0};
    return convert(reader, &reader->values_buffer, &batch->values, err);
}

// Gives each row of a metadata column that has no value the one that it inherits.
static MUST_USE Status supply_numbers(LeafReader *reader, LeafBatch *batch, Error *err) {
    const SourceFile *file = &reader->source->file;
    int32_t id = reader->leaf->field->id;
    uint64_t step = id != FIELD_ID_LAST_UPDATED_SEQUENCE;
    uint64_t first = (uint64_t)(id == FIELD_ID_POSITION ? file->first_position
                                : id == FIELD_ID_ROW_ID ? file->first_row_id.value
                                                        : file->sequence_number);
    first += step * (uint64_t)(reader->first_position + reader->rows_passed);
    size_t count = batch->level_count;
    TRY(buffer_reset(&reader->numbers, count * sizeof(uint64_t), err));
    uint64_t *numbers = (uint64_t *)reader->numbers.data;
    for (size_t i = 0; i < count; i++)
        numbers[i] = first + step * i;
    for (size_t i = 0, stored = 0; stored < batch->value_count; i++)
        if (batch->def[i] == reader->leaf->max_def)
            numbers[i] = load_u64(batch_value(batch, stored++).data);
    *batch = (LeafBatch){count, count, count, .values = {count, sizeof(uint64_t), reader->numbers.data}};
    return SINTER_OK;
}

// The next rows, deleted ones included.
static MUST_USE Status read_rows(LeafReader *reader, LeafBatch *batch, Error *err) {
    if (counts_rows(reader)) {
        *batch = bare_rows(reader);
        return supply_numbers(reader, batch, err);
    }
    TRY(reader->is_filled ? fill(reader, batch, err) : read_values(reader, batch, err));
    return batch->def && inherits(reader) ? supply_numbers(reader, batch, err) : SINTER_OK;
}

// The dictionary may hold values that only deleted rows had, and they must not be written again.
static MUST_USE Status drop_deleted(LeafReader *reader, int64_t position, LeafBatch *batch, Error *err) {
    batch->dictionary_is_sparse = true;
    return sieve_apply(&reader->sieve, reader->mask.dropped, position - reader->mask.first_position,
                       reader->leaf->max_def, batch, err);
}

static MUST_USE Status skip_dropped_pages(LeafReader *reader, Error *err) {
    if (counts_rows(reader) || !reader->levels->column || reader->unshredder)
        return SINTER_OK;
    int64_t first = reader->first_position - reader->mask.first_position, before = reader->chunk.rows_read;
    int64_t wanted = position_set_next_absent(reader->mask.dropped, first + reader->rows_passed) - first;
    if (wanted == reader->rows_passed)
        return SINTER_OK;
    TRY(chunk_reader_skip(&reader->chunk, reader->rows.first_row + MIN(wanted, reader->rows.row_count - 1),
                          err));
    if (reader->chunk.rows_read > before) {
        reader->rows_passed = reader->chunk.rows_read - reader->rows.first_row;
        reader->is_whole = false;
    }
    return SINTER_OK;
}

static MUST_USE Status next_batch(LeafReader *reader, LeafBatch *out, Error *err) {
    *out = (LeafBatch){0};
    if (!reader->started && !reader->finished)
        TRY(begin(reader, err));
    while (out->level_count == 0 && !reader->finished) {
        if (reader->skips_pages)
            TRY(skip_dropped_pages(reader, err));
        TRY(read_rows(reader, out, err));
        int64_t position = reader->first_position + reader->rows_passed;
        reader->rows_passed += (int64_t)out->row_count;
        if (reader->mask.dropped)
            TRY(drop_deleted(reader, position, out, err));
    }
    return SINTER_OK;
}

Status leaf_reader_next(LeafReader *reader, LeafBatch *out, Error *err) {
    TRY(next_batch(reader, out, err), "reading column %s of %s", reader->leaf->name,
        reader->source->file.location);
    return SINTER_OK;
}
