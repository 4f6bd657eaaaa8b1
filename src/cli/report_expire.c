#include "cli/report.h"

static void say_deleted_kinds(Report r) {
    static const char *const KINDS[][2] = {{"data_files_deleted", "data file"},
                                           {"delete_files_deleted", "delete file"},
                                           {"manifests_deleted", "manifest"},
                                           {"manifest_lists_deleted", "manifest list"},
                                           {"statistics_files_deleted", "statistics file"}};
    const char *lead = ":";
    for (size_t i = 0; i < G_N_ELEMENTS(KINDS); i++)
        if (number(r, KINDS[i][0])) {
            SAY(r, "%s %s", lead, counted(r, KINDS[i][0], KINDS[i][1]));
            lead = ",";
        }
}

void say_expire(Report r) {
    bool is_dry = flag(r, "dry_run");
    const char *refs = render_value(r.arena, RESULT_NAMES, json_object_get(r.result, "refs_removed"));
    if (number(r, "snapshots_expired"))
        SAY(r, "%s %s of %s, keeping %s.\n", is_dry ? "Would expire" : "Expired",
            counted(r, "snapshots_expired", "snapshot"), text(r, "table"),
            display_count(r.arena, number(r, "snapshots_kept")));
    else
        SAY(r,
            "Nothing to expire in %s (%s): it keeps those of the last %s, at least %s on each branch, and "
            "those with a tag.\n",
            text(r, "table"), counted(r, "snapshots_kept", "snapshot"),
            display_span(r.arena, number(r, "older_than_ms")), display_count(r.arena, number(r, "keep")));
    if (*refs)
        SAY(r, "%s the refs that are past their age: %s.\n", is_dry ? "Would remove" : "Removed", refs);
    if (number(r, "schemas_removed") || number(r, "specs_removed"))
        SAY(r, "%s %s and %s.\n", is_dry ? "Would remove" : "Removed",
            counted(r, "schemas_removed", "unused schema"), counted(r, "specs_removed", "partition spec"));
    if (number(r, "files_deleted")) {
        SAY(r, "%s %s (%s)", is_dry ? "Would delete" : "Deleted", counted(r, "files_deleted", "file"),
            size(r, "bytes_deleted"));
        say_deleted_kinds(r);
        SAY(r, ".\n");
    }
    if (number(r, "files_outside"))
        SAY(r,
            "%s %s outside the table's folders, which may be someone else's. Only a run with "
            "--delete-outside deletes such files.\n",
            is_dry ? "Would leave" : "Left", counted(r, "files_outside", "file"));
    if (number(r, "files_pending"))
        SAY(r, "%s early, with %s left for the next run.\n", is_dry ? "Would stop" : "Stopped",
            counted(r, "files_pending", "file"));
    say_if_dry(r);
}
