#include "table/scan.h"

#include "table/deletes.h"

enum { ROWS_PER_CHECK = 4096 };

Status scan_choose_snapshot(const Metadata *metadata, SnapshotChoice choice, const Snapshot **snapshot,
                            const Schema **schema, Error *err) {
    if (choice.snapshot_id.present && choice.ref)
        return FAIL(err, SINTER_INVALID, "give a snapshot or a ref, not both");
    bool is_fixed = choice.snapshot_id.present;
    if (is_fixed) {
        *snapshot = metadata_snapshot(metadata, choice.snapshot_id.value);
        if (!*snapshot)
            return FAIL(err, SINTER_NOT_FOUND,
                        "there is no snapshot %" G_GINT64_FORMAT
                        "; it may have expired. 'sinter snapshots' lists them",
                        choice.snapshot_id.value);
    } else {
        TRY(metadata_head(metadata, choice.ref, snapshot, err));
        const SnapshotRef *ref = choice.ref ? metadata_find_ref(metadata, choice.ref) : NULL;
        is_fixed = ref && ref->is_tag;
    }
    const Schema *own = is_fixed && *snapshot ? metadata_schema(metadata, (*snapshot)->schema_id) : NULL;
    *schema = own ? own : metadata->schema;
    return SINTER_OK;
}

// A field inside a struct becomes a column of its own, named by its path.
static MUST_USE Status choose_columns(Arena *arena, const Schema *whole, const ScanOptions *options,
                                      Schema *out, Error *err) {
    *out = *whole;
    if (options->column_count == 0 || (options->column_count == 1 && strcmp(options->columns[0], "*") == 0))
        return SINTER_OK;
    Field *fields = ARENA_NEW(arena, Field, options->column_count);
    for (size_t i = 0; i < options->column_count; i++) {
        const SchemaColumn *column;
        TRY(schema_find_name(whole, options->columns[i], &column, err));
        if (column->repeated)
            return FAIL(err, SINTER_INVALID, "%s is inside a list or map; ask for the whole of that",
                        column->path);
        fields[i] = *column->field;
        fields[i].name = column->path;
        for (const SchemaColumn *parent = column->parent; parent; parent = parent->parent)
            fields[i].required &= parent->field->required;
    }
    if (schema_from_fields(arena, whole->id, fields, options->column_count, out, err) != SINTER_OK)
        return FAIL(err, SINTER_INVALID, "a column is asked for twice, perhaps as part of a struct");
    return SINTER_OK;
}

static MUST_USE Status plan_layout(ScanPlan *plan, Arena *arena, Error *err) {
    VEC(int32_t) ids = {0};
    for (size_t i = 0; i < plan->schema.root.field_count; i++)
        VEC_PUSH(arena, &ids, plan->schema.root.fields[i].id);
    for (size_t i = 0; plan->filter && i < plan->filter->column_count; i++)
        VEC_PUSH(arena, &ids, plan->filter->field_ids[i]);
    Schema *projection = ARENA_NEW(arena, Schema, 1);
    TRY(schema_project(arena, plan->table_schema, ids.items, ids.count, projection, err));
    return layout_build(arena, projection, &plan->layout, err);
}

static MUST_USE Status check_readable(const LiveFile *file, const DeleteIndex *deletes, Error *err) {
    if (file->format != FILE_PARQUET)
        return FAIL(err, SINTER_UNSUPPORTED, "%s is %s, and this version reads only Parquet data files",
                    file->location, file_format_name(file->format));
    if (file->encrypted)
        return FAIL(err, SINTER_UNSUPPORTED, "%s is encrypted, which is not supported", file->location);
    const LiveFile *delete_file = delete_index_find(deletes, file);
    if (delete_file)
        return FAIL(err, SINTER_UNSUPPORTED,
                    "this version does not apply deletes, and %s may delete rows of %s. No rows were read; a "
                    "snapshot or partition without deletes can be scanned",
                    delete_file->location, file->location);
    return SINTER_OK;
}

static void release_files(void *files) {
    live_files_free(files);
}

static MUST_USE Status plan_files(ScanPlan *plan, Arena *arena, Error *err) {
    LiveFiles *live = NULL;
    TRY(table_live_files(plan->table, plan->snapshot, plan->filter, &live, err));
    arena_defer(arena, live, release_files);
    const DeleteIndex *deletes = delete_index_new(arena, live->deletes);
    plan->files = live_files_in_commit_order(live, arena);
    for (size_t i = 0; i < plan->files.count; i++) {
        TRY(check_readable(plan->files.items[i], deletes, err));
        plan->size_bytes = (int64_t)((uint64_t)plan->size_bytes + (uint64_t)plan->files.items[i]->size_bytes);
    }
    return SINTER_OK;
}

Status scan_plan(Table *table, Arena *arena, const ScanOptions *options, ScanPlan *out, Error *err) {
    *out = (ScanPlan){.table = table, .limit = options->limit.present ? options->limit.value : INT64_MAX};
    TRY(scan_choose_snapshot(table->metadata, options->snapshot, &out->snapshot, &out->table_schema, err));
    TRY(choose_columns(arena, out->table_schema, options, &out->schema, err));
    if (options->where)
        TRY(filter_parse(arena, out->table_schema, options->where, &out->filter, err));
    TRY(plan_layout(out, arena, err));
    TRY(metadata_name_mapping(table->metadata, arena, &out->mapping, err));
    return plan_files(out, arena, err);
}

typedef struct {
    const ScanPlan *plan;
    RowSink sink;
    void *user;
    Binder *binder;
    const SchemaColumn **given, **tested; // where the plan's columns and the filter's are in a row as read
    Cell *fields;
    Value *values;
    int64_t rows_read, rows_given, done_bytes;
} Scan;

// Or the null struct that it is in.
static const Cell *find_cell(const Cell *row, const SchemaColumn *column) {
    const Cell *parent = column->parent ? find_cell(row, column->parent) : row;
    return parent->value.is_null ? parent : &parent->children[column->position];
}

static MUST_USE Status offer_row(Scan *scan, const Cell *row, Error *err) {
    const Filter *filter = scan->plan->filter;
    for (size_t i = 0; filter && i < filter->column_count; i++)
        scan->values[i] = find_cell(row, scan->tested[i])->value;
    if (filter && !filter_matches(filter, scan->values))
        return SINTER_OK;
    for (size_t i = 0; i < scan->plan->schema.root.field_count; i++)
        scan->fields[i] = *find_cell(row, scan->given[i]);
    scan->rows_given++;
    return scan->sink(scan->user, scan->fields, err);
}

static MUST_USE Status check_in(const Scan *scan, const LiveFile *file, Error *err) {
    Context *context = scan->plan->table->context;
    double fraction = MIN((double)scan->rows_read / (double)MAX(file->record_count, 1), 1);
    int64_t done_bytes = scan->done_bytes + (int64_t)(fraction * (double)file->size_bytes);
    context_progress(context, (Progress){"scanning", done_bytes, scan->plan->size_bytes});
    return context_check(context, err);
}

static MUST_USE Status scan_row_group(Scan *scan, const LiveFile *file, RowReader *reader, Error *err) {
    while (scan->rows_given < scan->plan->limit) {
        if (scan->rows_read % ROWS_PER_CHECK == 0)
            TRY(check_in(scan, file, err));
        const Cell *row;
        Status status = row_reader_next(reader, &row, err);
        if (status != SINTER_OK && !strstr(err->message, file->location))
            error_prefix(err, "%s", file->location);
        if (status != SINTER_OK || !row)
            return status;
        scan->rows_read++;
        TRY(offer_row(scan, row, err));
    }
    return SINTER_OK;
}

static MUST_USE Status scan_file(Scan *scan, const LiveFile *file, RowReader *reader, Error *err) {
    g_autoptr(Arena) arena = arena_new();
    ConstantColumns constants = {0};
    partition_constants(arena, file->partition->spec, file->partition->values, &constants);
    SourceFile described = {file->location, file->size_bytes, file->record_count, &constants};
    g_autoptr(Source) source = NULL;
    TRY(source_open(scan->binder, &described, 1, &source, err));
    scan->rows_read = 0;
    for (size_t group = 0; group < source_row_group_count(source); group++) {
        row_reader_start(reader, source, (RowRange){group, 0, source_row_count(source, group)});
        TRY(scan_row_group(scan, file, reader, err));
    }
    scan->done_bytes += file->size_bytes;
    return SINTER_OK;
}

static void locate_columns(Scan *scan, Arena *arena) {
    const ScanPlan *plan = scan->plan;
    size_t given_count = plan->schema.root.field_count,
           tested_count = plan->filter ? plan->filter->column_count : 0;
    scan->given = ARENA_NEW(arena, const SchemaColumn *, given_count);
    scan->fields = ARENA_NEW(arena, Cell, given_count);
    for (size_t i = 0; i < given_count; i++)
        scan->given[i] = schema_find_id(plan->layout->schema, plan->schema.root.fields[i].id);
    scan->tested = ARENA_NEW(arena, const SchemaColumn *, tested_count);
    scan->values = ARENA_NEW(arena, Value, tested_count);
    for (size_t i = 0; i < tested_count; i++)
        scan->tested[i] = schema_find_id(plan->layout->schema, plan->filter->field_ids[i]);
}

Status scan_run(const ScanPlan *plan, RowSink sink, void *user, int64_t *row_count, Error *err) {
    const Table *table = plan->table;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Binder) binder =
        binder_new(table->context, table->store, plan->layout, plan->table_schema, plan->mapping);
    g_autoptr(RowReader) reader = row_reader_new(table->context->budget, plan->layout);
    Scan scan = {.plan = plan, .sink = sink, .user = user, .binder = binder};
    locate_columns(&scan, arena);
    for (size_t i = 0; i < plan->files.count && scan.rows_given < plan->limit; i++)
        TRY(scan_file(&scan, plan->files.items[i], reader, err));
    *row_count = scan.rows_given;
    return SINTER_OK;
}
