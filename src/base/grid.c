#include "base/grid.h"

#include "base/display.h"

// A wider cell pushes its own row out of line, instead of having every other row padded to match.
enum { MAX_PADDED_WIDTH = 120, GAP_WIDTH = 2 };

typedef struct {
    size_t width;
    bool align_right;
} Column;

typedef struct {
    size_t end, width; // `end` is an offset in the grid's text
} GridCell;

struct Grid {
    GArray *columns, *cells;
    GString *text;
    bool started;
};

Grid *grid_new(void) {
    Grid *grid = g_new(Grid, 1);
    *grid = (Grid){g_array_new(FALSE, FALSE, sizeof(Column)), g_array_new(FALSE, FALSE, sizeof(GridCell)),
                   g_string_new(NULL)};
    return grid;
}

void grid_free(Grid *grid) {
    if (!grid)
        return;
    g_array_unref(grid->columns);
    g_array_unref(grid->cells);
    g_string_free(grid->text, TRUE);
    g_free(grid);
}

void grid_add_column(Grid *grid, const char *title, bool align_right) {
    Column column = {.align_right = align_right};
    g_array_append_val(grid->columns, column);
    grid_add_cell(grid, str_of(title));
}

void grid_add_cell(Grid *grid, Str text) {
    Column *column = &g_array_index(grid->columns, Column, grid->cells->len % grid->columns->len);
    size_t width = display_escape(grid->text, text);
    GridCell cell = {grid->text->len, width};
    g_array_append_val(grid->cells, cell);
    column->width = MAX(column->width, MIN(width, MAX_PADDED_WIDTH));
}

size_t grid_pending_bytes(const Grid *grid) {
    return grid->text->len + grid->cells->len * sizeof(GridCell);
}

static void repeat(GString *out, char c, size_t count) {
    size_t start = out->len;
    g_string_set_size(out, start + count);
    memset(out->str + start, c, count);
}

static void append_row(const Grid *grid, size_t first_cell, GString *out) {
    size_t start = first_cell ? g_array_index(grid->cells, GridCell, first_cell - 1).end : 0;
    size_t spaces = 0; // held back until text follows, so that no line ends in padding
    for (size_t i = 0; i < grid->columns->len; i++) {
        Column column = g_array_index(grid->columns, Column, i);
        GridCell cell = g_array_index(grid->cells, GridCell, first_cell + i);
        size_t padding = column.width - MIN(cell.width, column.width);
        spaces += column.align_right ? padding : 0;
        if (cell.end > start) {
            repeat(out, ' ', spaces);
            g_string_append_len(out, grid->text->str + start, (gssize)(cell.end - start));
            spaces = 0;
        }
        spaces += (column.align_right ? 0 : padding) + GAP_WIDTH;
        start = cell.end;
    }
    g_string_append_c(out, '\n');
}

static void append_rule(const Grid *grid, GString *out) {
    for (size_t i = 0; i < grid->columns->len; i++) {
        repeat(out, ' ', i ? GAP_WIDTH : 0);
        repeat(out, '-', g_array_index(grid->columns, Column, i).width);
    }
    g_string_append_c(out, '\n');
}

void grid_flush(Grid *grid, GString *out) {
    for (size_t first = 0; first < grid->cells->len; first += grid->columns->len) {
        append_row(grid, first, out);
        if (!grid->started)
            append_rule(grid, out);
        grid->started = true;
    }
    g_array_set_size(grid->cells, 0);
    g_string_truncate(grid->text, 0);
}
