#include "store/s3/s3.h"

#include "base/units.h"

#define SMALLEST_PART_BYTES ((int64_t)5 << 20)
#define LARGEST_PART_BYTES ((int64_t)5 << 30)

// Alibaba's keys have other names in Iceberg's Java library and in its Rust one.
static Properties with_aws_names(Arena *arena, Properties properties) {
    static const char *const NAMES[][3] = {
        {"oss.access-key-id", "oss.access-key-secret", "oss.security-token"},
        {"client.access-key-id", "client.access-key-secret", "client.security-token"},
    };
    static const char *const AWS_NAMES[] = {"s3.access-key-id", "s3.secret-access-key", "s3.session-token"};
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++) {
        if (!properties_get(properties, NAMES[i][1]))
            continue;
        Properties renamed = {0};
        for (size_t k = 0; k < G_N_ELEMENTS(AWS_NAMES); k++) {
            const char *value = properties_get(properties, NAMES[i][k]);
            properties_set(arena, &renamed, AWS_NAMES[k], value ? value : "");
        }
        return properties_merge(arena, properties, renamed);
    }
    return properties;
}

AwsCredentials *s3_credentials_new(Context *context, Properties properties, const S3Vendor *vendor) {
    g_autoptr(Arena) scratch = arena_new();
    bool is_alibaba = strcmp(vendor->scheme, "oss") == 0;
    AwsCredentials *credentials =
        aws_credentials_new(context, is_alibaba ? with_aws_names(scratch, properties) : properties, "s3");
    if (vendor != s3_amazon())
        aws_credentials_set_foreign(credentials);
    return credentials;
}

static AwsCredentials *credentials_for(Bucket *bucket, Terms terms) {
    S3 *s3 = bucket->state;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&s3->lock);
    if (terms.generation > s3->generation) {
        AwsCredentials *credentials =
            s3_credentials_new(bucket->context, terms.properties, s3->address.vendor);
        s3->credentials = aws_credentials_in_arena(s3->arena, credentials);
        s3->generation = terms.generation;
    }
    return s3->credentials;
}

static void add_headers(const Call *call, Arena *arena, HttpMessage *attempt) {
    const S3 *s3 = call->bucket->state;
    const S3Vendor *vendor = call->bucket->is_stand_in ? s3_amazon() : s3->address.vendor;
    CallKind kind = call->kind;
    if (call->condition && !call->bucket->no_exclusion &&
        (kind == CALL_BEGIN ? vendor->absent_on_begin : kind == CALL_PUT || vendor->absent_on_complete))
        properties_set(arena, &attempt->headers, vendor->absent.key, vendor->absent.value);
    if (s3->creating_headers.count && (kind == CALL_PUT || kind == CALL_BEGIN))
        attempt->headers = properties_merge(arena, attempt->headers, s3->creating_headers);
    if (s3->customer_key.count && kind != CALL_LIST && kind != CALL_DELETE && kind != CALL_DELETE_MANY &&
        kind != CALL_ABORT)
        attempt->headers = properties_merge(arena, attempt->headers, s3->customer_key);
}

static Status prepare(const Call *call, Arena *arena, Terms terms, HttpMessage *attempt, Error *err) {
    Bucket *bucket = call->bucket;
    S3 *s3 = bucket->state;
    const StoreAccess *access = &bucket->remote->access;
    const char *region = s3->region;
    const char *key =
        call->kind == CALL_LIST || call->kind == CALL_DELETE_MANY ? NULL : object_key(call->location);
    attempt->url =
        arena_printf(arena, "%s%s", s3_url(&s3->address, arena, region, key), call_query_text(call, arena));
    add_headers(call, arena, attempt);
    if (s3->has_bearer_token) {
        properties_set(
            arena, &attempt->headers, "authorization",
            arena_printf(arena, "Bearer %s", properties_get(terms.properties, "gcs.oauth2.token") ?: ""));
        return SINTER_OK;
    }
    if (access->sign)
        return access->sign(access->user, arena, region, attempt, err);
    if (s3->is_anonymous)
        return SINTER_OK;
    AwsKey secret;
    Status status = aws_credentials_get(credentials_for(bucket, terms), arena, &secret, err);
    if (status != SINTER_OK && status != SINTER_CANCELLED && !aws_credentials_source(s3->credentials))
        error_append(err,
                     ". A public bucket needs -p s3.anonymous=true, and a table that is copied or mounted "
                     "on this machine --map-path OLD=NEW");
    TRY(status);
    aws_sign(arena, &secret, &(AwsScope){"s3", region, context_now_ms(bucket->context), true, true}, attempt);
    return SINTER_OK;
}

static const Service S3_SERVICE = {
    .name = "S3",
    .answers = {[CALL_LIST] = "ListBucketResult",
                [CALL_DELETE_MANY] = "DeleteResult",
                [CALL_BEGIN] = "InitiateMultipartUploadResult",
                [CALL_COMPLETE] = "CompleteMultipartUploadResult"},
    .prepare = prepare,
    .mend = s3_mend,
    .explain = s3_explain,
    .page_query = s3_page_query,
    .parse_page = s3_parse_page,
    .upload_query = s3_upload_query,
    .completion = s3_completion,
};

static const Service *service_of(Arena *arena, const S3Vendor *vendor) {
    Service *service = ARENA_NEW(arena, Service, 1);
    *service = S3_SERVICE;
    if (vendor->pages_by_marker) {
        service->page_query = s3_marker_query;
        service->parse_page = s3_parse_marked_page;
    }
    return service;
}

static void s3_clear(void *data) {
    S3 *s3 = data;
    arena_free(s3->arena);
    g_mutex_clear(&s3->lock);
}

static MUST_USE Status read_part_size(Bucket *bucket, Error *err) {
    const char *text = properties_get(bucket->remote->properties, "s3.multipart.part-size-bytes");
    if (text && (units_parse_size(text, &bucket->part_bytes, err) != SINTER_OK ||
                 bucket->part_bytes < SMALLEST_PART_BYTES || bucket->part_bytes > LARGEST_PART_BYTES))
        return FAIL(err, SINTER_INVALID, "the property s3.multipart.part-size-bytes must be from 5MB to 5GB");
    return SINTER_OK;
}

Status s3_attach(Bucket *bucket, ObjectName name, Error *err) {
    Properties properties = bucket->remote->properties;
    S3 *s3 = arena_defer(bucket->arena, ARENA_NEW(bucket->arena, S3, 1), s3_clear);
    g_mutex_init(&s3->lock);
    s3->arena = arena_new();
    bucket->state = s3;
    g_autoptr(AwsCredentials) usual = aws_credentials_new(bucket->context, properties, "s3");
    TRY(s3_address(bucket->arena, properties, name, aws_credentials_region(usual), &s3->address, err));
    TRY(properties_flag(properties, "s3.anonymous", &s3->is_anonymous, err));
    TRY(s3_read_header_properties(s3, bucket->arena, properties, err));
    const S3Vendor *vendor = s3->address.vendor;
    bool is_google = strcmp(vendor->scheme, "gs") == 0;
    s3->region = s3->address.region;
    s3->has_bearer_token = is_google && properties_get(properties, "gcs.oauth2.token");
    bucket->service = service_of(bucket->arena, vendor);
    bucket->endpoint_setting = s3->address.endpoint_setting;
    bucket->lacks_batch_delete = vendor->lacks_batch_delete;
    bucket->may_be_stand_in = strcmp(vendor->scheme, "oss") == 0 && !s3->address.is_vendors_host;
    if (!vendor->absent.key)
        bucket->no_exclusion =
            arena_printf(bucket->arena, "%s has no conditional put that is atomic", vendor->name);
    else if (is_google && !s3->has_bearer_token) // it refuses its own headers beside Amazon's
        bucket->no_exclusion =
            "Google Cloud Storage takes a conditional put with gcs.oauth2.token, but not with "
            "HMAC keys that sign as for S3";
    return read_part_size(bucket, err);
}
