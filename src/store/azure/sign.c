// The three proofs that Azure Storage takes: a shared key, a SAS, and a token from Microsoft Entra ID.
#include "base/environment.h"
#include "base/json_load.h"
#include "store/azure/azure.h"

#include <stdlib.h>

enum { SHA256_BYTES = 32, EARLY_MS = 5 * 60 * 1000, MAX_LIFE_SECONDS = 24 * 3600 };

static int compare_names(const void *a, const void *b) {
    return strcmp(((const Property *)a)->key, ((const Property *)b)->key);
}

static void append_signed_text(GString *text, const Call *call, Arena *arena, HttpMessage *attempt) {
    static const char *const STANDARD[] = {
        "content-encoding",
        "content-language",
        "content-length",
        "content-md5",
        "content-type",
        "date",
        "if-modified-since",
        "if-match",
        "if-none-match",
        "if-unmodified-since",
        "range",
    };
    const Azure *azure = call->bucket->state;
    Properties headers = properties_merge(arena, attempt->headers, (Properties){0});
    if (attempt->body.size)
        properties_set(arena, &headers, "content-length", arena_printf(arena, "%zu", attempt->body.size));
    g_string_append_printf(text, "%s\n", attempt->method);
    for (size_t i = 0; i < G_N_ELEMENTS(STANDARD); i++)
        g_string_append_printf(text, "%s\n", properties_get(headers, STANDARD[i]) ?: "");
    qsort(headers.items, headers.count, sizeof *headers.items, compare_names);
    for (size_t i = 0; i < headers.count; i++)
        if (g_str_has_prefix(headers.items[i].key, "x-ms-"))
            g_string_append_printf(text, "%s:%s\n", headers.items[i].key, headers.items[i].value);
    const char *path = strchr(strstr(attempt->url, "://") + strlen("://"), '/');
    g_string_append_printf(text, "/%s%.*s", azure->address.account, (int)strcspn(path, "?"), path);
    for (size_t i = 0; i < call->query.count; i++)
        g_string_append_printf(text, "\n%s:%s", call->query.items[i].key, call->query.items[i].value);
}

static MUST_USE Status sign_with_key(const Call *call, Arena *arena, AzureCredential credential,
                                     HttpMessage *attempt, Error *err) {
    const Azure *azure = call->bucket->state;
    gsize key_bytes = 0;
    g_autofree uint8_t *key = g_base64_decode(credential.secret, &key_bytes);
    if (!key_bytes)
        return FAIL(err, SINTER_INVALID, "the account key from %s is not base64", credential.source);
    g_autoptr(GString) text = g_string_new("");
    append_signed_text(text, call, arena, attempt);
    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, key, key_bytes);
    uint8_t digest[SHA256_BYTES];
    g_hmac_update(hmac, (const uint8_t *)text->str, (gssize)text->len);
    g_hmac_get_digest(hmac, digest, &(gsize){sizeof digest});
    g_autofree char *signature = g_base64_encode(digest, sizeof digest);
    properties_set(arena, &attempt->headers, "authorization",
                   arena_printf(arena, "SharedKey %s:%s", azure->address.account, signature));
    return SINTER_OK;
}

static MUST_USE Status write_form(Arena *arena, AzureCredential application, HttpMessage *out, Error *err) {
    if (!application.tenant_id || !application.client_id)
        return FAIL(err, SINTER_INVALID, "%s needs the ids of the tenant and of the client beside it",
                    application.source);
    const char *authority, *proof = "client_secret", *secret = application.secret;
    TRY(endpoint_parse(arena, "AZURE_AUTHORITY_HOST",
                       environment_get("AZURE_AUTHORITY_HOST") ?: "login.microsoftonline.com", &authority,
                       err));
    if (!secret) {
        char *assertion = NULL;
        if (!g_file_get_contents(application.assertion_file, &assertion, NULL, NULL))
            return FAIL(err, SINTER_IO, "cannot read %s, which AZURE_FEDERATED_TOKEN_FILE names",
                        application.assertion_file);
        secret = g_strstrip(arena_defer(arena, assertion, g_free));
        proof = "client_assertion_type=urn%3Aietf%3Aparams%3Aoauth%3Aclient-assertion-type%3Ajwt-bearer&"
                "client_assertion";
    }
    out->method = "POST";
    out->url = arena_printf(arena, "%s/%s/oauth2/v2.0/token", authority,
                            url_encode(arena, application.tenant_id, ""));
    out->body = str_of(arena_printf(arena, "grant_type=client_credentials&scope=%s&client_id=%s&%s=%s",
                                    url_encode(arena, "https://storage.azure.com/.default", ""),
                                    url_encode(arena, application.client_id, ""), proof,
                                    url_encode(arena, secret, "")));
    properties_set(arena, &out->headers, "content-type", "application/x-www-form-urlencoded");
    return SINTER_OK;
}

static MUST_USE Status take_token(Azure *azure, const json_t *answer, int status, int64_t now_ms,
                                  Error *err) {
    const char *token = json_string_value(json_object_get(answer, "access_token"));
    if (status != 200 || !token) {
        const char *why = json_string_value(json_object_get(answer, "error_description")) ?: "no token";
        return FAIL(err, SINTER_IO, "HTTP %d: %.*s. Check the tenant, the client and its secret", status,
                    (int)strcspn(why, "\r\n"), why);
    }
    int64_t life_ms =
        CLAMP(json_integer_value(json_object_get(answer, "expires_in")), 1, MAX_LIFE_SECONDS) * 1000;
    azure->token_due_ms = now_ms + life_ms - MIN(life_ms / 2, EARLY_MS);
    g_free(azure->token);
    azure->token = g_strdup(token);
    return SINTER_OK;
}

// The lock is held, so that one request signs in for all.
static MUST_USE Status refresh_token(const Call *call, Arena *arena, Error *err) {
    Context *context = call->bucket->context;
    Azure *azure = call->bucket->state;
    int64_t now_ms = context_now_ms(context);
    if (!atomic_exchange(&azure->is_token_refused, false) && now_ms < azure->token_due_ms)
        return SINTER_OK;
    if (!azure->sign_in)
        TRY(http_new(context, &call->bucket->connection, &azure->sign_in, err));
    g_auto(Buffer) body = {.budget = context->budget};
    HttpRequest request = {.into = &body, .outlives_cancel = call->outlives_cancel};
    TRY(write_form(arena, azure->credential, &request.message, err));
    TRY(http_send(azure->sign_in, arena, &request, 1, err));
    json_t *answer = json_load_bounded(buffer_str(&body), 0, NULL);
    Status status = take_token(azure, answer, request.reply.status, now_ms, err);
    json_decref(answer);
    return status;
}

// An application's credential comes back as the token that it gives.
static MUST_USE Status current_credential(const Call *call, Arena *arena, Terms terms, AzureCredential *out,
                                          Error *err) {
    Azure *azure = call->bucket->state;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&azure->lock);
    if (terms.generation > azure->generation) {
        azure->credential = azure_credential(azure->arena, terms.properties, &azure->address);
        azure->generation = terms.generation;
        azure->source = azure->credential.source;
        azure->signs_in = azure->credential.proof == AZURE_APPLICATION;
    }
    *out = azure->credential;
    if (out->proof != AZURE_APPLICATION)
        return SINTER_OK;
    TRY(refresh_token(call, arena, err), "signing in to Microsoft Entra ID with %s", out->source);
    *out = (AzureCredential){AZURE_TOKEN, out->source, arena_strdup(arena, azure->token)};
    return SINTER_OK;
}

Status azure_sign(const Call *call, Arena *arena, Terms terms, HttpMessage *attempt, Error *err) {
    const Azure *azure = call->bucket->state;
    AzureCredential credential;
    TRY(current_credential(call, arena, terms, &credential, err));
    if (credential.proof == AZURE_NOTHING)
        return FAIL(
            err, SINTER_IO,
            "there are no credentials for the account '%s'. Set adls.account-key, adls.sas-token, "
            "adls.connection-string, adls.token or adls.client-secret. A public container needs -p "
            "adls.anon=true, and a table that is copied or mounted on this machine --map-path OLD=NEW",
            azure->address.account);
    if (credential.proof == AZURE_KEY)
        return sign_with_key(call, arena, credential, attempt, err);
    if (credential.proof == AZURE_TOKEN)
        properties_set(arena, &attempt->headers, "authorization",
                       arena_printf(arena, "Bearer %s", credential.secret));
    if (credential.proof ==
        AZURE_SAS) // which is encoded already, unless it was pasted from somewhere that decodes
        attempt->url =
            arena_printf(arena, "%s%c%s", attempt->url, call->query.count ? '&' : '?',
                         url_encode(arena, g_strstrip(arena_strdup(arena, credential.secret)), "%&="));
    return SINTER_OK;
}
