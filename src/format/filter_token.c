#include "format/filter_token.h"

#include "format/value.h"

enum { EXCERPT_CHARACTERS = 30 };

typedef struct {
    const char *open, *close;
    TokenKind kind;
} Quotes;

// Chats and word processors curl the quotes of whatever is pasted through them.
static const Quotes QUOTES[] = {
    {"'", "'", TOKEN_STRING},
    {"\"", "\"", TOKEN_DOUBLE_QUOTED},
    {"`", "`", TOKEN_BACKQUOTED},
    {"\u2018", "\u2019", TOKEN_STRING},
    {"\u201c", "\u201d", TOKEN_DOUBLE_QUOTED},
};

static bool starts_with(const char *at, const char *text) {
    return strncmp(at, text, strlen(text)) == 0;
}

static const Quotes *quotes_at(const char *at) {
    for (size_t i = 0; i < G_N_ELEMENTS(QUOTES); i++)
        if (starts_with(at, QUOTES[i].open))
            return &QUOTES[i];
    return NULL;
}

// A closing quote that is doubled stands for itself.
static Token scan_quoted(const char *start, const Quotes *quotes) {
    const char *at = start + strlen(quotes->open);
    for (size_t size = strlen(quotes->close); *at;) {
        if (!starts_with(at, quotes->close))
            at++;
        else if (starts_with(at + size, quotes->close))
            at += 2 * size;
        else
            return (Token){quotes->kind, start, at + size};
    }
    return (Token){TOKEN_UNCLOSED, start, at};
}

static bool is_blank(const char *at) {
    gunichar c = g_utf8_get_char(at);
    return g_unichar_isspace(c) || g_unichar_type(c) == G_UNICODE_FORMAT;
}

static bool is_in_word(const char *at) {
    gunichar c = g_utf8_get_char(at);
    return g_unichar_isalnum(c) || g_unichar_ismark(c) || c == '_' || c == '$';
}

static bool starts_number(const char *at) {
    const char *next = g_utf8_next_char(at);
    if (*at == '+' || *at == '-' || starts_with(at, MINUS_SIGN))
        return g_ascii_isalnum(*next) || *next == '.'; // "-inf" too
    return g_ascii_isdigit(at[*at == '.']);
}

Token token_scan(const char *at) {
    static const char *const PAIRS[] = {"==", "!=", "<>", "<=", ">=", "&&", "||"};
    while (is_blank(at))
        at = g_utf8_next_char(at);
    const char *start = at;
    if (!*at)
        return (Token){TOKEN_END, at, at};
    const Quotes *quotes = quotes_at(at);
    if (quotes)
        return scan_quoted(at, quotes);
    if (starts_number(at)) {
        do
            at = g_utf8_next_char(at);
        while (is_in_word(at) || (*at && strchr("+-.:/", *at)));
        return (Token){TOKEN_NUMBER, start, at};
    }
    while (is_in_word(at))
        at = g_utf8_next_char(at);
    if (at > start)
        return (Token){TOKEN_WORD, start, at};
    for (size_t i = 0; i < G_N_ELEMENTS(PAIRS); i++)
        if (starts_with(at, PAIRS[i]))
            return (Token){TOKEN_MARK, at, at + 2};
    return (Token){TOKEN_MARK, at, g_utf8_next_char(at)};
}

bool token_is(Token token, const char *text) {
    size_t size = strlen(text);
    return (size_t)(token.end - token.start) == size && g_ascii_strncasecmp(token.start, text, size) == 0;
}

void token_append_text(GString *out, Token token) {
    const Quotes *quotes = token.kind == TOKEN_UNCLOSED ? NULL : quotes_at(token.start);
    if (!quotes) {
        g_string_append_len(out, token.start, token.end - token.start);
        return;
    }
    size_t size = strlen(quotes->close);
    for (const char *at = token.start + strlen(quotes->open); at < token.end - size; at++) {
        if (starts_with(at, quotes->close))
            at += size;
        g_string_append_c(out, *at);
    }
}

const char *token_unquoted(Arena *arena, Token token) {
    g_autoptr(GString) text = g_string_new(NULL);
    token_append_text(text, token);
    return arena_strdup(arena, text->str);
}

Status token_unexpected(Token token, const char *expected, Error *err) {
    if (token.kind == TOKEN_UNCLOSED)
        return FAIL(err, SINTER_INVALID, "this quote is never closed. Inside quotes, write a quote twice");
    return FAIL(err, SINTER_INVALID, "expected %s", expected);
}

void token_blame(const char *subject, const char *text, const char *place, Error *err) {
    if (!*place) {
        error_prefix(err, "%s, at its end", subject);
        return;
    }
    const char *end = place;
    for (int i = 0; i < EXCERPT_CHARACTERS && *end && !strchr("\r\n", *end); i++)
        end = g_utf8_next_char(end);
    error_prefix(err, "%s, at character %ld (%.*s%s)", subject, g_utf8_pointer_to_offset(text, place) + 1,
                 (int)(end - place), place, *end ? "..." : "");
}
