#include "support/formats.h"

#include "support/check.h"

// Cuts "first rest" in two, and returns the rest.
static const char *split_word(char *text) {
    char *space = strchr(g_strstrip(text), ' ');
    g_assert_nonnull(space);
    *space = '\0';
    return space + 1;
}

const Schema *schema_of(Arena *arena, const char *columns) {
    Error *err = &(Error){0};
    g_auto(GStrv) parts = g_strsplit(columns, ";", -1);
    size_t count = g_strv_length(parts);
    Field *fields = ARENA_NEW(arena, Field, count);
    for (size_t i = 0; i < count; i++) {
        Type type = type_named(arena, split_word(parts[i]));
        fields[i] = (Field){(int32_t)i + 1, arena_strdup(arena, parts[i]), .type = type};
    }
    Schema *schema = ARENA_NEW(arena, Schema, 1);
    ASSERT_OK(schema_from_fields(arena, 0, fields, count, schema, err));
    return schema;
}

const PartitionSpec *spec_of(Arena *arena, const Schema *schema, const char *fields) {
    Error *err = &(Error){0};
    g_auto(GStrv) parts = g_strsplit(fields, ";", -1);
    json_auto_t *list = json_array();
    for (size_t i = 0; parts[i]; i++) {
        const SchemaColumn *source = NULL;
        ASSERT_OK(schema_find_name(schema, split_word(parts[i]), &source, err));
        json_array_append_new(list, json_pack("{s:s, s:s, s:i}", "name", arena_printf(arena, "p%zu", i),
                                              "transform", parts[i], "source-id", source->field->id));
    }
    PartitionSpec *spec = ARENA_NEW(arena, PartitionSpec, 1);
    ASSERT_OK(partition_spec_from_json(arena, list, schema, NULL, 0, spec, err));
    return spec;
}

Type type_named(Arena *arena, const char *name) {
    Error *err = &(Error){0};
    Type type;
    ASSERT_OK(type_parse(arena, name, &type, err));
    return type;
}

Value value_of(Arena *arena, const Type *type, const char *text) {
    Error *err = &(Error){0};
    Value value = {.is_null = true};
    if (text)
        ASSERT_OK(value_parse(arena, type, text, &value, err));
    return value;
}

const char *text_of(Arena *arena, const Type *type, const Value *value) {
    g_autoptr(GString) text = g_string_new(NULL);
    value_format(text, type, value);
    return arena_strdup(arena, text->str);
}

Str bytes_of(Arena *arena, const Type *type, Value value) {
    ValueScratch scratch;
    return value.is_null ? (Str){0} : arena_copy(arena, value_to_bytes(type, &value, &scratch));
}

const char *json_from_quotes(Arena *arena, const char *text) {
    return g_strdelimit(arena_strdup(arena, text), "'", '"');
}
