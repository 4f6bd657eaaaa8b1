// Another writer commits while we compact: one test for each conflict rule, and then all of them at random.
#include "support/check.h"
#include "support/rival.h"

#include <inttypes.h>

static Error error, *const err = &error;

typedef void (*Move)(TestTable *table);

typedef struct {
    TestTable *table;
    Move move;
    const char *call; // that the rival gets in before
    int times;
} Race;

static void intervene(void *user, const char *call, G_GNUC_UNUSED const char *location) {
    Race *race = user;
    if (strcmp(call, race->call) == 0 && race->times-- > 0)
        race->move(race->table);
}

// Four commits, each with a file in both of two partitions.
static TestTable *fragmented(TestTableOptions options) {
    TestTable *table = test_table_new(options);
    for (int i = 0; i < 4; i++)
        rival_append(table, 2, 5);
    return table;
}

static MUST_USE Status compact_against(Race race, CompactOptions options) {
    race.table->us.faults = (Faults){.before = intervene, .user = &race};
    Status status = test_table_compact(race.table, options, &(CompactResult){0}, err);
    race.table->us.faults = (Faults){0};
    return status;
}

// While we write, and between our reload and our swap.
static const char *const MOMENTS[] = {"upload", "commit"};

static void assert_conflict(TestTableOptions options, Move move, const char *reason) {
    for (size_t i = 0; i < G_N_ELEMENTS(MOMENTS); i++) {
        g_autoptr(TestTable) table = fragmented(options);
        ASSERT_FAILS(compact_against((Race){table, move, MOMENTS[i], 1}, (CompactOptions){0}),
                     SINTER_CONFLICT, reason);
        g_assert_cmpuint(test_table_count_litter(table), ==, 0);
        g_assert_cmpuint(test_table_files(table)->data.count, >=, 6);
    }
}

static void assert_lands(Move move, const char *where, size_t files_after) {
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(MOMENTS); i++) {
        g_autoptr(TestTable) table = fragmented((TestTableOptions){.in_sql_catalog = i % 2});
        ASSERT_OK(compact_against((Race){table, move, MOMENTS[i / 2], 1}, (CompactOptions){.where = where}));
        test_table_assert_rows(table);
        g_assert_cmpuint(test_table_count_litter(table), ==, 0);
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

static void delete_by_position(TestTable *table) {
    rival_add_deletes(table, CONTENT_POSITION_DELETES, 0, oldest_file(table)->location, MANIFEST_INHERIT);
}

static void delete_by_position_in_partition(TestTable *table) {
    rival_add_deletes(table, CONTENT_POSITION_DELETES, 0, NULL, MANIFEST_INHERIT);
}

static void delete_by_equality(TestTable *table) {
    rival_add_deletes(table, CONTENT_EQUALITY_DELETES, 0, NULL, MANIFEST_INHERIT);
}

static void delete_by_backdated_equality(TestTable *table) {
    rival_add_deletes(table, CONTENT_EQUALITY_DELETES, 0, NULL, 4);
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
        compact_against((Race){table, remove_branch, "commit", 1}, (CompactOptions){.branch = "audit"}),
        SINTER_CONFLICT, "removed the branch 'audit'");
    g_assert_cmpuint(test_table_count_litter(table), ==, 0);
}

static void test_rule_history_continues(void) {
    assert_conflict((TestTableOptions){0}, roll_back, "rolled back");
}

static void test_rule_inputs_live_once(void) {
    assert_conflict((TestTableOptions){0}, remove_file, "another writer removed mem://");
    assert_conflict((TestTableOptions){.format_version = 1}, remove_file, "another writer removed mem://");
    assert_conflict((TestTableOptions){.format_version = 1}, add_file_again, "to the table again");
    assert_lands(remove_file, "part = 1", 4);
}

static void test_rule_input_not_added_again(void) {
    assert_conflict((TestTableOptions){0}, remove_file_and_add_it_again, "to the table again");
}

static void test_rule_no_lost_deletes(void) {
    assert_conflict((TestTableOptions){0}, delete_by_position, "may delete rows of");
    assert_conflict((TestTableOptions){0}, delete_by_position_in_partition, "may delete rows of");
    assert_conflict((TestTableOptions){0}, delete_by_backdated_equality, "may delete rows of");
    assert_lands(delete_by_position, "part = 1", 5);
    assert_lands(delete_by_position_in_partition, "part = 1", 5);
}

static void test_a_later_equality_delete_reaches_the_output(void) {
    g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
    ASSERT_OK(compact_against((Race){table, delete_by_equality, "commit", 1}, (CompactOptions){0}));
    const LiveFiles *files = test_table_files(table);
    g_assert_cmpuint(files->data.count, ==, 2);
    g_assert_cmpuint(files->deletes.count, ==, 1);
    g_assert_cmpint(files->data.items[0]->sequence_number, <, files->deletes.items[0]->sequence_number);
}

static void test_appends_and_merged_manifests_are_no_conflict(void) {
    assert_lands(append, NULL, 3);
    assert_lands(append, "part = 1", 6);
    assert_lands(merge_manifests, NULL, 2);
    assert_lands(merge_manifests, "part = 1", 5);
}

static void test_it_outlasts_a_rival_that_keeps_winning(void) {
    g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
    ASSERT_OK(compact_against((Race){table, append, "commit", 30}, (CompactOptions){0}));
    test_table_assert_rows(table);
    g_assert_cmpuint(test_table_files(table)->data.count, ==, 2 + 30);
    g_assert_cmpuint(test_table_count_litter(table), ==, 0);
}

static void test_it_gives_up_at_the_tables_timeout(void) {
    g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
    rival_update(table, "{'action': 'set-properties', 'updates': {'commit.retry.total-timeout-ms': '20'}}");
    ASSERT_FAILS(compact_against((Race){table, append, "commit", INT32_MAX}, (CompactOptions){0}),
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

typedef struct {
    TestTable *table;
    GRand *random;
    int moves_left;
    VEC(const char *) delete_targets; // in the current history; they must stay live
    bool only_harmless;
} Chaos;

static void compact_as_rival(TestTable *table) {
    ASSERT_OK(table_refresh(table->rival.table, err));
    ASSERT_OK(compact_table(table->rival.table, table->arena, &(CompactOptions){.where = "part = 0"},
                            &(CompactResult){0}, err));
}

static void move_at_random(void *user, G_GNUC_UNUSED const char *call, G_GNUC_UNUSED const char *location) {
    Chaos *chaos = user;
    TestTable *table = chaos->table;
    if (g_rand_int_range(chaos->random, 0, 10) || chaos->moves_left-- <= 0)
        return;
    const LiveFiles *files = test_table_files(table);
    const LiveFile *file = files->data.items[g_rand_int_range(chaos->random, 0, (int)files->data.count)];
    int choice = g_rand_int_range(chaos->random, 0, chaos->only_harmless ? 4 : 8);
    bool may_remove = chaos->delete_targets.count == 0 && files->data.count > 1;
    if (choice == 3) {
        merge_manifests(table);
    } else if (choice == 4 && may_remove) {
        rival_rewrite(table, file);
    } else if (choice == 5 && may_remove && files->snapshot->parent_id != NO_SNAPSHOT) {
        roll_back(table);
    } else if (choice == 6 && files->metadata->format_version > 1) {
        rival_add_deletes(table, CONTENT_POSITION_DELETES, (int)file->partition->values->integer,
                          file->location, MANIFEST_INHERIT);
        VEC_PUSH(table->arena, &chaos->delete_targets, file->location);
    } else if (choice == 7) {
        compact_as_rival(table);
    } else {
        rival_append(table, 1 + choice % 2, 3);
    }
}

static void assert_live(TestTable *table, const char *location) {
    FileList files = test_table_files(table)->data;
    for (size_t i = 0; i < files.count; i++)
        if (strcmp(files.items[i]->location, location) == 0)
            return;
    g_error("%s was replaced, which brought its deleted rows back", location);
}

static void test_seeded_rivals(void) {
    int landed = 0, lost = 0;
    for (uint32_t seed = 1; seed <= (g_test_thorough() ? 2000 : 60); seed++) {
        g_test_message("seed %u", seed);
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(TestTable) table = fragmented((TestTableOptions){.format_version = seed % 5 ? 2 : 1});
        Chaos chaos = {table, random, .only_harmless = seed % 3 == 0};
        for (int round = 0; round < 2; round++) {
            chaos.moves_left = 5;
            table->us.faults = (Faults){.before = move_at_random, .user = &chaos};
            CompactOptions options = {.where = g_rand_boolean(random) ? "part = 1" : NULL, .all_files = true};
            Status status = test_table_compact(table, options, &(CompactResult){0}, err);
            if (status != SINTER_CONFLICT || chaos.only_harmless)
                ASSERT_OK(status);
            *(status ? &lost : &landed) += 1;
            test_table_assert_rows(table);
            for (size_t i = 0; i < chaos.delete_targets.count; i++)
                assert_live(table, chaos.delete_targets.items[i]);
        }
        g_assert_cmpuint(test_table_count_litter(table), ==, 0);
    }
    g_assert_cmpint(lost, >, 10);
    g_assert_cmpint(landed, >, lost);
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/races/same-table", test_rule_same_table);
    g_test_add_func("/races/same-format-version", test_rule_same_format_version);
    g_test_add_func("/races/branch-remains", test_rule_branch_remains);
    g_test_add_func("/races/history-continues", test_rule_history_continues);
    g_test_add_func("/races/inputs-live-once", test_rule_inputs_live_once);
    g_test_add_func("/races/input-not-added-again", test_rule_input_not_added_again);
    g_test_add_func("/races/no-lost-deletes", test_rule_no_lost_deletes);
    g_test_add_func("/races/later-equality-delete", test_a_later_equality_delete_reaches_the_output);
    g_test_add_func("/races/harmless", test_appends_and_merged_manifests_are_no_conflict);
    g_test_add_func("/races/outlasts", test_it_outlasts_a_rival_that_keeps_winning);
    g_test_add_func("/races/gives-up", test_it_gives_up_at_the_tables_timeout);
    g_test_add_func("/races/cheap-retry", test_a_retry_reads_only_the_rivals_manifests);
    g_test_add_func("/races/seeded", test_seeded_rivals);
    return g_test_run();
}
