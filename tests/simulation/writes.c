// Sinter as a writer: appends, which are tried again under their batch id, and the commits of DELETE, UPDATE
// and INSERT OVERWRITE. The simulation finds a statement's rows itself, where the product asks DuckDB.
#include "simulation/catalogs.h"
#include "simulation/commands.h"
#include "simulation/disk.h"
#include "simulation/scenario.h"
#include "sql/listing.h"
#include "table/change/change.h"
#include "table/intake/intake.h"

static Error error, *const err = &error;

enum { MOST_ATTEMPTS = 3 };

static Write *write_new(void) {
    Write *write = ARENA_NEW(world.arena, Write, 1);
    write->replaced_part = write->serialized_part = NO_PART;
    return write;
}

static void add_row(Write *write, int64_t id, int64_t part) {
    say("  row %" G_GINT64_FORMAT " is to be written", id);
    VEC_PUSH(world.arena, &write->added, (NewRow){id, {true, part, pick(INT32_MAX)}});
}

static RowStream *stream_of(const Write *write, Arena *arena) {
    const char *columns =
        arena_printf(arena, "id long, part %s, noise long%s", world.has[WITH_SERIES] ? "date" : "int",
                     write->has_extra ? ", extra long" : "");
    Listing *listing;
    RowStream *rows;
    ASSERT_OK(listing_of(model.context, arena, columns, &listing, err));
    for (size_t i = 0; i < write->added.count; i++) {
        const NewRow *added = &write->added.items[i];
        const Cell cells[] = {{{.integer = added->id}},
                              {{.integer = added->row.part}},
                              {{.integer = added->row.noise}},
                              {{.integer = ~added->row.noise}}};
        ASSERT_OK(listing_add(listing, cells, err));
    }
    ASSERT_OK(listing_finish(listing, &rows, err));
    return rows;
}

// ---- Appends

typedef struct {
    Write *write;
    const char *branch, *batch_id;
    bool is_done;
} Batch;

static void attempt_append(void *data) {
    Batch *batch = data;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(RowStream) rows = stream_of(batch->write, arena);
    const json_t *result = command_run("append",
                                       json_pack("{ss ss* sb}", "branch", batch->branch, "batch_id",
                                                 batch->batch_id, "evolve", batch->write->has_extra),
                                       rows);
    batch->is_done = result != NULL;
    count(EVENT_BATCH_REPEATED, json_flag_at(result, "repeated"));
    if (result && !batch->write->landings)
        violation("an append says that it succeeded, but its rows were never committed");
}

// Batch ids are remembered for a day, so the attempts together count as one write.
static void keep_appending(void *data) {
    Batch *batch = data;
    int64_t started_ms = clock_wall_ms();
    for (int attempts = batch->batch_id ? MOST_ATTEMPTS : 1; attempts > 0 && !batch->is_done; attempts--) {
        Job *job = job_new((Job){batch->branch, .write = batch->write, .is_all_or_nothing = true,
                                 .may_be_refused = !g_str_equal(batch->branch, MAIN_BRANCH),
                                 .event = EVENT_APPENDED, .first_write_ms = started_ms});
        Actor *attempt = actor_start("append", job, attempt_append, batch);
        scenario_await(attempt);
        actor_join(attempt);
    }
}

void start_append(void) {
    g_autoptr(Arena) scratch = arena_new();
    Batch *batch = ARENA_NEW(world.arena, Batch, 1);
    *batch = (Batch){write_new(), model_any_branch()};
    batch->batch_id = one_in(4) ? NULL : arena_printf(world.arena, "batch-%d", pick(INT32_MAX));
    batch->write->has_extra = world.has[WITH_SCHEMAS] && one_in(2);
    Model head = model_rows(model_head(batch->branch), scratch);
    for (size_t id = 0; id < head.count && model_deduplicates(); id++)
        if (head.items[id].present && one_in(8))
            add_row(batch->write, (int64_t)id, head.items[id].part);
    for (int i = 1 + pick(4); i > 0; i--)
        add_row(batch->write, model.id_count++, pick(3));
    scenario_await(actor_start("client", NULL, keep_appending, batch));
}

// ---- Statements

// Of one partition, or any, it deletes or updates some rows.
static void plan_edits(Table *table, Arena *arena, RowChange *change) {
    Write *write = actor->job->write;
    TestTable reader = {arena, .rival = {.context = table->context, .table = table}};
    StoredRows rows = stored_rows_read(&reader, change->planned);
    int part = pick(3), odds = 1 + pick(4);
    bool updates = one_in(2);
    for (size_t i = 0; i < rows.count; i++) {
        const StoredRow *row = &rows.items[i];
        Edits *edits = &change->edits;
        if (!stored_row_is_live(row) || row->part != part || !one_in(odds))
            continue;
        if (!edits->count || edits->items[edits->count - 1].file != row->file)
            VEC_PUSH(arena, edits, (Edit){row->file, position_sets_new(arena, change->planned->budget, 1)});
        ASSERT_OK(position_set_add(edits->items[edits->count - 1].rows, row->position, err));
        say("  row %" G_GINT64_FORMAT " is to go", row->id);
        VEC_PUSH(world.arena, &write->removed, row->id);
        if (updates)
            add_row(write, row->id, part);
    }
    if (one_in(2))
        return;
    const char *condition = world.has[WITH_SERIES] ? arena_printf(arena, "part = '1970-01-0%d'", part + 1)
                                                   : arena_printf(arena, "part = %d", part);
    write->serialized_part = part;
    VEC_PUSH(arena, &change->reads, NULL);
    ASSERT_OK(filter_parse(arena, table->metadata->schema, condition, change->reads.items, err));
}

static void plan_overwrite(const Table *table, Arena *arena, RowChange *change) {
    Write *write = actor->job->write;
    ConstantColumn *column = ARENA_NEW(arena, ConstantColumn, 1);
    write->replaced_part = pick(3);
    say("  part %d is to go", write->replaced_part);
    *column = (ConstantColumn){COLUMN_PART, {.integer = write->replaced_part}};
    change->scope = scope_of_values(arena, table->metadata->schema, (ConstantColumns){column, 1});
    for (int i = pick(3); i > 0; i--)
        add_row(write, model.id_count++, write->replaced_part);
    actor->job->event = EVENT_OVERWRITTEN;
}

static MUST_USE Status write_and_change(Table *table, Arena *arena, RowChange *change, Error *failure) {
    const Write *write = actor->job->write;
    const Target *target;
    ASSERT_OK(target_build(table->context, arena, table->metadata,
                           target_current_schema(arena, table->metadata), &target, err));
    g_autoptr(RowStream) rows = stream_of(write, arena);
    g_autoptr(Intake) intake = intake_new(table->context, target);
    g_autoptr(Transaction) transaction = NULL;
    IntakeFiles written = {0};
    ASSERT_OK(intake_add(intake, rows, err));
    Status status = transaction_begin(table, actor->job->branch, &transaction, failure)
                        ?: intake_write(intake, arena, target, transaction, &written, failure);
    change->files = written.files.items;
    change->file_count = written.files.count;
    return status ?: table_change(transaction, change, &(ChangeResult){0}, failure);
}

static void run_statement(G_GNUC_UNUSED void *unused) {
    const Job *job = actor->job;
    if (model_head(job->branch) == NO_SNAPSHOT) // it has gone since it was chosen
        return;
    g_autoptr(Context) context = context_new((ContextOptions){.threads = 1, .memory_bytes = 256 << 20});
    g_autoptr(Table) table = NULL;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Store) store = disk_open();
    RowChange change = {.copies_on_write = one_in(3)};
    say("a statement on %s%s", job->branch, change.copies_on_write ? ", which copies on write" : "");
    actor->is_undisturbed = true;
    ASSERT_OK(table_open(context, &(CatalogOptions){.store = store, .config_file = "/dev/null"},
                         catalogs_table_argument(), &table, err));
    const Snapshot *head = metadata_snapshot(table->metadata, model_head(job->branch));
    ASSERT_OK(table_live_files(table, head, NULL, &change.planned, err));
    live_files_defer(arena, change.planned);
    job->write->read = model_rows(head->id, world.arena);
    if (one_in(4))
        plan_overwrite(table, arena, &change);
    else
        plan_edits(table, arena, &change);
    actor->is_undisturbed = false;
    Error failure;
    actor->context = context;
    Status status = write_and_change(table, arena, &change, &failure);
    actor->context = NULL;
    command_judge("the statement", status, failure.message);
    if (status == SINTER_OK && !job->landings && (job->write->removed.count || job->write->added.count))
        violation("a statement says that it succeeded, but it was never committed");
}

void start_change(void) {
    Job job = {model_any_branch(), .write = write_new(), .is_all_or_nothing = true,
               .event = EVENT_ROWS_CHANGED};
    scenario_await(actor_start("statement", job_new(job), run_statement, NULL));
}
