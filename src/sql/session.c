#include "sql/session.h"

#include "base/budget_room.h"
#include "sql/engine/engine.h"
#include "sql/engine/pitfalls.h"
#include "sql/statements.h"

typedef struct {
    const char *words;
    SqlHandler run;
} Route;

// DuckDB would take these, and a ROLLBACK would then seem to undo commits that stand.
static Status refuse_transaction(G_GNUC_UNUSED SqlSession *session, Parser *parser,
                                 G_GNUC_UNUSED SqlResult *out, Error *err) {
    return BLAME(parser, parser_peek(parser, 0).start, SINTER_UNSUPPORTED,
                 "there are no transactions of several statements: each statement is one commit of its own. "
                 "`sinter rollback` returns a table to an earlier snapshot");
}

static Status refresh(G_GNUC_UNUSED SqlSession *session, Parser *parser, SqlResult *out, Error *err) {
    TRY(parser_expect(parser, "REFRESH TABLE", err));
    TRY(parser_path(parser, "a table's name", &(SqlName){0}, err));
    out->note = "every statement reads its tables anew, so there is nothing to refresh";
    return parser_expect_end(parser, err);
}

// The first that fits. All other statements are DuckDB's.
static const Route ROUTES[] = {
    {"CREATE EXTERNAL", sql_create_external},
    {"CREATE", sql_create},
    {"REPLACE TABLE", sql_create},
    {"ALTER TABLE", sql_alter_table},
    {"COMMENT ON", sql_comment},
    {"DROP", sql_drop},
    {"MSCK", sql_repair},
    {"REFRESH TABLE", refresh},
    {"SHOW", sql_show},
    {"DESC", sql_describe},
    {"DESCRIBE", sql_describe},
    {"USE", sql_use},
    {"SET", sql_set},
    {"RESET", sql_set},
    {"CALL", sql_call},
    {"INSERT", sql_change},
    {"DELETE", sql_change},
    {"UPDATE", sql_change},
    {"MERGE", sql_change},
    {"TRUNCATE", sql_change},
    {"WITH", sql_change},
    {"FROM", sql_change},
    {"EXPLAIN", sql_change},
    {"PREPARE", sql_change},
    {"COPY", sql_change},
    {"BEGIN", refuse_transaction},
    {"START", refuse_transaction},
    {"COMMIT", refuse_transaction},
    {"END", refuse_transaction},
    {"ROLLBACK", refuse_transaction},
    {"ABORT", refuse_transaction},
};

SqlSession *sql_session_new(SqlHost host) {
    Arena *arena = arena_new();
    SqlSession *session = ARENA_NEW(arena, SqlSession, 1);
    *session = (SqlSession){host, host.context, .space = SQL_DEFAULT_NAMESPACE, .arena = arena,
                            .statement_arena = arena_new()};
    return session;
}

void sql_session_free(SqlSession *session) {
    if (!session)
        return;
    arena_free(session->statement_arena);
    engine_free(session->engine);
    catalog_free(session->catalog);
    arena_free(session->arena);
}

static void release_rows(void *rows) {
    row_stream_free(rows);
}

void sql_end_statement(SqlSession *session) {
    arena_reset(session->statement_arena);
}

// The array of tokens doubles as it grows, in an arena that keeps each earlier copy.
static MUST_USE Status check_room_for_tokens(SqlSession *session, const char *at, Error *err) {
    size_t count = 0;
    for (Token token = sql_token_scan(at);
         token.kind != TOKEN_END && token.kind != TOKEN_UNCLOSED && !(count && token_is(token, ";"));
         token = sql_token_scan(token.end))
        count += !token_is(token, ";");
    size_t size_bytes = (sizeof(Token) * 2) << g_bit_storage(count);
    TRY(budget_check_room(session->context->budget, size_bytes, err), "a statement of %zu words and marks",
        count);
    return SINTER_OK;
}

Status sql_run_next(SqlSession *session, const Script *script, const char **at, SqlResult *out, Error *err) {
    Arena *arena = session->statement_arena;
    sql_end_statement(session);
    *out = (SqlResult){.rows_changed = COUNT_UNKNOWN, .snapshot_id = NO_SNAPSHOT};
    Parser *parser = ARENA_NEW(arena, Parser, 1);
    TRY(check_room_for_tokens(session, *at, err));
    TRY(parser_start(arena, script, at, parser, err));
    if (parser_is_done(parser))
        return SINTER_OK;
    TRY(context_check(session->context, err));
    SqlHandler run = sql_query;
    for (size_t i = 0; run == sql_query && i < G_N_ELEMENTS(ROUTES); i++)
        if (parser_sees(parser, ROUTES[i].words))
            run = ROUTES[i].run;
    if (run != sql_set)
        pitfalls_warn(session, parser);
    Status status = run(session, parser, out, err);
    out->command =
        out->command
            ?: arena_defer(arena, g_ascii_strup(sql_token_text(arena, parser->tokens[0]), -1), g_free);
    if (out->rows)
        arena_defer(arena, out->rows, release_rows);
    return status;
}

Status sql_catalog(SqlSession *session, bool create, Catalog **out, Error *err) {
    CatalogOptions options = *session->host.catalog;
    options.create = create;
    if (!session->catalog)
        TRY(catalog_open(session->context, &options, &session->catalog, err));
    *out = session->catalog;
    return SINTER_OK;
}

Status sql_engine(SqlSession *session, Engine **out, Error *err) {
    if (!session->engine)
        TRY(engine_open(session, &session->engine, err));
    *out = session->engine;
    return SINTER_OK;
}
