#include "simulation/world.h"

#include "simulation/actors.h"

#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

World world;

int pick(size_t count) {
    return g_rand_int_range(world.random, 0, (int)count);
}

bool one_in(int count) {
    return pick((size_t)count) == 0;
}

static int weight_of(const Option *option) {
    return world.has[option->feature] * option->weight * (world.favours[option->feature] ? 6 : 1);
}

const Option *choose(const Option *options, size_t count) {
    int total = 0;
    for (size_t i = 0; i < count; i++)
        total += weight_of(&options[i]);
    int left = total ? pick((size_t)total) : 0;
    for (size_t i = 0; i < count; i++)
        if ((left -= weight_of(&options[i])) < 0)
            return &options[i];
    return NULL;
}

void count(Event event, int64_t times) {
    world.record->counts[event] += times;
}

void digest(Str bytes) {
    world.record->digest =
        XXH3_64bits_withSeed(bytes.data, bytes.size, world.record->digest + (uint64_t)clock_elapsed_ms());
}

void say(const char *format, ...) {
    if (!world.verbosity)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "%10.3f %-14s %s\n", (double)clock_elapsed_ms() / 1000, actor->name, text);
}

void violation(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fprintf(stderr, "VIOLATION: %s: %s\n", actor->name, g_strdup_vprintf(format, arguments));
    va_end(arguments);
    _exit(1);
}
