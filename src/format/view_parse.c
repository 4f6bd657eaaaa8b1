#include "base/json_load.h"
#include "format/schema_intake.h"
#include "format/view_edit.h"

Status view_check_version(const json_t *version, Error *err) {
    TRY(json_check_shape(version,
                         SHAPED({"version-id", SHAPE_INT32}, {"schema-id", SHAPE_INT32},
                                {"timestamp-ms", SHAPE_INT64}, {"summary", SHAPE_TEXT_MAP},
                                {"representations", SHAPE_LIST}, {"default-namespace", SHAPE_TEXT_LIST},
                                {"default-catalog", SHAPE_TEXT, true}),
                         err));
    const json_t *list = json_object_get(version, "representations");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        TRY(json_check_shape(item, SHAPED({"type", SHAPE_TEXT}), err), "a representation");
        if (g_ascii_strcasecmp(json_text_at(item, "type"), "sql") == 0)
            TRY(json_check_shape(item, SHAPED({"sql", SHAPE_TEXT}, {"dialect", SHAPE_TEXT}), err),
                "a representation");
    }
    return SINTER_OK;
}

static MUST_USE Status check_schema(const json_t *schema, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    json_t *copy;
    return schema_admit(scratch, schema, VIEW_TYPES_VERSION, &copy, err);
}

static MUST_USE Status check_numbered(const json_t *list, const char *id_key,
                                      Status (*check)(const json_t *, Error *), Error *err) {
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < json_array_size(list); i++) {
        TRY(check(json_array_get(list, i), err));
        int32_t id = (int32_t)json_number_at(json_array_get(list, i), id_key);
        if (!g_hash_table_add(ids, GINT_TO_POINTER(id)))
            return FAIL(err, SINTER_INVALID, "it has the %s %d twice", id_key, id);
    }
    return SINTER_OK;
}

Status view_check(const json_t *view, Error *err) {
    TRY(json_check_shape(view,
                         SHAPED({"view-uuid", SHAPE_TEXT}, {"format-version", SHAPE_INT32},
                                {"location", SHAPE_TEXT}, {"schemas", SHAPE_LIST}, {"versions", SHAPE_LIST},
                                {"current-version-id", SHAPE_INT32}, {"version-log", SHAPE_LIST},
                                {"properties", SHAPE_TEXT_MAP, true}),
                         err));
    if (json_number_at(view, "format-version") != VIEW_FORMAT_VERSION)
        return FAIL(err, SINTER_UNSUPPORTED, "only format version %d of views is supported",
                    VIEW_FORMAT_VERSION);
    if (!g_uuid_string_is_valid(json_text_at(view, "view-uuid")) || !json_text_at(view, "location")[0])
        return FAIL(err, SINTER_INVALID, "its \"view-uuid\" is not a UUID, or its \"location\" is empty");
    const json_t *schemas = json_object_get(view, "schemas"), *versions = json_object_get(view, "versions");
    TRY(check_numbered(schemas, "schema-id", check_schema, err));
    TRY(check_numbered(versions, "version-id", view_check_version, err));
    const json_t *log = json_object_get(view, "version-log");
    for (size_t i = 0; i < json_array_size(log); i++)
        TRY(json_check_shape(json_array_get(log, i),
                             SHAPED({"version-id", SHAPE_INT32}, {"timestamp-ms", SHAPE_INT64}), err),
            "an entry of its version-log");
    const json_t *current =
        json_find_by_id(versions, "version-id", json_number_at(view, "current-version-id"));
    if (!current || !json_find_by_id(schemas, "schema-id", json_number_at(current, "schema-id")))
        return FAIL(err, SINTER_INVALID, "it lacks its current version, or the schema of that");
    return SINTER_OK;
}

Status view_parse(Arena *arena, Str text, json_t **out, Error *err) {
    json_error_t fault;
    json_t *view = json_in_arena(arena, json_load_bounded(text, 0, &fault));
    if (!view)
        return FAIL(err, SINTER_INVALID, "the view's metadata is not JSON: %s", fault.text);
    TRY(view_check(view, err), "the view's metadata");
    *out = view;
    return SINTER_OK;
}
