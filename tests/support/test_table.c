#include "support/test_table.h"

#include "support/check.h"
#include "support/stored_rows.h"

#include <inttypes.h>

static Error error, *const err = &error;

static const TableName NAME = {"db", "t"};

static int64_t now_ms(void *user) {
    return ((TestTable *)user)->now_ms;
}

static void sleep_ms(void *user, int64_t duration_ms) {
    ((TestTable *)user)->now_ms += duration_ms;
}

static void note_progress(void *user, Progress progress) {
    g_array_append_val(((TestTable *)user)->progress, progress);
}

static void release_array(void *array) {
    g_array_unref(array);
}

static Catalog *open_catalog(TestTable *table, Client *client, TestTableOptions options, const char *folder) {
    bool is_us = client == &table->us;
    client->context = context_new((ContextOptions){.threads = is_us ? MAX(options.threads, 1) : 1,
                                                   .memory_bytes = is_us ? options.memory_bytes : 0,
                                                   .seed = is_us ? 1 : 2,
                                                   .user = table,
                                                   .now_ms = now_ms,
                                                   .sleep_ms = sleep_ms,
                                                   .progress = is_us ? note_progress : NULL});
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
    table->progress = arena_defer(arena, g_array_new(false, false, sizeof(Progress)), release_array);
    table->now_ms = 1700000000000;
    const char *folder = options.in_sql_catalog ? check_temporary_folder(arena) : NULL;
    json_auto_t *schema =
        json_pack("{ss s[{si ss sb ss} {si ss sb ss} {si ss sb ss}]}", "type", "struct", "fields", //
                  "id", 1, "name", "id", "required", true, "type", "long",                         //
                  "id", 2, "name", "part", "required", true, "type", "int",                        //
                  "id", 3, "name", "noise", "required", true, "type", "long");
    json_auto_t *spec = json_pack("[{si ss ss}]", "source-id", 2, "name", "part", "transform", "identity");
    json_auto_t *properties = json_pack("{ss ss*}", "write.parquet.compression-codec", "zstd",
                                        "write.format.default", options.file_format);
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

LiveFiles *test_table_files(TestTable *table) {
    const Snapshot *head;
    LiveFiles *files = NULL;
    ASSERT_OK(table_refresh(table->rival.table, err));
    ASSERT_OK(metadata_head(table->rival.table->metadata, table->branch, &head, err));
    ASSERT_OK(table_live_files(table->rival.table, head, NULL, &files, err));
    return live_files_defer(table->arena, files);
}

static Ids read_ids(TestTable *table, FileList files) {
    StoredRows rows = stored_rows_of(table, files);
    Ids ids = {0};
    for (size_t i = 0; i < rows.count; i++)
        VEC_PUSH(table->arena, &ids, rows.items[i].id);
    return ids;
}

Ids test_table_ids_in(TestTable *table, const LiveFile *file) {
    return read_ids(table, (FileList){&file, 1});
}

Ids test_table_ids(TestTable *table) {
    return read_ids(table, live_files_in_commit_order(test_table_files(table), table->arena));
}

static void assert_row(const Schema *schema, const StoredRow *row, ModelRow *model) {
    g_assert_cmpint(row->part, ==, model->part);
    g_assert_cmpint(row->noise, ==, model->noise);
    g_assert_cmpint(row->extra.is_null, ==, !schema_find_id(schema, model->extra_id));
    g_assert_true(row->extra.is_null || row->extra.integer == ~model->noise);
    const Partition *partition = row->file->partition;
    Value value = stored_row_partition(partition->spec, row->id, row->part);
    g_assert_true(partition_equal(partition->spec, partition->values, &value));
    if (!model->row_id.present) {
        model->row_id = row->row_id;
        model->updated_sequence = row->updated_sequence;
    } else if (!row->row_id.present || row->row_id.value != model->row_id.value ||
               row->updated_sequence != model->updated_sequence) {
        g_error("row %" PRId64 " had the lineage %" PRId64 ", %" PRId64 " and now has %" PRId64 ", %" PRId64,
                row->id, model->row_id.value, model->updated_sequence, row->row_id.value,
                row->updated_sequence);
    }
}

static void assert_vectors(const LiveFiles *files) {
    g_autoptr(GHashTable) without_vector = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < files->data.count; i++)
        g_hash_table_add(without_vector, (void *)files->data.items[i]->location);
    for (size_t i = 0; i < files->deletes.count; i++) {
        const LiveFile *file = files->deletes.items[i];
        if (file->format == FILE_PUFFIN && !g_hash_table_remove(without_vector, file->referenced_data_file))
            g_error("%s has a second deletion vector, or has left the table without its own",
                    file->referenced_data_file);
    }
}

static void assert_summary(TestTable *table, const LiveFiles *files, size_t row_count) {
    int64_t size_bytes = 0;
    for (size_t i = 0; i < files->data.count; i++)
        size_bytes += files->data.items[i]->size_bytes;
    for (size_t i = 0; i < files->deletes.count; i++) {
        const LiveFile *file = files->deletes.items[i];
        size_bytes += file->format == FILE_PUFFIN ? file->content_size_bytes : file->size_bytes;
    }
    const json_t *summary = snapshot_summary(table->arena, files->snapshot);
    g_assert_cmpint(summary_count(summary, "total-records"), ==, row_count);
    g_assert_cmpint(summary_count(summary, "total-data-files"), ==, files->data.count);
    g_assert_cmpint(summary_count(summary, "total-delete-files"), ==, files->deletes.count);
    g_assert_cmpint(summary_count(summary, "total-files-size"), ==, size_bytes);
}

void stored_rows_assert(TestTable *table, const LiveFiles *files, StoredRows rows) {
    g_autofree int *times = g_new0(int, table->expected.count + 1);
    for (size_t i = 0; i < rows.count; i++) {
        g_assert_cmpuint((size_t)rows.items[i].id, <, table->expected.count);
        times[rows.items[i].id] += stored_row_is_live(&rows.items[i]);
    }
    for (size_t id = 0; id < table->expected.count; id++)
        if (times[id] != table->expected.items[id].present)
            g_error("the table has row %zu %d times, not %d", id, times[id],
                    table->expected.items[id].present);
    g_autoptr(GHashTable) row_ids = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (size_t i = 0; i < rows.count; i++) {
        StoredRow *row = &rows.items[i];
        if (!stored_row_is_live(row))
            continue;
        assert_row(files->metadata->schema, row, &table->expected.items[row->id]);
        g_assert_true(!row->row_id.present || g_hash_table_add(row_ids, &row->row_id.value));
    }
    assert_vectors(files);
    assert_summary(table, files, rows.count);
}

void test_table_assert_rows(TestTable *table) {
    const LiveFiles *files = test_table_files(table);
    stored_rows_assert(table, files, stored_rows_read(table, files));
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
        live_files_defer(scratch, files);
        g_hash_table_add(reached, (void *)snapshot->manifest_list);
        for (size_t i = 0; i < files->manifests.count; i++)
            g_hash_table_add(reached, (void *)files->manifests.items[i].location);
        for (size_t i = 0; i < files->data.count; i++)
            g_hash_table_add(reached, (void *)files->data.items[i]->location);
        for (size_t i = 0; i < files->deletes.count; i++)
            if (!g_str_has_suffix(files->deletes.items[i]->location, UNWRITTEN_SUFFIX))
                g_hash_table_add(reached, (void *)files->deletes.items[i]->location);
    }
    StoreNames stored = {0}, versions = {0};
    memory_disk_list(table->disk, scratch, ".avro", &stored);
    memory_disk_list(table->disk, scratch, ".orc", &stored);
    memory_disk_list(table->disk, scratch, ".parquet", &stored);
    memory_disk_list(table->disk, scratch, ".puffin", &stored);
    memory_disk_list(table->disk, scratch, ".metadata.json", &versions);
    size_t litter =
        versions.count - 1 - json_array_size(json_object_get(rival->metadata->tree, "metadata-log"));
    for (size_t i = 0; i < stored.count; i++)
        litter += !g_hash_table_remove(reached, stored.items[i]);
    g_assert_cmpuint(g_hash_table_size(reached), ==, 0);
    return litter;
}
