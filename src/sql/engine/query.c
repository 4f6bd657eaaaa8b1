#include "sql/engine/private.h"
#include "sql/listing.h"
#include "sql/statements.h"

#define IS_ANY(token, ...) sql_token_is_any((token), (const char *const[]){__VA_ARGS__, NULL})

// "SELECT", or "CREATE VIEW".
static const char *command_of(const Parser *parser) {
    Token first = parser_peek(parser, 0);
    if (first.kind != TOKEN_WORD || IS_ANY(first, "WITH", "FROM", "VALUES", "TABLE", "PIVOT", "UNPIVOT"))
        return "SELECT";
    size_t at = 1;
    while (IS_ANY(parser_peek(parser, at), "OR", "REPLACE", "TEMP", "TEMPORARY", "PERSISTENT", "UNIQUE",
                  "RECURSIVE"))
        at++;
    const char *words = sql_token_text(parser->arena, first);
    if (IS_ANY(first, "CREATE", "DROP", "ALTER"))
        words = arena_printf(parser->arena, "%s %s", words,
                             sql_token_text(parser->arena, parser_peek(parser, at)));
    return arena_defer(parser->arena, g_ascii_strup(words, -1), g_free);
}

// ---- Dry runs

// COPY may stand inside EXPLAIN ANALYZE, PREPARE and WITH.
static bool copies_out(Parser parser) {
    while (!parser_is_done(&parser)) {
        if (!token_is(parser_take(&parser), "COPY"))
            continue;
        if (parser_sees(&parser, "FROM DATABASE"))
            return true;
        Parser rest = parser;
        PARSER_SPAN(&rest, "TO", "FROM", ",", "COPY");
        if (parser_sees(&rest, "TO"))
            return true;
    }
    return false;
}

static bool writes_files(Parser parser) {
    if (copies_out(parser))
        return true;
    if (parser_sees(&parser, "EXPLAIN") || parser_sees(&parser, "PREPARE"))
        PARSER_SPAN(&parser, "SELECT", "EXPORT", "INSTALL", "ATTACH", "CREATE", "DROP", "UPDATE");
    parser_accept(&parser, "FORCE");
    if (parser_accept(&parser, "CREATE") || parser_accept(&parser, "DROP")) {
        parser_accept(&parser, "OR REPLACE");
        return parser_sees(&parser, "PERSISTENT");
    }
    return IS_ANY(parser_peek(&parser, 0), "EXPORT", "INSTALL") ||
           parser_sees(&parser, "UPDATE EXTENSIONS") || (parser.at > 0 && parser_sees(&parser, "ATTACH"));
}

// A session of the library can have attached one in an earlier call, which was no dry run.
static MUST_USE Status may_change_attached_file(SqlSession *session, Parser parser, bool *out, Error *err) {
    if (!IS_ANY(parser_peek(&parser, 0), "CREATE", "DROP", "ALTER", "COMMENT", "TRUNCATE", "COPY", "IMPORT",
                "EXECUTE"))
        PARSER_SPAN(&parser, "INSERT", "UPDATE", "DELETE", "MERGE");
    if (!session->engine || parser_is_done(&parser))
        return SINTER_OK;
    QueryText *text = query_text_new(session, NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    query_add(text, "SELECT path FROM duckdb_databases() WHERE path NOT LIKE ':memory:%%' AND NOT readonly");
    TRY(engine_texts(session, text, paths, err));
    *out |= paths->len > 0;
    return SINTER_OK;
}

// A file is attached for reading only, or else not at all, so that later statements cannot write to it.
static MUST_USE Status add_dry_attach(QueryText *text, Parser parser, bool *is_skipped, Error *err) {
    Parser path = parser;
    while (!parser_is_done(&path) && parser_peek(&path, 0).kind != TOKEN_STRING)
        parser_take(&path);
    const char *file = sql_token_text(parser.arena, parser_peek(&path, 0));
    if (!*file || g_str_has_prefix(file, ":memory:"))
        return query_add_span(text, parser_rest(&parser), err);
    *is_skipped = !g_file_test(file, G_FILE_TEST_EXISTS);
    TRY(query_add_span(text, PARSER_SPAN(&parser, "("), err));
    query_add(text, " (READ_ONLY");
    while (parser_accept(&parser, "(") || parser_accept(&parser, ",")) {
        Span option = PARSER_SPAN(&parser, ",");
        if (!option.count || IS_ANY(option.tokens[0], "READ_ONLY", "READONLY", "READ_WRITE", "READWRITE"))
            continue;
        query_add(text, ", ");
        TRY(query_add_span(text, option, err));
    }
    query_add(text, ")");
    return SINTER_OK;
}

// ---- EXPLAIN

static MUST_USE Status add_lines(Listing *listing, const char *text, Error *err) {
    g_autofree char *trimmed = g_strchomp(g_strdup(text ?: ""));
    g_auto(GStrv) lines = g_strsplit(trimmed, "\n", -1);
    for (char **line = lines; *line; line++)
        TRY(LISTING_ADD(listing, g_strchomp(*line)));
    return SINTER_OK;
}

static MUST_USE Status list_plan(SqlSession *session, const QueryText *text, bool runs, bool has_format,
                                 RowStream **out, Error *err) {
    g_autoptr(GPtrArray) plans = g_ptr_array_new_with_free_func(g_free);
    TRY(engine_texts(session, text, plans, err));
    const char *scans = "";
    if (!has_format)
        TRY(sources_explain(session->engine->sources, session->statement_arena, runs, &scans, err));
    Listing *listing;
    TRY(listing_of(session->context, session->statement_arena, "plan string", &listing, err));
    for (size_t i = 0; i < plans->len; i++)
        TRY(add_lines(listing, plans->pdata[i], err));
    TRY(add_lines(listing, scans, err));
    return listing_finish(listing, out, err);
}

Status engine_explain(SqlSession *session, const QueryText *text, RowStream **out, Error *err) {
    return list_plan(session, text, false, false, out, err);
}

static MUST_USE Status explain(SqlSession *session, Parser parser, const QueryText *text, RowStream **out,
                               Error *err) {
    bool runs = false, has_format = false;
    parser_take(&parser);
    Span options =
        PARSER_SPAN(&parser, "SELECT", "FROM", "WITH", "VALUES", "INSERT", "UPDATE", "DELETE", "MERGE");
    for (size_t i = 0; i < options.count; i++) {
        runs |= IS_ANY(options.tokens[i], "ANALYZE", "ANALYSE");
        has_format |= token_is(options.tokens[i], "FORMAT") && !token_is(options.tokens[i + 1], "TEXT");
    }
    return list_plan(session, text, runs, has_format, out, err);
}

// ---- Prepared statements

static const char *prepared_name(Parser *parser) {
    return arena_defer(parser->arena, g_ascii_strdown(sql_token_text(parser->arena, parser_take(parser)), -1),
                       g_free);
}

// DuckDB would keep the plan, which reads each table as it was, through a scan that ended with PREPARE.
static MUST_USE Status prepare_again(SqlSession *session, Parser parser, Error *err) {
    if (parser_sees(&parser, "EXPLAIN"))
        PARSER_SPAN(&parser, "SELECT", "FROM", "EXECUTE");
    if (!session->engine || !parser_accept(&parser, "EXECUTE"))
        return SINTER_OK;
    const char *sql = properties_get(session->engine->prepared, prepared_name(&parser));
    if (!sql)
        return SINTER_OK;
    QueryText *text = query_text_new(session, NULL);
    query_add(text, "%s", sql);
    return engine_execute(session, text, err);
}

static void track_prepared(SqlSession *session, Parser parser, const QueryText *text) {
    bool is_dropped = parser_accept(&parser, "DEALLOCATE");
    if (parser_accept(&parser, "PREPARE") || is_dropped)
        properties_set(session->arena, &session->engine->prepared, prepared_name(&parser),
                       is_dropped ? "" : text->text.sql->str);
}

Status sql_query(SqlSession *session, Parser *parser, SqlResult *out, Error *err) {
    parser->at = 0;
    Parser whole = *parser;
    out->command = command_of(parser);
    TRY(settings_check(whole, err));
    QueryText *text = query_text_new(session, parser->script);
    bool is_skipped = session->dry_run && writes_files(whole);
    if (session->dry_run)
        TRY(may_change_attached_file(session, whole, &is_skipped, err));
    if (session->dry_run && parser_sees(parser, "ATTACH"))
        TRY(add_dry_attach(text, whole, &is_skipped, err));
    else
        TRY(query_add_span(text, parser_rest(parser), err));
    if (is_skipped) {
        out->note = arena_printf(parser->arena, "would run %s, which writes files", out->command);
        return engine_check_syntax(session, text, err);
    }
    TRY(prepare_again(session, whole, err));
    if (parser_sees(&whole, "EXPLAIN"))
        return explain(session, whole, text, &out->rows, err);
    TRY(engine_start(session, text, &out->rows, &out->rows_changed, err));
    track_prepared(session, whole, text);
    return SINTER_OK;
}
