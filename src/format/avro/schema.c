#include "format/avro/schema.h"

#include "base/json_load.h"

enum { MAX_WEIGHT = 100000, MAX_EMPTY_PARTS = 1000 };
// Every thread may be reading one. A real schema of AVRO_MAX_SCHEMA_BYTES fits.
enum { MAX_TREE_MB = 80 };

typedef struct {
    Arena *arena;
    GHashTable *named; // the types defined so far, by full name and by bare name
    const char *space; // of the enclosing record; NULL or empty if it has none
} Parser;

static Status parse_type(Parser *parser, const json_t *json, size_t depth, const AvroType **out, Error *err);

static const char *text_member(const json_t *json, const char *key) {
    return json_string_value(json_object_get(json, key));
}

static bool find_kind(const char *name, AvroKind *out) {
    static const char *const NAMES[] = {"null",   "boolean", "int",  "long",   "float", "double", "bytes",
                                        "string", "fixed",   "enum", "record", "array", "map"};
    for (*out = 0; *out < G_N_ELEMENTS(NAMES); ++*out)
        if (strcmp(name, NAMES[*out]) == 0)
            return true;
    return false;
}

// AVRO_NO_ID if it is absent.
static int32_t read_natural(const json_t *json, const char *key) {
    const json_t *id = json_object_get(json, key);
    gint64 number = json_is_integer(id) ? json_integer_value(id) : AVRO_NO_ID;
    if (json_is_string(id) &&
        !g_ascii_string_to_signed(json_string_value(id), 10, 0, INT32_MAX, &number, NULL))
        return AVRO_NO_ID;
    return number >= 0 && number <= INT32_MAX ? (int32_t)number : AVRO_NO_ID;
}

// `json` is a record's list of fields, a union's list of branches, or the type of an item.
static Status parse_children(Parser *parser, const json_t *json, size_t depth, AvroType *type, Error *err) {
    bool has_list = type->kind == AVRO_RECORD || type->kind == AVRO_UNION;
    REQUIRE(!has_list || json_is_array(json), "a record has no list of fields");
    type->field_count = has_list ? json_array_size(json) : 1;
    AvroField *fields = ARENA_NEW(parser->arena, AvroField, type->field_count);
    type->fields = fields;
    for (size_t i = 0; i < type->field_count; i++) {
        const json_t *child = has_list ? json_array_get(json, i) : json;
        fields[i].id = AVRO_NO_ID;
        if (type->kind == AVRO_RECORD) {
            fields[i].name = arena_strdup(parser->arena, text_member(child, "name"));
            REQUIRE(fields[i].name, "a field has no name");
            fields[i].id = read_natural(child, "field-id");
            fields[i].unescaped_name = arena_strdup(parser->arena, text_member(child, "iceberg-field-name"));
            child = json_object_get(child, "type");
        }
        TRY(parse_type(parser, child, depth + 1, &fields[i].type, err));
        REQUIRE(type->kind != AVRO_UNION || fields[i].type->kind != AVRO_UNION, "a union holds a union");
        type->weight += fields[i].type->weight;
        type->height = MAX(type->height, fields[i].type->height + 1);
        REQUIRE(type->weight <= MAX_WEIGHT && type->height <= AVRO_MAX_DEPTH,
                "it has more than %d parts or %d levels", MAX_WEIGHT, AVRO_MAX_DEPTH);
        // Each costs time whenever the record is read, and the file need not grow to pay for that.
        type->empty_parts += type->kind == AVRO_RECORD ? fields[i].type->empty_parts : 0;
        REQUIRE(type->empty_parts <= MAX_EMPTY_PARTS, "a record has more than %d parts that take no bytes",
                MAX_EMPTY_PARTS);
    }
    return SINTER_OK;
}

static Status parse_item(Parser *parser, const json_t *json, size_t depth, AvroType *type, Error *err) {
    bool is_map = type->kind == AVRO_MAP;
    TRY(parse_children(parser, json_object_get(json, is_map ? "values" : "items"), depth, type, err));
    ((AvroField *)type->fields)->id = read_natural(json, is_map ? "value-id" : "element-id");
    type->key_id = read_natural(json, "key-id");
    return SINTER_OK;
}

static Status parse_symbols(Parser *parser, const json_t *json, AvroType *type, Error *err) {
    type->symbol_count = json_array_size(json);
    Str *symbols = ARENA_NEW(parser->arena, Str, type->symbol_count);
    type->symbols = symbols;
    for (size_t i = 0; i < type->symbol_count; i++) {
        const char *symbol = json_string_value(json_array_get(json, i));
        REQUIRE(symbol, "a symbol of an enum is not a name");
        symbols[i] = arena_copy(parser->arena, str_of(symbol));
    }
    return SINTER_OK;
}

static Status parse_details(Parser *parser, const json_t *json, size_t depth, AvroType *type, Error *err) {
    switch (type->kind) {
    case AVRO_UNION: return parse_children(parser, json, depth, type, err);
    case AVRO_RECORD: return parse_children(parser, json_object_get(json, "fields"), depth, type, err);
    case AVRO_ARRAY:
    case AVRO_MAP: return parse_item(parser, json, depth, type, err);
    case AVRO_ENUM: return parse_symbols(parser, json_object_get(json, "symbols"), type, err);
    case AVRO_FIXED: {
        const json_t *size = json_object_get(json, "size");
        REQUIRE(json_is_integer(size) && json_integer_value(size) >= 0, "a fixed has no size");
        type->size_bytes = (size_t)json_integer_value(size);
        return SINTER_OK;
    }
    default: return SINTER_OK;
    }
}

static const char *bare_name(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

static char *full_name(const char *space, const char *name) {
    return space && *space && !strchr(name, '.') ? g_strconcat(space, ".", name, NULL) : g_strdup(name);
}

// A dot in front keeps a bare name apart from a full name that has no namespace.
static char *loose_name(const char *name) {
    return g_strconcat(".", bare_name(name), NULL);
}

static Status parse_named(Parser *parser, const json_t *json, size_t depth, AvroType *type, Error *err) {
    char *name = full_name(text_member(json, "namespace") ?: parser->space, text_member(json, "name"));
    g_autofree char *space = g_strndup(name, (size_t)MAX(bare_name(name) - name - 1, 0));
    Status status = parse_details(&(Parser){parser->arena, parser->named, space}, json, depth, type, err);
    g_hash_table_insert(parser->named, loose_name(name), type);
    g_hash_table_insert(parser->named, name, type);
    return status;
}

static Status recall(Parser *parser, const char *name, const AvroType **out, Error *err) {
    g_autofree char *full = full_name(parser->space, name), *loose = loose_name(name);
    *out = g_hash_table_lookup(parser->named, full) ?: g_hash_table_lookup(parser->named, name) ?: g_hash_table_lookup(parser->named, loose);
    REQUIRE(*out, "the type '%.100s' is unknown or holds itself", name);
    return SINTER_OK;
}

static Status parse_type(Parser *parser, const json_t *json, size_t depth, const AvroType **out, Error *err) {
    REQUIRE(depth < AVRO_MAX_DEPTH, "it has more than %d levels", AVRO_MAX_DEPTH);
    AvroKind kind = AVRO_UNION;
    if (!json_is_array(json)) {
        const json_t *name = json_is_object(json) ? json_object_get(json, "type") : json;
        if (json_is_object(name) || json_is_array(name))
            return parse_type(parser, name, depth + 1, out, err);
        REQUIRE(json_is_string(name), "a type is missing");
        // Alone, a word such as "record" is the name of a type defined earlier.
        if (!find_kind(json_string_value(name), &kind) || (name == json && kind >= AVRO_FIXED))
            return recall(parser, json_string_value(name), out, err);
    }
    const char *logical_type = arena_strdup(parser->arena, text_member(json, "logicalType"));
    AvroType *type = ARENA_NEW(parser->arena, AvroType, 1);
    *type = (AvroType){.kind = kind, .logical_type = logical_type ? logical_type : "", .weight = 1};
    if (logical_type) {
        type->precision = read_natural(json, "precision");
        type->scale = json_object_get(json, "scale") ? read_natural(json, "scale") : 0;
        type->is_utc = json_is_true(json_object_get(json, "adjust-to-utc"));
    }
    bool has_name = kind >= AVRO_FIXED && kind <= AVRO_RECORD && text_member(json, "name");
    TRY((has_name ? parse_named : parse_details)(parser, json, depth, type, err));
    type->empty_parts += kind == AVRO_NULL || (kind == AVRO_FIXED && !type->size_bytes) ||
                         (kind == AVRO_RECORD && !type->field_count);
    *out = type;
    return SINTER_OK;
}

Status avro_schema_parse(Arena *arena, Str json, const AvroType **out, Error *err) {
    if (json.size > AVRO_MAX_SCHEMA_BYTES)
        return FAIL(err, SINTER_UNSUPPORTED, "the Avro schema is longer than %d bytes",
                    AVRO_MAX_SCHEMA_BYTES);
    if (json_tree_bytes(json) > MAX_TREE_MB << 20)
        return FAIL(err, SINTER_UNSUPPORTED, "parsed, the Avro schema would take more than %d MB",
                    MAX_TREE_MB);
    json_error_t problem;
    json_auto_t *tree =
        json_loadb((const char *)json.data, json.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);
    REQUIRE(tree, "the Avro schema is not JSON: %s", problem.text);
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    TRY(parse_type(&(Parser){arena, named}, tree, 0, out, err), "reading the Avro schema");
    return SINTER_OK;
}

const AvroType *avro_without_null(const AvroType *type) {
    if (type->kind != AVRO_UNION || type->field_count != 2)
        return type;
    if (type->fields[0].type->kind == AVRO_NULL)
        return type->fields[1].type;
    return type->fields[1].type->kind == AVRO_NULL ? type->fields[0].type : type;
}

static bool is_named(const AvroField *field, const AvroWanted *wanted) {
    return strcmp(field->name, wanted->name) == 0 || g_strcmp0(field->name, wanted->old_name) == 0;
}

Status avro_bind(Arena *arena, const AvroType *record, const AvroWanted *wanted, size_t count,
                 const AvroType **out, Error *err) {
    REQUIRE(record->kind == AVRO_RECORD, "its Avro schema has no record where '%s' belongs", wanted[0].name);
    AvroField *fields = ARENA_NEW(arena, AvroField, record->field_count);
    memcpy(fields, record->fields, record->field_count * sizeof *fields);
    for (size_t w = 0; w < count; w++) {
        size_t matches = 0;
        for (size_t i = 0; i < record->field_count; i++) {
            if (fields[i].id == AVRO_NO_ID && is_named(&fields[i], &wanted[w]))
                fields[i].id = wanted[w].id;
            matches += fields[i].id == wanted[w].id;
        }
        REQUIRE(matches || !wanted[w].required, "its Avro schema lacks the field '%s' (id %d)",
                wanted[w].name, wanted[w].id);
        REQUIRE(matches <= 1, "its Avro schema has the field id %d twice", wanted[w].id);
    }
    AvroType *bound = ARENA_NEW(arena, AvroType, 1);
    *bound = *record;
    bound->fields = fields;
    *out = bound;
    return SINTER_OK;
}

const AvroField *avro_find_field(const AvroType *record, int32_t id) {
    for (size_t i = 0; i < record->field_count; i++)
        if (record->fields[i].id == id)
            return &record->fields[i];
    return NULL;
}

void avro_append_name(GString *out, const char *name) {
    if (!*name || g_ascii_isdigit(*name))
        g_string_append_c(out, '_');
    for (const char *at = name; *at; at = g_utf8_find_next_char(at, NULL)) {
        if (g_ascii_isalnum(*at) || *at == '_')
            g_string_append_c(out, *at);
        else
            g_string_append_printf(out, "_x%X", g_utf8_get_char_validated(at, -1));
    }
}
