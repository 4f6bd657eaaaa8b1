// format/filter_node.h: a parsed condition. Every NOT has been pushed down into the tests, so a condition is
// true exactly when enough of its tests are, and SQL's third truth value needs no place here.
#pragma once
#include "format/filter.h"
#include "format/value_set.h"

// Asks whether one column's value is in a set.
struct FilterTest {
    size_t column; // an index into the filter's `columns`
    ValueSet values;
    bool passes_null;
};

typedef enum { FILTER_TEST, FILTER_ALL, FILTER_ANY } FilterNodeKind;

struct FilterNode {
    FilterNodeKind kind;
    size_t test; // an index into the filter's `tests`
    VEC(const FilterNode *) children;
};

// Whether the filter holds, given a way to tell if each of its tests does.
static inline bool filter_node_holds(const FilterNode *node, bool (*passes)(const void *subject, size_t test),
                                     const void *subject) {
    if (node->kind == FILTER_TEST)
        return passes(subject, node->test);
    bool decisive = node->kind == FILTER_ANY;
    for (size_t i = 0; i < node->children.count; i++)
        if (filter_node_holds(node->children.items[i], passes, subject) == decisive)
            return decisive;
    return !decisive;
}
