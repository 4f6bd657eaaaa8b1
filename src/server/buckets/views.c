// Pointers to views.
#include "base/json_load.h"
#include "format/metadata_apply.h"
#include "server/buckets/shelf_parts.h"

Status shelf_load_view(Shelf *shelf, TableName name, Document *out, Error *err) {
    Record record;
    TRY(record_find(shelf, name, ITEM_VIEW, NULL, &record, err));
    Status status = shelf_read_text(shelf, record.item.name.metadata_file ?: "", out, err);
    return status == SINTER_NOT_FOUND ? SINTER_CORRUPT : status; // since the view exists
}

static MUST_USE Status point(Shelf *shelf, const Record *before, bool is_new, const Outline *outline,
                             Error *err) {
    Record after = record_after(shelf, before, outline);
    Statements statements = {0};
    if (is_new)
        record_insert(shelf, &after, &statements);
    else
        record_replace(shelf, before, &after, &statements);
    Status status = shelf_change(shelf, statements, err);
    if (status == SINTER_CONFLICT && is_new)
        return snagged(shelf, SNAG_EXISTS,
                       FAIL(err, SINTER_EXISTS, "%s exists already", shelf_label(shelf, before->item.name)));
    return status;
}

// The view as it is, or a new one for a NULL `base_file`.
static MUST_USE Status begin(Shelf *shelf, Arena *holder, TableName name, const char *base_file, Record *out,
                             Error *err) {
    TRY(shelf_hold_names(shelf, holder, &name, 1, err));
    if (!base_file) {
        TRY(shelf_hold_layout(shelf, holder, err));
        *out = record_new(shelf, name, ITEM_VIEW);
        return claim_name(shelf, name, err);
    }
    TRY(record_find(shelf, name, ITEM_VIEW, NULL, out, err));
    if (g_strcmp0(out->item.name.metadata_file, base_file) != 0)
        return snagged(shelf, SNAG_CONFLICT, FAIL(err, SINTER_CONFLICT, "another writer committed first"));
    return record_describe(shelf, out, NULL, NULL, err);
}

static void release_bytes(void *bytes) {
    g_bytes_unref(bytes);
}

Status shelf_put_view(Shelf *shelf, TableName name, const char *base_file, const json_t *metadata,
                      Document *out, Error *err) {
    g_autoptr(Arena) holder = arena_new();
    Record record;
    Outline outline;
    TRY(begin(shelf, holder, name, base_file, &record, err));
    TRY(outline_of_view(shelf, NULL, metadata, &outline, err));
    TRY(claim_folders(shelf, holder, name, &(Outline){.folders = record.folders}, &outline, err));
    const Metadata alike = {.location = outline.folders.items[0],
                            .properties = json_object_get(metadata, "properties")};
    outline.file = arena_printf(shelf->arena, "%s.metadata.json",
                                shelf_next_stem(shelf, metadata_folder(&alike, shelf->arena), base_file));
    const char *text = json_text_in(shelf->arena, metadata);
    TRY(shelf_write(shelf, outline.file, str_of(text), err));
    Status status = shelf_flush(shelf, err) ?: point(shelf, &record, !base_file, &outline, err);
    shelf_discard(shelf, outline.file, status);
    TRY(status);
    *out =
        (Document){outline.file, arena_defer(shelf->arena, g_bytes_new(text, strlen(text)), release_bytes)};
    return SINTER_OK;
}

Status shelf_register_view(Shelf *shelf, TableName name, Document document, Error *err) {
    g_autoptr(Arena) holder = arena_new();
    Record record;
    Outline outline;
    size_t size_bytes;
    const char *text = g_bytes_get_data(document.json, &size_bytes);
    TRY(begin(shelf, holder, name, NULL, &record, err));
    TRY(outline_of_view(
        shelf, document.file,
        json_in_arena(shelf->arena, json_load_bounded((Str){(const uint8_t *)text, size_bytes}, 0, NULL)),
        &outline, err));
    TRY(claim_folders(shelf, holder, name, NULL, &outline, err));
    return point(shelf, &record, true, &outline, err);
}
