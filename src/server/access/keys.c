#include "server/access/keys.h"

#include "api/result.h"
#include "schedule/private_state.h"

#include <inttypes.h>

#define ID_PREFIX "SK"
#define ID_ALPHABET G_CSET_DIGITS G_CSET_A_2_Z
#define COLUMNS "id, name, grants, secret, created_ms, created_by, expires_ms, revoked_ms, revoked_by"

enum { GRANTS_VERSION = 1 };

#define KEY_FIELDS                                                                                           \
    {"name", RESULT_TEXT, "name", "What it is for"},                                                         \
        {"status", RESULT_TEXT, "status", "active, expired or revoked"},                                     \
        {"administrator", RESULT_FLAG, NULL, "Whether it may do everything"},                                \
        {"allow", RESULT_NAMES, "allow", "Its actions, sets and patterns"},                                  \
        {"on", RESULT_NAMES, "on", "Its resources"},                                                         \
        {"actions", RESULT_NAMES, NULL, "Every action that those come to"},                                  \
        {"created_at", RESULT_TEXT, "created", "When"},                                                      \
        {"created_by", RESULT_TEXT, NULL, "A key's id, local/ACCOUNT for the command, or server"},           \
        {"expires_at", RESULT_TEXT, "expires", "When; or null"},                                             \
        {"revoked_at", RESULT_TEXT, NULL, "When; or null"}, {                                                \
        "revoked_by", RESULT_TEXT, NULL, "As created_by; or null"                                            \
    }

const ResultField KEY_RESULT[] = {{"key_id", RESULT_TEXT, "id", "Its id"}, KEY_FIELDS, {0}};

const ResultField NEW_KEY_RESULT[] = {
    {"key_id", RESULT_TEXT, "id", "Its id"},
    {"secret", RESULT_TEXT, "secret", "Shown only this once"},
    KEY_FIELDS,
    {0},
};

Status keys_prepare(State *state, Error *err) {
    return database_script(
        state->database,
        "CREATE TABLE IF NOT EXISTS access_keys (serial INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, "
        "name TEXT NOT NULL, grants TEXT NOT NULL, secret TEXT NOT NULL, created_ms INTEGER NOT NULL, "
        "created_by TEXT NOT NULL, expires_ms INTEGER NOT NULL, revoked_ms INTEGER, revoked_by TEXT)",
        err);
}

// ---- Making

static MUST_USE Status check_name(const char *name, Error *err) {
    bool is_fit = *name && strlen(name) <= KEY_NAME_MAX_BYTES && g_utf8_validate(name, -1, NULL);
    for (const char *at = name; is_fit && *at; at = g_utf8_next_char(at))
        is_fit = !g_unichar_iscntrl(g_utf8_get_char(at));
    return is_fit ? SINTER_OK
                  : FAIL(err, SINTER_INVALID, "a key's name must be one line of 1 to %d bytes",
                         KEY_NAME_MAX_BYTES);
}

static Texts texts_of(const Arguments *arguments, const char *name) {
    const Argument *argument = arguments_get(arguments, name);
    return (Texts){argument->names.items, argument->names.count};
}

Status key_draft(Arena *arena, const char *name, const Arguments *arguments, int64_t now_ms, Key *out,
                 Error *err) {
    int64_t lifetime_ms = arguments_get(arguments, "expires_in")->number;
    *out = (Key){.name = g_strstrip(arena_strdup(arena, name)),
                 .created_ms = now_ms,
                 .expires_ms = lifetime_ms ? now_ms + lifetime_ms : 0};
    TRY(check_name(out->name, err));
    return grants_parse(arena, texts_of(arguments, "allow"), texts_of(arguments, "on"), &out->grants, err);
}

void key_mint(const Vault *vault, Arena *arena, Key *key) {
    key->id = arena_printf(arena, ID_PREFIX "%s",
                           vault_random_text(vault, arena, ID_ALPHABET, KEY_ID_LENGTH - strlen(ID_PREFIX)));
    key->secret = vault_random_text(vault, arena, ID_ALPHABET G_CSET_a_2_z, KEY_SECRET_LENGTH);
}

// Whoever widens a stored key without the master key makes its secret unreadable.
static const char *seal_label(Arena *arena, const Key *key, const char *stored_grants) {
    return arena_printf(arena, "key %s %" PRId64 " %s", key->id, key->expires_ms, stored_grants);
}

Status keys_add(State *state, const Vault *vault, const Key *key, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    json_t *grants = json_in_arena(scratch, grants_to_json(&key->grants));
    json_object_set_new(grants, "version", json_integer(GRANTS_VERSION));
    g_autofree char *stored = json_dumps(grants, JSON_COMPACT);
    const Statement insert = {
        "INSERT INTO access_keys (" COLUMNS ") VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, NULL, NULL)",
        {key->id, key->name, stored,
         vault_seal(vault, scratch, seal_label(scratch, key, stored), key->secret),
         sql_number(scratch, key->created_ms), key->created_by, sql_number(scratch, key->expires_ms)}};
    return state_change_durably(state, &insert, 1, &(bool){false}, err);
}

// ---- Reading

static Key key_of_row(Arena *arena, Row row) {
    json_t *grants = json_loads(row[2], 0, NULL);
    Key key = {.id = row[0],
               .name = row[1],
               .stored_grants = row[2],
               .sealed = row[3],
               .created_ms = sql_integer(row[4]),
               .created_by = row[5],
               .expires_ms = sql_integer(row[6]),
               .revoked_ms = sql_integer(row[7]),
               .revoked_by = row[8]};
    // A later version's grants may hold limits that this one would not see.
    if (json_number_at(grants, "version") == GRANTS_VERSION)
        key.grants = grants_from_json(arena, grants);
    json_decref(grants);
    return key;
}

bool key_id_is_plausible(const char *id) {
    return g_str_has_prefix(id, ID_PREFIX) && strspn(id, ID_ALPHABET) == KEY_ID_LENGTH && !id[KEY_ID_LENGTH];
}

Status keys_find(State *state, Arena *arena, const char *id, Key *out, Error *err) {
    if (!key_id_is_plausible(id))
        return FAIL(err, SINTER_NOT_FOUND,
                    "there is no such key: an id is " ID_PREFIX " and %zu more characters",
                    KEY_ID_LENGTH - strlen(ID_PREFIX));
    Rows rows = {0};
    TRY(database_query(state->database, arena,
                       (Statement){"SELECT " COLUMNS " FROM access_keys WHERE id = ?1", {id}}, &rows, err));
    if (!rows.count)
        return FAIL(err, SINTER_NOT_FOUND, "there is no key %s", id);
    *out = key_of_row(arena, rows.items[0]);
    return SINTER_OK;
}

Status keys_is_standing(State *state, Arena *arena, const char *id, bool *out, Error *err) {
    Rows rows = {0};
    const Statement query = {"SELECT 1 FROM access_keys WHERE id = ?1 AND revoked_ms IS NULL", {id}};
    TRY(database_query(state->database, arena, query, &rows, err));
    *out = rows.count > 0;
    return SINTER_OK;
}

Status keys_list(State *state, Arena *arena, const char *after_id, int64_t limit, Keys *out, Error *err) {
    const Statement query = {"SELECT " COLUMNS
                             " FROM access_keys WHERE serial > coalesce((SELECT serial FROM "
                             "access_keys WHERE id = ?1), 0) ORDER BY serial LIMIT ?2",
                             {after_id, sql_number(arena, limit ?: -1)}};
    Rows rows = {0};
    TRY(database_query(state->database, arena, query, &rows, err));
    for (size_t i = 0; i < rows.count; i++)
        VEC_PUSH(arena, out, key_of_row(arena, rows.items[i]));
    return SINTER_OK;
}

Status key_unseal(const Vault *vault, Arena *arena, Key *key, Error *err) {
    TRY(vault_unseal(vault, arena, seal_label(arena, key, key->stored_grants), key->sealed, &key->secret,
                     err),
        "the key %s", key->id);
    return SINTER_OK;
}

bool key_is_live(const Key *key, int64_t now_ms) {
    return !key->revoked_ms && (!key->expires_ms || now_ms < key->expires_ms);
}

// ---- Revoking

static bool is_live_administrator(const Key *key, int64_t now_ms) {
    return key_is_live(key, now_ms) && grants_are_total(&key->grants);
}

Status keys_is_last_administrator(State *state, const Key *key, bool *out, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    int64_t now_ms = context_now_ms(state->context);
    Keys keys = {0};
    *out = is_live_administrator(key, now_ms);
    if (*out)
        TRY(keys_list(state, scratch, NULL, 0, &keys, err));
    for (size_t i = 0; i < keys.count; i++)
        *out &= strcmp(keys.items[i].id, key->id) == 0 || !is_live_administrator(&keys.items[i], now_ms);
    return SINTER_OK;
}

// Its secret goes too, so that clearing the mark would not bring it back.
Status keys_revoke(State *state, const char *id, const char *revoked_by, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const Statement update = {"UPDATE access_keys SET revoked_ms = ?2, revoked_by = ?3, secret = '' WHERE "
                              "(id = ?1 OR ?1 IS NULL) AND revoked_ms IS NULL",
                              {id, sql_number(scratch, context_now_ms(state->context)), revoked_by}};
    return state_change_durably(state, &update, 1, &(bool){false}, err);
}

// ---- Reports

const char *key_resource(Arena *arena, const Key *key) {
    return arena_printf(arena, "key:%s", key->id);
}

json_t *key_report(const Key *key, int64_t now_ms) {
    const char *status = key->revoked_ms ? "revoked" : key_is_live(key, now_ms) ? "active" : "expired";
    json_t *report = OBJECT_OF({"key_id", json_of_text(key->id)}, {"name", json_of_text(key->name)},
                               {"status", json_string(status)},
                               {"administrator", json_boolean(grants_are_total(&key->grants))});
    json_object_update_new(report, grants_to_json(&key->grants));
    json_object_update_new(report, OBJECT_OF({"actions", actions_names(grants_effective(&key->grants))},
                                             {"created_at", result_time(key->created_ms)},
                                             {"created_by", json_of_text(key->created_by)},
                                             {"expires_at", result_time_or_null(key->expires_ms)},
                                             {"revoked_at", result_time_or_null(key->revoked_ms)},
                                             {"revoked_by", json_of_text(key->revoked_by)}));
    return report;
}

json_t *key_report_new(const Key *key, int64_t now_ms) {
    json_t *report = OBJECT_OF({"key_id", json_null()}, {"secret", json_of_text(key->secret)});
    json_object_update_new(report, key_report(key, now_ms));
    return report;
}

json_t *key_audit_details(const Key *key) {
    json_t *details = OBJECT_OF({"key_id", json_of_text(key->id)}, {"name", json_of_text(key->name)},
                                {"expires_at", result_time_or_null(key->expires_ms)});
    json_object_update_new(details, grants_to_json(&key->grants));
    return details;
}
