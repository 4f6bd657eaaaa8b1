// server/buckets/registry.h: what the files of the registry share, and what a shelf needs of it. Private to
// this folder. Each call is made on its desk's thread.
#pragma once
#include "base/json.h"
#include "server/buckets/atlas.h"
#include "server/buckets/buckets.h"
#include "server/buckets/cache.h"
#include "server/buckets/turns.h"

#define CATALOG_FILE "catalog.db"
#define BUCKET_FILE "bucket.json" // beside a created bucket's catalog, so that it is found without the state

// One bucket, shared by reference.
struct BucketEntry {
    Arena *arena;
    Bucket bucket;        // its `settings` are guarded by the registry's lock; the rest never changes
    const char *folder;   // of a created one's catalog
    const char *identity; // of its catalog, if it has been opened; or NULL
    Turns *turns;
    // Under TURN_OF_LAYOUT: every folder that items had when it was made, or have been given here since.
    Atlas *atlas;
    int64_t atlas_until_us; // by the monotonic clock, after which it is made anew
    atomic_bool is_deleted;
    atomic_uint layout_turns; // that have ended, in each of which an item may have taken a folder
};

struct Buckets {
    Arena *arena;
    MetadataCache *cache;
    const char *folder;       // of created buckets' catalogs
    const char *location;     // under which they keep their tables
    Properties storage;       // what they inherit from the default bucket
    const char *borrowed_log; // the default catalog's file, if it is to leave WAL mode at the end; or NULL
    Desk *first_desk;
    GMutex change_lock; // held through a change to the set
    GMutex lock;        // guards the rest
    GTree *entries;     // by name
};

enum { RECORD_VERSION = 1 };

// ---- names.c and buckets.c

MUST_USE Status bucket_name_check(const char *name, bool is_created, Error *err);

BucketEntry *entry_new(const char *name, BucketKind kind, const json_t *record);
void entry_free(BucketEntry *entry); // drops one reference
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BucketEntry, entry_free)
void entry_release(void *entry); // the same, for an arena or a container

void registry_add(Buckets *buckets, BucketEntry *entry);
void registry_set_settings(Buckets *buckets, BucketEntry *entry, json_t *settings);
// Each refuses a newcomer that would collide with a bucket of the set.
MUST_USE Status registry_check_location(Buckets *buckets, Desk *desk, const BucketEntry *entry, Error *err);
MUST_USE Status registry_check_name(Buckets *buckets, const char *name, Error *err);
MUST_USE Status registry_check_catalog(Buckets *buckets, const BucketEntry *entry, Error *err);

json_t *bucket_record_new(Desk *desk, Arena *arena, const char *created_by);
MUST_USE Status bucket_record_store(Desk *desk, const char *name, const json_t *record, Error *err);
// What its secrets are sealed for.
const char *bucket_record_label(Arena *arena, const json_t *record);
MUST_USE Status registry_change_state(Desk *desk, Statement statement, Error *err); // durably

const char *json_text_in(Arena *arena, const json_t *json);

// ---- bucket_options.c: each fills in where the entry is, and the options that open it.

// It also fills in the registry's usual places.
MUST_USE Status entry_place_default(BucketEntry *entry, Buckets *buckets, const Server *server, Error *err);
void entry_place_created(BucketEntry *entry, const Buckets *buckets, const Server *server, const char *folder,
                         const char *location);
// `source` has "uri", and may have "catalog_name" and "properties".
MUST_USE Status entry_place_attached(BucketEntry *entry, const Server *server, const json_t *source,
                                     Error *err);
// Those that its fence admits.
const char **entry_locations(const BucketEntry *entry, Arena *arena); // ends with NULL

// ---- bucket_catalogs.c

// Makes a served bucket's catalog if it is missing, and readies it for the shelf.
MUST_USE Status entry_prepare(BucketEntry *entry, Buckets *buckets, Desk *desk, Error *err);
// A connection of its own, which lives in `arena`.
MUST_USE Status entry_connect(const BucketEntry *entry, Desk *desk, Arena *arena, Catalog **out, Error *err);
// Only its store, which lives in `arena`.
MUST_USE Status entry_open_store(const BucketEntry *entry, Desk *desk, Arena *arena, Store **out, Error *err);
// Logs how many of its tables lie outside its fence, if any do.
void entry_report_outsiders(const BucketEntry *entry, Desk *desk);
// Makes bucket_catalog open it anew, as it must after a store has failed to sync.
void bucket_catalog_spoil(Desk *desk, const Bucket *bucket);
void bucket_catalogs_close(Desk *desk);
// Gives the default catalog back the journal that it had, unless another program has it open.
void buckets_return_log(const Buckets *buckets);

// ---- spaces.c

MUST_USE Status catalog_is_empty(Catalog *catalog, bool *out, Error *err);
