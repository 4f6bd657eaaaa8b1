#include "server/api/visit.h"
#include "server/buckets/listing.h"

static const ResultField SPACE[] = {{"namespace", RESULT_TEXT, NULL, "With its levels joined by dots"}, {0}};

static json_t *describe_space(const char *name) {
    return OBJECT_OF({"namespace", json_of_text(name)});
}

static MUST_USE Status list_served(const Visit *visit, Page page, json_t *items, const char **next,
                                   Error *err) {
    Shelf *shelf;
    SpacePage found;
    TRY(visit_shelf(visit, &shelf, err));
    TRY(list_allowed_spaces(visit->request, shelf, (Resource){visit->bucket.name},
                            (PageRequest){NULL, page.after, page.size}, &found, err));
    for (size_t i = 0; i < found.items.count; i++)
        json_array_append_new(items, describe_space(found.items.items[i].name));
    *next = found.next;
    return SINTER_OK;
}

static MUST_USE Status list_with_tables(const Visit *visit, Page page, json_t *items, const char **next,
                                        Error *err) {
    const Request *request = visit->request;
    TableNames tables = {0};
    KeyedList spaces = {0};
    Catalog *catalog;
    TRY(bucket_catalog(request->desk, &visit->bucket, &catalog, err));
    TRY(catalog_list(catalog, visit->arena, &tables, err));
    for (size_t i = 0; i < tables.count; i++)
        if (access_allows_within(request->principal, request->route->action,
                                 (Resource){visit->bucket.name, tables.items[i].space}))
            VEC_PUSH(visit->arena, &spaces, (Keyed){tables.items[i].space});
    *next = keyed_cut_page(&spaces, page);
    for (size_t i = 0; i < spaces.count; i++)
        json_array_append_new(items, describe_space(spaces.items[i].key));
    return SINTER_OK;
}

static Status list_spaces(Request *request, Error *err) {
    json_auto_t *items = json_array();
    Visit visit;
    Page page;
    const char *next;
    TRY(visit_listing(request, NULL, &visit, err));
    TRY(page_read(request, &page, err));
    TRY((visit.bucket.is_served ? list_served : list_with_tables)(&visit, page, items, &next, err));
    visit_reply_page(&visit, "namespaces", json_incref(items), next);
    return SINTER_OK;
}

static MUST_USE Status begin_change(Request *request, const char *space, Visit *visit, Shelf **out,
                                    Error *err) {
    TRY(visit_listing(request, space, visit, err));
    TRY(request_allow(request, (Resource){visit->bucket.name, space}, err));
    return visit_shelf(visit, out, err);
}

static Status create_space(Request *request, Error *err) {
    const char *name = arguments_get(&request->arguments, "namespace")->text;
    Visit visit;
    Shelf *shelf;
    Space space;
    TRY(begin_change(request, name, &visit, &shelf, err));
    TRY(shelf_create_space(shelf, name, NULL, &space, err));
    reply_json(request, describe_space(space.name));
    return SINTER_OK;
}

static Status delete_space(Request *request, Error *err) {
    const char *name = request_segment(request, "namespace");
    Visit visit;
    Shelf *shelf;
    TRY(begin_change(request, name, &visit, &shelf, err));
    return shelf_drop_space(shelf, name, err);
}

static const ResultField LIST_RESULT[] = {
    {"namespaces", RESULT_LIST, NULL, "Of every depth. A catalog that is not served shows those with tables",
     SPACE},
    NEXT_PAGE_FIELD,
    {0},
};
static const Parameter CREATE_PARAMETERS[] = {
    {"namespace", PARAMETER_TEXT, "NAME", "With its levels joined by dots", .required = true}, {0}};

const Route API_NAMESPACE_ROUTES[] = {
    {"GET", API_BUCKET "/namespaces", "ListBucketNamespaces", list_spaces, ACTION_LIST_NAMESPACES,
     .is_slow = true, .summary = "List a bucket's namespaces", .parameters = ONLY_PAGE_PARAMETERS,
     .result = LIST_RESULT},
    {"POST", API_BUCKET "/namespaces", "CreateBucketNamespace", create_space, ACTION_CREATE_NAMESPACE,
     .summary = "Make a namespace in a bucket that is served", .parameters = CREATE_PARAMETERS,
     .result = SPACE, .success_code = 201},
    {"DELETE", API_BUCKET "/namespaces/{namespace}", "DeleteBucketNamespace", delete_space,
     ACTION_DELETE_NAMESPACE, .summary = "Delete a namespace that is empty", .parameters = NO_PARAMETERS},
    {0},
};
