#include "api/archive.h"
#include "cli/report.h"

static Report item_of(Report r, const char *list, size_t index) {
    return (Report){r.out, r.arena, json_array_get(json_object_get(r.result, list), index)};
}

static size_t length_of(Report r, const char *list) {
    return json_array_size(json_object_get(r.result, list));
}

static void say_findings(Report r, const char *list, const char *word) {
    for (size_t i = 0; i < length_of(r, list); i++) {
        Report finding = item_of(r, list, i);
        const char *table = text(finding, "table");
        SAY(r, "%s: %s%s%s\n", word, table, *table ? ": " : "", text(finding, "message"));
    }
}

void say_archive_check(Report r) {
    say_findings(r, "problems", "Problem");
    say_findings(r, "warnings", "Warning");
    if (flag(r, "ok"))
        SAY(r, "The job %s can run, on %s.\n", text(r, "job"),
            display_counted(r.arena, (int64_t)length_of(r, "tables"), "table"));
    else
        SAY(r, "The job %s has %s.\n", text(r, "job"),
            display_counted(r.arena, (int64_t)length_of(r, "problems"), "problem"));
}

static void say_execution(Report r) {
    const char *name;
    json_t *value;
    SAY(r, "Execution %" G_GINT64_FORMAT " of %s%s", number(r, "execution"), text(r, "job"),
        flag(r, "resumed") ? ", resumed" : "");
    json_object_foreach(json_object_get(r.result, "variables"), name, value) {
        display_escape(g_string_append(r.out, ", with "), str_of(name));
        SAY(r, " = %s", render_value(r.arena, RESULT_TEXT, value));
    }
    SAY(r, ".\n");
}

static void say_statements(Report r, const char *list, const char *where) {
    for (size_t i = 0; i < length_of(r, list); i++)
        SAY(r, "%s    %s;\n", i ? "" : where, render_value(r.arena, RESULT_TEXT, item_of(r, list, i).result));
}

void say_archive_preview(Report r) {
    say_execution(r);
    for (size_t i = 0; i < length_of(r, "tables"); i++) {
        Report table = item_of(r, "tables", i);
        SAY(r, "\n%s: %s of %s would go to %s%s.\n", text(table, "table"),
            display_count(r.arena, number(table, "rows")), counted(table, "total_rows", "row"),
            text(table, "target"), flag(table, "creates_target") ? ", which would be made" : "");
        if (length_of(table, "columns_added"))
            SAY(r, "  It would be given %s.\n",
                render_value(r.arena, RESULT_NAMES, json_object_get(table.result, "columns_added")));
        say_statements(table, "source_sql", "  At the source:\n");
        say_statements(table, "target_sql", "  At the target:\n");
    }
    SAY(r, "%s", length_of(r, "warnings") ? "\n" : "");
    say_findings(r, "warnings", "Warning");
}

static void say_differing(Report r, const char *what) {
    enum { MOST_SHOWN = 5 };
    for (size_t i = 0; i < length_of(r, "tables"); i++) {
        Report table = item_of(r, "tables", i);
        if (!number(table, "rows_differing"))
            continue;
        SAY(r, "%s: %s %s:", text(table, "table"), counted(table, "rows_differing", "row"), what);
        for (size_t j = 0; j < MIN(length_of(table, "differing_keys"), MOST_SHOWN); j++)
            SAY(r, "%s %s", j ? ";" : "",
                render_value(r.arena, RESULT_TEXT, item_of(table, "differing_keys", j).result));
        SAY(r, "%s\n", number(table, "rows_differing") > MOST_SHOWN ? "; and more" : "");
    }
}

void say_archive_run(Report r) {
    say_execution(r);
    if (flag(r, "dry_run")) {
        SAY(r, "It would take %s. `sinter archive preview` shows more.\n" DRY_RUN_NOTE,
            counted(r, "rows_read", "row"));
        return;
    }
    render_list(r.out, fields_of(ARCHIVE_RUN_RESULT, "tables"), json_object_get(r.result, "tables"),
                SIZE_MAX);
    say_differing(r, "stayed in the source, as the target has other values under the same key");
    SAY(r, "Copied %s and deleted %s, in %s", counted(r, "rows_copied", "row"),
        display_count(r.arena, number(r, "rows_deleted")),
        display_duration(r.arena, number(r, "duration_ms")));
    if (number(r, "paused_ms"))
        SAY(r, ", of which %s paused", display_duration(r.arena, number(r, "paused_ms")));
    SAY(r, ".\n");
    if (!flag(r, "finished"))
        SAY(r, "%s. The next run goes on from here.\n",
            flag(r, "stopped_early") ? "It was stopped" : "It paused at its max-duration");
}

void say_archive_rollback(Report r) {
    render_list(r.out, fields_of(ARCHIVE_ROLLBACK_RESULT, "tables"), json_object_get(r.result, "tables"),
                SIZE_MAX);
    say_differing(r, "stayed out, as the source has other values under the same key");
    SAY(r, "%s back %s that execution %" G_GINT64_FORMAT " of %s deleted. The archive keeps its copies.\n",
        flag(r, "dry_run") ? "Would put" : "Put", counted(r, "rows_restored", "row"), number(r, "execution"),
        text(r, "job"));
    if (number(r, "rows_missing"))
        SAY(r, "The target no longer has %s.\n", counted(r, "rows_missing", "other row"));
    say_if_dry(r);
}
