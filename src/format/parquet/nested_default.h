// format/parquet/nested_default.h: the default of a struct, list or map, as one leaf beneath it sees it.
// Immutable once built; any thread may read it.
#pragma once
#include "format/parquet/batch.h"

// The levels and values that the leaf has wherever the default applies.
typedef struct {
    VEC(uint8_t) def, rep; // the first `rep` is that of the place being filled
    Values values;
} NestedDefault;

// `node` has the default, and `leaf` lies beneath it.
MUST_USE Status nested_default_build(Arena *arena, const LayoutNode *node, const Leaf *leaf,
                                     const NestedDefault **out, Error *err);

// Puts the default in place of each of the batch's definition levels that is `marker`. The batch then has
// indices into `fill->values`, and borrows `storage`.
MUST_USE Status nested_default_apply(const NestedDefault *fill, const Leaf *leaf, uint8_t marker,
                                     Buffer *storage, LeafBatch *batch, Error *err);
