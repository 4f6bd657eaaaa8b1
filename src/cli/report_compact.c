#include "api/compact.h"
#include "base/grid.h"
#include "cli/report.h"

enum { SHOWN_GROUPS = 20 };

static void add_row(Grid *grid, const char *title, const char *before, const char *after) {
    grid_add_cell(grid, str_of(title));
    grid_add_cell(grid, str_of(before));
    grid_add_cell(grid, str_of(after));
}

static void say_before_and_after(Report r, bool filtered) {
    int64_t files_before = number(r, "files_before"), files_after = number(r, "files_after");
    g_autoptr(Grid) grid = grid_new();
    grid_add_column(grid, "", false);
    grid_add_column(grid, "before", true);
    grid_add_column(grid, "after", true);
    add_row(grid, filtered ? "matching files" : "data files", display_count(r.arena, files_before),
            display_count(r.arena, files_after));
    int64_t deletes_before = number(r, "delete_files_before");
    // Those that other writers added meanwhile may be among the removed.
    int64_t deletes_after =
        MAX(deletes_before - number(r, "delete_files_in"), 0) + number(r, "delete_files_out");
    add_row(grid, "total size", size(r, "bytes_before"), size(r, "bytes_after"));
    add_row(grid, "average file", display_size(r.arena, number(r, "bytes_before") / MAX(files_before, 1)),
            display_size(r.arena, number(r, "bytes_after") / MAX(files_after, 1)));
    if (deletes_before || deletes_after)
        add_row(grid, "delete files", display_count(r.arena, deletes_before),
                display_count(r.arena, deletes_after));
    grid_flush(grid, r.out);
}

static void say_skipped(Report r) {
    const json_t *reasons = json_object_get(r.result, "skip_reasons");
    for (size_t i = 0; i < json_array_size(reasons); i++) {
        Report reason = {r.out, r.arena, json_array_get(reasons, i)};
        SAY(r, "Skipped %s: %s.\n", counted(reason, "files", "file"), text(reason, "message"));
    }
}

static void say_order(Report r) {
    if (*text(r, "sort_by") && number(r, "files_in"))
        SAY(r, ", sorted by %s", text(r, "sort_by"));
}

static void say_groups(Report r, const char *subject) {
    if (number(r, "files_in"))
        SAY(r, "Would compact %s: %s (%s, %s) into about %s", subject, counted(r, "files_in", "file"),
            size(r, "bytes_in"), counted(r, "rows", "row"), counted(r, "files_out", "file"));
    else
        SAY(r, "Would compact only the deletes of %s", subject);
    say_order(r);
    SAY(r, ".\n");
    if (number(r, "delete_files_in"))
        SAY(r, "%s would go.\n", counted(r, "delete_files_in", "delete file"));
    if (number(r, "groups_planned")) {
        SAY(r, "\n");
        render_list(r.out, COMPACT_GROUP_RESULT, json_object_get(r.result, "groups"), SHOWN_GROUPS);
    }
    if (number(r, "groups_planned") > SHOWN_GROUPS)
        SAY(r, "... and %s more; --json lists them.\n",
            display_count(r.arena, number(r, "groups_planned") - SHOWN_GROUPS));
    SAY(r, "\nThe target size is %s.%s", size(r, "target_size_bytes"),
        *text(r, "plan_id") ? "\n" : " " DRY_RUN_NOTE);
}

static void say_commits(Report r) {
    if (number(r, "rows_deleted"))
        SAY(r, "Left out %s.\n", counted(r, "rows_deleted", "deleted row"));
    if (number(r, "deletes_carried"))
        SAY(r, "Carried over %s that other writers made meanwhile.\n",
            counted(r, "deletes_carried", "delete"));
    SAY(r, "%s", flag(r, "verified") ? "Every row was read back and compared. " : "");
    if (number(r, "commits") > 1)
        SAY(r, "Committed %s, of which the last is %s.\n", counted(r, "commits", "snapshot"),
            text(r, "snapshot_id"));
    else
        SAY(r, "Committed snapshot %s.\n", text(r, "snapshot_id"));
    if (number(r, "groups_dropped"))
        SAY(r, "Gave up %s of files that other writers changed. Run it again for those.\n",
            counted(r, "groups_dropped", "group"));
    if (flag(r, "stopped_early"))
        SAY(r, "Stopped early, keeping what was finished. Run it again for the rest.\n");
}

static void say_committed(Report r, const char *subject, bool filtered) {
    if (number(r, "files_in"))
        SAY(r, "Compacted %s: %s into %s (%s)", subject, counted(r, "files_in", "file"),
            display_count(r.arena, number(r, "files_out")), counted(r, "rows", "row"));
    else
        SAY(r, "Compacted the deletes of %s: %s into %s", subject,
            counted(r, "delete_files_in", "delete file"),
            display_count(r.arena, number(r, "delete_files_out")));
    SAY(r, " in %s", display_duration(r.arena, number(r, "duration_ms")));
    say_order(r);
    SAY(r, ".\n\n");
    say_before_and_after(r, filtered);
    SAY(r, "\n");
    say_commits(r);
}

static void say_nothing_to_do(Report r, const char *subject, bool filtered) {
    SAY(r, "Nothing to compact in %s", subject);
    if (number(r, "files_before") == 0)
        SAY(r, filtered ? ": no file matches the condition.\n" : ": it has no data files.\n");
    else if (number(r, "files_skipped") == 0)
        SAY(r, " (%s, %s): no file needs merging%s.\n", counted(r, "files_before", "file"),
            size(r, "bytes_before"), *text(r, "sort_by") ? ", splitting or sorting" : " or splitting");
    else
        SAY(r, " (%s, %s).\n", counted(r, "files_before", "file"), size(r, "bytes_before"));
}

void say_compaction(Report r, bool filtered) {
    const char *subject = text(r, "table");
    if (strcmp(text(r, "branch"), MAIN_BRANCH) != 0)
        subject = arena_printf(r.arena, "branch %s of %s", text(r, "branch"), subject);
    bool has_work = flag(r, "dry_run") ? number(r, "groups_planned") || number(r, "delete_files_in")
                                       : *text(r, "snapshot_id") != '\0';
    if (!has_work)
        say_nothing_to_do(r, subject, filtered);
    else if (flag(r, "dry_run"))
        say_groups(r, subject);
    else
        say_committed(r, subject, filtered);
    say_skipped(r);
    if (*text(r, "plan_id"))
        SAY(r, "Wrote a plan of %s, for `sinter work` and then `sinter commit`.\n",
            counted(r, "tasks", "task"));
}

void say_work(Report r) {
    if (flag(r, "dry_run"))
        SAY(r, "Task %s of %s has %s (%s).\n" DRY_RUN_NOTE, display_count(r.arena, number(r, "task")),
            text(r, "table"), counted(r, "files_in", "file"), size(r, "bytes_in"));
    else
        SAY(r, "Rewrote %s of %s into %s (%s) in %s. It takes effect with `sinter commit`.\n",
            counted(r, "files_in", "file"), text(r, "table"), display_count(r.arena, number(r, "files_out")),
            counted(r, "rows", "row"), display_duration(r.arena, number(r, "duration_ms")));
}

void say_commit(Report r) {
    if (!flag(r, "dry_run") && !number(r, "commits"))
        SAY(r, "Nothing to commit to %s.\n", text(r, "table"));
    else
        SAY(r, "%s %s to %s: %s into %s (%s).\n", flag(r, "dry_run") ? "Would commit" : "Committed",
            counted(r, "tasks", "task"), text(r, "table"), counted(r, "files_in", "file"),
            display_count(r.arena, number(r, "files_out")), counted(r, "rows", "row"));
    if (number(r, "commits"))
        say_commits(r);
    if (flag(r, "dry_run"))
        SAY(r, DRY_RUN_NOTE);
    else if (number(r, "tasks_left"))
        SAY(r, "The plan has %s left.\n", counted(r, "tasks_left", "task"));
}
