// The functions of include/sinter.h for a lake itself.
#include "api/lake.h"

#include "api/result.h"
#include "api/worker.h"
#include "base/json_load.h"
#include "catalog/driver.h"
#include "table/in_arena.h"

enum { MAX_PARAMETERS_BYTES = 16 * 1024 * 1024, MAX_OPTIONS_BYTES = 4096 };

// The size of the first version of sinter_lake_options. Callers built against it must keep working.
#define FIRST_OPTIONS_BYTES (offsetof(sinter_lake_options, write) + sizeof(void (*)(void)))

static const char *const STATUS_NAMES[] = {
    [SINTER_OK] = "ok",
    [SINTER_INVALID] = "invalid",
    [SINTER_NOT_FOUND] = "not_found",
    [SINTER_EXISTS] = "exists",
    [SINTER_CORRUPT] = "corrupt",
    [SINTER_UNSUPPORTED] = "unsupported",
    [SINTER_IO] = "io",
    [SINTER_NO_MEMORY] = "no_memory",
    [SINTER_CANCELLED] = "cancelled",
    [SINTER_CONFLICT] = "conflict",
    [SINTER_COMMIT_UNKNOWN] = "commit_unknown",
    [SINTER_MISMATCH] = "mismatch",
};

const char *sinter_version(void) {
    return SINTER_VERSION;
}

const char *sinter_status_name(sinter_status status) {
    return (size_t)status < G_N_ELEMENTS(STATUS_NAMES) ? STATUS_NAMES[status] : "unknown";
}

void sinter_free(void *memory) {
    free(memory);
}

// Messages quote files and get cut short, so they are not always UTF-8 until now.
Status lake_report(Status status, const Error *err, sinter_error *to) {
    if (to && status != SINTER_OK) {
        g_autofree char *valid = g_utf8_make_valid(err->message, -1);
        g_strlcpy(to->message, valid, sizeof to->message);
        const char *end;
        g_utf8_validate(to->message, -1, &end);
        to->message[end - to->message] = '\0';
    }
    return status;
}

Status options_copy(const void *given, size_t first_size_bytes, const char *initializer, void *out,
                    size_t size_bytes, Error *err) {
    if (!given)
        return SINTER_OK;
    size_t given_bytes = *(const size_t *)given;
    if (given_bytes < first_size_bytes || given_bytes > MAX_OPTIONS_BYTES)
        return FAIL(err, SINTER_INVALID, "the options' size is not set: start from %s", initializer);
    for (size_t i = size_bytes; i < given_bytes; i++)
        if (((const uint8_t *)given)[i])
            return FAIL(err, SINTER_UNSUPPORTED, "an option is newer than this library (%s)", SINTER_VERSION);
    memcpy(out, given, MIN(given_bytes, size_bytes));
    return SINTER_OK;
}

static MUST_USE Status copy_options(const sinter_lake_options *given, sinter_lake_options *out, Error *err) {
    *out = (sinter_lake_options)SINTER_LAKE_OPTIONS_INIT;
    TRY(options_copy(given, FIRST_OPTIONS_BYTES, "SINTER_LAKE_OPTIONS_INIT", out, sizeof *out, err));
    if (out->threads < 0 || out->threads > LAKE_MAX_THREADS)
        return FAIL(err, SINTER_INVALID, "threads must be from 1 to %d, or 0 for the default",
                    LAKE_MAX_THREADS);
    if (out->memory_bytes && out->memory_bytes < LAKE_MIN_MEMORY_BYTES)
        return FAIL(err, SINTER_INVALID, "memory_bytes must be at least %d, or 0 for the default",
                    LAKE_MIN_MEMORY_BYTES);
    if (out->max_bytes < 0 || out->max_requests_per_second < 0)
        return FAIL(err, SINTER_INVALID, "max_bytes and max_requests_per_second cannot be negative");
    return out->timeout_ms < 0 ? FAIL(err, SINTER_INVALID, "timeout_ms cannot be negative") : SINTER_OK;
}

static MUST_USE Status check_pairs(const sinter_pair *pairs, size_t count, const char *what, Error *err) {
    for (size_t i = 0; i < count; i++)
        if (!pairs || !pairs[i].key || !pairs[i].value)
            return FAIL(err, SINTER_INVALID, "%s %zu lacks its key or its value", what, i + 1);
    return SINTER_OK;
}

Status lake_describe_catalog(Arena *arena, const sinter_lake_options *options, CatalogOptions *out,
                             Error *err) {
    TRY(check_pairs(options->properties, options->property_count, "property", err));
    TRY(check_pairs(options->path_maps, options->path_map_count, "path map", err));
    const char **maps = ARENA_NEW(arena, const char *, options->path_map_count);
    for (size_t i = 0; i < options->path_map_count; i++)
        maps[i] = arena_printf(arena, "%s=%s", options->path_maps[i].key, options->path_maps[i].value);
    *out = (CatalogOptions){.uri = arena_strdup(arena, options->catalog),
                            .name = arena_strdup(arena, options->catalog_name),
                            .path_maps = maps,
                            .path_map_count = options->path_map_count};
    for (size_t i = 0; i < options->property_count; i++)
        properties_set(arena, &out->properties, options->properties[i].key, options->properties[i].value);
    out->warehouse = properties_get(out->properties, "warehouse");
    return SINTER_OK;
}

static void forward_progress(void *lake, Progress progress) {
    crew_progress(((sinter_lake *)lake)->crew, progress);
}

static void forward_warning(void *lake, const char *message) {
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    crew_warn(((sinter_lake *)lake)->crew, valid);
}

ContextOptions lake_context_options(sinter_lake *lake) {
    return (ContextOptions){.threads = (int)lake->options.threads,
                            .memory_bytes = (size_t)lake->options.memory_bytes,
                            .max_requests_per_second = lake->options.max_requests_per_second,
                            .spill_folder = lake->options.spill_folder,
                            .user = lake,
                            .progress = forward_progress,
                            .warning = forward_warning};
}

static MUST_USE Status open_lake(const sinter_lake_options *given, sinter_lake **out, Error *err) {
    if (!out)
        return FAIL(err, SINTER_INVALID, "there is nowhere to put the lake");
    *out = NULL;
    g_autoptr(Arena) arena = arena_new();
    sinter_lake *lake = ARENA_NEW(arena, sinter_lake, 1);
    TRY(copy_options(given, &lake->options, err));
    TRY(lake_describe_catalog(arena, &lake->options, &lake->catalog, err));
    lake->options.spill_folder = arena_strdup(arena, lake->options.spill_folder);
    lake->context = context_new(lake_context_options(lake));
    lake->options.state_folder = arena_strdup(arena, lake->options.state_folder);
    lake->options.config_file = arena_strdup(arena, lake->options.config_file);
    lake->catalog.config_file = lake->options.config_file;
    lake->shared_state_name = context_uuid(lake->context, arena);
    lake->arena = g_steal_pointer(&arena);
    lake->crew = crew_new(lake);
    *out = lake;
    return SINTER_OK;
}

sinter_status sinter_lake_open(const sinter_lake_options *options, sinter_lake **out, sinter_error *error) {
    Error err;
    return lake_report(open_lake(options, out, &err), &err, error);
}

void sinter_lake_close(sinter_lake *lake) {
    if (lake)
        crew_unref(lake->crew);
}

void sinter_cancel(sinter_lake *lake) {
    if (lake)
        crew_cancel(lake->crew);
}

char *sinter_operations(void) {
    json_auto_t *list = json_array();
    for (const Operation *const *operation = OPERATIONS; *operation; operation++)
        json_array_append_new(list, operation_describe(*operation));
    return json_dumps(list, JSON_COMPACT);
}

Status parameters_parse(const Operation *operation, Arena *arena, const char *text, json_t **out,
                        Error *err) {
    text = text ?: "{}";
    if (strnlen(text, MAX_PARAMETERS_BYTES) == MAX_PARAMETERS_BYTES)
        return FAIL(err, SINTER_INVALID, "%s: the parameters pass the limit of 16MB", operation->name);
    json_error_t problem;
    *out = json_in_arena(arena, json_load_bounded(str_of(text), JSON_REJECT_DUPLICATES, &problem));
    const char *quote = *out ? NULL : strstr(problem.text, " near "); // what follows may be a secret
    if (quote)
        return FAIL(err, SINTER_INVALID, "%s: the parameters are not a JSON object: %.*s at byte %d",
                    operation->name, (int)(quote - problem.text), problem.text, problem.position);
    if (!json_is_object(*out))
        return FAIL(err, SINTER_INVALID, "%s: the parameters are not a JSON object%s%s", operation->name,
                    *out ? "" : ": ", *out ? "" : problem.text);
    return SINTER_OK;
}

void lake_begin(sinter_lake *lake, Arena *arena) {
    lake->run_arena = arena;
    lake->makeshift_state = NULL;
    lake->policy_defaults = NULL;
    lake->rewrite_allowance_bytes = lake->delete_allowance_bytes = lake->options.max_bytes;
    lake->traffic_at_start = lake->counted = context_traffic(lake->context);
}

Status lake_run(sinter_lake *lake, Arena *arena, const Operation *operation, json_t *parameters, json_t **out,
                Error *err) {
    lake_begin(lake, arena);
    Arguments *arguments = ARENA_NEW(arena, Arguments, 1);
    TRY(parameters_bind(operation->parameters, arena, parameters, arguments, err), "%s", operation->name);
    return operation->run(lake, arena, arguments, out, err);
}

void result_give(const json_t *result, char **to) {
    if (to)
        *to = json_dumps(result, JSON_COMPACT | JSON_REAL_PRECISION(15));
}

static MUST_USE Status run(sinter_lake *lake, const char *name, const char *text, char **result_json,
                           Error *err) {
    context_start(lake->context, lake->options.timeout_ms);
    g_autoptr(Arena) arena = arena_new();
    const Operation *operation;
    json_t *parameters, *result = NULL;
    TRY(operation_find(name, "operation", &operation, err));
    TRY(parameters_parse(operation, arena, text, &parameters, err));
    TRY(lake_run(lake, arena, operation, parameters, &result, err));
    result_give(result, result_json);
    return SINTER_OK;
}

static MUST_USE Status run_alone(sinter_lake *lake, const char *name, const char *parameters,
                                 char **result_json, Error *err) {
    if (!lake || !name)
        return FAIL(err, SINTER_INVALID, "the lake or the operation is NULL");
    if (atomic_exchange(&lake->running, true))
        return FAIL(err, SINTER_INVALID,
                    "this lake is running another operation; use sinter_call, or open one for each thread");
    Status status = run(lake, name, parameters, result_json, err);
    lake->running = false;
    return status;
}

sinter_status sinter_run(sinter_lake *lake, const char *operation, const char *parameters_json,
                         char **result_json, sinter_error *error) {
    Error err;
    if (result_json)
        *result_json = NULL;
    return lake_report(run_alone(lake, operation, parameters_json, result_json, &err), &err, error);
}

Status lake_open_table(sinter_lake *lake, Arena *arena, const Arguments *arguments, Table **out, Error *err) {
    *out = lake->table;
    if (*out)
        return SINTER_OK;
    TRY(table_open(lake->context, &lake->catalog, arguments_get(arguments, "table")->text, out, err));
    table_in_arena(arena, *out);
    return SINTER_OK;
}

Status lake_open_input_store(sinter_lake *lake, Store **out, Error *err) {
    g_autoptr(Catalog) storage = NULL;
    CatalogOptions options = lake->catalog;
    options.create = options.is_quiet = true;
    TRY(catalog_new(lake->context, &options, &storage, err));
    *out = store_ref(catalog_store(storage));
    return SINTER_OK;
}

SnapshotChoice arguments_snapshot(const Arguments *arguments) {
    const Argument *id = arguments_get(arguments, "snapshot");
    return (SnapshotChoice){{id->given, id->number}, arguments_get(arguments, "ref")->text};
}
