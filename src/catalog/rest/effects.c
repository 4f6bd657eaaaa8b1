#include "catalog/rest/effects.h"

#include "base/json.h"

// Adds it unless the commit has one of its type already, for the same ref.
static void require(json_t *all, GHashTable *made, json_t *requirement) {
    char *key =
        g_strconcat(json_text_at(requirement, "type") ?: "", " ", json_text_at(requirement, "ref"), NULL);
    if (g_hash_table_add(made, key))
        json_array_append(all, requirement);
    json_decref(requirement);
}

static json_t *ref_is_at(const char *name, json_t *snapshot_id) {
    return json_pack("{ss ss so}", "type", "assert-ref-snapshot-id", "ref", name, "snapshot-id", snapshot_id);
}

// Of a member of the metadata, which a table of the first version may lack.
static void require_number(json_t *all, GHashTable *made, const char *key, const json_t *number) {
    if (json_is_integer(number))
        require(all, made, json_pack("{ss+ sO}", "type", "assert-", key, key, number));
}

// Removing has no precondition of its own. Java's servers drop a ref that it leaves dangling, and a snapshot
// that landed first may use the schema or the spec.
static bool removes_what_refs_need(const json_t *updates) {
    return find_update(updates, "remove-snapshots") || find_update(updates, "remove-snapshot-ref") ||
           find_update(updates, "remove-schemas") || find_update(updates, "remove-partition-specs");
}

json_t *commit_requirements(const Metadata *base, const Commit *commit) {
    g_autoptr(GHashTable) made = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_t *all = json_array();
    for (size_t i = 0; i < json_array_size(commit->requirements); i++)
        require(all, made, json_incref(json_array_get(commit->requirements, i)));
    if (base->uuid)
        require(all, made, json_pack("{ss ss}", "type", "assert-table-uuid", "uuid", base->uuid));
    require(all, made,
            json_pack("{ss si}", "type", "assert-current-schema-id", "current-schema-id", base->schema->id));
    require(all, made,
            json_pack("{ss si}", "type", "assert-default-spec-id", "default-spec-id", base->spec->id));
    // A rival that added a field and took it away again has the same schema or spec, but has used up the id.
    if (find_update(commit->updates, "add-schema"))
        require_number(all, made, "last-assigned-field-id", json_object_get(base->tree, "last-column-id"));
    if (find_update(commit->updates, "add-spec"))
        require_number(all, made, "last-assigned-partition-id",
                       json_object_get(base->tree, "last-partition-id"));
    if (find_update(commit->updates, "set-default-sort-order"))
        require_number(all, made, "default-sort-order-id",
                       json_object_get(base->tree, "default-sort-order-id"));
    if (!removes_what_refs_need(commit->updates))
        return all;
    for (size_t i = 0; i < base->refs.count; i++)
        require(all, made,
                ref_is_at(base->refs.items[i].name, json_integer(base->refs.items[i].snapshot_id)));
    require(all, made, ref_is_at(MAIN_BRANCH, json_null()));
    return all;
}

static bool has_properties(const json_t *update, const Metadata *current) {
    const char *key;
    json_t *value;
    json_object_foreach(json_object_get(update, "updates"), key, value) {
        if (!json_equal(json_object_get(current->properties, key), value))
            return false;
    }
    return true;
}

static bool lacks_properties(const json_t *update, const Metadata *current) {
    const json_t *keys = json_object_get(update, "removals");
    for (size_t i = 0; i < json_array_size(keys); i++)
        if (json_object_get(current->properties, json_string_value(json_array_get(keys, i))))
            return false;
    return true;
}

static bool has_ref(const json_t *update, const Metadata *current) {
    const json_t *ref =
        json_object_get(json_object_get(current->tree, "refs"), json_text_at(update, "ref-name"));
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)update, key, value) {
        if (strcmp(key, "action") != 0 && strcmp(key, "ref-name") != 0 && !json_is_null(value) &&
            !json_equal(json_object_get(ref, key), value))
            return false;
    }
    return true;
}

static bool lacks_ref(const json_t *update, const Metadata *current) {
    return !metadata_find_ref(current, json_text_at(update, "ref-name") ?: "");
}

static bool lacks_snapshots(const json_t *update, const Metadata *current) {
    const json_t *ids = json_object_get(update, "snapshot-ids");
    for (size_t i = 0; i < json_array_size(ids); i++)
        if (metadata_snapshot(current, json_integer_value(json_array_get(ids, i))))
            return false;
    return true;
}

// `ids` is one, or a list.
static bool lacks_items(const Metadata *current, const char *list_key, const char *id_key,
                        const json_t *ids) {
    const json_t *list = json_object_get(current->tree, list_key);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *id = json_object_get(json_array_get(list, i), id_key);
        for (size_t j = 0; j < json_array_size(ids); j++)
            if (json_equal(id, json_array_get(ids, j)))
                return false;
        if (json_equal(id, ids))
            return false;
    }
    return true;
}

static bool shows(const json_t *update, const Metadata *current) {
    static const struct {
        const char *action;
        bool (*is_shown)(const json_t *update, const Metadata *current);
    } CHECKS[] = {
        {"set-properties", has_properties},    {"remove-properties", lacks_properties},
        {"set-snapshot-ref", has_ref},         {"remove-snapshot-ref", lacks_ref},
        {"remove-snapshots", lacks_snapshots},
    };
    static const struct {
        const char *action, *ids_key, *list_key, *id_key;
    } REMOVALS[] = {
        {"remove-statistics", "snapshot-id", "statistics", "snapshot-id"},
        {"remove-partition-statistics", "snapshot-id", "partition-statistics", "snapshot-id"},
        {"remove-schemas", "schema-ids", "schemas", "schema-id"},
        {"remove-partition-specs", "spec-ids", "partition-specs", "spec-id"},
    };
    const char *action = json_text_at(update, "action");
    for (size_t i = 0; i < G_N_ELEMENTS(CHECKS); i++)
        if (g_strcmp0(action, CHECKS[i].action) == 0)
            return CHECKS[i].is_shown(update, current);
    for (size_t i = 0; i < G_N_ELEMENTS(REMOVALS); i++)
        if (g_strcmp0(action, REMOVALS[i].action) == 0)
            return lacks_items(current, REMOVALS[i].list_key, REMOVALS[i].id_key,
                               json_object_get(update, REMOVALS[i].ids_key));
    return false;
}

bool updates_have_landed(const json_t *updates, const Metadata *base, const Metadata *current) {
    if (!metadata_is_same_table(base, current))
        return false;
    // A commit is atomic, and its snapshot stays whatever others have done to the refs since.
    const json_t *added = json_object_get(find_update(updates, "add-snapshot"), "snapshot");
    if (added)
        return metadata_snapshot(current, json_integer_value(json_object_get(added, "snapshot-id"))) != NULL;
    for (size_t i = 0; i < json_array_size(updates); i++)
        if (!shows(json_array_get(updates, i), current))
            return false;
    return true;
}
