// Lists of namespaces, tables and views, with only what the key may see.
#include "server/buckets/listing.h"
#include "server/iceberg/call.h"

enum { DEFAULT_PAGE_SIZE = 1000 };

// Without a pageToken, even an empty one, the protocol wants everything.
static MUST_USE Status read_page(const Request *request, PageRequest *out, Error *err) {
    const char *token = request_query(request, "pageToken"), *size = request_query(request, "pageSize");
    guint64 limit = DEFAULT_PAGE_SIZE;
    if (size && !g_ascii_string_to_unsigned(size, 10, 1, INT32_MAX, &limit, NULL))
        return FAIL(err, SINTER_INVALID, "pageSize must be a whole number from 1 to %d", INT32_MAX);
    *out = (PageRequest){.after = token && token[0] ? token : NULL, .limit = token ? limit : 0};
    return SINTER_OK;
}

static void reply_page(Request *request, const char *key, json_t *items, const char *next) {
    reply_json(request, json_pack("{so so}", key, items, "next-page-token", json_of_text(next)));
}

Status handle_list_namespaces(Request *request, Error *err) {
    Call call;
    PageRequest page;
    SpacePage found;
    TRY(call_begin_within(request, &call, err));
    const char *parent = request_query(request, "parent");
    if (parent && parent[0]) {
        TRY(space_from_text(call.arena, parent, &call.name.space, err));
        TRY(request_allow_listing(request, (Resource){call.bucket, call.name.space}, err));
    }
    TRY(read_page(request, &page, err));
    Resource within = {call.bucket, call.name.space ?: ""};
    Status status = list_allowed_spaces(request, call.shelf, within, page, &found, err);
    TRY(call_explain(&call, call.name, status, err));
    json_t *spaces = json_array();
    for (size_t i = 0; i < found.items.count; i++)
        json_array_append_new(spaces, space_to_json(found.items.items[i].name));
    reply_page(request, "namespaces", spaces, found.next);
    return SINTER_OK;
}

Status handle_list_items(Request *request, Error *err) {
    Call call;
    PageRequest page;
    ItemPage found;
    TRY(call_begin_within(request, &call, err));
    TRY(read_page(request, &page, err));
    Resource within = {call.bucket, call.name.space};
    Status status = list_allowed_items(request, call.shelf, within, call.kind, page, &found, err);
    TRY(call_explain(&call, call.name, status, err));
    json_auto_t *levels = space_to_json(call.name.space);
    json_t *names = json_array();
    for (size_t i = 0; i < found.items.count; i++)
        json_array_append_new(names, json_pack("{sO so}", "namespace", levels, "name",
                                               json_of_text(found.items.items[i].name.name)));
    reply_page(request, "identifiers", names, found.next);
    return SINTER_OK;
}
