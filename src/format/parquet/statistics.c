#include "format/parquet/statistics.h"

enum { LONGEST_BOUND_BYTES = 64 };
enum { BOUNDARY_UNORDERED, BOUNDARY_ASCENDING, BOUNDARY_DESCENDING };

typedef struct {
    Str min, max;
    uint8_t scratch[LONGEST_BOUND_BYTES + BUFFER_SLACK_BYTES];
} StoredBounds;

static bool is_zero(const Leaf *leaf, Str value) {
    if (leaf->physical == PHYSICAL_FLOAT)
        return load_u32(value.data) << 1 == 0;
    return leaf->physical == PHYSICAL_DOUBLE && load_u64(value.data) << 1 == 0;
}

static void store_bounds(const Leaf *leaf, const Bounds *bounds, StoredBounds *out) {
    static const uint8_t zeros[16] = {[7] = 0x80}; // -0 ends at the eighth byte, and +0 follows
    const BoundLimit limit = {LONGEST_BOUND_BYTES, SIZE_MAX};
    out->min = bounds_shorten_lower(leaf, buffer_str(&bounds->min), limit);
    out->max = bounds_shorten_upper(leaf, buffer_str(&bounds->max), limit, out->scratch);
    if (!out->max.data)
        out->max = buffer_str(&bounds->max);
    if (is_zero(leaf, out->min))
        out->min.data = zeros + 8 - leaf->width;
    if (is_zero(leaf, out->max))
        out->max.data = zeros + 8;
}

void statistics_write(ThriftWriter *out, int id, const Leaf *leaf, const Bounds *bounds, int64_t null_count) {
    thrift_begin(out, id);
    thrift_put_i64(out, 3, null_count);
    // Engines that sort NaN last would skip it by bounds that leave it out. Shapes have no order.
    if (bounds->present && bounds->nan_count == 0 && !type_is_spatial(&leaf->field->type)) {
        StoredBounds stored;
        store_bounds(leaf, bounds, &stored);
        thrift_put_binary(out, 5, stored.max);
        thrift_put_binary(out, 6, stored.min);
        thrift_put_bool(out, 7, stored.max.data != stored.scratch);
        thrift_put_bool(out, 8, stored.min.size == bounds->min.size);
    }
    if (leaf->physical == PHYSICAL_FLOAT || leaf->physical == PHYSICAL_DOUBLE)
        thrift_put_i64(out, 9, bounds->nan_count);
    thrift_end(out);
}

ColumnIndex column_index_make(Budget *budget) {
    Buffer empty = {.budget = budget};
    return (ColumnIndex){0, empty, empty, empty, empty, bounds_make(budget)};
}

void column_index_clear(ColumnIndex *index) {
    buffer_free(&index->null_pages);
    buffer_free(&index->mins);
    buffer_free(&index->maxes);
    buffer_free(&index->null_counts);
    bounds_clear(&index->last);
}

void column_index_reset(ColumnIndex *index) {
    index->page_count = index->null_pages.size = index->mins.size = index->maxes.size =
        index->null_counts.size = 0;
    index->rises = index->falls = index->is_unordered = false;
    bounds_reset(&index->last);
}

static MUST_USE Status follow(ColumnIndex *index, const Leaf *leaf, Buffer *last, Str next, Error *err) {
    int order = index->last.present ? bounds_compare(leaf, buffer_str(last), next) : 0;
    index->rises |= order < 0;
    index->falls |= order > 0;
    last->size = 0;
    return buffer_append(last, next.data, next.size, err);
}

Status column_index_add(ColumnIndex *index, const Leaf *leaf, const Bounds *page, int64_t null_count,
                        Error *err) {
    StoredBounds stored = {0};
    if (page->present) {
        store_bounds(leaf, page, &stored);
        TRY(follow(index, leaf, &index->last.min, stored.min, err));
        TRY(follow(index, leaf, &index->last.max, stored.max, err));
        index->last.present = true;
    }
    index->is_unordered |= page->nan_count > 0 || type_is_spatial(&leaf->field->type);
    index->page_count++;
    ThriftWriter items = {.out = &index->null_pages, .err = err};
    thrift_put_bool(&items, THRIFT_ITEM, !page->present);
    items.out = &index->mins;
    thrift_put_binary(&items, THRIFT_ITEM, stored.min);
    items.out = &index->maxes;
    thrift_put_binary(&items, THRIFT_ITEM, stored.max);
    items.out = &index->null_counts;
    thrift_put_i64(&items, THRIFT_ITEM, null_count);
    return items.status;
}

static void put_items(ThriftWriter *out, int id, ThriftType type, size_t count, const Buffer *items) {
    thrift_put_list(out, id, type, count);
    thrift_put_encoded(out, buffer_str(items));
}

Status column_index_write(const ColumnIndex *index, Buffer *out, Error *err) {
    if (index->is_unordered)
        return SINTER_OK;
    ThriftWriter writer = {.out = out, .err = err};
    thrift_begin(&writer, THRIFT_ITEM);
    put_items(&writer, 1, THRIFT_TRUE, index->page_count, &index->null_pages);
    put_items(&writer, 2, THRIFT_BINARY, index->page_count, &index->mins);
    put_items(&writer, 3, THRIFT_BINARY, index->page_count, &index->maxes);
    thrift_put_i32(&writer, 4,
                   !index->falls   ? BOUNDARY_ASCENDING
                   : !index->rises ? BOUNDARY_DESCENDING
                                   : BOUNDARY_UNORDERED);
    put_items(&writer, 5, THRIFT_I64, index->page_count, &index->null_counts);
    thrift_end(&writer);
    return writer.status;
}
