#include "table/files.h"

#include "format/position_deletes.h"
#include "format/prune.h"
#include "table/manifests.h"

enum {
    KEPT_AVRO_BYTES = 64 * 1024, // a larger buffer is freed after each manifest
    BYTES_PER_PARTITION_SLOT = 32,
};

static const int32_t DELETED_PATH_FIELD_ID = FIELD_ID_DELETED_PATH;

// A manifest's files while they are being gathered: the latest first.
typedef struct Link {
    LiveFile file;
    const struct Link *previous;
} Link;

typedef struct {
    const Link *last;
    size_t count;
    Tally tally;
} Gathered;

typedef struct {
    Arena *arena; // of results, and freed with the listing
    size_t reserved_bytes;
    ManifestReader *reader;
    Buffer avro;
    const Partition *last_partition;
} Worker;

typedef struct {
    const Table *table;
    LiveFiles *files;
    ManifestProjection projection;
    const Pruner **pruners; // for each of the table's specs
    ManifestQueue wanted;
    ReadAhead *ahead;
    Gathered *gathered; // for each manifest
    Worker *workers;
    GMutex lock; // guards `partitions`
    GHashTable *partitions;
} Listing;

// One manifest being read.
typedef struct {
    Listing *listing;
    Worker *worker;
    uint32_t manifest;
    const PartitionSpec *spec;
    const Pruner *pruner;
} Reading;

static void release_files(void *files) {
    live_files_free(files);
}

LiveFiles *live_files_defer(Arena *arena, LiveFiles *files) {
    return arena_defer(arena, files, release_files);
}

Status live_files_reserve(LiveFiles *files, size_t size_bytes, Error *err) {
    TRY(budget_reserve(files->budget, size_bytes, err), "the list of the table's files");
    files->reserved_bytes += size_bytes;
    return SINTER_OK;
}

void live_files_free(LiveFiles *files) {
    if (!files)
        return;
    budget_release(files->budget, files->reserved_bytes);
    metadata_free(files->metadata);
    arena_free(files->arena);
}

static const Partition *share_partition(const Reading *reading, const Value *values) {
    Worker *worker = reading->worker;
    Partition key = {reading->spec, values};
    if (worker->last_partition && partition_key_equal(worker->last_partition, &key))
        return worker->last_partition;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reading->listing->lock);
    Partition *shared = g_hash_table_lookup(reading->listing->partitions, &key);
    if (!shared) {
        // The extra room stands for its slot in the hash table, in what is reserved.
        shared = arena_alloc(worker->arena, 1, sizeof(Partition) + BYTES_PER_PARTITION_SLOT);
        *shared = (Partition){key.spec, partition_copy(worker->arena, key.spec, values)};
        g_hash_table_add(reading->listing->partitions, shared);
    }
    return worker->last_partition = shared;
}

static Status gather_entry(void *user, const ManifestEntry *entry, Error *err) {
    const Reading *reading = user;
    const DataFile *file = &entry->file;
    Worker *worker = reading->worker;
    Gathered *gathered = &reading->listing->gathered[reading->manifest];
    tally_count(&gathered->tally, file);
    if (file->content == CONTENT_DATA ? !pruner_keeps_file(reading->pruner, file)
                                      : !pruner_keeps_partition(reading->pruner, file->partition))
        return SINTER_OK;
    Link *link = ARENA_NEW(worker->arena, Link, 1);
    link->file = live_file_of_entry(worker->arena, entry, share_partition(reading, file->partition));
    link->file.manifest = reading->manifest;
    link->previous = gathered->last;
    gathered->last = link;
    gathered->count++;
    size_t grown_bytes = arena_size_bytes(worker->arena) - worker->reserved_bytes;
    worker->reserved_bytes += grown_bytes;
    return grown_bytes ? live_files_reserve(reading->listing->files, grown_bytes, err) : SINTER_OK;
}

static const Pruner *pruner_for(const Listing *listing, const ManifestFile *manifest) {
    const Metadata *metadata = listing->table->metadata;
    const PartitionSpec *spec = metadata_spec(metadata, manifest->spec_id);
    // Equality deletes of an unpartitioned spec reach every partition.
    if (!spec || (manifest->content == MANIFEST_DELETES && partition_spec_is_unpartitioned(spec)))
        return NULL;
    return listing->pruners[spec - metadata->specs.items];
}

static MUST_USE Status gather_manifest(Listing *listing, Worker *worker, uint32_t index, Str avro,
                                       Error *err) {
    const ManifestFile *manifest = &listing->files->manifests.items[index];
    Reading reading = {listing, worker, index, metadata_spec(listing->table->metadata, manifest->spec_id),
                       pruner_for(listing, manifest)};
    ManifestProjection paths = {.field_ids = &DELETED_PATH_FIELD_ID, .field_id_count = 1};
    listing->files->tallies[index] = &listing->gathered[index].tally;
    return manifest_visit(listing->table, worker->reader, manifest, avro,
                          manifest->content == MANIFEST_DATA ? listing->projection : paths, gather_entry,
                          &reading, err);
}

static Status gather_wanted(void *argument, size_t index, int worker_index, Error *err) {
    Listing *listing = argument;
    Worker *worker = &listing->workers[worker_index];
    worker->avro.budget = listing->files->budget;
    if (!worker->reader)
        worker->reader = manifest_reader_new(worker->avro.budget);
    TRY(read_ahead_take(listing->ahead, index, &worker->avro, NULL, err));
    uint32_t manifest = (uint32_t)(listing->wanted.items[index] - listing->files->manifests.items);
    TRY(gather_manifest(listing, worker, manifest, buffer_str(&worker->avro), err));
    if (worker->avro.capacity > KEPT_AVRO_BYTES)
        buffer_free(&worker->avro);
    return SINTER_OK;
}

// A manifest whose counts show no live entries is not passed over for that: writers get them wrong.
static void choose_manifests(Listing *listing, Arena *arena) {
    ManifestFiles manifests = listing->files->manifests;
    for (size_t i = 0; i < manifests.count; i++)
        if (pruner_keeps_manifest(pruner_for(listing, &manifests.items[i]), &manifests.items[i]))
            VEC_PUSH(arena, &listing->wanted, &manifests.items[i]);
}

static MUST_USE Status collect(const Listing *listing, ManifestContent content, FileList *out, Error *err) {
    LiveFiles *files = listing->files;
    for (size_t i = 0; i < files->manifests.count; i++)
        out->count += files->manifests.items[i].content == content ? listing->gathered[i].count : 0;
    TRY(live_files_reserve(files, out->count * sizeof *out->items, err));
    out->items = ARENA_NEW(files->arena, const LiveFile *, out->count);
    size_t left = out->count;
    for (size_t i = files->manifests.count; i-- > 0;)
        if (files->manifests.items[i].content == content)
            for (const Link *link = listing->gathered[i].last; link; link = link->previous)
                out->items[--left] = &link->file;
    return SINTER_OK;
}

static MUST_USE Status run_workers(Listing *listing, Arena *scratch, Error *err) {
    Context *context = listing->table->context;
    listing->workers = ARENA_NEW(scratch, Worker, (size_t)context->threads);
    for (int i = 0; i < context->threads; i++)
        listing->workers[i].arena = arena_child(listing->files->arena);
    g_autoptr(GHashTable) partitions = g_hash_table_new(partition_key_hash, partition_key_equal);
    listing->partitions = partitions;
    g_mutex_init(&listing->lock);
    listing->ahead = manifests_read_ahead(listing->table, &listing->wanted);
    Status status = context_parallel(context, listing->wanted.count, gather_wanted, listing, err);
    read_ahead_free(listing->ahead);
    g_mutex_clear(&listing->lock);
    for (int i = 0; i < context->threads; i++) {
        manifest_reader_free(listing->workers[i].reader);
        buffer_free(&listing->workers[i].avro);
    }
    return status;
}

static MUST_USE Status gather(const Table *table, const Filter *filter, LiveFiles *files, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const Metadata *metadata = table->metadata;
    Listing listing = {.table = table, .files = files};
    listing.gathered = ARENA_NEW(files->arena, Gathered, files->manifests.count);
    files->tallies = ARENA_NEW(files->arena, const Tally *, files->manifests.count);
    TRY(live_files_reserve(files, arena_size_bytes(files->arena), err));
    if (filter)
        listing.projection = (ManifestProjection){false, filter->field_ids, filter->column_count};
    listing.pruners = ARENA_NEW(scratch, const Pruner *, metadata->specs.count);
    for (size_t i = 0; i < metadata->specs.count; i++)
        listing.pruners[i] = pruner_new(scratch, filter, &metadata->specs.items[i]);
    choose_manifests(&listing, scratch);
    TRY(run_workers(&listing, scratch, err));
    TRY(collect(&listing, MANIFEST_DATA, &files->data, err));
    return collect(&listing, MANIFEST_DELETES, &files->deletes, err);
}

static LiveFiles *live_files_new(const Table *table) {
    Arena *arena = arena_new();
    LiveFiles *files = ARENA_NEW(arena, LiveFiles, 1);
    files->metadata = metadata_ref(table->metadata);
    files->arena = arena;
    files->budget = table->context->budget;
    return files;
}

Status table_live_files(Table *table, const Snapshot *snapshot, const Filter *filter, LiveFiles **out,
                        Error *err) {
    g_autoptr(LiveFiles) files = live_files_new(table);
    files->snapshot = snapshot;
    TRY(manifests_of_snapshot(table, files->arena, snapshot, &files->manifests, err));
    TRY(gather(table, filter, files, err));
    *out = g_steal_pointer(&files);
    return SINTER_OK;
}

Status table_files_in(Table *table, ManifestFiles manifests, LiveFiles **out, Error *err) {
    g_autoptr(LiveFiles) files = live_files_new(table);
    files->manifests = manifests;
    TRY(gather(table, NULL, files, err));
    *out = g_steal_pointer(&files);
    return SINTER_OK;
}
