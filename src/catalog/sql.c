// The two tables of Java's JdbcCatalog and PyIceberg's SqlCatalog. A table's row points at its current
// metadata file, and a commit is one compare-and-swap of that pointer.
#include "catalog/database/url.h"
#include "catalog/pointer.h"
#include "catalog/sql_defaults.h"
#include "catalog/sql_plots.h"
#include "store/fence.h"
#include "store/location.h"

#include <errno.h>

typedef struct {
    Database *database;
    SqlLayout layout;
    const char *name;
    SqlParts parts;        // the same three
    Plots *plots;          // NULL unless its store is fenced
    const char *read_only; // why it takes no commits, once `has_asked`
    bool has_asked;
} SqlCatalog;

#define WHERE_NAMED " WHERE catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3"

static const char *only_tables(const SqlCatalog *sql, Arena *arena, const char *query) {
    return arena_printf(arena, "%s%s", query,
                        sql->layout.has_type_column ? " AND (iceberg_type IS NULL OR iceberg_type = 'TABLE')"
                                                    : "");
}

static Status sql_list(Catalog *self, Arena *arena, TableNames *out, Error *err) {
    const SqlCatalog *sql = self->state;
    const char *query = "SELECT coalesce(table_namespace, ''), coalesce(table_name, ''), metadata_location "
                        "FROM iceberg_tables WHERE catalog_name = ?1";
    Rows rows = {0};
    TRY(database_query(sql->database, arena, (Statement){only_tables(sql, arena, query), {sql->name}}, &rows,
                       err));
    for (size_t i = 0; i < rows.count; i++)
        VEC_PUSH(arena, out, (TableName){rows.items[i][0], rows.items[i][1], rows.items[i][2]});
    return SINTER_OK;
}

static Status sql_list_foreign(Catalog *self, Arena *arena, ForeignTables *out, Error *err) {
    return sql_items_list_aside(&((const SqlCatalog *)self->state)->parts, arena, out, err);
}

static Status read_pointer(const Pointer *pointer, Arena *arena, const char **out, Error *err) {
    const SqlCatalog *sql = pointer->catalog->state;
    TableName name = pointer->name;
    const char *query = only_tables(
        sql, arena, "SELECT metadata_location, table_namespace, table_name FROM iceberg_tables" WHERE_NAMED);
    Rows rows = {0};
    TRY(database_query(sql->database, arena, (Statement){query, {sql->name, name.space, name.name}}, &rows,
                       err));
    // MySQL's usual collations also match other cases and accents, and a table must have only one name.
    if (rows.count == 0 || g_strcmp0(rows.items[0][1], name.space) != 0 ||
        g_strcmp0(rows.items[0][2], name.name) != 0)
        return catalog_fail_unknown_table(pointer->catalog, name, sql->layout.place, err);
    *out = rows.items[0][0];
    REQUIRE(*out, "the catalog %s has no metadata file for %s", sql->layout.place,
            table_name_text(arena, name));
    return SINTER_OK;
}

// A table that had this name before it was renamed still lies in the name's folder.
static MUST_USE Status find_tenant(const SqlCatalog *sql, TableName name, const char *folder, bool *out,
                                   Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const char *inside = location_bare_path(location_join(scratch, folder, ""));
    const Statement query = {
        "SELECT metadata_location FROM iceberg_tables WHERE catalog_name = ?1 AND "
        "NOT (table_namespace = ?2 AND table_name = ?3) AND metadata_location LIKE ?4",
        {sql->name, name.space, name.name, g_strdelimit(arena_printf(scratch, "%%%s%%", inside), "\\", '_')}};
    Rows found = {0};
    TRY(database_query(sql->database, scratch, query, &found, err));
    for (size_t i = 0; i < found.count; i++)
        *out |= g_str_has_prefix(location_bare_path(found.items[i][0]), inside);
    ForeignTables others = {0};
    TRY(sql_items_list_aside(&sql->parts, scratch, &others, err));
    for (size_t i = 0; i < others.count; i++)
        *out |= g_str_has_prefix(location_bare_path(location_join(scratch, others.items[i].location, "")),
                                 inside);
    return SINTER_OK;
}

// One that is reached by its path, as an external table or one of Hadoop's catalog is. Our metadata beside
// its own would take its place.
static bool holds_folder_table(Catalog *self, Arena *arena, const char *location) {
    StoreNames names = {0};
    Error ignored;
    if (store_list(self->store, arena, location_join(arena, location, "metadata"), &names, &ignored) !=
        SINTER_OK)
        return false;
    for (size_t i = 0; i < names.count; i++)
        if (metadata_name_parse(names.items[i]).style == NAME_OF_FOLDER)
            return true;
    return false;
}

static Status sql_new_location(Catalog *self, Arena *arena, TableName name, const char **out, Error *err) {
    TRY(pointer_check_new_name(name, err));
    if (!self->warehouse)
        return FAIL(err, SINTER_INVALID, NEEDS_WAREHOUSE);
    *out = location_join(arena, location_join(arena, self->warehouse, name.space), name.name);
    bool is_taken = false;
    TRY(find_tenant(self->state, name, *out, &is_taken, err));
    if (is_taken || holds_folder_table(self, arena, *out))
        *out = arena_printf(arena, "%s-%s", *out, context_uuid(self->context, arena));
    return SINTER_OK;
}

// Makes a change that gives a table the name, together with its namespace if that is new.
static MUST_USE Status take_name(const SqlCatalog *sql, TableName name, Statement change, bool *changed,
                                 Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    ForeignTables others = {0};
    TRY(sql_items_list_aside(&sql->parts, scratch, &others, err));
    for (size_t i = 0; i < others.count; i++)
        if (strcmp(others.items[i].name.space, name.space) == 0 &&
            strcmp(others.items[i].name.name, name.name) == 0)
            return FAIL(err, SINTER_EXISTS,
                        "%s.%s exists already in the catalog %s, as another kind of table", name.space,
                        name.name, sql->layout.place);
    const Statement find_namespace = {
        "SELECT 1 FROM iceberg_namespace_properties WHERE catalog_name = ?1 AND namespace = ?2",
        {sql->name, name.space}};
    Rows found = {0};
    TRY(database_query(sql->database, scratch, find_namespace, &found, err));
    const Statement statements[] = {
        {arena_printf(scratch,
                      "INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, "
                      "property_value) VALUES (?1, ?2, 'exists', 'true')%s",
                      sql->layout.unless_exists),
         {sql->name, name.space}},
        change,
    };
    size_t first = found.count ? 1 : 0;
    return database_change(sql->database, statements + first, 2 - first, changed, err);
}

static MUST_USE Status insert_pointer(const SqlCatalog *sql, TableName name, const char *file, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    bool typed = sql->layout.has_type_column, changed = false;
    // MySQL's count of rows does not always tell an insert from a key that was taken; its error does.
    bool is_mysql = database_kind(sql->database) == DATABASE_MYSQL;
    const Statement insert = {
        arena_printf(scratch,
                     "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, "
                     "metadata_location%s) VALUES (?1, ?2, ?3, ?4%s)%s",
                     typed ? ", iceberg_type" : "", typed ? ", 'TABLE'" : "",
                     is_mysql ? "" : sql->layout.unless_exists),
        {sql->name, name.space, name.name, file}};
    Status status = take_name(sql, name, insert, &changed, err);
    if (status == SINTER_EXISTS || (status == SINTER_OK && !changed))
        return FAIL(err, SINTER_EXISTS, "%s.%s exists already in the catalog %s%s", name.space, name.name,
                    sql->layout.place, is_mysql ? ", perhaps in another letter case" : "");
    return status;
}

static Status swap_pointer(const Pointer *pointer, const Metadata *base, const Metadata *next, Error *err) {
    const SqlCatalog *sql = pointer->catalog->state;
    if (!base)
        return insert_pointer(sql, pointer->name, next->file, err);
    const Statement swap = {
        "UPDATE iceberg_tables SET metadata_location = ?5, previous_metadata_location = ?4" WHERE_NAMED
        " AND metadata_location = ?4",
        {sql->name, pointer->name.space, pointer->name.name, base->file, next->file}};
    bool changed;
    TRY(database_change(sql->database, &swap, 1, &changed, err));
    return changed ? SINTER_OK : FAIL(err, SINTER_CONFLICT, "another writer committed first");
}

#define POINTER_OF(self, name) (&(Pointer){(self), (name), .read = read_pointer, .swap = swap_pointer})

static Status sql_load(Catalog *self, TableName name, Metadata *known, LoadedTable *out, Error *err) {
    SqlCatalog *sql = self->state;
    if (!sql->has_asked)
        TRY(sql_layout_read_only(sql->database, self->arena, &sql->read_only, err));
    sql->has_asked = true;
    out->read_only = sql->read_only;
    g_autoptr(Metadata) metadata = NULL;
    TRY(pointer_load(POINTER_OF(self, name), known, &metadata, err));
    if (sql->plots)
        TRY(plots_store(sql->plots, name, metadata, &out->store, err));
    out->metadata = g_steal_pointer(&metadata);
    return SINTER_OK;
}

static void sql_hold_store(Catalog *self, Arena *holder) {
    const SqlCatalog *sql = self->state;
    if (sql->plots)
        plots_hold_store(sql->plots, holder);
}

static Status sql_commit(Catalog *self, TableName name, Metadata *base, const Commit *commit, Metadata **out,
                         Error *err) {
    return pointer_commit(POINTER_OF(self, name), base, commit, out, err);
}

static Status sql_register(Catalog *self, TableName name, const char *metadata_file, Error *err) {
    return pointer_register(POINTER_OF(self, name), metadata_file, err);
}

static Status sql_drop(Catalog *self, TableName name, Metadata *base, G_GNUC_UNUSED bool may_purge,
                       Error *err) {
    const SqlCatalog *sql = self->state;
    const Pointer *pointer = POINTER_OF(self, name);
    g_autoptr(Arena) scratch = arena_new();
    const char *file = base ? base->file : NULL;
    if (!base)
        TRY(read_pointer(pointer, scratch, &file, err));
    const Statement drop = {"DELETE FROM iceberg_tables" WHERE_NAMED " AND metadata_location = ?4",
                            {sql->name, name.space, name.name, file}};
    bool changed = false;
    Status status = database_change(sql->database, &drop, 1, &changed, err);
    return status == SINTER_OK && !changed ? FAIL(err, SINTER_CONFLICT, "another writer committed first")
                                           : pointer_settle_drop(pointer, status);
}

static Status sql_rename(Catalog *self, TableName from, TableName to, Error *err) {
    const SqlCatalog *sql = self->state;
    const Statement rename = {"UPDATE iceberg_tables SET table_namespace = ?4, table_name = ?5" WHERE_NAMED,
                              {sql->name, from.space, from.name, to.space, to.name}};
    bool changed = false;
    TRY(take_name(sql, to, rename, &changed, err));
    return changed ? SINTER_OK : catalog_fail_unknown_table(self, from, sql->layout.place, err);
}

static Status sql_defaults(Catalog *self, Arena *arena, Properties *out, Error *err) {
    const SqlCatalog *sql = self->state;
    return sql_defaults_read(sql->database, arena, sql->name, out, err);
}

static Status sql_set_defaults(Catalog *self, Properties defaults, Error *err) {
    const SqlCatalog *sql = self->state;
    return sql_defaults_write(sql->database, sql->name, defaults, err);
}

static const CatalogDriver SQL_DRIVER = {
    .list = sql_list,
    .load = sql_load,
    .new_location = sql_new_location,
    .commit = sql_commit,
    .register_table = sql_register,
    .drop = sql_drop,
    .list_foreign = sql_list_foreign,
    .hold_store = sql_hold_store,
    .rename = sql_rename,
    .defaults = sql_defaults,
    .set_defaults = sql_set_defaults,
};

const SqlParts *sql_catalog_parts(const Catalog *catalog) {
    return catalog->driver == &SQL_DRIVER ? &((const SqlCatalog *)catalog->state)->parts : NULL;
}

Plots *sql_catalog_plots(const Catalog *catalog) {
    return catalog->driver == &SQL_DRIVER ? ((const SqlCatalog *)catalog->state)->plots : NULL;
}

// The name asked for; else the only one there is; else "default".
static MUST_USE Status choose_name(SqlCatalog *sql, Arena *arena, const CatalogOptions *options, Error *err) {
    const Statement query = {"SELECT coalesce(catalog_name, '') FROM iceberg_tables UNION "
                             "SELECT coalesce(catalog_name, '') FROM iceberg_namespace_properties"};
    Rows names = {0};
    TRY(database_query(sql->database, arena, query, &names, err));
    const char *usual = names.count == 1 ? names.items[0][0] : "default";
    sql->name = options->name ? arena_strdup(arena, options->name) : usual;
    if (names.count == 0 || (options->name && options->create))
        return SINTER_OK;
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i][0], sql->name) == 0)
            return SINTER_OK;
    if (options->name)
        error_set(err, "%s has no catalog named '%s'; --catalog-name takes one of:", sql->layout.place,
                  sql->name);
    else
        error_set(err, "%s holds several catalogs; choose with --catalog-name:", sql->layout.place);
    for (size_t i = 0; i < names.count; i++)
        error_append(err, "%s %s", i ? "," : "", names.items[i][0]);
    return options->name ? SINTER_NOT_FOUND : SINTER_INVALID;
}

static MUST_USE Status open_file(Catalog *catalog, const char *path, bool create, Database **out,
                                 Error *err) {
    g_autofree char *folder = g_path_get_dirname(path);
    if (!create && !g_file_test(path, G_FILE_TEST_EXISTS))
        return FAIL(err, SINTER_NOT_FOUND,
                    "there is no catalog at %s. Name one with --catalog, or give a table's folder or "
                    "metadata file",
                    path);
    if (create && g_mkdir_with_parents(folder, 0777) != 0)
        return FAIL(err, SINTER_IO, "cannot create %s: %s", folder, g_strerror(errno));
    catalog->warehouse = arena_printf(catalog->arena, "file://%s", folder);
    TRY(database_open(catalog->context, catalog->arena, path, create, out, err));
    // By default SQLite does not sync the removal of its journal, which is what commits. A power cut could
    // then take back an expiry whose files are gone.
    return database_script(*out, "PRAGMA synchronous = EXTRA", err);
}

Status sql_catalog_attach(Catalog *catalog, const char *database, const CatalogOptions *options, Error *err) {
    Arena *arena = catalog->arena;
    SqlCatalog *sql = ARENA_NEW(arena, SqlCatalog, 1);
    TRY(database_url_is_server(database)
            ? database_connect(catalog->context, arena, database, options->properties, &sql->database, err)
            : open_file(catalog, database, options->create, &sql->database, err));
    TRY(sql_layout_read(sql->database, arena, options->create, &sql->layout, err));
    TRY(choose_name(sql, arena, options, err));
    if (options->warehouse)
        catalog->warehouse = location_absolute(
            arena, location_from(arena, options->folder, arena_strdup(arena, options->warehouse)));
    catalog->identity = arena_printf(arena, "%s#%s", sql->layout.place, sql->name);
    sql->parts = (SqlParts){sql->database, sql->layout, sql->name};
    sql->plots = store_fence(catalog->store) ? plots_new(catalog) : NULL;
    catalog->driver = &SQL_DRIVER;
    catalog->state = sql;
    return SINTER_OK;
}
