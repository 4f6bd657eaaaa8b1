// base/parameter.h: the parameters that operations take, and the checking of values against them. Any thread
// may call.
#pragma once
#include "base/base.h"

#include <jansson.h>

// Each takes the JSON type that suits it, or a string as it would be typed on the command line.
typedef enum {
    PARAMETER_FLAG,
    PARAMETER_TEXT,
    PARAMETER_PATH,     // text that may name a local file or folder
    PARAMETER_DOCUMENT, // text, or an object, which is taken as its JSON
    PARAMETER_CHOICE,
    PARAMETER_NAMES, // a list, or "a, b"
    PARAMETER_WORDS, // a list, or one string as it is; its option may be repeated
    PARAMETER_INTEGER,
    PARAMETER_SNAPSHOT_ID,
    PARAMETER_PERCENT, // a whole number, with or without its sign
    PARAMETER_SIZE,
    PARAMETER_DURATION, // only a string: a bare number would have no unit
} ParameterType;

// Lists of parameters end with a zeroed one.
typedef struct {
    const char *name; // snake_case
    ParameterType type;
    const char *placeholder; // stands for the value in help: "SIZE"
    const char *help;
    const char *default_text;   // parsed like a value; NULL if there is none or `help` explains it
    const char *const *choices; // ends with NULL
    int64_t minimum, maximum;   // of a number; a maximum of 0 is none
    bool required, positional;
    bool may_be_blank; // of a text in which a space or a tab means something
    char letter;       // its short option, or 0
} Parameter;

typedef struct {
    bool given;
    const char *text; // of a text or a choice; NULL with no value and no default
    int64_t number;   // also a flag as 0 or 1, a choice's index, bytes or milliseconds
    VEC(const char *) names;
} Argument;

typedef struct {
    const Parameter *parameters;
    const Argument *values; // one for each
} Arguments;

// A bad value is SINTER_INVALID; the caller adds the parameter's name to the message.
MUST_USE Status parameter_parse_text(const Parameter *parameter, Arena *arena, const char *text,
                                     Argument *out, Error *err);
// Checks a JSON object of values, in which null means "not given", and fills in the defaults.
MUST_USE Status parameters_bind(const Parameter *parameters, Arena *arena, const json_t *object,
                                Arguments *out, Error *err);
const Parameter *parameters_find(const Parameter *parameters, const char *name); // or NULL
json_t *parameters_describe(const Parameter *parameters);                        // a new reference

// `name` must be one of the parameters.
const Argument *arguments_get(const Arguments *arguments, const char *name);
