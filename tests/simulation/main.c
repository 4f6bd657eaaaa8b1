// Plays seeds, each in a process of its own, and says what they exercised. docs/testing.md has the options.
#include "simulation/scenario.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

// In this many seeds the rarest event is expected about 16 times.
enum { LONG_RUN_SEEDS = 2000 };
enum { MOST_CPU_SECONDS = 60, MOST_SECONDS = 900, EXIT_USAGE = 2, EXIT_NO_COVERAGE = 3 };

static struct {
    int first, seeds, jobs, replay_every, verbosity;
    gboolean keeps_going, is_quiet;
    char *favourites;
} options = {1, 100, 1, 25};

typedef struct {
    pid_t process; // 0 if the slot is free
    int seed;
    bool is_replay;
    uint64_t first_digest;
    Arena *arena;
    Record record;
} Slot;

static Record total;
static int failures, replays;

// ---- One process

// So that nothing can come out the same only because addresses do.
static void shift_heap(void) {
    static void *volatile kept;
    for (size_t size = 16; size < 100000; size += size / 4)
        kept = g_malloc(size);
    (void)kept;
}

static void start(Slot *slot, int seed, int verbosity) {
    slot->seed = seed;
    slot->record = (Record){0};
    slot->arena = arena_new();
    const char *folder = check_temporary_folder(slot->arena);
    pid_t process = fork();
    if (process < 0)
        g_error("cannot start a process");
    if (process > 0) {
        slot->process = process;
        return;
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_CPU_SECONDS, MOST_CPU_SECONDS});
    alarm(MOST_SECONDS);
    if (slot->is_replay)
        shift_heap();
    scenario_play((Play){(uint32_t)seed, folder, verbosity, options.favourites}, &slot->record);
    _exit(EXIT_SUCCESS);
}

static void show_steps(Slot *slot) {
    (void)fprintf(stderr, "The steps of seed %d:\n", slot->seed);
    start(slot, slot->seed, 1);
    waitpid(slot->process, NULL, 0);
    arena_free(slot->arena);
}

static void fail(Slot *slot, const char *how) {
    if (!failures++ && !options.is_quiet && !options.verbosity)
        show_steps(slot);
    (void)fprintf(stderr, "Seed %d %s. To see it again: %s --first %d --seeds 1 --steps 1%s%s\n", slot->seed,
                  how, program_invocation_name, slot->seed, options.favourites ? " --favour " : "",
                  options.favourites ?: "");
}

static void take_outcome(Slot *slot, bool has_passed) {
    arena_free(slot->arena);
    for (Event event = 0; event < EVENT_COUNT && !slot->is_replay; event++)
        total.counts[event] += slot->record.counts[event];
    if (!has_passed) {
        fail(slot, slot->is_replay ? "failed, but only when it was replayed" : "failed");
    } else if (slot->is_replay && slot->record.digest != slot->first_digest) {
        fail(slot, "did not replay exactly");
    } else if (!slot->is_replay && options.replay_every && slot->seed % options.replay_every == 0) {
        slot->is_replay = true;
        slot->first_digest = slot->record.digest;
        replays++;
        start(slot, slot->seed, 0);
        return;
    }
    *slot = (Slot){0};
}

// ---- All of them

static void play_all(void) {
    size_t size = (size_t)options.jobs * sizeof(Slot);
    Slot *slots = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    g_assert_true(slots != MAP_FAILED);
    for (int started = 0;;) {
        for (int i = 0; i < options.jobs; i++)
            if (!slots[i].process && started < options.seeds && (!failures || options.keeps_going))
                start(&slots[i], options.first + started++, options.verbosity);
        int status;
        pid_t ended = wait(&status);
        if (ended < 0)
            return;
        for (int i = 0; i < options.jobs; i++)
            if (slots[i].process == ended)
                take_outcome(&slots[i], status == 0);
    }
}

// Returns how many kinds of event never happened.
static int report(void) {
#define EVENT_TITLE(name, title) title,
    static const char *const TITLES[] = {EVENTS(EVENT_TITLE)};
    int missing = 0;
    for (Event event = 0; event < EVENT_COUNT; event++) {
        missing += !total.counts[event];
        if (!options.is_quiet)
            printf("%12" PRId64 "  %s\n", total.counts[event], TITLES[event]);
    }
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    double seconds = (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
                     (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
    printf("%" PRId64 " seeds from %d, of which %d were replayed and %d failed, in %.1f s of CPU time\n",
           total.counts[EVENT_SEED], options.first, replays, failures, seconds);
    return missing;
}

static bool parse_options(int argument_count, char **arguments) {
    const GOptionEntry entries[] = {
        {"first", 0, 0, G_OPTION_ARG_INT, &options.first, "The first seed (1)", "N"},
        {"seeds", 0, 0, G_OPTION_ARG_INT, &options.seeds, "How many (100)", "N"},
        {"jobs", 0, 0, G_OPTION_ARG_INT, &options.jobs, "How many at once (1)", "N"},
        {"replay-every", 0, 0, G_OPTION_ARG_INT, &options.replay_every, "Play each Nth twice (25)", "N"},
        {"steps", 0, 0, G_OPTION_ARG_INT, &options.verbosity, "1 prints the steps, and 2 every call", "N"},
        {"favour", 0, 0, G_OPTION_ARG_STRING, &options.favourites, "Give every seed these features", "A,B"},
        {"keep-going", 0, 0, G_OPTION_ARG_NONE, &options.keeps_going, "Go on after a seed has failed"},
        {"quiet", 0, 0, G_OPTION_ARG_NONE, &options.is_quiet, "Print neither counts nor a failure's steps"},
        {0}};
    g_autoptr(GOptionContext) parser = g_option_context_new(NULL);
    g_autoptr(GError) problem = NULL;
    g_option_context_add_main_entries(parser, entries, NULL);
    if (g_option_context_parse(parser, &argument_count, &arguments, &problem) && argument_count == 1 &&
        options.first >= 0 && options.seeds > 0 && options.seeds < INT_MAX - options.first &&
        options.jobs > 0)
        return true;
    (void)fprintf(stderr, "%s. --help lists the options\n",
                  problem ? problem->message : "An option is wrong");
    return false;
}

int main(int argument_count, char **arguments) {
    if (!parse_options(argument_count, arguments))
        return EXIT_USAGE;
    g_auto(GStrv) variables = g_listenv();
    for (char **name = variables; *name; name++)
        if (g_str_has_prefix(*name, "SINTER_") || g_str_has_prefix(*name, "PYICEBERG_"))
            g_unsetenv(*name);
    // A new process pays for each page that it touches, so its threads share one heap, which never shrinks.
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    play_all();
    int missing = report();
    if (failures)
        return EXIT_FAILURE;
    if (missing && options.seeds >= LONG_RUN_SEEDS) {
        (void)fprintf(stderr, "%d kinds of event never happened\n", missing);
        return EXIT_NO_COVERAGE;
    }
    return EXIT_SUCCESS;
}
