#include "base/parameter.h"

#include "base/display.h"
#include "base/suggest.h"
#include "base/units.h"

static const char *const TYPE_NAMES[] = {
    [PARAMETER_FLAG] = "flag",       [PARAMETER_TEXT] = "text",
    [PARAMETER_CHOICE] = "choice",   [PARAMETER_NAMES] = "names",
    [PARAMETER_INTEGER] = "integer", [PARAMETER_SNAPSHOT_ID] = "snapshot_id",
    [PARAMETER_SIZE] = "size",       [PARAMETER_DURATION] = "duration",
    [PARAMETER_PATH] = "path",       [PARAMETER_PERCENT] = "percent",
    [PARAMETER_WORDS] = "words",     [PARAMETER_DOCUMENT] = "document",
};

static MUST_USE Status parse_flag(Arena *arena, const char *text, int64_t *out, Error *err) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    const char *word = g_strstrip(arena_strdup(arena, text));
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_ascii_strcasecmp(word, words[i]) == 0) {
            *out = (int64_t)(i % 2);
            return SINTER_OK;
        }
    return FAIL(err, SINTER_INVALID, "'%.100s' is neither true nor false", text);
}

static MUST_USE Status parse_percent(Arena *arena, const char *text, int64_t *out, Error *err) {
    char *digits = g_strstrip(arena_strdup(arena, text));
    if (g_str_has_suffix(digits, "%"))
        digits[strlen(digits) - 1] = '\0';
    if (units_parse_integer(digits, out, err) != SINTER_OK)
        return FAIL(err, SINTER_INVALID, "'%.100s' is not a whole number of percent, such as 30", text);
    return SINTER_OK;
}

// "Bin-Pack", "bin_pack" and "binpack" are one word.
static bool same_word(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, "-_ ");
        b += strspn(b, "-_ ");
        if (!*a || g_ascii_tolower(*a) != g_ascii_tolower(*b))
            return !*a && !*b;
    }
}

static MUST_USE Status parse_choice(const Parameter *parameter, const char *text, Argument *out, Error *err) {
    for (int64_t i = 0; parameter->choices[i]; i++)
        if (same_word(text, parameter->choices[i])) {
            out->text = parameter->choices[i];
            out->number = i;
            return SINTER_OK;
        }
    g_autofree char *choices = g_strjoinv(", ", (char **)parameter->choices);
    return FAIL(err, SINTER_INVALID, "'%.100s' is not supported; choose from %s", text, choices);
}

// A name in quotes of any kind may hold commas and spaces, and its quote if that is doubled.
static MUST_USE Status read_name(const char **at, GString *name, Error *err) {
    *at += strspn(*at, " \t\r\n");
    char quote = **at;
    if (quote != '"' && quote != '`' && quote != '\'') {
        size_t length = strcspn(*at, ",");
        g_string_append_len(name, *at, (gssize)length);
        g_strchomp(name->str);
        *at += length;
        return SINTER_OK;
    }
    for (++*at; **at != quote || *++*at == quote; ++*at) {
        if (!**at)
            return FAIL(err, SINTER_INVALID, "a quote (%c) is not closed", quote);
        g_string_append_c(name, **at);
    }
    *at += strspn(*at, " \t\r\n");
    return !**at || **at == ',' ? SINTER_OK
                                : FAIL(err, SINTER_INVALID, "a comma is missing before '%.100s'", *at);
}

static MUST_USE Status parse_names(Arena *arena, const char *text, Argument *out, Error *err) {
    g_autoptr(GString) name = g_string_new(NULL);
    for (const char *at = text; *at; at += *at == ',') {
        g_string_truncate(name, 0);
        TRY(read_name(&at, name, err));
        if (name->str[0])
            VEC_PUSH(arena, &out->names, arena_strdup(arena, name->str));
    }
    return out->names.count ? SINTER_OK : FAIL(err, SINTER_INVALID, "it names nothing");
}

static const char *limit_text(const Parameter *parameter, Arena *arena, int64_t limit) {
    if (parameter->type == PARAMETER_SIZE)
        return display_size(arena, limit);
    return parameter->type == PARAMETER_DURATION ? display_duration(arena, limit)
                                                 : display_count(arena, limit);
}

static MUST_USE Status check_range(const Parameter *parameter, Arena *arena, int64_t number, Error *err) {
    if (number < parameter->minimum)
        return FAIL(err, SINTER_INVALID, "it must be at least %s",
                    limit_text(parameter, arena, parameter->minimum));
    if (parameter->maximum && number > parameter->maximum)
        return FAIL(err, SINTER_INVALID, "it must be at most %s",
                    limit_text(parameter, arena, parameter->maximum));
    return SINTER_OK;
}

Status parameter_parse_text(const Parameter *parameter, Arena *arena, const char *text, Argument *out,
                            Error *err) {
    *out = (Argument){.given = true};
    switch (parameter->type) {
    case PARAMETER_FLAG: return parse_flag(arena, text, &out->number, err);
    case PARAMETER_WORDS:
        VEC_PUSH(arena, &out->names, arena_strdup(arena, text));
        __attribute__((fallthrough));
    case PARAMETER_TEXT:
    case PARAMETER_PATH:
    case PARAMETER_DOCUMENT:
        // An unset shell variable must not turn `--where "$W"` into the whole table.
        out->text = arena_strdup(arena, text);
        text += parameter->may_be_blank ? 0 : strspn(text, " \t\r\n");
        return text[0] ? SINTER_OK : FAIL(err, SINTER_INVALID, "it is empty");
    case PARAMETER_CHOICE: return parse_choice(parameter, text, out, err);
    case PARAMETER_NAMES: return parse_names(arena, text, out, err);
    case PARAMETER_SNAPSHOT_ID: return units_parse_integer(text, &out->number, err);
    case PARAMETER_INTEGER: TRY(units_parse_integer(text, &out->number, err)); break;
    case PARAMETER_PERCENT: TRY(parse_percent(arena, text, &out->number, err)); break;
    case PARAMETER_SIZE: TRY(units_parse_size(text, &out->number, err)); break;
    case PARAMETER_DURATION: TRY(units_parse_duration(text, &out->number, err)); break;
    }
    return check_range(parameter, arena, out->number, err);
}

static MUST_USE Status bind_names(Arena *arena, const json_t *list, Argument *out, Error *err) {
    *out = (Argument){.given = true};
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_array_get(list, i));
        if (!name)
            return FAIL(err, SINTER_INVALID, "item %zu is not a string", i + 1);
        VEC_PUSH(arena, &out->names, arena_strdup(arena, name));
    }
    return out->names.count ? SINTER_OK : FAIL(err, SINTER_INVALID, "it names nothing");
}

static MUST_USE Status bind_value(const Parameter *parameter, Arena *arena, const json_t *value,
                                  Argument *out, Error *err) {
    const char *text = json_string_value(value);
    if (json_is_array(value) && (parameter->type == PARAMETER_NAMES || parameter->type == PARAMETER_WORDS))
        return bind_names(arena, value, out, err);
    if (json_is_object(value) && parameter->type == PARAMETER_DOCUMENT)
        text = arena_defer(arena, json_dumps(value, JSON_COMPACT), free);
    if (json_is_boolean(value) && parameter->type == PARAMETER_FLAG)
        text = json_is_true(value) ? "true" : "false";
    if (json_is_integer(value) && parameter->type >= PARAMETER_INTEGER)
        text = arena_printf(arena, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (!text)
        return FAIL(err, SINTER_INVALID, "the value is not of type %s", TYPE_NAMES[parameter->type]);
    return parameter_parse_text(parameter, arena, text, out, err);
}

static MUST_USE Status bind_default(const Parameter *parameter, Arena *arena, Argument *out, Error *err) {
    if (parameter->required)
        return FAIL(err, SINTER_INVALID, "it is required");
    if (parameter->default_text)
        TRY(parameter_parse_text(parameter, arena, parameter->default_text, out, err));
    out->given = false;
    return SINTER_OK;
}

static MUST_USE Status check_keys(const Parameter *parameters, const json_t *object, Error *err) {
    const char *key;
    const json_t *value;
    json_object_foreach((json_t *)object, key, value) {
        if (parameters_find(parameters, key))
            continue;
        Suggestion suggestion = {.typed = key};
        for (const Parameter *parameter = parameters; parameter->name; parameter++)
            suggest_consider(&suggestion, parameter->name);
        error_set(err, "unknown parameter '%.100s'", key);
        suggest_append(&suggestion, err);
        return SINTER_INVALID;
    }
    return SINTER_OK;
}

Status parameters_bind(const Parameter *parameters, Arena *arena, const json_t *object, Arguments *out,
                       Error *err) {
    TRY(check_keys(parameters, object, err));
    VEC(Argument) values = {0};
    for (const Parameter *parameter = parameters; parameter->name; parameter++) {
        const json_t *value = json_object_get(object, parameter->name);
        Argument argument = {0};
        TRY(value && !json_is_null(value) ? bind_value(parameter, arena, value, &argument, err)
                                          : bind_default(parameter, arena, &argument, err),
            "parameter '%s'", parameter->name);
        VEC_PUSH(arena, &values, argument);
    }
    *out = (Arguments){parameters, values.items};
    return SINTER_OK;
}

const Parameter *parameters_find(const Parameter *parameters, const char *name) {
    for (const Parameter *parameter = parameters; parameter->name; parameter++)
        if (strcmp(parameter->name, name) == 0)
            return parameter;
    return NULL;
}

json_t *parameters_describe(const Parameter *parameters) {
    json_t *list = json_array();
    for (const Parameter *parameter = parameters; parameter->name; parameter++) {
        json_t *choices = parameter->choices ? json_array() : NULL;
        for (size_t i = 0; choices && parameter->choices[i]; i++)
            json_array_append_new(choices, json_string(parameter->choices[i]));
        json_array_append_new(list, json_pack("{ss ss sb ss? so* ss}", "name", parameter->name, "type",
                                              TYPE_NAMES[parameter->type], "required", parameter->required,
                                              "default", parameter->default_text, "choices", choices, "help",
                                              parameter->help));
    }
    return list;
}

const Argument *arguments_get(const Arguments *arguments, const char *name) {
    const Parameter *parameter = parameters_find(arguments->parameters, name);
    g_assert(parameter);
    return &arguments->values[parameter - arguments->parameters];
}
