#include "maintain/plan/run_mark.h"

#include "store/location.h"
#include "table/commit_order.h"

#include <inttypes.h>
#include <xxhash.h>

#define VERSION "m1"

enum { UUID_CHARACTERS = 36 };

uint32_t run_mark_of_left(const char *location) {
    return XXH32(location, strlen(location), 0);
}

const char *run_mark_text(Arena *arena, RunMark mark) {
    return arena_printf(arena, VERSION "_%" PRIx64 "_%" PRIx32 "_%" PRIx32 "-",
                        (uint64_t)mark.target_size_bytes, mark.order, mark.left);
}

static bool take_number(const char **at, uint64_t most, uint64_t *out) {
    if (**at != '_' || !g_ascii_isxdigit((*at)[1]))
        return false;
    *out = g_ascii_strtoull(*at + 1, (char **)at, 16);
    return *out <= most;
}

bool run_mark_parse(const char *location, RunMark *out) {
    CommitPosition position;
    const char *at =
        commit_position_parse(location, &position) ? strstr(location_name(location), "-" VERSION) : NULL;
    if (!at)
        return false;
    at += strlen("-" VERSION);
    uint64_t target, order, left;
    if (!take_number(&at, INT64_MAX, &target) || !take_number(&at, UINT32_MAX, &order) ||
        !take_number(&at, UINT32_MAX, &left) || *at++ != '-' || strlen(at) < UUID_CHARACTERS)
        return false;
    *out =
        (RunMark){(int64_t)target, (uint32_t)order, (uint32_t)left, {(const uint8_t *)at, UUID_CHARACTERS}};
    return true;
}
