#include "format/filter_operand.h"

#include "format/calendar.h"

bool operand_may_be_column(const Operand *operand) {
    TokenKind kind = operand->token.kind;
    return kind == TOKEN_WORD || kind == TOKEN_DOUBLE_QUOTED || kind == TOKEN_BACKQUOTED;
}

// Engines name a partition field after its column and transform, and people see that name in folders.
static const SchemaColumn *source_of_partition_field(const Schema *schema, const char *name) {
    static const char *const ENDINGS[] = {"_year", "_month", "_day", "_hour", "_bucket", "_trunc"};
    const char *ending = strrchr(name, '_');
    for (size_t i = 0; ending && i < G_N_ELEMENTS(ENDINGS); i++) {
        if (g_ascii_strcasecmp(ending, ENDINGS[i]) != 0)
            continue;
        g_autofree char *stem = g_strndup(name, (size_t)(ending - name));
        const SchemaColumn *column = NULL;
        Error ignored;
        if (schema_find_name(schema, stem, &column, &ignored) == SINTER_OK)
            return column;
    }
    return NULL;
}

Status operand_column(const Operand *operand, const Schema *schema, const SchemaColumn **out, Error *err) {
    if (!operand_may_be_column(operand))
        return FAIL(err, SINTER_INVALID,
                    "expected a column. Put a name in double quotes if it is not a plain word");
    Status status = schema_find_path(schema, operand->text, operand->parts, out, err);
    if (status != SINTER_OK) {
        const SchemaColumn *source = source_of_partition_field(schema, operand->text);
        if (source)
            error_set(err,
                      "there is no column '%.200s'. To choose partitions, test the column that they come "
                      "from, '%.200s'",
                      operand->text, source->path);
        return status;
    }
    const SchemaColumn *column = *out;
    if (column->repeated)
        return FAIL(err, SINTER_INVALID, "'%.200s' is inside a list or map, which a condition cannot test",
                    column->path);
    if (type_is_nested(&column->field->type))
        return FAIL(err, SINTER_INVALID, "'%.200s' is a %s, and a condition can only test single values",
                    column->path, column->field->type.name);
    return SINTER_OK;
}

static bool is_literal_word(const Operand *operand) {
    static const char *const WORDS[] = {"true", "false", "nan", "inf", "infinity"};
    for (size_t i = 0; i < G_N_ELEMENTS(WORDS); i++)
        if (operand->parts == 1 && token_is(operand->token, WORDS[i]))
            return true;
    return false;
}

static bool keyword_suits(Token keyword, const Type *type) {
    if (token_is(keyword, "x"))
        return type->kind > TYPE_STRING;
    if (token_is(keyword, "time"))
        return type->kind == TYPE_TIME;
    if (token_is(keyword, "uuid"))
        return type->kind == TYPE_UUID;
    return type->kind == TYPE_DATE || type_is_timestamp(type);
}

static Status check_literal(const Operand *operand, const SchemaColumn *column, Error *err) {
    const Type *type = &column->field->type;
    TokenKind kind = operand->token.kind;
    if (type->kind > TYPE_BINARY)
        return FAIL(err, SINTER_INVALID, "'%.200s' is of type %s, which only IS NULL can test", column->path,
                    type->name);
    if (token_is(operand->token, "null"))
        return FAIL(err, SINTER_INVALID,
                    "a comparison with NULL is never true. Write IS NULL or IS NOT NULL");
    // Engines compare text with a number as numbers, so taking the number as text would pick other rows.
    bool is_bare = kind == TOKEN_WORD || kind == TOKEN_NUMBER;
    if (kind == TOKEN_BACKQUOTED || operand->parts > 1 || (is_bare && type->kind == TYPE_STRING) ||
        (kind == TOKEN_WORD && !is_literal_word(operand)))
        return FAIL(err, SINTER_INVALID,
                    "expected a value for the %s column '%.200s'. Put text in single quotes: '%.100s'",
                    type->name, column->path, operand->text);
    if (operand->keyword.kind != TOKEN_END && !keyword_suits(operand->keyword, type))
        return FAIL(err, SINTER_INVALID, "'%.200s' is of type %s, and cannot be compared with %.*s '%.100s'",
                    column->path, type->name, (int)(operand->keyword.end - operand->keyword.start),
                    operand->keyword.start, operand->text);
    return SINTER_OK;
}

Status operand_span(const Operand *operand, Arena *arena, const SchemaColumn *column, Span *out, Error *err) {
    TRY(check_literal(operand, column, err));
    const Type *type = &column->field->type;
    Value value;
    if (token_is(operand->keyword, "date")) {
        Type date = type_of(TYPE_DATE);
        TRY(value_parse(arena, &date, operand->text, &value, err));
    }
    ValueFit fit;
    TRY(value_parse_floor(arena, type, operand->text, &value, &fit, err), "column '%.200s'", column->path);
    if (fit != FIT_EXACT) {
        Cut cut = {fit == FIT_BELOW_ALL ? CUT_LOWEST : fit == FIT_BETWEEN ? CUT_AFTER : CUT_HIGHEST, value};
        *out = (Span){cut, cut};
    } else if (value_member(type) == VALUE_REAL && value.real == 0) {
        *out = span_of((Value){.real = -0.0}, (Value){.real = 0.0});
    } else {
        *out = span_of(value, value);
    }
    return SINTER_OK;
}

Status operand_pattern(const Operand *operand, Arena *arena, const SchemaColumn *column, Span *out,
                       Error *err) {
    if (column->field->type.kind != TYPE_STRING)
        return FAIL(err, SINTER_INVALID, "LIKE tests text, and '%.200s' is of type %s", column->path,
                    column->field->type.name);
    TRY(check_literal(operand, column, err));
    const char *at = operand->text;
    uint8_t *prefix = ARENA_NEW(arena, uint8_t, strlen(at) + 1);
    size_t size = 0;
    for (; *at && *at != '%' && *at != '_'; at++) {
        at += *at == '\\' && at[1] && strchr("%_\\", at[1]);
        prefix[size++] = (uint8_t)*at;
    }
    if (at[strspn(at, "%")])
        return FAIL(err, SINTER_INVALID,
                    "LIKE can only match a prefix, as in 'abc%%'. Write \\_ and \\%% for those characters");
    Value value = {.bytes = {prefix, size}};
    *out = (Span){{CUT_BEFORE, value}, {*at ? CUT_AFTER_PREFIX : CUT_AFTER, value}};
    return SINTER_OK;
}
