// simulation/world.h: one seed's chance, its features and its record. Each seed has a process of its own,
// and only one of its threads runs at a time, so nothing in this folder takes a lock.
#pragma once
#include "base/json.h"
#include "simulation/events.h"
#include "support/check.h"

enum { MINUTE_MS = 60 * 1000, HOUR_MS = 60 * MINUTE_MS, DAY_MS = 24 * HOUR_MS };

// A seed has some of these, and so gives each of those more of its steps than it would get among them all.
// clang-format off
#define FEATURES(X)                                                                                          \
    X(POSITIONS) X(KEYS) X(OVERWRITES) X(WITHDRAWALS) X(SCHEMAS) X(SPECS) X(VERSIONS) X(REFS) X(ROLLBACKS)   \
    X(COMPACT) X(STEPS) X(MANIFESTS) X(EXPIRE) X(ORPHANS) X(UNDO) X(APPEND) X(CHANGES) X(UPGRADE)            \
    X(MAINTAIN) X(CHECK) X(SCHEDULER) X(SERIES) X(SHARED_STATE) X(SHORT_LOG) X(CLOCK_JUMPS) X(CLOCK_SKEW)    \
    X(CRASHES) X(CANCELS) X(STORE_FAULTS) X(CATALOG_FAULTS)
// clang-format on

#define FEATURE_CONSTANT(name) WITH_##name,
typedef enum { WITH_ANY, FEATURES(FEATURE_CONSTANT) FEATURE_COUNT } Feature;

typedef enum { IN_FOLDER, BY_POINTER, OVER_REST } Home;

// How a seed is to be played.
typedef struct {
    uint32_t seed;
    const char *state_folder; // for locks; the state itself is in memory
    int verbosity;            // 1 prints the steps, and 2 every call
    const char *favourites;   // features that it has and favours whatever it would choose; or NULL
} Play;

// What a seed's process hands back.
typedef struct {
    int64_t counts[EVENT_COUNT];
    uint64_t digest; // of every call, its time, and every byte stored
} Record;

typedef struct {
    Arena *arena; // never freed
    GRand *random;
    Record *record;
    int verbosity;
    bool has[FEATURE_COUNT];
    bool favours[FEATURE_COUNT]; // so that rare steps meet each other
    Home home;
    int64_t pace_ms; // about the time between two steps
    const char *state_folder;
    bool is_calm; // no more faults or rivals
} World;

extern World world;

int pick(size_t count); // from 0
bool one_in(int count);
#define ONE_OF(...)                                                                                          \
    (((const char *const[]){__VA_ARGS__})[pick(sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *))])

typedef struct {
    Feature feature;
    int weight;
    void (*act)(void);
} Option;

// By weight, among those that the seed has. NULL if it has none.
const Option *choose(const Option *options, size_t count);

void count(Event event, int64_t times);
void digest(Str bytes);
void say(const char *format, ...) G_GNUC_PRINTF(1, 2); // a step
void violation(const char *format, ...) G_GNUC_PRINTF(1, 2) G_GNUC_NORETURN;
