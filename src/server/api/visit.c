#include "server/api/visit.h"

#include "api/lake.h"
#include "server/tables/bucket_policy.h"
#include "table/in_arena.h"

const Parameter NO_PARAMETERS[] = {{0}}, ONLY_PAGE_PARAMETERS[] = {PAGE_PARAMETERS, {0}};

static MUST_USE Status find_bucket(Request *request, const char *name, Visit *out, Error *err) {
    *out = (Visit){request, request->arena};
    context_start_step(request->desk->context, REQUEST_WORK_MS);
    return buckets_find(request->desk, out->arena, name, &out->bucket, err);
}

static MUST_USE Status read_bucket_name(const Request *request, const char **out, Error *err) {
    return bucket_name_parse(request->arena, request_segment(request, "bucket"), out, err);
}

Status visit_bucket(Request *request, Visit *out, Error *err) {
    Resource resource = {0};
    TRY(read_bucket_name(request, &resource.bucket, err));
    TRY(request_allow(request, resource, err));
    return find_bucket(request, resource.bucket, out, err);
}

Status visit_listing(Request *request, const char *space, Visit *out, Error *err) {
    Resource resource = {.space = space};
    TRY(read_bucket_name(request, &resource.bucket, err));
    TRY(request_allow_listing(request, resource, err));
    return find_bucket(request, resource.bucket, out, err);
}

Status visit_table_name(Request *request, const char *text, Visit *out, TableName *name, Error *err) {
    const char *bucket;
    TRY(read_bucket_name(request, &bucket, err));
    TRY(request_allow_listing(request, (Resource){bucket}, err));
    TRY(table_name_parse(request->arena, text, name, err));
    request->resource = NULL; // the audit is to name the table
    TRY(request_allow(request, (Resource){bucket, name->space, name->name}, err));
    return find_bucket(request, bucket, out, err);
}

Status visit_shelf(const Visit *visit, Shelf **out, Error *err) {
    const Request *request = visit->request;
    return shelf_open(request->desk, visit->arena, &visit->bucket, request->principal->id, out, err);
}

Status visit_table(Request *request, Visit *out, Error *err) {
    TableName name;
    Catalog *catalog;
    TRY(visit_table_name(request, request_segment(request, "table"), out, &name, err));
    TRY(bucket_catalog(request->desk, &out->bucket, &catalog, err));
    TRY(table_load(catalog, name, &out->table, err));
    table_in_arena(out->arena, out->table);
    return SINTER_OK;
}

// The operation is handed the table itself, so that no name can be taken for a path or a pattern.
Status visit_run(const Visit *visit, const Operation *operation, json_t **out, Error *err) {
    Request *request = visit->request;
    json_t *parameters = json_in_arena(visit->arena, json_object());
    for (const Parameter *parameter = request->route->parameters; parameter->name; parameter++)
        if (parameter->type == PARAMETER_FLAG)
            json_object_set_new(parameters, parameter->name,
                                json_boolean(visit_argument(visit, parameter->name)->number));
    if (!visit->table)
        return bucket_run(request->desk, &visit->bucket, visit->arena, operation->name, parameters, out, err);
    sinter_lake *lake = ARENA_NEW(visit->arena, sinter_lake, 1);
    *lake = (sinter_lake){visit->arena,
                          request->desk->context,
                          {.config_file = visit->bucket.lake.config_file},
                          .table = visit->table};
    json_object_set_new(parameters, "table", json_of_text(visit->table->label));
    return lake_run(lake, visit->arena, operation, parameters, out, err);
}

Status visit_policy(const Visit *visit, const json_t *properties, Policy *out, Error *err) {
    PolicyDefaults defaults;
    TRY(bucket_policy_defaults(visit->request->desk, &visit->bucket, visit->arena, &defaults, err));
    *out = policy_of(properties, visit->table->label, defaults, visit->arena);
    return SINTER_OK;
}

Status visit_table_operation(Request *request, Error *err) {
    Visit visit;
    json_t *result;
    TRY(visit_table(request, &visit, err));
    TRY(visit_run(&visit, request->route->detail, &result, err));
    reply_json(request, json_incref(result));
    return SINTER_OK;
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const Keyed *)a)->key, ((const Keyed *)b)->key);
}

const char *keyed_cut_page(KeyedList *list, Page page) {
    size_t total = list->count;
    const char *last = page.after;
    if (total)
        qsort(list->items, total, sizeof(Keyed), compare_keys);
    list->count = 0;
    for (size_t i = 0; i < total; i++) {
        if (last && strcmp(list->items[i].key, last) <= 0)
            continue;
        if (list->count == page.size)
            return last;
        last = list->items[i].key;
        list->items[list->count++] = list->items[i];
    }
    return NULL;
}

void visit_reply_page(const Visit *visit, const char *name, json_t *items, const char *next_key) {
    reply_json(visit->request,
               OBJECT_OF({name, items}, {"next_page_token", page_token(visit->request, next_key)}));
}
