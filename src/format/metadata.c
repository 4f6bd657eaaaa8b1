#include "format/metadata.h"

#include "base/budget_room.h"
#include "base/json_load.h"
#include "base/suggest.h"
#include "format/metrics.h"
#include "format/name_mapping.h"

#include <inttypes.h>

Metadata *metadata_ref(Metadata *metadata) {
    return g_atomic_rc_box_acquire(metadata);
}

static void metadata_clear(void *data) {
    Metadata *metadata = data;
    g_hash_table_unref(metadata->snapshots_by_id);
    arena_free(metadata->arena);
    budget_release(metadata->storage.budget, metadata->reserved_bytes);
    buffer_free(&metadata->storage);
}

void metadata_free(Metadata *metadata) {
    if (metadata)
        g_atomic_rc_box_release_full(metadata, metadata_clear);
}

bool metadata_is_same_table(const Metadata *then, const Metadata *now) {
    return !then->uuid || (now->uuid && g_ascii_strcasecmp(then->uuid, now->uuid) == 0);
}

const Snapshot *metadata_snapshot(const Metadata *metadata, int64_t id) {
    return g_hash_table_lookup(metadata->snapshots_by_id, &id);
}

const Schema *metadata_schema(const Metadata *metadata, int32_t id) {
    for (size_t i = 0; i < metadata->schemas.count; i++)
        if (metadata->schemas.items[i].id == id)
            return &metadata->schemas.items[i];
    return NULL;
}

const PartitionSpec *metadata_spec(const Metadata *metadata, int32_t id) {
    for (size_t i = 0; i < metadata->specs.count; i++)
        if (metadata->specs.items[i].id == id)
            return &metadata->specs.items[i];
    return NULL;
}

int64_t metadata_last_partition_id(const Metadata *metadata) {
    int64_t last_id = FIRST_PARTITION_FIELD_ID - 1;
    for (size_t i = 0; i < metadata->specs.count; i++)
        for (size_t j = 0; j < metadata->specs.items[i].field_count; j++)
            last_id = MAX(last_id, metadata->specs.items[i].fields[j].field_id);
    return MAX(last_id, json_number_at(metadata->tree, "last-partition-id"));
}

const SnapshotRef *metadata_find_ref(const Metadata *metadata, const char *name) {
    for (size_t i = 0; i < metadata->refs.count; i++)
        if (strcmp(metadata->refs.items[i].name, name) == 0)
            return &metadata->refs.items[i];
    return NULL;
}

const char *metadata_property(const Metadata *metadata, const char *key) {
    return json_string_value(json_object_get(metadata->properties, key));
}

const json_t *metadata_log(const Metadata *metadata) {
    return json_object_get(metadata->tree, "metadata-log");
}

const char *metadata_logged_file(const Metadata *metadata, size_t index) {
    return json_string_value(json_object_get(json_array_get(metadata_log(metadata), index), "metadata-file"));
}

static MUST_USE Status fail_unknown_ref(const Metadata *metadata, const char *name, Error *err) {
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < metadata->refs.count; i++)
        suggest_consider(&suggestion, metadata->refs.items[i].name);
    error_set(err, "the table has no branch or tag '%s'", name);
    suggest_append(&suggestion, err);
    return SINTER_NOT_FOUND;
}

Status metadata_head(const Metadata *metadata, const char *ref, const Snapshot **out, Error *err) {
    const char *name = ref ? ref : MAIN_BRANCH;
    const SnapshotRef *found = metadata_find_ref(metadata, name);
    *out = NULL;
    if (!found)
        return strcmp(name, MAIN_BRANCH) == 0 ? SINTER_OK : fail_unknown_ref(metadata, name, err);
    *out = metadata_snapshot(metadata, found->snapshot_id);
    REQUIRE(*out, "'%s' points at snapshot %" PRId64 ", which the table's metadata does not list", name,
            found->snapshot_id);
    return SINTER_OK;
}

bool metadata_descends_from(const Metadata *metadata, const Snapshot *snapshot, int64_t ancestor_id) {
    // Counted, because corrupt parents may form a loop.
    for (size_t steps = 0; snapshot && steps < metadata->snapshots.count; steps++) {
        if (snapshot->id == ancestor_id || snapshot->parent_id == ancestor_id)
            return true;
        snapshot = metadata_snapshot(metadata, snapshot->parent_id);
    }
    return false;
}

bool metadata_property_is_true(const Metadata *metadata, const char *key) {
    const char *text = metadata_property(metadata, key);
    return text && g_ascii_strcasecmp(text, "true") == 0;
}

static bool parse_int(const char *text, int64_t least, int64_t *out) {
    g_autofree char *copy = g_strdup(text);
    gint64 value;
    if (!g_ascii_string_to_signed(g_strstrip(copy), 10, least, INT64_MAX, &value, NULL))
        return false;
    *out = value;
    return true;
}

Status metadata_property_int(const Metadata *metadata, const char *key, int64_t least, int64_t *value,
                             Error *err) {
    const char *text = metadata_property(metadata, key);
    if (!text || parse_int(text, least, value))
        return SINTER_OK;
    return FAIL(err, SINTER_UNSUPPORTED,
                "the table property %s is \"%s\"; it must be a whole number of at least %" PRId64, key, text,
                least);
}

Status metadata_name_mapping(const Metadata *metadata, Arena *arena, const NameMapping **out, Error *err) {
    const char *text = metadata_property(metadata, NAME_MAPPING_PROPERTY);
    *out = NULL;
    if (text)
        TRY(budget_check_room(metadata->storage.budget, json_tree_bytes(str_of(text)), err)
                ?: name_mapping_parse(arena, text, out, err),
            "the table property " NAME_MAPPING_PROPERTY);
    return SINTER_OK;
}

const json_t *snapshot_json(Arena *arena, const Snapshot *snapshot) {
    json_t *json = json_loadb((const char *)snapshot->text.data, snapshot->text.size, JSON_ALLOW_NUL, NULL);
    return json_in_arena(arena, json);
}

bool snapshot_mentions(const Snapshot *snapshot, const char *key) {
    return memmem(snapshot->text.data, snapshot->text.size, key, strlen(key)) != NULL;
}

const json_t *snapshot_summary(Arena *arena, const Snapshot *snapshot) {
    const json_t *summary = json_object_get(snapshot_json(arena, snapshot), "summary");
    return json_is_object(summary) ? summary : NULL;
}

int64_t summary_count(const json_t *summary, const char *key) {
    const char *text = json_string_value(json_object_get(summary, key));
    int64_t count;
    return text && parse_int(text, 0, &count) ? count : COUNT_UNKNOWN;
}
