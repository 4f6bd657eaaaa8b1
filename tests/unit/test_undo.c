// An undo leaves every row as the model has it, or refuses and leaves the table alone.
#include "maintain/expire.h"
#include "maintain/undo.h"
#include "support/check.h"
#include "support/race.h"
#include "support/rival_commit.h"

static Error error, *const err = &error;

static int64_t compact(TestTable *table, CompactOptions options) {
    CompactResult result = {0};
    ASSERT_OK(test_table_compact(table, options, &result, err));
    return result.snapshot_id;
}

static MUST_USE Status try_undo(TestTable *table, UndoOptions options, UndoResult *out) {
    TRY(table_refresh(table->us.table, err));
    return undo_compaction(table->us.table, table->arena, &options, out, err);
}

static UndoResult undo(TestTable *table, int64_t snapshot_id) {
    UndoResult result;
    ASSERT_OK(try_undo(table, (UndoOptions){snapshot_id}, &result));
    test_table_assert_rows(table);
    g_assert_cmpuint(test_table_count_litter(table), ==, 0);
    return result;
}

static void assert_refused(TestTable *table, int64_t snapshot_id, Status status, const char *reason) {
    const char *file = test_table_files(table)->metadata->file;
    for (int dry_run = 0; dry_run < 2; dry_run++)
        ASSERT_FAILS(try_undo(table, (UndoOptions){snapshot_id, .dry_run = dry_run}, &(UndoResult){0}),
                     status, reason);
    g_assert_cmpstr(test_table_files(table)->metadata->file, ==, file);
}

static void assert_same_files(FileList a, FileList b) {
    g_assert_cmpuint(a.count, ==, b.count);
    for (size_t i = 0; i < a.count; i++) {
        const LiveFile *file = a.items[i], *twin = NULL;
        for (size_t j = 0; j < b.count; j++)
            twin = live_file_key_equal(file, b.items[j]) ? b.items[j] : twin;
        g_assert_true(twin && twin->snapshot_id == file->snapshot_id);
        g_assert_cmpint(twin->file_sequence_number, ==, file->file_sequence_number);
    }
}

static void test_the_table_is_as_it_was(void) {
    for (int version = 1; version <= 3; version++) {
        g_autoptr(TestTable) table = fragmented((TestTableOptions){.format_version = version});
        for (DeleteMethod method = 0; version > 1 && method < DELETE_METHOD_COUNT; method++)
            rival_delete(table, method, IDS(method, 10 + method, 25 + method));
        test_table_assert_rows(table);
        const LiveFiles *before = test_table_files(table);
        Ids order = test_table_ids(table);
        int64_t id = compact(table, (CompactOptions){.sort_by = "noise"});
        UndoResult result = undo(table, id);
        const LiveFiles *after = test_table_files(table);
        assert_same_files(before->data, after->data);
        assert_same_files(before->deletes, after->deletes);
        Ids now = test_table_ids(table);
        g_assert_cmpmem(now.items, now.count * sizeof(int64_t), order.items, order.count * sizeof(int64_t));
        g_assert_cmpint(metadata_find_ref(after->metadata, result.tag)->snapshot_id, ==, id);
        CompactResult picked; // by their metrics
        ASSERT_OK(
            test_table_compact(table, (CompactOptions){.where = "id = 22", .dry_run = true}, &picked, err));
        g_assert_cmpint(picked.files_before, ==, 1);
        assert_refused(table, id, SINTER_UNSUPPORTED, "already undone");
        assert_refused(table, result.snapshot_id, SINTER_UNSUPPORTED, "it is an undo");
    }
}

static void test_later_commits_stand(void) {
    g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
    rival_delete(table, BY_KEY, IDS(1));
    int64_t id = compact(table, (CompactOptions){0});
    rival_append(table, 2, 5);
    rival_append(table, 2, 5);
    rival_upsert(table, BY_KEY, IDS(2, 7));
    rival_delete(table, BY_KEY_EVERYWHERE, IDS(3));
    rival_delete(table, BY_POSITION_IN_PARTITION, IDS(40, 50)); // which only seems to reach the outputs
    rival_evolve_schema(table, PROMOTE_PART);
    rival_rewrite(table, NULL);
    g_assert_cmpint(undo(table, id).later_commits, ==, 6);
}

static void test_deletes_that_a_later_run_dropped_come_back(void) {
    for (int order = 0; order < 2; order++) {
        g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
        rival_delete(table, BY_KEY_EVERYWHERE, IDS(1, 6));
        int64_t ids[] = {compact(table, (CompactOptions){.where = "part = 0"}),
                         compact(table, (CompactOptions){0})};
        g_assert_cmpuint(test_table_files(table)->deletes.count, ==, 0);
        g_assert_cmpint(undo(table, ids[order]).restored.of[CONTENT_EQUALITY_DELETES].files, ==, 1);
        g_assert_cmpint(undo(table, ids[!order]).restored.of[CONTENT_EQUALITY_DELETES].files, ==, 0);
    }
}

static void delete_by_position(TestTable *table) {
    rival_delete(table, BY_POSITION, IDS(1, 6));
}

static void test_carried_deletes_go_and_their_originals_return(void) {
    for (int version = 2; version <= 3; version++) {
        g_autoptr(TestTable) table = fragmented((TestTableOptions){.format_version = version});
        CompactResult result = race_win((Race){table, delete_by_position, "commit", 1}, (CompactOptions){0});
        g_assert_cmpint(undo(table, result.snapshot_id).removed.of[CONTENT_POSITION_DELETES].files, ==, 2);
    }
}

static void test_the_parts_of_a_run_are_undone_one_by_one(void) {
    g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
    UndoResult last = undo(table, compact(table, (CompactOptions){.part_size_bytes = 1}));
    g_assert_cmpuint(last.other_parts.count, ==, 1);
    g_assert_cmpuint(undo(table, last.other_parts.items[0]).other_parts.count, ==, 0);
    g_assert_cmpuint(test_table_files(table)->data.count, ==, 8);
}

// ---- Refusals

static const LiveFile *file_of(TestTable *table, size_t snapshots_back) {
    const LiveFiles *files = test_table_files(table);
    const Snapshot *snapshot = files->snapshot;
    for (; snapshots_back > 0; snapshots_back--)
        snapshot = metadata_snapshot(files->metadata, snapshot->parent_id);
    LiveFiles *then = NULL;
    ASSERT_OK(table_live_files(table->rival.table, snapshot, NULL, &then, err));
    return live_files_defer(table->arena, then)->data.items[0];
}

static void delete_in_partition(TestTable *table) {
    rival_delete(table, BY_POSITION_IN_PARTITION, IDS(1, 11));
}

static void overwrite_output(TestTable *table) {
    rival_overwrite(table, file_of(table, 0));
}

static void add_input_again(TestTable *table) {
    rival_add_again(table, file_of(table, 1));
}

static void lose_input(TestTable *table) {
    ASSERT_OK(store_delete(table->rival.table->store, &file_of(table, 1)->location, 1, err));
}

static void roll_back(TestTable *table) {
    rival_roll_back(table, test_table_files(table)->snapshot->parent_id);
}

static void expire_parent(TestTable *table) {
    rival_edit(table, "snapshots",
               arena_printf(table->arena, "[%.*s]", STR_ARG(test_table_files(table)->snapshot->text)));
}

static void add_early_key(TestTable *table) {
    rival_add_deletes(table, CONTENT_EQUALITY_DELETES, 0, NULL, 3);
}

static void upgrade(TestTable *table) {
    rival_update(table, "{'action': 'upgrade-format-version', 'format-version': 3}");
}

static const struct {
    Move move;
    Status status;
    const char *reason;
} SPOILERS[] = {
    {delete_by_position, SINTER_UNSUPPORTED, "bring them back"},
    {delete_in_partition, SINTER_UNSUPPORTED, "bring them back"},
    {overwrite_output, SINTER_UNSUPPORTED, "removed or rewrote"},
    {add_input_again, SINTER_UNSUPPORTED, "to the table again"},
    {roll_back, SINTER_UNSUPPORTED, "rolled back"},
    {expire_parent, SINTER_UNSUPPORTED, "before it has expired"},
    {add_early_key, SINTER_UNSUPPORTED, "apply differently"},
    {upgrade, SINTER_UNSUPPORTED, "gave its rows ids"},
    {lose_input, SINTER_NOT_FOUND, "cannot be put back"},
};

enum { RACING_SPOILERS = 7 };

static void test_what_would_change_a_row_is_refused(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(SPOILERS); i++) {
        g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
        int64_t id = compact(table, (CompactOptions){0});
        SPOILERS[i].move(table);
        assert_refused(table, id, SPOILERS[i].status, SPOILERS[i].reason);
    }
    g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
    assert_refused(table, 5, SINTER_NOT_FOUND, "no such snapshot");
    assert_refused(table, test_table_files(table)->snapshot->id, SINTER_UNSUPPORTED,
                   "its operation is append");
    rival_rewrite(table, NULL);
    assert_refused(table, test_table_files(table)->snapshot->id, SINTER_UNSUPPORTED, "replaced no file");
    rival_evolve_spec(table, BY_BUCKET);
    int64_t id = compact(table, (CompactOptions){0});
    rival_delete(table, BY_KEY, IDS(1));
    assert_refused(table, id, SINTER_UNSUPPORTED, "another partition spec");
}

static void append_and_delete_it_by_key(TestTable *table) {
    rival_append(table, 1, 2);
    rival_delete(table, BY_KEY, IDS(40));
}

static void test_deletes_that_would_not_fit_again_are_refused(void) {
    g_autoptr(TestTable) dropped = fragmented((TestTableOptions){0});
    CompactResult result =
        race_win((Race){dropped, append_and_delete_it_by_key, "commit", 1}, (CompactOptions){0});
    rival_convert_deletes(dropped);
    assert_refused(dropped, result.snapshot_id, SINTER_UNSUPPORTED, "dropped the equality deletes");

    g_autoptr(TestTable) backdated = fragmented((TestTableOptions){0});
    rival_delete(backdated, BY_KEY, IDS(1));
    int64_t id = compact(backdated, (CompactOptions){0});
    g_auto(RivalCommit) commit = rival_begin(backdated, "append");
    commit.sequence_number = 1;
    Value partition = {0};
    VEC_PUSH(backdated->arena, &commit.added, (DataFile){.location = "mem://old", .partition = &partition});
    rival_commit(&commit);
    assert_refused(backdated, id, SINTER_UNSUPPORTED, "apply to the later file mem://old");

    g_autoptr(TestTable) vectors = fragmented((TestTableOptions){.format_version = 3});
    rival_delete(vectors, BY_POSITION, IDS(10));
    rival_delete(vectors, BY_KEY, IDS(1));
    rival_convert_deletes(vectors);
    id = test_table_files(vectors)->snapshot->id;
    rival_delete(vectors, BY_POSITION, IDS(11));
    assert_refused(vectors, id, SINTER_UNSUPPORTED, "another deletion vector");
}

static void test_rows_that_were_brought_back_are_not_deleted_again(void) {
    const DeleteMethod methods[] = {BY_POSITION_IN_PARTITION, BY_KEY, BY_KEY_EVERYWHERE};
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
        g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
        rival_delete(table, methods[i], IDS(1, 11));
        int64_t id = compact(table, (CompactOptions){.where = "id = 1", .all_files = true});
        FileList deletes = test_table_files(table)->deletes;
        g_assert_cmpuint(deletes.count, ==, 1);
        g_auto(RivalCommit) commit = rival_begin(table, "overwrite");
        VEC_PUSH(table->arena, &commit.removed, deletes.items[0]);
        rival_commit(&commit);
        assert_refused(table, id, SINTER_UNSUPPORTED, "would lose those rows again");
    }
}

// ---- Races and faults

static MUST_USE Status race_undo(Race race, int64_t id) {
    race.table->us.faults = race_faults(&race);
    Status status = try_undo(race.table, (UndoOptions){id}, &(UndoResult){0});
    race.table->us.faults = (Faults){0};
    return status;
}

static void test_a_rival_that_gets_in_first_is_judged_too(void) {
    for (size_t i = 0; i < RACING_SPOILERS * G_N_ELEMENTS(MOMENTS); i++) {
        g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
        int64_t id = compact(table, (CompactOptions){0});
        ASSERT_FAILS(race_undo((Race){table, SPOILERS[i / 2].move, MOMENTS[i % 2], 1}, id),
                     SINTER_UNSUPPORTED, SPOILERS[i / 2].reason);
        g_assert_null(json_object_get(snapshot_summary(table->arena, test_table_files(table)->snapshot),
                                      SUMMARY_UNDONE));
    }
}

static void test_a_fault_at_any_call_changes_no_row(void) {
    for (int attempt = 2;; attempt++) {
        g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
        rival_delete(table, BY_POSITION, IDS(1));
        int64_t id = compact(table, (CompactOptions){0});
        rival_append(table, 1, 1);
        rival_rewrite(table, NULL);
        table->us.faults = (Faults){.fail_at = attempt / 2, .after_effect = attempt % 2};
        Status status = try_undo(table, (UndoOptions){id}, &(UndoResult){0});
        test_table_assert_rows(table);
        size_t litter = test_table_count_litter(table), files = test_table_files(table)->data.count;
        g_assert_cmpuint(files, ==, status == SINTER_OK ? 9 : 3);
        g_assert_true(litter == 0 || status == SINTER_COMMIT_UNKNOWN);
        if (!table->us.faults.failed)
            break;
    }
}

static void expire_all_but_the_head(TestTable *table) {
    const int64_t hour_ms = 3600 * 1000;
    table->now_ms += 2 * hour_ms;
    ExpireOptions options = {.retention.older_than_ms = {true, hour_ms}};
    ASSERT_OK(table_refresh(table->rival.table, err));
    ASSERT_OK(expire_table(table->rival.table, table->arena, &options, &(ExpireResult){0}, err));
}

// An expiry moves no ref, so REST's requirements alone would let the undo land after it.
static void test_files_that_an_expiry_deletes_meanwhile_do_not_come_back(void) {
    g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
    rival_update(table,
                 "{'action': 'set-properties', 'updates': {'commit.retry.total-timeout-ms': '86400000'}}");
    int64_t id = compact(table, (CompactOptions){0});
    ASSERT_FAILS(race_undo((Race){table, expire_all_but_the_head, "commit", 1, .is_like_rest = true}, id),
                 SINTER_UNSUPPORTED, "the snapshot before it has expired");
    test_table_assert_rows(table);
}

static void make_a_move(TestTable *table) {
    uint64_t dice = context_random(table->rival.context);
    int64_t id = (int64_t)((dice >> 32) % table->expected.count);
    Ids ids = IDS(id, (id + 11) % (int64_t)table->expected.count);
    DeleteMethod method = (DeleteMethod)((dice >> 16) % DELETE_METHOD_COUNT);
    FileList files = test_table_files(table)->data;
    switch (dice % 16) {
    case 0: rival_rewrite(table, NULL); break;
    case 1: rival_convert_deletes(table); break;
    case 2: rival_evolve_spec(table, (Partitioning)((dice >> 16) % 3)); break;
    case 3: rival_evolve_schema(table, ADD_OR_DROP_EXTRA); break;
    case 4: rival_overwrite(table, files.items[(size_t)id % files.count]); break;
    case 5 ... 7: rival_upsert(table, method, ids); break;
    case 8 ... 11: rival_delete(table, method, ids); break;
    default: rival_append(table, 2, 4);
    }
}

static void test_no_history_loses_doubles_or_revives_a_row(void) {
    int undone = 0, refused = 0;
    for (uint32_t seed = 0; seed < (g_test_thorough() ? 3000 : 60); seed++) {
        g_test_message("seed %u", seed);
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(TestTable) table = fragmented((TestTableOptions){.format_version = 2 + seed % 2});
        for (uint32_t i = 0; i < seed * 40; i++)
            context_random(table->rival.context);
        for (int step = 0; step < 14; step++) {
            Race race = {table, make_a_move, MOMENTS[step % 2], g_rand_int_range(random, 0, 2)};
            int32_t kind = g_rand_int_range(random, 0, 10);
            if (kind < 4) {
                make_a_move(table);
            } else if (kind < 7) {
                // At a tiny target no file is small, so deletes are merged on their own.
                CompactOptions options = {.target_size_bytes = kind == 4 ? 900 : 0,
                                          .min_delete_files = 2,
                                          .where = kind == 5 ? "part = 0" : NULL,
                                          .part_size_bytes = step % 3 == 0};
                Status status = race_run(&race, options, err);
                g_assert_true(status == SINTER_OK || status == SINTER_CONFLICT);
            } else {
                const Metadata *metadata = test_table_files(table)->metadata;
                size_t index = metadata->snapshots.count - 1;
                for (int32_t skipped = kind == 9 ? g_rand_int_range(random, 1, 4) : 0; index > 0; index--) {
                    const json_t *summary = snapshot_summary(table->arena, &metadata->snapshots.items[index]);
                    if (strcmp(json_string_value(json_object_get(summary, "operation")), "replace") == 0 &&
                        !json_object_get(summary, SUMMARY_UNDONE) && skipped-- == 0)
                        break;
                }
                Status status = index ? race_undo(race, metadata->snapshots.items[index].id) : SINTER_OK;
                if (status != SINTER_OK && status != SINTER_UNSUPPORTED)
                    g_error("%s", err->message);
                *(status == SINTER_OK ? &undone : &refused) += index > 0;
            }
            test_table_assert_rows(table);
        }
        g_assert_cmpuint(test_table_count_litter(table), ==, 0);
    }
    g_test_message("%d undone, %d refused", undone, refused);
    g_assert_cmpint(undone, >, refused / 2);
    g_assert_cmpint(refused, >, 10);
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/undo/as-it-was", test_the_table_is_as_it_was);
    g_test_add_func("/undo/later-commits", test_later_commits_stand);
    g_test_add_func("/undo/dropped-deletes", test_deletes_that_a_later_run_dropped_come_back);
    g_test_add_func("/undo/carried-deletes", test_carried_deletes_go_and_their_originals_return);
    g_test_add_func("/undo/parts", test_the_parts_of_a_run_are_undone_one_by_one);
    g_test_add_func("/undo/refused", test_what_would_change_a_row_is_refused);
    g_test_add_func("/undo/unfit-deletes", test_deletes_that_would_not_fit_again_are_refused);
    g_test_add_func("/undo/revived-rows", test_rows_that_were_brought_back_are_not_deleted_again);
    g_test_add_func("/undo/races", test_a_rival_that_gets_in_first_is_judged_too);
    g_test_add_func("/undo/expiry", test_files_that_an_expiry_deletes_meanwhile_do_not_come_back);
    g_test_add_func("/undo/faults", test_a_fault_at_any_call_changes_no_row);
    g_test_add_func("/undo/seeds", test_no_history_loses_doubles_or_revives_a_row);
    return g_test_run();
}
