// What format version 3 adds to manifests, metadata and schemas.
#include "format/metadata_apply.h"
#include "format/metadata_columns.h"
#include "format/parquet/options.h"
#include "support/check.h"
#include "support/formats.h"
#include "support/manifests.h"

static Error *const err = &(Error){0};
static Arena *arena;
static Budget *budget;

static const PartitionSpec *unpartitioned(void) {
    return spec_of(arena, schema_of(arena, "a int"), "");
}

static ManifestWriter *writer_for(int version, ManifestContent content) {
    ManifestWriter *writer = NULL;
    ASSERT_OK(manifest_writer_new(budget, &(ManifestWriterOptions){version, content, unpartitioned(), 1},
                                  &writer, err));
    return arena_defer(arena, writer, (GDestroyNotify)manifest_writer_free);
}

static ManifestFile *through_list(const ManifestFile *files, size_t count, int64_t first_row_id) {
    g_auto(Buffer) list = {.budget = budget};
    ASSERT_OK(
        manifest_list_encode(&(ManifestListHeader){3, 1, {0}, 9, first_row_id}, files, count, &list, err));
    ManifestFiles back = {0};
    ASSERT_OK(manifest_list_decode(budget, arena, buffer_str(&list), &back, err));
    g_assert_cmpuint(back.count, ==, count);
    return back.items;
}

static ManifestEntry *read_entries(Str avro, const ManifestFile *file) {
    ManifestEntries entries;
    ASSERT_OK(manifest_read_all(budget, arena, avro, file, unpartitioned(), &entries, err));
    return entries.items;
}

static void test_each_attempt_hands_out_its_own_row_ids(void) {
    ManifestFile files[] = {
        {.location = "new", .added_rows = 10, .existing_rows = 5, .deleted_rows = 99},
        {.location = "deletes", .content = MANIFEST_DELETES, .added_rows = 99},
        {.location = "numbered", .added_rows = 99, .first_row_id = {true, 0}},
        {.location = "from before the upgrade", .existing_rows = 7},
    };
    g_assert_cmpint(manifest_list_assigned_rows(files, 4), ==, 22);
    for (int64_t next = 100; next <= 200; next += 100) {
        const ManifestFile *listed = through_list(files, 4, next);
        g_assert_true(listed[0].first_row_id.value == next && listed[3].first_row_id.value == next + 15);
        g_assert_true(!listed[1].first_row_id.present && listed[2].first_row_id.present &&
                      !listed[2].first_row_id.value);
    }
    g_auto(Buffer) list = {.budget = budget};
    ASSERT_FAILS(
        manifest_list_encode(&(ManifestListHeader){3, .first_row_id = INT64_MAX - 21}, files, 4, &list, err),
        SINTER_CORRUPT, "row ids");
}

static void test_row_ids_are_inherited_once_and_then_kept(void) {
    ManifestEntry entry = {.file = {.location = "f", .metrics.record_count = 10}};
    ManifestWriter *old = writer_for(2, MANIFEST_DATA), *carrier = writer_for(3, MANIFEST_DATA);
    ASSERT_OK(manifest_writer_keep(old, &entry, err));
    ASSERT_OK(manifest_writer_delete(old, &entry, err));
    ASSERT_OK(manifest_writer_keep(old, &entry, err));
    Str avro;
    ManifestFile file;
    ASSERT_OK(manifest_writer_finish(old, arena, "old", &avro, &file, err));
    const ManifestEntry *entries = read_entries(avro, through_list(&file, 1, 50));

    ASSERT_OK(manifest_writer_keep(carrier, &entries[2], err));
    ASSERT_OK(manifest_writer_add(carrier, &entry.file, MANIFEST_INHERIT, err));
    ASSERT_OK(manifest_writer_keep(carrier, &entries[0], err));
    ASSERT_OK(manifest_writer_finish(carrier, arena, "new", &avro, &file, err));
    entries = read_entries(avro, through_list(&file, 1, 70));

    g_assert_cmpint(entries[0].file.first_row_id.value, ==, 60);
    g_assert_cmpint(entries[1].file.first_row_id.value, ==, 70);
    g_assert_cmpint(entries[2].file.first_row_id.value, ==, 50);
}

static void test_new_position_deletes_are_vectors(void) {
    DataFile vector = {CONTENT_POSITION_DELETES,
                       FILE_PUFFIN,
                       "d.puffin",
                       .referenced_data_file = "f",
                       .content_offset = {true, 4},
                       .content_size_bytes = {true, 40}};
    DataFile legacy = {CONTENT_POSITION_DELETES, FILE_PARQUET, "d.parquet"}, lost = vector;
    lost.content_offset.present = false;
    ManifestWriter *writer = writer_for(3, MANIFEST_DELETES);
    ASSERT_FAILS(manifest_writer_add(writer_for(2, MANIFEST_DELETES), &vector, 1, err), SINTER_UNSUPPORTED,
                 "version 2");
    ASSERT_FAILS(manifest_writer_add(writer, &legacy, 1, err), SINTER_UNSUPPORTED,
                 "only as deletion vectors");
    ASSERT_FAILS(manifest_writer_add(writer, &lost, 1, err), SINTER_CORRUPT, "offset");
    ASSERT_OK(manifest_writer_add(writer, &vector, MANIFEST_INHERIT, err));
    ASSERT_OK(manifest_writer_keep(writer, &(ManifestEntry){.file = legacy}, err));
    Str avro;
    ManifestFile file;
    ASSERT_OK(manifest_writer_finish(writer, arena, "m", &avro, &file, err));
    const ManifestEntry *entries = read_entries(avro, through_list(&file, 1, 0));
    assert_same_file(unpartitioned(), &entries[0].file, &vector);
    assert_same_file(unpartitioned(), &entries[1].file, &legacy);
}

static void test_partitions_of_an_unknown_transform_stay_apart(void) {
    const Schema *schema = schema_of(arena, "a int; b int");
    ManifestWriter *writer = NULL;
    ASSERT_OK(manifest_writer_new(
        budget, &(ManifestWriterOptions){3, MANIFEST_DATA, spec_of(arena, schema, "bucket[9] a")}, &writer,
        err));
    arena_defer(arena, writer, (GDestroyNotify)manifest_writer_free);
    for (int i = 0; i < 3; i++)
        ASSERT_OK(manifest_writer_add(
            writer, &(DataFile){.location = "f", .partition = &(Value){.integer = i % 2}}, 1, err));
    Str avro;
    ManifestFile file;
    ASSERT_OK(manifest_writer_finish(writer, arena, "m", &avro, &file, err));
    json_auto_t *json = json_loads(
        json_from_quotes(arena, "[{'name': 'p', 'transform': 'bucket[9]', 'source-ids': [1, 2]}]"), 0, NULL);
    PartitionSpec spec;
    ASSERT_OK(partition_spec_from_json(arena, json, schema, schema, 1, &spec, err));
    ASSERT_FAILS(partition_spec_check_writable(&spec, err), SINTER_UNSUPPORTED, "does not know");
    ManifestEntries entries;
    ASSERT_OK(manifest_read_all(budget, arena, avro, &file, &spec, &entries, err));
    g_assert_false(partition_equal(&spec, entries.items[0].file.partition, entries.items[1].file.partition));
    g_assert_true(partition_equal(&spec, entries.items[0].file.partition, entries.items[2].file.partition));
}

// The partition value `text`, written when its column had one type and read now that it has another.
static Status read_partition(const char *then, const char *now, const char *text, const char **out) {
    const PartitionSpec *old = spec_of(arena, schema_of(arena, then), "identity c");
    const PartitionSpec *new = spec_of(arena, schema_of(arena, now), "identity c");
    g_autoptr(ManifestWriter) writer = NULL;
    ASSERT_OK(manifest_writer_new(budget, &(ManifestWriterOptions){3, MANIFEST_DATA, old}, &writer, err));
    Value value = value_of(arena, &old->fields[0].type, text);
    ASSERT_OK(manifest_writer_add(writer, &(DataFile){.location = "f", .partition = &value}, 1, err));
    Str avro;
    ManifestFile file;
    ASSERT_OK(manifest_writer_finish(writer, arena, "m", &avro, &file, err));
    ManifestEntries entries;
    TRY(manifest_read_all(budget, arena, avro, &file, new, &entries, err));
    *out = text_of(arena, &new->fields[0].type, entries.items[0].file.partition);
    return SINTER_OK;
}

static void test_partitions_in_nanoseconds(void) {
    const char *text = NULL;
    ASSERT_OK(read_partition("c timestamptz_ns", "c timestamptz_ns", "1969-12-31 23:59:59.999999999", &text));
    g_assert_cmpstr(text, ==, "1969-12-31T23:59:59.999999999+00:00");
    ASSERT_OK(read_partition("c date", "c timestamp_ns", "2262-04-11", &text));
    g_assert_cmpstr(text, ==, "2262-04-11T00:00:00");
    ASSERT_FAILS(read_partition("c date", "c timestamp_ns", "2262-04-12", &text), SINTER_CORRUPT, "type");
}

static Status add_snapshot(const char *row_ids, int64_t *next_row_id) {
    static const char TABLE[] =
        "{'format-version': 3, 'table-uuid': 'u', 'location': '/t', 'last-sequence-number': 0, "
        "'next-row-id': 40,"
        " 'last-updated-ms': 1, 'last-column-id': 0, 'current-schema-id': 0, 'default-spec-id': 0,"
        " 'schemas': [{'type': 'struct', 'fields': []}], 'partition-specs': [{'spec-id': 0, 'fields': []}]}";
    g_auto(Buffer) text = {.budget = budget};
    ASSERT_OK(buffer_append(&text, json_from_quotes(arena, TABLE), strlen(TABLE), err));
    g_autoptr(Metadata) base = NULL, next = NULL;
    ASSERT_OK(metadata_parse("/t/metadata/v1.metadata.json", &text, &base, err));
    const char *update =
        arena_printf(arena,
                     "[{'action': 'add-snapshot', 'snapshot': {'snapshot-id': 5, 'sequence-number': 1,"
                     " 'timestamp-ms': 2, 'manifest-list': 'l', %s}}]",
                     row_ids);
    json_auto_t *updates = json_loads(json_from_quotes(arena, update), 0, NULL);
    TRY(metadata_apply(base, &(Commit){.updates = updates}, &(ApplyOptions){budget}, &next, err));
    *next_row_id = next->next_row_id;
    return SINTER_OK;
}

static void test_a_row_id_is_never_taken_twice(void) {
    int64_t next = 0;
    ASSERT_OK(add_snapshot("'first-row-id': 40, 'added-rows': 2", &next));
    g_assert_cmpint(next, ==, 42);
    ASSERT_FAILS(add_snapshot("'first-row-id': 39, 'added-rows': 2", &next), SINTER_CONFLICT, "row id 39");
    ASSERT_FAILS(add_snapshot("'first-row-id': 40, 'added-rows': -1", &next), SINTER_INVALID, "added-rows");
    ASSERT_FAILS(add_snapshot("'added-rows': 2", &next), SINTER_INVALID, "first-row-id");
}

static void test_spatial_types_in_every_spelling(void) {
    static const char *const CASES[][3] = {
        {"geometry"},
        {"GEOMETRY ( srid:4326 ) ", "srid:4326"},
        {"geometry('EPSG:3857')", "EPSG:3857"},
        {"geography(OGC:CRS84)", "OGC:CRS84"},
        {"Geography(\"srid:4269\" ,Karney)", "srid:4269", "Karney"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        Type type = type_named(arena, CASES[i][0]);
        g_assert_cmpstr(type.crs, ==, CASES[i][1]);
        g_assert_cmpstr(type.edges, ==, CASES[i][2]);
    }
    ASSERT_FAILS(type_parse(arena, "geography(a), b", &(Type){0}, err), SINTER_CORRUPT, "should look like");
    ASSERT_FAILS(layout_build(arena, schema_of(arena, "g geography(a, bent)"), &(const Layout *){0}, err),
                 SINTER_UNSUPPORTED, "bent");
}

static Status parse_default(const char *type, const char *value) {
    const char *text = arena_printf(
        arena, "{'type': 'struct', 'fields': [{'id': 1, 'name': 'c', 'type': %s, 'initial-default': %s}]}",
        type, value);
    return schema_parse(arena, json_from_quotes(arena, text), &(Schema){0}, err);
}

static void test_defaults_that_cannot_be_are_refused(void) {
    static const char LIST[] = "{'type': 'list', 'element-id': 2, 'element': 'int'}";
    ASSERT_FAILS(parse_default("'geometry'", "'POINT (1 2)'"), SINTER_CORRUPT, "only default to null");
    ASSERT_FAILS(parse_default(LIST, "{}"), SINTER_CORRUPT, "not a list");
    ASSERT_FAILS(parse_default("{'type': 'map', 'key-id': 2, 'key': 'int', 'value-id': 3, 'value': 'int'}",
                               "{'keys': [1], 'values': []}"),
                 SINTER_CORRUPT, "as many");
    g_autoptr(GString) many = g_string_new("[0");
    for (int i = 0; i < DEFAULT_MAX_VALUES; i++)
        g_string_append(many, ",0");
    ASSERT_FAILS(parse_default(LIST, g_string_append_c(many, ']')->str), SINTER_UNSUPPORTED, "more than");
}

static void test_lineage_columns_take_no_name_and_no_metrics_from_the_table(void) {
    const int32_t ids[] = {FIELD_ID_ROW_ID, FIELD_ID_LAST_UPDATED_SEQUENCE};
    Schema schema;
    const Layout *layout = NULL;
    ASSERT_OK(schema_with_metadata_columns(arena, schema_of(arena, "_row_id int; v variant"), ids, 2, &schema,
                                           err));
    ASSERT_OK(layout_build(arena, &schema, &layout, err));
    g_assert_cmpstr(layout->leaves[3].name, ==, "_row_id_");
    g_assert_true(layout->leaves[3].max_def == 1 && layout->leaves[3].physical == PHYSICAL_INT64);
    for (int limit = 1; limit <= 2; limit++) {
        json_auto_t *properties =
            json_pack("{ss}", "write.metadata.metrics.max-inferred-column-defaults", limit == 1 ? "1" : "2");
        WriteOptions options;
        ASSERT_OK(write_options_parse(arena, layout, properties, &options, err));
        g_assert_true(options.leaves[0].metrics == METRICS_TRUNCATE);
        g_assert_true((options.leaves[1].metrics == METRICS_NONE) == (limit == 1));
        g_assert_true((options.leaves[4].metrics == METRICS_NONE) == (limit == 1));
    }
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_autoptr(Budget) owned_budget = budget = budget_new(64 << 20);
    g_autoptr(Arena) owned_arena = arena = arena_new();
    g_test_add_func("/v3/row-ids/attempts", test_each_attempt_hands_out_its_own_row_ids);
    g_test_add_func("/v3/row-ids/carried", test_row_ids_are_inherited_once_and_then_kept);
    g_test_add_func("/v3/row-ids/metadata", test_a_row_id_is_never_taken_twice);
    g_test_add_func("/v3/vectors", test_new_position_deletes_are_vectors);
    g_test_add_func("/v3/unknown-transform", test_partitions_of_an_unknown_transform_stay_apart);
    g_test_add_func("/v3/nanosecond-partitions", test_partitions_in_nanoseconds);
    g_test_add_func("/v3/spatial-types", test_spatial_types_in_every_spelling);
    g_test_add_func("/v3/defaults", test_defaults_that_cannot_be_are_refused);
    g_test_add_func("/v3/lineage-columns", test_lineage_columns_take_no_name_and_no_metrics_from_the_table);
    return g_test_run();
}
