// server/buckets/shelf.h: the namespaces, tables and views of a served bucket, for every protocol alike. A
// shelf serves one request on its desk's thread, and whatever it gives lives in its arena.
//
// Other programs use the same catalog, so every call reads the pointers anew. A change that returns SINTER_OK
// is durable. After SINTER_COMMIT_UNKNOWN it may have happened and nothing was deleted; after any other
// failure it has not. Whatever a client got wrong, such as a name, a location outside the bucket or a file
// that is not metadata, is SINTER_INVALID. Nothing here asks who may do what.
#pragma once
#include "server/buckets/buckets.h"

typedef struct Shelf Shelf;

// What a SINTER_NOT_FOUND, SINTER_EXISTS, SINTER_CONFLICT or SINTER_CORRUPT was about.
typedef enum {
    SNAG_NONE, // such as a metadata file that is missing
    SNAG_NO_NAMESPACE,
    SNAG_NO_TABLE, // also when the name is that of an item of another kind
    SNAG_NO_VIEW,
    SNAG_LOST_FILE, // SINTER_CORRUPT: the table exists, and its metadata file does not
    SNAG_EXISTS,    // SINTER_EXISTS
    SNAG_NOT_EMPTY, // SINTER_CONFLICT
    SNAG_CONFLICT,  // SINTER_CONFLICT: a requirement or a version token does not hold
} Snag;

// `author` is a key's id, or NULL. A bucket that is not served is SINTER_UNSUPPORTED. The shelf lives in
// `arena`, and is valid as long as bucket_catalog's result would be.
MUST_USE Status shelf_open(Desk *desk, Arena *arena, const Bucket *bucket, const char *author, Shelf **out,
                           Error *err);
Snag shelf_snag(const Shelf *shelf); // of the call that has just failed

// Listings are in the database's order of names.
typedef struct {
    const char *prefix; // of the names; or NULL
    const char *after;  // the `next` of the page before; or NULL. Any text is safe
    size_t limit;       // 0: all
} PageRequest;

// ---- Namespaces, whose levels are joined by dots. One also exists if anything lies in it or below it.

typedef struct {
    const char *name, *id;
    int64_t created_ms;     // the bucket's, if another program made it
    const char *created_by; // or NULL
    json_t *properties;     // an object of strings; NULL in a listing
} Space;

typedef struct {
    VEC(Space) items;
    const char *next; // NULL on the last page; otherwise UTF-8 that may need escaping
} SpacePage;

// SINTER_INVALID if a level is empty or holds a dot.
MUST_USE Status space_join(Arena *arena, const char *const *levels, size_t count, const char **out,
                           Error *err);

// The children of `parent`, by their full names; "" is the top. With NULL, those of every depth.
MUST_USE Status shelf_list_spaces(Shelf *shelf, const char *parent, PageRequest page, SpacePage *out,
                                  Error *err);
MUST_USE Status shelf_get_space(Shelf *shelf, const char *name, Space *out, Error *err);
// `properties` is an object of strings, or NULL. Missing parents come to exist with it.
MUST_USE Status shelf_create_space(Shelf *shelf, const char *name, const json_t *properties, Space *out,
                                   Error *err);
// `updates` is an object of strings and `removals` an array of them; either may be NULL. `before` gets the
// namespace as it was.
MUST_USE Status shelf_update_space(Shelf *shelf, const char *name, const json_t *updates,
                                   const json_t *removals, Space *before, Error *err);
MUST_USE Status shelf_drop_space(Shelf *shelf, const char *name, Error *err);

// ---- Items, which share the names of a namespace whatever their kind.

typedef enum {
    ITEM_TABLE = 1,
    ITEM_VIEW = 2,
    ITEM_BLANK = 4, // an Iceberg table with a location and no metadata yet, as S3 Tables makes them
    ITEM_LANCE = 8,
} ItemKind;

typedef unsigned ItemKinds; // any of them

typedef struct {
    TableName name; // its `metadata_file` is NULL for ITEM_BLANK and ITEM_LANCE
    ItemKind kind;
    const char *token; // changes with every commit
    // The rest is given only by the calls that say that they describe it, since that can take a read of
    // metadata that another program committed.
    const char *id;       // a UUID, which a rename keeps
    const char *location; // NULL if its metadata cannot be read
    int64_t created_ms, modified_ms;
    const char *created_by, *modified_by; // NULL if it was another program
    const json_t *properties;             // of ITEM_BLANK and ITEM_LANCE: an object of strings
} Item;

typedef struct {
    VEC(Item) items;
    const char *next; // as in SpacePage
} ItemPage;

// `space` is NULL for every namespace.
MUST_USE Status shelf_list(Shelf *shelf, const char *space, ItemKinds kinds, PageRequest page, ItemPage *out,
                           Error *err);
MUST_USE Status shelf_find(Shelf *shelf, TableName name, ItemKinds kinds, Item *out, Error *err);
// Describes items that either of those gave.
MUST_USE Status shelf_describe(Shelf *shelf, Item *items, size_t count, Error *err);
// Describes it.
MUST_USE Status shelf_find_by_id(Shelf *shelf, const char *id, ItemKinds kinds, Item *out, Error *err);

// In these, `token` must be the item's, unless it is NULL. A rename needs the new namespace to exist.
MUST_USE Status shelf_rename(Shelf *shelf, TableName from, TableName to, ItemKinds kinds, const char *token,
                             Error *err);
// `purge` deletes a table's files as `sinter drop --purge` does, which can take long. Other kinds keep
// theirs. A purge that fails once the table is gone is SINTER_COMMIT_UNKNOWN.
MUST_USE Status shelf_drop(Shelf *shelf, TableName name, ItemKinds kinds, const char *token, bool purge,
                           Error *err);

// Where a new item of this name may keep its files: `wanted` if that is inside the bucket and clear of every
// other item, or for NULL the usual place.
MUST_USE Status shelf_place(Shelf *shelf, TableName name, const char *wanted, const char **out, Error *err);
// Adds an ITEM_BLANK or an ITEM_LANCE at what shelf_place makes of `location`, and describes it. The CLI's
// sweep of strays spares its folder. `properties` may be NULL.
MUST_USE Status shelf_add(Shelf *shelf, TableName name, ItemKind kind, const char *location,
                          const json_t *properties, Item *out, Error *err);
// Replaces those of an ITEM_BLANK, which go into its first metadata, or of an ITEM_LANCE.
MUST_USE Status shelf_set_properties(Shelf *shelf, const Item *item, const json_t *properties, Error *err);

// ---- Tables. The scheduler is told of every commit.

// One version of a table or a view.
typedef struct {
    const char *file; // NULL if it is only staged
    GBytes *json;     // never zipped. Take a reference to keep it beyond the arena
} Document;

MUST_USE Status shelf_load(Shelf *shelf, TableName name, Document *out, Error *err);
MUST_USE Status shelf_load_metadata(Shelf *shelf, TableName name, const Metadata **out, Error *err);

// `updates` make a table from nothing, as metadata_apply takes them. The shelf adds a location if they set
// none, and the bucket's defaults for maintenance. With `is_staged` nothing is stored: a later commit with
// assert-create does that.
MUST_USE Status shelf_create(Shelf *shelf, TableName name, const json_t *updates, bool is_staged,
                             Document *out, Error *err);
MUST_USE Status shelf_register(Shelf *shelf, TableName name, const char *metadata_file, bool overwrite,
                               Document *out, Error *err);

// Takes the table out of the catalog, leaves its files, and gives its last version.
MUST_USE Status shelf_unregister(Shelf *shelf, TableName name, Document *out, Error *err);

typedef struct {
    TableName name;
    Commit commit;         // with assert-create, it makes the table
    bool client_trims_log; // and so the metadata files that leave the table's log are not deleted here
    // Optional: the caller's say in each attempt at a table that exists.
    Status (*review)(const void *user, TableName name, const Metadata *base, const Metadata *next,
                     Error *err);
    const void *user;
    Document result; // filled in
} TableChange;

enum { SHELF_MAX_CHANGES = 100 };

// Changes all the tables or none. A race that is lost to another program is run again, for as long as the
// requirements hold. A change that alters nothing writes nothing, and one that sets a sinter.* property
// wrongly is refused.
MUST_USE Status shelf_commit(Shelf *shelf, TableChange *changes, size_t count, Error *err);

// The caller's say in a swap. `base` is NULL for an ITEM_BLANK, and if the table's metadata is lost.
typedef struct {
    Status (*check)(void *user, const Item *item, const Metadata *base, const Metadata *offered, Error *err);
    void *user;
} SwapReview;

// Points a table or an ITEM_BLANK at metadata that the client wrote inside its location, and describes it.
MUST_USE Status shelf_swap(Shelf *shelf, TableName name, const char *token, const char *metadata_file,
                           SwapReview review, Item *out, Error *err);

// For a swap that is SINTER_CONFLICT and may be an earlier one sent again: succeeds if the table's log shows
// that it went from `token` to `metadata_file`, and describes it as it is now. Otherwise it is that conflict.
MUST_USE Status shelf_find_swapped(Shelf *shelf, TableName name, const char *token, const char *metadata_file,
                                   Item *out, Error *err);

// ---- Views, whose metadata is the caller's business.

MUST_USE Status shelf_load_view(Shelf *shelf, TableName name, Document *out, Error *err);
// Writes `metadata` under its "location", which is checked as by shelf_place, and points the view at it.
// `base_file` is the version that it replaces, or NULL to make the view.
MUST_USE Status shelf_put_view(Shelf *shelf, TableName name, const char *base_file, const json_t *metadata,
                               Document *out, Error *err);
// Reads a metadata file that a client names, so that the caller can check it before registering it as `name`.
MUST_USE Status shelf_read_file(Shelf *shelf, TableName name, const char *metadata_file, Document *out,
                                Error *err);
MUST_USE Status shelf_register_view(Shelf *shelf, TableName name, Document document, Error *err);
