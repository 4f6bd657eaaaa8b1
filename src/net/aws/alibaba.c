// Alibaba's STS, whose requests are signed in version 1.0 of its RPC style.
#include "base/json_load.h"
#include "net/aws/issuers.h"

#include <inttypes.h>

#define USUAL_ENDPOINT "https://sts.aliyuncs.com"

enum { SHA1_BYTES = 20, MOST_REASON_BYTES = 400 };

typedef struct {
    Context *context;
    const char *url;
    const AwsKey *caller;
    Role role;
} Asking;

static const char *canonical_query(const Asking *self, Arena *arena) {
    int64_t now_s = context_now_ms(self->context) / 1000;
    g_autoptr(GDateTime) now = g_date_time_new_from_unix_utc(now_s);
    g_autofree char *timestamp = g_date_time_format(now, "%Y-%m-%dT%H:%M:%SZ");
    const Property sorted[] = {
        {"AccessKeyId", self->caller->key_id},
        {"Action", "AssumeRole"},
        {"DurationSeconds", self->role.duration_seconds},
        {"ExternalId", self->role.external_id},
        {"Format", "JSON"},
        {"RoleArn", self->role.arn},
        {"RoleSessionName", self->role.session_name ?: arena_printf(arena, "sinter-%" PRId64, now_s)},
        {"SecurityToken", self->caller->session_token},
        {"SignatureMethod", "HMAC-SHA1"},
        {"SignatureNonce", context_uuid(self->context, arena)},
        {"SignatureVersion", "1.0"},
        {"Timestamp", timestamp},
        {"Version", "2015-04-01"},
    };
    g_autoptr(GString) query = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(sorted); i++)
        if (sorted[i].value)
            g_string_append_printf(query, "%s%s=%s", i ? "&" : "", sorted[i].key,
                                   url_encode(arena, sorted[i].value, ""));
    return arena_strdup(arena, query->str);
}

// A nonce is good for one request, so each attempt is signed anew.
static Status sign(void *user, Arena *arena, HttpMessage *attempt, G_GNUC_UNUSED Error *err) {
    const Asking *self = user;
    const char *query = canonical_query(self, arena);
    Str key = str_of(arena_printf(arena, "%s&", self->caller->secret));
    Str text = str_of(arena_printf(arena, "GET&%%2F&%s", url_encode(arena, query, "")));
    uint8_t digest[SHA1_BYTES];
    GHmac *hmac = g_hmac_new(G_CHECKSUM_SHA1, key.data, key.size);
    g_hmac_update(hmac, text.data, (gssize)text.size);
    g_hmac_get_digest(hmac, digest, &(gsize){sizeof digest});
    g_hmac_unref(hmac);
    g_autofree char *signature = g_base64_encode(digest, sizeof digest);
    attempt->url =
        arena_printf(arena, "%s?%s&Signature=%s", self->url, query, url_encode(arena, signature, ""));
    return SINTER_OK;
}

// A refused signature is quoted back with the request, security token and all.
static Status refusal(int status, const json_t *answer, Error *err) {
    const char *reason = json_text_at(answer, "Message") ?: "";
    const char *quoted = strstr(reason, "GET&");
    return FAIL(err, SINTER_IO, "Alibaba's STS refused (HTTP %d %.60s: %.*s)", status,
                json_text_at(answer, "Code") ?: "",
                (int)MIN(quoted ? (size_t)(quoted - reason) : strlen(reason), MOST_REASON_BYTES), reason);
}

Status lease_from_alibaba(const Issuers *self, const AwsKey *caller, Role role, Lease *out, Error *err) {
    const char *endpoint = self->alibaba_sts_endpoint ?: USUAL_ENDPOINT;
    const char *url = arena_printf(self->arena, "%s%s%s", strstr(endpoint, "://") ? "" : "https://", endpoint,
                                   g_str_has_suffix(endpoint, "/") ? "" : "/");
    g_autoptr(Http) http = NULL;
    TRY(http_new(self->context, &self->to_sts, &http, err));
    g_auto(Buffer) body = {.budget = self->context->budget};
    Asking asking = {self->context, url, caller, role};
    HttpRequest request = {{"GET", url}, &body, .authorize = sign, .user = &asking, .outlives_cancel = true};
    TRY(http_send(http, self->arena, &request, 1, err));
    json_auto_t *answer = json_load_bounded(request.reply.body, 0, NULL);
    if (!answer)
        return FAIL(err, SINTER_IO, "%s does not answer as Alibaba's STS does (HTTP %d)",
                    url_shown(self->arena, url), request.reply.status);
    if (request.reply.status != 200)
        return refusal(request.reply.status, answer, err);
    const json_t *keys = json_object_get(answer, "Credentials");
    AwsKey key = {json_text_at(keys, "AccessKeyId"), json_text_at(keys, "AccessKeySecret"),
                  json_text_at(keys, "SecurityToken")};
    return lease_make(self->arena, key, json_text_at(keys, "Expiration"), out, err);
}
