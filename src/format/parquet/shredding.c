#include "format/parquet/shredding.h"

#include <stdlib.h>

typedef struct {
    Arena *arena;
    Shredding *shredding;
    VEC(Shred *) fields;
} Builder;

static int compare_names(const void *a, const void *b) {
    return str_compare(*(const Str *)a, *(const Str *)b);
}

static int compare_fields(const void *a, const void *b) {
    return str_compare(((const Shred *)a)->name, ((const Shred *)b)->name);
}

size_t shredding_find_name(const Shredding *shredding, Str name) {
    const Str *names = shredding->names.items;
    const Str *found = bsearch(&name, names, shredding->names.count, sizeof name, compare_names);
    return found ? (size_t)(found - names) : SIZE_MAX;
}

const Shred *shred_find_field(const Shred *object, Str name) {
    return bsearch(&(Shred){.name = name}, object->children, object->child_count, sizeof(Shred),
                   compare_fields);
}

static VariantTag tag_of_time(const FileColumn *column) {
    if (column->physical != PHYSICAL_INT64)
        return VARIANT_NULL;
    if (column->logical == LOGICAL_TIME)
        return column->scale == 6 ? VARIANT_TIME : VARIANT_NULL;
    if (column->scale == 6)
        return column->is_utc ? VARIANT_TIMESTAMPTZ : VARIANT_TIMESTAMP;
    if (column->scale == 9)
        return column->is_utc ? VARIANT_TIMESTAMPTZ_NS : VARIANT_TIMESTAMP_NS;
    return VARIANT_NULL;
}

// VARIANT_NULL if no variant has the column's type.
static VariantTag tag_of(const FileColumn *column) {
    static const VariantTag PLAIN[PHYSICAL_FIXED + 1] = {
        [PHYSICAL_BOOLEAN] = VARIANT_TRUE,  [PHYSICAL_INT32] = VARIANT_INT32,
        [PHYSICAL_INT64] = VARIANT_INT64,   [PHYSICAL_FLOAT] = VARIANT_FLOAT,
        [PHYSICAL_DOUBLE] = VARIANT_DOUBLE, [PHYSICAL_BYTE_ARRAY] = VARIANT_BINARY,
    };
    static const VariantTag DECIMAL[PHYSICAL_FIXED + 1] = {
        [PHYSICAL_INT32] = VARIANT_DECIMAL4,
        [PHYSICAL_INT64] = VARIANT_DECIMAL8,
        [PHYSICAL_BYTE_ARRAY] = VARIANT_DECIMAL16,
        [PHYSICAL_FIXED] = VARIANT_DECIMAL16,
    };
    Physical physical = column->physical;
    switch (column->logical) {
    case LOGICAL_NONE: return PLAIN[physical];
    case LOGICAL_STRING: return physical == PHYSICAL_BYTE_ARRAY ? VARIANT_STRING : VARIANT_NULL;
    case LOGICAL_DATE: return physical == PHYSICAL_INT32 ? VARIANT_DATE : VARIANT_NULL;
    case LOGICAL_UUID: return physical == PHYSICAL_FIXED && column->width == 16 ? VARIANT_UUID : VARIANT_NULL;
    case LOGICAL_DECIMAL:
        return column->scale >= 0 && column->scale <= DECIMAL_MAX_PRECISION ? DECIMAL[physical]
                                                                            : VARIANT_NULL;
    case LOGICAL_TIME:
    case LOGICAL_TIMESTAMP: return tag_of_time(column);
    case LOGICAL_INTEGER:
        if (column->meaning == MEANING_UNSIGNED || (physical != PHYSICAL_INT32 && physical != PHYSICAL_INT64))
            return VARIANT_NULL;
        return column->integer_bits == 8    ? VARIANT_INT8
               : column->integer_bits == 16 ? VARIANT_INT16
                                            : PLAIN[physical];
    default: return VARIANT_NULL;
    }
}

static bool is_binary(const Shredding *shredding, const FileNode *node) {
    return node->shape == SHAPE_COLUMN &&
           shredding->columns[node->first_column].physical == PHYSICAL_BYTE_ARRAY;
}

static MUST_USE Status build_shred(Builder *builder, Shred *shred, Error *err);

static MUST_USE Status build_typed(Builder *builder, Shred *shred, Error *err) {
    const FileNode *typed = shred->typed;
    if (typed->shape == SHAPE_COLUMN)
        shred->tag = tag_of(&builder->shredding->columns[typed->first_column]);
    if (typed->shape == SHAPE_MAP || typed->column_count == 0 ||
        (typed->shape == SHAPE_COLUMN && shred->tag == VARIANT_NULL))
        return FAIL(err, SINTER_UNSUPPORTED, "%s is shredded as a type that variants do not have",
                    shred->group->name);
    Shred *children = ARENA_NEW(builder->arena, Shred, typed->child_count);
    shred->children = children;
    shred->child_count = typed->child_count;
    for (size_t i = 0; i < typed->child_count; i++)
        children[i] = (Shred){.group = &typed->children[i], .name = str_of(typed->children[i].name)};
    qsort(children, typed->child_count, sizeof *children, compare_fields);
    for (size_t i = 0; i < typed->child_count; i++) {
        REQUIRE(i == 0 || !str_equal(children[i - 1].name, children[i].name),
                "the field %s is shredded twice", children[i].group->name);
        if (typed->shape == SHAPE_STRUCT)
            VEC_PUSH(builder->arena, &builder->fields, &children[i]);
        TRY(build_shred(builder, &children[i], err));
    }
    return SINTER_OK;
}

// A part that is not understood is refused, since rewriting would drop it.
static Status build_shred(Builder *builder, Shred *shred, Error *err) {
    Shredding *shredding = builder->shredding;
    const FileNode *group = shred->group;
    for (size_t i = 0; group->shape == SHAPE_STRUCT && i < group->child_count; i++) {
        const FileNode *child = &group->children[i];
        if (strcmp(child->name, "typed_value") == 0 && !shred->typed)
            shred->typed = child;
        else if (strcmp(child->name, "value") == 0 && !shred->value && is_binary(shredding, child))
            shred->value = child;
        else if (strcmp(child->name, "metadata") == 0 && shred == &shredding->root && !shredding->metadata &&
                 is_binary(shredding, child))
            shredding->metadata = child;
        else
            return FAIL(err, SINTER_UNSUPPORTED, "%s has a part, %s, that is not a variant's", group->name,
                        child->name);
    }
    if (!shred->value && !shred->typed)
        return FAIL(err, SINTER_UNSUPPORTED, "%s has neither a value nor a typed_value", group->name);
    return shred->typed ? build_typed(builder, shred, err) : SINTER_OK;
}

static void index_names(const Builder *builder) {
    Shredding *shredding = builder->shredding;
    size_t count = builder->fields.count, kept = 0;
    Str *names = ARENA_NEW(builder->arena, Str, count);
    for (size_t i = 0; i < count; i++)
        names[i] = builder->fields.items[i]->name;
    qsort(names, count, sizeof *names, compare_names);
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || !str_equal(names[kept - 1], names[i]))
            names[kept++] = names[i];
    shredding->names.items = names;
    shredding->names.count = shredding->names.capacity = kept;
    for (size_t i = 0; i < count; i++)
        builder->fields.items[i]->name_index = shredding_find_name(shredding, builder->fields.items[i]->name);
}

Status shredding_build(Arena *arena, const FileSchema *file, const FileNode *group, const Shredding **out,
                       Error *err) {
    Shredding *shredding = ARENA_NEW(arena, Shredding, 1);
    *shredding = (Shredding){.root.group = group, .columns = file->columns.items};
    Builder builder = {arena, shredding};
    TRY(build_shred(&builder, &shredding->root, err));
    if (!shredding->metadata)
        return FAIL(err, SINTER_UNSUPPORTED, "it has no metadata");
    index_names(&builder);
    *out = shredding;
    return SINTER_OK;
}
