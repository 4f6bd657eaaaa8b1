// sql/parse/token.h: splits SQL into tokens as DuckDB does, and also knows backquotes. No state; any thread
// may call.
#pragma once
#include "format/filter_token.h"

// The first token from `at` on, in valid UTF-8, past blanks and comments. A mark is always one character.
// A string is '...', E'...' or $tag$...$tag$. A comment with no end is TOKEN_UNCLOSED too.
Token sql_token_scan(const char *at);
// What a string or a quoted name stands for; any other token as it is.
const char *sql_token_text(Arena *arena, Token token);
// False for an E'...' whose escapes give a NUL, or bytes that are not UTF-8.
bool sql_token_is_text(Token token);
// A name between double quotes, or a string between single ones.
const char *sql_quote(Arena *arena, const char *text, char quote);

// The list ends with NULL.
static inline bool sql_token_is_any(Token token, const char *const *words) {
    for (; *words; words++)
        if (token_is(token, *words))
            return true;
    return false;
}

static inline bool sql_token_is_name(Token token) {
    return token.kind == TOKEN_WORD || token.kind == TOKEN_BACKQUOTED || token.kind == TOKEN_DOUBLE_QUOTED;
}
