#include "sql/change/syntax.h"

#define STOPS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NO_KEYS "an Iceberg table has no keys for rows to conflict on. Use MERGE INTO"

static const char *here(const Parser *parser) {
    return parser_peek(parser, 0).start;
}

// The FROM in `a IS DISTINCT FROM b` ends nothing.
static MUST_USE Status read_span(Parser *parser, const char *wanted, const char *const *stops, Span *out,
                                 Error *err) {
    *out = parser_span(parser, stops);
    while (out->count && token_is(out->tokens[out->count - 1], "DISTINCT") && parser_accept(parser, "FROM"))
        out->count += 1 + parser_span(parser, stops).count;
    return out->count ? SINTER_OK : parser_wants(parser, wanted, err);
}

// After an item of a list in brackets, which may end with a comma.
static MUST_USE Status pass_comma(Parser *parser, Error *err) {
    if (!parser_sees(parser, ")") && !parser_accept(parser, ","))
        return parser_wants(parser, "\",\" or \")\"", err);
    return SINTER_OK;
}

static MUST_USE Status read_tuple(Parser *parser, Spans *out, Error *err) {
    TRY(parser_expect(parser, "(", err));
    do {
        Span value;
        TRY(read_span(parser, "a value", STOPS(","), &value, err));
        VEC_PUSH(parser->arena, out, value);
        TRY(pass_comma(parser, err));
    } while (!parser_accept(parser, ")"));
    return SINTER_OK;
}

static MUST_USE Status read_names(Parser *parser, Assignments *out, Error *err) {
    TRY(parser_expect(parser, "(", err));
    do {
        Assignment named = {0};
        TRY(parser_path(parser, "a column's name", &named.column, err));
        VEC_PUSH(parser->arena, out, named);
        TRY(pass_comma(parser, err));
    } while (!parser_accept(parser, ")"));
    return SINTER_OK;
}

static MUST_USE Status read_partition(Parser *parser, Assignments *out, Error *err) {
    if (!parser_accept(parser, "PARTITION"))
        return SINTER_OK;
    TRY(parser_expect(parser, "(", err));
    do {
        Assignment entry = {0};
        TRY(parser_path(parser, "a partition column's name", &entry.column, err));
        if (parser_accept(parser, "="))
            TRY(read_span(parser, "a value", STOPS(","), &entry.value, err));
        VEC_PUSH(parser->arena, out, entry);
        TRY(pass_comma(parser, err));
    } while (!parser_accept(parser, ")"));
    return SINTER_OK;
}

static bool sees_insert(const Parser *parser) {
    return parser_sees_any(parser, STOPS("INSERT INTO", "INSERT OVERWRITE"));
}

static MUST_USE Status expect_end(const Parser *parser, Error *err) {
    if (parser_sees(parser, "RETURNING"))
        return BLAME(parser, here(parser), SINTER_UNSUPPORTED,
                     "RETURNING is not supported on Iceberg tables. Query the table afterwards");
    if (parser_sees_any(parser, STOPS("ON CONFLICT", "ON DUPLICATE")))
        return BLAME(parser, here(parser), SINTER_UNSUPPORTED, NO_KEYS);
    if (sees_insert(parser))
        return BLAME(parser, here(parser), SINTER_UNSUPPORTED,
                     "a statement is one commit, and so takes one INSERT. Write a statement for each, with a "
                     "semicolon between them");
    return parser_expect_end(parser, err);
}

// ---- INSERT

static bool sees_column_list(const Parser *parser) {
    Parser inside = *parser;
    return parser_accept(&inside, "(") && sql_token_is_name(parser_peek(&inside, 0)) &&
           (token_is(parser_peek(&inside, 1), ",") || token_is(parser_peek(&inside, 1), ")") ||
            !parser_sees_any(&inside,
                             STOPS("SELECT", "FROM", "WITH", "VALUES", "TABLE", "PIVOT", "UNPIVOT")));
}

// Leaves no rows unless the query is just a list of them. What else it may be is for DuckDB to judge.
static void read_rows(Parser parser, size_t end, ChangeStatement *out) {
    Error ignored;
    if (!parser_accept(&parser, "VALUES"))
        return;
    bool is_bracketed = parser_sees(&parser, "(");
    do {
        Spans row = {0};
        Span alone = is_bracketed ? (Span){0} : PARSER_SPAN(&parser, ",", "AS", "ORDER", "LIMIT", "UNION");
        if (alone.count)
            VEC_PUSH(parser.arena, &row, alone);
        else if (read_tuple(&parser, &row, &ignored) != SINTER_OK) {
            out->rows.count = 0;
            return;
        }
        VEC_PUSH(parser.arena, &out->rows, row);
    } while (parser_accept(&parser, ",") && parser.at < end);
    out->rows.count = parser.at == end ? out->rows.count : 0;
}

static MUST_USE Status read_insert(Parser *parser, ChangeStatement *out, Error *err) {
    TRY(read_partition(parser, &out->partition, err));
    const char *place = here(parser);
    out->if_not_exists = parser_accept(parser, "IF NOT EXISTS");
    bool is_static = out->partition.count > 0;
    for (size_t i = 0; i < out->partition.count; i++)
        is_static &= out->partition.items[i].value.count > 0;
    if (out->if_not_exists && !(out->overwrites && is_static))
        return BLAME(parser, place, SINTER_INVALID,
                     "IF NOT EXISTS needs INSERT OVERWRITE, and a value for each column of PARTITION");
    parser_accept(parser, "BY POSITION");
    if (sees_column_list(parser))
        TRY(read_names(parser, &out->columns, err));
    else
        out->by_name = parser_accept(parser, "BY NAME");
    if (!out->partition.count)
        TRY(read_partition(parser, &out->partition, err));
    if (!out->columns.count && parser_accept(parser, "DEFAULT VALUES")) {
        VEC_PUSH(parser->arena, &out->rows, (Spans){0});
        return SINTER_OK;
    }
    if (parser_sees(parser, "REPLACE WHERE"))
        return BLAME(
            parser, here(parser), SINTER_UNSUPPORTED,
            "REPLACE WHERE is not supported. Use INSERT OVERWRITE for whole partitions, or MERGE INTO");
    if (out->from.count && !parser_sees(parser, "SELECT"))
        return parser_wants(parser, "SELECT", err);
    Parser start = *parser;
    TRY(read_span(parser, "VALUES or a query",
                  STOPS("RETURNING", "ON CONFLICT", "ON DUPLICATE KEY", "INSERT INTO", "INSERT OVERWRITE"),
                  &out->query, err));
    read_rows(start, parser->at, out);
    return SINTER_OK;
}

// ---- DELETE, UPDATE and MERGE

static MUST_USE Status read_alias(Parser *parser, ChangeStatement *out, Error *err) {
    out->alias = out->table.parts.items[out->table.parts.count - 1];
    bool follows = sql_token_is_name(parser_peek(parser, 0)) &&
                   !parser_sees_any(parser, STOPS("SET", "USING", "WHERE", "RETURNING", "PARTITION", "ON",
                                                  "WHEN", "LIMIT", "ORDER", "FOR"));
    if (parser_accept(parser, "AS") || follows)
        TRY(parser_name(parser, "an alias", &out->alias, err));
    return SINTER_OK;
}

// "(a, b) = (1, 2)" after the names, or the same with VALUES for the sign.
static MUST_USE Status read_values_for(Parser *parser, Assignments *named, size_t first, Error *err) {
    const char *place = here(parser);
    Spans values = {0};
    TRY(read_tuple(parser, &values, err));
    if (named->count > first && named->count - first != values.count)
        return BLAME(parser, place, SINTER_INVALID, "%zu columns are named, and %zu values given",
                     named->count - first, values.count);
    for (size_t i = 0; i < values.count; i++) {
        if (first + i == named->count)
            VEC_PUSH(parser->arena, named, (Assignment){0});
        named->items[first + i].value = values.items[i];
    }
    return SINTER_OK;
}

static MUST_USE Status read_assignment(Parser *parser, Assignments *out, Error *err) {
    size_t first = out->count;
    if (parser_sees(parser, "(")) {
        TRY(read_names(parser, out, err));
        TRY(parser_expect(parser, "=", err));
        if (parser_sees_any(parser, STOPS("( SELECT", "( FROM", "( WITH")))
            return BLAME(
                parser, here(parser), SINTER_UNSUPPORTED,
                "a query cannot set a list of columns. Join it with UPDATE ... FROM, or use MERGE INTO");
        return read_values_for(parser, out, first, err);
    }
    Assignment one = {0};
    TRY(parser_path(parser, "a column's name", &one.column, err));
    TRY(parser_expect(parser, "=", err));
    TRY(read_span(parser, "a value", STOPS(",", "FROM", "WHERE", "WHEN", "RETURNING"), &one.value, err));
    VEC_PUSH(parser->arena, out, one);
    return SINTER_OK;
}

static MUST_USE Status read_assignments(Parser *parser, Assignments *out, Error *err) {
    do
        TRY(read_assignment(parser, out, err));
    while (parser_accept(parser, ",") && !parser_is_done(parser) &&
           !parser_sees_any(parser, STOPS("FROM", "WHERE", "WHEN")));
    return SINTER_OK;
}

static MUST_USE Status read_delete_or_update(Parser *parser, ChangeStatement *out, Error *err) {
    bool updates = out->verb == VERB_UPDATE;
    TRY(read_alias(parser, out, err));
    Clause clause = {.action = updates ? ACTION_UPDATE : ACTION_DELETE, .place = here(parser)};
    if (updates) {
        TRY(parser_expect(parser, "SET", err));
        TRY(read_assignments(parser, &clause.assignments, err));
    }
    VEC_PUSH(parser->arena, &out->clauses, clause);
    if (parser_accept(parser, updates ? "FROM" : "USING"))
        TRY(read_span(parser, "a table", STOPS("WHERE", "RETURNING"), &out->source, err));
    if (parser_accept(parser, "WHERE"))
        TRY(read_span(parser, "a condition", STOPS("RETURNING", "LIMIT", "ORDER BY"), &out->where, err));
    return SINTER_OK;
}

// The last name of "shop.orders", "orders o" or "(...) AS o (id, total)".
static const char *alias_of(Arena *arena, Span source) {
    size_t end = source.count;
    if (token_is(source.tokens[end - 1], ")")) {
        while (end > 1 && !token_is(source.tokens[end - 1], "("))
            end--;
        // Within further brackets, that was only part of a subquery.
        int depth = 0;
        for (size_t i = 0; i + 1 < end; i++)
            depth += token_is(source.tokens[i], "(") - token_is(source.tokens[i], ")");
        if (depth || --end == 0)
            return NULL;
    }
    return sql_token_is_name(source.tokens[end - 1]) ? sql_token_text(arena, source.tokens[end - 1]) : NULL;
}

static MUST_USE Status read_merge_insert(Parser *parser, Clause *out, Error *err) {
    out->action = ACTION_INSERT;
    out->takes_all = parser_accept(parser, "*") || parser_accept(parser, "BY NAME");
    if (out->takes_all)
        return SINTER_OK;
    if (parser_sees(parser, "("))
        TRY(read_names(parser, &out->assignments, err));
    if (!parser_accept(parser, "VALUES"))
        return parser_wants(parser, out->assignments.count ? "VALUES" : "*, or VALUES", err);
    return read_values_for(parser, &out->assignments, 0, err);
}

static MUST_USE Status read_action(Parser *parser, Clause *out, Error *err) {
    out->place = here(parser);
    if (parser_accept(parser, "DO NOTHING"))
        return SINTER_OK;
    if (out->match == WHEN_NOT_IN_TARGET) {
        TRY(parser_expect(parser, "INSERT", err));
        return read_merge_insert(parser, out, err);
    }
    out->action = parser_accept(parser, "DELETE") ? ACTION_DELETE : ACTION_UPDATE;
    if (out->action == ACTION_DELETE)
        return SINTER_OK;
    if (!parser_accept(parser, "UPDATE"))
        return parser_wants(parser, "UPDATE or DELETE", err);
    bool has_source = out->match == WHEN_MATCHED;
    out->takes_all = has_source && (parser_accept(parser, "SET *") || parser_accept(parser, "BY NAME"));
    if (out->takes_all)
        return SINTER_OK;
    TRY(parser_expect(parser, "SET", err));
    return read_assignments(parser, &out->assignments, err);
}

static MUST_USE Status read_clause(Parser *parser, ChangeStatement *out, Error *err) {
    const char *place = here(parser);
    TRY(parser_expect(parser, "WHEN", err));
    Clause clause = {parser_accept(parser, "NOT") ? WHEN_NOT_IN_TARGET : WHEN_MATCHED};
    TRY(parser_expect(parser, "MATCHED", err));
    if (clause.match != WHEN_MATCHED && !parser_accept(parser, "BY TARGET") &&
        parser_accept(parser, "BY SOURCE"))
        clause.match = WHEN_NOT_IN_SOURCE;
    if (parser_accept(parser, "AND"))
        TRY(read_span(parser, "a condition", STOPS("THEN"), &clause.condition, err));
    TRY(parser_expect(parser, "THEN", err));
    TRY(read_action(parser, &clause, err));
    for (size_t i = 0; i < out->clauses.count; i++)
        if (out->clauses.items[i].match == clause.match && !out->clauses.items[i].condition.count)
            return BLAME(parser, place, SINTER_INVALID,
                         "no row can reach this clause, since an earlier one of its kind has no condition");
    VEC_PUSH(parser->arena, &out->clauses, clause);
    return SINTER_OK;
}

static MUST_USE Status read_merge(Parser *parser, ChangeStatement *out, Error *err) {
    TRY(read_alias(parser, out, err));
    TRY(parser_expect(parser, "USING", err));
    TRY(read_span(parser, "a table or a query in brackets", STOPS("ON", "USING", "WHEN"), &out->source, err));
    out->source_alias = alias_of(parser->arena, out->source);
    size_t first = parser->at;
    if (!parser_accept(parser, "USING"))
        TRY(parser_expect(parser, "ON", err));
    TRY(read_span(parser, "a condition", STOPS("WHEN"), &out->join, err));
    out->join = (Span){parser->tokens + first, parser->at - first};
    do {
        if (out->clauses.count == MERGE_MAX_CLAUSES)
            return BLAME(parser, here(parser), SINTER_INVALID, "MERGE may have %d clauses",
                         MERGE_MAX_CLAUSES);
        TRY(read_clause(parser, out, err));
    } while (parser_sees(parser, "WHEN"));
    return SINTER_OK;
}

// ---- The whole

static Verb verb_at(const Parser *parser) {
    static const char *const WORDS[] = {NULL, "INSERT", "DELETE", "UPDATE", "MERGE", "TRUNCATE"};
    for (Verb verb = VERB_INSERT; verb <= VERB_TRUNCATE; verb++)
        if (parser_sees(parser, WORDS[verb]))
            return verb;
    return VERB_NONE;
}

// The last of its queries ends with a bracket, after which a verb is no name.
static Span read_with(Parser *parser) {
    size_t first = parser->at;
    for (;;) {
        PARSER_SPAN(parser, "INSERT", "DELETE", "UPDATE", "MERGE", "SELECT", "FROM", "VALUES");
        if (verb_at(parser) == VERB_NONE || token_is(parser->tokens[parser->at - 1], ")"))
            break;
        parser_take(parser);
    }
    return (Span){parser->tokens + first, parser->at - first};
}

static void refuse_later(ChangeStatement *out, const char *place, const char *reason) {
    out->refusal.place = place;
    out->refusal.reason = reason;
}

static void read_explain_or_prepare(Parser *parser, ChangeStatement *out) {
    const char *place = here(parser);
    out->explains = parser_accept(parser, "EXPLAIN");
    if (out->explains && parser_sees_any(parser, STOPS("ANALYZE", "ANALYSE", "("))) {
        refuse_later(out, here(parser),
                     "EXPLAIN of a change to an Iceberg table takes no options. To count its rows, run it "
                     "with --dry-run");
        PARSER_SPAN(parser, "INSERT", "DELETE", "UPDATE", "MERGE", "TRUNCATE", "WITH", "SELECT", "FROM",
                    "CREATE", "COPY");
    } else if (!out->explains && parser_sees(parser, "PREPARE")) {
        refuse_later(out, place, "a change to an Iceberg table cannot be prepared. Write the statement out");
        PARSER_SPAN(parser, "AS");
        parser_take(parser);
    }
}

// "COPY t FROM" stands for an INSERT that is refused.
static bool read_copy(Parser parser, ChangeStatement *out) {
    const char *place = here(&parser);
    Error ignored;
    if (!parser_accept(&parser, "COPY") || parser_sees(&parser, "FROM") ||
        parser_path(&parser, "a table's name", &out->table, &ignored) != SINTER_OK)
        return false;
    PARSER_SPAN(&parser, "FROM", "TO");
    refuse_later(out, place,
                 "COPY does not load Iceberg tables. Use INSERT INTO the table SELECT * FROM 'file'");
    return parser_sees(&parser, "FROM");
}

static MUST_USE Status read_preposition(Parser *parser, ChangeStatement *out, Error *err) {
    if (out->verb == VERB_INSERT) {
        out->overwrites = parser_accept(parser, "OVERWRITE");
        if (!parser_accept(parser, "INTO") && !out->overwrites)
            return parser_wants(parser, "INTO or OVERWRITE", err);
        if (out->overwrites &&
            (parser_sees(parser, "LOCAL DIRECTORY") ||
             (parser_sees(parser, "DIRECTORY") && parser_peek(parser, 1).kind == TOKEN_STRING)))
            return BLAME(parser, here(parser), SINTER_UNSUPPORTED,
                         "only a table can be overwritten. To write files: COPY (query) TO 'path'");
    } else if (out->verb == VERB_DELETE) {
        TRY(parser_expect(parser, "FROM", err));
    } else if (out->verb == VERB_MERGE) {
        TRY(parser_expect(parser, "INTO", err));
    }
    if (out->verb == VERB_INSERT || out->verb == VERB_TRUNCATE)
        parser_accept(parser, "TABLE");
    return SINTER_OK;
}

Status change_parse_head(Parser *parser, ChangeStatement *out, Error *err) {
    *out = (ChangeStatement){parser->script, {parser->tokens, parser->count - 1}};
    read_explain_or_prepare(parser, out);
    if (read_copy(*parser, out)) {
        out->verb = VERB_INSERT;
        return SINTER_OK;
    }
    if (parser_sees(parser, "WITH"))
        out->with = read_with(parser);
    if (parser_sees(parser, "FROM"))
        out->from = PARSER_SPAN(parser, "INSERT INTO", "INSERT OVERWRITE");
    out->verb = verb_at(parser);
    if (out->verb == VERB_NONE)
        return SINTER_OK;
    parser_take(parser);
    if (out->verb == VERB_INSERT && parser_sees(parser, "OR")) {
        refuse_later(out, parser_take(parser).start, NO_KEYS);
        parser_take(parser);
    }
    TRY(read_preposition(parser, out, err));
    size_t first = parser->at;
    TRY(parser_path(parser, "a table's name", &out->table, err));
    out->table_tokens = (Span){parser->tokens + first, parser->at - first};
    return SINTER_OK;
}

Status change_parse_rest(Parser *parser, ChangeStatement *statement, Error *err) {
    if (statement->refusal.reason)
        return BLAME(parser, statement->refusal.place, SINTER_UNSUPPORTED, "%s", statement->refusal.reason);
    if (statement->explains && statement->verb == VERB_TRUNCATE)
        return BLAME(parser, statement->tokens.tokens[0].start, SINTER_UNSUPPORTED,
                     "TRUNCATE reads no rows, and so has no plan. To count them, run it with --dry-run");
    switch (statement->verb) {
    case VERB_INSERT: TRY(read_insert(parser, statement, err)); break;
    case VERB_MERGE: TRY(read_merge(parser, statement, err)); break;
    case VERB_TRUNCATE: TRY(read_partition(parser, &statement->partition, err)); break;
    default: TRY(read_delete_or_update(parser, statement, err));
    }
    return expect_end(parser, err);
}
