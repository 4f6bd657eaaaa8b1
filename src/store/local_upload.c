// A large file goes straight to the disk: it must be synced anyway, and filling the page cache first takes
// longer than writing does, and evicts what queries use. Background threads sync finished files, and only a
// flush waits for them.
#include "store/local.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    SYNC_THREADS = 8,
    MAX_PENDING_SYNCS = 64,
    BLOCK_BYTES = 4096,
    STAGE_BYTES = 2 * 1024 * 1024,
    SYNC_STEP_BYTES = 2 * STAGE_BYTES,
    PARTS_PER_WRITE = 256,
};

typedef struct {
    Upload base;
    LocalStore *store; // NULL if the descriptor is the caller's
    char *path;
    int descriptor; // -1 once finished
    uint8_t *stage; // what is not yet written; NULL until the file is known to be large
    size_t staged_bytes;
    int64_t size_bytes, synced_bytes;
} LocalUpload;

typedef struct {
    char *path;
    int descriptor; // -1 for a folder
} SyncJob;

Status local_write(int descriptor, const char *path, const Str *parts, size_t count, Error *err) {
    size_t done_bytes = 0; // from the start of parts[0]
    for (;;) {
        for (; count && done_bytes >= parts->size; parts++, count--)
            done_bytes -= parts->size;
        if (count == 0)
            return SINTER_OK;
        struct iovec pieces[PARTS_PER_WRITE];
        pieces[0] = (struct iovec){(void *)(parts->data + done_bytes), parts->size - done_bytes};
        size_t piece_count = MIN(count, PARTS_PER_WRITE);
        for (size_t i = 1; i < piece_count; i++)
            pieces[i] = (struct iovec){(void *)parts[i].data, parts[i].size};
        ssize_t written = writev(descriptor, pieces, (int)piece_count);
        if (written > 0)
            done_bytes += (size_t)written;
        else if (written == 0 || errno != EINTR)
            return local_failure("write", path, written ? errno : EIO, err);
    }
}

int local_sync_folder(const char *path) {
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return errno == ENOENT ? 0 : errno; // removed with its last file
    // Some network file systems cannot sync a folder, and have no need to.
    int code = fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP ? 0 : errno;
    close(descriptor);
    return code;
}

static int sync_and_close(int descriptor) {
    int code = fsync(descriptor) == 0 ? 0 : errno;
    return close(descriptor) != 0 && !code && errno != EINTR ? errno : code;
}

static void run_sync(void *data, void *self) {
    g_autofree SyncJob *job = data;
    g_autofree char *path = job->path;
    LocalStore *store = self;
    int code = job->descriptor < 0 ? local_sync_folder(path) : sync_and_close(job->descriptor);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    if (code && !store->sync_failure) {
        store->sync_failure = g_new0(Error, 1);
        error_set(store->sync_failure, "cannot write %s to disk: %s", path, g_strerror(code));
    }
    store->pending_syncs--;
    g_cond_broadcast(&store->synced);
}

static void queue_sync(LocalStore *store, const char *path, int descriptor) {
    SyncJob *job = g_new(SyncJob, 1);
    *job = (SyncJob){g_strdup(path), descriptor};
    g_mutex_lock(&store->lock);
    while (store->pending_syncs >= MAX_PENDING_SYNCS)
        g_cond_wait(&store->synced, &store->lock);
    if (!store->syncers)
        store->syncers = thread_pool_new(run_sync, store, SYNC_THREADS);
    store->pending_syncs++;
    g_mutex_unlock(&store->lock);
    thread_pool_push(store->syncers, job);
}

static GHashTable *take_dirty_folders(LocalStore *store) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    GHashTable *folders = store->dirty_folders;
    store->dirty_folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return folders;
}

Status local_flush(void *self, Error *err) {
    LocalStore *store = self;
    g_autoptr(GMutexLocker) only_flush = g_mutex_locker_new(&store->flush_lock);
    g_autoptr(GHashTable) folders = take_dirty_folders(store);
    GHashTableIter each;
    g_hash_table_iter_init(&each, folders);
    for (void *path; g_hash_table_iter_next(&each, &path, NULL);)
        queue_sync(store, path, -1);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    while (store->pending_syncs)
        g_cond_wait(&store->synced, &store->lock);
    return store->sync_failure ? FAIL(err, SINTER_IO, "%s", store->sync_failure->message) : SINTER_OK;
}

static void bypass_cache(int descriptor, bool bypass) {
    // A file system that cannot refuses, and goes on using its cache.
    (void)fcntl(descriptor, F_SETFL, bypass ? O_DIRECT : 0);
}

static MUST_USE Status write_stage(LocalUpload *upload, Error *err) {
    Str rest = {upload->stage, upload->staged_bytes};
    upload->staged_bytes = 0;
    ssize_t written = rest.size == STAGE_BYTES ? write(upload->descriptor, rest.data, rest.size) : 0;
    if (written == STAGE_BYTES)
        return SINTER_OK;
    // The end of the file, a demand for other alignment, or a failure that the ordinary way will meet again.
    if (written < 0 && errno != EINVAL && errno != EINTR)
        return local_failure("write", upload->path, errno, err);
    bypass_cache(upload->descriptor, false);
    rest = (Str){rest.data + MAX(written, 0), rest.size - (size_t)MAX(written, 0)};
    return local_write(upload->descriptor, upload->path, &rest, 1, err);
}

// The device has a cache of its own. Emptying it as the file grows leaves little for the last sync to wait
// for.
static void sync_early(LocalUpload *upload) {
    if (!upload->store || upload->size_bytes - upload->synced_bytes < SYNC_STEP_BYTES)
        return;
    g_mutex_lock(&upload->store->lock);
    bool is_idle = upload->store->pending_syncs == 0;
    g_mutex_unlock(&upload->store->lock);
    int descriptor = is_idle ? fcntl(upload->descriptor, F_DUPFD_CLOEXEC, 0) : -1;
    if (descriptor >= 0) {
        queue_sync(upload->store, upload->path, descriptor);
        upload->synced_bytes = upload->size_bytes;
    }
}

// Direct writes start at whole blocks, so what comes before the first is written in the ordinary way.
static MUST_USE Status stage(LocalUpload *upload, Str part, Error *err) {
    while (part.size) {
        bool is_aligned = (upload->size_bytes - (int64_t)upload->staged_bytes) % BLOCK_BYTES == 0;
        size_t room = is_aligned ? STAGE_BYTES - upload->staged_bytes
                                 : (size_t)(BLOCK_BYTES - upload->size_bytes % BLOCK_BYTES);
        Str piece = {part.data, MIN(part.size, room)};
        part = (Str){part.data + piece.size, part.size - piece.size};
        upload->size_bytes += (int64_t)piece.size;
        if (!is_aligned) {
            TRY(local_write(upload->descriptor, upload->path, &piece, 1, err));
            continue;
        }
        memcpy(upload->stage + upload->staged_bytes, piece.data, piece.size);
        upload->staged_bytes += piece.size;
        if (upload->staged_bytes == STAGE_BYTES) {
            bypass_cache(upload->descriptor, true);
            TRY(write_stage(upload, err));
        }
    }
    return SINTER_OK;
}

static Status append(Upload *self, const Str *parts, size_t count, Error *err) {
    LocalUpload *upload = (LocalUpload *)self;
    int64_t size_bytes = upload->size_bytes;
    for (size_t i = 0; i < count; i++)
        size_bytes += (int64_t)parts[i].size;
    if (upload->store && !upload->stage && size_bytes >= STAGE_BYTES / 2)
        upload->stage = aligned_alloc(BLOCK_BYTES, STAGE_BYTES);
    if (!upload->stage) {
        upload->size_bytes = size_bytes;
        return local_write(upload->descriptor, upload->path, parts, count, err);
    }
    for (size_t i = 0; i < count; i++)
        TRY(stage(upload, parts[i], err));
    sync_early(upload);
    return SINTER_OK;
}

static Status finish(Upload *self, Error *err) {
    LocalUpload *upload = (LocalUpload *)self;
    if (upload->staged_bytes)
        TRY(write_stage(upload, err));
    if (upload->store)
        queue_sync(upload->store, upload->path, upload->descriptor);
    upload->descriptor = -1;
    return SINTER_OK;
}

static void close_upload(Upload *self) {
    LocalUpload *upload = (LocalUpload *)self;
    if (upload->store && upload->descriptor >= 0) {
        close(upload->descriptor);
        local_remove(upload->store, upload->path);
    }
    free(upload->stage);
    g_free(upload->path);
    g_free(upload);
}

static const UploadDriver UPLOAD_DRIVER = {.append = append, .finish = finish, .close = close_upload};

static Upload *upload_new(LocalStore *store, const char *path, int descriptor) {
    LocalUpload *upload = g_new(LocalUpload, 1);
    *upload = (LocalUpload){{&UPLOAD_DRIVER}, store, g_strdup(path), descriptor};
    return &upload->base;
}

Status local_begin_upload(void *self, const char *location, Upload **out, Error *err) {
    const char *path;
    int descriptor = -1;
    TRY(local_path_of(location, &path, err));
    TRY(local_create(self, path, &descriptor, err));
    *out = upload_new(self, path, descriptor);
    return SINTER_OK;
}

Upload *upload_to_descriptor(int descriptor, const char *name) {
    return upload_new(NULL, name, descriptor);
}
