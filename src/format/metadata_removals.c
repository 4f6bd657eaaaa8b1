// The updates that take something out of a table's metadata.
#include "format/metadata_edit.h"

// The integers under `key`, which is one or a list of them.
static MUST_USE Status read_ids(const json_t *update, const char *key, GHashTable *ids, Error *err) {
    const json_t *given = json_object_get(update, key);
    for (size_t i = 0; i < (json_is_array(given) ? json_array_size(given) : 1); i++) {
        const json_t *id = json_is_array(given) ? json_array_get(given, i) : given;
        if (!json_is_integer(id))
            return FAIL(err, SINTER_INVALID, "it has no valid \"%s\"", key);
        g_hash_table_add(ids, g_memdup2(&(int64_t){json_integer_value(id)}, sizeof(int64_t)));
    }
    return SINTER_OK;
}

GHashTable *metadata_edit_id_set(void) {
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static json_t *without(const json_t *list, const char *id_key, GHashTable *ids) {
    json_t *kept = json_array();
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!g_hash_table_contains(ids, &(int64_t){json_number_at(json_array_get(list, i), id_key)}))
            json_array_append(kept, json_array_get(list, i));
    return kept;
}

static void remove_items(MetadataEdit *edit, const char *list_key, const char *id_key, GHashTable *ids) {
    const json_t *list = json_object_get(edit->tree, list_key);
    if (json_is_array(list))
        json_object_set_new(edit->tree, list_key, without(list, id_key, ids));
}

// Java drops the refs that would dangle. The head of main is refused, since that would empty the table.
static MUST_USE Status remove_dangling_refs(MetadataEdit *edit, Error *err) {
    const json_t *current = json_object_get(edit->tree, "current-snapshot-id");
    if (json_is_integer(current) &&
        g_hash_table_contains(edit->removed, &(int64_t){json_integer_value(current)}))
        return FAIL(err, SINTER_CONFLICT, "snapshot %lld is the table's current one",
                    json_integer_value(current));
    json_t *refs = json_object_get(edit->tree, "refs");
    json_auto_t *dangling = json_array();
    const char *name;
    json_t *ref;
    json_object_foreach(refs, name, ref) {
        if (g_hash_table_contains(edit->removed, &(int64_t){json_number_at(ref, "snapshot-id")}))
            json_array_append_new(dangling, json_string(name));
    }
    for (size_t i = 0; i < json_array_size(dangling); i++)
        json_object_del(metadata_edit_member(edit, "refs", JSON_OBJECT),
                        json_string_value(json_array_get(dangling, i)));
    return SINTER_OK;
}

Status metadata_remove_snapshots(MetadataEdit *edit, const json_t *update, Error *err) {
    TRY(read_ids(update, "snapshot-ids", edit->removed, err));
    json_auto_t *added = edit->new_snapshots;
    edit->steps += json_array_size(added);
    edit->new_snapshots = without(added, "snapshot-id", edit->removed);
    remove_items(edit, "statistics", "snapshot-id", edit->removed);
    remove_items(edit, "partition-statistics", "snapshot-id", edit->removed);
    return remove_dangling_refs(edit, err);
}

static MUST_USE Status remove_listed(MetadataEdit *edit, const json_t *update, const char *ids_key,
                                     const char *list_key, const char *id_key, Error *err) {
    g_autoptr(GHashTable) ids = metadata_edit_id_set();
    TRY(read_ids(update, ids_key, ids, err));
    remove_items(edit, list_key, id_key, ids);
    return SINTER_OK;
}

Status metadata_remove_statistics(MetadataEdit *edit, const json_t *update, Error *err) {
    return remove_listed(edit, update, "snapshot-id", "statistics", "snapshot-id", err);
}

Status metadata_remove_partition_statistics(MetadataEdit *edit, const json_t *update, Error *err) {
    return remove_listed(edit, update, "snapshot-id", "partition-statistics", "snapshot-id", err);
}

static MUST_USE Status remove_definitions(MetadataEdit *edit, const json_t *update, const char *ids_key,
                                          const char *list_key, const char *id_key, const char *chosen_key,
                                          Error *err) {
    metadata_list_definitions(edit);
    TRY(remove_listed(edit, update, ids_key, list_key, id_key, err));
    REQUIRE(json_find_by_id(json_object_get(edit->tree, list_key), id_key,
                            json_number_at(edit->tree, chosen_key)),
            "it would remove the table's %s", chosen_key);
    return SINTER_OK;
}

Status metadata_remove_schemas(MetadataEdit *edit, const json_t *update, Error *err) {
    return remove_definitions(edit, update, "schema-ids", "schemas", "schema-id", "current-schema-id", err);
}

Status metadata_remove_specs(MetadataEdit *edit, const json_t *update, Error *err) {
    return remove_definitions(edit, update, "spec-ids", "partition-specs", "spec-id", "default-spec-id", err);
}
