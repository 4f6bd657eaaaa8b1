#include "support/check.h"
#include "support/formats.h"

static Error *const err = &(Error){0};
static Arena *arena;

static void test_hashes_are_those_of_the_specification(void) {
    static const struct {
        const char *type, *text;
        int32_t hash;
    } CASES[] = {
        {"int", "34", 2017239379},
        {"long", "34", 2017239379},
        {"decimal(9, 2)", "14.20", -500754589},
        {"date", "2017-11-16", -653330422},
        {"time", "22:31:08", -662762989},
        {"timestamp", "2017-11-16T22:31:08", -2047944441},
        {"timestamp", "2017-11-16T22:31:08.000001", -1207196810},
        {"timestamptz", "2017-11-16T14:31:08-08:00", -2047944441},
        {"timestamp_ns", "2017-11-16T22:31:08.000001001", -1207196810},
        {"timestamptz_ns", "2017-11-16T14:31:08.000001001-08:00", -1207196810},
        {"string", "iceberg", 1210000089},
        {"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340},
        {"fixed[4]", "00010203", -188683207},
        {"binary", "00010203", -188683207},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        Type type = type_named(arena, CASES[i].type);
        Value value = value_of(arena, &type, CASES[i].text);
        g_assert_cmpint(transform_bucket_hash(&type, &value), ==, CASES[i].hash);
    }
}

static void test_transforms_give_the_folders_that_java_does(void) {
    static const struct {
        const char *transform, *type, *text, *folder;
    } CASES[] = {
        {"bucket[16]", "long", "34", "3"},
        {"bucket[100]", "decimal(9, 2)", "14.20", "59"}, // a negative hash loses its sign bit
        {"bucket[16]", "long", NULL, "null"},
        {"truncate[10]", "int", "1", "0"},
        {"truncate[10]", "long", "-1", "-10"},
        {"truncate[50]", "decimal(9, 2)", "10.65", "10.50"},
        {"truncate[50]", "decimal(9, 2)", "-0.05", "-0.50"},
        {"truncate[3]", "string", "iceberg", "ice"},
        {"truncate[2]", "string", "é\U0001f600x", "%C3%A9%F0%9F%98%80"},
        {"truncate[3]", "binary", "0102030405", "AQID"},
        {"year", "date", "1969-12-31", "1969"},
        {"month", "timestamp", "1969-12-31T23:59:59.999999", "1969-12"},
        {"Day", "timestamptz", "2024-02-01T00:30+01:00", "2024-01-31"},
        {"hour", "timestamp_ns", "1969-12-31T23:59:59.999999999", "1969-12-31-23"},
        {"void", "int", "1", "null"},
        {"identity", "string", "a b/../c+", "a+b%2F..%2Fc%2B"},
        {"identity", "time", "09:30:00", "09%3A30"},
        {"identity", "timestamptz", "2024-01-31T09:30:00.25", "2024-01-31T09%3A30%3A00.25%2B00%3A00"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        const Schema *schema = schema_of(arena, arena_printf(arena, "c %s", CASES[i].type));
        const PartitionSpec *spec = spec_of(arena, schema, arena_printf(arena, "%s c", CASES[i].transform));
        const PartitionField *field = &spec->fields[0];
        Value value = value_of(arena, &field->source_type, CASES[i].text);
        Value result = transform_apply(&field->transform, &field->source_type, &value);
        g_assert_cmpstr(partition_path(arena, spec, &result), ==,
                        arena_printf(arena, "p0=%s", CASES[i].folder));
    }
}

static void test_a_long_value_still_makes_a_valid_folder(void) {
    const PartitionSpec *spec = spec_of(arena, schema_of(arena, "c string"), "identity c");
    g_autofree char *slashes = g_strnfill(1000, '/');
    g_assert_cmpuint(strlen(partition_path(arena, spec, &(Value){.bytes = str_of(slashes)})), ==, 255);
}

static void test_nothing_is_written_under_an_unknown_transform(void) {
    static const char *const NAMES[] = {"zorder", "bucket[0]", "bucket[-1]", "truncate[4294967297]",
                                        "bucket[4"};
    const Schema *schema = schema_of(arena, "c int");
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++) {
        const PartitionSpec *spec = spec_of(arena, schema, arena_printf(arena, "%s c", NAMES[i]));
        ASSERT_FAILS(partition_spec_check_writable(spec, err), SINTER_UNSUPPORTED, NAMES[i]);
        g_assert_false(partition_spec_is_unpartitioned(spec));
    }
    g_assert_true(partition_spec_is_unpartitioned(spec_of(arena, schema, "void c; void c")));
}

static Status parse_spec(const char *text, const Schema *current, const Schema *old, PartitionSpec *out) {
    json_auto_t *json = json_loads(json_from_quotes(arena, text), 0, NULL);
    return partition_spec_from_json(arena, json, current, old, old != NULL, out, err);
}

static void test_a_dropped_source_column_keeps_its_type(void) {
    const char *text = "{'spec-id': 3, 'fields': [{'name': 'b', 'transform': 'identity', 'source-id': 2,"
                       "'field-id': 1004}]}";
    const Schema *current = schema_of(arena, "a int"), *old = schema_of(arena, "a int; b date");
    PartitionSpec spec;
    ASSERT_OK(parse_spec(text, current, old, &spec));
    g_assert_true(spec.id == 3 && spec.fields[0].field_id == 1004 && spec.schema == old);
    g_assert_cmpint(spec.fields[0].type.kind, ==, TYPE_DATE);
    json_auto_t *written = partition_fields_to_json(&spec);
    json_auto_t *original = json_loads(json_from_quotes(arena, text), 0, NULL);
    g_assert_true(json_equal(written, json_object_get(original, "fields")));

    ASSERT_OK(parse_spec(text, current, NULL, &spec));
    ASSERT_FAILS(partition_spec_check_writable(&spec, err), SINTER_UNSUPPORTED, "column 2");
    ASSERT_FAILS(parse_spec("[{'name': 'a', 'transform': 'day'}]", current, NULL, &spec), SINTER_CORRUPT,
                 "source-id");
}

static void test_tuples_compare_by_typed_value(void) {
    const Schema *schema = schema_of(arena, "x double; s string");
    const PartitionSpec *spec = spec_of(arena, schema, "identity x; truncate[9] s");
    Value zero[] = {{.real = 0.0}, {.bytes = str_of("null")}}, negative[] = {{.real = -0.0}, zero[1]};
    Value null[] = {zero[0], {.is_null = true}};
    g_assert_false(partition_equal(spec, zero, negative));
    g_assert_cmpstr(partition_label(arena, spec, zero), ==, partition_label(arena, spec, null));
    g_assert_cmpint(partition_compare(spec, null, zero), <, 0);
    const Value *copy = partition_copy(arena, spec, zero);
    g_assert_true(partition_equal(spec, zero, copy) && copy[1].bytes.data != zero[1].bytes.data);
    g_assert_cmpuint(partition_hash(spec, zero), ==, partition_hash(spec, copy));
    ConstantColumns constants = {0};
    partition_constants(arena, spec, zero, &constants);
    g_assert_true(constants.count == 1 && constants.items[0].field_id == 1);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    arena = arena_new();
    g_test_add_func("/partition/hashes_are_those_of_the_specification",
                    test_hashes_are_those_of_the_specification);
    g_test_add_func("/partition/transforms_give_the_folders_that_java_does",
                    test_transforms_give_the_folders_that_java_does);
    g_test_add_func("/partition/a_long_value_still_makes_a_valid_folder",
                    test_a_long_value_still_makes_a_valid_folder);
    g_test_add_func("/partition/nothing_is_written_under_an_unknown_transform",
                    test_nothing_is_written_under_an_unknown_transform);
    g_test_add_func("/partition/a_dropped_source_column_keeps_its_type",
                    test_a_dropped_source_column_keeps_its_type);
    g_test_add_func("/partition/tuples_compare_by_typed_value", test_tuples_compare_by_typed_value);
    int status = g_test_run();
    arena_free(arena);
    return status;
}
