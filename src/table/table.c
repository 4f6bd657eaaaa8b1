#include "table/table.h"

bool table_argument_is_location(const char *argument) {
    return strchr(argument, '/') || strcmp(argument, ".") == 0 || strcmp(argument, "..") == 0 ||
           g_str_has_suffix(argument, ".metadata.json") || g_str_has_suffix(argument, ".metadata.json.gz");
}

static MUST_USE Status load_labelled(Catalog *catalog, TableName name, const char *label, Table **out,
                                     Error *err) {
    Arena *arena = arena_new();
    g_autoptr(Table) table = ARENA_NEW(arena, Table, 1);
    *table = (Table){
        .context = catalog_context(catalog),
        .catalog = catalog_ref(catalog),
        .name = {arena_strdup(arena, name.space), arena_strdup(arena, name.name)},
        .label = label ? arena_strdup(arena, label) : table_name_text(arena, name),
        .arena = arena,
    };
    TRY(table_refresh(table, err));
    *out = g_steal_pointer(&table);
    return SINTER_OK;
}

Status table_load(Catalog *catalog, TableName name, Table **out, Error *err) {
    return load_labelled(catalog, name, NULL, out, err);
}

static MUST_USE Status open_location(Context *context, const CatalogOptions *options, const char *location,
                                     Table **out, Error *err) {
    g_autoptr(Catalog) catalog = NULL;
    TRY(catalog_open_location(context, options, location, &catalog, err));
    return load_labelled(catalog, (TableName){"", ""}, location, out, err);
}

static MUST_USE Status open_name(Context *context, const CatalogOptions *options, const char *text,
                                 Table **out, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(Catalog) catalog = NULL;
    TableName name;
    TRY(table_name_parse(scratch, text, &name, err));
    TRY(catalog_open(context, options, &catalog, err));
    return table_load(catalog, name, out, err);
}

Status table_open(Context *context, const CatalogOptions *options, const char *argument, Table **out,
                  Error *err) {
    if (table_argument_is_location(argument))
        return open_location(context, options, argument, out, err);
    Status status = open_name(context, options, argument, out, err);
    // A bare word is a name first, and failing that a table's folder in the working directory.
    g_autofree char *inner = g_build_filename(argument, "metadata", NULL);
    if (status == SINTER_NOT_FOUND && g_file_test(inner, G_FILE_TEST_IS_DIR))
        return open_location(context, options, argument, out, err);
    return status;
}

void table_free(Table *table) {
    if (!table)
        return;
    metadata_free(table->metadata);
    g_autoptr(Catalog) catalog = table->catalog; // which must outlast the arena's hold on its stores
    arena_free(table->arena);
}

static void take_metadata(Table *table, Metadata *metadata) {
    metadata_free(table->metadata);
    table->metadata = metadata;
}

Status table_refresh(Table *table, Error *err) {
    LoadedTable loaded;
    TRY(catalog_load(table->catalog, table->name, table->metadata, &loaded, err));
    take_metadata(table, loaded.metadata);
    if (table->store != loaded.store)
        catalog_hold_store(table->catalog, table->arena);
    table->store = loaded.store;
    if (g_strcmp0(table->read_only, loaded.read_only) != 0)
        table->read_only = arena_strdup(table->arena, loaded.read_only);
    return SINTER_OK;
}

Status table_check_writable(const Table *table, Error *err) {
    TRY(metadata_check_writable(table->metadata, err));
    if (table->read_only)
        return FAIL(err, SINTER_UNSUPPORTED, "the table is read only: %s", table->read_only);
    return SINTER_OK;
}

Status table_commit(Table *table, const Commit *commit, Error *err) {
    Metadata *next = NULL;
    TRY(table_check_writable(table, err));
    TRY(catalog_commit(table->catalog, table->name, table->metadata, commit, &next, err));
    take_metadata(table, next);
    return SINTER_OK;
}
