// PostgreSQL through libpq. Rows are read by a binary COPY, and written by one of text.
#include "archive/db/dialect.h"
#include "archive/db/wire.h"
#include "archive/value_text.h"
#include "catalog/database/postgres.h"

#include <poll.h>

enum { COPY_HEADER_BYTES = 19, SEND_BYTES = 128 * 1024, DAYS_TO_2000 = 10957 };

static Status connect_to(Link *link, Error *err) {
    link->dialect = &POSTGRES_DIALECT;
    link->can_load = true;
    return wire_connect_server(link, err);
}

static MUST_USE Status fail_statement(Link *link, const PGresult *result, Error *err) {
    const Postgres *pq = wire_server(link)->client;
    Answer answer = {0};
    Status status = postgres_fail_statement(pq, result, &answer, err);
    const char *state = pq->PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *detail = pq->PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    if (status == SINTER_EXISTS && detail)
        error_append(err, ": %.300s", detail);
    const char *column = strstr(pq->PQresultErrorField(result, PG_DIAG_CONTEXT) ?: "", ", column ");
    if (column) // of a COPY
        error_prefix(err, "%.*s", (int)strcspn(column + 2, ":\n"), column + 2);
    link->was_denied = status == SINTER_UNSUPPORTED;
    if (answer.is_passing || g_strcmp0(state, "55P03") == 0) // lock_not_available
        return SINTER_IO;
    return status == SINTER_EXISTS ? status : SINTER_UNSUPPORTED;
}

static MUST_USE Status take_rows(const Postgres *pq, PGresult *result, Arena *arena, Reply *out, Error *err) {
    out->changed_rows = g_ascii_strtoll(pq->PQcmdTuples(result), NULL, 10);
    out->width = (size_t)pq->PQnfields(result);
    out->names = ARENA_NEW(arena, const char *, out->width);
    for (int j = 0; j < (int)out->width; j++)
        out->names[j] = arena_strdup(arena, pq->PQfname(result, j));
    for (int i = 0; i < pq->PQntuples(result); i++) {
        Row row;
        TRY(wire_add_reply_row(arena, out, &row, err));
        for (int j = 0; j < (int)out->width; j++)
            row[j] = pq->PQgetisnull(result, i, j) ? NULL : arena_strdup(arena, pq->PQgetvalue(result, i, j));
    }
    return SINTER_OK;
}

// Until the last result, or one that starts a copy. `out` may be NULL.
static MUST_USE Status take_results(Link *link, Arena *arena, Reply *out, Error *err) {
    Server *server = wire_server(link);
    const Postgres *pq = server->client;
    for (Status status = SINTER_OK;;) {
        PGresult *result = NULL;
        TRY(postgres_await_result(server, &(Answer){0}, &result, err));
        if (!result)
            return status;
        ExecStatusType kind = pq->PQresultStatus(result);
        bool copies = kind == PGRES_COPY_IN || kind == PGRES_COPY_OUT;
        if (status == SINTER_OK && !copies && kind != PGRES_COMMAND_OK && kind != PGRES_TUPLES_OK)
            status = fail_statement(link, result, err);
        else if (status == SINTER_OK && out)
            status = copies ? FAIL(err, SINTER_INVALID, "COPY is not a query")
                            : take_rows(pq, result, arena, out, err);
        pq->PQclear(result);
        if (copies)
            return status;
    }
}

// By the extended protocol, which takes only one statement.
static MUST_USE Status send_text(Link *link, const char *text, Arena *arena, Reply *out, Error *err) {
    const Postgres *pq = wire_server(link)->client;
    if (!pq->PQsendQueryParams(pq->connection, text, 0, NULL, NULL, NULL, NULL, 0))
        return postgres_fail_lost(pq, &(Answer){0}, err);
    return take_results(link, arena, out, err);
}

static Status run(const Sql *sql, Arena *arena, Reply *out, Error *err) {
    return send_text(sql->link, sql->text->str, arena, out, err);
}

static Status transact(Link *link, bool begins, Error *err) {
    return send_text(link, begins ? "BEGIN" : "COMMIT", NULL, NULL, err);
}

// ---- Reading

static Status query(const Sql *sql, Error *err) {
    g_autofree char *text = g_strconcat("COPY (", sql->text->str, ") TO STDOUT (FORMAT binary)", NULL);
    return send_text(sql->link, text, NULL, NULL, err);
}

static int16_t load_16(const uint8_t *at) {
    return (int16_t)(at[0] << 8 | at[1]);
}

// Digits of base 10,000, after their count, the weight of the first, the sign and the scale.
static bool read_numeric(Str bytes, const Type *type, __int128 *out) {
    enum { NEGATIVE = 0x4000, NOT_A_NUMBER = 0xc000 };
    if (bytes.size < 8 || bytes.size != 8 + 2 * (size_t)(uint16_t)load_16(bytes.data))
        return false;
    int sign = (uint16_t)load_16(bytes.data + 4), places = 4 * (load_16(bytes.data + 2) + 1) + type->scale;
    if (sign == NOT_A_NUMBER || places > DECIMAL_MAX_PRECISION + 4 || (sign && sign != NEGATIVE)) {
        *out = DECIMAL_NAN;
        return sign == NOT_A_NUMBER;
    }
    static const int POWERS[] = {1, 10, 100, 1000, 10000};
    unsigned __int128 number = 0;
    for (size_t at = 8; places > 0 || at < bytes.size; at += 2, places -= 4) {
        int digit = at < bytes.size ? load_16(bytes.data + at) : 0, kept = CLAMP(places, 0, 4);
        if (kept < 4 && digit % POWERS[4 - kept])
            return false;
        number = number * (unsigned)POWERS[kept] + (unsigned)(kept < 4 ? digit / POWERS[4 - kept] : digit);
    }
    *out = (__int128)(sign ? 0 - number : number);
    return true;
}

// False if the bytes are not of the type.
static bool read_scalar(Str bytes, const Type *type, Value *out) {
    if (type->kind == TYPE_DECIMAL)
        return read_numeric(bytes, type, &out->unscaled);
    int64_t number = bytes.size == 8   ? (int64_t)GUINT64_FROM_BE(load_u64(bytes.data))
                     : bytes.size == 4 ? (int32_t)GUINT32_FROM_BE(load_u32(bytes.data))
                     : bytes.size == 2 ? load_16(bytes.data)
                                       : bytes.size == 1 && bytes.data[0];
    out->integer = number; // a double's bits too
    switch (type->kind) {
    case TYPE_BOOLEAN: return bytes.size == 1;
    case TYPE_INT: return bytes.size == 2 || bytes.size == 4;
    case TYPE_FLOAT: {
        union {
            int32_t bits;
            float real;
        } single = {(int32_t)number};
        out->real = single.real;
        return bytes.size == 4;
    }
    case TYPE_DATE:
        out->integer = number == INT32_MAX   ? MOMENT_INFINITY
                       : number == INT32_MIN ? MOMENT_MINUS_INFINITY
                                             : (int64_t)((uint64_t)number + DAYS_TO_2000);
        return bytes.size == 4;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return bytes.size == 8 && (number == MOMENT_INFINITY || number == MOMENT_MINUS_INFINITY ||
                                   (!__builtin_add_overflow(number, DAYS_TO_2000 * DAY_US, &out->integer) &&
                                    out->integer != MOMENT_INFINITY));
    default: return bytes.size == 8;
    }
}

static MUST_USE Status read_value(Batch *into, Value *row, size_t index, Str bytes, Error *err) {
    const Column *column = &into->projection.columns[index];
    row[index].is_null = !bytes.data;
    if (!bytes.data)
        return SINTER_OK;
    if (column->type.kind >= TYPE_STRING) {
        row[index].bytes = bytes;
        return batch_keep(into, &row[index].bytes, err);
    }
    if (read_scalar(bytes, &column->type, &row[index]))
        return SINTER_OK;
    error_set(err, "the value is beyond the range of %s, or the column's type has changed",
              column->type.name);
    wire_name_value(into, row, index, err);
    return SINTER_UNSUPPORTED;
}

// Each message of the copy is one row. The first has the header before it, and the last is the trailer.
static MUST_USE Status read_row(Batch *into, Str message, Error *err) {
    const uint8_t *at = message.data, *end = at + message.size;
    if (message.size >= COPY_HEADER_BYTES && memcmp(at, "PGCOPY\n", 7) == 0)
        at += COPY_HEADER_BYTES;
    if (end - at >= 2 && load_16(at) == -1)
        return SINTER_OK;
    REQUIRE(end - at >= 2 && (size_t)load_16(at) == into->projection.count,
            "a row has the wrong number of values");
    at += 2;
    Value *row;
    TRY(batch_add_row(into, &row, err));
    for (size_t i = 0; i < into->projection.count; i++) {
        REQUIRE(end - at >= 4, "a row is cut short");
        int32_t size = (int32_t)GUINT32_FROM_BE(load_u32(at));
        at += 4;
        REQUIRE(size <= end - at, "a row is cut short");
        TRY(read_value(into, row, i, size < 0 ? (Str){0} : (Str){at, (size_t)size}, err));
        at += MAX(size, 0);
    }
    batch_count_row(into, row);
    return SINTER_OK;
}

static Status fetch(Link *link, Batch *into, FetchLimits limits, bool *has_ended, Error *err) {
    Server *server = wire_server(link);
    const Postgres *pq = server->client;
    while (fetch_has_room(into, limits)) {
        char *message;
        int size = pq->PQgetCopyData(pq->connection, &message, true);
        if (size == 0) {
            TRY(postgres_await_input(server, POLLIN, &(Answer){0}, err));
        } else if (size > 0) {
            Status status = read_row(into, (Str){(const uint8_t *)message, (size_t)size}, err);
            pq->PQfreemem(message);
            TRY(status);
        } else {
            *has_ended = true;
            return size == -1 ? take_results(link, NULL, NULL, err)
                              : postgres_fail_lost(pq, &(Answer){0}, err);
        }
    }
    return SINTER_OK;
}

// ---- Writing

static void append_escaped(GString *out, Str text) {
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte != '\\' && byte != '\t' && byte != '\n' && byte != '\r')
            continue;
        g_string_append_len(out, (const char *)text.data + start, (gssize)(i - start));
        g_string_append(out, byte == '\\' ? "\\\\" : byte == '\t' ? "\\t" : byte == '\n' ? "\\n" : "\\r");
        start = i + 1;
    }
    g_string_append_len(out, (const char *)text.data + start, (gssize)(text.size - start));
}

static void append_row(GString *out, Projection columns, const Value *row) {
    for (size_t i = 0; i < columns.count; i++) {
        const Column *column = &columns.columns[i];
        if (column->is_generated)
            continue;
        if (row[i].is_null)
            g_string_append(out, "\\N");
        else if (column->type.kind == TYPE_STRING)
            append_escaped(out, row[i].bytes);
        else
            value_text_append(column->type.kind == TYPE_BINARY ? g_string_append(out, "\\\\x") : out, column,
                              &row[i]);
        g_string_append_c(out, '\t');
    }
    out->str[out->len - 1] = '\n';
}

static MUST_USE Status send_rows(Server *server, GString *text, Error *err) {
    const Postgres *pq = server->client;
    if (text->len > INT32_MAX / 2)
        return FAIL(err, SINTER_UNSUPPORTED, "a row passes PostgreSQL's limit of 1GB");
    int unsent = pq->PQputCopyData(pq->connection, text->str, (int)text->len) == 1 ? 1 : -1;
    while (unsent > 0 && (unsent = pq->PQflush(pq->connection)) > 0)
        TRY(postgres_await_input(server, POLLIN | POLLOUT, &(Answer){0}, err));
    g_string_truncate(text, 0);
    return unsent < 0 ? postgres_fail_lost(pq, &(Answer){0}, err) : SINTER_OK;
}

static Status load(Link *link, const char *into, Projection columns, const Batch *rows, Picks picks,
                   Error *err) {
    Server *server = wire_server(link);
    const Postgres *pq = server->client;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "COPY %s FROM STDIN", into);
    TRY(send_text(link, text->str, NULL, NULL, err));
    g_string_truncate(text, 0);
    for (size_t i = 0; i < picks.count; i++) {
        append_row(text, columns, batch_row(rows, picks.items[i]));
        if (text->len >= SEND_BYTES || i + 1 == picks.count)
            TRY(send_rows(server, text, err));
    }
    if (pq->PQputCopyEnd(pq->connection, NULL) != 1)
        return postgres_fail_lost(pq, &(Answer){0}, err);
    return take_results(link, NULL, NULL, err);
}

const Wire POSTGRES_WIRE = {connect_to, wire_disconnect_server, run, query, fetch, transact, load};
