// format/filter.h: the conditions of --where, parsed and bound to a schema. A Filter does not change once
// made; any thread may call.
//
// The language is SQL's: = == != <> < <= > >=, [NOT] IN, [NOT] BETWEEN, IS [NOT] NULL, IS [NOT] NAN,
// IS [NOT] TRUE or FALSE, [NOT] LIKE 'prefix%', AND, OR, NOT and parentheses, between a column and literals.
// A comparison of a null value is neither true nor false. As in Spark, NaN is greater than every number,
// -0 equals +0, and a date compared with a timestamp is its midnight.
#pragma once
#include "format/value.h"

enum { FILTER_MAX_DEPTH = 100, FILTER_MAX_BYTES = 1 << 20 };

// format/filter_node.h
typedef struct FilterNode FilterNode;
typedef struct FilterTest FilterTest;

typedef struct {
    const FilterNode *root;
    const FilterTest *tests;
    size_t test_count;
    // The distinct columns that it reads. Each is primitive, and in no list or map.
    const SchemaColumn *const *columns;
    const int32_t *field_ids; // of the same
    size_t column_count;
} Filter;

// Borrows `schema`. Bad text is SINTER_INVALID, with a message that points at the place.
MUST_USE Status filter_parse(Arena *arena, const Schema *schema, const char *text, const Filter **out,
                             Error *err);

// Whether the condition is true of a row, given its value for each of the filter's `columns`.
bool filter_matches(const Filter *filter, const Value *values);
