// support/memory_store.h: a store in memory, and a way to make its calls and a catalog's fail. Locations
// are any text, such as mem://bucket/table. Any thread may call.
#pragma once
#include "catalog/catalog.h"

// Zeroed, it lets every call through.
typedef struct {
    int fail_at;       // the number of the call to fail, from 1
    bool after_effect; // the call does its work first, as when a reply is lost
    bool lasting;      // every later call fails too, without effect
    // Runs before each call, one at a time: "read", "upload", "finish", "flush", "put", "list", "walk",
    // "stat", "delete", "tables", "load" or "commit".
    void (*before)(void *user, const char *call, const char *location);
    void *user;
    bool is_like_rest;  // a commit is applied to the latest version, if its requirements hold
    size_t concurrency; // what store_concurrency says, if not 1
    int calls;          // so far
    const char *failed; // the call that was failed first, or NULL
    GMutex lock;
    // As `before`, but side by side, so that it may wait for other calls.
    void (*in_flight)(void *user, const char *call, const char *location);
} Faults;

typedef struct MemoryDisk MemoryDisk;

MemoryDisk *memory_disk_new(Arena *arena); // lives as long as `arena`
// Appends every location that ends with `suffix`.
void memory_disk_list(MemoryDisk *disk, Arena *arena, const char *suffix, StoreNames *out);
// Sets the time at which a file was last changed, which is otherwise long ago.
void memory_disk_touch(MemoryDisk *disk, const char *location, int64_t modified_ms);
// Loses every upload that was not flushed.
void memory_disk_cut_power(MemoryDisk *disk);

// Borrows both.
Store *memory_store_new(MemoryDisk *disk, Faults *faults);
// Passes calls on to `inner`. A failed commit is SINTER_COMMIT_UNKNOWN, whether or not it took effect.
Catalog *faulty_catalog_new(Catalog *inner, Faults *faults);
