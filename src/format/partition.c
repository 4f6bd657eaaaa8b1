#include "format/partition.h"

#include "format/json_member.h"

enum { FOLDER_MAX_BYTES = 255 }; // what file systems allow

// ---- Specs

typedef struct {
    const Schema *current, *all;
    size_t count;
} Schemas;

static bool has_sources(const Schema *schema, const PartitionField *fields, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!schema_find_id(schema, fields[i].source_id))
            return false;
    return true;
}

// The current schema, or else the latest that has the sources of all these fields, or else NULL.
static const Schema *schema_with_sources(Schemas schemas, const PartitionField *fields, size_t count) {
    if (has_sources(schemas.current, fields, count))
        return schemas.current;
    const Schema *latest = NULL;
    for (size_t i = 0; i < schemas.count; i++)
        if ((!latest || schemas.all[i].id > latest->id) && has_sources(&schemas.all[i], fields, count))
            latest = &schemas.all[i];
    return latest;
}

static Status read_source(const json_t *json, PartitionField *field, Error *err) {
    const json_t *sources = json_object_get(json, "source-ids"), *first = json_array_get(sources, 0);
    if (json_array_size(sources) > 1) // no transform that we know takes several columns
        field->transform.kind = TRANSFORM_UNKNOWN;
    if (!json_is_integer(first))
        return json_member_int32(json, "source-id", &field->source_id, err);
    field->source_id = (int32_t)json_integer_value(first);
    return SINTER_OK;
}

static Status read_field(Arena *arena, const json_t *json, Schemas schemas, PartitionField *field,
                         Error *err) {
    field->name = json_member_text(arena, json, "name");
    const char *transform = json_member_text(arena, json, "transform");
    REQUIRE(field->name && transform, "it needs a \"name\" and a \"transform\"");
    field->transform = transform_parse(transform);
    TRY(json_member_optional_int32(json, "field-id", &field->field_id, err));
    TRY(read_source(json, field, err));
    const Schema *schema = schema_with_sources(schemas, field, 1);
    field->source_type =
        schema ? schema_find_id(schema, field->source_id)->field->type : type_of(TYPE_UNKNOWN);
    field->type = transform_result_type(&field->transform, &field->source_type);
    return SINTER_OK;
}

Status partition_spec_from_json(Arena *arena, const json_t *json, const Schema *current,
                                const Schema *schemas, size_t schema_count, PartitionSpec *out, Error *err) {
    *out = (PartitionSpec){0};
    TRY(json_member_optional_int32(json, "spec-id", &out->id, err), "a partition spec");
    const json_t *list = json_is_array(json) ? json : json_object_get(json, "fields");
    REQUIRE(json_is_array(list), "partition spec %d has no list of \"fields\"", out->id);
    out->field_count = json_array_size(list);
    if (out->field_count > PARTITION_MAX_FIELDS)
        return FAIL(err, SINTER_UNSUPPORTED, "partition spec %d has more than %d fields", out->id,
                    PARTITION_MAX_FIELDS);
    Schemas known = {current, schemas, schema_count};
    PartitionField *fields = ARENA_NEW(arena, PartitionField, out->field_count);
    out->fields = fields;
    for (size_t i = 0; i < out->field_count; i++) {
        fields[i].field_id = FIRST_PARTITION_FIELD_ID + (int32_t)i;
        TRY(read_field(arena, json_array_get(list, i), known, &fields[i], err),
            "field %zu of partition spec %d", i + 1, out->id);
        for (size_t j = 0; j < i; j++)
            REQUIRE(fields[j].field_id != fields[i].field_id, "partition spec %d uses field id %d twice",
                    out->id, fields[i].field_id);
    }
    const Schema *schema = schema_with_sources(known, fields, out->field_count);
    out->schema = schema ? schema : current;
    return SINTER_OK;
}

json_t *partition_fields_to_json(const PartitionSpec *spec) {
    json_t *list = json_array();
    for (size_t i = 0; i < spec->field_count; i++) {
        const PartitionField *field = &spec->fields[i];
        json_array_append_new(list, json_pack("{s:s, s:s, s:i, s:i}", "name", field->name, "transform",
                                              field->transform.name, "source-id", field->source_id,
                                              "field-id", field->field_id));
    }
    return list;
}

bool partition_spec_is_unpartitioned(const PartitionSpec *spec) {
    for (size_t i = 0; i < spec->field_count; i++)
        if (spec->fields[i].transform.kind != TRANSFORM_VOID)
            return false;
    return true;
}

Status partition_spec_check_writable(const PartitionSpec *spec, Error *err) {
    for (size_t i = 0; i < spec->field_count; i++) {
        const PartitionField *field = &spec->fields[i];
        if (field->transform.kind == TRANSFORM_UNKNOWN)
            return FAIL(err, SINTER_UNSUPPORTED,
                        "partition field '%s' of spec %d uses the transform '%s', which Sinter does not know",
                        field->name, spec->id, field->transform.name);
        if (field->type.kind == TYPE_UNKNOWN)
            return FAIL(err, SINTER_UNSUPPORTED,
                        "partition field '%s' of spec %d comes from column %d, for which none of the table's "
                        "schemas gives a type that can partition",
                        field->name, spec->id, field->source_id);
    }
    return SINTER_OK;
}

// ---- Tuples

int partition_compare(const PartitionSpec *spec, const Value *a, const Value *b) {
    int order = 0;
    for (size_t i = 0; i < spec->field_count && order == 0; i++)
        order = value_compare(&spec->fields[i].type, &a[i], &b[i]);
    return order;
}

bool partition_equal(const PartitionSpec *spec, const Value *a, const Value *b) {
    return partition_compare(spec, a, b) == 0;
}

uint64_t partition_hash(const PartitionSpec *spec, const Value *tuple) {
    uint64_t hash = (uint64_t)spec->id;
    for (size_t i = 0; i < spec->field_count; i++)
        hash = value_hash(&spec->fields[i].type, &tuple[i], hash);
    return hash;
}

const Value *partition_copy(Arena *arena, const PartitionSpec *spec, const Value *tuple) {
    Value *copy = ARENA_NEW(arena, Value, spec->field_count);
    for (size_t i = 0; i < spec->field_count; i++)
        copy[i] = value_copy(arena, &spec->fields[i].type, &tuple[i]);
    return copy;
}

// As Java's URLEncoder does it, but stopping at `limit_bytes`: nothing reads a value back from a path.
static void append_escaped(GString *out, const char *text, size_t size, size_t limit_bytes) {
    for (size_t i = 0; i < size; i++) {
        char c = text[i];
        bool is_plain = g_ascii_isalnum(c) || (c && strchr(".-*_ ", c));
        if (out->len + (is_plain ? 1 : 3) > limit_bytes)
            return;
        if (is_plain)
            g_string_append_c(out, c == ' ' ? '+' : c);
        else
            g_string_append_printf(out, "%%%02X", (uint8_t)c);
    }
}

const char *partition_path(Arena *arena, const PartitionSpec *spec, const Value *tuple) {
    g_autoptr(GString) path = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < spec->field_count; i++) {
        const PartitionField *field = &spec->fields[i];
        if (i)
            g_string_append_c(path, '/');
        size_t limit_bytes = path->len + FOLDER_MAX_BYTES;
        append_escaped(path, field->name, strlen(field->name), limit_bytes - 1);
        g_string_append_c(path, '=');
        transform_format(g_string_truncate(text, 0), &field->transform, &field->type, &tuple[i]);
        append_escaped(path, text->str, text->len, limit_bytes);
    }
    return arena_strdup(arena, path->str);
}

const char *partition_label(Arena *arena, const PartitionSpec *spec, const Value *tuple) {
    g_autoptr(GString) label = g_string_new(NULL);
    for (size_t i = 0; i < spec->field_count; i++) {
        const PartitionField *field = &spec->fields[i];
        g_string_append_printf(label, "%s%s=", i ? "/" : "", field->name);
        transform_format(label, &field->transform, &field->type, &tuple[i]);
    }
    g_autofree char *valid = g_utf8_make_valid(label->str, (gssize)label->len);
    return arena_strdup(arena, valid);
}

void partition_constants(Arena *arena, const PartitionSpec *spec, const Value *tuple, ConstantColumns *out) {
    for (size_t i = 0; i < spec->field_count; i++) {
        const PartitionField *field = &spec->fields[i];
        if (field->transform.kind == TRANSFORM_IDENTITY && field->type.kind != TYPE_UNKNOWN)
            VEC_PUSH(arena, out, (ConstantColumn){field->source_id, tuple[i]});
    }
}
