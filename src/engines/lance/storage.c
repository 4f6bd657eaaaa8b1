#include "engines/lance/storage.h"

#include "store/azure/account.h"
#include "store/fence.h"
#include "store/s3/s3.h"

struct LanceStorage {
    const LanceDataset *dataset;
    Arena *arena;
    GHashTable *credentials; // by S3Vendor
};

// One place being translated.
typedef struct {
    LanceStorage *storage;
    Arena *arena;
    Properties properties;
    const char *scheme, *bucket;
    json_t *options;
} Translation;

LanceStorage *lance_storage_new(Arena *arena, const LanceDataset *dataset) {
    LanceStorage *storage = ARENA_NEW(arena, LanceStorage, 1);
    *storage = (LanceStorage){dataset, arena, arena_hash_table(arena, NULL, NULL)};
    return storage;
}

static void set(const Translation *self, const char *option, const char *value) {
    if (value)
        json_object_set_new(self->options, option, json_of_text(value));
}

static void set_connection(const Translation *self, const char *endpoint, const char *proxy_property) {
    set(self, "allow_http", endpoint && g_str_has_prefix(endpoint, "http:") ? "true" : NULL);
    set(self, "proxy_url", PROPERTY_OF(self->properties, proxy_property, "http-client.proxy-endpoint"));
}

// ---- S3 and its likes

static AwsCredentials *credentials_of(LanceStorage *storage, const S3Vendor *vendor) {
    AwsCredentials *credentials = g_hash_table_lookup(storage->credentials, vendor);
    if (credentials)
        return credentials;
    credentials = s3_credentials_new(storage->dataset->context, storage->dataset->properties, vendor);
    g_hash_table_insert(storage->credentials, (void *)vendor,
                        aws_credentials_in_arena(storage->arena, credentials));
    return credentials;
}

static MUST_USE Status set_key(const Translation *self, const S3Vendor *vendor, Error *err) {
    bool is_anonymous = false, is_oss = strcmp(self->scheme, "oss") == 0;
    TRY(properties_flag(self->properties, "s3.anonymous", &is_anonymous, err));
    AwsKey key = {"anonymous", "anonymous"}; // with none at all, Lance would go looking
    if (is_anonymous && is_oss)
        return FAIL(err, SINTER_UNSUPPORTED, "Lance datasets on OSS need a key, and s3.anonymous is set");
    if (is_anonymous)
        set(self, "aws_skip_signature", "true");
    else
        TRY(aws_credentials_get(credentials_of(self->storage, vendor), self->arena, &key, err));
    set(self, is_oss ? "oss_access_key_id" : "aws_access_key_id", key.key_id);
    set(self, is_oss ? "oss_secret_access_key" : "aws_secret_access_key", key.secret);
    set(self, is_oss ? "oss_security_token" : "aws_session_token", key.session_token);
    return SINTER_OK;
}

// What Lance cannot send is refused, since its files would otherwise be less protected than was asked.
static MUST_USE Status set_headers(const Translation *self, Error *err) {
    static const Property OPTIONS[] = {
        {"x-amz-server-side-encryption", "aws_server_side_encryption"},
        {"x-amz-server-side-encryption-aws-kms-key-id", "aws_sse_kms_key_id"},
    };
    S3 s3 = {0};
    size_t taken = 0;
    TRY(s3_read_header_properties(&s3, self->arena, self->properties, err));
    for (size_t i = 0; i < G_N_ELEMENTS(OPTIONS); i++) {
        set(self, OPTIONS[i].value, properties_get(s3.creating_headers, OPTIONS[i].key));
        taken += properties_get(s3.creating_headers, OPTIONS[i].key) != NULL;
    }
    if (taken < s3.creating_headers.count)
        return FAIL(err, SINTER_UNSUPPORTED, "Lance takes neither s3.acl nor s3.write.storage-class");
    if ((taken || s3.customer_key.count) && strcmp(self->scheme, "s3") != 0)
        return FAIL(err, SINTER_UNSUPPORTED, "Lance takes s3.sse.type only for S3");
    if (s3.customer_key.count) {
        set(self, "aws_server_side_encryption", "sse-c");
        set(self, "aws_sse_customer_key_base64", properties_get(self->properties, "s3.sse.key"));
    }
    return SINTER_OK;
}

// Each of these has a conditional put of its own, which Lance sends only under that vendor's scheme.
static MUST_USE Status translate_vendor(Translation *self, const S3Address *address, Error *err) {
    const char *token = properties_get(self->properties, "gcs.oauth2.token");
    self->scheme = address->vendor->scheme;
    if (!address->is_vendors_host)
        return FAIL(
            err, SINTER_UNSUPPORTED,
            "Lance reaches %s only at its own hosts. For another server add --map-path %s://%s=s3://%s",
            address->vendor->name, self->scheme, self->bucket, self->bucket);
    if (strcmp(self->scheme, "gs") == 0) {
        set(self, "google_storage_token", token);
        return token ? SINTER_OK
                     : FAIL(err, SINTER_UNSUPPORTED, "Lance datasets on %s need -p gcs.oauth2.token",
                            address->vendor->name);
    }
    g_autoptr(GString) endpoint = g_string_new(address->endpoint);
    g_string_replace(endpoint, "://s3.", "://", 1);
    set(self, "oss_endpoint", endpoint->str);
    set(self, "oss_region", address->region);
    return set_key(self, address->vendor, err);
}

// With virtual hosts, Lance wants the bucket's own.
static const char *bucket_endpoint(Arena *arena, const S3Address *address) {
    if (!address->endpoint || address->is_path_style)
        return address->endpoint;
    const char *url = s3_url(address, arena, address->region, NULL);
    return arena_printf(arena, "%.*s", (int)strlen(url) - 1, url);
}

static MUST_USE Status translate_s3(Translation *self, ObjectName name, Error *err) {
    const char *usual_region = aws_credentials_region(credentials_of(self->storage, s3_amazon()));
    S3Address address;
    TRY(s3_address(self->arena, self->properties, name, usual_region, &address, err));
    self->bucket = address.bucket;
    set_connection(self, address.endpoint, "s3.proxy-uri");
    if (address.vendor != s3_amazon() && address.vendor->absent.key) {
        TRY(translate_vendor(self, &address, err));
        return set_headers(self, err);
    }
    self->scheme = "s3";
    set(self, "aws_endpoint", bucket_endpoint(self->arena, &address));
    // Otherwise Lance asks Amazon where the bucket is.
    set(self, "aws_region", address.endpoint || address.is_region_fixed ? address.region : NULL);
    set(self, "aws_virtual_hosted_style_request", address.is_path_style ? "false" : "true");
    TRY(set_headers(self, err));
    return set_key(self, address.vendor, err);
}

// ---- Azure

static MUST_USE Status translate_azure(Translation *self, ObjectName name, Error *err) {
    static const char *const SECRET_OPTIONS[] = {
        [AZURE_SAS] = "azure_storage_sas_key",
        [AZURE_KEY] = "azure_storage_account_key",
        [AZURE_TOKEN] = "azure_storage_token",
        [AZURE_APPLICATION] = "azure_storage_client_secret",
    };
    AzureAddress address;
    TRY(azure_address(self->arena, self->properties, name, &address, err));
    AzureCredential credential = azure_credential(self->arena, self->properties, &address);
    if (!credential.proof ||
        (credential.proof == AZURE_APPLICATION && !(credential.tenant_id && credential.client_id)))
        return FAIL(err, SINTER_INVALID, "the account '%s' needs credentials, such as adls.sas-token",
                    address.account);
    self->scheme = "az";
    self->bucket = address.container;
    set_connection(self, address.endpoint, "adls.proxy-uri");
    set(self, "azure_storage_account_name", address.account);
    set(self, "azure_storage_endpoint", address.endpoint);
    if (credential.proof == AZURE_ANONYMOUS)
        set(self, "azure_skip_signature", "true");
    else
        set(self, SECRET_OPTIONS[credential.proof], credential.secret);
    set(self, "azure_storage_tenant_id", credential.tenant_id);
    set(self, "azure_storage_client_id", credential.client_id);
    set(self, "azure_federated_token_file", credential.assertion_file);
    return SINTER_OK;
}

// ---- Any place

static MUST_USE Status translate(Translation *self, const char *location, const char **uri, Error *err) {
    ObjectName name;
    if (location_local_path(location)) {
        *uri = location_local_path(location_absolute(self->arena, location));
        return SINTER_OK;
    }
    if (!location_split(location, &name))
        return FAIL(err, SINTER_UNSUPPORTED, "Sinter has no store for that kind of location");
    TRY(strcmp(name.scheme, "abfs") == 0 ? translate_azure(self, name, err) : translate_s3(self, name, err));
    // Lance decodes a URI, whereas our locations are as they are spelled.
    *uri = arena_printf(self->arena, "%s://%s/%s", self->scheme, self->bucket,
                        url_encode(self->arena, name.key, "/"));
    return SINTER_OK;
}

static MUST_USE Status check_fence(const Store *store, Arena *arena, const char *location, Error *err) {
    const char *folder = location_join(arena, store_resolve(store, arena, location), ""), *path;
    const Fence *fence = store_fence(store);
    if (!fence)
        return SINTER_OK;
    TRY(fence_admit(fence, arena, folder, &path, err));
    if (fence_has_hole_in(fence, path))
        return FAIL(err, SINTER_UNSUPPORTED, "%.500s holds files that are the server's own", location);
    return SINTER_OK;
}

Status lance_storage_locate(LanceStorage *storage, Arena *arena, const char *location, json_t **out,
                            Error *err) {
    const LanceDataset *dataset = storage->dataset;
    Translation self = {storage, arena, dataset->properties, .options = json_in_arena(arena, json_object())};
    const char *uri;
    TRY(check_fence(dataset->store, arena, location, err));
    TRY(translate(&self, store_resolve(dataset->store, arena, location), &uri, err));
    *out = json_in_arena(arena, json_pack("{ss sO}", "uri", uri, "options", self.options));
    return *out ? SINTER_OK : FAIL(err, SINTER_INVALID, "its path is not UTF-8 text");
}

Status lance_storage_check_commits(const LanceStorage *storage, const char *location, Error *err) {
    Status status = store_check_exclusive(storage->dataset->store, location, err);
    if (status == SINTER_UNSUPPORTED)
        error_set(err,
                  "its store has no conditional put that can be relied on, so a compaction could overwrite "
                  "another writer's commit. Nothing was written");
    return status;
}
