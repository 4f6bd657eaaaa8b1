#include "server/tables/configuration.h"

#include "maintain/compact_plan.h"
#include "maintain/guards.h"
#include "schedule/policy_properties.h"
#include "server/tables/call.h"
#include "table/contract.h"

enum { MEGABYTE = 1024 * 1024, HOUR_MS = 3600 * 1000, DAY_MS = 24 * HOUR_MS };

const JobType COMPACTION_JOB = {
    "icebergCompaction",
    UPKEEP_COMPACT,
    {{"targetFileSizeMB", "target-size", MEGABYTE, "MB"}, {"strategy", "strategy"}},
};
const JobType SNAPSHOTS_JOB = {
    "icebergSnapshotManagement",
    UPKEEP_EXPIRE,
    {{"maxSnapshotAgeHours", "older-than", HOUR_MS, "h"}, {"minSnapshotsToKeep", "keep", 1, ""}},
};
const JobType UNREFERENCED_JOB = {
    "icebergUnreferencedFileRemoval",
    UPKEEP_ORPHANS,
    {{"unreferencedDays", "older-than", DAY_MS, "d"}, {"nonCurrentDays", "grace", DAY_MS, "d"}},
};

// ---- Reading a request

static MUST_USE Status read_setting(Arena *arena, const JobSetting *setting, const json_t *given,
                                    Argument *out, Error *err) {
    int64_t number = json_integer_value(given);
    if (!setting->unit && !g_strv_contains(STRATEGY_NAMES, json_string_value(given) ?: ""))
        return FAIL(err, SINTER_INVALID, "strategy must be auto, binpack, sort, z-order or hilbert");
    if (setting->unit && (number < 1 || number > INT32_MAX))
        return FAIL(err, SINTER_INVALID, "%s must be a whole number from 1 to %d", setting->member,
                    INT32_MAX);
    *out = (Argument){true,
                      json_string_value(given) ?: arena_printf(arena, "%d%s", (int)number, setting->suffix),
                      number * setting->unit};
    return SINTER_OK;
}

Status job_change_read(Arena *arena, const JobType *type, const json_t *value, JobChange *out, Error *err) {
    const json_t *all = member_of(value, "settings"), *settings = member_of(all, type->name);
    const char *status;
    if (!value)
        return FAIL(err, SINTER_INVALID, "value is required");
    TRY(members_check(value, "value", NAMES("status", "settings"), err));
    TRY(members_check(all, "value.settings", NAMES(type->name), err));
    TRY(members_check(settings, type->name, NAMES(type->settings[0].member, type->settings[1].member), err));
    TRY(member_text(value, "status", false, &status, err));
    if (status && !g_strv_contains(NAMES("enabled", "disabled"), status))
        return FAIL(err, SINTER_INVALID, "status must be enabled or disabled, not '%.100s'", status);
    *out = (JobChange){type, {status != NULL, g_strcmp0(status, "enabled") == 0}};
    for (size_t i = 0; i < JOB_SETTING_COUNT; i++) {
        const json_t *given = member_of(settings, type->settings[i].member);
        if (given)
            TRY(read_setting(arena, &type->settings[i], given, &out->values[i], err));
    }
    return SINTER_OK;
}

// ---- Showing

// What a client is shown for a number in bytes or milliseconds: rounded up, and within the API's range.
static int64_t job_setting_shown(const JobSetting *setting, int64_t number) {
    return CLAMP(number / setting->unit + (number % setting->unit > 0), 1, INT32_MAX);
}

json_t *job_configuration(const JobType *type, bool is_enabled, const Argument values[JOB_SETTING_COUNT]) {
    json_t *settings = json_object();
    for (size_t i = 0; i < JOB_SETTING_COUNT; i++) {
        const JobSetting *setting = &type->settings[i];
        json_object_set_new(settings, setting->member,
                            setting->unit ? json_integer(job_setting_shown(setting, values[i].number))
                                          : json_of_text(values[i].text));
    }
    return OBJECT_OF({"status", json_string(is_enabled ? "enabled" : "disabled")},
                     {"settings", OBJECT_OF({type->name, settings})});
}

bool job_is_enabled(const JobType *type, const Policy *policy) {
    return policy->mode == MODE_MANAGED && policy_number(policy, type->upkeep, "enabled");
}

json_t *job_configuration_of_table(const JobType *type, const Policy *policy) {
    Argument values[JOB_SETTING_COUNT];
    for (size_t i = 0; i < JOB_SETTING_COUNT; i++)
        values[i] = policy_get(policy, type->upkeep, type->settings[i].key)->value;
    return job_configuration(type, job_is_enabled(type, policy), values);
}

// ---- Changing a table's

static void put(json_t *properties, const Setting *setting, const char *text) {
    policy_replace_property(properties, setting->key, text);
}

// Asking for one job must not start another that was shown as disabled, nor the removal of old rows.
static MUST_USE Status start_managing(Arena *arena, const JobType *type, const Policy *policy,
                                      const Metadata *metadata, json_t *properties, Error *err) {
    Contract contract = {0};
    Error ignored;
    if (policy->mode == MODE_ELSEWHERE)
        return FAIL(err, SINTER_CONFLICT,
                    "the table's policy says that another system maintains it. To take it over, run "
                    "`sinter policy set TABLE mode=managed`");
    Upkeep other = type->upkeep == UPKEEP_COMPACT ? UPKEEP_EXPIRE : UPKEEP_COMPACT;
    put(properties, policy_get(policy, UPKEEP_COUNT, "mode"), MODE_NAMES[MODE_MANAGED]);
    put(properties, policy_get(policy, other, "enabled"), "false");
    if (metadata &&
        (contract_read(metadata, arena, &contract, &ignored) != SINTER_OK || contract.retention_ms))
        put(properties, policy_get(policy, UPKEEP_RETENTION, "enabled"), "false");
    return SINTER_OK;
}

static MUST_USE Status check_strategy(Arena *arena, const char *strategy, const Policy *policy,
                                      const Metadata *metadata, Error *err) {
    bool is_binpack = strcmp(strategy, STRATEGY_NAMES[STRATEGY_BINPACK]) == 0;
    bool has_own_order = policy_get(policy, UPKEEP_COMPACT, "sort-by")->value.text;
    if (is_binpack && has_own_order)
        return FAIL(err, SINTER_INVALID,
                    "binpack does not sort, but the table's policy has compact.sort-by. Unset that first");
    if (is_binpack || has_own_order || strcmp(strategy, STRATEGY_NAMES[STRATEGY_AUTO]) == 0)
        return SINTER_OK;
    SortOrder order = metadata ? sort_order_declared(arena, metadata) : (SortOrder){0};
    if (!metadata || !order.field_count)
        return FAIL(err, SINTER_INVALID, "the strategy %s needs a sort order, and the table has none",
                    strategy);
    return sort_order_check(&order, metadata->schema, err) == SINTER_OK ? SINTER_OK : SINTER_INVALID;
}

// A client that sends back what it was shown does not mean to round the table's own value.
static bool is_echo(const JobSetting *setting, const Setting *current, const Argument *value) {
    return setting->unit && current->origin == ORIGIN_TABLE && !current->fault &&
           job_setting_shown(setting, current->value.number) == value->number / setting->unit;
}

Status job_change_apply(Arena *arena, const JobChange *change, const Policy *policy, const Metadata *metadata,
                        json_t *properties, Error *err) {
    const JobType *type = change->type;
    if (type == &COMPACTION_JOB && change->values[1].given)
        TRY(check_strategy(arena, change->values[1].text, policy, metadata, err));
    if (type == &SNAPSHOTS_JOB && change->values[0].given)
        TRY(age_floor_check(&RETENTION_FLOOR, type->settings[0].member, change->values[0].number, err));
    if (change->is_enabled.value && policy->mode != MODE_MANAGED)
        TRY(start_managing(arena, type, policy, metadata, properties, err));
    if (change->is_enabled.present)
        put(properties, policy_get(policy, type->upkeep, "enabled"),
            change->is_enabled.value ? "true" : "false");
    for (size_t i = 0; i < JOB_SETTING_COUNT; i++) {
        const Setting *current = policy_get(policy, type->upkeep, type->settings[i].key);
        if (change->values[i].given && !is_echo(&type->settings[i], current, &change->values[i]))
            put(properties, current, change->values[i].text);
    }
    return SINTER_OK;
}
