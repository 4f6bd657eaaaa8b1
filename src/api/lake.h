// api/lake.h: what is behind a sinter_lake, for the operations that run on it. The running operation's thread
// only.
#pragma once
#include "api/operation.h"
#include "format/arrow/row_stream.h"
#include "schedule/policy.h"
#include "schedule/state.h"
#include "table/scan.h"

enum { LAKE_MAX_THREADS = 1024, LAKE_MIN_MEMORY_BYTES = 1024 * 1024 };

typedef struct Crew Crew; // api/worker.h

// The caller's lake runs sinter_run. Every other call runs on a worker's, which is made like it.
struct sinter_lake {
    Arena *arena;
    Context *context;
    CatalogOptions catalog;
    sinter_lake_options options; // of its strings only the state folder and the config file are ours
    atomic_bool running;
    Crew *crew;   // NULL in a worker's
    State *state; // once it has been opened
    // Without a state folder, external tables are kept in memory under a name that its workers have too.
    const char *shared_state_name;
    State *shared_state;
    // Of the running operation.
    Arena *run_arena;
    State *makeshift_state;                                  // in place of one that cannot be opened; or NULL
    const PolicyDefaults *policy_defaults;                   // once they have been read
    int64_t rewrite_allowance_bytes, delete_allowance_bytes; // what is left of `max_bytes`; 0: no limit
    Traffic traffic_at_start, counted; // the second is how far runs have accounted for it
    // Of an operation that came through a handle, or with rows.
    Table *table;        // what lake_open_table gives; or NULL
    RowStream *rows_in;  // borrowed; or NULL
    bool wants_rows;     // an operation that gives rows is to leave them in `rows_out`, unread
    RowStream *rows_out; // it may borrow from the operation's arena, which lasts until it is freed
};

// Gives a status to the caller of a public function, with its message. Any thread may call.
Status lake_report(Status status, const Error *err, sinter_error *to);
// Copies the caller's struct of options, which begins with its size, over `out`. One built against a later
// version may be longer, as long as it uses none of the additions. Any thread may call.
MUST_USE Status options_copy(const void *given, size_t first_size_bytes, const char *initializer, void *out,
                             size_t size_bytes, Error *err);
// What the options say of the catalog and its storage, copied into `arena`. Any thread may call.
MUST_USE Status lake_describe_catalog(Arena *arena, const sinter_lake_options *options, CatalogOptions *out,
                                      Error *err);
// Those of the lake's context.
ContextOptions lake_context_options(sinter_lake *lake);

// `text` may be NULL. `*out` is an object that belongs to `arena`.
MUST_USE Status parameters_parse(const Operation *operation, Arena *arena, const char *text, json_t **out,
                                 Error *err);
// Forgets what the last operation left in the lake. `arena` is the next one's.
void lake_begin(sinter_lake *lake, Arena *arena);
// Begins and runs one, in a context that has been started. `*out` belongs to `arena`.
MUST_USE Status lake_run(sinter_lake *lake, Arena *arena, const Operation *operation, json_t *parameters,
                         json_t **out, Error *err);
// For sinter_free. `to` may be NULL.
void result_give(const json_t *result, char **to);

// Opens the table that the argument "table" names. It lives as long as `arena`.
MUST_USE Status lake_open_table(sinter_lake *lake, Arena *arena, const Arguments *arguments, Table **out,
                                Error *err);
// For files that are no table's, with the storage settings of the catalog, which need not exist yet.
MUST_USE Status lake_open_input_store(sinter_lake *lake, Store **out, Error *err);
// From the arguments "snapshot" and "ref".
SnapshotChoice arguments_snapshot(const Arguments *arguments);

// lake_state.c
MUST_USE Status lake_lasting_state(sinter_lake *lake, State **out, Error *err);
// The same, or without a folder one that the lake shares with its workers.
MUST_USE Status lake_shared_state(sinter_lake *lake, State **out, Error *err);
// The first; or failing that, with a warning, one in memory. Another release's state is refused.
MUST_USE Status lake_state(sinter_lake *lake, State **out, Error *err);
MUST_USE Status lake_policy_defaults(sinter_lake *lake, PolicyDefaults *out, Error *err);
MUST_USE Status lake_policy(sinter_lake *lake, Arena *arena, const Table *table, Policy *out, Error *err);
