#include "store/s3/address.h"

#include "base/environment.h"
#include "net/aws/services.h"
#include "store/object/bucket.h"

// The first is also every service that is not known.
static const S3Vendor VENDORS[] = {
    {"s3",
     "S3",
     ".amazonaws.com",
     NULL,
     NULL,
     "s3.endpoint",
     {"if-none-match", "*"},
     .absent_on_complete = true},
    {"oss",
     "OSS",
     ".aliyuncs.com",
     "oss-",
     ".aliyuncs.com",
     "oss.endpoint",
     {"x-oss-forbid-overwrite", "true"},
     .absent_on_begin = true,
     .absent_on_complete = true,
     .needs_virtual_hosts = true},
    // Its x-cos-forbid-overwrite passes our trial, but lets in writers that race (apache/opendal#7526).
    {"cos", "COS", ".myqcloud.com", "cos.", ".myqcloud.com", "cos.endpoint", .needs_virtual_hosts = true,
     .pages_by_marker = true},
    {"obs", "OBS", ".myhuaweicloud.com", "obs.", ".myhuaweicloud.com", "obs.endpoint",
     .needs_virtual_hosts = true, .pages_by_marker = true},
    {"gs",
     "Google Cloud Storage",
     "storage.googleapis.com",
     NULL,
     NULL,
     "gcs.service.host",
     {"x-goog-if-generation-match", "0"},
     .lacks_batch_delete = true},
};

#define AMAZON (&VENDORS[0])
#define GOOGLE (&VENDORS[G_N_ELEMENTS(VENDORS) - 1])

const S3Vendor *s3_amazon(void) {
    return AMAZON;
}

static const char *host_of(Arena *arena, const char *endpoint) {
    g_autoptr(GUri) uri = g_uri_parse(endpoint, G_URI_FLAGS_ENCODED, NULL);
    return arena_defer(arena, g_ascii_strdown(g_uri_get_host(uri), -1), g_free);
}

static const S3Vendor *vendor_of_scheme(const char *scheme) {
    const S3Vendor *vendor = GOOGLE;
    while (vendor > AMAZON && strcmp(vendor->scheme, scheme) != 0)
        vendor--;
    return vendor;
}

static const S3Vendor *vendor_of_host(const char *host) {
    for (size_t i = 0; i < G_N_ELEMENTS(VENDORS); i++)
        if (g_str_has_suffix(host, VENDORS[i].domain))
            return &VENDORS[i];
    return g_str_has_suffix(host, ".amazonaws.com.cn") ? AMAZON : NULL;
}

// As in s3.eu-west-1.amazonaws.com, s3-fips.dualstack.us-gov-east-1.amazonaws.com,
// s3.oss-cn-beijing-internal.aliyuncs.com and cos.ap-nanjing.myqcloud.com. NULL if it names none.
static const char *region_of_host(Arena *arena, const S3Vendor *vendor, const char *host) {
    const char *end = g_strrstr(host, vendor->domain), *start = end;
    while (start > host && start[-1] != '.')
        start--;
    char *label = arena_text(arena, (Str){(const uint8_t *)start, (size_t)(end - start)});
    if (g_str_has_prefix(label, "s3-") || g_str_has_prefix(label, "oss-"))
        label = strchr(label, '-') + 1;
    if (g_str_has_suffix(label, "-internal"))
        label[strlen(label) - strlen("-internal")] = '\0';
    return strchr(label, '-') && !g_str_has_prefix(label, "accelerate") && strcmp(label, "external-1") != 0
               ? label
               : NULL;
}

// Hadoop's connectors also take BUCKET.ENDPOINT where the bucket belongs.
static const char *split_off_endpoint(const S3Vendor *vendor, char *authority) {
    if (!vendor->before_region || !g_str_has_suffix(authority, vendor->domain))
        return NULL;
    g_autofree char *mark = g_strconcat(".", vendor->before_region, NULL);
    char *dot = g_strrstr(authority, mark);
    if (!dot)
        return NULL;
    *dot = '\0';
    return dot + 1;
}

// Returns the endpoint as it was typed, or NULL.
static const char *find_endpoint(Properties properties, S3Address *address) {
    const char *keys[] = {address->vendor->endpoint_property, "s3.endpoint"};
    const char *variables[] = {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, *text = NULL;
    // Google's token must not go to a store that was named for other files.
    if (address->vendor == GOOGLE && properties_get(properties, "gcs.oauth2.token"))
        return properties_get(properties, address->endpoint_setting = keys[0]);
    for (size_t i = 0; i < G_N_ELEMENTS(keys) && !text; i++)
        text = properties_get(properties, address->endpoint_setting = keys[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(variables) && !text; i++)
        text = environment_get(address->endpoint_setting = variables[i]);
    if (!text)
        address->endpoint_setting = keys[0];
    return text;
}

static MUST_USE Status choose_endpoint(Arena *arena, Properties properties, const char *in_location,
                                       S3Address *address, Error *err) {
    const S3Vendor *vendor = address->vendor;
    const char *text = find_endpoint(properties, address);
    if (in_location && !text)
        text = in_location;
    if (!text && vendor == GOOGLE)
        text = vendor->domain;
    if (!text && vendor->before_region && address->region)
        text =
            arena_printf(arena, "%s%s%s", vendor->before_region,
                         address->region + (g_str_has_prefix(address->region, "oss-") ? strlen("oss-") : 0),
                         vendor->after_region);
    if (!text && vendor->before_region)
        return FAIL(err, SINTER_INVALID, "%s needs its endpoint: add -p s3.endpoint=https://%sREGION%s",
                    vendor->name, vendor->before_region, vendor->after_region);
    return text ? endpoint_parse(arena, address->endpoint_setting, text, &address->endpoint, err) : SINTER_OK;
}

// A known host says more than the scheme does. Consoles show it with the bucket's name in front.
static void go_by_host(Arena *arena, S3Address *address) {
    const char *host = host_of(arena, address->endpoint);
    const S3Vendor *vendor = vendor_of_host(host);
    if (!vendor)
        return;
    address->vendor = vendor;
    address->is_vendors_host = true;
    const char *region = vendor == GOOGLE ? "auto" : region_of_host(arena, vendor, host);
    if (region && !address->is_region_fixed)
        address->region = region;
    const char *after_scheme = strstr(address->endpoint, "://") + strlen("://");
    const char *front =
        arena_printf(arena, "%s.%s", address->bucket, vendor->before_region ? vendor->before_region : "s3.");
    if (g_str_has_prefix(after_scheme, front))
        address->endpoint = arena_printf(arena, "%.*s%s", (int)(after_scheme - address->endpoint),
                                         address->endpoint, after_scheme + strlen(address->bucket) + 1);
}

static MUST_USE Status choose_style(Arena *arena, Properties properties, S3Address *address, Error *err) {
    // A dot in the bucket's name would not match Amazon's certificate.
    bool is_label =
        strspn(address->bucket, "abcdefghijklmnopqrstuvwxyz0123456789-") == strlen(address->bucket);
    bool is_path_style = !address->vendor->needs_virtual_hosts && (address->endpoint || !is_label);
    TRY(properties_flag(properties, "s3.path-style-access", &is_path_style, err));
    bool is_virtual = !is_path_style;
    TRY(properties_flag(properties, "s3.force-virtual-addressing", &is_virtual, err));
    if (!address->endpoint && !is_label)
        is_virtual = false;
    address->is_path_style =
        !is_virtual || (address->endpoint && g_hostname_is_ip_address(host_of(arena, address->endpoint)));
    return SINTER_OK;
}

Status s3_address(Arena *arena, Properties properties, ObjectName name, const char *usual_region,
                  S3Address *out, Error *err) {
    char *bucket = arena_text(arena, name.authority);
    const char *region = PROPERTY_OF(properties, "s3.region", "client.region");
    *out = (S3Address){vendor_of_scheme(name.scheme), bucket, .region = region ? region : usual_region,
                       .is_region_fixed = region != NULL};
    const char *in_location =
        name.endpoint.size ? arena_text(arena, name.endpoint) : split_off_endpoint(out->vendor, bucket);
    if (!is_plain_name(bucket, ".-_") || !g_ascii_isalnum(bucket[0]))
        return FAIL(err, SINTER_INVALID,
                    "it does not name a bucket. Write %s://BUCKET/PATH, and give the server as "
                    "-p s3.endpoint=URL",
                    name.scheme);
    if (g_str_has_suffix(bucket, "--x-s3"))
        return FAIL(err, SINTER_UNSUPPORTED, "directory buckets (S3 Express One Zone) are not supported");
    if (out->region && !is_plain_name(out->region, "-_"))
        return FAIL(err, SINTER_INVALID,
                    "the region must be a name such as eu-west-1. Check s3.region and AWS_REGION");
    TRY(choose_endpoint(arena, properties, in_location, out, err));
    if (out->endpoint)
        go_by_host(arena, out);
    out->region = out->region ? arena_strdup(arena, out->region) : "us-east-1";
    bool resolves_region = false, crosses_regions = false;
    TRY(properties_flag(properties, "s3.cross-region-access-enabled", &crosses_regions, err));
    TRY(properties_flag(properties, "s3.resolve-region", &resolves_region, err));
    out->is_region_fixed &= !resolves_region && !crosses_regions;
    return choose_style(arena, properties, out, err);
}

const char *s3_url(const S3Address *address, Arena *arena, const char *region, const char *key) {
    const char *endpoint = address->endpoint ?: aws_endpoint(arena, "s3", region);
    const char *path = key ? url_encode(arena, key, "/") : "";
    if (address->is_path_style)
        return arena_printf(arena, "%s/%s%s%s", endpoint, address->bucket, key ? "/" : "", path);
    const char *host = strstr(endpoint, "://") + strlen("://");
    return arena_printf(arena, "%.*s%s.%s/%s", (int)(host - endpoint), endpoint, address->bucket, host, path);
}
