// schedule/audit_log.h: writes the audit log, in the state file, for the server and for commands alike. An
// entry survives the death of the process once it is written. One thread at a time for each state.
#pragma once
#include "base/json.h"
#include "schedule/state.h"

#define AUDIT_COLUMNS "time_ms, key_id, key_name, event, resource, outcome, code, client, request_id, details"

enum { AUDIT_SUCCEEDED, AUDIT_DENIED, AUDIT_FAILED };
extern const char *const AUDIT_OUTCOMES[];

typedef struct {
    const char *event;
    const char *resource;  // or NULL
    const char *outcome;   // one of AUDIT_OUTCOMES
    const json_t *details; // or NULL
    const char *key_id, *key_name;
    int code;                        // of HTTP; or 0
    const char *client, *request_id; // or NULL
} AuditLine;

// Comes before any other use of the log.
MUST_USE Status audit_prepare(State *state, Error *err);
MUST_USE Status audit_write(State *state, const AuditLine *line, Error *err);

// For a command, which has made its change by now: it is by its account, and a failure to write is a warning.
void audit_write_by_hand(State *state, const char *event, const char *resource, Status outcome,
                         const json_t *details);
const char *audit_local_account(Arena *arena);
