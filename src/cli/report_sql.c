#include "cli/report.h"

void say_sql(Report r) {
    const json_t *statements = json_object_get(r.result, "statements");
    for (size_t i = 0; i < json_array_size(statements); i++) {
        const char *note = json_text_at(json_array_get(statements, i), "note");
        if (note)
            display_sentence(r.out, note);
    }
    if (number(r, "statements_run") > (int64_t)json_array_size(statements))
        SAY(r, "... and %s.\n",
            display_counted(r.arena, number(r, "statements_run") - (int64_t)json_array_size(statements),
                            "more statement"));
    if (*text(r, "output") && json_is_integer(json_object_get(r.result, "rows")))
        SAY(r, "%s %s to %s.\n", flag(r, "dry_run") ? "Would write" : "Wrote", counted(r, "rows", "row"),
            text(r, "output"));
    say_if_dry(r);
}

void tell_sql(Console *console, Arena *arena, const json_t *result) {
    g_autoptr(GString) out = g_string_new(NULL);
    if (strcmp(json_text_at(result, "format"), "table") != 0)
        say_sql((Report){out, arena, result});
    else if (json_flag_at(result, "dry_run"))
        g_string_append(out, DRY_RUN_NOTE);
    console_note(console, out->str);
}
