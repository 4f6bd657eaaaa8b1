#include "table/creation.h"

#include "catalog/driver.h"
#include "format/parquet/options.h"
#include "store/location.h"
#include "table/contract.h"
#include "table/in_arena.h"

Status creation_check_columns(Arena *arena, const Schema *schema, int format_version, const char *version_3,
                              Error *err) {
    GHashTable *paths = arena_hash_table(arena, g_str_hash, g_str_equal);
    if (!schema->column_count)
        return FAIL(err, SINTER_INVALID, "a table needs at least one column");
    for (size_t i = 0; i < schema->column_count; i++) {
        const SchemaColumn *column = &schema->columns[i];
        const Type *type = &column->field->type;
        bool is_of_v3 = type->kind == TYPE_TIMESTAMP_NS || type->kind == TYPE_TIMESTAMPTZ_NS ||
                        (type->kind >= TYPE_UNKNOWN && !type_is_nested(type));
        if (is_of_v3 && format_version < 3)
            return FAIL(err, SINTER_INVALID, "'%.200s' is of type %s, which needs %s", column->path,
                        type->name, version_3);
        if (type->kind == TYPE_UNKNOWN && column->field->required)
            return FAIL(err, SINTER_INVALID, "'%.200s' is of type unknown, so it is always null",
                        column->path);
        if (!g_hash_table_add(paths, (void *)column->path))
            return FAIL(err, SINTER_INVALID, "two fields would have the full name '%.200s'", column->path);
    }
    return SINTER_OK;
}

const char *creation_location(Arena *arena, const char *typed) {
    char *root = arena_strdup(arena, location_absolute(arena, typed));
    for (size_t end = strlen(root); end > 1 && root[end - 1] == '/'; end--)
        root[end - 1] = '\0';
    return root[0] == '/' ? arena_printf(arena, "file://%s", root) : root;
}

Status creation_rehearse(Context *context, Arena *arena, TableDefinition definition, Metadata **out,
                         Error *err) {
    const Layout *layout;
    WriteOptions options;
    Contract contract;
    definition.location = definition.location ?: "(not chosen yet)";
    TRY(table_preview(context, &definition, out, err));
    metadata_in_arena(arena, *out);
    TRY(contract_read(*out, arena, &contract, err));
    TRY(layout_build(arena, (*out)->schema, &layout, err));
    return write_options_parse(arena, layout, (*out)->properties, &options, err);
}

// Two tables in one folder would each take the other's files for orphans.
Status creation_check_location(Catalog *catalog, Arena *arena, const char *location, const char *option,
                               Error *err) {
    StoreNames names = {0};
    Error ignored; // the catalog may be alone in having the keys
    if (store_list(catalog_store(catalog), arena, location_join(arena, location, "metadata"), &names,
                   &ignored) != SINTER_OK)
        return SINTER_OK;
    for (size_t i = 0; i < names.count; i++)
        if (is_metadata_file(names.items[i]))
            return FAIL(err, SINTER_INVALID,
                        "%s holds a table's metadata already. Choose another %s, or add that table "
                        "with `sinter register`",
                        location, option);
    return SINTER_OK;
}

Status creation_check_name(Catalog *catalog, TableName name, Error *err) {
    g_autoptr(Table) table = NULL;
    Status status = table_load(catalog, name, &table, err);
    if (status == SINTER_OK)
        return FAIL(err, SINTER_EXISTS, "the table exists already");
    return status == SINTER_NOT_FOUND ? SINTER_OK : status;
}

json_t *creation_updates(const TableDefinition *definition, const char *uuid, const char *location) {
    json_auto_t *no_fields = json_array(), *no_properties = json_object();
    const json_t *fields = definition->partition_fields ? definition->partition_fields : no_fields;
    const json_t *order = definition->sort_fields ? definition->sort_fields : no_fields;
    // clang-format off
    json_t *updates = json_pack("[{ss ss} {ss si} {ss sO} {ss si} {ss s{si sO}} {ss si} {ss s{si sO}} {ss si} {ss sO}]",
        "action", "assign-uuid", "uuid", uuid,
        "action", "upgrade-format-version", "format-version", definition->format_version ?: 2,
        "action", "add-schema", "schema", definition->schema,
        "action", "set-current-schema", "schema-id", -1,
        "action", "add-spec", "spec", "spec-id", 0, "fields", fields,
        "action", "set-default-spec", "spec-id", -1,
        "action", "add-sort-order", "sort-order", "order-id", json_array_size(order) > 0, "fields", order,
        "action", "set-default-sort-order", "sort-order-id", -1,
        "action", "set-properties", "updates", definition->properties ?: no_properties);
    // clang-format on
    if (location &&
        json_array_append_new(updates, json_pack("{ss ss}", "action", "set-location", "location", location)))
        g_clear_pointer(&updates, json_decref);
    return updates;
}

Status table_preview(Context *context, const TableDefinition *definition, Metadata **out, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    json_auto_t *updates = creation_updates(definition, context_uuid(context, scratch), definition->location);
    if (!updates)
        return FAIL(err, SINTER_INVALID, "the table's location, %s, is not UTF-8", definition->location);
    return metadata_apply(NULL, &(Commit){.updates = updates},
                          &(ApplyOptions){context->budget, context_now_ms(context)}, out, err);
}

Status table_create(Catalog *catalog, TableName name, const TableDefinition *definition, Table **out,
                    Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const char *location = definition->location;
    if (!location)
        TRY(catalog_new_location(catalog, scratch, name, &location, err));
    json_auto_t *updates =
        creation_updates(definition, context_uuid(catalog_context(catalog), scratch), location);
    if (!updates)
        return FAIL(err, SINTER_INVALID, "the table's location, %s, is not UTF-8", location);
    g_autoptr(Metadata) first = NULL;
    TRY(catalog_commit(catalog, name, NULL, &(Commit){.updates = updates}, &first, err));
    return table_load(catalog, name, out, err);
}
