// What happens to the name of a table or view, apart from commits.
#include "server/iceberg/call.h"
#include "server/metrics.h"

static const Metric REPORTS = {"sinter_iceberg_reports_total",
                               METRIC_COUNTER,
                               "Scans and commits that clients of the REST catalog reported.",
                               {"type"}};

Status handle_find_item(Request *request, Error *err) {
    Call call;
    Item item;
    TRY(call_begin(request, &call, err));
    return call_explain_item(&call, call.name, shelf_find(call.shelf, call.name, call.kind, &item, err), err);
}

Status handle_drop_item(Request *request, Error *err) {
    Call call;
    TRY(call_begin(request, &call, err));
    const char *asked = call.kind == ITEM_TABLE ? request_query(request, "purgeRequested") : NULL;
    bool purge = asked && g_ascii_strcasecmp(asked, "true") == 0;
    if (asked && !purge && g_ascii_strcasecmp(asked, "false") != 0)
        return FAIL(err, SINTER_INVALID, "purgeRequested must be true or false");
    json_object_set_new(request->audit, "purge", json_boolean(purge));
    if (purge)
        TRY(call_allow(&call, ACTION_PUT_TABLE_DATA, call.name, err));
    Status status = shelf_drop(call.shelf, call.name, call.kind, NULL, purge, err);
    return call_settle(&call, call_explain_item(&call, call.name, status, err), err);
}

Status handle_rename_item(Request *request, Error *err) {
    Call call;
    json_t *body;
    TableName from, to;
    TRY(call_begin_within(request, &call, err));
    TRY(call_body(&call, SHAPED({"source", SHAPE_OBJECT}, {"destination", SHAPE_OBJECT}), &body, err));
    TRY(identifier_from_json(call.arena, json_object_get(body, "source"), &from, err));
    TRY(identifier_from_json(call.arena, json_object_get(body, "destination"), &to, err));
    json_object_set_new(request->audit, "from", json_string(table_name_text(call.arena, from)));
    json_object_set_new(request->audit, "to", json_string(table_name_text(call.arena, to)));
    TRY(call_allow(&call, ACTION_RENAME_TABLE, from, err));
    TRY(call_allow(&call, ACTION_RENAME_TABLE, to, err));
    return call_explain_rename(&call, from, to, shelf_rename(call.shelf, from, to, call.kind, NULL, err),
                               err);
}

Status handle_register_table(Request *request, Error *err) {
    Call call;
    json_t *body;
    Document document;
    TRY(call_begin_within(request, &call, err));
    TRY(call_body(
        &call,
        SHAPED({"name", SHAPE_TEXT}, {"metadata-location", SHAPE_TEXT}, {"overwrite", SHAPE_FLAG, true}),
        &body, err));
    TRY(call_name_new_item(&call, body, err));
    const char *file = json_text_at(body, "metadata-location");
    bool overwrite = json_flag_at(body, "overwrite");
    json_object_set_new(request->audit, "overwrite", json_boolean(overwrite));
    if (overwrite) // the table that had the name is gone afterwards
        TRY(call_allow(&call, ACTION_DELETE_TABLE, call.name, err));
    else
        TRY(call_check_name_free(&call, err));
    TRY(guard_policy_file(&call, file, err));
    Status status = shelf_register(call.shelf, call.name, file, overwrite, &document, err);
    TRY(call_explain(&call, call.name, status, err));
    reply_document(request, document);
    return SINTER_OK;
}

Status handle_unregister_table(Request *request, Error *err) {
    Call call;
    Document document;
    TRY(call_begin(request, &call, err));
    TRY(call_allow(&call, ACTION_GET_TABLE_METADATA_LOCATION, call.name, err));
    TRY(call_explain_item(&call, call.name, shelf_unregister(call.shelf, call.name, &document, err), err));
    reply_document(request, document);
    return SINTER_OK;
}

Status handle_report_metrics(Request *request, Error *err) {
    Call call;
    json_t *body;
    Item item;
    TRY(call_begin(request, &call, err));
    TRY(call_body(&call, SHAPED({"report-type", SHAPE_TEXT}), &body, err));
    TRY(call_explain_item(&call, call.name, shelf_find(call.shelf, call.name, ITEM_TABLE, &item, err), err));
    const char *type = json_text_is(body, "report-type", "scan-report")     ? "scan"
                       : json_text_is(body, "report-type", "commit-report") ? "commit"
                                                                            : "other";
    metrics_record(request->server->metrics, &REPORTS, &type, 1);
    return SINTER_OK;
}
