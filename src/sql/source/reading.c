#include "sql/source/reading.h"

#include "format/metadata_columns.h"
#include "format/parquet/row_filter.h"
#include "format/text/datum.h"
#include "sql/source/column_feed.h"

enum {
    // DuckDB tests every row that it is given, so testing them here pays only by the columns that are then
    // not decoded. After a portion that keeps more than this many of its rows in 100, some go untested.
    MOST_KEPT_PERCENT = 40,
    UNTESTED_PORTIONS = 7,
};

struct Reading {
    Arena *arena;
    const Shape *shape;
    const ShapeColumn **columns;
    size_t column_count;
    ScanPlan plan;
    ScanShare *share; // NULL without a table
    bool tests_rows;
    _Atomic int64_t rows_given;
};

struct Reader {
    Reading *reading;
    bool has_started, has_ended;
    uint64_t batch_number;
    // Of a table.
    Codecs *codecs;
    ColumnFeed **feeds;
    Portion portion;
    int64_t rows_left;
    size_t chunk_rows;
    RowFilter *filter;
    PositionSet dropped;
    int untested_left;
    // Of a metadata table.
    RowStream *rows;
    DbImporter *importer;
};

// Metadata tables share their session's tables, which belong to one thread at a time.
static GMutex listing_lock;

static bool gives_more_than_filter_reads(const ScanPlan *plan) {
    return plan->filter && plan->layout->leaf_count > plan->filter->column_count;
}

static MUST_USE Status plan_table(Reading *reading, const char *where, Error *err) {
    const Shape *shape = reading->shape;
    VEC(int32_t) ids = {0};
    for (size_t i = 0; i < reading->column_count; i++)
        if (reading->columns[i]->origin == ORIGIN_FIELD)
            VEC_PUSH(reading->arena, &ids, reading->columns[i]->read->id);
    if (ids.count == 0) // a layout needs a column, and this one is in no file
        VEC_PUSH(reading->arena, &ids, FIELD_ID_POSITION);
    ScanView view = {shape->relation->snapshot, &shape->read, ids.items, ids.count, where};
    TRY(scan_plan_view(shape->table, reading->arena, &view, &reading->plan, err));
    reading->share = scan_share_new(&reading->plan);
    reading->tests_rows = gives_more_than_filter_reads(&reading->plan);
    return SINTER_OK;
}

Status reading_open(const ReadingOptions *options, Reading **out, Error *err) {
    g_autoptr(Arena) arena = arena_new();
    Reading *reading = ARENA_NEW(arena, Reading, 1);
    *reading = (Reading){arena, options->shape, ARENA_NEW(arena, const ShapeColumn *, options->column_count),
                         options->column_count};
    for (size_t i = 0; i < options->column_count; i++)
        reading->columns[i] = &options->shape->columns.items[options->columns[i]];
    if (options->shape->table)
        TRY(plan_table(reading, options->where, err));
    reading->arena = g_steal_pointer(&arena);
    *out = reading;
    return SINTER_OK;
}

void reading_free(Reading *reading) {
    if (!reading)
        return;
    scan_share_free(reading->share);
    arena_free(reading->arena);
}

size_t reading_width(const Reading *reading) {
    return reading->share ? scan_share_width(reading->share) : 1;
}

ReadingCounts reading_counts(Reading *reading) {
    return (ReadingCounts){reading->rows_given,
                           reading->share ? scan_share_counts(reading->share) : (ShareCounts){0}};
}

Reader *reader_new(Reading *reading) {
    Reader *reader = g_new(Reader, 1);
    *reader = (Reader){reading};
    return reader;
}

// The query may go on for long after its scan has ended.
static void finish(Reader *reader) {
    for (size_t i = 0; reader->feeds && i < reader->reading->column_count; i++)
        column_feed_free(reader->feeds[i]);
    g_free((void *)reader->feeds);
    row_filter_free(reader->filter);
    position_set_clear(&reader->dropped);
    portion_clear(&reader->portion);
    g_clear_pointer(&reader->codecs, codecs_free);
    db_importer_free(reader->importer);
    row_stream_free(reader->rows);
    *reader = (Reader){reader->reading, .has_ended = true, .batch_number = reader->batch_number};
}

void reader_free(Reader *reader) {
    finish(reader);
    g_free(reader);
}

uint64_t reader_batch_number(const Reader *reader) {
    return reader->batch_number;
}

static MUST_USE Status open_feeds(Reader *reader, DbContext *context, Error *err) {
    Reading *reading = reader->reading;
    reader->codecs = codecs_new();
    reader->dropped = position_set_make(reading->plan.context->budget);
    reader->feeds = g_new0(ColumnFeed *, reading->column_count);
    for (size_t i = 0; i < reading->column_count; i++)
        if (reading->columns[i]->origin == ORIGIN_FIELD)
            TRY(column_feed_new(&reading->plan, reading->columns[i], context, reader->codecs,
                                &reader->feeds[i], err));
    return SINTER_OK;
}

static MUST_USE Status choose_rows(Reader *reader, RowMask *out, Error *err) {
    const ScanPlan *plan = &reader->reading->plan;
    const Portion *portion = &reader->portion;
    *out = source_deleted_rows(portion->source);
    if (!reader->reading->tests_rows || portion->all_match || reader->untested_left-- > 0)
        return SINTER_OK;
    if (!reader->filter)
        reader->filter = row_filter_new(plan->context->budget, plan->layout, plan->filter);
    RowRange rows = portion->rows;
    TRY(row_filter_run(reader->filter, portion->source, rows, &reader->dropped, err));
    *out = (RowMask){&reader->dropped, source_first_row(portion->source, rows.row_group) + rows.first_row};
    bool pays = source_kept_rows(portion->source, rows, *out) * 100 <= rows.row_count * MOST_KEPT_PERCENT;
    reader->untested_left = pays ? 0 : UNTESTED_PORTIONS;
    return SINTER_OK;
}

static MUST_USE Status next_portion(Reader *reader, Error *err) {
    Reading *reading = reader->reading;
    const Portion *portion = &reader->portion;
    TRY(scan_share_take(reading->share, &reader->portion, err));
    if (!portion->source)
        return SINTER_OK;
    RowMask mask;
    TRY(choose_rows(reader, &mask, err));
    reader->batch_number = portion->number;
    reader->rows_left = source_kept_rows(portion->source, portion->rows, mask);
    double row_bytes = scan_row_bytes(reading->plan.layout, portion->source, portion->rows.row_group);
    reader->chunk_rows = (size_t)CLAMP(CHUNK_BYTES / row_bytes, 1, DB_VECTOR_ROWS);
    for (size_t i = 0; i < reading->column_count; i++)
        if (reader->feeds[i])
            column_feed_start(reader->feeds[i], portion, portion->rows, mask);
    return SINTER_OK;
}

static MUST_USE Status fill_nothing(DbVector *vector, size_t row_count, Error *err) {
    void *data;
    TRY(DB(scan_db.vector_set_size, vector, row_count));
    TRY(DB(scan_db.vector_get_data_mutable, vector, &data));
    memset(data, true, row_count);
    return SINTER_OK;
}

static MUST_USE Status fill_text(DbContext *context, const char *text, DbVector *vector, size_t row_count,
                                 Error *err) {
    DbFactory *factory;
    g_autoptr(DbValue) value = NULL;
    DbText bytes = str_of(text);
    TRY(DB(db.context_get_factory, context, &factory));
    TRY(DB(scan_db.value_create_varchar, factory, &bytes, &value));
    return DB(scan_db.vector_make_constant, vector, value, row_count);
}

static MUST_USE Status next_of_table(Reader *reader, DbContext *context, DbChunk *chunk, size_t *row_count,
                                     Error *err) {
    Reading *reading = reader->reading;
    if (!reader->has_started)
        TRY(open_feeds(reader, context, err));
    while (reader->rows_left == 0) {
        TRY(next_portion(reader, err));
        if (!reader->portion.source)
            return SINTER_OK;
    }
    *row_count = (size_t)MIN(reader->rows_left, (int64_t)reader->chunk_rows);
    for (size_t i = 0; i < reading->column_count; i++)
        if (reader->feeds[i])
            *row_count = MIN(*row_count, column_feed_most_rows(reader->feeds[i]));
    reader->rows_left -= (int64_t)*row_count;
    for (size_t i = 0; i < reading->column_count; i++) {
        DbVector *vector;
        TRY(DB(db.data_chunk_get_vector, chunk, i, &vector));
        if (reader->feeds[i])
            TRY(column_feed_next(reader->feeds[i], *row_count, vector, err));
        else if (reading->columns[i]->origin == ORIGIN_LOCATION)
            TRY(fill_text(context, reader->portion.file->location, vector, *row_count, err));
        else
            TRY(fill_nothing(vector, *row_count, err));
    }
    return SINTER_OK;
}

// Paths, partitions and bounds come from manifests, which may hold anything. Listings are laid out as
// arrow_export_schema says.
static MUST_USE Status check_text(const ArrowSchema *schema, const ArrowArray *array, Error *err) {
    for (int64_t i = 0; strcmp(schema->format, "u") == 0 && i < array->length; i++) {
        const int32_t *offsets = (const int32_t *)array->buffers[1] + array->offset + i;
        Str text = {(const uint8_t *)array->buffers[2] + offsets[0], (size_t)(offsets[1] - offsets[0])};
        REQUIRE(text_is_utf8(text), "column %s has text that is not UTF-8, which SQL cannot take",
                schema->name);
    }
    for (int64_t i = 0; i < schema->n_children; i++)
        TRY(check_text(schema->children[i], array->children[i], err));
    return SINTER_OK;
}

static uint64_t listed_bit(const Reading *reading, const ShapeColumn *column) {
    const Field *fields = reading->shape->relation->schema->root.fields;
    return column->origin == ORIGIN_NOTHING ? 0 : UINT64_C(1) << (column->read - fields);
}

static uint64_t listed_bits(const Reading *reading) {
    uint64_t bits = 0;
    for (size_t i = 0; i < reading->column_count; i++)
        bits |= listed_bit(reading, reading->columns[i]);
    return bits;
}

// NULL at the end.
static MUST_USE Status import_listed(Reader *reader, DbContext *context, DbChunk **out, Error *err) {
    const Relation *relation = reader->reading->shape->relation;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&listing_lock);
    if (!reader->has_started) {
        TRY(relation->open_rows(relation, listed_bits(reader->reading), &reader->rows, err));
        TRY(DB(scan_db.arrow_importer_create, context, &reader->rows->schema, DB_VECTOR_ROWS,
               &reader->importer));
    }
    for (;;) {
        TRY(DB(scan_db.arrow_importer_next_chunk, reader->importer, out));
        if (*out)
            return SINTER_OK;
        g_auto(ArrowArray) batch = {0};
        TRY(reader->rows->next(reader->rows, &batch, err));
        if (!batch.release)
            return SINTER_OK;
        TRY(check_text(&reader->rows->schema, &batch, err));
        TRY(DB(scan_db.arrow_importer_append, reader->importer, &batch, true, true));
    }
}

static MUST_USE Status next_listed(Reader *reader, DbContext *context, DbChunk *chunk, size_t *row_count,
                                   Error *err) {
    Reading *reading = reader->reading;
    g_autoptr(DbChunk) imported = NULL;
    TRY(import_listed(reader, context, &imported, err));
    if (!imported)
        return SINTER_OK;
    uint64_t size;
    TRY(DB(db.data_chunk_get_size, imported, &size));
    *row_count = size;
    for (size_t i = 0; i < reading->column_count; i++) {
        DbVector *vector, *source;
        TRY(DB(db.data_chunk_get_vector, chunk, i, &vector));
        if (reading->columns[i]->origin == ORIGIN_NOTHING) {
            TRY(fill_nothing(vector, size, err));
            continue;
        }
        uint64_t place = (uint64_t)__builtin_popcountll(listed_bits(reading) &
                                                        (listed_bit(reading, reading->columns[i]) - 1));
        TRY(DB(db.data_chunk_get_vector, imported, place, &source));
        TRY(DB(scan_db.vector_reference, vector, source));
    }
    return SINTER_OK;
}

Status reader_next(Reader *reader, DbContext *context, DbChunk *chunk, Error *err) {
    Reading *reading = reader->reading;
    size_t row_count = 0;
    if (!reader->has_ended && reading->share)
        TRY(next_of_table(reader, context, chunk, &row_count, err));
    else if (!reader->has_ended && reading->shape->relation->open_rows)
        TRY(next_listed(reader, context, chunk, &row_count, err));
    reader->has_started = true;
    reading->rows_given += (int64_t)row_count;
    if (row_count == 0)
        finish(reader);
    return SINTER_OK;
}
