#include "catalog/service.h"

#include "base/json_load.h"
#include "format/metadata_text.h"
#include "net/aws/services.h"

enum { MAX_QUOTED_CHARACTERS = 400, SHORTEST_SECRET = 4 };

Status service_number(Properties properties, const char *key, int least, int64_t *value, Error *err) {
    const char *text = properties_get(properties, key);
    if (text && !g_ascii_string_to_signed(text, 10, least, INT32_MAX - 1, value, NULL))
        return FAIL(err, SINTER_INVALID, "the property %s must be a whole number, at least %d", key, least);
    return SINTER_OK;
}

Status service_base_url(Arena *arena, const char *key, const char *url, const char **out, Error *err) {
    UrlParts parts = url_split(url);
    bool is_web = g_ascii_strncasecmp(url, "http://", 7) == 0 || g_ascii_strncasecmp(url, "https://", 8) == 0;
    if (!is_web || !parts.host.size)
        return FAIL(err, SINTER_INVALID, "%s must start with http:// or https:// and a host", key);
    // No part of it is shown, since a password with a slash in it would pass for a host and a path.
    if (strpbrk(url, "@?# "))
        return FAIL(err, SINTER_INVALID,
                    "%s cannot have a user, a password, a query or a space in it. Give those as properties",
                    key);
    char *base = arena_strdup(arena, url);
    for (size_t size = strlen(base); base[size - 1] == '/'; size--)
        base[size - 1] = '\0';
    *out = base;
    return SINTER_OK;
}

static void release_http(void *http) {
    http_free(http);
}

Status service_connect(Arena *arena, Context *context, const HttpOptions *options, Http **out, Error *err) {
    TRY(http_new(context, options, out, err));
    arena_defer(arena, *out, release_http);
    return SINTER_OK;
}

AwsCredentials *service_credentials(Arena *arena, Context *context, Properties properties,
                                    const char *prefix) {
    return aws_credentials_in_arena(arena, aws_credentials_new(context, properties, prefix));
}

Namespaces service_namespaces(Arena *arena, Properties properties) {
    g_auto(GStrv) parts = g_strsplit(properties_get(properties, "namespaces") ?: "", ",", -1);
    Namespaces namespaces = {0};
    for (char **part = parts; *part; part++)
        if (*g_strstrip(*part))
            VEC_PUSH(arena, &namespaces, arena_strdup(arena, *part));
    return namespaces;
}

Answer service_read_answer(Arena *arena, Str body) {
    if (body.size == 0)
        return (Answer){0};
    json_t *members = json_in_arena(arena, json_object());
    Answer answer = {members};
    JsonCursor cursor = json_cursor(body);
    size_t tree_bytes = 0;
    json_cursor_enter(&cursor, '{');
    for (Str key; json_cursor_next_member(&cursor, &key);) {
        Str text = json_cursor_skip(&cursor);
        if (str_is(key, "metadata")) {
            answer.metadata = text;
            continue;
        }
        if (cursor.failed)
            break;
        const uint8_t *quote = key.data - 1;
        tree_bytes += json_tree_bytes((Str){quote, (size_t)(cursor.at - quote)});
        if (tree_bytes > (size_t)JSON_MAX_TREE_MB << 20)
            return (Answer){.excess = JSON_TOO_LARGE};
        if (json_object_set_new(members, arena_text(arena, key),
                                json_loadb((const char *)text.data, text.size, JSON_DECODE_ANY, NULL)))
            return (Answer){0};
    }
    if (cursor.depth > JSON_TEXT_MAX_DEPTH)
        return (Answer){.excess =
                            arena_printf(arena, "its JSON nests more than %d deep", JSON_TEXT_MAX_DEPTH)};
    return json_cursor_finish(&cursor) ? answer : (Answer){0};
}

static const char *quotable(Arena *arena, const char *text, const char *const *secrets) {
    g_autoptr(GString) blotted = g_string_new(text);
    for (; *secrets; secrets++)
        if (strlen(*secrets) >= SHORTEST_SECRET)
            g_string_replace(blotted, *secrets, "***", 0);
    g_autofree char *line = g_utf8_make_valid(blotted->str, (gssize)strcspn(blotted->str, "\r\n"));
    if (g_utf8_strlen(line, -1) > MAX_QUOTED_CHARACTERS)
        *g_utf8_offset_to_pointer(line, MAX_QUOTED_CHARACTERS) = '\0';
    if (g_str_has_suffix(g_strchomp(line), "."))
        line[strlen(line) - 1] = '\0';
    return arena_strdup(arena, line);
}

// AWS may put a package before the name, and a URL after it.
static const char *amazon_type(Arena *arena, const json_t *body, Properties headers) {
    const char *type = properties_get(headers, "x-amzn-errortype") ?: json_text_at(body, "__type");
    if (!type)
        return NULL;
    const char *name = arena_text(arena, (Str){(const uint8_t *)type, strcspn(type, ":")});
    return strchr(name, '#') ? strchr(name, '#') + 1 : name;
}

Refusal service_read_refusal(Arena *arena, const HttpReply *reply, const char *const *secrets) {
    Answer answer = service_read_answer(arena, reply->body);
    const json_t *body = answer.members, *error = json_object_get(body, "error");
    const char *type =
        json_text_at(error, "type") ?: amazon_type(arena, body, reply->headers) ?: json_string_value(error);
    const char *message = json_text_at(error, "message") ?: json_text_at(body, "error_description");
    if (!message)
        message = json_text_at(body, "message") ?: json_text_at(body, "Message") ?: answer.excess;
    return (Refusal){reply->status, quotable(arena, type, secrets), quotable(arena, message, secrets)};
}

const char *refusal_text(Arena *arena, Refusal refusal) {
    return arena_printf(arena, "HTTP %d%s%s%s%s", refusal.status, refusal.type[0] ? ", " : "", refusal.type,
                        refusal.message[0] ? ": " : "", refusal.message);
}

bool refusal_mentions(Refusal refusal, const char *words) {
    return strcasestr(refusal.type, words) || strcasestr(refusal.message, words);
}

bool refusal_is_throttling(Refusal refusal) {
    return refusal.status == 429 || (refusal.status == 400 && aws_is_throttling(refusal.type));
}

bool refusal_is_expired_key(Refusal refusal) {
    return refusal.status / 100 == 4 &&
           (g_str_has_prefix(refusal.type, "ExpiredToken") ||
            refusal_mentions(refusal, "token included in the request is expired"));
}

const char *refusal_of_signature(Arena *arena, Refusal refusal, AwsCredentials *credentials,
                                 const char *region_key) {
    const char *source = aws_credentials_source(credentials) ?: "the AWS credentials";
    if (refusal.status != 400 && refusal.status != 401 && refusal.status != 403)
        return NULL;
    if (refusal_is_expired_key(refusal))
        return arena_printf(arena, "The session of the key from %s has expired", source);
    if (refusal_mentions(refusal, "scoped to a valid region"))
        return arena_printf(arena, "The region is not the endpoint's: correct %s", region_key);
    if (refusal_mentions(refusal, "scoped to correct service"))
        return "The service's name is not the endpoint's: correct rest.signing-name, or the endpoint";
    if (refusal_mentions(refusal, "Signature expired") || refusal_mentions(refusal, "not yet current"))
        return "This machine's clock is wrong";
    if (refusal_mentions(refusal, "InvalidSignature") || refusal_mentions(refusal, "SignatureDoesNotMatch"))
        return arena_printf(arena, "The secret access key from %s is wrong", source);
    if (refusal_mentions(refusal, "UnrecognizedClient") ||
        refusal_mentions(refusal, "InvalidClientTokenId") || refusal_mentions(refusal, "InvalidAccessKeyId"))
        return arena_printf(arena, "The access key id or the session token from %s is not known there",
                            source);
    return NULL;
}
