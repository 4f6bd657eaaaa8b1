// Stored archive jobs under /api/v1: their definitions, their life cycle, export and import.
#include "api/archive_stored.h"
#include "api/result.h"
#include "server/access/gate.h"
#include "server/archive/call.h"
#include "server/archive/runner.h"
#include "server/paging.h"

// ---- Looking

static const Parameter LIST_PARAMETERS[] = {ARCHIVE_FILTER_PARAMETERS, PAGE_PARAMETERS, {0}};
static const ResultField JOB_LIST[] = {
    {"jobs", RESULT_LIST, NULL, "By name", ARCHIVE_JOB_FIELDS},
    {"projects", RESULT_NAMES, NULL, "Those of every job, whatever the filters"},
    {"requires_approval", RESULT_FLAG, NULL, "Whether every job that comes through the API needs approval"},
    NEXT_PAGE_FIELD,
    {0},
};

static Status list_jobs(Request *request, Error *err) {
    ArchiveRequest call;
    Page page;
    StoredJobs jobs;
    json_t *list, *projects;
    TRY(archive_call_begin(request, &call, err));
    TRY(page_read(request, &page, err));
    RosterFilter filter = archive_request_filter(&call);
    filter.after = page.after;
    filter.limit = (int64_t)page.size + 1;
    TRY(roster_list(&call.roster, &filter, &jobs, err));
    const char *last = jobs.count > page.size ? jobs.items[page.size - 1].name : NULL;
    jobs.count = MIN(jobs.count, page.size);
    TRY(archive_report_jobs(&call.roster, jobs, &list, err));
    TRY(roster_projects(&call.roster, &projects, err));
    reply_json(request, OBJECT_OF({"jobs", json_incref(list)}, {"projects", json_incref(projects)},
                                  {"requires_approval", json_boolean(call.roster.demands_approval)},
                                  {"next_page_token", page_token(request, last)}));
    return SINTER_OK;
}

static Status get_job(Request *request, Error *err) {
    ArchiveRequest call;
    StoredJob job;
    json_t *result;
    TRY(archive_call_begin_on_job(request, &call, &job, err));
    return archive_call_reply(request, archive_report_detail(&call.roster, &job, &result, err), &result);
}

static const ResultField HISTORY[] = {
    {"history", RESULT_LIST, NULL, "Latest first", ARCHIVE_CHANGE_FIELDS}, NEXT_PAGE_FIELD, {0}};

static Status list_history(Request *request, Error *err) {
    ArchiveRequest call;
    StoredJob job;
    Page page;
    JobChanges changes;
    TRY(archive_call_begin_on_job(request, &call, &job, err));
    TRY(page_read_by_id(request, &page, err));
    TRY(job_changes_list(&call.roster, &job, page.after_id, (int64_t)page.size + 1, &changes, err));
    int64_t last_id = changes.count > page.size ? changes.items[page.size - 1].id : 0;
    changes.count = MIN(changes.count, page.size);
    reply_json(request, OBJECT_OF({"history", json_incref(archive_report_changes(request->arena, changes))},
                                  {"next_page_token", page_token_by_id(request, last_id)}));
    return SINTER_OK;
}

// ---- Definitions

static const Parameter CREATE_PARAMETERS[] = {
    ARCHIVE_DEFINITION_PARAMETER(.required = true), ARCHIVE_ADD_PARAMETERS, {0}};
static const Parameter EDIT_PARAMETERS[] = {ARCHIVE_DEFINITION_PARAMETER(), ARCHIVE_EDIT_PARAMETERS, {0}};
static const Parameter CLONE_PARAMETERS[] = {
    {"name", PARAMETER_TEXT, "NAME", "The clone's", .required = true},
    ARCHIVE_DEFINITION_PARAMETER(),
    ARCHIVE_CLONE_PARAMETERS,
    {0}};

static Status create_job(Request *request, Error *err) {
    ArchiveRequest call;
    const json_t *tree;
    ArchiveJob job;
    json_t *result;
    TRY(archive_call_begin(request, &call, err));
    TRY(archive_call_definition(&call, &tree, err));
    TRY(definition_amend(&call.roster, tree, NULL, &(Amendments){0}, &job, err));
    request->resource = archive_resource(request->arena, job.name);
    return archive_call_reply(request, archive_request_add(&call, &job, &result, err), &result);
}

static Status derive_job(Request *request, Error *err) {
    bool edits = request->route->parameters == EDIT_PARAMETERS;
    ArchiveRequest call;
    StoredJob job;
    const json_t *tree;
    json_t *result;
    TRY(archive_call_begin_on_job(request, &call, &job, err));
    TRY(archive_call_definition(&call, &tree, err));
    Status status =
        (edits ? archive_request_edit : archive_request_clone)(&call, job.name, tree, &result, err);
    return archive_call_reply(request, status, &result);
}

// ---- The life cycle

// clang-format off
#define JOBS_PARAMETER {"jobs", PARAMETER_WORDS, "NAME...", "Up to 1,000 stored jobs", .required = true}
// clang-format on

static const Parameter ACT_PARAMETERS[] = {
    ARCHIVE_REVISION_PARAMETER, ARCHIVE_COMMENT_PARAMETER, DRY_RUN_PARAMETER, {0}};
static const Parameter DELETE_PARAMETERS[] = {DRY_RUN_PARAMETER, {0}};
static const Parameter BATCH_PARAMETERS[] = {
    JOBS_PARAMETER, ARCHIVE_COMMENT_PARAMETER, DRY_RUN_PARAMETER, {0}};
static const Parameter BATCH_DELETE_PARAMETERS[] = {JOBS_PARAMETER, DRY_RUN_PARAMETER, {0}};

// A dry run must not be a way to read a job without the right to.
static Status act_on_job(Request *request, Error *err) {
    JobVerb verb = *(const JobVerb *)request->route->detail;
    ArchiveRequest call;
    StoredJob job;
    json_t *result;
    TRY(archive_call_begin_on_job(request, &call, &job, err));
    TRY(archive_call_status(archive_request_act(&call, job.name, verb, &result, err)));
    if (!access_allows(request->principal, ACTION_GET_ARCHIVE_JOB, (Resource){0}))
        json_object_update_new(result, OBJECT_OF({"definition", json_null()}, {"last_run", json_null()}));
    return archive_call_reply(request, SINTER_OK, &result);
}

// Each job gets an entry of its own in the audit, so that it can be found by its name.
static Status act_on_jobs(Request *request, Error *err) {
    ArchiveRequest call;
    json_t *result;
    TRY(archive_call_begin(request, &call, err));
    TRY(archive_request_act_on_all(&call, *(const JobVerb *)request->route->detail, true, &result, err));
    const json_t *done = json_object_get(request->audit, "jobs");
    for (size_t i = 0; !call.roster.is_dry && i < json_array_size(done); i++)
        audit_record(
            request->desk,
            &(AuditEntry){request->principal, request->route->name,
                          archive_resource(request->arena, json_string_value(json_array_get(done, i))), true,
                          200, request->client, request->id});
    return archive_call_reply(request, SINTER_OK, &result);
}

// ---- Export and import

// clang-format off
#define BUNDLE_PARAMETERS                                                                                    \
    {"export", PARAMETER_TEXT, "TEXT", "The export, or the contents of its file", .required = true},         \
    {"key", PARAMETER_TEXT, "KEY", "The key that it was given", .required = true}
// clang-format on

static const Parameter EXPORT_PARAMETERS[] = {
    {"jobs", PARAMETER_WORDS, "NAME...", "Up to 1,000 stored jobs"}, ARCHIVE_EXPORT_PARAMETERS, {0}};
static const ResultField EXPORT_RESULT[] = {
    ARCHIVE_EXPORT_FIELDS, {"export", RESULT_TEXT, NULL, "To be saved as a file; null in a dry run"}, {0}};
static const Parameter CONTENTS_PARAMETERS[] = {BUNDLE_PARAMETERS, {0}};
static const Parameter IMPORT_PARAMETERS[] = {
    BUNDLE_PARAMETERS,
    {"jobs", PARAMETER_WORDS, "NAME...", "Those to import (default: all of them)"},
    ARCHIVE_IMPORT_PARAMETERS,
    {0},
};

static Status export_jobs(Request *request, Error *err) {
    ArchiveRequest call;
    const char *text;
    json_t *result;
    TRY(archive_call_begin(request, &call, err));
    TRY(archive_call_status(archive_request_export(&call, &text, &result, err)));
    json_object_set_new(result, "export", json_of_text(text));
    reply_header(request, "Cache-Control", "no-store");
    return archive_call_reply(request, SINTER_OK, &result);
}

static Status open_export(Request *request, Error *err) {
    ArchiveRequest call;
    json_t *result;
    TRY(archive_call_begin(request, &call, err));
    Status status = (request->route->only_reads ? archive_request_contents : archive_request_import)(
        &call, archive_argument(&call, "export")->text, archive_argument(&call, "key")->text, &result, err);
    return archive_call_reply(request, status, &result);
}

#define VIEW ACTION_GET_ARCHIVE_JOB
#define DEFINE ACTION_DEFINE_ARCHIVE_JOBS
#define OPERATE ACTION_OPERATE_ARCHIVE_JOBS
#define ON_JOB(verb)                                                                                         \
    .parameters = ACT_PARAMETERS, .result = ARCHIVE_JOB_CHANGED_FIELDS, .detail = &(const JobVerb) {         \
        verb                                                                                                 \
    }
#define ON_JOBS(verb, its_parameters)                                                                        \
    .parameters = (its_parameters), .result = ARCHIVE_BATCH_RESULT, .detail = &(const JobVerb) {             \
        verb                                                                                                 \
    }

const Route ARCHIVE_ROUTES[] = {
    {"GET", ARCHIVE_JOBS_PATH, "ListArchiveJobs", list_jobs, VIEW, .summary = "List the stored archive jobs",
     .parameters = LIST_PARAMETERS, .result = JOB_LIST},
    {"POST", ARCHIVE_JOBS_PATH, "CreateArchiveJob", create_job, DEFINE,
     .summary = "Store an archive job, to run as its schedule says", .parameters = CREATE_PARAMETERS,
     .result = ARCHIVE_JOB_CHANGED_FIELDS, .success_code = 201},
    {"GET", ARCHIVE_JOB_PATH, "GetArchiveJob", get_job, VIEW,
     .summary = "Show an archive job, with its definition", .parameters = (const Parameter[]){{0}},
     .result = ARCHIVE_JOB_DETAIL_FIELDS},
    {"PATCH", ARCHIVE_JOB_PATH, "EditArchiveJob", derive_job, DEFINE,
     .summary = "Replace the definition of a job that is disabled, or parts of it",
     .parameters = EDIT_PARAMETERS, .result = ARCHIVE_JOB_CHANGED_FIELDS},
    {"DELETE", ARCHIVE_JOB_PATH, "DeleteArchiveJob", act_on_job, OPERATE,
     .summary = "Forget a job that has ended, with its runs and history", .parameters = DELETE_PARAMETERS,
     .result = ARCHIVE_JOB_CHANGED_FIELDS, .detail = &(const JobVerb){VERB_DELETE}},
    {"GET", ARCHIVE_JOB_PATH "/history", "ListArchiveJobHistory", list_history, VIEW,
     .summary = "List what was done to a job, with its approvals",
     .parameters = (const Parameter[]){PAGE_PARAMETERS, {0}}, .result = HISTORY},
    {"POST", ARCHIVE_JOB_PATH "/clone", "CloneArchiveJob", derive_job, DEFINE,
     .summary = "Store a copy of a job under another name, perhaps with another definition",
     .parameters = CLONE_PARAMETERS, .result = ARCHIVE_JOB_CHANGED_FIELDS, .success_code = 201},
    {"POST", ARCHIVE_JOB_PATH "/enable", "EnableArchiveJob", act_on_job, OPERATE,
     .summary = "Let a job that is disabled, paused or failed run again", ON_JOB(VERB_ENABLE)},
    {"POST", ARCHIVE_JOB_PATH "/disable", "DisableArchiveJob", act_on_job, OPERATE,
     .summary = "Hold back a job that has a schedule, and stop its run", ON_JOB(VERB_DISABLE)},
    {"POST", ARCHIVE_JOB_PATH "/terminate", "TerminateArchiveJob", act_on_job, OPERATE,
     .summary = "End a job for good, and stop its run", ON_JOB(VERB_TERMINATE)},
    {"POST", ARCHIVE_JOB_PATH "/approve", "ApproveArchiveJob", act_on_job, ACTION_APPROVE_ARCHIVE_JOBS,
     .summary = "Approve a job that another key submitted", ON_JOB(VERB_APPROVE)},
    {"POST", ARCHIVE_JOB_PATH "/reject", "RejectArchiveJob", act_on_job, ACTION_APPROVE_ARCHIVE_JOBS,
     .summary = "Reject a job that awaits approval", ON_JOB(VERB_REJECT)},
    {"POST", ARCHIVE_PATH "/enable", "EnableArchiveJobs", act_on_jobs, OPERATE,
     .summary = "Enable each of several jobs that allows it", ON_JOBS(VERB_ENABLE, BATCH_PARAMETERS)},
    {"POST", ARCHIVE_PATH "/disable", "DisableArchiveJobs", act_on_jobs, OPERATE,
     .summary = "Disable each of several jobs that allows it", ON_JOBS(VERB_DISABLE, BATCH_PARAMETERS)},
    {"POST", ARCHIVE_PATH "/terminate", "TerminateArchiveJobs", act_on_jobs, OPERATE,
     .summary = "Terminate each of several jobs that allows it", ON_JOBS(VERB_TERMINATE, BATCH_PARAMETERS)},
    {"POST", ARCHIVE_PATH "/delete", "DeleteArchiveJobs", act_on_jobs, OPERATE,
     .summary = "Delete each of several jobs that allows it", ON_JOBS(VERB_DELETE, BATCH_DELETE_PARAMETERS)},
    {"POST", ARCHIVE_PATH "/export", "ExportArchiveJobs", export_jobs, ACTION_EXPORT_ARCHIVE_JOBS,
     .is_slow = true, .summary = "Give jobs with their passwords, encrypted under a new key",
     .parameters = EXPORT_PARAMETERS, .result = EXPORT_RESULT},
    {"POST", ARCHIVE_PATH "/import/contents", "ListArchiveExport", open_export, DEFINE, .is_slow = true,
     .only_reads = true, .summary = "List the jobs that an export holds", .parameters = CONTENTS_PARAMETERS,
     .result = ARCHIVE_CONTENTS_RESULT},
    {"POST", ARCHIVE_PATH "/import", "ImportArchiveJobs", open_export, DEFINE, .is_slow = true,
     .summary = "Store chosen jobs of an export: all of those, or none", .parameters = IMPORT_PARAMETERS,
     .result = ARCHIVE_IMPORT_RESULT, .success_code = 201},
    {0},
};
