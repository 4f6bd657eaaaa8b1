// One request to an object store: making it, sending it, and saying why it failed.
#include "store/object/bucket.h"

#include <inttypes.h>

enum { MAX_QUOTED_CHARACTERS = 400, MD5_BYTES = 16 };

static const struct {
    const char *method, *verb;
} KINDS[CALL_KIND_COUNT] = {
    [CALL_GET] = {"GET", "read"},
    [CALL_HEAD] = {"HEAD", "look at"},
    [CALL_PUT] = {"PUT", "write"},
    [CALL_LIST] = {"GET", "list"},
    [CALL_DELETE] = {"DELETE", "delete"},
    [CALL_DELETE_MANY] = {"POST", "delete"},
    [CALL_BEGIN] = {"POST", "start the upload of"},
    [CALL_PART] = {"PUT", "write"},
    [CALL_COMPLETE] = {"POST", "finish the upload of"},
    [CALL_ABORT] = {"DELETE", "abort the upload of"},
};

static void call_clear(void *data) {
    Call *call = data;
    buffer_free(&call->answer);
    g_clear_pointer(&call->parsed, arena_free);
    g_free(call->body_md5);
}

Call *call_new(Bucket *bucket, Arena *arena, CallKind kind, const char *location) {
    Call *call = arena_defer(arena, ARENA_NEW(arena, Call, 1), call_clear);
    *call = (Call){bucket, kind, location, .answer.budget = bucket->context->budget};
    return call;
}

bool call_has_body(const Call *call) {
    return KINDS[call->kind].method[0] == 'P';
}

const char *call_query_text(const Call *call, Arena *arena) {
    const char *text = "";
    for (size_t i = 0; i < call->query.count; i++)
        text = arena_printf(arena, "%s%c%s=%s", text, i ? '&' : '?', call->query.items[i].key,
                            url_encode(arena, call->query.items[i].value, ""));
    return text;
}

char *md5_base64(Str bytes) {
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    uint8_t digest[MD5_BYTES];
    g_checksum_update(checksum, bytes.data, (gssize)bytes.size);
    g_checksum_get_digest(checksum, digest, &(gsize){sizeof digest});
    return g_base64_encode(digest, sizeof digest);
}

static Status authorize(void *user, Arena *arena, HttpMessage *attempt, Error *err) {
    Call *call = user;
    // Without a key, the request would be about the bucket itself.
    if (call->kind != CALL_LIST && !object_key(call->location)[0])
        return FAIL(err, SINTER_INVALID, "it names a bucket, not a file");
    if (call->condition == CONDITION_ABSENT_WHERE_POSSIBLE && call->bucket->lacks_conditions)
        call->condition = CONDITION_NONE;
    if (call->length_bytes)
        properties_set(arena, &attempt->headers, "range",
                       arena_printf(arena, "bytes=%" PRId64 "-%" PRId64, call->offset_bytes,
                                    call->offset_bytes + call->length_bytes - 1));
    if (call_has_body(call)) {
        bool is_xml = call->kind == CALL_DELETE_MANY || call->kind == CALL_COMPLETE;
        properties_set(arena, &attempt->headers, "content-type",
                       is_xml ? "application/xml" : "application/octet-stream");
    }
    if (call->body.size && !call->body_md5) // here, so that each part is hashed on a thread of its own
        call->body_md5 = md5_base64(call->body);
    if (call->body_md5)
        properties_set(arena, &attempt->headers, "content-md5", call->body_md5);
    Terms terms;
    call->was_sent = false;
    TRY(grant_terms(call->bucket->grant, &terms, err));
    call->generation = terms.generation;
    Status status = call->bucket->service->prepare(call, arena, terms, attempt, err);
    call->was_sent = status == SINTER_OK;
    // Missing credentials are not a missing file.
    return status == SINTER_NOT_FOUND || status == SINTER_EXISTS ? SINTER_IO : status;
}

static HttpRequest request_for(Call *call) {
    return (HttpRequest){
        // Each attempt gets its URL when it is signed.
        .message = {KINDS[call->kind].method, call->location, .body = call->body},
        .into = call->into ? call->into : &call->answer,
        .authorize = authorize,
        .judge = call_judge,
        .user = call,
        .outlives_cancel = call->outlives_cancel,
    };
}

static void take_reply(Call *call, const HttpRequest *request) {
    call->reply = request->reply;
    if (!call->reply.status)
        call->outcome = OUTCOME_UNANSWERED;
}

static void name_call(const Call *call, Error *err) {
    error_prefix(err, "cannot %s %s", KINDS[call->kind].verb, call->location);
}

static Status blame(const Call *call, Status status, Error *err) {
    if (status == SINTER_OK || status == SINTER_CANCELLED)
        return status;
    name_call(call, err);
    if (status == SINTER_IO && call->was_sent)
        error_append(err, ". Check the network, and that %s names the store", call->bucket->endpoint_setting);
    return status;
}

Status calls_send(Arena *arena, Call **calls, size_t count, Error *err) {
    if (count == 0)
        return SINTER_OK;
    HttpRequest *requests = ARENA_NEW(arena, HttpRequest, count);
    for (size_t i = 0; i < count; i++)
        requests[i] = request_for(calls[i]);
    Status status = http_send(calls[0]->bucket->http, arena, requests, count, err);
    size_t first_unanswered = 0;
    for (size_t i = count; i-- > 0;) {
        take_reply(calls[i], &requests[i]);
        first_unanswered = calls[i]->reply.status ? first_unanswered : i;
    }
    return blame(calls[first_unanswered], status, err);
}

HttpCall *call_start(Call *call, HttpRequest *request) {
    *request = request_for(call);
    return http_start(call->bucket->http, request);
}

Status call_wait(Call *call, const HttpRequest *request, HttpCall *flight, Error *err) {
    Status status = http_wait(flight, err);
    take_reply(call, request);
    TRY(blame(call, status, err));
    return call_check(call, err);
}

// The first line only: Azure goes on with the time and the id of the request.
void call_quote(const Call *call, Error *err) {
    error_append(err, " (HTTP %d%s%.60s", call->reply.status, call->code ? " " : "",
                 call->code ? call->code : "");
    if (call->message && call->message[0] && call->outcome != OUTCOME_GARBLED) {
        g_autofree char *line = g_utf8_make_valid(
            call->message, (gssize)MIN(strcspn(call->message, "\r\n"), MAX_QUOTED_CHARACTERS));
        error_append(err, ": %s", line);
    }
    error_append(err, ")");
}

static void explain_refusal(const Call *call, Error *err) {
    const Bucket *bucket = call->bucket;
    int status = call->reply.status;
    error_set(err, "%s", "");
    if (call->outcome != OUTCOME_GARBLED && bucket->service->explain(call, err))
        return;
    bool is_failing = status >= 500 || status == 429 || is_passing_code(call->code);
    if (call->outcome == OUTCOME_GARBLED)
        error_set(err, "the store's answer %s", call->message);
    else if (call->outcome == OUTCOME_NOT_IMPLEMENTED)
        error_set(err, "the store does not implement this request");
    else if (is_failing)
        error_set(err, "the store still failed after %d tries", call->reply.attempts);
    else if (call->code)
        error_set(err, "the store refused");
    else
        error_set(err, "the server does not answer as %s does", bucket->service->name);
    call_quote(call, err);
    if (is_failing)
        error_append(err, ". Try again later");
    else if (!call->code)
        error_append(err, ". Check that %s names the store's API", bucket->endpoint_setting);
}

Status call_check(const Call *call, Error *err) {
    Status status = SINTER_IO;
    if (call->outcome == OUTCOME_DONE)
        return SINTER_OK;
    if (call->outcome == OUTCOME_PAST_END)
        return FAIL(err, SINTER_CORRUPT, "%s is truncated: it ends before byte %" PRId64, call->location,
                    call->offset_bytes + call->length_bytes);
    if (call->outcome == OUTCOME_MISSING)
        status = FAIL(err, SINTER_NOT_FOUND, "no such file");
    else if (call->outcome == OUTCOME_TAKEN)
        status = FAIL(err, SINTER_EXISTS, "the file exists");
    else
        explain_refusal(call, err);
    name_call(call, err);
    return status;
}

Status call_run(Arena *arena, Call *call, Error *err) {
    TRY(calls_send(arena, &call, 1, err));
    return call_check(call, err);
}

bool call_is_in_doubt(const Call *call) {
    bool has_failed = call->reply.status >= 500 && call->outcome != OUTCOME_NOT_IMPLEMENTED;
    return call->outcome != OUTCOME_DONE && (call->reply.may_have_acted || call->was_garbled || has_failed);
}
