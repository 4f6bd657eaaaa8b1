// A commit is believed only when the table shows it, and is called failed only when the catalog refused it
// and the table shows that it is not there. Anything else is unknown.
#include "catalog/refusal.h"
#include "catalog/rest/effects.h"
#include "catalog/rest/rest.h"

enum { MAX_SENDS = 4, FIRST_WAIT_MS = 100 };

typedef struct {
    Catalog *catalog;
    RestCatalog *rest;
    Arena *arena;
    TableName name;
    const char *action;
    Metadata *base;
    const json_t *updates;
    RestCall call;
    Metadata *current; // as last reloaded, or as the catalog answered; or NULL
} Submission;

static void submission_clear(Submission *self) {
    metadata_free(self->current);
    arena_free(self->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Submission, submission_clear)

static MUST_USE Status reload(Submission *self, Error *err) {
    g_clear_pointer(&self->current, metadata_free);
    return rest_reload(self->rest, self->name, self->base, &self->current, err);
}

static bool has_landed(const Submission *self) {
    return self->current && updates_have_landed(self->updates, self->base, self->current);
}

static bool is_unmoved(const Submission *self) {
    return self->current && strcmp(self->current->file, self->base->file) == 0;
}

// A rival may have changed a property again by the time of the answer, but cannot have taken a snapshot away.
static MUST_USE Status take_success(Submission *self, Error *err) {
    g_clear_pointer(&self->current, metadata_free);
    TRY(rest_take_metadata(self->rest, &self->call, NULL, &self->current, err));
    if (find_update(self->updates, "add-snapshot") && !has_landed(self))
        return FAIL(err, SINTER_IO, "the catalog accepted the commit, but answered without its snapshot");
    return SINTER_OK;
}

// SINTER_COMMIT_UNKNOWN unless the answer is definite.
static MUST_USE Status send_once(Submission *self, Error *err) {
    Status status = rest_ask(self->rest->client, self->arena, &self->call, self->action, err);
    if (status == SINTER_OK)
        return take_success(self, err) == SINTER_OK ? SINTER_OK : SINTER_COMMIT_UNKNOWN;
    return self->call.may_have_acted ? SINTER_COMMIT_UNKNOWN : status;
}

// Sending again is safe while the table has not moved: of two copies, the requirements let one in. But a
// refusal then says nothing about the copy before it, which may still be on its way.
static MUST_USE Status settle_doubt(Submission *self) {
    Context *context = self->catalog->context;
    for (int sends = 1;; sends++) {
        Error ignored;
        if (reload(self, &ignored) == SINTER_OK && has_landed(self))
            return SINTER_OK;
        if (!is_unmoved(self) || sends == MAX_SENDS || context_check(context, &ignored) != SINTER_OK)
            return SINTER_COMMIT_UNKNOWN;
        context_sleep_ms(context, (int64_t)FIRST_WAIT_MS << (sends - 1));
        if (send_once(self, &ignored) == SINTER_OK)
            return SINTER_OK;
    }
}

// A gateway may have sent the request twice, and be passing on the refusal of the second. And older servers
// answer 400 when a commit to another branch has taken our sequence number.
static MUST_USE Status settle_refusal(Submission *self, Status status, Error *err) {
    int code = self->call.refusal.status;
    if (code != 400 && code != 409 && code != 422)
        return rest_is_missing(&self->call) ? SINTER_NOT_FOUND : status;
    Error failure;
    if (reload(self, &failure) != SINTER_OK) {
        error_append(err, ", and the table could not be read to confirm that: %s", failure.message);
        return SINTER_COMMIT_UNKNOWN;
    }
    if (has_landed(self))
        return SINTER_OK;
    if (code != 409 && is_unmoved(self))
        return status;
    error_set(err, "another writer committed first (%s)", refusal_text(self->arena, self->call.refusal));
    return refusal_confirm(SINTER_CONFLICT, self->updates, self->base, self->current, err);
}

// A conflict on a table that has not moved is with a commit that is still on its way. That may be a gateway's
// first copy of ours, so the same request is sent until the table shows whose it was.
static MUST_USE Status submit(Submission *self, Error *err) {
    Context *context = self->catalog->context;
    for (int sends = 1;; sends++) {
        Status status = send_once(self, err);
        if (status == SINTER_OK)
            return SINTER_OK;
        if (status == SINTER_COMMIT_UNKNOWN || (sends > 1 && self->call.refusal.status != 409))
            return settle_doubt(self);
        status = settle_refusal(self, status, err);
        if (status != SINTER_CONFLICT || !is_unmoved(self))
            return status;
        Error ignored;
        if (sends == MAX_SENDS || context_check(context, &ignored) != SINTER_OK)
            return FAIL(err, SINTER_COMMIT_UNKNOWN,
                        "the catalog reports a conflict, but shows no other commit (%s)",
                        refusal_text(self->arena, self->call.refusal));
        context_sleep_ms(context, (int64_t)FIRST_WAIT_MS << (sends - 1));
    }
}

Status rest_commit(Catalog *self, TableName name, Metadata *base, const Commit *commit, Metadata **out,
                   Error *err) {
    if (!base)
        return rest_create(self, name, commit->updates, out, err);
    RestCatalog *rest = self->state;
    Arena *arena = arena_new();
    g_auto(Submission) submission = {
        self, rest,           arena, name, arena_printf(arena, "commit to %s", table_name_text(arena, name)),
        base, commit->updates};
    const char *url = rest_table_url(rest, arena, name);
    json_t *body = json_pack("{so so}", "requirements", commit_requirements(base, commit), "updates",
                             commit->updates ? json_incref((json_t *)commit->updates) : json_array());
    submission.call = (RestCall){url, json_in_arena(arena, body), CALL_CHANGES,
                                 .token = accesses_token(rest->accesses, arena, url)};
    TRY(accesses_flush(rest->accesses, url, err));
    TRY(submit(&submission, err));
    *out = g_steal_pointer(&submission.current);
    return SINTER_OK;
}

// A server checks permission before requirements. This commit has one that cannot hold, and no updates.
Status rest_try_commit(Catalog *self, TableName name, Error *err) {
    RestCatalog *rest = self->state;
    g_autoptr(Arena) scratch = arena_new();
    const char *url = rest_table_url(rest, scratch, name);
    json_t *body = json_pack("{s[{ss ss}] s[]}", "requirements", "type", "assert-table-uuid", "uuid",
                             context_uuid(self->context, scratch), "updates");
    RestCall call = {url, json_in_arena(scratch, body),
                     .token = accesses_token(rest->accesses, scratch, url)};
    TRY(rest_send(rest->client, scratch, &call, 1, err));
    if (call.refusal.status == 409)
        return SINTER_OK;
    if (call.is_ok || call.refusal.status == 400)
        return FAIL(err, SINTER_UNSUPPORTED, "this catalog tells only by taking a commit");
    return rest_refuse(rest->client, &call,
                       arena_printf(scratch, "commit to %s", table_name_text(scratch, name)), err);
}
