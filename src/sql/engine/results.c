#include "base/display.h"
#include "sql/engine/private.h"
#include "sql/engine/result_columns.h"

enum {
    BATCH_ROWS = 64 * 1024,
    BATCH_BYTES = 4 * 1024 * 1024,
    BATCH_SHARE_OF_MEMORY = 32,
    BATCH_WAIT_US = 200 * 1000, // after which the rows of a slow query are handed on as they are
};
enum { PARSER_BYTES_PER_WORD = 6 * 1024, OPERATORS_PER_WORD = 6, LEAST_PARSER_BYTES = 256 * 1024 * 1024 };
enum { GIVES_ROWS = 0, GIVES_COUNT = 1 };

// A call into DuckDB that may take long, or fail because of `text`.
#define RUN(engine, text, function, ...)                                                                     \
    ({                                                                                                       \
        DbError *error_ = NULL;                                                                              \
        watchdog_start((engine)->watchdog);                                                                  \
        DbCode code_ = function(__VA_ARGS__, &error_);                                                       \
        watchdog_stop((engine)->watchdog);                                                                   \
        engine_failure((engine), (text), code_, &error_, err);                                               \
    })

typedef struct {
    RowStream stream;
    Engine *engine;
    const QueryText *text;
    DbResult *result; // NULL after the last chunk
    DbChunk *ahead;   // that was fetched to learn the schema
    ResultColumns *columns;
} Results;

// DuckDB's parser takes its memory outside every limit.
static MUST_USE Status check_size(Engine *engine, const GString *sql, Error *err) {
    size_t limit_bytes = MAX(budget_limit_bytes(engine->session->context->budget), LEAST_PARSER_BYTES);
    size_t most = limit_bytes / PARSER_BYTES_PER_WORD, count = 0, operators = 0;
    if (sql->len <= most)
        return SINTER_OK;
    for (Token token = sql_token_scan(sql->str); token.kind != TOKEN_END; token = sql_token_scan(token.end)) {
        count += token.kind != TOKEN_MARK;
        operators += token.kind == TOKEN_MARK && !strchr(",()", *token.start);
    }
    count += operators / OPERATORS_PER_WORD;
    if (count <= most)
        return SINTER_OK;
    return FAIL(err, SINTER_NO_MEMORY,
                "the statement has too many values: DuckDB would need about %s to parse it. Split it, raise "
                "--memory, or load the rows from a file: INSERT INTO t FROM 'rows.csv'",
                display_size(engine->session->statement_arena, (int64_t)(count * PARSER_BYTES_PER_WORD)));
}

static MUST_USE Status parse(Engine *engine, const QueryText *text, DbStatement **out, Error *err) {
    TRY(context_check(engine->session->context, err));
    TRY(check_size(engine, text->text.sql, err));
    engine->failure.status = SINTER_OK;
    engine->may_only_count = lookup_may_only_count(text->text.sql->str);
    g_autoptr(DbStatements) statements = NULL;
    // Without the semicolon, DuckDB blames the last token of a statement that ends too soon.
    g_autofree char *sql = g_strconcat(text->text.sql->str, " ;", NULL);
    TRY(RUN(engine, text, db_parse_sql, engine->connection, sql, &statements));
    TRY(RUN(engine, text, db.statement_iterator_next, statements, out));
    g_autoptr(DbStatement) second = NULL;
    TRY(RUN(engine, text, db.statement_iterator_next, statements, &second));
    if (!*out || second)
        return FAIL(err, SINTER_INVALID, "DuckDB does not read this as one statement. Check its quotes");
    return SINTER_OK;
}

static MUST_USE Status fetch(Results *self, DbChunk **out, Error *err) {
    *out = g_steal_pointer(&self->ahead);
    if (*out || !self->result)
        return SINTER_OK;
    return RUN(self->engine, self->text, db.result_fetch_chunk, self->result, out);
}

static MUST_USE Status next_batch(RowStream *stream, ArrowArray *out, Error *err) {
    Results *self = (Results *)stream;
    Context *context = self->engine->session->context;
    size_t most_bytes = MIN(BATCH_BYTES, budget_limit_bytes(context->budget) / BATCH_SHARE_OF_MEMORY),
           rows = 0;
    int64_t deadline_us = g_get_monotonic_time() + BATCH_WAIT_US;
    *out = (ArrowArray){0};
    TRY(context_check(context, err));
    while (!rows || (rows < BATCH_ROWS && result_columns_size_bytes(self->columns) < most_bytes &&
                     g_get_monotonic_time() < deadline_us)) {
        g_autoptr(DbChunk) chunk = NULL;
        TRY(fetch(self, &chunk, err));
        if (!chunk) {
            db.result_destroy(&self->result); // which frees the connection for the next query
            break;
        }
        TRY(result_columns_add(self->columns, chunk, err));
        rows = result_columns_rows(self->columns);
    }
    if (rows)
        result_columns_take(self->columns, out);
    return SINTER_OK;
}

static void free_results(RowStream *stream) {
    Results *self = (Results *)stream;
    result_columns_free(self->columns);
    db.data_chunk_destroy(&self->ahead);
    if (self->result) // or its end waits for the tasks that are under way, however long they take
        db.connection_interrupt(self->engine->connection, NULL);
    db.result_destroy(&self->result);
    g_free(self);
}

// The columns of a PIVOT are known only once it has begun to run.
static MUST_USE Status learn_columns(Results *self, Error *err) {
    g_autoptr(DbSchema) schema = NULL;
    if (db.result_get_schema(self->result, &schema, NULL) != DB_OK) {
        TRY(RUN(self->engine, self->text, db.result_fetch_chunk, self->result, &self->ahead));
        TRY(RUN(self->engine, self->text, db.result_get_schema, self->result, &schema));
    }
    return result_columns_new(self->engine->factory, schema, &self->columns, &self->stream.schema, err);
}

static MUST_USE Status start(SqlSession *session, const QueryText *text, RowStream **out, Error *err) {
    Engine *engine;
    TRY(sql_engine(session, &engine, err));
    g_autoptr(DbStatement) statement = NULL;
    TRY(parse(engine, text, &statement, err));
    Results *self = g_new(Results, 1);
    *self = (Results){{.next = next_batch, .free = free_results}, engine, text};
    g_autoptr(RowStream) stream = &self->stream;
    TRY(RUN(engine, text, db.statement_execute, engine->connection, statement, NULL, NULL, 0, &self->result));
    TRY(learn_columns(self, err));
    *out = g_steal_pointer(&stream);
    return SINTER_OK;
}

Status engine_start(SqlSession *session, const QueryText *text, RowStream **out, int64_t *rows_changed,
                    Error *err) {
    g_autoptr(RowStream) stream = NULL;
    TRY(start(session, text, &stream, err));
    Results *self = (Results *)stream;
    int gives = GIVES_ROWS;
    TRY(DB(db.result_get_result_type, self->result, &gives));
    *out = gives == GIVES_ROWS ? g_steal_pointer(&stream) : NULL;
    if (*out)
        return SINTER_OK;
    bool is_counted = gives == GIVES_COUNT && !self->ahead;
    uint64_t count = 0;
    TRY(RUN(self->engine, text, db.result_drain, self->result, &count));
    db.result_destroy(&self->result);
    *rows_changed = is_counted ? (int64_t)count : COUNT_UNKNOWN;
    return SINTER_OK;
}

Status engine_execute(SqlSession *session, const QueryText *text, Error *err) {
    g_autoptr(RowStream) rows = NULL;
    int64_t rows_changed;
    return engine_start(session, text, &rows, &rows_changed, err);
}

Status engine_query(SqlSession *session, const QueryText *text, RowStream **out, Error *err) {
    return start(session, text, out, err);
}

Status engine_describe(SqlSession *session, const QueryText *text, ArrowSchema *out, Error *err) {
    Engine *engine;
    TRY(sql_engine(session, &engine, err));
    g_autoptr(DbStatement) statement = NULL;
    TRY(parse(engine, text, &statement, err));
    g_autoptr(DbSchema) schema = NULL;
    watchdog_start(engine->watchdog);
    DbCode code = db.statement_bind(engine->connection, statement, &schema, NULL, NULL);
    watchdog_stop(engine->watchdog);
    if (code == DB_OK) {
        g_autoptr(ResultColumns) columns = NULL;
        return result_columns_new(engine->factory, schema, &columns, out, err);
    }
    // Starting it gives the columns of a PIVOT, or else the same error with its position.
    g_autoptr(RowStream) stream = NULL;
    TRY(start(session, text, &stream, err));
    arrow_schema_copy(&stream->schema, out);
    return SINTER_OK;
}

Status engine_texts(SqlSession *session, const QueryText *text, GPtrArray *out, Error *err) {
    g_autoptr(RowStream) stream = NULL;
    TRY(start(session, text, &stream, err));
    int64_t last = stream->schema.n_children - 1;
    if (last < 0 || strcmp(stream->schema.children[last]->format, "u") != 0)
        return FAIL(err, SINTER_UNSUPPORTED, "DuckDB answers with something other than text");
    for (;;) {
        g_auto(ArrowArray) batch = {0};
        TRY(next_batch(stream, &batch, err));
        if (!batch.release)
            return SINTER_OK;
        const void *const *buffers = batch.children[last]->buffers;
        const uint8_t *validity = buffers[0];
        const int32_t *offsets = buffers[1];
        for (int64_t i = 0; i < batch.length; i++)
            g_ptr_array_add(
                out, validity && !(validity[i / 8] >> (i % 8) & 1)
                         ? NULL
                         : g_strndup((const char *)buffers[2] + offsets[i], offsets[i + 1] - offsets[i]));
    }
}

// Binding a query finds views too, and follows DuckDB's own rules for names.
bool engine_has_table(SqlSession *session, SqlName name) {
    Engine *engine = session->engine;
    if (!engine)
        return false;
    QueryText *text = query_text_new(session, NULL);
    for (size_t i = 0; i < name.parts.count; i++) {
        query_add(text, "%s", i ? "." : "FROM ");
        query_add_name(text, name.parts.items[i]);
    }
    Error ignored;
    g_autoptr(DbStatement) statement = NULL;
    if (parse(engine, text, &statement, &ignored) != SINTER_OK)
        return false;
    g_autoptr(DbSchema) schema = NULL;
    engine->probe = &name;
    engine->lacks_probe = false;
    DbCode code = db.statement_bind(engine->connection, statement, &schema, NULL, NULL);
    // An interruption of an earlier query lingers until another is run.
    if (code == DB_INTERRUPTED && engine_run(engine, "SELECT 1", &ignored) == SINTER_OK)
        db.statement_bind(engine->connection, statement, &schema, NULL, NULL);
    engine->probe = NULL;
    // DuckDB's own go by main.t, temp.t and memory.t too, and a catalog may have such namespaces.
    Relation *hidden;
    if (!engine->lacks_probe && name.parts.count > 1 &&
        relation_find(session, name, (Travel){0}, &hidden, &ignored) == SINTER_OK)
        context_warn(session->context,
                     "%s here is DuckDB's table or view of that name, which hides the Iceberg table until it "
                     "is dropped",
                     hidden->label);
    return !engine->lacks_probe;
}

Status engine_check_syntax(SqlSession *session, const QueryText *text, Error *err) {
    Engine *engine;
    TRY(sql_engine(session, &engine, err));
    g_autoptr(DbStatement) statement = NULL;
    return parse(engine, text, &statement, err);
}
