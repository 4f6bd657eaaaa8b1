// MySQL and MariaDB through the non-blocking calls of MariaDB Connector/C.
#include "catalog/database/mysql.h"

#include <errmsg.h>
#include <fcntl.h>
#include <mysqld_error.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#define SYMBOL(name) LOADED_SYMBOL(Mysql, name),

// The library runs each call, a TLS handshake too, on a stack of its own.
enum { CALL_STACK_BYTES = 1024 * 1024, MAX_VALUE_BYTES = 16 * 1024, KEEPALIVE_S = 30, USUAL_PORT = 3306 };

// Without a strict mode the server would cut a name short, and without autocommit a session would go on
// seeing the catalog as it first did.
static const char SET_UP_SESSION[] = "SET NAMES utf8mb4, sql_mode = 'STRICT_ALL_TABLES', autocommit = 1";

static Status mysql_client_load(Server *server, Error *err) {
    static const char *const FILES[] = {"libmariadb.so.3", NULL};
    static const LoadedSymbol SYMBOLS[] = {MYSQL_FUNCTIONS(SYMBOL)};
    server->client = ARENA_NEW(server->arena, Mysql, 1);
    return loader_open(&(LoadedLibrary){FILES, "libmariadb3", SYMBOLS, G_N_ELEMENTS(SYMBOLS)}, server->client,
                       err);
}

static void mysql_client_disconnect(Server *server) {
    Mysql *my = server->client;
    my->mysql_close(g_steal_pointer(&my->connection));
}

int mysql_client_await(Server *server, int wanted, Status *status, Error *err) {
    const Mysql *my = server->client;
    int socket = my->mysql_get_socket(my->connection);
    short events =
        (short)((wanted & MYSQL_WAIT_READ ? POLLIN : 0) | (wanted & MYSQL_WAIT_WRITE ? POLLOUT : 0));
    if (*status == SINTER_OK)
        *status = server_wait(server, socket, events, err);
    if (*status != SINTER_OK)
        shutdown(socket, SHUT_RDWR);
    return wanted & (MYSQL_WAIT_READ | MYSQL_WAIT_WRITE);
}

static MUST_USE Status fail_with(unsigned code, const char *message, Answer *answer, Error *err) {
    server_set_error(err, message);
    switch (code) {
    case ER_DUP_ENTRY: return SINTER_EXISTS;
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_COLUMNACCESS_DENIED_ERROR:
    case ER_OPTION_PREVENTS_STATEMENT:
    case ER_READ_ONLY_MODE:
    case ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION: return SINTER_UNSUPPORTED;
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_DATA_TOO_LONG:
    case ER_TRUNCATED_WRONG_VALUE_FOR_FIELD:
    case ER_CANT_AGGREGATE_2COLLATIONS:
    case ER_NO_SUCH_TABLE: return SINTER_IO;
    // Servers and proxies have many ways to say that they dropped a connection.
    default: answer->is_passing = true; return SINTER_IO;
    }
}

static MUST_USE Status run_plain(Server *server, const char *sql, Answer *answer, Error *err) {
    const Mysql *my = server->client;
    int failed;
    MYSQL_AWAIT(mysql_real_query, &failed, my->connection, sql, strlen(sql));
    if (failed)
        return fail_with(my->mysql_errno(my->connection), my->mysql_error(my->connection), answer, err);
    answer->changed = my->mysql_affected_rows(my->connection) > 0;
    return SINTER_OK;
}

// What an option file may add to, but not undo.
static void set_safeguards(const Server *server, const char *tls) {
    static const struct {
        const char *setting;
        enum mysql_option option;
    } TEXTS[] = {{"ssl_ca", MYSQL_OPT_SSL_CA},
                 {"ssl_capath", MYSQL_OPT_SSL_CAPATH},
                 {"ssl_cert", MYSQL_OPT_SSL_CERT},
                 {"ssl_key", MYSQL_OPT_SSL_KEY},
                 {"ssl_cipher", MYSQL_OPT_SSL_CIPHER}};
    const Mysql *my = server->client;
    my->mysql_options(my->connection, MYSQL_OPT_LOCAL_INFILE, &(unsigned){0});
    if (strcmp(tls, "disabled") == 0)
        return;
    my->mysql_options(my->connection, MYSQL_OPT_SSL_ENFORCE, &(my_bool){1});
    if (strcmp(tls, "verify") == 0)
        my->mysql_options(my->connection, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &(my_bool){1});
    for (size_t i = 0; i < G_N_ELEMENTS(TEXTS); i++) {
        const char *value = properties_get(server->settings, TEXTS[i].setting);
        if (value)
            my->mysql_options(my->connection, TEXTS[i].option, value);
    }
}

static void set_options(const Server *server, const char *tls) {
    const Mysql *my = server->client;
    const char *file = properties_get(server->settings, "read_default_file"),
               *group = properties_get(server->settings, "read_default_group");
    my->mysql_options(my->connection, MYSQL_OPT_NONBLOCK, &(size_t){CALL_STACK_BYTES});
    // It blocks during a TLS handshake all the same.
    my->mysql_options(my->connection, MYSQL_OPT_CONNECT_TIMEOUT,
                      &(unsigned){server->connect_timeout_ms / 1000});
    if (file)
        my->mysql_options(my->connection, MYSQL_READ_DEFAULT_FILE, file);
    my->mysql_options(my->connection, MYSQL_READ_DEFAULT_GROUP, group ?: "sinter"); // and so [client] too
    my->mysql_options(my->connection, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    my->mysql_options(my->connection, MYSQL_OPT_SSL_ENFORCE, &(my_bool){0});
    my->mysql_options(my->connection, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &(my_bool){0});
    set_safeguards(server, tls);
}

static MUST_USE Status sign_in(Server *server, const char *tls, Error *err) {
    const Mysql *my = server->client;
    Properties settings = server->settings;
    const char *socket = properties_get(settings, "unix_socket"), *port = properties_get(settings, "port");
    const char *host = socket ? "localhost" : properties_get(settings, "host");
    // To this library "localhost" is a socket file, but to Python's and Java's it is an address.
    if (host && !socket)
        my->mysql_options(my->connection, MYSQL_OPT_PROTOCOL, &(unsigned){MYSQL_PROTOCOL_TCP});
    unsigned number = port ? (unsigned)g_ascii_strtoull(port, NULL, 10) : host ? USUAL_PORT : 0;
    MYSQL *connected;
    int wanted =
        my->mysql_real_connect_start(&connected, my->connection, host, properties_get(settings, "user"),
                                     properties_get(settings, "password"), properties_get(settings, "dbname"),
                                     number, socket, CLIENT_REMEMBER_OPTIONS | CLIENT_FOUND_ROWS);
    // The library has just read the option files over our settings. Over TCP it is now waiting for the
    // connection, and has sent nothing.
    set_safeguards(server, tls);
    Status waited = SINTER_OK;
    while (wanted)
        wanted = my->mysql_real_connect_cont(&connected, my->connection,
                                             mysql_client_await(server, wanted, &waited, err));
    TRY(waited);
    if (connected)
        return SINTER_OK;
    server_set_error(err, my->mysql_error(my->connection));
    if (strstr(err->message, "using password: NO"))
        error_append(err, SERVER_PASSWORD_HINT "MYSQL_PWD or ~/.my.cnf", server->password_place);
    if (my->mysql_errno(my->connection) == CR_CONNECTION_ERROR)
        error_append(err, ". Check that the server is running, and the host and the port");
    return SINTER_IO;
}

static Status mysql_client_connect(Server *server, Error *err) {
    Mysql *my = server->client;
    const char *tls = properties_get(server->settings, "ssl_mode");
    my->connection = my->mysql_init(NULL);
    if (!my->connection)
        return FAIL(err, SINTER_NO_MEMORY, "out of memory");
    set_options(server, tls);
    TRY(sign_in(server, tls, err));
    // The library goes on without TLS when it has no certificate to verify.
    if (strcmp(tls, "required") == 0 && !my->mysql_get_ssl_cipher(my->connection))
        return FAIL(err, SINTER_IO, "the URL requires TLS, but the server does not offer it");
    // An option file may have asked for this, and a new session would lack our transaction and settings.
    my->mysql_options(my->connection, MYSQL_OPT_RECONNECT, &(my_bool){0});
    int socket = my->mysql_get_socket(my->connection);
    (void)setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    (void)setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){KEEPALIVE_S}, sizeof(int));
    const MYSQL *made = my->connection;
    if (!server->base.place)
        server->base.place =
            arena_printf(server->arena, "mysql://%s/%s",
                         made->unix_socket ? made->unix_socket
                                           : arena_printf(server->arena, "%s:%u", made->host, made->port),
                         made->db);
    return server->calls->run(server, &(Statement){SET_UP_SESSION}, &(Answer){0}, err);
}

// MySQL's marks have no numbers, so a parameter is bound once for each use.
static char *bind_marks(Arena *arena, const Statement *statement, MYSQL_BIND **out) {
    VEC(MYSQL_BIND) binds = {0};
    char *sql = arena_strdup(arena, statement->sql), *to = sql;
    for (char *from = sql; *from;) {
        if ((*to++ = *from++) != '?')
            continue;
        const char *value = statement->parameters[g_ascii_strtoull(from, &from, 10) - 1];
        VEC_PUSH(arena, &binds,
                 (MYSQL_BIND){.buffer_type = value ? MYSQL_TYPE_STRING : MYSQL_TYPE_NULL,
                              .buffer = (char *)value,
                              .buffer_length = value ? strlen(value) : 0});
    }
    *to = '\0';
    *out = binds.items;
    return sql;
}

static MUST_USE Status fetch_rows(const Mysql *my, Arena *scratch, MYSQL_STMT *prepared, Answer *answer,
                                  Error *err) {
    size_t width = my->mysql_stmt_field_count(prepared);
    MYSQL_BIND *columns = ARENA_NEW(scratch, MYSQL_BIND, width);
    for (size_t i = 0; i < width; i++)
        columns[i] = (MYSQL_BIND){.buffer_type = MYSQL_TYPE_STRING,
                                  .buffer = arena_alloc(scratch, MAX_VALUE_BYTES, 1),
                                  .buffer_length = MAX_VALUE_BYTES,
                                  .length = ARENA_NEW(scratch, unsigned long, 1),
                                  .is_null = ARENA_NEW(scratch, my_bool, 1)};
    int code = my->mysql_stmt_bind_result(prepared, columns) != 0;
    while (code == 0 && (code = my->mysql_stmt_fetch(prepared)) == 0) {
        Row row = ARENA_NEW(answer->arena, const char *, width);
        for (size_t i = 0; i < width; i++) {
            REQUIRE(*columns[i].is_null || *columns[i].length <= MAX_VALUE_BYTES,
                    "a value passes the limit of 16KB");
            row[i] = *columns[i].is_null
                         ? NULL
                         : arena_text(answer->arena, (Str){columns[i].buffer, *columns[i].length});
        }
        VEC_PUSH(answer->arena, answer->rows, row);
    }
    REQUIRE(code != MYSQL_DATA_TRUNCATED, "a value passes the limit of 16KB");
    return code == MYSQL_NO_DATA ? SINTER_OK : FAIL(err, SINTER_IO, "%s", my->mysql_stmt_error(prepared));
}

static MUST_USE Status run_prepared(Server *server, Arena *scratch, MYSQL_STMT *prepared,
                                    const Statement *statement, Answer *answer, Error *err) {
    const Mysql *my = server->client;
    MYSQL_BIND *parameters;
    const char *sql = bind_marks(scratch, statement, &parameters);
    int failed;
    MYSQL_AWAIT(mysql_stmt_prepare, &failed, prepared, sql, strlen(sql));
    failed = failed || (parameters && my->mysql_stmt_bind_param(prepared, parameters));
    if (!failed)
        MYSQL_AWAIT(mysql_stmt_execute, &failed, prepared);
    if (!failed && answer->rows)
        MYSQL_AWAIT(mysql_stmt_store_result, &failed, prepared);
    if (failed)
        return fail_with(my->mysql_stmt_errno(prepared), my->mysql_stmt_error(prepared), answer, err);
    answer->changed = my->mysql_stmt_affected_rows(prepared) > 0;
    return answer->rows ? fetch_rows(my, scratch, prepared, answer, err) : SINTER_OK;
}

// Under TLS the library's non-blocking calls count on this, yet its other calls undo it.
void mysql_client_unblock(const Mysql *my) {
    int socket = my->mysql_get_socket(my->connection);
    (void)fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK);
}

static Status mysql_client_run(Server *server, const Statement *statement, Answer *answer, Error *err) {
    const Mysql *my = server->client;
    mysql_client_unblock(my);
    // MySQL cannot prepare START TRANSACTION.
    if (!answer->rows && !strchr(statement->sql, '?'))
        return run_plain(server, statement->sql, answer, err);
    g_autoptr(Arena) scratch = arena_new();
    MYSQL_STMT *prepared = my->mysql_stmt_init(my->connection);
    if (!prepared)
        return FAIL(err, SINTER_NO_MEMORY, "out of memory");
    Status status = run_prepared(server, scratch, prepared, statement, answer, err);
    my->mysql_stmt_close(prepared); // it expects no answer
    return status;
}

const ServerClient CLIENT_OF_MYSQL = {"START TRANSACTION", NULL,
                                      mysql_client_load,   mysql_client_connect,
                                      mysql_client_run,    mysql_client_disconnect};
