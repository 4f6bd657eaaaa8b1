#include "simulation/actors.h"

#include "simulation/world.h"

#include <pthread.h>
#include <sys/file.h>

enum { MOST_DESCRIPTORS = 1024, MOST_SKEW_MS = 10 * MINUTE_MS, MOST_LAG_MS = 6 * HOUR_MS };

Actor *actor;

static VEC(Actor *) living;
static const Actor *lock_holders[MOST_DESCRIPTORS];
static int started;
static int64_t elapsed_ms, offset_ms = 1700000000000, highest_ms, jumped_ms;

// ---- Clocks

int64_t clock_elapsed_ms(void) {
    return elapsed_ms;
}

void clock_spend_ms(int64_t duration_ms) {
    elapsed_ms += duration_ms;
}

int64_t clock_wall_ms(void) {
    return elapsed_ms + offset_ms;
}

int64_t clock_highest_ms(void) {
    return MAX(highest_ms, clock_wall_ms()) + MOST_SKEW_MS * world.has[WITH_CLOCK_SKEW];
}

int64_t clock_travelled_ms(void) {
    return elapsed_ms + jumped_ms;
}

// A file that is written while the clock is far behind looks old at once, to whoever read the clock before.
void clock_jump(int64_t distance_ms) {
    highest_ms = MAX(highest_ms, clock_wall_ms());
    distance_ms = MAX(distance_ms, highest_ms - MOST_LAG_MS - clock_wall_ms());
    offset_ms += distance_ms;
    jumped_ms += MAX(distance_ms, 0);
    count(distance_ms > 0 ? EVENT_CLOCK_FORWARD : EVENT_CLOCK_BACK, distance_ms != 0);
    say("the clock jumps by %" G_GINT64_FORMAT " minutes", distance_ms / MINUTE_MS);
}

// ---- Turns

static bool can_run(const Actor *other) {
    return other->wake_ms <= elapsed_ms || (other->is_ready && other->is_ready(other->awaited));
}

static Actor *find_next(void) {
    for (;;) {
        Actor *next = NULL;
        int ready = 0;
        int64_t soonest_ms = INT64_MAX;
        for (size_t i = 0; i < living.count; i++) {
            if (can_run(living.items[i]) && one_in(++ready))
                next = living.items[i];
            soonest_ms = MIN(soonest_ms, living.items[i]->wake_ms);
        }
        if (next)
            return next;
        if (soonest_ms == INT64_MAX)
            violation("everyone is waiting for someone else");
        elapsed_ms = soonest_ms;
    }
}

static void await_turn(Actor *self) {
    while (sem_wait(&self->turn) != 0)
        continue;
}

void actor_wait(bool (*is_ready)(const void *awaited), const void *awaited, int64_t timeout_ms) {
    Actor *self = actor;
    self->is_ready = is_ready;
    self->awaited = awaited;
    self->wake_ms = timeout_ms < 0 ? INT64_MAX : elapsed_ms + timeout_ms;
    actor = find_next();
    if (actor == self)
        return;
    sem_post(&actor->turn);
    await_turn(self);
}

void actor_sleep(int64_t duration_ms) {
    actor_wait(NULL, NULL, duration_ms);
}

static bool has_ended(const void *other) {
    return ((const Actor *)other)->has_ended;
}

void actor_join(const Actor *other) {
    if (!other->has_ended)
        actor_wait(has_ended, other, -1);
}

// ---- Beginnings and ends

static void retire(Actor *gone) {
    gone->has_ended = true;
    for (size_t i = 0; i < living.count; i++)
        if (living.items[i] == gone)
            living.items[i] = living.items[--living.count];
}

void actor_note_lock(int descriptor) {
    g_assert_cmpint(descriptor, <, MOST_DESCRIPTORS);
    lock_holders[descriptor] = actor;
}

void actor_kill(Actor *victim) {
    if (victim->has_ended)
        return;
    for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++)
        if (lock_holders[descriptor] == victim)
            flock(descriptor, LOCK_UN);
    retire(victim);
    if (victim == actor)
        actor_sleep(-1);
}

static void *run_thread(void *data) {
    Actor *self = data;
    await_turn(self);
    self->run(self->argument);
    retire(self);
    actor = find_next();
    sem_post(&actor->turn);
    return NULL;
}

static Actor *actor_new(const char *name) {
    Actor *self = ARENA_NEW(world.arena, Actor, 1);
    self->name = name;
    sem_init(&self->turn, 0, 0);
    VEC_PUSH(world.arena, &living, self);
    return self;
}

void actors_begin(void) {
    actor = actor_new("scenario");
    actor->is_undisturbed = true;
}

Actor *actor_start(const char *name, Job *job, void (*run)(void *argument), void *argument) {
    Actor *self = actor_new(arena_printf(world.arena, "%s#%d", name, ++started));
    self->job = job;
    self->run = run;
    self->argument = argument;
    self->skew_ms = world.has[WITH_CLOCK_SKEW] ? pick(2 * MOST_SKEW_MS) - MOST_SKEW_MS : 0;
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_thread, self) != 0)
        g_error("cannot start a thread");
    pthread_detach(thread);
    return self;
}
