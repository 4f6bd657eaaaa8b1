// A ledger is LEDGER_MAGIC and then records, the latest first.
#include "table/batches.h"

#include "base/json.h"
#include "store/location.h"
#include "table/amend.h"
#include "table/in_arena.h"

#include <inttypes.h>
#include <xxhash.h>

#define LEDGER_MAGIC "sinter-batches-1"
#define LEDGER_FOLDER "_sinter"
#define LEDGER_PREFIX "batches-"

enum { MAGIC_BYTES = sizeof LEDGER_MAGIC - 1 };

typedef struct {
    uint64_t hash[2]; // XXH3-128 of the id, the low half first
    int64_t snapshot_id, committed_ms;
} Record;

static Record record_of(const char *batch_id) {
    XXH128_hash_t hash = XXH3_128bits(batch_id, strlen(batch_id));
    return (Record){{hash.low64, hash.high64}};
}

static const char *batch_of(Arena *arena, const Snapshot *snapshot) {
    const json_t *summary =
        snapshot_mentions(snapshot, "batch-id") ? snapshot_summary(arena, snapshot) : NULL;
    return json_text_at(summary, SUMMARY_BATCH_ID) ?: json_text_at(summary, SUMMARY_TIMELAKE_BATCH_ID);
}

static bool is_recent(const Table *table, int64_t committed_ms) {
    return committed_ms >= context_now_ms(table->context) - BATCH_MEMORY_MS;
}

static const char *ledger_location(const Metadata *metadata, Arena *arena, int64_t snapshot_id) {
    return location_join(arena, metadata->location,
                         arena_printf(arena, LEDGER_FOLDER "/" LEDGER_PREFIX "%" PRId64, snapshot_id));
}

// What came before a snapshot, that one included.
typedef struct {
    VEC(const Snapshot *) snapshots; // the latest first
    const Record *records;           // of those before them
    size_t record_count;
} History;

static MUST_USE Status read_ledger(const Table *table, Arena *arena, int64_t snapshot_id, History *out,
                                   Error *err) {
    Buffer *bytes = buffer_in_arena(arena, table->context->budget);
    const char *location = ledger_location(table->metadata, arena, snapshot_id);
    TRY(store_read_whole(table->store, location, bytes, err));
    REQUIRE(bytes->size >= MAGIC_BYTES && memcmp(bytes->data, LEDGER_MAGIC, MAGIC_BYTES) == 0 &&
                (bytes->size - MAGIC_BYTES) % sizeof(Record) == 0,
            "%s is damaged, or from a later Sinter. Deleting it forgets the batch ids of expired snapshots",
            location);
    out->records = (const Record *)(bytes->data + MAGIC_BYTES);
    out->record_count = (bytes->size - MAGIC_BYTES) / sizeof(Record);
    return SINTER_OK;
}

// A missing ledger proves nothing if another expiry has moved it on since `table` was loaded.
static MUST_USE Status read_history(const Table *table, Arena *arena, int64_t snapshot_id, History *out,
                                    Error *err) {
    for (Metadata *metadata = table->metadata;;) {
        *out = (History){0};
        int64_t id = snapshot_id;
        const Snapshot *oldest = NULL;
        // Counted, because corrupt parents may form a loop.
        for (; metadata_snapshot(metadata, id) && out->snapshots.count < metadata->snapshots.count;
             id = oldest->parent_id)
            VEC_PUSH(arena, &out->snapshots, oldest = metadata_snapshot(metadata, id));
        if (id == NO_SNAPSHOT || (oldest && !is_recent(table, oldest->timestamp_ms)))
            return SINTER_OK;
        Status status = read_ledger(table, arena, id, out, err);
        if (status != SINTER_NOT_FOUND)
            return status;
        if (!oldest)
            return SINTER_OK;
        LoadedTable latest;
        TRY(catalog_load(table->catalog, table->name, metadata, &latest, err));
        metadata = metadata_in_arena(arena, latest.metadata);
        if (metadata_snapshot(metadata, oldest->id))
            return SINTER_OK;
    }
}

// Parsing every summary would cost more than the commit.
static bool may_have_taken(const Snapshot *snapshot, const char *batch_id) {
    return snapshot_mentions(snapshot, batch_id) || memchr(snapshot->text.data, '\\', snapshot->text.size);
}

Status batches_find(const Table *table, const Snapshot *head, const char *batch_id, int64_t *snapshot_id,
                    Error *err) {
    g_autoptr(Arena) arena = arena_new();
    History history;
    *snapshot_id = NO_SNAPSHOT;
    TRY(read_history(table, arena, head ? head->id : NO_SNAPSHOT, &history, err), "looking for the batch id");
    g_autoptr(Arena) scratch = arena_new();
    g_autofree char *quoted = g_strdup_printf("\"%s\"", batch_id);
    for (size_t i = 0; i < history.snapshots.count && *snapshot_id == NO_SNAPSHOT;
         i++, arena_reset(scratch)) {
        const Snapshot *snapshot = history.snapshots.items[i];
        if (may_have_taken(snapshot, quoted) && g_strcmp0(batch_of(scratch, snapshot), batch_id) == 0)
            *snapshot_id = snapshot->id;
    }
    Record wanted = record_of(batch_id);
    for (size_t i = 0; i < history.record_count && *snapshot_id == NO_SNAPSHOT; i++)
        if (memcmp(history.records[i].hash, wanted.hash, sizeof wanted.hash) == 0)
            *snapshot_id = history.records[i].snapshot_id;
    return SINTER_OK;
}

// ---- Expiry

static MUST_USE Status add_record(Buffer *ledger, Record record, int64_t since_ms, Error *err) {
    if (record.committed_ms < since_ms || ledger->size / sizeof record >= LEDGER_MOST_BATCHES)
        return SINTER_OK;
    return buffer_append(ledger, &record, sizeof record, err);
}

static MUST_USE Status write_ledger(const Table *table, int64_t snapshot_id, Error *err) {
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Arena) scratch = arena_new();
    g_auto(Buffer) ledger = {.budget = table->context->budget};
    int64_t since_ms = context_now_ms(table->context) - BATCH_MEMORY_MS;
    History history;
    TRY(read_history(table, arena, snapshot_id, &history, err));
    TRY(buffer_append(&ledger, LEDGER_MAGIC, MAGIC_BYTES, err));
    for (size_t i = 0; i < history.snapshots.count; i++, arena_reset(scratch)) {
        const Snapshot *snapshot = history.snapshots.items[i];
        const char *batch_id = batch_of(scratch, snapshot);
        if (!batch_id)
            continue;
        Record record = record_of(batch_id);
        record.snapshot_id = snapshot->id;
        record.committed_ms = snapshot->timestamp_ms;
        TRY(add_record(&ledger, record, since_ms, err));
    }
    for (size_t i = 0; i < history.record_count; i++)
        TRY(add_record(&ledger, history.records[i], since_ms, err));
    if (ledger.size == MAGIC_BYTES)
        return SINTER_OK;
    const char *location = ledger_location(table->metadata, arena, snapshot_id);
    Status status = store_put(table->store, location, buffer_str(&ledger), PUT_EXCLUSIVE, err);
    if (status == SINTER_UNSUPPORTED)
        status = store_put(table->store, location, buffer_str(&ledger), PUT_REPLACE, err);
    // Whoever stored one of that name had the same history to record.
    return status == SINTER_EXISTS ? SINTER_OK : status == SINTER_COMMIT_UNKNOWN ? SINTER_IO : status;
}

Status batches_keep(const Table *table, GHashTable *expired, Error *err) {
    const Metadata *metadata = table->metadata;
    for (size_t i = 0; i < metadata->snapshots.count; i++) {
        const Snapshot *snapshot = &metadata->snapshots.items[i];
        const Snapshot *parent = metadata_snapshot(metadata, snapshot->parent_id);
        if (parent && is_recent(table, parent->timestamp_ms) && g_hash_table_contains(expired, &parent->id) &&
            !g_hash_table_contains(expired, &snapshot->id))
            TRY(write_ledger(table, parent->id, err), "keeping the batch ids of expiring snapshots");
    }
    return SINTER_OK;
}

// One that is named after a live snapshot is for an expiry that has yet to commit.
static bool leads_to(const Metadata *metadata, int64_t snapshot_id) {
    for (size_t i = 0; i < metadata->snapshots.count; i++)
        if (metadata->snapshots.items[i].parent_id == snapshot_id)
            return true;
    return false;
}

// The table is loaded after the listing, so that it knows every snapshot that a listed ledger is for.
static MUST_USE Status tidy(Table *table, Error *err) {
    g_autoptr(Arena) arena = arena_new();
    StoreNames names = {0}, unused = {0};
    VEC(int64_t) ids = {0};
    TRY(store_list(table->store, arena, location_join(arena, table->metadata->location, LEDGER_FOLDER),
                   &names, err));
    for (size_t i = 0; i < names.count; i++) {
        gint64 id;
        if (g_str_has_prefix(names.items[i], LEDGER_PREFIX) &&
            g_ascii_string_to_signed(names.items[i] + strlen(LEDGER_PREFIX), 10, INT64_MIN, INT64_MAX, &id,
                                     NULL))
            VEC_PUSH(arena, &ids, id);
    }
    if (ids.count)
        TRY(table_refresh_same(table, err));
    for (size_t i = 0; i < ids.count; i++)
        if (!leads_to(table->metadata, ids.items[i]))
            VEC_PUSH(arena, &unused, ledger_location(table->metadata, arena, ids.items[i]));
    return unused.count ? store_delete(table->store, unused.items, unused.count, err) : SINTER_OK;
}

void batches_tidy(Table *table, const Metadata *before) {
    bool may_have_ledgers = false;
    for (size_t i = 0; i < before->snapshots.count; i++) {
        int64_t parent_id = before->snapshots.items[i].parent_id;
        may_have_ledgers |= parent_id != NO_SNAPSHOT && !metadata_snapshot(before, parent_id);
    }
    Error error;
    if (may_have_ledgers && tidy(table, &error) != SINTER_OK)
        context_warn(table->context, "an unused list of batch ids may remain: %s", error.message);
}
