// What else in a table's metadata names its columns.
#include "base/json.h"
#include "format/name_mapping.h"
#include "schedule/policy.h"
#include "sql/define/columns.h"
#include "sql/define/design.h"
#include "table/contract.h"

#define ORC_FILTERS "write.orc.bloom.filter.columns"

// ---- Those that stand in the way

// The path of a column that `next` lacks and `base` has; or NULL.
static const char *dropped(const Metadata *base, const Metadata *next, int32_t id) {
    const SchemaColumn *column = schema_find_id(base->schema, id);
    return column && !schema_find_id(next->schema, id) ? column->path : NULL;
}

// Other engines cannot read the manifests of a spec whose column is gone, however old it is.
static MUST_USE Status check_specs(const Metadata *base, const Metadata *next, Error *err) {
    for (size_t i = 0; i <= next->specs.count; i++) {
        const PartitionSpec *spec = i ? &next->specs.items[i - 1] : next->spec;
        for (size_t j = 0; j < spec->field_count; j++) {
            const char *path = dropped(base, next, spec->fields[j].source_id);
            if (path && i == 0)
                return FAIL(err, SINTER_INVALID,
                            "the table is partitioned by '%.200s', so that cannot be dropped", path);
            if (path)
                return FAIL(
                    err, SINTER_INVALID,
                    "'%.200s' cannot be dropped while the table has an earlier partition spec that uses it. "
                    "Compact the table, and later run `sinter expire --clean-metadata`",
                    path);
        }
    }
    return SINTER_OK;
}

static MUST_USE Status check_order(Arena *arena, const Metadata *base, const Metadata *next, Error *err) {
    SortOrder order = sort_order_declared(arena, next);
    for (size_t i = 0; i < order.field_count; i++) {
        const char *path = dropped(base, next, order.fields[i].source_id);
        if (path)
            return FAIL(err, SINTER_INVALID,
                        "the table is sorted by '%.200s'. Change that first, with WRITE ORDERED BY or WRITE "
                        "UNORDERED",
                        path);
    }
    return SINTER_OK;
}

static MUST_USE Status check_contract(Arena *arena, const Metadata *base, const Metadata *next, Error *err) {
    Contract before, after;
    Error ignored;
    if (contract_read(base, arena, &before, &ignored) != SINTER_OK || !before.time ||
        contract_read(next, arena, &after, &ignored) == SINTER_OK)
        return SINTER_OK;
    return FAIL(err, SINTER_INVALID,
                "the table's contract needs its time column and its series key as they are%s",
                before.origin == CONTRACT_SINTER ? ". `sinter upgrade` changes the contract" : "");
}

static MUST_USE Status check_policy(Arena *arena, const Metadata *base, const Metadata *next, Error *err) {
    Policy policy = policy_of(next->properties, "", (PolicyDefaults){0}, arena);
    Error ignored;
    for (const Setting *setting = policy.settings; setting < policy.settings + POLICY_KEY_COUNT; setting++)
        if (policy_check_columns(setting, arena, base->schema, &ignored) == SINTER_OK &&
            policy_check_columns(setting, arena, next->schema, &ignored) != SINTER_OK)
            return FAIL(err, SINTER_INVALID,
                        "the property " POLICY_PREFIX "%s names the column. Change or unset that first",
                        setting->key->parameter.name);
    return SINTER_OK;
}

Status columns_check_users(Arena *arena, const Metadata *base, const Metadata *next, Error *err) {
    TRY(check_contract(arena, base, next, err));
    TRY(check_specs(base, next, err));
    TRY(check_order(arena, base, next, err));
    return check_policy(arena, base, next, err);
}

Status columns_check_partition_names(const Metadata *base, const Schema *next, Error *err) {
    for (const PartitionSpec *spec = base->specs.items; spec < base->specs.items + base->specs.count; spec++)
        for (const PartitionField *field = spec->fields; field < spec->fields + spec->field_count; field++) {
            const SchemaColumn *column, *before;
            Error ignored;
            if (!schema_has_name(next, field->name) ||
                schema_find_name(next, field->name, &column, &ignored) != SINTER_OK)
                continue;
            before = schema_find_id(base->schema, column->field->id);
            bool is_its_own =
                column->field->id == field->source_id &&
                (field->transform.kind == TRANSFORM_IDENTITY || field->transform.kind == TRANSFORM_VOID);
            if (!is_its_own && !(before && strcmp(before->path, column->path) == 0))
                return FAIL(err, SINTER_INVALID,
                            "'%.200s' is the name of a partition field that the table has or had, so it "
                            "cannot be that "
                            "of another column",
                            field->name);
        }
    return SINTER_OK;
}

// ---- Those that follow

// NULL if it was dropped. What names no column stays.
static const char *path_after(const Metadata *base, const Schema *next, const char *path) {
    const SchemaColumn *column;
    Error ignored;
    if (!schema_has_name(base->schema, path) ||
        schema_find_name(base->schema, path, &column, &ignored) != SINTER_OK ||
        strcmp(column->path, path) != 0)
        return path;
    column = schema_find_id(next, column->field->id);
    return column ? column->path : NULL;
}

static void follow_keys(Arena *arena, const Metadata *base, const Schema *next, json_t *out) {
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)base->properties, key, value) {
        const char *path = property_column(key), *after = path ? path_after(base, next, path) : NULL;
        if (!path || g_strcmp0(path, after) == 0)
            continue;
        if (!json_object_get(out, key))
            json_object_set_new(out, key, json_null());
        if (after)
            json_object_set(out, arena_printf(arena, "%.*s%s", (int)(path - key), key, after), value);
    }
}

static void follow_list(const Metadata *base, const Schema *next, const char *key, json_t *out) {
    g_auto(GStrv) paths = g_strsplit(metadata_property(base, key) ?: "", ",", -1);
    g_autoptr(GString) list = g_string_new(NULL);
    bool has_changed = false;
    for (char **path = paths; *path; path++) {
        const char *after = path_after(base, next, g_strstrip(*path));
        has_changed |= g_strcmp0(after, *path) != 0;
        if (after)
            g_string_append_printf(list, "%s%s", list->len ? "," : "", after);
    }
    if (has_changed)
        json_object_set_new(out, key, json_of_text(list->len ? list->str : NULL));
}

Status columns_follow_properties(Arena *arena, const Metadata *base, const Schema *next, json_t *out,
                                 Error *err) {
    follow_keys(arena, base, next, out);
    follow_list(base, next, ORC_FILTERS, out);
    const char *mapping;
    TRY(name_mapping_after(base, arena, next, &mapping, err));
    if (mapping)
        json_object_set_new(out, NAME_MAPPING_PROPERTY, json_string(mapping));
    return SINTER_OK;
}
