#include "format/codec.h"
#include "format/metadata_edit.h"
#include "format/metadata_folders.h"
#include "store/location.h"

#include <stdlib.h>

enum { DEFAULT_VERSION = 2, DEFAULT_PREVIOUS_VERSIONS = 100 };

#define PREVIOUS_VERSIONS_KEY "write.metadata.previous-versions-max"

static MUST_USE Status assert_uuid(const Metadata *base, const json_t *requirement, Error *err) {
    const char *uuid = json_string_value(json_object_get(requirement, "uuid"));
    if (!uuid)
        return FAIL(err, SINTER_INVALID, "assert-table-uuid has no valid \"uuid\"");
    if (!base->uuid || g_ascii_strcasecmp(base->uuid, uuid) != 0)
        return FAIL(err, SINTER_CONFLICT,
                    "UUID does not match: the table was dropped, and another was created in its place");
    return SINTER_OK;
}

static MUST_USE Status assert_ref(const Metadata *base, const json_t *requirement, Error *err) {
    const char *name = json_string_value(json_object_get(requirement, "ref"));
    const json_t *id = json_object_get(requirement, "snapshot-id");
    if (!name || (id && !json_is_null(id) && !json_is_integer(id)))
        return FAIL(err, SINTER_INVALID, "assert-ref-snapshot-id is malformed");
    const SnapshotRef *ref = metadata_find_ref(base, name);
    if (json_is_integer(id) ? !ref || ref->snapshot_id != json_integer_value(id) : ref != NULL)
        return FAIL(err, SINTER_CONFLICT, "another commit moved '%s'", name);
    return SINTER_OK;
}

static MUST_USE Status assert_number(const json_t *requirement, const char *key, const char *what,
                                     int64_t actual, Error *err) {
    const json_t *expected = json_object_get(requirement, key);
    if (!json_is_integer(expected))
        return FAIL(err, SINTER_INVALID, "a requirement has no valid \"%s\"", key);
    if (json_integer_value(expected) != actual)
        return FAIL(err, SINTER_CONFLICT,
                    "%s changed: another commit made its id %" G_GINT64_FORMAT " in place of %lld", what,
                    actual, json_integer_value(expected));
    return SINTER_OK;
}

static MUST_USE Status check_requirement(const Metadata *base, const json_t *requirement, Error *err) {
    const char *type = json_string_value(json_object_get(requirement, "type"));
    if (!type)
        return FAIL(err, SINTER_INVALID, "a requirement has no valid \"type\"");
    if (strcmp(type, "assert-create") == 0)
        return base ? FAIL(err, SINTER_CONFLICT, "the table exists already") : SINTER_OK;
    if (!base)
        return FAIL(err, SINTER_CONFLICT, "the table does not exist");
    if (strcmp(type, "assert-table-uuid") == 0)
        return assert_uuid(base, requirement, err);
    if (strcmp(type, "assert-ref-snapshot-id") == 0)
        return assert_ref(base, requirement, err);
    if (strcmp(type, "assert-current-schema-id") == 0)
        return assert_number(requirement, "current-schema-id", "current schema", base->schema->id, err);
    if (strcmp(type, "assert-default-spec-id") == 0)
        return assert_number(requirement, "default-spec-id", "default partition spec", base->spec->id, err);
    if (strcmp(type, "assert-last-assigned-field-id") == 0)
        return assert_number(requirement, "last-assigned-field-id", "last assigned field id",
                             base->last_column_id, err);
    if (strcmp(type, "assert-last-assigned-partition-id") == 0) {
        const json_t *stated = json_present(base->tree, "last-partition-id");
        return assert_number(requirement, "last-assigned-partition-id", "last assigned partition id",
                             stated ? json_integer_value(stated) : metadata_last_partition_id(base), err);
    }
    if (strcmp(type, "assert-default-sort-order-id") == 0)
        return assert_number(requirement, "default-sort-order-id", "default sort order",
                             json_number_at(base->tree, "default-sort-order-id"), err);
    return FAIL(err, SINTER_UNSUPPORTED, "the requirement %s is not supported", type);
}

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
        TRY(check_requirement(base, json_array_get(commit->requirements, i), err));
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

Status metadata_apply(const Metadata *base, const Commit *commit, const ApplyOptions *options, Metadata **out,
                      Error *err) {
    Status status = apply(base, commit, options, out, err);
    return status == SINTER_CORRUPT ? SINTER_INVALID : status; // the base was sound, so the updates are not
}

static MUST_USE Status choose_codec(const Metadata *metadata, Codec *out, Error *err) {
    const char *name = metadata_property(metadata, "write.metadata.compression-codec");
    *out = name && g_ascii_strcasecmp(name, "gzip") == 0 ? CODEC_GZIP : CODEC_NONE;
    if (name && *out == CODEC_NONE && g_ascii_strcasecmp(name, "none") != 0)
        return FAIL(err, SINTER_UNSUPPORTED,
                    "the table property write.metadata.compression-codec is \"%s\"; it must be none or gzip",
                    name);
    return SINTER_OK;
}

Status metadata_check_writable(const Metadata *metadata, Error *err) {
    if (metadata->format_version >= 3 && metadata->next_row_id < 0)
        return FAIL(
            err, SINTER_UNSUPPORTED,
            "the table is in format version 3 but has no next-row-id, so a commit might use row ids twice");
    Codec codec;
    int64_t limit;
    TRY(choose_codec(metadata, &codec, err));
    return metadata_property_int(metadata, PREVIOUS_VERSIONS_KEY, 0, &limit, err);
}

const char *metadata_folder(const Metadata *metadata, Arena *arena) {
    return metadata_folder_named_by(metadata, arena, "write.metadata.path")
               ?: location_join(arena, metadata->location, "metadata");
}

Status metadata_encode(Metadata *metadata, const char *stem, Buffer *scratch, Str *out, Error *err) {
    Codec codec;
    TRY(choose_codec(metadata, &codec, err));
    // Java tells the codec by the name.
    metadata->file = arena_printf(metadata->arena, "%s%s.metadata.json", stem, codec ? ".gz" : "");
    *out = metadata->text;
    if (codec == CODEC_NONE)
        return SINTER_OK;
    g_autoptr(Codecs) codecs = codecs_new();
    scratch->size = 0;
    TRY(codec_compress(codecs, codec, 1, metadata->text, scratch, err));
    *out = buffer_str(scratch);
    return SINTER_OK;
}

void metadata_dropped_files(const Metadata *base, const Metadata *next, Arena *arena, MetadataFiles *out) {
    if (!metadata_property_is_true(next, "write.metadata.delete-after-commit.enabled"))
        return;
    // Compared by name alone, so that another spelling of a file we need does not condemn it.
    g_autoptr(GHashTable) needed = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(needed, (void *)location_name(next->file));
    for (size_t i = 0; i < json_array_size(metadata_log(next)); i++)
        if (metadata_logged_file(next, i))
            g_hash_table_add(needed, (void *)location_name(metadata_logged_file(next, i)));

    // A copied table still logs the files of its original, which are not ours to delete.
    const char *folder = location_bare_path(location_join(arena, metadata_folder(next, arena), ""));
    for (size_t i = 0; i < json_array_size(metadata_log(base)); i++) {
        const char *file = metadata_logged_file(base, i);
        if (file && g_str_has_prefix(location_bare_path(file), folder) &&
            strstr(location_name(file), ".metadata.json") &&
            !g_hash_table_contains(needed, location_name(file)))
            VEC_PUSH(arena, out, file);
    }
}
