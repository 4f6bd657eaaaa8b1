#include "format/parquet/layout.h"

typedef struct {
    Arena *arena;
    VEC(Leaf) leaves;
} Builder;

static MUST_USE Status choose_physical(Leaf *leaf, Error *err) {
    const Type *type = &leaf->field->type;
    Physical physical = PHYSICAL_INT64;
    int32_t width = 8;
    switch (type->kind) {
    case TYPE_BOOLEAN: physical = PHYSICAL_BOOLEAN, width = 1; break;
    case TYPE_INT:
    case TYPE_DATE: physical = PHYSICAL_INT32, width = 4; break;
    case TYPE_FLOAT: physical = PHYSICAL_FLOAT, width = 4; break;
    case TYPE_DOUBLE: physical = PHYSICAL_DOUBLE; break;
    case TYPE_STRING:
    case TYPE_BINARY: physical = PHYSICAL_BYTE_ARRAY, width = 0; break;
    case TYPE_UUID: physical = PHYSICAL_FIXED, width = 16; break;
    case TYPE_FIXED: physical = PHYSICAL_FIXED, width = type->length; break;
    case TYPE_DECIMAL:
        if (type->precision <= 9)
            physical = PHYSICAL_INT32, width = 4;
        else if (type->precision > 18)
            physical = PHYSICAL_FIXED, width = decimal_width_bytes(type->precision);
        break;
    case TYPE_LONG:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
    case TYPE_TIMESTAMP_NS:
    case TYPE_TIMESTAMPTZ_NS: break;
    default: physical = PHYSICAL_FIXED, width = 0; break;
    }
    if (physical == PHYSICAL_FIXED && width <= 0)
        return FAIL(err, SINTER_UNSUPPORTED, "column %s has the type %s, which is not supported", leaf->name,
                    type->name);
    leaf->physical = physical;
    leaf->width = (uint32_t)width;
    return SINTER_OK;
}

static MUST_USE Status build_node(Builder *builder, LayoutNode *node, const Type *type, const char *name,
                                  Error *err) {
    node->first_leaf = builder->leaves.count;
    if (!type_is_nested(type)) {
        Leaf leaf = {
            .node = node, .field = node->field, .name = name, .max_def = node->def, .max_rep = node->rep};
        TRY(choose_physical(&leaf, err));
        VEC_PUSH(builder->arena, &builder->leaves, leaf);
    } else if (name && type->field_count == 0) {
        return FAIL(err, SINTER_UNSUPPORTED,
                    "column %s is a struct with no fields, which Parquet cannot store", name);
    }
    int repeats = type->kind == TYPE_LIST || type->kind == TYPE_MAP;
    LayoutNode *children = ARENA_NEW(builder->arena, LayoutNode, type->field_count);
    for (size_t i = 0; i < type->field_count; i++) {
        const Field *field = &type->fields[i];
        children[i] = (LayoutNode){.field = field,
                                   .parent = node,
                                   .def = (uint8_t)(node->def + repeats + !field->required),
                                   .rep = (uint8_t)(node->rep + repeats)};
        TRY(build_node(builder, &children[i], &field->type,
                       name ? arena_printf(builder->arena, "%s.%s", name, field->name) : field->name, err));
    }
    node->children = children;
    node->child_count = type->field_count;
    node->leaf_count = builder->leaves.count - node->first_leaf;
    return SINTER_OK;
}

Status layout_build(Arena *arena, const Schema *schema, const Layout **out, Error *err) {
    _Static_assert(2 * SCHEMA_MAX_DEPTH < UINT8_MAX, "a level must fit in a byte");
    Builder builder = {.arena = arena};
    Layout *layout = ARENA_NEW(arena, Layout, 1);
    TRY(build_node(&builder, &layout->root, &schema->root, NULL, err));
    layout->schema = schema;
    layout->leaves = builder.leaves.items;
    layout->leaf_count = builder.leaves.count;
    *out = layout;
    return SINTER_OK;
}
