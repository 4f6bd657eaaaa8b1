#include "cli/manual.h"

#include "base/json.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/help.h"

static const char *const ENVIRONMENT[][2] = {
    {"SINTER_CATALOG, SINTER_CONFIG, SINTER_STATE", "The defaults of --catalog, --config and --state"},
    {"SINTER_MIN_RETENTION", "The least age of a snapshot that expires (default: 1h)"},
    {"SINTER_MIN_ORPHAN_AGE", "The least age of a file that is marked as an orphan (default: 24h)"},
    {"SINTER_MASTER_KEY, SINTER_MASTER_KEY_FILE",
     "What encrypts the state's secrets (default: master.key in the state folder)"},
    {"SINTER_DUCKDB", "The file of DuckDB's library, which runs SQL and reads CSV and JSON"},
    {"SINTER_PYTHON", "A Python that has pylance, for Lance datasets (default: python3)"},
    {0},
};

static const char *const EXIT_STATUSES[][2] = {
    {"0", "Done, or nothing to do"},
    {"1", "Failed or interrupted; or a check found a problem"},
    {"2", "An unknown command, option or column, or a malformed value"},
    {"3", "Lost a commit conflict; the table is unchanged"},
    {"4", "The commit may or may not have landed; nothing was deleted"},
    {0},
};

// `text` as one line of roff, after the macros in `before`. Hyphens and quotes stay such as a shell takes.
static void append_line(GString *out, const char *before, const char *text) {
    g_string_append(out, before);
    g_string_append(out, *text == '.' ? "\\&" : "");
    for (const char *at = text; *at; at++)
        switch (*at) {
        case '\\': g_string_append(out, "\\e"); break;
        case '-': g_string_append(out, "\\-"); break;
        case '\'': g_string_append(out, "\\(aq"); break;
        case '"': g_string_append(out, "\\(dq"); break;
        case '`': g_string_append(out, "\\(ga"); break;
        case '~': g_string_append(out, "\\(ti"); break;
        case '\n': g_string_append_c(out, ' '); break;
        default: g_string_append_c(out, *at);
        }
    g_string_append_c(out, '\n');
}

static void append_entry(GString *out, const char *term, const char *meaning) {
    append_line(out, ".TP\n.B ", term);
    append_line(out, "", meaning);
}

static void append_section(GString *out, const char *heading, const char *const entries[][2]) {
    append_line(out, ".SH ", heading);
    for (size_t i = 0; entries[i][0]; i++)
        append_entry(out, entries[i][0], entries[i][1]);
}

static void append_parameters(GString *out, Arena *arena, const Parameter *parameters) {
    for (const Parameter *parameter = parameters; parameter->name; parameter++)
        append_entry(out, help_term(arena, parameter), help_meaning(arena, parameter));
}

static void append_command(GString *out, Arena *arena, const Operation *command) {
    append_line(out, ".SS ", help_usage(arena, command));
    append_line(out, "", arena_printf(arena, "%s.", command->summary));
    if (command->details)
        append_line(out, "", command->details);
    append_parameters(out, arena, command->parameters);
    append_line(out, ".PP\nExample:\n.B sinter ", command->example);
}

static const char *date_of_page(Arena *arena) {
    const char *of_source = g_getenv("SOURCE_DATE_EPOCH");
    g_autoptr(GDateTime) time =
        of_source ? g_date_time_new_from_unix_utc(g_ascii_strtoll(of_source, NULL, 10)) : NULL;
    if (!time)
        time = g_date_time_new_now_utc();
    return arena_defer(arena, g_date_time_format(time, "%F"), g_free);
}

static Status run(G_GNUC_UNUSED sinter_lake *lake, Arena *arena, G_GNUC_UNUSED const Arguments *arguments,
                  json_t **out, G_GNUC_UNUSED Error *err) {
    g_autoptr(GString) page = g_string_new(NULL);
    g_string_append_printf(page, ".TH SINTER 1 %s \"sinter %s\"\n.nh\n.ad l\n", date_of_page(arena),
                           sinter_version());
    append_line(page, ".SH NAME\n", "sinter - maintain, write and query Apache Iceberg tables");
    append_line(page, ".SH SYNOPSIS\n.B sinter\n", "[OPTIONS] COMMAND ...");
    append_line(
        page, ".SH DESCRIPTION\n",
        "Sinter compacts and sorts Iceberg tables, expires their snapshots and removes their orphans, "
        "beside live writers. It also writes and queries them, serves them as a catalog, and archives "
        "databases into them. Start with 'sinter demo'.");
    append_line(page, ".PP\n", "Sizes are like 512MB or 1.5GiB, and durations like 90s, 5m, 120h or 7d.");
    append_line(page, ".SH OPTIONS\n", "These may come before or after any command.");
    append_parameters(page, arena, GLOBAL_OPTIONS);
    g_string_append(page, ".SH COMMANDS\n");
    for (const Operation *const *command = commands(); *command; command++)
        append_command(page, arena, *command);
    append_section(page, "ENVIRONMENT", ENVIRONMENT);
    append_section(page, "EXIT STATUS", EXIT_STATUSES);
    append_line(
        page, ".SH SEE ALSO\n",
        "The guides and the reference, which start at README.md in the installation's share/doc/sinter.");
    *out = json_in_arena(arena, json_pack("{ss}", "text", page->str));
    return SINTER_OK;
}

const Operation MANUAL_OPERATION = {
    .name = "manual",
    .summary = "Print the manual page, as roff",
    .example = "manual | man -l -",
    .parameters = (const Parameter[]){{0}},
    .result = {.type = RESULT_OBJECT,
               .fields = (const ResultField[]){{"text", RESULT_TEXT, NULL, "The page"}, {0}}},
    .run = run,
};
