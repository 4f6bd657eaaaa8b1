#include "server/engines/commands.h"

#include "api/lake.h"
#include "base/small_file.h"
#include "server/access/audit.h"
#include "server/engines/requests.h"

enum { SECRET_MAX_BYTES = 16 * 1024 };

#define ENGINE_PARAMETER                                                                                     \
    {                                                                                                        \
        "engine", PARAMETER_TEXT, "ENGINE", "Its name, which may be left out if there is only one",          \
            .positional = true                                                                               \
    }

static MUST_USE Status begin(sinter_lake *lake, Arena *arena, const Arguments *arguments, EngineRequest *out,
                             Error *err) {
    *out =
        (EngineRequest){.arena = arena, .arguments = arguments, .audit = json_in_arena(arena, json_object())};
    return lake_lasting_state(lake, &out->state, err);
}

static MUST_USE Status open_vault(EngineRequest *request, Error *err) {
    return vault_open(request->state, request->arena,
                      arguments_get(request->arguments, "master_key_file")->text, &request->vault, err);
}

static MUST_USE Status begin_on(sinter_lake *lake, Arena *arena, const Arguments *arguments, const char *name,
                                EngineRequest *out, Error *err) {
    TRY(begin(lake, arena, arguments, out, err));
    TRY(engines_find(out->state, arena, name, &out->engine, err));
    return out->engine.sealed && parameters_find(arguments->parameters, "master_key_file")
               ? open_vault(out, err)
               : SINTER_OK;
}

// It passes the status on.
static MUST_USE Status record(const EngineRequest *request, const char *event, Status status) {
    if (!arguments_get(request->arguments, "dry_run")->number)
        audit_write_by_hand(request->state, event, engine_resource(request->arena, request->engine.name),
                            status, request->audit);
    return status;
}

// ---- The list

static const Parameter ADD_PARAMETERS[] = {
    {"name", PARAMETER_TEXT, "NAME", "What to call it", .required = true, .positional = true},
    {"url", PARAMETER_TEXT, "URL", "Of its coordinator", .required = true, .positional = true},
    {"password_file", PARAMETER_PATH, "FILE",
     "Sign in with the password in this file; /dev/stdin reads it from there"},
    {"token_file", PARAMETER_PATH, "FILE", "Sign in with the bearer token in this file"},
    ENGINE_SETTING_PARAMETERS,
    MASTER_KEY_PARAMETER,
    DRY_RUN_PARAMETER,
    {0},
};

// Editors put a line's end after it, and some a byte order mark before.
static MUST_USE Status read_secret(const EngineRequest *request, const char *parameter, const char **out,
                                   Error *err) {
    const char *path = arguments_get(request->arguments, parameter)->text;
    *out = NULL;
    if (!path)
        return SINTER_OK;
    Str bytes;
    TRY(small_file_read(request->arena, path, SECRET_MAX_BYTES, &bytes, err));
    char *text = arena_text(request->arena, bytes);
    size_t size = bytes.size, line = strcspn(text, "\r\n");
    bool is_one_line = line + strspn(text + line, "\r\n") == size;
    text[line] = '\0';
    *out = g_str_has_prefix(text, "\xEF\xBB\xBF") ? text + 3 : text;
    if (!**out || !is_one_line || size > SECRET_MAX_BYTES || !g_utf8_validate(text, -1, NULL))
        return FAIL(err, SINTER_INVALID, "%s must hold one line of UTF-8 text, of up to %d bytes", path,
                    SECRET_MAX_BYTES);
    return SINTER_OK;
}

static Status run_add(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out, Error *err) {
    EngineRequest request;
    const char *password, *token;
    TRY(begin(lake, arena, arguments, &request, err));
    TRY(read_secret(&request, "password_file", &password, err));
    TRY(read_secret(&request, "token_file", &token, err));
    if ((password || token) && !arguments_get(arguments, "dry_run")->number)
        TRY(open_vault(&request, err));
    TRY(engine_request_add(&request, password, token, out, err));
    return record(&request, "AddEngine", SINTER_OK);
}

const Operation ENGINE_ADD_OPERATION = {
    .name = "engine_add",
    .summary = "Add a Trino cluster, to watch and to maintain tables with",
    .details = "It is kept in the state folder (--state), with its password or token encrypted. A running "
               "server begins to "
               "sample its load. --dry-run only tries to sign in.",
    .example = "engine add main https://trino:8443 --user ops --password-file pw.txt",
    .parameters = ADD_PARAMETERS,
    .result = {.type = RESULT_OBJECT, .fields = ENGINE_CHANGE_RESULT},
    .run = run_add,
};

static Status run_remove(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                         Error *err) {
    EngineRequest request;
    TRY(begin_on(lake, arena, arguments, arguments_get(arguments, "engine")->text, &request, err));
    return record(&request, "RemoveEngine", engine_request_remove(&request, out, err));
}

const Operation ENGINE_REMOVE_OPERATION = {
    .name = "engine_remove",
    .summary = "Forget an engine, and its load over time",
    .example = "engine remove main",
    .parameters = (const Parameter[]){{"engine", PARAMETER_TEXT, "ENGINE", "Its name", .required = true,
                                       .positional = true},
                                      DRY_RUN_PARAMETER,
                                      {0}},
    .result = {.type = RESULT_OBJECT, .fields = ENGINE_CHANGE_RESULT},
    .run = run_remove,
};

static Status run_list(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                       Error *err) {
    EngineRequest request;
    TRY(begin(lake, arena, arguments, &request, err));
    return engine_request_list(&request, out, err);
}

const Operation ENGINE_LIST_OPERATION = {
    .name = "engine_list",
    .summary = "List the engines, each with the server's latest sample",
    .example = "engine list",
    .parameters = (const Parameter[]){{0}},
    .result = {.type = RESULT_LIST, .fields = ENGINE_RESULT},
    .run = run_list,
};

// ---- One engine

static Status run_status(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                         Error *err) {
    EngineRequest request;
    TRY(begin_on(lake, arena, arguments, arguments_get(arguments, "engine")->text, &request, err));
    return engine_request_status(&request, out, err);
}

const Operation ENGINE_STATUS_OPERATION = {
    .name = "engine_status",
    .summary = "Show an engine's load now and over time, and its retention floors",
    .details = "It fails if the engine does not answer. The load over time is sampled by `sinter serve`.",
    .example = "engine status main --since 1h",
    .parameters =
        (const Parameter[]){ENGINE_PARAMETER, ENGINE_SINCE_PARAMETER("5m"), MASTER_KEY_PARAMETER, {0}},
    .result = {.type = RESULT_OBJECT, .fields = ENGINE_STATUS_RESULT},
    .verdict = "ok",
    .run = run_status,
};

static Status run_queries(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                          Error *err) {
    EngineRequest request;
    TRY(begin_on(lake, arena, arguments, arguments_get(arguments, "engine")->text, &request, err));
    return engine_request_queries(&request, out, err);
}

const Operation ENGINE_QUERIES_OPERATION = {
    .name = "engine_queries",
    .summary = "List the queries on an engine, latest first",
    .details = "They are those that Trino still remembers, and lets the engine's user see.",
    .example = "engine queries main --status active --text orders",
    .parameters = (const Parameter[]){ENGINE_PARAMETER, ENGINE_QUERY_FILTERS, MASTER_KEY_PARAMETER, {0}},
    .result = {.type = RESULT_OBJECT, .fields = ENGINE_QUERIES_RESULT},
    .run = run_queries,
};

// ---- One query

#define QUERY_PARAMETERS                                                                                     \
    ENGINE_PARAMETER, {"query_id", PARAMETER_TEXT, "ID", "The query's", .positional = true},                 \
        MASTER_KEY_PARAMETER

static MUST_USE Status begin_on_query(sinter_lake *lake, Arena *arena, const Arguments *arguments,
                                      EngineRequest *out, const char **id, Error *err) {
    const char *first = arguments_get(arguments, "engine")->text,
               *second = arguments_get(arguments, "query_id")->text;
    *id = second ?: first;
    if (!*id)
        return FAIL(err, SINTER_INVALID, "give the query's id, which `sinter engine queries` shows");
    return begin_on(lake, arena, arguments, second ? first : NULL, out, err);
}

static Status run_query(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                        Error *err) {
    EngineRequest request;
    const char *id;
    TRY(begin_on_query(lake, arena, arguments, &request, &id, err));
    return engine_request_query(&request, id, out, err);
}

const Operation ENGINE_QUERY_OPERATION = {
    .name = "engine_query",
    .summary = "Show a query's SQL, user, timings and statistics",
    .example = "engine query main 20260131_093000_00012_abcde",
    .parameters = (const Parameter[]){QUERY_PARAMETERS, {0}},
    .result = {.type = RESULT_OBJECT, .fields = ENGINE_QUERY_RESULT},
    .run = run_query,
};

static Status run_cancel(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                         Error *err) {
    EngineRequest request;
    const char *id;
    TRY(begin_on_query(lake, arena, arguments, &request, &id, err));
    return record(&request, "CancelEngineQuery", engine_request_cancel(&request, id, out, err));
}

const Operation ENGINE_CANCEL_OPERATION = {
    .name = "engine_cancel",
    .summary = "Stop a query on an engine",
    .details = "That cannot be undone: its user gets an error instead of the results. `sinter audit` keeps a "
               "record.",
    .example = "engine cancel main 20260131_093000_00012_abcde",
    .parameters = (const Parameter[]){QUERY_PARAMETERS, DRY_RUN_PARAMETER, {0}},
    .result = {.type = RESULT_OBJECT, .fields = ENGINE_CANCEL_RESULT},
    .run = run_cancel,
};
