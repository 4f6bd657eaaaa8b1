// sql/parse/parser.h: a cursor over one statement's tokens, for the statements that DuckDB lacks. Every
// failure is SINTER_INVALID and points at its place in the user's text. One thread at a time.
#pragma once
#include "base/properties.h"
#include "sql/parse/token.h"

enum { SQL_MAX_STATEMENT_BYTES = 16 * 1024 * 1024, SQL_MAX_NESTING = 200 };

// Some of the user's text, in valid UTF-8.
typedef struct {
    const char *text;
    const char *label;    // a file's name as typed; or NULL
    int64_t first_line;   // the number of the text's first line, less one
    int64_t first_column; // and of its first character, less one
} Script;

// Puts "load.sql, line 3, column 8: " in front of the message, and after it the line with a caret.
void script_blame(const Script *script, const char *place, Error *err);

// Some tokens in a row: an expression or a query that is left to DuckDB.
typedef struct {
    const Token *tokens;
    size_t count;
} Span;

// "a.b.c", as typed but without quotes.
typedef struct {
    VEC(const char *) parts;
    const char *place;
} SqlName;

typedef struct {
    Arena *arena; // results live here
    const Script *script;
    const Token *tokens; // without the semicolon; the last is TOKEN_END
    size_t count, at;
} Parser;

// Reads the statement that begins at `*at` or after empty ones, and moves past it. At the end of the script
// the parser has only TOKEN_END.
MUST_USE Status parser_start(Arena *arena, const Script *script, const char **at, Parser *out, Error *err);

Token parser_peek(const Parser *parser, size_t ahead);
Token parser_take(Parser *parser); // stays at the end
bool parser_is_done(const Parser *parser);

// `words` are keywords and marks with single spaces between them: "IF NOT EXISTS", "= >".
bool parser_sees(const Parser *parser, const char *words);
bool parser_sees_any(const Parser *parser, const char *const *choices); // the list ends with NULL
bool parser_accept(Parser *parser, const char *words);                  // all of them or none
MUST_USE Status parser_expect(Parser *parser, const char *words, Error *err);
MUST_USE Status parser_expect_end(const Parser *parser, Error *err);
// Says that `wanted`, such as "a column's name", should come next.
MUST_USE Status parser_wants(const Parser *parser, const char *wanted, Error *err);

// return BLAME(parser, token.start, SINTER_INVALID, "%s is given twice", name);
#define BLAME(parser, place, status, ...)                                                                    \
    (error_set(err, __VA_ARGS__), script_blame((parser)->script, (place), err), (Status)(status))

// `wanted` is for the message.
MUST_USE Status parser_name(Parser *parser, const char *wanted, const char **out, Error *err);
MUST_USE Status parser_path(Parser *parser, const char *wanted, SqlName *out, Error *err);
// In single quotes, or as Hive and Spark allow in double ones.
MUST_USE Status parser_string(Parser *parser, const char *wanted, const char **out, Error *err);
MUST_USE Status parser_integer(Parser *parser, const char *wanted, int64_t *out, Error *err);
// "('key' = 'value', other.key = 5)". A later value replaces an earlier one.
MUST_USE Status parser_properties(Parser *parser, Properties *out, Error *err);

// Takes tokens, perhaps none, up to the first of `stops` that is outside brackets and CASE, or up to a
// bracket that it did not open. Each stop is as for parser_sees; the list ends with NULL.
Span parser_span(Parser *parser, const char *const *stops);
#define PARSER_SPAN(parser, ...) parser_span((parser), (const char *const[]){__VA_ARGS__, NULL})
Span parser_rest(Parser *parser);
