// cli/command_line.h: turns the program's arguments into a request to the library.
#pragma once
#include "api/operation.h"

typedef VEC(sinter_pair) Pairs;

typedef struct {
    const char *program;        // as it was called
    const char *const *self;    // the words that start another `sinter`
    const Operation *operation; // NULL if no command was named
    json_t *parameters;
    sinter_lake_options lake; // without callbacks
    Pairs properties, path_maps;
    const char *family; // whose help is asked for, such as "lance"; or NULL
    bool json, help, version;
    bool prints_rows; // the operation writes rows to standard output, and its result is not shown
    bool wants_shell; // sql was given nothing to run, on a terminal
    bool found_fault; // once it has run: its verdict is false
} CommandLine;

// The options of every command.
extern const Parameter GLOBAL_OPTIONS[];

// "--target-size" for target_size.
const char *option_spelling(Arena *arena, const Parameter *parameter);

// The option that `word` spells, whatever follows an '=': one of every command's, of `operation`'s, or while
// that is NULL of any command's. NULL if there is none.
const Parameter *command_line_option(Arena *arena, const Operation *operation, const char *word);

// A path as it was meant: without space around it, and with ~ for the home folder.
const char *command_line_path(Arena *arena, const char *typed);

// `arguments` starts with the program's name and ends with NULL. The result lives in `arena`. After a
// failure `json` and `operation` are still set, as far as they could be told.
MUST_USE Status command_line_parse(Arena *arena, char *const *arguments, CommandLine *out, Error *err);
