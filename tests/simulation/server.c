#include "simulation/server.h"

#include "server/access/keyring.h"
#include "server/log.h"
#include "server/metrics.h"
#include "server/serve.h"
#include "server/upkeep/private.h"
#include "simulation/catalogs.h"
#include "simulation/commands.h"
#include "simulation/seams.h"

static Error error, *const err = &error;

enum { INTERVAL_IN_PACES = 4, MOST_INTERVALS_TO_CATCH_UP = 40 };

static Server server;
static Desk *desk; // as a request's thread has one
static Bucket bucket;
static bool is_paused;

// ---- What the other parts of a server would give it

STAND_IN(Status, buckets_find, G_GNUC_UNUSED Desk *asker, G_GNUC_UNUSED Arena *arena,
         G_GNUC_UNUSED const char *name, Bucket *out, G_GNUC_UNUSED Error *failure) {
    *out = bucket;
    return SINTER_OK;
}

STAND_IN(Status, buckets_list, G_GNUC_UNUSED Desk *asker, Arena *arena, BucketList *out,
         G_GNUC_UNUSED Error *failure) {
    VEC_PUSH(arena, out, bucket);
    return SINTER_OK;
}

STAND_IN(void, log_event, LogLevel level, const char *event, json_t *fields) {
    if (g_str_equal(event, "scheduler_fault"))
        violation("%s", json_text_at(fields, "message"));
    if (world.verbosity > (level == LOG_DEBUG) && !g_str_equal(event, "audit_failed")) // it has no audit log
        say("log: %s %s", event, json_dumps(fields, JSON_COMPACT));
    json_decref(fields);
}

void server_note_commit(void) {
    scheduler_note_table(server.scheduler, bucket.name, TABLE_NAME);
}

// ---- Its promises

void server_check_order(const json_t *order, int slots_taken) {
    TaskKind kind = (TaskKind)names_index(TASK_KIND_NAMES, json_text_at(order, "kind"));
    bool takes_slot = kind != TASK_PASS && kind != TASK_LOOK;
    if (takes_slot && slots_taken >= server.scheduler->max_runs)
        violation("it starts more runs than it has slots");
    if (is_paused && (kind == TASK_ROUND || kind == TASK_SWEEP))
        violation("it starts a %s during a pause", TASK_KIND_NAMES[kind]);
    count(EVENT_PASS, kind == TASK_PASS);
    count(EVENT_ROUND, kind == TASK_ROUND);
    count(EVENT_BY_HAND, kind == TASK_RUN);
    count(EVENT_SWEEP, kind == TASK_SWEEP);
}

// Processes that share a state take turns on a table. This also judges each run of a round.
static const Actor *at_work;
static GHashTable *runs; // by their ActiveRun

STAND_IN(ActiveRun *, history_begin, State *state, RunRecord *run) {
    bool takes_turn =
        state->folder && run->trigger != TRIGGER_DRY_RUN && !g_str_equal(run->operation, STRAYS_OPERATION);
    if (takes_turn && at_work && !at_work->has_ended)
        violation("it runs %s while %s is at work on the table", run->operation, at_work->name);
    at_work = takes_turn ? actor : at_work;
    ActiveRun *active = REAL(history_begin)(state, run);
    runs = runs ?: g_hash_table_new(NULL, NULL);
    g_hash_table_insert(runs, active, run);
    return active;
}

STAND_IN(void, history_end, ActiveRun *active) {
    const RunRecord *run = g_hash_table_lookup(runs, active);
    at_work = at_work == actor ? NULL : at_work;
    if (run->status == RUN_FAILED)
        command_allow_doubt(run->message);
    if (run->trigger == TRIGGER_AUTOMATIC && run->status != RUN_CANCELLED)
        command_judge(run->operation, run->status == RUN_FAILED ? SINTER_IO : SINTER_OK, run->message);
    REAL(history_end)(active);
}

// ---- Its life

static void prepare(void) {
    static sinter_lake_options lake;
    static Keyring keyring;
    static Arguments arguments;
    lake = command_options();
    lake.state_folder = world.state_folder;
    lake.warning = NULL;
    int64_t interval_ms = MAX(INTERVAL_IN_PACES * world.pace_ms, 1000);
    json_t *options = json_pack("{si so so}", "max_concurrent_runs", 1 + pick(2), "health_interval",
                                json_sprintf("%" G_GINT64_FORMAT "s", interval_ms / 1000), "stop_timeout",
                                json_sprintf("%" G_GINT64_FORMAT "s", world.pace_ms / 1000 + 1));
    ASSERT_OK(parameters_bind(SERVE_OPERATION.parameters, world.arena, options, &arguments, err));
    server = (Server){&arguments, &lake, .metrics = metrics_new(), .keyring = &keyring};
    bucket = (Bucket){"lake", "lake", BUCKET_CREATED, true, WAREHOUSE, .lake = lake};
    ASSERT_OK(desk_open(&server, &desk, err));
}

void server_start(void) {
    if (!desk)
        prepare();
    say("starts the server");
    ASSERT_OK(scheduler_open(desk, &server.scheduler, err));
    scheduler_start(server.scheduler);
}

static void set_paused(bool pauses) {
    is_paused = pauses;
    ASSERT_OK(scheduler_set_paused(desk, NULL, pauses, err));
}

static void toggle_pause(void) {
    count(EVENT_PAUSED, !is_paused);
    set_paused(!is_paused);
}

static void submit(TaskRequest request) {
    json_auto_t *task = NULL;
    request.bucket = bucket.name;
    request.asked_by = "key";
    ASSERT_OK(tasks_submit(server.scheduler, &request, &task, err));
}

static void ask_for_run(void) {
    const char *operation = ONE_OF(NULL, "compact", "expire", "manifests", "orphans");
    json_auto_t *parameters = operation ? json_pack("{ss}", "table", "db.t") : NULL;
    say("asks the server for %s", operation ?: "what is due");
    submit((TaskRequest){TASK_RUN, .table = TABLE_NAME, .operation = operation, .parameters = parameters});
}

static void ask_for_pass(void) {
    say("asks the server for a pass");
    submit((TaskRequest){TASK_PASS, .is_thorough = true});
}

static void cancel_task(void) {
    json_auto_t *tasks = tasks_list(server.scheduler, true);
    say("cancels a task");
    if (json_array_size(tasks))
        scheduler_cancel(server.scheduler, json_number_at(json_array_get(tasks, 0), "id"));
}

static void drain(void) {
    say("drains the server");
    count(EVENT_DRAINED, 1);
    scheduler_drain(server.scheduler, one_in(2) ? 0 : world.pace_ms);
    if (!children_are_gone())
        violation("a child has outlived the drain");
    scheduler_free(g_steal_pointer(&server.scheduler));
}

static void restart(void) {
    drain();
    server_start();
}

static void crash(void) {
    say("kills the server");
    count(EVENT_SERVER_CRASH, 1);
    actor_kill((Actor *)server.scheduler->thread);
    children_kill_all();
    server_start();
}

void server_meddle(void) {
    static const Option MOVES[] = {{WITH_ANY, 3, ask_for_run},     {WITH_ANY, 1, ask_for_pass},
                                   {WITH_ANY, 1, toggle_pause},    {WITH_ANY, 1, restart},
                                   {WITH_CANCELS, 2, cancel_task}, {WITH_CRASHES, 2, crash}};
    choose(MOVES, G_N_ELEMENTS(MOVES))->act();
}

// ---- The end

// By `plan`, which knows the history of runs and nothing of the scheduler's ledger.
static const char *find_due(void) {
    world.has[WITH_SHARED_STATE] = true;
    const json_t *result = command_run("plan", json_object(), NULL);
    const json_t *steps = json_object_get(json_array_get(result, 0) ?: result, "operations");
    g_assert_cmpuint(json_array_size(steps), >, 0);
    for (size_t i = 0; i < json_array_size(steps); i++)
        if (g_str_equal(json_text_at(json_array_get(steps, i), "state"), "due"))
            return json_dumps(json_array_get(steps, i), 0);
    return NULL;
}

static int64_t count_in_state(const char *query) {
    Rows rows = {0};
    ASSERT_OK(database_query(desk->state->database, world.arena, (Statement){query}, &rows, err));
    return sql_integer(rows.items[0][0]);
}

static bool has_unfinished_run(void) {
    return count_in_state("SELECT count(*) FROM runs WHERE status = 'running'") > 0;
}

// What is still due a day and some passes later.
static const char *due_after_a_day(void) {
    const char *due = NULL;
    clock_jump(DAY_MS); // past any backoff
    for (int intervals = 0; intervals < MOST_INTERVALS_TO_CATCH_UP; intervals++) {
        actor_sleep(server.scheduler->interval_ms);
        if (intervals < MOST_INTERVALS_TO_CATCH_UP - 1 &&
            (!children_are_gone() || count_in_state("SELECT count(*) FROM upkeep_tables WHERE is_due")))
            continue;
        if (!(due = find_due()))
            break;
    }
    return due;
}

static void catch_up(void) {
    set_paused(false);
    bool was_running = has_unfinished_run(); // if that run fails, its backoff starts after the jump
    const char *due = due_after_a_day();
    if (due && was_running)
        due = due_after_a_day();
    if (due)
        violation("the scheduler does not get round to what is due: %s", due);
    count(EVENT_CAUGHT_UP, 1);
}

void server_finish(void) {
    if (one_in(3))
        catch_up();
    drain();
    ASSERT_OK(history_list(desk->state, world.arena, &(RunFilter){.limit = 1}, &(RunRecords){0}, err));
    if (has_unfinished_run())
        violation("a run is recorded as running, though every process has ended");
    count(EVENT_INTERRUPTED, count_in_state("SELECT count(*) FROM runs WHERE status = 'interrupted'"));
}
