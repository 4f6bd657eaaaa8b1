// store/driver.h: what a kind of storage implements. Each slot has the contract of its namesake in
// store.h, and is given locations that the path maps have already been applied to.
#pragma once
#include "store/entrances.h"
#include "store/store.h"

typedef struct {
    Status (*read)(void *self, ReadRequest *requests, size_t count, Error *err);
    Status (*begin_upload)(void *self, const char *location, Upload **out, Error *err);
    Status (*flush)(void *self, Error *err);
    Status (*put)(void *self, const char *location, Str bytes, PutMode mode, Error *err);
    Status (*list)(void *self, Arena *arena, const char *folder, StoreNames *out, Error *err);
    // `folder` ends with a slash.
    Status (*walk)(void *self, const char *folder, StoreVisitor visit, void *user, Error *err);
    Status (*stat)(void *self, StoreFile *files, size_t count, Error *err);
    Status (*delete_files)(void *self, const char *const *locations, size_t count, Error *err);
    void (*close)(void *self);
    // Optional.
    size_t (*concurrency)(void *self, const char *location);
    Status (*check_exclusive)(void *self, const char *folder, Error *err);
} StoreDriver;

typedef struct {
    Status (*append)(Upload *self, const Str *parts, size_t count, Error *err);
    Status (*finish)(Upload *self, Error *err);
    void (*close)(Upload *self);
} UploadDriver;

// The first member of a driver's own upload.
struct Upload {
    const UploadDriver *driver;
    Context *counted_in; // set if nothing below counts its bytes
};

// Takes `self`, and closes it with the last reference.
Store *store_new(const StoreDriver *driver, void *self);
// Hands each location to the kind of storage that its scheme names.
Store *router_new(Context *context, const StoreOptions *options, Entrances entrances);
