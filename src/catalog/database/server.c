// Time limits, transactions and reconnecting, for every client library.
#include "catalog/database/server.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>

enum { TIMEOUT_S = 60, CONNECT_TIMEOUT_S = 10, MAX_TIMEOUT_S = 86400, POLL_STEP_MS = 100 };
enum { ATTEMPTS = 4, FIRST_PAUSE_MS = 50, LONGEST_PAUSE_MS = 2000 };

void server_set_error(Error *err, const char *message) {
    g_autoptr(GString) line = g_string_new(NULL);
    for (const char *at = message; *at; at++)
        if (!g_ascii_isspace(*at))
            g_string_append_c(line, *at);
        else if (at[1] && !g_ascii_isspace(at[1]))
            g_string_append(
                line, at[0] != ' ' && line->len && g_ascii_isalnum(line->str[line->len - 1]) ? ". " : " ");
    error_set(err, "%s", line->str);
}

Status server_wait_briefly(Server *server, int socket, short events, bool *is_ready, Error *err) {
    int count = poll(&(struct pollfd){socket, events}, 1, POLL_STEP_MS);
    *is_ready = count > 0;
    if (count > 0)
        return SINTER_OK;
    if (count < 0 && errno != EINTR)
        return FAIL(err, SINTER_IO, "%s", g_strerror(errno));
    if (!server->ignores_cancel)
        TRY(context_check(server->base.context, err), "waiting for an answer");
    if (g_get_monotonic_time() > server->deadline_us)
        return FAIL(err, SINTER_IO, "no answer in %" PRId64 " s. %s", server->limit_ms / 1000,
                    server->is_connected
                        ? "Another session may hold a lock; sql.timeout-seconds sets the wait"
                        : "Check the host and the port");
    return SINTER_OK;
}

Status server_wait(Server *server, int socket, short events, Error *err) {
    for (bool is_ready = false; !is_ready;)
        TRY(server_wait_briefly(server, socket, events, &is_ready, err));
    return SINTER_OK;
}

static void start_call(Server *server, int64_t limit_ms) {
    context_sleep_ms(server->base.context, context_book_request_us(server->base.context) / 1000);
    context_count_traffic(server->base.context, (Traffic){.requests = 1});
    server->limit_ms = limit_ms;
    server->deadline_us = g_get_monotonic_time() + limit_ms * 1000;
}

static void disconnect(void *data) {
    Server *server = data;
    server->calls->disconnect(server);
    server->is_connected = false;
}

static MUST_USE Status connect_once(Server *server, Error *err) {
    start_call(server, server->connect_timeout_ms);
    Status status = server->calls->connect(server, err);
    server->is_connected = true;
    if (status != SINTER_OK)
        disconnect(server);
    TRY(status, "connecting to %s", server->base.label);
    return SINTER_OK;
}

// A server that has answered before is given time to restart or fail over, but not again for every call.
static MUST_USE Status reconnect(Server *server, Error *err) {
    int64_t end_us = g_get_monotonic_time() + (server->was_given_up ? 0 : server->timeout_ms * 1000);
    for (int64_t pause_ms = FIRST_PAUSE_MS;; pause_ms = MIN(2 * pause_ms, LONGEST_PAUSE_MS)) {
        Status status = connect_once(server, err);
        server->was_given_up = status == SINTER_IO;
        if (status != SINTER_IO || g_get_monotonic_time() >= end_us)
            return status;
        context_sleep_ms(server->base.context, pause_ms);
        TRY(context_check(server->base.context, err), "connecting to %s again", server->base.label);
    }
}

// A failure ends the connection, which is the one sure way to take back a transaction, unless the server only
// refused a statement that stands alone.
static MUST_USE Status run(Server *server, const Statement *statement, Answer *answer, Error *err) {
    start_call(server, server->timeout_ms);
    Status status = server->calls->run(server, statement, answer, err);
    if (status != SINTER_OK && !(status == SINTER_UNSUPPORTED && answer->rows))
        disconnect(server);
    TRY(status, "%s", server->base.label);
    return SINTER_OK;
}

static MUST_USE Status run_alone(Server *server, const Statement *statement, Answer answer, Error *err) {
    size_t first_row = answer.rows ? answer.rows->count : 0;
    for (int attempt = 1;; attempt++) {
        if (!server->is_connected)
            TRY(reconnect(server, err));
        answer.is_passing = false;
        Status status = run(server, statement, &answer, err);
        if (status == SINTER_OK || !answer.is_passing || attempt == ATTEMPTS)
            return status;
        if (answer.rows)
            answer.rows->count = first_row;
    }
}

static Status query(Database *self, Arena *arena, const Statement *statement, Rows *out, Error *err) {
    return run_alone((Server *)self, statement, (Answer){arena, out}, err);
}

static Status script(Database *self, const char *sql, Error *err) {
    return run_alone((Server *)self, &(Statement){sql}, (Answer){0}, err);
}

// Nothing counts until COMMIT is sent, so whatever fails here has surely not happened.
static MUST_USE Status stage(Server *server, const Statement *statements, size_t count, Answer *answer,
                             Error *err) {
    TRY(script(&server->base, server->calls->begin, err));
    if (server->calls->harden)
        TRY(run(server, &(Statement){server->calls->harden}, answer, err));
    for (size_t i = 0; i < count; i++) {
        TRY(run(server, &statements[i], answer, err));
        if (statements[i].must_change && !answer->changed)
            break;
    }
    return SINTER_OK;
}

static Status change(Database *self, const Statement *statements, size_t count, bool *changed, Error *err) {
    Server *server = (Server *)self;
    Answer answer;
    Status status;
    int attempt = 0;
    do {
        answer = (Answer){0};
        status = stage(server, statements, count, &answer, err);
    } while (status != SINTER_OK && answer.is_passing && ++attempt < ATTEMPTS);
    TRY(status);
    *changed = answer.changed;
    server->ignores_cancel = *changed;
    status = run(server, &(Statement){*changed ? "COMMIT" : "ROLLBACK"}, &answer, err);
    server->ignores_cancel = false;
    return status != SINTER_OK && *changed ? SINTER_COMMIT_UNKNOWN : SINTER_OK;
}

static const DatabaseDriver SERVER_DRIVER = {.query = query, .change = change, .script = script};

// Zero, which is "for ever" to some clients, leaves the default.
static MUST_USE Status read_timeout(Properties properties, const char *key, int64_t *value_ms, Error *err) {
    const char *text = properties_get(properties, key);
    guint64 seconds = 0;
    if (text && !g_ascii_string_to_unsigned(text, 10, 0, MAX_TIMEOUT_S, &seconds, NULL))
        return FAIL(err, SINTER_INVALID, "%s must be a whole number of seconds, up to %d", key,
                    MAX_TIMEOUT_S);
    *value_ms = seconds ? (int64_t)seconds * 1000 : *value_ms;
    return SINTER_OK;
}

Status server_connect(Context *context, Arena *arena, const char *what, const char *password_place,
                      const char *url, Properties properties, Server **out, Error *err) {
    DatabaseUrl parsed;
    TRY(database_url_parse(arena, url, properties, &parsed, err), "%s", what);
    Server *server = ARENA_NEW(arena, Server, 1);
    *server = (Server){
        .base = {&SERVER_DRIVER, parsed.kind, context,
                 .label = arena_printf(arena, "%s %s", what, parsed.shown)},
        .password_place = password_place,
        .arena = arena,
        .settings = parsed.settings,
        .calls = parsed.kind == DATABASE_POSTGRES ? &CLIENT_OF_POSTGRES : &CLIENT_OF_MYSQL,
        .timeout_ms = TIMEOUT_S * 1000LL,
        .connect_timeout_ms = CONNECT_TIMEOUT_S * 1000LL,
    };
    TRY(read_timeout(properties, "sql.timeout-seconds", &server->timeout_ms, err));
    TRY(read_timeout(parsed.settings, "connect_timeout", &server->connect_timeout_ms, err));
    TRY(server->calls->load(server, err), "%s", server->base.label);
    arena_defer(arena, server, disconnect);
    TRY(connect_once(server, err));
    *out = server;
    return SINTER_OK;
}

Status database_connect(Context *context, Arena *arena, const char *url, Properties properties,
                        Database **out, Error *err) {
    Server *server;
    TRY(server_connect(context, arena, "the catalog", "the property jdbc.password", url, properties, &server,
                       err));
    *out = &server->base;
    return SINTER_OK;
}
