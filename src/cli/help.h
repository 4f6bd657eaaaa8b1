// cli/help.h: the text of --help, made from the operations' descriptions.
#pragma once
#include "api/operation.h"

// For one command, or for the program if `operation` is NULL.
void help_append(GString *out, Arena *arena, const Operation *operation);
// For the commands that begin with a word such as "lance".
void help_append_family(GString *out, Arena *arena, const char *family);

// Its parts, which the manual page shares.
const char *help_usage(Arena *arena, const Operation *operation); // "sinter undo TABLE SNAPSHOT_ID [OPTIONS]"
const char *help_term(Arena *arena, const Parameter *parameter);  // "-o, --output FILE"
const char *help_meaning(Arena *arena, const Parameter *parameter); // with its choices and its default
