// Expiry meets a fault, a kill or a rival at each of its calls.
#include "maintain/expire.h"
#include "maintain/undo.h"
#include "support/aged_table.h"
#include "support/check.h"
#include "support/race.h"

#include <inttypes.h>

static Error error, *const err = &error;

static MUST_USE Status expire(TestTable *table, ExpireOptions options, ExpireResult *out) {
    Status status = table_refresh(table->us.table, err);
    return status ?: expire_table(table->us.table, table->arena, &options, out ?: &(ExpireResult){0}, err);
}

static size_t count_records(TestTable *table) {
    return count_stored(table, ".json") - count_stored(table, ".metadata.json");
}

// The tag's snapshot and the head are left, with nothing that they do not need.
static void assert_finished(TestTable *table) {
    assert_history_intact(table);
    g_assert_cmpuint(latest_metadata(table)->snapshots.count, ==, 2);
    g_assert_cmpuint(count_records(table) + count_stored(table, ".stats"), ==, 0);
    size_t logged = json_array_size(metadata_log(latest_metadata(table)));
    g_assert_cmpuint(test_table_count_litter(table), ==, count_stored(table, ".metadata.json") - logged - 1);
}

static void test_sweep(const void *data) {
    const FaultSweep *sweep = data;
    int unfinished = 0;
    for (int n = 1;; n += SWEEP_STRIDE) {
        g_test_message("failing call %d", n);
        g_autoptr(TestTable) table = aged_table(sweep->table);
        Faults *faults = &table->us.faults;
        *faults = (Faults){.fail_at = n, .after_effect = sweep->after_effect, .lasting = sweep->lasting};
        Status status = expire(table, (ExpireOptions){0}, NULL);
        const char *failed = faults->failed;
        memory_disk_cut_power(table->disk);
        assert_history_intact(table);
        if (status == SINTER_OK)
            assert_finished(table);
        else
            g_assert_nonnull(strstr(err->message, "injected"));
        unfinished += latest_metadata(table)->snapshots.count == 2 && count_records(table) > 0;
        *faults = (Faults){0};
        ASSERT_OK(expire(table, (ExpireOptions){0}, NULL));
        assert_finished(table);
        if (!failed)
            break;
    }
    g_assert_cmpint(unfinished, >, 0);
}

static void tag_an_old_snapshot(TestTable *table) {
    if (metadata_snapshot(latest_metadata(table), commit_id(table, 3)))
        rival_update(
            table,
            "{'action': 'set-snapshot-ref', 'ref-name': 'late', 'type': 'tag', 'snapshot-id': %" PRId64 "}",
            commit_id(table, 3));
}

static void roll_back(TestTable *table) {
    if (metadata_snapshot(latest_metadata(table), commit_id(table, 4)))
        rival_roll_back(table, commit_id(table, 4));
}

static void append(TestTable *table) {
    rival_append(table, 1, 2);
}

static void expire_too(TestTable *table) {
    Error own;
    g_assert_cmpint(table_refresh(table->rival.table, &own), ==, SINTER_OK);
    g_assert_cmpint(
        expire_table(table->rival.table, table->arena, &(ExpireOptions){0}, &(ExpireResult){0}, &own), ==,
        SINTER_OK);
}

static void cancel(TestTable *table) {
    context_cancel(table->us.context);
}

static void (*const MOVES[])(TestTable *) = {tag_an_old_snapshot, roll_back, append, expire_too, cancel};

static void test_rival(const void *index) {
    for (int n = 1;; n += SWEEP_STRIDE) {
        g_test_message("moving at call %d", n);
        g_autoptr(TestTable) table = aged_table((TestTableOptions){.in_sql_catalog = true});
        Meddling meddling = {table, MOVES[GPOINTER_TO_INT(index)], n};
        table->us.faults = (Faults){.before = meddle, .user = &meddling};
        Status status = expire(table, (ExpireOptions){0}, NULL);
        if (status != SINTER_CANCELLED || meddling.move != cancel)
            ASSERT_OK(status);
        assert_history_intact(table);
        test_table_assert_rows(table);
        table->us.faults = (Faults){0};
        context_start(table->us.context, 0);
        ASSERT_OK(expire(table, (ExpireOptions){0}, NULL));
        assert_history_intact(table);
        g_assert_cmpuint(test_table_count_litter(table) + count_records(table), ==, 0);
        if (meddling.calls < n)
            break;
    }
}

static void test_a_record_deletes_nothing_that_is_in_use_or_outside_the_table(void) {
    g_autoptr(TestTable) table = aged_table((TestTableOptions){0});
    const char *foreign = "mem://bucket/db/other/data.orc";
    ASSERT_OK(store_put(table->rival.table->store, foreign, str_of("x"), PUT_REPLACE, err));
    DocketEntry entries[] = {{test_table_files(table)->data.items[0]->location, .kind = REACHED_LIST},
                             {foreign}};
    Docket docket = docket_of_table(table->rival.table, table->arena, "expiring");
    ASSERT_OK(docket_replace(&docket, entries, G_N_ELEMENTS(entries), err));
    ExpireResult result;
    ASSERT_OK(expire(table, (ExpireOptions){.retention.keep = 100}, &result));
    g_assert_cmpint(expire_total_deleted(&result).files, ==, 0);
    g_assert_cmpuint(count_stored(table, foreign), ==, 1);
    g_assert_cmpuint(count_records(table), ==, 0);
    assert_history_intact(table);
}

static void test_a_record_of_version_1_is_finished(void) {
    g_autoptr(TestTable) table = aged_table((TestTableOptions){0});
    const char *left = plant_file(table, "data/left.orc", "x");
    plant_file(table, "_sinter/expiring-1.json",
               arena_printf(table->arena,
                            "{\"version\":1,\"owner\":\"%s\",\"files\":[\n[\"%s\",1,0,1700000000000,0]\n]}\n",
                            latest_metadata(table)->uuid, left));
    plant_file(table, "_sinter/expiring-2.json",
               "{\"version\":1,\"owner\":\"a dropped table\",\"files\":[]}");
    ASSERT_OK(expire(table, (ExpireOptions){.retention.keep = 100}, NULL));
    g_assert_cmpuint(count_stored(table, left), ==, 0);
    g_assert_cmpuint(count_records(table), ==, 1);
    plant_file(table, "_sinter/expiring-3.json", "{\"version\":2}");
    ASSERT_FAILS(expire(table, (ExpireOptions){0}, NULL), SINTER_UNSUPPORTED, "Upgrade Sinter");
}

static void replace_and_expire_the_head(TestTable *table) {
    rival_rewrite(table, NULL);
    table->now_ms += 10LL * DAY_MS;
    ASSERT_OK(table_refresh(table->rival.table, err));
    ASSERT_OK(expire_table(table->rival.table, table->arena, &(ExpireOptions){0}, &(ExpireResult){0}, err));
}

static void test_a_record_is_finished_beside_another_expiry(void) {
    g_autoptr(TestTable) table = aged_table((TestTableOptions){0});
    ASSERT_OK(expire(table, (ExpireOptions){.max_bytes = 1}, NULL));
    Race race = {table, replace_and_expire_the_head, "load", 1};
    table->us.faults = race_faults(&race);
    ASSERT_OK(expire_table(table->us.table, table->arena, &(ExpireOptions){0}, &(ExpireResult){0}, err));
    g_assert_cmpint(race.times, ==, 0);
    assert_finished(table);
}

static void test_a_cap_leaves_the_rest_for_later_runs(void) {
    g_autoptr(TestTable) table = aged_table((TestTableOptions){0});
    ExpireResult result;
    int runs = 0;
    do {
        ASSERT_OK(expire(table, (ExpireOptions){.max_bytes = 6000}, &result));
        g_assert_cmpint(expire_total_deleted(&result).size_bytes, <=, 6000);
        g_assert_cmpint(++runs, <, 20);
    } while (result.pending.files);
    g_assert_cmpint(runs, >, 1);
    assert_finished(table);
}

static void test_a_write_under_way_keeps_the_snapshot_that_it_started_from(void) {
    g_autoptr(TestTable) table = aged_table((TestTableOptions){0});
    ExpireOptions options = {.retention.writer_interval_ms = HOUR_MS};
    table->now_ms += 3LL * HOUR_MS;
    ASSERT_OK(expire(table, options, NULL));
    g_assert_nonnull(metadata_snapshot(latest_metadata(table), commit_id(table, 6)));
    g_assert_null(metadata_snapshot(latest_metadata(table), commit_id(table, 5)));
    table->now_ms += 1;
    ASSERT_OK(expire(table, options, NULL));
    assert_finished(table);
}

static void test_files_that_undo_brought_back_stay(void) {
    g_autoptr(TestTable) table = test_table_new((TestTableOptions){0});
    rival_append(table, 1, 3);
    rival_append(table, 1, 3);
    CompactResult compaction;
    ASSERT_OK(test_table_compact(table, (CompactOptions){0}, &compaction, err));
    ASSERT_OK(undo_compaction(table->us.table, table->arena,
                              &(UndoOptions){compaction.snapshot_id, .no_tag = true}, &(UndoResult){0}, err));
    table->now_ms += 10LL * DAY_MS;
    ExpireResult result;
    ASSERT_OK(expire(table, (ExpireOptions){0}, &result));
    g_assert_cmpint(result.deleted[REACHED_DATA].files, ==, 1);
    g_assert_cmpuint(test_table_count_litter(table), ==, 0);
    test_table_assert_rows(table);
}

int main(int count, char **arguments) {
    static const FaultSweep SWEEPS[] = {
        {"/expire/folder/before", {0}},
        {"/expire/folder/after", {.format_version = 3}, .after_effect = true},
        {"/expire/folder/killed-before", {.format_version = 1}, .lasting = true},
        {"/expire/folder/killed-after", {0}, .after_effect = true, .lasting = true},
        {"/expire/sql/before", {.in_sql_catalog = true, .threads = 3}},
        {"/expire/sql/after", {.in_sql_catalog = true}, .after_effect = true},
        {"/expire/sql/killed-before", {.in_sql_catalog = true}, .lasting = true},
        {"/expire/sql/killed-after", {.in_sql_catalog = true}, .after_effect = true, .lasting = true},
    };
    static const char *const RIVALS[] = {"/expire/rival/tag", "/expire/rival/rollback",
                                         "/expire/rival/append", "/expire/rival/expiry",
                                         "/expire/rival/cancel"};
    g_test_init(&count, &arguments, NULL);
    g_unsetenv("SINTER_MIN_RETENTION");
    for (size_t i = 0; i < G_N_ELEMENTS(SWEEPS); i++)
        g_test_add_data_func(SWEEPS[i].name, &SWEEPS[i], test_sweep);
    for (size_t i = 0; i < G_N_ELEMENTS(RIVALS); i++)
        g_test_add_data_func(RIVALS[i], GINT_TO_POINTER(i), test_rival);
    g_test_add_func("/expire/record/untrusted",
                    test_a_record_deletes_nothing_that_is_in_use_or_outside_the_table);
    g_test_add_func("/expire/record/version-1", test_a_record_of_version_1_is_finished);
    g_test_add_func("/expire/record/overtaken", test_a_record_is_finished_beside_another_expiry);
    g_test_add_func("/expire/cap", test_a_cap_leaves_the_rest_for_later_runs);
    g_test_add_func("/expire/writer-margin", test_a_write_under_way_keeps_the_snapshot_that_it_started_from);
    g_test_add_func("/expire/undo", test_files_that_undo_brought_back_stay);
    return g_test_run();
}
