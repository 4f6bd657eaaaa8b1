// Failures in the protocol's terms. Where Iceberg's own catalogs agree on a message, ours begins alike, since
// engines and the compatibility kit match on it.
#include "server/iceberg/call.h"

enum { ANY_KIND = ITEM_TABLE | ITEM_VIEW | ITEM_BLANK | ITEM_LANCE };

static const char *kind_title(ItemKind kind) {
    return kind == ITEM_VIEW ? "View" : "Table";
}

// That of whatever holds a name that was found taken.
static ItemKind holder_kind(const Call *call, TableName name) {
    Item item;
    Error ignored;
    if (shelf_find(call->shelf, name, ANY_KIND, &item, &ignored) != SINTER_OK)
        return call->kind;
    return item.kind == ITEM_VIEW ? ITEM_VIEW : ITEM_TABLE;
}

static MUST_USE Status fail_taken(const Call *call, TableName name, Error *err) {
    if (name.name) {
        ItemKind holder = holder_kind(call, name);
        error_set(err, "%s %salready exists: %s.%s", kind_title(holder),
                  holder == call->kind ? "" : "with same name ", name.space, name.name);
    } else {
        error_set(err, "Namespace already exists: %s", name.space);
    }
    return request_fail(call->request, 409, "AlreadyExistsException", SINTER_EXISTS);
}

Status call_check_name_free(const Call *call, Error *err) {
    Item item;
    Status status = shelf_find(call->shelf, call->name, ANY_KIND, &item, err);
    return status == SINTER_OK          ? fail_taken(call, call->name, err)
           : status == SINTER_NOT_FOUND ? SINTER_OK
                                        : status;
}

static MUST_USE Status fail_no_item(const Call *call, TableName name, Error *err) {
    error_set(err, "%s does not exist: %s.%s", kind_title(call->kind), name.space, name.name);
    return request_fail(call->request, 404,
                        call->kind == ITEM_VIEW ? "NoSuchViewException" : "NoSuchTableException",
                        SINTER_NOT_FOUND);
}

static Snag snag_of(const Call *call, Status status) {
    bool has_snag = status == SINTER_NOT_FOUND || status == SINTER_EXISTS || status == SINTER_CONFLICT;
    return has_snag ? shelf_snag(call->shelf) : SNAG_NONE;
}

Status call_explain(const Call *call, TableName name, Status status, Error *err) {
    switch (snag_of(call, status)) {
    case SNAG_NO_NAMESPACE:
        return request_fail(call->request, 404, "NoSuchNamespaceException",
                            FAIL(err, status, "Namespace does not exist: %s", name.space));
    case SNAG_NO_TABLE:
    case SNAG_NO_VIEW: return fail_no_item(call, name, err);
    case SNAG_EXISTS: return fail_taken(call, name, err);
    case SNAG_NOT_EMPTY:
        return request_fail(call->request, 409, "NamespaceNotEmptyException",
                            FAIL(err, status, "Namespace %s is not empty", name.space));
    case SNAG_CONFLICT: error_prefix(err, "Requirement failed"); return status;
    case SNAG_LOST_FILE:
    case SNAG_NONE: break;
    }
    return status;
}

Status call_explain_item(const Call *call, TableName name, Status status, Error *err) {
    return snag_of(call, status) == SNAG_NO_NAMESPACE ? fail_no_item(call, name, err)
                                                      : call_explain(call, name, status, err);
}

Status call_explain_load(const Call *call, Status status, Error *err) {
    Item item;
    Error ignored;
    if (status != SINTER_CORRUPT || shelf_snag(call->shelf) != SNAG_LOST_FILE ||
        shelf_find(call->shelf, call->name, ITEM_TABLE, &item, &ignored) != SINTER_OK)
        return call_explain_item(call, call->name, status, err);
    return request_fail(
        call->request, 404, "NotFoundException",
        FAIL(err, status,
             "Failed to open input stream for file: %s. The table %s.%s exists, but that metadata "
             "file is missing",
             item.name.metadata_file, call->name.space, call->name.name));
}

Status call_explain_rename(const Call *call, TableName from, TableName to, Status status, Error *err) {
    Snag snag = snag_of(call, status);
    Item item;
    Error ignored;
    if (snag == SNAG_EXISTS) {
        error_set(err, "Cannot rename %s.%s to %s.%s. %s already exists", from.space, from.name, to.space,
                  to.name, kind_title(holder_kind(call, to)));
        return request_fail(call->request, 409, "AlreadyExistsException", status);
    }
    if (snag != SNAG_NO_NAMESPACE)
        return call_explain(call, from, status, err);
    if (shelf_find(call->shelf, from, call->kind, &item, &ignored) == SINTER_NOT_FOUND)
        return fail_no_item(call, from, err);
    return request_fail(call->request, 404, "NoSuchNamespaceException",
                        FAIL(err, status, "Namespace does not exist: %s", to.space));
}

Status call_settle(const Call *call, Status status, Error *err) {
    if (status != SINTER_IO && status != SINTER_CORRUPT && status != SINTER_NO_MEMORY &&
        status != SINTER_CANCELLED)
        return status;
    error_append(err, ". Nothing was changed");
    return request_fail(call->request, 424, "ServiceFailureException", status);
}

static const char *usual_type(const Failure *failure) {
    if (failure->status == SINTER_COMMIT_UNKNOWN)
        return "CommitStateUnknownException";
    switch (failure->code) {
    case 401: return "NotAuthorizedException";
    case 403: return "ForbiddenException";
    case 404: return "NotFoundException";
    case 405:
    case 406: return "UnsupportedOperationException";
    case 409: return failure->status == SINTER_EXISTS ? "AlreadyExistsException" : "CommitFailedException";
    case 503: return "ServiceUnavailableException";
    default: return failure->code < 500 ? "BadRequestException" : "InternalServerError";
    }
}

void iceberg_reply_failure(Request *request, const Failure *failure) {
    bool is_ours = failure->type && g_str_has_suffix(failure->type, "Exception") && failure->code != 401 &&
                   failure->code != 403;
    reply_json(request, json_pack("{s{so ss si}}", "error", "message", json_of_text(failure->message), "type",
                                  is_ours ? failure->type : usual_type(failure), "code", failure->code));
}
