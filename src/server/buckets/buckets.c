// The set of buckets. It is read from the state when the server starts, and only the server changes it.
#include "base/json.h"
#include "schedule/private_state.h"
#include "server/buckets/registry.h"
#include "store/fence.h"
#include "store/location.h"
#include "store/places.h"

enum { MAX_BUCKETS = 1000 };

// ---- Entries

BucketEntry *entry_new(const char *name, BucketKind kind, const json_t *record) {
    BucketEntry *entry = g_atomic_rc_box_new0(BucketEntry);
    Arena *arena = entry->arena = arena_new();
    entry->turns = turns_new(arena);
    entry->atlas = atlas_new(arena);
    entry->bucket = (Bucket){arena_strdup(arena, name),
                             arena_strdup(arena, json_text_at(record, "id")),
                             kind,
                             .created_ms = json_number_at(record, "created_ms"),
                             .created_by = arena_strdup(arena, json_text_at(record, "created_by")),
                             .settings = json_object(),
                             .entry = entry};
    return entry;
}

static void entry_clear(void *data) {
    BucketEntry *entry = data;
    json_decref((json_t *)entry->bucket.settings);
    arena_free(entry->arena);
}

void entry_free(BucketEntry *entry) {
    if (entry)
        g_atomic_rc_box_release_full(entry, entry_clear);
}

void entry_release(void *entry) {
    entry_free(entry);
}

void registry_add(Buckets *buckets, BucketEntry *entry) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&buckets->lock);
    g_tree_replace(buckets->entries, (void *)entry->bucket.name, g_atomic_rc_box_acquire(entry));
}

void registry_set_settings(Buckets *buckets, BucketEntry *entry, json_t *settings) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&buckets->lock);
    json_decref((json_t *)entry->bucket.settings);
    entry->bucket.settings = json_incref(settings);
}

// With the lock held.
static Bucket copy_of(BucketEntry *entry, Arena *arena) {
    arena_defer(arena, g_atomic_rc_box_acquire(entry), entry_release);
    json_in_arena(arena, json_incref((json_t *)entry->bucket.settings));
    return entry->bucket;
}

static MUST_USE Status find(Buckets *buckets, Arena *arena, const char *name, Bucket *out, Error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&buckets->lock);
    BucketEntry *entry = g_tree_lookup(buckets->entries, name);
    if (!entry)
        return FAIL(err, SINTER_NOT_FOUND, "there is no bucket '%.100s'", name);
    *out = copy_of(entry, arena);
    return SINTER_OK;
}

static BucketList list(Buckets *buckets, Arena *arena) {
    BucketList all = {0};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&buckets->lock);
    for (GTreeNode *node = g_tree_node_first(buckets->entries); node; node = g_tree_node_next(node))
        VEC_PUSH(arena, &all, copy_of(g_tree_node_value(node), arena));
    return all;
}

Status buckets_find(Desk *desk, Arena *arena, const char *name, Bucket *out, Error *err) {
    return find(desk->server->buckets, arena, name, out, err);
}

Status buckets_list(Desk *desk, Arena *arena, BucketList *out, G_GNUC_UNUSED Error *err) {
    *out = list(desk->server->buckets, arena);
    return SINTER_OK;
}

// ---- Records

const char *json_text_in(Arena *arena, const json_t *json) {
    return arena_defer(arena, json_dumps(json, JSON_COMPACT), free);
}

json_t *bucket_record_new(Desk *desk, Arena *arena, const char *created_by) {
    return json_in_arena(arena,
                         json_pack("{si ss sI ss?}", "version", RECORD_VERSION, "id",
                                   context_uuid(desk->context, arena), "created_ms",
                                   (json_int_t)context_now_ms(desk->context), "created_by", created_by));
}

Status registry_change_state(Desk *desk, Statement statement, Error *err) {
    bool changed;
    return state_change_durably(desk->state, &statement, 1, &changed, err);
}

Status bucket_record_store(Desk *desk, const char *name, const json_t *record, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const json_t *settings = json_object_get(record, "settings");
    const Statement insert = {"INSERT OR REPLACE INTO buckets (name, record, settings) VALUES (?1, ?2, ?3)",
                              {name, json_text_in(scratch, record),
                               json_is_object(settings) ? json_text_in(scratch, settings) : "{}"}};
    return registry_change_state(desk, insert, err);
}

const char *bucket_record_label(Arena *arena, const json_t *record) {
    return arena_printf(arena, "bucket %s", json_text_at(record, "id"));
}

// ---- What a new bucket must keep clear of

// Two spellings of a host may be one store, so objects are told apart only by their buckets' names.
static bool covers(Places *places, Arena *arena, const char *outer, const char *inner) {
    Area first = places_area(places, arena, outer), second = places_area(places, arena, inner);
    ObjectName left, right;
    if (location_split(outer, &left) && location_split(inner, &right) &&
        str_equal(left.authority, right.authority))
        second.origin = first.origin;
    return area_covers(&first, &second);
}

static bool overlap(Places *places, Arena *arena, const char *a, const char *b) {
    return covers(places, arena, a, b) || covers(places, arena, b, a);
}

// The file of its catalog, if that is SQLite's; or NULL.
static const char *catalog_file(const Bucket *bucket) {
    return bucket->shown[0] == '/' ? bucket->shown : NULL;
}

// Every fence leaves out the folder of the created buckets, so one in its usual place may lie in another.
static bool collides(const Buckets *buckets, Places *places, Arena *arena, const char *location,
                     const Bucket *other) {
    bool is_usual = covers(places, arena, buckets->folder, location);
    if (catalog_file(other) && covers(places, arena, location, catalog_file(other)))
        return true;
    for (const char **theirs = entry_locations(other->entry, arena); *theirs; theirs++)
        if (overlap(places, arena, location, *theirs) &&
            (!is_usual || covers(places, arena, buckets->folder, *theirs)))
            return true;
    return false;
}

Status registry_check_location(Buckets *buckets, Desk *desk, const BucketEntry *entry, Error *err) {
    g_autoptr(Arena) arena = arena_new();
    const char *location = entry->bucket.location;
    Store *store;
    TRY(entry_open_store(entry, desk, arena, &store, err));
    Places *places = places_new(arena, store);
    BucketList others = list(buckets, arena);
    for (size_t i = 0; i < others.count; i++)
        if (collides(buckets, places, arena, location, &others.items[i]))
            return FAIL(err, SINTER_INVALID,
                        "%s overlaps the bucket %s. Choose another location; `serve --buckets-location` sets "
                        "the usual one",
                        location, others.items[i].name);
    bool is_own_folder = covers(places, arena, entry->folder, location);
    if (store_check_fence(store, location, err) != SINTER_OK ||
        (!is_own_folder && (overlap(places, arena, location, desk->server->lake->state_folder) ||
                            overlap(places, arena, location, buckets->folder))))
        return FAIL(err, SINTER_INVALID, "%s overlaps the server's own files", location);
    return SINTER_OK;
}

Status registry_check_name(Buckets *buckets, const char *name, Error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&buckets->lock);
    if (g_tree_lookup(buckets->entries, name))
        return FAIL(err, SINTER_EXISTS, "the bucket %s exists already", name);
    if (g_tree_nnodes(buckets->entries) >= MAX_BUCKETS)
        return FAIL(err, SINTER_INVALID, "a server has at most %d buckets", MAX_BUCKETS);
    return SINTER_OK;
}

// A served catalog that was also attached would be maintained without its fence.
Status registry_check_catalog(Buckets *buckets, const BucketEntry *entry, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(Store) disk = store_new_local();
    Places *places = places_new(scratch, disk);
    BucketList others = list(buckets, scratch);
    for (size_t i = 0; i < others.count; i++) {
        const Bucket *other = &others.items[i];
        bool is_same = entry->identity && other->entry->identity
                           ? strcmp(entry->identity, other->entry->identity) == 0
                           : other->is_served && !entry->bucket.lake.catalog_name &&
                                 location_same_place(other->shown, entry->bucket.shown);
        if (is_same)
            return FAIL(err, SINTER_EXISTS, "that catalog is the bucket %s already", other->name);
        if (other->is_served && catalog_file(&entry->bucket) &&
            covers(places, scratch, other->location, catalog_file(&entry->bucket)))
            return FAIL(err, SINTER_INVALID,
                        "that catalog lies in the bucket %s, whose clients could reach it", other->name);
    }
    return SINTER_OK;
}
