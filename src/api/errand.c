#include "api/errand.h"

#include "api/result.h"
#include "api/run_report.h"
#include "table/latest/index.h"

Status errand_prepare(Errand *errand, Error *err) {
    TRY(lake_state(errand->lake, &errand->state, err));
    errand->table_key = state_table_key(errand->table, errand->arena);
    return lake_policy(errand->lake, errand->arena, errand->table, &errand->policy, err);
}

static void spend(int64_t *allowance_bytes, int64_t size_bytes) {
    if (*allowance_bytes) // where 0 would lift the limit
        *allowance_bytes = MAX(*allowance_bytes - size_bytes, 1);
}

static RunStatus status_of(Status status, const json_t *result) {
    if (status != SINTER_OK)
        return status == SINTER_CANCELLED ? RUN_CANCELLED : RUN_FAILED;
    return json_flag_at(result, "stopped_early") ? RUN_STOPPED : RUN_SUCCEEDED;
}

void errand_settle_run(sinter_lake *lake, Arena *arena, RunRecord *run, Status status, json_t *result,
                       const Error *err) {
    if (status != SINTER_OK)
        result = json_in_arena(arena, json_object());
    Traffic traffic = context_traffic(lake->context);
    json_object_update_new(
        result,
        OBJECT_OF({"run", run->id ? json_integer(run->id) : json_null()},
                  {"requests", json_integer(traffic.requests - lake->counted.requests)},
                  {"read_bytes", json_integer(traffic.read_bytes - lake->counted.read_bytes)},
                  {"written_bytes", json_integer(traffic.written_bytes - lake->counted.written_bytes)}));
    lake->counted = traffic;
    spend(&lake->rewrite_allowance_bytes, json_number_at(result, "bytes_in"));
    spend(&lake->delete_allowance_bytes, json_number_at(result, "bytes_deleted"));
    run->status = status_of(status, result);
    run->counts = run_counts_of(arena, result);
    run->message =
        status == SINTER_OK ? NULL : json_string_value(json_in_arena(arena, json_of_text(err->message)));
}

Status errand_record(const Errand *errand, ErrandWork work, RunRecord *run, json_t **out, Error *err) {
    const Table *table = errand->table;
    if (table) {
        run->catalog = catalog_identity(table->catalog);
        run->table = run->catalog ? table->label : history_name_of_path(errand->arena, table->label);
    }
    run->table_key = errand->table_key;
    ActiveRun *active = history_begin(errand->state, run);
    *out = NULL;
    // Before, since expiry forgets the commits that the index would be caught up by.
    if (table && !errand->dry_run)
        last_values_follow(errand->table);
    Status status = work(errand, out, err);
    if (table && !errand->dry_run && status == SINTER_OK)
        last_values_follow(errand->table);
    errand_settle_run(errand->lake, errand->arena, run, status, *out, err);
    history_end(active);
    return status;
}

bool errand_try_lock(const Errand *errand, StateLock *lock) {
    Error error;
    Status status = state_try_lock(errand->state, errand->table_key, lock, &error);
    if (status == SINTER_IO)
        context_warn(errand->lake->context, "going on without the table's lock: %s", error.message);
    return status != SINTER_EXISTS;
}

static MUST_USE Status wait_for_table(Errand *errand, StateLock *lock, Error *err) {
    Table *table = errand->table;
    if (errand_try_lock(errand, lock))
        return SINTER_OK;
    context_warn(table->context, "waiting for another run on %s to end. `sinter runs --active` shows it",
                 table->label);
    TRY(state_wait_for_lock(errand->state, errand->table_key, lock, err), "waiting for another run on %s",
        table->label);
    TRY(table_refresh(table, err));
    return lake_policy(errand->lake, errand->arena, table, &errand->policy, err);
}

Status errand_check_mode(const Errand *errand, Error *err) {
    const char *label = errand->table->label;
    if (errand->policy.mode == MODE_ELSEWHERE)
        return FAIL(err, SINTER_UNSUPPORTED,
                    "the mode of %s is elsewhere: another system maintains it. To change that: sinter policy "
                    "set %s mode=off",
                    label, label);
    return SINTER_OK;
}

Status errand_by_hand(Errand *errand, const char *operation, Upkeep upkeep, ErrandWork work, json_t **out,
                      Error *err) {
    g_auto(StateLock) lock = STATE_LOCK_NONE;
    TRY(errand_prepare(errand, err));
    if (!errand->dry_run)
        TRY(wait_for_table(errand, &lock, err));
    TRY(errand_check_mode(errand, err));
    if (upkeep != UPKEEP_COUNT && errand->policy.faults[upkeep])
        return FAIL(err, SINTER_UNSUPPORTED, "%s: %s", errand->table->label, errand->policy.faults[upkeep]);
    RunRecord run = {.operation = operation, .trigger = errand->dry_run ? TRIGGER_DRY_RUN : TRIGGER_MANUAL};
    return errand_record(errand, work, &run, out, err);
}

Status errand_from_arguments(sinter_lake *lake, Arena *arena, const Arguments *arguments,
                             const char *operation, Upkeep upkeep, ErrandWork work, json_t **out,
                             Error *err) {
    Errand errand = {lake, arena, NULL, arguments, .dry_run = arguments_get(arguments, "dry_run")->number};
    TRY(lake_open_table(lake, arena, arguments, &errand.table, err));
    return errand_by_hand(&errand, operation, upkeep, work, out, err);
}

const Argument *errand_argument(const Errand *errand, const char *name) {
    const Argument *argument = errand->arguments ? arguments_get(errand->arguments, name) : NULL;
    return argument && argument->given ? argument : NULL;
}

void errand_take_number(const Errand *errand, const char *name, int64_t *value) {
    const Argument *argument = errand_argument(errand, name);
    *value = argument ? argument->number : *value;
}

Status errand_take_before(const Errand *errand, OptionalInt *time_ms, Error *err) {
    const Argument *argument = errand_argument(errand, "before");
    Type type = type_of(TYPE_TIMESTAMPTZ);
    Value time;
    if (!argument)
        return SINTER_OK;
    if (errand_argument(errand, "older_than"))
        return FAIL(err, SINTER_INVALID, "give --older-than or --before, not both");
    TRY(value_parse(errand->arena, &type, argument->text, &time, err), "--before");
    *time_ms = (OptionalInt){true, time.integer / 1000};
    return SINTER_OK;
}

void errand_take_flag(const Errand *errand, const char *name, bool *value) {
    const Argument *argument = errand_argument(errand, name);
    *value = argument ? argument->number != 0 : *value;
}

void errand_take_text(const Errand *errand, const char *name, const char **value) {
    const Argument *argument = errand_argument(errand, name);
    *value = argument ? argument->text : *value;
}
