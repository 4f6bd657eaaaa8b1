#include "format/metadata_edit.h"

#include <stdlib.h>

enum { DEFAULT_VERSION = 2, DEFAULT_PREVIOUS_VERSIONS = 100 };

// Java refuses a table whose times step back, and other writers' clocks may be ahead of ours.
static int64_t latest_time_ms(const Metadata *base) {
    const json_t *log = metadata_log(base), *last = json_array_get(log, json_array_size(log) - 1);
    int64_t latest_ms = MAX(base->last_updated_ms, json_integer_value(json_object_get(last, "timestamp-ms")));
    size_t count = base->snapshot_log.count;
    return count ? MAX(latest_ms, base->snapshot_log.items[count - 1].timestamp_ms) : latest_ms;
}

static void edit_clear(MetadataEdit *edit) {
    json_decref(edit->tree);
    json_decref(edit->new_snapshots);
    json_decref(edit->new_log_entries);
    g_hash_table_unref(edit->added);
    g_hash_table_unref(edit->removed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MetadataEdit, edit_clear)

// A new table is in the first version that its commit names, from the start.
static json_t *empty_table(const json_t *updates) {
    int64_t version = DEFAULT_VERSION;
    for (size_t i = json_array_size(updates); i-- > 0;)
        if (json_text_is(json_array_get(updates, i), "action", "upgrade-format-version"))
            version = json_number_at(json_array_get(updates, i), "format-version");
    return json_pack("{sIs{}sis{}s[]so*}", "format-version", (json_int_t)CLAMP(version, 1, 3), "properties",
                     "current-snapshot-id", NO_SNAPSHOT, "refs", "metadata-log", "next-row-id",
                     version >= 3 ? json_integer(0) : NULL);
}

static void release_json(void *json) {
    json_decref(json);
}

static MetadataEdit edit_begin(const Metadata *base, const json_t *updates, int64_t now_ms) {
    return (MetadataEdit){
        .base = base,
        .tree = base ? json_copy((json_t *)base->tree) : empty_table(updates),
        .added = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, release_json),
        .new_snapshots = json_array(),
        .new_log_entries = json_array(),
        .removed = metadata_edit_id_set(),
        .now_ms = base ? MAX(now_ms, latest_time_ms(base)) : now_ms,
        .last_added = {-1, -1, -1},
    };
}

static MUST_USE Status log_previous_file(MetadataEdit *edit, const char *file, Error *err) {
    json_t *entry =
        json_pack("{sIss}", "timestamp-ms", (json_int_t)edit->base->last_updated_ms, "metadata-file", file);
    if (!entry)
        return FAIL(err, SINTER_UNSUPPORTED, "the name of the table's metadata file is not UTF-8");
    json_t *log = metadata_edit_member(edit, "metadata-log", JSON_ARRAY);
    json_array_append_new(log, entry);

    // This commit may be the one that sets the limit.
    const Metadata edited = {.properties = json_object_get(edit->tree, "properties")};
    int64_t limit = DEFAULT_PREVIOUS_VERSIONS;
    TRY(metadata_property_int(&edited, PREVIOUS_VERSIONS_KEY, 0, &limit, err));
    json_t *kept = json_array();
    size_t count = json_array_size(log);
    for (size_t i = count - MIN(count, (size_t)MAX(limit, 1)); i < count; i++)
        json_array_append(kept, json_array_get(log, i));
    json_object_set_new(edit->tree, "metadata-log", kept);
    return SINTER_OK;
}

static MUST_USE Status edit_finish(MetadataEdit *edit, const ApplyOptions *options, Error *err) {
    TRY(metadata_finish_definitions(edit, err));
    metadata_finish_snapshot_log(edit);
    json_object_set_new(edit->tree, "last-updated-ms", json_integer(edit->now_ms));
    json_int_t version = json_integer_value(json_object_get(edit->tree, "format-version"));
    if (version >= 3 && json_integer_value(json_object_get(edit->tree, "current-snapshot-id")) == NO_SNAPSHOT)
        json_object_set_new(edit->tree, "current-snapshot-id", json_null());
    if (version > 1 && !json_object_get(edit->tree, "last-sequence-number"))
        json_object_set_new(edit->tree, "last-sequence-number", json_integer(0));
    if (!edit->base) {
        REQUIRE(json_object_get(edit->tree, "table-uuid"), "a new table needs the update assign-uuid");
        return SINTER_OK;
    }
    const char *file = options->base_file ? options->base_file : edit->base->file;
    return file ? log_previous_file(edit, file, err) : SINTER_OK;
}

static MUST_USE Status append_text(Buffer *out, const char *text, Error *err) {
    return buffer_append(out, text, strlen(text), err);
}

// Appends to the array or object that `out` ends in.
static MUST_USE Status append_items(Buffer *out, Str items, Error *err) {
    uint8_t last = buffer_end(out)[-1];
    if (items.size && last != '[' && last != '{')
        TRY(append_text(out, ",", err));
    return buffer_append(out, items.data, items.size, err);
}

static MUST_USE Status append_contents(Buffer *out, const json_t *container, Error *err) {
    char *text = json_dumps(container, JSON_COMPACT | JSON_EMBED);
    Status status = text ? append_items(out, str_of(text), err)
                         : FAIL(err, SINTER_INVALID, "the new metadata cannot be written as JSON");
    free(text);
    return status;
}

// Time travel would take a gap in the log for a time when the entry before it was current.
static size_t first_kept_log_entry(const MetadataEdit *edit, const Metadata *base) {
    if (edit->log_starts_anew)
        return base->snapshot_log.count;
    for (size_t i = base->snapshot_log.count; i > 0 && g_hash_table_size(edit->removed); i--) {
        int64_t id = base->snapshot_log.items[i - 1].snapshot_id;
        if (g_hash_table_contains(edit->removed, &id) || !metadata_snapshot(base, id))
            return i;
    }
    return 0;
}

static MUST_USE Status write_document(const MetadataEdit *edit, Buffer *out, Error *err) {
    const Metadata empty = {0}, *base = edit->base ? edit->base : &empty;
    TRY(buffer_reserve(out, base->text.size + 4096, err));
    TRY(append_text(out, "{", err));
    TRY(append_contents(out, edit->tree, err));
    TRY(append_text(out, ",\"snapshots\":[", err));
    for (size_t i = 0; i < base->snapshots.count; i++)
        if (!g_hash_table_contains(edit->removed, &base->snapshots.items[i].id))
            TRY(append_items(out, base->snapshots.items[i].text, err));
    TRY(append_contents(out, edit->new_snapshots, err));
    TRY(append_text(out, "],\"snapshot-log\":[", err));
    for (size_t i = first_kept_log_entry(edit, base); i < base->snapshot_log.count; i++)
        TRY(append_items(out, base->snapshot_log.items[i].text, err));
    TRY(append_contents(out, edit->new_log_entries, err));
    return append_text(out, "]}", err);
}

static MUST_USE Status apply(const Metadata *base, const Commit *commit, const ApplyOptions *options,
                             Metadata **out, Error *err) {
    for (size_t i = 0; i < json_array_size(commit->requirements); i++)
        TRY(metadata_check_requirement(base, json_array_get(commit->requirements, i), err));
    g_auto(MetadataEdit) edit = edit_begin(base, commit->updates, options->now_ms);
    for (size_t i = 0; i < json_array_size(commit->updates); i++)
        TRY(metadata_edit_update(&edit, json_array_get(commit->updates, i), err));
    TRY(edit_finish(&edit, options, err));

    // Reading the text back proves that what we are about to store is a table.
    g_auto(Buffer) text = {.budget = options->budget};
    g_autoptr(Metadata) next = NULL;
    TRY(write_document(&edit, &text, err));
    TRY(metadata_parse(NULL, &text, &next, err));
    TRY(metadata_check_writable(next, err));
    // A table whose definitions disagreed before is not made to mend them first.
    Error ignored;
    if (edit.touches_definitions && (!base || metadata_check_definitions(base, &ignored) == SINTER_OK))
        TRY(metadata_check_definitions(next, err));
    *out = g_steal_pointer(&next);
    return SINTER_OK;
}

const json_t *find_update(const json_t *updates, const char *action) {
    for (size_t i = 0; i < json_array_size(updates); i++)
        if (g_strcmp0(json_text_at(json_array_get(updates, i), "action"), action) == 0)
            return json_array_get(updates, i);
    return NULL;
}

Status metadata_apply(const Metadata *base, const Commit *commit, const ApplyOptions *options, Metadata **out,
                      Error *err) {
    Status status = apply(base, commit, options, out, err);
    return status == SINTER_CORRUPT ? SINTER_INVALID : status; // the base was sound, so the updates are not
}
