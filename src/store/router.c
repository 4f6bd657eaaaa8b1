// Local files go to the local driver, paced and counted here. Each bucket gets a store of its own when it is
// first named, which paces and counts in its HTTP client.
#include "store/driver.h"
#include "store/object/bucket.h"

typedef struct {
    const char *prefix;
    Remote remote;
} Way;

typedef struct {
    Remote remote;
    VEC(Way) ways; // one for each entrance
    Store *local;
    GMutex lock; // guards the rest
    Arena *arena;
    GHashTable *buckets; // by way, scheme, endpoint and authority
} Router;

static const char *after_s3(const char *text) {
    bool is_s3 =
        g_str_has_prefix(text, "s3:") || g_str_has_prefix(text, "s3a:") || g_str_has_prefix(text, "s3n:");
    return is_s3 ? strchr(text, ':') : NULL;
}

int entrance_match(const char *prefix, const char *location) {
    if (after_s3(prefix) && after_s3(location))
        return g_str_has_prefix(after_s3(location), after_s3(prefix))
                   ? (int)(strlen("s3") + strlen(after_s3(prefix)))
                   : -1;
    return g_str_has_prefix(location, prefix) ? (int)strlen(prefix) : -1;
}

static Remote *remote_for(Router *router, const char *location) {
    Remote *remote = &router->remote;
    int longest = 0;
    for (size_t i = 0; i < router->ways.count; i++) {
        int length = entrance_match(router->ways.items[i].prefix, location);
        if (length >= longest) {
            remote = &router->ways.items[i].remote;
            longest = length;
        }
    }
    return remote;
}

static MUST_USE Status route(Router *router, const char *location, Store **out, Error *err) {
    ObjectName name;
    *out = router->local; // which refuses unknown schemes by name
    if (!location_split(location, &name))
        return SINTER_OK;
    if (location_holds_secret(location))
        return FAIL(err, SINTER_INVALID,
                    "a location cannot have a key or a token in it. Give those as properties, such as "
                    "s3.secret-access-key or adls.sas-token");
    Remote *remote = remote_for(router, location);
    g_autofree char *root = g_strdup_printf("%p %s://%.*s/%.*s", (void *)remote, name.scheme,
                                            STR_ARG(name.endpoint), STR_ARG(name.authority));
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&router->lock);
    *out = g_hash_table_lookup(router->buckets, root);
    if (*out)
        return SINTER_OK;
    TRY(bucket_open(remote, name, out, err), "cannot reach %s", location);
    g_hash_table_insert(router->buckets, g_steal_pointer(&root), *out);
    return SINTER_OK;
}

// Counts requests to local files, and waits until the limit on their rate allows them.
static void book(Router *router, const Store *store, size_t count) {
    if (store != router->local)
        return;
    Context *context = router->remote.context;
    int64_t wait_us = 0;
    for (size_t i = 0; i < count; i++)
        wait_us = context_book_request_us(context);
    if (wait_us >= 1000) // a shorter wait is not forgiven: the next turns are later by as much
        context_sleep_ms(context, wait_us / 1000);
    context_count_traffic(context, (Traffic){.requests = (int64_t)count});
}

static MUST_USE Status route_one(Router *router, const char *location, Store **out, Error *err) {
    TRY(route(router, location, out, err));
    book(router, *out, 1);
    return SINTER_OK;
}

// An array of items whose first member is a location.
typedef struct {
    void *items;
    size_t count, item_bytes;
    Status (*run)(Router *router, Store *store, void *items, size_t count, Error *err);
    bool only_looks; // its items are filled in, and it may stop at a failure
} Batch;

static void *item_at(const Batch *batch, size_t index) {
    return (char *)batch->items + index * batch->item_bytes;
}

static const char *location_at(const Batch *batch, size_t index) {
    return *(const char **)item_at(batch, index);
}

static bool is_all_local(const Batch *batch) {
    for (size_t i = 0; i < batch->count; i++)
        if (!location_local_path(location_at(batch, i)))
            return false;
    return true;
}

// Runs the items from `first` on that share its store, and strikes them from `stores`.
static MUST_USE Status run_share(Router *router, const Batch *batch, Store **stores, size_t first,
                                 Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    Store *store = stores[first];
    VEC(size_t) places = {0};
    for (size_t i = first; i < batch->count; i++)
        if (stores[i] == store) {
            VEC_PUSH(scratch, &places, i);
            stores[i] = NULL;
        }
    Batch share = {arena_alloc(scratch, places.count, batch->item_bytes), places.count, batch->item_bytes};
    for (size_t i = 0; i < places.count; i++)
        memcpy(item_at(&share, i), item_at(batch, places.items[i]), batch->item_bytes);
    book(router, store, share.count);
    TRY(batch->run(router, store, share.items, share.count, err));
    for (size_t i = 0; i < places.count && batch->only_looks; i++)
        memcpy(item_at(batch, places.items[i]), item_at(&share, i), batch->item_bytes);
    return SINTER_OK;
}

static MUST_USE Status run_batch(Router *router, Batch batch, Error *err) {
    if (is_all_local(&batch)) {
        book(router, router->local, batch.count);
        return batch.run(router, router->local, batch.items, batch.count, err);
    }
    g_autofree Store **stores = g_new(Store *, batch.count);
    Status first = SINTER_OK;
    Error later;
    for (size_t i = 0; i < batch.count; i++) {
        Status status = route(router, location_at(&batch, i), &stores[i], first ? &later : err);
        first = first ? first : status;
    }
    for (size_t i = 0; i < batch.count && !(first && batch.only_looks); i++) {
        Status status = stores[i] ? run_share(router, &batch, stores, i, first ? &later : err) : SINTER_OK;
        first = first ? first : status;
    }
    return first;
}

static Status run_reads(Router *router, Store *store, void *items, size_t count, Error *err) {
    ReadRequest *requests = items;
    TRY(store_read(store, requests, count, err));
    Traffic traffic = {0};
    for (size_t i = 0; i < count && store == router->local; i++)
        traffic.read_bytes += (int64_t)requests[i].into->size;
    context_count_traffic(router->remote.context, traffic);
    return SINTER_OK;
}

static Status run_stats(G_GNUC_UNUSED Router *router, Store *store, void *items, size_t count, Error *err) {
    return store_stat(store, items, count, err);
}

static Status run_deletes(G_GNUC_UNUSED Router *router, Store *store, void *items, size_t count, Error *err) {
    return store_delete(store, items, count, err);
}

static Status router_read(void *self, ReadRequest *requests, size_t count, Error *err) {
    return run_batch(self, (Batch){requests, count, sizeof *requests, run_reads, true}, err);
}

static Status router_stat(void *self, StoreFile *files, size_t count, Error *err) {
    return run_batch(self, (Batch){files, count, sizeof *files, run_stats, true}, err);
}

static Status router_delete(void *self, const char *const *locations, size_t count, Error *err) {
    return run_batch(self, (Batch){(void *)locations, count, sizeof *locations, run_deletes}, err);
}

static Status router_begin_upload(void *self, const char *location, Upload **out, Error *err) {
    Router *router = self;
    Store *store;
    TRY(route_one(router, location, &store, err));
    TRY(store_begin_upload(store, location, out, err));
    (*out)->counted_in = store == router->local ? router->remote.context : NULL;
    return SINTER_OK;
}

// An object is durable as soon as it can be read.
static Status router_flush(void *self, Error *err) {
    return store_flush(((Router *)self)->local, err);
}

static Status router_put(void *self, const char *location, Str bytes, PutMode mode, Error *err) {
    Router *router = self;
    Store *store;
    TRY(route_one(router, location, &store, err));
    if (store == router->local)
        context_count_traffic(router->remote.context, (Traffic){.written_bytes = (int64_t)bytes.size});
    return store_put(store, location, bytes, mode, err);
}

static Status router_check_exclusive(void *self, const char *folder, Error *err) {
    Store *store;
    TRY(route(self, folder, &store, err));
    return store_check_exclusive(store, folder, err);
}

static Status router_list(void *self, Arena *arena, const char *folder, StoreNames *out, Error *err) {
    Store *store;
    TRY(route_one(self, folder, &store, err));
    return store_list(store, arena, folder, out, err);
}

static Status router_walk(void *self, const char *folder, StoreVisitor visit, void *user, Error *err) {
    Store *store;
    TRY(route_one(self, folder, &store, err));
    return store_walk(store, folder, visit, user, err);
}

static size_t router_concurrency(G_GNUC_UNUSED void *self, const char *location) {
    return location_split(location, &(ObjectName){0}) ? HTTP_MAX_IN_FLIGHT : 1;
}

static void router_close(void *self) {
    Router *router = self;
    g_hash_table_unref(router->buckets);
    store_free(router->local);
    arena_free(router->arena);
    g_mutex_clear(&router->lock);
    g_free(router);
}

Store *router_new(Context *context, const StoreOptions *options, Entrances entrances) {
    static const StoreDriver DRIVER = {
        .read = router_read,
        .begin_upload = router_begin_upload,
        .flush = router_flush,
        .put = router_put,
        .list = router_list,
        .walk = router_walk,
        .stat = router_stat,
        .delete_files = router_delete,
        .close = router_close,
        .concurrency = router_concurrency,
        .check_exclusive = router_check_exclusive,
    };
    Router *router = g_new0(Router, 1);
    g_mutex_init(&router->lock);
    router->arena = arena_new();
    router->local = store_new_local();
    router->buckets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)store_free);
    router->remote.context = context;
    router->remote.access = options->access;
    router->remote.properties = properties_merge(router->arena, options->properties, (Properties){0});
    for (size_t i = 0; i < entrances.count; i++) {
        const Entrance *each = &entrances.items[i];
        Properties properties = properties_merge(router->arena, each->properties, (Properties){0});
        VEC_PUSH(router->arena, &router->ways,
                 (Way){arena_strdup(router->arena, each->prefix), {context, properties, each->access}});
    }
    return store_new(&DRIVER, router);
}
