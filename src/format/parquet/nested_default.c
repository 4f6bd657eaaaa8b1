#include "format/parquet/nested_default.h"

#include "format/parquet/values.h"

enum { MOST_BYTES = 16 << 20 };

typedef struct {
    Arena *arena;
    const Leaf *leaf;
    NestedDefault *fill;
    VEC(const Value *) values;
} Builder;

static MUST_USE Status add_level(Builder *builder, uint8_t rep, uint8_t def, Error *err) {
    if (builder->fill->def.count == DEFAULT_MAX_VALUES)
        return FAIL(err, SINTER_UNSUPPORTED, "it has more than %d values", DEFAULT_MAX_VALUES);
    VEC_PUSH(builder->arena, &builder->fill->def, def);
    VEC_PUSH(builder->arena, &builder->fill->rep, rep);
    return SINTER_OK;
}

static MUST_USE Status add_value(Builder *builder, const LayoutNode *node, const Value *value, uint8_t rep,
                                 Error *err) {
    if (value->is_null && node->field->required)
        return FAIL(err, SINTER_UNSUPPORTED, "it has no value for the required field %s", node->field->name);
    if (value->is_null)
        return add_level(builder, rep, node->def - 1, err);
    if (node->child_count == 0)
        VEC_PUSH(builder->arena, &builder->values, value);
    if (node->child_count == 0 || value->parts.count == 0)
        return add_level(builder, rep, node->def, err);
    const LayoutNode *child = builder->leaf->node;
    while (child->parent != node)
        child = child->parent;
    for (size_t i = (size_t)(child - node->children); i < value->parts.count; i += node->child_count)
        TRY(add_value(builder, child, &value->parts.items[i], i < node->child_count ? rep : node->rep + 1,
                      err));
    return SINTER_OK;
}

static MUST_USE Status join_values(const Builder *builder, Error *err) {
    size_t count = builder->values.count, width = builder->leaf->width, size = 0;
    uint32_t *offsets = ARENA_NEW(builder->arena, uint32_t, count + 1 + BUFFER_SLACK_BYTES / 4);
    for (size_t i = 0; i < count; i++) {
        size += width ? width : 4 + builder->values.items[i]->bytes.size;
        if (size > MOST_BYTES)
            return FAIL(err, SINTER_UNSUPPORTED, "it is larger than %d MB", MOST_BYTES >> 20);
        offsets[i + 1] = (uint32_t)size;
    }
    uint8_t *data = ARENA_NEW(builder->arena, uint8_t, size + BUFFER_SLACK_BYTES);
    g_autoptr(Arena) scratch = arena_new();
    for (size_t i = 0; i < count; i++)
        memcpy(data + offsets[i], values_of_constant(scratch, builder->leaf, builder->values.items[i]).data,
               offsets[i + 1] - offsets[i]);
    builder->fill->values = (Values){count, builder->leaf->width, data, width ? NULL : offsets};
    return SINTER_OK;
}

Status nested_default_build(Arena *arena, const LayoutNode *node, const Leaf *leaf, const NestedDefault **out,
                            Error *err) {
    Builder builder = {arena, leaf, ARENA_NEW(arena, NestedDefault, 1)};
    TRY(add_value(&builder, node, node->field->initial_default, 0, err), "the default of column %s",
        node->field->name);
    TRY(join_values(&builder, err), "the default of column %s", node->field->name);
    *out = builder.fill;
    return SINTER_OK;
}

Status nested_default_apply(const NestedDefault *fill, const Leaf *leaf, uint8_t marker, Buffer *storage,
                            LeafBatch *batch, Error *err) {
    size_t places = 0;
    for (size_t i = 0; i < batch->level_count; i++)
        places += batch->def[i] == marker;
    size_t level_count = batch->level_count + places * (fill->def.count - 1),
           value_count = places * fill->values.count;
    TRY(buffer_reset(storage, value_count * sizeof(uint32_t) + 2 * level_count, err));
    uint32_t *indices = (uint32_t *)storage->data;
    for (size_t i = 0; i < value_count; i++)
        indices[i] = (uint32_t)(i % fill->values.count);
    uint8_t *def = (uint8_t *)(indices + value_count), *rep = def + level_count;
    for (size_t i = 0, at = 0; i < batch->level_count; i++) {
        size_t count = batch->def[i] == marker ? fill->def.count : 1;
        memcpy(def + at, batch->def[i] == marker ? fill->def.items : &batch->def[i], count);
        memcpy(rep + at, fill->rep.items, count);
        rep[at] = batch->rep ? batch->rep[i] : 0;
        at += count;
    }
    batch->level_count = level_count;
    batch->value_count = value_count;
    batch->def = value_count == level_count ? NULL : def;
    batch->rep = leaf->max_rep ? rep : NULL;
    batch->indices = indices;
    return SINTER_OK;
}
