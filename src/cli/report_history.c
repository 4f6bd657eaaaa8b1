#include "cli/report.h"

enum { SHOWN_COMMITS = 20 };

static const char *subject_of(Report r) {
    return strcmp(text(r, "branch"), "main") == 0
               ? text(r, "table")
               : arena_printf(r.arena, "branch %s of %s", text(r, "branch"), text(r, "table"));
}

static void say_commits(Report r, const char *verb, const char *count_key, const char *list_key) {
    if (!number(r, count_key))
        return;
    SAY(r, "\nThat %s %s:\n", verb, counted(r, count_key, "commit"));
    render_list(r.out, fields_of(ROLLBACK_OPERATION.result.fields, list_key),
                json_object_get(r.result, list_key), SHOWN_COMMITS);
    if (number(r, count_key) > SHOWN_COMMITS)
        SAY(r, "... and %s more; --json lists them.\n",
            display_count(r.arena, number(r, count_key) - SHOWN_COMMITS));
}

void say_rollback_plan(Report r) {
    bool is_dry = flag(r, "dry_run");
    SAY(r, "%s %s to snapshot %s.\n", is_dry ? "Would roll back" : "Rolled back", subject_of(r),
        text(r, "snapshot_id"));
    say_commits(r, is_dry ? "undoes" : "undid", "commits_undone", "undone");
    say_commits(r, is_dry ? "brings back" : "brought back", "commits_restored", "restored");
    SAY(r, "\n");
}

void say_rollback(Report r) {
    if (!flag(r, "changed")) {
        SAY(r, "Snapshot %s is the head of %s already.\n", text(r, "snapshot_id"), subject_of(r));
        return;
    }
    say_rollback_plan(r);
    if (flag(r, "dry_run"))
        SAY(r, DRY_RUN_NOTE);
    else if (*text(r, "snapshot_before"))
        SAY(r, "To take this back, roll back to %s.\n", text(r, "snapshot_before"));
}

void say_ref_change(Report r) {
    const char *ref =
        arena_printf(r.arena, "%s %s of %s", text(r, "type"), text(r, "name"), text(r, "table"));
    const char *before = text(r, "snapshot_before"), *after = text(r, "snapshot_id");
    bool is_dry = flag(r, "dry_run");
    if (!flag(r, "changed"))
        SAY(r, "The %s is at snapshot %s already.\n", ref, after);
    else if (!*after)
        SAY(r, "%s the %s, at snapshot %s.\n", is_dry ? "Would remove" : "Removed", ref, before);
    else if (!*before)
        SAY(r, "%s the %s, at snapshot %s.\n", is_dry ? "Would create" : "Created", ref, after);
    else if (strcmp(before, after) != 0)
        SAY(r, "%s the %s from snapshot %s to %s.\n", is_dry ? "Would move" : "Moved", ref, before, after);
    else
        SAY(r, "%s the settings of the %s.\n", is_dry ? "Would change" : "Changed", ref);
    say_if_dry(r);
}

// "3 data files", "3 data files and 1 delete file"
static const char *counted_files(Report r, const char *data_key, const char *deletes_key) {
    const char *data = counted(r, data_key, "data file"), *deletes = counted(r, deletes_key, "delete file");
    if (!number(r, deletes_key))
        return data;
    return number(r, data_key) ? arena_printf(r.arena, "%s and %s", data, deletes) : deletes;
}

void say_undo(Report r) {
    bool is_dry = flag(r, "dry_run");
    SAY(r, "%s snapshot %s of %s: %s %s back in place of %s.\n", is_dry ? "Would undo" : "Undid",
        text(r, "undone_snapshot_id"), text(r, "table"),
        counted_files(r, "files_restored", "delete_files_restored"), is_dry ? "would come" : "came",
        counted_files(r, "files_removed", "delete_files_removed"));
    if (is_dry)
        SAY(r, DRY_RUN_NOTE);
    else if (number(r, "later_commits"))
        SAY(r, "Committed snapshot %s, keeping %s.\n", text(r, "snapshot_id"),
            counted(r, "later_commits", "later commit"));
    else
        SAY(r, "Committed snapshot %s.\n", text(r, "snapshot_id"));
    if (!is_dry && *text(r, "tag"))
        SAY(r,
            "Keep the tag %s while those files are in the table.\n"
            "Without it, expiring snapshots from Java can delete them.\n",
            text(r, "tag"));
    const char *parts = render_value(r.arena, RESULT_NAMES, json_object_get(r.result, "other_parts"));
    if (*parts)
        SAY(r, "That run committed in parts, and these still stand: %s.\n", parts);
}
