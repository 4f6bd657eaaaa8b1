#include "maintain/rollback.h"

#include "table/amend.h"
#include "table/holds.h"
#include "table/in_arena.h"
#include "table/reach.h"
#include "table/refs.h"
#include "table/transaction.h"

#include <inttypes.h>

enum { STAT_BATCH_FILES = 1000 };

// ---- The target's files

typedef struct {
    Store *store;
    Arena *names;
    StoreFile files[STAT_BATCH_FILES];
    size_t count;
} Inspection;

static MUST_USE Status inspect_batch(Inspection *self, Error *err) {
    size_t count = self->count;
    self->count = 0;
    TRY(store_stat(self->store, self->files, count, err));
    for (size_t i = 0; i < count; i++)
        if (self->files[i].size_bytes < 0)
            return FAIL(err, SINTER_NOT_FOUND, "its file %s is gone", self->files[i].location);
    arena_reset(self->names);
    return SINTER_OK;
}

// Manifests and their lists prove themselves by being read.
static Status inspect(void *user, const Reached *file, G_GNUC_UNUSED const Place *place, Error *err) {
    Inspection *self = user;
    if (file->kind > REACHED_DELETES)
        return SINTER_OK;
    self->files[self->count++] = (StoreFile){arena_strdup(self->names, file->location)};
    return self->count == STAT_BATCH_FILES ? inspect_batch(self, err) : SINTER_OK;
}

static MUST_USE Status reach_snapshot(Reach *reach, Arena *arena, const Table *table,
                                      const Snapshot *snapshot, Error *err) {
    GHashTable *ids = arena_hash_table(arena, g_int64_hash, g_int64_equal);
    g_hash_table_add(ids, (void *)&snapshot->id);
    TRY(reach_add_snapshots(reach, table, (SnapshotPick){ids, true}, err));
    return reach_read_manifests(reach, table, err);
}

// Only the files that would come back are looked for. A head that cannot be read may be the very reason for
// the rollback, and then all are.
static MUST_USE Status check_files(const Table *table, const RollbackPlan *plan, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    Inspection *inspection = ARENA_NEW(scratch, Inspection, 1);
    inspection->store = table->store;
    inspection->names = arena_child(scratch);
    ReachOptions options = {table->context, places_new(scratch, table->store)};
    Reach *present = reach_new(scratch, &options);
    if (plan->head && reach_snapshot(present, scratch, table, plan->head, err) == SINTER_OK)
        options.except = present;
    options.visit = inspect;
    options.user = inspection;
    TRY(reach_snapshot(reach_new(scratch, &options), scratch, table, plan->target, err));
    return inspect_batch(inspection, err);
}

// ---- Planning

// Up to the first that is in `shared`, or else that comes again, as corrupt parents may form a loop.
static Snapshots walk_back(const Metadata *metadata, Arena *arena, const Snapshot *snapshot,
                           GHashTable *shared, GHashTable *met) {
    Snapshots found = {0};
    for (; snapshot && !(shared && g_hash_table_contains(shared, snapshot)) &&
           g_hash_table_add(met, (void *)snapshot);
         snapshot = metadata_snapshot(metadata, snapshot->parent_id))
        VEC_PUSH(arena, &found, snapshot);
    return found;
}

static Snapshots lineage_apart(const Metadata *metadata, Arena *arena, const Snapshot *own,
                               const Snapshot *other) {
    g_autoptr(Arena) scratch = arena_new();
    GHashTable *others = arena_hash_table(scratch, NULL, NULL);
    walk_back(metadata, scratch, other, NULL, others);
    return walk_back(metadata, arena, own, others, arena_hash_table(scratch, NULL, NULL));
}

// Expiry may have taken the snapshots that joined a tagged ancestor to the head. Those before the gap are
// then not brought back: they were never undone.
static bool is_behind_gap(const Metadata *metadata, const RollbackPlan *plan) {
    const Snapshot *oldest = plan->undone.count ? plan->undone.items[plan->undone.count - 1] : NULL;
    return oldest && oldest->parent_id != NO_SNAPSHOT && !metadata_snapshot(metadata, oldest->parent_id) &&
           plan->target->timestamp_ms < oldest->timestamp_ms && plan->target->parent_id != oldest->parent_id;
}

Status rollback_plan(Table *table, Arena *arena, const char *branch, int64_t snapshot_id, RollbackPlan *out,
                     Error *err) {
    const Metadata *metadata = metadata_in_arena(arena, metadata_ref(table->metadata));
    *out = (RollbackPlan){branch, .target = metadata_snapshot(metadata, snapshot_id)};
    TRY(transaction_find_head(metadata, branch, &out->head, err));
    if (!out->target)
        return FAIL(err, SINTER_NOT_FOUND,
                    "there is no snapshot %" PRId64 "; it may have expired. `sinter snapshots` lists them",
                    snapshot_id);
    if (out->target == out->head)
        return SINTER_OK;
    out->undone = lineage_apart(metadata, arena, out->head, out->target);
    if (is_behind_gap(metadata, out))
        context_warn(table->context,
                     "history between snapshot %" PRId64 " and the head has expired, so more commits may be "
                     "undone than can be listed",
                     snapshot_id);
    else
        out->restored = lineage_apart(metadata, arena, out->target, out->head);
    TRY(check_files(table, out, err), "snapshot %" PRId64 " cannot be brought back", snapshot_id);
    return SINTER_OK;
}

// ---- Committing

typedef struct {
    const RollbackPlan *plan;
    int64_t now_ms;
    bool was_sent;
} Move;

static Status build_commit(void *user, const Metadata *base, json_t *requirements, json_t *updates,
                           Error *err) {
    Move *move = user;
    const RollbackPlan *plan = move->plan;
    g_autoptr(Arena) scratch = arena_new();
    const Snapshot *head;
    TRY(transaction_find_head(base, plan->branch, &head, err));
    int64_t head_id = head ? head->id : NO_SNAPSHOT, planned_id = plan->head ? plan->head->id : NO_SNAPSHOT;
    const char *departure = departure_property(scratch, planned_id),
               *now = arena_printf(scratch, "%" PRId64, move->now_ms);
    // An attempt whose answer was lost may have been built upon since.
    if (head_id == plan->target->id ||
        (move->was_sent && g_strcmp0(metadata_property(base, departure), now) == 0))
        return SINTER_OK;
    if (head_id != planned_id)
        return FAIL(err, SINTER_CONFLICT,
                    "another writer committed meanwhile, and that would be undone too. Nothing was changed; "
                    "run it again to see the new list");
    if (!metadata_snapshot(base, plan->target->id))
        return FAIL(err, SINTER_CONFLICT, "snapshot %" PRId64 " expired meanwhile", plan->target->id);
    json_array_append_new(requirements, ref_requirement(base, plan->branch));
    json_array_append_new(
        updates, ref_update(plan->branch, false, plan->target->id, ref_retention(base, plan->branch)));
    if (head)
        json_array_append_new(updates,
                              json_pack("{ss s{ss}}", "action", "set-properties", "updates", departure, now));
    move->was_sent = true;
    return departures_tidy(base, NULL, updates, err);
}

Status rollback_commit(Table *table, const RollbackPlan *plan, Error *err) {
    return table_amend(table, build_commit, &(Move){plan, context_now_ms(table->context)}, err);
}
