// Tests rows against a filter.
#include "format/filter_node.h"

typedef struct {
    const FilterTest *tests;
    const Value *values;
} Row;

static bool row_passes(const void *subject, size_t index) {
    const Row *row = subject;
    const FilterTest *test = &row->tests[index];
    const Value *value = &row->values[test->column];
    return value->is_null ? test->passes_null : value_set_meets(&test->values, span_of(*value, *value));
}

bool filter_matches(const Filter *filter, const Value *values) {
    return filter_node_holds(filter->root, row_passes, &(Row){filter->tests, values});
}
