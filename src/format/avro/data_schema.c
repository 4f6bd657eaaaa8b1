#include "format/avro/data_schema.h"

enum { UUID_BYTES = 16, LARGEST_FIXED_BYTES = INT32_MAX };

// The first row for an Iceberg type is the one that is written.
static const struct {
    AvroKind stored;
    const char *name;
    TypeKind kind, utc_kind;
    int64_t factor;
} LOGICAL_TYPES[] = {
    {AVRO_INT, "date", TYPE_DATE, TYPE_DATE, 1},
    {AVRO_LONG, "time-micros", TYPE_TIME, TYPE_TIME, 1},
    {AVRO_INT, "time-millis", TYPE_TIME, TYPE_TIME, 1000},
    {AVRO_LONG, "timestamp-micros", TYPE_TIMESTAMP, TYPE_TIMESTAMPTZ, 1},
    {AVRO_LONG, "timestamp-millis", TYPE_TIMESTAMP, TYPE_TIMESTAMPTZ, 1000},
    {AVRO_LONG, "timestamp-nanos", TYPE_TIMESTAMP_NS, TYPE_TIMESTAMPTZ_NS, 1},
    {AVRO_LONG, "local-timestamp-micros", TYPE_TIMESTAMP, TYPE_TIMESTAMP, 1},
    {AVRO_LONG, "local-timestamp-millis", TYPE_TIMESTAMP, TYPE_TIMESTAMP, 1000},
    {AVRO_LONG, "local-timestamp-nanos", TYPE_TIMESTAMP_NS, TYPE_TIMESTAMP_NS, 1},
};

// ---- Reading

const AvroType *avro_content_of(const AvroType *type) {
    if (type->kind == AVRO_UNION && type->field_count == 1)
        return type->fields[0].type;
    type = avro_without_null(type);
    return type->kind == AVRO_UNION ? NULL : type;
}

static int find_logical(const AvroType *type) {
    for (int i = 0; i < (int)G_N_ELEMENTS(LOGICAL_TYPES); i++)
        if (LOGICAL_TYPES[i].stored == type->kind && strcmp(LOGICAL_TYPES[i].name, type->logical_type) == 0)
            return i;
    return -1;
}

int64_t avro_unit_factor(const AvroType *type) {
    int row = find_logical(type);
    return row < 0 ? 1 : LOGICAL_TYPES[row].factor;
}

const AvroType *avro_map_entry(const AvroType *type) {
    const AvroType *item = type->kind == AVRO_ARRAY ? type->fields[0].type : NULL;
    bool is_pair = item && item->kind == AVRO_RECORD && item->field_count == 2;
    return is_pair && strcmp(type->logical_type, "map") == 0 ? item : NULL;
}

typedef struct {
    Arena *arena;
    int32_t last_made_id;
} Importer;

static MUST_USE Status import_field(Importer *self, AvroField from, int depth, Field *out, Error *err);

static MUST_USE Status import_nested(Importer *self, const AvroType *type, int depth, Type *out, Error *err) {
    const AvroType *entry = avro_map_entry(type);
    static const AvroType TEXT = {.kind = AVRO_STRING, .logical_type = ""};
    AvroField parts[2] = {{"key", type->key_id, &TEXT}};
    const AvroField *children = parts;
    *out = type_of(type->kind == AVRO_RECORD         ? TYPE_STRUCT
                   : type->kind == AVRO_MAP || entry ? TYPE_MAP
                                                     : TYPE_LIST);
    out->field_count = out->kind == TYPE_MAP ? 2 : type->field_count;
    if (type->kind == AVRO_RECORD) {
        children = type->fields;
    } else if (entry) {
        parts[0] = (AvroField){"key", entry->fields[0].id, entry->fields[0].type};
        parts[1] = (AvroField){"value", entry->fields[1].id, entry->fields[1].type};
    } else {
        parts[out->field_count - 1] = (AvroField){out->kind == TYPE_MAP ? "value" : "element",
                                                  type->fields[0].id, type->fields[0].type};
    }
    Field *fields = ARENA_NEW(self->arena, Field, out->field_count);
    out->fields = fields;
    for (size_t i = 0; i < out->field_count; i++)
        TRY(import_field(self, children[i], depth + 1, &fields[i], err));
    return SINTER_OK;
}

// One that Avro or Iceberg does not allow is read as its bytes, so that the file's other columns can be.
static bool is_decimal(const AvroType *type) {
    return strcmp(type->logical_type, "decimal") == 0 &&
           (type->kind == AVRO_BYTES || type->kind == AVRO_FIXED) && type->precision >= 1 &&
           type->precision <= DECIMAL_MAX_PRECISION && type->scale >= 0 && type->scale <= type->precision;
}

static MUST_USE Status import_type(Importer *self, const AvroType *type, int depth, Type *out, Error *err) {
    static const TypeKind PLAIN[] = {
        [AVRO_NULL] = TYPE_UNKNOWN, [AVRO_BOOLEAN] = TYPE_BOOLEAN, [AVRO_INT] = TYPE_INT,
        [AVRO_LONG] = TYPE_LONG,    [AVRO_FLOAT] = TYPE_FLOAT,     [AVRO_DOUBLE] = TYPE_DOUBLE,
        [AVRO_BYTES] = TYPE_BINARY, [AVRO_STRING] = TYPE_STRING,   [AVRO_FIXED] = TYPE_FIXED,
        [AVRO_ENUM] = TYPE_STRING};
    if (type->kind >= AVRO_RECORD)
        return import_nested(self, type, depth, out, err);
    if (is_decimal(type))
        return type_parse(self->arena,
                          arena_printf(self->arena, "decimal(%d, %d)", type->precision, type->scale), out,
                          err);
    int row = find_logical(type);
    *out = type_of(row < 0        ? PLAIN[type->kind]
                   : type->is_utc ? LOGICAL_TYPES[row].utc_kind
                                  : LOGICAL_TYPES[row].kind);
    if (type->kind != AVRO_FIXED)
        return SINTER_OK;
    REQUIRE(type->size_bytes <= LARGEST_FIXED_BYTES, "a fixed has %zu bytes", type->size_bytes);
    out->length = (int32_t)type->size_bytes;
    if (out->length == UUID_BYTES && strcmp(type->logical_type, "uuid") == 0)
        *out = type_of(TYPE_UUID);
    return SINTER_OK;
}

static Status import_field(Importer *self, AvroField from, int depth, Field *out, Error *err) {
    const AvroType *content = avro_content_of(from.type);
    const char *name = from.unescaped_name ?: from.name;
    if (!content)
        return FAIL(err, SINTER_UNSUPPORTED,
                    "its column %.100s is a union of several types, which Iceberg lacks", name);
    if (depth >= SCHEMA_MAX_DEPTH)
        return FAIL(err, SINTER_UNSUPPORTED, "its columns are nested more than %d deep", SCHEMA_MAX_DEPTH);
    bool is_optional = content->kind == AVRO_NULL || avro_without_null(from.type) != from.type;
    *out = (Field){from.id == AVRO_NO_ID ? --self->last_made_id : from.id, name, !is_optional};
    return import_type(self, content, depth, &out->type, err);
}

Status avro_data_layout(Arena *arena, const AvroType *record, const Layout **out, Error *err) {
    REQUIRE(record->kind == AVRO_RECORD, "its Avro schema is not that of a record");
    Type root;
    Schema *schema = ARENA_NEW(arena, Schema, 1);
    TRY(import_nested(&(Importer){arena, AVRO_NO_ID}, record, -1, &root, err));
    TRY(schema_from_fields(arena, 0, root.fields, root.field_count, schema, err));
    return layout_build(arena, schema, out, err);
}

// ---- Writing

// A named type may be defined only once, so each has its field's id in its name.
static json_t *export_fixed(int32_t field_id, int32_t size_bytes) {
    return json_pack("{ss so si}", "type", "fixed", "name", json_sprintf("fixed_%u", (unsigned)field_id),
                     "size", size_bytes);
}

json_t *avro_primitive_schema(const Type *type, int32_t field_id) {
    static const char *const PLAIN[TYPE_STRUCT] = {
        [TYPE_BOOLEAN] = "boolean", [TYPE_INT] = "int",       [TYPE_LONG] = "long",
        [TYPE_FLOAT] = "float",     [TYPE_DOUBLE] = "double", [TYPE_STRING] = "string",
        [TYPE_UNKNOWN] = "null",    [TYPE_BINARY] = "bytes",  [TYPE_GEOMETRY] = "bytes",
        [TYPE_GEOGRAPHY] = "bytes"};
    if (PLAIN[type->kind])
        return json_string(PLAIN[type->kind]);
    for (size_t i = 0; i < G_N_ELEMENTS(LOGICAL_TYPES); i++) {
        if (type->kind != LOGICAL_TYPES[i].kind && type->kind != LOGICAL_TYPES[i].utc_kind)
            continue;
        json_t *json = json_pack("{ss ss}", "type", LOGICAL_TYPES[i].stored == AVRO_INT ? "int" : "long",
                                 "logicalType", LOGICAL_TYPES[i].name);
        if (LOGICAL_TYPES[i].kind != LOGICAL_TYPES[i].utc_kind)
            json_object_set_new(json, "adjust-to-utc", json_boolean(type->kind == LOGICAL_TYPES[i].utc_kind));
        return json;
    }
    if (type->kind == TYPE_FIXED)
        return export_fixed(field_id, type->length);
    bool is_uuid = type->kind == TYPE_UUID;
    json_t *json = export_fixed(field_id, is_uuid ? UUID_BYTES : decimal_width_bytes(type->precision));
    json_object_update_new(json, is_uuid ? json_pack("{ss}", "logicalType", "uuid")
                                         : json_pack("{ss si si}", "logicalType", "decimal", "precision",
                                                     type->precision, "scale", type->scale));
    return json;
}

typedef struct {
    const char *clash; // a name that is another's once both are escaped; or NULL
} Exporter;

static json_t *export_node(Exporter *self, const LayoutNode *node);

// Takes `name`.
static json_t *export_record(Exporter *self, const LayoutNode *node, json_t *name) {
    json_t *fields = json_array();
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < node->child_count; i++) {
        const Field *field = node->children[i].field;
        if (node->children[i].leaf_count == 0)
            continue;
        g_autoptr(GString) escaped = g_string_new(NULL);
        avro_append_name(escaped, field->name);
        if (!g_hash_table_add(taken, g_strdup(escaped->str)))
            self->clash = field->name;
        json_t *json =
            json_pack("{ss so}", "name", escaped->str, "type", export_node(self, &node->children[i]));
        if (!field->required)
            json_object_set_new(json, "default", json_null());
        if (strcmp(escaped->str, field->name) != 0)
            json_object_set_new(json, "iceberg-field-name", json_string(field->name));
        if (field->id >= 0) // the parts of a variant have none
            json_object_set_new(json, "field-id", json_integer(field->id));
        json_array_append_new(fields, json);
    }
    json_t *record = json_pack("{ss so so}", "type", "record", "name", name, "fields", fields);
    if (layout_node_is_variant(node))
        json_object_set_new(record, "logicalType", json_string("variant"));
    return record;
}

static json_t *export_map(Exporter *self, const LayoutNode *node) {
    const Field *key = node->children[0].field, *value = node->children[1].field;
    if (key->type.kind == TYPE_STRING && key->required)
        return json_pack("{ss so si si}", "type", "map", "values", export_node(self, &node->children[1]),
                         "key-id", key->id, "value-id", value->id);
    return json_pack("{ss so ss}", "type", "array", "items",
                     export_record(self, node, json_sprintf("k%d_v%d", key->id, value->id)), "logicalType",
                     "map");
}

static json_t *export_content(Exporter *self, const LayoutNode *node) {
    switch (node->field->type.kind) {
    case TYPE_VARIANT:
    case TYPE_STRUCT: return export_record(self, node, json_sprintf("r%d", node->field->id));
    case TYPE_MAP: return export_map(self, node);
    case TYPE_LIST:
        return json_pack("{ss so si}", "type", "array", "items", export_node(self, node->children),
                         "element-id", node->children->field->id);
    default: return avro_primitive_schema(&node->field->type, node->field->id);
    }
}

static json_t *export_node(Exporter *self, const LayoutNode *node) {
    json_t *content = export_content(self, node);
    return node->field->required || node->field->type.kind == TYPE_UNKNOWN
               ? content
               : json_pack("[s o]", "null", content);
}

static bool takes_no_bytes(const LayoutNode *node) {
    if (node->field && node->field->type.kind == TYPE_UNKNOWN)
        return true;
    bool is_empty = !node->field || (node->field->required && node->field->type.kind == TYPE_STRUCT);
    for (size_t i = 0; is_empty && i < node->child_count; i++)
        is_empty = takes_no_bytes(&node->children[i]);
    return is_empty;
}

// A reader cannot tell a count of rows or elements that take no bytes from a damaged one.
static bool repeats_nothing(const LayoutNode *node) {
    bool found = node->field ? node->field->type.kind == TYPE_LIST && takes_no_bytes(node->children)
                             : takes_no_bytes(node);
    for (size_t i = 0; !found && i < node->child_count; i++)
        found = repeats_nothing(&node->children[i]);
    return found;
}

Status avro_data_schema(Arena *arena, const Layout *layout, const char **out, Error *err) {
    if (repeats_nothing(&layout->root))
        return FAIL(err, SINTER_UNSUPPORTED,
                    "its rows, or the elements of a list, hold only the type unknown");
    Exporter self = {0};
    json_auto_t *json = export_record(&self, &layout->root, json_string("table"));
    if (self.clash)
        return FAIL(err, SINTER_UNSUPPORTED,
                    "column %s has the name of another once Avro's rules are applied", self.clash);
    *out = arena_defer(arena, json_dumps(json, JSON_COMPACT), free);
    if (!*out || strlen(*out) > AVRO_MAX_SCHEMA_BYTES)
        return FAIL(err, SINTER_UNSUPPORTED, "the Avro schema would be longer than %d bytes",
                    AVRO_MAX_SCHEMA_BYTES);
    // What is written must be readable.
    const AvroType *parsed = NULL;
    return avro_schema_parse(arena, str_of(*out), &parsed, err) == SINTER_OK ? SINTER_OK : SINTER_UNSUPPORTED;
}
