#include "cli/report.h"

void say_create(Report r) {
    if (!flag(r, "created")) {
        SAY(r, "%s exists already, and was left as it is.\n", text(r, "table"));
        return;
    }
    SAY(r, "%s %s.\n\n", flag(r, "dry_run") ? "Would create" : "Created", text(r, "table"));
    render_object(r.out, r.arena, CREATE_OPERATION.result.fields, r.result);
    if (flag(r, "dry_run"))
        SAY(r, "\n" DRY_RUN_NOTE);
}

void say_drop_plan(Report r) {
    bool is_dry = flag(r, "dry_run");
    SAY(r, "%s %s", is_dry ? "Would drop" : "Dropped", text(r, "table"));
    if (flag(r, "purged"))
        SAY(r, ", and %s %s (%s) in %s", is_dry ? "delete" : "deleted", counted(r, "files_deleted", "file"),
            size(r, "bytes_deleted"), text(r, "location"));
    SAY(r, ".\n");
    if (number(r, "files_outside"))
        SAY(r, "Left alone: %s outside its folders.\n", counted(r, "files_outside", "file"));
    if (number(r, "files_shared"))
        SAY(r, "Left alone: %s that other tables need.\n", counted(r, "files_shared", "file"));
}

void say_drop(Report r) {
    if (!flag(r, "dropped")) {
        SAY(r, "There is no table %s.\n", text(r, "table"));
        return;
    }
    say_drop_plan(r);
    if (flag(r, "dry_run"))
        SAY(r, DRY_RUN_NOTE);
    else if (!flag(r, "purged") && *text(r, "location"))
        SAY(r, "Its files stay. `sinter register` brings it back from %s\n", text(r, "metadata_location"));
}

void say_upgrade(Report r) {
    const json_t *steps = json_object_get(r.result, "steps");
    bool is_dry = flag(r, "dry_run");
    if (json_array_size(steps)) {
        SAY(r, "%s %s.\n\n", is_dry ? "Would upgrade" : "Upgraded", text(r, "table"));
        render_list(r.out, fields_of(UPGRADE_OPERATION.result.fields, "steps"), steps, SIZE_MAX);
    } else if (!flag(r, "stopped_early")) {
        SAY(r, "%s is up to date.\n", text(r, "table"));
    }
    if (number(r, "files_skipped"))
        SAY(r, "\n%s cannot be rewritten; `sinter compact --dry-run` says why.\n",
            counted(r, "files_skipped", "file"));
    if (flag(r, "stopped_early"))
        SAY(r, "\nStopped early, keeping what was finished. Run it again for the rest.\n");
    if (is_dry)
        SAY(r, "\n" DRY_RUN_NOTE);
    else if (*text(r, "snapshot_before") && strcmp(text(r, "snapshot_before"), text(r, "snapshot_id")) != 0)
        SAY(r, "\nTo restore the rows and files, roll back to %s%s%s.\n", text(r, "snapshot_before"),
            *text(r, "keep_snapshots_until") ? " before " : "", text(r, "keep_snapshots_until"));
}

void say_scan(Report r) {
    if (flag(r, "dry_run"))
        SAY(r, "Would read %s (%s) of %s. This was a dry run: nothing was written.\n",
            counted(r, "files", "file"), size(r, "bytes"), text(r, "table"));
    else
        SAY(r, "Wrote %s to %s.\n", counted(r, "rows", "row"), text(r, "output"));
}

void say_register(Report r) {
    SAY(r, "%s %s at %s.\n", flag(r, "dry_run") ? "Would register" : "Registered", text(r, "table"),
        text(r, "metadata_location"));
    say_if_dry(r);
}
