// Another writer commits while we compact: a test for each conflict rule, and for what a retry costs.
#include "support/check.h"
#include "support/race.h"
#include "support/rival_commit.h"

#include <inttypes.h>

static Error error, *const err = &error;

static void assert_conflict(TestTableOptions options, Move move, const char *reason) {
    for (size_t i = 0; i < G_N_ELEMENTS(MOMENTS); i++) {
        g_autoptr(TestTable) table = fragmented(options);
        Race race = {table, move, MOMENTS[i], 1};
        ASSERT_FAILS(race_run(&race, (CompactOptions){.where = "part = 0"}, err), SINTER_CONFLICT, reason);
        g_assert_nonnull(strstr(err->message, "Nothing was committed"));
        g_assert_cmpuint(test_table_count_litter(table), ==, 0);
        g_assert_cmpuint(test_table_files(table)->data.count, >=, 6);
    }
}

// The move spoils the first partition's group alone.
static void assert_drops_one_group(TestTableOptions options, Move move, const char *reason) {
    assert_conflict(options, move, reason);
    for (size_t i = 0; i < G_N_ELEMENTS(MOMENTS); i++) {
        g_autoptr(TestTable) table = fragmented(options);
        CompactResult result = race_win((Race){table, move, MOMENTS[i], 1}, (CompactOptions){0});
        g_assert_cmpint(result.groups, ==, 1);
        g_assert_cmpint(result.groups_dropped, ==, 1);
        g_assert_cmpint(result.files_in, ==, 4);
        g_assert_false(result.stopped_early);
    }
}

static void assert_lands(Move move, const char *where, size_t files_after) {
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(MOMENTS); i++) {
        g_autoptr(TestTable) table = fragmented((TestTableOptions){.in_sql_catalog = i % 2});
        CompactResult result =
            race_win((Race){table, move, MOMENTS[i / 2], 1}, (CompactOptions){.where = where});
        g_assert_cmpint(result.groups_dropped, ==, 0);
        g_assert_cmpuint(test_table_files(table)->data.count, ==, files_after);
    }
}

static const LiveFile *oldest_file(TestTable *table) { // in partition 0
    return live_files_in_commit_order(test_table_files(table), table->arena).items[0];
}

static void append(TestTable *table) {
    rival_append(table, 1, 5);
}

static void merge_manifests(TestTable *table) {
    rival_rewrite(table, NULL);
}

static void remove_file(TestTable *table) {
    rival_rewrite(table, oldest_file(table));
}

static void add_file_again(TestTable *table) {
    rival_add_again(table, oldest_file(table));
}

static void remove_file_and_add_it_again(TestTable *table) {
    const LiveFile *file = oldest_file(table);
    rival_rewrite(table, file);
    rival_add_again(table, file);
}

static void roll_back(TestTable *table) {
    rival_roll_back(table, test_table_files(table)->snapshot->parent_id);
}

static void replace_table(TestTable *table) {
    rival_edit(table, "table-uuid", "'0b6e6f0e-53a5-4a0c-9c55-3f2f6b0f6a11'");
}

static void upgrade(TestTable *table) {
    rival_edit(table, "last-sequence-number", "0");
    rival_edit(table, "format-version", "2");
}

static void remove_branch(TestTable *table) {
    rival_update(table, "{'action': 'remove-snapshot-ref', 'ref-name': 'audit'}");
}

static void test_rule_same_table(void) {
    assert_conflict((TestTableOptions){0}, replace_table, "dropped");
}

static void test_rule_same_format_version(void) {
    assert_conflict((TestTableOptions){.format_version = 1}, upgrade, "format version 2");
}

static void test_rule_branch_remains(void) {
    g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
    rival_update(
        table,
        "{'action': 'set-snapshot-ref', 'ref-name': 'audit', 'type': 'branch', 'snapshot-id': %" PRId64 "}",
        test_table_files(table)->snapshot->id);
    ASSERT_FAILS(
        race_run(&(Race){table, remove_branch, "commit", 1}, (CompactOptions){.branch = "audit"}, err),
        SINTER_CONFLICT, "removed the branch 'audit'");
    g_assert_cmpuint(test_table_count_litter(table), ==, 0);
}

static void test_rule_history_continues(void) {
    assert_lands(roll_back, NULL, 2);
    g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
    for (int i = 0; i < 3; i++)
        append(table);
    Race race = {table, roll_back, "commit", INT32_MAX};
    ASSERT_FAILS(race_run(&race, (CompactOptions){0}, err), SINTER_CONFLICT, "giving up after 4 plans");
    g_assert_nonnull(strstr(err->message, "rolled back"));
    test_table_assert_rows(table);
    g_assert_cmpuint(test_table_count_litter(table), ==, 0);
}

static void take_back_a_part(TestTable *table) {
    if (test_table_files(table)->metadata->snapshots.count == 5)
        roll_back(table);
}

static void test_a_part_that_is_rolled_back_is_done_again(void) {
    g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
    CompactResult result =
        race_win((Race){table, take_back_a_part, "commit", 2}, (CompactOptions){.part_size_bytes = 1});
    g_assert_cmpuint(test_table_files(table)->metadata->snapshots.count, ==, 7);
    g_assert_cmpint(result.commits, ==, 2);
    g_assert_cmpint(result.files_in, ==, 8);
    g_assert_cmpint(result.files_before, ==, 8);
    g_assert_cmpint(result.files_after, ==, 2);
}

static TestTable *upgraded(void) {
    TestTable *table = fragmented((TestTableOptions){0});
    rival_update(table, "{'action': 'upgrade-format-version', 'format-version': 3}");
    return table;
}

static void test_rule_row_ids_unchanged(void) {
    g_autoptr(TestTable) table = upgraded();
    g_assert_cmpint(race_win((Race){table, append, "commit", 1}, (CompactOptions){0}).files_in, ==, 9);
    g_assert_true(table->expected.items[0].row_id.present);

    g_autoptr(TestTable) in_parts = upgraded();
    CompactResult result = race_win((Race){in_parts, test_table_assert_rows, "commit", 2},
                                    (CompactOptions){.part_size_bytes = 1});
    g_assert_cmpint(result.commits, ==, 2);
    g_assert_cmpint(result.files_before, ==, 8);
    g_assert_cmpint(result.files_after, ==, 2);
}

static void test_rule_input_live_once(void) {
    for (int version = 1; version <= 3; version++)
        assert_drops_one_group((TestTableOptions){.format_version = version}, remove_file,
                               "another writer removed mem://");
    assert_conflict((TestTableOptions){.format_version = 1}, add_file_again, "to the table again");
    assert_lands(remove_file, "part = 1", 4);
}

static void test_rule_input_not_added_again(void) {
    assert_drops_one_group((TestTableOptions){0}, remove_file_and_add_it_again, "to the table again");
}

static void remove_new_spec(TestTable *table) {
    rival_evolve_spec(table, BY_PART);
    rival_edit(table, "partition-specs",
               "[{'spec-id': 0, 'fields': [{'source-id': 2, 'field-id': 1000, 'name': 'part', 'transform': "
               "'identity'}]}]");
}

static void delete_in_old_partition(TestTable *table) {
    rival_delete(table, BY_KEY, IDS(1));
}

static void delete_in_new_partition(TestTable *table) {
    rival_delete_blindly(table, IDS(1));
}

static void delete_everywhere(TestTable *table) {
    rival_delete(table, BY_KEY_EVERYWHERE, IDS(1));
    rival_delete(table, BY_POSITION, IDS(2, 13));
}

// A move that loses gives way to a compaction within the old spec.
static void migrate_against(Move move, bool loses) {
    g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
    rival_evolve_spec(table, BY_BUCKET);
    CompactResult result = race_win((Race){table, move, "commit", 1}, (CompactOptions){.where = "part = 0"});
    g_assert_cmpint(result.groups_dropped, ==, loses);
    g_assert_cmpint(result.files_in, ==, 4);
    FileList files = test_table_files(table)->data;
    for (size_t i = 0; i < files.count; i++)
        if (files.items[i]->snapshot_id == result.snapshot_id)
            g_assert_cmpint(files.items[i]->partition->spec->id, ==, !loses);
}

static void test_rule_spec_remains(void) {
    migrate_against(remove_new_spec, true);
    for (int which = 0; which < SPEC_RACE_COUNT; which++) {
        g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
        g_assert_cmpint(
            race_win(race_for_spec(table, which), (CompactOptions){.where = "part = 0"}).groups_dropped, ==,
            1);
    }
}

static void test_rule_moved_rows_keep_their_deletes(void) {
    migrate_against(delete_in_old_partition, true);
    migrate_against(delete_in_new_partition, true);
    migrate_against(delete_everywhere, false);
}

static void add_unwritten(TestTable *table, DataFile file) {
    g_auto(RivalCommit) commit = rival_begin(table, "delete");
    file.location = "mem://bucket/deletes" UNWRITTEN_SUFFIX;
    file.partition = &(Value){.integer = 0};
    file.metrics = (FileMetrics){1, 100};
    VEC_PUSH(table->arena, &commit.added, file);
    rival_commit(&commit);
}

static void delete_by_extra(TestTable *table) {
    add_unwritten(table,
                  (DataFile){CONTENT_EQUALITY_DELETES, .equality_ids = {(int32_t[]){COLUMN_NOISE + 1}, 1}});
}

static void add_extra_and_delete_by_it(TestTable *table) {
    rival_evolve_schema(table, ADD_OR_DROP_EXTRA);
    delete_by_extra(table);
}

static void test_rule_delete_keys_survive(void) {
    g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
    rival_evolve_schema(table, ADD_OR_DROP_EXTRA);
    append(table);
    rival_evolve_schema(table, ADD_OR_DROP_EXTRA);
    ASSERT_FAILS(
        race_run(&(Race){table, delete_by_extra, "commit", 1}, (CompactOptions){.where = "part = 0"}, err),
        SINTER_CONFLICT, "dropped column");
    assert_lands(add_extra_and_delete_by_it, NULL, 2);
}

static void delete_encrypted(TestTable *table) {
    add_unwritten(table, (DataFile){CONTENT_POSITION_DELETES, .key_metadata = str_of("key")});
}

static void delete_under_another_spelling(TestTable *table) {
    const char *path = oldest_file(table)->location + strlen("mem://bucket");
    add_unwritten(table, (DataFile){CONTENT_POSITION_DELETES, .referenced_data_file = path});
}

static void test_rule_new_deletes_can_be_carried(void) {
    assert_drops_one_group((TestTableOptions){0}, delete_encrypted, "encrypted");
    assert_drops_one_group((TestTableOptions){0}, delete_under_another_spelling,
                           "spell its path another way");
}

static void withdraw_deletes(TestTable *table) {
    g_auto(RivalCommit) commit = rival_begin(table, "overwrite");
    VEC_PUSH(table->arena, &commit.removed, test_table_files(table)->deletes.items[0]);
    table->expected.items[1].present = true;
    rival_commit(&commit);
}

static void test_rule_deleted_rows_stay_deleted(void) {
    for (int i = 0; i < 2 * DELETE_METHOD_COUNT; i++) {
        g_autoptr(TestTable) table = fragmented((TestTableOptions){.format_version = 2 + i % 2});
        rival_delete(table, (DeleteMethod)(i / 2), IDS(1));
        CompactResult result = race_win((Race){table, withdraw_deletes, "commit", 1}, (CompactOptions){0});
        g_assert_cmpint(result.groups_dropped, ==, 1);
    }
}

static void test_appends_and_merged_manifests_are_no_conflict(void) {
    assert_lands(append, NULL, 3);
    assert_lands(append, "part = 1", 6);
    assert_lands(merge_manifests, NULL, 2);
    assert_lands(merge_manifests, "part = 1", 5);
}

static void test_it_outlasts_a_rival_that_keeps_winning(void) {
    g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
    race_win((Race){table, append, "commit", 30}, (CompactOptions){0});
    g_assert_cmpuint(test_table_files(table)->data.count, ==, 2 + 30);
}

static void test_it_gives_up_at_the_tables_timeout(void) {
    g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
    rival_update(table, "{'action': 'set-properties', 'updates': {'commit.retry.total-timeout-ms': '20'}}");
    ASSERT_FAILS(race_run(&(Race){table, append, "commit", INT32_MAX}, (CompactOptions){0}, err),
                 SINTER_CONFLICT, "giving up");
    test_table_assert_rows(table);
    g_assert_cmpuint(test_table_count_litter(table), ==, 0);
}

typedef struct {
    TestTable *table;
    int attempts, manifest_reads, manifest_writes;
} Retries;

static void watch_retries(void *user, const char *call, const char *location) {
    Retries *retries = user;
    bool is_manifest = g_str_has_suffix(location, ".avro") && !strstr(location, "/snap-");
    retries->manifest_reads += retries->attempts && is_manifest && strcmp(call, "read") == 0;
    retries->manifest_writes += retries->attempts && is_manifest && strcmp(call, "upload") == 0;
    if (strcmp(call, "commit") == 0 && retries->attempts++ < 5)
        append(retries->table);
}

static void test_a_retry_reads_only_the_rivals_manifests(void) {
    g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
    Retries retries = {table};
    table->us.faults = (Faults){.before = watch_retries, .user = &retries};
    ASSERT_OK(test_table_compact(table, (CompactOptions){.where = "part = 1"}, &(CompactResult){0}, err));
    g_assert_cmpint(retries.manifest_reads, ==, 5);
    g_assert_cmpint(retries.manifest_writes, ==, 0);
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/races/same-table", test_rule_same_table);
    g_test_add_func("/races/same-format-version", test_rule_same_format_version);
    g_test_add_func("/races/branch-remains", test_rule_branch_remains);
    g_test_add_func("/races/history-continues", test_rule_history_continues);
    g_test_add_func("/races/row-ids-unchanged", test_rule_row_ids_unchanged);
    g_test_add_func("/races/input-live-once", test_rule_input_live_once);
    g_test_add_func("/races/input-not-added-again", test_rule_input_not_added_again);
    g_test_add_func("/races/spec-remains", test_rule_spec_remains);
    g_test_add_func("/races/moved-rows-keep-their-deletes", test_rule_moved_rows_keep_their_deletes);
    g_test_add_func("/races/delete-keys-survive", test_rule_delete_keys_survive);
    g_test_add_func("/races/new-deletes-can-be-carried", test_rule_new_deletes_can_be_carried);
    g_test_add_func("/races/deleted-rows-stay-deleted", test_rule_deleted_rows_stay_deleted);
    g_test_add_func("/races/part-rolled-back", test_a_part_that_is_rolled_back_is_done_again);
    g_test_add_func("/races/harmless", test_appends_and_merged_manifests_are_no_conflict);
    g_test_add_func("/races/outlasts", test_it_outlasts_a_rival_that_keeps_winning);
    g_test_add_func("/races/gives-up", test_it_gives_up_at_the_tables_timeout);
    g_test_add_func("/races/cheap-retry", test_a_retry_reads_only_the_rivals_manifests);
    return g_test_run();
}
