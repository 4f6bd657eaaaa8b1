#include "server/archive/runner.h"

#include "api/archive_stored.h"
#include "api/result.h"
#include "archive/jobs/definition.h"
#include "archive/jobs/runs.h"
#include "server/access/keyring.h"
#include "server/archive/reports.h"
#include "server/archive/work.h"
#include "server/log.h"
#include "server/metrics.h"
#include "server/upkeep/scheduler.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

enum {
    WATCH_MS = 1000,            // while there is something that no bell tells of
    CLOCK_WATCH_MS = 60 * 1000, // the wall clock may be set, or the machine suspended
    FAULT_REST_MS = 10 * 1000,
    LONGEST_SLICE_MS = 3600 * 1000,
};

static const Principal SERVER = {"server", "server"};
static const Metric RUNS = {"sinter_archive_runs_total",
                            METRIC_COUNTER,
                            "Runs and rollbacks of archive jobs that the server has ended",
                            {"kind", "status"}};

// A record that is with the scheduler.
typedef struct {
    int64_t record_id, job_id, task_id;
    StateLock lock;
} Flight;

struct ArchiveRunner {
    const Server *server;
    int64_t slots;
    Desk *desk; // the thread's
    GThread *thread;
    int wakeup, bell; // an eventfd; an inotify instance, or -1
    atomic_bool is_held;
    GMutex lock; // taken before the scheduler's, and before a change of the state
    GPtrArray *flights;
};

static Roster roster_of(const Desk *desk, Arena *arena) {
    return (Roster){desk->state, arena, SERVER.id, desk->server->keyring->vault};
}

static bool bear(Status status, const Error *err) {
    if (status != SINTER_OK)
        log_event(LOG_ERROR, "archive_fault", OBJECT_OF({"message", json_of_text(err->message)}));
    return status == SINTER_OK;
}

// ---- Ending

static MUST_USE Status end_run(Desk *desk, int64_t record_id, const RunEnding *ending, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    Roster roster = roster_of(desk, scratch);
    JobRecord record;
    StoredJob job;
    TRY(job_runs_end(&roster, record_id, ending, &record, err));
    TRY(roster_find_by_id(&roster, record.job_id, &job, err));
    if (!record.finished_ms || record.status == RECORD_CANCELLED)
        return SINTER_OK;
    json_t *fields = OBJECT_OF({"job", json_of_text(job.name)}, {"project", json_of_text(job.project)});
    json_object_update(fields, archive_report_record(scratch, &record));
    json_object_set(fields, "run", json_object_get(fields, "id"));
    json_object_del(fields, "id");
    const char *labels[] = {RECORD_KIND_NAMES[record.kind], RECORD_STATUS_NAMES[record.status]};
    metrics_record(desk->server->metrics, &RUNS, labels, 1);
    audit_record(desk, &(AuditEntry){&SERVER, record.kind == RECORD_RUN ? "archive_run" : "archive_rollback",
                                     archive_resource(scratch, job.name), record.status != RECORD_FAILED,
                                     .details = fields});
    if (record.status == RECORD_FAILED)
        scheduler_raise_alarm(desk->server->scheduler, "archive_failed", fields);
    else
        log_event(LOG_INFO, "archive_finished", fields);
    if (g_str_has_prefix(json_text_at(job.facts, "target") ?: "", "iceberg:"))
        scheduler_note_table(desk->server->scheduler, DEFAULT_BUCKET, (TableName){0});
    return SINTER_OK;
}

// A record whose end cannot be written is found to be interrupted once its lock is gone.
static void on_finished(Desk *desk, void *user, const JobOutcome *outcome) {
    ArchiveRunner *self = desk->server->archive_runner;
    Flight *flight = user;
    const json_t *told = outcome->result, *result = json_object_get(told, "result");
    const RunEnding ending = {json_is_object(result) ? result : NULL,
                              json_text_at(told, "message") ?: outcome->message,
                              .has_failed = told ? json_flag_at(told, "has_failed") : !outcome->was_stopped,
                              .is_to_resume = outcome->has_yielded || self->is_held};
    Error error;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&self->lock);
    if (!told || json_flag_at(told, "is_claimed")) {
        Status status = end_run(desk, flight->record_id, &ending, &error);
        bear(status == SINTER_NOT_FOUND ? SINTER_OK : status, &error);
    }
    job_runs_unlock(desk->state, flight->record_id, &flight->lock);
    g_ptr_array_remove(self->flights, flight);
    eventfd_write(self->wakeup, 1);
}

// ---- Starting

// With one slot, a run takes turns with maintenance. Its turns grow, in case resuming is itself slow. A
// rollback would have to begin again.
static int64_t slice_of(const ArchiveRunner *self, const JobRecord *record) {
    if (self->slots > 1 || record->kind == RECORD_ROLLBACK)
        return 0;
    return MAX(arguments_get(self->server->arguments, "health_interval")->number,
               MIN(record->spent_ms, LONGEST_SLICE_MS));
}

static MUST_USE Status launch(ArchiveRunner *self, Roster *roster, const JobRecord *record, Error *err) {
    g_auto(StateLock) lock = STATE_LOCK_NONE;
    StoredJob stored;
    ArchiveJob job;
    TRY(roster_find_by_id(roster, record->job_id, &stored, err));
    TRY(definition_load(roster, &stored, &job, err));
    TRY(job_runs_lock(roster, record->id, &lock, err));
    g_autofree Flight *flight = g_new(Flight, 1);
    *flight = (Flight){record->id, record->job_id, .lock = lock};
    const JobRequest request = {
        .bucket = DEFAULT_BUCKET,
        .operation = ARCHIVE_WORK_OPERATION.name,
        .parameters =
            RESULT_OF(roster->arena, {"step", json_string(RECORD_KIND_NAMES[record->kind])},
                      {"definition", json_deep_copy(job.tree)}, {"record", json_integer(record->id)}),
        .user = flight,
        .finished = on_finished,
        .is_archive = true,
        .slice_ms = slice_of(self, record)};
    TRY(scheduler_submit(self->server->scheduler, &request, &flight->task_id, err));
    lock = STATE_LOCK_NONE;
    g_ptr_array_add(self->flights, g_steal_pointer(&flight));
    return SINTER_OK;
}

static bool job_is_taken(const ArchiveRunner *self, JobRecords active, int64_t job_id) {
    for (guint i = 0; i < self->flights->len; i++)
        if (((const Flight *)self->flights->pdata[i])->job_id == job_id)
            return true;
    for (size_t i = 0; i < active.count; i++)
        if (active.items[i].job_id == job_id && active.items[i].status == RECORD_RUNNING)
            return true;
    return false;
}

// One slot is always left to maintenance, if there is more than one.
static MUST_USE Status launch_queued(ArchiveRunner *self, Roster *roster, JobRecords active, Error *err) {
    for (size_t i = 0; i < active.count && self->flights->len < MAX(self->slots - 1, 1); i++) {
        const JobRecord *record = &active.items[i];
        Error refusal;
        Status status =
            job_is_taken(self, active, record->job_id) ? SINTER_OK : launch(self, roster, record, &refusal);
        if (status == SINTER_CONFLICT) // the scheduler's queue is full, and ours will keep
            break;
        if (status != SINTER_OK)
            TRY(end_run(self->desk, record->id, &(RunEnding){.message = refusal.message, .has_failed = true},
                        err));
    }
    return SINTER_OK;
}

static void stop_unwanted(ArchiveRunner *self, JobRecords active) {
    for (guint i = 0; i < self->flights->len; i++) {
        const Flight *flight = self->flights->pdata[i];
        bool is_wanted = false;
        for (size_t j = 0; j < active.count; j++)
            is_wanted |= active.items[j].id == flight->record_id && !active.items[j].stop;
        if (!is_wanted)
            scheduler_cancel(self->server->scheduler, flight->task_id);
    }
}

// ---- The thread

// `*sleep_ms` is -1 if only the bell need wake it.
static MUST_USE Status step(ArchiveRunner *self, int64_t *sleep_ms, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&self->lock);
    Roster roster = roster_of(self->desk, scratch);
    JobRecords active;
    int64_t next_ms;
    *sleep_ms = -1;
    if (self->is_held)
        return SINTER_OK;
    TRY(job_runs_reap(&roster, err));
    TRY(job_runs_queue_due(&roster, &next_ms, err));
    TRY(job_records_active(&roster, 0, &active, err));
    stop_unwanted(self, active);
    TRY(launch_queued(self, &roster, active, err));
    if (next_ms)
        *sleep_ms = CLAMP(next_ms - roster_now_ms(&roster), 0, active.count ? WATCH_MS : CLOCK_WATCH_MS);
    else if (active.count)
        *sleep_ms = WATCH_MS;
    return SINTER_OK;
}

// Each time, since the file may have been removed.
static bool listen_for_bell(const ArchiveRunner *self) {
    g_autoptr(Arena) scratch = arena_new();
    const char *path = roster_bell_path(self->desk->state, scratch);
    if (access(path, F_OK) != 0)
        roster_ring_bell(self->desk->state);
    return self->bell >= 0 && inotify_add_watch(self->bell, path, IN_CLOSE_WRITE) >= 0;
}

static void *run_thread(void *data) {
    ArchiveRunner *self = data;
    while (!self->is_held) {
        struct pollfd interests[] = {{self->wakeup, POLLIN}, {self->bell, POLLIN}};
        bool has_bell = listen_for_bell(self);
        char events[1024];
        int64_t sleep_ms;
        Error error;
        if (!bear(step(self, &sleep_ms, &error), &error))
            sleep_ms = FAULT_REST_MS;
        else if (!has_bell && (sleep_ms < 0 || sleep_ms > WATCH_MS))
            sleep_ms = WATCH_MS;
        poll(interests, G_N_ELEMENTS(interests), (int)sleep_ms);
        for (size_t i = 0; i < G_N_ELEMENTS(interests); i++)
            while (interests[i].revents && read(interests[i].fd, events, sizeof events) > 0)
                continue;
    }
    return NULL;
}

Status archive_runner_open(Desk *desk, ArchiveRunner **out, Error *err) {
    ArchiveRunner *self = *out = g_new(ArchiveRunner, 1);
    *self = (ArchiveRunner){
        desk->server, arguments_get(desk->server->arguments, "max_concurrent_runs")->number,
        .bell = inotify_init1(IN_CLOEXEC | IN_NONBLOCK), .flights = g_ptr_array_new_with_free_func(g_free)};
    g_mutex_init(&self->lock);
    self->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (self->wakeup < 0)
        return FAIL(err, SINTER_IO, "cannot start archive jobs: %s", g_strerror(errno));
    TRY(roster_prepare(desk->state, err));
    return desk_open(desk->server, &self->desk, err);
}

void archive_runner_start(ArchiveRunner *self) {
    self->thread = g_thread_new("sinter-archive", run_thread, self);
}

void archive_runner_hold(ArchiveRunner *self) {
    self->is_held = true;
    eventfd_write(self->wakeup, 1);
    g_thread_join(g_steal_pointer(&self->thread));
}

bool archive_runner_is_held(ArchiveRunner *self) {
    return self->is_held;
}

void archive_runner_free(ArchiveRunner *self) {
    desk_free(self->desk);
    g_ptr_array_unref(self->flights);
    g_mutex_clear(&self->lock);
    if (self->wakeup >= 0)
        close(self->wakeup);
    if (self->bell >= 0)
        close(self->bell);
    g_free(self);
}

json_t *archive_runner_progress(ArchiveRunner *self, int64_t record_id) {
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&self->lock);
    for (guint i = 0; i < self->flights->len; i++) {
        const Flight *flight = self->flights->pdata[i];
        if (flight->record_id == record_id)
            return scheduler_progress(self->server->scheduler, flight->task_id);
    }
    return NULL;
}
