// Deletes go a thousand to a request where the service has S3's DeleteObjects, and otherwise one by one with
// many in flight. They are part of cleaning up, so cancelling does not stop them.
#include "store/object/bucket.h"

enum { KEYS_PER_CALL = 1000, KEYS_PER_ROUND = 4 * KEYS_PER_CALL };

typedef struct {
    Bucket *bucket;
    Status status; // of the first failure, which `err` tells
    Error *err;
    size_t failed_count;
    bool is_unreachable;
} Deletion;

static void note(Deletion *deletion, Status status, const Error *error, size_t count) {
    if (status == SINTER_OK)
        return;
    if (deletion->status == SINTER_OK) {
        deletion->status = status;
        *deletion->err = *error;
    }
    deletion->failed_count += count;
}

// XML cannot carry U+FFFE, U+FFFF or most control characters, and changes the others.
static bool fits_in_xml(const char *key) {
    for (const char *at = key; *at; at++)
        if (g_ascii_iscntrl(*at))
            return false;
    return key[0] && g_utf8_validate(key, -1, NULL) && !strstr(key, "\uFFFE") && !strstr(key, "\uFFFF");
}

static Call *new_delete(Bucket *bucket, Arena *arena, const char *const *locations, size_t count) {
    Call *call = call_new(bucket, arena, count > 1 ? CALL_DELETE_MANY : CALL_DELETE, locations[0]);
    call->outlives_cancel = true;
    if (count == 1)
        return call;
    g_autoptr(GString) body = g_string_new("<Delete><Quiet>true</Quiet>");
    for (size_t i = 0; i < count; i++) {
        g_autofree char *key = g_markup_escape_text(object_key(locations[i]), -1);
        g_string_append_printf(body, "<Object><Key>%s</Key></Object>", key);
    }
    call->body = str_of(arena_printf(arena, "%s</Delete>", body->str));
    properties_set(arena, &call->query, "delete", "");
    return call;
}

// Tells each as the failure of a call for that key alone.
static void note_failed_keys(Deletion *deletion, Arena *arena, const Call *batch) {
    int root_length = (int)(object_key(batch->location) - batch->location);
    for (const XmlNode *node = batch->xml->first_child; node; node = node->next) {
        const char *key = xml_text(node, "Key"), *code = xml_text(node, "Code");
        if (strcmp(node->name, "Error") != 0 || g_strcmp0(code, "NoSuchKey") == 0)
            continue;
        Call failed = {batch->bucket,
                       CALL_DELETE,
                       arena_printf(arena, "%.*s%s", root_length, batch->location, key ? key : ""),
                       .outcome = OUTCOME_REFUSED,
                       .reply = batch->reply,
                       .code = code ? code : "Error",
                       .message = xml_text(node, "Message")};
        Error error;
        note(deletion, call_check(&failed, &error), &error, 1);
    }
}

static void delete_in_calls_of(Deletion *deletion, size_t per_call, const char *const *locations,
                               size_t count) {
    g_autoptr(Arena) arena = arena_new();
    Calls calls = {0};
    for (size_t i = 0; i < count; i += per_call)
        VEC_PUSH(arena, &calls, new_delete(deletion->bucket, arena, locations + i, MIN(per_call, count - i)));
    Error unanswered, error;
    Status sent = calls_send(arena, calls.items, calls.count, &unanswered);
    deletion->is_unreachable |= sent == SINTER_IO;
    for (size_t i = 0; i < calls.count; i++) {
        const Call *call = calls.items[i];
        size_t key_count = MIN(per_call, count - i * per_call);
        if (call->outcome == OUTCOME_UNANSWERED) {
            note(deletion, sent, &unanswered, key_count);
        } else if (call->kind == CALL_DELETE_MANY && call->outcome == OUTCOME_DONE) {
            note_failed_keys(deletion, arena, call);
        } else if (call->kind == CALL_DELETE_MANY &&
                   (call->outcome == OUTCOME_NOT_IMPLEMENTED || call->outcome == OUTCOME_MISSING)) {
            deletion->bucket->lacks_batch_delete = true;
            delete_in_calls_of(deletion, 1, locations + i * per_call, key_count);
        } else if (call->outcome != OUTCOME_MISSING) {
            note(deletion, call_check(call, &error), &error, key_count);
        }
    }
}

static void delete_round(Deletion *deletion, const char *const *locations, size_t count) {
    g_autoptr(Arena) arena = arena_new();
    StoreNames together = {0}, alone = {0};
    for (size_t i = 0; i < count; i++) {
        bool can_join = !deletion->bucket->lacks_batch_delete && fits_in_xml(object_key(locations[i]));
        VEC_PUSH(arena, can_join ? &together : &alone, locations[i]);
    }
    delete_in_calls_of(deletion, KEYS_PER_CALL, together.items, together.count);
    delete_in_calls_of(deletion, 1, alone.items, alone.count);
}

Status bucket_delete(void *self, const char *const *locations, size_t count, Error *err) {
    Deletion deletion = {self, SINTER_OK, err};
    size_t done = 0;
    // Each of the rest would wait out its own retries to learn the same.
    for (; done < count && !deletion.is_unreachable; done += MIN(count - done, KEYS_PER_ROUND))
        delete_round(&deletion, locations + done, MIN(count - done, KEYS_PER_ROUND));
    size_t left = deletion.failed_count + count - done;
    if (left > 1)
        error_append(err, ". In all, %zu of %zu files may be left", left, count);
    return deletion.status;
}
