// Each desk's connections to the buckets' catalogs.
#include "api/lake.h"
#include "catalog/sql_plots.h"
#include "server/buckets/registry.h"
#include "server/log.h"
#include "store/fence.h"
#include "table/in_arena.h"

#include <linux/magic.h>
#include <sys/vfs.h>

enum { KEPT_CATALOGS = 4, ZFS_MAGIC = 0x2fc12fc1 };

typedef struct {
    Arena *arena; // NULL if it is unused
    const BucketEntry *entry;
    Catalog *catalog;
    bool is_spoiled;
    unsigned layout_turns; // the entry's, when it was last used
} Connection;

typedef struct {
    Connection kept[KEPT_CATALOGS]; // the latest first
} Connections;

static void release_lake(void *lake) {
    sinter_lake_close(lake);
}

static MUST_USE Status open_catalog(const BucketEntry *entry, Desk *desk, Arena *arena, bool create,
                                    Catalog **out, Error *err) {
    CatalogOptions options;
    TRY(lake_describe_catalog(arena, &entry->bucket.lake, &options, err));
    options.config_file = entry->bucket.lake.config_file;
    options.create = create;
    options.is_quiet = !create;
    TRY(catalog_open(desk->context, &options, out, err), "the bucket %s", entry->bucket.name);
    catalog_in_arena(arena, *out);
    const SqlParts *sql = sql_catalog_parts(*out);
    if (sql && database_kind(sql->database) == DATABASE_SQLITE)
        TRY(database_script(sql->database, "PRAGMA cache_size = -512", err));
    return SINTER_OK;
}

Status entry_connect(const BucketEntry *entry, Desk *desk, Arena *arena, Catalog **out, Error *err) {
    return open_catalog(entry, desk, arena, false, out, err);
}

Status entry_open_store(const BucketEntry *entry, Desk *desk, Arena *arena, Store **out, Error *err) {
    CatalogOptions options;
    TRY(lake_describe_catalog(arena, &entry->bucket.lake, &options, err));
    TRY(store_open(desk->context,
                   &(StoreOptions){options.properties, options.path_maps, options.path_map_count}, out, err));
    store_in_arena(arena, *out);
    return SINTER_OK;
}

void entry_report_outsiders(const BucketEntry *entry, Desk *desk) {
    g_autoptr(Arena) scratch = arena_new();
    Catalog *catalog;
    TableNames names = {0};
    Error ignored;
    if (entry_connect(entry, desk, scratch, &catalog, &ignored) != SINTER_OK ||
        catalog_list(catalog, scratch, &names, &ignored) != SINTER_OK)
        return;
    const TableName *example = NULL;
    json_int_t count = 0;
    for (size_t i = 0; i < names.count; i++)
        if (names.items[i].metadata_file &&
            store_check_fence(catalog_store(catalog), names.items[i].metadata_file, &ignored) != SINTER_OK) {
            example = &names.items[i];
            count++;
        }
    if (example)
        log_event(
            LOG_WARNING, "tables_outside_bucket",
            json_pack("{ss sI so ss}", "bucket", entry->bucket.name, "tables", count, "example",
                      json_of_text(table_name_text(scratch, *example)), "message",
                      "they are neither served nor maintained until --extra-location names their folder"));
}

// ---- The journal

// A write-ahead log needs memory that all its users share, so it is not for a file that other machines see.
static bool is_on_own_disk(const char *path) {
    static const unsigned long KINDS[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                          F2FS_SUPER_MAGIC, TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC,
                                          ZFS_MAGIC};
    struct statfs status;
    if (statfs(path, &status) != 0)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(KINDS); i++)
        if ((unsigned long)status.f_type == KINDS[i])
            return true;
    return false;
}

static bool journal_is_log(Database *database, const char *pragma) {
    g_autoptr(Arena) scratch = arena_new();
    Rows rows = {0};
    Error ignored;
    return database_query(database, scratch, (Statement){pragma}, &rows, &ignored) == SINTER_OK &&
           rows.count && g_strcmp0(rows.items[0][0], "wal") == 0;
}

// With a log, loads do not wait for commits, and a commit takes one sync in place of four.
static bool begin_log(Database *database) {
    return database_kind(database) == DATABASE_SQLITE && is_on_own_disk(database_place(database)) &&
           !journal_is_log(database, "PRAGMA journal_mode") &&
           journal_is_log(database, "PRAGMA journal_mode = WAL");
}

void buckets_return_log(const Buckets *buckets) {
    g_autoptr(Context) context = context_new((ContextOptions){.threads = 1});
    g_autoptr(Arena) arena = arena_new();
    Database *database;
    Error ignored;
    context_start(context, 1000);
    if (buckets->borrowed_log &&
        database_open(context, arena, buckets->borrowed_log, false, &database, &ignored) == SINTER_OK)
        journal_is_log(database, "PRAGMA journal_mode = DELETE");
}

Status entry_prepare(BucketEntry *entry, Buckets *buckets, Desk *desk, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    Catalog *catalog;
    TRY(open_catalog(entry, desk, scratch, true, &catalog, err));
    const SqlParts *sql = sql_catalog_parts(catalog);
    if (begin_log(sql->database) && entry->bucket.kind == BUCKET_DEFAULT)
        buckets->borrowed_log = arena_strdup(buckets->arena, database_place(sql->database));
    TRY(sql_items_create(sql, scratch, err), "adding the table sinter_items to the bucket %s",
        entry->bucket.name);
    entry->identity = arena_strdup(entry->arena, catalog_identity(catalog));
    return SINTER_OK;
}

// ---- Connections

static void close_all(void *data) {
    Connections *connections = data;
    for (size_t i = 0; i < KEPT_CATALOGS; i++)
        g_clear_pointer(&connections->kept[i].arena, arena_free);
}

static Connections *connections_of(Desk *desk) {
    static const char OWNER = 0;
    void **slot = desk_slot(desk, &OWNER);
    if (!*slot)
        *slot = arena_defer(desk->arena, ARENA_NEW(desk->arena, Connections, 1), close_all);
    return *slot;
}

void bucket_catalogs_close(Desk *desk) {
    close_all(connections_of(desk));
}

// Moves the bucket's to the front, or else the one that has gone unused longest.
static Connection *bring_forward(Desk *desk, const BucketEntry *entry) {
    Connection *kept = connections_of(desk)->kept;
    size_t index = 0;
    while (index < KEPT_CATALOGS - 1 && !(kept[index].arena && kept[index].entry == entry))
        index++;
    Connection found = kept[index];
    memmove(kept + 1, kept, index * sizeof *kept);
    kept[0] = found;
    return kept;
}

void bucket_catalog_spoil(Desk *desk, const Bucket *bucket) {
    bring_forward(desk, bucket->entry)->is_spoiled = true;
}

Status bucket_catalog(Desk *desk, const Bucket *bucket, Catalog **out, Error *err) {
    BucketEntry *entry = bucket->entry;
    if (entry->is_deleted)
        return FAIL(err, SINTER_NOT_FOUND, "the bucket %s has been deleted", bucket->name);
    Connection *connection = bring_forward(desk, entry);
    if (!connection->arena || connection->entry != entry || connection->is_spoiled) {
        g_autoptr(Arena) arena = arena_new();
        Catalog *catalog;
        g_clear_pointer(&connection->arena, arena_free);
        arena_defer(arena, g_atomic_rc_box_acquire(entry), entry_release);
        TRY(entry_connect(entry, desk, arena, &catalog, err));
        *connection = (Connection){g_steal_pointer(&arena), entry, catalog};
    }
    *out = connection->catalog;
    unsigned layout_turns = entry->layout_turns;
    if (layout_turns != connection->layout_turns && sql_catalog_plots(*out))
        plots_forget(sql_catalog_plots(*out));
    connection->layout_turns = layout_turns;
    return SINTER_OK;
}

// ---- Operations

static void pass_warning(void *context, const char *message) {
    context_warn(context, "%s", message);
}

Status bucket_run(Desk *desk, const Bucket *bucket, Arena *arena, const char *name, json_t *parameters,
                  json_t **out, Error *err) {
    const Operation *operation;
    TRY(operation_find(name, "operation", &operation, err));
    sinter_lake_options options = bucket->lake;
    options.user = desk->context;
    options.warning = pass_warning;
    sinter_lake *lake;
    sinter_error failure;
    Status status = sinter_lake_open(&options, &lake, &failure);
    if (status != SINTER_OK)
        return FAIL(err, status, "%s", failure.message);
    g_autoptr(Arena) scratch = arena_new();
    arena_defer(scratch, lake, release_lake);
    lake->catalog.is_quiet = true;
    lake->context->is_discreet = true;
    context_start(lake->context, REQUEST_WORK_MS);
    json_t *result = NULL;
    TRY(lake_run(lake, scratch, operation, parameters, &result, err));
    *out = json_in_arena(arena, json_incref(result));
    return SINTER_OK;
}
