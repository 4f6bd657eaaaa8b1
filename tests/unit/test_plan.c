// Files that are chosen for their deletes or their spec, and that a second run finds nothing to do.
#include "support/check.h"
#include "support/rival.h"

#include <stdlib.h>

static Error error, *const err = &error;

// A file of this many rows is neither small nor oversized.
enum { FULL_ROWS = 400, TARGET_BYTES = 4500 };

static CompactResult compact(TestTable *table, CompactOptions options) {
    CompactResult result = {0};
    options.target_size_bytes = options.target_size_bytes ?: TARGET_BYTES;
    ASSERT_OK(test_table_compact(table, options, &result, err));
    return result;
}

static void assert_idle(TestTable *table, CompactOptions options) {
    CompactResult result = compact(table, options);
    g_assert_cmpuint(result.plan.groups.count, ==, 0);
    g_assert_cmpint(result.snapshot_id, ==, NO_SNAPSHOT);
}

static CompactResult compact_once(TestTable *table, CompactOptions options) {
    CompactResult result = compact(table, options);
    test_table_assert_rows(table);
    assert_idle(table, options);
    return result;
}

// Ids rise by FULL_ROWS from each file to the next.
static TestTable *full_files(int version, int partitions, int commits) {
    TestTable *table = test_table_new((TestTableOptions){.format_version = version});
    for (int i = 0; i < commits; i++)
        rival_append(table, partitions, FULL_ROWS);
    assert_idle(table, (CompactOptions){0});
    return table;
}

static Ids ids_from(TestTable *table, int64_t first, int64_t count) {
    Ids ids = {0};
    for (int64_t id = first; id < first + count; id++)
        VEC_PUSH(table->arena, &ids, id);
    return ids;
}

static size_t count_deletes(TestTable *table) {
    return test_table_files(table)->deletes.count;
}

static void test_the_deleted_share_decides(void) {
    for (DeleteMethod method = 0; method < DELETE_METHOD_COUNT; method++) {
        g_autoptr(TestTable) table = full_files(2, 1, 1);
        rival_delete(table, method, ids_from(table, 0, 119));
        assert_idle(table, (CompactOptions){0});
        g_assert_cmpint(compact(table, (CompactOptions){.deleted_percent = 29, .dry_run = true}).files_in, ==,
                        1);
        rival_delete(table, method, IDS(200));
        CompactResult result = compact_once(table, (CompactOptions){0});
        g_assert_cmpint(result.plan.groups.items[0].reason, ==, CHOSEN_DELETED_ROWS);
        g_assert_cmpint(result.rows_deleted, ==, 120);
        g_assert_cmpuint(count_deletes(table), ==, 0);
    }
}

static void test_a_shared_delete_file_is_read_to_see_whose_rows_it_has(void) {
    g_autoptr(TestTable) table = full_files(2, 1, 4);
    rival_delete(table, BY_POSITION_IN_PARTITION, ids_from(table, FULL_ROWS - 10, 200));
    g_assert_cmpint(compact_once(table, (CompactOptions){0}).files_in, ==, 1);
    g_assert_cmpuint(count_deletes(table), ==, 1);
    // Once it has no row of a file that stays, it goes.
    rival_delete(table, BY_POSITION, ids_from(table, 0, 200));
    g_assert_cmpint(compact_once(table, (CompactOptions){0}).files_in, ==, 2);
    g_assert_cmpuint(count_deletes(table), ==, 0);
}

static void test_piled_equality_deletes_all_go(void) {
    for (DeleteMethod method = BY_KEY; method < DELETE_METHOD_COUNT; method++) {
        g_autoptr(TestTable) table = full_files(2, 2, 1);
        for (int i = 0; i < 4; i++)
            rival_delete(table, method, IDS(i));
        rival_append(table, 2, FULL_ROWS); // which only the last reaches
        assert_idle(table, (CompactOptions){0});
        rival_delete(table, method, IDS(9));
        rival_append(table, 2, FULL_ROWS); // and this none
        CompactResult result = compact_once(table, (CompactOptions){0});
        g_assert_cmpint(result.files_in, ==, method == BY_KEY_EVERYWHERE ? 4 : 2);
        g_assert_cmpuint(count_deletes(table), ==, 0);
    }
}

static void test_fragmented_position_deletes_are_merged_alone(void) {
    for (DeleteMethod method = BY_POSITION; method <= BY_POSITION_IN_PARTITION; method++) {
        g_autoptr(TestTable) table = full_files(2, 2, 2);
        for (int i = 0; i < 5; i++) {
            assert_idle(table, (CompactOptions){0});
            rival_delete(table, method, IDS(i, 2 * FULL_ROWS + i));
        }
        // Shared files could not go while a file outside the condition needs them.
        CompactResult some = compact(table, (CompactOptions){.where = "id < 9", .dry_run = true});
        g_assert_cmpuint(some.plan.groups.count, ==, method == BY_POSITION);
        CompactResult result = compact_once(table, (CompactOptions){.where = "part = 0"});
        g_assert_true(result.plan.groups.count == 1 && result.plan.groups.items[0].deletes_only);
        g_assert_cmpint(result.files_in, ==, 0);
        g_assert_cmpuint(count_deletes(table), ==, 2);
        g_assert_cmpint(compact_once(table, (CompactOptions){.min_delete_files = 1}).files_in, ==, 2);
        g_assert_cmpuint(count_deletes(table), ==, 0);
    }
}

static void test_dead_deletes_are_judged_by_the_whole_table(void) {
    g_autoptr(TestTable) table = full_files(2, 2, 1);
    rival_delete(table, BY_POSITION, IDS(0));
    rival_delete(table, BY_KEY_EVERYWHERE, IDS(FULL_ROWS));
    rival_rewrite(table, live_files_in_commit_order(test_table_files(table), table->arena).items[0]);
    CompactResult result = compact_once(table, (CompactOptions){.where = "part = 0"});
    g_assert_cmpuint(result.plan.dead_deletes.count, ==, 1);
    g_assert_cmpint(result.delete_files_in, ==, 1);
    g_assert_cmpuint(count_deletes(table), ==, 1);
}

static void test_old_specs_move_in_one_run(void) {
    const struct {
        Partitioning from, to;
    } cases[] = {{BY_PART, BY_BUCKET}, {BY_PART, UNPARTITIONED}, {UNPARTITIONED, BY_PART}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(TestTable) table = test_table_new((TestTableOptions){0});
        rival_evolve_spec(table, cases[i].from);
        rival_append(table, 3, 20);
        rival_evolve_spec(table, cases[i].to);
        rival_append(table, 3, 20);
        CompactResult result = compact_once(table, (CompactOptions){.target_size_bytes = 1 << 20});
        g_assert_cmpint(result.files_in, ==, result.files_before);
        g_autoptr(GHashTable) partitions = g_hash_table_new(NULL, NULL);
        FileList files = test_table_files(table)->data;
        for (size_t j = 0; j < files.count; j++) {
            g_assert_cmpint(files.items[j]->partition->spec->id, ==, rival_add_spec(table, cases[i].to)->id);
            g_assert_true(g_hash_table_add(partitions, (void *)files.items[j]->partition));
        }
    }
}

static void set_codec(TestTable *table, const char *codec) {
    rival_update(table, "{'action': 'set-properties', 'updates': {'write.parquet.compression-codec': '%s'}}",
                 codec);
}

static void test_an_output_that_grows_draws_nothing_in(void) {
    g_autoptr(TestTable) table = test_table_new((TestTableOptions){0});
    CompactOptions options = {.target_size_bytes = 1 << 20};
    rival_append(table, 1, 15000);
    rival_append(table, 1, 2200);
    rival_append(table, 1, 2200);
    set_codec(table, "uncompressed");
    CompactResult result = compact_once(table, options);
    g_assert_cmpint(result.files_in, ==, 2);
    g_assert_cmpint(result.bytes_out * 3, >, result.plan.skipped.items[0].file->size_bytes);
    rival_append(table, 1, 1);
    g_assert_cmpint(compact_once(table, options).files_in, ==, 3);
}

static void test_what_a_run_did_not_see_is_not_settled(void) {
    g_autoptr(TestTable) table = test_table_new((TestTableOptions){0});
    for (int i = 0; i < 3; i++)
        rival_append(table, 1, 10);
    g_assert_cmpint(compact_once(table, (CompactOptions){.where = "id >= 10"}).files_in, ==, 2);
    table->now_ms += 1000;
    rival_append(table, 1, 10);
    g_assert_cmpint(compact_once(table, (CompactOptions){.min_age_ms = 500}).files_in, ==, 2);
    table->now_ms += 1000;
    g_assert_cmpint(compact_once(table, (CompactOptions){.min_age_ms = 500}).files_in, ==, 2);
}

static void test_a_file_that_is_left_alone_by_deletes_is_sorted_at_once(void) {
    g_autoptr(TestTable) table = full_files(2, 1, 1);
    rival_append(table, 1, 1);
    rival_delete(table, BY_POSITION, IDS(FULL_ROWS));
    g_assert_cmpint(compact_once(table, (CompactOptions){.sort_by = "id"}).files_in, ==, 2);
}

static void test_files_that_stay_unsorted_are_reported(void) {
    g_autoptr(TestTable) table = full_files(2, 1, 3);
    CompactOptions options = {.sort_by = "id desc"};
    CompactResult result = compact(table, options);
    g_assert_cmpuint(result.plan.skipped.count, ==, 3);
    g_assert_cmpint(result.plan.skipped.items[0].reason, ==, SKIP_APART);
    g_assert_cmpint(compact(table, (CompactOptions){.sort_by = "id desc", .all_files = true}).files_in, ==,
                    3);
    g_assert_cmpuint(compact(table, options).plan.skipped.count, ==, 0);
}

static void make_a_move(TestTable *table, GRand *random) {
    static const int ROWS[] = {1, 10, 60, 150, FULL_ROWS, 1000};
    int32_t kind = g_rand_int_range(random, 0, 20), known = (int32_t)table->expected.count;
    if (kind < 11 || !known) {
        rival_append(table, g_rand_int_range(random, 1, 3),
                     ROWS[g_rand_int_range(random, 0, G_N_ELEMENTS(ROWS))]);
    } else if (kind < 18) {
        int32_t first = g_rand_int_range(random, 0, known), count = kind % 3 ? 2 : 150;
        rival_delete(table, (DeleteMethod)g_rand_int_range(random, 0, DELETE_METHOD_COUNT),
                     ids_from(table, first, MIN(count, known - first)));
    } else if (kind == 18) {
        rival_evolve_spec(table, (Partitioning)g_rand_int_range(random, 0, 3));
    } else {
        set_codec(table, g_rand_boolean(random) ? "uncompressed" : "zstd");
    }
}

static void test_a_second_run_does_nothing(void) {
    static const char *const ORDERS[] = {
        NULL, "id", "noise desc", "bucket(3, noise), id", "zorder(id, noise)", "hilbert(noise, id)"};
    for (uint32_t seed = 0; seed < (g_test_thorough() ? 1000 : 36); seed++) {
        g_test_message("seed %u", seed);
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(TestTable) table = test_table_new((TestTableOptions){.format_version = 2 + seed / 6 % 2});
        CompactOptions options = {.target_size_bytes = (int64_t)TARGET_BYTES << seed / 12 % 3,
                                  .sort_by = ORDERS[seed % G_N_ELEMENTS(ORDERS)],
                                  .min_delete_files = g_rand_int_range(random, 1, 4)};
        for (int round = 0; round < 4; round++) {
            for (int moves = g_rand_int_range(random, 1, 7); moves > 0; moves--)
                make_a_move(table, random);
            compact_once(table, options);
        }
        const Snapshot *head = test_table_files(table)->snapshot;
        rival_edit(table, "snapshots", arena_printf(table->arena, "[%.*s]", STR_ARG(head->text)));
        assert_idle(table, options);
    }
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/plan/deletes/share", test_the_deleted_share_decides);
    g_test_add_func("/plan/deletes/shared", test_a_shared_delete_file_is_read_to_see_whose_rows_it_has);
    g_test_add_func("/plan/deletes/pile", test_piled_equality_deletes_all_go);
    g_test_add_func("/plan/deletes/fragmented", test_fragmented_position_deletes_are_merged_alone);
    g_test_add_func("/plan/deletes/dead", test_dead_deletes_are_judged_by_the_whole_table);
    g_test_add_func("/plan/unsorted", test_files_that_stay_unsorted_are_reported);
    g_test_add_func("/plan/old-specs", test_old_specs_move_in_one_run);
    g_test_add_func("/plan/settled/growth", test_an_output_that_grows_draws_nothing_in);
    g_test_add_func("/plan/settled/unseen", test_what_a_run_did_not_see_is_not_settled);
    g_test_add_func("/plan/settled/alone", test_a_file_that_is_left_alone_by_deletes_is_sorted_at_once);
    g_test_add_func("/plan/settled/seeds", test_a_second_run_does_nothing);
    return g_test_run();
}
