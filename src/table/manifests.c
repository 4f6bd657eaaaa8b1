#include "table/manifests.h"

#include <inttypes.h>

Status manifest_find_spec(const Table *table, const ManifestFile *manifest, const PartitionSpec **out,
                          Error *err) {
    *out = metadata_spec(table->metadata, manifest->spec_id);
    REQUIRE(*out, "the manifest %s has partition spec %d, which the table's metadata does not list",
            manifest->location, manifest->spec_id);
    return SINTER_OK;
}

char *manifest_identity(Arena *arena, const ManifestFile *manifest) {
    return arena_printf(arena, "%" PRId64 " %s",
                        manifest->first_row_id.present ? manifest->first_row_id.value : -1,
                        manifest->location);
}

static ReadRequest describe_queued(const void *queue, size_t index) {
    const ManifestFile *manifest = ((const ManifestQueue *)queue)->items[index];
    return (ReadRequest){manifest->location, READ_WHOLE, .expected_size_bytes = manifest->length_bytes};
}

ReadAhead *manifests_read_ahead(const Table *table, const ManifestQueue *queue) {
    return read_ahead_new((ReadList){table->context, table->store, queue->count, describe_queued, queue});
}

static ReadRequest describe_named(const void *names, size_t index) {
    return (ReadRequest){json_string_value(json_array_get(names, index)), READ_WHOLE};
}

static MUST_USE Status read_inline(const Table *table, Arena *arena, const Snapshot *snapshot,
                                   ManifestFiles *out, Error *err) {
    const json_t *names = json_object_get(snapshot_json(arena, snapshot), "manifests");
    REQUIRE(json_is_array(names), "snapshot %" PRId64 " has no manifest list", snapshot->id);
    g_auto(Buffer) avro = {.budget = table->context->budget};
    g_autoptr(ReadAhead) ahead = read_ahead_new(
        (ReadList){table->context, table->store, json_array_size(names), describe_named, names});
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *location = describe_named(names, i).location;
        REQUIRE(location, "a manifest of snapshot %" PRId64 " has no path", snapshot->id);
        ManifestFile manifest;
        TRY(read_ahead_take(ahead, i, &avro, NULL, err));
        TRY(manifest_file_inline(arena, location, buffer_str(&avro), snapshot->id, &manifest, err),
            "reading the manifest %s", location);
        VEC_PUSH(arena, out, manifest);
    }
    return SINTER_OK;
}

// An Avro file that is cut between two blocks is still well formed, and a commit on top of such a list
// would drop the rest of the table for good. Only the summary can tell, and summaries are often wrong, so
// this catches just the cut that leaves nothing.
static MUST_USE Status check_not_emptied(Arena *arena, const Snapshot *snapshot, Error *err) {
    int64_t promised = summary_count(snapshot_summary(arena, snapshot), "added-data-files");
    REQUIRE(promised <= 0,
            "the manifest list %s is truncated: it has no manifests, though its snapshot added %" PRId64
            " files",
            snapshot->manifest_list, promised);
    return SINTER_OK;
}

Status manifests_of_list(const Table *table, Arena *arena, const Snapshot *snapshot, Str avro,
                         RecordMemory *memory, ManifestFiles *out, Error *err) {
    size_t listed;
    TRY(manifest_list_decode_new(table->context->budget, arena, avro, memory, out, &listed, err),
        "reading the manifest list %s", snapshot->manifest_list);
    return listed ? SINTER_OK : check_not_emptied(arena, snapshot, err);
}

Status manifests_of_snapshot(const Table *table, Arena *arena, const Snapshot *snapshot, ManifestFiles *out,
                             Error *err) {
    if (!snapshot)
        return SINTER_OK;
    if (!snapshot->manifest_list)
        return read_inline(table, arena, snapshot, out, err);
    g_auto(Buffer) avro = {.budget = table->context->budget};
    TRY(store_read_whole(table->store, snapshot->manifest_list, &avro, err));
    return manifests_of_list(table, arena, snapshot, buffer_str(&avro), NULL, out, err);
}

// Row ids are handed out by the list's counts, so one that is too low would give two rows the same id.
static bool awaits_row_ids(const Table *table, const ManifestFile *manifest) {
    return table->metadata->format_version >= 3 && manifest->content == MANIFEST_DATA &&
           !manifest->first_row_id.present && manifest->sequence_number != MANIFEST_INHERIT;
}

Status manifests_complete(const Table *table, ManifestFiles manifests, Error *err) {
    g_auto(Buffer) avro = {.budget = table->context->budget};
    g_autoptr(ManifestReader) reader = manifest_reader_new(avro.budget);
    g_autoptr(Arena) scratch = arena_new();
    ManifestQueue queue = {0};
    for (size_t i = 0; i < manifests.count; i++)
        if (!manifest_file_has_counts(&manifests.items[i]) ||
            manifests.items[i].added_snapshot_id == MANIFEST_INHERIT ||
            awaits_row_ids(table, &manifests.items[i]))
            VEC_PUSH(scratch, &queue, &manifests.items[i]);
    g_autoptr(ReadAhead) ahead = manifests_read_ahead(table, &queue);
    for (size_t i = 0; i < queue.count; i++) {
        ManifestFile *manifest = &manifests.items[queue.items[i] - manifests.items];
        const PartitionSpec *spec;
        TRY(manifest_find_spec(table, manifest, &spec, err));
        TRY(read_ahead_take(ahead, i, &avro, NULL, err));
        TRY(manifest_recount(reader, buffer_str(&avro), spec, manifest, err), "reading the manifest %s",
            manifest->location);
    }
    return SINTER_OK;
}

Status manifest_visit(const Table *table, ManifestReader *reader, const ManifestFile *manifest, Str avro,
                      ManifestProjection projection, EntryVisitor visit, void *user, Error *err) {
    const PartitionSpec *spec;
    TRY(manifest_find_spec(table, manifest, &spec, err));
    TRY(manifest_reader_open(reader, avro, manifest, spec, projection, err), "reading the manifest %s",
        manifest->location);
    g_autoptr(Arena) scratch = arena_new();
    for (;; arena_reset(scratch)) {
        ManifestEntry entry;
        bool found;
        TRY(manifest_reader_next(reader, scratch, &entry, &found, err), "reading the manifest %s",
            manifest->location);
        if (!found)
            return SINTER_OK;
        if (entry.status != ENTRY_DELETED)
            TRY(visit(user, &entry, err));
    }
}
