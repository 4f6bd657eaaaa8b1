#include "schedule/state.h"

#include "base/json.h"
#include "schedule/state_format.h"
#include "store/location.h"
#include "store/places.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

enum { LOCK_POLL_MS = 20 };

static const char ADD_TABLES[] =
    "CREATE TABLE IF NOT EXISTS external_tables (catalog TEXT NOT NULL, name_key TEXT NOT NULL, "
    "definition TEXT NOT NULL, PRIMARY KEY (catalog, name_key))";

// ---- Values

const char *sql_number(Arena *arena, int64_t number) {
    return arena_printf(arena, "%" PRId64, number);
}

int64_t sql_integer(const char *column) {
    return column ? g_ascii_strtoll(column, NULL, 10) : 0;
}

const char *sql_json(Arena *arena, const json_t *json) {
    return json ? arena_defer(arena, json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(15)), free) : NULL;
}

json_t *sql_parsed(Arena *arena, const char *column) {
    return column ? json_in_arena(arena, json_loads(column, JSON_ALLOW_NUL, NULL)) : NULL;
}

// ---- Locks

void state_lock_clear(StateLock *lock) {
    if (lock->descriptor >= 0)
        close(lock->descriptor);
    *lock = STATE_LOCK_NONE;
}

const char *state_lock_path(const State *state, Arena *arena, const char *name) {
    return arena_printf(arena, "%s/locks/%s", state->folder, name);
}

Status state_try_lock(const State *state, const char *name, StateLock *out, Error *err) {
    *out = STATE_LOCK_NONE;
    if (!state->folder)
        return SINTER_OK;
    g_autoptr(Arena) scratch = arena_new();
    const char *path = state_lock_path(state, scratch, name);
    out->descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (out->descriptor >= 0 && flock(out->descriptor, LOCK_EX | LOCK_NB) == 0)
        return SINTER_OK;
    int code = errno;
    state_lock_clear(out);
    return FAIL(err, code == EWOULDBLOCK ? SINTER_EXISTS : SINTER_IO, "cannot lock %s: %s", path,
                g_strerror(code));
}

Status state_wait_for_lock(const State *state, const char *name, StateLock *out, Error *err) {
    for (;; context_sleep_ms(state->context, LOCK_POLL_MS)) {
        Status status = state_try_lock(state, name, out, err);
        if (status != SINTER_EXISTS)
            return status;
        TRY(context_check(state->context, err));
    }
}

// ---- The file

static MUST_USE Status prepare(State *state, Error *err) {
    // SQLite does not wait for others while it sets up or takes down its log.
    g_auto(StateLock) lock = STATE_LOCK_NONE;
    TRY(state_wait_for_lock(state, "state", &lock, err));
    TRY(database_script(state->database, "PRAGMA synchronous = NORMAL", err));
    TRY(state_migrate(state, STATE_STEPS, err));
    return database_script(state->database, ADD_TABLES, err);
}

Status state_open(Context *context, Arena *arena, const char *folder, State **out, Error *err) {
    State *state = ARENA_NEW(arena, State, 1);
    *state =
        (State){context, .folder = folder ? arena_strdup(arena, location_absolute(arena, folder)) : NULL};
    if (folder && g_mkdir_with_parents(state_lock_path(state, arena, ""), 0700) != 0)
        return FAIL(err, SINTER_IO, "cannot create the state folder %s: %s", folder, g_strerror(errno));
    const char *path = folder ? location_join(arena, state->folder, "state.db") : ":memory:";
    TRY(database_open_as(context, arena, "the state file", path, true, &state->database, err));
    TRY(prepare(state, err));
    *out = state;
    return SINTER_OK;
}

Status state_open_shared(Context *context, Arena *arena, const char *name, State **out, Error *err) {
    static GMutex lock; // in place of the folder's, so that only one sets it up
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    State *state = ARENA_NEW(arena, State, 1);
    state->context = context;
    const char *path = arena_printf(arena, "file:/%s?vfs=memdb", name);
    TRY(database_open_as(context, arena, "the state", path, true, &state->database, err));
    TRY(prepare(state, err));
    *out = state;
    return SINTER_OK;
}

Status state_change(State *state, Statement statement, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    return database_query(state->database, scratch, statement, &(Rows){0}, err);
}

// ---- Tables

const char *state_folder_key(Store *store, Arena *arena, const char *owner, const char *folder) {
    g_autoptr(Arena) scratch = arena_new();
    Area area = places_area(places_new(scratch, store), scratch, folder);
    const char *text = arena_printf(scratch, "%s %s", owner, area.path);
    XXH128_hash_t hash = XXH3_128bits_withSeed(text, strlen(text), area.origin);
    return arena_printf(arena, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

const char *state_table_key(const Table *table, Arena *arena) {
    return state_folder_key(table->store, arena, table->metadata->uuid ?: "", table->metadata->location);
}

const json_t *state_recall(State *state, Arena *arena, const char *key, const char *fingerprint) {
    const Statement query = {"SELECT facts FROM facts WHERE key = ?1 AND fingerprint = ?2",
                             {key, fingerprint}};
    Rows rows = {0};
    Error ignored;
    if (database_query(state->database, arena, query, &rows, &ignored) != SINTER_OK || !rows.count)
        return NULL;
    return json_in_arena(arena, json_loads(rows.items[0][0], 0, NULL));
}

void state_remember(State *state, const char *key, const char *fingerprint, const json_t *facts) {
    g_autofree char *text = json_dumps(facts, JSON_COMPACT);
    Error error;
    if (state_change(
            state, (Statement){"INSERT OR REPLACE INTO facts VALUES (?1, ?2, ?3)", {key, fingerprint, text}},
            &error) != SINTER_OK)
        context_warn(state->context, "the next run will look at the table again: %s", error.message);
}
