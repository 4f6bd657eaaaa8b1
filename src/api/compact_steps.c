#include "api/compact_steps.h"

#include "api/output_file.h"
#include "api/result.h"
#include "base/json_load.h"
#include "maintain/compact_split.h"
#include "store/location.h"
#include "table/in_arena.h"

#include <inttypes.h>

enum { MOST_PLAN_BYTES = 64 * 1024 * 1024, MOST_RESULT_BYTES = 64 * 1024, READ_AT_ONCE = 256 };

// ---- Documents, in local files or in an object store

static MUST_USE Status open_store(sinter_lake *lake, Arena *arena, Store **out, Error *err) {
    TRY(lake_open_input_store(lake, out, err));
    store_in_arena(arena, *out);
    return SINTER_OK;
}

// A folder that cannot be made shows when the file is opened.
static MUST_USE Status save_locally(const char *path, Str text, Error *err) {
    g_autoptr(OutputFile) file = NULL;
    g_autofree char *folder = g_path_get_dirname(path);
    (void)g_mkdir_with_parents(folder, 0777);
    return output_file_open(path, &file, err) ?: output_file_write(file, text, err) ?: output_file_finish(file, err);
}

// It appears whole or not at all, in place of an earlier attempt's.
static MUST_USE Status save(sinter_lake *lake, const char *location, const json_t *document, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    Str text = str_of(arena_printf(scratch, "%s\n",
                                   (char *)arena_defer(scratch, json_dumps(document, JSON_COMPACT), free)));
    Store *store;
    if (location_local_path(location))
        return save_locally(location_local_path(location), text, err);
    TRY(open_store(lake, scratch, &store, err));
    Status status = store_put(store, location, text, PUT_REPLACE, err);
    return status == SINTER_COMMIT_UNKNOWN ? SINTER_IO : status;
}

static MUST_USE Status parse(const ReadRequest *file, bool is_plan, json_t *list, Error *err) {
    if (file->file_size_bytes > file->whole_limit_bytes)
        return FAIL(err, SINTER_INVALID, "%s is not a %s: those have at most %" G_GINT64_FORMAT " bytes",
                    file->location, is_plan ? "plan" : "result", file->whole_limit_bytes);
    json_error_t problem;
    json_t *document = json_load_bounded(buffer_str(file->into), 0, &problem);
    if (!document && strcmp(problem.text, JSON_TOO_LARGE) == 0)
        return FAIL(err, SINTER_INVALID, "%s: %s", file->location, JSON_TOO_LARGE);
    json_array_append_new(list, document);
    TRY((is_plan ? split_check_plan : split_check_result)(document, err), "%s", file->location);
    return SINTER_OK;
}

// Appends them to `list`.
static MUST_USE Status load(sinter_lake *lake, Store *store, const char *const *locations, size_t count,
                            bool is_plan, json_t *list, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    for (size_t first = 0; first < count; first += READ_AT_ONCE, arena_reset(scratch)) {
        size_t batch = MIN(count - first, READ_AT_ONCE);
        ReadRequest *files = ARENA_NEW(scratch, ReadRequest, batch);
        for (size_t i = 0; i < batch; i++) {
            files[i] = (ReadRequest){locations[first + i], READ_WHOLE_OR_TAIL, .length_bytes = 1,
                                     .whole_limit_bytes = is_plan ? MOST_PLAN_BYTES : MOST_RESULT_BYTES,
                                     .into = buffer_in_arena(scratch, lake->context->budget)};
        }
        TRY(store_read(store, files, batch, err));
        for (size_t i = 0; i < batch; i++)
            TRY(parse(&files[i], is_plan, list, err));
    }
    return SINTER_OK;
}

static MUST_USE Status load_plan(sinter_lake *lake, Arena *arena, const Arguments *arguments, Store **store,
                                 const json_t **out, Error *err) {
    json_t *list = json_in_arena(arena, json_array());
    TRY(open_store(lake, arena, store, err));
    TRY(load(lake, *store, &arguments_get(arguments, "plan")->text, 1, true, list, err));
    *out = json_array_get(list, 0);
    return SINTER_OK;
}

static MUST_USE Status open_table(sinter_lake *lake, Arena *arena, const json_t *plan, Table **out,
                                  Error *err) {
    TRY(table_open(lake->context, &lake->catalog, json_text_at(plan, "table"), out, err));
    table_in_arena(arena, *out);
    return SINTER_OK;
}

#define PLAN_PARAMETER                                                                                       \
    {                                                                                                        \
        "plan", PARAMETER_PATH, "PLAN", "The file or URL that `compact --plan-out` wrote",                   \
            .required = true, .positional = true                                                             \
    }

// ---- Planning

Status compact_save_plan(const Errand *errand, const CompactOptions *options, const CompactPlan *plan,
                         json_t *report, Error *err) {
    Table *table = errand->table;
    const char *catalog = catalog_identity(table->catalog);
    const SplitOptions split = {catalog ? table->label : location_absolute(errand->arena, table->label),
                                catalog && g_str_has_prefix(catalog, "http"),
                                arguments_get(errand->arguments, "task_size")->number,
                                arguments_get(errand->arguments, "min_tasks")->number};
    json_t *document;
    TRY(split_plan(table, errand->arena, options, plan, &split, &document, err));
    TRY(save(errand->lake, errand_argument(errand, "plan_out")->text, document, err));
    json_object_set(report, "plan_id", json_object_get(document, "id"));
    json_object_set_new(report, "tasks",
                        json_integer((json_int_t)json_array_size(json_object_get(document, "tasks"))));
    return SINTER_OK;
}

// ---- work

static const Parameter WORK_PARAMETERS[] = {
    PLAN_PARAMETER,
    {"task", PARAMETER_INTEGER, "N", "Which of its tasks, from 0", .required = true},
    {"result_out", PARAMETER_PATH, "RESULT", "The file or URL to write its result to", .required = true,
     .letter = 'o'},
    DRY_RUN_PARAMETER,
    {0},
};

// clang-format off
#define STEP_FIELDS                                                                                          \
    {"table", RESULT_TEXT, NULL, "The table"},                                                               \
    {"plan_id", RESULT_TEXT, NULL, "As the plan has it"},                                                    \
    {"dry_run", RESULT_FLAG, NULL, "Whether nothing was changed"},                                           \
    {"files_in", RESULT_COUNT, NULL, "Data files replaced"},                                                 \
    {"files_out", RESULT_COUNT, NULL, "Data files written"},                                                 \
    {"bytes_in", RESULT_BYTES, NULL, "Size of the files replaced"},                                          \
    {"bytes_out", RESULT_BYTES, NULL, "Size of the files written"},                                          \
    {"rows", RESULT_COUNT, NULL, "Rows rewritten"},                                                          \
    {"duration_ms", RESULT_DURATION_MS, NULL, "How long this step took"}
// clang-format on

static const ResultField WORK_RESULT[] = {
    STEP_FIELDS,
    {"task", RESULT_INTEGER, NULL, "Its number"},
    {"files_skipped", RESULT_COUNT, NULL, "Files that turned out not to be safe to rewrite"},
    {0},
};

static json_t *step_report(Arena *arena, const json_t *plan, bool dry_run, int64_t start_us) {
    return RESULT_OF(arena, {"table", json_of_text(json_text_at(plan, "table"))},
                     {"plan_id", json_of_text(json_text_at(plan, "id"))}, {"dry_run", json_boolean(dry_run)},
                     {"duration_ms", json_integer((g_get_monotonic_time() - start_us) / 1000)});
}

static Status run_work(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                       Error *err) {
    int64_t start_us = g_get_monotonic_time(), number = arguments_get(arguments, "task")->number;
    bool dry_run = arguments_get(arguments, "dry_run")->number;
    const json_t *plan;
    Store *store;
    Table *table = NULL;
    TRY(load_plan(lake, arena, arguments, &store, &plan, err));
    const json_t *tasks = json_object_get(plan, "tasks"), *task = json_array_get(tasks, (size_t)number);
    if (!task)
        return FAIL(err, SINTER_INVALID, "there is no task %" PRId64 ": the plan has %zu, numbered from 0",
                    number, json_array_size(tasks));
    json_t *result = RESULT_OF(arena, {"task", json_integer(number)},
                               {"files_in", json_integer(json_number_at(task, "files"))},
                               {"bytes_in", json_integer(json_number_at(task, "bytes"))},
                               {"rows", json_integer(json_number_at(task, "rows"))});
    if (json_flag_at(plan, "needs_catalog"))
        TRY(open_table(lake, arena, plan, &table, err));
    if (!dry_run) {
        TRY(split_work(lake->context, table ? table->store : store, arena, plan, number, &result, err));
        TRY(save(lake, arguments_get(arguments, "result_out")->text, result, err));
    }
    *out = step_report(arena, plan, dry_run, start_us);
    for (const ResultField *field = WORK_RESULT; field->name; field++)
        if (!json_object_get(*out, field->name))
            json_object_set(*out, field->name, json_object_get(result, field->name) ?: json_null());
    return SINTER_OK;
}

const Operation WORK_OPERATION = {
    .name = "work",
    .summary = "Rewrite the files of one task of a compaction's plan",
    .details = "It only adds files, under names of their own, so a task can be run again, or twice at once. "
               "It needs "
               "the table's storage, and its catalog only if that is a REST catalog.",
    .example = "work plan.json --task 0 -o results/0.json",
    .parameters = WORK_PARAMETERS,
    .result = {.type = RESULT_OBJECT, .fields = WORK_RESULT},
    .run = run_work,
};

// ---- commit

static const Parameter COMMIT_PARAMETERS[] = {
    PLAN_PARAMETER,
    {"results", PARAMETER_WORDS, "RESULT",
     "What `work` wrote; or a folder of those, as *.json, with a slash at its end", .positional = true},
    {"skip_committed", PARAMETER_FLAG, NULL,
     "Pass over the results that have been committed, rather than refuse them"},
    DRY_RUN_PARAMETER,
    {0},
};

static const ResultField COMMIT_RESULT[] = {
    STEP_FIELDS,
    {"tasks", RESULT_COUNT, NULL, "Results taken"},
    {"tasks_left", RESULT_COUNT, NULL, "Tasks of the plan that no commit has had"},
    {"rows_deleted", RESULT_COUNT, NULL, "Rows left out of the new files"},
    {"delete_files_in", RESULT_COUNT, NULL, "Delete files and deletion vectors removed"},
    {"delete_files_out", RESULT_COUNT, NULL, "Delete files and deletion vectors written"},
    {"deletes_carried", RESULT_COUNT, NULL,
     "Rows that others deleted by position since the plan, and that stay so"},
    {"commits", RESULT_COUNT, NULL, "Snapshots committed"},
    {"groups_dropped", RESULT_COUNT, NULL, "Groups lost to conflicts with other writers"},
    {"snapshot_id", RESULT_SNAPSHOT_ID, NULL, "The last new snapshot; null if nothing was committed"},
    {"verified", RESULT_FLAG, NULL, "Whether the tasks read their new files back and compared them"},
    {"stopped_early", RESULT_FLAG, NULL, "Whether a timeout or a cancellation left some results uncommitted"},
    RUN_FIELDS,
    {0},
};

typedef struct {
    Errand errand; // first, so that the work can find the rest
    SplitCommit commit;
} CommitErrand;

static MUST_USE Status find_results(Store *store, Arena *arena, const Arguments *arguments, StoreNames *out,
                                    Error *err) {
    const Argument *given = arguments_get(arguments, "results");
    const char *plan = location_absolute(arena, arguments_get(arguments, "plan")->text);
    for (size_t i = 0; i < given->names.count; i++) {
        const char *place = given->names.items[i];
        StoreNames names = {0};
        if (!g_str_has_suffix(place, "/") && !g_file_test(place, G_FILE_TEST_IS_DIR)) {
            VEC_PUSH(arena, out, place);
            continue;
        }
        TRY(store_list(store, arena, place, &names, err));
        for (size_t j = 0; j < names.count; j++) {
            const char *location = location_absolute(arena, location_join(arena, place, names.items[j]));
            if (g_str_has_suffix(location, ".json") && !g_str_equal(location, plan) &&
                !location_same_place(location, plan))
                VEC_PUSH(arena, out, location);
        }
    }
    return SINTER_OK;
}

static Status commit_errand(const Errand *errand, json_t **out, Error *err) {
    const SplitCommit *commit = &((const CommitErrand *)errand)->commit;
    int64_t start_us = g_get_monotonic_time();
    SplitOutcome outcome;
    TRY(split_commit(errand->table, errand->arena, commit, &outcome, err));
    const CompactResult *result = &outcome.result;
    *out = step_report(errand->arena, commit->plan, errand->dry_run, start_us);
    json_object_update_new(
        *out, OBJECT_OF({"files_in", json_integer(result->files_in)},
                        {"files_out", json_integer(result->files_out)},
                        {"bytes_in", json_integer(result->bytes_in)},
                        {"bytes_out", json_integer(result->bytes_out)}, {"rows", json_integer(result->rows)},
                        {"tasks", json_integer(outcome.tasks_taken)},
                        {"tasks_left", json_integer(outcome.tasks_left)},
                        {"rows_deleted", json_integer(result->rows_deleted)},
                        {"delete_files_in", json_integer(result->delete_files_in)},
                        {"delete_files_out", json_integer(result->delete_files_out)},
                        {"deletes_carried", json_integer(result->deletes_carried)},
                        {"commits", json_integer(result->commits)},
                        {"groups_dropped", json_integer(result->groups_dropped)},
                        {"snapshot_id", result_snapshot_id(result->snapshot_id)},
                        {"verified", json_boolean(json_flag_at(commit->plan, "verify") && result->commits)},
                        {"stopped_early", json_boolean(result->stopped_early)}));
    return SINTER_OK;
}

static Status run_commit(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                         Error *err) {
    bool dry_run = arguments_get(arguments, "dry_run")->number;
    json_t *results = json_in_arena(arena, json_array());
    CommitErrand self = {{lake, arena, .arguments = arguments, .dry_run = dry_run},
                         {NULL, results, arguments_get(arguments, "skip_committed")->number, dry_run}};
    StoreNames locations = {0};
    Store *store;
    TRY(load_plan(lake, arena, arguments, &store, &self.commit.plan, err));
    TRY(find_results(store, arena, arguments, &locations, err));
    if (!locations.count && json_array_size(json_object_get(self.commit.plan, "tasks")))
        return FAIL(err, SINTER_INVALID, "there is no result to commit. Name those that `sinter work` wrote");
    TRY(load(lake, store, locations.items, locations.count, false, results, err));
    TRY(open_table(lake, arena, self.commit.plan, &self.errand.table, err));
    return errand_by_hand(&self.errand, COMPACT_OPERATION.name, UPKEEP_COMPACT, commit_errand, out, err);
}

const Operation COMMIT_OPERATION = {
    .name = "commit",
    .summary = "Commit the results of a compaction's tasks",
    .details = "Any number of them at a time, in any order. Rows that others have deleted since the plan was "
               "made stay "
               "deleted, and a group whose files they have removed is left as it is.",
    .example = "commit plan.json results/",
    .parameters = COMMIT_PARAMETERS,
    .result = {.type = RESULT_OBJECT, .fields = COMMIT_RESULT},
    .run = run_commit,
};
