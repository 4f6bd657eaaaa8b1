// base/grid.h: text in aligned columns under a header. A Grid belongs to one thread at a time.
#pragma once
#include "base/base.h"

typedef struct Grid Grid;

Grid *grid_new(void);
void grid_free(Grid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grid, grid_free)

// All the columns come first, then the cells, row by row. Both are copied and escaped.
void grid_add_column(Grid *grid, const char *title, bool align_right);
void grid_add_cell(Grid *grid, Str text);
size_t grid_pending_bytes(const Grid *grid);
// Appends the rows added since the last call, after the header if this is the first. Columns never narrow,
// so a long listing can be written in parts.
void grid_flush(Grid *grid, GString *out);
