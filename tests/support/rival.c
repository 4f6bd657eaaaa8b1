#include "support/rival.h"

#include "catalog/driver.h"
#include "store/location.h"
#include "support/check.h"
#include "table/append.h"
#include "table/manifest_sink.h"
#include "table/manifests.h"
#include "table/rows_builder.h"

#include <inttypes.h>
#include <stdlib.h>

static Error error, *const err = &error;

static Transaction *begin(TestTable *table) {
    Transaction *transaction = NULL;
    ASSERT_OK(table_refresh(table->rival.table, err));
    ASSERT_OK(transaction_begin(table->rival.table, NULL, &transaction, err));
    return transaction;
}

static DataFile write_file(TestTable *table, Transaction *transaction, int partition, int row_count) {
    const Table *rival = table->rival.table;
    const Metadata *metadata = transaction_first_metadata(transaction);
    g_autoptr(Arena) scratch = arena_new();
    const Layout *layout;
    WriteOptions options;
    ASSERT_OK(layout_build(scratch, metadata->schema, &layout, err));
    ASSERT_OK(write_options_parse(scratch, layout, metadata->properties, &options, err));
    g_autoptr(RowBuilder) builder = row_builder_new(rival->context->budget, layout);
    for (int i = 0; i < row_count; i++) {
        Cell row[] = {{.value.integer = (int64_t)table->expected.count},
                      {.value.integer = partition},
                      {.value.integer = (int64_t)context_random(rival->context)}};
        ASSERT_OK(row_builder_add(builder, row, err));
        VEC_PUSH(table->arena, &table->expected, true);
    }
    Value *value = ARENA_NEW(table->arena, Value, 1);
    value->integer = partition;
    DataFile file = {.location = transaction_name_data_file(transaction, metadata->spec, value),
                     .spec_id = metadata->spec->id,
                     .partition = value};
    g_autoptr(Upload) upload = NULL;
    ASSERT_OK(store_begin_upload(rival->store, file.location, &upload, err));
    g_autoptr(ParquetWriter) writer = parquet_writer_new(rival->context, layout, &options, upload);
    ASSERT_OK(row_builder_flush(builder, writer, err));
    ASSERT_OK(parquet_writer_finish(writer, table->arena, &file.metrics, err));
    return file;
}

void rival_append(TestTable *table, int partition_count, int row_count) {
    g_autoptr(Transaction) transaction = begin(table);
    DataFile *files = ARENA_NEW(table->arena, DataFile, (size_t)partition_count);
    for (int i = 0; i < partition_count; i++)
        files[i] = write_file(table, transaction, i, row_count);
    ASSERT_OK(table_append(transaction, files, (size_t)partition_count, err));
}

void rival_add_again(TestTable *table, const LiveFile *file) {
    g_autoptr(Transaction) transaction = begin(table);
    DataFile again = {.location = file->location,
                      .spec_id = file->partition->spec->id,
                      .partition = file->partition->values,
                      .metrics = {file->record_count, file->size_bytes}};
    ASSERT_OK(table_append(transaction, &again, 1, err));
    Ids ids = test_table_ids_in(table, file);
    for (size_t i = 0; i < ids.count; i++)
        table->expected.items[ids.items[i]] = true;
}

typedef struct {
    Transaction *transaction;
    const LiveFile *dropped;
    ManifestWriter *writer;
} Rewrite;

static Status rewrite_entry(void *user, const ManifestEntry *entry, Error *failure) {
    const Rewrite *rewrite = user;
    bool drop = rewrite->dropped && strcmp(entry->file.location, rewrite->dropped->location) == 0;
    return (drop ? manifest_writer_delete : manifest_writer_keep)(rewrite->writer, entry, failure);
}

static Status build_rewrite(void *user, Draft *draft, G_GNUC_UNUSED Error *failure) {
    Rewrite *rewrite = user;
    const Table *rival = transaction_table(rewrite->transaction);
    g_auto(Buffer) avro = {.budget = rival->context->budget};
    g_autoptr(ManifestReader) reader = manifest_reader_new(avro.budget);
    g_autoptr(ManifestWriter) writer = NULL;
    ManifestWriterOptions options = {draft->base->format_version, MANIFEST_DATA, draft->base->spec,
                                     draft->snapshot_id};
    ASSERT_OK(manifest_writer_new(avro.budget, &options, &writer, err));
    rewrite->writer = writer;
    ManifestFiles old = {0};
    ASSERT_OK(manifests_of_snapshot(rival, draft->arena, draft->parent, &old, err));
    for (size_t i = 0; i < old.count; i++) {
        if (old.items[i].content == MANIFEST_DELETES) {
            VEC_PUSH(draft->arena, &draft->manifests, old.items[i]);
            continue;
        }
        ASSERT_OK(store_read_whole(rival->store, old.items[i].location, &avro, err));
        ASSERT_OK(manifest_visit(rival, reader, &old.items[i], buffer_str(&avro), MANIFEST_ALL_METRICS,
                                 rewrite_entry, rewrite, err));
    }
    ManifestFile merged;
    Str bytes;
    ASSERT_OK(manifest_writer_finish(writer, draft->arena, transaction_name_manifest(rewrite->transaction),
                                     &bytes, &merged, err));
    ASSERT_OK(store_write(rival->store, merged.location, bytes, err));
    VEC_PUSH(draft->arena, &draft->manifests, merged);
    draft->operation = rewrite->dropped ? "delete" : "replace";
    if (rewrite->dropped)
        draft->removed.of[CONTENT_DATA] = live_file_totals(rewrite->dropped);
    return SINTER_OK;
}

void rival_rewrite(TestTable *table, const LiveFile *dropped) {
    g_autoptr(Transaction) transaction = begin(table);
    ASSERT_OK(transaction_commit(transaction, build_rewrite, &(Rewrite){transaction, dropped}, err));
    Ids ids = dropped ? test_table_ids_in(table, dropped) : (Ids){0};
    for (size_t i = 0; i < ids.count; i++)
        table->expected.items[ids.items[i]] = false;
}

static Status build_deletes(void *user, Draft *draft, Error *failure) {
    const ManifestSink *sink = user;
    draft->operation = "delete";
    draft->added = sink->tally;
    VEC_PUSH(draft->arena, &draft->manifests, sink->manifests.items[0]);
    return manifests_of_snapshot(transaction_table(sink->transaction), draft->arena, draft->parent,
                                 &draft->manifests, failure);
}

void rival_add_deletes(TestTable *table, FileContent content, int partition, const char *target,
                       int64_t sequence_number) {
    g_autoptr(Transaction) transaction = begin(table);
    g_auto(ManifestSink) sink = {.transaction = transaction, .arena = table->arena};
    ColumnMetrics paths = {2147483546, -1, -1, -1, -1, str_of(target ?: "a"), str_of(target ?: "z")};
    DataFile file = {
        .content = content,
        .location = arena_printf(table->arena, "mem://bucket/%s-deletes", transaction_run_id(transaction)),
        .partition = &(Value){.integer = partition},
        .metrics = {1, 100, {&paths, content == CONTENT_POSITION_DELETES}},
    };
    if (content == CONTENT_EQUALITY_DELETES)
        VEC_PUSH(table->arena, &file.equality_ids, 1);
    ASSERT_OK(manifest_sink_add(&sink, &file, sequence_number, err));
    ASSERT_OK(manifest_sink_flush(&sink, err));
    ASSERT_OK(transaction_commit(transaction, build_deletes, &sink, err));
}

void rival_roll_back(TestTable *table, int64_t snapshot_id) {
    rival_update(
        table,
        "{'action': 'set-snapshot-ref', 'ref-name': 'main', 'type': 'branch', 'snapshot-id': %" PRId64 "}",
        snapshot_id);
    memset(table->expected.items, 0, table->expected.count);
    Ids ids = test_table_ids(table);
    for (size_t i = 0; i < ids.count; i++)
        table->expected.items[ids.items[i]] = true;
}

static json_t *parse_quoted(const char *text) {
    g_autofree char *copy = g_strdelimit(g_strdup(text), "'", '"');
    json_t *json = json_loads(copy, JSON_DECODE_ANY, NULL);
    g_assert_nonnull(json);
    return json;
}

void rival_update(TestTable *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_auto_t *updates = json_pack("[o]", parse_quoted(text));
    ASSERT_OK(table_refresh(table->rival.table, err));
    ASSERT_OK(table_commit(table->rival.table, &(Commit){.updates = updates}, err));
}

void rival_edit(TestTable *table, const char *key, const char *json) {
    Table *rival = table->rival.table;
    ASSERT_OK(table_refresh(rival, err));
    const Metadata *base = rival->metadata;
    json_auto_t *tree = json_loadb((const char *)base->text.data, base->text.size, 0, NULL);
    if (json)
        json_object_set_new(tree, key, parse_quoted(json));
    else
        json_object_del(tree, key);
    json_array_append_new(
        json_object_get(tree, "metadata-log"),
        json_pack("{sI ss}", "timestamp-ms", (json_int_t)base->last_updated_ms, "metadata-file", base->file));
    const char *next = arena_printf(table->arena, "%s/metadata/v%" PRId64 ".metadata.json", base->location,
                                    metadata_name_parse(location_name(base->file)).version + 1);
    ASSERT_OK(store_put(rival->store, next, str_of(arena_defer(table->arena, json_dumps(tree, 0), free)),
                        PUT_EXCLUSIVE, err));
}
