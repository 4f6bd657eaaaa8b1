#include "cli/report.h"

static void say_ending(Report r) {
    if (flag(r, "stopped_early"))
        SAY(r, "Some is left for another run.\n");
    say_if_dry(r);
}

void say_lance_compact(Report r) {
    bool is_dry = flag(r, "dry_run");
    if (number(r, "fragments_in")) {
        SAY(r, "%s %s (%s) of %s", is_dry ? "Would compact" : "Compacted",
            counted(r, "fragments_in", "fragment"), size(r, "bytes_in"), text(r, "dataset"));
        if (!is_dry)
            SAY(r, " into %s (%s), in version %" G_GINT64_FORMAT,
                display_count(r.arena, number(r, "fragments_out")), size(r, "bytes_out"),
                number(r, "version"));
        if (number(r, "deleted_rows"))
            SAY(r, ", dropping %s", counted(r, "deleted_rows", "deleted row"));
        SAY(r, ".\n");
    } else if (!flag(r, "stopped_early")) {
        SAY(r, "Nothing to compact in %s: it has %s, and the target is %s.\n", text(r, "dataset"),
            counted(r, "fragments_before", "fragment"), counted(r, "target_rows", "row"));
    }
    say_ending(r);
}

void say_lance_cleanup(Report r) {
    bool is_dry = flag(r, "dry_run");
    if (number(r, "bytes_deleted"))
        SAY(r, "%s %s of %s, and %s %s (%s). That leaves %s.\n", is_dry ? "Would remove" : "Removed",
            counted(r, "versions_removed", "version"), text(r, "dataset"), is_dry ? "delete" : "deleted",
            counted(r, "files_deleted", "file"), size(r, "bytes_deleted"),
            counted(r, "versions_kept", "version"));
    else if (!flag(r, "stopped_early"))
        SAY(r, "Nothing to remove from %s: it has %s, and the age is %s.\n", text(r, "dataset"),
            counted(r, "versions_kept", "version"), display_span(r.arena, number(r, "older_than_ms")));
    if (number(r, "versions_protected"))
        SAY(r, "Tags and branches keep %s.\n", counted(r, "versions_protected", "old version"));
    if (number(r, "versions_in_use"))
        SAY(r, "Readers may still need %s, which SINTER_MIN_RETENTION keeps for now.\n",
            counted(r, "versions_in_use", "old version"));
    say_ending(r);
}
