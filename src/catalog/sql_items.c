#include "catalog/sql_items.h"

#include "base/json.h"
#include "format/metadata_folders.h"

// Times are text, since that is how every parameter is bound. `folders` is a JSON array, and null unless they
// are other than what the name of the metadata file tells.
static const char CREATE_TABLE[] =
    "CREATE TABLE IF NOT EXISTS sinter_items (catalog_name VARCHAR(255) NOT NULL, "
    "table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL, aside VARCHAR(1) NOT NULL, "
    "kind VARCHAR(5) NOT NULL, id VARCHAR(36) NOT NULL, table_uuid VARCHAR(255), "
    "metadata_location VARCHAR(1000), location VARCHAR(1000), folders TEXT, properties TEXT, "
    "created_ms VARCHAR(20), created_by VARCHAR(255), modified_ms VARCHAR(20), modified_by VARCHAR(255), "
    "PRIMARY KEY (catalog_name, aside, table_namespace, table_name), UNIQUE (catalog_name, id), "
    "UNIQUE (catalog_name, table_uuid, id))";

static MUST_USE Status has_table(const SqlParts *sql, Arena *arena, bool *out, Error *err) {
    return sql_layout_has_table(sql->database, arena, "sinter_items", out, err);
}

Status sql_items_create(const SqlParts *sql, Arena *arena, Error *err) {
    bool is_there;
    TRY(has_table(sql, arena, &is_there, err));
    return is_there ? SINTER_OK : sql_layout_create_table(sql->database, arena, CREATE_TABLE, err);
}

Status sql_items_list_aside(const SqlParts *sql, Arena *arena, ForeignTables *out, Error *err) {
    const Statement query = {"SELECT table_namespace, table_name, location FROM sinter_items WHERE "
                             "catalog_name = ?1 AND aside = 'y' AND location IS NOT NULL",
                             {sql->name}};
    Rows rows = {0};
    bool is_there;
    TRY(has_table(sql, arena, &is_there, err));
    if (is_there)
        TRY(database_query(sql->database, arena, query, &rows, err));
    for (size_t i = 0; i < rows.count; i++)
        VEC_PUSH(arena, out,
                 (ForeignTable){{rows.items[i][0] ?: "", rows.items[i][1] ?: ""}, rows.items[i][2]});
    return SINTER_OK;
}

// An Area's path, which is quicker to find than by places_area if many folders have one parent.
static const char *claim_path(Places *places, Arena *arena, const char *folder) {
    Str bare = str_of(folder);
    while (bare.size > 1 && bare.data[bare.size - 1] == '/')
        bare.size--;
    g_auto(Place) place = {0};
    places_locate(places, arena_text(arena, bare), &place);
    return arena_printf(arena, g_str_has_suffix(place.path->str, "/") ? "%s" : "%s/", place.path->str);
}

Status sql_items_claims(const SqlParts *sql, Places *places, Arena *arena, Claims *out, Error *err) {
    const Statement homes = {
        "SELECT table_namespace, table_name, metadata_location FROM iceberg_tables WHERE catalog_name = ?1",
        {sql->name}};
    const Statement others = {
        "SELECT table_namespace, table_name, NULL, folders FROM sinter_items i WHERE catalog_name = ?1 AND "
        "folders IS NOT NULL AND (aside = 'y' OR EXISTS (SELECT 1 FROM iceberg_tables t WHERE "
        "t.catalog_name = ?1 AND t.table_namespace = i.table_namespace AND t.table_name = i.table_name))",
        {sql->name}};
    Rows rows = {0};
    bool is_there;
    TRY(has_table(sql, arena, &is_there, err));
    TRY(database_query(sql->database, arena, homes, &rows, err));
    size_t home_count = rows.count;
    if (is_there)
        TRY(database_query(sql->database, arena, others, &rows, err));
    for (size_t i = 0; i < rows.count; i++) {
        Row row = rows.items[i];
        TableName name = {row[0] ?: "", row[1] ?: ""};
        if (row[2])
            VEC_PUSH(arena, out, (Claim){name, claim_path(places, arena, metadata_file_home(arena, row[2]))});
        json_auto_t *folders = i < home_count ? NULL : json_loads(row[3], 0, NULL);
        for (size_t j = 0; j < json_array_size(folders); j++)
            VEC_PUSH(arena, out,
                     (Claim){name, claim_path(places, arena,
                                              json_string_value(json_array_get(folders, j)) ?: "/")});
    }
    return SINTER_OK;
}
