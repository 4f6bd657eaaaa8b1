// format/filter_token.h: splits a condition or a sort order into tokens. No state; any thread may call.
#pragma once
#include "base/base.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,          // a keyword or a name
    TOKEN_NUMBER,        // whatever starts like one, so also 2024-01-31 and 0xff
    TOKEN_STRING,        // 'text'
    TOKEN_DOUBLE_QUOTED, // a name in standard SQL, and text in Spark's
    TOKEN_BACKQUOTED,    // a name
    TOKEN_UNCLOSED,      // a quote with no end
    TOKEN_MARK,          // an operator or any other character
} TokenKind;

typedef struct {
    TokenKind kind;
    const char *start, *end; // quotes included
} Token;

// The first token from `at` on, in valid UTF-8.
Token token_scan(const char *at);
// Whether it is this word or mark, in any letter case.
bool token_is(Token token, const char *text);
// Appends it without its quotes.
void token_append_text(GString *out, Token token);
// The same as a copy.
const char *token_unquoted(Arena *arena, Token token);
// SINTER_INVALID, saying what should have come in its place, or else that its quote is not closed.
MUST_USE Status token_unexpected(Token token, const char *expected, Error *err);
// Puts in front of the message where in `text` the fault is: "the condition, at character 5 (x = 1): ".
void token_blame(const char *subject, const char *text, const char *place, Error *err);
