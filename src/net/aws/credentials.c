#include "base/environment.h"
#include "net/aws/issuers.h"
#include "net/aws/profiles.h"

enum { EARLY_MS = 5 * 60 * 1000, SHORTEST_USE_MS = 1000, MAX_CHAINED_PROFILES = 8, STS_ATTEMPTS = 5 };

struct AwsCredentials {
    Context *context;
    Properties properties;
    const char *prefix;
    bool is_foreign;
    GMutex lock;  // guards the rest
    Arena *arena; // holds this struct, and whatever is handed out by pointer
    Arena *lease_arena;
    Lease lease;
    const char *source;
    int64_t fetched_ms, due_ms;
    bool is_fixed; // it is written in the properties or the environment, and cannot change
    // Requests that wait together share one failure, instead of each asking again.
    Status failure;
    Error error;
};

// One walk along the chain.
typedef struct {
    const AwsCredentials *settings;
    Issuers issuers;
    Lease lease;
    const char *source;
    bool is_fixed;
} Search;

AwsCredentials *aws_credentials_new(Context *context, Properties properties, const char *prefix) {
    Arena *arena = arena_new();
    AwsCredentials *self = ARENA_NEW(arena, AwsCredentials, 1);
    *self = (AwsCredentials){context, properties_merge(arena, properties, (Properties){0}),
                             arena_strdup(arena, prefix), .arena = arena};
    g_mutex_init(&self->lock);
    return self;
}

void aws_credentials_set_foreign(AwsCredentials *credentials) {
    credentials->is_foreign = true;
}

void aws_credentials_free(AwsCredentials *credentials) {
    if (!credentials)
        return;
    g_mutex_clear(&credentials->lock);
    arena_free(credentials->lease_arena);
    arena_free(credentials->arena);
}

static void release(void *credentials) {
    aws_credentials_free(credentials);
}

AwsCredentials *aws_credentials_in_arena(Arena *arena, AwsCredentials *credentials) {
    return arena_defer(arena, credentials, release);
}

static const char *under(const AwsCredentials *self, const char *prefix, const char *name) {
    g_autofree char *key = g_strdup_printf("%s.%s", prefix, name);
    return properties_get(self->properties, key);
}

static const char *setting(const AwsCredentials *self, const char *name) {
    return under(self, self->prefix, name) ?: under(self, "client", name);
}

// NULL unless one was asked for.
static const char *named_profile(const AwsCredentials *self) {
    return setting(self, "profile-name") ?: environment_get("AWS_PROFILE") ?: environment_get("AWS_DEFAULT_PROFILE");
}

static const char *find_region(const AwsCredentials *self, Arena *arena) {
    const char *region =
        setting(self, "region") ?: environment_get("AWS_REGION") ?: environment_get("AWS_DEFAULT_REGION");
    Properties profile = {0};
    if (!region && profile_load(arena, named_profile(self) ?: "default", &profile))
        region = properties_get(profile, "region");
    return arena_strdup(arena, region);
}

// SINTER_NOT_FOUND if neither half is there. A key's parts are never gathered from several places.
static MUST_USE Status take_key(Search *search, AwsKey key, const char *source, Error *err) {
    if (!key.key_id && !key.secret)
        return FAIL(err, SINTER_NOT_FOUND, "there is no key in %s", source);
    if (!key.key_id || !key.secret)
        return FAIL(err, SINTER_INVALID, "there is %s in %s",
                    key.key_id ? "an access key id but no secret access key"
                               : "a secret access key but no access key id",
                    source);
    Arena *arena = search->issuers.arena;
    search->lease = (Lease){{arena_strdup(arena, key.key_id), arena_strdup(arena, key.secret),
                             arena_strdup(arena, key.session_token)}};
    search->source = source;
    return SINTER_OK;
}

static MUST_USE Status from_properties(Search *search, const char *prefix, Error *err) {
    const AwsCredentials *self = search->settings;
    AwsKey key = {under(self, prefix, "access-key-id"), under(self, prefix, "secret-access-key"),
                  under(self, prefix, "session-token")};
    return take_key(search, key, arena_printf(search->issuers.arena, "the %s.* properties", prefix), err);
}

static MUST_USE Status from_environment(Search *search, Error *err) {
    AwsKey key = {environment_get("AWS_ACCESS_KEY_ID"), environment_get("AWS_SECRET_ACCESS_KEY"),
                  environment_get("AWS_SESSION_TOKEN")};
    return take_key(search, key, "the environment", err);
}

static MUST_USE Status from_web_identity(Search *search, const char *token_file, Role role, Error *err) {
    if (!token_file)
        return FAIL(err, SINTER_NOT_FOUND, "there is no web identity");
    if (!role.arn)
        return FAIL(err, SINTER_INVALID, "a web identity token needs a role: set AWS_ROLE_ARN, or role_arn");
    search->source = arena_printf(search->issuers.arena, "the role %s, by web identity", role.arn);
    return lease_from_web_identity(&search->issuers, token_file, role, &search->lease, err);
}

static MUST_USE Status from_container(Search *search, Error *err) {
    search->source = "the container's role";
    return lease_from_container(&search->issuers, &search->lease, err);
}

static MUST_USE Status from_instance(Search *search, Error *err) {
    search->source = "the instance's role";
    return lease_from_instance(&search->issuers, &search->lease, err);
}

static MUST_USE Status assume(Search *search, Role role, Error *err) {
    AwsKey caller = search->lease.key;
    TRY(lease_from_role(&search->issuers, &caller, role, &search->lease, err), "with the key of %s",
        search->source);
    search->source = arena_printf(search->issuers.arena, "the role %s", role.arn);
    return SINTER_OK;
}

static MUST_USE Status from_named_source(Search *search, const char *name, Error *err) {
    if (g_ascii_strcasecmp(name, "Environment") == 0)
        return from_environment(search, err);
    if (g_ascii_strcasecmp(name, "EcsContainer") == 0)
        return from_container(search, err);
    if (g_ascii_strcasecmp(name, "Ec2InstanceMetadata") == 0)
        return from_instance(search, err);
    return FAIL(err, SINTER_INVALID,
                "role_arn needs source_profile, or credential_source as Environment, EcsContainer or "
                "Ec2InstanceMetadata");
}

// A profile that is another's source gives its own key if it has one, even beside a role.
static MUST_USE Status from_profile(Search *search, const char *name, int depth, Error *err) {
    Arena *arena = search->issuers.arena;
    const char *source = arena_printf(arena, "the profile '%s'", name);
    Properties profile = {0};
    if (!profile_load(arena, name, &profile))
        return FAIL(err, depth || named_profile(search->settings) ? SINTER_INVALID : SINTER_NOT_FOUND,
                    "%s is in neither ~/.aws/config nor ~/.aws/credentials", source);
    if (depth > MAX_CHAINED_PROFILES)
        return FAIL(err, SINTER_INVALID, "source_profile goes round in a circle");
    AwsKey key = {properties_get(profile, "aws_access_key_id"),
                  properties_get(profile, "aws_secret_access_key"),
                  properties_get(profile, "aws_session_token")};
    Role role = {properties_get(profile, "role_arn"), properties_get(profile, "role_session_name"),
                 properties_get(profile, "external_id"), properties_get(profile, "duration_seconds")};
    const char *token_file = properties_get(profile, "web_identity_token_file");
    if (token_file)
        return from_web_identity(search, token_file, role, err);
    bool needs_person = (role.arn && properties_get(profile, "mfa_serial")) ||
                        PROPERTY_OF(profile, "sso_session", "sso_start_url", "login_session");
    const char *command = properties_get(profile, "credential_process");
    if (role.arn && !needs_person && !(depth && key.key_id)) {
        const char *parent = properties_get(profile, "source_profile");
        Status status =
            parent ? from_profile(search, parent, depth + 1, err)
                   : from_named_source(search, properties_get(profile, "credential_source") ?: "", err);
        TRY(status == SINTER_NOT_FOUND ? SINTER_INVALID : status, "%s", source);
        return assume(search, role, err);
    }
    if (needs_person && !command && (role.arn || !key.key_id))
        return FAIL(err, SINTER_UNSUPPORTED,
                    "%s signs in with SSO or a code, which Sinter cannot do. Use a profile with: "
                    "credential_process = aws configure export-credentials --profile %s --format process",
                    source, name);
    if (key.key_id || !command)
        return take_key(search, key, source, err);
    search->source = arena_printf(arena, "the credential_process of %s", source);
    TRY(lease_from_process(&search->issuers, command, &search->lease, err), "%s", source);
    return SINTER_OK;
}

static MUST_USE Status from_chain(Search *search, Error *err) {
    const AwsCredentials *self = search->settings;
    const char *profile = named_profile(self) ?: "default";
    bool skips_environment = setting(self, "profile-name") != NULL;
    Status status = from_properties(search, self->prefix, err);
    if (status == SINTER_NOT_FOUND)
        status = from_properties(search, "client", err);
    if (status == SINTER_NOT_FOUND && !skips_environment)
        status = from_environment(search, err);
    search->is_fixed = status == SINTER_OK;
    if (status == SINTER_NOT_FOUND && !skips_environment && !self->is_foreign)
        status = from_web_identity(
            search, environment_get("AWS_WEB_IDENTITY_TOKEN_FILE"),
            (Role){environment_get("AWS_ROLE_ARN"), environment_get("AWS_ROLE_SESSION_NAME")}, err);
    if (status == SINTER_NOT_FOUND)
        status = from_profile(search, profile, 0, err);
    if (status == SINTER_NOT_FOUND && self->is_foreign)
        return FAIL(err, SINTER_IO,
                    "no credentials were found in %s.access-key-id and %s.secret-access-key, "
                    "AWS_ACCESS_KEY_ID or the "
                    "profile '%s', and this machine's role in AWS is not for other clouds",
                    self->prefix, self->prefix, profile);
    if (status == SINTER_NOT_FOUND)
        status = from_container(search, err);
    if (status == SINTER_NOT_FOUND)
        status = from_instance(search, err);
    if (status != SINTER_NOT_FOUND)
        return status;
    const char *why_not = arena_strdup(search->issuers.arena, err->message);
    return FAIL(
        err, SINTER_IO,
        "no credentials were found in %s.access-key-id and %s.secret-access-key, AWS_ACCESS_KEY_ID, a web "
        "identity, the profile '%s', the container or the instance (%s)",
        self->prefix, self->prefix, profile, why_not);
}

static MUST_USE Status search_all(Search *search, Error *err) {
    const AwsCredentials *self = search->settings;
    search->issuers.region = find_region(self, search->issuers.arena);
    // With Alibaba, AWS_ENDPOINT_URL names OSS, which is no STS.
    const char *sts_endpoint = setting(self, "sts-endpoint") ?: environment_get("AWS_ENDPOINT_URL_STS");
    search->issuers.alibaba_sts_endpoint = sts_endpoint;
    search->issuers.sts_endpoint = sts_endpoint ?: environment_get("AWS_ENDPOINT_URL");
    search->issuers.to_sts = (HttpOptions){
        .proxy = setting(self, "proxy-uri") ?: properties_get(self->properties, "http-client.proxy-endpoint"),
        .ca_file = setting(self, "ca-bundle") ?: environment_get("AWS_CA_BUNDLE"),
        .ca_setting = "AWS_CA_BUNDLE",
        .max_attempts = STS_ATTEMPTS,
    };
    TRY(from_chain(search, err));
    Role role = {setting(self, "role-arn") ?: setting(self, "assume-role.arn"),
                 setting(self, "role-session-name") ?: setting(self, "assume-role.session-name"),
                 setting(self, "assume-role.external-id"), setting(self, "assume-role.timeout-sec")};
    search->is_fixed &= !role.arn;
    return role.arn ? assume(search, role, err) : SINTER_OK;
}

static void fetch(AwsCredentials *self) {
    g_autoptr(Arena) arena = arena_new();
    Search search = {self, {self->context, arena}};
    self->failure = search_all(&search, &self->error);
    int64_t now_ms = context_now_ms(self->context), expires_ms = search.lease.expires_ms;
    self->fetched_ms = now_ms;
    self->due_ms = now_ms + SHORTEST_USE_MS;
    if (self->failure != SINTER_OK)
        return;
    arena_free(self->lease_arena);
    self->lease_arena = g_steal_pointer(&arena);
    self->lease = search.lease;
    self->is_fixed = search.is_fixed;
    if (g_strcmp0(self->source, search.source) != 0)
        self->source = arena_strdup(self->arena, search.source);
    self->due_ms =
        expires_ms ? MAX(self->due_ms, expires_ms - MIN((expires_ms - now_ms) / 2, EARLY_MS)) : INT64_MAX;
}

Status aws_credentials_get(AwsCredentials *credentials, Arena *arena, AwsKey *out, Error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&credentials->lock);
    if (context_now_ms(credentials->context) >= credentials->due_ms)
        fetch(credentials);
    // An issuer that is down for a moment does not matter while the old key lasts.
    if (credentials->failure != SINTER_OK && credentials->fetched_ms >= credentials->lease.expires_ms) {
        *err = credentials->error;
        return credentials->failure;
    }
    AwsKey key = credentials->lease.key;
    *out = (AwsKey){arena_strdup(arena, key.key_id), arena_strdup(arena, key.secret),
                    arena_strdup(arena, key.session_token)};
    return SINTER_OK;
}

bool aws_credentials_renew(AwsCredentials *credentials) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&credentials->lock);
    if (credentials->is_fixed)
        return false;
    // Many requests are refused at once, and one new key serves them all.
    credentials->due_ms = MIN(credentials->due_ms, credentials->fetched_ms + SHORTEST_USE_MS);
    return true;
}

const char *aws_credentials_source(AwsCredentials *credentials) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&credentials->lock);
    return credentials->source;
}

const char *aws_credentials_region(AwsCredentials *credentials) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&credentials->lock);
    return find_region(credentials, credentials->arena);
}
