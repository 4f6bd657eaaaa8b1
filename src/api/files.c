#include "api/lake.h"
#include "api/operation.h"
#include "api/result.h"

// About what one file takes up as a JSON tree and as text.
enum { LISTED_FILE_BYTES = 2048 };

static const Parameter PARAMETERS[] = {
    TABLE_PARAMETER,
    {"where", PARAMETER_TEXT, "CONDITION",
     "Only files that may hold a row for which this SQL condition is true"},
    SNAPSHOT_PARAMETER,
    REF_PARAMETER,
    {0},
};

static const ResultField RESULT[] = {
    {"content", RESULT_TEXT, "content", "data, position_deletes or equality_deletes"},
    {"format", RESULT_TEXT, NULL, "parquet, orc, avro or puffin"},
    {"spec_id", RESULT_INTEGER, NULL, "Its partition spec"},
    {"partition", RESULT_TEXT, "partition",
     "Such as day=2024-01-31/city=Oslo; null if the spec has no fields"},
    {"rows", RESULT_COUNT, "rows", "As its manifest has it"},
    {"bytes", RESULT_BYTES, "size", "As its manifest has it"},
    {"snapshot_id", RESULT_SNAPSHOT_ID, NULL, "The snapshot that added it"},
    {"sequence_number", RESULT_INTEGER, NULL, "Its data sequence number"},
    {"path", RESULT_TEXT, "path", "As its manifest spells it, before any path map"},
    {0},
};

static void append_files(json_t *list, FileList files) {
    static const char *const contents[] = {[CONTENT_DATA] = "data",
                                           [CONTENT_POSITION_DELETES] = "position_deletes",
                                           [CONTENT_EQUALITY_DELETES] = "equality_deletes"};
    g_autoptr(Arena) scratch = arena_new();
    for (size_t i = 0; i < files.count; i++) {
        const LiveFile *file = files.items[i];
        g_autofree char *format = g_ascii_strdown(file_format_name(file->format), -1);
        json_array_append_new(list, OBJECT_OF({"content", result_text(contents[file->content])},
                                              {"format", result_text(format)},
                                              {"spec_id", json_integer(file->partition->spec->id)},
                                              {"partition", result_partition(scratch, file->partition)},
                                              {"rows", result_count(file->record_count)},
                                              {"bytes", result_count(file->size_bytes)},
                                              {"snapshot_id", result_snapshot_id(file->snapshot_id)},
                                              {"sequence_number", json_integer(file->sequence_number)},
                                              {"path", result_text(file->location)}));
        arena_reset(scratch);
    }
}

static MUST_USE Status list_files(Table *table, Arena *arena, const Arguments *arguments, json_t *list,
                                  Error *err) {
    const Snapshot *snapshot;
    const Schema *schema;
    TRY(scan_choose_snapshot(table->metadata, arguments_snapshot(arguments), &snapshot, &schema, err));
    const char *where = arguments_get(arguments, "where")->text;
    const Filter *filter = NULL;
    if (where)
        TRY(filter_parse(arena, schema, where, &filter, err));
    g_autoptr(LiveFiles) live = NULL;
    TRY(table_live_files(table, snapshot, filter, &live, err));
    size_t count = live->data.count + live->deletes.count;
    TRY(live_files_reserve(live, count * LISTED_FILE_BYTES, err), "there are %zu, which --where can narrow",
        count);
    append_files(list, live_files_in_commit_order(live, arena));
    append_files(list, live->deletes);
    return SINTER_OK;
}

static Status run(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out, Error *err) {
    Table *table;
    TRY(lake_open_table(lake, arena, arguments, &table, err));
    *out = result_keep(arena, json_array());
    TRY(list_files(table, arena, arguments, *out, err), "listing the files of %s", table->label);
    return SINTER_OK;
}

const Operation FILES_OPERATION = {
    .name = "files",
    .summary = "List a table's live files",
    .details = "Data files come first, in the order they were committed, and then delete files.",
    .example = "files shop.orders --where \"placed_at >= '2024-01-01'\"",
    .parameters = PARAMETERS,
    .result = {.type = RESULT_LIST, .fields = RESULT},
    .run = run,
};
