#include "cli/help.h"

#include "cli/command_line.h"
#include "cli/commands.h"

enum { LINE_WIDTH = 80, OPTION_INDENT = 28, COMMAND_INDENT = 21 };

// Continues a line that is `indent` long, and indents the later ones as far.
static void append_wrapped(GString *out, size_t indent, const char *text) {
    size_t column = indent;
    for (const char *word = text; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        if (column > indent && column + 1 + length > LINE_WIDTH) {
            g_string_append_printf(out, "\n%*s", (int)indent, "");
            column = indent;
        }
        const char *space = column > indent ? " " : "";
        g_string_append_printf(out, "%s%.*s", space, (int)length, word);
        column += strlen(space) + length;
        word += length;
    }
    g_string_append_c(out, '\n');
}

static void append_entry(GString *out, size_t indent, const char *term, const char *text) {
    if (strlen(term) + 4 > indent)
        g_string_append_printf(out, "  %s\n%*s", term, (int)indent, "");
    else
        g_string_append_printf(out, "  %-*s  ", (int)indent - 4, term);
    append_wrapped(out, indent, text);
}

const char *help_term(Arena *arena, const Parameter *parameter) {
    if (parameter->positional)
        return parameter->placeholder;
    const char *term = option_spelling(arena, parameter);
    if (parameter->letter)
        term = arena_printf(arena, "-%c, %s", parameter->letter, term);
    return parameter->placeholder ? arena_printf(arena, "%s %s", term, parameter->placeholder) : term;
}

const char *help_meaning(Arena *arena, const Parameter *parameter) {
    g_autoptr(GString) text = g_string_new(parameter->help);
    for (size_t i = 0; parameter->choices && parameter->choices[i]; i++)
        g_string_append_printf(text, "%s %s", i ? "," : ":", parameter->choices[i]);
    if (parameter->default_text)
        g_string_append_printf(text, " (default: %s)", parameter->default_text);
    return arena_strdup(arena, text->str);
}

const char *help_usage(Arena *arena, const Operation *operation) {
    const char *usage = arena_printf(arena, "sinter %s", command_spelling(arena, operation));
    for (const Parameter *parameter = operation->parameters; parameter->name; parameter++)
        if (parameter->positional)
            usage =
                arena_printf(arena, parameter->required ? "%s %s" : "%s [%s]", usage, parameter->placeholder);
    return arena_printf(arena, "%s [OPTIONS]", usage);
}

static void append_parameters(GString *out, Arena *arena, const char *heading, const Parameter *parameters,
                              bool positional) {
    for (const Parameter *parameter = parameters; parameter->name; parameter++) {
        if (parameter->positional != positional)
            continue;
        g_string_append(out, heading);
        heading = "";
        append_entry(out, OPTION_INDENT, help_term(arena, parameter), help_meaning(arena, parameter));
    }
}

static void append_program_help(GString *out, Arena *arena) {
    g_string_append(
        out, "Sinter maintains Apache Iceberg tables.\n\nUsage: sinter [OPTIONS] COMMAND ...\n\nCommands:\n");
    for (const Operation *const *operation = commands(); *operation; operation++)
        append_entry(out, COMMAND_INDENT, command_spelling(arena, *operation), (*operation)->summary);
    append_parameters(out, arena, "\nOptions, before or after the command:\n", GLOBAL_OPTIONS, false);
    g_string_append(out, "\nSizes are like 512MB or 1.5GiB, and durations like 90s, 5m, 120h or 7d.\n"
                         "Exit status: 0 done or nothing to do, 1 failed, 2 usage, 3 lost a commit\n"
                         "conflict, 4 commit state unknown.\n\n"
                         "Start with 'sinter demo'. For a command's options: sinter COMMAND --help\n");
}

static void append_command_help(GString *out, Arena *arena, const Operation *operation) {
    g_string_append_printf(out, "%s.\n\nUsage: %s\n", operation->summary, help_usage(arena, operation));
    if (operation->details) {
        g_string_append_c(out, '\n');
        append_wrapped(out, 0, operation->details);
    }
    append_parameters(out, arena, "\nArguments:\n", operation->parameters, true);
    append_parameters(out, arena, "\nOptions:\n", operation->parameters, false);
    g_string_append_printf(out, "\nExample:\n  sinter %s\n\n", operation->example);
    g_string_append(out, "For --catalog, --json and the other options of every command: sinter --help\n");
}

void help_append(GString *out, Arena *arena, const Operation *operation) {
    if (operation)
        append_command_help(out, arena, operation);
    else
        append_program_help(out, arena);
}

static const char ARCHIVE_JOB_HELP[] =
    "\nA job file:\n"
    "  name: old-orders\n"
    "  source: postgresql://app@db.example.com/shop  # or mysql://..., odbc:DSN=...\n"
    "  target: iceberg:archive         # or a database, a folder, s3://BUCKET/PREFIX\n"
    "  variables:\n"
    "    cutoff: {offset: -90d, format: yyyy-MM-dd}\n"
    "  tables:                         # left out: every table\n"
    "    - name: orders\n"
    "      where: created < '${cutoff}'\n"
    "  delete-source: true             # left out: only copy\n"
    "  throttle: {rows-per-second: 20000}\n"
    "  max-duration: 2h\n"
    "  schedule: \"0 2 * * *\"           # or a time; left out: now\n"
    "\nCheck and preview it. Then run it, or add it for 'sinter serve' to run.\n";

void help_append_family(GString *out, Arena *arena, const char *family) {
    const char *prefix = arena_printf(arena, "%s_", family);
    g_string_append_printf(out, "Usage: sinter %s COMMAND ...\n\nCommands:\n", family);
    for (const Operation *const *operation = commands(); *operation; operation++)
        if (g_str_has_prefix((*operation)->name, prefix))
            append_entry(out, COMMAND_INDENT, command_spelling(arena, *operation), (*operation)->summary);
    g_string_append(out, g_str_equal(family, "archive") ? ARCHIVE_JOB_HELP : "");
    g_string_append_printf(out, "\nFor a command's options: sinter %s COMMAND --help\n", family);
}
