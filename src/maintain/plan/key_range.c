#include "maintain/plan/key_range.h"

#include <math.h>

RangeKeys range_keys_of(const SortOrder *order, const Schema *schema) {
    RangeKeys keys = {order->fields, MIN(order->field_count, RANGE_MOST_KEYS)};
    for (size_t i = 0; i < keys.count; i++) {
        const SortField *field = &order->fields[i];
        keys.source_ids[i] = field->source_id;
        keys.source_types[i] = schema_find_id(schema, field->source_id)->field->type;
        keys.types[i] = transform_result_type(&field->transform, &keys.source_types[i]);
    }
    return keys;
}

static KeySpan span_of_one(Value value) {
    return (KeySpan){value, value, .is_bounded = !value.is_null, .is_all_null = value.is_null};
}

KeySpan key_span_of(const RangeKeys *keys, size_t key, const PartitionSpec *spec, const DataFile *file) {
    const SortField *field = &keys->fields[key];
    const Transform *transform = &field->transform;
    const Type *source = &keys->source_types[key];
    for (size_t i = 0; i < spec->field_count; i++)
        if (spec->fields[i].source_id == field->source_id &&
            transform_equal(&spec->fields[i].transform, transform))
            return span_of_one(file->partition[i]);
    const ColumnMetrics *metrics = data_file_column(file, field->source_id);
    if (transform->kind == TRANSFORM_VOID || (metrics && metrics->null_count == file->metrics.record_count))
        return span_of_one((Value){.is_null = true});
    Value lower, upper;
    if (!metrics || !value_from_bytes(source, metrics->lower_bound, &lower) ||
        !value_from_bytes(source, metrics->upper_bound, &upper) ||
        (transform->kind == TRANSFORM_BUCKET && value_compare(source, &lower, &upper) != 0))
        return (KeySpan){0};
    KeySpan span = {transform_apply(transform, source, &lower), transform_apply(transform, source, &upper),
                    .has_null = metrics->null_count > 0,
                    .has_nan = value_member(source) == VALUE_REAL && metrics->nan_count > 0};
    span.is_bounded = value_compare(&keys->types[key], &span.least, &span.greatest) <= 0;
    return span;
}

typedef enum { BEFORE_ALL, NULLS_BEFORE, AT_VALUE, NULLS_AFTER, AFTER_ALL } Zone;

static Zone side_of(const SortField *field, const KeySpan *span, RangeSide side, const Value **value) {
    static const Value NOT_A_NUMBER = {.real = NAN};
    bool is_end = side == RANGE_END;
    *value = is_end == field->descending ? &span->least : span->has_nan ? &NOT_A_NUMBER : &span->greatest;
    if (!span->is_bounded && !span->is_all_null)
        return is_end ? AFTER_ALL : BEFORE_ALL;
    if (span->is_all_null || (span->has_null && field->nulls_first != is_end))
        return field->nulls_first ? NULLS_BEFORE : NULLS_AFTER;
    return AT_VALUE;
}

int key_range_compare(const RangeKeys *keys, const KeySpan *a, RangeSide a_side, const KeySpan *b,
                      RangeSide b_side) {
    for (size_t i = 0; i < keys->count; i++) {
        const Value *x, *y;
        Zone x_zone = side_of(&keys->fields[i], &a[i], a_side, &x),
             y_zone = side_of(&keys->fields[i], &b[i], b_side, &y);
        if (x_zone != y_zone)
            return x_zone < y_zone ? -1 : 1;
        int order = x_zone == AT_VALUE ? value_compare(&keys->types[i], x, y) : 0;
        if (order)
            return (order < 0) != keys->fields[i].descending ? -1 : 1;
    }
    return 0;
}

bool key_spans_are_one_value(const Type *type, const KeySpan *a, const KeySpan *b) {
    if (a->is_all_null || b->is_all_null)
        return a->is_all_null && b->is_all_null;
    return a->is_bounded && b->is_bounded && value_compare(type, &a->least, &b->greatest) == 0 &&
           value_compare(type, &b->least, &a->greatest) == 0;
}

double key_value_place(const Type *type, const Value *value, size_t shared_bytes) {
    switch (value_member(type)) {
    case VALUE_INTEGER: return (double)value->integer;
    case VALUE_REAL: return value->real;
    case VALUE_UNSCALED: return (double)value->unscaled;
    default: break;
    }
    uint64_t place = 0;
    for (size_t i = shared_bytes; i < shared_bytes + sizeof place; i++)
        place = place << 8 | (i < value->bytes.size ? value->bytes.data[i] : 0);
    return (double)place;
}
