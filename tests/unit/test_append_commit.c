// The commit of an append against a seeded rival, and against a fault at each of its calls. The table is a
// time series whose series is `id` and whose time is `part`, so a row with a known id replaces that row.
// SINTER_TEST_SEEDS=FIRST-LAST picks the seeds.
#include "base/json.h"
#include "maintain/expire.h"
#include "maintain/trim.h"
#include "maintain/undo.h"
#include "support/aged_table.h"
#include "support/check.h"
#include "support/race.h"
#include "support/stored_rows.h"
#include "table/append.h"
#include "table/batches.h"
#include "table/rows_builder.h"

#include <stdlib.h>

static Error error, *const err = &error;

#ifdef SINTER_SANITIZED
enum { DEFAULT_SEEDS = 12 };
#else
enum { DEFAULT_SEEDS = 60 };
#endif

// Ids 0 to 4 and 10 to 14 are in partition 0, and the others up to 19 in partition 1.
static TestTable *series(TestTableOptions options) {
    TestTable *table = test_table_new(options);
    rival_update(table, "{'action': 'add-schema', 'schema': {'type': 'struct', 'fields': ["
                        "{'id': 1, 'name': 'id', 'required': true, 'type': 'long'},"
                        "{'id': 2, 'name': 'part', 'required': true, 'type': 'date'},"
                        "{'id': 3, 'name': 'noise', 'required': true, 'type': 'long'}]}},"
                        "{'action': 'set-current-schema', 'schema-id': -1},"
                        "{'action': 'set-properties', 'updates': {'sinter.contract.version': '1',"
                        "'sinter.contract.time-field-id': '2', 'sinter.contract.series-key-field-ids': '1',"
                        "'sinter.contract.dedup': 'true'}}");
    rival_append(table, 2, 5);
    rival_append(table, 2, 5);
    return table;
}

// Rows on their way in. Each one's noise is its place in the batch plus `first_noise`.
typedef struct {
    TestTable *table;
    Client *client;
    Ids ids;
    const char *batch_id;
    int64_t first_noise;
    size_t rows_per_file; // 0: no limit
    int64_t snapshot_id;
    bool is_in_model;
    int64_t rows_replaced; // going by the model
    AppendResult result;
} Batch;

static Batch batch_of(TestTable *table, Ids ids, const char *batch_id) {
    for (size_t i = 0; i < ids.count; i++)
        while ((size_t)ids.items[i] >= table->expected.count)
            VEC_PUSH(table->arena, &table->expected, (ModelRow){.part = (int64_t)table->expected.count % 3});
    return (Batch){table, &table->us, ids, batch_id, (int64_t)(context_random(table->rival.context) >> 2)};
}

typedef VEC(DataFile) DataFiles;

// Writes those of some rows that are in one partition, if there are any.
static void write_file(const Batch *batch, Transaction *transaction, int64_t part, size_t first, size_t end,
                       DataFiles *out) {
    Arena *arena = batch->table->arena;
    const Table *table = transaction_table(transaction);
    const PartitionSpec *spec = table->metadata->spec;
    const Layout *layout;
    WriteOptions options;
    ASSERT_OK(layout_build(arena, table->metadata->schema, &layout, err));
    ASSERT_OK(write_options_parse(arena, layout, table->metadata->properties, &options, err));
    g_autoptr(RowBuilder) builder = row_builder_new(batch->table->rival.context->budget, layout);
    Value *partition = ARENA_NEW(arena, Value, 1);
    partition->integer = part;
    size_t count = 0;
    for (size_t i = first; i < end; i++) {
        int64_t id = batch->ids.items[i], time = batch->table->expected.items[id].part;
        Cell cells[] = {{{.integer = id}},
                        {{.integer = time}},
                        {{.integer = batch->first_noise + (int64_t)i}},
                        {{.is_null = true}}};
        if (stored_row_partition(spec, id, time).integer != part)
            continue;
        ASSERT_OK(row_builder_add(builder, cells, err));
        count++;
    }
    if (count == 0)
        return;
    DataFile file = {.location = transaction_name_data_file(transaction, spec, partition),
                     .spec_id = spec->id,
                     .partition = partition};
    Store *store = batch->table->rival.table->store; // which meets no faults
    g_autoptr(Upload) upload = NULL;
    ASSERT_OK(store_begin_upload(store, file.location, &upload, err));
    g_autoptr(ParquetWriter) writer =
        parquet_writer_new(batch->table->rival.context, layout, &options, upload);
    ASSERT_OK(row_builder_flush(builder, writer, err));
    ASSERT_OK(parquet_writer_finish(writer, arena, &file.metrics, err));
    VEC_PUSH(arena, out, file);
}

// Brings the model up to date once the table shows the batch's commit.
static bool has_landed(Batch *batch) {
    TestTable *table = batch->table;
    if (batch->is_in_model || !metadata_snapshot(latest_metadata(table), batch->snapshot_id))
        return batch->is_in_model;
    for (size_t i = 0; i < batch->ids.count; i++) {
        ModelRow *row = &table->expected.items[batch->ids.items[i]];
        batch->rows_replaced += row->present;
        *row = (ModelRow){true, row->part, batch->first_noise + (int64_t)i};
    }
    test_table_assert_rows(table);
    size_t count = table->expected.count;
    Model rows = {
        memcpy(ARENA_NEW(table->arena, ModelRow, count), table->expected.items, count * sizeof(ModelRow)),
        count};
    VEC_PUSH(table->arena, &table->history, (PastModel){batch->snapshot_id, rows});
    return batch->is_in_model = true;
}

// `faults` start with the commit.
static MUST_USE Status try_append(Batch *batch, Faults faults) {
    Client *client = batch->client;
    g_autoptr(Transaction) transaction = NULL;
    client->faults = (Faults){0};
    ASSERT_OK(table_refresh(client->table, err));
    ASSERT_OK(transaction_begin(client->table, NULL, &transaction, err));
    DataFiles files = {0};
    size_t step = batch->rows_per_file ?: batch->ids.count;
    for (size_t first = 0; first < batch->ids.count; first += step)
        for (int64_t part = 0; part < 3; part++)
            write_file(batch, transaction, part, first, MIN(first + step, batch->ids.count), &files);
    batch->snapshot_id = transaction_snapshot_id(transaction);
    client->faults = faults;
    Error failure;
    Status status = table_append_batch(transaction, files.items, files.count,
                                       &(AppendOptions){batch->batch_id}, &batch->result, &failure);
    g_clear_pointer(&transaction, transaction_free);
    if (has_landed(batch) && status == SINTER_OK && !batch->result.is_repeat)
        g_assert_cmpint(batch->result.rows_replaced, ==, batch->rows_replaced);
    *err = failure;
    return status;
}

static AppendResult append(TestTable *table, Ids ids, const char *batch_id) {
    Batch batch = batch_of(table, ids, batch_id);
    ASSERT_OK(try_append(&batch, (Faults){0}));
    g_assert_cmpint(batch.is_in_model, !=, batch.result.is_repeat);
    return batch.result;
}

static int64_t compact_as_rival(TestTable *table, const char *where) {
    CompactResult result = {0};
    ASSERT_OK(table_refresh(table->rival.table, err));
    ASSERT_OK(
        compact_table(table->rival.table, table->arena, &(CompactOptions){.where = where}, &result, err));
    return result.snapshot_id;
}

static void expire_as_rival(TestTable *table) {
    table->now_ms += 2 * HOUR_MS;
    ExpireOptions options = {.retention.older_than_ms = {true, HOUR_MS}};
    g_autoptr(Arena) arena = arena_new();
    ASSERT_OK(table_refresh(table->rival.table, err));
    ASSERT_OK(expire_table(table->rival.table, arena, &options, &(ExpireResult){0}, err));
}

// ---- The seeded rival

typedef struct {
    TestTable *table;
    GRand *random;
    Batch *batch;
    int moves_left;
} Chaos;

static int pick(Chaos *chaos, size_t count) {
    return g_rand_int_range(chaos->random, 0, (int)count);
}

static Ids pick_ids(Chaos *chaos, size_t most, size_t new_ones) {
    Ids ids = {0};
    for (int i = pick(chaos, most); i >= 0; i--)
        VEC_PUSH(chaos->table->arena, &ids, pick(chaos, chaos->table->expected.count + new_ones));
    return ids;
}

// A rollback forgets the partition of a row that it takes out, and the batch on its way may have that row.
static void roll_back(TestTable *table, const LiveFiles *files) {
    const Snapshot *target = metadata_snapshot(files->metadata, files->snapshot->parent_id);
    g_autofree ModelRow *before = g_memdup2(table->expected.items, table->expected.count * sizeof(ModelRow));
    if (target)
        rival_roll_back(table, target->id);
    for (size_t i = 0; i < table->expected.count; i++)
        table->expected.items[i].part = before[i].part;
}

static void move(Chaos *chaos) {
    TestTable *table = chaos->table;
    const LiveFiles *files = test_table_files(table);
    const LiveFile *file = files->data.count ? files->data.items[pick(chaos, files->data.count)] : NULL;
    bool has_deletes = files->metadata->format_version > 1;
    int choice = pick(chaos, 16);
    if (choice < 4 && has_deletes) {
        DeleteMethod method = (DeleteMethod)pick(chaos, DELETE_METHOD_COUNT);
        (choice ? rival_delete : rival_upsert)(table, method, pick_ids(chaos, 4, 0));
    } else if (choice == 4) {
        rival_rewrite(table, pick(chaos, 2) ? file : NULL);
    } else if (choice == 5) {
        rival_evolve_schema(table, ADD_OR_DROP_EXTRA);
    } else if (choice == 6 && file) {
        rival_overwrite(table, file);
    } else if (choice == 7 || choice == 8) {
        roll_back(table, files);
    } else if (choice == 9 || choice == 10) {
        compact_as_rival(table, choice == 9 ? NULL : "id < 15");
    } else if (choice == 11 && has_deletes) {
        rival_evolve_spec(table, (Partitioning)pick(chaos, 3));
    } else if (choice == 12) {
        rival_append(table, 1 + pick(chaos, 3), 3);
    } else {
        Batch batch = batch_of(table, pick_ids(chaos, 6, 2), NULL);
        batch.client = &table->rival;
        ASSERT_OK(try_append(&batch, (Faults){0}));
    }
}

static void move_at_random(void *user, const char *call, G_GNUC_UNUSED const char *location) {
    Chaos *chaos = user;
    if (pick(chaos, 100) < (strcmp(call, "commit") == 0 ? 70 : 3) && !has_landed(chaos->batch) &&
        chaos->moves_left-- > 0)
        move(chaos);
}

static int64_t run_seed(uint32_t seed) {
    g_test_message("seed %u", seed);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    int version = seed % 10 ? 2 + (int)(seed % 2) : 1;
    g_autoptr(TestTable) table = series((TestTableOptions){.format_version = version});
    Chaos chaos = {table, random};
    int64_t files_rewritten = 0;
    for (int round = 0; round < 4; round++) {
        for (int i = pick(&chaos, 3); i > 0; i--)
            move(&chaos);
        if (version == 2 && pick(&chaos, 10) == 0)
            rival_update(table, "{'action': 'upgrade-format-version', 'format-version': %d}", ++version);
        Batch batch = batch_of(table, pick_ids(&chaos, 12, 6), NULL);
        batch.rows_per_file = (size_t)pick(&chaos, 6);
        chaos.batch = &batch;
        chaos.moves_left = 4;
        ASSERT_OK(try_append(&batch, (Faults){.before = move_at_random, .user = &chaos}));
        g_assert_true(batch.is_in_model);
        files_rewritten += batch.result.files_rewritten;
    }
    g_assert_cmpuint(test_table_count_litter(table), ==, 0);
    return files_rewritten;
}

static void test_the_newest_row_wins_whatever_a_rival_does(void) {
    char *rest = NULL;
    const char *chosen = getenv("SINTER_TEST_SEEDS");
    uint32_t first = chosen ? (uint32_t)strtoul(chosen, &rest, 10) : 1, last = chosen ? first : DEFAULT_SEEDS;
    if (rest && *rest == '-')
        last = (uint32_t)strtoul(rest + 1, NULL, 10);
    int64_t files_rewritten = 0;
    for (uint32_t seed = first; seed <= last; seed++)
        files_rewritten += run_seed(seed);
    g_assert_cmpint(files_rewritten, >, 3 * (last - first));
}

// ---- Faults

static void test_a_retry_after_any_fault_lands_once(const void *data) {
    const FaultSweep *sweep = data;
    for (int n = 1;; n += SWEEP_STRIDE) {
        g_test_message("failing call %d", n);
        g_autoptr(TestTable) table = series(sweep->table);
        for (int i = 0; i < 7; i++) // enough to be merged
            rival_append(table, 1, 1);
        rival_delete(table, BY_POSITION, IDS(1));
        Batch batch = batch_of(table, IDS(0, 40, 40, 1), "key");
        Status status = try_append(&batch, (Faults){n, sweep->after_effect, sweep->lasting});
        const char *failed = table->us.faults.failed;
        if (status != SINTER_OK && status != SINTER_COMMIT_UNKNOWN)
            ASSERT_FAILS(status, SINTER_IO, "injected");
        if (status != SINTER_COMMIT_UNKNOWN) {
            g_assert_cmpint(batch.is_in_model, ==, status == SINTER_OK);
            g_assert_true(test_table_count_litter(table) == 0 || sweep->lasting ||
                          !g_strcmp0(failed, "delete"));
        }
        memory_disk_cut_power(table->disk);
        test_table_assert_rows(table);
        test_table_count_litter(table);
        bool had_landed = batch.is_in_model;
        ASSERT_OK(try_append(&batch, (Faults){0}));
        g_assert_cmpint(batch.result.is_repeat, ==, had_landed);
        test_table_assert_rows(table);
        if (!failed)
            break;
    }
}

// ---- Work that is spared

typedef struct {
    TestTable *table;
    int data_reads, data_uploads;
    void (*before_commit)(TestTable *table); // once
} Watch;

static void watch(void *user, const char *call, const char *location) {
    Watch *self = user;
    bool is_data = location && g_str_has_suffix(location, ".parquet");
    self->data_reads += is_data && strcmp(call, "read") == 0;
    self->data_uploads += is_data && strcmp(call, "upload") == 0;
    if (strcmp(call, "commit") == 0 && self->before_commit)
        g_steal_pointer (&self->before_commit)(self->table);
}

static void append_elsewhere(TestTable *table) {
    rival_append(table, 2, 1);
}

static void test_only_what_collides_is_read_and_rewritten_and_only_once(void) {
    g_autoptr(TestTable) table = series((TestTableOptions){0});
    Watch seen = {table};
    Batch fresh = batch_of(table, IDS(21), NULL);
    ASSERT_OK(try_append(&fresh, (Faults){.before = watch, .user = &seen}));
    g_assert_cmpint(seen.data_reads, ==, 1); // its own
    g_assert_cmpstr(
        json_text_at(snapshot_summary(table->arena, test_table_files(table)->snapshot), "operation"), ==,
        "append");

    seen = (Watch){table, .before_commit = append_elsewhere};
    Batch late = batch_of(table, IDS(2), NULL);
    ASSERT_OK(try_append(&late, (Faults){.before = watch, .user = &seen}));
    g_assert_cmpint(seen.data_uploads, ==, 1);
    g_assert_cmpint(late.result.files_rewritten, ==, 1);
    g_assert_cmpstr(
        json_text_at(snapshot_summary(table->arena, test_table_files(table)->snapshot), "operation"), ==,
        "overwrite");
    Ids order = test_table_ids(table);
    for (size_t i = 0; i < 9; i++) // what is left of the first commit
        g_assert_cmpint(order.items[i], <, 10);
}

static void test_keys_beyond_memory_go_to_disk(void) {
    g_autoptr(TestTable) table = series((TestTableOptions){.memory_bytes = 6 << 20});
    for (int round = 0; round < 2; round++) {
        Ids ids = {0};
        for (int64_t i = 0; i < 30000; i++)
            VEC_PUSH(table->arena, &ids, i * 7919 % 25000 + round * 10000);
        g_assert_cmpint(append(table, ids, NULL).rows_replaced, ==, round ? 20000 : 5020);
    }
}

static void test_manifests_stay_few_and_keep_the_order_of_files(const void *version) {
    g_autoptr(TestTable) table = series((TestTableOptions){.format_version = GPOINTER_TO_INT(version)});
    for (int64_t id = 20; id < 50; id++) {
        append(table, IDS(id), NULL);
        g_assert_cmpuint(test_table_files(table)->manifests.count, <=, 12);
    }
    expire_as_rival(table);
    Ids order = test_table_ids(table);
    for (size_t i = 0; i < 50; i++)
        g_assert_cmpint(order.items[i], ==, i);
    size_t before = test_table_files(table)->manifests.count;
    rival_update(table,
                 "{'action': 'set-properties', 'updates': {'commit.manifest-merge.enabled': 'false'}}");
    for (int64_t id = 50; id < 59; id++)
        append(table, IDS(id), NULL);
    g_assert_cmpuint(test_table_files(table)->manifests.count, ==, before + 9);
}

// ---- Maintenance

static void replace_a_row(TestTable *table) {
    Batch batch = batch_of(table, IDS(3), NULL);
    batch.client = &table->rival;
    ASSERT_OK(try_append(&batch, (Faults){0}));
}

static void test_neither_compaction_nor_undo_revives_a_replaced_row(void) {
    g_autoptr(TestTable) table = series((TestTableOptions){0});
    CompactResult result;
    table->us.faults = (Faults){.before = watch, .user = &(Watch){table, .before_commit = replace_a_row}};
    ASSERT_OK(test_table_compact(table, (CompactOptions){0}, &result, err));
    g_assert_cmpint(result.groups_dropped, ==, 1);
    test_table_assert_rows(table);
    append(table, IDS(7), NULL);
    ASSERT_FAILS(undo_compaction(table->us.table, table->arena,
                                 &(UndoOptions){.snapshot_id = result.snapshot_id}, &(UndoResult){0}, err),
                 SINTER_UNSUPPORTED, "removed or rewrote");
}

typedef struct {
    TestTable *table;
    DeleteMethod method;
    int commits;
} Deleter;

static void delete_at_first_commit(void *user, const char *call, G_GNUC_UNUSED const char *location) {
    Deleter *self = user;
    if (strcmp(call, "commit") == 0 && self->commits++ == 0)
        rival_delete(self->table, self->method, IDS(1, 6, 16, 21, 24));
}

// The rows of day 0 go: some with files of their own, and some out of one that they share with day 1.
static void test_retention_keeps_deletes_and_lineage(const void *version) {
    for (DeleteMethod method = 0; method < DELETE_METHOD_COUNT; method++) {
        g_autoptr(TestTable) table = series((TestTableOptions){.format_version = GPOINTER_TO_INT(version)});
        rival_update(table, "{'action': 'set-properties', 'updates': {'sinter.contract.retention': '1d'}}");
        rival_evolve_spec(table, UNPARTITIONED);
        compact_as_rival(table, NULL);
        rival_append(table, 2, 3);
        rival_delete(table, method, IDS(0, 5, 20, 23));
        table->us.faults = (Faults){.before = delete_at_first_commit, .user = &(Deleter){table, method}};
        TrimResult result;
        ASSERT_OK(table_refresh(table->us.table, err));
        ASSERT_OK(trim_table(table->us.table, &(TrimOptions){2 * DAY_MS, .verify = true}, &result, err));
        g_assert_cmpint(result.dropped.files, ==, 1);
        g_assert_cmpint(result.rewritten.files, ==, 1);
        for (size_t id = 0; id < table->expected.count; id++)
            table->expected.items[id].present &= table->expected.items[id].part > 0;
        test_table_assert_rows(table);
        g_assert_cmpuint(test_table_count_litter(table), ==, 0);
    }
}

// ---- Batch ids

static void take_the_same_batch(TestTable *table) {
    Batch batch = batch_of(table, IDS(0, 20), "key");
    batch.client = &table->rival;
    ASSERT_OK(try_append(&batch, (Faults){0}));
}

static void test_of_two_racing_appends_one_lands_and_a_rollback_frees_its_id(void) {
    g_autoptr(TestTable) table = series((TestTableOptions){.in_sql_catalog = true});
    Batch batch = batch_of(table, IDS(0, 20), "key");
    ASSERT_OK(try_append(
        &batch, (Faults){.before = watch, .user = &(Watch){table, .before_commit = take_the_same_batch}}));
    g_assert_true(batch.result.is_repeat);
    g_assert_cmpint(batch.result.snapshot_id, ==, test_table_files(table)->snapshot->id);
    g_assert_cmpuint(test_table_count_litter(table), ==, 0);
    roll_back(table, test_table_files(table));
    g_assert_false(append(table, IDS(0, 20), "key").is_repeat);
    g_assert_false(append(table, IDS(21), "ke").is_repeat);
}

static size_t count_ledgers(TestTable *table) {
    StoreNames names = {0};
    ASSERT_OK(store_list(table->rival.table->store, table->arena, "mem://bucket/db/t/_sinter", &names, err));
    return names.count;
}

static void commit_and_expire(TestTable *table) {
    rival_append(table, 1, 1);
    expire_as_rival(table);
}

static void test_a_batch_id_outlives_its_snapshot_for_a_day(void) {
    g_autoptr(TestTable) table = series((TestTableOptions){0});
    const char *key = "a \"key\" \\ \u00e9";
    int64_t first = append(table, IDS(20), key).snapshot_id;
    g_assert_true(append(table, IDS(20), key).is_repeat);
    append(table, IDS(21), "rolled back");
    roll_back(table, test_table_files(table));
    for (int i = 0; i < 3; i++)
        commit_and_expire(table);
    g_assert_cmpuint(latest_metadata(table)->snapshots.count, ==, 1);
    g_assert_cmpuint(count_ledgers(table), ==, 1);
    g_assert_cmpint(append(table, IDS(20), key).snapshot_id, ==, first);

    // An expiry moves the ledger on, under a version that was loaded before.
    const Snapshot *head;
    int64_t found;
    rival_append(table, 1, 1);
    ASSERT_OK(table_refresh(table->us.table, err));
    expire_as_rival(table);
    ASSERT_OK(metadata_head(table->us.table->metadata, NULL, &head, err));
    ASSERT_OK(batches_find(table->us.table, head, key, &found, err));
    g_assert_cmpint(found, ==, first);

    g_assert_false(append(table, IDS(21), "rolled back").is_repeat);
    table->now_ms += DAY_MS;
    commit_and_expire(table);
    g_assert_cmpuint(count_ledgers(table), ==, 0);
    g_assert_false(append(table, IDS(20), key).is_repeat);
}

static void expire_at_first_list(void *user, const char *call, const char *location) {
    TestTable **table = user;
    if (*table && strcmp(call, "read") == 0 && strstr(location, "/snap-"))
        commit_and_expire(g_steal_pointer(table));
}

static void test_an_append_whose_parent_expires_under_it_starts_again(void) {
    g_autoptr(TestTable) table = series((TestTableOptions){0});
    rival_update(table, "{'action': 'set-properties', 'updates': {'commit.retry.total-timeout-ms': '%d'}}",
                 DAY_MS);
    Batch batch = batch_of(table, IDS(0), NULL);
    ASSERT_OK(try_append(&batch, (Faults){.before = expire_at_first_list, .user = &(TestTable *){table}}));
    g_assert_cmpuint(latest_metadata(table)->snapshots.count, ==, 2);
}

static void test_rows_are_not_added_under_a_spec_that_has_gone(void) {
    for (int which = 0; which < SPEC_RACE_COUNT; which++) {
        g_autoptr(TestTable) table = series((TestTableOptions){0});
        Race race = race_for_spec(table, which);
        Batch batch = batch_of(table, IDS(0, 20), NULL);
        ASSERT_FAILS(try_append(&batch, race_faults(&race)), SINTER_CONFLICT, "removed partition spec");
        test_table_assert_rows(table);
    }
}

int main(int count, char **arguments) {
    static const FaultSweep SWEEPS[] = {
        {"/append/faults/before", {.format_version = 3}},
        {"/append/faults/after-then-outage", {0}, .after_effect = true, .lasting = true},
    };
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/append/rival", test_the_newest_row_wins_whatever_a_rival_does);
    for (size_t i = 0; i < G_N_ELEMENTS(SWEEPS); i++)
        g_test_add_data_func(SWEEPS[i].name, &SWEEPS[i], test_a_retry_after_any_fault_lands_once);
    g_test_add_func("/append/spared-work", test_only_what_collides_is_read_and_rewritten_and_only_once);
    g_test_add_func("/append/spill", test_keys_beyond_memory_go_to_disk);
    g_test_add_data_func("/append/merge-v1", (void *)1, test_manifests_stay_few_and_keep_the_order_of_files);
    g_test_add_data_func("/append/merge-v3", (void *)3, test_manifests_stay_few_and_keep_the_order_of_files);
    g_test_add_func("/append/maintenance", test_neither_compaction_nor_undo_revives_a_replaced_row);
    g_test_add_data_func("/append/retention-v2", (void *)2, test_retention_keeps_deletes_and_lineage);
    g_test_add_data_func("/append/retention-v3", (void *)3, test_retention_keeps_deletes_and_lineage);
    g_test_add_func("/append/racing-batch", test_of_two_racing_appends_one_lands_and_a_rollback_frees_its_id);
    g_test_add_func("/append/expired-batch", test_a_batch_id_outlives_its_snapshot_for_a_day);
    g_test_add_func("/append/expired-parent", test_an_append_whose_parent_expires_under_it_starts_again);
    g_test_add_func("/append/removed-spec", test_rows_are_not_added_under_a_spec_that_has_gone);
    return g_test_run();
}
