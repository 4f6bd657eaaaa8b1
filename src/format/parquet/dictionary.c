#include "format/parquet/dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { BLOCK_VALUES = 256, FIRST_SLOT_BITS = 11, SPARSE_SLOT_BITS = 15, ANY_WIDTH = 3 };

// A value of up to 7 bytes is its own key, with its length in the top byte. Longer ones have this there.
static const uint64_t HASHED = (uint64_t)0xff << 56;

Dictionary dictionary_make(Budget *budget) {
    return (Dictionary){
        .entries = values_buffer(budget), .keys = {.budget = budget}, .slots = {.budget = budget}};
}

void dictionary_clear(Dictionary *dictionary) {
    values_buffer_free(&dictionary->entries);
    buffer_free(&dictionary->keys);
    buffer_free(&dictionary->slots);
}

static ALWAYS_INLINE size_t slot_of(uint64_t key, unsigned slot_bits) {
    return (key ^ key >> 29) * 0x9e3779b97f4a7c15 >> (64 - slot_bits);
}

static MUST_USE Status make_slots(Dictionary *dictionary, unsigned slot_bits, Error *err) {
    TRY(buffer_reset(&dictionary->slots, sizeof(uint32_t) << slot_bits, err));
    uint32_t *slots = memset(dictionary->slots.data, 0, dictionary->slots.size);
    const uint64_t *keys = (const uint64_t *)dictionary->keys.data;
    size_t mask = ((size_t)1 << slot_bits) - 1;
    for (size_t i = 0; i < dictionary->count; i++) {
        size_t slot = slot_of(keys[i], slot_bits);
        while (slots[slot])
            slot = (slot + 1) & mask;
        slots[slot] = (uint32_t)i + 1;
    }
    dictionary->slot_bits = slot_bits;
    return SINTER_OK;
}

Status dictionary_start(Dictionary *dictionary, uint32_t width, size_t limit_bytes, Error *err) {
    dictionary->width = width;
    dictionary->limit_bytes = limit_bytes;
    dictionary->count = 0;
    TRY(buffer_reset(&dictionary->keys, 0, err));
    TRY(buffer_reset(&dictionary->entries.data, 0, err));
    TRY(buffer_reset(&dictionary->entries.offsets, sizeof(uint32_t), err));
    store_u32(dictionary->entries.offsets.data, 0);
    return make_slots(dictionary, FIRST_SLOT_BITS, err);
}

// A mispredicted probe costs more than a roomy table does, until the table leaves the cache.
static MUST_USE Status reserve_block(Dictionary *dictionary, size_t size_bytes, Error *err) {
    unsigned bits = dictionary->slot_bits;
    if ((dictionary->count + BLOCK_VALUES) << (bits < SPARSE_SLOT_BITS ? 2 : 1) > (size_t)1 << bits)
        TRY(make_slots(dictionary, bits + 2, err));
    TRY(buffer_reserve(&dictionary->keys, BLOCK_VALUES * sizeof(uint64_t), err));
    if (!dictionary->width)
        TRY(buffer_reserve(&dictionary->entries.offsets, BLOCK_VALUES * sizeof(uint32_t), err));
    return buffer_reserve(&dictionary->entries.data, MIN(size_bytes, dictionary->limit_bytes), err);
}

// In what follows `kind` is a constant: 4 or 8 for values that wide, 0 for byte arrays, or ANY_WIDTH.
static ALWAYS_INLINE Str value_at(uint32_t kind, const Values *values, size_t index) {
    Values known = *values;
    known.width = kind == ANY_WIDTH ? values->width : kind;
    return values_at(&known, index);
}

static ALWAYS_INLINE uint64_t key_of(uint32_t kind, Str value) {
    if (kind == 4 || kind == 8)
        return kind == 4 ? load_u32(value.data) : load_u64(value.data);
    if (value.size < 8)
        return (load_u64(value.data) & ~(UINT64_MAX << 8 * value.size)) | (uint64_t)value.size << 56;
    return XXH3_64bits(value.data, value.size) | HASHED;
}

static ALWAYS_INLINE bool holds(uint32_t kind, const Dictionary *dictionary, size_t entry, Str value) {
    if (kind == 4 || kind == 8 || value.size < 8)
        return true;
    Values entries = dictionary_values(dictionary);
    return str_equal(value_at(kind, &entries, entry), value);
}

static ALWAYS_INLINE bool append(uint32_t kind, Dictionary *dictionary, uint64_t key, Str value) {
    Buffer *data = &dictionary->entries.data;
    Str plain = kind ? value : (Str){value.data - 4, value.size + 4};
    if (data->size + plain.size > dictionary->limit_bytes)
        return false;
    memcpy(buffer_end(data), plain.data, plain.size);
    data->size += plain.size;
    ((uint64_t *)dictionary->keys.data)[dictionary->count++] = key;
    if (kind == 0)
        ((uint32_t *)dictionary->entries.offsets.data)[dictionary->count] = (uint32_t)data->size;
    return true;
}

// Works on a copy, which the compiler can keep in registers.
static ALWAYS_INLINE bool add_block(uint32_t kind, Dictionary *shared, Values values, const uint32_t *picks,
                                    size_t count, uint32_t *numbers) {
    Dictionary dictionary = *shared;
    uint32_t *slots = (uint32_t *)dictionary.slots.data;
    const uint64_t *known = (const uint64_t *)dictionary.keys.data;
    size_t mask = ((size_t)1 << dictionary.slot_bits) - 1;
    uint64_t keys[BLOCK_VALUES];
    uint32_t homes[BLOCK_VALUES];
    for (size_t i = 0; i < count; i++) {
        keys[i] = key_of(kind, value_at(kind, &values, picks ? picks[i] : i));
        homes[i] = (uint32_t)slot_of(keys[i], dictionary.slot_bits);
        __builtin_prefetch(slots + homes[i]);
    }
    for (size_t i = 0; i < count; i++) {
        Str value = value_at(kind, &values, picks ? picks[i] : i);
        size_t slot = homes[i];
        while (slots[slot] &&
               (known[slots[slot] - 1] != keys[i] || !holds(kind, &dictionary, slots[slot] - 1, value)))
            slot = (slot + 1) & mask;
        if (!slots[slot]) {
            if (!append(kind, &dictionary, keys[i], value))
                return false;
            slots[slot] = (uint32_t)dictionary.count;
        }
        numbers[i] = slots[slot] - 1;
    }
    shared->count = dictionary.count;
    shared->entries.data.size = dictionary.entries.data.size;
    shared->keys.size = dictionary.count * sizeof(uint64_t);
    if (kind == 0)
        shared->entries.offsets.size = (dictionary.count + 1) * sizeof(uint32_t);
    return true;
}

static bool add_any_block(Dictionary *dictionary, const Values *values, const uint32_t *picks, size_t count,
                          uint32_t *numbers) {
    switch (dictionary->width) {
    case 0: return add_block(0, dictionary, *values, picks, count, numbers);
    case 4: return add_block(4, dictionary, *values, picks, count, numbers);
    case 8: return add_block(8, dictionary, *values, picks, count, numbers);
    default: return add_block(ANY_WIDTH, dictionary, *values, picks, count, numbers);
    }
}

Status dictionary_add(Dictionary *dictionary, const Values *values, const uint32_t *picks, size_t count,
                      uint32_t *numbers, bool *fits, Error *err) {
    size_t count_before = dictionary->count;
    *fits = true;
    for (size_t start = 0; start < count && *fits; start += BLOCK_VALUES) {
        size_t length = MIN(count - start, BLOCK_VALUES);
        Values block = picks ? *values : values_slice(*values, start, length);
        size_t size_bytes =
            picks ? values_gathered_bytes(values, picks + start, length) : values_bytes(&block).size;
        TRY(reserve_block(dictionary, size_bytes, err));
        *fits = add_any_block(dictionary, &block, picks ? picks + start : NULL, length, numbers + start);
    }
    if (!*fits)
        dictionary->count = count_before;
    return SINTER_OK;
}
