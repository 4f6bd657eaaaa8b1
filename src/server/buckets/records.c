// Finds and lists items, by their rows in iceberg_tables or, for those that it cannot hold, in sinter_items.
#include "server/buckets/shelf_parts.h"

enum { TOKEN_CHARACTERS = 20 };

// ---- Finding

const char *record_token(Shelf *shelf, const char *text) {
    g_autofree char *hex = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text ?: "", -1);
    return arena_text(shelf->arena, (Str){(const uint8_t *)hex, TOKEN_CHARACTERS});
}

const char *item_kind_text(ItemKind kind) {
    return kind == ITEM_VIEW ? "VIEW" : kind == ITEM_BLANK ? "BLANK" : kind == ITEM_LANCE ? "LANCE" : "TABLE";
}

static ItemKinds kind_of(const char *text) {
    for (ItemKind kind = ITEM_TABLE; kind <= ITEM_LANCE; kind *= 2)
        if (strcmp(text ?: "TABLE", item_kind_text(kind)) == 0)
            return kind;
    return 0;
}

// The row has a namespace, a name, a metadata file, a kind, and an id if it is aside.
static Record record_of(Shelf *shelf, Row row) {
    return (Record){{{row[0] ?: "", row[1] ?: "", row[2]},
                     kind_of(row[3]),
                     record_token(shelf, row[2] ?: row[4]),
                     row[4]},
                    .is_aside = row[4] != NULL};
}

static const char *select_pointers(Shelf *shelf) {
    return shelf->sql->layout.has_type_column
               ? "SELECT table_namespace, table_name, metadata_location, coalesce(iceberg_type, 'TABLE') AS "
                 "kind, "
                 "NULL AS id FROM iceberg_tables WHERE catalog_name = ?1"
               : "SELECT table_namespace, table_name, metadata_location, 'TABLE' AS kind, NULL AS id "
                 "FROM iceberg_tables WHERE catalog_name = ?1";
}

#define SELECT_ASIDE                                                                                         \
    "SELECT table_namespace, table_name, metadata_location, kind, id FROM sinter_items "                     \
    "WHERE catalog_name = ?1 AND aside = 'y'"

static MUST_USE Status fail_missing(Shelf *shelf, TableName name, ItemKinds kinds, Error *err) {
    return snagged(shelf, kinds == ITEM_VIEW ? SNAG_NO_VIEW : SNAG_NO_TABLE,
                   FAIL(err, SINTER_NOT_FOUND, "there is no %s %.600s in the bucket %s",
                        kinds == ITEM_VIEW ? "view" : "table", shelf_label(shelf, name), shelf->bucket.name));
}

Status record_find(Shelf *shelf, TableName name, ItemKinds kinds, const char *token, Record *out,
                   Error *err) {
    const char *const queries[] = {arena_printf(shelf->arena, "%s" AND_NAMED, select_pointers(shelf)),
                                   kinds == ITEM_TABLE ? NULL : SELECT_ASIDE AND_NAMED};
    shelf->snag = SNAG_NONE;
    for (size_t i = 0; i < G_N_ELEMENTS(queries) && queries[i]; i++) {
        Rows rows;
        TRY(shelf_query(shelf, (Statement){queries[i], {shelf->sql->name, name.space, name.name}}, &rows,
                        err));
        if (rows.count == 0)
            continue;
        *out = record_of(shelf, rows.items[0]);
        // MySQL's usual collations also match other cases and accents.
        if (!(out->item.kind & kinds) || strcmp(out->item.name.space, name.space) != 0 ||
            strcmp(out->item.name.name, name.name) != 0)
            continue;
        if (token && strcmp(token, out->item.token) != 0)
            return snagged(shelf, SNAG_CONFLICT,
                           FAIL(err, SINTER_CONFLICT, "%s has changed since that version token was given",
                                shelf_label(shelf, name)));
        return SINTER_OK;
    }
    return fail_missing(shelf, name, kinds, err);
}

Status shelf_find(Shelf *shelf, TableName name, ItemKinds kinds, Item *out, Error *err) {
    Record record;
    TRY(record_find(shelf, name, kinds, NULL, &record, err));
    *out = record.item;
    return SINTER_OK;
}

// ---- Listing

#define NAME_SEPARATOR "\x1f"

static Statement list_query(Shelf *shelf, const char *space, ItemKinds kinds, PageRequest page) {
    Statement query = {.parameters = {shelf->sql->name, space, page.prefix}};
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "SELECT * FROM (%s UNION ALL " SELECT_ASIDE ") u WHERE kind IN (''",
                    select_pointers(shelf));
    for (ItemKind kind = ITEM_TABLE; kind <= ITEM_LANCE; kind *= 2)
        if (kind & kinds)
            g_string_append_printf(sql, ", '%s'", item_kind_text(kind));
    g_string_append(sql, space ? ") AND table_namespace = ?2" : ")");
    if (page.prefix)
        g_string_append_printf(sql, " AND substr(table_name, 1, %ld) = ?3", g_utf8_strlen(page.prefix, -1));
    if (page.after) {
        const char *end = strchrnul(page.after, NAME_SEPARATOR[0]);
        query.parameters[3] =
            arena_text(shelf->arena, (Str){(const uint8_t *)page.after, (size_t)(end - page.after)});
        query.parameters[4] = end + (*end != '\0');
        g_string_append(sql,
                        space ? " AND table_name > ?5" : " AND (table_namespace, table_name) > (?4, ?5)");
    }
    g_string_append(sql, " ORDER BY table_namespace, table_name");
    if (page.limit)
        g_string_append_printf(sql, " LIMIT %zu", MIN(page.limit, INT32_MAX) + 1);
    query.sql = arena_strdup(shelf->arena, sql->str);
    return query;
}

Status shelf_list(Shelf *shelf, const char *space, ItemKinds kinds, PageRequest page, ItemPage *out,
                  Error *err) {
    shelf->snag = SNAG_NONE;
    *out = (ItemPage){0};
    if (!g_utf8_validate(page.after ?: "", -1, NULL) || !g_utf8_validate(page.prefix ?: "", -1, NULL))
        return FAIL(err, SINTER_INVALID, "that is not a page's token, or the prefix is not UTF-8");
    if (space)
        TRY(space_require(shelf, space, err));
    Rows rows;
    TRY(shelf_query(shelf, list_query(shelf, space, kinds, page), &rows, err));
    size_t count = page.limit ? MIN(rows.count, page.limit) : rows.count;
    for (size_t i = 0; i < count; i++) {
        Item item = record_of(shelf, rows.items[i]).item;
        if ((!space || strcmp(item.name.space, space) == 0) &&
            g_str_has_prefix(item.name.name, page.prefix ?: ""))
            VEC_PUSH(shelf->arena, &out->items, item);
    }
    if (count < rows.count)
        out->next = arena_printf(shelf->arena, "%s" NAME_SEPARATOR "%s", rows.items[count - 1][0] ?: "",
                                 rows.items[count - 1][1] ?: "");
    return SINTER_OK;
}

Status records_catch_up(Shelf *shelf, Error *err) {
    const Statement query = {
        arena_printf(
            shelf->arena,
            "%s AND NOT EXISTS (SELECT 1 FROM sinter_items i WHERE i.catalog_name = ?1 AND aside = 'n' AND "
            "i.table_namespace = iceberg_tables.table_namespace AND i.table_name = iceberg_tables.table_name "
            "AND i.metadata_location = iceberg_tables.metadata_location)",
            select_pointers(shelf)),
        {shelf->sql->name}};
    Rows rows;
    TRY(shelf_query(shelf, query, &rows, err));
    Item *items = ARENA_NEW(shelf->arena, Item, rows.count);
    for (size_t i = 0; i < rows.count; i++)
        items[i] = record_of(shelf, rows.items[i]).item;
    return shelf_describe(shelf, items, rows.count, err);
}
