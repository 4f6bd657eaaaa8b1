// Most rows are not deleted, and the table is larger than the processor's caches. So a Bloom filter, a
// sixteenth of its size, answers first, and the slots of a block of keys are fetched together.
#include "table/key_set.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { BLOCK_KEYS = 256, FEWEST_SLOT_BITS = 9, SLOTS_PER_FILTER_WORD_BITS = 3 };

typedef struct {
    uint64_t word; // a key of up to 8 bytes, or a longer one's hash
    Age age;       // AGE_NEVER in an empty slot
    uint32_t key_offset;
} Slot;

KeySet key_set_make(Budget *budget, uint32_t width, size_t limit_bytes) {
    Buffer empty = {.budget = budget};
    return (KeySet){width, MIN(limit_bytes, UINT32_MAX), .slots = empty, .filter = empty, .keys = empty};
}

void key_set_clear(KeySet *set) {
    buffer_free(&set->slots);
    buffer_free(&set->filter);
    buffer_free(&set->keys);
    set->count = set->slot_bits = 0;
}

static ALWAYS_INLINE bool is_word(uint32_t width) {
    return width - 1 < 8;
}

// The high bits choose the slot and the filter's word, and the low ones the bits in that.
static ALWAYS_INLINE uint64_t hash_of(uint64_t word) {
    word *= 0x9e3779b97f4a7c15ULL;
    word = (word ^ word >> 32) * 0xd6e8feb86659fd93ULL;
    return word ^ word >> 32;
}

// `width` is that of the values, or a constant that takes the same branch.
static ALWAYS_INLINE uint64_t word_of(const Values *values, size_t index, uint32_t width) {
    const uint8_t *at = width ? values->data + index * values->width : NULL;
    if (is_word(width))
        return load_u64(at) & UINT64_MAX >> (64 - 8 * values->width) % 64;
    if (width && width <= 16)
        return hash_of(load_u64(at)) ^ load_u64(at + values->width - 8);
    Str key = values_at(values, index);
    return XXH3_64bits(key.data, key.size);
}

static ALWAYS_INLINE uint64_t *filter_word(const KeySet *set, uint64_t hash) {
    return (uint64_t *)set->filter.data + (hash >> (64 - set->slot_bits + SLOTS_PER_FILTER_WORD_BITS));
}

static ALWAYS_INLINE uint64_t filter_bits(uint64_t hash) {
    return 1ULL << hash % 64 | 1ULL << hash / 64 % 64;
}

static ALWAYS_INLINE Slot *home_slot(const KeySet *set, uint64_t hash) {
    return (Slot *)set->slots.data + (hash >> (64 - set->slot_bits));
}

static ALWAYS_INLINE Slot *next_slot(const KeySet *set, Slot *slot) {
    return (uint8_t *)++slot == buffer_end(&set->slots) ? (Slot *)set->slots.data : slot;
}

// The key's slot, or the empty one where it belongs.
static ALWAYS_INLINE Slot *slot_for(const KeySet *set, uint64_t word, const Values *values, size_t index) {
    Slot *slot = home_slot(set, hash_of(word));
    for (; slot->age != AGE_NEVER; slot = next_slot(set, slot)) {
        if (slot->word != word)
            continue;
        if (is_word(set->width))
            break;
        const uint8_t *key = set->keys.data + slot->key_offset;
        if (str_equal((Str){key + 4, load_u32(key)}, values_at(values, index)))
            break;
    }
    return slot;
}

// Up to three quarters of the slots are used.
static unsigned slot_bits_for(size_t count) {
    return MAX(g_bit_storage(count + count / 3), FEWEST_SLOT_BITS);
}

// What is held while both the slots and the keys move to larger buffers, which come in coarse sizes.
static size_t peak_bytes(unsigned slot_bits, size_t key_bytes) {
    return ((size_t)2 << slot_bits) * sizeof(Slot) + key_bytes * 3;
}

static MUST_USE Status grow(KeySet *set, unsigned slot_bits, Error *err) {
    if (slot_bits <= set->slot_bits)
        return SINTER_OK;
    g_auto(Buffer) old = set->slots;
    set->slots = (Buffer){.budget = old.budget};
    set->slot_bits = slot_bits;
    TRY(buffer_reset(&set->slots, sizeof(Slot) << slot_bits, err));
    TRY(buffer_reset(&set->filter, sizeof(uint64_t) << (slot_bits - SLOTS_PER_FILTER_WORD_BITS), err));
    memset(set->slots.data, 0xff, set->slots.size);
    memset(set->filter.data, 0, set->filter.size);
    for (size_t i = 0; i < old.size / sizeof(Slot); i++) {
        Slot item = ((const Slot *)old.data)[i];
        if (item.age == AGE_NEVER)
            continue;
        uint64_t hash = hash_of(item.word);
        Slot *slot = home_slot(set, hash);
        while (slot->age != AGE_NEVER)
            slot = next_slot(set, slot);
        *slot = item;
        *filter_word(set, hash) |= filter_bits(hash);
    }
    return SINTER_OK;
}

Status key_set_expect(KeySet *set, size_t count, Error *err) {
    unsigned slot_bits = slot_bits_for(MIN(count, set->limit_bytes));
    while (slot_bits > FEWEST_SLOT_BITS && peak_bytes(slot_bits + !is_word(set->width), 0) > set->limit_bytes)
        slot_bits--;
    return grow(set, slot_bits, err);
}

// Room has been made.
static void add_block(KeySet *set, const Values *values, const uint32_t *picks, const Age *ages,
                      size_t count) {
    uint64_t words[BLOCK_KEYS];
    for (size_t i = 0; i < count; i++) {
        words[i] = word_of(values, picks[i], set->width);
        __builtin_prefetch(home_slot(set, hash_of(words[i])), 1);
        *filter_word(set, hash_of(words[i])) |= filter_bits(hash_of(words[i]));
    }
    for (size_t i = 0; i < count; i++) {
        Slot *slot = slot_for(set, words[i], values, picks[i]);
        if (slot->age != AGE_NEVER) {
            slot->age = MIN(slot->age, ages[i]);
            continue;
        }
        *slot = (Slot){words[i], ages[i], (uint32_t)set->keys.size};
        set->count++;
        if (is_word(set->width))
            continue;
        Str key = values_at(values, picks[i]);
        store_u32(buffer_end(&set->keys), (uint32_t)key.size);
        memcpy(buffer_end(&set->keys) + 4, key.data, key.size);
        set->keys.size += 4 + key.size;
    }
}

Status key_set_add(KeySet *set, const Values *values, const uint32_t *picks, const Age *ages, size_t count,
                   size_t *next, Error *err) {
    while (*next < count) {
        uint32_t block[BLOCK_KEYS];
        size_t taken = 0, key_bytes = 0;
        for (; taken < MIN(count - *next, BLOCK_KEYS) && key_bytes <= set->limit_bytes / 16; taken++) {
            block[taken] = picks ? picks[*next + taken] : (uint32_t)(*next + taken);
            key_bytes += is_word(set->width) ? 0 : 4 + values_at(values, block[taken]).size;
        }
        unsigned slot_bits = MAX(slot_bits_for(set->count + taken), set->slot_bits);
        if (set->count && peak_bytes(slot_bits, set->keys.size + key_bytes) > set->limit_bytes)
            break;
        TRY(grow(set, slot_bits, err));
        TRY(buffer_reserve(&set->keys, key_bytes, err));
        add_block(set, values, block, ages + *next, taken);
        *next += taken;
    }
    return SINTER_OK;
}

static ALWAYS_INLINE void find_block(const KeySet *from, const Values *values, Age *out, uint32_t width) {
    const KeySet set = *from; // a local copy cannot alias what is written
    uint64_t words[BLOCK_KEYS];
    uint8_t suspects[BLOCK_KEYS] = {0};
    _Static_assert(BLOCK_KEYS <= UINT8_MAX + 1, "a place in a block must fit in a byte");
    size_t keys = values->count, count = 0;
    for (size_t i = 0; i < keys; i++)
        words[i] = word_of(values, i, width);
    for (size_t i = 0; i < keys; i++) {
        uint64_t hash = hash_of(words[i]);
        suspects[count] = (uint8_t)i;
        count += (filter_bits(hash) & ~*filter_word(&set, hash)) == 0;
    }
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(home_slot(&set, hash_of(words[suspects[i]])));
    for (size_t i = 0; i < count; i++)
        out[suspects[i]] = slot_for(&set, words[suspects[i]], values, suspects[i])->age;
}

void key_set_find(const KeySet *set, const Values *values, Age *out) {
    memset(out, 0xff, values->count * sizeof(Age));
    for (size_t first = 0; set->count && first < values->count; first += BLOCK_KEYS) {
        Values block = values_slice(*values, first, MIN(values->count - first, BLOCK_KEYS));
        if (is_word(set->width))
            find_block(set, &block, out + first, 8);
        else if (set->width && set->width <= 16)
            find_block(set, &block, out + first, 16);
        else
            find_block(set, &block, out + first, 0);
    }
}
