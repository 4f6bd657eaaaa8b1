// One suite for every kind of catalog, on the local disk, and then what is particular to each.
#include "catalog/database.h"
#include "store/location.h"
#include "support/check.h"
#include "table/table.h"

#include <glib/gstdio.h>

static Error error, *const err = &error;

static const TableName NAME = {"db.raw", "events"};

// Java's first layout, which has no iceberg_type.
static const char FIRST_LAYOUT[] =
    "CREATE TABLE iceberg_tables (catalog_name, table_namespace, table_name, metadata_location, "
    "previous_metadata_location, PRIMARY KEY (catalog_name, table_namespace, table_name));"
    "CREATE TABLE iceberg_namespace_properties (catalog_name, namespace, property_key, property_value)";

typedef struct {
    Arena *arena;
    Context *context;
    const char *folder;
    bool is_folder;
    Table *table;
} Fixture;

static void run_sql(Fixture *f, const char *sql) {
    g_autoptr(Arena) scratch = arena_new();
    Database *database = NULL;
    ASSERT_OK(database_open(f->context, scratch, location_join(scratch, f->folder, "catalog.db"), true,
                            &database, err));
    ASSERT_OK(database_script(database, sql, err));
}

static Catalog *open_catalog(Fixture *f) {
    Catalog *catalog = NULL;
    CatalogOptions options = {.uri = f->folder, .create = true};
    ASSERT_OK(f->is_folder ? catalog_open_location(f->context, &options, f->folder, &catalog, err)
                           : catalog_open(f->context, &options, &catalog, err));
    return catalog;
}

static MUST_USE Status create(Fixture *f, Table **out) {
    json_auto_t *schema = json_pack("{ss s[{si ss sb ss}]}", "type", "struct", "fields", "id", 1, "name",
                                    "id", "required", true, "type", "long");
    g_autoptr(Catalog) catalog = open_catalog(f);
    return table_create(catalog, NAME, &(TableDefinition){schema}, out, err);
}

static Table *load(Fixture *f) {
    g_autoptr(Catalog) catalog = open_catalog(f);
    Table *table = NULL;
    ASSERT_OK(table_load(catalog, NAME, &table, err));
    return table;
}

static void set_up(Fixture *f, const void *kind) {
    *f = (Fixture){arena_new(), context_new((ContextOptions){0}), .is_folder = strcmp(kind, "folder") == 0};
    f->folder = check_temporary_folder(f->arena);
    if (strcmp(kind, "sql-first-layout") == 0)
        run_sql(f, FIRST_LAYOUT);
    ASSERT_OK(create(f, &f->table));
}

static void tear_down(Fixture *f, G_GNUC_UNUSED const void *kind) {
    table_free(f->table);
    context_free(f->context);
    arena_free(f->arena);
}

#define TEST(name) static void name(Fixture *f, G_GNUC_UNUSED const void *kind)

static MUST_USE Status set_property(Table *table, const char *key, const char *value, Error *failure) {
    json_auto_t *updates = json_pack("[{ss s{ss}}]", "action", "set-properties", "updates", key, value);
    return table_commit(table, &(Commit){.updates = updates}, failure);
}

static size_t count_metadata_files(Fixture *f) {
    StoreNames names = {0};
    ASSERT_OK(
        store_list(f->table->store, f->arena, metadata_folder(f->table->metadata, f->arena), &names, err));
    size_t count = 0;
    for (size_t i = 0; i < names.count; i++)
        count += strcmp(names.items[i], "version-hint.text") != 0;
    return count;
}

TEST(test_a_commit_is_seen_by_others) {
    g_autoptr(Table) other = load(f);
    const Metadata *unchanged = other->metadata;
    ASSERT_OK(table_refresh(other, err));
    g_assert_true(other->metadata == unchanged);
    ASSERT_OK(set_property(f->table, "owner", "Zoë", err));
    ASSERT_OK(table_refresh(other, err));
    g_assert_cmpstr(metadata_property(other->metadata, "owner"), ==, "Zoë");
    g_assert_cmpstr(other->metadata->file, ==, f->table->metadata->file);
}

TEST(test_a_name_is_taken_once) {
    Table *second = NULL;
    ASSERT_FAILS(create(f, &second), SINTER_EXISTS, "already");
    g_assert_cmpuint(count_metadata_files(f), ==, 1);
}

TEST(test_a_stale_commit_changes_nothing) {
    g_autoptr(Table) stale = load(f);
    // The winner's file has another ending, so the names alone would not collide.
    ASSERT_OK(set_property(f->table, "write.metadata.compression-codec", "gzip", err));
    g_assert_true(g_str_has_suffix(f->table->metadata->file, ".gz.metadata.json"));
    ASSERT_FAILS(set_property(stale, "a", "b", err), SINTER_CONFLICT, "committed first");
    g_assert_cmpuint(count_metadata_files(f), ==, 2);
    ASSERT_OK(table_refresh(stale, err));
    g_assert_null(metadata_property(stale->metadata, "a"));
    ASSERT_OK(set_property(stale, "a", "b", err));
}

TEST(test_old_metadata_goes_only_when_asked) {
    g_autoptr(Table) stale = load(f);
    ASSERT_OK(set_property(f->table, "write.metadata.previous-versions-max", "2", err));
    ASSERT_OK(set_property(f->table, "write.metadata.delete-after-commit.enabled", "TRUE", err));
    for (int i = 0; i < 3; i++)
        ASSERT_OK(set_property(f->table, "a", "b", err));
    g_assert_cmpuint(count_metadata_files(f), ==, 3);
    // The name that it would take is free again.
    ASSERT_FAILS(set_property(stale, "a", "c", err), SINTER_CONFLICT, "committed first");
    ASSERT_OK(set_property(f->table, "write.metadata.delete-after-commit.enabled", "false", err));
    g_assert_cmpuint(count_metadata_files(f), ==, 4);
}

TEST(test_a_table_made_anew_takes_no_commit_for_the_old_one) {
    if (f->is_folder)
        ASSERT_OK(store_delete(f->table->store, &f->table->metadata->file, 1, err));
    else
        run_sql(f, "DELETE FROM iceberg_tables");
    g_autoptr(Table) successor = NULL;
    ASSERT_OK(create(f, &successor));
    ASSERT_FAILS(set_property(f->table, "a", "b", err), SINTER_CONFLICT, "another");
    ASSERT_OK(table_refresh(f->table, err));
    g_assert_cmpstr(f->table->metadata->uuid, ==, successor->metadata->uuid);
}

enum { WRITERS = 3, INCREMENTS = 8 };

static void *increment(void *table) {
    for (int done = 0; done < INCREMENTS;) {
        Error failure;
        int64_t count = 0;
        Status status = table_refresh(table, &failure);
        status = status ?: metadata_property_int(((Table *)table)->metadata, "count", 0, &count, &failure);
        g_autofree char *next = g_strdup_printf("%d", (int)count + 1);
        status = status ?: set_property(table, "count", next, &failure);
        if (status != SINTER_OK && status != SINTER_CONFLICT)
            g_error("%s", failure.message);
        done += status == SINTER_OK;
    }
    return table;
}

TEST(test_concurrent_commits_lose_nothing) {
    GThread *threads[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        threads[i] = g_thread_new(NULL, increment, load(f));
    for (int i = 0; i < WRITERS; i++)
        table_free(g_thread_join(threads[i]));
    ASSERT_OK(table_refresh(f->table, err));
    g_assert_cmpstr(metadata_property(f->table->metadata, "count"), ==, "24");
    g_assert_cmpuint(count_metadata_files(f), ==, 1 + WRITERS * INCREMENTS);
}

static void assert_read_only(Fixture *f, const char *argument, const char *reason) {
    g_autoptr(Table) table = NULL;
    ASSERT_OK(table_open(f->context, &(CatalogOptions){0}, argument, &table, err));
    g_assert_cmpstr(table->metadata->uuid, ==, f->table->metadata->uuid);
    ASSERT_FAILS(set_property(table, "a", "b", err), SINTER_UNSUPPORTED, reason);
}

TEST(test_a_metadata_file_is_read_only) {
    assert_read_only(f, f->table->metadata->file, "may not be the table's latest");
}

TEST(test_a_catalogs_folder_is_read_only) {
    assert_read_only(f, f->table->metadata->location, "would fork the table");
}

TEST(test_tables_are_registered_listed_and_suggested) {
    Catalog *catalog = f->table->catalog;
    const char *file = f->table->metadata->file;
    ASSERT_OK(catalog_register(catalog, (TableName){"a", "copy"}, file, err));
    ASSERT_FAILS(catalog_register(catalog, NAME, file, err), SINTER_EXISTS, "already");
    ASSERT_FAILS(
        catalog_register(catalog, (TableName){"a", "b"}, location_join(f->arena, f->folder, "no.json"), err),
        SINTER_NOT_FOUND, "no.json");
    TableNames names = {0};
    ASSERT_OK(catalog_list(catalog, f->arena, &names, err));
    g_assert_cmpuint(names.count, ==, 2);
    g_assert_cmpstr(table_name_text(f->arena, names.items[1]), ==, "db.raw.events");
    const char *typed[] = {"db.raw.evnets", "events"};
    Table *table = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(typed); i++)
        ASSERT_FAILS(table_open(f->context, &(CatalogOptions){f->folder}, typed[i], &table, err),
                     SINTER_NOT_FOUND, "Did you mean 'db.raw.events'");
}

TEST(test_views_and_other_catalogs_are_kept_apart) {
    run_sql(f, "INSERT INTO iceberg_tables VALUES ('default', 'db', 'view', 'x', NULL, 'VIEW')");
    TableNames names = {0};
    ASSERT_OK(catalog_list(f->table->catalog, f->arena, &names, err));
    g_assert_cmpuint(names.count, ==, 1);
    run_sql(f,
            "UPDATE iceberg_tables SET catalog_name = table_name; DELETE FROM iceberg_namespace_properties");
    g_autoptr(Table) table = NULL;
    ASSERT_FAILS(table_open(f->context, &(CatalogOptions){f->folder}, "db.raw.events", &table, err),
                 SINTER_INVALID, "--catalog-name: events, view");
    ASSERT_OK(table_open(f->context, &(CatalogOptions){f->folder, "events"}, "db.raw.events", &table, err));
}

TEST(test_the_hint_may_lag_but_not_skip) {
    const char *hint = location_join(f->arena, f->folder, "metadata/version-hint.text");
    for (int i = 0; i < 3; i++)
        ASSERT_OK(set_property(f->table, "a", "b", err));
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(hint, &text, NULL, NULL));
    g_assert_cmpstr(text, ==, "4");
    g_assert_true(g_file_set_contents(hint, "1\n", -1, NULL));
    g_autoptr(Table) table = load(f);
    g_assert_cmpstr(location_name(table->metadata->file), ==, "v4.metadata.json");
    g_assert_null(table->read_only);
    g_assert_no_errno(g_remove(location_join(f->arena, f->folder, "metadata/v3.metadata.json")));
    assert_read_only(f, f->folder, "v3.metadata.json is missing");
}

TEST(test_a_moved_folder_needs_a_path_map) {
    const char *moved = location_join(f->arena, check_temporary_folder(f->arena), "moved");
    g_assert_no_errno(g_rename(f->folder, moved));
    assert_read_only(f, moved, "--map-path");
    const char *map = arena_printf(f->arena, "%s=%s", f->folder, moved);
    g_autoptr(Table) table = NULL;
    ASSERT_OK(table_open(f->context, &(CatalogOptions){.path_maps = &map, .path_map_count = 1}, moved, &table,
                         err));
    ASSERT_OK(set_property(table, "a", "b", err));
    g_assert_false(g_file_test(f->folder, G_FILE_TEST_EXISTS));
}

static void test_table_names(void) {
    g_autoptr(Arena) arena = arena_new();
    TableName name;
    ASSERT_OK(table_name_parse(arena, " a.b.`c.d` ", &name, err));
    g_assert_cmpstr(name.space, ==, "a.b");
    g_assert_cmpstr(name.name, ==, "c.d");
    const char *wrong[] = {"", "a..b", "a.", "a.\"b"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        ASSERT_FAILS(table_name_parse(arena, wrong[i], &name, err), SINTER_INVALID, "namespace.table");
}

static void add(const char *kind, const char *name, void (*test)(Fixture *, const void *)) {
    g_autofree char *path = g_strdup_printf("/catalogs/%s/%s", kind, name);
    g_test_add(path, Fixture, kind, set_up, test, tear_down);
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    const char *kinds[] = {"sql", "sql-first-layout", "folder"};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        add(kinds[i], "commit", test_a_commit_is_seen_by_others);
        add(kinds[i], "taken", test_a_name_is_taken_once);
        add(kinds[i], "stale", test_a_stale_commit_changes_nothing);
        add(kinds[i], "old-metadata", test_old_metadata_goes_only_when_asked);
        add(kinds[i], "made-anew", test_a_table_made_anew_takes_no_commit_for_the_old_one);
        add(kinds[i], "concurrent", test_concurrent_commits_lose_nothing);
        add(kinds[i], "metadata-file", test_a_metadata_file_is_read_only);
    }
    add("sql", "names", test_tables_are_registered_listed_and_suggested);
    add("sql-first-layout", "names", test_tables_are_registered_listed_and_suggested);
    add("sql", "owned-folder", test_a_catalogs_folder_is_read_only);
    add("sql", "views", test_views_and_other_catalogs_are_kept_apart);
    add("folder", "hint", test_the_hint_may_lag_but_not_skip);
    add("folder", "moved", test_a_moved_folder_needs_a_path_map);
    g_test_add_func("/catalogs/table-names", test_table_names);
    return g_test_run();
}
