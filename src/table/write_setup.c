#include "table/write_setup.h"

#include "base/json.h"
#include "format/data_writer.h"
#include "format/metadata_columns.h"
#include "format/sort_order.h"

#include <stdlib.h>

#define METRICS_PREFIX "write.metadata.metrics."

static bool keeps_order(const Transform *transform) {
    return transform->kind != TRANSFORM_BUCKET && transform->kind != TRANSFORM_VOID &&
           transform->kind != TRANSFORM_UNKNOWN;
}

// As in Java, the columns of the sort order have bounds even where the others have none, unless they have a
// mode of their own. Without those, sorting would let readers skip nothing.
static const json_t *with_bounds_for_order(Arena *arena, const Metadata *metadata) {
    char *mode = g_strstrip(arena_strdup(arena, metadata_property(metadata, METRICS_PREFIX "default") ?: ""));
    if (*mode && g_ascii_strcasecmp(mode, "none") != 0 && g_ascii_strcasecmp(mode, "counts") != 0)
        return metadata->properties;
    json_t *properties = json_in_arena(arena, json_copy((json_t *)metadata->properties));
    SortOrder order = sort_order_declared(arena, metadata);
    for (size_t i = 0; i < order.field_count; i++) {
        const SchemaColumn *column = schema_find_id(metadata->schema, order.fields[i].source_id);
        if (!column || !keeps_order(&order.fields[i].transform))
            continue;
        const char *key = arena_printf(arena, METRICS_PREFIX "column.%s", column->path);
        if (!json_object_get(properties, key))
            json_object_set_new(properties, key, json_string("truncate(16)"));
    }
    return properties;
}

Status write_setup_options(Context *context, Arena *arena, const Metadata *metadata, const Layout *layout,
                           const json_t *schema, WriteOptions *out, Error *err) {
    TRY(write_options_parse(arena, layout, with_bounds_for_order(arena, metadata), out, err));
    write_options_follow_table(context, layout, out);
    char *text = arena_defer(arena, json_dumps(schema, JSON_COMPACT), free);
    out->schema_json = text ? str_of(text) : (Str){0};
    return SINTER_OK;
}

Status write_setup_job(RewriteJob *job, Arena *arena, const Metadata *metadata, const Schema *schema,
                       bool keeps_lineage, Error *err) {
    static const int32_t LINEAGE[] = {FIELD_ID_ROW_ID, FIELD_ID_LAST_UPDATED_SEQUENCE};
    Schema *written = ARENA_NEW(arena, Schema, 1);
    *written = *schema;
    if (keeps_lineage)
        TRY(schema_with_metadata_columns(arena, schema, LINEAGE, G_N_ELEMENTS(LINEAGE), written, err));
    TRY(layout_build(arena, written, &job->layout, err));
    TRY(metadata_name_mapping(metadata, arena, &job->mapping, err));

    WriteOptions *options = ARENA_NEW(arena, WriteOptions, 1);
    job->options = options;
    json_auto_t *json = schema_to_json(schema);
    return write_setup_options(job->context, arena, metadata, job->layout, json, options, err);
}
