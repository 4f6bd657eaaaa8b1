#include "archive/target/folder_log.h"

#include "archive/target/destination.h"
#include "base/json_load.h"
#include "store/location.h"

enum { LOG_VERSION = 1, READ_AT_ONCE = 256 };

#define DAMAGED "the record is damaged"

const char *folder_log_location(const FolderLog *log, Arena *arena, const char *name) {
    return location_join(arena, log->folder, arena_printf(arena, JOURNAL_FOLDER "/%s", name));
}

static const char *record_location(const FolderLog *log, Arena *arena, int64_t number) {
    return folder_log_location(log, arena, arena_printf(arena, "log/%09" G_GINT64_FORMAT ".json", number));
}

static const Type *key_type(const FolderLog *log, const json_t *key_ids, size_t index) {
    int64_t id = json_integer_value(json_array_get(key_ids, index));
    const SchemaColumn *column =
        log->schema_json && id == (int32_t)id ? schema_find_id(&log->schema, (int32_t)id) : NULL;
    return column ? &column->field->type : NULL;
}

static MUST_USE Status apply_file(FolderLog *log, const json_t *file, Error *err) {
    const char *name = json_text_at(file, "name");
    json_t *key_ids = json_object_get(file, "key");
    REQUIRE(name && !strchr(name, '/'), DAMAGED);
    KeyRange *ranges = ARENA_NEW(log->arena, KeyRange, json_array_size(key_ids));
    for (size_t i = 0; i < json_array_size(key_ids); i++) {
        const json_t *range = json_array_get(json_object_get(file, "ranges"), i);
        const Type *type = key_type(log, key_ids, i);
        REQUIRE(type, DAMAGED);
        ranges[i].is_known =
            json_array_size(range) == 2 &&
            value_from_json(log->arena, type, json_array_get(range, 0), &ranges[i].lower, err) == SINTER_OK &&
            value_from_json(log->arena, type, json_array_get(range, 1), &ranges[i].upper, err) == SINTER_OK;
    }
    VEC_PUSH(log->arena, &log->files,
             (LoggedFile){arena_strdup(log->arena, name), ranges,
                          json_in_arena(log->arena, json_incref(key_ids))});
    return SINTER_OK;
}

static MUST_USE Status apply(FolderLog *log, const json_t *record, Error *err) {
    if (json_number_at(record, "version") > LOG_VERSION)
        return FAIL(err, SINTER_UNSUPPORTED, "a later version of Sinter wrote it. Upgrade");
    REQUIRE(json_number_at(record, "version") == LOG_VERSION, DAMAGED);
    json_t *schema = json_object_get(record, "schema");
    if (schema) {
        TRY(schema_from_json(log->arena, schema, &log->schema, err));
        log->schema_json = json_in_arena(log->arena, json_incref(schema));
        for (size_t i = 0; i < log->schema.root.field_count; i++) {
            const Field *field = &log->schema.root.fields[i];
            REQUIRE(field->id == (int32_t)i + 1 && field->type.kind <= TYPE_BINARY, DAMAGED);
        }
    }
    if (json_object_get(record, "file"))
        TRY(apply_file(log, json_object_get(record, "file"), err));
    if (g_strcmp0(json_text_at(record, "stream"), log->stream) == 0)
        log->latest = arena_strdup(log->arena, json_text_at(record, "entry"));
    log->count++;
    return SINTER_OK;
}

static MUST_USE Status read_some(FolderLog *log, size_t count, Error *err) {
    g_autoptr(Arena) arena = arena_new();
    ReadRequest *requests = ARENA_NEW(arena, ReadRequest, count);
    for (size_t i = 0; i < count; i++)
        requests[i] = (ReadRequest){record_location(log, arena, log->count + 1 + (int64_t)i), READ_WHOLE,
                                    .into = buffer_in_arena(arena, log->context->budget)};
    TRY(store_read(log->store, requests, count, err));
    for (size_t i = 0; i < count; i++) {
        json_auto_t *record = json_load_bounded(buffer_str(requests[i].into), 0, NULL);
        TRY(apply(log, record, err), "%s", requests[i].location);
    }
    return SINTER_OK;
}

Status folder_log_read(FolderLog *log, Error *err) {
    g_autoptr(Arena) arena = arena_new();
    StoreNames names = {0};
    TRY(store_list(log->store, arena, folder_log_location(log, arena, "log"), &names, err));
    int64_t last = 0;
    for (size_t i = 0; i < names.count; i++)
        if (g_str_has_suffix(names.items[i], ".json"))
            last = MAX(last, g_ascii_strtoll(names.items[i], NULL, 10));
    while (log->count < last)
        TRY(read_some(log, (size_t)MIN(last - log->count, READ_AT_ONCE), err));
    return SINTER_OK;
}

static json_t *file_json(const FolderLog *log, const LoggedFile *file) {
    json_t *ranges = json_array();
    for (size_t i = 0; i < json_array_size(file->key_ids); i++) {
        const Type *type = key_type(log, file->key_ids, i);
        const KeyRange *range = &file->ranges[i];
        json_array_append_new(ranges, range->is_known ? json_pack("[oo]", value_to_json(type, &range->lower),
                                                                  value_to_json(type, &range->upper))
                                                      : json_null());
    }
    return json_pack("{ss sO so}", "name", file->name, "key", file->key_ids, "ranges", ranges);
}

Status folder_log_add(FolderLog *log, const LogRecord *record, Error *err) {
    g_autoptr(Arena) arena = arena_new();
    // The id tells it from a rival's with the same contents.
    json_auto_t *json =
        json_pack("{si ss sO* ss* ss* so*}", "version", LOG_VERSION, "id", context_uuid(log->context, arena),
                  "schema", record->schema, "stream", record->stream, "entry", record->entry, "file",
                  record->file.name ? file_json(log, &record->file) : NULL);
    g_autofree char *text = json_dumps(json, JSON_COMPACT);
    Status status =
        store_put(log->store, record_location(log, arena, log->count + 1), str_of(text), PUT_EXCLUSIVE, err);
    if (status == SINTER_EXISTS)
        return FAIL(err, SINTER_CONFLICT, "another run has written to %s meanwhile", log->folder);
    TRY(status);
    return apply(log, json, err);
}
