// simulation/actors.h: the simulated processes, and their clocks. Each is a thread that runs until it waits;
// the seed then picks who goes on, and time passes only when nobody can.
#pragma once
#include "base/context.h"

#include <semaphore.h>

typedef struct Job Job; // model.h

typedef struct {
    const char *name;
    Job *job;            // on whose behalf it calls
    Context *context;    // that a signal would cancel; or NULL
    int64_t skew_ms;     // of its clock
    bool is_undisturbed; // its calls meet no fault, and nobody runs between them
    bool has_ended;
    int outage_calls;       // that are yet to fail
    int64_t least_sleep_ms; // grows while it only polls
    // The rest is private.
    void (*run)(void *argument);
    void *argument;
    sem_t turn;
    int64_t wake_ms;
    bool (*is_ready)(const void *awaited);
    const void *awaited;
} Actor;

extern Actor *actor; // the one that is running

void actors_begin(void); // makes the caller the first
// It runs some time after the caller next waits.
Actor *actor_start(const char *name, Job *job, void (*run)(void *argument), void *argument);
// `timeout_ms` is negative for none. `is_ready` may be NULL, and must change nothing.
void actor_wait(bool (*is_ready)(const void *awaited), const void *awaited, int64_t timeout_ms);
void actor_sleep(int64_t duration_ms);
void actor_join(const Actor *other);
// As `kill -9`: it never runs again, cleans nothing up, and loses its locks.
void actor_kill(Actor *victim);
void actor_note_lock(int descriptor);

int64_t clock_elapsed_ms(void); // never jumps
void clock_spend_ms(int64_t duration_ms);
int64_t clock_wall_ms(void);      // without any actor's skew
int64_t clock_highest_ms(void);   // the latest time that any actor can have seen
int64_t clock_travelled_ms(void); // forward, by time and by jumps
void clock_jump(int64_t distance_ms);
