// libsinter: writes, reads and maintains Apache Iceberg tables.
//
// Open a lake, then open its tables, or run operations on it by name. Parameters and reports are JSON, and
// rows are Arrow C streams. Text is UTF-8. The library keeps no global state, installs no signal handlers and
// never writes to the standard streams.
#ifndef SINTER_H
#define SINTER_H

#include "sinter_arrow.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SINTER_API __attribute__((visibility("default")))

// Later versions may add statuses: treat one that you do not know as a failure.
typedef enum {
    SINTER_OK = 0,
    SINTER_INVALID = 1,         // the request is wrong: an unknown parameter, a malformed value
    SINTER_NOT_FOUND = 2,       // a table, file, snapshot or branch does not exist
    SINTER_EXISTS = 3,          // what was to be created is already there
    SINTER_CORRUPT = 4,         // a file is not what its format says
    SINTER_UNSUPPORTED = 5,     // valid, but Sinter cannot handle it correctly
    SINTER_IO = 6,              // the store or the catalog failed
    SINTER_NO_MEMORY = 7,       // the work does not fit in the memory budget
    SINTER_CANCELLED = 8,       // cancelled, or out of time
    SINTER_CONFLICT = 9,        // the commit did not happen
    SINTER_COMMIT_UNKNOWN = 10, // the commit may have happened
    SINTER_MISMATCH = 11,       // what was written is not what was read; nothing was committed
} sinter_status;

// Filled in by a call that fails. Wherever one is taken, NULL will do.
typedef struct {
    char message[2048];
} sinter_error;

// A catalog and its storage, with the threads and memory to work on them.
typedef struct sinter_lake sinter_lake;

typedef struct {
    const char *key, *value;
} sinter_pair;

// Zero means the default, so start from SINTER_LAKE_OPTIONS_INIT. Later versions add fields at the end.
typedef struct {
    size_t size;                   // of this struct
    const char *catalog;           // a folder, a URL or a configured name, as the command's --catalog
    const char *catalog_name;      // needed only when the database holds several
    const sinter_pair *properties; // of the catalog and its storage, by Iceberg's names
    size_t property_count;
    const sinter_pair *path_maps; // locations that start with `key` are read and written at `value`
    size_t path_map_count;
    int64_t threads;      // by default, the CPUs this process may use
    int64_t memory_bytes; // by default 1GB, or less if the process's cgroup says so
    int64_t timeout_ms;   // for each operation; by default none

    // Callbacks are optional. They run on any of the lake's threads, one at a time, and may call nothing
    // in the library but sinter_cancel and sinter_stop_request.
    void *user;
    void (*progress)(void *user, const char *phase, int64_t done_bytes, int64_t total_bytes);
    void (*warning)(void *user, const char *message);
    // Takes the rows of a scan or of SQL with no output file. Returns 0, or an errno value that fails it.
    int (*write)(void *user, const void *data, size_t size_bytes);

    // Where sorting and large sets of deletes put what does not fit in memory. The files have no names, so
    // none outlives the process. By default $TMPDIR, or /tmp.
    const char *spill_folder;

    // Keeps the history of runs, and keeps processes that share it off each other's tables. By default there
    // is none, and nothing is remembered once the lake is closed.
    const char *state_folder;
    const char *config_file; // by default $SINTER_CONFIG, ./sinter.yaml or ~/.config/sinter/sinter.yaml
    int64_t max_bytes;       // the most that an operation rewrites, and the most that it deletes
    int64_t max_requests_per_second; // to stores and catalog services together
} sinter_lake_options;

#define SINTER_LAKE_OPTIONS_INIT                                                                             \
    { .size = sizeof(sinter_lake_options) }

// Such as "0.2.0". Not to be freed.
SINTER_API const char *sinter_version(void);
// "ok", "not_found", "commit_unknown"... Not to be freed.
SINTER_API const char *sinter_status_name(sinter_status status);

// Copies what `options` points to; NULL gives the defaults. The catalog is not touched until an operation
// needs it. Relative paths in the options start from the working directory as it is now; for sinter_run
// alone, as it is then.
SINTER_API sinter_status sinter_lake_open(const sinter_lake_options *options, sinter_lake **out,
                                          sinter_error *error);
// No sinter_run may be under way. Its tables and streams stay usable, and its callbacks may be called until
// the last of them is freed. NULL is ignored.
SINTER_API void sinter_lake_close(sinter_lake *lake);

// A JSON array that describes every operation: its name, parameters and result. Free it with sinter_free.
SINTER_API char *sinter_operations(void);

// Runs an operation, such as "compact" with {"table": "shop.orders", "target_size": "256MB"}.
// `parameters_json` is an object, or NULL for none. `*result_json` is to be freed with sinter_free, and is
// NULL after a failure; pass NULL to do without it. A lake takes one such call at a time: see sinter_call.
SINTER_API sinter_status sinter_run(sinter_lake *lake, const char *operation, const char *parameters_json,
                                    char **result_json, sinter_error *error);
// Asks every operation that is running on the lake or its tables to stop with SINTER_CANCELLED. Any thread or
// signal handler may call.
SINTER_API void sinter_cancel(sinter_lake *lake);

SINTER_API void sinter_free(void *memory);

// Everything below may be called from any number of threads at once, on the same lake and the same tables.
// Each call that is under way may use the lake's threads and memory in full.

// Stops the calls that it was given to, now or later.
typedef struct sinter_stop sinter_stop;

SINTER_API sinter_stop *sinter_stop_new(void);
// Any thread or signal handler may call. It cannot be taken back.
SINTER_API void sinter_stop_request(sinter_stop *stop);
// Once those calls have returned and their streams are released. NULL is ignored.
SINTER_API void sinter_stop_free(sinter_stop *stop);

// For one call. Zero means the lake's setting, so start from SINTER_CALL_OPTIONS_INIT; NULL will do. A stream
// uses those of the call that made it until it is released.
typedef struct {
    size_t size; // of this struct
    sinter_stop *stop;
    int64_t timeout_ms;
    // As the lake's callbacks, but those of different calls may run at once.
    void *user;
    void (*progress)(void *user, const char *phase, int64_t done_bytes, int64_t total_bytes);
    void (*warning)(void *user, const char *message);
} sinter_call_options;

#define SINTER_CALL_OPTIONS_INIT                                                                             \
    { .size = sizeof(sinter_call_options) }

// sinter_run, for any number of threads. `rows` is NULL, or is what "append" adds or what "create" takes its
// schema from. Whatever the outcome, it is released.
SINTER_API sinter_status sinter_call(sinter_lake *lake, const char *operation, const char *parameters_json,
                                     struct ArrowArrayStream *rows, const sinter_call_options *options,
                                     char **result_json, sinter_error *error);

// A table at one committed version. It never changes: what commits gives a new handle, and the old one reads
// what it did until its snapshot is expired.
typedef struct sinter_table sinter_table;

// The latest version of "namespace.table" or of a table's folder; or the version in one metadata file.
SINTER_API sinter_status sinter_table_open(sinter_lake *lake, const char *name, sinter_table **out,
                                           sinter_error *error);
// The parameters are those of "create". `schema` is borrowed, and is NULL if they give the columns.
SINTER_API sinter_status sinter_table_create(sinter_lake *lake, const char *name,
                                             const struct ArrowSchema *schema, const char *parameters_json,
                                             sinter_table **out, sinter_error *error);
// The latest version. SINTER_CONFLICT if the name now stands for another table.
SINTER_API sinter_status sinter_table_refresh(const sinter_table *table, sinter_table **out,
                                              sinter_error *error);
// Copies nothing. Each handle is freed on its own; NULL is ignored.
SINTER_API sinter_table *sinter_table_clone(const sinter_table *table);
SINTER_API void sinter_table_free(sinter_table *table);

// These cannot fail, and what they give lasts as long as the handle.
SINTER_API sinter_lake *sinter_table_lake(const sinter_table *table); // not to be closed for it
SINTER_API const char *sinter_table_name(const sinter_table *table);
SINTER_API const char *sinter_table_location(const sinter_table *table);
// The number in the metadata file's name; -1 if it has none.
SINTER_API int64_t sinter_table_version(const sinter_table *table);
SINTER_API const char *sinter_table_metadata_file(const sinter_table *table);
SINTER_API const char *sinter_table_metadata(const sinter_table *table); // Iceberg's JSON document
SINTER_API int64_t sinter_table_snapshot_id(const sinter_table *table);  // -1 before the first commit of rows
SINTER_API const char *sinter_table_snapshot(const sinter_table *table); // its JSON object; or NULL

// What these give is to be freed with sinter_free. A JSON object, or NULL if the table has no contract.
SINTER_API sinter_status sinter_table_contract(const sinter_table *table, char **json, sinter_error *error);
// JSON arrays, for the current snapshot. The files are its data and delete files, all of them.
SINTER_API sinter_status sinter_table_manifests(const sinter_table *table, char **json, sinter_error *error);
SINTER_API sinter_status sinter_table_files(const sinter_table *table, char **json, sinter_error *error);
// Where the last-value index of the current snapshot is; NULL if there is none just now.
SINTER_API sinter_status sinter_table_last_value_index(const sinter_table *table, char **location,
                                                       sinter_error *error);
// A struct of the columns, with "PARQUET:field_id" in each field's metadata. The caller releases it.
SINTER_API sinter_status sinter_table_schema(const sinter_table *table, struct ArrowSchema *out,
                                             sinter_error *error);

// The rows of this version, with the parameters of "scan" or of "latest". The caller releases the stream, and
// reads it on one thread at a time; batches may outlive it.
SINTER_API sinter_status sinter_table_scan(const sinter_table *table, const char *parameters_json,
                                           const sinter_call_options *options, struct ArrowArrayStream *out,
                                           sinter_error *error);
SINTER_API sinter_status sinter_table_latest(const sinter_table *table, const char *parameters_json,
                                             const sinter_call_options *options, struct ArrowArrayStream *out,
                                             sinter_error *error);
// Why a stream of ours failed, which its errno value tells only roughly.
SINTER_API sinter_status sinter_stream_status(const struct ArrowArrayStream *stream);

// Runs any operation that takes a table, such as "compact" or "expire". One that commits works on the latest
// version of the same table; one that only reads, on the handle's. `*next` is the version that it left, or
// NULL after a failure or a drop. Pass NULL to do without it, or without the report.
SINTER_API sinter_status sinter_table_run(const sinter_table *table, const char *operation,
                                          const char *parameters_json, const sinter_call_options *options,
                                          sinter_table **next, char **report_json, sinter_error *error);
// Adds the rows in one commit. Whatever the outcome, the stream is released.
SINTER_API sinter_status sinter_table_append(const sinter_table *table, struct ArrowArrayStream *rows,
                                             const char *parameters_json, const sinter_call_options *options,
                                             sinter_table **next, char **report_json, sinter_error *error);
// sinter_table_run, for the operations of these names.
SINTER_API sinter_status sinter_table_maintain(const sinter_table *table, const char *parameters_json,
                                               const sinter_call_options *options, sinter_table **next,
                                               char **report_json, sinter_error *error);
SINTER_API sinter_status sinter_table_upgrade(const sinter_table *table, const char *parameters_json,
                                              const sinter_call_options *options, sinter_table **next,
                                              char **report_json, sinter_error *error);
SINTER_API sinter_status sinter_table_rollback(const sinter_table *table, int64_t snapshot_id,
                                               const sinter_call_options *options, sinter_table **next,
                                               char **report_json, sinter_error *error);

// Runs SQL, and keeps what statements leave for later ones: USE, SET, views and temporary tables. Calls on
// one session wait for each other. For a single script, the operation "sql" will do.
typedef struct sinter_session sinter_session;

// It stays usable after the lake is closed. DuckDB's library is not loaded until a statement needs it.
SINTER_API sinter_status sinter_session_open(sinter_lake *lake, sinter_session **out, sinter_error *error);
// No call on it may be under way. Its stream stays usable. NULL is ignored.
SINTER_API void sinter_session_free(sinter_session *session);

// Runs the statements in order, up to the first that fails. The parameters and the report are those of "sql";
// `statements` may be NULL if they name files. Without `rows`, rows go where that operation sends them.
// With it, those of the last statement are left there as a stream, whose `release` is NULL if there are none,
// and those of earlier ones are dropped. The query runs as the stream is read, on one thread at a time; the
// session's next call ends it, and further reads fail. The caller releases it, and batches may outlive it.
SINTER_API sinter_status sinter_session_execute(sinter_session *session, const char *statements,
                                                const char *parameters_json,
                                                const sinter_call_options *options,
                                                struct ArrowArrayStream *rows, char **report_json,
                                                sinter_error *error);
// What the word before the cursor could become: {"start": 14, "candidates": [{"text": "orders", "kind":
// "table"}]}. Each replaces the bytes from `start` to the cursor. Free it with sinter_free.
SINTER_API sinter_status sinter_session_complete(sinter_session *session, const char *text,
                                                 size_t cursor_bytes, const sinter_call_options *options,
                                                 char **json, sinter_error *error);

#ifdef __cplusplus
}
#endif
#endif
