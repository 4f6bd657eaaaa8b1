#include "store/local.h"

#include "store/location.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CREATE_ATTEMPTS = 8, MAX_GUESSED_BYTES = 256 * 1024 };

Status local_path_of(const char *location, const char **out, Error *err) {
    *out = location_local_path(location);
    if (*out)
        return SINTER_OK;
    return FAIL(err, SINTER_UNSUPPORTED,
                "cannot reach %s: %.*s storage is not supported. If the table is copied or mounted on this "
                "machine, say where with --map-path OLD=NEW",
                location, (int)strcspn(location, ":"), location);
}

Status local_failure(const char *verb, const char *path, int code, Error *err) {
    Status status = code == ENOENT ? SINTER_NOT_FOUND : code == EEXIST ? SINTER_EXISTS : SINTER_IO;
    return FAIL(err, status, "cannot %s %s: %s", verb, path, g_strerror(code));
}

static MUST_USE Status read_exactly(int descriptor, const char *path, int64_t offset_bytes,
                                    int64_t length_bytes, Buffer *into, Error *err) {
    REQUIRE(offset_bytes >= 0 && length_bytes >= 0 && length_bytes <= INT64_MAX - offset_bytes,
            "%s has no range of %" PRId64 " bytes at %" PRId64, path, length_bytes, offset_bytes);
    TRY(buffer_reset(into, (size_t)length_bytes, err), "reading %s", path);
    for (size_t done = 0; done < into->size;) {
        ssize_t count = pread(descriptor, into->data + done, into->size - done, offset_bytes + (off_t)done);
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            return local_failure("read", path, errno, err);
        REQUIRE(count > 0, "%s is truncated: it ends before byte %" PRId64, path,
                offset_bytes + length_bytes);
        done += (size_t)count;
    }
    return SINTER_OK;
}

// Asking for a byte more than expected shows the size without a system call of its own, which is a good part
// of what a small file costs. If the hint is wrong, or anything fails, the caller starts again.
static bool read_as_expected(int descriptor, ReadRequest *request) {
    int64_t size_bytes = request->expected_size_bytes;
    Error ignored;
    if (size_bytes <= 0 || size_bytes > MAX_GUESSED_BYTES ||
        (request->kind != READ_WHOLE && size_bytes > request->whole_limit_bytes) ||
        buffer_reset(request->into, (size_t)size_bytes, &ignored) != SINTER_OK)
        return false;
    request->file_size_bytes = size_bytes;
    return pread(descriptor, request->into->data, (size_t)size_bytes + 1, 0) == size_bytes; // into the slack
}

static MUST_USE Status read_open_file(int descriptor, const char *path, ReadRequest *request, Error *err) {
    if (request->kind == READ_RANGE)
        return read_exactly(descriptor, path, request->offset_bytes, request->length_bytes, request->into,
                            err);
    if (read_as_expected(descriptor, request))
        return SINTER_OK;
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return local_failure("read", path, errno, err);
    if (!S_ISREG(status.st_mode))
        return FAIL(err, SINTER_IO, "cannot read %s: it is not a regular file", path);
    int64_t size_bytes = request->file_size_bytes = status.st_size;
    bool whole = request->kind == READ_WHOLE || size_bytes <= request->whole_limit_bytes;
    int64_t length_bytes = whole ? size_bytes : MIN(size_bytes, request->length_bytes);
    return read_exactly(descriptor, path, size_bytes - length_bytes, length_bytes, request->into, err);
}

static Status local_read(G_GNUC_UNUSED void *self, ReadRequest *requests, size_t count, Error *err) {
    for (size_t i = 0; i < count; i++) {
        const char *path;
        TRY(local_path_of(requests[i].location, &path, err));
        // Without O_NONBLOCK, a named pipe in a file's place would hang the run.
        int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (descriptor < 0)
            return local_failure("read", path, errno, err);
        Status status = read_open_file(descriptor, path, &requests[i], err);
        close(descriptor);
        TRY(status);
    }
    return SINTER_OK;
}

static void mark_parent_dirty(LocalStore *store, const char *path) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    g_hash_table_add(store->dirty_folders, g_path_get_dirname(path));
}

// Returns an errno, or 0.
static int make_parents(LocalStore *store, const char *path) {
    g_autofree char *folder = g_strdup(path);
    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(folder, 0777) == 0) {
            mark_parent_dirty(store, folder);
            g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
            g_hash_table_add(store->made_folders, g_strdup(folder));
        } else if (errno != EEXIST) {
            return errno;
        }
        *slash = '/';
    }
    return 0;
}

Status local_create(LocalStore *store, const char *path, int *descriptor, Error *err) {
    int code = ENOENT;
    // A run that is cleaning up may remove an empty folder between our making it and using it.
    for (int attempt = 0; attempt < CREATE_ATTEMPTS && code == ENOENT && path[0]; attempt++) {
        code = attempt ? make_parents(store, path) : 0;
        if (code)
            continue;
        *descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (*descriptor >= 0) {
            mark_parent_dirty(store, path);
            return SINTER_OK;
        }
        code = errno;
    }
    return local_failure("create", path, code, err);
}

int local_remove(LocalStore *store, const char *path) {
    if (unlink(path) != 0 && errno != ENOENT && errno != ENOTDIR)
        return errno;
    g_autofree char *folder = g_strdup(path);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        if (!g_hash_table_contains(store->made_folders, folder) || rmdir(folder) != 0)
            break;
        g_hash_table_remove(store->made_folders, folder);
    }
    return 0;
}

static MUST_USE Status write_durably(LocalStore *store, const char *path, const char *shown_path, Str bytes,
                                     Error *err) {
    int descriptor = -1;
    TRY(local_create(store, path, &descriptor, err));
    Status status = local_write(descriptor, shown_path, &bytes, 1, err);
    if (status == SINTER_OK && fsync(descriptor) != 0)
        status = local_failure("write", shown_path, errno, err);
    close(descriptor);
    return status;
}

// Returns an errno, or 0.
static int move_into_place(const char *temporary, const char *path, PutMode mode) {
    if (mode != PUT_EXCLUSIVE)
        return rename(temporary, path) == 0 ? 0 : errno;
    if (renameat2(AT_FDCWD, temporary, AT_FDCWD, path, RENAME_NOREPLACE) == 0)
        return 0;
    // NFS has no exclusive rename, but its links are exclusive.
    if ((errno != EINVAL && errno != ENOSYS) || link(temporary, path) != 0)
        return errno;
    unlink(temporary);
    return 0;
}

static MUST_USE Status publish(const char *temporary, const char *path, PutMode mode, Error *err) {
    int code = move_into_place(temporary, path, mode);
    if (code && code != EIO && code != ETIMEDOUT)
        return local_failure("create", path, code, err);
    g_autofree char *folder = g_path_get_dirname(path);
    if (!code && mode != PUT_REPLACE)
        code = local_sync_folder(folder);
    if (code)
        return FAIL(err, SINTER_COMMIT_UNKNOWN, "cannot make sure of %s: %s", path, g_strerror(code));
    return SINTER_OK;
}

static Status local_put(void *self, const char *location, Str bytes, PutMode mode, Error *err) {
    const char *path;
    TRY(local_path_of(location, &path, err));
    g_autofree char *folder = g_path_get_dirname(path), *uuid = g_uuid_string_random();
    g_autofree char *temporary = g_strdup_printf("%s/.sinter-%s.tmp", folder, uuid);
    Status status = write_durably(self, temporary, path, bytes, err);
    if (status == SINTER_OK)
        status = publish(temporary, path, mode, err);
    if (status != SINTER_OK)
        local_remove(self, temporary);
    return status;
}

static Status local_list(G_GNUC_UNUSED void *self, Arena *arena, const char *folder, StoreNames *out,
                         Error *err) {
    const char *path;
    TRY(local_path_of(folder, &path, err));
    DIR *listing = opendir(path);
    if (!listing)
        return errno == ENOENT || errno == ENOTDIR ? SINTER_OK : local_failure("list", path, errno, err);
    const struct dirent *entry;
    for (errno = 0; (entry = readdir(listing)); errno = 0)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            VEC_PUSH(arena, out, arena_strdup(arena, entry->d_name));
    int code = errno;
    closedir(listing);
    return code ? local_failure("list", path, code, err) : SINTER_OK;
}

static MUST_USE Status delete_one(LocalStore *store, const char *location, Error *err) {
    const char *path;
    TRY(local_path_of(location, &path, err));
    int code = local_remove(store, path);
    if (code)
        return local_failure("delete", path, code, err);
    // Hadoop keeps a hidden checksum beside each file that it writes, which nothing else would remove.
    const char *name = location_name(path);
    g_autofree char *checksum = g_strdup_printf("%.*s.%s.crc", (int)(name - path), path, name);
    unlink(checksum);
    return SINTER_OK;
}

static Status local_delete(void *self, const char *const *locations, size_t count, Error *err) {
    Status first = SINTER_OK;
    Error later;
    for (size_t i = 0; i < count; i++) {
        Status status = delete_one(self, locations[i], first == SINTER_OK ? err : &later);
        if (first == SINTER_OK)
            first = status;
    }
    return first;
}

static void local_close(void *self) {
    LocalStore *store = self;
    if (store->syncers)
        thread_pool_free(store->syncers);
    g_hash_table_unref(store->dirty_folders);
    g_hash_table_unref(store->made_folders);
    g_mutex_clear(&store->flush_lock);
    g_mutex_clear(&store->lock);
    g_cond_clear(&store->synced);
    g_free(store->sync_failure);
    g_free(store);
}

static const StoreDriver LOCAL_DRIVER = {
    .read = local_read,
    .begin_upload = local_begin_upload,
    .flush = local_flush,
    .put = local_put,
    .list = local_list,
    .walk = local_walk,
    .stat = local_stat,
    .delete_files = local_delete,
    .close = local_close,
};

Store *store_new_local(void) {
    LocalStore *store = g_new0(LocalStore, 1);
    g_mutex_init(&store->flush_lock);
    g_mutex_init(&store->lock);
    g_cond_init(&store->synced);
    store->dirty_folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    store->made_folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return store_new(&LOCAL_DRIVER, store);
}
