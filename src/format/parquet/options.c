#include "format/parquet/options.h"

#include "base/json.h"
#include "format/metadata_columns.h"
#include "format/write_properties.h"

#include <stdlib.h>

enum {
    KB = 1024,
    MB = 1024 * KB,
    DEFAULT_TRUNCATE_LENGTH = 16,
    DEFAULT_INFERRED_COLUMNS = 100,
    LARGEST_PAGE_BYTES = 1024 * MB
};

static MUST_USE Status read_size(PropertyReader *properties, const char *key, size_t *out, Error *err) {
    int64_t value = (int64_t)*out;
    TRY(property_read_integer(properties, key, "", 1, INT64_MAX, &value, err));
    *out = (size_t)MIN(value, LARGEST_PAGE_BYTES);
    return SINTER_OK;
}

static MUST_USE Status read_metrics(PropertyReader *properties, const char *prefix, const char *column,
                                    LeafOptions *out, Error *err) {
    static const char *const names[] = {
        [METRICS_NONE] = "none", [METRICS_COUNTS] = "counts", [METRICS_FULL] = "full"};
    if (!property_find(properties, prefix, column))
        return SINTER_OK;
    for (size_t mode = 0; mode < G_N_ELEMENTS(names); mode++)
        if (names[mode] && property_is(properties, names[mode])) {
            out->metrics = (MetricsMode)mode;
            return SINTER_OK;
        }
    const char opening[] = "truncate(";
    if (g_ascii_strncasecmp(properties->text, opening, strlen(opening)) == 0) {
        char *end = NULL;
        gint64 length = g_ascii_strtoll(properties->text + strlen(opening), &end, 10);
        out->metrics = METRICS_TRUNCATE;
        out->truncate_length = (size_t)length;
        if (length > 0 && strcmp(g_strchug(end), ")") == 0)
            return SINTER_OK;
    }
    return property_refuse(properties, "none, counts, full or truncate(LENGTH)", err);
}

static MUST_USE Status read_codec(PropertyReader *properties, WriteOptions *out, Error *err) {
    static const struct {
        const char *name;
        Codec codec;
        int least_level, most_level;
    } codecs[] = {
        {"gzip", CODEC_GZIP, -1, 9}, // Java's default for a table that names none
        {"zstd", CODEC_ZSTD, -(1 << 17), 22},
        {"brotli", CODEC_BROTLI, 0, 11},
        {"snappy", CODEC_SNAPPY},
        {"lz4", CODEC_LZ4_RAW}, // readers disagree on the framing of Parquet's LZ4
        {"lz4_raw", CODEC_LZ4_RAW},
        {"uncompressed", CODEC_NONE},
        {"none", CODEC_NONE},
    };
    size_t i = 0;
    out->codec_is_stated = property_find(properties, "write.parquet.compression-codec", "");
    if (out->codec_is_stated)
        while (!property_is(properties, codecs[i].name))
            if (++i == G_N_ELEMENTS(codecs))
                return property_refuse(properties, "zstd, gzip, snappy, brotli, lz4, lz4_raw or uncompressed",
                                       err);
    int64_t level = CODEC_DEFAULT_LEVEL;
    if (codecs[i].most_level)
        TRY(property_read_integer(properties, "write.parquet.compression-level", "", codecs[i].least_level,
                                  codecs[i].most_level, &level, err));
    out->codec = codecs[i].codec;
    out->level = (int)level;
    return SINTER_OK;
}

static MUST_USE Status read_leaf(PropertyReader *properties, const char *name, LeafOptions *out, Error *err) {
    TRY(read_metrics(properties, "write.metadata.metrics.column.", name, out, err));
    TRY(property_read_boolean(properties, "write.parquet.stats-enabled.column.", name, &out->statistics,
                              err));
    TRY(property_read_boolean(properties, "write.parquet.dict-encoding-enabled.column.", name,
                              &out->dictionary, err));
    TRY(property_read_boolean(properties, "write.parquet.bloom-filter-enabled.column.", name,
                              &out->bloom_filter, err));
    TRY(property_read_integer(properties, "write.parquet.bloom-filter-ndv.column.", name, 1, INT64_MAX,
                              &out->bloom_ndv, err));
    if (property_find(properties, "write.parquet.bloom-filter-fpp.column.", name)) {
        char *end = NULL;
        out->bloom_fpp = g_ascii_strtod(properties->text, &end);
        if (*end || !(out->bloom_fpp > 0 && out->bloom_fpp < 1))
            return property_refuse(properties, "a probability between 0 and 1", err);
    }
    return SINTER_OK;
}

// Columns past the limit get no metrics unless asked to. A struct's own columns come before deeper ones.
// Row lineage is not counted, and has metrics only if every column does.
static void infer_metrics(const LayoutNode *node, int64_t *left, LeafOptions *leaves) {
    for (size_t i = 0; i < node->child_count; i++) {
        const LayoutNode *child = &node->children[i];
        if (!type_is_nested(&child->field->type) && !field_is_lineage(child->field) && (*left)-- <= 0 &&
            child->leaf_count)
            leaves[child->first_leaf].metrics = METRICS_NONE;
    }
    for (size_t i = 0; i < node->child_count; i++)
        if (type_is_nested(&node->children[i].field->type))
            infer_metrics(&node->children[i], left, leaves);
    for (size_t i = 0; *left < 0 && i < node->child_count; i++)
        if (field_is_lineage(node->children[i].field) && node->children[i].leaf_count)
            leaves[node->children[i].first_leaf].metrics = METRICS_NONE;
}

static MUST_USE Status read_leaves(PropertyReader *properties, const Layout *layout, WriteOptions *out,
                                   Error *err) {
    LeafOptions defaults = {.metrics = METRICS_TRUNCATE,
                            .truncate_length = DEFAULT_TRUNCATE_LENGTH,
                            .statistics = true,
                            .dictionary = true,
                            .bloom_fpp = 0.01};
    TRY(read_metrics(properties, "write.metadata.metrics.default", "", &defaults, err));
    TRY(property_read_boolean(properties, "parquet.enable.dictionary", "", &defaults.dictionary, err));
    LeafOptions *leaves = ARENA_NEW(properties->arena, LeafOptions, layout->leaf_count);
    for (size_t i = 0; i < layout->leaf_count; i++)
        leaves[i] = defaults;

    int64_t inferred = -1;
    TRY(property_read_integer(properties, "write.metadata.metrics.max-inferred-column-defaults", "",
                              INT32_MIN, INT32_MAX, &inferred, err));
    inferred = inferred < 0 ? DEFAULT_INFERRED_COLUMNS : inferred; // as Java takes a negative one
    if (!property_find(properties, "write.metadata.metrics.default", ""))
        infer_metrics(&layout->root, &inferred, leaves);
    for (size_t i = 0; i < layout->leaf_count; i++)
        TRY(read_leaf(properties, layout->leaves[i].name, &leaves[i], err));
    out->leaves = leaves;
    return SINTER_OK;
}

// Iceberg's schemas allow it, but none of its file formats does, and readers refuse the whole file.
static MUST_USE Status check_scales(const Layout *layout, Error *err) {
    for (const Leaf *leaf = layout->leaves; leaf < layout->leaves + layout->leaf_count; leaf++)
        if (leaf->field->type.scale > leaf->field->type.precision)
            return FAIL(err, SINTER_UNSUPPORTED,
                        "column %s is %s, and a file cannot hold a decimal whose scale exceeds its precision",
                        leaf->name, leaf->field->type.name);
    return SINTER_OK;
}

Status write_options_parse(Arena *arena, const Layout *layout, const json_t *json, WriteOptions *out,
                           Error *err) {
    PropertyReader properties = {.arena = arena, .json = json};
    *out = (WriteOptions){.row_group_bytes = (int64_t)128 * MB,
                          .page_bytes = MB,
                          .page_rows = 20000,
                          .dictionary_bytes = (size_t)2 * MB,
                          .bloom_max_bytes = MB,
                          .properties = json ? json_in_arena(arena, json_incref((json_t *)json)) : NULL};
    TRY(check_scales(layout, err));
    TRY(read_codec(&properties, out, err));
    TRY(property_read_integer(&properties, "write.parquet.row-group-size-bytes", "", 1, INT64_MAX,
                              &out->row_group_bytes, err));
    TRY(property_read_integer(&properties, "write.parquet.row-group-limit", "", 1, INT64_MAX,
                              &out->row_group_rows, err));
    TRY(read_size(&properties, "write.parquet.page-size-bytes", &out->page_bytes, err));
    TRY(read_size(&properties, "write.parquet.page-row-limit", &out->page_rows, err));
    TRY(read_size(&properties, "write.parquet.dict-size-bytes", &out->dictionary_bytes, err));
    TRY(read_size(&properties, "write.parquet.bloom-filter-max-bytes", &out->bloom_max_bytes, err));
    out->page_limits_are_strict = property_find(&properties, "write.parquet.page-size-bytes", "") ||
                                  property_find(&properties, "write.parquet.page-row-limit", "");
    return read_leaves(&properties, layout, out, err);
}
