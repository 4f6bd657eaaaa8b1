// api/archive_stored.h: checking, running and rolling back a job that is named by a file or by its name in
// the state, under the rules of stored jobs. The running operation's thread only. Results belong to `arena`.
#pragma once
#include "api/archive.h"
#include "archive/jobs/runs.h"

// For this process's account. `key_file` may be NULL.
MUST_USE Status lake_roster(sinter_lake *lake, Arena *arena, const char *key_file, Roster *out, Error *err);

typedef struct {
    ArchiveJob job;
    Roster roster;    // zeroed if the state cannot be opened
    StoredJob stored; // the one of that name; zeroed if there is none
    bool is_from_file;
} NamedJob;

// A stored job goes before a file of the same name.
MUST_USE Status named_job_find(sinter_lake *lake, Arena *arena, const char *text, const char *key_file,
                               NamedJob *out, Error *err);

typedef struct {
    RecordKind kind;
    int64_t execution; // of a rollback
    bool is_dry;
} Movement;

// With a record, if the job is stored, and an entry in the audit log.
MUST_USE Status named_job_move(sinter_lake *lake, Arena *arena, NamedJob *named, Movement movement,
                               json_t **out, Error *err);

// lake_archive_run or lake_archive_rollback, and no more.
MUST_USE Status lake_archive_move(sinter_lake *lake, Arena *arena, const ArchiveJob *job, Movement movement,
                                  json_t **out, Error *err);
// lake_archive_check, with what is wrong with the schedule.
MUST_USE Status lake_archive_check_whole(sinter_lake *lake, Arena *arena, const ArchiveJob *job, json_t **out,
                                         Error *err);

const char *archive_resource(Arena *arena, const char *name); // a job, as the audit log names it
