// net/aws.h: finds AWS credentials as the SDKs do, keeps them fresh, and signs requests with Signature
// Version 4. Any thread may call.
#pragma once
#include "net/http.h"

typedef struct {
    const char *key_id, *secret;
    const char *session_token; // or NULL
} AwsKey;

typedef struct AwsCredentials AwsCredentials;

// `prefix` is a service's own, such as "s3" or "glue": PREFIX.access-key-id comes before
// client.access-key-id, and so on for the other keys, the profile, the region and the role. After the
// properties come the environment, web identity, the profile, the container and the instance. It copies the
// properties and looks nothing up before the first aws_credentials_get. It must not outlive the context.
AwsCredentials *aws_credentials_new(Context *context, Properties properties, const char *prefix);
// Before first use, for another vendor's service: the roles that Amazon gives a machine are passed over.
void aws_credentials_set_foreign(AwsCredentials *credentials);
void aws_credentials_free(AwsCredentials *credentials);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AwsCredentials, aws_credentials_free)
AwsCredentials *aws_credentials_in_arena(Arena *arena, AwsCredentials *credentials); // which frees them

// A copy in `arena` of a key that is good for some minutes yet. Finding none says where it looked.
MUST_USE Status aws_credentials_get(AwsCredentials *credentials, Arena *arena, AwsKey *out, Error *err);
// A service called the key expired: the next one is fetched anew. False if that could give no other.
bool aws_credentials_renew(AwsCredentials *credentials);
// For people, once a key was found: "the profile 'lake'". NULL before.
const char *aws_credentials_source(AwsCredentials *credentials);
// From the properties, the environment or the profile; or NULL.
const char *aws_credentials_region(AwsCredentials *credentials);

typedef struct {
    const char *service, *region;
    int64_t now_ms;
    // As S3 wants it: the path is encoded once rather than twice, and the body goes as UNSIGNED-PAYLOAD.
    bool for_storage;
    bool sends_body_hash; // in x-amz-content-sha256, which storage always has
} AwsScope;

// Adds the headers that sign `message`, in `arena`.
void aws_sign(Arena *arena, const AwsKey *key, const AwsScope *scope, HttpMessage *message);
