#include "archive/jobs/roster.h"

#include "base/json.h"
#include "base/suggest.h"

#include <fcntl.h>
#include <unistd.h>

const char *const STORED_STATUS_NAMES[] = {
    "enabled",    "disabled",          "paused",   "failed", "completed",
    "terminated", "awaiting_approval", "rejected", NULL};
const char *const APPROVAL_NAMES[] = {"not_required", "pending", "approved", "rejected", NULL};

static const char CREATE_TABLES[] =
    "CREATE TABLE IF NOT EXISTS archive_jobs (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL "
    "UNIQUE, "
    "project TEXT NOT NULL, state TEXT NOT NULL, approval TEXT NOT NULL, revision INTEGER NOT NULL, "
    "due_ms INTEGER, timing TEXT NOT NULL, facts TEXT NOT NULL, created_by TEXT NOT NULL, "
    "submitted_by TEXT NOT NULL, decided_by TEXT, created_ms INTEGER NOT NULL, updated_ms INTEGER NOT NULL, "
    "status TEXT NOT NULL);"
    "CREATE INDEX IF NOT EXISTS archive_jobs_due ON archive_jobs (due_ms);"
    "CREATE TABLE IF NOT EXISTS archive_definitions (job INTEGER PRIMARY KEY, shown TEXT NOT NULL, plain "
    "TEXT, "
    "sealed TEXT);"
    "CREATE TABLE IF NOT EXISTS archive_deleted (name TEXT PRIMARY KEY, revision INTEGER NOT NULL);"
    "CREATE TABLE IF NOT EXISTS archive_changes (id INTEGER PRIMARY KEY AUTOINCREMENT, job INTEGER NOT NULL, "
    "time_ms INTEGER NOT NULL, actor TEXT NOT NULL, event TEXT NOT NULL, status TEXT NOT NULL, "
    "revision INTEGER NOT NULL, comment TEXT, settings TEXT);"
    "CREATE INDEX IF NOT EXISTS archive_changes_of_job ON archive_changes (job, id);"
    "CREATE TABLE IF NOT EXISTS archive_runs (id INTEGER PRIMARY KEY AUTOINCREMENT, job INTEGER NOT NULL, "
    "kind TEXT NOT NULL, cause TEXT NOT NULL, status TEXT NOT NULL, asked_by TEXT NOT NULL, "
    "revision INTEGER NOT NULL, execution INTEGER, spent_ms INTEGER, queued_ms INTEGER NOT NULL, "
    "started_ms INTEGER, finished_ms INTEGER, stop TEXT, message TEXT, counts TEXT, result TEXT);"
    "CREATE INDEX IF NOT EXISTS archive_runs_of_job ON archive_runs (job, id);"
    "CREATE INDEX IF NOT EXISTS archive_runs_active ON archive_runs (job) WHERE finished_ms IS NULL";

// clang-format off
#define COLUMNS                                                                                              \
    "id, name, project, state, approval, revision, due_ms, timing, facts, created_by, submitted_by, "        \
    "decided_by, created_ms, updated_ms"
enum { ID, NAME, PROJECT, STATE, APPROVAL, REVISION, DUE_MS, TIMING, FACTS, CREATED_BY, SUBMITTED_BY,
       DECIDED_BY, CREATED_MS, UPDATED_MS };
// clang-format on

// ---- The state

Status roster_prepare(State *state, Error *err) {
    return database_script(state->database, CREATE_TABLES, err);
}

Status roster_open_vault(Roster *roster, Error *err) {
    return roster->vault ? SINTER_OK
                         : vault_open(roster->state, roster->arena, roster->key_file, &roster->vault, err);
}

Status roster_query(Roster *roster, Statement statement, Rows *out, Error *err) {
    Rows rows = {0};
    TRY(database_query(roster->state->database, roster->arena, statement, &rows, err));
    if (out)
        *out = rows;
    return SINTER_OK;
}

const char *roster_number(const Roster *roster, int64_t number) {
    return number ? sql_number(roster->arena, number) : NULL;
}

int64_t roster_now_ms(const Roster *roster) {
    return context_now_ms(roster->state->context);
}

Status roster_decode(const char *const *names, const char *name, int *out, Error *err) {
    for (*out = 0; names[*out]; ++*out)
        if (g_str_equal(names[*out], name))
            return SINTER_OK;
    return FAIL(err, SINTER_CORRUPT, "an archive job has '%.40s' from a later Sinter, or is damaged", name);
}

Status roster_begin(Roster *roster, RosterChange *out, Error *err) {
    out->roster = roster;
    return database_script(roster->state->database, "PRAGMA synchronous = FULL; BEGIN IMMEDIATE", err);
}

// There is nothing to roll back after a commit, or if the transaction could not begin.
void roster_abandon(RosterChange *change) {
    static const char *const STEPS[] = {"ROLLBACK", "PRAGMA synchronous = NORMAL"};
    Error error;
    for (size_t i = 0; change->roster && i < G_N_ELEMENTS(STEPS); i++)
        if (database_script(change->roster->state->database, STEPS[i], &error) != SINTER_OK && i)
            context_warn(change->roster->state->context, "%s", error.message);
    change->roster = NULL;
}

Status roster_commit(RosterChange *change, Error *err) {
    if (!change->roster->is_dry) {
        TRY(database_script(change->roster->state->database, "COMMIT", err));
        roster_ring_bell(change->roster->state);
    }
    roster_abandon(change);
    return SINTER_OK;
}

const char *roster_bell_path(const State *state, Arena *arena) {
    return state_lock_path(state, arena, "archive-bell");
}

void roster_ring_bell(const State *state) {
    g_autoptr(Arena) scratch = arena_new();
    int descriptor =
        state->folder ? open(roster_bell_path(state, scratch), O_WRONLY | O_CREAT | O_CLOEXEC, 0666) : -1;
    if (descriptor >= 0)
        close(descriptor);
}

// ---- Reading

StoredStatus stored_job_status(const StoredJob *job) {
    bool is_approved = job->approval == APPROVAL_NOT_REQUIRED || job->approval == APPROVAL_APPROVED;
    if (job->state == STORED_TERMINATED || is_approved)
        return job->state;
    return job->approval == APPROVAL_PENDING ? STORED_AWAITING_APPROVAL : STORED_REJECTED;
}

Status stored_job_timetable(Roster *roster, const StoredJob *job, Timetable *out, Error *err) {
    return timetable_parse(roster->arena, json_text_at(job->facts, "schedule"),
                           json_text_at(job->facts, "zone") ?: "UTC", roster_now_ms(roster), out, err);
}

static MUST_USE Status read_job(Arena *arena, Row row, StoredJob *out, Error *err) {
    int state, approval, timing;
    TRY(roster_decode(STORED_STATUS_NAMES, row[STATE], &state, err));
    TRY(roster_decode(APPROVAL_NAMES, row[APPROVAL], &approval, err));
    TRY(roster_decode(TIMING_NAMES, row[TIMING], &timing, err));
    *out = (StoredJob){sql_integer(row[ID]),
                       row[NAME],
                       row[PROJECT],
                       (StoredStatus)state,
                       (Approval)approval,
                       sql_integer(row[REVISION]),
                       sql_integer(row[DUE_MS]),
                       (Timing)timing,
                       sql_parsed(arena, row[FACTS]),
                       row[CREATED_BY],
                       row[SUBMITTED_BY],
                       row[DECIDED_BY],
                       sql_integer(row[CREATED_MS]),
                       sql_integer(row[UPDATED_MS])};
    return SINTER_OK;
}

Status roster_list(Roster *roster, const RosterFilter *filter, StoredJobs *out, Error *err) {
    const Statement query = {
        "SELECT " COLUMNS " FROM archive_jobs WHERE name > ?1 AND (?2 IS NULL OR project = ?2) AND "
        "(?3 IS NULL OR status = ?3) AND (?4 IS NULL OR timing = ?4) AND (?5 IS NULL OR created_by = ?5) AND "
        "(?6 IS NULL OR instr(lower(printf('%s %s %s %s', name, json_extract(facts, '$.description'), "
        "json_extract(facts, '$.source'), json_extract(facts, '$.target'))), lower(?6))) ORDER BY name LIMIT "
        "?7",
        {filter->after ?: "", filter->project, filter->status, filter->timing, filter->created_by,
         filter->search, roster_number(roster, filter->limit ?: -1)}};
    Rows rows;
    TRY(roster_query(roster, query, &rows, err));
    *out = (StoredJobs){ARENA_NEW(roster->arena, StoredJob, rows.count), rows.count, rows.count};
    for (size_t i = 0; i < rows.count; i++)
        TRY(read_job(roster->arena, rows.items[i], &out->items[i], err));
    return SINTER_OK;
}

Status roster_find(Roster *roster, const char *name, StoredJob *out, Error *err) {
    Rows rows;
    TRY(roster_query(roster, (Statement){"SELECT " COLUMNS " FROM archive_jobs WHERE name = ?1", {name}},
                     &rows, err));
    if (rows.count)
        return read_job(roster->arena, rows.items[0], out, err);
    Suggestion suggestion = {.typed = name};
    TRY(roster_query(roster, (Statement){"SELECT name FROM archive_jobs LIMIT 1000"}, &rows, err));
    for (size_t i = 0; i < rows.count; i++)
        suggest_consider(&suggestion, rows.items[i][0]);
    error_set(err, "there is no stored archive job '%.130s'", name);
    suggest_append(&suggestion, err);
    return SINTER_NOT_FOUND;
}

Status roster_find_by_id(Roster *roster, int64_t id, StoredJob *out, Error *err) {
    const Statement query = {"SELECT " COLUMNS " FROM archive_jobs WHERE id = ?1",
                             {roster_number(roster, id)}};
    Rows rows;
    TRY(roster_query(roster, query, &rows, err));
    return rows.count ? read_job(roster->arena, rows.items[0], out, err)
                      : FAIL(err, SINTER_NOT_FOUND, "the archive job has been deleted");
}

Status roster_projects(Roster *roster, json_t **out, Error *err) {
    Rows rows;
    TRY(roster_query(roster, (Statement){"SELECT DISTINCT project FROM archive_jobs ORDER BY 1"}, &rows,
                     err));
    *out = json_in_arena(roster->arena, json_array());
    for (size_t i = 0; i < rows.count; i++)
        json_array_append_new(*out, json_of_text(rows.items[i][0]));
    return SINTER_OK;
}

// ---- Writing

Status roster_save(Roster *roster, StoredJob *job, Error *err) {
    StoredStatus status = stored_job_status(job);
    job->due_ms = status == STORED_ENABLED ? job->due_ms : 0;
    const Statement save = {
        "REPLACE INTO archive_jobs (" COLUMNS ", status) "
        "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15) RETURNING id",
        {roster_number(roster, job->id), job->name, job->project, STORED_STATUS_NAMES[job->state],
         APPROVAL_NAMES[job->approval], roster_number(roster, job->revision),
         roster_number(roster, job->due_ms), TIMING_NAMES[job->timing], sql_json(roster->arena, job->facts),
         job->created_by, job->submitted_by, job->decided_by, roster_number(roster, job->created_ms),
         roster_number(roster, job->updated_ms), STORED_STATUS_NAMES[status]}};
    Rows rows;
    TRY(roster_query(roster, save, &rows, err));
    job->id = sql_integer(rows.items[0][0]);
    return SINTER_OK;
}

Status roster_remove(Roster *roster, const StoredJob *job, Error *err) {
    static const char *const STEPS[] = {
        "REPLACE INTO archive_deleted SELECT name, revision FROM archive_jobs WHERE id = ?1",
        "DELETE FROM archive_runs WHERE job = ?1", "DELETE FROM archive_changes WHERE job = ?1",
        "DELETE FROM archive_definitions WHERE job = ?1", "DELETE FROM archive_jobs WHERE id = ?1"};
    for (size_t i = 0; i < G_N_ELEMENTS(STEPS); i++)
        TRY(roster_query(roster, (Statement){STEPS[i], {roster_number(roster, job->id)}}, NULL, err));
    return SINTER_OK;
}
