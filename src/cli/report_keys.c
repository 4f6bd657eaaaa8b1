#include "cli/report.h"
#include "server/access/audit.h"
#include "server/access/keys.h"

static void say_created(Report r) {
    SAY(r, "%s %s.\n\n", flag(r, "dry_run") ? "Would create" : "Created",
        flag(r, "administrator") ? "an administrator's key" : "a key");
    render_object(r.out, r.arena, NEW_KEY_RESULT, r.result);
    SAY(r, "\n%s",
        flag(r, "dry_run") ? DRY_RUN_NOTE
                           : "The secret is shown only this once. Clients take the key as ID:SECRET.\n");
}

static void say_revoked(Report r) {
    if (flag(r, "changed"))
        SAY(r, "%s %s (%s), with its tokens.\n", flag(r, "dry_run") ? "Would revoke" : "Revoked",
            text(r, "key_id"), text(r, "name"));
    else
        SAY(r, "%s (%s) was already revoked, at %s.\n", text(r, "key_id"), text(r, "name"),
            text(r, "revoked_at"));
    say_if_dry(r);
}

static void say_reset(Report r) {
    SAY(r,
        flag(r, "dry_run") ? "Would revoke %s and give up the master key.\n" DRY_RUN_NOTE
                           : "Revoked %s and gave up the master key. Next: sinter keys create admin\n",
        counted(r, "keys_revoked", "key"));
}

static void say_actions(Report r) {
    render_list(r.out, fields_of(ACTIONS_RESULT, "sets"), json_object_get(r.result, "sets"), SIZE_MAX);
    SAY(r, "\n");
    render_list(r.out, fields_of(ACTIONS_RESULT, "actions"), json_object_get(r.result, "actions"), SIZE_MAX);
}

void say_keys(Report r) {
    if (json_array_size(r.result))
        render_list(r.out, KEY_RESULT, r.result, SIZE_MAX);
    else if (json_is_array(r.result))
        SAY(r, "No keys.\n");
    else if (json_object_get(r.result, "secret"))
        say_created(r);
    else if (json_object_get(r.result, "key_id"))
        say_revoked(r);
    else if (json_object_get(r.result, "sets"))
        say_actions(r);
    else
        say_reset(r);
}

void say_audit(Report r) {
    if (json_array_size(r.result))
        render_list(r.out, AUDIT_RESULT, r.result, SIZE_MAX);
    else
        SAY(r, "No entries.\n");
}
