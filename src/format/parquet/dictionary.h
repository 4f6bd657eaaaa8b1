// format/parquet/dictionary.h: the distinct values of a column chunk, numbered as they first appear. Values
// are compared by their bytes, so every NaN and both zeros stay what they were. One thread at a time.
#pragma once
#include "format/parquet/values.h"

typedef struct {
    uint32_t width;
    size_t count, limit_bytes;
    ValuesBuffer entries;
    Buffer keys;  // one for each entry: a short value itself, or a hash
    Buffer slots; // an entry's number plus one, or 0
    unsigned slot_bits;
} Dictionary;

Dictionary dictionary_make(Budget *budget);
void dictionary_clear(Dictionary *dictionary);
MUST_USE Status dictionary_start(Dictionary *dictionary, uint32_t width, size_t limit_bytes, Error *err);

// Writes to `numbers` the entry for each of `count` values: those that `picks` names, or the first ones if it
// is NULL. If they would take it past its limit, `*fits` is false, the entries are as they were, and no more
// may be added.
MUST_USE Status dictionary_add(Dictionary *dictionary, const Values *values, const uint32_t *picks,
                               size_t count, uint32_t *numbers, bool *fits, Error *err);

static inline Values dictionary_values(const Dictionary *dictionary) {
    return (Values){dictionary->count, dictionary->width, dictionary->entries.data.data,
                    dictionary->width ? NULL : (const uint32_t *)dictionary->entries.offsets.data};
}
