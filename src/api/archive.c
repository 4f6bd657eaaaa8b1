#include "api/archive.h"

#include "api/result.h"
#include "archive/execution.h"
#include "archive/preview.h"
#include "archive/restore.h"
#include "table/in_arena.h"

static MUST_USE Status begin(sinter_lake *lake, Arena *arena, const ArchiveJob *job, bool changes,
                             int64_t duration_ms, Survey *out, Error *err) {
    ArchiveHost host = {lake->context, &lake->catalog};
    if (changes)
        TRY(lake_state(lake, &host.state, err));
    if (job->target.kind == PLACE_FILES) {
        TRY(lake_open_input_store(lake, &host.store, err));
        store_in_arena(arena, host.store);
    }
    return survey_begin(host, arena, job, duration_ms, out, err);
}

static json_t *names_of_list(Names names) {
    return result_names(names.items, names.count);
}

static json_t *findings_of(Findings findings) {
    json_t *list = json_array();
    for (size_t i = 0; i < findings.count; i++)
        json_array_append_new(list, OBJECT_OF({"table", json_of_text(findings.items[i].table)},
                                              {"kind", json_of_text(findings.items[i].kind)},
                                              {"message", json_of_text(findings.items[i].message)}));
    return list;
}

static json_t *table_of(const Survey *survey, size_t index) {
    return OBJECT_OF({"table", json_of_text(survey->labels.items[index])},
                     {"target", json_of_text(survey->targets.items[index])});
}

// Takes `more`.
static json_t *extended(json_t *object, json_t *more) {
    json_object_update_new(object, more);
    return object;
}

static void add_counts(ArchiveCounts *total, const ArchiveCounts *more) {
    *total = (ArchiveCounts){total->read + more->read,           total->inserted + more->inserted,
                             total->updated + more->updated,     total->identical + more->identical,
                             total->differing + more->differing, total->deleted + more->deleted,
                             total->missing + more->missing,     total->size_bytes + more->size_bytes};
}

// ---- Looking

Status lake_archive_check(sinter_lake *lake, Arena *arena, const ArchiveJob *job, json_t **out, Error *err) {
    g_autoptr(Arena) own = arena_new();
    Survey survey;
    TRY(begin(lake, own, job, false, 0, &survey, err));
    TRY(survey_check(&survey, err));
    const Site *site = survey.site;
    *out = RESULT_OF(arena, {"job", json_of_text(job->name)}, {"ok", json_boolean(!site->problems.count)},
                     {"tables", names_of_list(survey.labels)}, {"problems", findings_of(site->problems)},
                     {"warnings", findings_of(site->warnings)});
    return SINTER_OK;
}

static MUST_USE Status preview(sinter_lake *lake, Arena *arena, const ArchiveJob *job, json_t **out,
                               Error *err) {
    g_autoptr(Arena) own = arena_new();
    Survey survey;
    TRY(begin(lake, own, job, false, 0, &survey, err));
    TRY(survey_sound_job(&survey, err));
    json_auto_t *tables = json_array();
    int64_t rows = 0;
    for (size_t i = 0; i < survey.tables.count; i++) {
        TablePreview table;
        TRY(preview_table(&survey, i, &table, err), "%s", survey.labels.items[i]);
        rows += table.rows;
        json_array_append_new(
            tables,
            extended(table_of(&survey, i), OBJECT_OF({"rows", result_count(table.rows)},
                                                     {"total_rows", result_count(table.total_rows)},
                                                     {"key", names_of_list(table.key)},
                                                     {"condition", json_of_text(table.condition)},
                                                     {"creates_target", json_boolean(table.creates_target)},
                                                     {"columns_added", names_of_list(table.columns_added)},
                                                     {"source_sql", names_of_list(table.source_sql)},
                                                     {"target_sql", names_of_list(table.target_sql)})));
    }
    *out = RESULT_OF(arena, {"job", json_of_text(job->name)},
                     {"execution", json_integer(survey.execution.number)},
                     {"resumed", json_boolean(survey.execution.is_resumed)},
                     {"variables", json_deep_copy(survey.execution.variables)}, {"rows", result_count(rows)},
                     {"tables", json_incref(tables)}, {"warnings", findings_of(survey.site->warnings)});
    return SINTER_OK;
}

Status lake_archive_preview(sinter_lake *lake, Arena *arena, const ArchiveJob *job, json_t **out,
                            Error *err) {
    TRY(preview(lake, arena, job, out, err), "the job %s", job->name);
    return SINTER_OK;
}

// ---- Running

static json_t *moved(const ArchiveCounts *counts) {
    return OBJECT_OF(
        {"rows_read", result_count(counts->read)}, {"rows_copied", result_count(counts->inserted)},
        {"rows_updated", result_count(counts->updated)}, {"rows_identical", result_count(counts->identical)},
        {"rows_differing", result_count(counts->differing)}, {"rows_deleted", result_count(counts->deleted)},
        {"bytes", result_count(counts->size_bytes)});
}

static json_t *run_report(Arena *arena, const Survey *survey, const ExecutionResult *result, bool is_dry,
                          bool was_stopped) {
    const Site *site = survey->site;
    json_t *tables = json_array();
    ArchiveCounts total = {0};
    for (size_t i = 0; i < survey->tables.count; i++) {
        add_counts(&total, &result->counts[i]);
        json_array_append_new(
            tables, extended(extended(table_of(survey, i), moved(&result->counts[i])),
                             OBJECT_OF({"finished", json_boolean(i < result->tables_done)},
                                       {"differing_keys", names_of_list(result->counts[i].differing_keys)})));
    }
    json_t *report = RESULT_OF(
        arena, {"job", json_of_text(site->job->name)}, {"execution", json_integer(survey->execution.number)},
        {"dry_run", json_boolean(is_dry)}, {"resumed", json_boolean(survey->execution.is_resumed)},
        {"finished", json_boolean(result->tables_done == survey->tables.count)},
        {"stopped_early", json_boolean(was_stopped)},
        {"variables", json_deep_copy(survey->execution.variables)});
    return extended(
        extended(report, moved(&total)),
        OBJECT_OF({"duration_ms", result_count(MAX(context_now_ms(site->context) - site->started_ms, 0))},
                  {"paused_ms", result_count(survey->throttle->paused_us / 1000)}, {"tables", tables}));
}

static MUST_USE Status count_only(Survey *survey, ExecutionResult *out, Error *err) {
    *out = (ExecutionResult){ARENA_NEW(survey->site->arena, ArchiveCounts, survey->tables.count)};
    for (size_t i = 0; i < survey->tables.count; i++) {
        TablePreview table;
        TRY(preview_table(survey, i, &table, err), "%s", survey->labels.items[i]);
        out->counts[i].read = table.rows;
    }
    return SINTER_OK;
}

static MUST_USE Status run(sinter_lake *lake, Arena *arena, const ArchiveJob *job, bool is_dry, json_t **out,
                           Error *err) {
    g_auto(StateLock) lock = STATE_LOCK_NONE;
    g_autoptr(Arena) own = arena_new();
    Survey survey;
    ExecutionResult result;
    TRY(begin(lake, own, job, !is_dry, job->max_duration_ms, &survey, err));
    if (!is_dry)
        TRY(survey_lock_job(&survey, &lock, err));
    TRY(survey_sound_job(&survey, err));
    Status status = is_dry ? count_only(&survey, &result, err) : execution_run(&survey, &result, err);
    bool was_stopped = status == SINTER_CANCELLED && !is_dry;
    *out = run_report(arena, &survey, &result, is_dry, was_stopped);
    if (status != SINTER_OK && !is_dry)
        error_append(err, ". No row was deleted without its copy, and the next run goes on from here");
    return was_stopped ? SINTER_OK : status == SINTER_INVALID ? SINTER_UNSUPPORTED : status;
}

Status lake_archive_run(sinter_lake *lake, Arena *arena, const ArchiveJob *job, bool is_dry, json_t **out,
                        Error *err) {
    *out = NULL;
    TRY(run(lake, arena, job, is_dry, out, err), "the job %s", job->name);
    return SINTER_OK;
}

// ---- Rolling back

static json_t *restored(const ArchiveCounts *counts) {
    return OBJECT_OF({"rows_restored", result_count(counts->inserted)},
                     {"rows_identical", result_count(counts->identical)},
                     {"rows_differing", result_count(counts->differing)},
                     {"rows_missing", result_count(counts->missing)});
}

static MUST_USE Status roll_back(sinter_lake *lake, Arena *arena, const ArchiveJob *job, int64_t execution,
                                 bool is_dry, json_t **out, Error *err) {
    g_auto(StateLock) lock = STATE_LOCK_NONE;
    g_autoptr(Arena) own = arena_new();
    Survey survey;
    ArchiveCounts *counts = NULL, total = {0};
    TRY(begin(lake, own, job, !is_dry, 0, &survey, err));
    if (!is_dry)
        TRY(survey_lock_job(&survey, &lock, err));
    Status status = restore_run(&survey, &execution, is_dry, &counts, err);
    if (status != SINTER_OK && counts && !is_dry)
        error_append(err, ". What was put back stays, and rolling back again is safe");
    TRY(status);
    json_t *tables = json_array();
    for (size_t i = 0; counts && i < survey.tables.count; i++) {
        add_counts(&total, &counts[i]);
        json_array_append_new(
            tables, extended(extended(table_of(&survey, i), restored(&counts[i])),
                             OBJECT_OF({"differing_keys", names_of_list(counts[i].differing_keys)})));
    }
    *out = RESULT_OF(arena, {"job", json_of_text(job->name)}, {"execution", json_integer(execution)},
                     {"dry_run", json_boolean(is_dry)}, {"ok", json_boolean(!total.missing)});
    json_object_set_new(extended(*out, restored(&total)), "tables", tables);
    return SINTER_OK;
}

Status lake_archive_rollback(sinter_lake *lake, Arena *arena, const ArchiveJob *job, int64_t execution,
                             bool is_dry, json_t **out, Error *err) {
    TRY(roll_back(lake, arena, job, execution, is_dry, out, err), "rolling back the job %s", job->name);
    return SINTER_OK;
}
