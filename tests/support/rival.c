#include "support/rival.h"

#include "base/json.h"
#include "catalog/driver.h"
#include "store/location.h"
#include "support/check.h"
#include "support/rival_commit.h"

#include <inttypes.h>
#include <stdlib.h>

static Error error, *const err = &error;

static void set_present(TestTable *table, const LiveFile *file, bool present) {
    Ids ids = test_table_ids_in(table, file);
    for (size_t i = 0; i < ids.count; i++) {
        table->expected.items[ids.items[i]].present = present;
        table->expected.items[ids.items[i]].row_id.present = false;
    }
}

void rival_add_again(TestTable *table, const LiveFile *file) {
    g_auto(RivalCommit) commit = rival_begin(table, "append");
    DataFile again = live_file_describe(file);
    again.first_row_id.present = false;
    VEC_PUSH(table->arena, &commit.added, again);
    set_present(table, file, true);
    rival_commit(&commit);
}

void rival_add_deletes(TestTable *table, FileContent content, int partition, const char *target,
                       int64_t sequence_number) {
    g_auto(RivalCommit) commit = rival_begin(table, "delete");
    ColumnMetrics paths = {2147483546, -1, -1, -1, -1, str_of(target ?: "a"), str_of(target ?: "z")};
    DataFile file = {
        .content = content,
        .location = arena_printf(table->arena, "mem://bucket/%s" UNWRITTEN_SUFFIX,
                                 transaction_run_id(commit.transaction)),
        .partition = &(Value){.integer = partition},
        .metrics = {1, 100, {&paths, content == CONTENT_POSITION_DELETES}},
    };
    if (content == CONTENT_EQUALITY_DELETES)
        VEC_PUSH(table->arena, &file.equality_ids, COLUMN_ID);
    VEC_PUSH(table->arena, &commit.added, file);
    commit.sequence_number = sequence_number;
    rival_commit(&commit);
}

// Our own snapshots change no row, so they have the model of the rival's commit before them.
static Model model_at(TestTable *table, const Snapshot *snapshot) {
    for (; snapshot; snapshot = metadata_snapshot(table->rival.table->metadata, snapshot->parent_id))
        for (size_t i = 0; i < table->history.count; i++)
            if (table->history.items[i].snapshot_id == snapshot->id)
                return table->history.items[i].rows;
    g_assert_not_reached();
}

void rival_roll_back(TestTable *table, int64_t snapshot_id) {
    rival_update(
        table,
        "{'action': 'set-snapshot-ref', 'ref-name': 'main', 'type': 'branch', 'snapshot-id': %" PRId64 "}",
        snapshot_id);
    Model past = model_at(table, metadata_snapshot(table->rival.table->metadata, snapshot_id));
    for (size_t id = 0; id < table->expected.count; id++)
        table->expected.items[id] = id < past.count ? past.items[id] : (ModelRow){0};
}

static const Metadata *latest(TestTable *table) {
    ASSERT_OK(table_refresh(table->rival.table, err));
    return table->rival.table->metadata;
}

void rival_evolve_schema(TestTable *table, SchemaChange change) {
    const Metadata *metadata = latest(table);
    json_auto_t *schema = schema_to_json(metadata->schema);
    json_t *fields = json_object_get(schema, "fields");
    if (change == PROMOTE_PART)
        json_object_set_new(json_array_get(fields, 1), "type", json_string("long"));
    else if (json_array_remove(fields, COLUMN_NOISE) != 0)
        json_array_append_new(fields,
                              json_pack("{sI ss sb ss}", "id", (json_int_t)metadata->last_column_id + 1,
                                        "name", "extra", "required", false, "type", "long"));
    rival_update(table,
                 "{'action': 'add-schema', 'schema': %s}, {'action': 'set-current-schema', 'schema-id': -1}",
                 (char *)arena_defer(table->arena, json_dumps(schema, 0), free));
}

static void release_metadata(void *metadata) {
    metadata_free(metadata);
}

static const PartitionSpec *find_spec(const Metadata *metadata, Partitioning partitioning) {
    static const int32_t SOURCES[] = {[BY_PART] = COLUMN_PART, [BY_BUCKET] = COLUMN_ID, [UNPARTITIONED] = 0};
    for (size_t i = 0; i < metadata->specs.count; i++) {
        const PartitionSpec *spec = &metadata->specs.items[i];
        if ((spec->field_count ? spec->fields[0].source_id : 0) == SOURCES[partitioning])
            return spec;
    }
    return NULL;
}

const PartitionSpec *rival_add_spec(TestTable *table, Partitioning partitioning) {
    static const char *const FIELDS[] = {
        [BY_PART] = "'source-id': 2, 'name': 'part', 'transform': 'identity'",
        [BY_BUCKET] = "'source-id': 1, 'name': 'bucket', 'transform': 'bucket[2]'"};
    const Metadata *metadata = latest(table);
    // Version 1 numbers the fields of each spec from 1000.
    int64_t field_id =
        metadata->format_version == 1 ? 1000 : json_number_at(metadata->tree, "last-partition-id") + 1;
    const char *fields =
        partitioning == UNPARTITIONED
            ? ""
            : arena_printf(table->arena, "{'field-id': %" PRId64 ", %s}", field_id, FIELDS[partitioning]);
    int32_t id = 0; // as in Java, which so uses a removed spec's id again
    for (size_t i = 0; i < metadata->specs.count; i++)
        id = MAX(id, metadata->specs.items[i].id + 1);
    if (!find_spec(metadata, partitioning))
        rival_update(table, "{'action': 'add-spec', 'spec': {'spec-id': %d, 'fields': [%s]}}", id, fields);
    return find_spec(arena_defer(table->arena, metadata_ref(table->rival.table->metadata), release_metadata),
                     partitioning);
}

void rival_evolve_spec(TestTable *table, Partitioning partitioning) {
    rival_update(table, "{'action': 'set-default-spec', 'spec-id': %d}",
                 rival_add_spec(table, partitioning)->id);
}

static json_t *parse_quoted(const char *text) {
    g_autofree char *copy = g_strdelimit(g_strdup(text), "'", '"');
    json_t *json = json_loads(copy, JSON_DECODE_ANY, NULL);
    g_assert_nonnull(json);
    return json;
}

void rival_update(TestTable *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_auto_t *updates = parse_quoted(arena_printf(table->arena, "[%s]", text));
    ASSERT_OK(table_refresh(table->rival.table, err));
    ASSERT_OK(table_commit(table->rival.table, &(Commit){.updates = updates}, err));
}

void rival_edit(TestTable *table, const char *key, const char *json) {
    Table *rival = table->rival.table;
    ASSERT_OK(table_refresh(rival, err));
    const Metadata *base = rival->metadata;
    json_auto_t *tree = json_loadb((const char *)base->text.data, base->text.size, 0, NULL);
    if (json)
        json_object_set_new(tree, key, parse_quoted(json));
    else
        json_object_del(tree, key);
    json_array_append_new(
        json_object_get(tree, "metadata-log"),
        json_pack("{sI ss}", "timestamp-ms", (json_int_t)base->last_updated_ms, "metadata-file", base->file));
    const char *next = arena_printf(table->arena, "%s/metadata/v%" PRId64 ".metadata.json", base->location,
                                    metadata_name_parse(location_name(base->file)).version + 1);
    ASSERT_OK(store_put(rival->store, next, str_of(arena_defer(table->arena, json_dumps(tree, 0), free)),
                        PUT_EXCLUSIVE, err));
}
