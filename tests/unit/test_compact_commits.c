// What a compaction commits on a table with deletes: which it applies, carries, merges and drops, and in how
// many parts.
#include "support/check.h"
#include "support/race.h"
#include "support/rival_commit.h"
#include "support/stored_rows.h"
#include "table/delete_writer.h"
#include "table/manifests.h"

static Error error, *const err = &error;

enum { FITTING_TARGET_BYTES = 8000 }; // a file of 200 rows, alone in its partition, is left as it is

static TestTableOptions of_version(const void *version) {
    return (TestTableOptions){.format_version = GPOINTER_TO_INT(version)};
}

static CompactResult compact(TestTable *table, CompactOptions options) {
    options.verify = true;
    return race_win((Race){table}, options);
}

static size_t count_deletes(TestTable *table) {
    return test_table_files(table)->deletes.count;
}

static void test_applied_deletes_leave_with_their_files(const void *version) {
    for (DeleteMethod method = 0; method < DELETE_METHOD_COUNT; method++) {
        g_autoptr(TestTable) table = fragmented(of_version(version));
        rival_upsert(table, method, IDS(0, 7));
        rival_delete(table, method, IDS(10, 11, 12, 13, 14, 39));
        size_t before = count_deletes(table);
        CompactResult planned = compact(table, (CompactOptions){.dry_run = true});
        CompactResult result = compact(table, (CompactOptions){0});
        g_assert_cmpint(result.rows, ==, 34);
        g_assert_cmpint(result.rows_deleted, ==, 8);
        g_assert_cmpint(result.delete_files_in, ==, before);
        g_assert_cmpint(planned.delete_files_in, ==, before);
        g_assert_cmpuint(count_deletes(table), ==, 0);
        g_assert_cmpint(compact(table, (CompactOptions){0}).commits, ==, 0);
    }
}

static void test_a_group_with_no_live_rows_leaves_no_file(const void *version) {
    g_autoptr(TestTable) table = test_table_new(of_version(version));
    rival_append(table, 1, 2);
    rival_append(table, 1, 2);
    rival_delete(table, BY_POSITION, IDS(0, 1, 2, 3));
    g_assert_cmpint(compact(table, (CompactOptions){0}).files_out, ==, 0);
    g_assert_cmpuint(test_table_files(table)->data.count + count_deletes(table), ==, 0);
}

static void test_a_filter_spares_deletes_that_other_files_need(const void *version) {
    static const char *const FILTERS[] = {"part = 0", "id < 15 and part = 0"};
    for (size_t i = 0; i < G_N_ELEMENTS(FILTERS) * DELETE_METHOD_COUNT; i++) {
        g_autoptr(TestTable) table = fragmented(of_version(version));
        rival_delete(table, (DeleteMethod)(i / 2), IDS(1, 7, 31));
        g_assert_cmpint(compact(table, (CompactOptions){.where = FILTERS[i % 2]}).files_in, ==,
                        i % 2 ? 2 : 4);
        g_assert_cmpuint(stored_rows_count_dead_deletes(test_table_files(table)), ==, 0);
    }
}

static void test_dead_deletes_go_without_a_rewrite(void) {
    g_autoptr(TestTable) table = test_table_new((TestTableOptions){0});
    rival_append(table, 3, 200);
    rival_delete(table, BY_POSITION, IDS(0, 200));
    rival_delete(table, BY_KEY, IDS(1));
    rival_rewrite(table, live_files_in_commit_order(test_table_files(table), table->arena).items[0]);
    CompactResult result = compact(table, (CompactOptions){.target_size_bytes = FITTING_TARGET_BYTES});
    g_assert_cmpint(result.groups, ==, 0);
    g_assert_cmpint(result.commits, ==, 1);
    g_assert_cmpint(result.delete_files_in, ==, 2);
    g_assert_cmpuint(count_deletes(table), ==, 1);
}

// Deletes the first row of `data`, which the delete file calls `path` and its manifest entry `referenced`.
static void delete_first_row(TestTable *table, const LiveFile *data, const char *path,
                             const char *referenced) {
    g_auto(RivalCommit) commit = rival_begin(table, "delete");
    g_auto(PositionSet) positions = position_set_make(table->rival.context->budget);
    ASSERT_OK(position_set_add(&positions, 0, err));
    DeletesForFile wanted = {path, data->partition, &positions};
    DataFile file;
    ASSERT_OK(delete_writer_write(commit.transaction, table->arena, &wanted, 1, &file, err));
    file.referenced_data_file = referenced;
    VEC_PUSH(table->arena, &commit.added, file);
    rival_commit(&commit);
}

// The manifest names the data file in full, so only reading the deletes shows that they do not.
static void test_a_file_with_disputed_deletes_is_left(void) {
    g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
    const LiveFile *disputed = test_table_files(table)->data.items[0];
    delete_first_row(table, disputed, disputed->location + strlen("mem://bucket"), disputed->location);
    CompactResult result = compact(table, (CompactOptions){0});
    g_assert_cmpint(result.files_in, ==, 7);
    g_assert_cmpuint(result.plan.skipped.count, ==, 1);
    g_assert_cmpint(result.plan.skipped.items[0].reason, ==, SKIP_DELETES);
    g_assert_cmpuint(count_deletes(table), ==, 1);
    g_assert_cmpint(compact(table, (CompactOptions){0}).commits, ==, 0);
}

static void test_deletes_that_name_an_empty_path_go_by_their_contents(void) {
    g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
    const LiveFile *data = test_table_files(table)->data.items[0];
    delete_first_row(table, data, data->location, "");
    CompactResult result;
    ASSERT_OK(test_table_compact(table, (CompactOptions){0}, &result, err));
    g_assert_cmpint(result.rows_deleted, ==, 1);
}

static void delete_by_position(TestTable *table) {
    rival_upsert(table, BY_POSITION, IDS(0, 4, 23));
}

static void delete_by_position_in_partition(TestTable *table) {
    rival_upsert(table, BY_POSITION_IN_PARTITION, IDS(0, 4, 23));
}

static void delete_by_key_and_convert(TestTable *table) {
    rival_upsert(table, BY_KEY, IDS(0, 4, 23));
    rival_convert_deletes(table);
}

static void test_new_position_deletes_move_to_the_outputs(const void *version) {
    static const Move MOVES[] = {delete_by_position, delete_by_position_in_partition,
                                 delete_by_key_and_convert};
    for (size_t i = 0; i < 4 * G_N_ELEMENTS(MOVES); i++) {
        g_autoptr(TestTable) table = fragmented(of_version(version));
        rival_delete(table, BY_POSITION, IDS(1, 21));
        rival_delete(table, BY_KEY, IDS(2));
        CompactOptions options = {.sort_by = i & 2 ? "noise desc" : NULL};
        CompactResult result = race_win((Race){table, MOVES[i / 4], MOMENTS[i % 2], 1}, options);
        g_assert_cmpint(result.groups, ==, 2);
        g_assert_cmpint(result.deletes_carried, ==, 3);
        g_assert_cmpint(result.delete_files_out, ==, 1);
        const LiveFiles *files = test_table_files(table);
        g_assert_cmpint(files->deletes.items[0]->sequence_number, ==, files->snapshot->sequence_number);
        g_assert_cmpuint(stored_rows_count_dead_deletes(files), ==, 0);
    }
}

static void upsert_by_key(TestTable *table) {
    rival_upsert(table, BY_KEY, IDS(3));
    rival_upsert(table, BY_KEY_EVERYWHERE, IDS(8));
}

static void test_new_equality_deletes_reach_the_outputs(const void *version) {
    g_autoptr(TestTable) table = fragmented(of_version(version));
    CompactResult result = race_win((Race){table, upsert_by_key, "commit", 1}, (CompactOptions){0});
    g_assert_cmpint(result.groups, ==, 2);
    g_assert_cmpint(result.delete_files_out, ==, 0);
    g_assert_cmpuint(count_deletes(table), ==, 2);
}

// Each attempt meets a different state, the last of which lacks a delete that an earlier one carried.
static void delete_and_think_again(TestTable *table) {
    const LiveFiles *files = test_table_files(table);
    if (files->metadata->snapshots.count < 6)
        rival_delete(table, BY_POSITION, IDS((int64_t)files->metadata->snapshots.count - 4));
    else
        rival_roll_back(table, files->snapshot->parent_id);
}

static void test_a_carried_delete_that_is_rolled_back_is_not_kept(const void *version) {
    for (int times = 3; times <= 4; times++) {
        g_autoptr(TestTable) table = fragmented(of_version(version));
        CompactResult result =
            race_win((Race){table, delete_and_think_again, "commit", times}, (CompactOptions){0});
        g_assert_cmpint(result.groups, ==, 2);
        g_assert_cmpint(result.deletes_carried, ==, 4 - times);
    }
}

typedef struct {
    TestTable *table;
    int attempts, reads, writes;
} Retries;

static void watch_retries(void *user, const char *call, const char *location) {
    Retries *retries = user;
    bool counts = retries->attempts &&
                  (g_str_has_suffix(location, ".parquet") || g_str_has_suffix(location, ".puffin"));
    retries->reads += counts && strcmp(call, "read") == 0;
    retries->writes += counts && strcmp(call, "upload") == 0;
    if (strcmp(call, "commit") == 0 && retries->attempts++ < 8)
        rival_delete(retries->table, BY_POSITION, IDS(5 * (int64_t)(retries->attempts - 1)));
}

static void test_a_retry_handles_only_the_new_deletes(const void *version) {
    g_autoptr(TestTable) table = fragmented(of_version(version));
    Retries retries = {table};
    table->us.faults = (Faults){.before = watch_retries, .user = &retries};
    CompactResult result = {0};
    ASSERT_OK(test_table_compact(table, (CompactOptions){0}, &result, err));
    g_assert_cmpint(result.deletes_carried, ==, 8);
    g_assert_cmpint(result.delete_files_out, ==, 2);
    g_assert_cmpint(retries.reads, ==, 8);
    g_assert_cmpint(retries.writes, ==, 8);
    test_table_assert_rows(table);
    g_assert_cmpuint(test_table_count_litter(table), ==, 0);
}

static void delete_far_apart(TestTable *table) {
    int64_t at = (int64_t)table->history.count;
    rival_delete(table, BY_POSITION, IDS(at, 16383 - at, 16384 + at, 29000 + at, 39999 - at));
}

// Enough rows and little enough memory for the index of the sorted rows to be built in pieces.
static void test_deletes_follow_sorted_rows_through_many_retries(const void *version) {
    g_autoptr(TestTable) table = test_table_new(
        (TestTableOptions){.format_version = GPOINTER_TO_INT(version), .memory_bytes = 32 << 20});
    rival_append(table, 1, 20000);
    rival_append(table, 1, 20000);
    delete_far_apart(table);
    CompactOptions options = {.sort_by = "noise", .target_size_bytes = 150000, .all_files = true};
    CompactResult result = race_win((Race){table, delete_far_apart, "commit", 4}, options);
    g_assert_cmpint(result.files_out, >, 1);
    g_assert_cmpint(result.deletes_carried, ==, 20);
}

static void test_fragmented_deletes_are_merged(const void *version) {
    for (int races = 0; races < 2; races++) {
        g_autoptr(TestTable) table = test_table_new((TestTableOptions){0});
        rival_append(table, 2, 200);
        for (int64_t i = 0; i < 6; i++)
            rival_delete(table, i % 2 ? BY_POSITION : BY_POSITION_IN_PARTITION, IDS(10 + i, 210 + i));
        if (GPOINTER_TO_INT(version) == 3)
            rival_update(table, "{'action': 'upgrade-format-version', 'format-version': 3}");
        CompactResult result = race_win((Race){table, delete_by_position, "commit", races},
                                        (CompactOptions){.target_size_bytes = FITTING_TARGET_BYTES});
        g_assert_cmpint(result.groups, ==, 2);
        g_assert_cmpint(result.files_in, ==, 0);
        g_assert_cmpint(result.delete_files_out, ==, 2);
        g_assert_cmpuint(count_deletes(table), ==, 2);
    }
}

static void test_removed_entries_keep_what_puts_them_back(const void *version) {
    g_autoptr(TestTable) table = fragmented(of_version(version));
    rival_delete(table, BY_POSITION, IDS(0, 5));
    rival_delete(table, BY_TWO_KEYS, IDS(1));
    const LiveFiles *before = test_table_files(table);
    compact(table, (CompactOptions){0});
    const LiveFiles *after = test_table_files(table);
    g_auto(Buffer) avro = {.budget = table->rival.context->budget};
    g_autoptr(ManifestReader) reader = manifest_reader_new(avro.budget);
    size_t matches = 0;
    for (size_t i = 0; i < after->manifests.count; i++) {
        const ManifestFile *manifest = &after->manifests.items[i];
        FileList files = manifest->content == MANIFEST_DATA ? before->data : before->deletes;
        ASSERT_OK(store_read_whole(table->rival.table->store, manifest->location, &avro, err));
        ASSERT_OK(manifest_reader_open(reader, buffer_str(&avro), manifest, after->metadata->spec,
                                       MANIFEST_NO_METRICS, err));
        for (int64_t left = manifest->deleted_files; left > 0; left--) {
            ManifestEntry entry;
            bool found;
            ASSERT_OK(manifest_reader_next(reader, table->arena, &entry, &found, err));
            for (size_t j = 0; j < files.count; j++) {
                DataFile was = live_file_describe(files.items[j]);
                matches += strcmp(was.location, entry.file.location) == 0 &&
                           files.items[j]->sequence_number == entry.sequence_number &&
                           files.items[j]->file_sequence_number == entry.file_sequence_number &&
                           g_strcmp0(was.referenced_data_file, entry.file.referenced_data_file) == 0 &&
                           was.content_offset.value == entry.file.content_offset.value &&
                           was.content_size_bytes.value == entry.file.content_size_bytes.value &&
                           was.first_row_id.value == entry.file.first_row_id.value &&
                           was.equality_ids.count == entry.file.equality_ids.count;
            }
        }
    }
    g_assert_cmpuint(matches, ==, 8 + 3);
}

static void test_only_an_order_of_the_tables_is_recorded(void) {
    const CompactOptions CASES[] = {{0},
                                    {.sort_by = "noise"},
                                    {.strategy = STRATEGY_BINPACK},
                                    {.strategy = STRATEGY_Z_ORDER, .sort_by = "id, noise"}};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
        rival_update(table,
                     "{'action': 'add-sort-order', 'sort-order': {'order-id': 7, 'fields': [{'source-id': 1, "
                     "'transform': 'identity', 'direction': 'desc', 'null-order': 'nulls-last'}]}}, "
                     "{'action': 'set-default-sort-order', 'sort-order-id': 7}");
        CompactResult result = compact(table, CASES[i]);
        const LiveFiles *files = test_table_files(table);
        g_assert_cmpint(files->data.items[0]->sort_order_id, ==, i == 0 ? 7 : 0);
        const LiveFile *file = files->data.items[0];
        g_assert_nonnull(
            strstr(file->location, compact_plan_name_mark(&result.plan, table->arena, file->partition)));
        const json_t *summary = snapshot_summary(table->arena, files->snapshot);
        g_assert_cmpint(json_object_get(summary, SUMMARY_SORT_ORDER) != NULL, ==, i != 2);
    }
}

static void test_parts_share_one_progress_bar(const void *version) {
    g_autoptr(TestTable) table = test_table_new(of_version(version));
    for (int i = 0; i < 2; i++)
        rival_append(table, 5, 5);
    rival_delete(table, BY_KEY_EVERYWHERE, IDS(0, 24));
    rival_delete(table, BY_POSITION, IDS(1, 6, 23));
    CompactResult result = compact(table, (CompactOptions){.part_size_bytes = 1});
    g_assert_cmpint(result.commits, ==, 5);
    g_assert_cmpint(result.files_after, ==, 5);
    g_assert_cmpuint(count_deletes(table), ==, 0);
    int64_t done_bytes = 0;
    for (guint i = 0; i < table->progress->len; i++) {
        Progress progress = g_array_index(table->progress, Progress, i);
        g_assert_cmpstr(progress.phase, ==, "compacting");
        g_assert_cmpint(progress.total_bytes, ==, result.bytes_in);
        g_assert_cmpint(progress.done_bytes, >=, done_bytes);
        done_bytes = progress.done_bytes;
    }
    g_assert_cmpint(done_bytes, ==, result.bytes_in);
}

static void let_a_minute_pass(TestTable *table) {
    table->now_ms += 61 * 1000;
}

// The manifests overstate the files' sizes, so that each group is a wave of its own.
static void test_a_long_run_commits_as_it_goes(void) {
    for (int minutes = 0; minutes < 2; minutes++) {
        g_autoptr(TestTable) table = test_table_new((TestTableOptions){0});
        rival_append(table, 3, 5);
        g_auto(RivalCommit) commit = rival_begin(table, "replace");
        FileList files = test_table_files(table)->data;
        for (size_t i = 0; i < files.count; i++) {
            DataFile file = live_file_describe(files.items[i]);
            file.metrics.file_size_bytes = 1LL << 30;
            VEC_PUSH(table->arena, &commit.added, file);
            VEC_PUSH(table->arena, &commit.removed, files.items[i]);
        }
        rival_commit(&commit);
        CompactResult result = race_win((Race){table, let_a_minute_pass, "upload", minutes},
                                        (CompactOptions){.all_files = true});
        g_assert_cmpint(result.groups, ==, 3);
        g_assert_cmpint(result.commits, ==, 1 + minutes);
    }
}

static void test_memory_ends_a_part(void) {
    g_autoptr(TestTable) table = test_table_new((TestTableOptions){.memory_bytes = 8 << 20});
    rival_append(table, 700, 1);
    CompactResult result = race_win((Race){table}, (CompactOptions){.all_files = true});
    g_assert_cmpint(result.files_out, ==, 700);
    g_assert_cmpint(result.commits, ==, 2);
}

static void add_for_both_versions(const char *name, GTestDataFunc test) {
    for (int version = 2; version <= 3; version++) {
        g_autofree char *path = g_strdup_printf("/commits/%s/v%d", name, version);
        g_test_add_data_func(path, GINT_TO_POINTER(version), test);
    }
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    add_for_both_versions("applied", test_applied_deletes_leave_with_their_files);
    add_for_both_versions("emptied", test_a_group_with_no_live_rows_leaves_no_file);
    add_for_both_versions("filtered", test_a_filter_spares_deletes_that_other_files_need);
    add_for_both_versions("carried", test_new_position_deletes_move_to_the_outputs);
    add_for_both_versions("later-equality", test_new_equality_deletes_reach_the_outputs);
    add_for_both_versions("carried-and-rolled-back", test_a_carried_delete_that_is_rolled_back_is_not_kept);
    add_for_both_versions("cheap-retry", test_a_retry_handles_only_the_new_deletes);
    add_for_both_versions("sorted-retries", test_deletes_follow_sorted_rows_through_many_retries);
    add_for_both_versions("merged", test_fragmented_deletes_are_merged);
    add_for_both_versions("removed-entries", test_removed_entries_keep_what_puts_them_back);
    add_for_both_versions("parts", test_parts_share_one_progress_bar);
    g_test_add_func("/commits/disputed", test_a_file_with_disputed_deletes_is_left);
    g_test_add_func("/commits/empty-path", test_deletes_that_name_an_empty_path_go_by_their_contents);
    g_test_add_func("/commits/dead", test_dead_deletes_go_without_a_rewrite);
    g_test_add_func("/commits/sort-order-id", test_only_an_order_of_the_tables_is_recorded);
    g_test_add_func("/commits/parts/by-time", test_a_long_run_commits_as_it_goes);
    g_test_add_func("/commits/parts/by-memory", test_memory_ends_a_part);
    return g_test_run();
}
