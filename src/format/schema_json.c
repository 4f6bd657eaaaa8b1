// Schemas and name mappings to and from JSON.
#include "base/json_load.h"
#include "format/json_member.h"
#include "format/value.h"

// ---- Reading

static Status read_type(Arena *arena, const json_t *json, int depth, Type *out, Error *err);

// `room` counts down the values that the default may still have.
static Status read_value(Arena *arena, const Type *type, const json_t *json, int64_t *room, Value *out,
                         Error *err);

// A struct's value names its fields by id, and those that it leaves out have their own defaults.
static Status read_struct_value(Arena *arena, const Type *type, const json_t *json, int64_t *room, Value *out,
                                Error *err) {
    REQUIRE(json_is_object(json), "a struct's value is not an object");
    Value *items = ARENA_NEW(arena, Value, type->field_count);
    *out = (Value){.parts = {items, type->field_count}};
    for (size_t i = 0; i < type->field_count; i++) {
        const Field *field = &type->fields[i];
        char id[16];
        g_snprintf(id, sizeof id, "%d", field->id);
        const json_t *member = json_object_get(json, id);
        items[i] = field->initial_default ? *field->initial_default : (Value){.is_null = true};
        if (member)
            TRY(read_value(arena, &field->type, member, room, &items[i], err));
    }
    return SINTER_OK;
}

static Status read_entries(Arena *arena, const Type *type, const json_t *json, int64_t *room, Value *out,
                           Error *err) {
    bool is_map = type->kind == TYPE_MAP;
    const json_t *lists[] = {is_map ? json_object_get(json, "keys") : json,
                             is_map ? json_object_get(json, "values") : json};
    REQUIRE(json_is_array(lists[0]) && json_is_array(lists[1]) &&
                json_array_size(lists[0]) == json_array_size(lists[1]),
            is_map ? "a map's value needs as many \"keys\" as \"values\"" : "a list's value is not a list");
    size_t width = is_map ? 2 : 1, count = json_array_size(lists[0]) * width;
    Value *items = ARENA_NEW(arena, Value, count);
    *out = (Value){.parts = {items, count}};
    for (size_t i = 0; i < count; i++)
        TRY(read_value(arena, &type->fields[i % width].type, json_array_get(lists[i % width], i / width),
                       room, &items[i], err));
    return SINTER_OK;
}

static Status read_value(Arena *arena, const Type *type, const json_t *json, int64_t *room, Value *out,
                         Error *err) {
    if (json_is_null(json) || type->kind <= TYPE_BINARY)
        return value_from_json(arena, type, json, out, err);
    REQUIRE(type_is_nested(type), "a column of type %s can only default to null", type->name);
    *room -= (int64_t)(type->field_count + json_array_size(json) +
                       2 * json_array_size(json_object_get(json, "keys")));
    if (*room < 0)
        return FAIL(err, SINTER_UNSUPPORTED, "it has more than %d values", DEFAULT_MAX_VALUES);
    return type->kind == TYPE_STRUCT ? read_struct_value(arena, type, json, room, out, err)
                                     : read_entries(arena, type, json, room, out, err);
}

static Status read_default(Arena *arena, const json_t *json, Field *field, Error *err) {
    if (!json || json_is_null(json))
        return SINTER_OK;
    Value *value = ARENA_NEW(arena, Value, 1);
    TRY(read_value(arena, &field->type, json, &(int64_t){DEFAULT_MAX_VALUES}, value, err),
        "the initial default of '%s'", field->name);
    field->initial_default = value;
    return SINTER_OK;
}

static Status read_field(Arena *arena, const json_t *json, int depth, Field *out, Error *err) {
    out->name = json_member_text(arena, json, "name");
    REQUIRE(out->name, "a field has no name");
    TRY(json_member_int32(json, "id", &out->id, err), "field '%s'", out->name);
    out->required = json_is_true(json_object_get(json, "required"));
    out->doc = json_member_text(arena, json, "doc");
    Status status = read_type(arena, json_object_get(json, "type"), depth, &out->type, err);
    if (status != SINTER_OK) {
        if (depth == 1) // naming every level would push the cause out of the message
            error_prefix(err, "column '%.200s'", out->name);
        return status;
    }
    return read_default(arena, json_object_get(json, "initial-default"), out, err);
}

static Status read_struct(Arena *arena, const json_t *json, int depth, Type *out, Error *err) {
    const json_t *list = json_object_get(json, "fields");
    REQUIRE(json_is_array(list), "a struct has no list of \"fields\"");
    *out = type_of(TYPE_STRUCT);
    out->field_count = json_array_size(list);
    Field *fields = ARENA_NEW(arena, Field, out->field_count);
    out->fields = fields;
    for (size_t i = 0; i < out->field_count; i++)
        TRY(read_field(arena, json_array_get(list, i), depth + 1, &fields[i], err));
    return SINTER_OK;
}

// A list's element, or a map's key or value.
typedef struct {
    const char *name, *id_key, *required_key;
} Part;

static const Part LIST_PARTS[] = {{"element", "element-id", "element-required"}};
static const Part MAP_PARTS[] = {{"key", "key-id", NULL}, {"value", "value-id", "value-required"}};

static const Part *parts_of(TypeKind kind) {
    return kind == TYPE_LIST ? LIST_PARTS : MAP_PARTS;
}

static Status read_collection(Arena *arena, const json_t *json, TypeKind kind, int depth, Type *out,
                              Error *err) {
    *out = type_of(kind);
    out->field_count = kind == TYPE_LIST ? 1 : 2;
    Field *fields = ARENA_NEW(arena, Field, out->field_count);
    out->fields = fields;
    for (size_t i = 0; i < out->field_count; i++) {
        const Part *part = &parts_of(kind)[i];
        fields[i].name = part->name;
        fields[i].required = !part->required_key || json_is_true(json_object_get(json, part->required_key));
        TRY(json_member_int32(json, part->id_key, &fields[i].id, err));
        TRY(read_type(arena, json_object_get(json, part->name), depth + 1, &fields[i].type, err));
    }
    return SINTER_OK;
}

static Status read_type(Arena *arena, const json_t *json, int depth, Type *out, Error *err) {
    if (depth > SCHEMA_MAX_DEPTH)
        return FAIL(err, SINTER_UNSUPPORTED, "types are nested more than %d deep", SCHEMA_MAX_DEPTH);
    if (json_is_string(json))
        return type_parse(arena, json_string_value(json), out, err);
    const char *kind = json_string_value(json_object_get(json, "type"));
    REQUIRE(kind, "a type is missing");
    if (g_ascii_strcasecmp(kind, "struct") == 0)
        return read_struct(arena, json, depth, out, err);
    if (g_ascii_strcasecmp(kind, "list") == 0)
        return read_collection(arena, json, TYPE_LIST, depth, out, err);
    if (g_ascii_strcasecmp(kind, "map") == 0)
        return read_collection(arena, json, TYPE_MAP, depth, out, err);
    return FAIL(err, SINTER_UNSUPPORTED, "'%.100s' is not a nested type of Iceberg versions 1 to 3", kind);
}

Status schema_from_json(Arena *arena, const json_t *json, Schema *out, Error *err) {
    int32_t id = 0;
    TRY(json_member_optional_int32(json, "schema-id", &id, err));
    Type root;
    TRY(read_struct(arena, json, 0, &root, err));
    return schema_from_fields(arena, id, root.fields, root.field_count, out, err);
}

Status schema_parse(Arena *arena, const char *text, Schema *out, Error *err) {
    json_error_t problem;
    json_auto_t *json = json_load_bounded(str_of(text), JSON_ALLOW_NUL, &problem);
    REQUIRE(json, "the schema is not JSON: %s", problem.text);
    return schema_from_json(arena, json, out, err);
}

// ---- Writing

static json_t *write_type(const Type *type);

static json_t *write_field(const Field *field) {
    json_t *json = json_pack("{s:i, s:s, s:b, s:o, s:s*}", "id", field->id, "name", field->name, "required",
                             field->required, "type", write_type(&field->type), "doc", field->doc);
    if (field->initial_default && !type_is_nested(&field->type)) // Java refuses any other
        json_object_set_new(json, "initial-default", value_to_json(&field->type, field->initial_default));
    return json;
}

static json_t *write_type(const Type *type) {
    if (!type_is_nested(type))
        return json_string(type->name);
    json_t *json = json_pack("{s:s}", "type", type->name);
    if (type->kind == TYPE_STRUCT) {
        json_t *fields = json_array();
        for (size_t i = 0; i < type->field_count; i++)
            json_array_append_new(fields, write_field(&type->fields[i]));
        json_object_set_new(json, "fields", fields);
        return json;
    }
    for (size_t i = 0; i < type->field_count; i++) {
        const Part *part = &parts_of(type->kind)[i];
        json_object_set_new(json, part->id_key, json_integer(type->fields[i].id));
        json_object_set_new(json, part->name, write_type(&type->fields[i].type));
        if (part->required_key)
            json_object_set_new(json, part->required_key, json_boolean(type->fields[i].required));
    }
    return json;
}

json_t *schema_to_json(const Schema *schema) {
    json_t *json = write_type(&schema->root);
    json_object_set_new(json, "schema-id", json_integer(schema->id));
    return json;
}

// ---- Name mappings

static Status read_mapped_names(Arena *arena, const json_t *list, NameMapping *out, Error *err) {
    REQUIRE(!list || json_is_null(list) || json_is_array(list), "\"names\" is not a list");
    out->name_count = json_array_size(list);
    const char **names = ARENA_NEW(arena, const char *, out->name_count);
    out->names = names;
    for (size_t i = 0; i < out->name_count; i++) {
        names[i] = arena_strdup(arena, json_string_value(json_array_get(list, i)));
        REQUIRE(names[i], "a name is not a string");
    }
    return SINTER_OK;
}

static Status read_mapped_fields(Arena *arena, const json_t *list, int depth, NameMapping *out, Error *err) {
    REQUIRE(json_is_array(list), "expected a list of fields");
    out->field_count = json_array_size(list);
    if (out->field_count && depth > SCHEMA_MAX_DEPTH)
        return FAIL(err, SINTER_UNSUPPORTED, "fields are nested more than %d deep", SCHEMA_MAX_DEPTH);
    NameMapping *fields = ARENA_NEW(arena, NameMapping, out->field_count);
    out->fields = fields;
    for (size_t i = 0; i < out->field_count; i++) {
        const json_t *json = json_array_get(list, i), *children = json_object_get(json, "fields");
        REQUIRE(json_is_object(json), "a field is not an object");
        fields[i].field_id = -1;
        TRY(json_member_optional_int32(json, "field-id", &fields[i].field_id, err));
        TRY(read_mapped_names(arena, json_object_get(json, "names"), &fields[i], err));
        if (children && !json_is_null(children))
            TRY(read_mapped_fields(arena, children, depth + 1, &fields[i], err));
    }
    return SINTER_OK;
}

Status name_mapping_parse(Arena *arena, const char *text, const NameMapping **out, Error *err) {
    json_error_t problem;
    json_auto_t *json = json_load_bounded(str_of(text), 0, &problem);
    REQUIRE(json, "the name mapping is not JSON: %s", problem.text);
    NameMapping *root = ARENA_NEW(arena, NameMapping, 1);
    root->field_id = -1;
    TRY(read_mapped_fields(arena, json, 1, root, err), "reading the name mapping");
    *out = root;
    return SINTER_OK;
}
