#include "server/archive/requests.h"

#include "api/archive_stored.h"
#include "api/result.h"
#include "schedule/audit_log.h"

static const ResultField OUTCOME_FIELDS[] = {
    {"name", RESULT_TEXT, NULL, "As it was given"},
    {"ok", RESULT_FLAG, NULL, "Whether it was done"},
    {"status", RESULT_TEXT, NULL, "The job's afterwards; null if it was refused or deleted"},
    {"next_run_at", RESULT_TEXT, NULL, "When it is due, in ISO 8601; or null"},
    {"error", RESULT_TEXT, NULL, "Why it was refused; or null"},
    {0},
};

const ResultField ARCHIVE_BATCH_RESULT[] = {
    {"event", RESULT_TEXT, NULL, "enabled, disabled, terminated or deleted"},
    {"ok", RESULT_FLAG, NULL, "Whether no job was refused. One that is does not hold back the others"},
    {"dry_run", RESULT_FLAG, NULL, "Whether nothing was changed"},
    {"jobs", RESULT_LIST, NULL, "In the order given", OUTCOME_FIELDS},
    {0},
};

// ---- Arguments

const Argument *archive_argument(const ArchiveRequest *request, const char *name) {
    static const Argument NOT_GIVEN = {0};
    const Parameter *parameters = request->arguments->parameters;
    return parameters && parameters_find(parameters, name) ? arguments_get(request->arguments, name)
                                                           : &NOT_GIVEN;
}

static const char *text_of(const ArchiveRequest *request, const char *name) {
    return archive_argument(request, name)->text;
}

RosterFilter archive_request_filter(const ArchiveRequest *request) {
    return (RosterFilter){text_of(request, "project"), text_of(request, "status"), text_of(request, "timing"),
                          text_of(request, "created_by"), text_of(request, "search")};
}

// Whoever may edit or clone a job must not thereby be able to do away with its approval.
Amendments archive_request_amendments(const ArchiveRequest *request, const StoredJob *lender) {
    return (Amendments){text_of(request, "name"),
                        text_of(request, "project"),
                        text_of(request, "source"),
                        text_of(request, "target"),
                        text_of(request, "schedule"),
                        archive_argument(request, "literal_urls")->number ? NULL : lender,
                        .needs_approval = lender && lender->approval != APPROVAL_NOT_REQUIRED};
}

// ---- Definitions

// A dry run is reported from within its change.
static MUST_USE Status conclude(ArchiveRequest *request, RosterChange *change, const StoredJob *job,
                                json_t **out, Error *err) {
    static const char *const AUDITED[] = {"name",   "project", "status",   "revision",
                                          "source", "target",  "schedule", "deletes_source"};
    TRY(archive_report_changed(&request->roster, job, out, err));
    for (size_t i = 0; i < G_N_ELEMENTS(AUDITED); i++)
        json_object_set(request->audit, AUDITED[i], json_object_get(*out, AUDITED[i]));
    return roster_commit(change, err);
}

static bool keeps_schedule(const ArchiveJob *job, const StoredJob *earlier) {
    return earlier && g_strcmp0(job->schedule, json_text_at(earlier->facts, "schedule")) == 0;
}

// `original` is what it is a clone of, or NULL.
static MUST_USE Status create(ArchiveRequest *request, const ArchiveJob *given, const StoredJob *original,
                              bool is_enabled, JobChange origin, json_t **out, Error *err) {
    g_auto(RosterChange) change = {0};
    Draft draft;
    StoredJob job;
    TRY(definition_draft(&request->roster, given, &draft, err));
    draft.inherits_time = keeps_schedule(given, original);
    TRY(roster_begin(&request->roster, &change, err));
    TRY(job_life_create(&request->roster, &draft, is_enabled, origin, &job, err));
    return conclude(request, &change, &job, out, err);
}

Status archive_request_add(ArchiveRequest *request, const ArchiveJob *job, json_t **out, Error *err) {
    return create(request, job, NULL, !archive_argument(request, "disabled")->number,
                  (JobChange){"created", text_of(request, "comment")}, out, err);
}

static MUST_USE Status derive(ArchiveRequest *request, const StoredJob *job, const json_t *tree,
                              ArchiveJob *out, Error *err) {
    Amendments amendments = archive_request_amendments(request, job);
    Status status = tree ? SINTER_OK : definition_load(&request->roster, job, out, err);
    json_t *shown = NULL;
    // What is shown needs no master key, so that passwords can be given again after that is lost.
    TRY(status == SINTER_CORRUPT ? definition_shown(&request->roster, job, &shown, err) : status);
    return definition_amend(&request->roster, tree ?: shown ?: out->tree, job->name, &amendments, out, err);
}

Status archive_request_edit(ArchiveRequest *request, const char *name, const json_t *tree, json_t **out,
                            Error *err) {
    Roster *roster = &request->roster;
    g_auto(RosterChange) change = {0};
    StoredJob job;
    ArchiveJob earlier, edited;
    Draft draft;
    const json_t *settings;
    TRY(roster_find(roster, name, &job, err));
    if (!tree && !text_of(request, "project") && !text_of(request, "source") && !text_of(request, "target") &&
        !text_of(request, "schedule"))
        return FAIL(err, SINTER_INVALID, "give the new definition, or a project, source, target or schedule");
    TRY(derive(request, &job, tree, &edited, err));
    TRY(definition_draft(roster, &edited, &draft, err));
    draft.inherits_time = keeps_schedule(&edited, &job);
    draft.earlier = definition_load(roster, &job, &earlier, err) == SINTER_OK ? &earlier : NULL;
    job.revision = archive_argument(request, "revision")->number ?: job.revision;
    TRY(roster_begin(roster, &change, err));
    TRY(job_life_edit(roster, &job, &draft, text_of(request, "comment"), &settings, err));
    json_object_set(request->audit, "settings", (json_t *)settings);
    return conclude(request, &change, &job, out, err);
}

Status archive_request_clone(ArchiveRequest *request, const char *name, const json_t *tree, json_t **out,
                             Error *err) {
    StoredJob original;
    ArchiveJob clone;
    TRY(roster_find(&request->roster, name, &original, err));
    TRY(derive(request, &original, tree, &clone, err));
    return create(request, &clone, &original, archive_argument(request, "enable")->number,
                  (JobChange){"cloned", arena_printf(request->roster.arena, "from %s", name)}, out, err);
}

// ---- The life cycle

static JobAct act_of(const ArchiveRequest *request, JobVerb verb) {
    return (JobAct){verb, text_of(request, "comment"), archive_argument(request, "revision")->number,
                    archive_argument(request, "force")->number};
}

Status archive_request_act(ArchiveRequest *request, const char *name, JobVerb verb, json_t **out,
                           Error *err) {
    Roster *roster = &request->roster;
    g_auto(RosterChange) change = {0};
    JobAct act = act_of(request, verb);
    StoredJob job;
    TRY(roster_begin(roster, &change, err));
    if (verb == VERB_DELETE) {
        TRY(roster_find(roster, name, &job, err));
        TRY(archive_report_changed(roster, &job, out, err));
    }
    TRY(job_life_act(roster, name, &act, &job, err));
    return verb == VERB_DELETE ? roster_commit(&change, err) : conclude(request, &change, &job, out, err);
}

static json_t *report_outcome(const char *name, const StoredJob *job, const char *refusal) {
    return OBJECT_OF({"name", json_of_text(name)}, {"ok", json_boolean(!refusal)},
                     {"status", json_of_text(job ? STORED_STATUS_NAMES[stored_job_status(job)] : NULL)},
                     {"next_run_at", result_time_or_null(job ? job->due_ms : 0)},
                     {"error", json_of_text(refusal)});
}

Status archive_request_act_on_all(ArchiveRequest *request, JobVerb verb, bool is_lenient, json_t **out,
                                  Error *err) {
    Roster *roster = &request->roster;
    const Argument *names = archive_argument(request, "jobs");
    json_t *outcomes = json_in_arena(roster->arena, json_array()),
           *done = json_in_arena(roster->arena, json_array());
    GHashTable *seen = arena_hash_table(roster->arena, g_str_hash, g_str_equal);
    g_auto(RosterChange) change = {0};
    JobAct act = act_of(request, verb);
    if (names->names.count > ARCHIVE_BATCH_MAX_JOBS)
        return FAIL(err, SINTER_INVALID, "up to %d jobs can be named at once", ARCHIVE_BATCH_MAX_JOBS);
    TRY(roster_begin(roster, &change, err));
    for (size_t i = 0; i < names->names.count; i++) {
        const char *name = names->names.items[i];
        StoredJob job;
        if (!g_hash_table_add(seen, (void *)name))
            continue;
        Status status = job_life_act(roster, name, &act, &job, err);
        bool is_refused = status == SINTER_NOT_FOUND || status == SINTER_UNSUPPORTED;
        if (!is_refused || (names->names.count == 1 && !is_lenient))
            TRY(status);
        json_array_append_new(outcomes, report_outcome(name, is_refused || verb == VERB_DELETE ? NULL : &job,
                                                       is_refused ? err->message : NULL));
        if (!is_refused)
            json_array_append_new(done, json_of_text(name));
    }
    json_object_set(request->audit, "jobs", done);
    *out = RESULT_OF(roster->arena, {"event", json_string(job_verb_participle(verb))},
                     {"ok", json_boolean(result_all_ok(outcomes))}, {"dry_run", json_boolean(roster->is_dry)},
                     {"jobs", json_incref(outcomes)});
    return roster_commit(&change, err);
}

Status archive_command_begin(sinter_lake *lake, Arena *arena, const Arguments *arguments, ArchiveRequest *out,
                             Error *err) {
    *out = (ArchiveRequest){.arguments = arguments, .audit = json_in_arena(arena, json_object())};
    TRY(lake_roster(lake, arena, archive_argument(out, "master_key_file")->text, &out->roster, err));
    out->roster.is_dry = archive_argument(out, "dry_run")->number;
    return SINTER_OK;
}

Status archive_command_record(const ArchiveRequest *request, const char *event, const char *name,
                              Status status) {
    if (!request->roster.is_dry)
        audit_write_by_hand(request->roster.state, event,
                            name ? archive_resource(request->roster.arena, name) : "archive", status,
                            request->audit);
    return status;
}
