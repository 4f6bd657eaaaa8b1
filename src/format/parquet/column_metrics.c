#include "format/parquet/column_metrics.h"

#include "format/parquet/values.h"

Status leaf_totals_add(LeafTotals *totals, const Leaf *leaf, const EncodedChunk *chunk, Error *err) {
    totals->size_bytes += (int64_t)encoded_chunk_bytes(chunk);
    totals->level_count += chunk->level_count;
    totals->null_count += chunk->null_count;
    return bounds_merge(&totals->bounds, leaf, &chunk->bounds, err);
}

// Iceberg serialises a value as PLAIN does, except that a decimal is big-endian and as short as it can be.
static Str serialise(Arena *arena, const Leaf *leaf, Str plain) {
    const Type *type = &leaf->field->type;
    if (type->kind != TYPE_DECIMAL)
        return plain.data ? arena_copy(arena, plain) : plain;
    Value value = values_decode(leaf, plain);
    ValueScratch scratch;
    return arena_copy(arena, value_to_bytes(type, &value, &scratch));
}

// Java compares UUIDs as signed and everything else as unsigned; they agree while the first bit is the same.
static bool every_reader_agrees(const Leaf *leaf, Str lower, Str upper) {
    TypeKind kind = leaf->field->type.kind;
    return kind != TYPE_UUID || ((lower.data[0] ^ upper.data[0]) & 0x80) == 0;
}

// A string that is not UTF-8 cannot be read back as a bound.
static Str if_readable(const Leaf *leaf, Str bound) {
    if (leaf->field->type.kind != TYPE_STRING || !bound.data)
        return bound;
    for (const char *at = (const char *)bound.data, *end = at + bound.size; at < end; at++)
        if (!g_utf8_validate_len(at, (gsize)(end - at), &at) && *at != '\0') // GLib stops at a NUL too
            return (Str){0};
    return bound;
}

static ColumnMetrics metrics_of(const LeafTotals *totals, Arena *arena, const Leaf *leaf,
                                const LeafOptions *options) {
    const Field *field = layout_node_is_variant(leaf->node->parent) ? leaf->node->parent->field : leaf->field;
    ColumnMetrics out = {field->id, totals->size_bytes, COUNT_UNKNOWN, COUNT_UNKNOWN, COUNT_UNKNOWN};
    // Inside a list or map, engines disagree on what counts as a value or a null.
    if (options->metrics == METRICS_NONE || leaf->max_rep)
        return out;
    out.value_count = totals->level_count;
    out.null_count = totals->null_count;
    if (leaf->physical == PHYSICAL_FLOAT || leaf->physical == PHYSICAL_DOUBLE)
        out.nan_count = totals->bounds.nan_count;
    Str min = buffer_str(&totals->bounds.min), max = buffer_str(&totals->bounds.max);
    // The bounds of variants and shapes are not the least and greatest of their bytes.
    if (options->metrics == METRICS_COUNTS || field->type.kind > TYPE_BINARY || !totals->bounds.present ||
        !every_reader_agrees(leaf, min, max))
        return out;
    BoundLimit limit = {SIZE_MAX, options->metrics == METRICS_FULL ? SIZE_MAX : options->truncate_length};
    g_autofree uint8_t *scratch = g_malloc(bounds_shorten_lower(leaf, max, limit).size + 4);
    out.lower_bound = serialise(arena, leaf, if_readable(leaf, bounds_shorten_lower(leaf, min, limit)));
    out.upper_bound =
        serialise(arena, leaf, if_readable(leaf, bounds_shorten_upper(leaf, max, limit, scratch)));
    return out;
}

void leaf_totals_describe(const LeafTotals *totals, Arena *arena, const Layout *layout,
                          const WriteOptions *options, FileMetrics *out) {
    ColumnMetrics *columns = ARENA_NEW(arena, ColumnMetrics, layout->leaf_count);
    size_t count = 0;
    for (size_t i = 0; i < layout->leaf_count; i++) {
        const LayoutNode *parent = layout->leaves[i].node->parent;
        if (layout_node_is_variant(parent) && i != parent->first_leaf)
            columns[count - 1].size_bytes += totals[i].size_bytes;
        else
            columns[count++] = metrics_of(&totals[i], arena, &layout->leaves[i], &options->leaves[i]);
    }
    out->columns.items = columns;
    out->columns.count = out->columns.capacity = count;
}
