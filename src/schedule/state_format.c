#include "schedule/state_format.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

// A step shuts earlier releases out of the folder. So a new table takes none: its module makes it when it is
// first needed, and a step that changes such a table must allow for its absence.
const char *const STATE_STEPS[] = {
    "CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, catalog TEXT, table_name TEXT NOT NULL, "
    "table_key TEXT NOT NULL, operation TEXT NOT NULL, cause TEXT NOT NULL, reason TEXT, "
    "status TEXT NOT NULL, lock TEXT, started_ms INTEGER NOT NULL, finished_ms INTEGER, counts TEXT, "
    "message TEXT);"
    "CREATE INDEX runs_of_table ON runs (table_key, operation, id);"
    "CREATE INDEX runs_active ON runs (table_key) WHERE status = 'running';"
    "CREATE TABLE facts (key TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, facts TEXT NOT NULL)",
    NULL,
};

static const char USE_LOG[] = "PRAGMA journal_mode = WAL";

static MUST_USE Status sync_path(const char *path, int flags, Error *err) {
    int descriptor = open(path, flags | O_CLOEXEC, 0600);
    int code = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
    if (descriptor >= 0)
        close(descriptor);
    return code ? FAIL(err, SINTER_IO, "%s: %s", path, g_strerror(code)) : SINTER_OK;
}

// The file is made here, and not by SQLite, so that it is private before it holds a secret.
static MUST_USE Status write_copy(State *state, const char *path, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    Database *copy;
    TRY(sync_path(path, O_WRONLY | O_CREAT | O_EXCL, err));
    TRY(state_change(state, (Statement){"VACUUM INTO ?1", {path}}, err));
    TRY(database_open_as(state->context, scratch, "the backup", path, false, &copy, err));
    return database_script(copy, USE_LOG, err);
}

static MUST_USE Status back_up(State *state, const char *path, Error *err) {
    g_autofree char *unfinished = g_strconcat(path, ".part", NULL);
    unlink(unfinished);
    TRY(write_copy(state, unfinished, err));
    TRY(sync_path(unfinished, O_RDONLY, err));
    if (rename(unfinished, path) != 0)
        return FAIL(err, SINTER_IO, "%s: %s", path, g_strerror(errno));
    return sync_path(state->folder, O_RDONLY, err);
}

static MUST_USE Status take_steps(State *state, const char *const *steps, int64_t version, Error *err) {
    g_autoptr(GString) script = g_string_new("BEGIN IMMEDIATE;");
    while (steps[version])
        g_string_append_printf(script, "%s;", steps[version++]);
    g_string_append_printf(script, "PRAGMA user_version = %" PRId64 "; COMMIT", version);
    Status status = database_script(state->database, script->str, err);
    if (status != SINTER_OK) // SQLite may have rolled back by itself, and then this fails
        (void)!database_script(state->database, "ROLLBACK", &(Error){0});
    return status;
}

static const char *backup_path(const State *state, Arena *arena, int64_t version) {
    return arena_printf(arena, "%s.v%" PRId64, database_place(state->database), version);
}

static MUST_USE Status upgrade(State *state, const char *const *steps, int64_t version, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    g_auto(StateLock) server = STATE_LOCK_NONE;
    Status status = state_try_lock(state, "server", &server, err);
    if (status == SINTER_EXISTS)
        return FAIL(err, SINTER_UNSUPPORTED,
                    "a server of an earlier release is using it. Restart that first");
    TRY(status);
    const char *backup = backup_path(state, scratch, version);
    TRY(back_up(state, backup, err), "making its backup");
    TRY(take_steps(state, steps, version, err));
    context_warn(state->context, "the state now has a format that earlier releases refuse. %s is as it was",
                 backup);
    return SINTER_OK;
}

Status state_migrate(State *state, const char *const *steps, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    Rows rows = {0};
    TRY(database_query(state->database, scratch, (Statement){"PRAGMA user_version"}, &rows, err));
    int64_t version = sql_integer(rows.items[0][0]), latest = g_strv_length((char **)steps);
    if (version == latest)
        return SINTER_OK;
    if (version < 0 || version > latest)
        return FAIL(err, SINTER_UNSUPPORTED,
                    "the state in %s is from a later Sinter (version %" PRId64
                    " of its format), and was left "
                    "alone. Use that Sinter, put back its backup %s, or name another folder with --state",
                    state->folder, version, backup_path(state, scratch, latest));
    if (version == 0) {
        TRY(database_script(state->database, USE_LOG, err));
        return take_steps(state, steps, version, err);
    }
    TRY(upgrade(state, steps, version, err), "the state in %s could not be upgraded, and is unchanged",
        state->folder);
    return SINTER_OK;
}
