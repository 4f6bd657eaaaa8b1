#include "support/check.h"
#include "support/formats.h"

static Error *const err = &(Error){0};
static Arena *arena;

static const char SCHEMA[] =
    "{'type': 'struct', 'schema-id': 4, 'fields': ["
    "{'id': 1, 'name': 'price', 'required': true, 'type': 'decimal(9, 2)', 'doc': 'net', 'initial-default': "
    "'1.50'},"
    "{'id': 9, 'name': 'place', 'required': false, 'type': {'type': 'struct', 'fields': ["
    "  {'id': 3, 'name': 'Shape', 'required': false, 'type': 'geometry(srid:4326)'}]}},"
    "{'id': 4, 'name': 'tags', 'required': false, 'type': {'type': 'map', 'key-id': 5, 'key': 'string',"
    "  'value-id': 6, 'value-required': false, 'value':"
    "  {'type': 'list', 'element-id': 7, 'element': 'fixed[3]', 'element-required': true}}}]}";

static Status parse(const char *text, Schema *out) {
    return schema_parse(arena, json_from_quotes(arena, text), out, err);
}

static void test_json_round_trip(void) {
    Schema schema;
    ASSERT_OK(parse(SCHEMA, &schema));
    json_auto_t *written = schema_to_json(&schema);
    json_auto_t *original = json_loads(json_from_quotes(arena, SCHEMA), 0, NULL);
    g_assert_true(json_equal(written, original));
    g_assert_true(schema.root.fields[0].initial_default->unscaled == 150);
}

static void test_columns_are_found_by_id_and_name(void) {
    Schema schema, projected;
    ASSERT_OK(parse(SCHEMA, &schema));
    const SchemaColumn *column = schema_find_id(&schema, 7);
    g_assert_cmpstr(column->path, ==, "tags.value.element");
    g_assert_true(column->repeated && column->field->type.length == 3);
    g_assert_null(schema_find_id(&schema, 2));
    ASSERT_OK(schema_find_name(&schema, "PLACE.shape", &column, err));
    g_assert_true(column->field->id == 3 && !column->repeated && column->parent->field->id == 9);
    ASSERT_FAILS(schema_find_name(&schema, "prise", &column, err), SINTER_INVALID, "Did you mean 'price'?");
    ASSERT_FAILS(schema_find_name(&schema, "zzz", &column, err), SINTER_INVALID, "price, place, tags");

    ASSERT_OK(schema_project(arena, &schema, (int32_t[]){7, 1, 5}, 3, &projected, err));
    g_assert_cmpuint(projected.root.field_count, ==, 2);
    g_assert_true(projected.root.fields[0].id == 4 && projected.root.fields[1].id == 1);
}

static void test_type_names(void) {
    g_assert_cmpstr(type_named(arena, " DECIMAL ( 38,0 ) ").name, ==, "decimal(38, 0)");
    g_assert_cmpint(type_named(arena, "TimestampTZ_ns").kind, ==, TYPE_TIMESTAMPTZ_NS);
    Type type;
    ASSERT_FAILS(type_parse(arena, "decimal(39, 0)", &type, err), SINTER_CORRUPT, "precision from 1 to 38");
    ASSERT_FAILS(type_parse(arena, "fixed[0]", &type, err), SINTER_CORRUPT, "fixed[16]");
    ASSERT_FAILS(type_parse(arena, "strnig", &type, err), SINTER_UNSUPPORTED, "Did you mean 'string'?");
}

static void test_decimals_take_the_fewest_bytes_that_hold_them(void) {
    Type type = type_named(arena, "decimal(38, 0)");
    Value greatest = {0};
    for (int32_t precision = 1; precision <= DECIMAL_MAX_PRECISION; precision++) {
        greatest.unscaled = greatest.unscaled * 10 + 9;
        g_assert_cmpint(decimal_width_bytes(precision), ==, (int)bytes_of(arena, &type, greatest).size);
    }
}

static void test_malformed_schemas_are_refused(void) {
    static const char *const CASES[][2] = {
        {"{'fields': [", "not JSON"},
        {"{}", "no list of \"fields\""},
        {"{'fields': [{'id': 1, 'type': 'int'}]}", "no name"},
        {"{'fields': [{'id': 4294967297, 'name': 'a', 'type': 'int'}]}", "field 'a'"},
        {"{'fields': [{'id': 1, 'name': 'a'}]}", "column 'a': a type is missing"},
        {"{'fields': [{'id': 1, 'name': 'a', 'type': 'int', 'initial-default': 'x'}]}", "initial default"},
        {"{'fields': [{'id': 1, 'name': 'a', 'type': {'type': 'list', 'element-id': 1, 'element': 'int'}}]}",
         "used by both"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        ASSERT_FAILS(parse(CASES[i][0], &(Schema){0}), SINTER_CORRUPT, CASES[i][1]);
}

static const char *nested_schema(int depth) {
    const char *type = "'int'";
    for (int id = 1; id <= depth; id++)
        type = arena_printf(arena, "{'type': 'struct', 'fields': [{'id': %d, 'name': 'a', 'type': %s}]}", id,
                            type);
    return type;
}

static void test_nesting_has_a_limit(void) {
    Schema schema;
    ASSERT_OK(parse(nested_schema(SCHEMA_MAX_DEPTH), &schema));
    g_assert_cmpuint(schema.column_count, ==, SCHEMA_MAX_DEPTH);
    ASSERT_FAILS(parse(nested_schema(SCHEMA_MAX_DEPTH + 1), &schema), SINTER_UNSUPPORTED,
                 "more than 64 deep");
}

static void test_name_mapping(void) {
    const char *text = "[{'field-id': 1, 'names': ['id', 'a.b']},"
                       "{'names': ['tags'], 'fields': [{'field-id': 3, 'names': ['element']}]}]";
    const NameMapping *root = NULL;
    ASSERT_OK(name_mapping_parse(arena, json_from_quotes(arena, text), &root, err));
    g_assert_cmpuint(root->field_count, ==, 2);
    g_assert_cmpstr(root->fields[0].names[1], ==, "a.b");
    g_assert_true(root->fields[1].field_id == -1 && root->fields[1].fields[0].field_id == 3);
    ASSERT_FAILS(name_mapping_parse(arena, "[{\"names\": [1]}]", &root, err), SINTER_CORRUPT, "not a string");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    arena = arena_new();
    g_test_add_func("/schema/json_round_trip", test_json_round_trip);
    g_test_add_func("/schema/columns_are_found_by_id_and_name", test_columns_are_found_by_id_and_name);
    g_test_add_func("/schema/type_names", test_type_names);
    g_test_add_func("/schema/decimals_take_the_fewest_bytes_that_hold_them",
                    test_decimals_take_the_fewest_bytes_that_hold_them);
    g_test_add_func("/schema/malformed_schemas_are_refused", test_malformed_schemas_are_refused);
    g_test_add_func("/schema/nesting_has_a_limit", test_nesting_has_a_limit);
    g_test_add_func("/schema/name_mapping", test_name_mapping);
    int status = g_test_run();
    arena_free(arena);
    return status;
}
