// Every row is read and checked before the table is made or any file is written. If the table then turns out
// to have other columns, since a rival made it or added some, the rows are taken in again for those.
#include "table/append.h"
#include "table/in_arena.h"

#include "api/append_sources.h"
#include "api/create.h"
#include "api/input_parameters.h"
#include "api/operation.h"
#include "api/result.h"
#include "format/arrow/align.h"
#include "format/arrow/infer.h"
#include "format/arrow/unite.h"
#include "table/latest/index.h"

static const Parameter PARAMETERS[] = {
    TABLE_PARAMETER,
    {"files", PARAMETER_WORDS, "FILE...", "Parquet, Arrow IPC, CSV or JSON Lines; - is standard input",
     .positional = true},
    {"create", PARAMETER_FLAG, NULL, "Make the table if it is missing, with the columns of the files"},
    {"evolve", PARAMETER_FLAG, NULL, "Add the columns that the table lacks, in the same commit"},
    {"batch_id", PARAMETER_TEXT, "KEY", "Do nothing if an append with this key has been committed"},
    {"branch", PARAMETER_TEXT, "NAME", "The branch to append to", .default_text = MAIN_BRANCH},
    INPUT_PARAMETERS,
    CREATE_PARAMETERS,
    DRY_RUN_PARAMETER,
    {0},
};

static const ResultField RESULT[] = {
    {"table", RESULT_TEXT, NULL, "The table"},
    {"branch", RESULT_TEXT, NULL, "The branch"},
    {"dry_run", RESULT_FLAG, NULL, "Whether the rows were only checked and measured"},
    {"snapshot_id", RESULT_SNAPSHOT_ID, NULL,
     "The snapshot that took the rows; null with none, or in a dry run"},
    {"rows", RESULT_COUNT, NULL, "Rows read, with those that later ones replaced"},
    {"files", RESULT_COUNT, NULL, "New data files that hold them"},
    {"bytes", RESULT_BYTES, NULL, "Their size"},
    {"partitions", RESULT_COUNT, NULL, "Partitions that got rows"},
    {"repeated", RESULT_FLAG, NULL, "Whether the batch had been committed before, so that nothing was added"},
    {"rows_replaced", RESULT_COUNT, NULL,
     "Rows that deduplication dropped for newer ones; null in a dry run"},
    {"files_rewritten", RESULT_COUNT, NULL, "Files of the table that held such rows; null in a dry run"},
    {"columns_added", RESULT_NAMES, NULL, "By --evolve, as dotted paths"},
    {"created", RESULT_FLAG, NULL, "Whether it made the table"},
    {0},
};

typedef struct {
    sinter_lake *lake;
    Arena *arena;
    const Arguments *arguments;
    const char *branch, *batch_id;
    bool evolves, dry_run;
    Table *table;
    const json_t *new_schema; // if the table is yet to be made, and `table` only shows how it would be
    bool created;
    Transaction *transaction;
    // The rows, and what they were taken in for.
    Intake *intake;
    const Metadata *base;
    Evolution evolution;
    const Target *target;
    int64_t rows;
    IntakeFiles written;
    AppendResult result;
} Job;

static void job_clear(Job *job) {
    intake_free(job->intake);
    transaction_free(job->transaction);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

// ---- The columns

// Whether a table could take these columns: a new table, or `base`.
static MUST_USE Status check_columns(const Job *job, const Metadata *base, const ArrowSchema *columns,
                                     Error *err) {
    g_autoptr(Arena) arena = arena_new();
    json_auto_t *schema = NULL;
    if (base)
        return align_evolve(&(Evolution){arena, target_current_schema(arena, base), base->format_version},
                            columns, err);
    int format_version = (int)arguments_get(job->arguments, "format_version")->number;
    return columns->n_children ? arrow_infer_schema(columns, format_version, &schema, err) : SINTER_OK;
}

// Several files are closed again, so that text is then read as the types that they have in common.
static MUST_USE Status gather_columns(const Job *job, Sources *sources, const Metadata *base,
                                      ArrowSchema *out, Error *err) {
    for (size_t i = 0; i < sources->count; i++) {
        RowStream *stream;
        TRY(sources_open(sources, i, base ? base->schema : NULL, &stream, err));
        if (sources->count == 1) {
            *out = stream->schema;
            out->release = NULL; // borrowed, as a caller's schema may be too deep to copy
        } else if (i == 0) {
            arrow_schema_copy(&stream->schema, out);
        } else {
            arrow_unite(out, &stream->schema);
        }
        Status status = check_columns(job, base, out, err);
        if (status != SINTER_OK && stream->label)
            error_prefix(err, "%s", stream->label);
        TRY(status);
        if (sources->count > 1)
            sources_rest(sources, i);
    }
    return SINTER_OK;
}

// ---- The table

static Arguments as_dry_run(Arena *arena, const Arguments *arguments) {
    size_t count = G_N_ELEMENTS(PARAMETERS) - 1;
    Argument *values = memcpy(ARENA_NEW(arena, Argument, count), arguments->values, count * sizeof *values);
    values[arguments_get(arguments, "dry_run") - arguments->values].number = true;
    return (Arguments){arguments->parameters, values};
}

static MUST_USE Status preview_table(Job *job, Sources *sources, Error *err) {
    g_auto(ArrowSchema) columns = {0};
    json_t *schema;
    int format_version = (int)arguments_get(job->arguments, "format_version")->number;
    TRY(gather_columns(job, sources, NULL, &columns, err));
    TRY(arrow_infer_schema(&columns, format_version, &schema, err));
    json_in_arena(job->arena, schema);
    Arguments dry_run = as_dry_run(job->arena, job->arguments);
    Status status = create_from_arguments(job->lake, job->arena, &dry_run, schema, &job->table, err);
    if (status == SINTER_EXISTS)
        return lake_open_table(job->lake, job->arena, job->arguments, &job->table, err);
    TRY(status);
    job->new_schema = schema;
    if (strcmp(job->branch, MAIN_BRANCH) != 0)
        return FAIL(err, SINTER_INVALID, "a new table has no branch but " MAIN_BRANCH);
    if (job->batch_id && (!*job->batch_id || strlen(job->batch_id) > BATCH_ID_MAX_BYTES))
        return FAIL(err, SINTER_INVALID, "a batch id has from 1 to %d bytes", BATCH_ID_MAX_BYTES);
    return SINTER_OK;
}

static MUST_USE Status find_table(Job *job, Sources *sources, Error *err) {
    bool creates = arguments_get(job->arguments, "create")->number;
    const Parameter *stray = creates ? NULL : create_first_given(job->arguments);
    if (stray)
        return FAIL(err, SINTER_INVALID, "--%s describes a new table, so it needs --create",
                    g_strdelimit(arena_strdup(job->arena, stray->name), "_", '-'));
    Status status = lake_open_table(job->lake, job->arena, job->arguments, &job->table, err);
    if (status != SINTER_NOT_FOUND)
        return status;
    if (creates)
        return preview_table(job, sources, err);
    error_append(err, "%s --create makes a missing table", g_str_has_suffix(err->message, "?") ? "" : ".");
    return status;
}

static MUST_USE Status make_table(Job *job, Error *err) {
    Status status = create_from_arguments(job->lake, job->arena, job->arguments,
                                          g_steal_pointer(&job->new_schema), &job->table, err);
    job->created = status == SINTER_OK;
    return status == SINTER_EXISTS ? lake_open_table(job->lake, job->arena, job->arguments, &job->table, err)
                                   : status;
}

// Deletes what an earlier attempt wrote.
static MUST_USE Status begin(Job *job, Error *err) {
    g_clear_pointer(&job->transaction, transaction_free);
    job->result = (AppendResult){NO_SNAPSHOT};
    if (job->new_schema)
        return SINTER_OK;
    TRY(transaction_begin(job->table, job->branch, &job->transaction, err));
    if (job->batch_id)
        TRY(append_find_batch(job->transaction, job->batch_id, &job->result.snapshot_id, err));
    job->result.is_repeat = job->result.snapshot_id != NO_SNAPSHOT;
    return SINTER_OK;
}

// ---- The rows

static MUST_USE Status evolve(Job *job, Sources *sources, Error *err) {
    g_auto(ArrowSchema) columns = {0};
    if (sources->count == 0)
        return SINTER_OK;
    TRY(gather_columns(job, sources, job->base, &columns, err));
    return align_evolve(&job->evolution, &columns, err);
}

static MUST_USE Status aim(Job *job, Error *err) {
    return target_build(job->lake->context, job->arena, job->table->metadata, job->evolution.schema,
                        &job->target, err);
}

static MUST_USE Status take_in(Job *job, Sources *sources, Error *err) {
    const Metadata *base = job->base = metadata_in_arena(job->arena, metadata_ref(job->table->metadata));
    job->evolution = (Evolution){job->arena, target_current_schema(job->arena, base), base->format_version,
                                 (int32_t)CLAMP(base->last_column_id, 0, INT32_MAX)};
    if (job->evolves && !job->new_schema)
        TRY(evolve(job, sources, err));
    TRY(aim(job, err));
    job->intake = intake_new(job->lake->context, job->target);
    for (size_t i = 0; i < sources->count; i++) {
        RowStream *stream;
        TRY(sources_open(sources, i, job->target->layout->schema, &stream, err));
        TRY(intake_add(job->intake, stream, err));
        sources_close(sources, i);
    }
    return SINTER_OK;
}

static bool has_same_columns(const Job *job) {
    const Metadata *now = job->table->metadata;
    return now->last_column_id == job->base->last_column_id &&
           json_equal(json_object_get(target_current_schema(job->arena, now), "fields"),
                      json_object_get(target_current_schema(job->arena, job->base), "fields"));
}

// Starts again on the table as it is now.
static MUST_USE Status follow_table(Job *job, Error *err) {
    TRY(begin(job, err));
    if (job->result.is_repeat)
        return SINTER_OK;
    if (has_same_columns(job))
        return aim(job, err);
    g_autoptr(Intake) earlier = g_steal_pointer(&job->intake);
    g_auto(Sources) sources = {0};
    TRY(sources_from_intake(earlier, &sources, err));
    TRY(take_in(job, &sources, err), "another writer has changed the table's columns");
    return SINTER_OK;
}

// ---- The commit

static MUST_USE Status write_and_commit(Job *job, Error *err) {
    TRY(intake_write(job->intake, job->arena, job->target, job->dry_run ? NULL : job->transaction,
                     &job->written, err));
    job->result.files_added = (int64_t)job->written.files.count;
    job->result.bytes_added = job->written.size_bytes;
    job->rows = intake_row_count(job->intake);
    if (job->dry_run || job->written.files.count == 0)
        return SINTER_OK;
    AppendOptions options = {job->batch_id, job->evolution.added.count ? job->evolution.schema : NULL};
    // Deduplication needs the memory. Only new columns can make us need the rows again.
    size_t unused;
    if (!options.evolved_schema)
        g_clear_pointer(&job->intake, intake_free);
    else if (intake_is_large(job->intake))
        TRY(intake_set_aside(job->intake, &unused, err));
    return table_append_batch(job->transaction, job->written.files.items, job->written.files.count, &options,
                              &job->result, err);
}

// Every further round follows a rival's change of schema, so some writer always gets on.
static MUST_USE Status land(Job *job, Error *err) {
    while (!job->result.is_repeat) {
        Status status = write_and_commit(job, err);
        if (status != SINTER_CONFLICT || !job->intake || has_same_columns(job) ||
            g_strcmp0(job->table->metadata->uuid, transaction_first_metadata(job->transaction)->uuid) != 0)
            return status;
        TRY(follow_table(job, err));
    }
    return SINTER_OK;
}

static MUST_USE Status append(Job *job, Error *err) {
    g_auto(Sources) sources = {0};
    TRY(sources_from_arguments(job->lake, job->arguments, &sources, err));
    TRY(find_table(job, &sources, err));
    TRY(begin(job, err));
    if (!job->result.is_repeat)
        TRY(take_in(job, &sources, err));
    if (job->new_schema && !job->dry_run) {
        TRY(make_table(job, err));
        TRY(follow_table(job, err));
    }
    return land(job, err);
}

static void update_last_values(const Job *job) {
    Error error;
    const Snapshot *snapshot = metadata_snapshot(job->table->metadata, job->result.snapshot_id);
    if (snapshot && !job->result.is_repeat && strcmp(job->branch, MAIN_BRANCH) == 0 &&
        last_values_update(job->table, snapshot, &error) != SINTER_OK)
        context_warn(job->lake->context, "the rows are committed, but `latest` will have to catch up: %s",
                     error.message);
}

static json_t *report(const Job *job) {
    const AppendResult *result = &job->result;
    bool adds = !result->is_repeat && job->rows;
    return RESULT_OF(
        job->arena, {"table", json_of_text(job->table->label)}, {"branch", json_of_text(job->branch)},
        {"dry_run", json_boolean(job->dry_run)}, {"snapshot_id", result_snapshot_id(result->snapshot_id)},
        {"rows", result_count(adds ? job->rows : 0)}, {"files", result_count(result->files_added)},
        {"bytes", result_count(result->bytes_added)},
        {"partitions", result_count(adds ? job->written.partition_count : 0)},
        {"repeated", json_boolean(result->is_repeat)},
        {"rows_replaced",
         result_count(job->dry_run ? -1 : result->rows_replaced + (adds ? job->written.rows_replaced : 0))},
        {"files_rewritten", result_count(job->dry_run ? -1 : result->files_rewritten)},
        {"columns_added", result_names(job->evolution.added.items, adds ? job->evolution.added.count : 0)},
        {"created", json_boolean(job->created || job->new_schema)});
}

static Status run(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out, Error *err) {
    g_auto(Job) job = {lake,
                       arena,
                       arguments,
                       arguments_get(arguments, "branch")->text,
                       arguments_get(arguments, "batch_id")->text,
                       arguments_get(arguments, "evolve")->number,
                       arguments_get(arguments, "dry_run")->number};
    Status status = append(&job, err);
    if (status != SINTER_OK && job.created)
        error_append(err, ". The table has been created");
    TRY(status, "appending to %s", job.table ? job.table->label : arguments_get(arguments, "table")->text);
    update_last_values(&job);
    *out = report(&job);
    return SINTER_OK;
}

const Operation APPEND_OPERATION = {
    .name = "append",
    .summary = "Add the rows of files to a table, in one commit",
    .details = "Columns are matched by name and cast if nothing is lost. Rows are sorted and written to one "
               "file for each partition. If a row does not fit, it is named and nothing is committed.",
    .example = "append iot.readings day1.csv --create --time ts --series-key device",
    .parameters = PARAMETERS,
    .result = {.type = RESULT_OBJECT, .fields = RESULT},
    .run = run,
};
