// What the product takes from the system, other than stores and catalogs: time, chance, threads and locks.
#include "simulation/seams.h"

#include "format/avro/schema.h"
#include "simulation/actors.h"
#include "simulation/world.h"

#include <sqlite3.h>
#include <sys/file.h>

enum { MOST_SCHEMAS = 256 };

STAND_IN(gint64, g_get_real_time, void) {
    return (clock_wall_ms() + actor->skew_ms) * 1000;
}

STAND_IN(gint64, g_get_monotonic_time, void) {
    return (clock_elapsed_ms() + DAY_MS) * 1000;
}

int64_t seams_stretch_sleep_ms(int64_t duration_ms) {
    int64_t stretched_ms = MAX(duration_ms, actor->least_sleep_ms);
    actor->least_sleep_ms = MIN(2 * actor->least_sleep_ms + 10, 4 * world.pace_ms);
    return stretched_ms;
}

STAND_IN(void, context_sleep_ms, G_GNUC_UNUSED Context *context, int64_t duration_ms) {
    actor_sleep(seams_stretch_sleep_ms(duration_ms));
}

STAND_IN(GRand *, g_rand_new, void) {
    return g_rand_new_with_seed(g_rand_int(world.random));
}

// The product does without each thread that it asks for in this way.
STAND_IN(GThread *, g_thread_try_new, G_GNUC_UNUSED const gchar *name, G_GNUC_UNUSED GThreadFunc run,
         G_GNUC_UNUSED gpointer argument, G_GNUC_UNUSED GError **error) {
    return NULL;
}

typedef struct {
    GThreadFunc run;
    void *argument;
} Start;

static void run_start(void *data) {
    const Start *start = data;
    start->run(start->argument);
}

// A run's watcher only waits for `sinter cancel`.
STAND_IN(GThread *, g_thread_new, const gchar *name, GThreadFunc run, gpointer argument) {
    if (g_str_equal(name, "sinter-cancel"))
        return NULL;
    Start *start = ARENA_NEW(world.arena, Start, 1);
    *start = (Start){run, argument};
    Actor *thread = actor_start(name, actor->job, run_start, start);
    thread->skew_ms = actor->skew_ms;
    return (GThread *)thread;
}

STAND_IN(gpointer, g_thread_join, GThread *thread) {
    actor_join((Actor *)thread);
    return NULL;
}

STAND_IN(int, flock, int descriptor, int operation) {
    actor_note_lock(descriptor);
    return REAL(flock)(descriptor, operation);
}

// The state is the only database. A process with no state folder gets one that an earlier such process left,
// and the folder's is in memory too. Connections are kept, since opening one costs as much as a commit.
static VEC(sqlite3 *) idle[2]; // by whether they are to the shared one

STAND_IN(int, sqlite3_open_v2, const char *path, sqlite3 **out, int flags, const char *system) {
    bool is_shared = path[0] == '/';
    if (!idle[is_shared].count)
        return REAL(sqlite3_open_v2)(is_shared ? "file:/state?vfs=memdb" : path, out, flags | SQLITE_OPEN_URI,
                                     system);
    *out = idle[is_shared].items[--idle[is_shared].count];
    return SQLITE_OK;
}

STAND_IN(int, sqlite3_close, sqlite3 *connection) {
    VEC_PUSH(world.arena, &idle[g_strcmp0(sqlite3_db_filename(connection, "main"), "/state") == 0],
             connection);
    return SQLITE_OK;
}

// A seed reads the same few schemas thousands of times, which would be a third of its cost.
STAND_IN(Status, avro_schema_parse, G_GNUC_UNUSED Arena *arena, Str json, const AvroType **out, Error *err) {
    static struct {
        Str json;
        const AvroType *type;
    } known[MOST_SCHEMAS];
    size_t i = 0;
    while (known[i].type && !str_equal(known[i].json, json))
        g_assert_cmpuint(++i, <, MOST_SCHEMAS);
    if (!known[i].type) {
        known[i].json = arena_copy(world.arena, json);
        TRY(REAL(avro_schema_parse)(world.arena, known[i].json, &known[i].type, err));
    }
    *out = known[i].type;
    return SINTER_OK;
}
