#include "store/spill_store.h"

#include "base/spill.h"
#include "store/driver.h"

typedef struct {
    int64_t offset_bytes, size_bytes;
} Place;

typedef struct {
    Upload upload;
    Spill *spill;
    Place *open; // of the upload
    GMutex lock;
    GHashTable *places; // by location
} SpillStore;

static MUST_USE Status read_one(SpillStore *store, ReadRequest *request, Error *err) {
    g_mutex_lock(&store->lock);
    const Place *place = g_hash_table_lookup(store->places, request->location);
    g_mutex_unlock(&store->lock);
    g_assert(place);
    int64_t offset = request->offset_bytes, length = request->length_bytes;
    if (request->kind != READ_RANGE) {
        bool whole = request->kind == READ_WHOLE || place->size_bytes <= request->whole_limit_bytes;
        length = whole ? place->size_bytes : MIN(length, place->size_bytes);
        offset = place->size_bytes - length;
        request->file_size_bytes = place->size_bytes;
    }
    REQUIRE(offset + length <= place->size_bytes, "%s has been damaged", request->location);
    TRY(buffer_reset(request->into, (size_t)length, err));
    return spill_read(store->spill, place->offset_bytes + offset, (size_t)length, request->into->data, err);
}

static Status read_all(void *self, ReadRequest *requests, size_t count, Error *err) {
    for (size_t i = 0; i < count; i++)
        TRY(read_one(self, &requests[i], err));
    return SINTER_OK;
}

static Status append(Upload *self, const Str *parts, size_t count, Error *err) {
    for (size_t i = 0; i < count; i++)
        TRY(spill_append(((SpillStore *)self)->spill, parts[i], err));
    return SINTER_OK;
}

static Status finish(Upload *self, G_GNUC_UNUSED Error *err) {
    SpillStore *store = (SpillStore *)self;
    store->open->size_bytes = spill_size_bytes(store->spill) - store->open->offset_bytes;
    return SINTER_OK;
}

static void close_upload(Upload *self) {
    ((SpillStore *)self)->open = NULL;
}

static Status begin_upload(void *self, const char *location, Upload **out, G_GNUC_UNUSED Error *err) {
    SpillStore *store = self;
    g_assert(!store->open);
    store->open = g_memdup2(&(Place){spill_size_bytes(store->spill)}, sizeof(Place));
    g_mutex_lock(&store->lock);
    g_hash_table_insert(store->places, g_strdup(location), store->open);
    g_mutex_unlock(&store->lock);
    *out = &store->upload;
    return SINTER_OK;
}

static void close_store(void *self) {
    SpillStore *store = self;
    g_hash_table_unref(store->places);
    g_mutex_clear(&store->lock);
    spill_free(store->spill);
    g_free(store);
}

Status spill_store_new(Context *context, Store **out, Error *err) {
    static const UploadDriver upload_driver = {append, finish, close_upload};
    static const StoreDriver driver = {.read = read_all, .begin_upload = begin_upload, .close = close_store};
    Spill *spill = NULL;
    TRY(spill_new(context, &spill, err));
    SpillStore *store = g_new(SpillStore, 1);
    *store = (SpillStore){
        {&upload_driver}, spill, .places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_mutex_init(&store->lock);
    *out = store_new(&driver, store);
    return SINTER_OK;
}
