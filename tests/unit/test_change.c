// The commit of DELETE, UPDATE, MERGE and INSERT OVERWRITE against a rival's moves, and against a fault at
// each of its calls. Rows 0 to 4, 10 to 14, 20 to 24 and 30 to 34 are the four files of partition 0.
#include "base/json.h"
#include "maintain/expire.h"
#include "maintain/undo.h"
#include "sql/listing.h"
#include "support/aged_table.h"
#include "support/check.h"
#include "support/race.h"
#include "support/stored_rows.h"
#include "table/change/change.h"
#include "table/intake/intake.h"

static Error error, *const err = &error;

enum { UPDATED_ID = 2, NEW_NOISE = 77 };

// It takes out rows 1, 2 and 10 to 14, or else all of partition 0, and writes row 2 anew.
typedef struct {
    TestTable *table;
    bool copies_on_write, overwrites;
    const char *read; // the condition of its scan; NULL for snapshot isolation
    int64_t snapshot_id;
    bool is_in_model;
} Statement;

static bool goes(const Statement *statement, int64_t id) {
    return statement->overwrites ? statement->table->expected.items[id].part == 0
                                 : id == 1 || id == UPDATED_ID || (id >= 10 && id <= 14);
}

static Edits find_edits(const Statement *statement, const LiveFiles *planned, Arena *arena) {
    StoredRows rows = stored_rows_read(statement->table, planned);
    Edits edits = {0};
    for (const StoredRow *row = rows.items; row < rows.items + rows.count; row++) {
        if (!stored_row_is_live(row) || !goes(statement, row->id))
            continue;
        if (!edits.count || edits.items[edits.count - 1].file != row->file)
            VEC_PUSH(arena, &edits, (Edit){row->file, position_sets_new(arena, planned->budget, 1)});
        ASSERT_OK(position_set_add(edits.items[edits.count - 1].rows, row->position, err));
    }
    return edits;
}

static MUST_USE Status write_new_row(Transaction *transaction, Arena *arena, IntakeFiles *out) {
    Table *table = transaction_table(transaction);
    const Target *target;
    Listing *listing;
    g_autoptr(RowStream) rows = NULL;
    ASSERT_OK(target_build(table->context, arena, table->metadata,
                           target_current_schema(arena, table->metadata), &target, err));
    ASSERT_OK(listing_new(table->context, arena, table->metadata->schema, &listing, err));
    ASSERT_OK(listing_add(
        listing, (Cell[]){{{.integer = UPDATED_ID}}, {{.integer = 0}}, {{.integer = NEW_NOISE}}}, err));
    ASSERT_OK(listing_finish(listing, &rows, err));
    g_autoptr(Intake) intake = intake_new(table->context, target);
    ASSERT_OK(intake_add(intake, rows, err));
    return intake_write(intake, arena, target, transaction, out, err);
}

static void follow_in_model(Statement *statement) {
    TestTable *table = statement->table;
    statement->is_in_model = metadata_snapshot(latest_metadata(table), statement->snapshot_id) != NULL;
    for (size_t id = 0; statement->is_in_model && id < table->expected.count; id++)
        table->expected.items[id].present &= !goes(statement, (int64_t)id);
    if (statement->is_in_model)
        table->expected.items[UPDATED_ID] = (ModelRow){true, 0, NEW_NOISE};
}

// `faults` start once it has read the table.
static MUST_USE Status run(Statement *statement, Faults faults) {
    TestTable *table = statement->table;
    Table *ours = table->us.table;
    g_autoptr(Arena) arena = arena_new();
    const Snapshot *head;
    LiveFiles *planned;
    ASSERT_OK(table_refresh(ours, err));
    ASSERT_OK(metadata_head(ours->metadata, NULL, &head, err));
    ASSERT_OK(table_live_files(ours, head, NULL, &planned, err));
    RowChange change = {live_files_defer(arena, planned), .copies_on_write = statement->copies_on_write};
    if (statement->overwrites)
        change.scope = scope_of_values(arena, ours->metadata->schema,
                                       (ConstantColumns){&(ConstantColumn){COLUMN_PART}, 1});
    else
        change.edits = find_edits(statement, planned, arena);
    if (statement->read) {
        VEC_PUSH(arena, &change.reads, NULL);
        ASSERT_OK(filter_parse(arena, ours->metadata->schema, statement->read, change.reads.items, err));
    }
    Transaction *transaction;
    ASSERT_OK(transaction_begin(ours, NULL, &transaction, err));
    statement->snapshot_id = transaction_snapshot_id(transaction);
    table->us.faults = faults;
    IntakeFiles written = {0};
    Status status = write_new_row(transaction, arena, &written);
    change.files = written.files.items;
    change.file_count = written.files.count;
    status = status ?: table_change(transaction, &change, &(ChangeResult){0}, err);
    transaction_free(transaction);
    Error failure = error;
    follow_in_model(statement);
    test_table_assert_rows(table);
    error = failure;
    return status;
}

// ---- The rival's moves

static const LiveFile *file_of(TestTable *table, int64_t id) {
    StoredRows rows = stored_rows_read(table, test_table_files(table));
    size_t i = 0;
    while (rows.items[i].id != id)
        i++;
    return rows.items[i].file;
}

static int64_t compact_where(TestTable *table, const char *where) {
    CompactResult result = {0};
    Error failure;
    g_assert_cmpint(table_refresh(table->rival.table, &failure), ==, SINTER_OK);
    g_assert_cmpint(compact_table(table->rival.table, table->arena,
                                  &(CompactOptions){.where = where, .all_files = true}, &result, &failure),
                    ==, SINTER_OK);
    return result.snapshot_id;
}

static void compact_ours(TestTable *table) {
    compact_where(table, "part = 0");
}

static void compact_other(TestTable *table) {
    compact_where(table, "part = 1");
}

static void append_rows(TestTable *table) {
    rival_append(table, 1, 3);
}

static void append_and_compact_other(TestTable *table) {
    rival_append(table, 2, 3);
    compact_other(table);
}

static void delete_neighbour(TestTable *table) {
    rival_delete(table, BY_POSITION, IDS(4));
}

static void delete_updated_by_key(TestTable *table) {
    rival_delete(table, BY_KEY, IDS(UPDATED_ID));
}

static void delete_in_other_file(TestTable *table) {
    rival_delete(table, BY_POSITION, IDS(21));
}

static void overwrite_file(TestTable *table) {
    rival_overwrite(table, file_of(table, 0));
}

static void merge_manifests(TestTable *table) {
    rival_rewrite(table, NULL);
}

static void withdraw_delete(TestTable *table) {
    const LiveFiles *files = test_table_files(table);
    rival_roll_back(table, files->snapshot->parent_id);
}

static void add_column(TestTable *table) {
    rival_evolve_schema(table, ADD_OR_DROP_EXTRA);
}

static void append_under_other_spec(TestTable *table) {
    rival_evolve_spec(table, BY_BUCKET);
    append_rows(table);
}

// ---- Races

typedef struct {
    const char *name;
    Move move;
    Statement statement;
    const char *refusal; // NULL if it lands
} Contest;

#define READ_CHANGED "may have had to read"

static const Contest CONTESTS[] = {
    {"input-live-once/compaction", compact_ours, {.read = "part = 0"}, "another writer removed"},
    {"input-live-once/overwrite", overwrite_file, {0}, "another writer removed"},
    {"no-new-deletes/position", delete_neighbour, {0}, "changed the deletes"},
    {"no-new-deletes/key", delete_updated_by_key, {0}, "changed the deletes"},
    {"no-new-deletes/rollback", withdraw_delete, {0}, "changed the deletes"},
    {"same-columns", add_column, {0}, "changed the table's columns"},
    {"reads-stand/append", append_rows, {.read = "part = 0"}, READ_CHANGED},
    {"reads-stand/compacted-append", append_and_compact_other, {.read = "part = 1"}, READ_CHANGED},
    {"reads-stand/delete", delete_in_other_file, {.read = "part = 0"}, READ_CHANGED},
    {"reads-stand/overwrite", append_rows, {.overwrites = true, .read = "part = 0"}, READ_CHANGED},
    {"harmless/append-outside-bounds", append_rows, {.read = "id < 15"}},
    {"harmless/append-in-snapshot-isolation", append_rows},
    {"harmless/delete-in-snapshot-isolation", delete_in_other_file},
    {"harmless/compaction-of-what-was-read", compact_other, {.read = "id >= 0"}},
    {"harmless/merged-manifests", merge_manifests, {.read = "id >= 0"}},
    {"overwrite/compaction", compact_ours, {.overwrites = true, .read = "part = 0"}},
    {"overwrite/append", append_rows, {.overwrites = true}},
    {"straddlers-were-searched",
     append_under_other_spec,
     {.overwrites = true},
     "under another partition spec"},
};

static TestTable *with_deletes(int format_version) {
    TestTable *table = fragmented((TestTableOptions){.format_version = format_version});
    if (format_version > 1) {
        rival_delete(table, BY_KEY, IDS(0, 13));
        rival_delete(table, BY_POSITION, IDS(3));
    }
    return table;
}

static void test_a_race_loses_and_revives_no_row(const void *data) {
    const Contest *contest = data;
    for (int i = 0; i < 4; i++) {
        g_autoptr(TestTable) table = with_deletes(2 + i % 2);
        Race race = {table, contest->move, MOMENTS[i / 2], 1};
        Statement statement = contest->statement;
        statement.table = table;
        statement.copies_on_write = i == 1 || i == 2;
        Status status = run(&statement, (Faults){.before = race_intervene, .user = &race});
        if (contest->refusal)
            ASSERT_FAILS(status, SINTER_CONFLICT, contest->refusal);
        else
            ASSERT_OK(status);
        g_assert_cmpint(race.times, ==, 0);
        g_assert_cmpint(statement.is_in_model, ==, !contest->refusal);
        g_assert_cmpuint(test_table_count_litter(table), ==, 0);
    }
}

static void test_rows_given_ids_meanwhile_are_read_again(void) {
    g_autoptr(TestTable) table = with_deletes(2);
    rival_update(table, "{'action': 'upgrade-format-version', 'format-version': 3}");
    Race race = {table, append_rows, "commit", 1};
    ASSERT_FAILS(run(&(Statement){table}, (Faults){.before = race_intervene, .user = &race}), SINTER_CONFLICT,
                 "were given ids");
    ASSERT_OK(run(&(Statement){table}, (Faults){0}));
}

static void begin_deduplication(TestTable *table) {
    rival_update(table, "{'action': 'set-properties', 'updates': {'sinter.contract.version': '1',"
                        "'sinter.contract.time-field-id': '3', 'sinter.contract.series-key-field-ids': '1',"
                        "'sinter.contract.dedup': 'true'}}");
}

static void test_rows_are_not_added_under_a_spec_that_has_gone(void) {
    for (int which = 0; which < SPEC_RACE_COUNT; which++) {
        g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
        Race race = race_for_spec(table, which);
        ASSERT_FAILS(run(&(Statement){table}, race_faults(&race)), SINTER_CONFLICT, "removed partition spec");
    }
}

static void test_rows_are_not_added_past_a_new_contract(void) {
    g_autoptr(TestTable) table = with_deletes(2);
    rival_update(table, "{'action': 'add-schema', 'schema': {'type': 'struct', 'fields': ["
                        "{'id': 1, 'name': 'id', 'required': true, 'type': 'long'},"
                        "{'id': 2, 'name': 'part', 'required': true, 'type': 'int'},"
                        "{'id': 3, 'name': 'noise', 'required': true, 'type': 'timestamp'}]}},"
                        "{'action': 'set-current-schema', 'schema-id': -1}");
    Race race = {table, begin_deduplication, "commit", 1};
    ASSERT_FAILS(run(&(Statement){table}, (Faults){.before = race_intervene, .user = &race}), SINTER_CONFLICT,
                 "deduplicate");
}

// ---- Upkeep afterwards

static void test_upkeep_keeps_the_changed_rows(const void *data) {
    int version = GPOINTER_TO_INT(data);
    g_autoptr(TestTable) table = with_deletes(version);
    ASSERT_OK(run(&(Statement){table}, (Faults){0}));
    const LiveFiles *files = test_table_files(table);
    const json_t *summary = snapshot_summary(table->arena, files->snapshot);
    g_assert_cmpstr(json_text_at(summary, "operation"), ==, "overwrite");
    g_assert_cmpint(summary_count(summary, "deleted-data-files"), ==, version == 1 ? 2 : 1);
    g_assert_cmpuint(files->deletes.count, ==, version > 1 ? 2 : 0);

    int64_t compaction = compact_where(table, NULL);
    test_table_assert_rows(table);
    ASSERT_OK(undo_compaction(table->rival.table, table->arena, &(UndoOptions){compaction, .no_tag = true},
                              &(UndoResult){0}, err));
    test_table_assert_rows(table);

    compaction = compact_where(table, NULL);
    ASSERT_OK(run(&(Statement){table, .overwrites = true}, (Faults){0}));
    ASSERT_OK(table_refresh(table->rival.table, err));
    ASSERT_FAILS(undo_compaction(table->rival.table, table->arena, &(UndoOptions){compaction, .no_tag = true},
                                 &(UndoResult){0}, err),
                 SINTER_UNSUPPORTED, "");
    table->now_ms += DAY_MS;
    ASSERT_OK(expire_table(table->rival.table, table->arena,
                           &(ExpireOptions){.retention.older_than_ms = {true, HOUR_MS}}, &(ExpireResult){0},
                           err));
    test_table_assert_rows(table);
    g_assert_cmpuint(count_stored(table, ".parquet"), ==, test_table_files(table)->data.count);
}

// ---- Faults

typedef struct {
    FaultSweep sweep;
    Statement statement;
} ChangeSweep;

static void test_a_failed_statement_commits_nothing(const void *data) {
    const ChangeSweep *each = data;
    for (int n = 1;; n += SWEEP_STRIDE) {
        g_test_message("failing call %d", n);
        g_autoptr(TestTable) table = with_deletes(each->sweep.table.format_version);
        Statement statement = each->statement;
        statement.table = table;
        Status status = run(&statement, (Faults){n, each->sweep.after_effect, each->sweep.lasting});
        const char *failed = table->us.faults.failed;
        if (status != SINTER_OK && status != SINTER_COMMIT_UNKNOWN)
            ASSERT_FAILS(status, SINTER_IO, "injected");
        size_t litter = test_table_count_litter(table);
        if (status != SINTER_COMMIT_UNKNOWN) {
            g_assert_cmpint(statement.is_in_model, ==, status == SINTER_OK);
            g_assert_true(litter == 0 || each->sweep.lasting || g_strcmp0(failed, "delete") == 0);
        }
        if (!failed) {
            g_assert_cmpint(n, >, 10);
            return;
        }
    }
}

// ---- Rows that are written as they come

enum { PARTITION_ROWS = 200 * 1000, FLOWING_ROWS = 3 * PARTITION_ROWS };

typedef struct {
    const Faults *faults;
    int64_t row_count;
    int calls_before_end;
} Flow;

static Status add_rows(void *user, Listing *listing, bool *is_done, Error *failure) {
    Flow *flow = user;
    Status status = SINTER_OK;
    for (int i = 0; i < 1000 && status == SINTER_OK; i++, flow->row_count++)
        status = listing_add(listing,
                             (Cell[]){{{.integer = flow->row_count}},
                                      {{.integer = flow->row_count / PARTITION_ROWS}},
                                      {{.integer = 0}}},
                             failure);
    *is_done = flow->row_count == FLOWING_ROWS;
    // The files are written by another thread, which may not have had its turn yet.
    for (int waits = 0; *is_done && !g_atomic_int_get(&flow->faults->calls) && waits < 60 * 1000; waits++)
        g_usleep(1000);
    flow->calls_before_end = g_atomic_int_get(&flow->faults->calls);
    return status;
}

// So little memory keeps two files open, and the third partition closes the first.
static void test_rows_flow_to_files_that_a_failure_removes(void) {
    for (int fail_at = 0; fail_at < 3; fail_at++) {
        g_autoptr(TestTable) table =
            test_table_new((TestTableOptions){.threads = 2, .memory_bytes = 32 << 20});
        Table *ours = table->us.table;
        g_autoptr(Arena) arena = arena_new();
        Transaction *transaction;
        const Target *target;
        Listing *listing;
        ASSERT_OK(transaction_begin(ours, NULL, &transaction, err));
        ASSERT_OK(target_build(ours->context, arena, ours->metadata,
                               target_current_schema(arena, ours->metadata), &target, err));
        ASSERT_OK(listing_new(ours->context, arena_new(), ours->metadata->schema, &listing, err));
        table->us.faults = (Faults){fail_at};
        Flow flow = {&table->us.faults};
        g_autoptr(RowStream) rows = listing_stream(listing, add_rows, &flow);
        Intake *intake = intake_new(ours->context, target);
        IntakeFiles written = {0};
        intake_let_flow(intake, transaction);
        Status status =
            intake_add(intake, rows, err) ?: intake_write(intake, arena, target, transaction, &written, err);
        if (fail_at)
            ASSERT_FAILS(status, SINTER_IO, "injected");
        else
            ASSERT_OK(status);
        g_assert_true(flow.calls_before_end > 0 || flow.row_count < FLOWING_ROWS);
        g_assert_cmpint(written.partition_count, ==, fail_at ? 0 : FLOWING_ROWS / PARTITION_ROWS);
        intake_free(intake);
        transaction_free(transaction);
        g_assert_cmpuint(count_stored(table, ".parquet"), ==, 0);
    }
}

int main(int count, char **arguments) {
    static const ChangeSweep SWEEPS[] = {
        {{"/change/faults/deletes", {.format_version = 2}}},
        {{"/change/faults/vectors-after", {.format_version = 3}, .after_effect = true}},
        {{"/change/faults/copies", {.format_version = 1}}},
        {{"/change/faults/overwrite-then-outage", {.format_version = 2}, true, true}, {.overwrites = true}},
    };
    g_test_init(&count, &arguments, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(CONTESTS); i++) {
        g_autofree char *name = g_strconcat("/change/", CONTESTS[i].name, NULL);
        g_test_add_data_func(name, &CONTESTS[i], test_a_race_loses_and_revives_no_row);
    }
    g_test_add_func("/change/deduplication-not-begun", test_rows_are_not_added_past_a_new_contract);
    g_test_add_func("/change/flow", test_rows_flow_to_files_that_a_failure_removes);
    g_test_add_func("/change/ids-not-given-since", test_rows_given_ids_meanwhile_are_read_again);
    g_test_add_data_func("/change/upkeep-v1", (void *)1, test_upkeep_keeps_the_changed_rows);
    g_test_add_data_func("/change/upkeep-v2", (void *)2, test_upkeep_keeps_the_changed_rows);
    g_test_add_data_func("/change/upkeep-v3", (void *)3, test_upkeep_keeps_the_changed_rows);
    for (size_t i = 0; i < G_N_ELEMENTS(SWEEPS); i++)
        g_test_add_data_func(SWEEPS[i].sweep.name, &SWEEPS[i], test_a_failed_statement_commits_nothing);
    g_test_add_func("/change/removed-spec", test_rows_are_not_added_under_a_spec_that_has_gone);
    return g_test_run();
}
