#include "cli/render_fields.h"

#include "base/display.h"
#include "base/grid.h"

// One of whole days is a setting, which people gave in days.
static const char *duration_text(Arena *arena, int64_t duration_ms) {
    const int64_t day_ms = 86400 * 1000LL;
    return duration_ms && duration_ms % day_ms == 0 ? display_counted(arena, duration_ms / day_ms, "day")
                                                    : display_duration(arena, duration_ms);
}

// Not yet escaped.
static const char *value_text(Arena *arena, ResultType type, const json_t *value) {
    if (!value || json_is_null(value))
        return "";
    switch (type) {
    case RESULT_FLAG: return json_is_true(value) ? "yes" : "no";
    case RESULT_COUNT: return display_count(arena, json_integer_value(value));
    case RESULT_BYTES: return display_size(arena, json_integer_value(value));
    case RESULT_DURATION_MS: return duration_text(arena, json_integer_value(value));
    case RESULT_NUMBER: return arena_printf(arena, "%.1f", json_number_value(value));
    case RESULT_SHARE: return arena_printf(arena, "%.0f%%", json_number_value(value) * 100);
    case RESULT_NAMES: {
        g_autoptr(GString) names = g_string_new(NULL);
        for (size_t i = 0; i < json_array_size(value); i++)
            g_string_append_printf(names, "%s%s", i ? ", " : "", json_string_value(json_array_get(value, i)));
        return arena_strdup(arena, names->str);
    }
    default:
        return json_is_string(value) ? json_string_value(value)
                                     : arena_defer(arena, json_dumps(value, JSON_ENCODE_ANY), free);
    }
}

const char *render_value(Arena *arena, ResultType type, const json_t *value) {
    g_autoptr(GString) text = g_string_new(NULL);
    display_escape(text, str_of(value_text(arena, type, value)));
    return arena_strdup(arena, text->str);
}

static bool is_simple(const ResultField *field) {
    return field->type < RESULT_MAP;
}

static bool is_blank_column(const json_t *list, const char *name) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!json_is_null(json_object_get(json_array_get(list, i), name)))
            return false;
    return true;
}

void render_list(GString *out, const ResultField *fields, const json_t *list, size_t limit) {
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(Grid) grid = grid_new();
    VEC(const ResultField *) shown = {0};
    for (const ResultField *field = fields; field->name; field++)
        if (field->title && is_simple(field) && !is_blank_column(list, field->name)) {
            VEC_PUSH(arena, &shown, field);
            grid_add_column(grid, field->title, field->type >= RESULT_INTEGER && field->type <= RESULT_SHARE);
        }
    for (size_t row = 0; row < MIN(json_array_size(list), limit); row++) {
        for (size_t i = 0; i < shown.count; i++) {
            const json_t *value = json_object_get(json_array_get(list, row), shown.items[i]->name);
            grid_add_cell(grid, str_of(value_text(scratch, shown.items[i]->type, value)));
        }
        arena_reset(scratch);
    }
    grid_flush(grid, out);
}

static void render_map(GString *out, Arena *arena, const char *title, const json_t *map) {
    g_autoptr(Grid) grid = grid_new();
    grid_add_column(grid, title, false);
    grid_add_column(grid, "value", false);
    const char *key;
    const json_t *value;
    json_object_foreach((json_t *)map, key, value) {
        grid_add_cell(grid, str_of(key));
        grid_add_cell(grid, str_of(value_text(arena, RESULT_TEXT, value)));
    }
    grid_flush(grid, out);
}

void render_object(GString *out, Arena *arena, const ResultField *fields, const json_t *object) {
    int width = 0;
    for (const ResultField *field = fields; field->name; field++)
        if (field->title && is_simple(field))
            width = MAX(width, (int)strlen(field->title));
    for (const ResultField *field = fields; field->name; field++) {
        const json_t *value = json_object_get(object, field->name);
        if (!field->title)
            continue;
        const char *text = is_simple(field) ? render_value(arena, field->type, value) : "";
        if (*text) {
            g_string_append_printf(out, "%-*s  %s\n", width, field->title, text);
        } else if (field->type == RESULT_LIST && json_array_size(value)) {
            g_string_append_c(out, '\n');
            render_list(out, field->fields, value, SIZE_MAX);
        } else if (field->type == RESULT_OBJECT && json_is_object(value)) {
            g_string_append_c(out, '\n');
            render_object(out, arena, field->fields, value);
        } else if (field->type == RESULT_MAP && json_object_size(value)) {
            g_string_append_c(out, '\n');
            render_map(out, arena, field->title, value);
        }
    }
}
