#include "catalog/glue/client.h"

#include "base/environment.h"
#include "net/aws/services.h"

#include <stdlib.h>

// One call on its way.
typedef struct {
    GlueClient *client;
    Arena *arena;
    bool changes, has_renewed;
    const char *secrets[2];
} Flight;

static MUST_USE Status find_endpoint(GlueClient *client, Arena *arena, Properties properties, Error *err) {
    const char *region = client->region;
    if (!region)
        return FAIL(err, SINTER_INVALID, "Glue needs a region: set glue.region, or AWS_REGION");
    if (region[strspn(region, "abcdefghijklmnopqrstuvwxyz0123456789-")])
        return FAIL(err, SINTER_INVALID, "Glue's region must be a name such as eu-west-3");
    const char *url = properties_get(properties, "glue.endpoint") ?: environment_get("AWS_ENDPOINT_URL_GLUE");
    url = url ?: environment_get("AWS_ENDPOINT_URL") ?: aws_endpoint(arena, "glue", region);
    return service_base_url(arena, "glue.endpoint", url, &client->url, err);
}

Status glue_client_open(Arena *arena, Context *context, Properties properties, GlueClient *out, Error *err) {
    *out = (GlueClient){context, .catalog_id = arena_strdup(arena, properties_get(properties, "glue.id")),
                        .credentials = service_credentials(arena, context, properties, "glue")};
    out->region = aws_credentials_region(out->credentials);
    TRY(find_endpoint(out, arena, properties, err));
    int64_t retries = -1; // which leaves the default
    TRY(service_number(properties, "glue.max-retries", 0, &retries, err));
    HttpOptions options = {.ca_file = environment_get("AWS_CA_BUNDLE"),
                           .ca_setting = "AWS_CA_BUNDLE",
                           .max_attempts = (int)retries + 1};
    return service_connect(arena, context, &options, &out->http, err);
}

static Status authorize(void *user, Arena *arena, HttpMessage *attempt, Error *err) {
    Flight *flight = user;
    const GlueClient *client = flight->client;
    AwsKey key;
    TRY(aws_credentials_get(client->credentials, flight->arena, &key, err));
    flight->secrets[0] = key.session_token;
    aws_sign(arena, &key, &(AwsScope){"glue", client->region, context_now_ms(client->context)}, attempt);
    return SINTER_OK;
}

static bool is_type(Refusal refusal, const char *stem) {
    return g_str_has_prefix(refusal.type, stem);
}

// Some answers to a change are empty.
static const json_t *output_of(Arena *arena, const HttpReply *reply, bool changes) {
    const json_t *output =
        service_read_answer(arena, changes && !reply->body.size ? str_of("{}") : reply->body).members;
    bool is_failure = json_object_get(output, "__type") || json_object_get(output, "error");
    return reply->status == 200 && !is_failure ? output : NULL;
}

static HttpVerdict judge(void *user, const HttpReply *reply) {
    Flight *flight = user;
    g_autoptr(Arena) scratch = arena_new();
    if (output_of(scratch, reply, flight->changes))
        return HTTP_ACCEPT;
    Refusal refusal = service_read_refusal(scratch, reply, flight->secrets);
    if (refusal_is_expired_key(refusal) && !flight->has_renewed) {
        flight->has_renewed = true;
        return aws_credentials_renew(flight->client->credentials) ? HTTP_RETRY : HTTP_ACCEPT;
    }
    bool is_passing =
        is_type(refusal, "OperationTimeout") || is_type(refusal, "InternalService") ||
        is_type(refusal, "FederationSourceRetryable") ||
        (reply->status == 200 && (refusal.type[0] || flight->client->is_confirmed || reply->attempts == 1));
    return refusal_is_throttling(refusal) || (is_passing && !flight->changes) ? HTTP_RETRY : HTTP_BY_STATUS;
}

bool glue_was_denied(const GlueCall *call) {
    return call->refusal.status && is_type(call->refusal, "AccessDenied");
}

// Glue reports a time-out, after which anything may have happened, with the same status as a refusal.
static bool is_definite(Refusal refusal) {
    static const char *const STEMS[] = {"InvalidInput", "Validation", "ResourceNumberLimitExceeded",
                                        "AccessDenied"};
    for (size_t i = 0; i < G_N_ELEMENTS(STEMS); i++)
        if (refusal.status == 400 && is_type(refusal, STEMS[i]))
            return true;
    return refusal.status == 401 || refusal.status == 403 || refusal_is_throttling(refusal);
}

static MUST_USE Status refuse(const GlueClient *client, Arena *arena, const GlueCall *call, Error *err) {
    Refusal refusal = call->refusal;
    const char *text = refusal_text(arena, refusal);
    const char *advice = refusal_of_signature(arena, refusal, client->credentials, "glue.region");
    if (advice)
        return FAIL(err, SINTER_IO, "Glue at %s did not let us in (%s). %s", client->url, text, advice);
    if (glue_was_denied(call))
        error_set(err, "the key from %s lacks the permission glue:%s (%s)",
                  aws_credentials_source(client->credentials), call->action, text);
    else if ((!refusal.type[0] && refusal.status < 500) || is_type(refusal, "UnknownOperation"))
        error_set(err, "%s does not answer as Glue does (%s). Check glue.endpoint", client->url, text);
    else
        error_set(err, "glue:%s failed (%s)", call->action, text);
    bool is_refusal = refusal.status / 100 == 4;
    if (is_refusal && is_type(refusal, "EntityNotFound"))
        return SINTER_NOT_FOUND;
    if (is_refusal && is_type(refusal, "AlreadyExists"))
        return SINTER_EXISTS;
    if (is_refusal && is_type(refusal, "ConcurrentModification"))
        return SINTER_CONFLICT;
    return call->changes && !is_definite(refusal) ? SINTER_COMMIT_UNKNOWN : SINTER_IO;
}

Status glue_call(GlueClient *client, Arena *arena, GlueCall *call, Error *err) {
    json_auto_t *input = g_steal_pointer(&call->input);
    if (!input ||
        (client->catalog_id && json_object_set_new(input, "CatalogId", json_string(client->catalog_id))))
        return FAIL(err, SINTER_INVALID, "a name or a location for Glue is not UTF-8");
    g_auto(Buffer) body = {.budget = client->context->budget};
    Flight flight = {client, arena, call->changes};
    HttpMessage message = {"POST", arena_printf(arena, "%s/", client->url),
                           .body = str_of(arena_defer(arena, json_dumps(input, JSON_COMPACT), free))};
    properties_set(arena, &message.headers, "content-type", "application/x-amz-json-1.1");
    properties_set(arena, &message.headers, "x-amz-target", arena_printf(arena, "AWSGlue.%s", call->action));
    HttpRequest request = {message, &body, authorize, judge, &flight, call->changes, call->changes};
    Status status = http_send(client->http, arena, &request, 1, err);
    if (status != SINTER_OK) {
        error_prefix(err, "glue:%s", call->action);
        return call->changes && request.reply.may_have_acted ? SINTER_COMMIT_UNKNOWN : status;
    }
    call->output = output_of(arena, &request.reply, call->changes);
    client->is_confirmed |= call->output != NULL;
    if (call->output)
        return SINTER_OK;
    call->refusal = service_read_refusal(arena, &request.reply, flight.secrets);
    return refuse(client, arena, call, err);
}
