// Plans and results as JSON, and a plan's way back into memory.
#include "format/json_shape.h"
#include "maintain/split/split.h"
#include "table/in_arena.h"

#include <inttypes.h>

#define PLAN_FORMAT "sinter-compaction-plan"
#define RESULT_FORMAT "sinter-compaction-result"

enum { VERSION = 1 };

json_t *plan_document_new(void) {
    return json_pack("{ss si}", "format", PLAN_FORMAT, "version", VERSION);
}

json_t *result_document_new(void) {
    return json_pack("{ss si}", "format", RESULT_FORMAT, "version", VERSION);
}

static MUST_USE Status check_format(const json_t *document, bool is_plan, Error *err) {
    const char *noun = is_plan ? "plan" : "result";
    if (json_text_is(document, "format", is_plan ? RESULT_FORMAT : PLAN_FORMAT))
        return FAIL(err, SINTER_INVALID, "it is a %s, where a %s belongs", is_plan ? "result" : "plan", noun);
    if (!json_text_is(document, "format", is_plan ? PLAN_FORMAT : RESULT_FORMAT))
        return FAIL(err, SINTER_INVALID, "it is not a %s of `sinter %s`", noun,
                    is_plan ? "compact --plan-out" : "work");
    if (json_number_at(document, "version") != VERSION)
        return FAIL(err, SINTER_UNSUPPORTED,
                    "it is a %s of version %" PRId64 ", and this Sinter reads version %d", noun,
                    json_number_at(document, "version"), VERSION);
    return SINTER_OK;
}

Status split_check_plan(const json_t *plan, Error *err) {
    TRY(check_format(plan, true, err));
    TRY(json_check_shape(plan,
                         SHAPED({"id", SHAPE_TEXT}, {"table", SHAPE_TEXT}, {"needs_catalog", SHAPE_FLAG},
                                {"branch", SHAPE_TEXT}, {"target_size_bytes", SHAPE_INT64},
                                {"sort_by", SHAPE_TEXT, true}, {"where", SHAPE_TEXT, true},
                                {"verify", SHAPE_FLAG}, {"file", SHAPE_TEXT, true}, {"tasks", SHAPE_LIST}),
                         err));
    // The id goes into the names of files.
    if (!g_uuid_string_is_valid(json_text_at(plan, "id")) || json_number_at(plan, "target_size_bytes") < 1 ||
        (json_array_size(json_object_get(plan, "tasks")) && !json_text_at(plan, "file")))
        return FAIL(err, SINTER_INVALID, "the plan is damaged");
    return SINTER_OK;
}

Status split_check_result(const json_t *result, Error *err) {
    TRY(check_format(result, false, err));
    return json_check_shape(result,
                            SHAPED({"plan_id", SHAPE_TEXT}, {"task", SHAPE_INT64},
                                   {"started_ms", SHAPE_INT64}, {"file", SHAPE_TEXT}, {"part", SHAPE_LIST}),
                            err);
}

Status plan_revive(Context *context, Store *store, Arena *arena, const json_t *document, Revived *out,
                   Error *err) {
    const char *file = json_text_at(document, "file"), *order = json_text_at(document, "sort_by");
    g_auto(Buffer) text = {context->budget};
    *out = (Revived){{context, .store = store, .label = json_text_at(document, "table")},
                     {.target_size_bytes = json_number_at(document, "target_size_bytes"),
                      .where = json_text_at(document, "where"),
                      .branch = json_text_at(document, "branch"),
                      .strategy = order ? STRATEGY_AUTO : STRATEGY_BINPACK,
                      .sort_by = order,
                      .verify = json_flag_at(document, "verify")}};
    Status status = bundle_read(store, file, json_object_get(document, "metadata"), &text, err);
    if (status == SINTER_NOT_FOUND)
        error_append(err, ". A plan's file goes once every task has been committed, or as an orphan");
    TRY(status);
    TRY(metadata_parse(file, &text, &out->table.metadata, err));
    metadata_in_arena(arena, out->table.metadata);
    TRY(metadata_head(out->table.metadata, out->options.branch, &out->snapshot, err));
    REQUIRE(out->snapshot, "the plan is of a table with no snapshot");
    return compact_plan_begin(&out->table, arena, &out->options, &out->plan, err);
}
