#include "cli/report.h"

void say_manifests(Report r) {
    bool is_dry = flag(r, "dry_run");
    if (number(r, "manifests_in")) {
        SAY(r, "%s %s (%s) of %s into %s%s", is_dry ? "Would rewrite" : "Rewrote",
            counted(r, "manifests_in", "manifest"), size(r, "bytes_in"), text(r, "table"),
            is_dry ? "about " : "", display_count(r.arena, number(r, "manifests_out")));
        if (!is_dry)
            SAY(r, " (%s), in snapshot %s", size(r, "bytes_out"), text(r, "snapshot_id"));
        SAY(r, ".\n");
    } else if (!flag(r, "stopped_early")) {
        SAY(r, "Nothing to rewrite in %s: it has %s, and the target size is %s.\n", text(r, "table"),
            counted(r, "manifests_kept", "manifest"), size(r, "target_size_bytes"));
    }
    if (flag(r, "stopped_early"))
        SAY(r, "--max-bytes leaves some manifests for another run.\n");
    say_if_dry(r);
}
