#include "cli/report.h"

static const char *shell_word(Arena *arena, const char *word) {
    if (*word && !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-./:+@")])
        return word;
    return arena_defer(arena, g_shell_quote(word), g_free);
}

// These are spelled so that they work when pasted into the shell that ran the demo.
static void say_next_steps(Report r, const char *program, const char *catalog_name,
                           const char *earlier_snapshot) {
    const char *catalog = json_string_value(json_object_get(r.result, "catalog")), *table = text(r, "table");
    const char *start = shell_word(r.arena, program);
    if (catalog)
        start = arena_printf(r.arena, "%s --catalog %s", start, shell_word(r.arena, catalog));
    if (catalog_name)
        start = arena_printf(r.arena, "%s --catalog-name %s", start, shell_word(r.arena, catalog_name));
    SAY(r, "\nTry next:\n");
    SAY(r, "  %s health %s\n", start, table);
    SAY(r, "  %s plan %s\n", start, table);
    SAY(r, "  %s describe %s\n", start, table);
    SAY(r, "  %s snapshots %s\n", start, table);
    SAY(r, "  %s files %s --snapshot %s\n", start, table, earlier_snapshot);
    SAY(r, "  %s scan %s --where \"country = 'NO' and amount > 150\" --limit 10\n", start, table);
    SAY(r, "  %s compact %s --all-files --target-size 256KB --dry-run\n", start, table);
    SAY(r, "\nOr see a living lake in the console:\n  %s demo --serve\n", shell_word(r.arena, program));
}

void say_demo(Report r, const char *program, const char *catalog_name) {
    const char *catalog = *text(r, "catalog") ? text(r, "catalog") : "./warehouse";
    if (flag(r, "dry_run")) {
        SAY(r, "Would create %s in %s with %s, and compact it.\n" DRY_RUN_NOTE, text(r, "table"), catalog,
            counted(r, "files", "file"));
        return;
    }
    Report compaction = {r.out, r.arena, json_object_get(r.result, "compaction")};
    SAY(r,
        "Created %s in %s, as a streaming job would leave it:\n%s wrote %s of about %s, where the target is "
        "%s.\n\n",
        text(r, "table"), catalog, counted(r, "commits", "commit"), counted(r, "files", "file"),
        display_size(r.arena, number(compaction, "bytes_before") / number(r, "files")),
        size(compaction, "target_size_bytes"));
    say_compaction(compaction, false);
    say_next_steps(r, program, catalog_name, text(compaction, "base_snapshot_id"));
}
