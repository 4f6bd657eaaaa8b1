#include "sql/change/literal.h"

#include "format/calendar.h"
#include "sql/engine/query_text.h"

enum { MOST_TYPE_TOKENS = 6 }; // DECIMAL(10, 2)

// A constant, perhaps with a sign, and the type that it is given.
typedef struct {
    Span value, type;
} Parts;

static Span part_of(Span span, size_t first, size_t end) {
    return (Span){span.tokens + first, end - first};
}

static size_t end_of_value(Span cell, size_t first) {
    bool is_signed = token_is(cell.tokens[first], "-") || token_is(cell.tokens[first], "+");
    return first + 1 + (is_signed && first + 1 < cell.count && cell.tokens[first + 1].kind == TOKEN_NUMBER);
}

// CAST(v AS type), v::type, type 'v' or just v. The type may be any tokens.
static Parts take_apart(Span cell) {
    const Token *at = cell.tokens;
    if (cell.count >= 6 && token_is(at[0], "CAST") && token_is(at[1], "(") &&
        token_is(at[cell.count - 1], ")")) {
        size_t end = end_of_value(cell, 2);
        if (token_is(at[end], "AS") && end + 2 < cell.count)
            return (Parts){part_of(cell, 2, end), part_of(cell, end + 1, cell.count - 1)};
    }
    size_t end = end_of_value(cell, 0);
    if (end + 2 < cell.count && token_is(at[end], ":") && token_is(at[end + 1], ":"))
        return (Parts){part_of(cell, 0, end), part_of(cell, end + 2, cell.count)};
    if (cell.count > 1 && *at[cell.count - 1].start == '\'')
        return (Parts){part_of(cell, cell.count - 1, cell.count), part_of(cell, 0, cell.count - 1)};
    return (Parts){end == cell.count ? cell : (Span){0}};
}

// In capitals, and with no space but after a comma, as sql_duck_type has it.
static const char *spell(Arena *arena, Span type) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(type.count, MOST_TYPE_TOKENS + 1); i++) {
        g_string_append_len(text, type.tokens[i].start, type.tokens[i].end - type.tokens[i].start);
        g_string_append(text, token_is(type.tokens[i], ",") ? " " : "");
    }
    return arena_strdup(arena, g_string_ascii_up(text)->str);
}

// Whether text that is cast to this type, and then to the column's, is what it would be cast at once.
static bool is_like(const char *type, const Type *column, const char *duck_type, const char *text) {
    static const struct {
        const char *type;
        TypeKind kind;
    } OTHERS[] = {{"INT", TYPE_INT},
                  {"STRING", TYPE_STRING},
                  {"TEXT", TYPE_STRING},
                  {"DATETIME", TYPE_TIMESTAMP},
                  {"TIMESTAMP_NTZ", TYPE_TIMESTAMP},
                  {"TIMESTAMP", TYPE_TIMESTAMPTZ},
                  {"TIMESTAMP_LTZ", TYPE_TIMESTAMPTZ},
                  {"TIMESTAMPWITHTIMEZONE", TYPE_TIMESTAMPTZ}};
    for (size_t i = 0; i < G_N_ELEMENTS(OTHERS); i++)
        if (OTHERS[i].kind == column->kind && strcmp(OTHERS[i].type, type) == 0)
            return true;
    bool is_day = strcmp(type, "DATE") == 0 && text && !text[strspn(text, "0123456789-")];
    return strcmp(type, duck_type) == 0 || (is_day && type_is_timestamp(column));
}

// Hive's suffixes are read where they say no more than the column does.
static const char *read_number(Arena *arena, Span value, TypeKind kind) {
    static const char *const SUFFIXES[] = {
        [TYPE_LONG] = "L", [TYPE_FLOAT] = "F", [TYPE_DOUBLE] = "D", [TYPE_DECIMAL] = "BD"};
    Token token = value.tokens[value.count - 1];
    char *end = NULL;
    g_ascii_strtod(token.start, &end);
    if (end > token.end || end > token.start + strspn(token.start, "0123456789.eE+-"))
        return NULL;
    if (end < token.end && !(SUFFIXES[kind] && token_is((Token){TOKEN_WORD, end, token.end}, SUFFIXES[kind])))
        return NULL;
    return arena_printf(arena, "%s%.*s", token_is(value.tokens[0], "-") ? "-" : "", (int)(end - token.start),
                        token.start);
}

static const char *read_value(Arena *arena, Span value, TypeKind kind) {
    Token first = value.tokens[0];
    if (*first.start == '\'' || *first.start == '"')
        return sql_token_text(arena, first);
    if (kind == TYPE_BOOLEAN &&
        (token_is(first, "TRUE") || token_is(first, "FALSE") || token_is(first, "0") || token_is(first, "1")))
        return sql_token_text(arena, first);
    if (kind >= TYPE_INT && kind <= TYPE_DECIMAL && value.tokens[value.count - 1].kind == TOKEN_NUMBER)
        return read_number(arena, value, kind);
    return NULL;
}

bool literal_read(Arena *arena, Span cell, const Type *column, const char **out) {
    Parts parts = take_apart(cell);
    if (!parts.value.count || column->kind > TYPE_BINARY)
        return false;
    Token first = parts.value.tokens[0];
    *out = read_value(arena, parts.value, column->kind);
    if (!*out && !token_is(first, "NULL"))
        return false;
    if (!parts.type.count)
        return true;
    // A BLOB's text has escapes, and a double-quoted word that is cast is a column.
    if (column->kind > TYPE_UUID || *first.start == '"' ||
        !is_like(spell(arena, parts.type), column, sql_duck_type(arena, column), *out))
        return false;
    const char *zoned = *out && (type_is_timestamp(column) || column->kind == TYPE_DATE)
                            ? dialect_zoned_time(arena, first)
                            : NULL;
    if (zoned)
        *out = zoned;
    return !zoned || column->kind == TYPE_TIMESTAMPTZ;
}
