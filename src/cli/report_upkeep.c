// The commands that look after many tables: health, plan, policy, maintain and cancel.
#include "base/grid.h"
#include "cli/report.h"

enum { BAR_WIDTH = 30 };

static Report item_of(Report r, const json_t *list, size_t index) {
    return (Report){r.out, r.arena, json_array_get(list, index)};
}

void say_failures(Report r, const json_t *tables) {
    for (size_t i = 0; i < json_array_size(tables); i++)
        if (*text(item_of(r, tables, i), "error"))
            SAY(r, "%s failed: %s\n", text(item_of(r, tables, i), "table"),
                text(item_of(r, tables, i), "error"));
}

static void say_tables(Report r, const Operation *operation) {
    if (json_array_size(r.result))
        render_list(r.out, operation->result.fields, r.result, SIZE_MAX);
    else
        SAY(r, "No tables.\n");
    say_failures(r, r.result);
}

static void say_histogram(Report r) {
    const json_t *classes = json_object_get(r.result, "size_histogram");
    g_autoptr(Grid) grid = grid_new();
    grid_add_column(grid, "file size", false);
    grid_add_column(grid, "files", true);
    grid_add_column(grid, "total", true);
    grid_add_column(grid, "", false);
    for (size_t i = 0; i < json_array_size(classes); i++) {
        Report size_class = item_of(r, classes, i);
        int64_t width =
            (number(size_class, "files") * BAR_WIDTH + number(r, "data_files") - 1) / number(r, "data_files");
        g_autofree char *bar = g_strnfill((gsize)width, '#');
        bool is_last = i + 1 == json_array_size(classes);
        grid_add_cell(grid, str_of(arena_printf(r.arena, is_last ? "from %s" : "under %s",
                                                size(size_class, is_last ? "from_bytes" : "below_bytes"))));
        grid_add_cell(grid, str_of(display_count(r.arena, number(size_class, "files"))));
        grid_add_cell(grid, str_of(size(size_class, "bytes")));
        grid_add_cell(grid, str_of(bar));
    }
    SAY(r, "\n");
    grid_flush(grid, r.out);
}

void say_health(Report r) {
    if (json_is_array(r.result)) {
        say_tables(r, &HEALTH_OPERATION);
        return;
    }
    render_object(r.out, r.arena, HEALTH_OPERATION.result.fields, r.result);
    if (number(r, "data_files"))
        say_histogram(r);
}

void say_plan(Report r) {
    if (json_is_array(r.result)) {
        say_tables(r, &PLAN_OPERATION);
        return;
    }
    SAY(r, "%s is %s. ", text(r, "table"),
        strcmp(text(r, "mode"), "elsewhere") == 0 ? "maintained elsewhere" : text(r, "mode"));
    if (*text(r, "next"))
        SAY(r, "A round would run %s now.\n\n", text(r, "next"));
    else
        SAY(r, "A round would do nothing now.\n\n");
    render_list(r.out, fields_of(PLAN_OPERATION.result.fields, "operations"),
                json_object_get(r.result, "operations"), SIZE_MAX);
}

static void say_changes(Report table, bool is_dry) {
    const json_t *settings = json_object_get(table.result, "settings");
    SAY(table, "%s %s", flag(table, "changed") ? is_dry ? "Would change" : "Changed" : "No change to",
        text(table, "table"));
    for (size_t i = 0; i < json_array_size(settings); i++)
        SAY(table, "%s %s=%s", i ? "," : ":", text(item_of(table, settings, i), "key"),
            text(item_of(table, settings, i), "value"));
    SAY(table, "\n");
}

void say_policy(Report r) {
    const json_t *tables = json_object_get(r.result, "tables");
    bool shows = strcmp(text(r, "action"), "show") == 0;
    for (size_t i = 0; i < json_array_size(tables); i++) {
        Report table = item_of(r, tables, i);
        if (flag(table, "ok") && !shows)
            say_changes(table, flag(r, "dry_run"));
        if (!flag(table, "ok") || !shows)
            continue;
        SAY(r, "%s%s\n\n", i ? "\n" : "", text(table, "table"));
        render_list(r.out, fields_of(fields_of(POLICY_OPERATION.result.fields, "tables"), "settings"),
                    json_object_get(table.result, "settings"), SIZE_MAX);
    }
    say_failures(r, tables);
    SAY(r, "%s", flag(r, "dry_run") && !shows ? DRY_RUN_NOTE : "");
}

static const char *describe_no_runs(Report table) {
    const char *status = text(table, "status");
    if (strcmp(status, "skipped") == 0)
        return arena_printf(table.arena, "its mode is %s", text(table, "mode"));
    return strcmp(status, "idle") == 0   ? "nothing is due"
           : strcmp(status, "busy") == 0 ? "another run is at work on it"
                                         : "";
}

static void add_line(Grid *grid, Report table, const json_t *run) {
    const json_t *cells[] = {json_object_get(table.result, "table"), json_object_get(run, "operation"),
                             json_object_get(run ?: table.result, "status")};
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        grid_add_cell(grid, str_of(json_string_value(cells[i]) ?: ""));
    grid_add_cell(grid, str_of(run ? display_duration(table.arena, json_number_at(run, "duration_ms")) : ""));
    grid_add_cell(grid, str_of(!run                           ? describe_no_runs(table)
                               : json_text_at(run, "message") ? ""
                                                              : json_text_at(run, "summary")));
}

void say_maintain(Report r) {
    static const char *const TITLES[] = {"table", "operation", "status", "took", "outcome"};
    const json_t *tables = json_object_get(r.result, "tables");
    g_autoptr(Grid) grid = grid_new();
    for (size_t i = 0; i < G_N_ELEMENTS(TITLES); i++)
        grid_add_column(grid, TITLES[i], strcmp(TITLES[i], "took") == 0);
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *runs = json_object_get(json_array_get(tables, i), "runs");
        for (size_t j = 0; j < MAX(json_array_size(runs), 1); j++)
            add_line(grid, item_of(r, tables, i), json_array_get(runs, j));
    }
    if (json_array_size(tables))
        grid_flush(grid, r.out);
    else
        SAY(r, "No tables.\n");
    say_failures(r, tables);
    SAY(r, "%s", flag(r, "stopped_early") ? "Stopped early. The next run takes up what is still due.\n" : "");
    say_if_dry(r);
}

void say_cancel(Report r) {
    Report run = {r.out, r.arena, json_object_get(r.result, "run")};
    SAY(r, "Run %s (%s of %s) ", render_value(r.arena, RESULT_INTEGER, json_object_get(run.result, "id")),
        text(run, "operation"), text(run, "table"));
    if (!flag(r, "was_running"))
        SAY(r, "had ended already: %s.\n", text(run, "status"));
    else if (flag(r, "dry_run"))
        SAY(r, "would be cancelled.\n" DRY_RUN_NOTE);
    else if (strcmp(text(run, "status"), "running") == 0)
        SAY(r, "has been asked to stop, and is still finishing.\n");
    else
        SAY(r, "has ended: %s.\n", text(run, "status"));
}
