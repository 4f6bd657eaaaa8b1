// simulation/commands.h: Sinter's commands, each in a process of its own, and what their outcomes must be.
#pragma once
#include "api/lake.h"
#include "simulation/model.h"

// What every process is started with.
sinter_lake_options command_options(void);

// Runs an operation on the caller's actor, and judges its outcome. It takes over `parameters`, and gives them
// the table. `rows` may be NULL. The result is NULL after a failure, and is never freed.
const json_t *command_run(const char *name, json_t *parameters, RowStream *rows);
// A job may fail only if something happened that explains it.
void command_judge(const char *operation, Status status, const char *message);
// For a failure. Nothing tells a refusal from that of a repeat, once others' commits since have expired.
void command_allow_doubt(const char *message);

// ---- Each starts an actor: upkeep.c

void start_compact(void);
void start_compact_in_parts(void);
void start_compact_in_steps(void);
void start_manifests(void);
void start_expire(void);
void start_orphans(void);
void start_retention(void);
void start_undo(void);
void start_upgrade(void);
void start_rollback(void);
void start_ref(void);
void start_maintain(void);
void start_check(void);

// ---- writes.c

void start_append(void);
void start_change(void);
