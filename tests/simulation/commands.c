#include "simulation/commands.h"

#include "simulation/catalogs.h"

static Error error, *const err = &error;

static void say_warning(G_GNUC_UNUSED void *user, const char *message) {
    say("warning: %s", message);
}

sinter_lake_options command_options(void) {
    sinter_lake_options options = SINTER_LAKE_OPTIONS_INIT;
    options.threads = 1;
    options.memory_bytes = 256 * 1024 * 1024;
    options.config_file = "/dev/null";
    options.state_folder = world.has[WITH_SHARED_STATE] ? world.state_folder : NULL;
    options.warning = say_warning;
    return options;
}

static bool is_explained(const Job *job, Status status) {
    switch (status) {
    case SINTER_OK: return true;
    case SINTER_CORRUPT:
    case SINTER_MISMATCH:
    case SINTER_NO_MEMORY: return false;
    case SINTER_CANCELLED:
    case SINTER_COMMIT_UNKNOWN: return job->was_troubled;
    default: return job->was_troubled || job->may_be_refused || !job_was_alone(job);
    }
}

void command_allow_doubt(const char *message) {
    actor->job->was_troubled |= !job_was_alone(actor->job) && strstr(message, "an earlier copy");
}

void command_judge(const char *operation, Status status, const char *message) {
    Job *job = actor->job;
    // A policy's timeout is short only where there are cancels.
    bool may_time_out =
        world.has[WITH_CANCELS] || clock_travelled_ms() - job->travelled_before_ms > 6 * HOUR_MS;
    job->was_troubled |= status != SINTER_OK && may_time_out && strstr(message, "out of time");
    if (status != SINTER_OK)
        command_allow_doubt(message);
    say("%s: %s%s%s", operation, sinter_status_name(status), status ? ": " : "", status ? message : "");
    count(EVENT_CONFLICT, status == SINTER_CONFLICT);
    count(EVENT_UNKNOWN, status == SINTER_COMMIT_UNKNOWN);
    count(EVENT_OVERLAPPED, !job_was_alone(job));
    if (!is_explained(job, status))
        violation("%s failed for no good reason (%s): %s", operation, sinter_status_name(status), message);
    if (status == SINTER_OK || status == SINTER_COMMIT_UNKNOWN || !job->is_all_or_nothing)
        return;
    // A gateway hides that a commit was sent twice, and others may have taken it back without trace.
    if (job->was_repeated && job->landings && !job_is_in_history(job))
        return;
    if (job->landings)
        violation("%s says that it failed (%s), but it committed", operation, sinter_status_name(status));
    job->has_failed = true;
}

const json_t *command_run(const char *name, json_t *parameters, RowStream *rows) {
    g_autoptr(Arena) arena = arena_new();
    json_in_arena(arena, parameters);
    if (!json_object_get(parameters, "plan"))
        json_object_set_new(parameters, "table", json_string(catalogs_table_argument()));
    if (world.verbosity)
        say("%s %s", name, json_dumps(parameters, JSON_COMPACT));
    const Operation *operation;
    ASSERT_OK(operation_find(name, "operation", &operation, err));
    const sinter_lake_options options = command_options();
    sinter_lake *lake;
    g_assert_cmpint(sinter_lake_open(&options, &lake, NULL), ==, SINTER_OK);
    lake->rows_in = rows;
    actor->context = lake->context;
    json_t *result = NULL;
    Error failure;
    Status status = lake_run(lake, arena, operation, parameters, &result, &failure);
    result = status == SINTER_OK ? json_incref(result) : NULL;
    arena_reset(arena);
    actor->context = NULL;
    sinter_lake_close(lake);
    command_judge(name, status, failure.message);
    return result;
}
