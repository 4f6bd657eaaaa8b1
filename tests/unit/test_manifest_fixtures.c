// The manifests and manifest lists of other engines' tables.
#include "format/avro/container.h"
#include "format/metadata.h"
#include "format/prune.h"
#include "support/check.h"
#include "support/formats.h"
#include "support/manifests.h"

static Error *const err = &(Error){0};

typedef struct {
    Arena *arena;
    Budget *budget;
    const json_t *index; // this table's item
    const char *folder;  // its metadata folder
    const Metadata *metadata;
} Fixture;

// Tables have been moved here from elsewhere, so only the file's name counts.
static Str read_file(const Fixture *fixture, const char *location) {
    g_autofree char *name = g_path_get_basename(location);
    char *bytes = NULL;
    size_t size = 0;
    if (!g_file_get_contents(arena_printf(fixture->arena, "%s/%s", fixture->folder, name), &bytes, &size,
                             NULL))
        g_error("cannot read %s in %s", name, fixture->folder);
    return (Str){arena_defer(fixture->arena, bytes, g_free), size};
}

static void for_each_table(void (*check)(const Fixture *)) {
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Budget) budget = budget_new(256 << 20);
    const char *root = check_fixture_path(arena, "tables");
    if (!root)
        return;
    json_auto_t *index = json_load_file(arena_printf(arena, "%s/index.json", root), 0, NULL);
    g_assert_cmpuint(json_array_size(index), >, 0);
    for (size_t i = 0; i < json_array_size(index); i++) {
        Fixture fixture = {arena, budget, json_array_get(index, i)};
        const char *name = json_string_value(json_object_get(fixture.index, "name"));
        const char *file = json_string_value(json_object_get(fixture.index, "metadata"));
        g_test_message("%s", name);
        fixture.folder = arena_printf(arena, "%s/%s/metadata", root, name);
        Str text = read_file(&fixture, file);
        // One table was edited by hand to have a snapshot id that is not a long.
        for (char *id; (id = strstr((char *)text.data, ": 9876543210123456789"));)
            id[2] = '1';
        g_auto(Buffer) bytes = {.budget = budget};
        g_autoptr(Metadata) metadata = NULL;
        ASSERT_OK(buffer_append(&bytes, text.data, text.size, err));
        ASSERT_OK(metadata_parse(file, &bytes, &metadata, err));
        fixture.metadata = metadata;
        check(&fixture);
    }
}

static ManifestEntries read_entries(const Fixture *fixture, const ManifestFile *manifest) {
    const PartitionSpec *spec = metadata_spec(fixture->metadata, manifest->spec_id);
    g_assert_nonnull(spec);
    ManifestEntries entries;
    ASSERT_OK(manifest_read_all(fixture->budget, fixture->arena, read_file(fixture, manifest->location),
                                manifest, spec, &entries, err));
    return entries;
}

static ManifestFiles current_manifests(const Fixture *fixture) {
    const Snapshot *head = NULL;
    ASSERT_OK(metadata_head(fixture->metadata, NULL, &head, err));
    ManifestFiles manifests = {0};
    if (head->manifest_list)
        ASSERT_OK(manifest_list_decode(fixture->budget, fixture->arena,
                                       read_file(fixture, head->manifest_list), &manifests, err));
    const json_t *named = json_object_get(snapshot_json(fixture->arena, head), "manifests");
    for (size_t i = 0; !head->manifest_list && i < json_array_size(named); i++) {
        const char *location = json_string_value(json_array_get(named, i));
        ManifestFile manifest;
        ASSERT_OK(manifest_file_inline(fixture->arena, location, read_file(fixture, location), head->id,
                                       &manifest, err));
        VEC_PUSH(fixture->arena, &manifests, manifest);
    }
    return manifests;
}

static void check_live_files(const Fixture *fixture) {
    ManifestFiles manifests = current_manifests(fixture);
    json_int_t live[2] = {0};
    for (size_t m = 0; m < manifests.count; m++) {
        const ManifestFile *manifest = &manifests.items[m];
        ManifestEntries entries = read_entries(fixture, manifest);
        for (size_t i = 0; i < entries.count; i++)
            live[manifest->content] += entries.items[i].status != ENTRY_DELETED;
        ManifestWriterOptions options = {fixture->metadata->format_version, manifest->content,
                                         metadata_spec(fixture->metadata, manifest->spec_id)};
        ASSERT_OK(manifest_check_carried(fixture->budget, &options, entries, err));
    }
    g_assert_cmpint(live[MANIFEST_DATA], ==,
                    json_integer_value(json_object_get(fixture->index, "data_files")));
    g_assert_cmpint(live[MANIFEST_DELETES], ==,
                    json_integer_value(json_object_get(fixture->index, "delete_files")));
}

static void test_live_files_are_found_and_survive_being_carried(void) {
    for_each_table(check_live_files);
}

static void check_every_file(const Fixture *fixture) {
    g_autoptr(GDir) folder = g_dir_open(fixture->folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));) {
        if (!g_str_has_suffix(name, ".avro"))
            continue;
        Str avro = read_file(fixture, name);
        AvroHeader header;
        ASSERT_OK(avro_header_parse(avro, &header, err));
        if (strstr(arena_text(fixture->arena, header.schema), "manifest_path")) {
            ASSERT_OK(manifest_list_decode(fixture->budget, fixture->arena, avro, &(ManifestFiles){0}, err));
            continue;
        }
        if (g_str_has_prefix(name, "dremio-partitionStats"))
            continue;
        ManifestFile manifest;
        ASSERT_OK(manifest_file_inline(fixture->arena, name, avro, 1, &manifest, err));
        // Only its list is sure to say which kind of manifest this is.
        if (manifest_read_all(fixture->budget, fixture->arena, avro, &manifest,
                              metadata_spec(fixture->metadata, manifest.spec_id), &(ManifestEntries){0},
                              err) != SINTER_OK)
            manifest.content = MANIFEST_DELETES;
        g_assert_cmpuint(read_entries(fixture, &manifest).count, >, 0);
    }
}

static void test_every_manifest_and_list_can_be_read(void) {
    for_each_table(check_every_file);
}

// A lower bound of a number or a time is a value in the file, so asking for it must find the file.
static void check_found_by_bound(const Fixture *fixture, const ManifestFile *manifest, const DataFile *file,
                                 const ColumnMetrics *metrics) {
    Arena *arena = fixture->arena;
    const SchemaColumn *column = schema_find_id(fixture->metadata->schema, metrics->field_id);
    Value least;
    if (!column || column->parent || value_member(&column->field->type) == VALUE_BYTES ||
        !value_from_bytes(&column->field->type, metrics->lower_bound, &least))
        return;
    const char *text =
        arena_printf(arena, "`%s` = '%s'", column->path, text_of(arena, &column->field->type, &least));
    const Filter *filter = NULL;
    ASSERT_OK(filter_parse(arena, fixture->metadata->schema, text, &filter, err));
    const Pruner *pruner = pruner_new(arena, filter, metadata_spec(fixture->metadata, manifest->spec_id));
    if (!pruner_keeps_manifest(pruner, manifest) || !pruner_keeps_file(pruner, file))
        g_error("%s rules out %s", text, file->location);
}

static void check_pruning(const Fixture *fixture) {
    ManifestFiles manifests = current_manifests(fixture);
    for (size_t m = 0; m < manifests.count; m++) {
        ManifestEntries entries = read_entries(fixture, &manifests.items[m]);
        for (size_t i = 0; i < entries.count; i++) {
            const DataFile *file = &entries.items[i].file;
            for (size_t c = 0; file->content == CONTENT_DATA && c < file->metrics.columns.count; c++)
                check_found_by_bound(fixture, &manifests.items[m], file, &file->metrics.columns.items[c]);
        }
    }
}

static void test_pruning_agrees_with_other_engines_partitions(void) {
    for_each_table(check_pruning);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/manifest_fixtures/live_files_are_found_and_survive_being_carried",
                    test_live_files_are_found_and_survive_being_carried);
    g_test_add_func("/manifest_fixtures/every_manifest_and_list_can_be_read",
                    test_every_manifest_and_list_can_be_read);
    g_test_add_func("/manifest_fixtures/pruning_agrees_with_other_engines_partitions",
                    test_pruning_agrees_with_other_engines_partitions);
    return g_test_run();
}
