#include "format/parquet/binding.h"

#include "format/parquet/field_ids.h"

// A field of the table with its twin in the file, and those of its ancestors.
typedef struct Match {
    const struct Match *parent;
    const LayoutNode *node;
    const FileNode *twin;
} Match;

typedef struct {
    Arena *arena;
    const Layout *layout;
    const FileSchema *file;
    LeafBinding *leaves;
} Builder;

static bool repeats(const FileNode *node) {
    return node->shape == SHAPE_LIST || node->shape == SHAPE_MAP;
}

// The table's level for a null field, which a required field has none of.
static uint8_t null_level(const LayoutNode *node) {
    return node->field->required ? LEVEL_FORBIDDEN : (uint8_t)(node->def - 1);
}

// Levels below those at which `match` has contents mean that it or an ancestor is null or empty; the rest
// become `present`.
static LevelSource map_levels(Builder *builder, const Match *match, size_t index, uint8_t present) {
    const FileColumn *column = &builder->file->columns.items[index];
    uint8_t *map = ARENA_NEW(builder->arena, uint8_t, (size_t)column->max_def + 1);
    memset(map, present, (size_t)column->max_def + 1);
    for (; match->parent; match = match->parent) {
        if (repeats(match->twin))
            map[match->twin->def] = match->node->def;
        memset(map, null_level(match->node), match->twin->def);
    }
    bool same = true;
    for (size_t level = 0; level <= column->max_def; level++)
        same &= map[level] == level;
    return (LevelSource){column, index, same ? NULL : map};
}

// Prepares every leaf under `node` to be filled in, `parent` being the nearest ancestor that the file has.
static MUST_USE Status bind_shape(Builder *builder, const Match *parent, const LayoutNode *node, Error *err) {
    LevelSource shape = {0};
    if (parent->parent)
        shape = map_levels(builder, parent, parent->twin->first_column, LEVEL_PRESENT);
    for (size_t i = 0; i < node->leaf_count; i++) {
        LeafBinding *leaf = &builder->leaves[node->first_leaf + i];
        leaf->shape = shape;
        leaf->missing = node->field;
        leaf->missing_def = null_level(node);
        leaf->missing_rep = node->rep;
        if (node->field->initial_default && type_is_nested(&node->field->type))
            TRY(nested_default_build(builder->arena, node, &builder->layout->leaves[node->first_leaf + i],
                                     &leaf->nested_default, err));
    }
    return SINTER_OK;
}

// An unknown is null whatever the file holds. Once promoted, it may be a column of nulls where a group
// belongs.
static bool has_contents(const Builder *builder, const Match *match) {
    const FileNode *twin = match->twin;
    if (!twin || twin->column_count == 0 || match->node->field->type.kind == TYPE_UNKNOWN)
        return false;
    return twin->shape != SHAPE_COLUMN || match->node->child_count == 0 ||
           builder->file->columns.items[twin->first_column].meaning != MEANING_NULL;
}

static MUST_USE Status bind_variant(Builder *builder, const Match *match, Error *err) {
    const LayoutNode *node = match->node;
    const Shredding *shredding = NULL;
    TRY(shredding_build(builder->arena, builder->file, match->twin, &shredding, err), "the variant column %s",
        builder->layout->leaves[node->first_leaf].name);
    const FileNode *value = shredding->root.value;
    bool is_whole = !shredding->root.typed && value->def == match->twin->def;
    for (size_t part = 0; part < VARIANT_PARTS; part++) {
        Match child = {match, &node->children[part],
                       part == VARIANT_VALUE && is_whole ? value : shredding->metadata};
        builder->leaves[node->first_leaf + part].values =
            map_levels(builder, &child, child.twin->first_column, node->def);
    }
    builder->leaves[node->first_leaf + VARIANT_VALUE].shredding = is_whole ? NULL : shredding;
    return SINTER_OK;
}

static MUST_USE Status bind_node(Builder *builder, const Match *match, Error *err);

static MUST_USE Status bind_children(Builder *builder, const Match *match, Error *err) {
    const FileNode *twin = match->twin;
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_int_hash, g_int_equal);
    for (size_t i = 0; twin->shape == SHAPE_STRUCT && i < twin->child_count; i++) {
        FileNode *child = &twin->children[i];
        if (child->id >= 0 && !g_hash_table_insert(by_id, &child->id, child))
            return FAIL(err, SINTER_UNSUPPORTED, "two of its columns have the field id %d", child->id);
    }
    for (size_t i = 0; i < match->node->child_count; i++) {
        Match child = {match, &match->node->children[i], NULL};
        // An element, key or value can only be itself, whatever id it has been given.
        if (twin->shape == SHAPE_STRUCT)
            child.twin = g_hash_table_lookup(by_id, &child.node->field->id);
        else if (i < twin->child_count)
            child.twin = &twin->children[i];
        TRY(has_contents(builder, &child) ? bind_node(builder, &child, err)
                                          : bind_shape(builder, match, child.node, err));
    }
    return SINTER_OK;
}

static Status bind_node(Builder *builder, const Match *match, Error *err) {
    static const char *const shapes[] = {"a single value", "a struct", "a list", "a map"};
    const LayoutNode *node = match->node;
    TypeKind kind = node->field->type.kind;
    Shape shape = kind == TYPE_STRUCT || kind == TYPE_VARIANT ? SHAPE_STRUCT
                  : kind == TYPE_LIST                         ? SHAPE_LIST
                  : kind == TYPE_MAP                          ? SHAPE_MAP
                                                              : SHAPE_COLUMN;
    // Parquet allows a map without values to be read as the list of its keys, and Arrow does so.
    bool is_set = match->twin->shape == SHAPE_MAP && match->twin->child_count == 1;
    if (match->twin->shape != shape && !(is_set && shape == SHAPE_LIST))
        return FAIL(err, SINTER_UNSUPPORTED, "column %s is %s in the table, but %s in the file",
                    node->field->name, kind == TYPE_VARIANT ? "a variant" : shapes[shape],
                    shapes[match->twin->shape]);
    if (kind == TYPE_VARIANT)
        return bind_variant(builder, match, err);
    if (shape != SHAPE_COLUMN)
        return bind_children(builder, match, err);

    LeafBinding *leaf = &builder->leaves[node->first_leaf];
    leaf->values = map_levels(builder, match, match->twin->first_column, node->def);
    leaf->is_mapped = match->twin->id_is_inferred;
    if (leaf->is_mapped)
        TRY(bind_shape(builder, match->parent, node, err));
    return conversion_choose(leaf->values.column, &builder->layout->leaves[node->first_leaf],
                             &leaf->conversion, err);
}

Status binding_build(Arena *arena, Str encoded_schema, const Layout *layout, const Schema *table_schema,
                     const NameMapping *mapping, Binding *out, Error *err) {
    FileSchema file;
    TRY(file_schema_parse(arena, encoded_schema, &file, err));
    TRY(field_ids_assign(&file, table_schema, mapping, err));
    Builder builder = {arena, layout, &file, ARENA_NEW(arena, LeafBinding, layout->leaf_count)};
    TRY(bind_children(&builder, &(Match){NULL, &layout->root, &file.root}, err));
    *out = (Binding){file.columns.count, builder.leaves};
    return SINTER_OK;
}
