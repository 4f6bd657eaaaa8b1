#include "api/doctor.h"

#include "api/descriptions.h"
#include "api/lake.h"
#include "api/operation.h"
#include "api/result.h"
#include "catalog/choice.h"
#include "store/location.h"

static const Parameter PARAMETERS[] = {
    {"table", PARAMETER_PATH, "TABLE",
     "The table to try them on (default: the warehouse, and the first table)", .positional = true},
    DRY_RUN_PARAMETER,
    {0},
};

static const ResultField CHECK_FIELDS[] = {
    {"subject", RESULT_TEXT, NULL, "configuration, catalog, store or state"},
    {"check", RESULT_TEXT, NULL, "What was tried"},
    {"status", RESULT_TEXT, NULL, "ok, skipped, failed, or warning for a lack that does not matter here"},
    {"detail", RESULT_TEXT, NULL, "What went wrong, or why it was skipped"},
    {"needed_by", RESULT_TEXT, NULL, "What cannot work without it"},
    {0},
};

const ResultField DOCTOR_FIELDS[] = {
    {"ok", RESULT_FLAG, NULL, "Whether no check failed"},
    {"dry_run", RESULT_FLAG, NULL, "Whether the store was only read"},
    {"catalog", RESULT_TEXT, NULL,
     "Where the catalog is, without secrets; null for a table given by its location"},
    {"catalog_alias", RESULT_TEXT, NULL, "Its name in the configuration, if it has one"},
    {"chosen_as", RESULT_TEXT, NULL, "Why it is this catalog"},
    {"properties", RESULT_MAP, NULL,
     "For each property, the file, variable or option that set it; never a value"},
    {"table", RESULT_TEXT, NULL, "The table that was tried"},
    {"location", RESULT_TEXT, NULL, "The folder in which the store was tried"},
    {"checks", RESULT_LIST, NULL, "In the order they were made", CHECK_FIELDS},
    {0},
};

static const Check CONFIGURATION = {"configuration", "read", "every command"};
static const Check CONNECT = {"catalog", "connect", "every command"};
static const Check LIST = {"catalog", "list", "tables, and every command on all tables"};
static const Check LOAD = {"catalog", "load a table", "every command on a table"};
static const Check COMMIT = {"catalog", "commit", "every command that changes a table"};
static const Check OPEN_STATE = {"state", "open", "history, locks, keys and the server"};

void examination_note(Examination *exam, const Check *check, Finding finding, const char *detail) {
    static const char *const WORDS[] = {[FINDING_OK] = "ok",
                                        [FINDING_SKIPPED] = "skipped",
                                        [FINDING_WARNING] = "warning",
                                        [FINDING_FAILED] = "failed"};
    exam->ok &= finding != FINDING_FAILED;
    json_array_append_new(exam->checks, OBJECT_OF({"subject", json_of_text(check->subject)},
                                                  {"check", json_of_text(check->name)},
                                                  {"status", json_of_text(WORDS[finding])},
                                                  {"detail", json_of_text(detail)},
                                                  {"needed_by", json_of_text(check->needed_by)}));
}

bool examination_judge(Examination *exam, const Check *check, Status status, const Error *err) {
    bool passed = status == SINTER_OK;
    examination_note(exam, check, passed ? FINDING_OK : FINDING_FAILED, passed ? NULL : err->message);
    return passed;
}

// What has been reached so far; the rest is NULL.
typedef struct {
    const char *argument; // TABLE
    bool by_location;
    CatalogChoice choice;
    Catalog *catalog;
    Table *table;
    const char *listed_file; // of the first table, if the listing told
} Visit;

static void visit_clear(Visit *visit) {
    table_free(visit->table);
    catalog_free(visit->catalog);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Visit, visit_clear)

static void try_commit(Examination *exam, const Table *table) {
    Error err;
    Status status = exam->dry_run ? FAIL(&err, SINTER_UNSUPPORTED, "a dry run only reads")
                                  : catalog_try_commit(table->catalog, table->name, &err);
    if (status == SINTER_UNSUPPORTED)
        examination_note(exam, &COMMIT, FINDING_SKIPPED, err.message);
    else
        examination_judge(exam, &COMMIT, status, &err);
}

static void examine_commit(Examination *exam, const Visit *visit) {
    if (!visit->table)
        examination_note(exam, &COMMIT, FINDING_SKIPPED, "no table was loaded");
    else if (visit->table->read_only)
        examination_note(exam, &COMMIT, FINDING_FAILED, visit->table->read_only);
    else if (visit->by_location)
        examination_note(exam, &COMMIT, FINDING_SKIPPED, "with no catalog, a commit is a conditional put");
    else if (visit->choice.kind == CATALOG_SQL)
        examination_note(exam, &COMMIT, FINDING_OK, NULL);
    else
        try_commit(exam, visit->table);
}

static void examine_tables(Examination *exam, Visit *visit, TableName name) {
    Error err;
    TableNames names = {0};
    bool listed =
        examination_judge(exam, &LIST, catalog_list(visit->catalog, exam->arena, &names, &err), &err);
    if (!visit->argument && listed && names.count) {
        name = names.items[0];
        visit->listed_file = name.metadata_file;
    }
    if (name.name)
        examination_judge(exam, &LOAD, table_load(visit->catalog, name, &visit->table, &err), &err);
    else
        examination_note(exam, &LOAD, FINDING_SKIPPED, listed ? "there are no tables" : "name one to try");
}

static void examine_catalog(Examination *exam, const CatalogOptions *options, Visit *visit, TableName name) {
    Error err;
    if (visit->by_location) {
        Status status = catalog_open_location(exam->context, options, visit->argument, &visit->catalog, &err);
        if (status == SINTER_OK)
            status = table_load(visit->catalog, (TableName){"", ""}, &visit->table, &err);
        examination_judge(exam, &LOAD, status, &err);
    } else if (examination_judge(exam, &CONNECT, catalog_open(exam->context, options, &visit->catalog, &err),
                                 &err)) {
        examine_tables(exam, visit, name);
    } else {
        examination_note(exam, &LIST, FINDING_SKIPPED, "the catalog was not reached");
        examination_note(exam, &LOAD, FINDING_SKIPPED, "the catalog was not reached");
    }
    examine_commit(exam, visit);
}

// The warehouse keeps scratch files out of a table that nobody named, but it speaks for a table only if that
// lies in it and is reached with the same credentials.
static StorePatient choose_patient(Arena *arena, const Visit *visit) {
    if (!visit->catalog)
        return (StorePatient){0};
    StorePatient patient = {catalog_store(visit->catalog),
                            visit->by_location ? NULL : catalog_warehouse(visit->catalog),
                            visit->listed_file};
    const Table *table = visit->table;
    if (!table)
        return patient;
    const Metadata *metadata = table->metadata;
    const Snapshot *newest =
        metadata->snapshots.count ? &metadata->snapshots.items[metadata->snapshots.count - 1] : NULL;
    patient.sample = newest && newest->manifest_list ? newest->manifest_list : metadata->file;
    patient.commits_by_put = visit->by_location && !table->read_only;
    if (visit->argument || !patient.folder || table->store != patient.store ||
        !g_str_has_prefix(metadata->location, location_join(arena, patient.folder, ""))) {
        patient.store = table->store;
        patient.folder = metadata->location;
    }
    // The metadata of a copy still names the original.
    if (visit->by_location && table->read_only && !strstr(location_name(visit->argument), ".json"))
        patient.folder = visit->argument;
    return patient;
}

// Opening it may make or upgrade it. Maintenance goes on without one, but not past another release's.
static void examine_state(Examination *exam, sinter_lake *lake) {
    const char *folder = lake->options.state_folder;
    if (exam->dry_run || !folder || !g_file_test(folder, G_FILE_TEST_EXISTS))
        return;
    Error err;
    State *state;
    Status status = lake_lasting_state(lake, &state, &err);
    if (status == SINTER_OK || status == SINTER_UNSUPPORTED)
        examination_judge(exam, &OPEN_STATE, status, &err);
    else
        examination_note(exam, &OPEN_STATE, FINDING_WARNING, err.message);
}

static json_t *describe_origins(Properties origins) {
    json_t *map = json_object();
    for (size_t i = 0; i < origins.count; i++) {
        g_autofree char *key = g_utf8_make_valid(origins.items[i].key, -1);
        json_object_set_new(map, key, json_of_text(origins.items[i].value));
    }
    return map;
}

static Status run(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out, Error *err) {
    Examination exam = {lake->context, arena, arguments_get(arguments, "dry_run")->number,
                        json_in_arena(arena, json_array()), .ok = true};
    g_auto(Visit) visit = {.argument = arguments_get(arguments, "table")->text};
    visit.by_location = visit.argument && table_argument_is_location(visit.argument);
    TableName name = {0};
    if (visit.argument && !visit.by_location)
        TRY(table_name_parse(arena, visit.argument, &name, err));
    StorePatient patient = {0};
    Status chosen = (visit.by_location ? catalog_choose_storage : catalog_choose)(arena, &lake->catalog,
                                                                                  &visit.choice, err);
    if (examination_judge(&exam, &CONFIGURATION, chosen, err)) {
        examine_catalog(&exam, &lake->catalog, &visit, name);
        patient = choose_patient(arena, &visit);
        examine_store(&exam, patient);
    }
    examine_state(&exam, lake);
    TRY(context_check(lake->context, err), "doctor");
    const CatalogChoice *choice = &visit.choice;
    const char *tried = !visit.table ? NULL : visit.by_location ? visit.argument : visit.table->label;
    *out = RESULT_OF(arena, {"ok", json_boolean(exam.ok)}, {"dry_run", json_boolean(exam.dry_run)},
                     {"catalog", json_of_text(choice->shown)}, {"catalog_alias", json_of_text(choice->alias)},
                     {"chosen_as", json_of_text(choice->shown || choice->alias ? choice->reason : NULL)},
                     {"properties", describe_origins(choice->origins)}, {"table", json_of_text(tried)},
                     {"location", json_of_text(patient.folder)}, {"checks", json_incref(exam.checks)});
    return SINTER_OK;
}

const Operation DOCTOR_OPERATION = {
    .name = "doctor",
    .summary = "Try the catalog, the store and each permission, and say what is missing",
    .details = "It changes no table. It writes scratch files under _sinter/ in the table's folder or the "
               "warehouse, and deletes them again; with --dry-run it only reads. The exit status is 1 if a "
               "check failed.",
    .example = "doctor shop.orders",
    .parameters = PARAMETERS,
    .result = {.type = RESULT_OBJECT, .fields = DOCTOR_FIELDS},
    .verdict = "ok",
    .run = run,
};
