// The procedures that rewrite files and keep the rows.
#include "base/display.h"
#include "base/json.h"
#include "format/sort_order.h"
#include "sql/define/procedure.h"

#include <math.h>

// ---- Data files

// A fault in these is shown at its place in the statement, which the operation does not know.
static MUST_USE Status check_columns(const Call *call, Error *err) {
    const Parser *parser = call->parser;
    const Schema *schema = call->relation->table->metadata->schema;
    const Literal *where = call_value(call, "where"), *order = call_value(call, "sort_order");
    const char *condition = json_text_at(call->parameters, "where");
    if (order)
        TRY(blame_failure(parser, order->place,
                          sort_order_parse(parser->arena, schema, order->text, &(SortOrder){0}, err), err));
    if (condition)
        TRY(blame_failure(parser, where ? where->place : call->where.tokens[0].start,
                          filter_parse(parser->arena, schema, condition, &(const Filter *){NULL}, err), err));
    return SINTER_OK;
}

static MUST_USE Status compact(Call *call, json_t **out, Error *err) {
    Arena *arena = call->parser->arena;
    TRY(check_columns(call, err));
    TRY(call_operation(call, "compact", out, err));
    bool is_of_deletes = json_flag_at(call->parameters, "only_deletes");
    int64_t files_in = json_number_at(*out, is_of_deletes ? "delete_files_in" : "files_in"),
            files_out = json_number_at(*out, is_of_deletes ? "delete_files_out" : "files_out");
    call_report(call, json_number_at(*out, "commits") > 0, "rewrote", "rewrite",
                arena_printf(arena, "%s into %s",
                             display_counted(arena, files_in, is_of_deletes ? "delete file" : "data file"),
                             display_count(arena, files_out)));
    if (!files_in && !json_number_at(*out, "delete_files_in"))
        call_report(call, false, "found", "find", "nothing to rewrite");
    if (json_number_at(*out, "groups_dropped"))
        context_warn(call->session->context, "%s lost to other writers, and left as they were",
                     display_counted(arena, json_number_at(*out, "groups_dropped"), "group"));
    else
        json_object_set_new(*out, "files_failed", json_integer(0));
    return SINTER_OK;
}

static Status optimize(Call *call, Error *err) {
    g_autoptr(GString) condition = g_string_new(NULL);
    json_t *report;
    if (call->where.count) {
        TRY(call_plain_condition(call, condition, err));
        json_object_set_new(call->parameters, "where", json_of_text(g_strchug(condition->str)));
    }
    return compact(call, &report, err);
}

// clang-format off
#define SPARK_TUNING                                                                                         \
    {"max-concurrent-file-group-rewrites", USE_NONE}, {"partial-progress.enabled", USE_NONE},                \
    {"partial-progress.max-commits", USE_NONE}, {"partial-progress.max-failed-commits", USE_NONE},           \
    {"rewrite-job-order", USE_NONE}, {"max-file-group-size-bytes", USE_NONE},                                \
    {"max-file-group-input-files", USE_NONE}
// clang-format on

enum { OPTION_DELETE_RATIO, OPTION_SPEC };

static const ProcedureArgument DATA_OPTIONS[] = {
    [OPTION_DELETE_RATIO] = {"delete-ratio-threshold"},
    [OPTION_SPEC] = {"output-spec-id"},
    {"target-file-size-bytes", USE_SIZE, "target_size"},
    {"min-file-size-bytes", USE_SIZE, "smaller_than"},
    {"max-file-size-bytes", USE_SIZE, "larger_than"},
    {"min-input-files", USE_INTEGER, "min_input_files"},
    {"delete-file-threshold", USE_INTEGER, "min_delete_files"},
    {"rewrite-all", USE_FLAG, "all_files"},
    {"max-files-to-rewrite", USE_REFUSED},
    {"remove-dangling-deletes"}, // which is always done
    {"use-starting-sequence-number", USE_NONE},
    {"compression-factor", USE_NONE},
    {"shuffle-partitions-per-file", USE_NONE},
    {"var-length-contribution", USE_NONE},
    {"max-output-size", USE_NONE},
    SPARK_TUNING,
    {0},
};

static MUST_USE Status check_current_spec(const Call *call, const char *name, const Literal *given,
                                          Error *err) {
    int64_t id;
    TRY(literal_integer(call->parser, name, given, &id, err));
    if (id != call->relation->table->metadata->spec->id)
        return BLAME(call->parser, given->place, SINTER_UNSUPPORTED,
                     "%s can only be the table's current spec, %d", name,
                     call->relation->table->metadata->spec->id);
    return SINTER_OK;
}

static MUST_USE Status take_data_options(Call *call, Error *err) {
    Literal *options;
    TRY(call_bind_options(call, DATA_OPTIONS, &options, err));
    const Literal *ratio = &options[OPTION_DELETE_RATIO];
    if (ratio->text) {
        char *end;
        double percent = g_ascii_strtod(ratio->text, &end) * 100;
        if (*end || !(percent > 0 && percent <= 100))
            return BLAME(call->parser, ratio->place, SINTER_INVALID,
                         "delete-ratio-threshold must be above 0, and at most 1");
        json_object_set_new(call->parameters, "deleted_percent", json_integer(MAX(llround(percent), 1)));
    }
    if (json_flag_at(call->parameters, "all_files"))
        json_object_del(call->parameters, "smaller_than");
    return options[OPTION_SPEC].text ? check_current_spec(call, "output-spec-id", &options[OPTION_SPEC], err)
                                     : SINTER_OK;
}

static Status rewrite_data_files(Call *call, Error *err) {
    json_t *report;
    TRY(take_data_options(call, err));
    TRY(compact(call, &report, err));
    return CALL_GIVE_ROW(
        call,
        "rewritten_data_files_count int, added_data_files_count int, rewritten_bytes_count long, "
        "failed_data_files_count int, removed_delete_files_count int",
        report, "files_in", "files_out", "bytes_in", "files_failed", "delete_files_in");
}

// ---- Delete files

// Each data file gets one file of deletes, whatever its size.
static const ProcedureArgument DELETE_OPTIONS[] = {
    {"rewrite-all"},
    {"min-input-files", USE_INTEGER, "min_delete_files"},
    {"target-file-size-bytes", USE_NONE},
    {"min-file-size-bytes", USE_REFUSED},
    {"max-file-size-bytes", USE_REFUSED},
    {"max-files-to-rewrite", USE_REFUSED},
    SPARK_TUNING,
    {0},
};

// Only the snapshot tells the sizes. They stay unknown after several commits, and in a dry run.
static void add_delete_sizes(const Call *call, json_t *report) {
    Table *table = call->relation->table;
    Error ignored;
    const Snapshot *snapshot =
        json_number_at(report, "commits") == 1 && table_refresh(table, &ignored) == SINTER_OK
            ? metadata_snapshot(table->metadata, call->result->snapshot_id)
            : NULL;
    const json_t *summary = snapshot ? snapshot_summary(call->parser->arena, snapshot) : NULL;
    if (!summary && json_number_at(report, "delete_files_in"))
        return;
    json_object_set_new(report, "delete_bytes_in",
                        json_integer(MAX(summary_count(summary, "removed-files-size"), 0)));
    json_object_set_new(report, "delete_bytes_out",
                        json_integer(MAX(summary_count(summary, "added-files-size"), 0)));
}

static Status rewrite_position_deletes(Call *call, Error *err) {
    Literal *options;
    json_t *report;
    bool rewrites_all = false;
    TRY(call_bind_options(call, DELETE_OPTIONS, &options, err));
    if (options[0].text)
        TRY(literal_flag(call->parser, "rewrite-all", &options[0], &rewrites_all, err));
    if (rewrites_all)
        json_object_set_new(call->parameters, "min_delete_files", json_integer(1));
    json_object_set_new(call->parameters, "only_deletes", json_true());
    TRY(compact(call, &report, err));
    add_delete_sizes(call, report);
    return CALL_GIVE_ROW(
        call,
        "rewritten_delete_files_count int, added_delete_files_count int, rewritten_bytes_count long, "
        "added_bytes_count long",
        report, "delete_files_in", "delete_files_out", "delete_bytes_in", "delete_bytes_out");
}

// ---- Manifests

static Status rewrite_manifests(Call *call, Error *err) {
    Arena *arena = call->parser->arena;
    const Literal *spec = call_value(call, "spec_id");
    json_t *report;
    if (spec && call->relation->table->metadata->specs.count > 1)
        return BLAME(call->parser, spec->place, SINTER_UNSUPPORTED,
                     "spec_id is not supported: the manifests of every spec are rewritten");
    if (spec)
        TRY(check_current_spec(call, "spec_id", spec, err));
    TRY(call_operation(call, "manifests", &report, err));
    call_report(call, json_text_at(report, "snapshot_id") != NULL, "rewrote", "rewrite",
                arena_printf(arena, "%s into %s",
                             display_counted(arena, json_number_at(report, "manifests_in"), "manifest"),
                             display_count(arena, json_number_at(report, "manifests_out"))));
    return call->procedure->form == FORM_EXECUTE
               ? SINTER_OK
               : CALL_GIVE_ROW(call, "rewritten_manifests_count int, added_manifests_count int", report,
                               "manifests_in", "manifests_out");
}

static const ProcedureArgument OPTIMIZE[] = {{"file_size_threshold", USE_SIZE, "smaller_than"}, {0}};
static const ProcedureArgument DATA_FILES[] = {{"table", .is_required = true},
                                               {"strategy", USE_TEXT, "strategy"},
                                               {"sort_order", USE_TEXT, "sort_by"},
                                               {"options"},
                                               {"where", USE_TEXT, "where"},
                                               {"branch", USE_TEXT, "branch"},
                                               {0}};
static const ProcedureArgument DELETE_FILES[] = {
    {"table", .is_required = true}, {"options"}, {"where", USE_TEXT, "where"}, {0}};
static const ProcedureArgument MANIFESTS[] = {
    {"table", .is_required = true}, {"use_caching", USE_NONE}, {"spec_id"}, {"sort_by", USE_NONE}, {0}};
static const ProcedureArgument NO_ARGUMENTS[] = {{0}};

const Procedure REWRITING_PROCEDURES[] = {
    {"optimize", FORM_EXECUTE, OPTIMIZE, optimize, .takes_where = true},
    {"optimize_manifests", FORM_EXECUTE, NO_ARGUMENTS, rewrite_manifests},
    {"rewrite_data_files", FORM_SPARK, DATA_FILES, rewrite_data_files},
    {"rewrite_position_delete_files", FORM_SPARK, DELETE_FILES, rewrite_position_deletes},
    {"rewrite_manifests", FORM_SPARK, MANIFESTS, rewrite_manifests},
    {0},
};
