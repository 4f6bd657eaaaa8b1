#include "sql/parse/token.h"

static bool is_blank(const char *at) {
    gunichar c = g_utf8_get_char(at);
    return g_unichar_isspace(c) || c == '\v' || c == 0xFEFF || c == 0x200B;
}

static bool is_in_word(const char *at) {
    return g_ascii_isalnum(*at) || *at == '_' || *at == '$' || ((uint8_t)*at >= 0x80 && !is_blank(at));
}

// NULL if it has no end. Comments nest.
static const char *skip_block_comment(const char *at) {
    for (size_t depth = 0; *at;) {
        bool opens = at[0] == '/' && at[1] == '*', closes = at[0] == '*' && at[1] == '/';
        at += opens || closes ? 2 : 1;
        depth += opens;
        if (closes && --depth == 0)
            return at;
    }
    return NULL;
}

static Token unclosed(const char *start) {
    return (Token){TOKEN_UNCLOSED, start, start + strlen(start)};
}

static Token scan_quoted(TokenKind kind, const char *start, const char *quote, bool takes_escapes) {
    for (const char *at = quote + 1; *at; at++) {
        if ((takes_escapes && at[0] == '\\' && at[1]) || (at[0] == *quote && at[1] == *quote))
            at++;
        else if (*at == *quote)
            return (Token){kind, start, at + 1};
    }
    return unclosed(start);
}

// Of "$tag$"; 0 if that is not what starts here.
static size_t dollar_tag_size(const char *start) {
    const char *at = start + 1;
    while (*at != '$' && is_in_word(at) && !(at == start + 1 && g_ascii_isdigit(*at)))
        at = g_utf8_next_char(at);
    return *at == '$' ? at + 1 - start : 0;
}

static Token scan_dollar_quoted(const char *start, size_t tag_size) {
    g_autofree char *tag = g_strndup(start, tag_size);
    const char *close = strstr(start + tag_size, tag);
    return close ? (Token){TOKEN_STRING, start, close + tag_size} : unclosed(start);
}

// With any letters that follow, as in 1e5, 0xff and 10L.
static Token scan_number(const char *start) {
    const char *at = start;
    bool has_point = false;
    for (; g_ascii_isalnum(*at) || *at == '_' || (*at == '.' && !has_point); at++) {
        has_point |= *at == '.';
        if (g_ascii_tolower(*at) == 'e' && (at[1] == '+' || at[1] == '-') && g_ascii_isdigit(at[2]))
            at++;
    }
    return (Token){TOKEN_NUMBER, start, at};
}

static Token scan_here(const char *start) {
    if (!*start)
        return (Token){TOKEN_END, start, start};
    if (*start == '\'' || *start == '"' || *start == '`') {
        TokenKind kind = *start == '"' ? TOKEN_DOUBLE_QUOTED : TOKEN_BACKQUOTED;
        return scan_quoted(*start == '\'' ? TOKEN_STRING : kind, start, start, false);
    }
    if (g_ascii_tolower(start[0]) == 'e' && start[1] == '\'')
        return scan_quoted(TOKEN_STRING, start, start + 1, true);
    if (g_ascii_isdigit(start[*start == '.']))
        return scan_number(start);
    if (*start == '$' && dollar_tag_size(start))
        return scan_dollar_quoted(start, dollar_tag_size(start));
    if (*start == '$' || !is_in_word(start))
        return (Token){TOKEN_MARK, start, start + 1};
    const char *at = start;
    while (is_in_word(at))
        at = g_utf8_next_char(at);
    return (Token){TOKEN_WORD, start, at};
}

Token sql_token_scan(const char *at) {
    for (;;) {
        if (is_blank(at)) {
            at = g_utf8_next_char(at);
        } else if (at[0] == '-' && at[1] == '-') {
            at += strcspn(at, "\r\n");
        } else if (at[0] == '/' && at[1] == '*') {
            const char *end = skip_block_comment(at);
            if (!end)
                return unclosed(at);
            at = end;
        } else {
            return scan_here(at);
        }
    }
}

static bool has_escapes(Token token) {
    return token.kind == TOKEN_STRING && g_ascii_isalpha(*token.start);
}

// Of what follows a backslash, which `*at` is moved past. GLib's escapes are others: no \x, but \v.
static char escaped_byte(const char **at) {
    static const char LETTERS[] = "bfnrt", MEANINGS[] = "\b\f\n\r\t";
    bool is_hex = **at == 'x' && g_ascii_isxdigit((*at)[1]);
    int base = is_hex ? 16 : 8, number = 0, count = 0;
    for (*at += is_hex; count < 3 - is_hex; count++, ++*at) {
        int digit = g_ascii_xdigit_value(**at);
        if (digit < 0 || digit >= base)
            break;
        number = number * base + digit;
    }
    if (count)
        return (char)number;
    char letter = *(*at)++;
    const char *known = strchr(LETTERS, letter);
    return (char)(known ? MEANINGS[known - LETTERS] : letter);
}

static void append_unescaped(GString *out, Token token) {
    for (const char *at = token.start + strlen("E'"); at < token.end - 1;) {
        char byte = *at++;
        at += byte == '\'';
        g_string_append_c(out, byte == '\\' ? escaped_byte(&at) : byte);
    }
}

bool sql_token_is_text(Token token) {
    if (!has_escapes(token))
        return true;
    g_autoptr(GString) text = g_string_new(NULL);
    append_unescaped(text, token);
    return g_utf8_validate_len(text->str, text->len, NULL);
}

const char *sql_token_text(Arena *arena, Token token) {
    Str whole = {(const uint8_t *)token.start, token.end - token.start};
    bool is_string = token.kind == TOKEN_STRING;
    if (is_string && *token.start == '$') {
        size_t tag_size = dollar_tag_size(token.start);
        return arena_text(arena, (Str){whole.data + tag_size, whole.size - 2 * tag_size});
    }
    if (!is_string && token.kind != TOKEN_DOUBLE_QUOTED && token.kind != TOKEN_BACKQUOTED)
        return arena_text(arena, whole);
    g_autoptr(GString) text = g_string_new(NULL);
    (has_escapes(token) ? append_unescaped : token_append_text)(text, token);
    return arena_strdup(arena, text->str);
}

const char *sql_quote(Arena *arena, const char *text, char quote) {
    char *out = arena_alloc(arena, 2 * strlen(text) + 3, 1), *to = out;
    *to++ = quote;
    for (; *text; text++) {
        if (*text == quote)
            *to++ = quote;
        *to++ = *text;
    }
    *to = quote;
    return out;
}
