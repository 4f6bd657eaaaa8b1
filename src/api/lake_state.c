// What a lake keeps for maintenance: its state, and the default policies.
#include "api/lake.h"

Status lake_lasting_state(sinter_lake *lake, State **out, Error *err) {
    if (!lake->state) {
        Arena *arena = arena_child(lake->arena);
        Status status = state_open(lake->context, arena, lake->options.state_folder, &lake->state, err);
        if (status != SINTER_OK)
            arena_reset(arena);
        TRY(status);
    }
    *out = lake->state;
    return SINTER_OK;
}

Status lake_shared_state(sinter_lake *lake, State **out, Error *err) {
    if (lake->options.state_folder)
        return lake_lasting_state(lake, out, err);
    if (!lake->shared_state)
        TRY(state_open_shared(lake->context, lake->arena, lake->shared_state_name, &lake->shared_state, err));
    *out = lake->shared_state;
    return SINTER_OK;
}

// A container with nowhere to write can still maintain tables.
Status lake_state(sinter_lake *lake, State **out, Error *err) {
    if (!lake->makeshift_state) {
        Status status = lake_lasting_state(lake, out, err);
        if (status == SINTER_OK || status == SINTER_UNSUPPORTED)
            return status;
        context_warn(lake->context, "going on without history or locks: %s. --state names another folder",
                     err->message);
        TRY(state_open(lake->context, lake->run_arena, NULL, &lake->makeshift_state, err));
    }
    *out = lake->makeshift_state;
    return SINTER_OK;
}

Status lake_policy_defaults(sinter_lake *lake, PolicyDefaults *out, Error *err) {
    if (!lake->policy_defaults) {
        Config config;
        PolicyDefaults *defaults = ARENA_NEW(lake->run_arena, PolicyDefaults, 1);
        TRY(config_load(lake->run_arena, &lake->catalog, &config, err));
        TRY(policy_defaults_read(&config, lake->run_arena, defaults, err));
        lake->policy_defaults = defaults;
    }
    *out = *lake->policy_defaults;
    return SINTER_OK;
}

Status lake_policy(sinter_lake *lake, Arena *arena, const Table *table, Policy *out, Error *err) {
    PolicyDefaults defaults;
    TRY(lake_policy_defaults(lake, &defaults, err));
    if (table->catalog)
        TRY(policy_defaults_of_catalog(table->catalog, arena, &defaults, err));
    *out = policy_of(table->metadata->properties, table->label, defaults, arena);
    return SINTER_OK;
}
