// GLib's option parser needs to know the options before it has seen the command, and cannot suggest a near
// one, so the words are walked here.
#include "cli/command_line.h"

#include "api/lake.h"
#include "api/result.h"
#include "base/suggest.h"
#include "cli/commands.h"
#include "cli/demo_serve.h"
#include "cli/sql_arguments.h"
#include "server/access/commands.h"

#include <unistd.h>

const Parameter GLOBAL_OPTIONS[] = {
    {"catalog", PARAMETER_PATH, "CATALOG",
     "A folder holding catalog.db; a sqlite, postgresql, mysql, http or https URL; glue:; or a name from "
     "sinter.yaml or .pyiceberg.yaml (default: $SINTER_CATALOG, or else ./warehouse)"},
    {"catalog_name", PARAMETER_TEXT, "NAME", "Which catalog, when the database holds several"},
    {"property", PARAMETER_TEXT, "KEY=VALUE",
     "A property of the catalog or its storage, such as warehouse or s3.endpoint; may be repeated",
     .letter = 'p'},
    {"map_path", PARAMETER_TEXT, "OLD=NEW",
     "Read and write locations that start with OLD at NEW; may be repeated"},
    {"threads", PARAMETER_INTEGER, "N", "Threads to work on (default: the CPUs this process may use)",
     .minimum = 1, .maximum = LAKE_MAX_THREADS},
    {"memory", PARAMETER_SIZE, "SIZE", "Memory to work in (default: 1GB, or less if the cgroup says so)",
     .minimum = LAKE_MIN_MEMORY_BYTES},
    {"spill_dir", PARAMETER_PATH, "DIR",
     "Where to put what does not fit in memory (default: $TMPDIR, or /tmp)"},
    {"timeout", PARAMETER_DURATION, "DURATION", "Stop after this long, keeping what is finished",
     .minimum = 1},
    {"max_bytes", PARAMETER_SIZE, "SIZE", "Rewrite at most this much, and delete at most this much",
     .minimum = 1},
    {"max_requests_per_second", PARAMETER_INTEGER, "N", "Send stores and catalog services no more than this",
     .minimum = 1},
    {"state", PARAMETER_PATH, "DIR",
     "Where the history of runs is kept (default: $SINTER_STATE, or else ~/.local/state/sinter)"},
    {"config", PARAMETER_PATH, "FILE",
     "Named catalogs and default policies (default: $SINTER_CONFIG, ./sinter.yaml, or else "
     "~/.config/sinter/sinter.yaml)"},
    {"json", PARAMETER_FLAG, NULL, "Print one JSON document, on failure too"},
    DRY_RUN_PARAMETER,
    {"help", PARAMETER_FLAG, NULL, "Show help", .letter = 'h'},
    {"version", PARAMETER_FLAG, NULL, "Show the version", .letter = 'V'},
    {0},
};

// A word that starts with a dash.
typedef struct {
    const char *typed; // up to any '='
    const char *name;  // in snake_case; NULL for a short option
    const char *value; // or NULL
} OptionWord;

typedef struct {
    Arena *arena;
    CommandLine *line;
    json_t *globals;
} Parser;

const char *option_spelling(Arena *arena, const Parameter *parameter) {
    return g_strdelimit(arena_printf(arena, "--%s", parameter->name), "_", '-');
}

// Word processors turn two hyphens into a dash. Such a word is refused as an option, not used as a name.
static bool is_option(const char *word) {
    return (word[0] == '-' && word[1]) || g_str_has_prefix(word, "\u2013") ||
           g_str_has_prefix(word, "\u2014");
}

// As in -orows.csv; but -output=rows.csv has only lost a hyphen.
static bool has_attached_value(const char *word) {
    return word[0] == '-' && strchr("po", word[1]) && word[2] && !g_str_has_prefix(word, "-output") &&
           !g_str_has_prefix(word, "-property");
}

static OptionWord split_option(Arena *arena, const char *word) {
    size_t length = strcspn(word, "=");
    if (has_attached_value(word))
        return (OptionWord){arena_printf(arena, "%.2s", word), NULL, word + 2 + (word[2] == '=')};
    OptionWord option = {arena_text(arena, (Str){(const uint8_t *)word, length}), NULL,
                         word[length] ? word + length + 1 : NULL};
    if (word[1] == '-') {
        g_autofree char *lower = g_ascii_strdown(option.typed + 2, -1);
        option.name = g_strdelimit(arena_strdup(arena, lower), "-", '_');
    }
    return option;
}

static const Parameter *match_option(const Parameter *parameters, OptionWord option) {
    for (const Parameter *parameter = parameters; parameter->name; parameter++) {
        bool matches = option.name
                           ? strcmp(option.name, parameter->name) == 0
                           : parameter->letter && option.typed[1] == parameter->letter && !option.typed[2];
        if (matches && !parameter->positional)
            return parameter;
    }
    return NULL;
}

// The first operation with this option, or NULL.
// Of several, one that works on a table is the likeliest to have been meant.
static const Operation *option_owner(OptionWord option) {
    const Operation *owner = NULL;
    for (const Operation *const *operation = commands(); *operation; operation++)
        if (match_option((*operation)->parameters, option) &&
            (!owner || (!owner->parameters->required && (*operation)->parameters->required)))
            owner = *operation;
    return owner;
}

static const Parameter *find_option(const Operation *operation, OptionWord option) {
    const Parameter *global = match_option(GLOBAL_OPTIONS, option);
    const Operation *owner = global ? NULL : operation ?: option_owner(option);
    return owner ? match_option(owner->parameters, option) : global;
}

const Parameter *command_line_option(Arena *arena, const Operation *operation, const char *word) {
    return find_option(operation, split_option(arena, word));
}

// No option is a flag for one command and takes a value for another, so this needs no command.
static bool takes_next_word(OptionWord option) {
    const Parameter *parameter = find_option(NULL, option);
    return parameter && parameter->type != PARAMETER_FLAG && !option.value;
}

static void consider_options(Arena *arena, const Parameter *parameters, Suggestion *suggestion) {
    for (const Parameter *parameter = parameters; parameter->name; parameter++)
        if (!parameter->positional)
            suggest_consider(suggestion, option_spelling(arena, parameter) + 2);
}

static MUST_USE Status refuse_option(const Parser *parser, OptionWord option, Error *err) {
    const Operation *operation = parser->line->operation, *owner = option_owner(option);
    if (owner && !operation)
        return FAIL(err, SINTER_INVALID, "%s needs a command, such as %s", option.typed,
                    command_spelling(parser->arena, owner));
    if (owner)
        return FAIL(err, SINTER_INVALID, "%s is an option of %s, not of %s", option.typed,
                    command_spelling(parser->arena, owner), command_spelling(parser->arena, operation));
    Suggestion suggestion = {.typed = option.typed + strspn(option.typed, "-\u2013\u2014")};
    for (const Operation *const *other = commands(); *other; other++)
        if (!operation || *other == operation)
            consider_options(parser->arena, (*other)->parameters, &suggestion);
    consider_options(parser->arena, GLOBAL_OPTIONS, &suggestion);
    if (suggestion.nearest)
        suggestion.nearest = arena_printf(parser->arena, "--%s", suggestion.nearest);
    error_set(err, "unknown option '%.100s'", option.typed);
    suggest_append(&suggestion, err);
    return SINTER_INVALID;
}

// Spaces and line ends come along from pasting and from scripts saved on Windows, and a shell leaves the
// tilde in `--catalog=~/lake` as it is. A file that really has such a name is still reached.
const char *command_line_path(Arena *arena, const char *typed) {
    if (access(typed, F_OK) == 0)
        return typed;
    const char *path = g_strstrip(arena_strdup(arena, typed));
    bool in_home = path[0] == '~' && (!path[1] || path[1] == '/');
    return in_home ? arena_printf(arena, "%s%s", g_get_home_dir(), path + 1) : path;
}

// The value is not echoed, since a property may be a secret.
static MUST_USE Status add_pair(Arena *arena, const Parameter *parameter, const char *text, Pairs *pairs,
                                Error *err) {
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return FAIL(err, SINTER_INVALID, "it must have the form %s", parameter->placeholder);
    char *key = arena_text(arena, (Str){(const uint8_t *)text, (size_t)(equals - text)});
    VEC_PUSH(arena, pairs, (sinter_pair){key, command_line_path(arena, equals + 1)});
    return SINTER_OK;
}

// Values are checked here as well as in the library, so that a message can name the option as it was typed.
static MUST_USE Status set_value(const Parser *parser, const Parameter *parameter, const char *text,
                                 json_t *values, Error *err) {
    Argument checked;
    if (parameter->type == PARAMETER_PATH)
        text = command_line_path(parser->arena, text);
    if (!g_utf8_validate(text, -1, NULL))
        return FAIL(err, SINTER_INVALID, "it is not UTF-8 text");
    TRY(parameter_parse_text(parameter, parser->arena, text, &checked, err));
    if (strcmp(parameter->name, "property") == 0)
        return add_pair(parser->arena, parameter, text, &parser->line->properties, err);
    if (strcmp(parameter->name, "map_path") == 0)
        return add_pair(parser->arena, parameter, text, &parser->line->path_maps, err);
    if (parameter->type == PARAMETER_WORDS) {
        if (!json_object_get(values, parameter->name))
            json_object_set_new(values, parameter->name, json_array());
        json_array_append_new(json_object_get(values, parameter->name), json_string(text));
        return SINTER_OK;
    }
    // A later option overrides an earlier one, as in an alias; but a second --where reads like "and".
    const char *earlier = json_string_value(json_object_get(values, parameter->name));
    if (earlier && values != parser->globals && strcmp(earlier, text) != 0)
        return FAIL(err, SINTER_INVALID, "it is given twice, with different values");
    json_object_set_new(values, parameter->name, json_string(text));
    return SINTER_OK;
}

static MUST_USE Status apply_option(const Parser *parser, OptionWord option, Error *err) {
    const Operation *operation = parser->line->operation;
    const Parameter *own = operation ? match_option(operation->parameters, option) : NULL;
    const Parameter *parameter = own ? own : match_option(GLOBAL_OPTIONS, option);
    if (!parameter)
        return refuse_option(parser, option, err);
    if (!option.value && parameter->type != PARAMETER_FLAG)
        return FAIL(err, SINTER_INVALID, "%s needs a value: %s %s", option.typed, option.typed,
                    parameter->placeholder);
    TRY(set_value(parser, parameter, option.value ? option.value : "true",
                  own ? parser->line->parameters : parser->globals, err),
        "%s", option.typed);
    return SINTER_OK;
}

typedef struct {
    VEC(OptionWord) options;
    VEC(const char *) operands;
    size_t leading_option_count; // before the first operand
    size_t inner_option_count;   // before the second
} Words;

// SQL may begin with a comment, whose dashes are followed by more than an option's name could be.
static bool is_sql_comment(const Words *words, const char *word) {
    return words->operands.count && g_ascii_strcasecmp(words->operands.items[0], SQL_OPERATION.name) == 0 &&
           g_str_has_prefix(word, "--") && strpbrk(word, "\r\n") && word[strcspn(word, "= \t\r\n")] != '=';
}

// In `keys create NAME --allow a b --on c d`, each option takes the words up to the next.
static bool takes_many_words(const Words *words, OptionWord option) {
    const Parameter *parameter = match_option(KEYS_OPERATION.parameters, option);
    return parameter && parameter->type == PARAMETER_WORDS && words->operands.count >= 3 &&
           g_ascii_strcasecmp(words->operands.items[0], KEYS_OPERATION.name) == 0;
}

static Words split_words(Arena *arena, char *const *arguments) {
    Words words = {0};
    bool options_ended = false;
    for (char *const *word = arguments; *word; word++) {
        if (options_ended || !is_option(*word) || is_sql_comment(&words, *word)) {
            VEC_PUSH(arena, &words.operands, *word);
        } else if (strcmp(*word, "--") == 0) {
            options_ended = true;
        } else {
            OptionWord option = split_option(arena, *word);
            // `--branch --dry-run` has lost its value, and must not run for real.
            if (takes_next_word(option) && word[1] && !g_str_has_prefix(word[1], "--"))
                option.value = *++word;
            VEC_PUSH(arena, &words.options, option);
            while (takes_many_words(&words, option) && word[1] && !is_option(word[1]))
                VEC_PUSH(arena, &words.options, (OptionWord){option.typed, option.name, *++word});
            words.leading_option_count += words.operands.count == 0;
            words.inner_option_count += words.operands.count <= 1;
        }
    }
    return words;
}

static MUST_USE Status apply_operands(const Parser *parser, const char *const *operands, size_t count,
                                      Error *err) {
    const Operation *operation = parser->line->operation;
    size_t used = 0;
    for (const Parameter *parameter = operation->parameters; parameter->name; parameter++) {
        size_t first = used, most = parameter->type == PARAMETER_WORDS ? count : 1;
        while (parameter->positional && used < count && used - first < most)
            TRY(set_value(parser, parameter, operands[used++], parser->line->parameters, err), "%s",
                parameter->placeholder);
        if (parameter->positional && parameter->required && used == first)
            return FAIL(err, SINTER_INVALID, "%s needs %s, as in: sinter %s",
                        command_spelling(parser->arena, operation), parameter->placeholder,
                        operation->example);
    }
    if (used < count)
        return FAIL(err, SINTER_INVALID, "unexpected argument '%.100s'; a value with spaces needs quotes",
                    operands[used]);
    return SINTER_OK;
}

static const char *default_state_folder(Arena *arena) {
    const char *named = g_getenv("SINTER_STATE"), *base = g_getenv("XDG_STATE_HOME");
    if (named && *named)
        return command_line_path(arena, named);
    if (base && *base == '/')
        return arena_printf(arena, "%s/sinter", base);
    return arena_printf(arena, "%s/.local/state/sinter", g_get_home_dir());
}

static MUST_USE Status apply_globals(const Parser *parser, Error *err) {
    CommandLine *line = parser->line;
    Arguments globals;
    TRY(parameters_bind(GLOBAL_OPTIONS, parser->arena, parser->globals, &globals, err));
    const char *catalog = arguments_get(&globals, "catalog")->text, *inherited = g_getenv("SINTER_CATALOG");
    if (!catalog && inherited && *inherited)
        catalog = command_line_path(parser->arena, inherited);
    line->lake = (sinter_lake_options){
        .size = sizeof line->lake,
        .catalog = catalog,
        .catalog_name = arguments_get(&globals, "catalog_name")->text,
        .properties = line->properties.items,
        .property_count = line->properties.count,
        .path_maps = line->path_maps.items,
        .path_map_count = line->path_maps.count,
        .threads = arguments_get(&globals, "threads")->number,
        .memory_bytes = arguments_get(&globals, "memory")->number,
        .timeout_ms = arguments_get(&globals, "timeout")->number,
        .spill_folder = arguments_get(&globals, "spill_dir")->text,
        .state_folder = arguments_get(&globals, "state")->text ?: default_state_folder(parser->arena),
        .config_file = arguments_get(&globals, "config")->text,
        .max_bytes = arguments_get(&globals, "max_bytes")->number,
        .max_requests_per_second = arguments_get(&globals, "max_requests_per_second")->number,
    };
    line->json = arguments_get(&globals, "json")->number;
    line->help |= arguments_get(&globals, "help")->number != 0;
    line->version |= arguments_get(&globals, "version")->number != 0;
    return SINTER_OK;
}

// Rows that go to standard output are the command's one document, so --json picks their format.
static MUST_USE Status route_rows(const Parser *parser, Error *err) {
    CommandLine *line = parser->line;
    if (!parameters_find(line->operation->parameters, "output") ||
        !parameters_find(line->operation->parameters, "format"))
        return SINTER_OK;
    if (g_strcmp0(json_string_value(json_object_get(line->parameters, "output")), "-") == 0)
        json_object_del(line->parameters, "output");
    Arguments arguments;
    TRY(parameters_bind(line->operation->parameters, parser->arena, line->parameters, &arguments, err));
    const char *format = arguments_get(&arguments, "format")->text;
    // SQL's queries run in a dry run too.
    bool is_dry = line->operation != &SQL_OPERATION && parameters_find(arguments.parameters, "dry_run") &&
                  arguments_get(&arguments, "dry_run")->number;
    line->prints_rows = !arguments_get(&arguments, "output")->given && !is_dry;
    if (!line->prints_rows)
        return SINTER_OK;
    if (line->json && format && strcmp(format, "json") != 0)
        return FAIL(err, SINTER_INVALID,
                    "--json and --format %s cannot share standard output; drop one, or add -o FILE", format);
    if (g_strcmp0(format, "parquet") == 0 && isatty(STDOUT_FILENO))
        return FAIL(err, SINTER_INVALID, "Parquet is not for a terminal; add -o FILE");
    if (format && g_str_has_prefix(format, "arrow") && isatty(STDOUT_FILENO))
        return FAIL(err, SINTER_INVALID, "Arrow is not for a terminal; add -o FILE");
    if (line->json)
        json_object_set_new(line->parameters, "format", json_string("json"));
    return SINTER_OK;
}

static bool has_file_first(const Words *words) {
    const Parameter *file = parameters_find(SQL_OPERATION.parameters, "file");
    for (size_t i = 0; i < words->inner_option_count; i++)
        if (match_option(SQL_OPERATION.parameters, words->options.items[i]) == file)
            return true;
    return false;
}

// The value of a mistyped option would be taken for the command, so the option is reported first.
static MUST_USE Status check_leading_options(const Parser *parser, const Words *words, Error *err) {
    for (size_t i = 0; i < words->leading_option_count; i++) {
        OptionWord option = words->options.items[i];
        if (!match_option(GLOBAL_OPTIONS, option) && !option_owner(option))
            return refuse_option(parser, option, err);
    }
    return SINTER_OK;
}

// Takes the command, or "help" and a command, from the front of the operands.
static MUST_USE Status find_command(Arena *arena, const Words *words, CommandLine *line, size_t *used,
                                    Error *err) {
    const char *const *operands = words->operands.items;
    line->help = words->operands.count && g_ascii_strcasecmp(operands[0], "help") == 0;
    line->version = words->operands.count && g_ascii_strcasecmp(operands[0], "version") == 0;
    *used = line->help || line->version;
    if (*used == words->operands.count || line->version)
        return SINTER_OK;
    size_t left = words->operands.count - *used;
    Status status = command_find(arena, operands + *used, left, used, &line->operation, err);
    bool asks_for_help = line->help;
    for (size_t i = 0; i < words->options.count; i++)
        asks_for_help |=
            match_option(GLOBAL_OPTIONS, words->options.items[i]) == parameters_find(GLOBAL_OPTIONS, "help");
    if (!asks_for_help || left != 1 || !command_is_family(operands[*used - 1]))
        return status;
    line->family = arena_defer(arena, g_ascii_strdown(operands[*used - 1], -1), g_free);
    return SINTER_OK;
}

Status command_line_parse(Arena *arena, char *const *arguments, CommandLine *out, Error *err) {
    *out = (CommandLine){.program = arguments[0], .parameters = json_in_arena(arena, json_object())};
    Parser parser = {arena, out, json_in_arena(arena, json_object())};
    Words words = split_words(arena, arguments + 1);
    for (size_t i = 0; i < words.options.count; i++)
        out->json |= g_strcmp0(words.options.items[i].name, "json") == 0;

    size_t used;
    TRY(check_leading_options(&parser, &words, err));
    TRY(find_command(arena, &words, out, &used, err));
    for (size_t i = 0; i < words.options.count; i++)
        TRY(apply_option(&parser, words.options.items[i], err));
    TRY(apply_globals(&parser, err));
    if (out->help || out->version)
        return SINTER_OK;
    if (!out->operation)
        return FAIL(err, SINTER_INVALID, "no command was given");
    TRY(apply_operands(&parser, words.operands.items + used, words.operands.count - used, err));
    if (out->operation == &SQL_OPERATION)
        TRY(sql_arguments_settle(arena, out, has_file_first(&words), err));
    if (out->operation == demo_command())
        TRY(demo_arguments_settle(arena, out, parser.globals, err));
    return route_rows(&parser, err);
}
