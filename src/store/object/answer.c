// What a store's answer means. No status is believed on its own, since services and the gateways before them
// send errors under 200.
#include "net/aws/services.h"
#include "store/object/bucket.h"

#include <inttypes.h>

enum { MAX_ERROR_BYTES = 64 * 1024 };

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

bool is_passing_code(const char *code) {
    return is_among(code, PASSING_CODES) || aws_is_throttling(code);
}

bool call_has_code(const Call *call, const char *const *codes) {
    return is_among(call->code, codes);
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
    Error error;
    Status status = is_xml ? xml_parse(call->parsed, body, &call->xml, &error) : SINTER_CORRUPT;
    if (status != SINTER_OK)
        call->xml = NULL;
    const XmlNode *fault = call->xml && strcmp(call->xml->name, "Error") == 0 ? call->xml : NULL;
    call->code = code ? arena_strdup(call->parsed, code) : xml_text(fault, "Code");
    call->message = status == SINTER_UNSUPPORTED ? arena_printf(call->parsed, "is %s", error.message)
                                                 : xml_text(fault, "Message");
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
    if (root && !call->xml && call->message)
        return call->message;
    if (root)
        return call->xml && strcmp(call->xml->name, root) == 0 ? NULL : "is not the XML that was asked for";
    if (call->kind == CALL_HEAD)
        return etag && parse_size(properties_get(reply->headers, "content-length"), &call->file_size_bytes)
                   ? NULL
                   : "has no ETag or length";
    if (call->kind != CALL_GET && reply->body.size)
        return "has a body where none belongs";
    if (!etag && call_has_body(call))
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
        if (is_passing_code(xml_text(node, "Code")))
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

HttpVerdict call_judge(void *user, const HttpReply *reply) {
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
    return is_passing_code(call->code) || bucket->service->mend(call, reply) ? HTTP_RETRY : HTTP_BY_STATUS;
}
