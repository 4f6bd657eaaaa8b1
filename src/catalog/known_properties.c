#include "catalog/known_properties.h"

#include "base/suggest.h"

enum { MAX_SLIPS = 2 };

// Ours, and those of PyIceberg and Java that we pass over but that are not slips.
// clang-format off
static const char *const KNOWN[] = {
    "type", "uri", "warehouse", "catalog-name", "catalog-impl", "py-catalog-impl", "io-impl", "py-io-impl",
    "jdbc.user", "jdbc.password", "sql.timeout-seconds", "echo", "pool_pre_ping", "init_catalog_tables", "ugi",

    "token", "credential", "scope", "audience", "resource", "prefix", "oauth2-server-uri", "rest-page-size",
    "rest.sigv4-enabled", "rest.signing-name", "rest.signing-region", "rest.auth.type", "auth.type",
    "rest.auth.basic.username", "rest.auth.basic.password", "auth.basic.username", "auth.basic.password",
    "auth.oauth2.client_id", "auth.oauth2.client_secret", "auth.oauth2.token_url", "auth.oauth2.expires_in",
    "auth.oauth2.client-id", "auth.oauth2.client-secret", "auth.oauth2.token-url", "auth.oauth2.expires-in",
    "auth.oauth2.scope", "rest.access-key-id", "rest.secret-access-key", "rest.session-token",
    "rest.profile-name", "rest.role-arn", "rest.role-session-name", "rest.sigv4.max-retries",
    "rest.client.max-retries", "rest.client.connection-timeout-ms", "rest.client.socket-timeout-ms",
    "signer.uri", "signer.endpoint", "namespaces", "namespace-separator",
    "ssl.cabundle", "ssl.client.cert", "ssl.client.key",

    "client.region", "client.access-key-id", "client.secret-access-key", "client.session-token",
    "client.profile-name", "client.role-arn", "client.role-session-name", "client.sts-endpoint",
    "client.assume-role.arn", "client.assume-role.session-name", "client.assume-role.external-id",
    "client.assume-role.timeout-sec", "client.assume-role.region", "http-client.proxy-endpoint",
    "http-client.apache.connection-timeout-ms", "http-client.apache.socket-timeout-ms",

    "glue.id", "glue.endpoint", "glue.region", "glue.access-key-id", "glue.secret-access-key",
    "glue.session-token", "glue.profile-name", "glue.skip-archive", "glue.max-retries", "glue.retry-mode",
    "glue.role-arn", "glue.role-session-name",

    "s3.endpoint", "s3.region", "s3.access-key-id", "s3.secret-access-key", "s3.session-token",
    "s3.profile-name", "s3.role-arn", "s3.role-session-name", "s3.anonymous", "s3.path-style-access",
    "s3.force-virtual-addressing", "s3.resolve-region", "s3.proxy-uri", "s3.connect-timeout",
    "s3.request-timeout", "s3.signer", "s3.signer.uri", "s3.signer.endpoint", "s3.remote-signing-enabled",
    "s3.sse.type", "s3.sse.key", "s3.sse.md5", "s3.server-side-encryption", "s3.sse-kms-key-id",
    "s3.ca-bundle", "s3.retry.num-retries", "s3.acl", "s3.write.storage-class", "s3.multipart.part-size-bytes",
    "s3.sts-endpoint", "s3.assume-role.arn", "s3.assume-role.session-name", "s3.assume-role.external-id",
    "s3.assume-role.timeout-sec", "s3.session-token-expires-at-ms", "s3.cross-region-access-enabled",

    "oss.endpoint", "oss.access-key-id", "oss.access-key-secret", "oss.security-token", "cos.endpoint",
    "obs.endpoint", "client.access-key-secret", "client.security-token",

    "adls.account-name", "adls.account-key", "adls.account-host", "adls.sas-token", "adls.token",
    "adls.connection-string", "adls.tenant-id", "adls.client-id", "adls.client-secret", "adls.anon",
    "adls.credential",
    "adls.blob-storage-authority", "adls.blob-storage-scheme", "adls.dfs-storage-authority",
    "adls.dfs-storage-scheme", "adls.auth.shared-key.account.name", "adls.auth.shared-key.account.key",
    "adls.proxy-uri", "adls.ca-bundle", "adls.connect-timeout", "adls.request-timeout", "adls.retry.num-retries",

    "gcs.service.host", "gcs.oauth2.token", "gcs.project-id", "hf.endpoint", "hf.token",
};
// clang-format on

// What `key` is a slip for, or NULL. Mixing up dots, dashes and underscores does not count against it.
static const char *meant_by(const char *key) {
    g_autofree char *typed = g_strdelimit(g_strdup(key), "._", '-');
    const char *nearest = NULL;
    size_t least = MAX_SLIPS + 1;
    for (size_t i = 0; i < G_N_ELEMENTS(KNOWN); i++) {
        size_t size = strlen(KNOWN[i]);
        if (strncmp(KNOWN[i], key, size) == 0 &&
            (!key[size] || key[size] == '.')) // as adls.sas-token.ACCOUNT
            return NULL;
        g_autofree char *known = g_strdelimit(g_strdup(KNOWN[i]), "._", '-');
        Suggestion suggestion = {.typed = typed};
        suggest_consider(&suggestion, known);
        // Such as s3.access-key and s3.endpoint-url.
        bool is_cut_or_padded =
            strchr(KNOWN[i], '.') && (g_str_has_prefix(known, typed) || g_str_has_prefix(typed, known));
        size_t distance = is_cut_or_padded ? MIN(suggestion.distance, MAX_SLIPS) : suggestion.distance;
        if (suggestion.nearest && distance < least) {
            nearest = KNOWN[i];
            least = distance;
        }
    }
    return nearest;
}

void warn_of_mistyped_properties(Context *context, Properties properties) {
    for (size_t i = 0; i < properties.count; i++) {
        const char *key = properties.items[i].key, *meant = meant_by(key);
        if (meant && !properties_get(properties, meant))
            context_warn(context, "the property '%s' is unknown and has no effect. Did you mean '%s'?", key,
                         meant);
    }
}
