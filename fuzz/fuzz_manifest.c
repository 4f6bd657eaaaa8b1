// Avro files, as manifests and as manifest lists. Entries that can be read and written come back the same.
#include "format/prune.h"
#include "support/check.h"
#include "support/formats.h"
#include "support/manifests.h"

static void try_manifest(Budget *budget, Arena *arena, Str avro, const Pruner *pruner,
                         const ManifestWriterOptions *options, Error *err) {
    ManifestFile file;
    if (manifest_file_inline(arena, "m", avro, 1, &file, err) != SINTER_OK)
        return;
    file.content = options->content;
    file.sequence_number = 5;
    ManifestEntries entries;
    if (manifest_read_all(budget, arena, avro, &file, options->spec, &entries, err) != SINTER_OK)
        return;
    for (size_t i = 0; i < entries.count; i++) {
        pruner_keeps_file(pruner, &entries.items[i].file);
        partition_path(arena, options->spec, entries.items[i].file.partition);
    }
    G_GNUC_UNUSED Status may_be_refused = manifest_check_carried(budget, options, entries, err);
    g_autoptr(ManifestReader) reader = manifest_reader_new(budget);
    ASSERT_OK(manifest_recount(reader, avro, options->spec, &file, err)); // which skips the metrics
    g_assert_cmpint(file.added_files + file.existing_files + file.deleted_files, ==, (int64_t)entries.count);
}

static void try_list(Budget *budget, Arena *arena, Str avro, const Pruner *pruner, Error *err) {
    ManifestFiles files = {0}, back = {0};
    if (manifest_list_decode(budget, arena, avro, &files, err) != SINTER_OK)
        return;
    for (size_t i = 0; i < files.count; i++)
        pruner_keeps_manifest(pruner, &files.items[i]);
    g_auto(Buffer) again = {.budget = budget};
    if (manifest_list_encode(&(ManifestListHeader){2 + (int)(avro.size % 2)}, files.items, files.count,
                             &again, err) != SINTER_OK)
        return;
    ASSERT_OK(manifest_list_decode(budget, arena, buffer_str(&again), &back, err));
    g_assert_cmpuint(back.count, ==, files.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(Budget) budget = budget_new(32 << 20);
    g_autoptr(Arena) arena = arena_new();
    Error *err = &(Error){0};
    const Schema *schema = schema_of(arena, "at timestamp; price decimal(9, 2); name string; id long");
    const PartitionSpec *spec =
        spec_of(arena, schema, "month at; truncate[5] price; identity name; truncate[3] id");
    const Filter *filter = NULL;
    ASSERT_OK(filter_parse(arena, schema, "at < '1900-01-01' or price = 7 or name like 'z%' or id = 9",
                           &filter, err));
    const Pruner *pruner = pruner_new(arena, filter, spec);
    for (ManifestContent content = MANIFEST_DATA; content <= MANIFEST_DELETES; content++)
        try_manifest(budget, arena, (Str){data, size}, pruner,
                     &(ManifestWriterOptions){2 + (int)(size % 2), content, spec, 1}, err);
    try_list(budget, arena, (Str){data, size}, pruner, err);
    return 0;
}
