// Reads --sort-by and --partition-by. It takes the spellings of Spark, Trino and Iceberg's own printouts.
#include "base/suggest.h"
#include "format/filter_token.h"
#include "format/sort_order.h"

typedef struct {
    Arena *arena;
    const Schema *schema;
    Token token; // the next one, which a failure is blamed on
    VEC(SortField) fields;
} Parser;

static const struct {
    const char *typed, *name;
} TRANSFORMS[] = {
    {"identity", "identity"}, {"bucket", "bucket"}, {"truncate", "truncate"}, {"year", "year"},
    {"years", "year"},        {"month", "month"},   {"months", "month"},      {"day", "day"},
    {"days", "day"},          {"date", "day"},      {"hour", "hour"},         {"hours", "hour"},
    {"date_hour", "hour"},
};

// ---- Tokens

static Token advance(Parser *parser) {
    Token taken = parser->token;
    parser->token = token_scan(taken.end);
    return taken;
}

// Takes the words of `phrase`, which has a space between each two, if they all come next.
static bool take(Parser *parser, const char *phrase) {
    g_auto(GStrv) words = g_strsplit(phrase, " ", -1);
    Token token = parser->token;
    for (char **word = words; *word; word++, token = token_scan(token.end))
        if (!token_is(token, *word))
            return false;
    parser->token = token;
    return true;
}

static bool take_any(Parser *parser, const char *const *phrases) {
    while (*phrases && !take(parser, *phrases))
        phrases++;
    return *phrases != NULL;
}

#define TAKE_ANY(parser, ...) take_any((parser), (const char *const[]){__VA_ARGS__, NULL})

static MUST_USE Status expect(Parser *parser, const char *mark, Error *err) {
    return take(parser, mark)
               ? SINTER_OK
               : token_unexpected(parser->token, arena_printf(parser->arena, "'%s'", mark), err);
}

static MUST_USE Status blame(Parser *parser, Token token, Status status) {
    if (status == SINTER_OK)
        return SINTER_OK;
    parser->token = token;
    return SINTER_INVALID;
}

// ---- Keys

static bool is_name(Token token) {
    return token.kind != TOKEN_END && token.kind != TOKEN_UNCLOSED && token.kind != TOKEN_MARK;
}

static MUST_USE Status parse_column(Parser *parser, SortField *field, Error *err) {
    Token first = parser->token;
    if (first.kind == TOKEN_NUMBER && *first.start == '-')
        return token_unexpected(parser->token, "a column. To reverse an order, write DESC after the column",
                                err);
    g_autoptr(GString) path = g_string_new(NULL);
    size_t depth = 0;
    do {
        if (!is_name(parser->token))
            return token_unexpected(parser->token, depth ? "the name of a field" : "a column", err);
        token_append_text(g_string_append(path, depth++ ? "." : ""), advance(parser));
    } while (take(parser, "."));
    const SchemaColumn *column = NULL;
    Status status = schema_find_path(parser->schema, path->str, depth, &column, err);
    if (status != SINTER_OK && first.kind != TOKEN_WORD && strpbrk(path->str, ", "))
        error_append(err, ". Quotes go around one name, with nothing else inside them");
    else if (status != SINTER_OK && first.kind == TOKEN_WORD && *parser->token.start == '-')
        error_append(err, ". Put a name in double quotes if it is not a plain word");
    TRY(blame(parser, first, status));
    field->source_id = column->field->id;
    return SINTER_OK;
}

static MUST_USE Status parse_width(Parser *parser, const char *name, SortField *field, Error *err) {
    field->transform = transform_parse(
        arena_printf(parser->arena, "%s[%s]", name, token_unquoted(parser->arena, parser->token)));
    if (field->transform.kind == TRANSFORM_UNKNOWN)
        return token_unexpected(parser->token, "a whole number from 1 to 2147483647", err);
    field->transform.name = arena_printf(parser->arena, "%s[%d]", name, field->transform.parameter);
    advance(parser);
    return SINTER_OK;
}

// bucket(16, id), bucket(id, 16) or bucket[16](id), up to the last parenthesis.
static MUST_USE Status parse_width_and_column(Parser *parser, const char *name, SortField *field,
                                              Error *err) {
    if (take(parser, "[")) {
        TRY(parse_width(parser, name, field, err));
        TRY(expect(parser, "]", err));
        TRY(expect(parser, "(", err));
        return parse_column(parser, field, err);
    }
    TRY(expect(parser, "(", err));
    bool width_is_first = parser->token.kind == TOKEN_NUMBER;
    TRY(width_is_first ? parse_width(parser, name, field, err) : parse_column(parser, field, err));
    if (!take(parser, ","))
        return FAIL(err, SINTER_INVALID, "%s takes a number and a column, as in %s(16, id)", name, name);
    return width_is_first ? parse_column(parser, field, err) : parse_width(parser, name, field, err);
}

static Curve take_curve(Parser *parser) {
    if (TAKE_ANY(parser, "zorder (", "z_order (", "z -order (", "zorder by ("))
        return CURVE_Z;
    return take(parser, "hilbert (") ? CURVE_HILBERT : CURVE_NONE;
}

static MUST_USE Status refuse_function(const Parser *parser, Error *err) {
    Parser ahead = *parser;
    if (take_curve(&ahead) != CURVE_NONE)
        return FAIL(err, SINTER_INVALID, "a curve must hold all the keys, as in zorder(a, b)");
    Suggestion suggestion = {.typed = token_unquoted(parser->arena, parser->token)};
    for (size_t i = 0; i < G_N_ELEMENTS(TRANSFORMS); i++)
        suggest_consider(&suggestion, TRANSFORMS[i].name);
    suggest_consider(&suggestion, "zorder");
    suggest_consider(&suggestion, "hilbert");
    error_set(err, "there is no transform '%.100s'", suggestion.typed);
    if (!suggest_append(&suggestion, err))
        error_append(err, ". There are bucket, truncate, year, month, day and hour");
    return SINTER_INVALID;
}

static MUST_USE Status parse_term(Parser *parser, SortField *field, Error *err) {
    Token next = token_scan(parser->token.end);
    field->transform = transform_parse("identity");
    if (parser->token.kind != TOKEN_WORD || !(token_is(next, "(") || token_is(next, "[")))
        return parse_column(parser, field, err);
    for (size_t i = 0; i < G_N_ELEMENTS(TRANSFORMS); i++) {
        if (!take(parser, TRANSFORMS[i].typed))
            continue;
        field->transform = transform_parse(TRANSFORMS[i].name);
        if (field->transform.kind == TRANSFORM_UNKNOWN) { // without its number
            TRY(parse_width_and_column(parser, TRANSFORMS[i].name, field, err));
        } else {
            TRY(expect(parser, "(", err));
            TRY(parse_column(parser, field, err));
        }
        return expect(parser, ")", err);
    }
    return refuse_function(parser, err);
}

static MUST_USE Status parse_direction(Parser *parser, SortField *field, Error *err) {
    field->descending = !TAKE_ANY(parser, "asc", "ascending") && TAKE_ANY(parser, "desc", "descending");
    field->nulls_first = !field->descending;
    if (TAKE_ANY(parser, "nulls first", "nulls_first", "nulls -first", "null first"))
        field->nulls_first = true;
    else if (TAKE_ANY(parser, "nulls last", "nulls_last", "nulls -last", "null last"))
        field->nulls_first = false;
    else if (take(parser, "nulls"))
        return token_unexpected(parser->token, "FIRST or LAST", err);
    return SINTER_OK;
}

static MUST_USE Status check_last_key(const Parser *parser, Curve curve, Error *err) {
    const SortField *fields = parser->fields.items, *last = &fields[parser->fields.count - 1];
    for (const SortField *field = fields; field < last; field++)
        if (field->source_id == last->source_id && transform_equal(&field->transform, &last->transform))
            return FAIL(err, SINTER_INVALID, "this key is given twice");
    return sort_order_check(&(SortOrder){0, fields, parser->fields.count, curve}, parser->schema, err);
}

// ---- The whole

static MUST_USE Status refuse_rest(const Parser *parser, const char *closing, Error *err) {
    static const char *const WORDS[] = {"asc", "desc", "ascending", "descending", "nulls"};
    const char *typed = token_unquoted(parser->arena, parser->token);
    Suggestion suggestion = {typed, suggest(typed, WORDS, G_N_ELEMENTS(WORDS))};
    if (parser->token.kind == TOKEN_WORD && schema_has_name(parser->schema, typed))
        return token_unexpected(parser->token, "a comma between two keys", err);
    if (suggestion.nearest && g_ascii_strcasecmp(typed, suggestion.nearest) == 0)
        return FAIL(err, SINTER_INVALID, "a key takes one direction, and then NULLS FIRST or NULLS LAST");
    Status status = token_unexpected(
        parser->token,
        arena_printf(parser->arena, "ASC, DESC, NULLS, a comma or %s", closing ? closing : "the end"), err);
    if (parser->token.kind == TOKEN_WORD)
        suggest_append(&suggestion, err);
    return status;
}

// A clause copied from a statement may bring its keywords, brackets and semicolon along.
static MUST_USE Status parse_order(Parser *parser, Curve *curve, Error *err) {
    TAKE_ANY(parser, "order by", "ordered by", "sort by", "sorted by", "write ordered by");
    *curve = take_curve(parser);
    const char *closing = *curve != CURVE_NONE || take(parser, "(") ? ")" : take(parser, "[") ? "]" : NULL;
    do {
        Token first = parser->token;
        SortField field = {0};
        TRY(parse_term(parser, &field, err));
        TRY(parse_direction(parser, &field, err));
        VEC_PUSH(parser->arena, &parser->fields, field);
        TRY(blame(parser, first, check_last_key(parser, *curve, err)));
    } while (take(parser, ",") && parser->token.kind != TOKEN_END);
    if (closing && !take(parser, closing))
        return refuse_rest(parser, closing, err);
    take(parser, ";");
    if (parser->token.kind == TOKEN_END)
        return SINTER_OK;
    return closing ? token_unexpected(parser->token, "nothing more: the brackets must hold all the keys", err)
                   : refuse_rest(parser, NULL, err);
}

static MUST_USE Status parse_partitioning(Parser *parser, Curve *curve, Error *err) {
    TAKE_ANY(parser, "partition by", "partitioned by");
    *curve = CURVE_NONE;
    const char *closing = take(parser, "(") ? ")" : take(parser, "[") ? "]" : NULL;
    do {
        Token first = parser->token;
        SortField field = {.nulls_first = true};
        TRY(parse_term(parser, &field, err));
        VEC_PUSH(parser->arena, &parser->fields, field);
        TRY(blame(parser, first, check_last_key(parser, CURVE_NONE, err)));
    } while (take(parser, ",") && parser->token.kind != TOKEN_END);
    if (closing)
        TRY(expect(parser, closing, err));
    take(parser, ";");
    return parser->token.kind == TOKEN_END ? SINTER_OK
                                           : token_unexpected(parser->token, "a comma or the end", err);
}

static MUST_USE Status parse_text(Parser parser, const char *subject, const char *text,
                                  Status (*parse)(Parser *, Curve *, Error *), SortOrder *out, Error *err) {
    if (strlen(text) > SORT_TEXT_MOST_BYTES)
        return FAIL(err, SINTER_INVALID, "%s is longer than %d bytes", subject, SORT_TEXT_MOST_BYTES);
    if (!g_utf8_validate(text, -1, NULL))
        return FAIL(err, SINTER_INVALID, "%s is not UTF-8 text", subject);
    parser.token = token_scan(text);
    Curve curve;
    Status status = parse(&parser, &curve, err);
    if (status != SINTER_OK) {
        token_blame(subject, text, parser.token.start, err);
        return status;
    }
    *out = (SortOrder){0, parser.fields.items, parser.fields.count, curve};
    return SINTER_OK;
}

Status sort_order_parse(Arena *arena, const Schema *schema, const char *text, SortOrder *out, Error *err) {
    return parse_text((Parser){arena, schema}, "the sort order", text, parse_order, out, err);
}

Status partition_terms_parse(Arena *arena, const Schema *schema, const char *text, SortOrder *out,
                             Error *err) {
    return parse_text((Parser){arena, schema}, "the partitioning", text, parse_partitioning, out, err);
}
