#include "support/memory_store.h"

#include "catalog/driver.h"
#include "catalog/rest/effects.h"
#include "store/driver.h"

typedef enum { SUCCEED, FAIL_BEFORE, FAIL_AFTER } Fate;

static Fate fate_of(Faults *faults, const char *call, const char *location) {
    if (faults->in_flight)
        faults->in_flight(faults->user, call, location);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&faults->lock);
    if (faults->before)
        faults->before(faults->user, call, location);
    if (g_atomic_int_add(&faults->calls, 1) + 1 != faults->fail_at) // a test may watch it without the lock
        return faults->failed && faults->lasting ? FAIL_BEFORE : SUCCEED;
    faults->failed = call;
    return faults->after_effect ? FAIL_AFTER : FAIL_BEFORE;
}

static Status report(Fate fate, Status status, const char *location, Error *err) {
    return fate == SUCCEED ? SINTER_OK : FAIL(err, status, "injected fault at %s", location);
}

struct MemoryDisk {
    GMutex lock;
    GHashTable *files;     // location to GBytes
    GHashTable *unflushed; // locations
    GHashTable *times;     // location to the time of its last change, where a test has set one
};

typedef struct {
    MemoryDisk *disk;
    Faults *faults;
} MemoryStore;

typedef struct {
    Upload base;
    MemoryStore *store;
    char *location;
    GByteArray *bytes;
} MemoryUpload;

static void disk_clear(void *data) {
    MemoryDisk *disk = data;
    g_hash_table_unref(disk->files);
    g_hash_table_unref(disk->unflushed);
    g_hash_table_unref(disk->times);
}

MemoryDisk *memory_disk_new(Arena *arena) {
    MemoryDisk *disk = arena_defer(arena, ARENA_NEW(arena, MemoryDisk, 1), disk_clear);
    disk->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    disk->unflushed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    disk->times = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return disk;
}

void memory_disk_list(MemoryDisk *disk, Arena *arena, const char *suffix, StoreNames *out) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&disk->lock);
    GHashTableIter each;
    g_hash_table_iter_init(&each, disk->files);
    for (void *location; g_hash_table_iter_next(&each, &location, NULL);)
        if (g_str_has_suffix(location, suffix))
            VEC_PUSH(arena, out, arena_strdup(arena, location));
}

void memory_disk_touch(MemoryDisk *disk, const char *location, int64_t modified_ms) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&disk->lock);
    g_hash_table_insert(disk->times, g_strdup(location), g_memdup2(&modified_ms, sizeof modified_ms));
}

static StoreFile describe(MemoryDisk *disk, const char *location) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&disk->lock);
    GBytes *bytes = g_hash_table_lookup(disk->files, location);
    const int64_t *modified_ms = g_hash_table_lookup(disk->times, location);
    return (StoreFile){location, bytes ? (int64_t)g_bytes_get_size(bytes) : -1,
                       modified_ms ? *modified_ms : 1};
}

static gboolean is_in(void *location, G_GNUC_UNUSED void *bytes, void *set) {
    return g_hash_table_contains(set, location);
}

void memory_disk_cut_power(MemoryDisk *disk) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&disk->lock);
    g_hash_table_foreach_remove(disk->files, is_in, disk->unflushed);
}

static MUST_USE Status read_one(MemoryDisk *disk, ReadRequest *request, Error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&disk->lock);
    GBytes *bytes = g_hash_table_lookup(disk->files, request->location);
    if (!bytes)
        return FAIL(err, SINTER_NOT_FOUND, "cannot read %s: no such file", request->location);
    int64_t size = (int64_t)g_bytes_get_size(bytes), offset = request->offset_bytes;
    int64_t length = request->length_bytes;
    if (request->kind != READ_RANGE) {
        length = request->kind == READ_WHOLE || size <= request->whole_limit_bytes ? size : MIN(size, length);
        offset = size - length;
        request->file_size_bytes = size;
    }
    REQUIRE(offset >= 0 && length >= 0 && length <= size - offset, "%s is truncated", request->location);
    request->into->size = 0;
    const char *data = g_bytes_get_data(bytes, NULL);
    return buffer_append(request->into, length ? data + offset : "", (size_t)length, err);
}

static Status read_files(void *self, ReadRequest *requests, size_t count, Error *err) {
    MemoryStore *store = self;
    for (size_t i = 0; i < count; i++) {
        const char *location = requests[i].location;
        TRY(report(fate_of(store->faults, "read", location), SINTER_IO, location, err));
        TRY(read_one(store->disk, &requests[i], err));
    }
    return SINTER_OK;
}

static Status append(Upload *self, const Str *parts, size_t count, G_GNUC_UNUSED Error *err) {
    for (size_t i = 0; i < count; i++)
        g_byte_array_append(((MemoryUpload *)self)->bytes, parts[i].data, (guint)parts[i].size);
    return SINTER_OK;
}

static Status finish(Upload *self, Error *err) {
    MemoryUpload *upload = (MemoryUpload *)self;
    MemoryDisk *disk = upload->store->disk;
    Fate fate = fate_of(upload->store->faults, "finish", upload->location);
    if (fate != FAIL_BEFORE) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&disk->lock);
        g_hash_table_add(disk->unflushed, g_strdup(upload->location));
        g_hash_table_insert(disk->files, g_strdup(upload->location),
                            g_bytes_new(upload->bytes->data, upload->bytes->len));
    }
    return report(fate, SINTER_IO, upload->location, err);
}

static void close_upload(Upload *self) {
    MemoryUpload *upload = (MemoryUpload *)self;
    g_byte_array_unref(upload->bytes);
    g_free(upload->location);
    g_free(upload);
}

static Status begin_upload(void *self, const char *location, Upload **out, Error *err) {
    static const UploadDriver DRIVER = {.append = append, .finish = finish, .close = close_upload};
    MemoryStore *store = self;
    TRY(report(fate_of(store->faults, "upload", location), SINTER_IO, location, err));
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->disk->lock);
    if (g_hash_table_contains(store->disk->files, location))
        return FAIL(err, SINTER_EXISTS, "%s exists", location);
    MemoryUpload *upload = g_new(MemoryUpload, 1);
    *upload = (MemoryUpload){{&DRIVER}, store, g_strdup(location), g_byte_array_new()};
    *out = &upload->base;
    return SINTER_OK;
}

static Status flush(void *self, Error *err) {
    MemoryStore *store = self;
    Fate fate = fate_of(store->faults, "flush", "");
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->disk->lock);
    if (fate != FAIL_BEFORE)
        g_hash_table_remove_all(store->disk->unflushed);
    return report(fate, SINTER_IO, "a flush", err);
}

static Status put(void *self, const char *location, Str bytes, PutMode mode, Error *err) {
    MemoryStore *store = self;
    Fate fate = fate_of(store->faults, "put", location);
    if (fate == FAIL_BEFORE)
        return report(fate, SINTER_IO, location, err);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->disk->lock);
    if (mode == PUT_EXCLUSIVE && g_hash_table_contains(store->disk->files, location))
        return FAIL(err, SINTER_EXISTS, "%s exists", location);
    g_hash_table_insert(store->disk->files, g_strdup(location), g_bytes_new(bytes.data, bytes.size));
    return report(fate, SINTER_COMMIT_UNKNOWN, location, err);
}

static Status list(void *self, Arena *arena, const char *folder, StoreNames *out, Error *err) {
    MemoryStore *store = self;
    TRY(report(fate_of(store->faults, "list", folder), SINTER_IO, folder, err));
    StoreNames all = {0};
    memory_disk_list(store->disk, arena, "", &all);
    const char *prefix = arena_printf(arena, "%s%s", folder, g_str_has_suffix(folder, "/") ? "" : "/");
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < all.count; i++) {
        if (!g_str_has_prefix(all.items[i], prefix))
            continue;
        char *name = g_strdelimit(arena_strdup(arena, all.items[i] + strlen(prefix)), "/", '\0');
        if (g_hash_table_add(seen, name))
            VEC_PUSH(arena, out, name);
    }
    return SINTER_OK;
}

static Status walk(void *self, const char *folder, StoreVisitor visit, void *user, Error *err) {
    MemoryStore *store = self;
    TRY(report(fate_of(store->faults, "walk", folder), SINTER_IO, folder, err));
    g_autoptr(Arena) scratch = arena_new();
    StoreNames all = {0};
    memory_disk_list(store->disk, scratch, "", &all);
    for (size_t i = 0; i < all.count; i++) {
        StoreFile file = describe(store->disk, all.items[i]);
        if (g_str_has_prefix(file.location, folder) && file.size_bytes >= 0)
            TRY(visit(user, &file, err));
    }
    return SINTER_OK;
}

static Status stat_files(void *self, StoreFile *files, size_t count, Error *err) {
    MemoryStore *store = self;
    const char *first = count ? files[0].location : "";
    TRY(report(fate_of(store->faults, "stat", first), SINTER_IO, first, err));
    for (size_t i = 0; i < count; i++)
        files[i] = describe(store->disk, files[i].location);
    return SINTER_OK;
}

static Status delete_files(void *self, const char *const *locations, size_t count, Error *err) {
    MemoryStore *store = self;
    const char *first = count ? locations[0] : "";
    Fate fate = fate_of(store->faults, "delete", first);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->disk->lock);
    for (size_t i = 0; i < count && fate != FAIL_BEFORE; i++)
        g_hash_table_remove(store->disk->files, locations[i]);
    return report(fate, SINTER_IO, first, err);
}

static size_t concurrency(void *self, G_GNUC_UNUSED const char *location) {
    return MAX(((MemoryStore *)self)->faults->concurrency, 1);
}

Store *memory_store_new(MemoryDisk *disk, Faults *faults) {
    static const StoreDriver DRIVER = {
        .read = read_files,
        .begin_upload = begin_upload,
        .flush = flush,
        .put = put,
        .list = list,
        .walk = walk,
        .stat = stat_files,
        .delete_files = delete_files,
        .close = g_free,
        .concurrency = concurrency,
    };
    return store_new(&DRIVER, g_memdup2(&(MemoryStore){disk, faults}, sizeof(MemoryStore)));
}

typedef struct {
    Catalog *inner;
    Faults *faults;
} FaultyCatalog;

static Status faulty_load(Catalog *self, TableName name, Metadata *known, LoadedTable *out, Error *err) {
    const FaultyCatalog *faulty = self->state;
    TRY(report(fate_of(faulty->faults, "load", name.name), SINTER_IO, "a load", err));
    return catalog_load(faulty->inner, name, known, out, err);
}

static Status faulty_commit(Catalog *self, TableName name, Metadata *base, const Commit *commit,
                            Metadata **out, Error *err) {
    const FaultyCatalog *faulty = self->state;
    Fate fate = fate_of(faulty->faults, "commit", name.name);
    g_autoptr(Metadata) next = NULL;
    LoadedTable latest = {0};
    if (faulty->faults->is_like_rest)
        TRY(catalog_load(faulty->inner, name, base, &latest, err));
    g_autoptr(Metadata) current = latest.metadata;
    json_auto_t *requirements = current ? commit_requirements(base, commit) : NULL;
    const Commit sent = {requirements ?: commit->requirements, commit->updates};
    bool lasting = faulty->faults->lasting;
    faulty->faults->lasting &= fate != FAIL_AFTER; // the outage starts once this call has had its effect
    Status status = fate == FAIL_BEFORE
                        ? SINTER_OK
                        : catalog_commit(faulty->inner, name, current ?: base, &sent, &next, err);
    faulty->faults->lasting = lasting;
    TRY(status == SINTER_INVALID && current && current != base ? SINTER_CONFLICT : status);
    TRY(report(fate, SINTER_COMMIT_UNKNOWN, "a commit", err));
    *out = g_steal_pointer(&next);
    return SINTER_OK;
}

static Status faulty_list(Catalog *self, Arena *arena, TableNames *out, Error *err) {
    const FaultyCatalog *faulty = self->state;
    TRY(report(fate_of(faulty->faults, "tables", ""), SINTER_IO, "a listing of tables", err));
    return catalog_list(faulty->inner, arena, out, err);
}

static void release_catalog(void *catalog) {
    catalog_free(catalog);
}

Catalog *faulty_catalog_new(Catalog *inner, Faults *faults) {
    static const CatalogDriver DRIVER = {.list = faulty_list, .load = faulty_load, .commit = faulty_commit};
    Catalog *catalog = NULL;
    Error error;
    if (catalog_new(inner->context, &(CatalogOptions){.store = inner->store}, &catalog, &error) != SINTER_OK)
        g_error("%s", error.message);
    FaultyCatalog *faulty = ARENA_NEW(catalog->arena, FaultyCatalog, 1);
    *faulty = (FaultyCatalog){arena_defer(catalog->arena, catalog_ref(inner), release_catalog), faults};
    catalog->identity = inner->identity;
    catalog->warehouse = inner->warehouse;
    catalog->driver = &DRIVER;
    catalog->state = faulty;
    return catalog;
}
