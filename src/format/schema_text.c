#include "format/schema_text.h"

#include "base/suggest.h"

enum { MICROSECOND_DIGITS = 6, NANOSECOND_DIGITS = 9 };

typedef struct {
    Arena *arena;
    const TypeSyntax *syntax;
    Token token; // the next one, which a failure is blamed on
} Parser;

// Where dialects disagree, as on int8, the wider type is taken.
static const TypeSpelling SPELLINGS[] = {
    {TYPE_BOOLEAN, "boolean|bool"},
    {TYPE_INT, "int|integer|int2|int4|int16|int32|smallint|tinyint|short|byte"},
    {TYPE_LONG, "long|bigint|int8|int64"},
    {TYPE_FLOAT, "float|real|float4|float32"},
    {TYPE_DOUBLE, "double precision|double|float8|float64"},
    {TYPE_DECIMAL, "decimal|numeric|dec"},
    {TYPE_DATE, "date"},
    {TYPE_TIME, "time"},
    {TYPE_TIMESTAMP, "timestamp|timestamp_ntz|datetime"},
    {TYPE_TIMESTAMPTZ, "timestamptz|timestamp_tz|timestamp_ltz"},
    {TYPE_TIMESTAMP_NS, "timestamp_ns"},
    {TYPE_TIMESTAMPTZ_NS, "timestamptz_ns"},
    {TYPE_STRING, "string|text|varchar|nvarchar|character varying|character|char|utf8"},
    {TYPE_UUID, "uuid"},
    {TYPE_FIXED, "fixed"},
    {TYPE_BINARY, "binary|varbinary|blob|bytea|bytes"},
    {TYPE_UNKNOWN, "unknown"},
    {TYPE_VARIANT, "variant"},
    {TYPE_GEOMETRY, "geometry"},
    {TYPE_GEOGRAPHY, "geography"},
    {TYPE_STRUCT, "struct|row"},
    {TYPE_LIST, "list|array"},
    {TYPE_MAP, "map"},
};

// ---- Tokens

// Passes over SQL's comments.
static Token scan(const char *at) {
    for (;;) {
        Token token = token_scan(at);
        const char *end = strncmp(token.start, "/*", 2) == 0 ? strstr(token.start + 2, "*/") : NULL;
        if (strncmp(token.start, "--", 2) == 0)
            at = token.start + strcspn(token.start, "\n");
        else if (end)
            at = end + 2;
        else
            return token;
    }
}

static void advance(Parser *parser) {
    parser->token = parser->syntax->scan(parser->token.end);
}

// Takes the words of `phrase`, which ends at a bar if it has one, if they all come next.
static bool take(Parser *parser, const char *phrase) {
    Token token = parser->token;
    for (; *phrase && *phrase != '|'; phrase += *phrase == ' ', token = parser->syntax->scan(token.end)) {
        size_t size = strcspn(phrase, " |");
        if ((size_t)(token.end - token.start) != size || g_ascii_strncasecmp(token.start, phrase, size) != 0)
            return false;
        phrase += size;
    }
    parser->token = token;
    return true;
}

static bool take_any(Parser *parser, const char *phrases) {
    for (const char *bar; !take(parser, phrases); phrases = bar + 1) {
        bar = strchr(phrases, '|');
        if (!bar)
            return false;
    }
    return true;
}

static const char *next_text(const Parser *parser) {
    return parser->syntax->text_of(parser->arena, parser->token);
}

static bool is_quoted(Token token) {
    return token.kind == TOKEN_STRING || token.kind == TOKEN_DOUBLE_QUOTED || token.kind == TOKEN_BACKQUOTED;
}

static MUST_USE Status expect(Parser *parser, const char *mark, Error *err) {
    return take(parser, mark)
               ? SINTER_OK
               : token_unexpected(parser->token, arena_printf(parser->arena, "'%s'", mark), err);
}

// The mark that will close the bracket which comes next, or NULL if none does.
static const char *take_opening(Parser *parser) {
    return take(parser, "<") ? ">" : take(parser, "(") ? ")" : take(parser, "[") ? "]" : NULL;
}

static MUST_USE Status parse_number(Parser *parser, int64_t least, int64_t most, int64_t *out, Error *err) {
    if (!g_ascii_string_to_signed(next_text(parser), 10, least, most, out, NULL))
        return FAIL(err, SINTER_INVALID,
                    "expected a whole number from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT, least, most);
    advance(parser);
    return SINTER_OK;
}

// ---- Primitive types

static MUST_USE Status parse_decimal(Parser *parser, Type *out, Error *err) {
    int64_t precision, scale = 0;
    if (!token_is(parser->token, "(") && parser->syntax->bare_decimal)
        return type_parse(parser->arena, parser->syntax->bare_decimal, out, err);
    if (!take(parser, "("))
        return token_unexpected(parser->token, "a precision and a scale, as in decimal(9, 2)", err);
    TRY(parse_number(parser, 1, DECIMAL_MAX_PRECISION, &precision, err));
    if (take(parser, ","))
        TRY(parse_number(parser, 0, MIN(precision, parser->syntax->most_scale), &scale, err));
    TRY(expect(parser, ")", err));
    return type_parse(parser->arena,
                      arena_printf(parser->arena, "decimal(%d, %d)", (int)precision, (int)scale), out, err);
}

static MUST_USE Status parse_fixed(Parser *parser, Type *out, Error *err) {
    int64_t length;
    const char *closing = take_opening(parser);
    if (!closing)
        return token_unexpected(parser->token, "a length, as in fixed[16]", err);
    TRY(parse_number(parser, 1, INT32_MAX, &length, err));
    TRY(expect(parser, closing, err));
    return type_parse(parser->arena, arena_printf(parser->arena, "fixed[%d]", (int)length), out, err);
}

static MUST_USE Status parse_timestamp(Parser *parser, Type *type, Error *err) {
    int64_t digits = MICROSECOND_DIGITS;
    if (take(parser, "(")) {
        TRY(parse_number(parser, 0, NANOSECOND_DIGITS, &digits, err));
        TRY(expect(parser, ")", err));
    }
    bool has_zone = type->kind == TYPE_TIMESTAMPTZ;
    if (take_any(parser, "without time zone|without timezone"))
        has_zone = false;
    else
        has_zone |= take_any(parser, "with time zone|with timezone|with local time zone");
    *type = type_of(digits > MICROSECOND_DIGITS ? (has_zone ? TYPE_TIMESTAMPTZ_NS : TYPE_TIMESTAMP_NS)
                                                : (has_zone ? TYPE_TIMESTAMPTZ : TYPE_TIMESTAMP));
    return SINTER_OK;
}

// Iceberg keeps neither the 20 of varchar(20) nor the 3 of time(3).
static MUST_USE Status skip_size(Parser *parser, int64_t most, Error *err) {
    if (!take(parser, "("))
        return SINTER_OK;
    TRY(parse_number(parser, 0, most, &(int64_t){0}, err));
    return expect(parser, ")", err);
}

static MUST_USE Status parse_spatial(Parser *parser, Type *type, Error *err) {
    const char *start = parser->token.start;
    const char *end = token_is(parser->token, "(") ? strchr(start, ')') : NULL;
    if (!end)
        return SINTER_OK;
    TRY(type_parse(parser->arena,
                   arena_printf(parser->arena, "%s%.*s", type->name, (int)(end + 1 - start), start), type,
                   err));
    parser->token = parser->syntax->scan(end + 1);
    return SINTER_OK;
}

static MUST_USE Status refuse_type(const Parser *parser, Error *err) {
    if (parser->token.kind != TOKEN_WORD)
        return token_unexpected(parser->token,
                                "a type. Put a name in double quotes if it is not a plain word", err);
    Suggestion suggestion = {.typed = next_text(parser)};
    for (size_t i = 0; i < G_N_ELEMENTS(SPELLINGS); i++) {
        g_auto(GStrv) names = g_strsplit(SPELLINGS[i].names, "|", -1);
        for (char **name = names; *name; name++)
            suggest_consider(&suggestion, arena_strdup(parser->arena, *name));
    }
    error_set(err, "there is no type '%.100s'", suggestion.typed);
    if (!suggest_append(&suggestion, err))
        error_append(err, ". There are boolean, int, long, float, double, decimal(P, S), date, time, "
                          "timestamp, timestamptz, string, uuid, binary, fixed[N], list, map and struct. A "
                          "name with a space in it goes in double quotes");
    return SINTER_INVALID;
}

// ---- Nested types

static Status parse_field_type(Parser *parser, int depth, Field *field, Error *err);

static MUST_USE Status check_depth(int depth, Error *err) {
    return depth > SCHEMA_MAX_DEPTH
               ? FAIL(err, SINTER_INVALID, "types are nested more than %d deep", SCHEMA_MAX_DEPTH)
               : SINTER_OK;
}

static MUST_USE Status parse_field(Parser *parser, int depth, GHashTable *taken, Field *out, Error *err) {
    out->name = next_text(parser);
    if ((parser->token.kind != TOKEN_WORD && !is_quoted(parser->token)) || !out->name[0] ||
        !g_utf8_validate(out->name, -1, NULL))
        return token_unexpected(parser->token, "a name. Put it in double quotes if it is not a plain word",
                                err);
    if (!g_hash_table_add(taken, g_utf8_casefold(out->name, -1)))
        return FAIL(err, SINTER_INVALID, "'%.200s' is named twice, if letter case is ignored", out->name);
    advance(parser);
    take(parser, ":");
    TRY(parse_field_type(parser, depth, out, err));
    if (!take(parser, "comment"))
        return SINTER_OK;
    if (!is_quoted(parser->token))
        return token_unexpected(parser->token, "the comment, in quotes", err);
    out->doc = next_text(parser);
    if (!g_utf8_validate(out->doc, -1, NULL)) // a statement's escapes can spell any bytes
        return FAIL(err, SINTER_INVALID, "the comment is not UTF-8 text");
    advance(parser);
    out->required |= take(parser, "not null");
    return SINTER_OK;
}

// `closing` is NULL for the end of the text.
static MUST_USE Status parse_fields(Parser *parser, int depth, const char *closing, Type *out, Error *err) {
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    VEC(Field) fields = {0};
    for (bool is_over = false; !is_over;) {
        Field field = {0};
        TRY(parse_field(parser, depth + 1, taken, &field, err));
        VEC_PUSH(parser->arena, &fields, field);
        bool has_comma = take(parser, ",");
        is_over = closing ? take(parser, closing) : parser->token.kind == TOKEN_END;
        if (!is_over && !has_comma)
            return token_unexpected(
                parser->token,
                arena_printf(parser->arena, "NOT NULL, COMMENT, a comma or %s",
                             closing ? arena_printf(parser->arena, "'%s'", closing) : "the end"),
                err);
    }
    *out = type_of(TYPE_STRUCT);
    out->fields = fields.items;
    out->field_count = fields.count;
    return SINTER_OK;
}

static MUST_USE Status parse_nested(Parser *parser, int depth, Type *type, Error *err) {
    const char *closing = take_opening(parser);
    if (!closing)
        return token_unexpected(parser->token, "'<', as in list<int>, map<string, int> or struct<a: int>",
                                err);
    if (type->kind == TYPE_STRUCT)
        return parse_fields(parser, depth, closing, type, err);
    bool is_map = type->kind == TYPE_MAP;
    Field *fields = ARENA_NEW(parser->arena, Field, 2);
    type->fields = fields;
    type->field_count = is_map ? 2 : 1;
    fields[0].name = is_map ? "key" : "element";
    TRY(parse_field_type(parser, depth + 1, &fields[0], err));
    if (is_map) {
        fields[0].required = true;
        fields[1].name = "value";
        TRY(expect(parser, ",", err));
        TRY(parse_field_type(parser, depth + 1, &fields[1], err));
    }
    return expect(parser, closing, err);
}

static const TypeSpelling *take_spelling(Parser *parser, const TypeSpelling *spellings, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (take_any(parser, spellings[i].names))
            return &spellings[i];
    return NULL;
}

static MUST_USE Status parse_type(Parser *parser, int depth, Type *out, Error *err) {
    TRY(check_depth(depth, err));
    const Token first = parser->token;
    const TypeSpelling *spelling =
        take_spelling(parser, parser->syntax->spellings, parser->syntax->spelling_count)
            ?: take_spelling(parser, SPELLINGS, G_N_ELEMENTS(SPELLINGS));
    if (!spelling)
        return refuse_type(parser, err);
    if (spelling->refusal) {
        parser->token = first;
        return FAIL(err, SINTER_INVALID, "%s", spelling->refusal);
    }
    *out = type_of(spelling->kind);
    switch (out->kind) {
    case TYPE_DECIMAL: return parse_decimal(parser, out, err);
    case TYPE_FIXED: return parse_fixed(parser, out, err);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ: return parse_timestamp(parser, out, err);
    case TYPE_STRING:
    case TYPE_BINARY: return skip_size(parser, INT32_MAX, err);
    case TYPE_TIME:
        TRY(skip_size(parser, MICROSECOND_DIGITS, err));
        take(parser, "without time zone");
        return SINTER_OK;
    case TYPE_GEOMETRY:
    case TYPE_GEOGRAPHY: return parse_spatial(parser, out, err);
    default: return type_is_nested(out) ? parse_nested(parser, depth, out, err) : SINTER_OK;
    }
}

static int height_of(const Type *type) {
    int height = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        int inner = height_of(&type->fields[i].type);
        height = MAX(height, inner + 1);
    }
    return height;
}

static MUST_USE Status parse_type_and_brackets(Parser *parser, int depth, Type *type, Error *err) {
    TRY(parse_type(parser, depth, type, err));
    while (take(parser, "[ ]")) {
        Field *element = ARENA_NEW(parser->arena, Field, 1);
        *element = (Field){.name = "element", .type = *type};
        *type = type_of(TYPE_LIST);
        type->fields = element;
        type->field_count = 1;
        TRY(check_depth(depth + height_of(type), err));
    }
    return SINTER_OK;
}

static Status parse_field_type(Parser *parser, int depth, Field *field, Error *err) {
    field->required = !take(parser, "optional") && take(parser, "required");
    TRY(parse_type_and_brackets(parser, depth, &field->type, err));
    if (field->required || !take_any(parser, "null|optional"))
        field->required |= take_any(parser, "not null|required");
    return SINTER_OK;
}

// ---- The whole

void type_number_fields(const Type *type, int32_t *last_id) {
    for (size_t i = 0; i < type->field_count; i++)
        ((Field *)type->fields)[i].id = ++*last_id;
    for (size_t i = 0; i < type->field_count; i++)
        type_number_fields(&type->fields[i].type, last_id);
}

Status schema_text_read(Arena *arena, const TypeSyntax *syntax, TextPart part, Token *at, Field *out,
                        Error *err) {
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Parser parser = {arena, syntax, *at};
    *out = (Field){0};
    Status status = part == TEXT_TYPE     ? parse_type_and_brackets(&parser, 1, &out->type, err)
                    : part == TEXT_COLUMN ? parse_field(&parser, 1, taken, out, err)
                                          : parse_fields(&parser, 0, ")", &out->type, err);
    *at = parser.token;
    return status == SINTER_OK ? SINTER_OK : SINTER_INVALID;
}

// A list copied from a statement may bring its brackets and semicolon along.
static MUST_USE Status parse_columns(Parser *parser, Type *out, Error *err) {
    const char *closing = take(parser, "(") ? ")" : take(parser, "struct <") ? ">" : NULL;
    TRY(parse_fields(parser, 0, closing, out, err));
    take(parser, ";");
    return parser->token.kind == TOKEN_END ? SINTER_OK : token_unexpected(parser->token, "nothing more", err);
}

Status schema_text_parse(Arena *arena, const char *text, Schema *out, Error *err) {
    if (strlen(text) > SCHEMA_TEXT_MOST_BYTES)
        return FAIL(err, SINTER_INVALID, "the schema is longer than %d bytes", SCHEMA_TEXT_MOST_BYTES);
    if (!g_utf8_validate(text, -1, NULL))
        return FAIL(err, SINTER_INVALID, "the schema is not UTF-8 text");
    static const TypeSyntax SYNTAX = {scan, token_unquoted, .most_scale = DECIMAL_MAX_PRECISION};
    Parser parser = {arena, &SYNTAX, scan(text)};
    Type root = {0};
    if (parse_columns(&parser, &root, err) != SINTER_OK) {
        token_blame("the schema", text, parser.token.start, err);
        return SINTER_INVALID;
    }
    type_number_fields(&root, &(int32_t){0});
    return schema_from_fields(arena, 0, root.fields, root.field_count, out, err) == SINTER_OK
               ? SINTER_OK
               : SINTER_INVALID;
}
