#include "table/dedup/sightings.h"

#include "base/charged_arena.h"
#include "format/filter_node.h"
#include "format/prune.h"
#include "table/manifests.h"

struct Sightings {
    const Table *table;
    const Metadata *metadata;
    const Field *time;
    Filter filter;
    const Pruner **pruners; // for each spec
    ChargedArena *memory;
    GHashTable *known; // by the manifest's location
};

// Widens the test to what one of the batch's files may hold.
static Span span_in(const DataFile *file, const Field *field, FilterTest *test) {
    const ColumnMetrics *metrics = NULL;
    for (size_t i = 0; i < file->metrics.columns.count; i++)
        if (file->metrics.columns.items[i].field_id == field->id)
            metrics = &file->metrics.columns.items[i];
    test->passes_null |= !metrics || metrics->null_count != 0;
    Value least, greatest;
    if (metrics && value_from_bytes(&field->type, metrics->lower_bound, &least) &&
        value_from_bytes(&field->type, metrics->upper_bound, &greatest))
        return span_of(least, greatest);
    return SPAN_OF_ALL;
}

// Bounds leave NaN out, so a floating-point key rules out nothing.
static Filter filter_of(Arena *arena, const Schema *schema, const Contract *contract, const BatchFile *batch,
                        size_t count) {
    size_t most = contract->series_key.count + 1, used = 0;
    FilterTest *tests = ARENA_NEW(arena, FilterTest, most);
    FilterNode *root = ARENA_NEW(arena, FilterNode, most + 1);
    const SchemaColumn **columns = ARENA_NEW(arena, const SchemaColumn *, most);
    int32_t *ids = ARENA_NEW(arena, int32_t, most);
    root->kind = FILTER_ALL;
    for (size_t k = 0; k < most; k++) {
        const Field *field = k ? contract->series_key.items[k - 1] : contract->time;
        if (value_member(&field->type) == VALUE_REAL)
            continue;
        Span *spans = ARENA_NEW(arena, Span, count);
        for (size_t i = 0; i < count; i++)
            spans[i] = k ? span_in(batch[i].file, field, &tests[used])
                         : span_of((Value){.integer = batch[i].times.least},
                                   (Value){.integer = batch[i].times.greatest});
        tests[used].column = used;
        tests[used].values = value_set_of(&field->type, spans, count);
        columns[used] = schema_find_id(schema, field->id);
        ids[used] = field->id;
        root[used + 1] = (FilterNode){FILTER_TEST, used};
        VEC_PUSH(arena, &root->children, &root[++used]);
    }
    return (Filter){root, tests, used, columns, ids, used};
}

Sightings *sightings_new(Arena *arena, const Table *table, const Metadata *metadata, const Contract *contract,
                         const BatchFile *batch, size_t count) {
    Sightings *self = ARENA_NEW(arena, Sightings, 1);
    *self = (Sightings){table,
                        metadata,
                        contract->time,
                        filter_of(arena, metadata->schema, contract, batch, count),
                        ARENA_NEW(arena, const Pruner *, metadata->specs.count),
                        charged_arena_new(arena, table->context->budget),
                        arena_hash_table(arena, location_key_hash, g_str_equal)};
    for (size_t i = 0; i < metadata->specs.count; i++)
        self->pruners[i] = pruner_new(arena, &self->filter, &metadata->specs.items[i]);
    return self;
}

static const Pruner *pruner_of(const Sightings *self, const PartitionSpec *spec) {
    return spec ? self->pruners[spec - self->metadata->specs.items] : NULL;
}

static TimeRange times_of(const Sightings *self, const DataFile *file) {
    const ColumnMetrics *metrics = data_file_column(file, self->time->id);
    Value least, greatest;
    if (metrics && value_from_bytes(&self->time->type, metrics->lower_bound, &least) &&
        value_from_bytes(&self->time->type, metrics->upper_bound, &greatest) &&
        least.integer <= greatest.integer)
        return (TimeRange){least.integer, greatest.integer};
    return (TimeRange){INT64_MIN, INT64_MAX};
}

typedef struct {
    const Sightings *self;
    const PartitionSpec *spec;
    ManifestSightings *out;
} Reading;

static Status consider(void *user, const ManifestEntry *entry, Error *err) {
    const Reading *reading = user;
    const DataFile *file = &entry->file;
    reading->out->live_count++;
    if (!pruner_keeps_file(pruner_of(reading->self, reading->spec), file))
        return SINTER_OK;
    Arena *arena = reading->self->memory->arena;
    Partition *partition = ARENA_NEW(arena, Partition, 1);
    *partition = (Partition){reading->spec, partition_copy(arena, reading->spec, file->partition)};
    VEC_PUSH(arena, &reading->out->found,
             (Sighting){live_file_of_entry(arena, entry, partition), times_of(reading->self, file)});
    TRY(charged_arena_settle(reading->self->memory, err), "the list of files that the batch overlaps");
    return SINTER_OK;
}

Status sightings_find(Sightings *self, ManifestFiles manifests, const ManifestSightings **out, Error *err) {
    static const ManifestSightings NONE = {0};
    g_autoptr(Arena) scratch = arena_new();
    ManifestQueue queue = {0};
    for (size_t i = 0; i < manifests.count; i++) {
        const ManifestFile *manifest = &manifests.items[i];
        const Pruner *pruner = pruner_of(self, metadata_spec(self->metadata, manifest->spec_id));
        bool is_wanted = manifest->content == MANIFEST_DATA && pruner_keeps_manifest(pruner, manifest);
        out[i] = is_wanted ? g_hash_table_lookup(self->known, manifest_identity(scratch, manifest)) : &NONE;
        if (!out[i])
            VEC_PUSH(scratch, &queue, manifest);
    }
    const Table *table = self->table;
    g_auto(Buffer) avro = {.budget = table->context->budget};
    g_autoptr(ManifestReader) reader = manifest_reader_new(avro.budget);
    g_autoptr(ReadAhead) ahead = manifests_read_ahead(table, &queue);
    ManifestProjection keys = {false, self->filter.field_ids, self->filter.column_count};
    for (size_t i = 0; i < queue.count; i++) {
        const ManifestFile *manifest = queue.items[i];
        Reading reading = {self, metadata_spec(self->metadata, manifest->spec_id),
                           ARENA_NEW(self->memory->arena, ManifestSightings, 1)};
        TRY(context_check(table->context, err));
        TRY(read_ahead_take(ahead, i, &avro, NULL, err));
        TRY(manifest_visit(table, reader, manifest, buffer_str(&avro), keys, consider, &reading, err));
        out[manifest - manifests.items] = reading.out;
        g_hash_table_insert(self->known, manifest_identity(self->memory->arena, manifest), reading.out);
    }
    return SINTER_OK;
}
