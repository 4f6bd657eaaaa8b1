#include "api/archive_stored.h"

#include "api/result.h"
#include "archive/jobs/definition.h"
#include "archive/jobs/rules.h"
#include "schedule/audit_log.h"

#include <unistd.h>

enum { WATCH_US = 200 * 1000, RECORD_GRACE_MS = 10 * 1000 };

// ---- Finding

Status lake_roster(sinter_lake *lake, Arena *arena, const char *key_file, Roster *out, Error *err) {
    *out = (Roster){.arena = arena, .actor = audit_local_account(arena), .key_file = key_file};
    TRY(lake_lasting_state(lake, &out->state, err));
    TRY(roster_prepare(out->state, err));
    return job_runs_reap(out, err);
}

static MUST_USE Status look_up(NamedJob *named, const char *name, Error *err) {
    Status status = named->roster.state ? roster_find(&named->roster, name, &named->stored, err) : SINTER_OK;
    return status == SINTER_NOT_FOUND ? SINTER_OK : status;
}

// A file runs even where there is nowhere to keep a state.
Status named_job_find(sinter_lake *lake, Arena *arena, const char *text, const char *key_file, NamedJob *out,
                      Error *err) {
    *out = (NamedJob){0};
    bool is_file = strchr(text, '/') || access(text, F_OK) == 0;
    Status status = lake_roster(lake, arena, key_file, &out->roster, err);
    if (out->roster.state || !is_file)
        TRY(status);
    TRY(look_up(out, text, err));
    if (out->stored.id)
        return definition_load(&out->roster, &out->stored, &out->job, err);
    if (!is_file && !strchr(text, '.')) {
        error_prefix(err, "'%.130s' is not a file", text);
        return SINTER_NOT_FOUND;
    }
    out->is_from_file = true;
    TRY(archive_job_read(arena, text, &out->job, err));
    return look_up(out, out->job.name, err);
}

// ---- Checking

static void add_finding(json_t *result, const char *list, const char *message) {
    json_array_append_new(json_object_get(result, list),
                          OBJECT_OF({"table", json_null()}, {"kind", json_string("schedule")},
                                    {"message", json_of_text(message)}));
}

Status lake_archive_check_whole(sinter_lake *lake, Arena *arena, const ArchiveJob *job, json_t **out,
                                Error *err) {
    int64_t now_ms = context_now_ms(lake->context);
    Timetable timetable;
    Error fault;
    TRY(lake_archive_check(lake, arena, job, out, err));
    if (timetable_parse(arena, job->schedule, job->zone, now_ms, &timetable, &fault) != SINTER_OK) {
        add_finding(*out, "problems", fault.message);
        json_object_set_new(*out, "ok", json_false());
    } else if (timetable_next(&timetable, now_ms) < now_ms) {
        add_finding(*out, "warnings",
                    arena_printf(arena, "its time, %s, has passed",
                                 timetable_time_text(&timetable, arena, timetable.moment.at_ms)));
    }
    return SINTER_OK;
}

// ---- Noticing that a run is told to stop

typedef struct {
    Context *stoppable;
    const char *folder;
    int64_t record_id;
    GAsyncQueue *ended;
} Watch;

static MUST_USE Status watch_record(const Watch *watch, Error *err) {
    g_autoptr(Context) context = context_new((ContextOptions){.threads = 1});
    g_autoptr(Arena) arena = arena_new();
    Roster roster = {.arena = arena_child(arena)};
    TRY(state_open(context, arena, watch->folder, &roster.state, err));
    while (!g_async_queue_timeout_pop(watch->ended, WATCH_US)) {
        JobRecord record;
        arena_reset(roster.arena);
        if (job_records_find(&roster, watch->record_id, &record, err) == SINTER_OK && record.stop) {
            context_cancel(watch->stoppable);
            break;
        }
    }
    return SINTER_OK;
}

static void *run_watch(void *data) {
    const Watch *watch = data;
    Error error;
    if (watch_record(watch, &error) != SINTER_OK)
        context_warn(watch->stoppable, "`archive terminate` will not stop this run: %s", error.message);
    return NULL;
}

// ---- Running

Status lake_archive_move(sinter_lake *lake, Arena *arena, const ArchiveJob *job, Movement movement,
                         json_t **out, Error *err) {
    *out = NULL;
    return movement.kind == RECORD_RUN
               ? lake_archive_run(lake, arena, job, movement.is_dry, out, err)
               : lake_archive_rollback(lake, arena, job, movement.execution, movement.is_dry, out, err);
}

static MUST_USE Status move_on_record(sinter_lake *lake, Arena *arena, NamedJob *named, Movement movement,
                                      json_t **out, Error *err) {
    Roster *roster = &named->roster;
    JobRecord record = {.kind = movement.kind, .execution = movement.execution};
    g_auto(StateLock) lock = STATE_LOCK_NONE;
    TRY(job_runs_begin(roster, &named->stored, &record, &lock, err));

    g_autoptr(GAsyncQueue) ended = g_async_queue_new();
    Watch watch = {lake->context, roster->state->folder, record.id, ended};
    GThread *watcher = g_thread_new("sinter-cancel", run_watch, &watch);
    Status status = lake_archive_move(lake, arena, &named->job, movement, out, err);
    g_async_queue_push(ended, &watch);
    g_thread_join(watcher);

    const RunEnding ending = {*out, status == SINTER_OK ? NULL : err->message,
                              .has_failed = status != SINTER_OK && status != SINTER_CANCELLED};
    Error error;
    context_grant_grace(lake->context, RECORD_GRACE_MS);
    if (job_runs_end(roster, record.id, &ending, &record, &error) != SINTER_OK)
        context_warn(lake->context, "the end of this run is not recorded: %s", error.message);
    context_grant_grace(lake->context, 0);
    job_runs_unlock(roster->state, record.id, &lock);
    // A script must not take a run that someone else stopped for a complete one.
    if (record.stop && record.status == RECORD_STOPPED)
        return FAIL(err, SINTER_CANCELLED, "%s was %s. What had been moved by then stays moved",
                    named->job.name, record.message);
    return status;
}

const char *archive_resource(Arena *arena, const char *name) {
    return arena_printf(arena, "archive/%s", name);
}

// The events, and the counts, are those of the runs that the server ends. `result` may be NULL.
static void audit_move(Arena *arena, const NamedJob *named, RecordKind kind, Status status,
                       const json_t *result, const Error *err) {
    static const char *const TOLD[] = {"execution",    "finished",      "rows_read",     "rows_copied",
                                       "rows_deleted", "rows_restored", "rows_differing"};
    State *state = named->roster.state;
    json_t *details = RESULT_OF(arena, {"job", json_of_text(named->job.name)},
                                {"from_file", json_boolean(named->is_from_file)},
                                {"source", json_of_text(named->job.source.shown)},
                                {"message", json_of_text(status == SINTER_OK ? NULL : err->message)});
    for (size_t i = 0; i < G_N_ELEMENTS(TOLD); i++)
        if (json_object_get(result, TOLD[i]))
            json_object_set(details, TOLD[i], json_object_get(result, TOLD[i]));
    context_grant_grace(state->context, RECORD_GRACE_MS);
    audit_write_by_hand(state, kind == RECORD_RUN ? "archive_run" : "archive_rollback",
                        archive_resource(arena, named->job.name), status, details);
    context_grant_grace(state->context, 0);
}

// A file shares its checkpoints with the stored job of its name, and so counts as that job here.
Status named_job_move(sinter_lake *lake, Arena *arena, NamedJob *named, Movement movement, json_t **out,
                      Error *err) {
    if (named->stored.id)
        TRY(job_rules_check_approval(&named->stored, err));
    if (named->is_from_file && named->stored.approval == APPROVAL_APPROVED && !movement.is_dry)
        return FAIL(err, SINTER_UNSUPPORTED,
                    "it is the stored job %s that was approved, and not this file. Give its name in place of "
                    "the file",
                    named->job.name);
    if (named->is_from_file && named->job.needs_approval && !movement.is_dry)
        return FAIL(err, SINTER_UNSUPPORTED,
                    "%s asks for approval, so it runs only as a stored job: `sinter archive add` it, have it "
                    "approved, and give its name in place of the file",
                    named->job.name);
    *out = NULL;
    Status status = named->is_from_file || movement.is_dry
                        ? lake_archive_move(lake, arena, &named->job, movement, out, err)
                        : move_on_record(lake, arena, named, movement, out, err);
    if (named->roster.state && !movement.is_dry)
        audit_move(arena, named, movement.kind, status, *out, err);
    return status;
}
