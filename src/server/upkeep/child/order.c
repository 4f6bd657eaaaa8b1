// A child's line to the server, and the order that comes on it.
#include "api/result.h"
#include "api/run_report.h"
#include "server/archive/work.h"
#include "server/upkeep/child/child.h"
#include "table/in_arena.h"

#include <errno.h>
#include <sys/socket.h>
#include <xxhash.h>

enum { PROGRESS_INTERVAL_US = 200 * 1000 };

// ---- Talking

void child_tell(Child *child, const char *event, json_t *fields) {
    json_auto_t *message = fields ?: json_object();
    json_object_set_new(message, "event", json_string(event));
    g_autoptr(GString) line = g_string_new(NULL);
    g_autofree char *text = json_dumps(message, JSON_COMPACT | JSON_REAL_PRECISION(15));
    g_string_append_c(g_string_append(line, text), '\n');
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&child->sending);
    for (size_t sent = 0; sent < line->len;) {
        ssize_t size = send(child->socket, line->str + sent, line->len - sent, MSG_NOSIGNAL);
        if (size < 0 && errno != EINTR)
            return;
        sent += (size_t)MAX(size, 0);
    }
}

static const json_t *listen_to_server(const Child *child, Arena *arena) {
    g_autofree char *line = NULL;
    size_t capacity = 0;
    return getline(&line, &capacity, child->answers) > 0 ? sql_parsed(arena, line) : NULL;
}

const json_t *child_ask(Child *child, Arena *arena, const char *event, json_t *fields) {
    child_tell(child, event, fields);
    const json_t *answer = listen_to_server(child, arena);
    return json_flag_at(answer, "go") && !child->was_signalled ? answer : NULL;
}

static void on_progress(void *user, const char *phase, int64_t done_bytes, int64_t total_bytes) {
    Child *child = user;
    int64_t now_us = g_get_monotonic_time();
    if (now_us - child->progress_us < PROGRESS_INTERVAL_US)
        return;
    child->progress_us = now_us;
    child_tell(child, "progress",
               OBJECT_OF({"phase", json_of_text(phase)}, {"done_bytes", json_integer(done_bytes)},
                         {"total_bytes", json_integer(total_bytes)}));
}

static void on_warning(void *child, const char *message) {
    child_tell(child, "warning", OBJECT_OF({"message", json_of_text(message)}));
}

void child_report_run(Child *child, int64_t retry_ms) {
    if (!child->ended_run)
        return;
    g_autoptr(Arena) scratch = arena_new();
    json_object_set_new(child->ended_run, "retry_ms", json_integer(retry_ms));
    child_ask(child, scratch, "run_ended", g_steal_pointer(&child->ended_run));
}

static void on_run(void *user, const RunRecord *run) {
    Child *child = user;
    Error ignored;
    child_report_run(child, 0);
    json_t *report = run_report(run, run->started_ms);
    if (run->status == RUN_RUNNING)
        child_tell(child, "run_began",
                   OBJECT_OF({"run", report}, {"timeout_ms", json_integer(child->timeout_ms)}));
    else
        child->ended_run = OBJECT_OF(
            {"run", report},
            {"was_stopped", json_boolean(context_check(child->lake->context, &ignored) != SINTER_OK)});
}

// ---- The task

static uint64_t hash_of_defaults(PolicyDefaults defaults) {
    g_autoptr(GString) text = g_string_new(SINTER_VERSION);
    for (size_t i = 0; i < defaults.count; i++) {
        const PolicyDefault *item = &defaults.items[i];
        g_string_append_printf(text, "\n%s %s=%s", item->pattern, item->setting.key->parameter.name,
                               item->setting.text);
    }
    return XXH3_64bits(text->str, text->len);
}

Status child_open_catalog(Child *child, Error *err) {
    sinter_lake *lake = child->lake;
    TRY(catalog_open(lake->context, &lake->catalog, &child->catalog, err));
    catalog_in_arena(child->arena, child->catalog);
    child->neighbours = neighbours_new(child->arena, child->catalog);
    lake_begin(lake, child->arena);
    TRY(lake_policy_defaults(lake, &child->defaults, err));
    TRY(policy_defaults_of_catalog(child->catalog, child->arena, &child->defaults, err));
    child->defaults_hash = hash_of_defaults(child->defaults);
    const Statement note = {
        "INSERT INTO upkeep_buckets (bucket, catalog) VALUES (?1, ?2) ON CONFLICT DO UPDATE "
        "SET catalog = ?2 WHERE catalog IS NOT ?2",
        {child->bucket.id, catalog_identity(child->catalog)}};
    return state_change(child->state, note, err);
}

static MUST_USE Status run_job(Child *child, json_t **out, Error *err) {
    const char *name = json_text_at(child->order, "operation");
    const Operation *operation = &ARCHIVE_WORK_OPERATION;
    if (!g_str_equal(name, operation->name))
        TRY(operation_find(name, "operation", &operation, err));
    return lake_run(child->lake, child->arena, operation, json_object_get(child->order, "parameters"), out,
                    err);
}

static Bucket bucket_of(Arena *arena, const json_t *json) {
    return (Bucket){.name = json_text_at(json, "name"),
                    .id = json_text_at(json, "id"),
                    .kind = (BucketKind)json_number_at(json, "kind"),
                    .is_served = json_flag_at(json, "is_served"),
                    .location = wire_from_text(arena, json_object_get(json, "location")),
                    .settings = json_object_get(json, "settings")};
}

static MUST_USE Status obey(Child *child, json_t **out, Error *err) {
    static Status (*const RUNNERS[])(Child *, json_t **, Error *) = {
        [TASK_PASS] = child_run_pass,   [TASK_LOOK] = child_run_look,   [TASK_ROUND] = child_run_round,
        [TASK_RUN] = child_run_by_hand, [TASK_SWEEP] = child_run_sweep, [TASK_JOB] = run_job,
    };
    size_t kind = names_index(TASK_KIND_NAMES, json_text_at(child->order, "kind"));
    REQUIRE(kind < G_N_ELEMENTS(RUNNERS), "this is not an order of the server's");
    child->bucket = bucket_of(child->arena, json_object_get(child->order, "bucket"));
    sinter_lake_options options = wire_from_lake(child->arena, json_object_get(child->order, "lake"));
    options.user = child;
    options.progress = on_progress;
    options.warning = on_warning;
    sinter_error refusal;
    Status status = sinter_lake_open(&options, &child->lake, &refusal);
    if (status != SINTER_OK)
        return FAIL(err, status, "%s", refusal.message);
    child->lake->context->is_discreet = true;
    child->stoppable = child->lake->context;
    if (child->was_signalled)
        return FAIL(err, SINTER_CANCELLED, "cancelled");
    TRY(lake_lasting_state(child->lake, &child->state, err));
    child->state->observe_run = on_run;
    child->state->observer = child;
    child->state->engine_secrets = json_object_get(child->order, "engine_secrets");
    return RUNNERS[kind](child, out, err);
}

void child_serve(Child *child) {
    child->arena = arena_new();
    child->order = listen_to_server(child, child->arena);
    json_t *result = NULL;
    Error error;
    Status status = obey(child, &result, &error);
    child_report_run(child, 0);
    child_tell(child, "end",
               OBJECT_OF({"status", json_integer(status)},
                         {"message", json_of_text(status == SINTER_OK ? NULL : error.message)},
                         {"result", status == SINTER_OK && result ? json_incref(result) : json_null()}));
    child->stoppable = NULL;
    arena_free(child->arena);
    sinter_lake_close(child->lake);
}

void child_stop(Child *child) {
    Context *context = child->stoppable;
    if (!atomic_exchange(&child->was_signalled, true) && context)
        context_cancel(context);
}
