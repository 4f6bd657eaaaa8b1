// cli/completion.h: completes command lines for bash, zsh and fish. Their scripts in packaging/completions
// know no command, and ask the program each time. Nothing here opens a catalog.
#pragma once
#include "api/operation.h"

// As the first argument, it is followed by the words of the line up to the cursor.
#define COMPLETION_REQUEST "--complete"

extern const Operation COMPLETIONS_OPERATION;

// What the last of `words` could become, as lines of a word, a tab and its meaning; or the one line ":files".
// `words` has at least one, which may be empty, and ends with NULL.
void completion_append(GString *out, Arena *arena, const char *const *words);
