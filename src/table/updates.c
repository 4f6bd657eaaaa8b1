#include "table/updates.h"

#include "base/json.h"

void updates_for_properties(const Metadata *base, const json_t *wanted, json_t *updates) {
    json_auto_t *values = json_object(), *removals = json_array();
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)wanted, key, value) {
        const json_t *present = json_object_get(base->properties, key);
        if (json_is_null(value) && present)
            json_array_append_new(removals, json_string(key));
        else if (!json_is_null(value) && !json_equal(value, present))
            json_object_set(values, key, value);
    }
    if (json_array_size(removals))
        json_array_append_new(updates,
                              json_pack("{ss sO}", "action", "remove-properties", "removals", removals));
    if (json_object_size(values))
        json_array_append_new(updates, json_pack("{ss sO}", "action", "set-properties", "updates", values));
}

Status updates_for_version(const Metadata *base, int to, const char *uuid, json_t *updates, Error *err) {
    int from = base->format_version;
    if (to < from)
        return FAIL(err, SINTER_INVALID, "it is in format version %d, and Iceberg has no way back to %d",
                    from, to);
    if (to == from)
        return SINTER_OK;
    if (is_timelake_table(base))
        return FAIL(err, SINTER_UNSUPPORTED, "it is a Timelake table, and Timelake writes format version 2");
    if (!base->uuid)
        json_array_append_new(updates, json_pack("{ss ss}", "action", "assign-uuid", "uuid", uuid));
    json_array_append_new(updates,
                          json_pack("{ss si}", "action", "upgrade-format-version", "format-version", to));
    return SINTER_OK;
}

static json_int_t next_id(const Metadata *base, const char *list_key, const char *id_key) {
    const json_t *list = json_object_get(base->tree, list_key);
    json_int_t last_id = 0;
    for (size_t i = 0; i < json_array_size(list); i++)
        last_id = CLAMP(json_number_at(json_array_get(list, i), id_key), last_id, INT32_MAX - 1);
    return last_id + 1;
}

Status updates_for_spec(Arena *arena, const Metadata *base, const Schema *schema, SortOrder terms,
                        json_t *updates, Error *err) {
    int32_t id = -1;
    for (size_t i = 0; i < base->specs.count && base->format_version > 1; i++)
        if (partitioning_equal(terms, partitioning_of(arena, &base->specs.items[i])))
            id = base->specs.items[i].id;
    if (id < 0) {
        json_t *fields;
        TRY(partitioning_to_json(arena, schema, terms, base, &fields, err));
        for (size_t i = 0; i < base->specs.count;
             i++) { // version 1 keeps void fields in place of dropped ones
            json_auto_t *known = partition_fields_to_json(&base->specs.items[i]);
            id = json_equal(known, fields) ? base->specs.items[i].id : id;
        }
        if (id < 0)
            json_array_append_new(updates,
                                  json_pack("{ss s{sI sO}}", "action", "add-spec", "spec", "spec-id",
                                            next_id(base, "partition-specs", "spec-id"), "fields", fields));
    }
    json_array_append_new(updates, json_pack("{ss si}", "action", "set-default-spec", "spec-id", id));
    return SINTER_OK;
}

static bool has_order(const Metadata *base, int32_t id) {
    const json_t *list = json_object_get(base->tree, "sort-orders");
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_number_at(json_array_get(list, i), "order-id") == id)
            return true;
    return false;
}

// Iceberg keeps the id 0 for having no order.
void updates_for_order(Arena *arena, const Metadata *base, SortOrder order, json_t *updates) {
    bool is_new = order.field_count ? !order.id : !has_order(base, 0);
    if (is_new)
        json_array_append_new(updates,
                              json_pack("{ss s{sI sO}}", "action", "add-sort-order", "sort-order", "order-id",
                                        order.field_count ? next_id(base, "sort-orders", "order-id") : 0,
                                        "fields", sorting_to_json(arena, order)));
    json_array_append_new(updates, json_pack("{ss si}", "action", "set-default-sort-order", "sort-order-id",
                                             is_new ? -1 : order.id));
}

void require_same_schema(const Metadata *base, json_t *requirements) {
    json_array_append_new(requirements, json_pack("{ss si}", "type", "assert-current-schema-id",
                                                  "current-schema-id", base->schema->id));
    json_array_append_new(requirements,
                          json_pack("{ss sI}", "type", "assert-last-assigned-field-id",
                                    "last-assigned-field-id", (json_int_t)base->last_column_id));
}

void updates_for_schema(const Metadata *base, json_t *schema, json_t *requirements, json_t *updates) {
    json_object_set_new(schema, "schema-id", json_integer(next_id(base, "schemas", "schema-id")));
    require_same_schema(base, requirements);
    json_array_append_new(updates, json_pack("{ss sO}", "action", "add-schema", "schema", schema));
    json_array_append_new(updates, json_pack("{ss si}", "action", "set-current-schema", "schema-id", -1));
}
