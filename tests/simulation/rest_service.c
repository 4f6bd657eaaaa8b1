// A REST catalog in place of the network, under the product's own client. As real ones do, it checks a
// commit's requirements and nothing else about the version that its sender saw.
#include "simulation/catalogs.h"
#include "simulation/hazards.h"
#include "simulation/model.h"
#include "simulation/seams.h"

typedef struct {
    int status;
    const char *body; // NULL for the table
} Reply;

static Reply refusal(int status) {
    return (Reply){status, "{\"error\": {\"message\": \"refused\", \"type\": \"Exception\"}}"};
}

static Reply apply(const char *body) {
    json_auto_t *request = json_loads(body, 0, NULL);
    const Commit commit = {json_object_get(request, "requirements"), json_object_get(request, "updates")};
    g_autoptr(Metadata) base = metadata_ref(model.table);
    g_autoptr(Metadata) next = NULL;
    Error error;
    bool was_undisturbed = actor->is_undisturbed;
    actor->is_undisturbed = true;
    Status status = catalog_commit(catalogs_direct(), TABLE_NAME, base, &commit, &next, &error);
    actor->is_undisturbed = was_undisturbed;
    if (status == SINTER_OK)
        return (Reply){200};
    say("is refused: %s", error.message);
    return refusal(status == SINTER_CONFLICT ? 409 : 400);
}

static void apply_late(void *body) {
    apply(body);
}

static Reply look_up(const char *url) {
    if (strstr(url, "/v1/config"))
        return (Reply){200, "{\"defaults\": {}, \"overrides\": {}}"};
    if (strstr(url, "/namespaces/db/tables/t"))
        return (Reply){200};
    if (strstr(url, "/namespaces/db/tables"))
        return (Reply){200, "{\"identifiers\": [{\"namespace\": [\"db\"], \"name\": \"t\"}]}"};
    return (Reply){200, strstr(url, "parent=") ? "{\"namespaces\": []}" : "{\"namespaces\": [[\"db\"]]}"};
}

static MUST_USE Status write_reply(Reply reply, HttpRequest *request, Error *err) {
    const Str parts[] = {str_of("{\"metadata-location\": \""), str_of(model.table->file),
                         str_of("\", \"metadata\": "), model.table->text, str_of("}")};
    request->into->size = 0;
    if (reply.body)
        TRY(buffer_append(request->into, reply.body, strlen(reply.body), err));
    for (size_t i = 0; i < G_N_ELEMENTS(parts) && !reply.body; i++)
        TRY(buffer_append(request->into, parts[i].data, parts[i].size, err));
    request->reply = (HttpReply){reply.status, .body = buffer_str(request->into), .attempts = 1};
    return SINTER_OK;
}

static MUST_USE Status serve_commit(Hazard hazard, HttpRequest *request, Error *err) {
    char *body = arena_text(world.arena, request->message.body);
    if (hazard == ARRIVES_LATE)
        hazard_send_late(apply_late, body);
    if (hazard == ARRIVES_TWICE) {
        apply(body);
        hazard_await_answer();
    }
    if (hazard != IS_DROPPED && hazard != ARRIVES_LATE)
        TRY(write_reply(apply(body), request, err));
    hazard_await_answer();
    return SINTER_OK;
}

static MUST_USE Status serve(HttpRequest *request, Error *err) {
    const HttpMessage *message = &request->message;
    bool commits = message->body.size > 0;
    Hazard hazard = hazard_meet(commits ? CATALOG_COMMITS : CATALOG_READS, message->method, message->url);
    if (hazard == IS_REFUSED)
        return write_reply(refusal(429), request, err);
    TRY(commits ? serve_commit(hazard, request, err) : write_reply(look_up(message->url), request, err));
    if (hazard == GOES_THROUGH || hazard == ARRIVES_TWICE)
        return SINTER_OK;
    if (one_in(2))
        return write_reply(refusal(504), request, err);
    request->reply = (HttpReply){.attempts = 1, .may_have_acted = true};
    return FAIL(err, SINTER_IO, "injected fault at %s", message->url);
}

STAND_IN(Status, http_send, Http *http, G_GNUC_UNUSED Arena *arena, HttpRequest *requests, size_t total,
         Error *err) {
    for (size_t i = 0; i < total; i++) {
        TRY(requests[i].outlives_cancel ? SINTER_OK : context_check((Context *)http, err));
        TRY(serve(&requests[i], err));
    }
    return SINTER_OK;
}

STAND_IN(Status, http_new, Context *context, G_GNUC_UNUSED const HttpOptions *options, Http **out,
         G_GNUC_UNUSED Error *err) {
    *out = (Http *)context;
    return SINTER_OK;
}

STAND_IN(void, http_free, G_GNUC_UNUSED Http *http) {
}
