// store/object/bucket.h: what S3 and Azure share. A Bucket is a store for one bucket or container, and its
// Service knows the dialect. Private to src/store. Any thread may call; a Call belongs to one at a time.
#pragma once
#include "net/xml.h"
#include "store/driver.h"
#include "store/location.h"
#include "store/object/grant.h"

// What the buckets of one store share.
typedef struct {
    Context *context;
    Properties properties;
    StoreAccess access;
    atomic_size_t borrowed_bytes;
} Remote;

typedef struct Service Service;

typedef struct {
    Remote *remote;
    Context *context;
    Arena *arena; // only while it is being opened
    Grant *grant;
    HttpOptions connection;
    Http *http;
    // The service sets these.
    const Service *service;
    void *state;
    const char *endpoint_setting; // for messages: the property that says where the service is
    const char *no_exclusion;     // why it is known to have no conditional put, or NULL
    // A server that stands in for another vendor's may know only Amazon's condition. A trial finds that out.
    bool may_be_stand_in;
    atomic_bool is_stand_in;
    int64_t part_bytes; // 0: the default
    atomic_bool lacks_batch_delete;
    // What the service has shown.
    atomic_bool lacks_conditions, honours_conditions;
} Bucket;

typedef enum {
    CALL_GET,
    CALL_HEAD,
    CALL_PUT,
    CALL_LIST,
    CALL_DELETE,
    CALL_DELETE_MANY,
    CALL_BEGIN,
    CALL_PART,
    CALL_COMPLETE,
    CALL_ABORT,
    CALL_KIND_COUNT,
} CallKind;

typedef enum { CONDITION_NONE, CONDITION_ABSENT_WHERE_POSSIBLE, CONDITION_ABSENT } Condition;

typedef enum {
    OUTCOME_UNANSWERED,
    OUTCOME_DONE,
    OUTCOME_MISSING,  // the key, and not the bucket. But an answer to HEAD with no code could mean either
    OUTCOME_TAKEN,    // the condition failed
    OUTCOME_PAST_END, // the range starts after the last byte
    OUTCOME_NOT_IMPLEMENTED,
    OUTCOME_GARBLED, // the status says that it worked, and the rest of the answer does not
    OUTCOME_REFUSED,
} Outcome;

typedef struct {
    Bucket *bucket;
    CallKind kind;
    const char *location; // the file, or for CALL_LIST the folder
    Properties query;     // not encoded
    Str body;
    Condition condition;
    int64_t offset_bytes, length_bytes; // for CALL_GET; a length of 0 asks for the whole file
    Buffer *into;                       // for CALL_GET
    bool outlives_cancel;

    // Set by each answer.
    Outcome outcome;
    HttpReply reply;
    const char *code, *message; // the service's own, or NULL
    const XmlNode *xml;         // or NULL
    int64_t file_size_bytes;    // for CALL_GET and CALL_HEAD

    // Private.
    Buffer answer;
    Arena *parsed;
    char *body_md5;
    int generation;
    bool was_sent, was_garbled, has_renewed, has_moved;
} Call;

typedef struct {
    const char *key;
    int64_t size_bytes, modified_ms;
    bool is_folder; // and then its key may end with a slash
} ListedObject;

typedef struct {
    VEC(ListedObject) objects;
    const char *next_token; // NULL on the last page
} Page;

struct Service {
    const char *name;
    const char *answers[CALL_KIND_COUNT]; // the root element of each answer that is XML
    // Sets the URL of one attempt, adds the service's own headers and signs it.
    Status (*prepare)(const Call *call, Arena *arena, Terms terms, HttpMessage *attempt, Error *err);
    // Whether a refused call is worth sending again, now that the service has acted on the refusal.
    bool (*mend)(Call *call, const HttpReply *reply);
    // Appends the cause of a refusal and the next step. False if it does not know the cause.
    bool (*explain)(const Call *call, Error *err);

    // `token` is NULL for the first page.
    Properties (*page_query)(Arena *arena, const char *prefix, bool is_shallow, const char *token);
    Status (*parse_page)(Arena *arena, const XmlNode *root, Page *out, Error *err);

    // If it has no answer to CALL_BEGIN, an upload is neither begun nor aborted, and we choose its id.
    // Parts count from 1. Part 0 is the upload as a whole.
    Properties (*upload_query)(Arena *arena, const char *upload_id, size_t part);
    const char *(*completion)(Arena *arena, const char *upload_id, StoreNames etags);
};

// bucket.c
MUST_USE Status bucket_open(Remote *remote, ObjectName name, Store **out, Error *err);
const char *object_key(const char *location);
// Whether this much memory can be spared to go faster. If so, it must be repaid.
bool bucket_borrow(Bucket *bucket, size_t size_bytes);
void bucket_repay(Bucket *bucket, size_t size_bytes);
// With a scheme, https unless it has one, and without trailing slashes. `setting` is for messages.
MUST_USE Status endpoint_parse(Arena *arena, const char *setting, const char *text, const char **out,
                               Error *err);
// Whether `text` is not empty and has only letters, digits and `marks`, so that it can be part of a host.
bool is_plain_name(const char *text, const char *marks);

// Each fills in what the service sets.
MUST_USE Status s3_attach(Bucket *bucket, ObjectName name, Error *err);
MUST_USE Status azure_attach(Bucket *bucket, ObjectName name, Error *err);

// call.c
typedef VEC(Call *) Calls;

Call *call_new(Bucket *bucket, Arena *arena, CallKind kind, const char *location);
// Succeeds if each was answered, whatever the outcome.
MUST_USE Status calls_send(Arena *arena, Call **calls, size_t count, Error *err);
// Succeeds if the outcome is OUTCOME_DONE; otherwise says why not.
MUST_USE Status call_check(const Call *call, Error *err);
// Both.
MUST_USE Status call_run(Arena *arena, Call *call, Error *err);
// Sends in the background. `request` must stay where it is until the result is freed.
HttpCall *call_start(Call *call, HttpRequest *request);
MUST_USE Status call_wait(Call *call, const HttpRequest *request, HttpCall *flight, Error *err);
// Whether it may have had its effect although it did not succeed.
bool call_is_in_doubt(const Call *call);
bool call_has_body(const Call *call);
// To be freed with g_free.
char *md5_base64(Str bytes);
// Appends the status, code and message of the answer in brackets.
void call_quote(const Call *call, Error *err);
// "?a=b&c=d", or "".
const char *call_query_text(const Call *call, Arena *arena);

// answer.c
// An HttpRequest's `judge`, whose `user` is the Call. It sets the outcome.
HttpVerdict call_judge(void *user, const HttpReply *reply);
// Whether an error's code, which may be NULL, is of a fault that passes.
bool is_passing_code(const char *code);
// Whether the service refused it with one of these codes.
bool call_has_code(const Call *call, const char *const *codes);
#define CALL_HAS_CODE(call, ...) call_has_code((call), (const char *const[]){__VA_ARGS__, NULL})

// dates.c: as in "Sun, 06 Nov 1994 08:49:37 GMT". What cannot be read, or is NULL, gives 0.
int64_t http_date_parse_ms(const char *text);
const char *http_date_text(Arena *arena, int64_t time_ms);
// Without the fraction of a second, which headers lack, so that a listing agrees with them.
int64_t iso_date_parse_ms(const char *text);

// The slots of the driver: read.c, upload.c, put.c, list.c and delete.c
MUST_USE Status bucket_read(void *self, ReadRequest *requests, size_t count, Error *err);
MUST_USE Status bucket_stat(void *self, StoreFile *files, size_t count, Error *err);
MUST_USE Status bucket_begin_upload(void *self, const char *location, Upload **out, Error *err);
MUST_USE Status bucket_put(void *self, const char *location, Str bytes, PutMode mode, Error *err);
MUST_USE Status bucket_check_exclusive(void *self, const char *folder, Error *err);
MUST_USE Status bucket_list(void *self, Arena *arena, const char *folder, StoreNames *out, Error *err);
MUST_USE Status bucket_walk(void *self, const char *folder, StoreVisitor visit, void *user, Error *err);
MUST_USE Status bucket_delete(void *self, const char *const *locations, size_t count, Error *err);

// put.c: sends the call that makes a file appear, and looks at the file if the answer leaves doubt. The file
// is ours if it has `size_bytes` and ends with `tail`. SINTER_COMMIT_UNKNOWN if that does not settle it.
MUST_USE Status call_publish(Arena *arena, Call *call, int64_t size_bytes, Str tail, Error *err);
// list.c: false unless `text` is a number that is not negative.
bool parse_size(const char *text, int64_t *out_bytes);
bool is_true(const char *text); // NULL is not
