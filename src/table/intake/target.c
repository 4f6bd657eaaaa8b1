#include "table/intake/target.h"

#include "base/json.h"
#include "format/calendar.h"
#include "format/data_writer.h"
#include "table/in_arena.h"
#include "table/write_setup.h"

#define DEFAULT_FILE_SIZE_BYTES ((int64_t)512 * 1024 * 1024)

json_t *target_current_schema(Arena *arena, const Metadata *metadata) {
    const json_t *schemas = json_object_get(metadata->tree, "schemas");
    const json_t *found = json_object_get(metadata->tree, "schema"); // version 1 may have no other
    for (size_t i = 0; i < json_array_size(schemas); i++)
        if (json_number_at(json_array_get(schemas, i), "schema-id") == metadata->schema->id)
            found = json_array_get(schemas, i);
    return json_in_arena(arena, found ? json_deep_copy(found) : schema_to_json(metadata->schema));
}

static void prefer_write_defaults(json_t *type) {
    static const char *const PARTS[] = {"element", "key", "value"};
    const json_t *fields = json_object_get(type, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++) {
        json_t *field = json_array_get(fields, i);
        json_object_set(field, "initial-default", json_object_get(field, "write-default") ?: json_null());
        prefer_write_defaults(json_object_get(field, "type"));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(PARTS) && json_is_object(type); i++)
        prefer_write_defaults(json_object_get(type, PARTS[i]));
}

// The end of this millisecond, so that the rows beat any that a finer clock has stamped before them.
static void default_to_now(Context *context, json_t *schema, const Field *column) {
    const json_t *fields = json_object_get(schema, "fields");
    if (!column || !type_is_timestamp(&column->type))
        return;
    Value now = {.integer =
                     (context_now_ms(context) + 1) * (type_ticks_per_second(&column->type) / 1000) - 1};
    for (size_t i = 0; i < json_array_size(fields); i++)
        if (json_number_at(json_array_get(fields, i), "id") == column->id)
            json_object_set_new(json_array_get(fields, i), "initial-default",
                                value_to_json(&column->type, &now));
}

static MUST_USE Status build_layout(Context *context, Arena *arena, const Contract *contract, Target *target,
                                    Error *err) {
    json_auto_t *filling = json_deep_copy(target->schema_json);
    prefer_write_defaults(filling);
    default_to_now(context, filling, contract->ingest_time);
    Schema *schema = ARENA_NEW(arena, Schema, 1);
    TRY(schema_from_json(arena, filling, schema, err));
    TRY(layout_build(arena, schema, &target->layout, err));
    if (target->layout->leaf_count == 0)
        return FAIL(err, SINTER_UNSUPPORTED, "the table has no columns, which Parquet cannot store");
    return SINTER_OK;
}

static SortField ascending(const Field *field) {
    return (SortField){field->id, transform_parse("identity"), .nulls_first = true};
}

// Whether `declared` is `order` but for the place of nulls.
static bool has_same_columns(const SortOrder *declared, const SortOrder *order) {
    bool is_same = declared->field_count == order->field_count;
    for (size_t i = 0; is_same && i < order->field_count; i++) {
        const SortField *field = &declared->fields[i];
        is_same = field->source_id == order->fields[i].source_id &&
                  field->transform.kind == TRANSFORM_IDENTITY && !field->descending;
    }
    return is_same;
}

static SortOrder order_of_series(Arena *arena, const Metadata *metadata, const Contract *contract) {
    SortOrder declared = sort_order_declared(arena, metadata);
    SortField *fields = ARENA_NEW(arena, SortField, contract->series_key.count + 2);
    SortOrder order = {.fields = fields};
    for (size_t i = 0; i < contract->series_key.count; i++)
        fields[order.field_count++] = ascending(contract->series_key.items[i]);
    fields[order.field_count++] = ascending(contract->time);
    if (contract->ingest_time && !has_same_columns(&declared, &order))
        fields[order.field_count++] = ascending(contract->ingest_time);
    return has_same_columns(&declared, &order) ? declared : sort_order_match(arena, metadata, order);
}

static SortOrder choose_order(Context *context, Arena *arena, const Metadata *metadata,
                              const Contract *contract) {
    SortOrder order = contract->origin == CONTRACT_NONE ? sort_order_declared(arena, metadata)
                                                        : order_of_series(arena, metadata, contract);
    Error error;
    if (sort_order_check(&order, metadata->schema, &error) == SINTER_OK)
        return order;
    context_warn(context, "the new rows are left unsorted: %s", error.message);
    return (SortOrder){0};
}

static MUST_USE Status choose_options(Context *context, Arena *arena, const Metadata *metadata,
                                      Target *target, Error *err) {
    WriteOptions *options = &target->options;
    TRY(write_setup_options(context, arena, metadata, target->layout, target->schema_json, options, err));
    // Java has named a codec in every new table for years, and PyIceberg takes none to mean this one.
    if (!options->codec_is_stated)
        options->codec = CODEC_ZSTD;
    options->codec_is_stated = true;
    target->file_size_bytes = DEFAULT_FILE_SIZE_BYTES;
    return metadata_property_int(metadata, "write.target-file-size-bytes", 1, &target->file_size_bytes, err);
}

Status target_build(Context *context, Arena *arena, Metadata *metadata, const json_t *schema_json,
                    const Target **out, Error *err) {
    metadata_in_arena(arena, metadata_ref(metadata));
    Target *target = ARENA_NEW(arena, Target, 1);
    *target = (Target){schema_json, .spec = metadata->spec};
    Contract contract;
    TRY(contract_read(metadata, arena, &contract, err));
    TRY(partition_spec_check_writable(target->spec, err));
    TRY(build_layout(context, arena, &contract, target, err));
    target->order = choose_order(context, arena, metadata, &contract);
    TRY(key_format_build(arena, target->layout, target->spec, &target->order, &target->keys, err));
    TRY(choose_options(context, arena, metadata, target, err));
    target->contract = contract;
    target->scatters_repeats = contract.dedup && !contract_decides_partition(&contract, target->spec);
    *out = target;
    return SINTER_OK;
}

Status target_with_format(Context *context, Arena *arena, FileFormat format, const Target **target,
                          Error *err) {
    Target *copy = ARENA_NEW(arena, Target, 1);
    *copy = **target;
    TRY(write_options_set_format(context, copy->layout, format, &copy->options, err));
    *target = copy;
    return SINTER_OK;
}
