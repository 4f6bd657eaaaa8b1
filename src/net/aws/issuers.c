#include "net/aws/issuers.h"

#include "base/environment.h"
#include "base/json_load.h"
#include "net/aws/services.h"
#include "net/xml.h"

#include <inttypes.h>

enum { LOCAL_ATTEMPTS = 3, LOCAL_TIMEOUT_MS = 1000 };

// What is on this machine or its link is never reached through a proxy.
static const HttpOptions NEARBY = {.proxy = "",
                                   .connect_timeout_ms = LOCAL_TIMEOUT_MS,
                                   .stall_timeout_ms = LOCAL_TIMEOUT_MS,
                                   .max_attempts = LOCAL_ATTEMPTS};

// STS throttles, and says that it could not reach an identity provider, under the status of a refusal.
static HttpVerdict judge(G_GNUC_UNUSED void *user, const HttpReply *reply) {
    g_autoptr(Arena) scratch = arena_new();
    const XmlNode *root;
    Error ignored;
    if (reply->status != 400 || xml_parse(scratch, reply->body, &root, &ignored) != SINTER_OK)
        return HTTP_BY_STATUS;
    const char *code = xml_text(xml_child(root, "Error"), "Code");
    return aws_is_throttling(code) || g_strcmp0(code, "IDPCommunicationError") == 0 ? HTTP_RETRY
                                                                                    : HTTP_BY_STATUS;
}

// The body is followed by a NUL. Clean-ups need keys too, so a cancellation does not stop it.
static MUST_USE Status ask(const Issuers *self, const HttpOptions *options, HttpMessage message,
                           HttpReply *out, Error *err) {
    g_autoptr(Http) http = NULL;
    TRY(http_new(self->context, options, &http, err));
    g_auto(Buffer) body = {.budget = self->context->budget};
    HttpRequest request = {message, &body, .judge = judge, .outlives_cancel = true};
    Status status = http_send(http, self->arena, &request, 1, err);
    *out = request.reply;
    TRY(status);
    out->body = arena_copy(self->arena, out->body);
    return SINTER_OK;
}

Status lease_make(Arena *arena, AwsKey key, const char *expiration, Lease *out, Error *err) {
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = expiration ? g_date_time_new_from_iso8601(expiration, utc) : NULL;
    if (!key.key_id || !key.secret)
        return FAIL(err, SINTER_IO, "the answer has no AccessKeyId and SecretAccessKey");
    if (expiration && !time)
        return FAIL(err, SINTER_IO, "the answer's Expiration is no ISO 8601 time");
    const char *token = key.session_token && key.session_token[0] ? key.session_token : NULL;
    *out = (Lease){
        {arena_strdup(arena, key.key_id), arena_strdup(arena, key.secret), arena_strdup(arena, token)},
        time ? g_date_time_to_unix(time) * 1000 : 0};
    return SINTER_OK;
}

static MUST_USE Status parse_lease(Arena *arena, const char *text, const char *token_key, Lease *out,
                                   Error *err) {
    json_auto_t *json = json_load_bounded(str_of(text), 0, NULL);
    if (!json)
        return FAIL(err, SINTER_IO, "the answer is not JSON");
    AwsKey key = {json_string_value(json_object_get(json, "AccessKeyId")),
                  json_string_value(json_object_get(json, "SecretAccessKey")),
                  json_string_value(json_object_get(json, token_key))};
    return lease_make(arena, key, json_string_value(json_object_get(json, "Expiration")), out, err);
}

static MUST_USE Status read_token(Arena *arena, const char *file, const char **out, Error *err) {
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(file, &text, NULL, &error))
        return FAIL(err, SINTER_IO, "%s", error->message);
    *out = arena_strdup(arena, g_strstrip(text));
    return SINTER_OK;
}

static const char *form_field(Arena *arena, const char *name, const char *value) {
    return value ? arena_printf(arena, "&%s=%s", name, url_encode(arena, value, "")) : "";
}

// `caller` is NULL for a web identity, whose token is the proof.
static MUST_USE Status call_sts(const Issuers *self, const AwsKey *caller, const char *token, Role role,
                                Lease *out, Error *err) {
    Arena *arena = self->arena;
    int64_t now_ms = context_now_ms(self->context);
    const char *action = caller ? "AssumeRole" : "AssumeRoleWithWebIdentity";
    const char *region = self->region ?: "us-east-1";
    const char *url =
        self->sts_endpoint
            ?: arena_printf(arena, "%s/", aws_endpoint(arena, "sts", url_encode(arena, region, "")));
    const char *session = role.session_name ?: arena_printf(arena, "sinter-%" PRId64, now_ms / 1000);
    HttpMessage message = {"POST", url};
    message.body = str_of(arena_printf(
        arena, "Action=%s&Version=2011-06-15%s%s%s%s%s", action, form_field(arena, "RoleArn", role.arn),
        form_field(arena, "RoleSessionName", session), form_field(arena, "ExternalId", role.external_id),
        form_field(arena, "DurationSeconds", role.duration_seconds),
        form_field(arena, "WebIdentityToken", token)));
    properties_set(arena, &message.headers, "content-type", "application/x-www-form-urlencoded");
    if (caller)
        aws_sign(arena, caller, &(AwsScope){"sts", region, now_ms}, &message);
    HttpReply reply;
    TRY(ask(self, &self->to_sts, message, &reply, err));
    const XmlNode *root = NULL;
    if (xml_parse(arena, reply.body, &root, err) != SINTER_OK)
        return FAIL(err, SINTER_IO, "%s does not answer as STS does (HTTP %d)", url_shown(arena, url),
                    reply.status);
    const XmlNode *fault = xml_child(root, "Error");
    if (reply.status != 200) {
        const char *code = xml_text(fault, "Code") ?: "", *reason = xml_text(fault, "Message") ?: "";
        // A refused signature is quoted back with the request, session token and all.
        return FAIL(err, SINTER_IO, "STS refused (HTTP %d %.60s: %.*s)", reply.status, code,
                    (int)MIN(strcspn(reason, "\r\n"), 400), reason);
    }
    const XmlNode *keys = xml_child(xml_child(root, arena_printf(arena, "%sResult", action)), "Credentials");
    AwsKey key = {xml_text(keys, "AccessKeyId"), xml_text(keys, "SecretAccessKey"),
                  xml_text(keys, "SessionToken")};
    return lease_make(arena, key, xml_text(keys, "Expiration"), out, err);
}

Status lease_from_role(const Issuers *self, const AwsKey *caller, Role role, Lease *out, Error *err) {
    TRY(g_str_has_prefix(role.arn, "acs:") ? lease_from_alibaba(self, caller, role, out, err)
                                           : call_sts(self, caller, NULL, role, out, err),
        "assuming the role %s", role.arn);
    return SINTER_OK;
}

Status lease_from_web_identity(const Issuers *self, const char *token_file, Role role, Lease *out,
                               Error *err) {
    const char *token;
    TRY(read_token(self->arena, token_file, &token, err), "reading the web identity token");
    role.external_id = NULL;
    TRY(call_sts(self, NULL, token, role, out, err), "assuming the role %s with a web identity", role.arn);
    return SINTER_OK;
}

Status lease_from_process(const Issuers *self, const char *command, Lease *out, Error *err) {
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(command, NULL, &words, NULL))
        return FAIL(err, SINTER_INVALID, "credential_process has an unclosed quote");
    g_autofree char *output = NULL;
    g_autoptr(GError) error = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, NULL, &status, &error) ||
        !g_spawn_check_wait_status(status, &error))
        return FAIL(err, SINTER_IO, "credential_process %s: %s", words[0], error->message);
    TRY(parse_lease(self->arena, output, "SessionToken", out, err), "credential_process %s", words[0]);
    return SINTER_OK;
}

static MUST_USE Status fetch_lease(const Issuers *self, HttpMessage message, Lease *out, Error *err) {
    HttpReply reply;
    TRY(ask(self, &NEARBY, message, &reply, err));
    if (reply.status != 200)
        return FAIL(err, SINTER_IO, "%s answered HTTP %d", url_shown(self->arena, message.url), reply.status);
    return parse_lease(self->arena, (const char *)reply.body.data, "Token", out, err);
}

// The token would otherwise cross a network in the clear.
static bool is_safe_for_token(const char *url) {
    static const char *const AGENTS[] = {"localhost",      "::1",          "169.254.170.2",
                                         "169.254.170.23", "fd00:ec2::23", NULL};
    g_autofree char *host = NULL;
    return g_str_has_prefix(url, "https://") ||
           (g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL) &&
            (g_strv_contains(AGENTS, host) ||
             (g_str_has_prefix(host, "127.") && g_hostname_is_ip_address(host))));
}

Status lease_from_container(const Issuers *self, Lease *out, Error *err) {
    const char *path = environment_get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    const char *url = path ? arena_printf(self->arena, "http://169.254.170.2%s", path)
                           : environment_get("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    if (!url)
        return FAIL(err, SINTER_NOT_FOUND, "this container has no role");
    if (!is_safe_for_token(url))
        return FAIL(err, SINTER_INVALID,
                    "AWS_CONTAINER_CREDENTIALS_FULL_URI must use https, or name this machine or its agent");
    const char *token = environment_get("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    const char *token_file = environment_get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    if (token_file)
        TRY(read_token(self->arena, token_file, &token, err), "reading the container's token");
    HttpMessage message = {"GET", url};
    if (token)
        properties_set(self->arena, &message.headers, "authorization", token);
    TRY(fetch_lease(self, message, out, err), "asking for the container's role");
    return SINTER_OK;
}

Status lease_from_instance(const Issuers *self, Lease *out, Error *err) {
    Arena *arena = self->arena;
    if (g_ascii_strcasecmp(environment_get("AWS_EC2_METADATA_DISABLED") ?: "", "true") == 0)
        return FAIL(err, SINTER_NOT_FOUND, "AWS_EC2_METADATA_DISABLED is set");
    const char *endpoint = environment_get("AWS_EC2_METADATA_SERVICE_ENDPOINT") ?: "http://169.254.169.254";
    const char *root =
        arena_printf(arena, "%s%slatest", endpoint, g_str_has_suffix(endpoint, "/") ? "" : "/");
    HttpMessage session = {"PUT", arena_printf(arena, "%s/api/token", root)};
    properties_set(arena, &session.headers, "x-aws-ec2-metadata-token-ttl-seconds", "300");
    HttpReply reply = {0};
    // The answer may be allowed too few hops to reach a container, which can still ask without a session.
    if (ask(self, &NEARBY, session, &reply, err) != SINTER_OK && !reply.may_have_acted)
        return FAIL(err, SINTER_NOT_FOUND, "no instance metadata service answers");
    HttpMessage message = {"GET", arena_printf(arena, "%s/meta-data/iam/security-credentials/", root)};
    if (reply.status == 200) // the first version of the service has no sessions
        properties_set(arena, &message.headers, "x-aws-ec2-metadata-token",
                       g_strstrip(arena_text(arena, reply.body)));
    TRY(ask(self, &NEARBY, message, &reply, err), "asking for the instance's role");
    if (reply.status != 200)
        return FAIL(err, SINTER_NOT_FOUND, "this instance has no role");
    const char *role = g_strstrip(arena_text(arena, reply.body));
    message.url = arena_printf(arena, "%s%s", message.url, url_encode(arena, role, "+=,@"));
    TRY(fetch_lease(self, message, out, err), "asking for the instance's role");
    return SINTER_OK;
}
