// simulation/model.h: the rows that each snapshot must have, and what each job may do to the table. Every
// commit is judged at the instant that it lands, by what its sender set out to do and never by its contents.
// Files do not change and the disk lets no referenced one go, so a snapshot that was right stays right.
#pragma once
#include "simulation/actors.h"
#include "simulation/world.h"
#include "support/stored_rows.h"

// For a ModelRow's `extra_id`: columns came and went while the row was on its way, so either is right.
enum { EXTRA_UNSURE = -1, NO_PART = -1 };

typedef struct {
    int64_t id;
    ModelRow row;
} NewRow;

// What an append or a statement asks for.
typedef struct {
    VEC(NewRow) added;
    bool has_extra;      // they come with that column
    Ids removed;         // which must still be as they are in `read`
    int replaced_part;   // all of whose rows go; or NO_PART
    int serialized_part; // whose rows must all still be as they are in `read`; or NO_PART
    Model read;
    int landings; // of all its attempts
} Write;

// One attempt at something, with every request that it sends.
struct Job {
    // What it may do, beyond changing files and no rows.
    const char *branch;       // the only one that it may commit to; NULL for main
    const Model *outcome;     // the rival's: its snapshot has these rows, and it may do anything
    Write *write;             // or NULL
    const char *ref;          // that it may move to `target`, or remove if that is NO_SNAPSHOT
    int64_t target, if_at;    // the second is where the ref must be; or 0
    int64_t expires_after_ms; // the age from which it may remove snapshots; 0: never
    bool trims, upgrades;
    bool only_reads;
    bool drops_dead_deletes; // and must leave none
    bool may_be_refused;     // with nothing else going on
    bool is_all_or_nothing;  // a failure other than an unknown outcome means that nothing was committed
    bool leaves_files;       // for a sweep, when it loses
    Event event;             // that counts its commits, if any does
    // What has become of it.
    int landings;
    int commits_before, harsh_before, schemas_before; // the model's counts when it began
    int64_t travelled_before_ms, first_write_ms;
    bool was_troubled; // by a fault, a crash or a stop
    bool was_repeated; // by a gateway
    bool has_failed;   // and has said that nothing was committed
};

typedef struct {
    Context *context;
    Metadata *table; // as the catalog has it now
    int64_t id_count;
    int commits, schema_changes;
    int harsh_commits; // that may cost a compaction some of its work
    bool has_changed_spec, has_raised_version;
} TableModel;

extern TableModel model;

Job *job_new(Job job);
bool job_was_alone(const Job *job);     // nobody else has committed since it began
bool job_is_in_history(const Job *job); // a retained snapshot is its own, or descends from one

// The catalog now points at this file, by the running actor's job. `parsed` is NULL, or saves reading it.
void model_accept(const char *metadata_file, Metadata *parsed);
// A copy of a snapshot's rows, with room for every id so far. NO_SNAPSHOT has none.
Model model_rows(int64_t snapshot_id, Arena *arena);
// Reads every snapshot again.
void model_check_all(void);

// ---- Of the table as it is now
int64_t model_head(const char *name); // NO_SNAPSHOT if there is no such ref
const char *model_any_branch(void);
const Snapshot *model_any_snapshot(void);
bool model_uses_spec(int32_t id);
bool model_deduplicates(void);
