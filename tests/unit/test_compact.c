// Which files a compaction chooses, and the order that their rows keep.
#include "support/check.h"
#include "support/rival.h"

#include <inttypes.h>
#include <stdlib.h>

static Error error, *const err = &error;

enum { KB = 1024, HOUR_MS = 3600 * 1000 };

static CompactResult compact(TestTable *table, CompactOptions options) {
    CompactResult result = {0};
    ASSERT_OK(test_table_compact(table, options, &result, err));
    return result;
}

static size_t count_skipped(CompactResult result, SkipReason reason) {
    size_t count = 0;
    for (size_t i = 0; i < result.plan.skipped.count; i++)
        count += result.plan.skipped.items[i].reason == reason;
    return count;
}

static void append_files(TestTable *table, int count, int rows_each) {
    for (int i = 0; i < count; i++)
        rival_append(table, 1, rows_each);
}

static void assert_in_order(TestTable *table) {
    Ids ids = test_table_ids(table);
    g_assert_cmpuint(ids.count, ==, table->expected.count);
    for (size_t i = 0; i < ids.count; i++)
        g_assert_cmpint(ids.items[i], ==, i);
}

static void expire_all_but_head(TestTable *table) {
    Str head = test_table_files(table)->snapshot->text;
    rival_edit(table, "snapshots", arena_printf(table->arena, "[%.*s]", STR_ARG(head)));
}

static void test_order_survives_a_partial_compaction(const void *version) {
    g_autoptr(TestTable) table =
        test_table_new((TestTableOptions){.format_version = GPOINTER_TO_INT(version)});
    append_files(table, 3, 4);
    table->now_ms += HOUR_MS;
    append_files(table, 2, 4);
    CompactResult first = compact(table, (CompactOptions){.min_age_ms = HOUR_MS / 2});
    g_assert_cmpint(first.files_in, ==, 3);
    g_assert_cmpuint(count_skipped(first, SKIP_TOO_YOUNG), ==, 2);
    assert_in_order(table);

    append_files(table, 1, 4);
    rival_rewrite(table, NULL);
    g_assert_cmpint(compact(table, (CompactOptions){0}).files_in, ==, 4);
    assert_in_order(table);
}

static void test_order_survives_expiry(const void *version) {
    g_autoptr(TestTable) table =
        test_table_new((TestTableOptions){.format_version = GPOINTER_TO_INT(version)});
    append_files(table, 3, 4);
    compact(table, (CompactOptions){0});
    append_files(table, 3, 4);
    expire_all_but_head(table);
    CompactResult plan = compact(table, (CompactOptions){.min_age_ms = HOUR_MS, .dry_run = true});
    g_assert_cmpint(plan.files_in, ==, 3);
    g_assert_cmpint(compact(table, (CompactOptions){0}).files_in, ==, 4);
    assert_in_order(table);
}

static void test_ancestry_beats_the_clock_in_version_1(void) {
    g_autoptr(TestTable) table = test_table_new((TestTableOptions){.format_version = 1});
    append_files(table, 4, 4);
    const Metadata *metadata = test_table_files(table)->metadata;
    json_auto_t *snapshots = json_array();
    for (size_t i = 0; i < metadata->snapshots.count; i++) {
        json_t *snapshot = json_deep_copy(snapshot_json(table->arena, &metadata->snapshots.items[i]));
        json_object_set_new(snapshot, "timestamp-ms", json_integer(table->now_ms - (int64_t)i));
        json_array_insert_new(snapshots, 0, snapshot);
    }
    rival_edit(table, "snapshots", arena_defer(table->arena, json_dumps(snapshots, 0), free));
    compact(table, (CompactOptions){0});
    assert_in_order(table);
}

static void test_a_second_run_does_nothing(void) {
    // Below a footer's size; among the inputs' sizes; and where the footers that go are most of the bytes.
    const struct {
        int64_t target_size_bytes;
        int rows_each;
    } cases[] = {{16, 3},       {KB, 3},       {KB, 400},      {3 * KB, 1},
                 {3 * KB, 100}, {8 * KB, 500}, {20 * KB, 300}, {0, 9}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("case %zu", i);
        g_autoptr(TestTable) table = test_table_new((TestTableOptions){.threads = 2});
        append_files(table, 12, cases[i].rows_each);
        CompactOptions options = {.target_size_bytes = cases[i].target_size_bytes};
        compact(table, (CompactOptions){options.target_size_bytes, .all_files = true});
        g_assert_cmpint(compact(table, options).files_in, ==, 0);
        append_files(table, 3, cases[i].rows_each);
        compact(table, options);
        g_assert_cmpint(compact(table, options).files_in, ==, 0);
        test_table_assert_rows(table);
    }
}

static void test_another_target_reopens_settled_files(void) {
    g_autoptr(TestTable) table = test_table_new((TestTableOptions){0});
    append_files(table, 1, 20000);
    g_assert_cmpint(compact(table, (CompactOptions){0}).files_in, ==, 0);
    CompactResult split = compact(table, (CompactOptions){.target_size_bytes = 40 * KB});
    g_assert_cmpint(split.files_in, ==, 1);
    g_assert_cmpint(split.files_out, >, 2);
    assert_in_order(table);
    g_assert_cmpint(compact(table, (CompactOptions){0}).files_in, ==, split.files_out);
    g_assert_cmpint(compact(table, (CompactOptions){.target_size_bytes = 40 * KB}).files_in, ==, 1);
    assert_in_order(table);
}

static void test_a_trickle_leaves_a_large_file_until_it_adds_up(void) {
    g_autoptr(TestTable) table = test_table_new((TestTableOptions){0});
    CompactOptions options = {.target_size_bytes = 400 * KB};
    append_files(table, 1, 15000);
    int rounds = 0;
    for (size_t left = 1; left; rounds++) {
        append_files(table, 2, 400);
        CompactResult result = compact(table, options);
        left = count_skipped(result, SKIP_SIZE_TIER);
        g_assert_cmpint(result.files_in, >=, 2);
        g_assert_cmpint(compact(table, options).files_in, ==, 0);
    }
    g_assert_cmpint(rounds, >=, 5);
    g_assert_cmpint(rounds, <=, 10);
    assert_in_order(table);
}

static void test_min_input_files(void) {
    g_autoptr(TestTable) table = test_table_new((TestTableOptions){0});
    rival_append(table, 2, 3);
    append_files(table, 2, 3);
    CompactResult result = compact(table, (CompactOptions){.min_input_files = 4});
    g_assert_cmpint(result.snapshot_id, ==, NO_SNAPSHOT);
    g_assert_cmpuint(result.plan.skipped.count, ==, 3);
    g_assert_cmpuint(count_skipped(result, SKIP_TOO_FEW), ==, 3);
    g_assert_cmpint(compact(table, (CompactOptions){.min_input_files = 1}).files_in, ==, 4);
    g_assert_cmpint(compact(table, (CompactOptions){.min_input_files = 1}).files_in, ==, 0);
}

static void test_files_with_disputed_deletes_or_two_entries_are_left(void) {
    g_autoptr(TestTable) table = test_table_new((TestTableOptions){0});
    for (int i = 0; i < 4; i++)
        rival_append(table, 2, 3);
    FileList files = live_files_in_commit_order(test_table_files(table), table->arena);
    rival_add_deletes(table, CONTENT_POSITION_DELETES, 1, files.items[2]->location, MANIFEST_INHERIT);
    rival_add_again(table, files.items[7]);
    CompactResult result = compact(table, (CompactOptions){.all_files = true});
    g_assert_cmpuint(count_skipped(result, SKIP_DELETES), ==, 1);
    g_assert_true(strcmp(result.plan.skipped.items[0].file->location, files.items[2]->location) == 0);
    g_assert_cmpuint(count_skipped(result, SKIP_LISTED_TWICE), ==, 2);
    g_assert_cmpint(result.files_in, ==, 6);
    g_assert_cmpuint(test_table_files(table)->deletes.count, ==, 1);
    g_assert_cmpuint(test_table_ids(table).count, ==, 27);
}

static void test_files_that_stay_keep_their_entries(void) {
    g_autoptr(TestTable) table = test_table_new((TestTableOptions){.threads = 2});
    for (int i = 0; i < 5; i++)
        rival_append(table, 2, 10);
    compact(table, (CompactOptions){.where = "part = 0"});
    const LiveFiles *after = test_table_files(table);
    g_assert_cmpuint(after->manifests.count, ==, 3); // added, kept and removed
    g_assert_cmpint(after->manifests.items[1].min_sequence_number, ==, 1);
    g_assert_cmpint(after->manifests.items[2].deleted_files, ==, 5);
    // Only their metrics can rule the other four out.
    CompactResult picked = compact(table, (CompactOptions){.where = "part = 1 and id = 55", .dry_run = true});
    g_assert_cmpint(picked.files_before, ==, 1);
    const LiveFile *file = picked.plan.live->data.items[0];
    g_assert_cmpint(file->sequence_number, ==, 3);
    g_assert_cmpint(file->file_sequence_number, ==, 3);
    g_assert_cmpint(file->snapshot_id, ==, after->metadata->snapshots.items[2].id);
    test_table_assert_rows(table);
}

static void test_a_branch_keeps_its_retention(void) {
    g_autoptr(TestTable) table = test_table_new((TestTableOptions){0});
    append_files(table, 2, 3);
    int64_t head_id = test_table_files(table)->snapshot->id;
    rival_update(table,
                 "{'action': 'set-snapshot-ref', 'ref-name': 'audit', 'type': 'branch', 'max-ref-age-ms': 7, "
                 "'snapshot-id': %" PRId64 "}",
                 head_id);
    CompactResult result = compact(table, (CompactOptions){.branch = "audit"});
    const LiveFiles *files = test_table_files(table);
    g_assert_cmpint(files->snapshot->id, ==, head_id);
    json_auto_t *expected = json_pack("{ss si sI}", "type", "branch", "max-ref-age-ms", 7, "snapshot-id",
                                      (json_int_t)result.snapshot_id);
    g_assert_true(
        json_equal(json_object_get(json_object_get(files->metadata->tree, "refs"), "audit"), expected));
}

static void test_many_partitions_in_little_memory(void) {
    g_autoptr(TestTable) table = test_table_new((TestTableOptions){.threads = 2, .memory_bytes = 16 << 20});
    rival_update(table,
                 "{'action': 'set-properties', 'updates': {'commit.manifest.target-size-bytes': '20000'}}");
    rival_append(table, 800, 1);
    rival_append(table, 800, 1);
    CompactResult result = compact(table, (CompactOptions){0});
    g_assert_cmpint(result.files_out, ==, 800);
    const LiveFiles *files = test_table_files(table);
    g_assert_cmpuint(files->manifests.count, >, 2);
    const json_t *summary = snapshot_summary(table->arena, files->snapshot);
    g_assert_cmpint(summary_count(summary, "changed-partition-count"), ==, 800);
    test_table_assert_rows(table);
}

static void assert_refused(const char *key, const char *json, CompactOptions options, Status status,
                           const char *reason) {
    g_autoptr(TestTable) table = test_table_new((TestTableOptions){0});
    append_files(table, 2, 3);
    rival_update(
        table, "{'action': 'set-snapshot-ref', 'ref-name': 'v1', 'type': 'tag', 'snapshot-id': %" PRId64 "}",
        test_table_files(table)->snapshot->id);
    rival_edit(table, key, json);
    StoreNames before = {0}, after = {0};
    memory_disk_list(table->disk, table->arena, "", &before);
    for (int dry_run = 0; dry_run < 2; dry_run++) {
        options.dry_run = dry_run;
        ASSERT_FAILS(test_table_compact(table, options, &(CompactResult){0}, err), status, reason);
    }
    memory_disk_list(table->disk, table->arena, "", &after);
    g_assert_cmpuint(after.count, ==, before.count);
}

static void test_what_cannot_be_done_is_refused_by_name(void) {
    const CompactOptions plain = {0};
    assert_refused("format-version", "3", plain, SINTER_UNSUPPORTED, "no next-row-id");
    assert_refused("properties", "{'encryption.key-id': 'k'}", plain, SINTER_UNSUPPORTED, "encrypted");
    assert_refused("properties", "{'write.target-file-size-bytes': 'big'}", plain, SINTER_UNSUPPORTED,
                   "write.target-file-size-bytes");
    assert_refused("partition-specs",
                   "[{'spec-id': 0, 'fields': [{'source-id': 2, 'field-id': 1000, 'name': 'part', "
                   "'transform': 'zigzag'}]}]",
                   plain, SINTER_UNSUPPORTED, "zigzag");
    assert_refused("x", "0", (CompactOptions){.branch = "v1"}, SINTER_INVALID, "is a tag");
    assert_refused("x", "0", (CompactOptions){.branch = "mian"}, SINTER_NOT_FOUND, "Did you mean 'main'");
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_test_add_data_func("/compact/order/partial-v1", (void *)1, test_order_survives_a_partial_compaction);
    g_test_add_data_func("/compact/order/partial-v2", (void *)2, test_order_survives_a_partial_compaction);
    g_test_add_data_func("/compact/order/expiry-v1", (void *)1, test_order_survives_expiry);
    g_test_add_data_func("/compact/order/expiry-v2", (void *)2, test_order_survives_expiry);
    g_test_add_func("/compact/order/ancestry", test_ancestry_beats_the_clock_in_version_1);
    g_test_add_func("/compact/second-run", test_a_second_run_does_nothing);
    g_test_add_func("/compact/another-target", test_another_target_reopens_settled_files);
    g_test_add_func("/compact/trickle", test_a_trickle_leaves_a_large_file_until_it_adds_up);
    g_test_add_func("/compact/min-input-files", test_min_input_files);
    g_test_add_func("/compact/left", test_files_with_disputed_deletes_or_two_entries_are_left);
    g_test_add_func("/compact/survivors", test_files_that_stay_keep_their_entries);
    g_test_add_func("/compact/branch", test_a_branch_keeps_its_retention);
    g_test_add_func("/compact/many-partitions", test_many_partitions_in_little_memory);
    g_test_add_func("/compact/refused", test_what_cannot_be_done_is_refused_by_name);
    return g_test_run();
}
