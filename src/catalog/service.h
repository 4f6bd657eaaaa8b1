// catalog/service.h: what is shared by catalogs that are web services: their settings, and the reading of
// their answers. Any thread may call.
#pragma once
#include "base/json.h"
#include "format/json_member.h"
#include "net/aws.h"

// Leaves `*value` alone if the property is not set.
MUST_USE Status service_number(Properties properties, const char *key, int least, int64_t *value, Error *err);
// `*out` is `url` without its last slashes. `key` names the property in a refusal.
MUST_USE Status service_base_url(Arena *arena, const char *key, const char *url, const char **out,
                                 Error *err);

// Each lives in `arena`.
MUST_USE Status service_connect(Arena *arena, Context *context, const HttpOptions *options, Http **out,
                                Error *err);
AwsCredentials *service_credentials(Arena *arena, Context *context, Properties properties,
                                    const char *prefix);

typedef VEC(const char *) Namespaces;

// Those to which the property `namespaces` confines a listing; none if it is not confined.
Namespaces service_namespaces(Arena *arena, Properties properties);

typedef struct {
    const json_t *members; // all but "metadata"; NULL if the body is not a JSON object
    Str metadata;          // that member's text, which can be large, pointing into the body
    const char *excess;    // the limit that the body passes, or NULL
} Answer;

Answer service_read_answer(Arena *arena, Str body);

// Why a request was refused, in the form of Iceberg, of AWS or of OAuth2. What was not said is empty.
typedef struct {
    int status;
    const char *type, *message;
} Refusal;

// Servers quote requests back, so `secrets`, which end with NULL, are blotted out and only a line is kept.
Refusal service_read_refusal(Arena *arena, const HttpReply *reply, const char *const *secrets);
// "HTTP 403, AccessDeniedException: ..."
const char *refusal_text(Arena *arena, Refusal refusal);
bool refusal_mentions(Refusal refusal, const char *words); // in any letter case

bool refusal_is_throttling(Refusal refusal);
bool refusal_is_expired_key(Refusal refusal);
// What to correct if it was the AWS signature that was refused; otherwise NULL. `region_key` is the property
// that sets the region.
const char *refusal_of_signature(Arena *arena, Refusal refusal, AwsCredentials *credentials,
                                 const char *region_key);
