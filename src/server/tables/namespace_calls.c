// These APIs have namespaces of one level, so a nested one goes by its levels joined with dots.
#include "server/buckets/listing.h"
#include "server/tables/call.h"

static json_t *describe_space(const CloudCall *call, const Space *space) {
    return OBJECT_OF(
        {"namespace", result_names(&space->name, 1)}, {"namespaceId", json_of_text(space->id)},
        {"tableBucketId", json_of_text(call->bucket.id)}, {"ownerAccountId", json_string(ACCOUNT_ID)},
        {"createdAt", result_time(space->created_ms)}, {"createdBy", cloud_author(space->created_by)});
}

static Status create_space(Request *request, Error *err) {
    CloudCall call;
    json_t *body;
    Space space;
    TRY(cloud_name_from_path(request, &call, err));
    TRY(request_allow_listing(request, call.resource, err));
    TRY(request_json(request, &body, err));
    TRY(members_check(body, "the request", NAMES("namespace"), err));
    const json_t *names = member_of(body, "namespace");
    call.resource.space = json_string_value(json_array_get(names, 0));
    if (json_array_size(names) != 1 || !call.resource.space)
        return FAIL(err, SINTER_INVALID, "namespace must be a list of one name");
    request->resource = NULL; // the audit is to name the namespace
    TRY(request_allow(request, call.resource, err));
    TRY(cloud_open(&call, err));
    TRY(shelf_create_space(call.shelf, call.resource.space, NULL, &space, err));
    reply_json(request, OBJECT_OF({"tableBucketARN", cloud_bucket_arn(&call, call.bucket.name)},
                                  {"namespace", result_names(&space.name, 1)}));
    return SINTER_OK;
}

static Status get_space(Request *request, Error *err) {
    CloudCall call;
    Space space;
    TRY(cloud_begin(request, &call, err));
    TRY(shelf_get_space(call.shelf, call.resource.space, &space, err));
    reply_json(request, describe_space(&call, &space));
    return SINTER_OK;
}

static Status list_spaces(Request *request, Error *err) {
    CloudCall call;
    PageRequest page;
    SpacePage found;
    TRY(cloud_name_from_path(request, &call, err));
    TRY(request_allow_listing(request, call.resource, err));
    TRY(cloud_page(&call, "maxNamespaces", &page, err));
    TRY(cloud_open(&call, err));
    TRY(list_allowed_spaces(request, call.shelf, (Resource){call.bucket.name}, page, &found, err));
    json_t *items = json_array();
    for (size_t i = 0; i < found.items.count; i++)
        json_array_append_new(items, describe_space(&call, &found.items.items[i]));
    cloud_reply_page(&call, "namespaces", items, found.next);
    return SINTER_OK;
}

static Status delete_space(Request *request, Error *err) {
    CloudCall call;
    TRY(cloud_begin(request, &call, err));
    return shelf_drop_space(call.shelf, call.resource.space, err);
}

const Route NAMESPACE_CALLS[] = {
    {"PUT", "/namespaces/{bucket}", "CreateNamespace", create_space, ACTION_CREATE_NAMESPACE},
    {"GET", "/namespaces/{bucket}", "ListNamespaces", list_spaces, ACTION_LIST_NAMESPACES},
    {"GET", "/namespaces/{bucket}/{namespace}", "GetNamespace", get_space, ACTION_GET_NAMESPACE},
    {"DELETE", "/namespaces/{bucket}/{namespace}", "DeleteNamespace", delete_space, ACTION_DELETE_NAMESPACE},
    {0},
};
