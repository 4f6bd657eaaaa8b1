#include "server/engines/poller.h"

#include "api/result.h"
#include "schedule/engines.h"
#include "server/access/keyring.h"
#include "server/log.h"
#include "server/metrics.h"

enum { POLL_TIMEOUT_MS = 20 * 1000, THIN_EVERY_MS = 5 * 60 * 1000, INTERVALS_OF_A_GAP = 3 };

static const Metric POLLS = {"sinter_engine_polls_total",
                             METRIC_COUNTER,
                             "Samples of engines' load: answered or failed",
                             {"engine", "outcome"}};

struct Poller {
    const Server *server;
    int64_t interval_ms;
    GThread *thread;
    ThreadPool *pool; // of engines' names
    GMutex lock;      // of the rest
    GCond changed;
    GHashTable *polled; // the names in the pool, each with its context once it has one
    bool is_woken, is_stopping;
};

static void log_failure(const char *engine, const Error *error) {
    log_event(LOG_WARNING, "engine_poll_failed",
              OBJECT_OF({"engine", json_of_text(engine)}, {"message", json_of_text(error->message)}));
}

// ---- One engine

// It may have restarted while it was down, with another version or other floors.
static MUST_USE Status measure(Desk *desk, Arena *arena, Engine *engine, TrinoLoad *out, Error *err) {
    Trino *trino;
    TRY(engine_connect(desk->state, desk->server->keyring->vault, arena, engine, false, &trino, err));
    TRY(trino_measure_load(trino, out, err));
    return engine->facts && !engine->asked_in_vain ? SINTER_OK
                                                   : engine_learn(desk->state, arena, engine, trino, err);
}

static MUST_USE Status store(const Poller *self, State *state, const Engine *engine, const EngineSample *last,
                             const EngineSample *sample, Error *err) {
    if (last && last->at_ms < self->server->started_ms &&
        sample->at_ms - last->at_ms > INTERVALS_OF_A_GAP * self->interval_ms)
        TRY(engine_add_sample(
            state, engine,
            &(EngineSample){last->at_ms + self->interval_ms, .error = "Sinter's server was not running"},
            err));
    TRY(engine_add_sample(state, engine, sample, err));
    metrics_record(self->server->metrics, &POLLS,
                   (const char *[]){engine->name, sample->error ? "failed" : "answered"}, 1);
    if (!sample->error != !(last && last->error))
        log_event(
            sample->error ? LOG_WARNING : LOG_INFO, sample->error ? "engine_down" : "engine_up",
            OBJECT_OF({"engine", json_of_text(engine->name)}, {"message", json_of_text(sample->error)}));
    return last && last->at_ms / THIN_EVERY_MS != sample->at_ms / THIN_EVERY_MS
               ? engine_thin_samples(state, engine, err)
               : SINTER_OK;
}

// With NULL, the poll has ended. False if it is not to begin.
static bool enrol(Poller *self, const char *name, Context *context) {
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&self->lock);
    if (context)
        g_hash_table_insert(self->polled, g_strdup(name), context);
    else
        g_hash_table_remove(self->polled, name);
    return !self->is_stopping;
}

static bool is_stopping(Poller *self) {
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&self->lock);
    return self->is_stopping;
}

static MUST_USE Status poll_engine(Poller *self, Desk *desk, const char *name, Error *err) {
    g_autoptr(Arena) arena = arena_new();
    EngineSample sample = {context_now_ms(desk->context)};
    EngineSamples latest;
    Engine engine;
    context_start(desk->context, POLL_TIMEOUT_MS);
    if (!enrol(self, name, desk->context))
        return SINTER_OK;
    TRY(engines_find(desk->state, arena, name, &engine, err));
    TRY(engine_samples(desk->state, arena, &engine, -1, &latest, err));
    Status status = measure(desk, arena, &engine, &sample.load, err);
    if (is_stopping(self))
        return SINTER_OK;
    context_start(desk->context, POLL_TIMEOUT_MS);
    if (status != SINTER_OK) {
        engine_note_answer(desk->state, arena, &engine,
                           status == SINTER_CANCELLED ? "it did not answer in time" : err->message);
        sample.error = engine.asked_in_vain;
    }
    return store(self, desk->state, &engine, latest.count ? latest.items : NULL, &sample, err);
}

static void run_poll(void *item, void *poller) {
    g_autofree char *name = item;
    g_autoptr(Desk) desk = NULL;
    Poller *self = poller;
    Error error;
    Status status = desk_open(self->server, &desk, &error) ?: poll_engine(self, desk, name, &error);
    if (enrol(self, name, NULL) && status != SINTER_OK && status != SINTER_NOT_FOUND)
        log_failure(name, &error);
}

// ---- All of them

// The list is read each time, since `sinter engine add` changes it from outside.
static MUST_USE Status start_polls(Poller *self, Desk **desk, Error *err) {
    g_autoptr(Arena) arena = arena_new();
    Engines all;
    if (!*desk)
        TRY(desk_open(self->server, desk, err));
    context_start((*desk)->context, POLL_TIMEOUT_MS);
    TRY(engines_list((*desk)->state, arena, &all, err));
    for (size_t i = 0; i < all.count; i++) {
        g_mutex_lock(&self->lock);
        bool is_idle = !g_hash_table_contains(self->polled, all.items[i].name);
        if (is_idle)
            g_hash_table_insert(self->polled, g_strdup(all.items[i].name), NULL);
        g_mutex_unlock(&self->lock);
        if (is_idle)
            thread_pool_push(self->pool, g_strdup(all.items[i].name));
    }
    return SINTER_OK;
}

static bool wait_for_turn(Poller *self, int64_t until_us) {
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&self->lock);
    while (!self->is_woken && !self->is_stopping && g_cond_wait_until(&self->changed, &self->lock, until_us))
        continue;
    self->is_woken = false;
    return !self->is_stopping;
}

static void *run_thread(void *poller) {
    Poller *self = poller;
    g_autoptr(Desk) desk = NULL;
    for (int64_t next_us = 0; wait_for_turn(self, next_us);) {
        Error error;
        next_us = g_get_monotonic_time() + 1000 * self->interval_ms;
        if (start_polls(self, &desk, &error) != SINTER_OK)
            log_failure(NULL, &error);
    }
    return NULL;
}

Poller *poller_start(const Server *server) {
    Poller *self = g_new(Poller, 1);
    *self = (Poller){server, arguments_get(server->arguments, "engine_interval")->number,
                     .pool = thread_pool_new(run_poll, self, -1),
                     .polled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_mutex_init(&self->lock);
    g_cond_init(&self->changed);
    self->thread = g_thread_new("sinter-poller", run_thread, self);
    return self;
}

void poller_wake(Poller *self) {
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&self->lock);
    self->is_woken = true;
    g_cond_signal(&self->changed);
}

static void cancel_poll(G_GNUC_UNUSED void *name, void *context, G_GNUC_UNUSED void *user) {
    if (context)
        context_cancel(context);
}

void poller_free(Poller *self) {
    g_mutex_lock(&self->lock);
    self->is_stopping = true;
    g_hash_table_foreach(self->polled, cancel_poll, NULL);
    g_cond_signal(&self->changed);
    g_mutex_unlock(&self->lock);
    g_thread_join(self->thread);
    thread_pool_free(self->pool);
    g_hash_table_unref(self->polled);
    g_mutex_clear(&self->lock);
    g_cond_clear(&self->changed);
    g_free(self);
}
