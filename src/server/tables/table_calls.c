#include "schedule/policy.h"
#include "server/buckets/listing.h"
#include "server/buckets/terms.h"
#include "server/tables/call.h"
#include "server/tables/definition.h"
#include "server/tables/policy_guard.h"
#include "table/creation.h"

static MUST_USE Status describe(const CloudCall *call, Item *out, Error *err) {
    TRY(shelf_find(call->shelf, cloud_table(call), ICEBERG_ITEMS, out, err));
    return shelf_describe(call->shelf, out, 1, err);
}

static json_t *summary_of(const CloudCall *call, const Item *item) {
    return OBJECT_OF(
        {"namespace", result_names(&item->name.space, 1)}, {"name", json_of_text(item->name.name)},
        {"type", json_string("customer")}, {"tableARN", cloud_table_arn(call, item->id)},
        {"createdAt", result_time(item->created_ms)}, {"modifiedAt", result_time(item->modified_ms)},
        {"tableBucketId", json_of_text(call->bucket.id)});
}

static json_t *pointer_of(const Item *item) {
    json_t *pointer = OBJECT_OF({"versionToken", json_of_text(item->token)},
                                {"warehouseLocation", json_of_text(item->location ?: "")});
    if (item->name.metadata_file)
        json_object_set_new(pointer, "metadataLocation", json_of_text(item->name.metadata_file));
    return pointer;
}

// ---- Creating

static MUST_USE Status create_defined(const CloudCall *call, const TableDefinition *definition, Item *out,
                                      Error *err) {
    json_auto_t *updates =
        creation_updates(definition, context_uuid(call->request->desk->context, call->arena), NULL);
    TRY(shelf_create(call->shelf, cloud_table(call), updates, false, &(Document){0}, err));
    return describe(call, out, err);
}

// A bucket that the server made has its tables managed by default. Elsewhere that takes a property.
static MUST_USE Status create_blank(const CloudCall *call, const json_t *given, Item *out, Error *err) {
    json_t *properties = json_in_arena(call->arena, json_object());
    if (call->bucket.kind != BUCKET_CREATED)
        json_object_set_new(properties, POLICY_PREFIX "mode", json_string(MODE_NAMES[MODE_MANAGED]));
    json_object_update(properties, (json_t *)given);
    return shelf_add(call->shelf, cloud_table(call), ITEM_BLANK, NULL, properties, out, err);
}

static MUST_USE Status check_creation(const json_t *body, Error *err) {
    const char *format;
    TRY(members_check(
        body, "the request",
        NAMES("name", "format", "metadata", "encryptionConfiguration", "storageClassConfiguration", "tags"),
        err));
    TRY(member_text(body, "format", true, &format, err));
    if (g_ascii_strcasecmp(format, "ICEBERG") != 0)
        return FAIL(err, SINTER_INVALID,
                    "format must be ICEBERG, not '%.100s'. Lance tables are registered through /api/v1",
                    format);
    return refuse_unenforced(body, err);
}

static Status create_table(Request *request, Error *err) {
    CloudCall call;
    json_t *body;
    TableDefinition definition;
    const Schema *schema;
    Item item;
    TRY(cloud_name_from_path(request, &call, err));
    TRY(request_allow_listing(request, call.resource, err));
    TRY(request_json(request, &body, err));
    TRY(member_text(body, "name", true, &call.resource.table, err));
    request->resource = NULL; // the audit is to name the table
    TRY(request_allow(request, call.resource, err));
    TRY(check_creation(body, err));
    TRY(definition_read(request->desk->context, call.arena, member_of(body, "metadata"), &definition, &schema,
                        err));
    TRY(policy_guard_changes(request, call.resource, NULL, definition.properties, schema, err));
    TRY(cloud_open(&call, err));
    TRY(schema ? create_defined(&call, &definition, &item, err)
               : create_blank(&call, definition.properties, &item, err));
    reply_json(request, OBJECT_OF({"tableARN", cloud_table_arn(&call, item.id)},
                                  {"versionToken", json_of_text(item.token)}));
    return SINTER_OK;
}

// ---- Finding

// Which table an ARN stands for, and so whether the key may see it, is known only once it is found.
static MUST_USE Status find_by_arn(CloudCall *call, const char *arn, Item *out, Error *err) {
    const char *tail = g_strrstr(arn, "/table/");
    if (!tail)
        return FAIL(err, SINTER_INVALID, "'%.200s' is not a table's ARN, which ends in /table/ID", arn);
    TRY(cloud_name(call, arena_printf(call->arena, "%.*s", (int)(tail - arn), arn), NULL, NULL, err));
    TRY(request_allow_listing(call->request, call->resource, err));
    TRY(cloud_open(call, err));
    TRY(shelf_find_by_id(call->shelf, tail + strlen("/table/"), ICEBERG_ITEMS, out, err));
    Resource found = {call->bucket.name, out->name.space, out->name.name};
    if (access_allows(call->request->principal, ACTION_GET_TABLE, found))
        return SINTER_OK;
    return request_fail(
        call->request, 403, NULL,
        FAIL(err, SINTER_INVALID, "the key is not allowed %s on %.200s", action_name(ACTION_GET_TABLE), arn));
}

static MUST_USE Status find_by_query(CloudCall *call, Item *out, Error *err) {
    Request *request = call->request;
    const char *arn = request_query(request, "tableArn"), *bucket = request_query(request, "tableBucketARN");
    const char *space = request_query(request, "namespace"), *name = request_query(request, "name");
    TRY(request_allow_listing(request, (Resource){0}, err));
    if (arn && !space && !name)
        return find_by_arn(call, arn, out, err);
    if (arn || !bucket || !space || !name)
        return FAIL(err, SINTER_INVALID, "give either tableArn, or tableBucketARN with namespace and name");
    TRY(cloud_name(call, bucket, space, name, err));
    TRY(request_allow(request, call->resource, err));
    TRY(cloud_open(call, err));
    return describe(call, out, err);
}

static Status get_table(Request *request, Error *err) {
    CloudCall call = cloud_call_of(request);
    Item item;
    Space space;
    TRY(find_by_query(&call, &item, err));
    TRY(shelf_get_space(call.shelf, item.name.space, &space, err));
    json_t *table = summary_of(&call, &item);
    json_object_update_new(table, pointer_of(&item));
    json_object_update_new(table, OBJECT_OF({"format", json_string("ICEBERG")},
                                            {"namespaceId", json_of_text(space.id)},
                                            {"ownerAccountId", json_string(ACCOUNT_ID)},
                                            {"createdBy", cloud_author(item.created_by)},
                                            {"modifiedBy", cloud_author(item.modified_by)}));
    reply_json(request, table);
    return SINTER_OK;
}

static Status list_tables(Request *request, Error *err) {
    CloudCall call;
    PageRequest page;
    ItemPage found;
    const char *space = request_query(request, "namespace");
    TRY(cloud_name_from_path(request, &call, err));
    call.resource.space = space && *space ? space : NULL;
    TRY(request_allow_listing(request, call.resource, err));
    TRY(cloud_page(&call, "maxTables", &page, err));
    TRY(cloud_open(&call, err));
    TRY(list_allowed_items(request, call.shelf, call.resource, ICEBERG_ITEMS, page, &found, err));
    TRY(shelf_describe(call.shelf, found.items.items, found.items.count, err));
    json_t *items = json_array();
    for (size_t i = 0; i < found.items.count; i++)
        json_array_append_new(items, summary_of(&call, &found.items.items[i]));
    cloud_reply_page(&call, "tables", items, found.next);
    return SINTER_OK;
}

// ---- Renaming and deleting

static Status rename_table(Request *request, Error *err) {
    CloudCall call;
    json_t *body;
    const char *space, *name, *token;
    TRY(cloud_begin(request, &call, err));
    TRY(request_json(request, &body, err));
    TRY(members_check(body, "the request", NAMES("newNamespaceName", "newName", "versionToken"), err));
    TRY(member_text(body, "newNamespaceName", false, &space, err));
    TRY(member_text(body, "newName", false, &name, err));
    TRY(member_text(body, "versionToken", false, &token, err));
    if (!space && !name)
        return FAIL(err, SINTER_INVALID, "give newNamespaceName, newName or both");
    TableName to = {space ?: call.resource.space, name ?: call.resource.table};
    json_object_set_new(request->audit, "to", json_of_text(table_name_text(call.arena, to)));
    TRY(request_allow(request, (Resource){call.bucket.name, to.space, to.name}, err));
    return shelf_rename(call.shelf, cloud_table(&call), to, ICEBERG_ITEMS, token, err);
}

// The clouds delete a table's files with it. That is right for a bucket that was made to be like theirs, but
// not for a catalog that had a life before the server.
static Status delete_table(Request *request, Error *err) {
    CloudCall call;
    TRY(cloud_begin(request, &call, err));
    const char *token = request_query(request, "versionToken");
    bool purges = call.bucket.kind == BUCKET_CREATED;
    Status status = shelf_drop(call.shelf, cloud_table(&call), ICEBERG_ITEMS, token, purges, err);
    if (purges && status == SINTER_UNSUPPORTED) { // its files cannot be told, or are not its alone
        purges = false;
        status = shelf_drop(call.shelf, cloud_table(&call), ICEBERG_ITEMS, token, purges, err);
    }
    json_object_set_new(request->audit, "purge", json_boolean(purges));
    return status;
}

// ---- The metadata's location

static Status get_location(Request *request, Error *err) {
    CloudCall call;
    Item item;
    TRY(cloud_begin(request, &call, err));
    TRY(describe(&call, &item, err));
    reply_json(request, pointer_of(&item));
    return SINTER_OK;
}

static Status check_policy(void *user, const Item *item, const Metadata *base, const Metadata *offered,
                           Error *err) {
    const CloudCall *call = user;
    if (base) // a blank's properties are put into its first metadata
        TRY(policy_guard_losses(base->properties, offered->properties, err));
    // Nobody can tell what policy a lost file had, and Timelake's retention is no sinter.* property.
    if (base ? terms_cut_retention(call->request->arena, base, offered) : item->kind == ITEM_TABLE)
        TRY(request_allow_action(call->request, ACTION_PUT_TABLE_MAINTENANCE_CONFIGURATION, call->resource,
                                 err));
    return policy_guard_changes(call->request, call->resource, base ? base->properties : item->properties,
                                offered->properties, offered->schema, err);
}

// The SDKs send a request again after a 500 or a broken connection, and only Amazon's say whether they have.
static bool may_be_resent(const Request *request) {
    const char *attempt = strstr(request_header(request, "amz-sdk-request") ?: "", "attempt=");
    return !attempt || g_ascii_strtoll(attempt + strlen("attempt="), NULL, 10) != 1;
}

static Status update_location(Request *request, Error *err) {
    CloudCall call;
    json_t *body;
    const char *token, *file;
    Item item;
    TRY(cloud_begin(request, &call, err));
    TRY(request_json(request, &body, err));
    TRY(members_check(body, "the request", NAMES("versionToken", "metadataLocation"), err));
    TRY(member_text(body, "versionToken", true, &token, err));
    TRY(member_text(body, "metadataLocation", true, &file, err));
    Status status = shelf_swap(call.shelf, cloud_table(&call), token, file, (SwapReview){check_policy, &call},
                               &item, err);
    // Told of a conflict, the client would delete the files of a commit that has landed.
    if (status == SINTER_CONFLICT && may_be_resent(request))
        status = shelf_find_swapped(call.shelf, cloud_table(&call), token, file, &item, err);
    TRY(status);
    json_object_set_new(request->audit, "metadata_location", json_of_text(item.name.metadata_file));
    reply_json(request, OBJECT_OF({"namespace", result_names(&item.name.space, 1)},
                                  {"name", json_of_text(item.name.name)},
                                  {"tableARN", cloud_table_arn(&call, item.id)},
                                  {"versionToken", json_of_text(item.token)},
                                  {"metadataLocation", json_of_text(item.name.metadata_file)}));
    return SINTER_OK;
}

const Route TABLE_CALLS[] = {
    {"PUT", "/tables/{bucket}/{namespace}", "CreateTable", create_table, ACTION_CREATE_TABLE},
    {"GET", "/tables/{bucket}", "ListTables", list_tables, ACTION_LIST_TABLES, .is_slow = true},
    {"GET", "/get-table", "GetTable", get_table, ACTION_GET_TABLE},
    {"DELETE", TABLE_PATH, "DeleteTable", delete_table, ACTION_DELETE_TABLE, .is_slow = true},
    {"PUT", TABLE_PATH "/rename", "RenameTable", rename_table, ACTION_RENAME_TABLE},
    {"GET", TABLE_PATH "/metadata-location", "GetTableMetadataLocation", get_location,
     ACTION_GET_TABLE_METADATA_LOCATION},
    {"PUT", TABLE_PATH "/metadata-location", "UpdateTableMetadataLocation", update_location,
     ACTION_UPDATE_TABLE_METADATA_LOCATION},
    {0},
};
