#include "cli/report.h"

enum { SHOWN_FILES = 20 };

static void say_totals(Report r, bool is_dry) {
    if (number(r, "files_deleted"))
        SAY(r, "%s %s (%s).\n", is_dry ? "Would delete" : "Deleted", counted(r, "files_deleted", "orphan"),
            size(r, "bytes_deleted"));
    if (number(r, "files_waiting"))
        SAY(r, "%s (%s) %s marked, and the first can be deleted from %s.\n",
            counted(r, "files_waiting", "orphan"), size(r, "bytes_waiting"),
            is_dry                            ? "would be"
            : number(r, "files_waiting") == 1 ? "is"
                                              : "are",
            text(r, "next_deletion_at"));
    if (!is_dry && g_str_equal(text(r, "engine"), "trino"))
        SAY(r, "Where a table has no counts, Trino swept it and did not tell them.\n");
    else if (!number(r, "files_deleted") && !number(r, "files_waiting"))
        SAY(r, "No orphans among the %s of %s.\n", counted(r, "files_listed", "file"),
            *text(r, "table") ? text(r, "table") : "the tables that were swept");
    if (number(r, "files_young"))
        SAY(r, "Too new to mark: %s.\n", counted(r, "files_young", "unreferenced file"));
    if (number(r, "strays"))
        SAY(r, "Outside every table: %s (%s), which may be another catalog's. --strays PREFIX sweeps them.\n",
            counted(r, "strays", "file"), size(r, "stray_bytes"));
    if (*text(r, "strays_error"))
        SAY(r, "Failed at %s\n", text(r, "strays_error"));
    if (flag(r, "stopped_early"))
        SAY(r, "Stopped early. Run it again for the rest.\n");
}

void say_orphans(Report r) {
    const ResultField *fields = ORPHANS_OPERATION.result.fields;
    const json_t *files = json_object_get(r.result, "files"), *tables = json_object_get(r.result, "tables");
    if (json_array_size(tables)) {
        render_list(r.out, fields_of(fields, "tables"), tables, SIZE_MAX);
        SAY(r, "\n");
    }
    if (json_array_size(files)) {
        render_list(r.out, fields_of(fields, "files"), files, SHOWN_FILES);
        SAY(r, "%s\n", json_array_size(files) > SHOWN_FILES ? "... --json lists more.\n" : "");
    }
    say_totals(r, flag(r, "dry_run"));
    say_failures(r, tables);
    say_if_dry(r);
}
