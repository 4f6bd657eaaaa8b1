// AWS Glue, as Java's and PyIceberg's GlueCatalog use it. A parameter of each table points at its metadata
// file, and the table's version id guards the swap.
#include "catalog/glue/client.h"
#include "catalog/glue/entry.h"
#include "catalog/pointer.h"
#include "store/location.h"

typedef struct {
    GlueClient client;
    const char *place; // for messages
    const char *warehouse;
    const char *account;
    Namespaces namespaces;
    bool skips_archive;
} GlueCatalog;

// Without glue.id, only Glue's answers tell whose catalog this is.
static void note_account(Catalog *self, const char *account) {
    GlueCatalog *glue = self->state;
    if (glue->account || (!account && self->identity))
        return;
    glue->account = arena_strdup(self->arena, account);
    self->identity =
        arena_printf(self->arena, "glue:%s/%s#%s", glue->client.url, glue->client.region, account ?: "");
}

typedef VEC(const json_t *) Items;

// Appends the member `key` of every page. Takes `input`.
static MUST_USE Status gather(GlueCatalog *glue, Arena *arena, const char *action, json_t *input,
                              const char *key, Items *out, Error *err) {
    GHashTable *tokens = arena_hash_table(arena, g_str_hash, g_str_equal);
    json_in_arena(arena, input);
    for (;;) {
        GlueCall call = {action, json_copy(input)};
        Status status = glue_call(&glue->client, arena, &call, err);
        if (glue_was_denied(&call))
            error_append(err, ". -p namespaces=A,B confines Sinter's listing to those databases");
        TRY(status);
        const json_t *items = json_object_get(call.output, key);
        for (size_t i = 0; i < json_array_size(items); i++)
            VEC_PUSH(arena, out, json_array_get(items, i));
        const char *token = json_text_at(call.output, "NextToken");
        if (!token || !token[0])
            return SINTER_OK;
        REQUIRE(g_hash_table_add(tokens, (void *)token), "the pages of glue:%s go round in a circle", action);
        json_object_set_new(input, "NextToken", json_string(token));
    }
}

// Either list may be NULL.
typedef struct {
    Arena *arena;
    TableNames *iceberg;
    ForeignTables *foreign;
} Listing;

static void take_entry(const Listing *listing, const char *database, const json_t *table) {
    Arena *arena = listing->arena;
    const char *file = entry_metadata_file(table);
    const char *folder = json_text_at(json_object_get(table, "StorageDescriptor"), "Location");
    TableName name = {arena_strdup(arena, database), json_member_text(arena, table, "Name"),
                      arena_strdup(arena, file)};
    if (name.name && file && listing->iceberg)
        VEC_PUSH(arena, listing->iceberg, name);
    if (name.name && !file && listing->foreign && folder && (strstr(folder, ":/") || folder[0] == '/'))
        VEC_PUSH(arena, listing->foreign, (ForeignTable){name, arena_strdup(arena, folder)});
}

static MUST_USE Status list_database(GlueCatalog *glue, const char *database, const Listing *listing,
                                     Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    Items tables = {0};
    REQUIRE(database, "Glue listed a database without a name");
    TRY(gather(glue, scratch, "GetTables", json_pack("{ss}", "DatabaseName", database), "TableList", &tables,
               err),
        "listing %s", database);
    for (size_t i = 0; i < tables.count; i++)
        take_entry(listing, database, tables.items[i]);
    return SINTER_OK;
}

static MUST_USE Status list_all(GlueCatalog *glue, const Listing *listing, Error *err) {
    for (size_t i = 0; i < glue->namespaces.count; i++)
        TRY(list_database(glue, glue->namespaces.items[i], listing, err));
    if (glue->namespaces.count)
        return SINTER_OK;
    g_autoptr(Arena) scratch = arena_new();
    Items databases = {0};
    TRY(gather(glue, scratch, "GetDatabases", json_object(), "DatabaseList", &databases, err));
    for (size_t i = 0; i < databases.count; i++) {
        Status status = list_database(glue, json_text_at(databases.items[i], "Name"), listing, err);
        if (status != SINTER_NOT_FOUND) // it was dropped meanwhile
            TRY(status);
    }
    return SINTER_OK;
}

static Status glue_list(Catalog *self, Arena *arena, TableNames *out, Error *err) {
    return list_all(self->state, &(Listing){arena, .iceberg = out}, err);
}

static Status glue_list_foreign(Catalog *self, Arena *arena, ForeignTables *out, Error *err) {
    return list_all(self->state, &(Listing){arena, .foreign = out}, err);
}

static bool has_capitals(TableName name) {
    static const char CAPITALS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    return strpbrk(name.space, CAPITALS) || strpbrk(name.name, CAPITALS);
}

static MUST_USE Status get_table(Catalog *self, Arena *arena, TableName name, const json_t **out,
                                 Error *err) {
    GlueCatalog *glue = self->state;
    const char *label = table_name_text(arena, name);
    // Glue folds names to lower case, and a table must have only one.
    if (!name.space[0] || has_capitals(name))
        return FAIL(err, SINTER_NOT_FOUND, "there is no table '%s' in the catalog %s", label, glue->place);
    GlueCall call = {"GetTable", json_pack("{ss ss}", "DatabaseName", name.space, "Name", name.name)};
    TRY(glue_call(&glue->client, arena, &call, err));
    *out = json_object_get(call.output, "Table");
    REQUIRE(json_is_object(*out), "Glue answered without the table %s", label);
    note_account(self, json_text_at(*out, "CatalogId"));
    if (!entry_metadata_file(*out))
        return FAIL(err, SINTER_UNSUPPORTED,
                    "%s is not an Iceberg table: its parameters in Glue lack table_type=ICEBERG or "
                    "metadata_location",
                    label);
    return SINTER_OK;
}

static const char *why_read_only(const json_t *table) {
    if (json_is_object(json_object_get(table, "TargetTable")))
        return "it is a resource link. Name the table that it stands for, with glue.id";
    return json_text_at(table, "VersionId") ? NULL
                                            : "Glue gives it no version id, so a commit could undo another's";
}

// What the last reading of a pointer found.
typedef struct {
    const char *read_only;
    bool is_missing;
} Reading;

static Status read_pointer(const Pointer *pointer, Arena *arena, const char **out, Error *err) {
    Reading *reading = pointer->user;
    const json_t *table = NULL;
    Status status = get_table(pointer->catalog, arena, pointer->name, &table, err);
    reading->is_missing = status == SINTER_NOT_FOUND;
    TRY(status);
    reading->read_only = why_read_only(table);
    *out = entry_metadata_file(table);
    return SINTER_OK;
}

static MUST_USE Status check_new_name(TableName name, Error *err) {
    TRY(pointer_check_new_name(name, err));
    if (strchr(name.space, '.') || has_capitals(name))
        return FAIL(err, SINTER_INVALID, "a table in Glue is named database.table, in lower case");
    return SINTER_OK;
}

static MUST_USE Status create_entry(GlueCatalog *glue, Arena *arena, TableName name, const Metadata *metadata,
                                    Error *err) {
    GlueCall call = {"CreateTable",
                     json_pack("{ss so}", "DatabaseName", name.space, "TableInput",
                               entry_for_new_table(name.name, metadata)),
                     .changes = true};
    Status status = glue_call(&glue->client, arena, &call, err);
    if (status == SINTER_EXISTS)
        error_set(err, "%s exists already in the catalog %s", table_name_text(arena, name), glue->place);
    return status;
}

static MUST_USE Status add_table(GlueCatalog *glue, Arena *arena, TableName name, const Metadata *metadata,
                                 Error *err) {
    TRY(check_new_name(name, err));
    Status status = create_entry(glue, arena, name, metadata, err);
    if (status != SINTER_NOT_FOUND)
        return status;
    // Sending this twice does no harm.
    GlueCall call = {"CreateDatabase", json_pack("{s{ss}}", "DatabaseInput", "Name", name.space)};
    status = glue_call(&glue->client, arena, &call, err);
    if (status != SINTER_EXISTS)
        TRY(status);
    return create_entry(glue, arena, name, metadata, err);
}

// The entry is read again because others change it without moving the pointer, and that must be kept.
static Status swap_pointer(const Pointer *pointer, const Metadata *base, const Metadata *next, Error *err) {
    GlueCatalog *glue = pointer->catalog->state;
    g_autoptr(Arena) scratch = arena_new();
    if (!base)
        return add_table(glue, scratch, pointer->name, next, err);
    const json_t *table = NULL;
    TRY(get_table(pointer->catalog, scratch, pointer->name, &table, err));
    if (strcmp(entry_metadata_file(table), base->file) != 0)
        return FAIL(err, SINTER_CONFLICT, "another writer committed first");
    if (why_read_only(table))
        return FAIL(err, SINTER_UNSUPPORTED, "the table is read only: %s", why_read_only(table));
    GlueCall call = {"UpdateTable",
                     json_pack("{ss so ss sb}", "DatabaseName", pointer->name.space, "TableInput",
                               entry_after_commit(table, base, next), "VersionId",
                               json_text_at(table, "VersionId"), "SkipArchive", glue->skips_archive),
                     .changes = true};
    Status status = glue_call(&glue->client, scratch, &call, err);
    return status == SINTER_CONFLICT ? FAIL(err, status, "another writer committed first") : status;
}

static Pointer pointer_of(Catalog *self, TableName name, Reading *reading) {
    return (Pointer){self, name, reading, read_pointer, swap_pointer, .may_be_repeated = true};
}

static Status glue_load(Catalog *self, TableName name, Metadata *known, LoadedTable *out, Error *err) {
    Reading reading = {0};
    Pointer pointer = pointer_of(self, name, &reading);
    Status status = pointer_load(&pointer, known, &out->metadata, err);
    out->read_only = reading.read_only;
    return reading.is_missing
               ? catalog_fail_unknown_table(self, name, ((GlueCatalog *)self->state)->place, err)
               : status;
}

static Status glue_new_location(Catalog *self, Arena *arena, TableName name, const char **out, Error *err) {
    GlueCatalog *glue = self->state;
    TRY(check_new_name(name, err));
    GlueCall call = {"GetDatabase", json_pack("{ss}", "Name", name.space)};
    Status status = glue_call(&glue->client, arena, &call, err);
    if (status != SINTER_NOT_FOUND)
        TRY(status);
    const char *folder = json_text_at(json_object_get(call.output, "Database"), "LocationUri");
    if (!folder || !folder[0]) {
        if (!glue->warehouse)
            return FAIL(err, SINTER_INVALID, NEEDS_WAREHOUSE);
        folder = location_join(arena, glue->warehouse, arena_printf(arena, "%s.db", name.space));
    }
    *out = location_join(arena, folder, name.name);
    return SINTER_OK;
}

static Status glue_commit(Catalog *self, TableName name, Metadata *base, const Commit *commit, Metadata **out,
                          Error *err) {
    Reading reading = {0};
    Pointer pointer = pointer_of(self, name, &reading);
    return pointer_commit(&pointer, base, commit, out, err);
}

static Status glue_register(Catalog *self, TableName name, const char *metadata_file, Error *err) {
    Reading reading = {0};
    Pointer pointer = pointer_of(self, name, &reading);
    return pointer_register(&pointer, metadata_file, err);
}

static Status glue_drop(Catalog *self, TableName name, Metadata *base, G_GNUC_UNUSED bool may_purge,
                        Error *err) {
    GlueCatalog *glue = self->state;
    g_autoptr(Arena) scratch = arena_new();
    Reading reading = {0};
    Pointer pointer = pointer_of(self, name, &reading);
    const char *file;
    TRY(read_pointer(&pointer, scratch, &file, err));
    if (base && strcmp(file, base->file) != 0)
        return FAIL(err, SINTER_CONFLICT, "another writer committed first");
    GlueCall call = {"DeleteTable", json_pack("{ss ss}", "DatabaseName", name.space, "Name", name.name),
                     .changes = true};
    return pointer_settle_drop(&pointer, glue_call(&glue->client, scratch, &call, err));
}

static const CatalogDriver GLUE_DRIVER = {
    .list = glue_list,
    .load = glue_load,
    .new_location = glue_new_location,
    .commit = glue_commit,
    .register_table = glue_register,
    .drop = glue_drop,
    .list_foreign = glue_list_foreign,
};

// Being denied also proves the endpoint and the key, and one table can be compacted without this permission.
static MUST_USE Status greet(Catalog *self, Error *err) {
    GlueCatalog *glue = self->state;
    g_autoptr(Arena) scratch = arena_new();
    GlueCall call = {"GetDatabases", json_pack("{si}", "MaxResults", 1)};
    Status status = glue_call(&glue->client, scratch, &call, err);
    if (!glue_was_denied(&call))
        TRY(status);
    const json_t *databases = json_object_get(call.output, "DatabaseList");
    if (status == SINTER_OK && !json_is_array(databases))
        return FAIL(err, SINTER_IO, "%s does not answer as Glue does. Check glue.endpoint", glue->client.url);
    note_account(self, glue->client.catalog_id ?: json_text_at(json_array_get(databases, 0), "CatalogId"));
    return SINTER_OK;
}

Status glue_catalog_attach(Catalog *catalog, const CatalogOptions *options, Error *err) {
    Arena *arena = catalog->arena;
    GlueCatalog *glue = ARENA_NEW(arena, GlueCatalog, 1);
    *glue =
        (GlueCatalog){.namespaces = service_namespaces(arena, options->properties), .skips_archive = true};
    TRY(properties_flag(options->properties, "glue.skip-archive", &glue->skips_archive, err));
    TRY(glue_client_open(arena, catalog->context, options->properties, &glue->client, err));
    glue->place = arena_printf(arena, "of Glue in %s", glue->client.region);
    if (options->warehouse)
        glue->warehouse = location_absolute(
            arena, location_from(arena, options->folder, arena_strdup(arena, options->warehouse)));
    // Where only part of the catalog is listed, what lies in the warehouse may be the other part's.
    catalog->warehouse = glue->namespaces.count ? NULL : glue->warehouse;
    catalog->driver = &GLUE_DRIVER;
    catalog->state = glue;
    return greet(catalog, err);
}
