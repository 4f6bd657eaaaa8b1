#include "store/object/bucket.h"

#include "base/environment.h"
#include "base/units.h"

enum { MAX_TIMEOUT_SECONDS = 24 * 3600, MAX_RETRIES = 100 };

const char *object_key(const char *location) {
    ObjectName name;
    return location_split(location, &name) ? name.key : "";
}

bool bucket_borrow(Bucket *bucket, size_t size_bytes) {
    Budget *budget = bucket->context->budget;
    size_t share_bytes = budget_limit_bytes(budget) / STORE_SPARE_SHARE;
    if (budget_limit_bytes(budget) - budget_used_bytes(budget) < size_bytes + share_bytes)
        return false;
    if (atomic_fetch_add(&bucket->remote->borrowed_bytes, size_bytes) + size_bytes <= share_bytes)
        return true;
    bucket_repay(bucket, size_bytes);
    return false;
}

void bucket_repay(Bucket *bucket, size_t size_bytes) {
    bucket->remote->borrowed_bytes -= size_bytes;
}

bool is_plain_name(const char *text, const char *marks) {
    for (const char *at = text; *at; at++)
        if (!g_ascii_isalnum(*at) && !strchr(marks, *at))
            return false;
    return text[0] != '\0';
}

Status endpoint_parse(Arena *arena, const char *setting, const char *text, const char **out, Error *err) {
    const char *typed = g_strstrip(arena_strdup(arena, text));
    char *url = arena_printf(arena, "%s%s", strstr(typed, "://") ? "" : "https://", typed);
    for (size_t end = strlen(url); url[end - 1] == '/'; end--)
        url[end - 1] = '\0';
    for (char *at = url; *at != ':'; at++)
        *at = g_ascii_tolower(*at);
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    if (!uri || !(g_str_has_prefix(url, "http://") || g_str_has_prefix(url, "https://")) ||
        !g_uri_get_host(uri)[0] || strpbrk(url, "@?# "))
        return FAIL(err, SINTER_INVALID, "%s must be an address such as https://HOST or http://HOST:PORT",
                    setting);
    *out = url;
    return SINTER_OK;
}

// A bare number is in units of `unit_ms`.
static MUST_USE Status read_timeout(Properties properties, const char *key, double unit_ms, int64_t *out_ms,
                                    Error *err) {
    const char *text = properties_get(properties, key);
    if (!text)
        return SINTER_OK;
    char *end;
    double number_ms = g_ascii_strtod(text, &end) * unit_ms;
    if (!*end && number_ms >= 0 && number_ms <= MAX_TIMEOUT_SECONDS * 1000.0)
        *out_ms = (int64_t)number_ms;
    else if (units_parse_duration(text, out_ms, err) != SINTER_OK)
        return FAIL(err, SINTER_INVALID, "the property %s must be a number of %s", key,
                    unit_ms > 1 ? "seconds" : "milliseconds");
    return SINTER_OK;
}

// Iceberg has names for these only under `s3.` and `http-client.`. Azure takes them under `adls.`.
static MUST_USE Status connect_bucket(Bucket *bucket, const char *prefix, Error *err) {
    Properties properties = bucket->remote->properties;
    Arena *arena = bucket->arena;
    HttpOptions options = {
        .proxy = PROPERTY_OF(properties, arena_printf(arena, "%s.proxy-uri", prefix),
                             "http-client.proxy-endpoint"),
        .ca_setting = arena_printf(arena, "%s.ca-bundle", prefix),
    };
    options.ca_file = properties_get(properties, options.ca_setting);
    if (!options.ca_file && strcmp(prefix, "s3") == 0)
        options.ca_file = environment_get("AWS_CA_BUNDLE");
    TRY(read_timeout(properties, "http-client.apache.connection-timeout-ms", 1, &options.connect_timeout_ms,
                     err));
    TRY(read_timeout(properties, "http-client.apache.socket-timeout-ms", 1, &options.stall_timeout_ms, err));
    TRY(read_timeout(properties, arena_printf(arena, "%s.connect-timeout", prefix), 1000,
                     &options.connect_timeout_ms, err));
    TRY(read_timeout(properties, arena_printf(arena, "%s.request-timeout", prefix), 1000,
                     &options.stall_timeout_ms, err));
    const char *key = arena_printf(arena, "%s.retry.num-retries", prefix),
               *text = properties_get(properties, key);
    gint64 retries = -1;
    if (text && !g_ascii_string_to_signed(text, 10, 0, MAX_RETRIES, &retries, NULL))
        return FAIL(err, SINTER_INVALID, "the property %s must be a number from 0 to %d", key, MAX_RETRIES);
    options.max_attempts = (int)retries + 1;
    bucket->connection = options;
    return http_new(bucket->context, &options, &bucket->http, err);
}

static void bucket_close(void *self) {
    Bucket *bucket = self;
    if (bucket->http)
        http_free(bucket->http);
    arena_free(bucket->arena);
}

Status bucket_open(Remote *remote, ObjectName name, Store **out, Error *err) {
    static const StoreDriver DRIVER = {
        .read = bucket_read,
        .begin_upload = bucket_begin_upload,
        .put = bucket_put,
        .list = bucket_list,
        .walk = bucket_walk,
        .stat = bucket_stat,
        .delete_files = bucket_delete,
        .close = bucket_close,
        .check_exclusive = bucket_check_exclusive,
    };
    Arena *arena = arena_new();
    Bucket *bucket = ARENA_NEW(arena, Bucket, 1);
    *bucket = (Bucket){remote, remote->context, arena,
                       grant_new(arena, remote->context, remote->properties, remote->access)};
    g_autoptr(Store) store = store_new(&DRIVER, bucket);
    bool is_azure = strcmp(name.scheme, "abfs") == 0;
    TRY(is_azure ? azure_attach(bucket, name, err) : s3_attach(bucket, name, err));
    TRY(connect_bucket(bucket, is_azure ? "adls" : "s3", err));
    *out = g_steal_pointer(&store);
    return SINTER_OK;
}
