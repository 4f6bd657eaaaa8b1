#include "support/test_table.h"

#include "format/parquet/source.h"
#include "support/check.h"

static Error error, *const err = &error;

static const TableName NAME = {"db", "t"};

static int64_t now_ms(void *user) {
    return ((TestTable *)user)->now_ms;
}

static void sleep_ms(void *user, int64_t duration_ms) {
    ((TestTable *)user)->now_ms += duration_ms;
}

static Catalog *open_catalog(TestTable *table, Client *client, TestTableOptions options, const char *folder) {
    bool is_us = client == &table->us;
    client->context = context_new((ContextOptions){.threads = is_us ? MAX(options.threads, 1) : 1,
                                                   .memory_bytes = is_us ? options.memory_bytes : 0,
                                                   .seed = is_us ? 1 : 2,
                                                   .user = table,
                                                   .now_ms = now_ms,
                                                   .sleep_ms = sleep_ms});
    g_autoptr(Store) store = memory_store_new(table->disk, &client->faults);
    CatalogOptions where = {.uri = folder, .warehouse = "mem://bucket", .create = true, .store = store};
    Catalog *catalog = NULL;
    if (folder)
        ASSERT_OK(catalog_open(client->context, &where, &catalog, err));
    else
        ASSERT_OK(catalog_open_location(client->context, &where, "mem://bucket/db/t", &catalog, err));
    return catalog;
}

static void client_clear(void *data) {
    Client *client = data;
    table_free(client->table);
    g_assert_cmpuint(budget_used_bytes(client->context->budget), ==, 0);
    context_free(client->context);
}

TestTable *test_table_new(TestTableOptions options) {
    Arena *arena = arena_new();
    TestTable *table = ARENA_NEW(arena, TestTable, 1);
    table->arena = arena;
    table->disk = memory_disk_new(arena);
    table->now_ms = 1700000000000;
    const char *folder = options.in_sql_catalog ? check_temporary_folder(arena) : NULL;
    json_auto_t *schema =
        json_pack("{ss s[{si ss sb ss} {si ss sb ss} {si ss sb ss}]}", "type", "struct", "fields", //
                  "id", 1, "name", "id", "required", true, "type", "long",                         //
                  "id", 2, "name", "part", "required", true, "type", "int",                        //
                  "id", 3, "name", "noise", "required", true, "type", "long");
    json_auto_t *spec = json_pack("[{si ss ss}]", "source-id", 2, "name", "part", "transform", "identity");
    json_auto_t *properties = json_pack("{ss}", "write.parquet.compression-codec", "zstd");
    g_autoptr(Catalog) theirs = open_catalog(table, &table->rival, options, folder);
    ASSERT_OK(table_create(theirs, NAME, &(TableDefinition){schema, spec, properties, options.format_version},
                           &table->rival.table, err));
    g_autoptr(Catalog) inner = open_catalog(table, &table->us, options, folder);
    g_autoptr(Catalog) ours = faulty_catalog_new(inner, &table->us.faults);
    ASSERT_OK(table_load(ours, NAME, &table->us.table, err));
    arena_defer(arena, &table->us, client_clear);
    arena_defer(arena, &table->rival, client_clear);
    return table;
}

void test_table_free(TestTable *table) {
    arena_free(table->arena);
}

Status test_table_compact(TestTable *table, CompactOptions options, CompactResult *out, Error *failure) {
    Status status = table_refresh(table->us.table, failure);
    return status ? status : compact_table(table->us.table, table->arena, &options, out, failure);
}

static void release_files(void *files) {
    live_files_free(files);
}

LiveFiles *test_table_files(TestTable *table) {
    const Snapshot *head;
    LiveFiles *files = NULL;
    ASSERT_OK(table_refresh(table->rival.table, err));
    ASSERT_OK(metadata_head(table->rival.table->metadata, NULL, &head, err));
    ASSERT_OK(table_live_files(table->rival.table, head, NULL, &files, err));
    return arena_defer(table->arena, files, release_files);
}

static void read_ids(TestTable *table, FileList files, Ids *ids) {
    g_autoptr(Arena) scratch = arena_new();
    const Table *rival = table->rival.table;
    const Layout *layout;
    ASSERT_OK(layout_build(scratch, rival->metadata->schema, &layout, err));
    g_autoptr(Binder) binder = binder_new(rival->context, rival->store, layout, layout->schema, NULL);
    g_autoptr(Codecs) codecs = codecs_new();
    for (size_t f = 0; f < files.count; f++) {
        g_autoptr(Source) source = NULL;
        g_autoptr(LeafReader) reader = leaf_reader_new(rival->context->budget, codecs);
        ASSERT_OK(source_open(binder, &(SourceFile){files.items[f]->location}, 1, &source, err));
        for (size_t group = 0; group < source_row_group_count(source); group++) {
            leaf_reader_start(reader, source, 0, (RowRange){group, 0, source_row_count(source, group)});
            for (LeafBatch batch = {.level_count = 1}; batch.level_count;) {
                ASSERT_OK(leaf_reader_next(reader, &batch, err));
                for (size_t i = 0; batch.level_count && i < batch.value_count; i++)
                    VEC_PUSH(table->arena, ids, (int64_t)load_u64(batch_value(&batch, i).data));
            }
        }
    }
}

Ids test_table_ids_in(TestTable *table, const LiveFile *file) {
    Ids ids = {0};
    read_ids(table, (FileList){&file, 1}, &ids);
    return ids;
}

Ids test_table_ids(TestTable *table) {
    Ids ids = {0};
    read_ids(table, live_files_in_commit_order(test_table_files(table), table->arena), &ids);
    return ids;
}

void test_table_assert_rows(TestTable *table) {
    const LiveFiles *files = test_table_files(table);
    Ids ids = {0};
    read_ids(table, files->data, &ids);
    int *times = ARENA_NEW(table->arena, int, table->expected.count);
    for (size_t i = 0; i < ids.count; i++) {
        g_assert_cmpuint((size_t)ids.items[i], <, table->expected.count);
        times[ids.items[i]]++;
    }
    for (size_t id = 0; id < table->expected.count; id++)
        if (times[id] != table->expected.items[id])
            g_error("the table has row %zu %d times, not %d", id, times[id], table->expected.items[id]);

    int64_t size_bytes = 0;
    for (size_t i = 0; i < files->data.count; i++)
        size_bytes += files->data.items[i]->size_bytes;
    for (size_t i = 0; i < files->deletes.count; i++)
        size_bytes += files->deletes.items[i]->size_bytes;
    const json_t *summary = snapshot_summary(table->arena, files->snapshot);
    g_assert_cmpint(summary_count(summary, "total-records"), ==, ids.count);
    g_assert_cmpint(summary_count(summary, "total-data-files"), ==, files->data.count);
    g_assert_cmpint(summary_count(summary, "total-delete-files"), ==, files->deletes.count);
    g_assert_cmpint(summary_count(summary, "total-files-size"), ==, size_bytes);
}

size_t test_table_count_litter(TestTable *table) {
    Table *rival = table->rival.table;
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GHashTable) reached = g_hash_table_new(g_str_hash, g_str_equal);
    ASSERT_OK(table_refresh(rival, err));
    for (size_t s = 0; s < rival->metadata->snapshots.count; s++) {
        const Snapshot *snapshot = &rival->metadata->snapshots.items[s];
        LiveFiles *files = NULL;
        ASSERT_OK(table_live_files(rival, snapshot, NULL, &files, err));
        arena_defer(scratch, files, release_files);
        g_hash_table_add(reached, (void *)snapshot->manifest_list);
        for (size_t i = 0; i < files->manifests.count; i++)
            g_hash_table_add(reached, (void *)files->manifests.items[i].location);
        for (size_t i = 0; i < files->data.count; i++)
            g_hash_table_add(reached, (void *)files->data.items[i]->location);
    }
    StoreNames stored = {0}, versions = {0};
    memory_disk_list(table->disk, scratch, ".avro", &stored);
    memory_disk_list(table->disk, scratch, ".parquet", &stored);
    memory_disk_list(table->disk, scratch, ".metadata.json", &versions);
    size_t litter =
        versions.count - 1 - json_array_size(json_object_get(rival->metadata->tree, "metadata-log"));
    for (size_t i = 0; i < stored.count; i++)
        litter += !g_hash_table_remove(reached, stored.items[i]);
    g_assert_cmpuint(g_hash_table_size(reached), ==, 0);
    return litter;
}
