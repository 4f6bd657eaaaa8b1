#include "server/lance/routes.h"

#include "api/lance.h"
#include "engines/lance/lance.h"
#include "server/api/visit.h"
#include "server/buckets/listing.h"
#include "server/lance/jobs.h"

#define LANCE_TABLES API_BUCKET "/lance-tables"
#define LANCE_TABLE LANCE_TABLES "/{table}"

typedef struct {
    Visit visit;
    Shelf *shelf;
    Item table; // described
} Call;

// `text` is the table's name.
static MUST_USE Status open_shelf_for(Request *request, const char *text, Call *out, Error *err) {
    TRY(visit_table_name(request, text, &out->visit, &out->table.name, err));
    return visit_shelf(&out->visit, &out->shelf, err);
}

static MUST_USE Status find_table(Request *request, Call *out, Error *err) {
    TRY(open_shelf_for(request, request_segment(request, "table"), out, err));
    TRY(shelf_find(out->shelf, out->table.name, ITEM_LANCE, &out->table, err));
    return shelf_describe(out->shelf, &out->table, 1, err);
}

// ---- Tables

// clang-format off
#define TABLE_FIELDS                                                                                         \
    {"table", RESULT_TEXT, NULL, "namespace.table"},                                                         \
    {"id", RESULT_TEXT, NULL, "Tells it from an earlier table of the same name"},                            \
    {"location", RESULT_TEXT, NULL, "The dataset's folder"},                                                 \
    {"created_at", RESULT_TEXT, NULL, "When it was registered, in ISO 8601"},                                \
    {"created_by", RESULT_TEXT, NULL, "A key's id"}
// clang-format on

static const ResultField TABLE[] = {TABLE_FIELDS, {0}};

static json_t *report_table(Arena *arena, const Item *table) {
    return OBJECT_OF({"table", json_of_text(table_name_text(arena, table->name))},
                     {"id", json_of_text(table->id)}, {"location", json_of_text(table->location)},
                     {"created_at", result_time(table->created_ms)},
                     {"created_by", json_of_text(table->created_by)});
}

static const Parameter REGISTER_PARAMETERS[] = {
    {"table", PARAMETER_TEXT, "NAME", "namespace.table", .required = true},
    {"location", PARAMETER_TEXT, "URL", "The dataset's folder, inside the bucket (default: a new one)"},
    {0},
};

static Status register_table(Request *request, Error *err) {
    Call call;
    TRY(open_shelf_for(request, arguments_get(&request->arguments, "table")->text, &call, err));
    TRY(shelf_add(call.shelf, call.table.name, ITEM_LANCE, visit_argument(&call.visit, "location")->text,
                  NULL, &call.table, err));
    json_object_set_new(request->audit, "location", json_of_text(call.table.location));
    reply_json(request, report_table(request->arena, &call.table));
    return SINTER_OK;
}

static const Parameter LIST_PARAMETERS[] = {
    {"namespace", PARAMETER_TEXT, "NAME", "Only those in this namespace"}, PAGE_PARAMETERS, {0}};
static const ResultField TABLE_LIST[] = {
    {"tables", RESULT_LIST, NULL, "By name", TABLE}, NEXT_PAGE_FIELD, {0}};

static Status list_tables(Request *request, Error *err) {
    const char *space = arguments_get(&request->arguments, "namespace")->text;
    Visit visit;
    Shelf *shelf;
    Page page;
    ItemPage found;
    TRY(visit_listing(request, space, &visit, err));
    TRY(page_read(request, &page, err));
    TRY(visit_shelf(&visit, &shelf, err));
    TRY(list_allowed_items(request, shelf, (Resource){visit.bucket.name, space}, ITEM_LANCE,
                           (PageRequest){NULL, page.after, page.size}, &found, err));
    TRY(shelf_describe(shelf, found.items.items, found.items.count, err));
    json_t *tables = json_array();
    for (size_t i = 0; i < found.items.count; i++)
        json_array_append_new(tables, report_table(visit.arena, &found.items.items[i]));
    visit_reply_page(&visit, "tables", tables, found.next);
    return SINTER_OK;
}

static const ResultField DESCRIBED_TABLE[] = {
    TABLE_FIELDS,
    {"dataset", RESULT_OBJECT, NULL, "Its fragments, versions and tags; or null", LANCE_DESCRIPTION},
    {"dataset_error", RESULT_TEXT, NULL, "Why it could not be read, as when nothing is written yet; or null"},
    {0},
};

static Status get_table(Request *request, Error *err) {
    Call call;
    json_t *dataset;
    Error failure;
    TRY(find_table(request, &call, err));
    bool is_read =
        bucket_run(request->desk, &call.visit.bucket, request->arena, LANCE_DESCRIBE_OPERATION.name,
                   RESULT_OF(request->arena, {"dataset", json_of_text(call.table.location)}), &dataset,
                   &failure) == SINTER_OK;
    json_t *report = report_table(request->arena, &call.table);
    json_object_update_new(report,
                           OBJECT_OF({"dataset", is_read ? json_incref(dataset) : json_null()},
                                     {"dataset_error", json_of_text(is_read ? NULL : failure.message)}));
    reply_json(request, report);
    return SINTER_OK;
}

static Status unregister_table(Request *request, Error *err) {
    Call call;
    TRY(find_table(request, &call, err));
    TRY(shelf_drop(call.shelf, call.table.name, ITEM_LANCE, call.table.token, false, err));
    return lance_jobs_forget(request->desk, &call.table, err);
}

// ---- Jobs

static const Parameter SUBMIT_PARAMETERS[] = {
    {"task_type", PARAMETER_CHOICE, "TYPE", "Each takes only its own options", .choices = JOB_TYPE_NAMES,
     .required = true},
    LANCE_COMPACT_PARAMETERS,
    LANCE_CLEANUP_PARAMETERS,
    DRY_RUN_PARAMETER,
    {"timeout", PARAMETER_DURATION, "DURATION", "Stop it this long after its start", "24h", .minimum = 1},
    {0},
};

static MUST_USE Status read_order(Request *request, JobOrder *out, Error *err) {
    const Arguments *arguments = &request->arguments;
    const Operation *operation;
    json_t *body, *options = json_in_arena(request->arena, json_object());
    TRY(operation_find(arguments_get(arguments, "task_type")->text, "task type", &operation, err));
    TRY(request_json(request, &body, err));
    for (const Parameter *parameter = SUBMIT_PARAMETERS; parameter->name; parameter++) {
        const char *name = parameter->name;
        if (!arguments_get(arguments, name)->given || g_str_equal(name, "task_type") ||
            g_str_equal(name, "timeout"))
            continue;
        if (!parameters_find(operation->parameters, name))
            return FAIL(err, SINTER_INVALID, "parameter '%s' does not go with %s", name, operation->name);
        json_object_set(options, name, json_object_get(body, name));
    }
    if (operation == &LANCE_CLEANUP_OPERATION)
        TRY(lance_check_age(arguments_get(arguments, "older_than")->number, err));
    *out = (JobOrder){operation->name, options, arguments_get(arguments, "timeout")->number,
                      request->principal->id};
    return SINTER_OK;
}

static Status submit_job(Request *request, Error *err) {
    Call call;
    JobOrder order;
    json_t *job;
    TRY(find_table(request, &call, err));
    TRY(read_order(request, &order, err));
    TRY(lance_jobs_submit(request->desk, request->arena, &call.visit.bucket, &call.table, &order, &job, err));
    for (const char *const *name = (const char *const[]){"job_id", "task_type", "parameters", NULL}; *name;
         name++)
        json_object_set(request->audit, *name, json_object_get(job, *name));
    reply_json(request, json_incref(job));
    return SINTER_OK;
}

static const Parameter JOB_LIST_PARAMETERS[] = {
    {"task_type", PARAMETER_CHOICE, "TYPE", "Only jobs of this type", .choices = JOB_TYPE_NAMES},
    {"status", PARAMETER_CHOICE, "STATUS", "Only jobs with this status", .choices = JOB_STATUS_NAMES},
    PAGE_PARAMETERS,
    {0},
};
static const ResultField JOB_LIST[] = {
    {"jobs", RESULT_LIST, NULL, "Latest first", JOB_FIELDS}, NEXT_PAGE_FIELD, {0}};

static Status list_jobs(Request *request, Error *err) {
    Call call;
    Page page;
    json_t *jobs;
    int64_t next_id;
    TRY(find_table(request, &call, err));
    TRY(page_read_by_id(request, &page, err));
    TRY(lance_jobs_list(request->desk, request->arena, &call.table,
                        visit_argument(&call.visit, "task_type")->text,
                        visit_argument(&call.visit, "status")->text, page, &jobs, &next_id, err));
    reply_json(request, OBJECT_OF({"jobs", json_incref(jobs)},
                                  {"next_page_token", page_token_by_id(request, next_id)}));
    return SINTER_OK;
}

static Status get_job(Request *request, Error *err) {
    Call call;
    json_t *job;
    TRY(find_table(request, &call, err));
    TRY(lance_jobs_get(request->desk, request->arena, &call.table, request_segment(request, "job_id"), &job,
                       err));
    reply_json(request, json_incref(job));
    return SINTER_OK;
}

static Status delete_job(Request *request, Error *err) {
    const char *job_id = request_segment(request, "job_id");
    Call call;
    TRY(find_table(request, &call, err));
    TRY(lance_jobs_delete(request->desk, &call.table, job_id, err));
    json_object_set_new(request->audit, "job_id", json_of_text(job_id));
    return SINTER_OK;
}

#define CONFIGURE ACTION_PUT_TABLE_MAINTENANCE_CONFIGURATION
#define SEE ACTION_GET_TABLE_MAINTENANCE_JOB_STATUS

const Route LANCE_ROUTES[] = {
    {"POST", LANCE_TABLES, "RegisterLanceTable", register_table, ACTION_CREATE_TABLE,
     .summary = "Give a Lance dataset a name in a bucket", .parameters = REGISTER_PARAMETERS, .result = TABLE,
     .success_code = 201},
    {"GET", LANCE_TABLES, "ListLanceTables", list_tables, ACTION_LIST_TABLES,
     .summary = "List a bucket's Lance tables", .parameters = LIST_PARAMETERS, .result = TABLE_LIST},
    {"GET", LANCE_TABLE, "GetLanceTable", get_table, ACTION_GET_TABLE, .is_slow = true,
     .summary = "Describe a Lance table and its dataset", .parameters = NO_PARAMETERS,
     .result = DESCRIBED_TABLE},
    {"DELETE", LANCE_TABLE, "UnregisterLanceTable", unregister_table, ACTION_DELETE_TABLE,
     .summary = "Forget a Lance table and its jobs, and leave its files", .parameters = NO_PARAMETERS},
    {"POST", LANCE_TABLE "/jobs", "SubmitTableMaintenanceJob", submit_job, CONFIGURE,
     .summary = "Queue a compaction, or a cleanup of old versions", .parameters = SUBMIT_PARAMETERS,
     .result = JOB_FIELDS, .success_code = 202},
    {"GET", LANCE_TABLE "/jobs", "ListTableMaintenanceJobs", list_jobs, SEE,
     .summary = "List a Lance table's jobs", .parameters = JOB_LIST_PARAMETERS, .result = JOB_LIST},
    {"GET", LANCE_TABLE "/jobs/{job_id}", "GetTableMaintenanceJob", get_job, SEE,
     .summary = "Show a job's status and result", .parameters = NO_PARAMETERS, .result = JOB_FIELDS},
    {"DELETE", LANCE_TABLE "/jobs/{job_id}", "DeleteTableMaintenanceJob", delete_job, CONFIGURE,
     .summary = "Delete the record of a job that has completed or failed", .parameters = NO_PARAMETERS},
    {0},
};
