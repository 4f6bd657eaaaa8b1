// archive/jobs/roster.h: the archive jobs in the state file, and the transactions in which they change. What
// may be done to them is in life.h. Results live in the roster's arena. One thread at a time.
#pragma once
#include "archive/jobs/timetable.h"
#include "schedule/vault.h"

enum { ROSTER_MAX_JOBS = 10000, ROSTER_KEPT_RECORDS = 1000 }; // the second: of each job's runs, and changes

// The last two are no job's `state`: stored_job_status gives them in place of it.
typedef enum {
    STORED_ENABLED,
    STORED_DISABLED,
    STORED_PAUSED, // this and the next two are only for jobs that run once
    STORED_FAILED,
    STORED_COMPLETED,
    STORED_TERMINATED,
    STORED_AWAITING_APPROVAL,
    STORED_REJECTED,
} StoredStatus;

typedef enum { APPROVAL_NOT_REQUIRED, APPROVAL_PENDING, APPROVAL_APPROVED, APPROVAL_REJECTED } Approval;

// These are stored. Each ends with NULL.
extern const char *const STORED_STATUS_NAMES[], *const APPROVAL_NAMES[];

typedef struct {
    int64_t id;
    const char *name, *project;
    StoredStatus state;
    Approval approval;
    int64_t revision; // of its definition: from 1, or on from that of a deleted job of its name
    int64_t due_ms;   // 0 unless its status is enabled
    Timing timing;
    const json_t
        *facts; // description, source, target, schedule, zone, deletes_source, has_secret, url_options
    const char *created_by, *submitted_by, *decided_by; // the last may be NULL
    int64_t created_ms, updated_ms;
} StoredJob;

typedef VEC(StoredJob) StoredJobs;

typedef struct {
    State *state;
    Arena *arena;
    const char *actor;    // a key's id, local/ACCOUNT or server
    const Vault *vault;   // or NULL, and then it is opened if a secret needs it
    const char *key_file; // for that; or NULL
    bool is_dry;          // each change is checked, and then taken back
    bool demands_approval;
} Roster;

// Comes before any other call on a state.
MUST_USE Status roster_prepare(State *state, Error *err);
MUST_USE Status roster_open_vault(Roster *roster, Error *err); // not within a change
MUST_USE Status roster_query(Roster *roster, Statement statement, Rows *out, Error *err); // `out` may be NULL
const char *roster_number(const Roster *roster, int64_t number); // for a statement; NULL for 0
int64_t roster_now_ms(const Roster *roster);
// Where `name` is in one of the lists of stored names. An unknown one is from a later version.
MUST_USE Status roster_decode(const char *const *names, const char *name, int *out, Error *err);

// A transaction, which keeps other processes from changing the state. It is taken back unless it is
// committed.
//     g_auto(RosterChange) change = {0};
typedef struct {
    Roster *roster;
} RosterChange;

MUST_USE Status roster_begin(Roster *roster, RosterChange *out, Error *err);
// It survives a power cut, and rings the bell.
MUST_USE Status roster_commit(RosterChange *change, Error *err);
void roster_abandon(RosterChange *change);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RosterChange, roster_abandon)

// A file that is opened for writing after each change, so that a server need not poll. Ringing makes it.
const char *roster_bell_path(const State *state, Arena *arena);
void roster_ring_bell(const State *state);

StoredStatus stored_job_status(const StoredJob *job);
MUST_USE Status stored_job_timetable(Roster *roster, const StoredJob *job, Timetable *out, Error *err);

// Zeroed, it picks every job.
typedef struct {
    const char *project, *status, *timing, *created_by;
    const char *search; // a part of the name, the description, the source or the target
    const char *after;  // a name
    int64_t limit;
} RosterFilter;

MUST_USE Status roster_list(Roster *roster, const RosterFilter *filter, StoredJobs *out,
                            Error *err); // by name
MUST_USE Status roster_find(Roster *roster, const char *name, StoredJob *out, Error *err);
MUST_USE Status roster_find_by_id(Roster *roster, int64_t id, StoredJob *out, Error *err);
MUST_USE Status roster_projects(Roster *roster, json_t **out, Error *err);

// Within a change. A job whose `id` is 0 is added, and given one.
MUST_USE Status roster_save(Roster *roster, StoredJob *job, Error *err);
MUST_USE Status roster_remove(Roster *roster, const StoredJob *job, Error *err); // with its records
