// One request to an object store: making it, judging its answer, and saying why it failed. No status is
// believed on its own, since services and the gateways before them send errors under 200.
#include "net/aws/services.h"
#include "store/object/bucket.h"

#include <inttypes.h>

enum { MAX_ERROR_BYTES = 64 * 1024, MAX_QUOTED_CHARACTERS = 400, MD5_BYTES = 16 };

static const struct {
    const char *method, *verb;
    bool has_body;
} KINDS[CALL_KIND_COUNT] = {
    [CALL_GET] = {"GET", "read"},
    [CALL_HEAD] = {"HEAD", "look at"},
    [CALL_PUT] = {"PUT", "write", true},
    [CALL_LIST] = {"GET", "list"},
    [CALL_DELETE] = {"DELETE", "delete"},
    [CALL_DELETE_MANY] = {"POST", "delete", true},
    [CALL_BEGIN] = {"POST", "start the upload of", true},
    [CALL_PART] = {"PUT", "write", true},
    [CALL_COMPLETE] = {"POST", "finish the upload of", true},
    [CALL_ABORT] = {"DELETE", "abort the upload of"},
};

// Faults that pass, whatever status they come with.
static const char *const PASSING_CODES[] = {
    "InternalError",
    "ServiceUnavailable",
    "SlowDown",
    "RequestTimeout",
    "OperationAborted",
    "IncompleteBody",
    "BadDigest",
    "Md5Mismatch",
    "ConditionalRequestConflict",
    NULL,
};
static const char *const MISSING_CODES[] = {"NoSuchKey", "BlobNotFound", NULL};
static const char *const TAKEN_CODES[] = {"BlobAlreadyExists", "FileAlreadyExists", NULL};

static bool is_among(const char *code, const char *const *codes) {
    return code && g_strv_contains(codes, code);
}

static bool is_passing(const char *code) {
    return is_among(code, PASSING_CODES) || aws_is_throttling(code);
}

bool call_has_code(const Call *call, const char *const *codes) {
    return is_among(call->code, codes);
}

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

const char *call_query_text(const Call *call, Arena *arena) {
    const char *text = "";
    for (size_t i = 0; i < call->query.count; i++)
        text = arena_printf(arena, "%s%c%s=%s", text, i ? '&' : '?', call->query.items[i].key,
                            url_encode(arena, call->query.items[i].value, ""));
    return text;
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
    if (KINDS[call->kind].has_body) {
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

static void parse_answer(Call *call, const HttpReply *reply) {
    Str body = reply->body;
    if (body.size >= 3 && memcmp(body.data, "\xEF\xBB\xBF", 3) == 0) // Azure's mark of UTF-8
        body = (Str){body.data + 3, body.size - 3};
    size_t start = 0;
    while (start < body.size && g_ascii_isspace(body.data[start]))
        start++;
    bool is_xml = start < body.size && body.data[start] == '<' &&
                  (body.size <= MAX_ERROR_BYTES || call->bucket->service->answers[call->kind]);
    const char *code = properties_get(reply->headers, "x-ms-error-code");
    g_clear_pointer(&call->parsed, arena_free);
    call->parsed = is_xml || code ? arena_new() : NULL;
    Error ignored;
    if (!is_xml || xml_parse(call->parsed, body, &call->xml, &ignored) != SINTER_OK)
        call->xml = NULL;
    const XmlNode *fault = call->xml && strcmp(call->xml->name, "Error") == 0 ? call->xml : NULL;
    call->code = code ? arena_strdup(call->parsed, code) : xml_text(fault, "Code");
    call->message = xml_text(fault, "Message");
}

static bool has_asked_range(Call *call, const HttpReply *reply) {
    const char *range = properties_get(reply->headers, "content-range");
    const char *slash = range ? strchr(range, '/') : NULL;
    if (!call->length_bytes || !slash || !parse_size(slash + 1, &call->file_size_bytes))
        return false;
    int64_t end_bytes = MIN(call->offset_bytes + call->length_bytes, call->file_size_bytes);
    char expected[64];
    g_snprintf(expected, sizeof expected, "bytes %" PRId64 "-%" PRId64 "/", call->offset_bytes,
               end_bytes - 1);
    return g_str_has_prefix(range, expected) && (int64_t)reply->body.size == end_bytes - call->offset_bytes;
}

// A file may hold an error document, but then its ETag says so.
static bool is_error_in_disguise(const Call *call, const HttpReply *reply, const char *etag) {
    if (!call->code)
        return false;
    g_autofree char *md5 = g_compute_checksum_for_data(G_CHECKSUM_MD5, reply->body.data, reply->body.size);
    return !strcasestr(etag, md5);
}

// NULL if an answer with a status of success is what it should be.
static const char *find_flaw(Call *call, const HttpReply *reply) {
    const char *etag = properties_get(reply->headers, "etag"),
               *root = call->bucket->service->answers[call->kind];
    if (root)
        return call->xml && strcmp(call->xml->name, root) == 0 ? NULL : "is not the XML that was asked for";
    if (call->kind == CALL_HEAD)
        return etag && parse_size(properties_get(reply->headers, "content-length"), &call->file_size_bytes)
                   ? NULL
                   : "has no ETag or length";
    if (call->kind != CALL_GET && reply->body.size)
        return "has a body where none belongs";
    if (!etag && KINDS[call->kind].has_body)
        return reply->status == 201 ? NULL : "has no ETag";
    if (call->kind != CALL_GET)
        return NULL;
    if (!etag || is_error_in_disguise(call, reply, etag))
        return "is not a stored file";
    if (reply->status == 206)
        return has_asked_range(call, reply) ? NULL : "is not the range that was asked for";
    // Such a body ends when the connection does, so a part of it would pass for the whole.
    if (!PROPERTY_OF(reply->headers, "content-length", "transfer-encoding"))
        return "does not say where the file ends";
    call->file_size_bytes = (int64_t)reply->body.size;
    bool wants_all =
        !call->length_bytes || (!call->offset_bytes && call->file_size_bytes <= call->length_bytes);
    return wants_all && reply->status == 200 ? NULL : "ignores the range that was asked for";
}

static bool has_passing_member(const XmlNode *root) {
    for (const XmlNode *node = root ? root->first_child : NULL; node; node = node->next)
        if (is_passing(xml_text(node, "Code")))
            return true;
    return false;
}

static Outcome outcome_of_failure(const Call *call, int status) {
    if (status == 404 && (is_among(call->code, MISSING_CODES) || (call->kind == CALL_HEAD && !call->code)))
        return call->kind == CALL_LIST ? OUTCOME_REFUSED : OUTCOME_MISSING;
    if (call->condition && (status == 412 || (status == 409 && is_among(call->code, TAKEN_CODES))))
        return OUTCOME_TAKEN;
    if (status == 416 && call->length_bytes)
        return OUTCOME_PAST_END;
    if (status == 501 || status == 405 || g_strcmp0(call->code, "NotImplemented") == 0)
        return OUTCOME_NOT_IMPLEMENTED;
    return OUTCOME_REFUSED;
}

static HttpVerdict judge(void *user, const HttpReply *reply) {
    Call *call = user;
    Bucket *bucket = call->bucket;
    parse_answer(call, reply);
    if (reply->status / 100 == 2) {
        const char *flaw = find_flaw(call, reply);
        call->outcome = flaw ? OUTCOME_GARBLED : OUTCOME_DONE;
        call->was_garbled |= flaw != NULL;
        call->message = flaw;
        if (!flaw)
            grant_accepted(bucket->grant, call->generation);
        return flaw || (call->kind == CALL_DELETE_MANY && has_passing_member(call->xml)) ? HTTP_RETRY
                                                                                         : HTTP_ACCEPT;
    }
    call->outcome = outcome_of_failure(call, reply->status);
    if (call->outcome == OUTCOME_NOT_IMPLEMENTED && call->condition == CONDITION_ABSENT_WHERE_POSSIBLE) {
        bucket->lacks_conditions = true;
        return HTTP_RETRY;
    }
    if (call->outcome != OUTCOME_REFUSED)
        return HTTP_ACCEPT;
    return is_passing(call->code) || bucket->service->mend(call, reply) ? HTTP_RETRY : HTTP_BY_STATUS;
}

char *md5_base64(Str bytes) {
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    uint8_t digest[MD5_BYTES];
    g_checksum_update(checksum, bytes.data, (gssize)bytes.size);
    g_checksum_get_digest(checksum, digest, &(gsize){sizeof digest});
    return g_base64_encode(digest, sizeof digest);
}

static HttpRequest request_for(Call *call) {
    return (HttpRequest){
        // Each attempt gets its URL when it is signed.
        .message = {KINDS[call->kind].method, call->location, .body = call->body},
        .into = call->into ? call->into : &call->answer,
        .authorize = authorize,
        .judge = judge,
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
    bool is_failing = status >= 500 || status == 429 || is_passing(call->code);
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
