// server/tables/configuration.h: the clouds' maintenance configurations, as views of a policy. No I/O; any
// thread may call.
#pragma once
#include "format/data_file.h"
#include "format/metadata.h"
#include "schedule/policy.h"

enum { JOB_SETTING_COUNT = 2 };

typedef struct {
    const char *member, *key; // "targetFileSizeMB", "target-size"
    int64_t unit;             // what 1 stands for, in bytes or milliseconds; 0 for the strategy
    const char *suffix;       // of the number, in the policy's spelling
} JobSetting;

typedef struct {
    const char *name; // "icebergCompaction"
    Upkeep upkeep;
    JobSetting settings[JOB_SETTING_COUNT];
} JobType;

extern const JobType COMPACTION_JOB, SNAPSHOTS_JOB, UNREFERENCED_JOB;

// What a PUT asks for. Whatever it leaves out stays as it is.
typedef struct {
    const JobType *type;
    OptionalInt is_enabled;
    Argument values[JOB_SETTING_COUNT]; // each with its text, and its number in bytes or milliseconds
} JobChange;

// `value` is the request's member of that name.
MUST_USE Status job_change_read(Arena *arena, const JobType *type, const json_t *value, JobChange *out,
                                Error *err);
// A new reference.
json_t *job_configuration(const JobType *type, bool is_enabled, const Argument values[JOB_SETTING_COUNT]);

// Whether rounds run it on the table.
bool job_is_enabled(const JobType *type, const Policy *policy);
json_t *job_configuration_of_table(const JobType *type, const Policy *policy);
// Edits the `properties` from which `policy` came. `metadata` is NULL if the table has none yet.
MUST_USE Status job_change_apply(Arena *arena, const JobChange *change, const Policy *policy,
                                 const Metadata *metadata, json_t *properties, Error *err);
