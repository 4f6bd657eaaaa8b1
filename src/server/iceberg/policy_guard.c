#include "base/json_load.h"
#include "format/metadata_text.h"
#include "schedule/policy_properties.h"
#include "server/buckets/terms.h"
#include "server/iceberg/call.h"

static bool may_set_policy(const Call *call, TableName name) {
    return access_allows(call->request->principal, ACTION_PUT_TABLE_MAINTENANCE_CONFIGURATION,
                         (Resource){call->bucket, name.space, name.name});
}

static MUST_USE Status refuse(const Call *call, TableName name, const char *key, Error *err) {
    TRY(call_allow(call, ACTION_PUT_TABLE_MAINTENANCE_CONFIGURATION, name, err),
        "changing the property %.200s", key);
    return SINTER_OK;
}

// Only that member is parsed: a table may have snapshots that Jansson would refuse, or that would fill the
// memory. As in a tree, the last of its name counts, however that is spelled.
static MUST_USE Status read_properties(Arena *arena, Document document, const json_t **out, Error *err) {
    Str text = {0}, found = str_of("null");
    text.data = g_bytes_get_data(document.json, &text.size);
    g_autoptr(Arena) scratch = arena_new();
    JsonCursor cursor = json_cursor(text);
    json_cursor_enter(&cursor, '{');
    for (Str key; json_cursor_next_member(&cursor, &key); arena_reset(scratch)) {
        Str value = json_cursor_skip(&cursor);
        if (g_strcmp0(json_text_string(scratch, (Str){key.data - 1, key.size + 2}), "properties") == 0)
            found = value;
    }
    json_error_t problem;
    *out = json_in_arena(arena, json_load_bounded(found, JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem));
    return *out ? SINTER_OK
                : FAIL(err, SINTER_INVALID, "the properties in %s: %s", document.file, problem.text);
}

// Returns a copy of `update` without the policy's keys, which it appends to `changes` with their new values,
// or null. One that is malformed is left for metadata_apply to refuse.
static json_t *take_policy(json_t *update, json_t *changes) {
    json_t *values =
        json_text_is(update, "action", "set-properties") ? json_object_get(update, "updates") : NULL;
    json_t *keys =
        json_text_is(update, "action", "remove-properties") ? json_object_get(update, "removals") : NULL;
    if (!json_is_object(values) && !json_is_array(keys))
        return json_incref(update);
    json_t *rest = values ? json_object() : json_array(), *value;
    const char *key;
    json_object_foreach(values, key, value) {
        json_object_set(policy_owns_property(key) && json_is_string(value) ? changes : rest, key, value);
    }
    for (size_t i = 0; i < json_array_size(keys); i++) {
        key = json_string_value(json_array_get(keys, i));
        if (key && policy_owns_property(key))
            json_object_set_new(changes, key, json_null());
        else
            json_array_append(rest, json_array_get(keys, i));
    }
    json_t *copy = json_copy(update);
    json_object_set_new(copy, values ? "updates" : "removals", rest);
    return copy;
}

// A new table starts with some, which the client of a staged creation sends back.
static MUST_USE Status present_properties(const Call *call, TableName name, bool creates, const json_t **out,
                                          Error *err) {
    if (creates) {
        *out = policy_first_properties(call->arena);
        return SINTER_OK;
    }
    const Metadata *metadata;
    TRY(call_explain_item(call, name, shelf_load_metadata(call->shelf, name, &metadata, err), err));
    *out = metadata->properties;
    return SINTER_OK;
}

Status guard_policy_updates(const Call *call, TableName name, bool creates, const json_t **updates,
                            Error *err) {
    if (may_set_policy(call, name))
        return SINTER_OK;
    json_t *rest = json_in_arena(call->arena, json_array()), *value;
    json_auto_t *changes = json_object();
    for (size_t i = 0; i < json_array_size(*updates); i++)
        json_array_append_new(rest, take_policy(json_array_get(*updates, i), changes));
    if (!json_object_size(changes))
        return SINTER_OK;
    const json_t *present;
    TRY(present_properties(call, name, creates, &present, err));
    const char *key;
    json_object_foreach(changes, key, value) {
        if (!json_same_member(changes, present, key))
            return refuse(call, name, key, err);
    }
    *updates = rest;
    return SINTER_OK;
}

Status guard_retention(const void *user, TableName name, const Metadata *base, const Metadata *next,
                       Error *err) {
    const Call *call = user;
    if (terms_cut_retention(call->arena, base, next))
        TRY(call_allow(call, ACTION_PUT_TABLE_MAINTENANCE_CONFIGURATION, name, err),
            "starting or shortening a retention, which deletes rows");
    return SINTER_OK;
}

static const char *first_difference(const json_t *properties, const json_t *others) {
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)properties, key, value) {
        if (policy_owns_property(key) && !json_same_member(properties, others, key))
            return key;
    }
    return NULL;
}

Status guard_policy_file(const Call *call, const char *metadata_file, Error *err) {
    if (may_set_policy(call, call->name))
        return SINTER_OK;
    Document document;
    const Metadata *replaced = NULL;
    TRY(shelf_read_file(call->shelf, call->name, metadata_file, &document, err));
    Status status = shelf_load_metadata(call->shelf, call->name, &replaced, err);
    if (status != SINTER_OK && status != SINTER_NOT_FOUND)
        return status;
    const json_t *before = replaced ? replaced->properties : policy_first_properties(call->arena);
    const json_t *after;
    TRY(read_properties(call->arena, document, &after, err));
    const char *key = first_difference(after, before) ?: (replaced ? first_difference(before, after) : NULL);
    return key ? refuse(call, call->name, key, err) : SINTER_OK;
}
