#include "sql/parse/parser.h"

#include "base/display.h"

#include <inttypes.h>

enum { EXCERPT_BEFORE = 60, EXCERPT_AFTER = 40, MOST_PROPERTIES = 10000 };

// ---- Places

static bool ends_line(const char *at) {
    return *at == '\n' || (*at == '\r' && at[1] != '\n');
}

static size_t append_excerpt(GString *out, const char *start, const char *end) {
    g_autofree char *text = g_strdelimit(g_strndup(start, end - start), "\t", ' ');
    return display_escape(out, str_of(text));
}

void script_blame(const Script *script, const char *place, Error *err) {
    int64_t line = script->first_line + 1;
    const char *line_start = script->text;
    for (const char *at = script->text; at < place; at++) {
        if (ends_line(at)) {
            line++;
            line_start = at + 1;
        }
    }
    long column = g_utf8_pointer_to_offset(line_start, place);
    const char *start = g_utf8_offset_to_pointer(place, -MIN(column, EXCERPT_BEFORE)), *end = place;
    for (int i = 0; i < EXCERPT_AFTER && *end && !strchr("\r\n", *end); i++)
        end = g_utf8_next_char(end);
    g_autoptr(GString) excerpt = g_string_new(start > line_start ? "..." : "");
    size_t indent = excerpt->len;
    indent += append_excerpt(excerpt, start, place);
    append_excerpt(excerpt, place, end);
    error_prefix(err, "%s%sline %" PRId64 ", column %ld", script->label ?: "", script->label ? ", " : "",
                 line, column + 1 + (line_start == script->text ? (long)script->first_column : 0));
    error_append(err, "\n  %s%s\n  %*s^", excerpt->str, *end && !strchr("\r\n", *end) ? "..." : "",
                 (int)indent, "");
}

// ---- Tokens

static int nesting_step(Token token) {
    if (token.kind != TOKEN_MARK)
        return 0;
    return (strchr("([{", *token.start) != NULL) - (strchr(")]}", *token.start) != NULL);
}

Status parser_start(Arena *arena, const Script *script, const char **at, Parser *out, Error *err) {
    *out = (Parser){arena, script};
    VEC(Token) tokens = {0};
    Token token = sql_token_scan(*at);
    while (token_is(token, ";"))
        token = sql_token_scan(token.end);
    const char *start = token.start, *end = start;
    for (int depth = 0; token.kind != TOKEN_END && !token_is(token, ";"); token = sql_token_scan(end)) {
        end = token.end;
        depth = MAX(0, depth + nesting_step(token));
        if (token.kind == TOKEN_UNCLOSED)
            return BLAME(out, token.start, SINTER_INVALID, "this %s has no end%s",
                         *token.start == '/' ? "comment" : "quotation",
                         g_strstr_len(start, token.start - start, "\\'")
                             ? ". A backslash escapes a quote only in E'...'; elsewhere write two quotes"
                             : "");
        if (!sql_token_is_text(token))
            return BLAME(out, token.start, SINTER_INVALID,
                         "with its escapes, this string is not UTF-8 text or holds a NUL");
        if (depth > SQL_MAX_NESTING)
            return BLAME(out, token.start, SINTER_INVALID, "brackets may nest %d deep", SQL_MAX_NESTING);
        if (end - start > SQL_MAX_STATEMENT_BYTES)
            return BLAME(out, start, SINTER_INVALID,
                         "a statement may have %s. Load many rows from a file: INSERT INTO t FROM 'rows.csv'",
                         display_size(arena, SQL_MAX_STATEMENT_BYTES));
        VEC_PUSH(arena, &tokens, token);
    }
    VEC_PUSH(arena, &tokens, (Token){TOKEN_END, end, end});
    *at = token.end;
    out->tokens = tokens.items;
    out->count = tokens.count;
    return SINTER_OK;
}

Token parser_peek(const Parser *parser, size_t ahead) {
    return parser->tokens[MIN(parser->at + ahead, parser->count - 1)];
}

bool parser_is_done(const Parser *parser) {
    return parser->at + 1 == parser->count;
}

Token parser_take(Parser *parser) {
    Token token = parser_peek(parser, 0);
    parser->at += !parser_is_done(parser);
    return token;
}

// How many of the words come next; `*rest` is left at the first that does not.
static size_t match(const Parser *parser, const char *words, const char **rest) {
    size_t count = 0;
    for (; *words; count++) {
        size_t size = strcspn(words, " ");
        Token token = parser_peek(parser, count);
        if ((size_t)(token.end - token.start) != size || g_ascii_strncasecmp(token.start, words, size) != 0)
            break;
        words += size + (words[size] == ' ');
    }
    *rest = words;
    return count;
}

bool parser_sees(const Parser *parser, const char *words) {
    match(parser, words, &words);
    return !*words;
}

bool parser_accept(Parser *parser, const char *words) {
    size_t count = match(parser, words, &words);
    parser->at += *words ? 0 : count;
    return !*words;
}

Status parser_wants(const Parser *parser, const char *wanted, Error *err) {
    Token token = parser_peek(parser, 0);
    if (token.kind == TOKEN_END)
        return BLAME(parser, token.start, SINTER_INVALID, "syntax error: the statement ends before %s",
                     wanted);
    return BLAME(parser, token.start, SINTER_INVALID, "syntax error: expected %s", wanted);
}

Status parser_expect(Parser *parser, const char *words, Error *err) {
    parser->at += match(parser, words, &words);
    if (!*words)
        return SINTER_OK;
    return parser_wants(parser,
                        g_ascii_isalpha(*words) ? words : arena_printf(parser->arena, "\"%s\"", words), err);
}

Status parser_expect_end(const Parser *parser, Error *err) {
    return parser_is_done(parser) ? SINTER_OK : parser_wants(parser, "the end of the statement", err);
}

// ---- Names and values

Status parser_name(Parser *parser, const char *wanted, const char **out, Error *err) {
    Token token = parser_peek(parser, 0);
    *out = sql_token_text(parser->arena, token);
    if (!sql_token_is_name(token) || !**out)
        return parser_wants(parser, wanted, err);
    parser->at++;
    return SINTER_OK;
}

Status parser_path(Parser *parser, const char *wanted, SqlName *out, Error *err) {
    *out = (SqlName){.place = parser_peek(parser, 0).start};
    do {
        const char *part;
        TRY(parser_name(parser, wanted, &part, err));
        VEC_PUSH(parser->arena, &out->parts, part);
    } while (parser_accept(parser, "."));
    return SINTER_OK;
}

Status parser_string(Parser *parser, const char *wanted, const char **out, Error *err) {
    Token token = parser_peek(parser, 0);
    *out = sql_token_text(parser->arena, token);
    if (token.kind != TOKEN_STRING && token.kind != TOKEN_DOUBLE_QUOTED)
        return parser_wants(parser, arena_printf(parser->arena, "%s in quotes", wanted), err);
    parser->at++;
    return SINTER_OK;
}

Status parser_integer(Parser *parser, const char *wanted, int64_t *out, Error *err) {
    bool is_negative = parser_sees(parser, "-");
    Token token = parser_peek(parser, is_negative);
    char *text =
        arena_printf(parser->arena, "%s%s", is_negative ? "-" : "", sql_token_text(parser->arena, token));
    if (g_str_has_suffix(text, "L") || g_str_has_suffix(text, "l")) // as Hive and Spark mark a BIGINT
        text[strlen(text) - 1] = '\0';
    gint64 value = 0;
    bool is_valid = g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &value, NULL);
    *out = value;
    if (token.kind != TOKEN_NUMBER || !is_valid)
        return parser_wants(parser, wanted, err);
    parser->at += 1 + is_negative;
    return SINTER_OK;
}

// One quoted token, or tokens with nothing between them, such as write.format.default or -1.
static MUST_USE Status read_setting(Parser *parser, const char *wanted, const char **out, Error *err) {
    Token first = parser_peek(parser, 0), last = first;
    *out = "";
    if (first.kind == TOKEN_END || (first.kind == TOKEN_MARK && *first.start != '-'))
        return parser_wants(parser, wanted, err);
    parser->at++;
    bool is_bare = first.kind == TOKEN_WORD || first.kind == TOKEN_NUMBER || first.kind == TOKEN_MARK;
    for (Token next; is_bare && (next = parser_peek(parser, 0)).start == last.end; last = parser_take(parser))
        if (next.kind != TOKEN_WORD && next.kind != TOKEN_NUMBER && !token_is(next, ".") &&
            !token_is(next, "-"))
            break;
    *out = sql_token_text(parser->arena, (Token){first.kind, first.start, last.end});
    return SINTER_OK;
}

Status parser_properties(Parser *parser, Properties *out, Error *err) {
    TRY(parser_expect(parser, "(", err));
    while (!parser_accept(parser, ")")) {
        const char *key, *value;
        if (out->count == MOST_PROPERTIES)
            return BLAME(parser, parser_peek(parser, 0).start, SINTER_INVALID, "there may be %d properties",
                         MOST_PROPERTIES);
        TRY(read_setting(parser, "a property's name", &key, err));
        TRY(parser_expect(parser, "=", err));
        TRY(read_setting(parser, "the property's value", &value, err));
        properties_set(parser->arena, out, key, value);
        if (!parser_sees(parser, ")") && !parser_accept(parser, ","))
            return parser_wants(parser, "\",\" or \")\"", err);
    }
    return SINTER_OK;
}

// ---- What is left to DuckDB

bool parser_sees_any(const Parser *parser, const char *const *choices) {
    for (; *choices; choices++)
        if (parser_sees(parser, *choices))
            return true;
    return false;
}

Span parser_span(Parser *parser, const char *const *stops) {
    size_t first = parser->at;
    for (int depth = 0, cases = 0; !parser_is_done(parser); parser->at++) {
        Token token = parser_peek(parser, 0);
        bool is_field = parser->at > first && token_is(parser->tokens[parser->at - 1], ".");
        if (depth + nesting_step(token) < 0 ||
            (!depth && !cases && !is_field && parser_sees_any(parser, stops)))
            break;
        depth += nesting_step(token);
        if (!depth && !is_field)
            cases += token_is(token, "CASE") - (cases && token_is(token, "END"));
    }
    return (Span){parser->tokens + first, parser->at - first};
}

Span parser_rest(Parser *parser) {
    Span rest = {parser->tokens + parser->at, parser->count - 1 - parser->at};
    parser->at = parser->count - 1;
    return rest;
}
