// server/access/audit.h: the server's entries in the audit log, and its trimming and reading. One thread at a
// time for each state.
#pragma once
#include "schedule/audit_log.h"
#include "server/access/gate.h"

typedef struct {
    int64_t age_ms;
    // For each event that succeeded, and for all that did not together. So neither a flood of commits nor one
    // of refusals pushes out who dropped a table.
    int64_t entries;
} AuditLimits;

#define AUDIT_FILTER_PARAMETERS                                                                              \
    {"key_id", PARAMETER_TEXT, "ID", "Only what this key or role did"},                                      \
        {"event", PARAMETER_TEXT, "NAME", "Only this event, such as CreateKey"},                             \
        {"resource", PARAMETER_TEXT, "RESOURCE", "Only on this bucket, namespace or table, or inside it"},   \
        {"outcome", PARAMETER_CHOICE, "OUTCOME", "Only those that were", .choices = AUDIT_OUTCOMES},         \
        {"since", PARAMETER_TEXT, "TIME",                                                                    \
         "Only from this time on: 2024-01-31T09:30:00Z, or an age such as 2h"},                              \
    {                                                                                                        \
        "until", PARAMETER_TEXT, "TIME", "Only before this time, or this long ago"                           \
    }

extern const ResultField AUDIT_RESULT[];

MUST_USE Status audit_append(State *state, const AuditEntry *entry, Error *err);
// Deletes a few thousand at most of the entries that are past the limits.
MUST_USE Status audit_trim(State *state, AuditLimits limits, bool *has_more, Error *err);

// Latest first, by the arguments of AUDIT_FILTER_PARAMETERS, and below `before_id` unless that is 0. `*out`
// is a list that belongs to `arena`.
MUST_USE Status audit_list(State *state, Arena *arena, const Arguments *filters, int64_t before_id,
                           int64_t limit, json_t **out, Error *err);
json_t *audit_entry_report(const AuditEntry *entry, int64_t time_ms); // a new reference
