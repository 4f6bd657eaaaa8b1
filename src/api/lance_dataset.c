#include "api/lance_dataset.h"

#include "api/errand.h"
#include "api/result.h"
#include "base/suggest.h"
#include "catalog/choice.h"
#include "store/fence.h"
#include "store/location.h"
#include "table/in_arena.h"

// By its name, or with `is_location` by its folder.
static MUST_USE Status find_registered(LanceErrand *errand, const char *typed, bool is_location, Error *err) {
    Arena *arena = errand->arena;
    g_autoptr(Catalog) catalog = NULL;
    ForeignTables tables = {0};
    TableName name;
    if (!is_location)
        TRY(table_name_parse(arena, typed, &name, err));
    TRY(catalog_open(errand->lake->context, &errand->lake->catalog, &catalog, err));
    TRY(catalog_list_foreign(catalog, arena, &tables, err));
    const char *wanted = is_location ? typed : table_name_text(arena, name);
    Suggestion suggestion = {.typed = wanted};
    for (size_t i = 0; i < tables.count; i++) {
        const char *label = table_name_text(arena, tables.items[i].name);
        suggest_consider(&suggestion, label);
        if (strcmp(wanted, is_location ? tables.items[i].location : label) != 0)
            continue;
        errand->label = label;
        errand->catalog = arena_strdup(arena, catalog_identity(catalog));
        errand->dataset.location = tables.items[i].location;
        return SINTER_OK;
    }
    error_set(err, "no Lance table is registered %s %.500s", is_location ? "at" : "as", wanted);
    suggest_append(&suggestion, err);
    return SINTER_NOT_FOUND;
}

static MUST_USE Status find_dataset(LanceErrand *errand, const char *typed, Error *err) {
    Arena *arena = errand->arena;
    bool is_location = table_argument_is_location(typed);
    if (location_holds_secret(typed))
        return FAIL(err, SINTER_INVALID, "a location cannot have a key or a token in it. Give those with -p");
    // A server's job names the folder, which a rename keeps, and must not outlive the registration.
    if (errand->dataset.is_confined)
        return find_registered(errand, typed, is_location, err);
    if (!is_location) {
        // A bare word is a name first, and failing that a folder in the working directory.
        Status status = find_registered(errand, typed, false, err);
        if (status == SINTER_OK || (status != SINTER_NOT_FOUND && status != SINTER_INVALID) ||
            !g_file_test(location_join(arena, typed, "_versions"), G_FILE_TEST_IS_DIR))
            return status;
    }
    errand->dataset.location = location_absolute(arena, typed);
    errand->label = history_name_of_path(arena, typed);
    return SINTER_OK;
}

Status lance_errand_open(sinter_lake *lake, Arena *arena, const Arguments *arguments, LanceErrand *out,
                         Error *err) {
    CatalogChoice storage = {.options = lake->catalog};
    Store *store;
    TRY(catalog_choose_storage(arena, &lake->catalog, &storage, err));
    TRY(lake_open_input_store(lake, &store, err));
    *out = (LanceErrand){lake, arena, arguments,
                         .dataset = {lake->context, store_in_arena(arena, store), storage.options.properties,
                                     .python = arguments_get(arguments, "python")->text,
                                     .is_confined = store_fence(store) != NULL}};
    return find_dataset(out, arguments_get(arguments, "dataset")->text, err);
}

static MUST_USE Status wait_for_dataset(const LanceErrand *errand, State *state, const char *key,
                                        StateLock *lock, Error *err) {
    Context *context = errand->lake->context;
    Status status = state_try_lock(state, key, lock, err);
    if (status == SINTER_IO)
        context_warn(context, "going on without the dataset's lock: %s", err->message);
    if (status != SINTER_EXISTS)
        return SINTER_OK;
    context_warn(context, "waiting for another run on %s to end. `sinter runs --active` shows it",
                 errand->label);
    TRY(state_wait_for_lock(state, key, lock, err), "waiting for another run on %s", errand->label);
    return SINTER_OK;
}

Status lance_errand_run(const LanceErrand *errand, const char *operation, LanceWork work, json_t **out,
                        Error *err) {
    Arena *arena = errand->arena;
    State *state;
    TRY(lake_state(errand->lake, &state, err));
    bool dry_run = arguments_get(errand->arguments, "dry_run")->number;
    RunRecord run = {.catalog = errand->catalog,
                     .table = errand->label,
                     .table_key =
                         state_folder_key(errand->dataset.store, arena, "lance", errand->dataset.location),
                     .operation = operation,
                     .trigger = dry_run ? TRIGGER_DRY_RUN : TRIGGER_MANUAL};
    g_auto(StateLock) lock = STATE_LOCK_NONE;
    if (!dry_run)
        TRY(wait_for_dataset(errand, state, run.table_key, &lock, err));
    int64_t start_us = g_get_monotonic_time();
    ActiveRun *active = history_begin(state, &run);
    *out = NULL;
    Status status = work(errand, dry_run, out, err);
    if (status == SINTER_OK)
        json_object_update_new(
            *out, OBJECT_OF({"dataset", json_of_text(errand->label)},
                            {"location", json_of_text(errand->dataset.location)},
                            {"dry_run", json_boolean(dry_run)},
                            {"duration_ms", json_integer((g_get_monotonic_time() - start_us) / 1000)}));
    errand_settle_run(errand->lake, arena, &run, status, *out, err);
    history_end(active);
    return status;
}
