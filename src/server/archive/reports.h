// server/archive/reports.h: stored archive jobs, their runs and their history, as commands and routes give
// them. None holds a secret. Results belong to the roster's arena. One thread at a time.
#pragma once
#include "api/operation.h"
#include "archive/jobs/changes.h"
#include "archive/jobs/records.h"

#define ARCHIVE_JOBS_PATH "/api/v1/archive/jobs"

extern const ResultField ARCHIVE_JOB_FIELDS[], ARCHIVE_JOB_DETAIL_FIELDS[], ARCHIVE_JOB_CHANGED_FIELDS[],
    ARCHIVE_JOB_SHOWN_FIELDS[], ARCHIVE_RECORD_FIELDS[], ARCHIVE_RECORD_DETAIL_FIELDS[],
    ARCHIVE_CHANGE_FIELDS[];

MUST_USE Status archive_report_jobs(Roster *roster, StoredJobs jobs, json_t **out, Error *err); // a list
MUST_USE Status archive_report_detail(Roster *roster, const StoredJob *job, json_t **out, Error *err);
// The same with "dry_run".
MUST_USE Status archive_report_changed(Roster *roster, const StoredJob *job, json_t **out, Error *err);
json_t *archive_report_record(Arena *arena, const JobRecord *record);
json_t *archive_report_records(Arena *arena, JobRecords records);
json_t *archive_report_changes(Arena *arena, JobChanges changes);
