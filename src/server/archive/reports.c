#include "server/archive/reports.h"

#include "api/result.h"
#include "archive/jobs/definition.h"
#include "archive/jobs/rules.h"
#include "server/upkeep/tasks.h"

enum { UPCOMING_TIMES = 5 };

// clang-format off
#define RECORD_FIELDS                                                                                        \
    {"id", RESULT_INTEGER, "run", "Rises with each run or rollback of any job"},                             \
    {"kind", RESULT_TEXT, "kind", "run or rollback"},                                                        \
    {"execution", RESULT_INTEGER, "execution", "Which may take several runs; null until it is known"},       \
    {"status", RESULT_TEXT, "status",                                                                        \
     "queued, running, succeeded, paused, stopped, failed, interrupted or cancelled"},                       \
    {"stopping", RESULT_FLAG, NULL, "Whether it is running although it has been told to stop"},              \
    {"trigger", RESULT_TEXT, "trigger", "schedule, api, command, or resume after the server stopped it"},    \
    {"asked_by", RESULT_TEXT, NULL, "A key's id, local/ACCOUNT for a command, or server"},                   \
    {"revision", RESULT_INTEGER, NULL, "Of the job's definition"},                                           \
    {"queued_at", RESULT_TEXT, NULL, "In ISO 8601"},                                                         \
    {"started_at", RESULT_TEXT, "started", "In ISO 8601; or null"},                                          \
    {"finished_at", RESULT_TEXT, NULL, "In ISO 8601; or null"},                                              \
    {"duration_ms", RESULT_DURATION_MS, "took", "Null until it ends, and if its process died"},              \
    {"rows_read", RESULT_COUNT, "read", "Of a run that has ended; or null"},                                 \
    {"rows_copied", RESULT_COUNT, "copied", "Of a run that has ended; or null"},                             \
    {"rows_deleted", RESULT_COUNT, "deleted", "Of a run that has ended; or null"},                           \
    {"rows_restored", RESULT_COUNT, "restored", "Of a rollback that has ended; or null"},                    \
    {"rows_differing", RESULT_COUNT, "differing", "Those left alone for having other values; or null"},      \
    {"message", RESULT_TEXT, "message", "Why it did not succeed; or null"}

#define JOB_FIELDS                                                                                           \
    {"name", RESULT_TEXT, "name", "Unique in the state folder"},                                             \
    {"project", RESULT_TEXT, "project", "A label"},                                                          \
    {"description", RESULT_TEXT, "description", "Or null"},                                                  \
    {"status", RESULT_TEXT, "status",                                                                        \
     "awaiting_approval, rejected, enabled, disabled, paused, failed, completed or terminated"},             \
    {"approval", RESULT_TEXT, "approval", "not_required, pending, approved or rejected"},                    \
    {"source", RESULT_TEXT, "source", "Without its password or options"},                                    \
    {"target", RESULT_TEXT, "target", "Without its password or options"},                                    \
    {"url_options", RESULT_NAMES, "URL options", "Those that choose another server, database or schema"},    \
    {"has_secret", RESULT_FLAG, NULL, "Whether a URL holds a password or options, and so it is encrypted"},  \
    {"deletes_source", RESULT_FLAG, "deletes source", "Whether archived rows are deleted"},                  \
    {"timing", RESULT_TEXT, "timing", "immediate, scheduled or periodic"},                                   \
    {"schedule", RESULT_TEXT, "schedule", "A cron expression or a time; or null"},                           \
    {"zone", RESULT_TEXT, "zone", "Of the schedule"},                                                        \
    {"next_run_at", RESULT_TEXT, "next run", "When it is due, in ISO 8601; null unless it is enabled"},      \
    {"revision", RESULT_INTEGER, "revision", "Each edit raises it, and a name never has one twice"},                                 \
    {"created_by", RESULT_TEXT, "created by", "A key's id, or local/ACCOUNT for a command"},                 \
    {"created_at", RESULT_TEXT, "created", "In ISO 8601"},                                                   \
    {"submitted_by", RESULT_TEXT, NULL, "Who made this revision, and so cannot approve it"},                 \
    {"decided_by", RESULT_TEXT, "decided by", "Who approved or rejected it; or null"},                       \
    {"updated_at", RESULT_TEXT, NULL, "When its history last grew, in ISO 8601"},                            \
    {"allowed", RESULT_NAMES, "allows",                                                                      \
     "What its status allows now, of run, rollback, enable, disable, edit, terminate, delete, approve and "  \
     "reject. Any job can be cloned and exported"},                                                          \
    {"link", RESULT_TEXT, NULL, "Its path on the server, which never changes"},                              \
    {"last_run", RESULT_OBJECT, NULL, "Its latest run or rollback; or null", ARCHIVE_RECORD_FIELDS}

#define DETAIL_FIELDS                                                                                        \
    JOB_FIELDS,                                                                                              \
    {"upcoming", RESULT_NAMES, NULL, "The next five times of its schedule at most, in its zone"},            \
    {"definition", RESULT_MAP, NULL,                                                                         \
     "Its job file, with URLs that have no password or options; null for a key that may only operate or "    \
     "approve"}
// clang-format on

const ResultField ARCHIVE_RECORD_FIELDS[] = {RECORD_FIELDS, {0}};
const ResultField ARCHIVE_RECORD_DETAIL_FIELDS[] = {
    RECORD_FIELDS,
    {"progress", RESULT_OBJECT, NULL, "While the server runs it; or null", TASK_PROGRESS_FIELDS},
    {"result", RESULT_MAP, NULL, "What the command prints with --json; or null"},
    {0},
};

static const ResultField SETTING_FIELDS[] = {
    {"setting", RESULT_TEXT, NULL, "At the top of the job file"},
    {"before", RESULT_TEXT, NULL, "Its first 4,000 characters, as JSON if it is not one value; or null"},
    {"after", RESULT_TEXT, NULL, "Likewise"},
    {0},
};

const ResultField ARCHIVE_CHANGE_FIELDS[] = {
    {"id", RESULT_INTEGER, NULL, "Rises with each change"},
    {"time", RESULT_TEXT, "time", "In ISO 8601"},
    {"by", RESULT_TEXT, "by", "A key's id, local/ACCOUNT for a command, or server"},
    {"event", RESULT_TEXT, "event",
     "created, cloned, imported, edited, approved, rejected, enabled, disabled, terminated, paused, failed "
     "or "
     "completed"},
    {"status", RESULT_TEXT, "status", "The job's afterwards"},
    {"revision", RESULT_INTEGER, "revision", "The job's afterwards"},
    {"comment", RESULT_TEXT, "comment", "Or null"},
    {"settings", RESULT_LIST, NULL, "Those that an edit changed, without passwords; or null", SETTING_FIELDS},
    {0},
};

const ResultField ARCHIVE_JOB_FIELDS[] = {JOB_FIELDS, {0}};
const ResultField ARCHIVE_JOB_DETAIL_FIELDS[] = {DETAIL_FIELDS, {0}};
const ResultField ARCHIVE_JOB_CHANGED_FIELDS[] = {
    DETAIL_FIELDS, {"dry_run", RESULT_FLAG, NULL, "Whether this is only how it would be"}, {0}};
const ResultField ARCHIVE_JOB_SHOWN_FIELDS[] = {
    DETAIL_FIELDS,
    {"runs", RESULT_LIST, NULL, "Its runs and rollbacks, latest first", ARCHIVE_RECORD_FIELDS},
    {"history", RESULT_LIST, NULL, "What was done to it, latest first", ARCHIVE_CHANGE_FIELDS},
    {0},
};

static json_t *member(const json_t *object, const char *name) {
    return json_incref(json_object_get(object, name)) ?: json_null();
}

// ---- Records

json_t *archive_report_record(Arena *arena, const JobRecord *record) {
    const json_t *counts = record->counts;
    bool is_timed = record->started_ms && record->finished_ms && record->status != RECORD_INTERRUPTED;
    return RESULT_OF(
        arena, {"id", json_integer(record->id)}, {"kind", json_string(RECORD_KIND_NAMES[record->kind])},
        {"execution", result_count(record->execution ?: -1)},
        {"status", json_string(RECORD_STATUS_NAMES[record->status])},
        {"stopping", json_boolean(record->stop && !record->finished_ms)},
        {"trigger", json_string(RECORD_CAUSE_NAMES[record->cause])},
        {"asked_by", json_of_text(record->asked_by)}, {"revision", json_integer(record->revision)},
        {"queued_at", result_time(record->queued_ms)},
        {"started_at", result_time_or_null(record->started_ms)},
        {"finished_at", result_time_or_null(record->finished_ms)},
        {"duration_ms", result_count(is_timed ? record->finished_ms - record->started_ms : -1)},
        {"rows_read", member(counts, "rows_read")}, {"rows_copied", member(counts, "rows_copied")},
        {"rows_deleted", member(counts, "rows_deleted")}, {"rows_restored", member(counts, "rows_restored")},
        {"rows_differing", member(counts, "rows_differing")}, {"message", json_of_text(record->message)});
}

json_t *archive_report_records(Arena *arena, JobRecords records) {
    json_t *list = json_in_arena(arena, json_array());
    for (size_t i = 0; i < records.count; i++)
        json_array_append(list, archive_report_record(arena, &records.items[i]));
    return list;
}

json_t *archive_report_changes(Arena *arena, JobChanges changes) {
    json_t *list = json_in_arena(arena, json_array());
    for (size_t i = 0; i < changes.count; i++) {
        const JobChange *change = &changes.items[i];
        json_array_append_new(
            list,
            OBJECT_OF({"id", json_integer(change->id)}, {"time", result_time(change->time_ms)},
                      {"by", json_of_text(change->actor)}, {"event", json_of_text(change->event)},
                      {"status", json_of_text(change->status)}, {"revision", json_integer(change->revision)},
                      {"comment", json_of_text(change->comment)},
                      {"settings", json_incref((json_t *)change->settings) ?: json_null()}));
    }
    return list;
}

// ---- Jobs

static json_t *allowed_verbs(const StoredJob *job, bool is_busy) {
    json_t *names = json_array();
    Error ignored;
    for (JobVerb verb = 0; verb < VERB_COUNT; verb++)
        if (job_rules_allow(job, verb, is_busy, &ignored) == SINTER_OK)
            json_array_append_new(names, json_string(job_verb_name(verb)));
    return names;
}

static MUST_USE Status report_job(Roster *roster, const StoredJob *job, json_t **out, Error *err) {
    const json_t *facts = job->facts;
    JobRecords active, latest;
    TRY(job_records_active(roster, job->id, &active, err));
    TRY(job_records_list(roster, &(RecordFilter){job->id, 1}, &latest, err));
    g_autofree char *escaped = g_uri_escape_string(job->name, NULL, false);
    *out = RESULT_OF(
        roster->arena, {"name", json_of_text(job->name)}, {"project", json_of_text(job->project)},
        {"description", member(facts, "description")},
        {"status", json_string(STORED_STATUS_NAMES[stored_job_status(job)])},
        {"approval", json_string(APPROVAL_NAMES[job->approval])}, {"source", member(facts, "source")},
        {"target", member(facts, "target")}, {"url_options", member(facts, "url_options")},
        {"has_secret", member(facts, "has_secret")}, {"deletes_source", member(facts, "deletes_source")},
        {"timing", json_string(TIMING_NAMES[job->timing])}, {"schedule", member(facts, "schedule")},
        {"zone", member(facts, "zone")}, {"next_run_at", result_time_or_null(job->due_ms)},
        {"revision", json_integer(job->revision)}, {"created_by", json_of_text(job->created_by)},
        {"created_at", result_time(job->created_ms)}, {"submitted_by", json_of_text(job->submitted_by)},
        {"decided_by", json_of_text(job->decided_by)}, {"updated_at", result_time(job->updated_ms)},
        {"allowed", allowed_verbs(job, active.count > 0)},
        {"link", json_sprintf(ARCHIVE_JOBS_PATH "/%s", escaped)},
        {"last_run",
         latest.count ? json_incref(archive_report_record(roster->arena, latest.items)) : json_null()});
    return SINTER_OK;
}

Status archive_report_jobs(Roster *roster, StoredJobs jobs, json_t **out, Error *err) {
    *out = json_in_arena(roster->arena, json_array());
    for (size_t i = 0; i < jobs.count; i++) {
        json_t *report;
        TRY(report_job(roster, &jobs.items[i], &report, err));
        json_array_append(*out, report);
    }
    return SINTER_OK;
}

static json_t *upcoming_times(Roster *roster, const StoredJob *job) {
    json_t *times = json_array();
    Timetable timetable;
    Error ignored;
    if (job->state == STORED_TERMINATED ||
        stored_job_timetable(roster, job, &timetable, &ignored) != SINTER_OK)
        return times;
    for (int64_t at_ms = roster_now_ms(roster), next_ms;
         json_array_size(times) < UPCOMING_TIMES && (next_ms = timetable_next(&timetable, at_ms)) > at_ms;
         at_ms = next_ms)
        json_array_append_new(times, json_of_text(timetable_time_text(&timetable, roster->arena, next_ms)));
    return times;
}

Status archive_report_detail(Roster *roster, const StoredJob *job, json_t **out, Error *err) {
    json_t *definition;
    TRY(report_job(roster, job, out, err));
    TRY(definition_shown(roster, job, &definition, err));
    json_object_set_new(*out, "upcoming", upcoming_times(roster, job));
    json_object_set(*out, "definition", definition);
    return SINTER_OK;
}

Status archive_report_changed(Roster *roster, const StoredJob *job, json_t **out, Error *err) {
    TRY(archive_report_detail(roster, job, out, err));
    json_object_set_new(*out, "dry_run", json_boolean(roster->is_dry));
    return SINTER_OK;
}
