// Any database through unixODBC. Text goes both ways as UTF-16, which does not depend on the locale. Calls
// block, so a cancellation or a deadline is seen only between them.
#include "archive/db/dialect.h"
#include "archive/db/odbc.h"
#include "archive/place.h"
#include "archive/value_text.h"

enum { LOGIN_TIMEOUT_S = 10, PIECE_BYTES = 16 * 1024, SHORT_VALUE_BYTES = 2000, NAME_MAX_UNITS = 512 };

SQLWCHAR *odbc_text(Arena *arena, const char *text) {
    return text ? arena_defer(arena, g_utf8_to_utf16(text, -1, NULL, NULL, NULL) ?: g_new0(gunichar2, 1),
                              g_free)
                : NULL;
}

const char *odbc_info(const Link *link, Arena *arena, SQLUSMALLINT what) {
    const Odbc *odbc = link->connection;
    char *text = ARENA_NEW(arena, char, NAME_MAX_UNITS + 1);
    (void)odbc->SQLGetInfo(odbc->connection, what, text, NAME_MAX_UNITS, NULL);
    return text;
}

static Status status_of(Link *link, const char *state, SQLINTEGER code) {
    enum {
        ORACLE_UNIQUE = 1,
        ORACLE_BUSY = 54,
        ORACLE_DEADLOCK = 60,
        ORACLE_DENIED = 1031,
        ORACLE_WAITED = 30006
    };
    if (link->product && (link_is(link, PRODUCT_MARIADB) || link_is(link, PRODUCT_MYSQL)))
        return mysql_wire_status(link, (unsigned)code, state);
    code = link->product && link_is(link, PRODUCT_ORACLE) ? code : 0;
    link->was_denied = strcmp(state, "42501") == 0 || code == ORACLE_DENIED;
    if (strcmp(state, "23505") == 0 || code == ORACLE_UNIQUE)
        return SINTER_EXISTS;
    bool may_pass = g_str_has_prefix(state, "08") || g_str_has_prefix(state, "40") ||
                    g_str_has_prefix(state, "HYT") || g_str_has_prefix(state, "57P") ||
                    strcmp(state, "55P03") == 0 || code == ORACLE_BUSY || code == ORACLE_DEADLOCK ||
                    code == ORACLE_WAITED;
    return may_pass ? SINTER_IO : SINTER_UNSUPPORTED;
}

// Drivers give some lost connections the state of any other error.
static bool is_lost(const Odbc *odbc) {
    SQLULEN is_dead = SQL_CD_FALSE;
    (void)odbc->SQLGetConnectAttr(odbc->connection, SQL_ATTR_CONNECTION_DEAD, &is_dead, 0, NULL);
    return is_dead == SQL_CD_TRUE;
}

static MUST_USE Status check(Link *link, SQLRETURN code, SQLSMALLINT kind, Error *err) {
    if (SQL_SUCCEEDED(code) || code == SQL_NO_DATA)
        return SINTER_OK;
    const Odbc *odbc = link->connection;
    SQLWCHAR state[6] = {0}, message[sizeof err->message / 2] = {0};
    SQLINTEGER native = 0;
    (void)odbc->SQLGetDiagRecW(kind, kind == SQL_HANDLE_DBC ? odbc->connection : odbc->statement, 1, state,
                               &native, message, G_N_ELEMENTS(message) - 1, NULL);
    g_autofree char *plain_state = g_utf16_to_utf8(state, -1, NULL, NULL, NULL);
    g_autofree char *plain = g_utf16_to_utf8(message, -1, NULL, NULL, NULL);
    server_set_error(err, plain && *plain ? plain : "the ODBC driver failed without saying why");
    if (g_strcmp0(plain_state, "07006") == 0) // it cannot give a value in the form asked for
        error_append(err, " If this is an ANSI driver, use the Unicode one");
    Status status = status_of(link, plain_state ?: "", native);
    if (status == SINTER_UNSUPPORTED && odbc->statement && is_lost(odbc))
        status = SINTER_IO;
    link->has_faltered |= status == SINTER_IO; // a dialect calls the catalog functions past the link
    return status;
}

// ---- The connection

static void disconnect(Link *link) {
    Odbc *odbc = link->connection;
    if (odbc->statement)
        (void)odbc->SQLFreeHandle(SQL_HANDLE_STMT, odbc->statement);
    if (odbc->connection) {
        (void)odbc->SQLEndTran(SQL_HANDLE_DBC, odbc->connection, SQL_ROLLBACK);
        (void)odbc->SQLDisconnect(odbc->connection);
        (void)odbc->SQLFreeHandle(SQL_HANDLE_DBC, odbc->connection);
    }
    buffer_free(&odbc->value);
}

// It is never freed, since that would unload drivers which other threads, or their own, still use.
static SQLHENV shared_environment(const Odbc *odbc) {
    static GMutex lock;
    static SQLHENV environment;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    if (!environment && SQL_SUCCEEDED(odbc->SQLAllocHandle(SQL_HANDLE_ENV, NULL, &environment)))
        (void)odbc->SQLSetEnvAttr(environment, SQL_ATTR_ODBC_VERSION, GINT_TO_POINTER(SQL_OV_ODBC3), 0);
    return environment;
}

static const char *with_password(const Link *link, const char *attributes) {
    const char *password = g_getenv(link->options.password_variable);
    if (!password)
        return attributes;
    g_autoptr(GString) escaped = g_string_new(password);
    g_string_replace(escaped, "}", "}}", 0);
    return arena_printf(link->session, "%s%sPWD={%s}", attributes,
                        g_str_has_suffix(attributes, ";") ? "" : ";", escaped->str);
}

static MUST_USE Status sign_in(Link *link, const char *attributes, Error *err) {
    Odbc *odbc = link->connection;
    if (!SQL_SUCCEEDED(odbc->SQLAllocHandle(SQL_HANDLE_DBC, shared_environment(odbc), &odbc->connection)))
        return FAIL(err, SINTER_UNSUPPORTED, "ODBC's driver manager does not start");
    (void)odbc->SQLSetConnectAttr(odbc->connection, SQL_ATTR_LOGIN_TIMEOUT, GINT_TO_POINTER(LOGIN_TIMEOUT_S),
                                  0);
    SQLRETURN code = odbc->SQLDriverConnectW(odbc->connection, NULL, odbc_text(link->session, attributes),
                                             SQL_NTS, NULL, 0, NULL, SQL_DRIVER_NOPROMPT);
    if (check(link, code, SQL_HANDLE_DBC, err) != SINTER_OK)
        return SINTER_IO;
    // Drivers that cannot are left with something stricter.
    (void)odbc->SQLSetConnectAttr(odbc->connection, SQL_ATTR_TXN_ISOLATION,
                                  GINT_TO_POINTER(SQL_TXN_READ_COMMITTED), 0);
    TRY(check(link, odbc->SQLAllocHandle(SQL_HANDLE_STMT, odbc->connection, &odbc->statement), SQL_HANDLE_DBC,
              err));
    (void)odbc->SQLSetStmtAttr(odbc->statement, SQL_ATTR_NOSCAN, GINT_TO_POINTER(SQL_NOSCAN_ON), 0);
    return SINTER_OK;
}

static Status connect_to(Link *link, Error *err) {
#define SYMBOL(name) LOADED_SYMBOL(Odbc, name),
    static const char *const FILES[] = {"libodbc.so.2", NULL};
    static const LoadedSymbol SYMBOLS[] = {ODBC_FUNCTIONS(SYMBOL)};
    Odbc *odbc = ARENA_NEW(link->session, Odbc, 1);
    TRY(loader_open(&(LoadedLibrary){FILES, "unixodbc", SYMBOLS, G_N_ELEMENTS(SYMBOLS)}, odbc, err));
    odbc->value.budget = link->context->budget;
    link->connection = odbc;
    link->product = NULL;
    bool is_standard;
    const char *attributes = place_odbc_string(link->options.place->url, &is_standard);
    TRY(sign_in(link, with_password(link, attributes), err), "connecting to %s %s", link->options.what,
        link->options.place->shown);
    link->product = odbc_info(link, link->session, SQL_DBMS_NAME);
    link->is_oceanbase = strstr(link->product, "OceanBase") ||
                         strstr(odbc_info(link, link->session, SQL_DBMS_VER), "OceanBase");
    link->dialect = is_standard                                                      ? &STANDARD_DIALECT
                    : link_is(link, PRODUCT_POSTGRES)                                ? &POSTGRES_DIALECT
                    : link_is(link, PRODUCT_MARIADB) || link_is(link, PRODUCT_MYSQL) ? &MYSQL_DIALECT
                                                                                     : &STANDARD_DIALECT;
    return SINTER_OK;
}

static Status transact(Link *link, bool begins, Error *err) {
    const Odbc *odbc = link->connection;
    if (!begins)
        TRY(check(link, odbc->SQLEndTran(SQL_HANDLE_DBC, odbc->connection, SQL_COMMIT), SQL_HANDLE_DBC, err));
    return check(link,
                 odbc->SQLSetConnectAttr(odbc->connection, SQL_ATTR_AUTOCOMMIT, GINT_TO_POINTER(!begins), 0),
                 SQL_HANDLE_DBC, err);
}

// ---- Statements

static SQLSMALLINT sql_type_of(const Column *column, size_t size_bytes) {
    switch (column->type.kind) {
    case TYPE_BOOLEAN: return SQL_BIT;
    case TYPE_INT: return SQL_INTEGER;
    case TYPE_LONG: return SQL_BIGINT;
    case TYPE_FLOAT:
    case TYPE_DOUBLE: return SQL_DOUBLE;
    case TYPE_BINARY: return size_bytes > SHORT_VALUE_BYTES ? SQL_LONGVARBINARY : SQL_VARBINARY;
    default: return size_bytes > SHORT_VALUE_BYTES ? SQL_WLONGVARCHAR : SQL_WVARCHAR;
    }
}

// Decimals and times go as text, since drivers round them in ODBC's own structs.
static MUST_USE Status bind_value(Link *link, Arena *arena, SQLUSMALLINT number, const BoundValue *bound,
                                  Error *err) {
    const Odbc *odbc = link->connection;
    const Column *column = bound->column;
    SQLLEN *size = ARENA_NEW(arena, SQLLEN, 1);
    SQLSMALLINT kind = column->type.kind <= TYPE_LONG ? SQL_C_SBIGINT : SQL_C_DOUBLE;
    const void *data = &bound->value.integer;
    if (column->type.kind == TYPE_BINARY) {
        kind = SQL_C_BINARY;
        data = bound->value.bytes.data;
        *size = (SQLLEN)bound->value.bytes.size;
    } else if (column->type.kind > TYPE_DOUBLE) {
        g_autoptr(GString) text = g_string_new(NULL);
        value_text_append(text, column, &bound->value);
        if (!g_utf8_validate_len(text->str, text->len, NULL))
            return FAIL(err, SINTER_UNSUPPORTED, "column %s has text with the character NUL", column->name);
        glong units;
        kind = SQL_C_WCHAR;
        data = arena_defer(arena, g_utf8_to_utf16(text->str, (glong)text->len, NULL, &units, NULL), g_free);
        *size = units * (SQLLEN)sizeof(SQLWCHAR);
    }
    return check(link,
                 odbc->SQLBindParameter(odbc->statement, number, SQL_PARAM_INPUT, kind,
                                        sql_type_of(column, (size_t)*size), (SQLULEN)MAX(*size, 1), 0,
                                        (void *)data, *size, size),
                 SQL_HANDLE_STMT, err);
}

static Status query(const Sql *sql, Error *err) {
    g_autoptr(Arena) arena = arena_new();
    const Odbc *odbc = sql->link->connection;
    (void)odbc->SQLFreeStmt(odbc->statement, SQL_CLOSE);
    (void)odbc->SQLFreeStmt(odbc->statement, SQL_RESET_PARAMS);
    if (!g_utf8_validate_len(sql->text->str, sql->text->len, NULL))
        return FAIL(err, SINTER_UNSUPPORTED, "some text is not UTF-8");
    for (guint i = 0; sql->bound && i < sql->bound->len; i++)
        TRY(bind_value(sql->link, arena, (SQLUSMALLINT)(i + 1), &g_array_index(sql->bound, BoundValue, i),
                       err));
    return check(sql->link, odbc->SQLExecDirectW(odbc->statement, odbc_text(arena, sql->text->str), SQL_NTS),
                 SQL_HANDLE_STMT, err);
}

// In place. UTF-8 may be half as long again, so it is made behind the UTF-16.
static MUST_USE Status to_utf8(Buffer *value, Str *out, Error *err) {
    size_t units = value->size / sizeof(gunichar2);
    TRY(buffer_reserve(value, 3 * units, err));
    const gunichar2 *text = (const gunichar2 *)value->data;
    char *start = (char *)buffer_end(value), *to = start;
    for (size_t i = 0; i < units; i++) {
        gunichar code = text[i];
        if (code >> 10 == 0xd800 >> 10 && i + 1 < units && text[i + 1] >> 10 == 0xdc00 >> 10)
            code = 0x10000 + ((code & 0x3ff) << 10 | (text[++i] & 0x3ff));
        else if (code >> 11 == 0xd800 >> 11)
            return FAIL(err, SINTER_UNSUPPORTED, "the text is not Unicode");
        to += g_unichar_to_utf8(code, to);
    }
    *out = (Str){(const uint8_t *)start, (size_t)(to - start)};
    return SINTER_OK;
}

// Valid until the next call. Its `data` is NULL for a null.
static MUST_USE Status get_bytes(Link *link, size_t column, SQLSMALLINT kind, Str *out, Error *err) {
    Odbc *odbc = link->connection;
    Buffer *value = &odbc->value;
    SQLLEN ending = kind == SQL_C_WCHAR ? sizeof(SQLWCHAR) : 0;
    *out = (Str){0};
    value->size = 0;
    for (SQLLEN room = PIECE_BYTES, left = 0;;
         room = MAX(left - room, 0) + PIECE_BYTES + (SQLLEN)value->size) {
        TRY(buffer_reserve(value, (size_t)(room + ending), err));
        SQLRETURN code = odbc->SQLGetData(odbc->statement, (SQLUSMALLINT)(column + 1), kind,
                                          buffer_end(value), room + ending, &left);
        TRY(check(link, code, SQL_HANDLE_STMT, err));
        if (code != SQL_NO_DATA && left == SQL_NULL_DATA)
            return SINTER_OK;
        bool is_cut = code != SQL_NO_DATA && (left == SQL_NO_TOTAL || left > room);
        value->size += code == SQL_NO_DATA ? 0 : (size_t)(is_cut ? room : left);
        if (!is_cut)
            break;
    }
    *out = buffer_str(value);
    return kind == SQL_C_WCHAR ? to_utf8(value, out, err) : SINTER_OK;
}

static MUST_USE Status next_row(Link *link, bool *has_ended, Error *err) {
    const Odbc *odbc = link->connection;
    SQLRETURN code = odbc->SQLFetch(odbc->statement);
    TRY(check(link, code, SQL_HANDLE_STMT, err));
    if ((*has_ended = code == SQL_NO_DATA))
        (void)odbc->SQLFreeStmt(odbc->statement, SQL_CLOSE);
    return SINTER_OK;
}

Status odbc_reply(Link *link, SQLRETURN code, Arena *arena, Reply *out, Error *err) {
    const Odbc *odbc = link->connection;
    SQLSMALLINT width = 0;
    SQLLEN changed = 0;
    TRY(check(link, code, SQL_HANDLE_STMT, err));
    TRY(check(link, odbc->SQLNumResultCols(odbc->statement, &width), SQL_HANDLE_STMT, err));
    (void)odbc->SQLRowCount(odbc->statement, &changed);
    *out = (Reply){ARENA_NEW(arena, const char *, (size_t)width), (size_t)width, .changed_rows = changed};
    for (SQLSMALLINT i = 0; i < width; i++) {
        SQLWCHAR name[NAME_MAX_UNITS + 1] = {0};
        (void)odbc->SQLDescribeColW(odbc->statement, i + 1, name, NAME_MAX_UNITS, NULL, NULL, NULL, NULL,
                                    NULL);
        out->names[i] = arena_defer(arena, g_utf16_to_utf8(name, -1, NULL, NULL, NULL), g_free) ?: "";
    }
    for (bool has_ended = !width; !has_ended;) {
        Row row;
        TRY(next_row(link, &has_ended, err));
        if (!has_ended)
            TRY(wire_add_reply_row(arena, out, &row, err));
        for (size_t i = 0; !has_ended && i < out->width; i++) {
            Str text;
            TRY(get_bytes(link, i, SQL_C_WCHAR, &text, err));
            row[i] = text.data ? arena_text(arena, text) : NULL;
        }
    }
    return SINTER_OK;
}

static Status run(const Sql *sql, Arena *arena, Reply *out, Error *err) {
    TRY(query(sql, err));
    return odbc_reply(sql->link, SQL_SUCCESS, arena, out, err);
}

// A driver's text of a float may have too few digits. Our own dialects select them as text that has all.
static MUST_USE Status read_value(Link *link, Batch *into, Value *row, size_t index, Error *err) {
    const Column *column = &into->projection.columns[index];
    bool is_real = value_member(&column->type) == VALUE_REAL && column->family == FAMILY_STANDARD;
    Str bytes;
    if (!is_real) {
        TRY(get_bytes(link, index, column->type.kind == TYPE_BINARY ? SQL_C_BINARY : SQL_C_WCHAR, &bytes,
                      err));
        return wire_read_text(into, row, index, bytes, err);
    }
    const Odbc *odbc = link->connection;
    double real = 0;
    SQLLEN size = 0;
    TRY(check(
        link,
        odbc->SQLGetData(odbc->statement, (SQLUSMALLINT)(index + 1), SQL_C_DOUBLE, &real, sizeof real, &size),
        SQL_HANDLE_STMT, err));
    row[index] = (Value){size == SQL_NULL_DATA, .real = column->type.kind == TYPE_FLOAT ? (float)real : real};
    return SINTER_OK;
}

static Status fetch(Link *link, Batch *into, FetchLimits limits, bool *has_ended, Error *err) {
    while (fetch_has_room(into, limits)) {
        Value *row;
        TRY(next_row(link, has_ended, err));
        if (*has_ended)
            break;
        TRY(batch_add_row(into, &row, err));
        for (size_t i = 0; i < into->projection.count; i++)
            TRY(read_value(link, into, row, i, err));
        batch_count_row(into, row);
    }
    return SINTER_OK;
}

const Wire ODBC_WIRE = {connect_to, disconnect, run, query, fetch, transact};
