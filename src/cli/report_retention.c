#include "cli/report.h"

void say_retention(Report r) {
    bool is_dry = flag(r, "dry_run");
    const char *cutoff = text(r, "cutoff") ?: "the year 1";
    if (number(r, "files_dropped") || number(r, "files_in")) {
        SAY(r, "%s %s of %s from before %s: %s (%s) dropped whole, and %s (%s) rewritten",
            is_dry ? "Would remove" : "Removed", counted(r, "rows_removed", "row"), text(r, "table"), cutoff,
            counted(r, "files_dropped", "file"), size(r, "bytes_dropped"), counted(r, "files_in", "file"),
            size(r, "bytes_in"));
        if (!is_dry)
            SAY(r, ", in snapshot %s", text(r, "snapshot_id"));
        SAY(r, ".\n");
    } else {
        SAY(r, "Nothing from before %s %s removed from %s.\n", cutoff, is_dry ? "would be" : "was",
            text(r, "table"));
    }
    if (flag(r, "stopped_early"))
        SAY(r, "Some old rows are left for another run.\n");
    say_if_dry(r);
}
