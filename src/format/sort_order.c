#include "format/sort_order.h"

#include "format/filter_token.h"
#include "format/json_member.h"

#include <xxhash.h>

// ---- The table's orders

static bool member_is(const json_t *object, const char *key, const char *word) {
    const char *text = json_string_value(json_object_get(object, key));
    return text && g_ascii_strcasecmp(text, word) == 0;
}

static int32_t member_id(const json_t *object, const char *key) {
    int32_t id;
    Error ignored;
    return json_member_int32(object, key, &id, &ignored) == SINTER_OK ? id : -1;
}

static SortOrder order_from_json(Arena *arena, const json_t *json) {
    const json_t *list = json_object_get(json, "fields");
    SortField *fields = ARENA_NEW(arena, SortField, json_array_size(list));
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *field = json_array_get(list, i);
        fields[i] =
            (SortField){member_id(field, "source-id"),
                        transform_parse(json_member_text(arena, field, "transform") ?: "identity"),
                        member_is(field, "direction", "desc"), member_is(field, "null-order", "nulls-first")};
    }
    return (SortOrder){MAX(member_id(json, "order-id"), 0), fields, json_array_size(list)};
}

SortOrder sort_order_declared(Arena *arena, const Metadata *metadata) {
    const json_t *orders = json_object_get(metadata->tree, "sort-orders");
    int32_t id = member_id(metadata->tree, "default-sort-order-id");
    for (size_t i = 0; id >= 0 && i < json_array_size(orders); i++)
        if (member_id(json_array_get(orders, i), "order-id") == id)
            return order_from_json(arena, json_array_get(orders, i));
    return (SortOrder){0};
}

static MUST_USE Status check_field(const SortField *field, const Schema *schema, Error *err) {
    const SchemaColumn *column = schema_find_id(schema, field->source_id);
    if (field->transform.kind == TRANSFORM_UNKNOWN)
        return FAIL(err, SINTER_UNSUPPORTED, "the transform '%.100s' is unknown", field->transform.name);
    if (!column)
        return FAIL(err, SINTER_UNSUPPORTED, "the schema has no field %d", field->source_id);
    const Type *type = &column->field->type;
    if (column->repeated)
        return FAIL(err, SINTER_UNSUPPORTED, "'%.200s' is inside a list or map, so a row has many of it",
                    column->path);
    if (type->kind > TYPE_BINARY)
        return FAIL(err, SINTER_UNSUPPORTED, "'%.200s' is of type %s, which has no order%s", column->path,
                    type->name, type->kind == TYPE_STRUCT ? ". Name one of its fields, after a dot" : "");
    if (!transform_accepts(&field->transform, type))
        return FAIL(err, SINTER_UNSUPPORTED, "%s does not apply to '%.200s', which is of type %s",
                    field->transform.name, column->path, type->name);
    return SINTER_OK;
}

Status sort_order_check(const SortOrder *order, const Schema *schema, Error *err) {
    size_t most = order->curve == CURVE_NONE ? SORT_MOST_FIELDS : CURVE_MOST_FIELDS;
    if (order->field_count > most)
        return FAIL(err, SINTER_UNSUPPORTED, "%s takes at most %zu keys",
                    order->curve == CURVE_NONE ? "an order" : "a curve", most);
    for (size_t i = 0; i < order->field_count; i++)
        TRY(check_field(&order->fields[i], schema, err));
    return SINTER_OK;
}

static bool may_be_null(const Schema *schema, int32_t field_id) {
    const SchemaColumn *column = schema_find_id(schema, field_id);
    while (column && column->field->required)
        column = column->parent;
    return column != NULL;
}

static bool arrange_alike(const Schema *schema, const SortOrder *a, const SortOrder *b) {
    if (a->curve != b->curve || a->field_count != b->field_count)
        return false;
    for (size_t i = 0; i < a->field_count; i++) {
        const SortField *x = &a->fields[i], *y = &b->fields[i];
        if (x->source_id != y->source_id || !transform_equal(&x->transform, &y->transform) ||
            x->descending != y->descending ||
            (x->nulls_first != y->nulls_first && may_be_null(schema, x->source_id)))
            return false;
    }
    return true;
}

SortOrder sort_order_match(Arena *arena, const Metadata *metadata, SortOrder order) {
    const json_t *orders = json_object_get(metadata->tree, "sort-orders");
    SortOrder other = sort_order_declared(arena, metadata);
    for (size_t i = 0; !arrange_alike(metadata->schema, &order, &other); i++) {
        if (i == json_array_size(orders))
            return order;
        other = order_from_json(arena, json_array_get(orders, i));
    }
    return other;
}

uint32_t sort_order_fingerprint(const SortOrder *order) {
    // Spelled out, so that reordering an enum cannot change it.
    static const char CURVES[] = {[CURVE_NONE] = 's', [CURVE_Z] = 'z', [CURVE_HILBERT] = 'h'};
    g_autoptr(GString) text = g_string_append_c(g_string_new(NULL), CURVES[order->curve]);
    for (size_t i = 0; i < order->field_count; i++) {
        const SortField *field = &order->fields[i];
        g_string_append_printf(text, ",%d %s %d %d", field->source_id, field->transform.name,
                               field->descending, field->nulls_first);
    }
    return XXH32(g_string_ascii_down(text)->str, text->len, 0) ?: 1;
}

// ---- As text

static void append_path(GString *out, const SchemaColumn *column) {
    if (column->parent) {
        append_path(out, column->parent);
        g_string_append_c(out, '.');
    }
    const char *name = column->field->name;
    Token token = token_scan(name);
    if (token.kind == TOKEN_WORD && token.start == name && !*token.end) {
        g_string_append(out, name);
        return;
    }
    g_autoptr(GString) quoted = g_string_new(name);
    g_string_replace(quoted, "\"", "\"\"", 0);
    g_string_append_printf(out, "\"%s\"", quoted->str);
}

const char *sort_field_text(Arena *arena, const Schema *schema, const SortField *field) {
    const SchemaColumn *column = schema_find_id(schema, field->source_id);
    Transform transform = field->transform;
    g_autoptr(GString) text = g_string_new(NULL);
    if (transform.kind == TRANSFORM_BUCKET || transform.kind == TRANSFORM_TRUNCATE)
        g_string_printf(text, "%s(%d, ", transform.kind == TRANSFORM_BUCKET ? "bucket" : "truncate",
                        transform.parameter);
    else if (transform.kind != TRANSFORM_IDENTITY)
        g_string_printf(text, "%s(", transform.name);
    if (column)
        append_path(text, column);
    else
        g_string_append_printf(text, "field %d", field->source_id);
    g_string_append(text, transform.kind == TRANSFORM_IDENTITY ? "" : ")");
    g_string_append(text, field->descending ? " desc" : "");
    if (field->nulls_first == field->descending && may_be_null(schema, field->source_id))
        g_string_append(text, field->nulls_first ? " nulls first" : " nulls last");
    return arena_strdup(arena, text->str);
}

const char *sort_order_text(Arena *arena, const Schema *schema, const SortOrder *order) {
    static const char *const OPENINGS[] = {
        [CURVE_NONE] = "", [CURVE_Z] = "zorder(", [CURVE_HILBERT] = "hilbert("};
    g_autoptr(GString) text = g_string_new(OPENINGS[order->curve]);
    for (size_t i = 0; i < order->field_count; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "",
                               sort_field_text(arena, schema, &order->fields[i]));
    return arena_printf(arena, "%s%s", text->str, order->curve == CURVE_NONE ? "" : ")");
}
