#include "server/access/commands.h"

#include "api/lake.h"
#include "api/result.h"
#include "server/access/audit.h"
#include "server/access/keys.h"

typedef enum { VERB_CREATE, VERB_LIST, VERB_REVOKE, VERB_ACTIONS, VERB_RESET } Verb;

static const char *const VERBS[] = {"create", "list", "revoke", "actions", "reset", NULL};

static const Parameter KEYS_PARAMETERS[] = {
    {"action", PARAMETER_CHOICE, "ACTION", "What to do", .choices = VERBS, .required = true,
     .positional = true},
    {"key", PARAMETER_TEXT, "NAME|ID", "The name of the key to create, or the id of the one to revoke",
     .positional = true},
    KEY_PARAMETERS,
    MASTER_KEY_PARAMETER,
    {"yes", PARAMETER_FLAG, NULL, "Confirms reset", .letter = 'y'},
    DRY_RUN_PARAMETER,
    {0},
};

typedef struct {
    State *state;
    Arena *arena;
    const Arguments *arguments;
    const char *operand;
    bool dry_run;
    int64_t now_ms;
    const char *account;
} Command;

static MUST_USE Status open_state(sinter_lake *lake, State **out, Error *err) {
    TRY(lake_lasting_state(lake, out, err));
    TRY(keys_prepare(*out, err));
    return audit_prepare(*out, err);
}

static void record(const Command *command, const char *event, const Key *key) {
    audit_write_by_hand(command->state, event, key ? key_resource(command->arena, key) : "*", SINTER_OK,
                        key ? json_in_arena(command->arena, key_audit_details(key)) : NULL);
}

static MUST_USE Status create(const Command *command, json_t **out, Error *err) {
    Key key;
    const Vault *vault;
    TRY(key_draft(command->arena, command->operand, command->arguments, command->now_ms, &key, err));
    key.created_by = command->account;
    if (!command->dry_run) {
        TRY(vault_open(command->state, command->arena,
                       arguments_get(command->arguments, "master_key_file")->text, &vault, err));
        key_mint(vault, command->arena, &key);
        TRY(keys_add(command->state, vault, &key, err));
        record(command, "CreateKey", &key);
    }
    *out = key_report_new(&key, command->now_ms);
    return SINTER_OK;
}

static MUST_USE Status list(const Command *command, json_t **out, Error *err) {
    Keys keys = {0};
    TRY(keys_list(command->state, command->arena, NULL, 0, &keys, err));
    *out = json_array();
    for (size_t i = 0; i < keys.count; i++)
        json_array_append_new(*out, key_report(&keys.items[i], command->now_ms));
    return SINTER_OK;
}

// Whoever has found a leaked ID:SECRET will paste all of it.
static MUST_USE Status find(const Command *command, Key *out, Error *err) {
    g_autofree char *id = g_ascii_strup(command->operand, (gssize)strcspn(command->operand, ":"));
    Status status = keys_find(command->state, command->arena, g_strstrip(id), out, err);
    if (status == SINTER_NOT_FOUND)
        error_append(err, ". `sinter keys list` shows those in %s", command->state->folder);
    return status;
}

static MUST_USE Status revoke_one(const Command *command, json_t **out, Error *err) {
    Key key;
    bool is_last;
    TRY(find(command, &key, err));
    TRY(keys_is_last_administrator(command->state, &key, &is_last, err));
    bool changes = !key.revoked_ms;
    if (changes && !command->dry_run) {
        TRY(keys_revoke(command->state, key.id, command->account, err));
        record(command, "RevokeKey", &key);
        TRY(find(command, &key, err));
    }
    if (is_last)
        context_warn(command->state->context,
                     "no other key is an administrator's. `sinter keys create NAME` makes one");
    *out = key_report(&key, command->now_ms);
    json_object_set_new(*out, "changed", json_boolean(changes));
    return SINTER_OK;
}

static MUST_USE Status reset(const Command *command, json_t **out, Error *err) {
    g_auto(StateLock) server = STATE_LOCK_NONE;
    g_auto(StateLock) lock = STATE_LOCK_NONE;
    if (!command->dry_run && !arguments_get(command->arguments, "yes")->number)
        return FAIL(err, SINTER_INVALID,
                    "reset revokes every key and gives up the master key, so that attached catalogs must be "
                    "given their credentials again. Add --yes to do that");
    TRY(state_try_lock(command->state, "server", &server, err), "stop the server first");
    TRY(state_wait_for_lock(command->state, "state", &lock, err));
    Keys keys = {0};
    int64_t standing = 0;
    TRY(keys_list(command->state, command->arena, NULL, 0, &keys, err));
    for (size_t i = 0; i < keys.count; i++)
        standing += !keys.items[i].revoked_ms;
    if (!command->dry_run) {
        TRY(keys_revoke(command->state, NULL, command->account, err));
        record(command, "ResetKeys", NULL);
        TRY(vault_forget(command->state, err));
    }
    *out = OBJECT_OF({"keys_revoked", json_integer(standing)});
    return SINTER_OK;
}

// `keys revoke ID --on shop` must not pass for a way to revoke a part.
static MUST_USE Status check_usage(Verb verb, const Arguments *arguments, Error *err) {
    bool takes_operand = verb == VERB_CREATE || verb == VERB_REVOKE;
    if (takes_operand != arguments_get(arguments, "key")->given)
        return FAIL(err, SINTER_INVALID, "keys %s %s", VERBS[verb],
                    !takes_operand        ? "takes no argument"
                    : verb == VERB_CREATE ? "needs a name, as in: sinter keys create etl --allow write"
                                          : "needs an id, which `sinter keys list` shows");
    if (verb != VERB_CREATE &&
        (arguments_get(arguments, "allow")->given || arguments_get(arguments, "on")->given ||
         arguments_get(arguments, "expires_in")->given))
        return FAIL(err, SINTER_INVALID, "--allow, --on and --expires-in are only for keys create");
    return SINTER_OK;
}

static Status run_keys(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                       Error *err) {
    Verb verb = (Verb)arguments_get(arguments, "action")->number;
    TRY(check_usage(verb, arguments, err));
    if (verb == VERB_ACTIONS) {
        *out = json_in_arena(arena, actions_report());
        return SINTER_OK;
    }
    Command command = {.arena = arena,
                       .arguments = arguments,
                       .operand = arguments_get(arguments, "key")->text,
                       .dry_run = arguments_get(arguments, "dry_run")->number,
                       .now_ms = context_now_ms(lake->context),
                       .account = audit_local_account(arena)};
    TRY(open_state(lake, &command.state, err));
    json_t *result = NULL;
    TRY((verb == VERB_CREATE   ? create
         : verb == VERB_LIST   ? list
         : verb == VERB_REVOKE ? revoke_one
                               : reset)(&command, &result, err));
    if (verb != VERB_LIST)
        json_object_set_new(result, "dry_run", json_boolean(command.dry_run));
    *out = json_in_arena(arena, result);
    return SINTER_OK;
}

const Operation KEYS_OPERATION = {
    .name = "keys",
    .summary = "Create, list and revoke the server's keys",
    .details = "They are kept in the state folder (--state), and a running server sees a change at once. "
               "Without --allow and --on, a key is an administrator's. `keys actions` lists what can be "
               "allowed. `keys reset` is for a lost master key: it revokes every key.",
    .example = "keys create etl --allow write --on default/shop",
    .parameters = KEYS_PARAMETERS,
    .result = {.type = RESULT_LIST, .fields = KEY_RESULT},
    .run = run_keys,
};

static const Parameter AUDIT_PARAMETERS[] = {
    AUDIT_FILTER_PARAMETERS,
    {"limit", PARAMETER_INTEGER, "N", "The most to show", .default_text = "100", .minimum = 1,
     .maximum = 100000},
    {0},
};

static Status run_audit(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                        Error *err) {
    State *state;
    TRY(open_state(lake, &state, err));
    return audit_list(state, arena, arguments, 0, arguments_get(arguments, "limit")->number, out, err);
}

const Operation AUDIT_OPERATION = {
    .name = "audit",
    .summary = "List the changes made through the server, and the refused ones, latest first",
    .details = "They are kept in the state folder (--state). --json adds each one's details.",
    .example = "audit --resource default/shop.orders --since 24h",
    .parameters = AUDIT_PARAMETERS,
    .result = {.type = RESULT_LIST, .fields = AUDIT_RESULT},
    .run = run_audit,
};
