#include "table/amend.h"

#include "table/conflicts.h"
#include "table/updates.h"

enum { MAX_ATTEMPTS = 200, MAX_UNANSWERED = 3, MAX_JITTER_MS = 32, UNANSWERED_WAIT_MS = 200 };

Status table_refresh_same(Table *table, Error *err) {
    g_autoptr(Metadata) before = metadata_ref(table->metadata);
    TRY(table_refresh(table, err));
    return rule_same_table(before, table->metadata, err);
}

static MUST_USE Status attempt(Table *table, AmendmentBuilder build, void *user, bool *was_sent, Error *err) {
    TRY(context_check(table->context, err));
    TRY(table_refresh_same(table, err));
    const Metadata *base = table->metadata;
    json_auto_t *requirements = json_array(), *updates = json_array();
    if (base->uuid)
        json_array_append_new(requirements,
                              json_pack("{ss ss}", "type", "assert-table-uuid", "uuid", base->uuid));
    TRY(build(user, base, requirements, updates, err));
    *was_sent = json_array_size(updates) > 0;
    return *was_sent ? table_commit(table, &(Commit){requirements, updates}, err) : SINTER_OK;
}

Status table_amend(Table *table, AmendmentBuilder build, void *user, Error *err) {
    TRY(table_check_writable(table, err));
    Error doubt = {0};
    for (int attempts = 1, unanswered = 0;; attempts++) {
        bool was_sent = false;
        Status status = attempt(table, build, user, &was_sent, err);
        if (status == SINTER_COMMIT_UNKNOWN) {
            doubt = *err;
            unanswered++;
        }
        bool may_pass = was_sent && (status == SINTER_CONFLICT || status == SINTER_COMMIT_UNKNOWN);
        if (status == SINTER_OK)
            return SINTER_OK;
        if (!may_pass || attempts == MAX_ATTEMPTS || unanswered > MAX_UNANSWERED)
            return unanswered ? FAIL(err, SINTER_COMMIT_UNKNOWN, "%s", doubt.message) : status;
        uint64_t jitter_ms = context_random(table->context) % (uint64_t)MIN(attempts, MAX_JITTER_MS);
        context_sleep_ms(table->context, status == SINTER_CONFLICT ? (int64_t)jitter_ms : UNANSWERED_WAIT_MS);
    }
}

void amendment_of_properties(const Metadata *base, const json_t *wanted, json_t *updates) {
    json_auto_t *changes = json_object();
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)base->properties, key, value)
        json_object_set_new(changes, key, json_null());
    json_object_update(changes, (json_t *)wanted);
    updates_for_properties(base, changes, updates);
}
