// table/sort/key_order.h: sorting and merging keys of key_format.h. Equal keys keep their order. Any thread
// may call; a Tournament belongs to one at a time.
#pragma once
#include "format/parquet/values.h"

// The 8 bytes from `depth` on as a number, with zeros past the key's end. The key's buffer must have slack.
static ALWAYS_INLINE uint64_t key_word(Str key, size_t depth) {
    if (key.size <= depth)
        return 0;
    uint64_t word = __builtin_bswap64(load_u64(key.data + depth));
    return key.size - depth >= 8 ? word : word & ~(UINT64_MAX >> 8 * (key.size - depth));
}

// Fills `order` with the index, as uint32_t, of the least key, the next, and so on; or empties it if the keys
// are in order already. A few sorted stretches are merged, not sorted.
MUST_USE Status key_order_find(const Values *keys, Buffer *order, Error *err);

enum { TOURNAMENT_MOST_RUNS = 64, TOURNAMENT_FRONT_BYTES = 16 };

// Knows which of some sorted runs has the least key next.
typedef struct {
    size_t count;
    unsigned __int128 fronts[TOURNAMENT_MOST_RUNS];
    Str keys[TOURNAMENT_MOST_RUNS];       // `data` is NULL once a run has ended
    uint8_t losers[TOURNAMENT_MOST_RUNS]; // of each match; the first item is the winner of all
} Tournament;

// `keys` has the first key of each run.
void tournament_start(Tournament *tournament, const Str *keys, size_t count);
// Gives the winning run its next key.
void tournament_replace(Tournament *tournament, Str key);

static inline size_t tournament_winner(const Tournament *tournament) {
    return tournament->losers[0];
}
