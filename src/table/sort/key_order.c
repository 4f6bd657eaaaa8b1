// The sort orders items by 8 bytes of their keys, a byte at a time and skipping those that never differ, and
// then each stretch of equal ones by the next 8.
#include "table/sort/key_order.h"

enum { FEWEST_COUNTED_ITEMS = 48, BYTE_VALUES = 256 };

static ALWAYS_INLINE void set_key(Tournament *tournament, size_t run, Str key) {
    tournament->keys[run] = key;
    tournament->fronts[run] =
        key.data ? (unsigned __int128)key_word(key, 0) << 64 | key_word(key, 8) : ~(unsigned __int128)0;
}

static bool wins_tie(const Tournament *tournament, size_t a, size_t b) {
    Str left = tournament->keys[a], right = tournament->keys[b];
    if (!left.data || !right.data)
        return left.data != NULL;
    int order = left.size > TOURNAMENT_FRONT_BYTES ? str_compare(left, right) : 0;
    return order ? order < 0 : a < b;
}

static ALWAYS_INLINE bool wins(const Tournament *tournament, size_t a, size_t b) {
    unsigned __int128 left = tournament->fronts[a], right = tournament->fronts[b];
    return __builtin_expect(left == right, 0) ? wins_tie(tournament, a, b) : left < right;
}

// Match n is between the winners of matches 2n and 2n + 1; run r stands where match count + r would.
static size_t play(Tournament *tournament, size_t match) {
    if (match >= tournament->count)
        return match - tournament->count;
    size_t a = play(tournament, 2 * match), b = play(tournament, 2 * match + 1);
    bool a_wins = wins(tournament, a, b);
    tournament->losers[match] = (uint8_t)(a_wins ? b : a);
    return a_wins ? a : b;
}

void tournament_start(Tournament *tournament, const Str *keys, size_t count) {
    g_assert(count > 0 && count <= TOURNAMENT_MOST_RUNS);
    tournament->count = count;
    for (size_t i = 0; i < count; i++)
        set_key(tournament, i, keys[i]);
    tournament->losers[0] = (uint8_t)play(tournament, 1);
}

void tournament_replace(Tournament *tournament, Str key) {
    size_t winner = tournament_winner(tournament);
    set_key(tournament, winner, key);
    for (size_t match = (tournament->count + winner) / 2; match > 0; match /= 2) {
        // Who wins cannot be predicted, so the two are exchanged without a branch.
        size_t rival = tournament->losers[match];
        size_t exchange = (rival ^ winner) & -(size_t)wins(tournament, rival, winner);
        tournament->losers[match] = (uint8_t)(rival ^ exchange);
        winner ^= exchange;
    }
    tournament->losers[0] = (uint8_t)winner;
}

// Run r is from `starts[r]` up to `starts[r + 1]`.
static void merge_runs(const Values *keys, const uint32_t *starts, size_t count, uint32_t *order) {
    uint32_t next[TOURNAMENT_MOST_RUNS];
    Str firsts[TOURNAMENT_MOST_RUNS];
    for (size_t i = 0; i < count; i++)
        firsts[i] = values_at(keys, next[i] = starts[i]);
    Tournament tournament;
    tournament_start(&tournament, firsts, count);
    for (size_t i = 0; i < keys->count; i++) {
        size_t run = tournament_winner(&tournament);
        order[i] = next[run]++;
        tournament_replace(&tournament, next[run] < starts[run + 1] ? values_at(keys, next[run]) : (Str){0});
    }
}

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t word;
    uint32_t index;
} Item;

static void sort_by_insertion(Item *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        Item item = items[i];
        size_t place = i;
        for (; place > 0 && items[place - 1].word > item.word; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

static void sort_by_byte(const Item *restrict from, size_t count, unsigned shift, Item *restrict to) {
    uint32_t places[BYTE_VALUES] = {0};
    for (size_t i = 0; i < count; i++)
        places[(uint8_t)(from[i].word >> shift)]++;
    for (uint32_t value = 0, total = 0; value < BYTE_VALUES; value++) {
        uint32_t own = places[value];
        places[value] = total;
        total += own;
    }
    for (size_t i = 0; i < count; i++)
        to[places[(uint8_t)(from[i].word >> shift)]++] = from[i];
}

// Returns whether any key has bytes at `depth`.
static bool sort_by_word(const Values *keys, Item *items, Item *spare, size_t count, size_t depth) {
    // No key is the front of another, so keys that have been equal so far end together.
    if (values_at(keys, items[0].index).size <= depth)
        return false;
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++) {
        items[i].word = key_word(values_at(keys, items[i].index), depth);
        varying |= items[i].word ^ items[0].word;
    }
    if (count < FEWEST_COUNTED_ITEMS) {
        sort_by_insertion(items, count);
        return true;
    }
    Item *from = items, *to = spare;
    for (unsigned shift = 0; shift < 64; shift += 8)
        if ((uint8_t)(varying >> shift)) {
            sort_by_byte(from, count, shift, to);
            to = from;
            from = to == items ? spare : items;
        }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
    return true;
}

// Goes on with the majority itself, if there is one, so that long keys cannot exhaust the stack.
static void sort_items(const Values *keys, Item *items, Item *spare, size_t count, size_t depth) {
    for (; count > 1 && sort_by_word(keys, items, spare, count, depth); depth += 8) {
        size_t most_first = 0, most_count = 0;
        for (size_t first = 0, end = 0; first < count; first = end) {
            while (end < count && items[end].word == items[first].word)
                end++;
            if (end - first > count / 2)
                most_first = first, most_count = end - first;
            else if (end - first > 1)
                sort_items(keys, items + first, spare, end - first, depth + 8);
        }
        items += most_first;
        count = most_count;
    }
}

static bool is_less(Str a, Str b) {
    uint64_t left = key_word(a, 0), right = key_word(b, 0);
    return left == right ? str_compare(a, b) < 0 : left < right;
}

Status key_order_find(const Values *keys, Buffer *order, Error *err) {
    uint32_t starts[TOURNAMENT_MOST_RUNS + 1] = {0};
    size_t count = keys->count, runs = 1;
    for (size_t i = 1; i < count && runs <= TOURNAMENT_MOST_RUNS; i++)
        if (is_less(values_at(keys, i), values_at(keys, i - 1)))
            starts[runs++] = (uint32_t)i;
    order->size = 0;
    if (runs == 1)
        return SINTER_OK;
    TRY(buffer_reset(order, count * sizeof(uint32_t), err));
    uint32_t *out = (uint32_t *)order->data;
    if (runs <= TOURNAMENT_MOST_RUNS) {
        starts[runs] = (uint32_t)count;
        merge_runs(keys, starts, runs, out);
        return SINTER_OK;
    }
    g_auto(Buffer) room = {.budget = order->budget};
    TRY(buffer_reset(&room, 2 * count * sizeof(Item), err));
    Item *items = (Item *)room.data;
    for (size_t i = 0; i < count; i++)
        items[i].index = (uint32_t)i;
    sort_items(keys, items, items + count, count, 0);
    for (size_t i = 0; i < count; i++)
        out[i] = items[i].index;
    return SINTER_OK;
}
