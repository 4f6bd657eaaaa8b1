#include "server/archive/commands.h"

#include "api/archive_stored.h"
#include "api/result.h"
#include "base/units.h"
#include "catalog/yaml_tree.h"
#include "server/archive/requests.h"

// clang-format off
#define JOB_PARAMETER {"job", PARAMETER_TEXT, "NAME", "The stored job", .required = true, .positional = true}
#define CHANGED_RESULT {.type = RESULT_OBJECT, .fields = ARCHIVE_JOB_CHANGED_FIELDS}
#define BATCH_RESULT {.type = RESULT_OBJECT, .fields = ARCHIVE_BATCH_RESULT}
// clang-format on

// ---- Looking

static Status run_list(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                       Error *err) {
    ArchiveRequest request;
    StoredJobs jobs;
    TRY(archive_command_begin(lake, arena, arguments, &request, err));
    RosterFilter filter = archive_request_filter(&request);
    TRY(roster_list(&request.roster, &filter, &jobs, err));
    return archive_report_jobs(&request.roster, jobs, out, err);
}

const Operation ARCHIVE_LIST_OPERATION = {
    .name = "archive_list",
    .summary = "List the stored archive jobs",
    .example = "archive list --project shop --status enabled",
    .parameters = (const Parameter[]){ARCHIVE_FILTER_PARAMETERS, {0}},
    .result = {.type = RESULT_LIST, .fields = ARCHIVE_JOB_FIELDS},
    .run = run_list,
};

static Status run_show(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                       Error *err) {
    int64_t limit = arguments_get(arguments, "limit")->number;
    ArchiveRequest request;
    StoredJob job;
    JobRecords records;
    JobChanges changes;
    TRY(archive_command_begin(lake, arena, arguments, &request, err));
    TRY(roster_find(&request.roster, arguments_get(arguments, "job")->text, &job, err));
    TRY(archive_report_detail(&request.roster, &job, out, err));
    TRY(job_records_list(&request.roster, &(RecordFilter){job.id, limit}, &records, err));
    TRY(job_changes_list(&request.roster, &job, 0, limit, &changes, err));
    json_object_set(*out, "runs", archive_report_records(arena, records));
    json_object_set(*out, "history", archive_report_changes(arena, changes));
    return SINTER_OK;
}

const Operation ARCHIVE_SHOW_OPERATION = {
    .name = "archive_show",
    .summary = "Show a stored archive job, its runs and its history",
    .example = "archive show old-orders",
    .parameters =
        (const Parameter[]){
            JOB_PARAMETER, {"limit", PARAMETER_INTEGER, "N", "Of its runs, and of its changes", "20"}, {0}},
    .result = {.type = RESULT_OBJECT, .fields = ARCHIVE_JOB_SHOWN_FIELDS},
    .run = run_show,
};

// ---- Definitions

static const char *name_of_file(Arena *arena, const char *file) {
    char *name = arena_defer(arena, g_path_get_basename(file), g_free), *dot = strrchr(name, '.');
    if (dot && dot != name)
        *dot = '\0';
    return name;
}

static Status run_add(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out, Error *err) {
    const char *file = arguments_get(arguments, "file")->text;
    const json_t *tree;
    ArchiveRequest request;
    ArchiveJob job;
    TRY(yaml_tree_read(arena, file, NULL, &tree, err));
    TRY(archive_command_begin(lake, arena, arguments, &request, err));
    Amendments amendments = archive_request_amendments(&request, NULL);
    TRY(definition_amend(&request.roster, tree, name_of_file(arena, file), &amendments, &job, err), "%s",
        file);
    return archive_command_record(&request, "CreateArchiveJob", job.name,
                                  archive_request_add(&request, &job, out, err));
}

const Operation ARCHIVE_ADD_OPERATION = {
    .name = "archive_add",
    .summary = "Store an archive job, for the server to run as its schedule says",
    .details =
        "It is kept in the state folder (--state), encrypted if a URL holds a password or options. A job "
        "without a "
        "schedule is due at once. This does not connect to its databases; `sinter archive check` does.",
    .example = "archive add old-orders.yaml",
    .parameters = (const Parameter[]){{"file", PARAMETER_PATH, "JOB.yaml", "The job file", .required = true,
                                       .positional = true},
                                      {"name", PARAMETER_TEXT, "NAME", "In place of the job's name"},
                                      ARCHIVE_OVERRIDE_PARAMETERS,
                                      ARCHIVE_ADD_PARAMETERS,
                                      MASTER_KEY_PARAMETER,
                                      {0}},
    .result = CHANGED_RESULT,
    .run = run_add,
};

static Status run_edit(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                       Error *err) {
    const char *name = arguments_get(arguments, "job")->text, *file = arguments_get(arguments, "file")->text;
    const json_t *tree = NULL;
    ArchiveRequest request;
    TRY(archive_command_begin(lake, arena, arguments, &request, err));
    if (file)
        TRY(yaml_tree_read(arena, file, NULL, &tree, err));
    return archive_command_record(&request, "EditArchiveJob", name,
                                  archive_request_edit(&request, name, tree, out, err));
}

const Operation ARCHIVE_EDIT_OPERATION = {
    .name = "archive_edit",
    .summary = "Change a stored archive job that is disabled",
    .details = "It stays disabled. A job that needed approval needs it again.",
    .example = "archive edit old-orders old-orders.yaml",
    .parameters = (const Parameter[]){JOB_PARAMETER,
                                      {"file", PARAMETER_PATH, "JOB.yaml", "Its new definition, whole",
                                       .positional = true},
                                      ARCHIVE_EDIT_PARAMETERS,
                                      MASTER_KEY_PARAMETER,
                                      {0}},
    .result = CHANGED_RESULT,
    .run = run_edit,
};

static Status run_clone(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                        Error *err) {
    const char *name = arguments_get(arguments, "job")->text;
    ArchiveRequest request;
    TRY(archive_command_begin(lake, arena, arguments, &request, err));
    return archive_command_record(&request, "CloneArchiveJob", name,
                                  archive_request_clone(&request, name, NULL, out, err));
}

const Operation ARCHIVE_CLONE_OPERATION = {
    .name = "archive_clone",
    .summary = "Store a copy of an archive job under another name",
    .example = "archive clone old-orders old-orders-eu --schedule @weekly",
    .parameters = (const Parameter[]){JOB_PARAMETER,
                                      {"name", PARAMETER_TEXT, "NEW_NAME", "The clone's", .required = true,
                                       .positional = true},
                                      ARCHIVE_CLONE_PARAMETERS,
                                      MASTER_KEY_PARAMETER,
                                      {0}},
    .result = CHANGED_RESULT,
    .run = run_clone,
};

// ---- The life cycle

static const Parameter BATCH_PARAMETERS[] = {
    {"jobs", PARAMETER_WORDS, "NAME...", "The stored jobs", .required = true, .positional = true},
    ARCHIVE_COMMENT_PARAMETER,
    DRY_RUN_PARAMETER,
    {0},
};

static MUST_USE Status act_on_all(sinter_lake *lake, Arena *arena, const Arguments *arguments, JobVerb verb,
                                  const char *event, json_t **out, Error *err) {
    const Argument *names = arguments_get(arguments, "jobs");
    ArchiveRequest request;
    TRY(archive_command_begin(lake, arena, arguments, &request, err));
    Status status = archive_request_act_on_all(&request, verb, false, out, err);
    if (status != SINTER_OK)
        return archive_command_record(&request, event, names->names.count == 1 ? names->names.items[0] : NULL,
                                      status);
    const json_t *outcomes = json_object_get(*out, "jobs");
    json_object_clear(request.audit);
    for (size_t i = 0; i < json_array_size(outcomes); i++)
        if (json_flag_at(json_array_get(outcomes, i), "ok"))
            TRY(archive_command_record(&request, event, json_text_at(json_array_get(outcomes, i), "name"),
                                       SINTER_OK));
    return SINTER_OK;
}

static Status run_enable(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                         Error *err) {
    return act_on_all(lake, arena, arguments, VERB_ENABLE, "EnableArchiveJob", out, err);
}

const Operation ARCHIVE_ENABLE_OPERATION = {
    .name = "archive_enable",
    .summary = "Let archive jobs that are disabled, paused or failed run again",
    .details =
        "A periodic job waits for its next time. One that runs once is due at once if its time has passed.",
    .example = "archive enable old-orders",
    .parameters = BATCH_PARAMETERS,
    .result = BATCH_RESULT,
    .verdict = "ok",
    .run = run_enable,
};

static Status run_disable(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                          Error *err) {
    return act_on_all(lake, arena, arguments, VERB_DISABLE, "DisableArchiveJob", out, err);
}

const Operation ARCHIVE_DISABLE_OPERATION = {
    .name = "archive_disable",
    .summary = "Hold back archive jobs that have a schedule",
    .details = "A run that is under way stops, and the next goes on from there.",
    .example = "archive disable old-orders",
    .parameters = BATCH_PARAMETERS,
    .result = BATCH_RESULT,
    .verdict = "ok",
    .run = run_disable,
};

static Status run_terminate(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                            Error *err) {
    return act_on_all(lake, arena, arguments, VERB_TERMINATE, "TerminateArchiveJob", out, err);
}

const Operation ARCHIVE_TERMINATE_OPERATION = {
    .name = "archive_terminate",
    .summary = "End archive jobs for good",
    .details = "A run that is under way stops. The jobs can still be rolled back, cloned and deleted.",
    .example = "archive terminate old-orders old-events",
    .parameters = BATCH_PARAMETERS,
    .result = BATCH_RESULT,
    .verdict = "ok",
    .run = run_terminate,
};

static Status run_delete(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                         Error *err) {
    return act_on_all(lake, arena, arguments, VERB_DELETE, "DeleteArchiveJob", out, err);
}

const Operation ARCHIVE_DELETE_OPERATION = {
    .name = "archive_delete",
    .summary = "Forget archive jobs that have ended, with their runs and history",
    .details = "Nothing changes in their sources or targets.",
    .example = "archive delete old-orders",
    .parameters = (const Parameter[]){{"jobs", PARAMETER_WORDS, "NAME...", "The stored jobs",
                                       .required = true, .positional = true},
                                      DRY_RUN_PARAMETER,
                                      {0}},
    .result = BATCH_RESULT,
    .verdict = "ok",
    .run = run_delete,
};

static MUST_USE Status cancel(Roster *roster, const char *name, json_t **out, Error *err) {
    g_auto(RosterChange) change = {0};
    StoredJob job;
    JobRecords active;
    TRY(roster_begin(roster, &change, err));
    TRY(roster_find(roster, name, &job, err));
    TRY(job_records_active(roster, job.id, &active, err));
    for (size_t i = 0; i < active.count; i++)
        TRY(job_runs_stop(roster, &active.items[i], "cancelled", err));
    *out =
        RESULT_OF(roster->arena, {"job", json_of_text(job.name)}, {"dry_run", json_boolean(roster->is_dry)},
                  {"runs", json_incref(archive_report_records(roster->arena, active))});
    return roster_commit(&change, err);
}

static Status run_cancel(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                         Error *err) {
    const char *name = arguments_get(arguments, "job")->text;
    ArchiveRequest request;
    TRY(archive_command_begin(lake, arena, arguments, &request, err));
    return archive_command_record(&request, "CancelArchiveRun", name,
                                  cancel(&request.roster, name, out, err));
}

static const ResultField CANCEL_RESULT[] = {
    {"job", RESULT_TEXT, NULL, "Its name"},
    {"dry_run", RESULT_FLAG, NULL, "Whether nothing was changed"},
    {"runs", RESULT_LIST, NULL, "Those that were queued or under way", ARCHIVE_RECORD_FIELDS},
    {0},
};

const Operation ARCHIVE_CANCEL_OPERATION = {
    .name = "archive_cancel",
    .summary = "Stop a stored archive job's run or rollback, and keep the job",
    .details = "What has been moved stays moved. A periodic job goes on at its next time, and one that runs "
               "once is paused.",
    .example = "archive cancel old-orders",
    .parameters = (const Parameter[]){JOB_PARAMETER, DRY_RUN_PARAMETER, {0}},
    .result = {.type = RESULT_OBJECT, .fields = CANCEL_RESULT},
    .run = run_cancel,
};

static MUST_USE Status decide(sinter_lake *lake, Arena *arena, const Arguments *arguments, JobVerb verb,
                              const char *event, json_t **out, Error *err) {
    const char *name = arguments_get(arguments, "job")->text;
    ArchiveRequest request;
    TRY(archive_command_begin(lake, arena, arguments, &request, err));
    return archive_command_record(&request, event, name, archive_request_act(&request, name, verb, out, err));
}

static Status run_approve(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                          Error *err) {
    return decide(lake, arena, arguments, VERB_APPROVE, "ApproveArchiveJob", out, err);
}

const Operation ARCHIVE_APPROVE_OPERATION = {
    .name = "archive_approve",
    .summary = "Approve an archive job that someone else submitted",
    .details = "The command acts as local/ACCOUNT. Whoever can run it could also make a key, so --force lets "
               "it approve what that same account submitted, and the job's history shows who did both.",
    .example = "archive approve old-orders --revision 1",
    .parameters = (const Parameter[]){JOB_PARAMETER,
                                      ARCHIVE_REVISION_PARAMETER,
                                      ARCHIVE_COMMENT_PARAMETER,
                                      {"force", PARAMETER_FLAG, NULL, "Even if this account submitted it"},
                                      DRY_RUN_PARAMETER,
                                      {0}},
    .result = CHANGED_RESULT,
    .run = run_approve,
};

static Status run_reject(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                         Error *err) {
    return decide(lake, arena, arguments, VERB_REJECT, "RejectArchiveJob", out, err);
}

const Operation ARCHIVE_REJECT_OPERATION = {
    .name = "archive_reject",
    .summary = "Reject an archive job that awaits approval",
    .details = "It can then be edited, which submits it again, or deleted.",
    .example = "archive reject old-orders --comment 'keep a year'",
    .parameters =
        (const Parameter[]){
            JOB_PARAMETER, ARCHIVE_REVISION_PARAMETER, ARCHIVE_COMMENT_PARAMETER, DRY_RUN_PARAMETER, {0}},
    .result = CHANGED_RESULT,
    .run = run_reject,
};
