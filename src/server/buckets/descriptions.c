// What is known of an item beyond its pointer. A table is its row in iceberg_tables, and what sinter_items
// says of it holds only while the two name the same metadata file.
#include "base/json_load.h"
#include "server/buckets/shelf_parts.h"

enum { MAX_KEPT_FOLDERS = 16, REPAIRS_AT_ONCE = 1000 };

#define DESCRIPTION                                                                                          \
    "SELECT table_namespace, table_name, aside, id, table_uuid, metadata_location, location, folders, "      \
    "properties, created_ms, created_by, modified_ms, modified_by FROM sinter_items i WHERE catalog_name = " \
    "?1"

enum {
    SPACE,
    NAME,
    ASIDE,
    ID,
    UUID,
    SEEN_FILE,
    LOCATION,
    FOLDERS,
    PROPERTIES,
    CREATED_MS,
    CREATED_BY,
    MODIFIED_MS,
    MODIFIED_BY
};

// ---- Outlines

Outline outline_of_table(Shelf *shelf, const Metadata *metadata) {
    int64_t first_ms = metadata->last_updated_ms;
    int64_t logged_ms = json_number_at(json_array_get(metadata_log(metadata), 0), "timestamp-ms");
    if (logged_ms > 0)
        first_ms = MIN(first_ms, logged_ms);
    if (metadata->snapshots.count)
        first_ms = MIN(first_ms, metadata->snapshots.items[0].timestamp_ms);
    return (Outline){metadata->file, metadata->uuid, metadata_folders(metadata, shelf->arena), first_ms,
                     metadata->last_updated_ms};
}

Status outline_of_view(Shelf *shelf, const char *file, const json_t *metadata, Outline *out, Error *err) {
    const Metadata alike = {.location = json_text_at(metadata, "location"),
                            .properties = json_object_get(metadata, "properties")};
    const json_t *log = json_object_get(metadata, "version-log");
    if (!alike.location || !json_text_at(metadata, "view-uuid"))
        return FAIL(err, SINTER_INVALID, "a view's metadata needs a location and a view-uuid");
    *out = (Outline){file, json_text_at(metadata, "view-uuid"), metadata_folders(&alike, shelf->arena),
                     json_number_at(json_array_get(log, 0), "timestamp-ms"),
                     json_number_at(json_array_get(log, json_array_size(log) - 1), "timestamp-ms")};
    return SINTER_OK;
}

static MUST_USE Status read_outline(Shelf *shelf, const Item *item, Outline *out, Error *err) {
    const char *file = item->name.metadata_file;
    if (!file)
        return FAIL(err, SINTER_CORRUPT, "it has no metadata file");
    if (item->kind == ITEM_VIEW) {
        Document document;
        size_t size_bytes;
        TRY(shelf_read_text(shelf, file, &document, err));
        const char *text = g_bytes_get_data(document.json, &size_bytes);
        return outline_of_view(
            shelf, file,
            json_in_arena(shelf->arena, json_load_bounded((Str){(const uint8_t *)text, size_bytes}, 0, NULL)),
            out, err);
    }
    // A listing must not hold every table's metadata at once.
    g_autoptr(Arena) scratch = arena_new();
    Shelf brief = *shelf;
    brief.arena = scratch;
    Metadata *metadata;
    TRY(shelf_read_metadata(&brief, file, &metadata, err));
    *out = outline_of_table(shelf, metadata);
    out->file = file;
    out->uuid = arena_strdup(shelf->arena, out->uuid);
    for (size_t i = 0; i < out->folders.count; i++)
        out->folders.items[i] = arena_strdup(shelf->arena, out->folders.items[i]);
    return SINTER_OK;
}

// ---- Describing

static void add_folder(Shelf *shelf, Folders *folders, const char *folder) {
    for (size_t i = 0; i < folders->count; i++)
        if (strcmp(folders->items[i], folder) == 0)
            return;
    if (folders->count < MAX_KEPT_FOLDERS)
        VEC_PUSH(shelf->arena, folders, folder);
}

static void take_description(Shelf *shelf, Record *record, Row row) {
    Item *item = &record->item;
    item->id = row[ID];
    item->location = row[LOCATION];
    item->created_ms = g_ascii_strtoll(row[CREATED_MS] ?: "", NULL, 10);
    item->created_by = row[CREATED_BY];
    item->modified_ms = g_ascii_strtoll(row[MODIFIED_MS] ?: "", NULL, 10);
    item->modified_by = row[MODIFIED_BY];
    if (item->kind & (ITEM_BLANK | ITEM_LANCE))
        item->properties =
            json_in_arena(shelf->arena, json_loads(row[PROPERTIES] ?: "", 0, NULL) ?: json_object());
    record->uuid = row[UUID];
    const json_t *folders =
        row[FOLDERS] ? json_in_arena(shelf->arena, json_loads(row[FOLDERS], 0, NULL)) : NULL;
    for (size_t i = 0; i < json_array_size(folders); i++)
        add_folder(shelf, &record->folders, json_string_value(json_array_get(folders, i)) ?: "");
    if (item->location)
        add_folder(shelf, &record->folders, item->location);
}

// Its files may still lie in the folders that it had.
static void take_outline(Shelf *shelf, Record *record, const Outline *outline) {
    Folders former = record->folders;
    record->folders = (Folders){0};
    for (size_t i = 0; i < outline->folders.count; i++)
        add_folder(shelf, &record->folders, outline->folders.items[i]);
    for (size_t i = 0; i < former.count; i++)
        add_folder(shelf, &record->folders, former.items[i]);
    record->uuid = outline->uuid && g_uuid_string_is_valid(outline->uuid) ? outline->uuid : NULL;
    record->item.location = outline->folders.items[0];
}

// One that another program renamed has left its description under its old name. Otherwise its id is its UUID,
// so that two threads which meet it at once agree.
static MUST_USE Status adopt(Shelf *shelf, Record *record, const Outline *outline, Error *err) {
    const char *catalog = shelf->sql->name, *uuid = outline->uuid;
    const Statement left_behind = {
        DESCRIPTION
        " AND table_uuid = ?2 AND aside = 'n' AND NOT EXISTS (SELECT 1 FROM iceberg_tables t WHERE "
        "t.catalog_name = ?1 AND t.table_namespace = i.table_namespace AND t.table_name = i.table_name)",
        {catalog, uuid}};
    Rows rows;
    TRY(shelf_query(shelf, left_behind, &rows, err));
    if (rows.count) {
        take_description(shelf, record, rows.items[0]);
        return SINTER_OK;
    }
    TRY(shelf_query(shelf, (Statement){DESCRIPTION " AND id = ?2", {catalog, uuid}}, &rows, err));
    const char *own = arena_printf(shelf->arena, "%s %s %s", shelf->bucket.id, uuid ?: "",
                                   shelf_label(shelf, record->item.name));
    record->item.id =
        uuid && g_uuid_string_is_valid(uuid) && !rows.count ? uuid : shelf_derived_id(shelf, own);
    record->item.created_ms = outline->first_ms;
    return SINTER_OK;
}

static void describe_unreadable(Shelf *shelf, Record *record, Row row) {
    if (row) {
        take_description(shelf, record, row);
        return;
    }
    const char *label = shelf_label(shelf, record->item.name);
    record->item.id = shelf_derived_id(shelf, arena_printf(shelf->arena, "%s %s", shelf->bucket.id, label));
    record->item.created_ms = record->item.modified_ms = shelf->bucket.created_ms;
}

Status record_describe(Shelf *shelf, Record *record, const Outline *outline, Statements *repairs,
                       Error *err) {
    Item *item = &record->item;
    const Statement query = {
        DESCRIPTION AND_NAMED " AND aside = ?4",
        {shelf->sql->name, item->name.space, item->name.name, record->is_aside ? "y" : "n"}};
    Rows rows;
    TRY(shelf_query(shelf, query, &rows, err));
    Row row = rows.count ? rows.items[0] : NULL;
    record->is_stored = row && (record->is_aside || g_strcmp0(row[SEEN_FILE], item->name.metadata_file) == 0);
    if (record->is_stored) {
        take_description(shelf, record, row);
        return SINTER_OK;
    }
    Outline read;
    if (!outline && read_outline(shelf, item, &read, err) != SINTER_OK) {
        describe_unreadable(shelf, record, row);
        return context_check(shelf->desk->context, err);
    }
    outline = outline ?: &read;
    record->is_stored = row && g_strcmp0(row[UUID], outline->uuid) == 0;
    if (record->is_stored)
        take_description(shelf, record, row);
    else
        TRY(adopt(shelf, record, outline, err));
    take_outline(shelf, record, outline);
    item->modified_ms = outline->updated_ms;
    item->modified_by = NULL;
    if (repairs)
        record_replace(shelf, record, record, repairs);
    return SINTER_OK;
}

// Failing to store a description costs only the time of making it again.
static void store_repairs(Shelf *shelf, Statements *repairs) {
    Error failure;
    Status status = repairs->count ? shelf_change(shelf, *repairs, &failure) : SINTER_OK;
    if (status != SINTER_OK && status != SINTER_CONFLICT)
        context_warn(shelf->desk->context, "describing the bucket's tables: %s", failure.message);
    repairs->count = 0;
    shelf->snag = SNAG_NONE;
}

// Only an item that is aside has an id before it is described.
Status shelf_describe(Shelf *shelf, Item *items, size_t count, Error *err) {
    Statements repairs = {0};
    for (size_t i = 0; i < count; i++) {
        Record record = {items[i], .is_aside = items[i].id != NULL};
        if (items[i].created_ms)
            continue;
        TRY(record_describe(shelf, &record, NULL, &repairs, err));
        items[i] = record.item;
        if (repairs.count >= REPAIRS_AT_ONCE)
            store_repairs(shelf, &repairs);
    }
    store_repairs(shelf, &repairs);
    return SINTER_OK;
}

static MUST_USE Status find_described(Shelf *shelf, const char *id, ItemKinds kinds, Item *out, Error *err) {
    Rows rows;
    TRY(shelf_query(shelf, (Statement){DESCRIPTION " AND id = ?2", {shelf->sql->name, id}}, &rows, err));
    if (rows.count == 0)
        return SINTER_NOT_FOUND;
    TRY(shelf_find(shelf, (TableName){rows.items[0][SPACE], rows.items[0][NAME]}, kinds, out, err));
    TRY(shelf_describe(shelf, out, 1, err));
    return strcmp(out->id, id) == 0 ? SINTER_OK : SINTER_NOT_FOUND;
}

Status shelf_find_by_id(Shelf *shelf, const char *id, ItemKinds kinds, Item *out, Error *err) {
    Status status = find_described(shelf, id, kinds, out, err);
    if (status == SINTER_NOT_FOUND && g_uuid_string_is_valid(id)) {
        TRY(records_catch_up(shelf, err));
        status = find_described(shelf, id, kinds, out, err);
    }
    if (status != SINTER_NOT_FOUND)
        return status;
    return snagged(shelf, SNAG_NO_TABLE,
                   FAIL(err, status, "no table in the bucket %s has the id %.100s", shelf->bucket.name, id));
}

// ---- Changing

// Without the column for it, a view among the pointers would be a broken table to every other program.
Record record_new(Shelf *shelf, TableName name, ItemKind kind) {
    const char *id = context_uuid(shelf->desk->context, shelf->arena);
    int64_t now_ms = shelf_now_ms(shelf);
    return (Record){{{name.space, name.name},
                     kind,
                     record_token(shelf, id),
                     id,
                     NULL,
                     now_ms,
                     now_ms,
                     shelf->author,
                     shelf->author},
                    .is_aside = kind == ITEM_VIEW ? !shelf->sql->layout.has_type_column : kind != ITEM_TABLE};
}

Record record_after(Shelf *shelf, const Record *before, const Outline *outline) {
    Record after = *before;
    take_outline(shelf, &after, outline);
    after.item.name.metadata_file = outline->file;
    after.item.token = record_token(shelf, outline->file ?: after.item.id);
    after.item.modified_ms = shelf_now_ms(shelf);
    after.item.modified_by = shelf->author;
    return after;
}
