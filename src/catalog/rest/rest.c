// The Iceberg REST catalog. The server holds the metadata and applies each commit to it.
#include "catalog/rest/rest.h"

#include "catalog/pointer.h"

// Whether the server lists an endpoint, such as "POST " TABLE_ENDPOINT.
static bool rest_offers(const RestCatalog *rest, const char *endpoint) {
    for (size_t i = 0; i < json_array_size(rest->endpoints); i++)
        if (g_strcmp0(json_string_value(json_array_get(rest->endpoints, i)), endpoint) == 0)
            return true;
    return false;
}

const json_t *rest_levels(Arena *arena, const char *space) {
    g_auto(GStrv) parts = g_strsplit(space, ".", -1);
    json_t *levels = json_in_arena(arena, json_array());
    for (char **part = parts; *part; part++)
        json_array_append_new(levels, json_string_nocheck(*part));
    return levels;
}

// A proxy would resolve a segment that is only dots.
static const char *segment(Arena *arena, const char *name) {
    return strcmp(name, ".") == 0 ? "%2E" : strcmp(name, "..") == 0 ? "%2E%2E" : url_encode(arena, name, "");
}

const char *rest_namespace_path(const RestCatalog *rest, Arena *arena, const json_t *levels) {
    g_autoptr(GString) path = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(levels); i++)
        g_string_append_printf(path, "%s%s", i ? rest->separator : "",
                               segment(arena, json_string_value(json_array_get(levels, i))));
    return arena_strdup(arena, path->str);
}

const char *rest_namespace_url(const RestCatalog *rest, Arena *arena, const char *space) {
    const char *path = g_hash_table_lookup(rest->dotted_paths, space);
    return arena_printf(arena, "%s/namespaces/%s", rest->root_url,
                        path ?: rest_namespace_path(rest, arena, rest_levels(arena, space)));
}

const char *rest_table_url(const RestCatalog *rest, Arena *arena, TableName name) {
    return arena_printf(arena, "%s/tables/%s", rest_namespace_url(rest, arena, name.space),
                        segment(arena, name.name));
}

bool rest_is_missing(const RestCall *call) {
    Refusal refusal = call->refusal;
    return refusal.status == 404 && (refusal.type[0] || refusal.message[0]) &&
           !strcasestr(refusal.type, "warehouse");
}

Status rest_take_metadata(const RestCatalog *rest, RestCall *call, Metadata *known, Metadata **out,
                          Error *err) {
    const char *file = json_text_at(call->answer.members, "metadata-location");
    Str text = call->answer.metadata;
    REQUIRE(file && text.size, "the catalog %s answered without the table's metadata or its location",
            rest->client->base_url);
    if (known && strcmp(known->file, file) == 0 && str_equal(known->text, text)) {
        *out = metadata_ref(known);
        return SINTER_OK;
    }
    memmove(call->bytes->data, text.data, text.size);
    call->bytes->size = text.size;
    call->answer.metadata = (Str){0};
    return metadata_parse(file, call->bytes, out, err);
}

// Whatever deletes files must see every snapshot, so that is asked for and not left to the server.
static MUST_USE Status fetch_table(RestCatalog *rest, Arena *arena, TableName name, RestCall *call,
                                   Error *err) {
    const char *label = table_name_text(arena, name);
    call->url = arena_printf(arena, "%s?snapshots=all", rest_table_url(rest, arena, name));
    if (name.space[0])
        TRY(rest_send(rest->client, arena, call, 1, err));
    // As Java's client reads it, this is about the metadata file of a table that exists.
    if (rest_is_missing(call) && strcmp(call->refusal.type, "NotFoundException") == 0)
        return FAIL(err, SINTER_CORRUPT, "the catalog %s cannot find the metadata of %s (%s)",
                    rest->client->base_url, label, refusal_text(arena, call->refusal));
    if (!name.space[0] || rest_is_missing(call))
        return FAIL(err, SINTER_NOT_FOUND, "there is no table '%s' in the catalog %s", label,
                    rest->client->base_url);
    return call->is_ok ? SINTER_OK
                       : rest_refuse(rest->client, call, arena_printf(arena, "load %s", label), err);
}

Status rest_reload(RestCatalog *rest, TableName name, Metadata *known, Metadata **out, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    RestCall call = {.kind = CALL_SETTLES};
    TRY(fetch_table(rest, scratch, name, &call, err));
    return rest_take_metadata(rest, &call, known, out, err);
}

static MUST_USE Status find_table(Catalog *self, Arena *arena, TableName name, RestCall *call, Error *err) {
    RestCatalog *rest = self->state;
    Status status = fetch_table(rest, arena, name, call, err);
    if (status != SINTER_NOT_FOUND)
        return status;
    bool was_dotted = g_hash_table_contains(rest->dotted_paths, name.space);
    status = catalog_fail_unknown_table(self, name, rest->client->base_url, err);
    // The listing that this made may have shown that a dot in the name parts no levels.
    if (was_dotted || !g_hash_table_contains(rest->dotted_paths, name.space))
        return status;
    *call = (RestCall){0};
    return fetch_table(rest, arena, name, call, err);
}

static Status rest_load(Catalog *self, TableName name, Metadata *known, LoadedTable *out, Error *err) {
    RestCatalog *rest = self->state;
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(Metadata) metadata = NULL;
    RestCall call = {0};
    TRY(find_table(self, scratch, name, &call, err));
    const char *planning = json_text_at(json_object_get(call.answer.members, "config"), "scan-planning-mode");
    if (planning && g_ascii_strcasecmp(planning, "server") == 0)
        return FAIL(
            err, SINTER_UNSUPPORTED,
            "the catalog plans every scan of %s itself (scan-planning-mode=server), and Sinter must read "
            "the manifests",
            table_name_text(scratch, name));
    TRY(rest_take_metadata(rest, &call, known, &metadata, err));
    TRY(accesses_admit(rest->accesses, rest_table_url(rest, scratch, name), metadata, call.answer.members,
                       &out->store, err));
    if (rest->endpoints && !rest_offers(rest, "POST " TABLE_ENDPOINT))
        out->read_only = "its catalog takes no commits";
    out->metadata = g_steal_pointer(&metadata);
    return SINTER_OK;
}

static Status rest_new_location(G_GNUC_UNUSED Catalog *self, G_GNUC_UNUSED Arena *arena, TableName name,
                                const char **out, Error *err) {
    *out = NULL;
    return pointer_check_new_name(name, err);
}

static void rest_hold_store(Catalog *self, Arena *holder) {
    accesses_hold(((RestCatalog *)self->state)->accesses, holder);
}

static Status rest_defaults(Catalog *self, Arena *arena, Properties *out, G_GNUC_UNUSED Error *err) {
    *out = properties_merge(arena, ((const RestCatalog *)self->state)->properties, (Properties){0});
    return SINTER_OK;
}

static const CatalogDriver REST_DRIVER = {
    .defaults = rest_defaults,
    .list = rest_list,
    .load = rest_load,
    .new_location = rest_new_location,
    .commit = rest_commit,
    .register_table = rest_register,
    .drop = rest_drop,
    .rename = rest_rename,
    .locate = rest_locate,
    .try_commit = rest_try_commit,
    .hold_store = rest_hold_store,
};

// Servers agree on no status for a wrong warehouse, so their words must tell it from a wrong address.
static MUST_USE Status refuse_config(RestClient *client, Arena *arena, const RestCall *call,
                                     const char *warehouse, Error *err) {
    Refusal refusal = call->is_ok ? (Refusal){200, "", ""} : call->refusal;
    const char *url = client->base_url, *text = refusal_text(arena, refusal);
    bool is_about_us = refusal.status == 401 || refusal.status == 403 || refusal.status == 419;
    if (is_about_us || refusal.status == 429 || refusal.status >= 500 ||
        rest_auth_advice(client->auth, arena, refusal))
        return rest_refuse(client, call,
                           warehouse ? arena_printf(arena, "use the warehouse '%s'", warehouse)
                                     : "read its configuration",
                           err);
    bool is_about_warehouse =
        refusal_mentions(refusal, "warehouse") || refusal_mentions(refusal, "bucket") ||
        (warehouse && refusal_mentions(refusal, warehouse) && !refusal_mentions(refusal, "v1/config"));
    if (is_about_warehouse && warehouse)
        return FAIL(err, SINTER_IO, "the catalog %s has no warehouse '%s' (%s). Check the property warehouse",
                    url, warehouse, text);
    if (is_about_warehouse)
        return FAIL(err, SINTER_INVALID, "the catalog %s needs the property warehouse (%s)", url, text);
    return FAIL(err, SINTER_IO, "%s is not an Iceberg REST catalog (%s). %s", url, text,
                g_str_has_suffix(url, "/v1") ? "Leave /v1 out of the uri"
                : refusal.status / 100 == 3
                    ? "It redirects, which is not followed: check the uri's scheme and host"
                    : "Check the uri: it often ends in /iceberg, /catalog or /api/catalog");
}

static MUST_USE Status fetch_config(RestCatalog *rest, Arena *arena, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const char *warehouse = properties_get(rest->properties, "warehouse");
    RestCall call = {arena_printf(scratch, "%s/v1/config%s%s", rest->client->base_url,
                                  warehouse ? "?warehouse=" : "", url_encode(scratch, warehouse ?: "", ""))};
    TRY(rest_send(rest->client, scratch, &call, 1, err), "reaching the catalog");
    const json_t *config = call.answer.members, *defaults = json_object_get(config, "defaults"),
                 *overrides = json_object_get(config, "overrides");
    if (!call.is_ok || (!defaults && !overrides))
        return refuse_config(rest->client, scratch, &call, warehouse, err);
    Properties merged = {0};
    properties_add_json(scratch, &merged, defaults);
    rest->properties = properties_merge(arena, merged, rest->properties);
    properties_add_json(arena, &rest->properties, overrides);
    json_t *endpoints = json_object_get(config, "endpoints");
    rest->endpoints = json_array_size(endpoints) ? json_in_arena(arena, json_incref(endpoints)) : NULL;
    return rest_client_configure(rest->client, rest->properties, err);
}

// The server gives these ready for a URL, but a user may not.
static const char *url_ready(Arena *arena, const char *text) {
    return url_encode(arena, text, "%/:@!$'()*,=");
}

static void find_routes(RestCatalog *rest, Arena *arena) {
    const char *prefix = properties_get(rest->properties, "prefix") ?: "";
    char *root = arena_printf(arena, "%s/v1/%s", rest->client->base_url,
                              url_ready(arena, prefix + strspn(prefix, "/")));
    for (size_t size = strlen(root); root[size - 1] == '/'; size--)
        root[size - 1] = '\0';
    rest->root_url = root;
    rest->separator = url_ready(arena, properties_get(rest->properties, "namespace-separator") ?: "%1F");
    rest->dotted_paths = arena_hash_table(arena, g_str_hash, g_str_equal);
}

// `warehouse` is as often a name or an ARN. Where only part of the catalog is listed, what lies in the
// warehouse may be the other part's.
static const char *warehouse_folder(Arena *arena, Properties properties) {
    const char *warehouse = properties_get(properties, "warehouse");
    bool is_folder = warehouse && (strstr(warehouse, "://") || warehouse[0] == '/' ||
                                   g_str_has_prefix(warehouse, "file:"));
    return is_folder && !service_namespaces(arena, properties).count ? warehouse : NULL;
}

Status rest_catalog_attach(Catalog *catalog, const CatalogOptions *options, Error *err) {
    Arena *arena = catalog->arena;
    RestCatalog *rest = ARENA_NEW(arena, RestCatalog, 1);
    Properties given = properties_merge(arena, options->properties, (Properties){0});
    if (options->warehouse)
        properties_set(arena, &given, "warehouse", options->warehouse);
    rest->properties = given;
    TRY(rest_client_open(arena, catalog->context, given, &rest->client, err));
    TRY(fetch_config(rest, arena, err));
    find_routes(rest, arena);
    AccessOptions access = {rest->client, rest->properties, options,
                            rest_offers(rest, "GET " TABLE_ENDPOINT "/credentials"),
                            rest_offers(rest, "POST " TABLE_ENDPOINT "/sign")};
    TRY(accesses_open(arena, &access, &catalog->store, &rest->accesses, err));
    // One server holds many catalogs, and tells them apart by the prefix.
    const char *part = properties_get(rest->properties, "prefix") ?: properties_get(given, "warehouse");
    catalog->identity = arena_printf(arena, "%s#%s", rest->client->base_url, part ?: "");
    catalog->warehouse = warehouse_folder(arena, rest->properties);
    catalog->driver = &REST_DRIVER;
    catalog->state = rest;
    return SINTER_OK;
}
