#include "simulation/scenario.h"

#include "catalog/driver.h"
#include "simulation/commands.h"
#include "simulation/disk.h"
#include "simulation/rivals.h"
#include "simulation/server.h"

enum { MOST_AT_ONCE = 4 };

static VEC(Actor *) workers;
static int steps_left;

void scenario_await(Actor *worker) {
    VEC_PUSH(world.arena, &workers, worker);
}

// ---- The beginning

static void choose_features(const char *favourites) {
#define FEATURE_NAME(name) #name,
    static const char *const NAMES[] = {"", FEATURES(FEATURE_NAME)};
    static const char *const HOMES[] = {"in a folder", "behind a pointer", "over REST"};
    static const int64_t PACES_MS[] = {100, 3000, 20000, 10 * MINUTE_MS};
    g_autoptr(GString) text = g_string_new(NULL);
    int percent = 30 + pick(50);
    world.has[WITH_ANY] = true;
    for (Feature feature = WITH_ANY + 1; feature < FEATURE_COUNT; feature++) {
        world.has[feature] = pick(100) < percent;
        world.favours[feature] = one_in(4);
    }
    world.home = one_in(5) ? IN_FOLDER : (Home)(BY_POINTER + pick(2));
    world.pace_ms = PACES_MS[pick(G_N_ELEMENTS(PACES_MS))];
    // Some are costly, some change how all else works, and some need others.
    world.has[WITH_SCHEDULER] &= one_in(3);
    world.has[WITH_SERIES] &= one_in(2);
    world.has[WITH_SHARED_STATE] &= one_in(2);
    g_auto(GStrv) wanted = g_strsplit(favourites ?: "", ",", -1);
    for (Feature feature = WITH_ANY + 1; feature < FEATURE_COUNT && favourites; feature++) {
        world.favours[feature] = g_strv_contains((const char *const *)wanted, NAMES[feature]);
        world.has[feature] |= world.favours[feature];
    }
    world.has[WITH_SCHEDULER] &= world.home != IN_FOLDER;
    world.has[WITH_CLOCK_JUMPS] |= world.has[WITH_EXPIRE] || world.has[WITH_ORPHANS];
    for (Feature feature = WITH_ANY + 1; feature < FEATURE_COUNT; feature++)
        if (world.has[feature])
            g_string_append_printf(text, " %s", NAMES[feature]);
    count(EVENT_IN_FOLDER + world.home, 1);
    say("a table %s, at a pace of %" G_GINT64_FORMAT " ms, with%s", HOMES[world.home], world.pace_ms,
        text->str);
}

// ---- The steps

static void move_rival(void) {
    rivals_move();
}

static void jump_clock(void) {
    static const int64_t REACHES_MS[] = {-6 * HOUR_MS, 3 * HOUR_MS, 3 * HOUR_MS, 8 * HOUR_MS, 2 * DAY_MS};
    int64_t reach_ms = REACHES_MS[pick(G_N_ELEMENTS(REACHES_MS))];
    clock_jump(reach_ms * (30 + pick(70)) / 100);
}

static void wait_for_room(void) {
    int busy = 0;
    for (size_t i = workers.count; i-- > 0;)
        if (!workers.items[i]->has_ended && ++busy == MOST_AT_ONCE)
            actor_join(workers.items[i]);
}

static void take_step(void) {
    static const Option STEPS[] = {
        {WITH_ANY, 8, move_rival},
        {WITH_CLOCK_JUMPS, 6, jump_clock},
        {WITH_ANY, 1, start_compact},
        {WITH_COMPACT, 7, start_compact},
        {WITH_COMPACT, 2, start_compact_in_parts},
        {WITH_STEPS, 3, start_compact_in_steps},
        {WITH_MANIFESTS, 3, start_manifests},
        {WITH_EXPIRE, 7, start_expire},
        {WITH_ORPHANS, 4, start_orphans},
        {WITH_SERIES, 3, start_retention},
        {WITH_UNDO, 7, start_undo},
        {WITH_UPGRADE, 2, start_upgrade},
        {WITH_ROLLBACKS, 2, start_rollback},
        {WITH_REFS, 2, start_ref},
        {WITH_APPEND, 6, start_append},
        {WITH_CHANGES, 7, start_change},
        {WITH_MAINTAIN, 2, start_maintain},
        {WITH_CHECK, 1, start_check},

    };
    steps_left--;
    choose(STEPS, G_N_ELEMENTS(STEPS))->act();
}

static bool has_ended(const void *worker) {
    return ((const Actor *)worker)->has_ended;
}

void scenario_intrude(void) {
    size_t before = workers.count;
    for (int i = 0; i < 3 && steps_left > 0 && workers.count == before; i++)
        take_step();
    count(EVENT_INTRUSION, workers.count > before);
    if (workers.count > before)
        actor_wait(has_ended, workers.items[before], 16 * world.pace_ms);
}

static void take_steps(void) {
    for (steps_left = 6 + pick(14); steps_left > 0; wait_for_room()) {
        if (world.has[WITH_SCHEDULER] && one_in(8))
            server_meddle();
        else
            take_step();
        actor_sleep(pick((size_t)world.pace_ms << pick(4)));
    }
}

// ---- The end

static void wait_for_all(void) {
    for (size_t i = 0; i < workers.count; i++)
        actor_join(workers.items[i]);
}

static bool is_unused(const DiskFile *file) {
    return file->exists && !file->references &&
           !(is_metadata_file(file->location) && metadata_is_or_follows(model.table, file->location));
}

// What meets no trouble cleans up after itself, whether it wins or loses.
static void require_tidy_jobs(void) {
    DiskFiles files = disk_table_files();
    for (size_t i = 0; i < files.count; i++) {
        const DiskFile *file = files.items[i];
        if (is_unused(file) && !file->was_committed && !file->writer->was_troubled &&
            !file->writer->leaves_files)
            violation("%s was left behind by a job that met no fault", file->location);
    }
}

static void sweep_clean(void) {
    clock_jump(30 * (int64_t)DAY_MS);
    actor->job = job_new((Job){.expires_after_ms = HOUR_MS});
    command_run("expire", json_object(), NULL);
    command_run("orphans", json_pack("{ss}", "grace", "0s"), NULL);
    DiskFiles files = disk_table_files();
    // What a version that is ahead of the catalog's refers to is spared, since it may be another catalog's.
    for (size_t i = 0; i < files.count; i++)
        if (files.items[i]->exists &&
            metadata_file_version(files.items[i]->location) > metadata_file_version(model.table->file))
            return;
    for (size_t i = 0; i < files.count; i++)
        if (is_unused(files.items[i]))
            violation("%s has outlived expire and orphans", files.items[i]->location);
    count(EVENT_SWEPT_CLEAN, 1);
}

static void finish(void) {
    actor_sleep(4 * world.pace_ms);
    say("all is calm");
    world.is_calm = true;
    wait_for_all();
    actor->job = job_new((Job){.only_reads = true});
    if (world.has[WITH_SCHEDULER])
        server_finish();
    wait_for_all();
    require_tidy_jobs();
    if (one_in(4))
        sweep_clean();
    if (one_in(4))
        model_check_all();
    if (one_in(4))
        start_check();
    wait_for_all();
}

void scenario_play(Play play, Record *record) {
    world = (World){arena_new(), g_rand_new_with_seed(play.seed), record, play.verbosity,
                    .state_folder = play.state_folder};
    g_random_set_seed(play.seed);
    count(EVENT_SEED, 1);
    actors_begin();
    choose_features(play.favourites);
    model.context = context_new((ContextOptions){.threads = 1, .memory_bytes = 256 << 20});

    disk_begin();
    rivals_begin();
    if (world.has[WITH_SCHEDULER])
        server_start();
    take_steps();
    finish();
}
