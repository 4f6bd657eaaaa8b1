// Lines of KEY=VALUE, as a table's properties, are honoured or refused with a message by all that read them.
// JSON is read as the S3 Tables API's definition of a table, and as its maintenance configurations.
#include "base/json.h"
#include "format/data_writer.h"
#include "schedule/policy.h"
#include "server/tables/configuration.h"
#include "server/tables/definition.h"
#include "support/check.h"
#include "support/formats.h"
#include "table/contract.h"
#include "table/holds.h"

#define ASSERT_ANSWERS(call) g_assert_true((*err->message = '\0', (call) == SINTER_OK) || *err->message)

static void ignore_warning(G_GNUC_UNUSED void *user, G_GNUC_UNUSED const char *message) {
}

static const json_t *properties_of(Arena *arena, const char *text) {
    json_t *properties = json_in_arena(arena, json_object());
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *value = strchr(*line, '=');
        if (value) {
            *value++ = '\0';
            json_object_set_new(properties, *line, json_string(value));
        }
    }
    return properties;
}

static void try_write_options(Context *context, Arena *arena, const Metadata *metadata, Error *err) {
    const Layout *layout;
    WriteOptions options;
    ASSERT_OK(layout_build(arena, metadata->schema, &layout, err));
    if (write_options_parse(arena, layout, metadata->properties, &options, err) != SINTER_OK)
        return;
    g_assert_true(options.row_group_bytes > 0 && options.page_bytes > 0 && options.page_rows > 0);
    write_options_follow_table(context, layout, &options);
}

static void try_properties(Context *context, Arena *arena, const json_t *properties, Error *err) {
    const Schema *schema = schema_of(arena, "id long; name string; at timestamptz");
    const Metadata metadata = {.format_version = 2,
                               .schema = schema,
                               .spec = spec_of(arena, schema, "day at"),
                               .properties = properties};
    try_write_options(context, arena, &metadata, err);
    ASSERT_ANSWERS(contract_read(&metadata, arena, &(Contract){0}, err));
    ASSERT_ANSWERS(hold_read(&metadata, 1, &(Hold){0}, err));
    ASSERT_ANSWERS(departures_read(&metadata, arena, &(Departures){0}, err));
    Policy policy = policy_of(properties, "db.t", (PolicyDefaults){0}, arena);
    g_assert_nonnull(json_in_arena(arena, job_configuration_of_table(&SNAPSHOTS_JOB, &policy)));
}

static void try_request(Context *context, Arena *arena, const json_t *json, Error *err) {
    const JobType *const jobs[] = {&COMPACTION_JOB, &SNAPSHOTS_JOB, &UNREFERENCED_JOB};
    ASSERT_ANSWERS(
        definition_read(context, arena, json, &(TableDefinition){0}, &(const Schema *){NULL}, err));
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++)
        ASSERT_ANSWERS(job_change_read(arena, jobs[i], json, &(JobChange){0}, err));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(Context) context = context_new((ContextOptions){.threads = 1, .warning = ignore_warning});
    g_autoptr(Arena) arena = arena_new();
    const char *text = arena_text(arena, (Str){data, size});
    const json_t *json = json_in_arena(arena, json_loads(text, 0, NULL));
    if (json)
        try_request(context, arena, json, &(Error){0});
    else
        try_properties(context, arena, properties_of(arena, text), &(Error){0});
    return 0;
}
