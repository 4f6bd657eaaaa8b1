// PostgreSQL through libpq. Nothing is kept in the session, so a pooler may stand in between.
#include "catalog/database/postgres.h"

#include <poll.h>

#define SYMBOL(name) LOADED_SYMBOL(Postgres, name),

enum { TEXT_OID = 25 };

static Status postgres_load(Server *server, Error *err) {
    static const char *const FILES[] = {"libpq.so.5", NULL};
    static const LoadedSymbol SYMBOLS[] = {POSTGRES_FUNCTIONS(SYMBOL)};
    server->client = ARENA_NEW(server->arena, Postgres, 1);
    return loader_open(&(LoadedLibrary){FILES, "libpq5", SYMBOLS, G_N_ELEMENTS(SYMBOLS)}, server->client,
                       err);
}

static void postgres_disconnect(Server *server) {
    Postgres *pq = server->client;
    pq->PQfinish(g_steal_pointer(&pq->connection));
}

static MUST_USE Status fail_connection(const Postgres *pq, Error *err) {
    server_set_error(err, pq->PQerrorMessage(pq->connection));
    return SINTER_IO;
}

static void ignore_notice(G_GNUC_UNUSED void *user, G_GNUC_UNUSED const char *message) {
}

static PGconn *start_connecting(const Server *server, Properties settings) {
    const Postgres *pq = server->client;
    g_autoptr(Arena) scratch = arena_new();
    // A connection lies idle through a long compaction, and a firewall would forget it without a word.
    Property usual[] = {{"fallback_application_name", "sinter"}, {"keepalives_idle", "30"}};
    Properties all = properties_merge(scratch, (Properties){usual, G_N_ELEMENTS(usual)}, settings);
    properties_set(scratch, &all, "client_encoding", "UTF8");
    const char **keys = ARENA_NEW(scratch, const char *, all.count + 1);
    const char **values = ARENA_NEW(scratch, const char *, all.count + 1);
    for (size_t i = 0, count = 0; i < all.count; i++)
        if (all.items[i].value[0]) {
            keys[count] = all.items[i].key;
            values[count++] = all.items[i].value;
        }
    return pq->PQconnectStartParams(keys, values, 0);
}

static MUST_USE Status try_hosts(Server *server, Properties settings, bool *was_silent, Error *err) {
    Postgres *pq = server->client;
    pq->connection = start_connecting(server, settings);
    if (pq->PQstatus(pq->connection) == CONNECTION_BAD)
        return fail_connection(pq, err);
    pq->PQsetNoticeProcessor(pq->connection, ignore_notice, NULL);
    for (PostgresPollingStatusType state = PGRES_POLLING_WRITING; state != PGRES_POLLING_OK;) {
        short wanted = state == PGRES_POLLING_READING ? POLLIN : POLLOUT;
        Status waited = server_wait(server, pq->PQsocket(pq->connection), wanted, err);
        *was_silent = waited == SINTER_IO;
        TRY(waited);
        state = pq->PQconnectPoll(pq->connection);
        if (state != PGRES_POLLING_FAILED)
            continue;
        Status status = fail_connection(pq, err);
        if (pq->PQconnectionNeedsPassword(pq->connection))
            error_append(err, SERVER_PASSWORD_HINT "PGPASSWORD or ~/.pgpass", server->password_place);
        return status;
    }
    return SINTER_OK;
}

// Takes the host that is being tried out of the lists. False unless they have it, and another.
static bool strike_host(const Postgres *pq, Arena *arena, Properties *settings) {
    static const char *const LISTS[] = {"host", "hostaddr", "port"};
    g_auto(GStrv) hosts = g_strsplit(properties_get(*settings, "host") ?: "", ",", -1);
    g_auto(GStrv) ports = g_strsplit(properties_get(*settings, "port") ?: "", ",", -1);
    size_t count = g_strv_length(hosts), index = 0;
    for (; index < count; index++) {
        const char *port = g_strv_length(ports) == count ? ports[index] : "";
        if (g_strcmp0(hosts[index], pq->PQhost(pq->connection)) == 0 &&
            (!port[0] || g_strcmp0(port, pq->PQport(pq->connection)) == 0))
            break;
    }
    if (index == count || count == 1)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(LISTS); i++) {
        g_auto(GStrv) items = g_strsplit(properties_get(*settings, LISTS[i]) ?: "", ",", -1);
        if (g_strv_length(items) != count) // one port may stand for all
            continue;
        g_free(items[index]);
        memmove(items + index, items + index + 1, (count - index) * sizeof *items);
        g_autofree char *rest = g_strjoinv(",", items);
        properties_set(arena, settings, LISTS[i], rest);
    }
    return true;
}

// Only libpq's blocking calls give each host `connect_timeout`, and go on to the next.
static MUST_USE Status reach_a_host(Server *server, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    Properties settings = properties_merge(scratch, server->settings, (Properties){0});
    for (;;) {
        bool was_silent = false;
        Status status = try_hosts(server, settings, &was_silent, err);
        if (!was_silent || !strike_host(server->client, scratch, &settings))
            return status;
        postgres_disconnect(server);
        server->deadline_us = g_get_monotonic_time() + server->connect_timeout_ms * 1000;
    }
}

static Status postgres_connect(Server *server, Error *err) {
    Postgres *pq = server->client;
    TRY(reach_a_host(server, err));
    if (pq->PQsetnonblocking(pq->connection, 1) != 0)
        return fail_connection(pq, err);
    // All the hosts of a list, so that a failover does not make it another catalog.
    const char *host = properties_get(server->settings, "host"),
               *port = properties_get(server->settings, "port");
    if (!server->base.place)
        server->base.place =
            arena_printf(server->arena, "postgresql://%s:%s/%s", host ? host : pq->PQhost(pq->connection),
                         port ? port : pq->PQport(pq->connection), pq->PQdb(pq->connection));
    return SINTER_OK;
}

Status postgres_fail_lost(const Postgres *pq, Answer *answer, Error *err) {
    answer->is_passing = true;
    return fail_connection(pq, err);
}

// libpq may leave the end of a long TLS record inside OpenSSL, where no poll sees it. PostgreSQL's own
// records are short, but not those of every proxy. So it reads after each wait, ready or not.
Status postgres_await_input(Server *server, short events, Answer *answer, Error *err) {
    const Postgres *pq = server->client;
    TRY(server_wait_briefly(server, pq->PQsocket(pq->connection), events, &(bool){false}, err));
    return pq->PQconsumeInput(pq->connection) ? SINTER_OK : postgres_fail_lost(pq, answer, err);
}

Status postgres_await_result(Server *server, Answer *answer, PGresult **out, Error *err) {
    const Postgres *pq = server->client;
    for (;;) {
        int unsent = pq->PQflush(pq->connection);
        if (unsent < 0)
            return postgres_fail_lost(pq, answer, err);
        if (!pq->PQisBusy(pq->connection))
            break;
        TRY(postgres_await_input(server, unsent ? POLLIN | POLLOUT : POLLIN, answer, err));
    }
    *out = pq->PQgetResult(pq->connection);
    return SINTER_OK;
}

Status postgres_fail_statement(const Postgres *pq, const PGresult *result, Answer *answer, Error *err) {
    const char *state = pq->PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = pq->PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    server_set_error(err, message ? message : pq->PQresultErrorMessage(result));
    // Connection exceptions, transactions rolled back, and a session that the server ended.
    answer->is_passing = !state || g_str_has_prefix(state, "08") || g_str_has_prefix(state, "40") ||
                         g_str_has_prefix(state, "57P");
    if (g_strcmp0(state, "23505") == 0) // unique_violation
        return SINTER_EXISTS;
    // insufficient_privilege, read_only_sql_transaction
    return g_strcmp0(state, "42501") == 0 || g_strcmp0(state, "25006") == 0 ? SINTER_UNSUPPORTED : SINTER_IO;
}

static MUST_USE Status take_result(const Postgres *pq, PGresult *result, Answer *answer, Error *err) {
    ExecStatusType status = pq->PQresultStatus(result);
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK)
        return postgres_fail_statement(pq, result, answer, err);
    answer->changed = g_ascii_strtoll(pq->PQcmdTuples(result), NULL, 10) > 0;
    int width = pq->PQnfields(result);
    for (int i = 0; answer->rows && i < pq->PQntuples(result); i++) {
        Row row = ARENA_NEW(answer->arena, const char *, (size_t)width);
        for (int j = 0; j < width; j++)
            row[j] = pq->PQgetisnull(result, i, j)
                         ? NULL
                         : arena_strdup(answer->arena, pq->PQgetvalue(result, i, j));
        VEC_PUSH(answer->arena, answer->rows, row);
    }
    return SINTER_OK;
}

static Status postgres_run(Server *server, const Statement *statement, Answer *answer, Error *err) {
    const Postgres *pq = server->client;
    g_autofree char *sql = g_strdup(statement->sql);
    int count = 0;
    for (char *mark = sql; (mark = strchr(mark, '?'));) {
        *mark = '$';
        count = MAX(count, (int)g_ascii_strtoll(mark + 1, NULL, 10));
    }
    Oid types[STATEMENT_MAX_PARAMETERS];
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        types[i] = TEXT_OID;
    if (!pq->PQsendQueryParams(pq->connection, sql, count, types, statement->parameters, NULL, NULL, 0))
        return postgres_fail_lost(pq, answer, err);
    for (Status status = SINTER_OK;;) {
        PGresult *result = NULL;
        TRY(postgres_await_result(server, answer, &result, err));
        if (!result)
            return status;
        status = status == SINTER_OK ? take_result(pq, result, answer, err) : status;
        pq->PQclear(result);
    }
}

// A crash could otherwise take back an expiry whose files are gone. It lasts for one transaction, since a
// pool may give the session to others.
static const char HARDEN[] = "SELECT set_config('synchronous_commit', 'local', true) "
                             "WHERE current_setting('synchronous_commit') = 'off'";

// At a stricter level, losing a race would be an error rather than an update of no rows.
const ServerClient CLIENT_OF_POSTGRES = {"BEGIN ISOLATION LEVEL READ COMMITTED",
                                         HARDEN,
                                         postgres_load,
                                         postgres_connect,
                                         postgres_run,
                                         postgres_disconnect};
