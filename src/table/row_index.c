// The index has a slot for each row of the inputs, one input after another, with the row's new place plus
// one, or 0. To fill it in bounded memory, rows are first dealt on disk into buckets of neighbouring slots.
#include "table/row_index.h"

#include "table/row_map_builder.h"

enum {
    SLOT_BITS = 20, // a dealt row has its slot within the bucket here, and what the slot is to hold above
    BUDGET_PER_SLOT_BYTES = 2048,
    FEWEST_BUCKET_SLOTS = 1024,
    HANDS_SHARE_OF_MEMORY = 16,
    FEWEST_HAND_WORDS = 64,
    MOST_HAND_WORDS = 8192,
    SLOTS_PER_READ = 512,
};

struct RowIndex {
    RowMapShape shape;
    int64_t *input_rows;  // up to the last that the rewrite kept
    int64_t *first_slots; // of each input, and then the number of slots
    const Spill *spill;
    int64_t offset_bytes;
};

typedef struct {
    Context *context;
    const RowIndex *index;
    Spill *dealt;
    size_t bucket_slots, hand_words;
    // For each bucket, its rows not yet on disk, after a header. On disk its hands are chained, latest first.
    Buffer hands;
    uint64_t row_count;
} Dealer;

enum { HAND_COUNT, HAND_PREVIOUS, HAND_HEADER_WORDS }; // the previous hand's offset plus one, or 0

static void dealer_clear(Dealer *dealer) {
    buffer_free(&dealer->hands);
    spill_free(dealer->dealt);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Dealer, dealer_clear)

static Status measure(void *user, const uint64_t *origins, size_t count, Error *err) {
    RowIndex *index = user;
    for (size_t i = 0; i < count; i++) {
        size_t input = origins[i] >> ORIGIN_POSITION_BITS;
        REQUIRE(input < index->shape.input_count, "a spill file has been damaged");
        int64_t position = (int64_t)(origins[i] - (input << ORIGIN_POSITION_BITS));
        index->input_rows[input] = MAX(index->input_rows[input], position + 1);
    }
    return SINTER_OK;
}

static uint64_t *hand_of(const Dealer *dealer, size_t bucket) {
    return (uint64_t *)dealer->hands.data + bucket * dealer->hand_words;
}

static Status deal(void *user, const uint64_t *origins, size_t count, Error *err) {
    Dealer *dealer = user;
    const RowIndex *index = dealer->index;
    int shift = __builtin_ctzll(dealer->bucket_slots);
    for (size_t i = 0; i < count; i++) {
        size_t input = origins[i] >> ORIGIN_POSITION_BITS;
        int64_t position = (int64_t)(origins[i] - (input << ORIGIN_POSITION_BITS));
        REQUIRE(input < index->shape.input_count && position < index->input_rows[input],
                "a spill file has been damaged");
        size_t slot = (size_t)(index->first_slots[input] + position);
        uint64_t *hand = hand_of(dealer, slot >> shift);
        hand[HAND_HEADER_WORDS + hand[HAND_COUNT]++] =
            ++dealer->row_count << SLOT_BITS | (slot & (dealer->bucket_slots - 1));
        if (HAND_HEADER_WORDS + hand[HAND_COUNT] < dealer->hand_words)
            continue;
        int64_t offset_bytes = spill_size_bytes(dealer->dealt);
        TRY(spill_append(dealer->dealt, (Str){(uint8_t *)hand, dealer->hand_words * sizeof *hand}, err));
        hand[HAND_COUNT] = 0;
        hand[HAND_PREVIOUS] = (uint64_t)offset_bytes + 1;
    }
    return context_check(dealer->context, err);
}

static MUST_USE Status fill_bucket(const Dealer *dealer, size_t bucket, uint64_t *slots, Error *err) {
    memset(slots, 0, dealer->bucket_slots * sizeof *slots);
    for (uint64_t *hand = hand_of(dealer, bucket);;) {
        REQUIRE(hand[HAND_COUNT] <= dealer->hand_words - HAND_HEADER_WORDS, "a spill file has been damaged");
        for (size_t i = HAND_HEADER_WORDS; i < HAND_HEADER_WORDS + hand[HAND_COUNT]; i++)
            slots[hand[i] & (dealer->bucket_slots - 1)] = hand[i] >> SLOT_BITS;
        if (!hand[HAND_PREVIOUS])
            return context_check(dealer->context, err);
        TRY(spill_read(dealer->dealt, (int64_t)hand[HAND_PREVIOUS] - 1, dealer->hand_words * sizeof *hand,
                       hand, err));
    }
}

static MUST_USE Status write_slots(Context *context, const RowIndex *index, const RowMap *map, Spill *spill,
                                   Error *err) {
    size_t limit_bytes = budget_limit_bytes(context->budget);
    size_t slot_count = (size_t)index->first_slots[index->shape.input_count];
    g_auto(Dealer) dealer = {context, index, .bucket_slots = FEWEST_BUCKET_SLOTS, .hands = {context->budget}};
    while (dealer.bucket_slots < MIN(MIN(slot_count, limit_bytes / BUDGET_PER_SLOT_BYTES), 1U << SLOT_BITS))
        dealer.bucket_slots *= 2;
    size_t bucket_count = slot_count / dealer.bucket_slots + 1;
    dealer.hand_words = CLAMP(limit_bytes / HANDS_SHARE_OF_MEMORY / sizeof(uint64_t) / bucket_count,
                              FEWEST_HAND_WORDS, MOST_HAND_WORDS);
    TRY(buffer_reset(&dealer.hands, bucket_count * dealer.hand_words * sizeof(uint64_t), err));
    for (size_t i = 0; i < bucket_count; i++)
        memset(hand_of(&dealer, i), 0, HAND_HEADER_WORDS * sizeof(uint64_t));
    TRY(spill_new(context, &dealer.dealt, err));
    TRY(row_map_visit_origins(map, deal, &dealer, err));
    g_auto(Buffer) slots = {.budget = context->budget};
    TRY(buffer_reset(&slots, dealer.bucket_slots * sizeof(uint64_t), err));
    for (size_t i = 0; i < bucket_count; i++) {
        TRY(fill_bucket(&dealer, i, (uint64_t *)slots.data, err));
        size_t count = MIN(dealer.bucket_slots, slot_count - i * dealer.bucket_slots);
        TRY(spill_append(spill, (Str){slots.data, count * sizeof(uint64_t)}, err));
    }
    return SINTER_OK;
}

Status row_index_new(Context *context, Arena *arena, const RowMap *map, Spill *spill, const RowIndex **out,
                     Error *err) {
    RowMapShape shape = row_map_shape(map);
    RowIndex *index = ARENA_NEW(arena, RowIndex, 1);
    *index = (RowIndex){shape, ARENA_NEW(arena, int64_t, shape.input_count),
                        ARENA_NEW(arena, int64_t, shape.input_count + 1), spill, spill_size_bytes(spill)};
    TRY(row_map_visit_origins(map, measure, index, err));
    for (size_t i = 0; i < shape.input_count; i++)
        index->first_slots[i + 1] = index->first_slots[i] + index->input_rows[i];
    TRY(write_slots(context, index, map, spill, err), "indexing the sorted rows");
    *out = index;
    return SINTER_OK;
}

static MUST_USE Status mark(const RowMapShape *shape, int64_t row, PositionSet *by_output, Error *err) {
    size_t low = 0, high = shape->output_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (row >= shape->output_ends[middle])
            low = middle + 1;
        else
            high = middle;
    }
    REQUIRE(low < shape->output_count, "a spill file has been damaged");
    return position_set_add(&by_output[low], row - (low ? shape->output_ends[low - 1] : 0), err);
}

Status row_index_translate(const RowIndex *index, const PositionSet *const *by_input, PositionSet *by_output,
                           Error *err) {
    int64_t slots[SLOTS_PER_READ];
    for (size_t i = 0; i < index->shape.input_count; i++) {
        int64_t row_count = index->input_rows[i], first = 0, end = 0; // `slots` has these positions
        for (int64_t at = 0; (at = position_set_next(by_input[i], at)) < row_count; at++) {
            if (at >= end) {
                first = at;
                end = MIN(at + SLOTS_PER_READ, row_count);
                TRY(spill_read(index->spill,
                               index->offset_bytes + (index->first_slots[i] + first) * (int64_t)sizeof *slots,
                               (size_t)(end - first) * sizeof *slots, slots, err));
            }
            if (slots[at - first] > 0)
                TRY(mark(&index->shape, slots[at - first] - 1, by_output, err));
        }
    }
    return SINTER_OK;
}
