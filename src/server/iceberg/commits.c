// Commits to one table, or to several at once.
#include "server/iceberg/call.h"

// A table's times never step back, so one snapshot from the future would hold all later ones there.
enum { MOST_HOURS_AHEAD = 24 };

static const ShapedMember CHANGE[] = {
    {"identifier", SHAPE_OBJECT, true}, {"requirements", SHAPE_LIST}, {"updates", SHAPE_LIST}, {0}};

static bool lists(const json_t *list, const char *key, const char *text) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_text_is(json_array_get(list, i), key, text))
            return true;
    return false;
}

static bool creates(const TableChange *change) {
    return lists(change->commit.requirements, "type", "assert-create");
}

Status check_commit_identifier(const Call *call, const json_t *body, Error *err) {
    TableName named;
    if (!json_present(body, "identifier"))
        return SINTER_OK;
    TRY(identifier_from_json(call->arena, json_object_get(body, "identifier"), &named, err));
    if (strcmp(named.space, call->name.space) != 0 || strcmp(named.name, call->name.name) != 0)
        return FAIL(err, SINTER_INVALID, "the \"identifier\" in the request's body is not that in its path");
    return SINTER_OK;
}

static MUST_USE Status check_times(const Call *call, const json_t *updates, Error *err) {
    int64_t latest_ms =
        context_now_ms(call->request->desk->context) + (int64_t)MOST_HOURS_AHEAD * 3600 * 1000;
    for (size_t i = 0; i < json_array_size(updates); i++)
        if (json_number_at(json_object_get(json_array_get(updates, i), "snapshot"), "timestamp-ms") >
            latest_ms)
            return FAIL(err, SINTER_INVALID,
                        "a snapshot's time is more than %d hours ahead of the server's clock",
                        MOST_HOURS_AHEAD);
    return SINTER_OK;
}

static MUST_USE Status read_change(const Call *call, TableName name, const json_t *json, TableChange *out,
                                   Error *err) {
    json_t *updates = json_object_get(json, "updates");
    *out = (TableChange){
        name, {json_object_get(json, "requirements"), updates}, .review = guard_retention, .user = call};
    // It deletes them whatever its catalog, and warns of each one that is gone already.
    out->client_trims_log = g_str_has_prefix(request_header(call->request, "user-agent") ?: "", "PyIceberg/");
    TRY(call_allow(call, ACTION_UPDATE_TABLE_METADATA_LOCATION, name, err));
    TRY(check_times(call, updates, err));
    if (!creates(out))
        return SINTER_OK;
    TRY(call_allow(call, ACTION_CREATE_TABLE, name, err));
    if (json_array_size(out->commit.requirements) > 1)
        return FAIL(err, SINTER_INVALID, "assert-create cannot go with other requirements");
    if (!lists(updates, "action", "assign-uuid"))
        json_array_append_new(updates, json_pack("{ss ss}", "action", "assign-uuid", "uuid",
                                                 context_uuid(call->request->desk->context, call->arena)));
    return SINTER_OK;
}

static MUST_USE Status commit_one(const Call *call, TableChange *change, Error *err) {
    TRY(guard_policy_updates(call, change->name, creates(change), &change->commit.updates, err));
    Status status = shelf_commit(call->shelf, change, 1, err);
    if (!creates(change))
        return call_explain_item(call, change->name, status, err);
    Item item;
    Error ignored;
    bool is_taken =
        status == SINTER_EXISTS || (status == SINTER_CONFLICT && shelf_snag(call->shelf) == SNAG_CONFLICT);
    status = call_explain(call, change->name, status, err);
    if (is_taken && shelf_find(call->shelf, change->name, ITEM_TABLE, &item, &ignored) == SINTER_OK)
        return request_fail(call->request, 409, "CommitFailedException",
                            FAIL(err, status, "Requirement failed: table already exists"));
    return status;
}

Status handle_commit_table(Request *request, Error *err) {
    Call call;
    json_t *body;
    TableChange change;
    TRY(call_begin(request, &call, err));
    TRY(call_body(&call, CHANGE, &body, err));
    TRY(check_commit_identifier(&call, body, err));
    TRY(read_change(&call, call.name, body, &change, err));
    TRY(call_settle(&call, commit_one(&call, &change, err), err));
    json_object_set_new(request->audit, "metadata_location", json_of_text(change.result.file));
    reply_document(request, change.result);
    return SINTER_OK;
}

// The shelf's message says which table it was about.
static MUST_USE Status commit_all(const Call *call, TableChange *changes, size_t count, Error *err) {
    for (size_t i = 0; i < count; i++)
        TRY(guard_policy_updates(call, changes[i].name, creates(&changes[i]), &changes[i].commit.updates,
                                 err));
    Status status = count ? shelf_commit(call->shelf, changes, count, err) : SINTER_OK;
    if (status == SINTER_NOT_FOUND && shelf_snag(call->shelf) != SNAG_NONE)
        return request_fail(call->request, 404, "NoSuchTableException", status);
    return status == SINTER_EXISTS ? request_fail(call->request, 409, "CommitFailedException", status)
                                   : status;
}

Status handle_commit_transaction(Request *request, Error *err) {
    Call call;
    json_t *body;
    TRY(call_begin_within(request, &call, err));
    TRY(call_body(&call, SHAPED({"table-changes", SHAPE_LIST}), &body, err));
    const json_t *list = json_object_get(body, "table-changes");
    size_t count = json_array_size(list);
    if (count > SHELF_MAX_CHANGES)
        return FAIL(err, SINTER_INVALID, "a transaction can change at most %d tables", SHELF_MAX_CHANGES);
    TableChange *changes = ARENA_NEW(call.arena, TableChange, count);
    json_t *names = json_array();
    json_object_set_new(request->audit, "tables", names);
    for (size_t i = 0; i < count; i++) {
        const json_t *json = json_array_get(list, i);
        TableName name;
        TRY(json_check_shape(json, CHANGE, err), "change %zu", i + 1);
        TRY(identifier_from_json(call.arena, json_object_get(json, "identifier"), &name, err), "change %zu",
            i + 1);
        json_array_append_new(names, json_string(table_name_text(call.arena, name)));
        TRY(read_change(&call, name, json, &changes[i], err));
    }
    return call_settle(&call, commit_all(&call, changes, count, err), err);
}
