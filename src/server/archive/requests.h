// server/archive/requests.h: what the commands and the routes of stored archive jobs both do. The caller has
// checked the asker's rights, and puts `audit` on record. What a job's status forbids is SINTER_UNSUPPORTED.
// Results belong to the roster's arena. One thread at a time.
#pragma once
#include "archive/jobs/life.h"
#include "server/archive/reports.h"

typedef struct {
    Roster roster;
    const Arguments *arguments; // those that a call's parameters leave out count as not given
    json_t *audit;              // an object
} ArchiveRequest;

// clang-format off
#define ARCHIVE_PLACE_PARAMETERS                                                                             \
    {"project", PARAMETER_TEXT, "PROJECT", "In place of the job's project"},                                 \
    {"source", PARAMETER_TEXT, "URL", "In place of its source"},                                             \
    {"target", PARAMETER_TEXT, "URL", "In place of its target"}
#define ARCHIVE_OVERRIDE_PARAMETERS                                                                          \
    ARCHIVE_PLACE_PARAMETERS,                                                                                \
    {"schedule", PARAMETER_TEXT, "WHEN", "In place of its schedule: a cron expression, a time, or now"}
#define ARCHIVE_COMMENT_PARAMETER {"comment", PARAMETER_TEXT, "TEXT", "For the job's history"}
#define ARCHIVE_LITERAL_PARAMETER                                                                            \
    {"literal_urls", PARAMETER_FLAG, NULL,                                                                   \
     "Take URLs as they are. Otherwise one that is spelled as the stored job shows it keeps its password "   \
     "and options"}
#define ARCHIVE_REVISION_PARAMETER                                                                           \
    {"revision", PARAMETER_INTEGER, "N", "Only if the job is still at this revision", .minimum = 1}
#define ARCHIVE_ADD_PARAMETERS                                                                               \
    {"disabled", PARAMETER_FLAG, NULL, "Hold it back until it is enabled"},                                  \
    ARCHIVE_COMMENT_PARAMETER, DRY_RUN_PARAMETER
#define ARCHIVE_EDIT_PARAMETERS                                                                              \
    ARCHIVE_OVERRIDE_PARAMETERS, ARCHIVE_LITERAL_PARAMETER, ARCHIVE_REVISION_PARAMETER,                      \
    ARCHIVE_COMMENT_PARAMETER, DRY_RUN_PARAMETER
#define ARCHIVE_CLONE_PARAMETERS                                                                             \
    ARCHIVE_OVERRIDE_PARAMETERS, ARCHIVE_LITERAL_PARAMETER,                                                  \
    {"enable", PARAMETER_FLAG, NULL, "Let the clone run at once. Otherwise it starts disabled"},             \
    DRY_RUN_PARAMETER
#define ARCHIVE_IMPORT_PARAMETERS                                                                            \
    ARCHIVE_PLACE_PARAMETERS,                                                                                \
    {"prefix", PARAMETER_TEXT, "TEXT", "Put this before each job's name"},                                   \
    {"enable", PARAMETER_FLAG, NULL, "Let the jobs run at once. Otherwise they start disabled"},             \
    {"acknowledge_risk", PARAMETER_FLAG, NULL,                                                               \
     "Accept that the jobs run their own SQL, and may delete rows, on the databases that they name"},        \
    DRY_RUN_PARAMETER
#define ARCHIVE_EXPORT_PARAMETERS                                                                            \
    {"project", PARAMETER_TEXT, "PROJECT", "Every job of this project, in place of names"},                  \
    {"all", PARAMETER_FLAG, NULL, "Every job, in place of names"},                                           \
    DRY_RUN_PARAMETER
#define ARCHIVE_EXPORT_FIELDS                                                                                \
    {"jobs", RESULT_NAMES, NULL, "Those in the export"},                                                     \
    {"key", RESULT_TEXT, NULL, "Opens it, and is never shown again; null in a dry run"},                     \
    {"dry_run", RESULT_FLAG, NULL, "Whether nothing was exported"}
#define ARCHIVE_FILTER_PARAMETERS                                                                            \
    {"project", PARAMETER_TEXT, "PROJECT", "Only those of this project"},                                    \
    {"status", PARAMETER_CHOICE, "STATUS", "Only those with this status", .choices = STORED_STATUS_NAMES},   \
    {"timing", PARAMETER_CHOICE, "TIMING", "Only those that are", .choices = TIMING_NAMES},                  \
    {"created_by", PARAMETER_TEXT, "ID", "Only those that this key or local/ACCOUNT created"},               \
    {"search", PARAMETER_TEXT, "TEXT", "Only those with this in their name, description, source or target"}
// clang-format on

enum { ARCHIVE_BATCH_MAX_JOBS = 1000 };

extern const ResultField ARCHIVE_BATCH_RESULT[], ARCHIVE_CONTENTS_RESULT[], ARCHIVE_IMPORT_RESULT[];

// ---- requests.c

const Argument *archive_argument(const ArchiveRequest *request, const char *name);
RosterFilter archive_request_filter(const ArchiveRequest *request);
Amendments archive_request_amendments(const ArchiveRequest *request, const StoredJob *lender);

// These three give ARCHIVE_JOB_CHANGED_FIELDS. In the last two, a `tree` of NULL is the job's own.
MUST_USE Status archive_request_add(ArchiveRequest *request, const ArchiveJob *job, json_t **out, Error *err);
MUST_USE Status archive_request_edit(ArchiveRequest *request, const char *name, const json_t *tree,
                                     json_t **out, Error *err);
MUST_USE Status archive_request_clone(ArchiveRequest *request, const char *name, const json_t *tree,
                                      json_t **out, Error *err);
// On each of the argument "jobs" that allows it. With only one job, a refusal fails the call unless
// `is_lenient`.
MUST_USE Status archive_request_act_on_all(ArchiveRequest *request, JobVerb verb, bool is_lenient,
                                           json_t **out, Error *err);
// A deleted job is given as it was.
MUST_USE Status archive_request_act(ArchiveRequest *request, const char *name, JobVerb verb, json_t **out,
                                    Error *err);

// A command's request, and its entry in the audit log, which passes the status on. `name` may be NULL.
MUST_USE Status archive_command_begin(sinter_lake *lake, Arena *arena, const Arguments *arguments,
                                      ArchiveRequest *out, Error *err);
MUST_USE Status archive_command_record(const ArchiveRequest *request, const char *event, const char *name,
                                       Status status);

// ---- transfer.c

// The argument "jobs", or else those of "project", or with "all" every job. `*text` is NULL in a dry run.
MUST_USE Status archive_request_export(ArchiveRequest *request, const char **text, json_t **out, Error *err);
MUST_USE Status archive_request_contents(ArchiveRequest *request, const char *text, const char *key,
                                         json_t **out, Error *err);
// The argument "jobs", or else all of them; either every one is added or none is.
MUST_USE Status archive_request_import(ArchiveRequest *request, const char *text, const char *key,
                                       json_t **out, Error *err);
