#include "server/access/audit.h"

#include "api/result.h"
#include "base/units.h"

#include <inttypes.h>

#define TRIM_LOT "2000"

const ResultField AUDIT_RESULT[] = {
    {"id", RESULT_INTEGER, NULL, "Rises with each entry"},
    {"time", RESULT_TEXT, "time", "When it ended"},
    {"key_id", RESULT_TEXT, "by", "A key's id, role/maintenance, local/ACCOUNT for a command, or server"},
    {"key_name", RESULT_TEXT, "name", "That key's name"},
    {"event", RESULT_TEXT, "event", "The name of the route or of the operation"},
    {"resource", RESULT_TEXT, "resource", "What it was about; or null"},
    {"outcome", RESULT_TEXT, "outcome", "succeeded, denied or failed"},
    {"code", RESULT_INTEGER, NULL, "The reply's HTTP status; or null"},
    {"client", RESULT_TEXT, "client", "The address that it came from; or null"},
    {"request_id", RESULT_TEXT, NULL, "As in the reply and the log; or null"},
    {"details", RESULT_MAP, NULL, "More, by event"},
    {0},
};

// ---- Writing

static const char *outcome_of(const AuditEntry *entry) {
    return AUDIT_OUTCOMES[entry->succeeded                           ? AUDIT_SUCCEEDED
                          : entry->code == 401 || entry->code == 403 ? AUDIT_DENIED
                                                                     : AUDIT_FAILED];
}

Status audit_append(State *state, const AuditEntry *entry, Error *err) {
    const AuditLine line = {entry->event,   entry->resource,      outcome_of(entry),
                            entry->details, entry->principal->id, entry->principal->name,
                            entry->code,    entry->client,        entry->request_id};
    return audit_write(state, &line, err);
}

// The first statement hops from one lane to the next along the index, and the second looks only at the oldest
// entries, so neither grows with the log.
Status audit_trim(State *state, AuditLimits limits, bool *has_more, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const Statement trims[] = {
        {"WITH RECURSIVE lanes(name) AS (SELECT min(lane) FROM audit UNION ALL SELECT (SELECT min(lane) FROM "
         "audit WHERE lane > name) FROM lanes WHERE name IS NOT NULL) "
         "DELETE FROM audit WHERE id IN (SELECT old.id FROM lanes CROSS JOIN audit AS old ON old.lane = name "
         "AND old.serial <= (SELECT max(serial) FROM audit WHERE lane = name) - ?1 LIMIT " TRIM_LOT ")",
         {sql_number(scratch, limits.entries)}},
        {"DELETE FROM audit WHERE id < (SELECT min(id) FROM audit) + " TRIM_LOT " AND time_ms < ?1",
         {sql_number(scratch, context_now_ms(state->context) - limits.age_ms)}},
    };
    *has_more = false;
    for (size_t i = 0; i < G_N_ELEMENTS(trims); i++) {
        bool changed;
        TRY(database_change(state->database, &trims[i], 1, &changed, err));
        *has_more |= changed;
    }
    return SINTER_OK;
}

// ---- Reading

static json_t *report(const AuditEntry *entry, json_t *id, int64_t time_ms, const char *outcome) {
    return OBJECT_OF(
        {"id", id}, {"time", result_time(time_ms)}, {"key_id", json_of_text(entry->principal->id)},
        {"key_name", json_of_text(entry->principal->name)}, {"event", json_of_text(entry->event)},
        {"resource", json_of_text(entry->resource)}, {"outcome", json_of_text(outcome)},
        {"code", entry->code ? json_integer(entry->code) : json_null()},
        {"client", json_of_text(entry->client)}, {"request_id", json_of_text(entry->request_id)},
        {"details", json_is_object(entry->details) ? json_deep_copy(entry->details) : json_object()});
}

json_t *audit_entry_report(const AuditEntry *entry, int64_t time_ms) {
    return report(entry, json_null(), time_ms, outcome_of(entry));
}

static json_t *report_row(Row row) {
    json_t *details = json_loads(row[10] ?: "{}", JSON_ALLOW_NUL, NULL);
    const AuditEntry entry = {&(Principal){row[2], row[3]},
                              row[4],
                              row[5],
                              .code = (int)sql_integer(row[7]),
                              .client = row[8],
                              .request_id = row[9],
                              .details = details};
    json_t *item = report(&entry, json_integer(sql_integer(row[0])), sql_integer(row[1]), row[6]);
    json_decref(details);
    return item;
}

static MUST_USE Status time_filter(const State *state, Arena *arena, const Arguments *filters,
                                   const char *name, const char **out_ms, Error *err) {
    const char *typed = arguments_get(filters, name)->text;
    *out_ms = NULL;
    if (!typed)
        return SINTER_OK;
    g_autofree char *text = g_strstrip(g_ascii_strup(typed, -1));
    bool is_day = strlen(text) == strlen("2024-01-31") && text[4] == '-';
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time =
        g_date_time_new_from_iso8601(is_day ? arena_printf(arena, "%sT00:00:00", text) : text, utc);
    int64_t age_ms = 0;
    if (!time && (units_parse_duration(typed, &age_ms, err) != SINTER_OK || age_ms < 0))
        return FAIL(err, SINTER_INVALID,
                    "%s: '%.100s' is neither a time such as 2024-01-31T09:30:00Z nor an age such as 2h", name,
                    typed);
    *out_ms =
        sql_number(arena, time ? g_date_time_to_unix(time) * 1000 + g_date_time_get_microsecond(time) / 1000
                               : context_now_ms(state->context) - age_ms);
    return SINTER_OK;
}

Status audit_list(State *state, Arena *arena, const Arguments *filters, int64_t before_id, int64_t limit,
                  json_t **out, Error *err) {
    const char *since_ms, *until_ms, *resource = arguments_get(filters, "resource")->text;
    TRY(time_filter(state, arena, filters, "since", &since_ms, err));
    TRY(time_filter(state, arena, filters, "until", &until_ms, err));
    const Statement query = {
        "SELECT id, " AUDIT_COLUMNS " FROM audit WHERE id < ?1 AND (?3 IS NULL OR key_id = ?3) "
        "AND (?4 IS NULL OR event = ?4 COLLATE NOCASE) AND (?5 IS NULL OR outcome = ?5) "
        "AND (?6 IS NULL OR time_ms >= ?6) AND (?7 IS NULL OR time_ms < ?7) "
        "AND (?8 IS NULL OR substr(resource, 1, length(?8) + 1) IN (?8, ?8 || '/', ?8 || '.')) "
        "ORDER BY id DESC LIMIT ?2",
        {sql_number(arena, before_id ?: INT64_MAX), sql_number(arena, limit),
         arguments_get(filters, "key_id")->text, arguments_get(filters, "event")->text,
         arguments_get(filters, "outcome")->text, since_ms, until_ms,
         resource && g_str_has_suffix(resource, "/")
             ? arena_printf(arena, "%.*s", (int)strlen(resource) - 1, resource)
             : resource}};
    Rows rows = {0};
    TRY(database_query(state->database, arena, query, &rows, err));
    *out = json_in_arena(arena, json_array());
    for (size_t i = 0; i < rows.count; i++)
        json_array_append_new(*out, report_row(rows.items[i]));
    return SINTER_OK;
}
