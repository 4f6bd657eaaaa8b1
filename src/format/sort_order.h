// format/sort_order.h: how rows are to be arranged. No I/O or shared state; any thread may call.
#pragma once
#include "format/transform.h"

typedef struct {
    int32_t source_id; // a primitive field outside any list or map, which the transform accepts
    Transform transform;
    bool descending, nulls_first;
} SortField;

typedef enum { CURVE_NONE, CURVE_Z, CURVE_HILBERT } Curve;

enum { CURVE_MOST_FIELDS = 16 };

typedef struct {
    int32_t id; // among the table's orders; 0 if it is none of them, as with every curve
    const SortField *fields;
    size_t field_count;
    Curve curve; // without one, by the first field, then the second, and so on
} SortOrder;
