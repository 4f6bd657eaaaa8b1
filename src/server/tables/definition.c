#include "server/tables/definition.h"

#include "server/tables/call.h"
#include "table/arrangement.h"
#include "table/creation.h"

// AWS spells members as Iceberg does, and Alibaba in camel case.
static json_t *either(const json_t *object, const char *first, const char *second) {
    return member_of(object, first) ?: member_of(object, second);
}

static MUST_USE Status fields_of(const json_t *object, const json_t **out, Error *err) {
    *out = member_of(object, "fields");
    return !*out || json_is_array(*out) ? SINTER_OK : FAIL(err, SINTER_INVALID, "fields must be a list");
}

// ---- The schema

// Columns without an id count on from the highest that is given, and so from 1 if none is.
static MUST_USE Status read_column(const json_t *given, int64_t *last_id, json_t *columns, Error *err) {
    const json_t *required = member_of(given, "required");
    TRY(members_check(given, "a field", NAMES("id", "name", "type", "required", "doc"), err));
    if (required && !json_is_boolean(required))
        return FAIL(err, SINTER_INVALID, "a field's required must be true or false");
    json_t *column = json_copy((json_t *)given);
    if (!member_of(given, "id"))
        json_object_set_new(column, "id", json_integer(++*last_id));
    json_array_append_new(columns, column);
    return SINTER_OK;
}

static MUST_USE Status read_identifiers(const json_t *ids, const Schema *schema, json_t *json, Error *err) {
    if (ids && !json_is_array(ids))
        return FAIL(err, SINTER_INVALID, "identifier-field-ids must be a list");
    for (size_t i = 0; i < json_array_size(ids); i++) {
        int64_t id = json_integer_value(json_array_get(ids, i));
        const SchemaColumn *column = schema_find_id(schema, (int32_t)CLAMP(id, -1, INT32_MAX));
        if (!json_is_integer(json_array_get(ids, i)) || !column || !column->field->required ||
            type_is_nested(&column->field->type))
            return FAIL(err, SINTER_INVALID,
                        "each of identifier-field-ids must be a required primitive field");
    }
    if (json_array_size(ids))
        json_object_set(json, "identifier-field-ids", (json_t *)ids);
    return SINTER_OK;
}

// What is stored is written from the parsed schema, so that every reader finds it complete and in its usual
// spelling.
static MUST_USE Status read_schema(Arena *arena, const json_t *given, Schema *schema, const json_t **out,
                                   Error *err) {
    const json_t *fields;
    TRY(members_check(
        given, "it",
        NAMES("type", "fields", "schema-id", "schemaId", "identifier-field-ids", "identifierFieldIds"), err));
    TRY(fields_of(given, &fields, err));
    int64_t last_id = 0;
    for (size_t i = 0; i < json_array_size(fields); i++)
        last_id = CLAMP(json_number_at(json_array_get(fields, i), "id"), last_id, INT32_MAX);
    json_t *columns = json_array(), *whole = RESULT_OF(arena, {"fields", columns});
    for (size_t i = 0; i < json_array_size(fields); i++)
        TRY(read_column(json_array_get(fields, i), &last_id, columns, err));
    TRY(schema_from_json(arena, whole, schema, err));
    json_t *json = json_in_arena(arena, schema_to_json(schema));
    *out = json;
    return read_identifiers(either(given, "identifier-field-ids", "identifierFieldIds"), schema, json, err);
}

// ---- Partitioning and order

static MUST_USE Status read_term(const json_t *given, const Schema *schema, SortField *out, Error *err) {
    const json_t *id = either(given, "source-id", "sourceId");
    const char *transform;
    TRY(member_text(given, "transform", false, &transform, err));
    *out = (SortField){(int32_t)CLAMP(json_integer_value(id), -1, INT32_MAX),
                       transform_parse(transform ?: "identity")};
    if (!json_is_integer(id) || !schema_find_id(schema, out->source_id))
        return FAIL(
            err, SINTER_INVALID,
            "each source id must be the id of a field of the schema. Those count from 1 unless it says");
    return sort_order_check(&(SortOrder){.fields = out, .field_count = 1}, schema, err);
}

static MUST_USE Status read_partition_field(const json_t *given, const Schema *schema, json_t *fields,
                                            Error *err) {
    const json_t *id = either(given, "field-id", "fieldId");
    const char *name;
    SortField term;
    TRY(members_check(given, "a field",
                      NAMES("source-id", "sourceId", "field-id", "fieldId", "name", "transform"), err));
    TRY(member_text(given, "name", true, &name, err));
    TRY(read_term(given, schema, &term, err));
    if (id && (json_integer_value(id) < FIRST_PARTITION_FIELD_ID || json_integer_value(id) > INT32_MAX / 2))
        return FAIL(err, SINTER_INVALID, "the field id of '%.100s' must be from %d up, or left out", name,
                    FIRST_PARTITION_FIELD_ID);
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *other = json_array_get(fields, i);
        if (strcmp(json_text_at(other, "name"), name) == 0 ||
            json_equal(json_object_get(other, "field-id"), id))
            return FAIL(err, SINTER_INVALID, "'%.100s' has the name or the id of another field", name);
    }
    json_array_append_new(fields, json_pack("{si sO* ss ss}", "source-id", term.source_id, "field-id", id,
                                            "name", name, "transform", term.transform.name));
    return SINTER_OK;
}

static MUST_USE Status read_partitioning(Arena *arena, const json_t *given, const Schema *schema,
                                         const json_t **out, Error *err) {
    const json_t *fields;
    json_t *read = json_in_arena(arena, json_array());
    TRY(members_check(given, "it", NAMES("fields", "spec-id", "specId"), err));
    TRY(fields_of(given, &fields, err));
    if (json_array_size(fields) > SORT_MOST_FIELDS)
        return FAIL(err, SINTER_INVALID, "it has more than %d fields", SORT_MOST_FIELDS);
    for (size_t i = 0; i < json_array_size(fields); i++)
        TRY(read_partition_field(json_array_get(fields, i), schema, read, err));
    *out = read;
    return SINTER_OK;
}

// `*is_second` is left alone if `given` is NULL.
static MUST_USE Status read_choice(Arena *arena, const json_t *given, const char *const *choices,
                                   bool *is_second, Error *err) {
    Argument value;
    if (!given)
        return SINTER_OK;
    TRY(parameter_parse_text(&(Parameter){.type = PARAMETER_CHOICE, .choices = choices}, arena,
                             json_string_value(given) ?: "", &value, err));
    *is_second = value.number;
    return SINTER_OK;
}

static MUST_USE Status read_sort_field(Arena *arena, const json_t *given, const Schema *schema,
                                       SortField *out, Error *err) {
    TRY(members_check(given, "a field",
                      NAMES("source-id", "sourceId", "transform", "direction", "null-order", "nullOrder"),
                      err));
    TRY(read_term(given, schema, out, err));
    TRY(read_choice(arena, member_of(given, "direction"), NAMES("asc", "desc"), &out->descending, err),
        "direction");
    out->nulls_first = !out->descending;
    TRY(read_choice(arena, either(given, "null-order", "nullOrder"), NAMES("nulls-last", "nulls-first"),
                    &out->nulls_first, err),
        "the order of nulls");
    return SINTER_OK;
}

static MUST_USE Status read_order(Arena *arena, const json_t *given, const Schema *schema, const json_t **out,
                                  Error *err) {
    const json_t *fields;
    TRY(members_check(given, "it", NAMES("fields", "order-id", "orderId"), err));
    TRY(fields_of(given, &fields, err));
    size_t count = json_array_size(fields);
    if (count > SORT_MOST_FIELDS)
        return FAIL(err, SINTER_INVALID, "it has more than %d fields", SORT_MOST_FIELDS);
    SortField *read = ARENA_NEW(arena, SortField, count);
    for (size_t i = 0; i < count; i++)
        TRY(read_sort_field(arena, json_array_get(fields, i), schema, &read[i], err));
    *out = sorting_to_json(arena, (SortOrder){.fields = read, .field_count = count});
    return SINTER_OK;
}

// ---- The whole

// As in Iceberg's own catalogs, format-version is asked for as a property but is not kept as one.
static MUST_USE Status read_properties(Arena *arena, const json_t *given, TableDefinition *out, Error *err) {
    static const Parameter VERSION = {.type = PARAMETER_INTEGER, .minimum = 1, .maximum = 3};
    const char *key, *version_text = json_text_at(given, "format-version");
    const json_t *value;
    Argument version = {.number = 2};
    if (given && !json_is_object(given))
        return FAIL(err, SINTER_INVALID, "they must be an object");
    json_object_foreach((json_t *)given, key, value) {
        if (!json_is_string(value))
            return FAIL(err, SINTER_INVALID, "the value of '%.100s' is not a string", key);
    }
    if (version_text)
        TRY(parameter_parse_text(&VERSION, arena, version_text, &version, err), "format-version");
    json_t *kept = json_in_arena(arena, json_copy((json_t *)given) ?: json_object());
    json_object_del(kept, "format-version");
    *out = (TableDefinition){.properties = kept, .format_version = (int)version.number};
    return SINTER_OK;
}

static MUST_USE Status read_whole(Context *context, Arena *arena, const json_t *metadata,
                                  TableDefinition *out, const Schema **parsed, Error *err) {
    const json_t *iceberg = member_of(metadata, "iceberg"), *columns = either(iceberg, "schema", "schemaV2");
    const json_t *spec = member_of(iceberg, "partitionSpec"),
                 *order = either(iceberg, "writeOrder", "sortOrder");
    TRY(members_check(metadata, "metadata", NAMES("iceberg"), err));
    TRY(members_check(iceberg, "metadata.iceberg",
                      NAMES("schema", "schemaV2", "partitionSpec", "writeOrder", "sortOrder", "properties"),
                      err));
    if (columns != either(iceberg, "schemaV2", "schema") ||
        order != either(iceberg, "sortOrder", "writeOrder"))
        return FAIL(err, SINTER_INVALID,
                    "give one of schema and schemaV2, and one of writeOrder and sortOrder");
    TRY(read_properties(arena, member_of(iceberg, "properties"), out, err), "properties");
    if (!columns && (spec || order || member_of(member_of(iceberg, "properties"), "format-version")))
        return FAIL(err, SINTER_INVALID, "a partition spec, a sort order or a format version needs a schema");
    if (!columns)
        return SINTER_OK;
    Schema *schema = ARENA_NEW(arena, Schema, 1);
    *parsed = schema;
    TRY(read_schema(arena, columns, schema, &out->schema, err), "the schema");
    TRY(creation_check_columns(arena, schema, out->format_version, "the property format-version=3", err));
    TRY(read_partitioning(arena, spec, schema, &out->partition_fields, err), "the partition spec");
    TRY(read_order(arena, order, schema, &out->sort_fields, err), "the sort order");
    g_autoptr(Arena) scratch = arena_new();
    return creation_rehearse(context, scratch, *out, &(Metadata *){NULL}, err);
}

Status definition_read(Context *context, Arena *arena, const json_t *metadata, TableDefinition *out,
                       const Schema **schema, Error *err) {
    *schema = NULL;
    Status status = read_whole(context, arena, metadata, out, schema, err);
    return status == SINTER_CORRUPT || status == SINTER_UNSUPPORTED ? SINTER_INVALID : status;
}
