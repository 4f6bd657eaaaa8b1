#include "store/azure/account.h"

#include "base/environment.h"
#include "store/object/bucket.h"

#define CONNECTION_VARIABLE "AZURE_STORAGE_CONNECTION_STRING"

// A location comes from a table's files, and must not be able to send a token to a host of its choice.
static const char *const CLOUDS[] = {"core.windows.net", "core.chinacloudapi.cn", "core.usgovcloudapi.net",
                                     "fabric.microsoft.com", NULL};

// "AccountName=a;AccountKey=k", with its names in lower case.
static Properties parse_connection(Arena *arena, const char *text) {
    Properties fields = {0};
    g_auto(GStrv) pairs = g_strsplit(text ? text : "", ";", -1);
    for (char **pair = pairs; *pair; pair++) {
        char *equals = strchr(*pair, '=');
        if (!equals)
            continue;
        g_autofree char *name = g_ascii_strdown(*pair, equals - *pair);
        properties_set(arena, &fields, g_strstrip(name), g_strstrip(equals + 1));
    }
    return fields;
}

static bool is_for(const AzureAddress *address, const char *named) {
    return !named || g_ascii_strcasecmp(named, address->account) == 0;
}

static Properties connection_for(Arena *arena, const AzureAddress *address, const char *text) {
    Properties fields = parse_connection(arena, text);
    return is_for(address, properties_get(fields, "accountname")) ? fields : (Properties){0};
}

// Catalogs vend KEY.HOST or KEY.ACCOUNT.
static const char *property_for(Arena *arena, Properties properties, const AzureAddress *address,
                                const char *key) {
    const char *account = address->account;
    return PROPERTY_OF(properties, arena_printf(arena, "%s.%s", key, address->host),
                       arena_printf(arena, "%s.%s.dfs.core.windows.net", key, account),
                       arena_printf(arena, "%s.%s.blob.core.windows.net", key, account),
                       arena_printf(arena, "%s.%s", key, account), key);
}

static const char *account_in(Properties properties) {
    return PROPERTY_OF(properties, "adls.account-name", "adls.auth.shared-key.account.name");
}

static const char *account_in_environment(void) {
    return environment_get("AZURE_STORAGE_ACCOUNT_NAME") ?: environment_get("AZURE_STORAGE_ACCOUNT");
}

static const char *find_account(Arena *arena, Properties properties) {
    Properties given = parse_connection(arena, properties_get(properties, "adls.connection-string"));
    Properties usual = parse_connection(arena, environment_get(CONNECTION_VARIABLE));
    return account_in(properties) ?: properties_get(given, "accountname") ?: account_in_environment()
                                  ?: properties_get(usual, "accountname");
}

static const char *endpoint_in(Arena *arena, Properties connection, const char *account) {
    const char *suffix = properties_get(connection, "endpointsuffix");
    if (properties_get(connection, "blobendpoint") || !suffix)
        return properties_get(connection, "blobendpoint");
    return arena_printf(arena, "%s://%s.blob.%s",
                        properties_get(connection, "defaultendpointsprotocol") ?: "https", account, suffix);
}

// Returns the endpoint as it was typed, or NULL.
static const char *find_endpoint(Arena *arena, Properties properties, AzureAddress *address) {
    const char *account = address->account, *text;
    const char *scheme = properties_get(properties, "adls.blob-storage-scheme") ?: "https";
    // As in Arrow: a suffix to the account's name, or else a server that has the account in the path.
    if ((text = properties_get(properties, address->endpoint_setting = "adls.blob-storage-authority")))
        return text[0] == '.' ? arena_printf(arena, "%s://%s%s", scheme, account, text)
                              : arena_printf(arena, "%s://%s/%s", scheme, text, account);
    if (is_for(address, account_in(properties)) &&
        (text = properties_get(properties, address->endpoint_setting = "adls.account-host")))
        return text;
    text = property_for(arena, properties, address, address->endpoint_setting = "adls.connection-string");
    if (text && g_str_has_prefix(text, "http")) // Java takes a bare endpoint under this name
        return text;
    if (!text)
        text = environment_get(address->endpoint_setting = CONNECTION_VARIABLE);
    if ((text = endpoint_in(arena, connection_for(arena, address, text), account)))
        return text;
    address->endpoint_setting = "the account in the location";
    return NULL;
}

// Data Lake storage is reached through the Blob service of the same account. NULL if it is not Azure's host.
static const char *endpoint_of_host(Arena *arena, const AzureAddress *address) {
    const char *rest = strchr(address->host, '.');
    if (!rest)
        return arena_printf(arena, "%s.blob.%s", address->account, CLOUDS[0]);
    if (!g_str_has_prefix(rest, ".dfs.") && !g_str_has_prefix(rest, ".blob."))
        return NULL;
    const char *cloud = strchr(rest + 1, '.') + 1;
    return g_strv_contains(CLOUDS, cloud) ? arena_printf(arena, "%s.blob.%s", address->account, cloud) : NULL;
}

Status azure_address(Arena *arena, Properties properties, ObjectName name, AzureAddress *out, Error *err) {
    char *container = arena_text(arena, name.authority), *at = strchr(container, '@');
    *out = (AzureAddress){container, .host = at ? at + 1 : ""};
    if (at)
        *at = '\0';
    out->account = at ? arena_text(arena, (Str){(const uint8_t *)out->host, strcspn(out->host, ".")})
                      : find_account(arena, properties);
    if (!is_plain_name(container, "-_$") || !out->account || !is_plain_name(out->account, "-"))
        return FAIL(err, SINTER_INVALID,
                    "it does not name a container and an account. Write "
                    "abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH, or set adls.account-name");
    const char *text = find_endpoint(arena, properties, out) ?: endpoint_of_host(arena, out);
    if (!text)
        return FAIL(err, SINTER_INVALID,
                    "%s is not a host of Azure Storage. If it is meant, set adls.account-host", out->host);
    return endpoint_parse(arena, out->endpoint_setting, text, &out->endpoint, err);
}

// Keeps the first that is set.
static void offer(AzureCredential *best, AzureProof proof, const char *source, const char *secret) {
    if (!best->proof && secret)
        *best = (AzureCredential){proof, source, secret + (proof == AZURE_SAS && secret[0] == '?')};
}

static void offer_connection(AzureCredential *best, const char *source, Properties connection) {
    offer(best, AZURE_SAS, source, properties_get(connection, "sharedaccesssignature"));
    offer(best, AZURE_KEY, source, properties_get(connection, "accountkey"));
}

static void offer_application(AzureCredential *best, AzureCredential application) {
    if (!best->proof && (application.secret || application.assertion_file))
        *best = application;
}

AzureCredential azure_credential(Arena *arena, Properties properties, const AzureAddress *address) {
    AzureCredential best = {0};
    offer(&best, AZURE_SAS, "adls.sas-token", property_for(arena, properties, address, "adls.sas-token"));
    offer(&best, AZURE_TOKEN, "adls.token", properties_get(properties, "adls.token"));
    if (is_for(address, account_in(properties))) {
        const char *either = properties_get(properties, "adls.credential");
        offer(&best, either && strchr(either, '&') ? AZURE_SAS : AZURE_KEY, "adls.credential", either);
        offer(&best, AZURE_KEY, "adls.account-key",
              PROPERTY_OF(properties, "adls.account-key", "adls.auth.shared-key.account.key"));
    }
    const char *connection = property_for(arena, properties, address, "adls.connection-string");
    offer_connection(&best, "adls.connection-string", connection_for(arena, address, connection));
    offer_application(&best, (AzureCredential){AZURE_APPLICATION, "adls.client-secret",
                                               properties_get(properties, "adls.client-secret"),
                                               properties_get(properties, "adls.tenant-id"),
                                               properties_get(properties, "adls.client-id")});
    offer(&best, AZURE_ANONYMOUS, "adls.anon", is_true(properties_get(properties, "adls.anon")) ? "" : NULL);

    offer_connection(&best, CONNECTION_VARIABLE,
                     connection_for(arena, address, environment_get(CONNECTION_VARIABLE)));
    if (is_for(address, account_in_environment())) {
        offer(&best, AZURE_SAS, "AZURE_STORAGE_SAS_TOKEN", environment_get("AZURE_STORAGE_SAS_TOKEN"));
        offer(&best, AZURE_KEY, "AZURE_STORAGE_ACCOUNT_KEY", environment_get("AZURE_STORAGE_ACCOUNT_KEY"));
        offer(&best, AZURE_KEY, "AZURE_STORAGE_KEY", environment_get("AZURE_STORAGE_KEY"));
    }
    offer_application(&best, (AzureCredential){AZURE_APPLICATION, "AZURE_STORAGE_CLIENT_SECRET",
                                               environment_get("AZURE_STORAGE_CLIENT_SECRET"),
                                               environment_get("AZURE_STORAGE_TENANT_ID"),
                                               environment_get("AZURE_STORAGE_CLIENT_ID")});
    offer_application(
        &best, (AzureCredential){AZURE_APPLICATION, "AZURE_CLIENT_ID", environment_get("AZURE_CLIENT_SECRET"),
                                 environment_get("AZURE_TENANT_ID"), environment_get("AZURE_CLIENT_ID"),
                                 environment_get("AZURE_FEDERATED_TOKEN_FILE")});
    return best;
}
