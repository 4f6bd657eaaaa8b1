#include "store/driver.h"
#include "store/fence.h"
#include "store/location.h"

struct Store {
    const StoreDriver *driver;
    void *self;
    Arena *arena;
    PathMaps maps;
    const Fence *fence; // or NULL
    Store *parent;      // of a guarded store, which borrows all the above from it
    StoreGuard guard;
    void *user;
    GDestroyNotify release;
};

Store *store_new(const StoreDriver *driver, void *self) {
    Store *store = g_atomic_rc_box_new0(Store);
    *store = (Store){.driver = driver, .self = self, .arena = arena_new()};
    return store;
}

Status store_open(Context *context, const StoreOptions *options, Store **out, Error *err) {
    return store_open_with_entrances(context, options, (Entrances){0}, out, err);
}

Status store_open_with_entrances(Context *context, const StoreOptions *options, Entrances entrances,
                                 Store **out, Error *err) {
    g_autoptr(Store) store = router_new(context, options, entrances);
    for (size_t i = 0; i < options->path_map_count; i++)
        TRY(path_maps_add(store->arena, options->path_maps[i], &store->maps, err));
    for (size_t i = 0; i < store->maps.count; i++) {
        PathMap *map = &store->maps.items[i];
        if (map->to[0]) // otherwise it is the root
            map->to = location_from(store->arena, options->folder, map->to);
    }
    TRY(fence_new(store->arena, store, options->properties, &store->fence, err));
    *out = g_steal_pointer(&store);
    return SINTER_OK;
}

Store *store_new_guarded(Store *fenced, StoreGuard guard, void *user, GDestroyNotify release) {
    Store *store = g_atomic_rc_box_dup(sizeof *fenced, fenced);
    store->parent = store_ref(fenced);
    store->guard = guard;
    store->user = user;
    store->release = release;
    return store;
}

Store *store_ref(Store *store) {
    return g_atomic_rc_box_acquire(store);
}

static void store_clear(void *data) {
    Store *store = data;
    if (store->parent) {
        store->release(store->user);
        store_free(store->parent);
        return;
    }
    store->driver->close(store->self);
    arena_free(store->arena);
}

void store_free(Store *store) {
    if (store)
        g_atomic_rc_box_release_full(store, store_clear);
}

const char *store_resolve(const Store *store, Arena *arena, const char *location) {
    return path_maps_apply(&store->maps, arena, location);
}

const Fence *store_fence(const Store *store) {
    return store->fence;
}

static MUST_USE Status admit(const Store *store, Arena *arena, const char *resolved, const char **path,
                             Error *err) {
    TRY(fence_admit(store->fence, arena, resolved, path, err));
    return store->guard ? store->guard(store->user, resolved, *path, err) : SINTER_OK;
}

// Every location goes through this or the next on its way to the driver.
static MUST_USE Status reach_file(const Store *store, Arena *arena, const char *location, const char **out,
                                  Error *err) {
    const char *path;
    *out = store_resolve(store, arena, location);
    if (!store->fence)
        return SINTER_OK;
    g_autoptr(Arena) scratch = arena_new();
    return admit(store, scratch, *out, &path, err);
}

static MUST_USE Status reach_folder(const Store *store, Arena *arena, const char *folder, const char **out,
                                    Error *err) {
    const char *path;
    *out = store_resolve(store, arena, folder);
    return store->fence ? admit(store, arena, location_join(arena, *out, ""), &path, err) : SINTER_OK;
}

Status store_check_fence(const Store *store, const char *location, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const char *resolved;
    return reach_folder(store, scratch, location, &resolved, err);
}

size_t store_concurrency(Store *store, const char *location) {
    if (!store->driver->concurrency)
        return 1;
    g_autoptr(Arena) scratch = arena_new();
    return store->driver->concurrency(store->self, store_resolve(store, scratch, location));
}

Status store_read(Store *store, ReadRequest *requests, size_t count, Error *err) {
    if (store->maps.count == 0 && !store->fence)
        return store->driver->read(store->self, requests, count, err);
    g_autoptr(Arena) scratch = arena_new();
    ReadRequest *mapped = ARENA_NEW(scratch, ReadRequest, count);
    for (size_t i = 0; i < count; i++) {
        mapped[i] = requests[i];
        TRY(reach_file(store, scratch, requests[i].location, &mapped[i].location, err));
    }
    TRY(store->driver->read(store->self, mapped, count, err));
    for (size_t i = 0; i < count; i++)
        requests[i].file_size_bytes = mapped[i].file_size_bytes;
    return SINTER_OK;
}

Status store_read_whole(Store *store, const char *location, Buffer *into, Error *err) {
    ReadRequest request = {.location = location, .kind = READ_WHOLE, .into = into};
    return store_read(store, &request, 1, err);
}

Status store_begin_upload(Store *store, const char *location, Upload **out, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    TRY(reach_file(store, scratch, location, &location, err));
    return store->driver->begin_upload(store->self, location, out, err);
}

Status upload_append(Upload *upload, const Str *parts, size_t count, Error *err) {
    if (upload->counted_in) {
        Traffic traffic = {0};
        for (size_t i = 0; i < count; i++)
            traffic.written_bytes += (int64_t)parts[i].size;
        context_count_traffic(upload->counted_in, traffic);
    }
    return upload->driver->append(upload, parts, count, err);
}

Status upload_finish(Upload *upload, Error *err) {
    return upload->driver->finish(upload, err);
}

void upload_free(Upload *upload) {
    if (upload)
        upload->driver->close(upload);
}

Status store_flush(Store *store, Error *err) {
    return store->driver->flush(store->self, err);
}

Status store_write(Store *store, const char *location, Str bytes, Error *err) {
    g_autoptr(Upload) upload = NULL;
    TRY(store_begin_upload(store, location, &upload, err));
    TRY(upload_append(upload, &bytes, 1, err));
    return upload_finish(upload, err);
}

Status store_put(Store *store, const char *location, Str bytes, PutMode mode, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    TRY(reach_file(store, scratch, location, &location, err));
    return store->driver->put(store->self, location, bytes, mode, err);
}

Status store_check_exclusive(Store *store, const char *folder, Error *err) {
    if (!store->driver->check_exclusive)
        return SINTER_OK;
    g_autoptr(Arena) scratch = arena_new();
    TRY(reach_folder(store, scratch, folder, &folder, err));
    return store->driver->check_exclusive(store->self, folder, err);
}

Status store_list(Store *store, Arena *arena, const char *folder, StoreNames *out, Error *err) {
    TRY(reach_folder(store, arena, folder, &folder, err));
    return store->driver->list(store->self, arena, folder, out, err);
}

// Gives back the caller's spelling of the folder.
typedef struct {
    StoreVisitor visit;
    void *user;
    GString *location;
    size_t spelled_length, resolved_length;
} MappedWalk;

static Status visit_mapped(void *user, const StoreFile *file, Error *err) {
    const MappedWalk *walk = user;
    g_string_truncate(walk->location, walk->spelled_length);
    g_string_append(walk->location, file->location + walk->resolved_length);
    return walk->visit(walk->user, &(StoreFile){walk->location->str, file->size_bytes, file->modified_ms},
                       err);
}

// Passes over what lies in a hole of the fence.
typedef struct {
    const Store *store;
    StoreVisitor visit;
    void *user;
    Arena *scratch;
} FencedWalk;

static Status visit_fenced(void *user, const StoreFile *file, Error *err) {
    const FencedWalk *walk = user;
    const char *path;
    arena_reset(walk->scratch);
    if (fence_admit(walk->store->fence, walk->scratch, file->location, &path, err) != SINTER_OK)
        return SINTER_OK;
    return walk->visit(walk->user, file, err);
}

static MUST_USE Status walk_resolved(Store *store, const char *folder, StoreVisitor visit, void *user,
                                     Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const char *path = NULL;
    if (store->fence)
        TRY(admit(store, scratch, folder, &path, err));
    if (path && fence_has_hole_in(store->fence, path))
        return store->driver->walk(store->self, folder, visit_fenced,
                                   &(FencedWalk){store, visit, user, arena_child(scratch)}, err);
    return store->driver->walk(store->self, folder, visit, user, err);
}

Status store_walk(Store *store, const char *folder, StoreVisitor visit, void *user, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const char *spelled = location_join(scratch, folder, ""),
               *resolved = store_resolve(store, scratch, spelled);
    if (resolved == spelled)
        return walk_resolved(store, spelled, visit, user, err);
    g_autoptr(GString) location = g_string_new(spelled);
    MappedWalk walk = {visit, user, location, strlen(spelled), strlen(resolved)};
    return walk_resolved(store, resolved, visit_mapped, &walk, err);
}

Status store_stat(Store *store, StoreFile *files, size_t count, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    StoreFile *mapped = ARENA_NEW(scratch, StoreFile, count);
    for (size_t i = 0; i < count; i++)
        TRY(reach_file(store, scratch, files[i].location, &mapped[i].location, err));
    TRY(store->driver->stat(store->self, mapped, count, err));
    for (size_t i = 0; i < count; i++)
        files[i] = (StoreFile){files[i].location, mapped[i].size_bytes, mapped[i].modified_ms};
    return SINTER_OK;
}

Status store_delete(Store *store, const char *const *locations, size_t count, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const char **mapped = ARENA_NEW(scratch, const char *, count);
    Status refusal = SINTER_OK;
    Error later;
    size_t admitted = 0;
    for (size_t i = 0; i < count; i++) {
        Status status = reach_file(store, scratch, locations[i], &mapped[admitted], refusal ? &later : err);
        admitted += status == SINTER_OK;
        refusal = refusal ?: status;
    }
    Status status = store->driver->delete_files(store->self, mapped, admitted, refusal ? &later : err);
    return refusal ?: status;
}
