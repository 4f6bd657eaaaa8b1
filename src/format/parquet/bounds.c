#include "format/parquet/bounds.h"

typedef enum { ORDER_INT32, ORDER_INT64, ORDER_FLOAT, ORDER_DOUBLE, ORDER_BYTES, ORDER_SIGNED_BYTES } Order;

static const uint64_t TOP_BIT = (uint64_t)1 << 63;

static Order order_of(const Leaf *leaf) {
    switch (leaf->physical) {
    case PHYSICAL_INT32: return ORDER_INT32;
    case PHYSICAL_INT64: return ORDER_INT64;
    case PHYSICAL_FLOAT: return ORDER_FLOAT;
    case PHYSICAL_DOUBLE: return ORDER_DOUBLE;
    default: return leaf->field->type.kind == TYPE_DECIMAL ? ORDER_SIGNED_BYTES : ORDER_BYTES;
    }
}

// Up to 8 bytes from `at` on, padded with zeros, as a number that orders like them.
static ALWAYS_INLINE uint64_t word_at(Str value, size_t at) {
    unsigned dropped_bits = 8 * (8 - (unsigned)MIN(value.size - at, 8));
    return __builtin_bswap64(load_u64(value.data + at)) & UINT64_MAX << dropped_bits / 2 << dropped_bits / 2;
}

static ALWAYS_INLINE uint64_t real_key(uint64_t bits) {
    return bits ^ ((uint64_t)((int64_t)bits >> 63) | TOP_BIT);
}

// Orders numbers exactly, and bytes by their first eight.
static ALWAYS_INLINE uint64_t key_of(Order order, Str value) {
    switch (order) {
    case ORDER_INT32: return load_u32(value.data) ^ 0x80000000U;
    case ORDER_INT64: return load_u64(value.data) ^ TOP_BIT;
    case ORDER_FLOAT: return real_key((uint64_t)load_u32(value.data) << 32);
    case ORDER_DOUBLE: return real_key(load_u64(value.data));
    case ORDER_BYTES: return word_at(value, 0);
    default: return word_at(value, 0) ^ TOP_BIT;
    }
}

static ALWAYS_INLINE bool is_nan(Order order, Str value) {
    if (order == ORDER_FLOAT)
        return load_u32(value.data) << 1 > 0xff000000U;
    return order == ORDER_DOUBLE && load_u64(value.data) << 1 > 0xffe0000000000000U;
}

// For values whose keys are equal.
static ALWAYS_INLINE int compare_rest(Str a, Str b) {
    for (size_t at = 8; at < a.size && at < b.size; at += 8) {
        uint64_t left = word_at(a, at), right = word_at(b, at);
        if (left != right)
            return left < right ? -1 : 1;
    }
    return (a.size > b.size) - (a.size < b.size);
}

int bounds_compare(const Leaf *leaf, Str a, Str b) {
    Order order = order_of(leaf);
    if (order == ORDER_BYTES)
        return str_compare(a, b);
    uint64_t left = key_of(order, a), right = key_of(order, b);
    return left != right ? (left < right ? -1 : 1) : order == ORDER_SIGNED_BYTES ? compare_rest(a, b) : 0;
}

static ALWAYS_INLINE Extremes scan_numbers(Order order, const uint8_t *values, const uint32_t *indices,
                                           size_t count) {
    size_t width = order == ORDER_INT32 || order == ORDER_FLOAT ? 4 : 8;
    Extremes found = {0};
    uint64_t min = UINT64_MAX, max = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t index = indices ? indices[i] : (uint32_t)i;
        Str value = {values + index * width, width};
        uint64_t key = key_of(order, value);
        if (__builtin_expect(key >= min && key <= max, 1)) // a NaN's key is outside every number's
            continue;
        if (is_nan(order, value)) {
            found.nan_count++;
            continue;
        }
        if (key <= min)
            min = key, found.min_index = index;
        if (key >= max)
            max = key, found.max_index = index;
        found.present = true;
    }
    return found;
}

static ALWAYS_INLINE int compare_bytes(Order order, Str a, Str b) {
    uint64_t left = key_of(order, a), right = key_of(order, b);
    return left != right ? (left < right ? -1 : 1) : compare_rest(a, b);
}

// The values between two extremes share their first `shared` bytes, so the next eight usually settle it.
typedef struct {
    Str min, max;
    size_t shared; // 0, or at least 8
    uint64_t min_key, max_key;
} Interval;

static ALWAYS_INLINE uint64_t key_after(Order order, Str value, size_t shared) {
    return shared ? word_at(value, shared) : key_of(order, value);
}

static ALWAYS_INLINE Interval interval_of(Order order, Str min, Str max) {
    size_t shared = 0, most = MIN(min.size, max.size);
    while (shared + 8 <= most && load_u64(min.data + shared) == load_u64(max.data + shared))
        shared += 8;
    while (shared && shared < most && min.data[shared] == max.data[shared])
        shared++;
    return (Interval){min, max, shared, key_after(order, min, shared), key_after(order, max, shared)};
}

static ALWAYS_INLINE bool is_surely_inside(Order order, const Interval *interval, Str value) {
    size_t shared = interval->shared;
    if (shared) {
        if (value.size < shared)
            return false;
        uint64_t differences = load_u64(value.data + shared - 8) ^ load_u64(interval->min.data + shared - 8);
        for (size_t at = 0; at + 8 < shared; at += 8)
            differences |= load_u64(value.data + at) ^ load_u64(interval->min.data + at);
        if (differences)
            return false;
    }
    uint64_t key = key_after(order, value, shared);
    return key > interval->min_key && key < interval->max_key;
}

static ALWAYS_INLINE Extremes scan_bytes(Order order, Values values, const uint32_t *indices, size_t count) {
    uint32_t first = indices ? indices[0] : 0;
    Extremes found = {true, first, first};
    Interval interval = interval_of(order, values_at(&values, first), values_at(&values, first));
    for (size_t i = 1; i < count; i++) {
        uint32_t index = indices ? indices[i] : (uint32_t)i;
        Str value = values_at(&values, index);
        if (__builtin_expect(is_surely_inside(order, &interval, value), 1) || index == found.min_index ||
            index == found.max_index)
            continue;
        if (compare_bytes(order, value, interval.max) > 0) {
            found.max_index = index;
            interval = interval_of(order, interval.min, value);
        } else if (compare_bytes(order, value, interval.min) < 0) {
            found.min_index = index;
            interval = interval_of(order, value, interval.max);
        }
    }
    return found;
}

static ALWAYS_INLINE Extremes scan_as(Order order, const Values *values, const uint32_t *indices,
                                      size_t count) {
    if (order >= ORDER_BYTES)
        return indices ? scan_bytes(order, *values, indices, count) : scan_bytes(order, *values, NULL, count);
    return indices ? scan_numbers(order, values->data, indices, count)
                   : scan_numbers(order, values->data, NULL, count);
}

static Extremes find_extremes(const Leaf *leaf, const Values *values, const uint32_t *indices, size_t count) {
    switch (order_of(leaf)) {
    case ORDER_INT32: return scan_as(ORDER_INT32, values, indices, count);
    case ORDER_INT64: return scan_as(ORDER_INT64, values, indices, count);
    case ORDER_FLOAT: return scan_as(ORDER_FLOAT, values, indices, count);
    case ORDER_DOUBLE: return scan_as(ORDER_DOUBLE, values, indices, count);
    case ORDER_BYTES: return scan_as(ORDER_BYTES, values, indices, count);
    default: return scan_as(ORDER_SIGNED_BYTES, values, indices, count);
    }
}

void bounds_clear(Bounds *bounds) {
    buffer_free(&bounds->min);
    buffer_free(&bounds->max);
    bounds_reset(bounds);
}

static MUST_USE Status replace(Buffer *bound, Str value, Error *err) {
    bound->size = 0;
    return buffer_append(bound, value.data, value.size, err);
}

static MUST_USE Status widen(Bounds *bounds, const Leaf *leaf, Str min, Str max, Error *err) {
    if (!bounds->present || bounds_compare(leaf, min, buffer_str(&bounds->min)) < 0)
        TRY(replace(&bounds->min, min, err));
    if (!bounds->present || bounds_compare(leaf, max, buffer_str(&bounds->max)) > 0)
        TRY(replace(&bounds->max, max, err));
    bounds->present = true;
    return SINTER_OK;
}

Status bounds_merge(Bounds *bounds, const Leaf *leaf, const Bounds *other, Error *err) {
    bounds->nan_count += other->nan_count;
    return other->present ? widen(bounds, leaf, buffer_str(&other->min), buffer_str(&other->max), err)
                          : SINTER_OK;
}

// Looking for two indices is several times quicker than looking up every value.
static bool has_dictionary_extremes(BoundsFinder *finder, const LeafBatch *batch) {
    if (batch->values.count > batch->value_count)
        return false;
    if (!finder->has_dictionary || finder->dictionary_id != batch->dictionary_id) {
        finder->of_dictionary = find_extremes(finder->leaf, &batch->values, NULL, batch->values.count);
        finder->dictionary_id = batch->dictionary_id;
        finder->has_dictionary = true;
    }
    const Extremes *known = &finder->of_dictionary;
    return known->nan_count == 0 &&
           finder->kernels->has_index(batch->indices, batch->value_count, known->min_index) &&
           finder->kernels->has_index(batch->indices, batch->value_count, known->max_index);
}

Status bounds_add_batch(Bounds *bounds, BoundsFinder *finder, const LeafBatch *batch, Error *err) {
    const Leaf *leaf = finder->leaf;
    const Values *values = &batch->values;
    if (batch->value_count == 0)
        return SINTER_OK;
    bool is_settled = batch->indices && has_dictionary_extremes(finder, batch);
    if (!is_settled && (leaf->physical == PHYSICAL_INT32 || leaf->physical == PHYSICAL_INT64)) {
        IntegerRange range = (leaf->width == 4 ? finder->kernels->range_32 : finder->kernels->range_64)(
            values->data, batch->indices, batch->value_count);
        return widen(bounds, leaf, (Str){(const uint8_t *)&range.min, leaf->width},
                     (Str){(const uint8_t *)&range.max, leaf->width}, err);
    }
    if (!batch->indices && leaf->physical == PHYSICAL_BOOLEAN) {
        uint8_t min = !memchr(values->data, 0, batch->value_count);
        uint8_t max = finder->kernels->max_level(values->data, batch->value_count);
        return widen(bounds, leaf, (Str){&min, 1}, (Str){&max, 1}, err);
    }
    Extremes found =
        is_settled ? finder->of_dictionary : find_extremes(leaf, values, batch->indices, batch->value_count);
    bounds->nan_count += (int64_t)found.nan_count;
    if (!found.present)
        return SINTER_OK;
    return widen(bounds, leaf, values_at(values, found.min_index), values_at(values, found.max_index), err);
}

static bool continues_character(const Leaf *leaf, uint8_t byte) {
    return leaf->field->type.kind == TYPE_STRING && (byte & 0xc0) == 0x80;
}

Str bounds_shorten_lower(const Leaf *leaf, Str min, BoundLimit limit) {
    if (leaf->physical != PHYSICAL_BYTE_ARRAY || min.size <= MIN(limit.bytes, limit.characters))
        return min;
    size_t kept = 0;
    for (size_t at = 0, characters = 0; at <= MIN(min.size, limit.bytes); at++)
        if (at == min.size || !continues_character(leaf, min.data[at])) {
            kept = at;
            if (characters++ == limit.characters)
                break;
        }
    return (Str){min.data, kept};
}

// Replaces the last character of `text` with the next one. Returns the new size, or 0 if there is none.
static size_t step_character(uint8_t *text, size_t start, size_t size) {
    gunichar last = g_utf8_get_char_validated((const char *)text + start, (gssize)(size - start));
    if (size - start == 1 && text[start] == 0)
        last = 0; // which GLib takes for the end
    if (last >= 0x10ffff)
        return 0;
    return start + (size_t)g_unichar_to_utf8(last == 0xd7ff ? 0xe000 : last + 1, (char *)text + start);
}

Str bounds_shorten_upper(const Leaf *leaf, Str max, BoundLimit limit, uint8_t *scratch) {
    size_t size = bounds_shorten_lower(leaf, max, limit).size;
    if (size == max.size)
        return max;
    memcpy(scratch, max.data, size);
    while (size) {
        size_t start = size - 1;
        while (start && continues_character(leaf, scratch[start]))
            start--;
        size_t stepped = leaf->field->type.kind == TYPE_STRING ? step_character(scratch, start, size)
                         : ++scratch[start]                    ? size
                                                               : 0;
        if (stepped)
            return (Str){scratch, stepped};
        size = start;
    }
    return (Str){0};
}
