// Schemas, partition specs and name mappings. A schema that is read can be written and read again.
#include "support/check.h"
#include "support/formats.h"

static void check_schema(Arena *arena, const Schema *schema, Error *err) {
    json_auto_t *written = schema_to_json(schema);
    Schema back;
    ASSERT_OK(schema_from_json(arena, written, &back, err));
    json_auto_t *again = schema_to_json(&back);
    g_assert_true(json_equal(written, again));
    for (size_t i = 0; i < schema->column_count; i++)
        g_assert_true(schema_has_name(schema, schema->columns[i].path));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(Arena) arena = arena_new();
    const char *text = arena_text(arena, (Str){data, size});
    Error *err = &(Error){0};
    Schema schema;
    if (schema_parse(arena, text, &schema, err) == SINTER_OK)
        check_schema(arena, &schema, err);
    const NameMapping *mapping = NULL;
    G_GNUC_UNUSED Status ignored = name_mapping_parse(arena, text, &mapping, err);
    json_auto_t *json = json_loads(text, 0, NULL);
    PartitionSpec spec;
    if (json && partition_spec_from_json(arena, json, schema_of(arena, "a long; b timestamp"), NULL, 0, &spec,
                                         err) == SINTER_OK) {
        json_auto_t *fields = partition_fields_to_json(&spec);
        g_assert_cmpuint(json_array_size(fields), ==, spec.field_count);
    }
    return 0;
}
