// Decodes a data or delete file, and compares what it holds with its manifest entry.
#include "format/deletion_vector.h"
#include "format/parquet/bounds.h"
#include "format/parquet/chunk_fetch.h"
#include "format/parquet/values.h"
#include "format/position_deletes.h"
#include "maintain/check/checker.h"
#include "table/equality_reader.h"
#include "table/tally.h"

#include <inttypes.h>

typedef struct {
    const Layout *layout;
    Binder *binder;
} Decoder;

// Files that are read as the same columns share a decoder.
static MUST_USE Status find_decoder(Checker *checker, const Schema *schema, const DataFile *file,
                                    const Decoder **out, Error *err) {
    g_autoptr(GString) key = g_string_new(NULL);
    g_string_printf(key, "%d %d", file->content, file->content == CONTENT_DATA ? schema->id : 0);
    for (size_t i = 0; i < file->equality_ids.count; i++)
        g_string_append_printf(key, " %d", file->equality_ids.items[i]);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&checker->lock);
    *out = g_hash_table_lookup(checker->decoders, key->str);
    if (*out)
        return SINTER_OK;
    const Table *table = checker->table;
    Arena *arena = checker->memory->arena;
    Decoder *decoder = ARENA_NEW(arena, Decoder, 1);
    const NameMapping *mapping = checker->mapping;
    if (file->content == CONTENT_DATA) {
        TRY(layout_build(arena, schema, &decoder->layout, err));
    } else if (file->content == CONTENT_EQUALITY_DELETES) {
        TRY(key_layout_build(arena, table->metadata, file->equality_ids.items, file->equality_ids.count,
                             &decoder->layout, err));
    } else {
        TRY(position_deletes_layout(arena, &decoder->layout, err));
        mapping = &POSITION_DELETES_MAPPING;
    }
    decoder->binder =
        binder_new(table->context, table->store, decoder->layout, decoder->layout->schema, mapping);
    binder_in_arena(arena, decoder->binder);
    g_hash_table_insert(checker->decoders, arena_strdup(arena, key->str), decoder);
    *out = decoder;
    return SINTER_OK;
}

// One leaf of one file.
typedef struct {
    Checker *checker;
    const DataFile *file;
    const PartitionSpec *spec;
    const Leaf *leaf;
    int64_t level_count, null_count;
    Bounds bounds;
} Column;

static void column_clear(void *column) {
    bounds_clear(&((Column *)column)->bounds);
}

static bool lies_in_partition(const Column *column, size_t field_index, const LeafBatch *batch) {
    const PartitionField *field = &column->spec->fields[field_index];
    const Value *recorded = &column->file->partition[field_index];
    if (batch->value_count < batch->level_count && !recorded->is_null)
        return false;
    for (size_t i = 0; i < batch->value_count; i++) {
        if (i && batch->indices && batch->indices[i] == batch->indices[i - 1])
            continue;
        Value value = values_decode(column->leaf, batch_value(batch, i));
        Value own = transform_apply(&field->transform, &column->leaf->field->type, &value);
        if (value_compare(&field->type, &own, recorded) != 0)
            return false;
    }
    return true;
}

static void check_partition(const Column *column, const LeafBatch *batch) {
    const Field *source = column->leaf->field;
    for (size_t i = 0; i < column->spec->field_count && column->file->content == CONTENT_DATA; i++) {
        const PartitionField *field = &column->spec->fields[i];
        if (field->source_id == source->id && field->transform.kind != TRANSFORM_VOID &&
            transform_accepts(&field->transform, &source->type) &&
            value_member(&field->source_type) == value_member(&source->type) &&
            !lies_in_partition(column, i, batch))
            checker_report(column->checker, PROBLEM_PARTITION, column->file->location,
                           "has rows that belong to another '%s' than its manifest records", field->name);
    }
}

static void compare_count(const Column *column, const char *what, int64_t recorded, int64_t found) {
    if (recorded != COUNT_UNKNOWN && recorded != found)
        checker_report(column->checker, PROBLEM_METRICS, column->file->location,
                       "has %" PRId64 " %s in %s, but its manifest records %" PRId64, found, what,
                       column->leaf->name, recorded);
}

// `side` is -1 for the lower bound and 1 for the upper. The message has no value, since rows may be private.
static void compare_bound(const Column *column, Str recorded, const Buffer *extreme, int side) {
    const Type *type = &column->leaf->field->type;
    Value bound, found = values_decode(column->leaf, buffer_str(extreme));
    if (!recorded.data)
        return;
    bool is_readable = value_from_bytes(type, recorded, &bound);
    // Not every writer tells -0 from +0, or keeps NaN out of its bounds.
    if (is_readable && (value_member(type) == VALUE_REAL ? !(found.real * side > bound.real * side)
                                                         : value_compare(type, &found, &bound) * side <= 0))
        return;
    checker_report(column->checker, PROBLEM_METRICS, column->file->location,
                   is_readable ? "has values of %s outside its %s bound, so queries may skip them"
                               : "has a bound for %s (the %s) that is not of the column's type",
                   column->leaf->name, side < 0 ? "lower" : "upper");
}

// ORC stores nothing for the fields of a null struct, and Java's counts then leave those rows out.
static bool counts_only_values(const Column *column, const ColumnMetrics *recorded) {
    return column->file->format == FILE_ORC && column->leaf->node->parent->field &&
           recorded->null_count == 0 && recorded->value_count == column->level_count - column->null_count;
}

static void compare_metrics(const Column *column) {
    const Leaf *leaf = column->leaf;
    const ColumnMetrics *recorded = data_file_column(column->file, leaf->field->id);
    if (!recorded || layout_node_is_variant(leaf->node->parent) || leaf->field->type.kind == TYPE_UNKNOWN)
        return;
    if (!leaf->max_rep) { // inside a list or map, engines disagree on what counts
        if (!counts_only_values(column, recorded)) {
            compare_count(column, "values", recorded->value_count, column->level_count);
            compare_count(column, "nulls", recorded->null_count, column->null_count);
        }
        compare_count(column, "NaNs", recorded->nan_count, column->bounds.nan_count);
    }
    if (column->bounds.present && !type_is_spatial(&leaf->field->type)) {
        compare_bound(column, recorded->lower_bound, &column->bounds.min, -1);
        compare_bound(column, recorded->upper_bound, &column->bounds.max, 1);
    }
}

static MUST_USE Status decode_chunk(Column *column, LeafReader *reader, Error *err) {
    BoundsFinder finder = {kernels_best(), column->leaf};
    TRY(context_check(column->checker->table->context, err));
    for (;;) {
        LeafBatch batch;
        TRY(leaf_reader_next(reader, &batch, err));
        if (!batch.level_count)
            return SINTER_OK;
        column->level_count += (int64_t)batch.level_count;
        column->null_count += (int64_t)(batch.level_count - batch.value_count);
        TRY(bounds_add_batch(&column->bounds, &finder, &batch, err));
        check_partition(column, &batch);
    }
}

static MUST_USE Status decode_columns(Column *columns, size_t count, LeafReader *reader, Source *source,
                                      Error *err) {
    for (size_t group = 0; group < source_row_group_count(source); group++) {
        RowRange rows = {group, 0, source_row_count(source, group)};
        source_fetch_onward(source, rows);
        for (size_t i = 0; i < count; i++) {
            if (!source_has_leaf(source, i))
                continue;
            leaf_reader_start(reader, source, i, rows);
            TRY(decode_chunk(&columns[i], reader, err));
        }
        source_release_rows(source, rows);
    }
    for (size_t i = 0; i < count; i++)
        if (source_has_leaf(source, i))
            compare_metrics(&columns[i]);
    return SINTER_OK;
}

// Where a file's first read comes from.
typedef struct {
    ReadAhead *ahead;
    size_t index;
} FirstRead;

static MUST_USE Status open_file(Checker *checker, const Schema *schema, const DataFile *file, FirstRead read,
                                 const SourceFile *described, const Decoder **decoder, Source **out,
                                 Error *err) {
    const Schema *current = checker->table->metadata->schema;
    Status status = find_decoder(checker, schema, file, decoder, err);
    if (status == SINTER_OK)
        status = source_open_ahead((*decoder)->binder, described, read.ahead, read.index, out, err);
    // The name mapping follows the current schema, and may no longer suit an earlier one.
    if ((status != SINTER_CORRUPT && status != SINTER_UNSUPPORTED) || schema == current)
        return status;
    TRY(find_decoder(checker, current, file, decoder, err));
    return source_open((*decoder)->binder, described, out, err);
}

static MUST_USE Status decode_rows(Checker *checker, const Schema *schema, const DataFile *file,
                                   FirstRead read, int64_t *rows, Error *err) {
    const PartitionSpec *spec = metadata_spec(checker->table->metadata, file->spec_id);
    Budget *budget = checker->table->context->budget;
    g_autoptr(Arena) arena = arena_new();
    ConstantColumns constants = {0};
    partition_constants(arena, spec, file->partition, &constants);
    SourceFile described = {file->location, file->metrics.file_size_bytes, file->metrics.record_count,
                            &constants, .format = file->format};
    g_autoptr(Source) source = NULL;
    const Decoder *decoder;
    TRY(open_file(checker, schema, file, read, &described, &decoder, &source, err));
    *rows = source_total_rows(source);
    g_autoptr(Codecs) codecs = codecs_new();
    g_autoptr(LeafReader) reader = leaf_reader_new(budget, codecs);
    Column *columns = ARENA_NEW(arena, Column, decoder->layout->leaf_count);
    for (size_t i = 0; i < decoder->layout->leaf_count; i++) {
        columns[i] =
            (Column){checker, file, spec, &decoder->layout->leaves[i], .bounds = bounds_make(budget)};
        arena_defer(arena, &columns[i], column_clear);
    }
    return decode_columns(columns, decoder->layout->leaf_count, reader, source, err);
}

static bool vector_lies_within(const DataFile *file) {
    int64_t offset = file->content_offset.value, size_bytes = file->content_size_bytes.value;
    return file->content_offset.present && offset >= 0 && size_bytes > 0 &&
           size_bytes <= file->metrics.file_size_bytes - offset;
}

ReadRequest contents_first_read(Checker *checker, const Schema *schema, const DataFile *file) {
    const Decoder *decoder;
    if (file->key_metadata.size)
        return (ReadRequest){0};
    if (file->format == FILE_PUFFIN && vector_lies_within(file))
        return (ReadRequest){file->location, READ_RANGE, file->content_offset.value,
                             file->content_size_bytes.value};
    if (file->format != FILE_PUFFIN &&
        find_decoder(checker, schema, file, &decoder, &(Error){0}) == SINTER_OK)
        return source_first_read(decoder->binder, file->location, file->metrics.file_size_bytes);
    return (ReadRequest){0};
}

static MUST_USE Status decode_vector(const Table *table, const DataFile *file, FirstRead read, int64_t *rows,
                                     Error *err) {
    REQUIRE(vector_lies_within(file), "its manifest places a deletion vector outside it");
    g_auto(Buffer) blob = {.budget = table->context->budget};
    g_auto(PositionSet) unused = position_set_make(blob.budget);
    VectorSummary summary;
    TRY(read_ahead_take(read.ahead, read.index, &blob, NULL, err));
    TRY(deletion_vector_decode(buffer_str(&blob), 0, &unused, &summary, err));
    *rows = summary.count;
    return SINTER_OK;
}

static MUST_USE Status decode(Checker *checker, const Schema *schema, const DataFile *file, FirstRead read,
                              int64_t *rows, Error *err) {
    if (file->key_metadata.size)
        return FAIL(err, SINTER_UNSUPPORTED, "%s is encrypted", file->location);
    if (file->format == FILE_PUFFIN)
        return decode_vector(checker->table, file, read, rows, err);
    return decode_rows(checker, schema, file, read, rows, err);
}

Status check_contents(Checker *checker, const Schema *schema, const DataFile *file, ReadAhead *ahead,
                      size_t index, Error *err) {
    int64_t rows = 0;
    Status status = decode(checker, schema, file, (FirstRead){ahead, index}, &rows, err);
    if (status != SINTER_OK && status != SINTER_UNSUPPORTED)
        return checker_blame(checker, file->location, status, err);
    if (status == SINTER_OK && rows != file->metrics.record_count)
        checker_report(checker, PROBLEM_COUNT, file->location,
                       "has %" PRId64 " rows, but its manifest records %" PRId64, rows,
                       file->metrics.record_count);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&checker->lock);
    CheckResult *result = checker->result;
    if (status == SINTER_OK) {
        result->files_decoded++;
        count_add(&result->rows_decoded, rows);
    } else if (!result->files_not_decoded++) {
        result->why_not_decoded = arena_strdup(checker->arena, err->message);
    }
    return SINTER_OK;
}
