#include "catalog/rest/client.h"

#include <stdlib.h>

// One call on its way.
typedef struct {
    RestClient *client;
    const char *token;
    bool changes, has_renewed;
    Arena *arena; // of the latest attempt's proof
    Proof proof;
} Flight;

void properties_add_json(Arena *arena, Properties *properties, const json_t *object) {
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)object, key, value) {
        if (json_is_string(value))
            properties_set(arena, properties, key, json_string_value(value));
    }
}

// An empty value takes a header away.
static Properties with_headers(Arena *arena, Properties base, Properties more) {
    Properties all = properties_merge(arena, base, more), headers = {0};
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].value[0])
            VEC_PUSH(arena, &headers, all.items[i]);
    return headers;
}

static Properties headers_of(Arena *arena, Properties properties) {
    static const char PREFIX[] = "header.";
    Properties usual = {0}, chosen = {0};
    properties_set(arena, &usual, "accept", "application/json");
    properties_set(arena, &usual, "x-iceberg-access-delegation", "vended-credentials");
    for (size_t i = 0; i < properties.count; i++) {
        g_autofree char *key = g_ascii_strdown(properties.items[i].key, -1);
        if (g_str_has_prefix(key, PREFIX))
            properties_set(arena, &chosen, key + strlen(PREFIX), properties.items[i].value);
    }
    return with_headers(arena, usual, chosen);
}

static MUST_USE Status take_properties(RestClient *client, Properties properties, Error *err) {
    TRY(service_base_url(client->arena, "a REST catalog's uri", properties_get(properties, "uri") ?: "",
                         &client->base_url, err));
    client->headers = headers_of(client->arena, properties);
    return rest_auth_configure(client->auth, client->base_url, properties, client->headers, err);
}

static MUST_USE Status read_http_options(Properties properties, HttpOptions *out, Error *err) {
    const char *authority = properties_get(properties, "ssl.cabundle");
    bool is_off = authority && g_ascii_strcasecmp(authority, "false") == 0;
    bool is_flag = is_off || (authority && g_ascii_strcasecmp(authority, "true") == 0);
    *out = (HttpOptions){.ca_file = is_flag ? NULL : authority,
                         .ca_setting = "ssl.cabundle",
                         .client_certificate_file = properties_get(properties, "ssl.client.cert"),
                         .client_key_file = properties_get(properties, "ssl.client.key"),
                         .skips_verification = is_off};
    int64_t retries = -1; // which leaves the default
    TRY(service_number(properties, "rest.client.connection-timeout-ms", 1, &out->connect_timeout_ms, err));
    TRY(service_number(properties, "rest.client.socket-timeout-ms", 1, &out->stall_timeout_ms, err));
    TRY(service_number(properties, "rest.client.max-retries", 0, &retries, err));
    out->max_attempts = (int)retries + 1;
    return SINTER_OK;
}

Status rest_client_open(Arena *arena, Context *context, Properties properties, RestClient **out, Error *err) {
    RestClient *client = ARENA_NEW(arena, RestClient, 1);
    *client = (RestClient){context, .arena = arena,
                           .given_issuer = properties_get(properties, "oauth2-server-uri")};
    HttpOptions options;
    Http *for_tokens = NULL;
    TRY(read_http_options(properties, &options, err));
    TRY(service_connect(arena, context, &options, &client->http, err));
    TRY(service_connect(arena, context, &options, &for_tokens, err));
    client->auth = rest_auth_new(arena, context, for_tokens);
    *out = client;
    return take_properties(client, properties, err);
}

Status rest_client_check_url(const RestClient *client, const char *url, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    if (g_ascii_strncasecmp(client->base_url, "https:", 6) == 0 && g_ascii_strncasecmp(url, "https:", 6) != 0)
        return FAIL(
            err, SINTER_UNSUPPORTED,
            "the catalog %s sends us on to %s, where credentials would travel unencrypted. Correct the "
            "server's idea of its own address",
            client->base_url, url_shown(scratch, url));
    return SINTER_OK;
}

Status rest_client_configure(RestClient *client, Properties properties, Error *err) {
    const char *issuer = properties_get(properties, "oauth2-server-uri");
    TRY(rest_client_check_url(client, properties_get(properties, "uri") ?: "", err));
    if (issuer && strstr(issuer, "://") && g_strcmp0(issuer, client->given_issuer) != 0)
        TRY(rest_client_check_url(client, issuer, err));
    client->is_confirmed = true;
    return take_properties(client, properties, err);
}

static Status authorize(void *user, Arena *arena, HttpMessage *attempt, Error *err) {
    Flight *flight = user;
    Proof proof;
    TRY(rest_auth_apply(flight->client->auth, arena, flight->token, attempt, &proof, err));
    arena_reset(flight->arena);
    for (const char **secret = proof.secrets; *secret; secret++)
        *secret = arena_strdup(flight->arena, *secret);
    flight->proof = proof;
    return SINTER_OK;
}

static bool is_success(const HttpReply *reply, Answer answer) {
    return reply->status / 100 == 2 && answer.members && !json_object_get(answer.members, "error");
}

static HttpVerdict judge(void *user, const HttpReply *reply) {
    Flight *flight = user;
    g_autoptr(Arena) scratch = arena_new();
    if (reply->status / 100 == 2) {
        Answer answer = service_read_answer(scratch, reply->body);
        // A server that twice answers with no JSON, and never has as a catalog, is some other service.
        bool may_pass =
            !flight->changes && (answer.members || flight->client->is_confirmed || reply->attempts == 1);
        return may_pass && !is_success(reply, answer) ? HTTP_RETRY : HTTP_ACCEPT;
    }
    Refusal refusal = service_read_refusal(scratch, reply, flight->proof.secrets);
    if (flight->token && (reply->status == 401 || reply->status == 419)) {
        flight->token = NULL; // it has expired since the table was loaded
        return HTTP_RETRY;
    }
    if (!flight->has_renewed && rest_auth_renew(flight->client->auth, &flight->proof, refusal)) {
        flight->has_renewed = true;
        return HTTP_RETRY;
    }
    return refusal_is_throttling(refusal) ? HTTP_RETRY : HTTP_BY_STATUS;
}

static HttpRequest request_for(RestClient *client, Arena *arena, RestCall *call) {
    Flight *flight = ARENA_NEW(arena, Flight, 1);
    *flight = (Flight){client, call->token, call->kind == CALL_CHANGES, .arena = arena_child(arena)};
    call->bytes = buffer_in_arena(arena, client->context->budget);
    HttpMessage message = {call->deletes ? "DELETE" : "GET", call->url,
                           with_headers(arena, client->headers, call->headers)};
    if (call->body) {
        message.method = "POST";
        message.body = str_of(arena_defer(arena, json_dumps(call->body, JSON_COMPACT), free));
        properties_set(arena, &message.headers, "content-type", "application/json");
    }
    Error ignored;
    bool is_last = call->kind == CALL_CHANGES ||
                   (call->kind == CALL_SETTLES && context_check(client->context, &ignored) != SINTER_OK);
    return (HttpRequest){message, call->bytes, authorize, judge, flight, is_last, is_last};
}

static void take_reply(Arena *arena, const HttpRequest *request, RestCall *call) {
    const HttpReply *reply = &request->reply;
    const Flight *flight = request->user;
    call->answer = reply->status / 100 == 2 ? service_read_answer(arena, reply->body) : (Answer){0};
    call->is_ok = is_success(reply, call->answer);
    if (!call->is_ok)
        call->refusal = service_read_refusal(arena, reply, flight->proof.secrets);
    bool is_definite = reply->status == 0 || (reply->status / 100 == 4 && reply->status != 408);
    call->may_have_acted = reply->may_have_acted || !is_definite;
}

Status rest_send(RestClient *client, Arena *arena, RestCall *calls, size_t count, Error *err) {
    HttpRequest *requests = ARENA_NEW(arena, HttpRequest, count);
    for (size_t i = 0; i < count; i++)
        requests[i] = request_for(client, arena, &calls[i]);
    Status status = http_send(client->http, arena, requests, count, err);
    for (size_t i = 0; i < count; i++)
        take_reply(arena, &requests[i], &calls[i]);
    return status;
}

Status rest_refuse(RestClient *client, const RestCall *call, const char *action, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const char *text = refusal_text(scratch, call->refusal);
    const char *advice = rest_auth_advice(client->auth, scratch, call->refusal);
    if (advice)
        return FAIL(err, SINTER_IO, "the catalog %s did not let us in (%s). %s", client->base_url, text,
                    advice);
    if (call->refusal.status == 403)
        return FAIL(err, SINTER_IO, "the catalog %s gives no permission to %s (%s)", client->base_url, action,
                    text);
    return FAIL(err, SINTER_IO, "the catalog %s %s to %s (%s)", client->base_url,
                call->refusal.status / 100 == 4 ? "refused" : "failed", action, text);
}

Status rest_ask(RestClient *client, Arena *arena, RestCall *call, const char *action, Error *err) {
    TRY(rest_send(client, arena, call, 1, err));
    return call->is_ok ? SINTER_OK : rest_refuse(client, call, action, err);
}
