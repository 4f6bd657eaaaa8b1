// A shelf itself: its turns, its transactions and its reading and writing of metadata files.
#include "catalog/driver.h"
#include "server/buckets/shelf_parts.h"
#include "server/upkeep/scheduler.h"
#include "store/location.h"
#include "table/in_arena.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum { MAX_NAMED_FILE_BYTES = 128 * 1024 * 1024 };

Status shelf_open(Desk *desk, Arena *arena, const Bucket *bucket, const char *author, Shelf **out,
                  Error *err) {
    if (!bucket->is_served)
        return FAIL(err, SINTER_UNSUPPORTED,
                    "this server maintains the catalog %s but does not serve it. Use the catalog itself",
                    bucket->name);
    Catalog *catalog;
    TRY(bucket_catalog(desk, bucket, &catalog, err));
    *out = ARENA_NEW(arena, Shelf, 1);
    **out = (Shelf){desk,
                    arena,
                    *bucket,
                    author,
                    catalog,
                    catalog_store(catalog),
                    sql_catalog_parts(catalog),
                    desk->server->buckets->cache};
    return SINTER_OK;
}

Snag shelf_snag(const Shelf *shelf) {
    return shelf->snag;
}

void shelf_note(Shelf *shelf, TableName name) {
    scheduler_note_table(shelf->desk->server->scheduler, shelf->bucket.name, name);
}

const char *shelf_label(Shelf *shelf, TableName name) {
    return table_name_text(shelf->arena, name);
}

const char *shelf_number(Shelf *shelf, int64_t number) {
    return arena_printf(shelf->arena, "%" PRId64, number);
}

int64_t shelf_now_ms(Shelf *shelf) {
    return context_now_ms(shelf->desk->context);
}

const char *shelf_derived_id(Shelf *shelf, const char *text) {
    g_autofree char *hex = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return arena_printf(shelf->arena, "%.8s-%.4s-8%.3s-8%.3s-%.12s", hex, hex + 8, hex + 12, hex + 15,
                        hex + 18);
}

// ---- The database

Status shelf_query(Shelf *shelf, Statement query, Rows *out, Error *err) {
    *out = (Rows){0};
    return database_query(shelf->sql->database, shelf->arena, query, out, err);
}

Status shelf_change(Shelf *shelf, Statements statements, Error *err) {
    bool changed = false;
    Status status = turns_change(shelf->bucket.entry->turns, shelf->sql->database, statements.items,
                                 statements.count, &changed, err);
    if (status == SINTER_EXISTS || (status == SINTER_OK && !changed))
        return snagged(shelf, SNAG_CONFLICT, FAIL(err, SINTER_CONFLICT, "another writer committed first"));
    return status;
}

Status shelf_hold_names(Shelf *shelf, Arena *holder, const TableName *names, size_t count, Error *err) {
    const char **keys = ARENA_NEW(holder, const char *, count);
    for (size_t i = 0; i < count; i++)
        keys[i] = arena_printf(holder, "%s/%s", names[i].space, names[i].name);
    return turns_take(shelf->bucket.entry->turns, shelf->desk->context, holder, keys, count, err);
}

static void leave_layout(void *data) {
    Shelf *shelf = data;
    shelf->bucket.entry->layout_turns += shelf->has_layout;
    shelf->has_layout = shelf->has_claims = shelf->has_surveyed = false;
    shelf->granted = (Claims){0};
    shelf->chosen_place = NULL;
}

Status shelf_hold_layout(Shelf *shelf, Arena *holder, Error *err) {
    if (shelf->has_layout)
        return SINTER_OK;
    TRY(turns_take(shelf->bucket.entry->turns, shelf->desk->context, holder, &(const char *){TURN_OF_LAYOUT},
                   1, err));
    leave_layout(shelf); // what was read before the turn may be out of date
    arena_defer(holder, shelf, leave_layout);
    shelf->has_layout = true;
    if (shelf->bucket.entry->is_deleted)
        return FAIL(err, SINTER_NOT_FOUND, "the bucket %s has been deleted", shelf->bucket.name);
    return SINTER_OK;
}

// ---- Reading

static void release_metadata(void *metadata) {
    metadata_free(metadata);
}

static void release_bytes(void *bytes) {
    g_bytes_unref(bytes);
}

Metadata *shelf_keep(Shelf *shelf, Metadata *metadata) {
    return metadata_in_arena(shelf->arena, metadata);
}

Document shelf_document(Shelf *shelf, Metadata *metadata) {
    GBytes *json = g_bytes_new_with_free_func(metadata->text.data, metadata->text.size, release_metadata,
                                              metadata_ref(metadata));
    return (Document){metadata->file, arena_defer(shelf->arena, json, release_bytes)};
}

// Asking an object store would cost more than all the rest of a load.
static bool is_known_to_be_gone(Shelf *shelf, const char *file) {
    const char *path = location_local_path(store_resolve(shelf->store, shelf->arena, file));
    return path && access(path, F_OK) != 0 && errno == ENOENT;
}

Status shelf_read_metadata(Shelf *shelf, const char *file, Metadata **out, Error *err) {
    *out = cache_get(shelf->cache, shelf->bucket.id, file);
    if (*out && is_known_to_be_gone(shelf, file))
        g_clear_pointer(out, metadata_free);
    if (!*out) {
        g_auto(Buffer) bytes = {.budget = cache_budget(shelf->cache)};
        TRY(store_read_whole(shelf->store, file, &bytes, err));
        TRY(metadata_parse(file, &bytes, out, err));
        cache_put(shelf->cache, shelf->bucket.id, *out);
    }
    shelf_keep(shelf, *out);
    return SINTER_OK;
}

static MUST_USE Status read_named(Shelf *shelf, const char *file, Buffer *into, Error *err) {
    TRY(check_inside(shelf, file, err));
    if (!is_metadata_file(file))
        return FAIL(err, SINTER_INVALID, "%s is not named *.metadata.json", file);
    StoreFile found = {file};
    TRY(store_stat(shelf->store, &found, 1, err));
    if (found.size_bytes < 0)
        return FAIL(err, SINTER_INVALID, "there is no file %s", file);
    if (found.size_bytes > MAX_NAMED_FILE_BYTES)
        return FAIL(err, SINTER_INVALID, "%s passes the limit of 128MB on metadata", file);
    return store_read_whole(shelf->store, file, into, err);
}

static MUST_USE Status blame_client(Status status) {
    bool is_theirs = status == SINTER_CORRUPT || status == SINTER_UNSUPPORTED || status == SINTER_NOT_FOUND;
    return is_theirs ? SINTER_INVALID : status;
}

// Commands read such metadata, to report on it. Engines cannot, and no table of the bucket could be purged.
static MUST_USE Status check_snapshots(const Metadata *metadata, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    for (size_t i = 0; i < metadata->refs.count; i++)
        REQUIRE(metadata_snapshot(metadata, metadata->refs.items[i].snapshot_id),
                "'%.200s' points at a snapshot that it does not list", metadata->refs.items[i].name);
    for (size_t i = 0; i < metadata->snapshots.count; i++, arena_reset(scratch)) {
        const Snapshot *snapshot = &metadata->snapshots.items[i];
        REQUIRE(snapshot->manifest_list ||
                    json_is_array(json_object_get(snapshot_json(scratch, snapshot), "manifests")),
                "snapshot %" PRId64 " has no manifest list", snapshot->id);
    }
    return SINTER_OK;
}

Status shelf_read_named_metadata(Shelf *shelf, const char *file, Metadata **out, Error *err) {
    g_auto(Buffer) bytes = {.budget = cache_budget(shelf->cache)};
    TRY(blame_client(read_named(shelf, file, &bytes, err)));
    TRY(blame_client(metadata_parse(file, &bytes, out, err)));
    cache_forget(shelf->cache, shelf->bucket.id, file);
    shelf_keep(shelf, *out);
    TRY(blame_client(check_snapshots(*out, err)), "reading %s", file);
    return SINTER_OK;
}

static MUST_USE Status make_document(Shelf *shelf, const char *file, Buffer *bytes, Document *out,
                                     Error *err) {
    TRY(metadata_check_finished(bytes, err), "reading %s", file);
    *out = (Document){arena_strdup(shelf->arena, file),
                      arena_defer(shelf->arena, g_bytes_new(bytes->data, bytes->size), release_bytes)};
    return SINTER_OK;
}

Status shelf_read_text(Shelf *shelf, const char *file, Document *out, Error *err) {
    g_auto(Buffer) bytes = {.budget = cache_budget(shelf->cache)};
    TRY(store_read_whole(shelf->store, file, &bytes, err));
    return make_document(shelf, file, &bytes, out, err);
}

Status shelf_read_file(Shelf *shelf, TableName name, const char *metadata_file, Document *out, Error *err) {
    g_auto(Buffer) bytes = {.budget = cache_budget(shelf->cache)};
    shelf->snag = SNAG_NONE;
    TRY(check_not_anothers(shelf, name, metadata_file, err));
    TRY(blame_client(read_named(shelf, metadata_file, &bytes, err)));
    return blame_client(make_document(shelf, metadata_file, &bytes, out, err));
}

// ---- Writing

const char *shelf_next_stem(Shelf *shelf, const char *folder, const char *base_file) {
    int64_t version = base_file ? metadata_file_version(base_file) + 1 : 0;
    const char *uuid = context_uuid(shelf->desk->context, shelf->arena);
    return location_join(shelf->arena, folder, arena_printf(shelf->arena, "%05" PRId64 "-%s", version, uuid));
}

Status shelf_write(Shelf *shelf, const char *file, Str bytes, Error *err) {
    if (g_utf8_strlen(file, -1) > MAX_LOCATION_CHARACTERS)
        return FAIL(err, SINTER_INVALID, "a metadata file's location has at most %d characters",
                    MAX_LOCATION_CHARACTERS);
    return store_write(shelf->store, file, bytes, err);
}

Status shelf_flush(Shelf *shelf, Error *err) {
    Status status = store_flush(shelf->store, err);
    if (status != SINTER_OK)
        bucket_catalog_spoil(shelf->desk, &shelf->bucket);
    return status;
}

void shelf_discard(Shelf *shelf, const char *file, Status outcome) {
    Error failure;
    if (outcome != SINTER_OK && outcome != SINTER_COMMIT_UNKNOWN &&
        store_delete(shelf->store, &file, 1, &failure) != SINTER_OK)
        context_warn(shelf->desk->context, "an unused metadata file may remain: %s", failure.message);
}
