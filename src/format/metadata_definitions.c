// The updates of a table's schemas, partition specs and sort orders. As in Java, one that the table has
// already keeps its id, and a new one gets the next. But manifests that the client has written may name a
// spec or order by the id that it came with, so that is kept if it is free.
#include "format/metadata_edit.h"
#include "format/schema_intake.h"
#include "format/sort_order.h"

enum { MOST_DEFINITIONS_ADDED = 100 };

typedef struct {
    const char *list_key, *id_key, *chosen_key, *update_key;
    bool (*same)(const json_t *a, const json_t *b);
} Family;

static bool same_terms(const json_t *a, const json_t *b) {
    static const char *const KEYS[] = {"source-id", "transform", "name", "direction", "null-order"};
    const json_t *x = json_object_get(a, "fields"), *y = json_object_get(b, "fields");
    bool same = json_array_size(x) == json_array_size(y);
    for (size_t i = 0; same && i < json_array_size(x); i++)
        for (size_t j = 0; same && j < G_N_ELEMENTS(KEYS); j++)
            same = json_same_member(json_array_get(x, i), json_array_get(y, i), KEYS[j]);
    return same;
}

static const Family FAMILIES[DEFINITION_KINDS] = {
    [DEFINITION_SCHEMA] = {"schemas", "schema-id", "current-schema-id", "schema-id", schema_json_same},
    [DEFINITION_SPEC] = {"partition-specs", "spec-id", "default-spec-id", "spec-id", same_terms},
    [DEFINITION_ORDER] = {"sort-orders", "order-id", "default-sort-order-id", "sort-order-id", same_terms},
};

static json_t *find(const json_t *tree, DefinitionKind kind, int64_t id) {
    return json_find_by_id(json_object_get(tree, FAMILIES[kind].list_key), FAMILIES[kind].id_key, id);
}

static json_t *chosen(const json_t *tree, DefinitionKind kind) {
    return find(tree, kind, json_number_at(tree, FAMILIES[kind].chosen_key));
}

static bool reuse(MetadataEdit *edit, DefinitionKind kind, const json_t *item) {
    const json_t *list = json_object_get(edit->tree, FAMILIES[kind].list_key);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (FAMILIES[kind].same(json_array_get(list, i), item)) {
            edit->last_added[kind] = json_number_at(json_array_get(list, i), FAMILIES[kind].id_key);
            return true;
        }
    return false;
}

static MUST_USE Status add(MetadataEdit *edit, DefinitionKind kind, json_t *item, Error *err) {
    const Family *family = &FAMILIES[kind];
    json_t *list = metadata_edit_member(edit, family->list_key, JSON_ARRAY);
    int64_t id = kind == DEFINITION_ORDER; // Iceberg keeps the id 0 for having no order
    for (size_t i = 0; i < json_array_size(list); i++)
        id = MAX(id, MIN(json_number_at(json_array_get(list, i), family->id_key), INT32_MAX) + 1);
    int64_t given_id = kind == DEFINITION_SCHEMA ? 0 : json_number_at(item, family->id_key);
    if (given_id > 0 && given_id <= INT32_MAX && !find(edit->tree, kind, given_id))
        id = given_id;
    if (kind == DEFINITION_ORDER && !json_array_size(json_object_get(item, "fields")))
        id = 0;
    REQUIRE(id <= INT32_MAX && !find(edit->tree, kind, id), "the table has no %s left for it",
            family->id_key);
    json_set_number(item, family->id_key, id);
    json_array_append(list, item);
    edit->last_added[kind] = id;
    if (!json_present(edit->tree, family->chosen_key))
        json_set_number(edit->tree, family->chosen_key, edit->base && kind == DEFINITION_ORDER ? 0 : id);
    return SINTER_OK;
}

// The id -1 means the one that this commit added last.
static MUST_USE Status choose(MetadataEdit *edit, DefinitionKind kind, const json_t *update, Error *err) {
    const Family *family = &FAMILIES[kind];
    TRY(json_check_shape(update, SHAPED({family->update_key, SHAPE_INT32}), err));
    metadata_list_definitions(edit);
    int64_t id = json_number_at(update, family->update_key);
    id = id == -1 ? edit->last_added[kind] : id;
    REQUIRE(find(edit->tree, kind, id), "it names none of the table's %s", family->list_key);
    json_set_number(edit->tree, family->chosen_key, id);
    return SINTER_OK;
}

static MUST_USE Status begin_adding(MetadataEdit *edit, const json_t *update, const char *key, Error *err) {
    REQUIRE(++edit->definitions_added <= MOST_DEFINITIONS_ADDED,
            "a commit can add at most %d schemas, partition specs and sort orders", MOST_DEFINITIONS_ADDED);
    metadata_list_definitions(edit);
    return json_check_shape(update, SHAPED({key, SHAPE_OBJECT}), err);
}

// ---- Schemas

// Some tables hold what Java would refuse. They can still evolve.
static bool base_schema_is_odd(const MetadataEdit *edit) {
    const json_t *current = edit->base ? chosen(edit->base->tree, DEFINITION_SCHEMA) : NULL;
    g_autoptr(Arena) scratch = arena_new();
    json_t *copy;
    Error ignored;
    return current &&
           schema_admit(scratch, current, edit->base->format_version, &copy, &ignored) != SINTER_OK;
}

Status metadata_add_schema(MetadataEdit *edit, const json_t *update, Error *err) {
    TRY(begin_adding(edit, update, "schema", err));
    TRY(json_check_shape(update, SHAPED({"last-column-id", SHAPE_INT32, true}), err));
    const json_t *given = json_object_get(update, "schema");
    g_autoptr(Arena) scratch = arena_new();
    json_t *json;
    Schema schema;
    Status status = schema_admit(scratch, given, metadata_edit_version(edit), &json, err);
    if (status != SINTER_OK && !base_schema_is_odd(edit))
        return status;
    TRY(schema_from_json(scratch, json, &schema, err));
    int64_t last_id =
        MAX(json_number_at(edit->tree, "last-column-id"), json_number_at(update, "last-column-id"));
    for (size_t i = 0; i < schema.column_count; i++)
        last_id = MAX(last_id, schema.columns[i].field->id);
    json_set_number(edit->tree, "last-column-id", last_id);
    edit->given_schema_id = schema.id;
    return reuse(edit, DEFINITION_SCHEMA, json) ? SINTER_OK : add(edit, DEFINITION_SCHEMA, json, err);
}

Status metadata_choose_schema(MetadataEdit *edit, const json_t *update, Error *err) {
    return choose(edit, DEFINITION_SCHEMA, update, err);
}

// ---- What specs and orders share

static MUST_USE Status check_term(const Schema *schema, const json_t *term, DefinitionKind kind,
                                  bool needs_source, Error *err) {
    Transform transform = transform_parse(json_text_at(term, "transform") ?: "");
    int32_t id = (int32_t)json_number_at(term, "source-id");
    const SchemaColumn *source = schema_find_id(schema, id);
    bool is_void = transform.kind == TRANSFORM_VOID && kind == DEFINITION_SPEC;
    REQUIRE(source || is_void || !needs_source, "the current schema has no field %d", id);
    if (!source || is_void)
        return SINTER_OK;
    const Type *type = &source->field->type;
    REQUIRE(transform.kind == TRANSFORM_UNKNOWN || transform_accepts(&transform, type),
            "%s does not apply to '%.200s', which is of type %s", transform.name, source->path, type->name);
    REQUIRE(!needs_source || (!type_is_nested(type) && (kind == DEFINITION_ORDER || !source->repeated)),
            "'%.200s' is nested, or inside a list or map", source->path);
    return SINTER_OK;
}

static MUST_USE Status check_partition_name(const Schema *schema, const json_t *term, Error *err) {
    const char *name = json_text_at(term, "name");
    const SchemaColumn *source = schema_find_id(schema, (int32_t)json_number_at(term, "source-id")),
                       *namesake;
    Error ignored;
    REQUIRE(!name || !source || !schema_has_name(schema, name) ||
                schema_find_name(schema, name, &namesake, &ignored) != SINTER_OK || namesake == source ||
                strcmp(namesake->path, name) != 0,
            "the partition field '%.200s' has the name of a column that is not its source", name);
    return SINTER_OK;
}

static MUST_USE Status check_terms(const Schema *schema, const json_t *item, DefinitionKind kind,
                                   bool needs_sources, Error *err) {
    const json_t *terms = json_object_get(item, "fields");
    for (size_t i = 0; i < json_array_size(terms); i++) {
        TRY(check_term(schema, json_array_get(terms, i), kind, needs_sources, err));
        if (kind == DEFINITION_SPEC)
            TRY(check_partition_name(schema, json_array_get(terms, i), err));
    }
    return SINTER_OK;
}

static MUST_USE Status check_against_current_schema(MetadataEdit *edit, const json_t *item,
                                                    DefinitionKind kind, Error *err) {
    if (!json_array_size(json_object_get(item, "fields")))
        return SINTER_OK;
    g_autoptr(Arena) scratch = arena_new();
    const json_t *json = chosen(edit->tree, DEFINITION_SCHEMA);
    Schema schema;
    REQUIRE(json, "it must come after the table's schema");
    TRY(schema_from_json(scratch, json, &schema, err));
    return check_terms(&schema, item, kind, true, err);
}

static void lower_case(json_t *term, const char *key) {
    g_autofree char *lower = g_ascii_strdown(json_text_at(term, key), -1);
    json_object_set_new(term, key, json_string(lower));
}

// A transform that is merely unknown passes, as in Java; a known one with a bad parameter does not.
static MUST_USE Status admit_term(json_t *term, Error *err) {
    TRY(json_check_shape(term, SHAPED({"source-id", SHAPE_INT32}, {"transform", SHAPE_TEXT}), err));
    const json_t *sources = json_object_get(term, "source-ids");
    REQUIRE(!sources || (json_array_size(sources) == 1 &&
                         json_equal(json_array_get(sources, 0), json_object_get(term, "source-id"))),
            "its \"source-ids\" can only repeat its \"source-id\"");
    const char *name = json_text_at(term, "transform");
    if (transform_parse(name).kind != TRANSFORM_UNKNOWN)
        lower_case(term, "transform");
    else
        REQUIRE(name[0] && g_ascii_strncasecmp(name, "bucket", strlen("bucket")) != 0 &&
                    g_ascii_strncasecmp(name, "truncate", strlen("truncate")) != 0,
                "the transform '%.100s' is malformed", name);
    return SINTER_OK;
}

// ---- Partition specs

static MUST_USE Status admit_partition_fields(json_t *fields, Error *err) {
    REQUIRE(json_array_size(fields) <= PARTITION_MAX_FIELDS, "it has more than %d fields",
            PARTITION_MAX_FIELDS);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(fields); i++) {
        json_t *field = json_array_get(fields, i);
        TRY(json_check_shape(field, SHAPED({"name", SHAPE_TEXT}, {"field-id", SHAPE_INT32, true}), err),
            "field %zu", i + 1);
        TRY(admit_term(field, err), "field %zu", i + 1);
        const char *name = json_text_at(field, "name");
        REQUIRE(name[0] && g_hash_table_add(names, (void *)name), "the name '%.200s' is empty or used twice",
                name);
    }
    return SINTER_OK;
}

// The id of the latest field of the table's specs that has the same source and transform; or NULL.
static json_t *id_of_equivalent(const MetadataEdit *edit, const json_t *field) {
    const json_t *specs = json_object_get(edit->tree, FAMILIES[DEFINITION_SPEC].list_key);
    for (size_t i = json_array_size(specs); i-- > 0;) {
        const json_t *others = json_object_get(json_array_get(specs, i), "fields");
        for (size_t j = 0; j < json_array_size(others); j++) {
            const json_t *other = json_array_get(others, j);
            if (json_same_member(field, other, "source-id") && json_same_member(field, other, "transform"))
                return json_present(other, "field-id");
        }
    }
    return NULL;
}

// Version 1 numbers them by position. In later ones a field that comes back has its old id, and a new one
// goes on from the highest that the table has used.
static MUST_USE Status number_partition_fields(MetadataEdit *edit, json_t *fields, Error *err) {
    bool by_position = metadata_edit_version(edit) == 1;
    int64_t last_id = MAX(edit->base ? metadata_last_partition_id(edit->base) : FIRST_PARTITION_FIELD_ID - 1,
                          json_number_at(edit->tree, "last-partition-id"));
    for (size_t i = 0; i < json_array_size(fields); i++)
        last_id = MAX(last_id, json_number_at(json_array_get(fields, i), "field-id"));
    for (size_t i = 0; i < json_array_size(fields); i++) {
        json_t *field = json_array_get(fields, i);
        int64_t position_id = FIRST_PARTITION_FIELD_ID + (int64_t)i;
        json_t *earlier =
            by_position || json_present(field, "field-id") ? NULL : id_of_equivalent(edit, field);
        if (earlier && !json_find_by_id(fields, "field-id", json_integer_value(earlier)))
            json_object_set(field, "field-id", earlier);
        if (!json_present(field, "field-id"))
            json_set_number(field, "field-id", by_position ? position_id : MIN(last_id, INT32_MAX) + 1);
        REQUIRE(!by_position || json_number_at(field, "field-id") == position_id,
                "format version 1 numbers partition fields from %d without gaps", FIRST_PARTITION_FIELD_ID);
        last_id = MAX(last_id, json_number_at(field, "field-id"));
    }
    json_set_number(edit->tree, "last-partition-id", last_id);
    return SINTER_OK;
}

Status metadata_add_spec(MetadataEdit *edit, const json_t *update, Error *err) {
    TRY(begin_adding(edit, update, "spec", err));
    json_auto_t *spec = json_deep_copy(json_object_get(update, "spec"));
    TRY(json_check_shape(spec, SHAPED({"fields", SHAPE_LIST}), err));
    int64_t given_id = json_number_at(spec, "spec-id");
    TRY(admit_partition_fields(json_object_get(spec, "fields"), err));
    if (!reuse(edit, DEFINITION_SPEC, spec)) {
        TRY(check_against_current_schema(edit, spec, DEFINITION_SPEC, err));
        TRY(number_partition_fields(edit, json_object_get(spec, "fields"), err));
        TRY(add(edit, DEFINITION_SPEC, spec, err));
    }
    edit->spec_id_was_taken |= given_id > 0 && given_id != edit->last_added[DEFINITION_SPEC];
    return SINTER_OK;
}

Status metadata_choose_spec(MetadataEdit *edit, const json_t *update, Error *err) {
    return choose(edit, DEFINITION_SPEC, update, err);
}

// ---- Sort orders

static MUST_USE Status admit_sort_field(json_t *field, Error *err) {
    TRY(json_check_shape(field, SHAPED({"direction", SHAPE_TEXT}, {"null-order", SHAPE_TEXT}), err));
    TRY(admit_term(field, err));
    lower_case(field, "direction");
    lower_case(field, "null-order");
    REQUIRE(json_text_is(field, "direction", "asc") || json_text_is(field, "direction", "desc"),
            "its direction must be asc or desc");
    REQUIRE(json_text_is(field, "null-order", "nulls-first") ||
                json_text_is(field, "null-order", "nulls-last"),
            "its null-order must be nulls-first or nulls-last");
    return SINTER_OK;
}

static MUST_USE Status add_unless_present(MetadataEdit *edit, DefinitionKind kind, Error *err) {
    if (json_array_size(json_object_get(edit->tree, FAMILIES[kind].list_key)))
        return SINTER_OK;
    json_auto_t *empty = json_pack("{s[]}", "fields");
    return add(edit, kind, empty, err);
}

Status metadata_add_order(MetadataEdit *edit, const json_t *update, Error *err) {
    TRY(begin_adding(edit, update, "sort-order", err));
    json_auto_t *order = json_deep_copy(json_object_get(update, "sort-order"));
    TRY(json_check_shape(order, SHAPED({"fields", SHAPE_LIST}), err));
    json_t *fields = json_object_get(order, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++)
        TRY(admit_sort_field(json_array_get(fields, i), err), "field %zu", i + 1);
    if (edit->base)
        TRY(add_unless_present(edit, DEFINITION_ORDER, err));
    if (reuse(edit, DEFINITION_ORDER, order))
        return SINTER_OK;
    TRY(check_against_current_schema(edit, order, DEFINITION_ORDER, err));
    return add(edit, DEFINITION_ORDER, order, err);
}

Status metadata_choose_order(MetadataEdit *edit, const json_t *update, Error *err) {
    return choose(edit, DEFINITION_ORDER, update, err);
}

// ---- The whole

Status metadata_finish_definitions(MetadataEdit *edit, Error *err) {
    if (!edit->base) {
        TRY(add_unless_present(edit, DEFINITION_SPEC, err));
        TRY(add_unless_present(edit, DEFINITION_ORDER, err));
        if (!json_object_get(edit->tree, "last-partition-id"))
            json_set_number(edit->tree, "last-partition-id", FIRST_PARTITION_FIELD_ID - 1);
    }
    if (metadata_edit_version(edit) == 1 && edit->touches_definitions) {
        json_object_set(edit->tree, "schema", chosen(edit->tree, DEFINITION_SCHEMA));
        json_object_set(edit->tree, "partition-spec",
                        json_object_get(chosen(edit->tree, DEFINITION_SPEC), "fields"));
    }
    return SINTER_OK;
}

Status metadata_check_definitions(const Metadata *metadata, Error *err) {
    for (DefinitionKind kind = DEFINITION_SPEC; kind <= DEFINITION_ORDER; kind++) {
        const json_t *list = json_object_get(metadata->tree, FAMILIES[kind].list_key);
        const json_t *in_use = chosen(metadata->tree, kind);
        for (size_t i = 0; i < json_array_size(list); i++) {
            const json_t *item = json_array_get(list, i);
            TRY(check_terms(metadata->schema, item, kind, item == in_use, err), "%s %d",
                kind == DEFINITION_SPEC ? "partition spec" : "sort order",
                (int)json_number_at(item, FAMILIES[kind].id_key));
        }
    }
    return SINTER_OK;
}
