#include "cli/completion.h"

#include "base/json.h"
#include "cli/command_line.h"
#include "cli/commands.h"

// What the words before the cursor have said.
typedef struct {
    const char *family; // such as "lance", while its second word is to come
    const Operation *command;
    size_t operand_count;     // after the command
    const Parameter *awaited; // an option whose value is to come
    bool options_ended, is_unknown;
} Position;

typedef struct {
    GString *out;
    Arena *arena;
    const char *typed;
} Offers;

static void take_operand(Position *position, Arena *arena, const char *word) {
    const char *words[] = {position->family ?: word, word};
    Error unknown;
    if (position->command)
        position->operand_count++;
    else if (!position->family && command_is_family(word))
        position->family = word;
    else if (!g_str_equal(word, "help"))
        position->is_unknown |= command_find(arena, words, position->family ? 2 : 1, &(size_t){0},
                                             &position->command, &unknown) != SINTER_OK;
}

static void take_word(Position *position, Arena *arena, const char *word) {
    if (position->awaited) {
        position->awaited = NULL;
    } else if (position->options_ended || word[0] != '-' || !word[1]) {
        take_operand(position, arena, word);
    } else if (g_str_equal(word, "--")) {
        position->options_ended = true;
    } else if (!strchr(word, '=') && (word[1] == '-' || !word[2])) {
        const Parameter *option = command_line_option(arena, position->command, word);
        position->awaited = option && option->type != PARAMETER_FLAG ? option : NULL;
    }
}

static void offer(Offers offers, const char *word, const char *meaning) {
    if (g_str_has_prefix(word, offers.typed))
        g_string_append_printf(offers.out, "%s\t%s\n", word, meaning);
}

static void offer_commands(Offers offers, const char *family) {
    g_autoptr(GHashTable) families = g_hash_table_new(g_str_hash, g_str_equal);
    for (const Operation *const *command = commands(); *command; command++) {
        char *first = arena_strdup(offers.arena, (*command)->name), *second = strchr(first, '_');
        if (second)
            *second++ = '\0';
        if (!family && !second)
            offer(offers, first, (*command)->summary);
        else if (!family && g_hash_table_add(families, first))
            offer(offers, first, "A group of commands");
        else if (family && second && g_ascii_strcasecmp(first, family) == 0)
            offer(offers, second, (*command)->summary);
    }
}

static void offer_options(Offers offers, const Parameter *parameters, const Parameter *offered) {
    for (const Parameter *parameter = parameters; parameter->name; parameter++)
        if (!parameter->positional && !(offered && parameters_find(offered, parameter->name)))
            offer(offers, option_spelling(offers.arena, parameter), parameter->help);
}

static bool may_name_file(const Parameter *parameter) {
    return parameter->type == PARAMETER_PATH ||
           g_regex_match_simple("FILE|DIR|RESULT|JOB", parameter->placeholder ?: "", 0, 0);
}

static void offer_values(Offers offers, const Parameter *parameter, const char *prefix) {
    if (parameter && may_name_file(parameter))
        g_string_append(offers.out, ":files\n");
    for (size_t i = 0; parameter && parameter->choices && parameter->choices[i]; i++)
        offer(offers, arena_printf(offers.arena, "%s%s", prefix, parameter->choices[i]), "");
}

static const Parameter *next_operand(const Position *position) {
    size_t index = 0;
    for (const Parameter *parameter = position->command->parameters; parameter->name; parameter++)
        if (parameter->positional &&
            (parameter->type == PARAMETER_WORDS || index++ == position->operand_count))
            return parameter;
    return NULL;
}

void completion_append(GString *out, Arena *arena, const char *const *words) {
    Position position = {0};
    for (; words[1]; words++)
        take_word(&position, arena, *words);
    if (position.is_unknown)
        return;
    Offers offers = {out, arena, *words};
    const char *equals = strchr(offers.typed, '=');
    bool is_option = offers.typed[0] == '-' && !position.options_ended;
    if (position.awaited) {
        offer_values(offers, position.awaited, "");
    } else if (is_option && equals) {
        offer_values(offers, command_line_option(arena, position.command, offers.typed),
                     arena_printf(arena, "%.*s", (int)(equals + 1 - offers.typed), offers.typed));
    } else if (is_option) {
        if (position.command)
            offer_options(offers, position.command->parameters, GLOBAL_OPTIONS);
        offer_options(offers, GLOBAL_OPTIONS, NULL);
    } else if (position.command) {
        offer_values(offers, next_operand(&position), "");
    } else {
        offer_commands(offers, position.family);
    }
}

extern const char BASH_COMPLETION[], ZSH_COMPLETION[], FISH_COMPLETION[];

static Status run(G_GNUC_UNUSED sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                  G_GNUC_UNUSED Error *err) {
    const char *const scripts[] = {BASH_COMPLETION, ZSH_COMPLETION, FISH_COMPLETION};
    *out =
        json_in_arena(arena, json_pack("{ss}", "text", scripts[arguments_get(arguments, "shell")->number]));
    return SINTER_OK;
}

const Operation COMPLETIONS_OPERATION = {
    .name = "completions",
    .summary = "Print the script that completes commands in a shell",
    .details = "The Debian package and 'make install' put it where the shell finds it. Otherwise, have the "
               "shell read it when it starts.",
    .example = "completions bash > ~/.local/share/bash-completion/completions/sinter",
    .parameters = (const Parameter[]){{"shell", PARAMETER_CHOICE, "SHELL", "The shell",
                                       .choices = (const char *const[]){"bash", "zsh", "fish", NULL},
                                       .required = true, .positional = true},
                                      {0}},
    .result = {.type = RESULT_OBJECT,
               .fields = (const ResultField[]){{"text", RESULT_TEXT, NULL, "The script"}, {0}}},
    .run = run,
};
