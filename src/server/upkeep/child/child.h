// server/upkeep/child/child.h: the inside of a child process, which does one task for the scheduler. Its main
// thread only.
#pragma once
#include "api/rounds.h"
#include "server/buckets/buckets.h"
#include "server/upkeep/ledger.h"
#include "server/upkeep/wire.h"

typedef struct {
    Arena *arena;
    const json_t *order;
    Bucket bucket; // without its lake
    sinter_lake *lake;
    State *state;
    // Set by child_open_catalog.
    Catalog *catalog;
    Neighbours *neighbours;
    PolicyDefaults defaults;
    uint64_t defaults_hash;
    int64_t timeout_ms; // of the run that begins next; 0: none
    int socket;         // to the server
    FILE *answers;      // from it
    // The rest is private.
    _Atomic(Context *) stoppable;
    atomic_bool was_signalled;
    GMutex sending;
    int64_t progress_us;
    json_t *ended_run; // that the server has yet to be told of; or NULL
} Child;

// ---- order.c

// Reads the order, carries it out and says how it went. `child` is zeroed but for its line to the server.
void child_serve(Child *child);
void child_stop(Child *child); // safe in a signal handler

// The next two take over `fields`.
void child_tell(Child *child, const char *event, json_t *fields);
// The answer, which belongs to `arena`; or NULL if the child is to stop.
const json_t *child_ask(Child *child, Arena *arena, const char *event, json_t *fields);
// If a run has ended, tells the server, and waits until the table's standings show it.
void child_report_run(Child *child, int64_t retry_ms);
MUST_USE Status child_open_catalog(Child *child, Error *err);

// ---- look.c

// One table, loaded, with what the ledger has of it.
typedef struct {
    Errand errand;
    LedgerKey key;
    LedgerEntry entry;
    Agenda agenda; // after subject_weigh
} Subject;

// It lives in `arena`.
MUST_USE Status subject_open(Child *child, Arena *arena, TableName name, Subject *out, Error *err);
MUST_USE Status subject_weigh(Subject *subject, AgendaOptions options, Error *err);
// The step that a round would take now; or NULL.
const Step *subject_next_step(const Subject *subject);
// Puts what was weighed into the ledger.
MUST_USE Status subject_record(Child *child, const Subject *subject, Error *err);
// All of these.
MUST_USE Status child_look(Child *child, TableName name, AgendaOptions options, Error *err);
// NULL if `metadata_file` is.
const char *child_stamp(const Child *child, Arena *arena, const char *metadata_file);
// After a look has failed. SINTER_OK, with `err` untouched, if the fault is the table's. SINTER_NOT_FOUND if
// it was dropped or renamed, and then it is taken out of the ledger. Otherwise the catalog does not answer.
MUST_USE Status child_check_listed(Child *child, TableName name, Error *err);
// Puts into the ledger that a look failed with the message in `err`.
MUST_USE Status child_note_unreadable(Child *child, TableName name, Error *err);

// ---- The kinds of task. Each result belongs to the child's arena, and may be NULL.

MUST_USE Status child_run_pass(Child *child, json_t **out, Error *err);
MUST_USE Status child_run_look(Child *child, json_t **out, Error *err);
MUST_USE Status child_run_round(Child *child, json_t **out, Error *err);
MUST_USE Status child_run_by_hand(Child *child, json_t **out, Error *err);
MUST_USE Status child_run_sweep(Child *child, json_t **out, Error *err);

MUST_USE Status child_sweep_is_due(Child *child, bool *out, Error *err);
