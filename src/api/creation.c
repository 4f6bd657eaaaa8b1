#include "table/creation.h"
#include "api/create.h"
#include "base/json.h"
#include "catalog/pointer.h"
#include "schedule/policy_properties.h"
#include "table/in_arena.h"

static const Parameter OWN_PARAMETERS[] = {CREATE_PARAMETERS, {0}};

const Parameter *create_first_given(const Arguments *arguments) {
    for (const Parameter *parameter = OWN_PARAMETERS; parameter->name; parameter++)
        if (arguments_get(arguments, parameter->name)->given)
            return parameter;
    return NULL;
}

// ---- The definition

static MUST_USE Status split_pair(Arena *arena, const char *word, Property *out, Error *err) {
    const char *equals = strchr(word, '=');
    char *key = g_strstrip(arena_text(arena, (Str){(const uint8_t *)word, strcspn(word, "=")}));
    if (!equals || !*key)
        return FAIL(err, SINTER_INVALID, "it takes KEY=VALUE, with no space around the =");
    *out = (Property){key, g_strstrip(arena_strdup(arena, equals + 1))};
    return SINTER_OK;
}

static MUST_USE Status add_property(Arena *arena, const Schema *schema, Property pair, json_t *properties,
                                    Error *err) {
    if (strcmp(pair.key, "format-version") == 0)
        return FAIL(err, SINTER_INVALID, "the format version is no property. Use --format-version");
    if (g_str_has_prefix(pair.key, CONTRACT_PREFIX))
        return FAIL(err, SINTER_INVALID, "a contract is given with --time and the options beside it");
    if (policy_owns_property(pair.key))
        return policy_put_property(arena, schema, pair, properties, err);
    json_object_set_new(properties, pair.key, json_of_text(pair.value));
    return SINTER_OK;
}

static MUST_USE Status gather_properties(Arena *arena, const Arguments *arguments, const Schema *schema,
                                         const Contract *contract, json_t **out, Error *err) {
    *out = policy_first_properties(arena);
    const Argument *properties = arguments_get(arguments, "table_property");
    const Argument *settings = arguments_get(arguments, "policy");
    Property pair;
    for (size_t i = 0; i < properties->names.count; i++) {
        TRY(split_pair(arena, properties->names.items[i], &pair, err), "--table-property");
        TRY(add_property(arena, schema, pair, *out, err), "--table-property");
    }
    for (size_t i = 0; i < settings->names.count; i++) {
        TRY(split_pair(arena, settings->names.items[i], &pair, err), "--policy");
        TRY(policy_put_property(arena, schema, pair, *out, err), "--policy");
    }
    const char *key;
    json_t *value, *terms = json_in_arena(arena, contract_properties(contract));
    json_object_foreach(terms, key, value) {
        if (!json_is_null(value))
            json_object_set(*out, key, value);
    }
    return SINTER_OK;
}

static MUST_USE Status define(Arena *arena, const Arguments *arguments, const json_t *schema_json,
                              TableDefinition *out, Error *err) {
    const char *location = arguments_get(arguments, "location")->text;
    int format_version = (int)arguments_get(arguments, "format_version")->number;
    Schema schema;
    Design design;
    json_t *partition_fields, *properties;
    TRY(schema_from_json(arena, schema_json, &schema, err));
    TRY(creation_check_columns(arena, &schema, format_version, "--format-version 3", err));
    Status status = design_from_arguments(arena, arguments, &schema, NULL, &design, err);
    const Field *time = design.contract.time;
    if (status != SINTER_OK && time && time->type.kind >= TYPE_INT && time->type.kind <= TYPE_DECIMAL)
        error_append(err, ". If CSV or JSON counts it from 1970, add --epoch s, ms, us or ns");
    TRY(status);
    TRY(partitioning_to_json(arena, &schema, design.partitioning, NULL, &partition_fields, err));
    TRY(gather_properties(arena, arguments, &schema, &design.contract, &properties, err));
    *out = (TableDefinition){schema_json, partition_fields, properties, format_version,
                             sorting_to_json(arena, design.order)};
    out->location = location ? creation_location(arena, location) : NULL;
    return SINTER_OK;
}

// ---- The table

static void warn_of_table_properties(const sinter_lake *lake) {
    for (size_t i = 0; i < lake->catalog.properties.count; i++) {
        const char *key = lake->catalog.properties.items[i].key;
        if (g_str_has_prefix(key, "write.") || g_str_has_prefix(key, "history.") ||
            g_str_has_prefix(key, "commit.") || g_str_has_prefix(key, POLICY_PREFIX))
            context_warn(lake->context, "%s was given to the catalog. For the table, use --table-property",
                         key);
    }
}

static MUST_USE Status create(sinter_lake *lake, Arena *arena, const Arguments *arguments,
                              const json_t *schema, Table **out, Error *err) {
    const char *label = arguments_get(arguments, "table")->text;
    bool dry_run = arguments_get(arguments, "dry_run")->number, is_folder = table_argument_is_location(label);
    TableName name = {"", ""};
    TableDefinition definition;
    Metadata *preview;
    if (!is_folder) {
        TRY(table_name_parse(arena, label, &name, err));
        TRY(pointer_check_new_name(name, err));
        label = table_name_text(arena, name);
    }
    TRY(define(arena, arguments, schema, &definition, err));
    if (is_folder && definition.location)
        return FAIL(err, SINTER_INVALID, "a table that is named by its folder takes no --location");
    TRY(creation_rehearse(lake->context, arena, definition, &preview, err));
    warn_of_table_properties(lake);

    g_autoptr(Catalog) catalog = NULL;
    CatalogOptions options = lake->catalog;
    options.create = !dry_run;
    Status status = is_folder ? catalog_open_location(lake->context, &options, label, &catalog, err)
                              : catalog_open(lake->context, &options, &catalog, err);
    if (status != SINTER_NOT_FOUND || !dry_run) {
        TRY(status);
        if (dry_run || definition.location)
            TRY(creation_check_name(catalog, name, err));
        if (definition.location)
            TRY(creation_check_location(catalog, arena, definition.location, "--location", err));
    }
    if (dry_run) {
        *out = ARENA_NEW(arena, Table, 1);
        **out = (Table){.context = lake->context, .name = name, .label = label, .metadata = preview};
        return SINTER_OK;
    }
    if (is_folder)
        TRY(catalog_check_atomic(catalog, err));
    TRY(table_create(catalog, name, &definition, out, err));
    (*out)->label = arena_strdup((*out)->arena, label);
    table_in_arena(arena, *out);
    return SINTER_OK;
}

Status create_from_arguments(sinter_lake *lake, Arena *arena, const Arguments *arguments,
                             const json_t *schema, Table **out, Error *err) {
    TRY(create(lake, arena, arguments, schema, out, err), "creating %s",
        arguments_get(arguments, "table")->text);
    return SINTER_OK;
}
