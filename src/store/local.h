// store/local.h: what the files of the local driver share. Private to src/store; any thread may call.
#pragma once
#include "store/driver.h"

typedef struct {
    GMutex flush_lock;         // one flush at a time, so that none returns while another syncs its folders
    GMutex lock;               // guards the rest
    GCond synced;              // `pending_syncs` went down
    ThreadPool *syncers;       // made on first use
    size_t pending_syncs;      // each holds a descriptor
    GHashTable *dirty_folders; // paths whose entries have changed since the last flush
    GHashTable *made_folders;  // paths that this store created
    Error *sync_failure;       // or NULL
} LocalStore;

// local.c
MUST_USE Status local_path_of(const char *location, const char **out, Error *err);
// Describes the system's error `code`, and returns the status that suits it.
MUST_USE Status local_failure(const char *verb, const char *path, int code, Error *err);
// Opens a file that must not exist yet, making its folders.
MUST_USE Status local_create(LocalStore *store, const char *path, int *descriptor, Error *err);
// Removes a file, and the folders that the store made if they are now empty. Returns an errno, or 0.
int local_remove(LocalStore *store, const char *path);

// local_walk.c
MUST_USE Status local_walk(void *self, const char *folder, StoreVisitor visit, void *user, Error *err);
MUST_USE Status local_stat(void *self, StoreFile *files, size_t count, Error *err);

// local_upload.c
MUST_USE Status local_write(int descriptor, const char *path, const Str *parts, size_t count, Error *err);
// Returns an errno, or 0.
int local_sync_folder(const char *path);
MUST_USE Status local_begin_upload(void *self, const char *location, Upload **out, Error *err);
MUST_USE Status local_flush(void *self, Error *err);
