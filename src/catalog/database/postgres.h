// catalog/database/postgres.h: the `client` of a server that is PostgreSQL.
#pragma once
#include "base/loader.h"
#include "catalog/database/server.h"

#include <libpq-fe.h>

// clang-format off
#define POSTGRES_FUNCTIONS(X)                                                                                \
    X(PQconnectStartParams) X(PQconnectPoll) X(PQconnectionNeedsPassword) X(PQstatus) X(PQsocket) X(PQhost)  \
    X(PQport) X(PQdb) X(PQerrorMessage) X(PQsetNoticeProcessor) X(PQsetnonblocking) X(PQfinish)              \
    X(PQsendQueryParams) X(PQflush) X(PQconsumeInput) X(PQisBusy) X(PQgetResult) X(PQresultStatus)           \
    X(PQresultErrorField) X(PQresultErrorMessage) X(PQcmdTuples) X(PQntuples) X(PQnfields) X(PQgetisnull)    \
    X(PQgetvalue) X(PQclear) X(PQfname) X(PQgetCopyData) X(PQputCopyData) X(PQputCopyEnd) X(PQfreemem)
// clang-format on

typedef struct {
    POSTGRES_FUNCTIONS(LOADED_MEMBER)
    PGconn *connection; // which does not block
} Postgres;

// Waits a little for poll's `events`, and then reads what has come, which may be nothing.
MUST_USE Status postgres_await_input(Server *server, short events, Answer *answer, Error *err);
// Sends what is waiting to be sent, and gives the next result, or NULL after the last.
MUST_USE Status postgres_await_result(Server *server, Answer *answer, PGresult **out, Error *err);
// Each sets the message and `answer->is_passing`.
MUST_USE Status postgres_fail_lost(const Postgres *pq, Answer *answer, Error *err);
MUST_USE Status postgres_fail_statement(const Postgres *pq, const PGresult *result, Answer *answer,
                                        Error *err);
