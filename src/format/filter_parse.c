// The grammar of conditions. Each rule is told whether it stands under an odd number of NOTs.
#include "format/filter_node.h"
#include "format/filter_operand.h"

#include <math.h>

typedef struct {
    Arena *arena, *scratch;
    const Schema *schema;
    Token token;        // the next one
    const char *blamed; // where an error is, if not at `token`
    int depth;
    size_t *slots; // for each of the schema's columns, its place in `columns` counted from 1; or 0
    VEC(const SchemaColumn *) columns;
    VEC(int32_t) field_ids;
    VEC(FilterTest) tests;
} Parser;

// A test as it is being read.
typedef struct {
    const SchemaColumn *column;
    VEC(Span) spans;
    bool negated;
    bool is_two_valued; // null fails it, and so passes its negation
} Draft;

// ---- Tokens

static Token peek(const Parser *parser) {
    return token_scan(parser->token.end);
}

static Token advance(Parser *parser) {
    Token taken = parser->token;
    parser->token = peek(parser);
    return taken;
}

static bool take(Parser *parser, const char *text) {
    bool found = token_is(parser->token, text);
    if (found)
        advance(parser);
    return found;
}

static Status blame(Parser *parser, const Operand *operand, Status status) {
    if (status != SINTER_OK)
        parser->blamed = operand->token.start;
    return status;
}

// ---- Operands

static bool is_name(Token token) {
    return operand_may_be_column(&(Operand){token});
}

// These are keywords only before a string, since columns are often called "date" or "timestamp".
static bool at_typed_literal(const Parser *parser) {
    static const char *const KEYWORDS[] = {"date",          "time",          "timestamp", "timestamptz",
                                           "timestamp_ntz", "timestamp_ltz", "uuid",      "x"};
    for (size_t i = 0; i < G_N_ELEMENTS(KEYWORDS); i++)
        if (token_is(parser->token, KEYWORDS[i]))
            return peek(parser).kind == TOKEN_STRING;
    return false;
}

static Status parse_operand(Parser *parser, const char *what, Operand *out, Error *err) {
    *out = (Operand){.parts = 1};
    if (at_typed_literal(parser))
        out->keyword = advance(parser);
    if (!is_name(parser->token) && parser->token.kind != TOKEN_STRING && parser->token.kind != TOKEN_NUMBER)
        return token_unexpected(parser->token, what, err);
    out->token = advance(parser);
    g_autoptr(GString) text = g_string_new(NULL);
    token_append_text(text, out->token);
    for (; is_name(out->token) && take(parser, "."); out->parts++) {
        if (!is_name(parser->token))
            return token_unexpected(parser->token, "the name of a field", err);
        token_append_text(g_string_append_c(text, '.'), advance(parser));
    }
    out->text = arena_strdup(parser->scratch, text->str);
    if (out->token.kind == TOKEN_WORD && token_is(parser->token, "("))
        return blame(parser, out,
                     FAIL(err, SINTER_INVALID, "functions are not supported. Compare a column with a value"));
    return SINTER_OK;
}

static bool names_column(const Parser *parser, const Operand *operand) {
    return operand_may_be_column(operand) && schema_has_name(parser->schema, operand->text);
}

static Status bind_column(Parser *parser, const Operand *operand, Draft *draft, Error *err) {
    return blame(parser, operand, operand_column(operand, parser->schema, &draft->column, err));
}

static Status bind_literal(Parser *parser, const Operand *operand, const Draft *draft, Span *out,
                           Error *err) {
    if (names_column(parser, operand))
        return blame(parser, operand,
                     FAIL(err, SINTER_INVALID,
                          "'%.200s' is a column, and columns can only be compared with values. Put text in "
                          "single quotes",
                          operand->text));
    return blame(parser, operand, operand_span(operand, parser->arena, draft->column, out, err));
}

static Status parse_literal(Parser *parser, const Draft *draft, Span *out, Error *err) {
    Operand operand;
    TRY(parse_operand(parser, "a value", &operand, err));
    return bind_literal(parser, &operand, draft, out, err);
}

// ---- Tests

typedef struct {
    const char *mark;
    bool less, equal, greater;
} Comparison;

static const Comparison *take_comparison(Parser *parser) {
    static const Comparison COMPARISONS[] = {
        {"=", false, true, false}, {"==", false, true, false}, {"!=", true, false, true},
        {"<>", true, false, true}, {"<", true, false, false},  {"<=", true, true, false},
        {">", false, false, true}, {">=", false, true, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(COMPARISONS); i++)
        if (take(parser, COMPARISONS[i].mark))
            return &COMPARISONS[i];
    return NULL;
}

static Status parse_comparison(Parser *parser, const Operand *left, const Comparison *comparison,
                               Draft *draft, Error *err) {
    Operand right;
    TRY(parse_operand(parser, "a value", &right, err));
    bool swapped = operand_may_be_column(left) ? !names_column(parser, left) && names_column(parser, &right)
                                               : operand_may_be_column(&right);
    TRY(bind_column(parser, swapped ? &right : left, draft, err));
    Span equal;
    TRY(bind_literal(parser, swapped ? left : &right, draft, &equal, err));
    if (comparison->less == comparison->greater) {
        draft->negated ^= !comparison->equal;
        VEC_PUSH(parser->arena, &draft->spans, equal);
    } else if (comparison->less != swapped) {
        VEC_PUSH(parser->arena, &draft->spans,
                 (Span){{CUT_LOWEST}, comparison->equal ? equal.to : equal.from});
    } else {
        VEC_PUSH(parser->arena, &draft->spans,
                 (Span){comparison->equal ? equal.from : equal.to, {CUT_HIGHEST}});
    }
    return SINTER_OK;
}

static Status parse_in(Parser *parser, Draft *draft, Error *err) {
    if (!take(parser, "("))
        return token_unexpected(parser->token, "a list of values in parentheses", err);
    do {
        Span span;
        TRY(parse_literal(parser, draft, &span, err));
        VEC_PUSH(parser->arena, &draft->spans, span);
    } while (take(parser, ","));
    return take(parser, ")") ? SINTER_OK : token_unexpected(parser->token, "',' or ')'", err);
}

static Status parse_between(Parser *parser, Draft *draft, Error *err) {
    Span least, greatest;
    TRY(parse_literal(parser, draft, &least, err));
    if (!take(parser, "and"))
        return token_unexpected(parser->token, "AND", err);
    TRY(parse_literal(parser, draft, &greatest, err));
    VEC_PUSH(parser->arena, &draft->spans, (Span){least.from, greatest.to});
    return SINTER_OK;
}

static Status parse_like(Parser *parser, Draft *draft, Error *err) {
    Operand pattern;
    TRY(parse_operand(parser, "a pattern like 'abc%'", &pattern, err));
    Span span;
    TRY(blame(parser, &pattern, operand_pattern(&pattern, parser->arena, draft->column, &span, err)));
    VEC_PUSH(parser->arena, &draft->spans, span);
    return SINTER_OK;
}

static Status parse_is(Parser *parser, Draft *draft, Error *err) {
    draft->negated ^= take(parser, "not");
    draft->is_two_valued = true;
    if (take(parser, "null")) {
        draft->negated ^= true;
        VEC_PUSH(parser->arena, &draft->spans, SPAN_OF_ALL);
        return SINTER_OK;
    }
    bool is_nan = token_is(parser->token, "nan"), is_true = token_is(parser->token, "true");
    if (!is_nan && !is_true && !token_is(parser->token, "false"))
        return token_unexpected(parser->token, "NULL, NAN, TRUE or FALSE", err);
    const Type *type = &draft->column->field->type;
    if (is_nan ? value_member(type) != VALUE_REAL : type->kind != TYPE_BOOLEAN)
        return FAIL(err, SINTER_INVALID, "'%.200s' is of type %s, which has no such value",
                    draft->column->path, type->name);
    advance(parser);
    Value value = is_nan ? (Value){.real = NAN} : (Value){.integer = is_true};
    VEC_PUSH(parser->arena, &draft->spans, span_of(value, value));
    return SINTER_OK;
}

static Status parse_draft(Parser *parser, Draft *draft, Error *err) {
    Operand left;
    TRY(parse_operand(parser, "a column", &left, err));
    const Comparison *comparison = take_comparison(parser);
    if (comparison)
        return parse_comparison(parser, &left, comparison, draft, err);
    TRY(bind_column(parser, &left, draft, err));
    if (take(parser, "is"))
        return parse_is(parser, draft, err);
    bool has_not = take(parser, "not");
    draft->negated ^= has_not;
    if (take(parser, "in"))
        return parse_in(parser, draft, err);
    if (take(parser, "between"))
        return parse_between(parser, draft, err);
    if (take(parser, "like"))
        return parse_like(parser, draft, err);
    if (has_not)
        return token_unexpected(parser->token, "IN, BETWEEN or LIKE", err);
    if (draft->column->field->type.kind != TYPE_BOOLEAN)
        return token_unexpected(parser->token, "=, !=, <, <=, >, >=, IN, BETWEEN, LIKE or IS", err);
    Value truth = {.integer = true};
    VEC_PUSH(parser->arena, &draft->spans, span_of(truth, truth));
    return SINTER_OK;
}

static size_t column_slot(Parser *parser, const SchemaColumn *column) {
    size_t *slot = &parser->slots[column - parser->schema->columns];
    if (!*slot) {
        VEC_PUSH(parser->arena, &parser->columns, column);
        VEC_PUSH(parser->arena, &parser->field_ids, column->field->id);
        *slot = parser->columns.count;
    }
    return *slot - 1;
}

static Status parse_test(Parser *parser, bool negated, FilterNode *node, Error *err) {
    // Most tests have one span, and a vector would start with room for many.
    Draft draft = {.spans = {ARENA_NEW(parser->arena, Span, 1), 0, 1}, .negated = negated};
    TRY(parse_draft(parser, &draft, err));
    FilterTest test = {
        .column = column_slot(parser, draft.column),
        .values = value_set_of(&draft.column->field->type, draft.spans.items, draft.spans.count),
        .passes_null = draft.is_two_valued && draft.negated,
    };
    test.values.inverted = draft.negated;
    *node = (FilterNode){FILTER_TEST, parser->tests.count};
    VEC_PUSH(parser->arena, &parser->tests, test);
    return SINTER_OK;
}

// ---- AND, OR and NOT

typedef enum { JOIN_OR, JOIN_AND } Join;

static Status parse_joined(Parser *parser, Join join, bool negated, const FilterNode **out, Error *err);

static bool at_constant(const Parser *parser) {
    if (!token_is(parser->token, "true") && !token_is(parser->token, "false"))
        return false;
    Token next = peek(parser);
    return next.kind == TOKEN_END || token_is(next, ")") || token_is(next, "and") || token_is(next, "or");
}

static Status parse_factor(Parser *parser, bool negated, const FilterNode **out, Error *err) {
    while (take(parser, "not") || take(parser, "!"))
        negated = !negated;
    if (take(parser, "(")) {
        if (++parser->depth > FILTER_MAX_DEPTH)
            return FAIL(err, SINTER_INVALID, "parentheses are nested more than %d deep", FILTER_MAX_DEPTH);
        TRY(parse_joined(parser, JOIN_OR, negated, out, err));
        parser->depth--;
        return take(parser, ")") ? SINTER_OK : token_unexpected(parser->token, "AND, OR or ')'", err);
    }
    FilterNode *node = ARENA_NEW(parser->arena, FilterNode, 1);
    *out = node;
    if (!at_constant(parser))
        return parse_test(parser, negated, node, err);
    // All of nothing is true, and any of nothing false.
    node->kind = token_is(advance(parser), "true") != negated ? FILTER_ALL : FILTER_ANY;
    return SINTER_OK;
}

static bool take_join(Parser *parser, Join join) {
    return take(parser, join == JOIN_AND ? "and" : "or") || take(parser, join == JOIN_AND ? "&&" : "||");
}

static Status parse_joined(Parser *parser, Join join, bool negated, const FilterNode **out, Error *err) {
    FilterNode *node = NULL;
    for (bool has_more = true; has_more;) {
        TRY(join == JOIN_OR ? parse_joined(parser, JOIN_AND, negated, out, err)
                            : parse_factor(parser, negated, out, err));
        has_more = take_join(parser, join);
        if (!node && !has_more)
            return SINTER_OK;
        if (!node)
            node = ARENA_NEW(parser->arena, FilterNode, 1);
        VEC_PUSH(parser->arena, &node->children, *out);
    }
    node->kind = (join == JOIN_AND) != negated ? FILTER_ALL : FILTER_ANY;
    *out = node;
    return SINTER_OK;
}

// A clause copied from a query may bring its WHERE and its semicolon along.
static Status parse_clause(Parser *parser, const FilterNode **out, Error *err) {
    if (!schema_has_name(parser->schema, "where"))
        take(parser, "where");
    TRY(parse_joined(parser, JOIN_OR, false, out, err));
    take(parser, ";");
    return parser->token.kind == TOKEN_END ? SINTER_OK
                                           : token_unexpected(parser->token, "AND, OR or nothing more", err);
}

Status filter_parse(Arena *arena, const Schema *schema, const char *text, const Filter **out, Error *err) {
    if (strlen(text) > FILTER_MAX_BYTES)
        return FAIL(err, SINTER_INVALID, "the condition is longer than %d bytes", FILTER_MAX_BYTES);
    if (!g_utf8_validate(text, -1, NULL))
        return FAIL(err, SINTER_INVALID, "the condition is not UTF-8 text");
    g_autoptr(Arena) scratch = arena_new();
    Parser parser = {arena, scratch, schema, token_scan(text),
                     .slots = ARENA_NEW(scratch, size_t, schema->column_count)};
    if (parser.token.kind == TOKEN_END)
        return FAIL(err, SINTER_INVALID, "the condition is empty");
    const FilterNode *root = NULL;
    Status status = parse_clause(&parser, &root, err);
    if (status != SINTER_OK) {
        token_blame("the condition", text, parser.blamed ? parser.blamed : parser.token.start, err);
        return status;
    }
    Filter *filter = ARENA_NEW(arena, Filter, 1);
    *filter = (Filter){root,
                       parser.tests.items,
                       parser.tests.count,
                       parser.columns.items,
                       parser.field_ids.items,
                       parser.columns.count};
    *out = filter;
    return SINTER_OK;
}
