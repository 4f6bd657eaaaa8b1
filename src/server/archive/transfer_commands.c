// `sinter archive export` and `import`, which move stored jobs through files.
#include "api/output_file.h"
#include "api/result.h"
#include "archive/jobs/bundle.h"
#include "base/small_file.h"
#include "base/units.h"
#include "server/archive/commands.h"
#include "server/archive/requests.h"

enum { KEY_FILE_MAX_BYTES = 1024 };

static MUST_USE Status export_to(ArchiveRequest *request, const char *path, json_t **out, Error *err) {
    g_autoptr(OutputFile) file = NULL;
    const char *text;
    if (g_str_equal(path, "-"))
        return FAIL(err, SINTER_INVALID, "the key goes to standard output, so the export needs a file");
    TRY(archive_request_export(request, &text, out, err));
    json_object_set_new(*out, "output", json_of_text(path));
    if (!text)
        return SINTER_OK;
    TRY(output_file_open(path, &file, err));
    TRY(output_file_write(file, str_of(text), err));
    return output_file_finish(file, err);
}

static Status run_export(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                         Error *err) {
    ArchiveRequest request;
    TRY(archive_command_begin(lake, arena, arguments, &request, err));
    return archive_command_record(&request, "ExportArchiveJobs", NULL,
                                  export_to(&request, arguments_get(arguments, "output")->text, out, err));
}

static const ResultField EXPORT_RESULT[] = {
    ARCHIVE_EXPORT_FIELDS, {"output", RESULT_TEXT, NULL, "The file"}, {0}};

const Operation ARCHIVE_EXPORT_OPERATION = {
    .name = "archive_export",
    .summary = "Write archive jobs to a file, encrypted under a new key",
    .details =
        "The key is shown once and kept nowhere. The file holds the jobs' definitions, passwords included, "
        "but not their runs, history or approvals.",
    .example = "archive export old-orders old-events -o jobs.export",
    .parameters =
        (const Parameter[]){
            {"jobs", PARAMETER_WORDS, "NAME...", "The stored jobs", .positional = true},
            {"output", PARAMETER_PATH, "FILE", "Where to write them", .required = true, .letter = 'o'},
            ARCHIVE_EXPORT_PARAMETERS,
            MASTER_KEY_PARAMETER,
            {0}},
    .result = {.type = RESULT_OBJECT, .fields = EXPORT_RESULT},
    .run = run_export,
};

static MUST_USE Status read_text(Arena *arena, const char *path, size_t most_bytes, const char **out,
                                 Error *err) {
    Str text;
    TRY(small_file_read(arena, path, most_bytes, &text, err));
    *out = (const char *)text.data;
    return text.size <= most_bytes ? SINTER_OK
                                   : FAIL(err, SINTER_INVALID, "%s passes the limit of %s", path,
                                          units_size_text(arena, (int64_t)most_bytes));
}

static Status run_import(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out,
                         Error *err) {
    const char *key = arguments_get(arguments, "key")->text ?: g_getenv("SINTER_EXPORT_KEY");
    const char *key_file = arguments_get(arguments, "key_file")->text, *text;
    ArchiveRequest request;
    if (key_file)
        TRY(read_text(arena, key_file, KEY_FILE_MAX_BYTES, &key, err));
    if (!key)
        return FAIL(err, SINTER_INVALID,
                    "give the export's key with --key-file, $SINTER_EXPORT_KEY or --key");
    TRY(read_text(arena, arguments_get(arguments, "file")->text, BUNDLE_MAX_BYTES, &text, err));
    TRY(archive_command_begin(lake, arena, arguments, &request, err));
    if (!arguments_get(arguments, "list")->number)
        return archive_command_record(&request, "ImportArchiveJobs", NULL,
                                      archive_request_import(&request, text, key, out, err));
    TRY(archive_request_contents(&request, text, key, out, err));
    json_object_update_new(*out, OBJECT_OF({"dry_run", json_true()}, {"jobs", json_array()}));
    return SINTER_OK;
}

static const Parameter IMPORT_PARAMETERS[] = {
    {"file", PARAMETER_PATH, "FILE", "What `sinter archive export` wrote", .required = true,
     .positional = true},
    {"jobs", PARAMETER_WORDS, "NAME...", "Those to import (default: all of them)", .positional = true},
    {"key_file", PARAMETER_PATH, "FILE", "Holds the export's key; /dev/stdin reads it from there"},
    {"key", PARAMETER_TEXT, "KEY",
     "The key itself, which other accounts can then see (default: $SINTER_EXPORT_KEY)"},
    {"list", PARAMETER_FLAG, NULL, "Only list what the file holds"},
    ARCHIVE_IMPORT_PARAMETERS,
    MASTER_KEY_PARAMETER,
    {0},
};

const Operation ARCHIVE_IMPORT_OPERATION = {
    .name = "archive_import",
    .summary = "Store archive jobs from an export",
    .details = "Either all that are chosen are added, or none is. Those that needed approval need it again.",
    .example = "archive import jobs.export --key-file key.txt --acknowledge-risk",
    .parameters = IMPORT_PARAMETERS,
    .result = {.type = RESULT_OBJECT, .fields = ARCHIVE_IMPORT_RESULT},
    .run = run_import,
};
