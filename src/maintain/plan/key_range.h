// maintain/plan/key_range.h: the part of a sort order that a file's rows lie in, going by its manifest
// entry. No I/O or shared state; any thread may call.
#pragma once
#include "format/data_file.h"
#include "format/sort_order.h"

// Later keys seldom tell files apart.
enum { RANGE_MOST_KEYS = 3 };

// The keys that ranges are made of.
typedef struct {
    const SortField *fields;
    size_t count;
    Type source_types[RANGE_MOST_KEYS], types[RANGE_MOST_KEYS];
    int32_t source_ids[RANGE_MOST_KEYS];
} RangeKeys;

// A file's values of one key. A range is one for each key. Zeroed, it may hold anything.
typedef struct {
    Value least, greatest; // but for nulls and NaNs
    bool is_bounded, has_null, has_nan, is_all_null;
} KeySpan;

typedef enum { RANGE_START, RANGE_END } RangeSide;

// Borrows `order`, which has passed sort_order_check.
RangeKeys range_keys_of(const SortOrder *order, const Schema *schema);
// Borrows the bytes of the file's bounds and partition.
KeySpan key_span_of(const RangeKeys *keys, size_t key, const PartitionSpec *spec, const DataFile *file);

// Compares a side of one range with a side of another, in the order's direction.
int key_range_compare(const RangeKeys *keys, const KeySpan *a, RangeSide a_side, const KeySpan *b,
                      RangeSide b_side);
// Whether both hold one value, and the same.
bool key_spans_are_one_value(const Type *type, const KeySpan *a, const KeySpan *b);
// A number that never falls as the value rises. Of bytes, it passes over those that all the values share.
double key_value_place(const Type *type, const Value *value, size_t shared_bytes);
