#include "engines/trino/trino.h"

#include "base/json_load.h"
#include "net/http.h"

enum { BRIEF_CONNECT_MS = 3000, BRIEF_STALL_MS = 10 * 1000, MOST_ROWS = 100 * 1000, MOST_CAUSES = 20 };

struct Trino {
    Context *context;
    Http *http;
    const char *origin, *prefix; // "https://host:8443", and the path that a proxy puts before Trino's own
    Properties headers;
};

static bool is_loopback(Str host) {
    g_autofree char *name = g_strndup((const char *)host.data, host.size);
    return g_regex_match_simple("^(localhost|127(\\.[0-9]+){3}|\\[::1\\])(:[0-9]+)?$", name, 0, 0);
}

static bool is_printable(const char *text) {
    for (; text && *text; text++)
        if (g_ascii_iscntrl(*text))
            return false;
    return true;
}

Status trino_check_address(const TrinoAddress *address, Error *err) {
    UrlParts parts = url_split(address->url);
    bool is_secure = str_is(parts.scheme, "https");
    if (strchr(address->url, '@'))
        return FAIL(err, SINTER_INVALID,
                    "an engine's URL cannot hold a user or a password, which are given apart");
    if ((!is_secure && !str_is(parts.scheme, "http")) || !parts.host.size || strpbrk(address->url, "?# ") ||
        !is_printable(address->url))
        return FAIL(err, SINTER_INVALID, "an engine's URL is like https://trino.example.com:8443");
    if (address->password && address->token)
        return FAIL(err, SINTER_INVALID, "give a password or a token, not both");
    if (!is_printable(address->user) || !is_printable(address->token) ||
        (address->password && strchr(address->user, ':')))
        return FAIL(err, SINTER_INVALID, "the user or the token has a character that cannot be sent");
    if ((address->password || address->token) && !is_secure && !is_loopback(parts.host))
        return FAIL(err, SINTER_INVALID, "a password or a token is sent only over https://");
    return SINTER_OK;
}

static void release_http(void *http) {
    http_free(http);
}

static const char *authorization_of(Arena *arena, const TrinoAddress *address) {
    if (!address->password)
        return address->token ? arena_printf(arena, "Bearer %s", address->token) : NULL;
    const char *pair = arena_printf(arena, "%s:%s", address->user, address->password);
    g_autofree char *latin =
        g_convert(pair, -1, "ISO-8859-1", "UTF-8", NULL, NULL, NULL); // as Trino reads it
    pair = latin ?: pair;
    g_autofree char *encoded = g_base64_encode((const guchar *)pair, strlen(pair));
    return arena_printf(arena, "Basic %s", encoded);
}

Status trino_open(Context *context, Arena *arena, const TrinoAddress *address, bool is_patient, Trino **out,
                  Error *err) {
    TRY(trino_check_address(address, err));
    UrlParts parts = url_split(address->url);
    while (parts.path.size && parts.path.data[parts.path.size - 1] == '/')
        parts.path.size--;
    Trino *trino = *out = ARENA_NEW(arena, Trino, 1);
    *trino =
        (Trino){context, NULL, arena_printf(arena, "%.*s://%.*s", STR_ARG(parts.scheme), STR_ARG(parts.host)),
                arena_text(arena, parts.path)};
    const char *authorization = authorization_of(arena, address);
    if (authorization)
        properties_set(arena, &trino->headers, "authorization", authorization);
    if (address->user && !address->password)
        properties_set(arena, &trino->headers, "x-trino-user", address->user);
    properties_set(arena, &trino->headers, "x-trino-source", "sinter");
    properties_set(arena, &trino->headers, "x-trino-time-zone", "UTC");
    HttpOptions options = {.ca_file = address->ca_file, .ca_setting = "the engine's ca_file"};
    if (is_loopback(parts.host)) // a proxy would read the secret, and reach its own machine
        options.proxy = "";
    if (!is_patient) {
        options.connect_timeout_ms = BRIEF_CONNECT_MS;
        options.stall_timeout_ms = BRIEF_STALL_MS;
        options.max_attempts = 1;
    }
    TRY(http_new(context, &options, &trino->http, err));
    arena_defer(arena, trino->http, release_http);
    return SINTER_OK;
}

// ---- Requests

// Trino explains a refusal in a line of text, and a proxy in a page that is of no use.
static MUST_USE Status refuse(const Trino *trino, const HttpReply *reply, Error *err) {
    const char *type = properties_get(reply->headers, "content-type") ?: "";
    Str line = g_str_has_prefix(type, "text/plain") ? reply->body : (Str){0};
    const uint8_t *end = line.size ? memchr(line.data, '\n', line.size) : NULL;
    line.size = MIN(end ? (size_t)(end - line.data) : line.size, 200);
    error_set(err, "%s%s %s (HTTP %d%s%.*s)", trino->origin, trino->prefix,
              reply->status == 401   ? "did not accept the sign-in"
              : reply->status == 403 ? "does not allow that"
                                     : "refused the request",
              reply->status, line.size ? ": " : "", (int)line.size, line.size ? (const char *)line.data : "");
    return reply->status == 404 || reply->status == 410 ? SINTER_NOT_FOUND
           : reply->status == 403                       ? SINTER_UNSUPPORTED
                                                        : SINTER_IO;
}

static MUST_USE Status send_request(Trino *trino, Arena *arena, HttpRequest request, json_t **out,
                                    Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    g_auto(Buffer) body = {trino->context->budget};
    request.message.headers = properties_merge(scratch, trino->headers, request.message.headers);
    request.into = &body;
    TRY(http_send(trino->http, scratch, &request, 1, err));
    if (request.reply.status / 100 != 2)
        return refuse(trino, &request.reply, err);
    *out = json_in_arena(arena, json_load_bounded(buffer_str(&body), JSON_ALLOW_NUL, NULL));
    if (body.size && !*out)
        return FAIL(err, SINTER_IO, "%s%s does not answer as Trino does", trino->origin, trino->prefix);
    return SINTER_OK;
}

static const char *url_of(const Trino *trino, Arena *arena, const char *path) {
    return arena_printf(arena, "%s%s%s", trino->origin, trino->prefix, path);
}

Status trino_request(Trino *trino, Arena *arena, const char *method, const char *path, json_t **out,
                     Error *err) {
    return send_request(trino, arena, (HttpRequest){{method, url_of(trino, arena, path)}}, out, err);
}

// ---- Statements

// Whatever host it names, the credentials go only to the one that they were given for.
static const char *next_url(const Trino *trino, Arena *arena, const json_t *page) {
    const char *named = json_text_at(page, "nextUri"), *path = named ? strstr(named, "/v1/statement/") : NULL;
    return path ? url_of(trino, arena, path) : NULL;
}

static bool was_caused_by(const json_t *error, const char *type) {
    const json_t *failure = json_object_get(error, "failureInfo");
    for (int depth = 0; failure && depth < MOST_CAUSES; depth++, failure = json_object_get(failure, "cause"))
        if (g_str_has_suffix(json_text_at(failure, "type") ?: "", type))
            return true;
    return false;
}

static MUST_USE Status fail_query(const char *id, const json_t *error, Error *err) {
    const char *name = json_text_at(error, "errorName") ?: "";
    error_set(err, "Trino's query %s failed: %.1000s (%.60s)", id, json_text_at(error, "message") ?: "",
              name);
    if (was_caused_by(error, ".CommitStateUnknownException"))
        return SINTER_COMMIT_UNKNOWN;
    if (was_caused_by(error, "iceberg.exceptions.ValidationException") ||
        was_caused_by(error, ".CommitFailedException"))
        return SINTER_CONFLICT;
    if (g_str_equal(name, "USER_CANCELED") || g_str_equal(name, "ADMINISTRATIVELY_KILLED"))
        return SINTER_CANCELLED;
    if (g_str_has_suffix(name, "_NOT_FOUND"))
        return SINTER_NOT_FOUND;
    return g_strcmp0(json_text_at(error, "errorType"), "USER_ERROR") == 0 ? SINTER_UNSUPPORTED : SINTER_IO;
}

static void report_progress(const Trino *trino, Progress progress, const json_t *stats) {
    double share = (double)json_number_at(stats, "completedSplits") /
                   (double)MAX(json_number_at(stats, "totalSplits"), 1);
    progress.done_bytes = (int64_t)(CLAMP(share, 0, 0.999) * (double)progress.total_bytes);
    if (progress.phase)
        context_progress(trino->context, progress);
}

static Properties session_header(Arena *arena, Properties session) {
    g_autoptr(GString) text = g_string_new(NULL);
    Properties headers = {0};
    for (size_t i = 0; i < session.count; i++)
        g_string_append_printf(text, "%s%s=%s", i ? "," : "", url_encode(arena, session.items[i].key, ""),
                               url_encode(arena, session.items[i].value, ""));
    if (text->len)
        properties_set(arena, &headers, "x-trino-session", text->str);
    properties_set(arena, &headers, "content-type", "text/plain; charset=utf-8");
    return headers;
}

// `*next` is left at where the query can be cancelled, or NULL once it has ended.
static MUST_USE Status follow(Trino *trino, Arena *arena, const TrinoStatement *statement, GString *next,
                              TrinoAnswer *out, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    json_t *page;
    // A query starts only when its first page is asked for, so this may safely be sent again.
    const HttpMessage first = {"POST", url_of(trino, scratch, "/v1/statement"),
                               session_header(scratch, statement->session), str_of(statement->sql)};
    TRY(send_request(trino, scratch, (HttpRequest){first}, &page, err));
    *out = (TrinoAnswer){arena_strdup(arena, json_text_at(page, "id")), json_in_arena(arena, json_array())};
    for (;;) {
        g_string_assign(next, next_url(trino, scratch, page) ?: "");
        if (json_is_object(json_object_get(page, "error")))
            return fail_query(out->query_id ?: "", json_object_get(page, "error"), err);
        if (!out->query_id || !json_is_object(page) || (json_text_at(page, "nextUri") && !next->len))
            return FAIL(err, SINTER_IO, "%s%s does not answer as Trino does", trino->origin, trino->prefix);
        json_array_extend(out->rows, json_object_get(page, "data"));
        if (json_array_size(out->rows) > MOST_ROWS)
            return FAIL(err, SINTER_IO, "Trino's query %s gave over %d rows", out->query_id, MOST_ROWS);
        if (!next->len)
            return SINTER_OK;
        report_progress(trino, statement->progress, json_object_get(page, "stats"));
        arena_reset(scratch);
        Status status = context_check(trino->context, err)
                            ?: send_request(trino, scratch, (HttpRequest){{"GET", next->str}}, &page, err);
        TRY(status == SINTER_NOT_FOUND ? SINTER_IO : status, "following Trino's query %s", out->query_id);
    }
}

Status trino_run(Trino *trino, Arena *arena, const TrinoStatement *statement, TrinoAnswer *out, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GString) next = g_string_new(NULL);
    Error ignored;
    Status status = follow(trino, arena, statement, next, out, err);
    if (status == SINTER_OK || !next->len)
        return status;
    const HttpRequest cancel = {{"DELETE", next->str}, .at_most_once = true, .outlives_cancel = true};
    error_append(err, send_request(trino, scratch, cancel, &(json_t *){NULL}, &ignored) == SINTER_OK
                          ? ". The query was cancelled"
                          : ". The query could not be cancelled; Trino abandons it within minutes");
    return status;
}
