// table/key_set.h: the keys of some equality delete files, each with the latest file that has it. One thread
// may change a set; any number may read one.
#pragma once
#include "format/parquet/values.h"

// A delete file's place in a list that has the latest first.
typedef uint32_t Age;
#define AGE_NEVER UINT32_MAX

typedef struct {
    uint32_t width; // of its Values
    size_t limit_bytes, count;
    unsigned slot_bits; // 0 until it has slots
    Buffer slots, filter;
    Buffer keys; // those too long for a slot, each after its length
} KeySet;

KeySet key_set_make(Budget *budget, uint32_t width, size_t limit_bytes);
void key_set_clear(KeySet *set); // it is empty afterwards, and can be used again
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KeySet, key_set_clear)

// Makes room for about this many keys, as far as the limit allows.
MUST_USE Status key_set_expect(KeySet *set, size_t count, Error *err);
// Adds values from the `*next`th on, each with its age, advancing `*next`. With `picks` the values are those
// that it names. Stops short of `count` when the set is at its limit, but an empty set always takes some.
MUST_USE Status key_set_add(KeySet *set, const Values *values, const uint32_t *picks, const Age *ages,
                            size_t count, size_t *next, Error *err);
// The least age that each of the values was added with, or AGE_NEVER.
void key_set_find(const KeySet *set, const Values *values, Age *out);
