#include "schedule/audit_log.h"

enum { RESOURCE_MAX_BYTES = 1024, DETAILS_MAX_BYTES = 8192 };

const char *const AUDIT_OUTCOMES[] = {"succeeded", "denied", "failed", NULL};

// A lane is the entries that are counted together, and `serial` numbers them within it.
Status audit_prepare(State *state, Error *err) {
    return database_script(
        state->database,
        "CREATE TABLE IF NOT EXISTS audit (id INTEGER PRIMARY KEY AUTOINCREMENT, lane TEXT NOT NULL, "
        "serial INTEGER NOT NULL, time_ms INTEGER NOT NULL, key_id TEXT NOT NULL, key_name TEXT, "
        "event TEXT NOT NULL, resource TEXT, outcome TEXT NOT NULL, code INTEGER, client TEXT, "
        "request_id TEXT, details TEXT);"
        "CREATE INDEX IF NOT EXISTS audit_lanes ON audit (lane, serial)",
        err);
}

static const char *shortened(Arena *arena, const char *resource) {
    if (!resource || strlen(resource) <= RESOURCE_MAX_BYTES)
        return resource;
    g_autofree char *start = g_utf8_make_valid(resource, RESOURCE_MAX_BYTES);
    return arena_printf(arena, "%s...", start);
}

// The members that do not fit are named in "left_out".
static const char *details_text(Arena *arena, const json_t *details) {
    if (!json_object_size(details))
        return NULL;
    json_t *kept = json_in_arena(arena, json_object()), *left_out = json_in_arena(arena, json_array()),
           *value;
    size_t room = DETAILS_MAX_BYTES;
    const char *name;
    json_object_foreach((json_t *)details, name, value) {
        size_t size = strlen(name) + json_dumpb(value, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY);
        if (size > room) {
            json_array_append_new(left_out, json_string(name));
            continue;
        }
        json_object_set(kept, name, value);
        room -= size;
    }
    if (json_array_size(left_out))
        json_object_set(kept, "left_out", left_out);
    return arena_defer(arena, json_dumps(kept, JSON_COMPACT), free);
}

Status audit_write(State *state, const AuditLine *line, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const char *lane = strcmp(line->outcome, AUDIT_OUTCOMES[AUDIT_SUCCEEDED]) == 0 ? line->event : "";
    const Statement insert = {
        "INSERT INTO audit (lane, serial, " AUDIT_COLUMNS ") VALUES (?1, coalesce((SELECT max(serial) "
        "FROM audit WHERE lane = ?1), 0) + 1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)",
        {lane, sql_number(scratch, context_now_ms(state->context)), line->key_id, line->key_name, line->event,
         shortened(scratch, line->resource), line->outcome,
         line->code ? sql_number(scratch, line->code) : NULL, line->client, line->request_id,
         details_text(scratch, line->details)}};
    return state_change(state, insert, err);
}

const char *audit_local_account(Arena *arena) {
    return arena_printf(arena, "local/%s", g_get_user_name());
}

void audit_write_by_hand(State *state, const char *event, const char *resource, Status outcome,
                         const json_t *details) {
    g_autoptr(Arena) scratch = arena_new();
    const AuditLine line = {event,
                            resource,
                            AUDIT_OUTCOMES[outcome == SINTER_OK ? AUDIT_SUCCEEDED : AUDIT_FAILED],
                            details,
                            audit_local_account(scratch),
                            "command"};
    Error error;
    if (audit_prepare(state, &error) != SINTER_OK || audit_write(state, &line, &error) != SINTER_OK)
        context_warn(state->context, "this is missing from the audit log: %s", error.message);
}
