// table/row_index.h: a sorted group's row map turned round, so that translating a few rows takes a few reads
// instead of a pass over the whole map. It is on disk, at eight bytes a row. One thread at a time.
#pragma once
#include "base/spill.h"
#include "table/row_map.h"

typedef struct RowIndex RowIndex;

// Appends to `spill`, which any number of indexes may share. Borrows that and the map.
MUST_USE Status row_index_new(Context *context, Arena *arena, const RowMap *map, Spill *spill,
                              const RowIndex **out, Error *err);
// As row_map_translate.
MUST_USE Status row_index_translate(const RowIndex *index, const PositionSet *const *by_input,
                                    PositionSet *by_output, Error *err);
