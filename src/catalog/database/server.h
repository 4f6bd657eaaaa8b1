// catalog/database/server.h: what a client library supplies, and what it is given, for database_connect.
#pragma once
#include "catalog/database/driver.h"
#include "catalog/database/url.h"

typedef struct Server Server;

// What a statement gave.
typedef struct {
    Arena *arena;
    Rows *rows; // appended to; NULL if none are expected
    bool changed;
    bool is_passing; // it failed as a deadlock's victim, or with its connection
} Answer;

// Messages say only what went wrong: the caller adds where.
typedef struct {
    const char *begin;  // starts a transaction
    const char *harden; // has that reach the disk before it is acknowledged; or NULL
    // Loads the library, and sets the server's `client`.
    Status (*load)(Server *server, Error *err);
    // The first time, it also sets the database's place.
    Status (*connect)(Server *server, Error *err);
    Status (*run)(Server *server, const Statement *statement, Answer *answer, Error *err);
    // At any time and without waiting. The server takes back an open transaction.
    void (*disconnect)(Server *server);
} ServerClient;

struct Server {
    Database base;
    Arena *arena;
    Properties settings;
    void *client;
    const ServerClient *calls;
    const char *password_place; // besides the URL and the client library's own
    int64_t timeout_ms, connect_timeout_ms;
    int64_t deadline_us; // of the call under way, by the monotonic clock
    // The rest is private.
    int64_t limit_ms;
    bool is_connected, was_given_up, ignores_cancel;
};

extern const ServerClient CLIENT_OF_POSTGRES, CLIENT_OF_MYSQL;

#define SERVER_PASSWORD_HINT ". Give it in the URL, in %s, or in "

// As database_connect, for a server that messages call `what`, such as "the source".
MUST_USE Status server_connect(Context *context, Arena *arena, const char *what, const char *password_place,
                               const char *url, Properties properties, Server **out, Error *err);
// Waits until the socket has one of poll's `events`. Fails if the run is cancelled or the call under way has
// taken too long.
MUST_USE Status server_wait(Server *server, int socket, short events, Error *err);
// The same, but for a fraction of a second at most.
MUST_USE Status server_wait_briefly(Server *server, int socket, short events, bool *is_ready, Error *err);
// A client library's message, which may run over several lines, as one.
void server_set_error(Error *err, const char *message);
