#include "cli/report.h"

void say_append(Report r) {
    bool is_dry = flag(r, "dry_run");
    const char *columns = render_value(r.arena, RESULT_NAMES, json_object_get(r.result, "columns_added"));
    if (flag(r, "created"))
        SAY(r, "%s %s.\n", is_dry ? "Would create" : "Created", text(r, "table"));
    if (flag(r, "repeated")) {
        SAY(r, "Nothing to append: %s took this batch in snapshot %s.\n", text(r, "table"),
            text(r, "snapshot_id"));
    } else if (!number(r, "rows")) {
        SAY(r, "Nothing to append to %s: there are no rows.\n", text(r, "table"));
    } else {
        SAY(r, "%s %s to %s: %s (%s) in %s", is_dry ? "Would append" : "Appended", counted(r, "rows", "row"),
            text(r, "table"), counted(r, "files", "file"), size(r, "bytes"),
            counted(r, "partitions", "partition"));
        SAY(r, "%s%s.\n", is_dry ? "" : ", snapshot ", text(r, "snapshot_id"));
    }
    if (*columns)
        SAY(r, "New columns: %s.\n", columns);
    if (number(r, "rows_replaced"))
        SAY(r, "Replaced %s of the same series and time.\n", counted(r, "rows_replaced", "row"));
    say_if_dry(r);
}
