// Plan, record, commit, delete. A file is deleted only if it was reached before, and the table as it is
// loaded just then does not reach it; so it does not matter who committed what, or which run made the record.
#include "maintain/expire.h"

#include "maintain/guards.h"
#include "maintain/lost_refs.h"
#include "maintain/unused_metadata.h"
#include "store/location.h"
#include "table/amend.h"
#include "table/batches.h"
#include "table/holds.h"
#include "table/in_arena.h"
#include "table/refs.h"

#include <inttypes.h>

#define DOCKET_NAME "expiring"

typedef struct {
    Table *table;
    const ExpireOptions *options;
    ExpireResult *result;
    Arena *arena; // the result's
    ChargedArena *files_memory;
    int64_t now_ms;
    Places *places;
    Territory territory;
    Docket docket;
    Reach *kept;
    Metadata *reviewed; // the version whose every snapshot is in `kept`; or NULL
    Metadata *amended;  // the last version for which snapshots were asked to go; or NULL
    VEC(Table *) twins;
    HashMap listed;       // the keys of `result->files`
    bool has_table_files; // which only manifests can show to be in use
} Expiry;

static void expiry_clear(void *data) {
    Expiry *self = data;
    for (size_t i = 0; i < self->twins.count; i++)
        table_free(self->twins.items[i]);
    metadata_free(self->reviewed);
    metadata_free(self->amended);
    hash_map_clear(&self->listed);
}

// ---- Planning

static MUST_USE Status list_file(Expiry *self, DocketEntry entry, const Place *place, Error *err) {
    int64_t *times;
    TRY(hash_map_add(&self->listed, place->key ^ place->spelled_key << 1, &times, err));
    if ((*times)++)
        return SINTER_OK;
    if (!self->options->deletes_outside && !territory_holds(self->territory, place)) {
        docket_entry_count(&entry, &self->result->outside);
        return SINTER_OK;
    }
    entry.location = arena_strdup(self->files_memory->arena, entry.location);
    VEC_PUSH(self->files_memory->arena, &self->result->files, entry);
    TRY(charged_arena_settle(self->files_memory, err), "the list of files to delete");
    return SINTER_OK;
}

static Status list_doomed(void *user, const Reached *file, const Place *place, Error *err) {
    Expiry *self = user;
    self->has_table_files |= file->kind <= REACHED_DELETES;
    return list_file(
        self, (DocketEntry){file->location, file->size_bytes, 0, self->now_ms, file->kind, file->content},
        place, err);
}

static Status list_recorded(void *user, const DocketEntry *entry, Error *err) {
    Expiry *self = user;
    g_auto(Place) place = {0};
    places_locate(self->places, entry->location, &place);
    self->has_table_files = true; // whatever kind the record gives it
    return list_file(self, *entry, &place, err);
}

// The manifests of what stays are read only if there is a data or delete file to decide on.
static MUST_USE Status keep_snapshots(Expiry *self, const Table *table, GHashTable *but, bool with_files,
                                      Error *err) {
    TRY(reach_add_snapshots(self->kept, table, (SnapshotPick){but}, err));
    return with_files ? reach_read_manifests(self->kept, table, err) : SINTER_OK;
}

// The table's own manifests must have been read, since only it knows their partition specs.
static MUST_USE Status keep_twins(Expiry *self, Error *err) {
    for (size_t i = 0; i < self->twins.count; i++) {
        Table *twin = self->twins.items[i];
        TRY(table_refresh(twin, err), "the table %s, which shares its folder", twin->label);
        TRY(keep_snapshots(self, twin, NULL, true, err), "the table %s, which shares its folder",
            twin->label);
    }
    return SINTER_OK;
}

static MUST_USE Status load_twins(Expiry *self, Arena *arena, Error *err) {
    Table *table = self->table;
    TableNames names = {0};
    TRY(neighbours_find_twins(self->options->neighbours ?: neighbours_new(arena, table->catalog), table,
                              arena, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        Table *twin = NULL;
        TRY(table_load(table->catalog, names.items[i], &twin, err), "the table %s, which shares its folder",
            table_name_text(arena, names.items[i]));
        VEC_PUSH(arena, &self->twins, twin);
    }
    return SINTER_OK;
}

static MUST_USE Status find_files(Expiry *self, Arena *arena, Error *err) {
    Table *table = self->table;
    GHashTable *expired = self->result->retention.expired;
    TRY(docket_read(&self->docket, list_recorded, self, err));
    if (!g_hash_table_size(expired) && !self->result->files.count)
        return SINTER_OK;
    TRY(load_twins(self, arena, err));
    TRY(keep_snapshots(self, table, expired, self->twins.count, err));
    TRY(keep_twins(self, err));
    // What cannot be read of a snapshot that is going can only leave orphans.
    ReachOptions options = {table->context, self->places, self->kept, true, list_doomed, self};
    Reach *doomed = reach_new(arena, &options);
    TRY(reach_add_snapshots(doomed, table, (SnapshotPick){expired, true}, err));
    if (doomed->unread.count)
        TRY(reach_read_manifests(self->kept, table, err));
    TRY(reach_read_manifests(doomed, table, err));
    if (doomed->lost_files)
        context_warn(table->context,
                     "%" PRId64
                     " manifests or lists of expiring snapshots of %s are missing or damaged. `sinter "
                     "orphans` will find the files that they named",
                     doomed->lost_files, table->label);
    return SINTER_OK;
}

// Everything that it makes lives in `arena`.
static MUST_USE Status plan(Expiry *self, Arena *arena, Error *err) {
    Table *table = self->table;
    const Metadata *metadata = metadata_in_arena(arena, metadata_ref(table->metadata));
    *self = (Expiry){table,
                     self->options,
                     self->result,
                     arena,
                     charged_arena_new(arena, table->context->budget),
                     context_now_ms(table->context),
                     places_new(arena, table->store),
                     .docket = docket_of_table(table, arena, DOCKET_NAME),
                     .listed.slots.budget = table->context->budget};
    arena_defer(arena, self, expiry_clear);
    *self->result = (ExpireResult){.snapshots_before = (int64_t)metadata->snapshots.count};
    TRY(retention_decide(metadata, arena, &self->options->retention, self->now_ms, &self->result->retention,
                         err));
    self->kept = reach_new(arena, &(ReachOptions){table->context, self->places});
    // Either of a table's usual folders may be a link to another disk.
    self->territory = territory_of(self->places, arena, metadata);
    territory_add(&self->territory, self->places, arena, location_join(arena, metadata->location, "data"));
    territory_add(&self->territory, self->places, arena,
                  location_join(arena, metadata->location, "metadata"));
    return find_files(self, arena, err);
}

// ---- Committing

static void add_update(json_t *updates, const char *action, const char *key, json_t *ids) {
    if (json_array_size(ids))
        json_array_append_new(updates, json_pack("{ss sO}", "action", action, key, ids));
}

// A server may not take a snapshot's statistics along unless it is asked to.
static void remove_statistics(const Metadata *base, GHashTable *expired, const char *key, json_t *updates) {
    const json_t *list = json_object_get(base->tree, key);
    g_autofree char *action = g_strdup_printf("remove-%s", key);
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *id = json_object_get(json_array_get(list, i), "snapshot-id");
        if (id && g_hash_table_contains(expired, &(int64_t){json_integer_value(id)}))
            json_array_append_new(updates, json_pack("{ss sO}", "action", action, "snapshot-id", id));
    }
}

static MUST_USE Status remove_unused(Expiry *self, const Metadata *base, GHashTable *expired,
                                     json_t *requirements, json_t *updates, Error *err) {
    json_auto_t *schema_ids = json_array(), *spec_ids = json_array();
    TRY(keep_snapshots(self, self->table, expired, false, err));
    find_unused_metadata(base, expired, self->kept, schema_ids, spec_ids);
    add_update(updates, "remove-partition-specs", "spec-ids", spec_ids);
    add_update(updates, "remove-schemas", "schema-ids", schema_ids);
    json_array_append_new(requirements, json_pack("{ss si}", "type", "assert-current-schema-id",
                                                  "current-schema-id", base->schema->id));
    json_array_append_new(requirements, json_pack("{ss si}", "type", "assert-default-spec-id",
                                                  "default-spec-id", base->spec->id));
    self->result->schemas_removed = MAX(self->result->schemas_removed, (int64_t)json_array_size(schema_ids));
    self->result->specs_removed = MAX(self->result->specs_removed, (int64_t)json_array_size(spec_ids));
    return SINTER_OK;
}

static gboolean is_not_in(void *id, G_GNUC_UNUSED void *value, void *set) {
    return !g_hash_table_contains(set, id);
}

// Of the planned snapshots, those go that this version would expire too: a tag may have been added since.
static Status build_commit(void *user, const Metadata *base, json_t *requirements, json_t *updates,
                           Error *err) {
    Expiry *self = user;
    g_autoptr(Arena) scratch = arena_new();
    Retention now;
    TRY(check_collectable(base, err));
    TRY(retention_decide(base, scratch, &self->options->retention, self->now_ms, &now, err));
    g_hash_table_foreach_remove(now.expired, is_not_in, self->result->retention.expired);
    for (size_t i = 0; i < base->refs.count; i++)
        json_array_append_new(requirements, ref_requirement(base, base->refs.items[i].name));
    for (size_t i = 0; i < now.dropped_refs.count; i++)
        json_array_append_new(updates, json_pack("{ss ss}", "action", "remove-snapshot-ref", "ref-name",
                                                 now.dropped_refs.items[i]));
    remove_statistics(base, now.expired, "statistics", updates);
    remove_statistics(base, now.expired, "partition-statistics", updates);
    json_auto_t *ids = json_array();
    for (size_t i = 0; i < base->snapshots.count; i++)
        if (g_hash_table_contains(now.expired, &base->snapshots.items[i].id))
            json_array_append_new(ids, json_integer(base->snapshots.items[i].id));
    add_update(updates, "remove-snapshots", "snapshot-ids", ids);
    if (json_array_size(ids) && !self->options->dry_run)
        TRY(batches_keep(self->table, now.expired, err));
    if (json_array_size(ids)) {
        TRY(departures_tidy(base, now.expired, updates, err));
        metadata_free(self->amended);
        self->amended = metadata_ref(self->table->metadata);
    }
    return self->options->cleans_metadata ? remove_unused(self, base, now.expired, requirements, updates, err)
                                          : SINTER_OK;
}

static void note_what_went(Expiry *self, const Metadata *planned) {
    const Metadata *now = self->table->metadata;
    ExpireResult *result = self->result;
    bool is_dry = self->options->dry_run;
    for (size_t i = 0; i < planned->snapshots.count; i++) {
        int64_t id = planned->snapshots.items[i].id;
        if (g_hash_table_contains(result->retention.expired, &id) && (is_dry || !metadata_snapshot(now, id)))
            VEC_PUSH(self->arena, &result->expired_ids, id);
    }
    for (size_t i = 0; i < result->retention.dropped_refs.count; i++)
        if (is_dry || !metadata_find_ref(now, result->retention.dropped_refs.items[i]))
            VEC_PUSH(self->arena, &result->dropped_refs, result->retention.dropped_refs.items[i]);
}

static MUST_USE Status record_and_commit(Expiry *self, Error *err) {
    const Metadata *planned = self->table->metadata; // which the plan keeps alive
    const ExpireResult *result = self->result;
    bool expires = g_hash_table_size(result->retention.expired) > 0;
    if (self->options->dry_run) {
        json_auto_t *requirements = json_array(), *updates = json_array();
        TRY(build_commit(self, planned, requirements, updates, err));
    } else if (expires || result->retention.dropped_refs.count || self->options->cleans_metadata) {
        if (expires)
            TRY(docket_replace(&self->docket, result->files.items, result->files.count, err));
        TRY(table_amend(self->table, build_commit, self, err));
    }
    note_what_went(self, planned);
    return SINTER_OK;
}

// The record goes too, or the next run would delete what the ref reached.
static MUST_USE Status check_no_ref_was_lost(Expiry *self, Error *err) {
    LostRef lost = {0};
    if (self->amended)
        TRY(find_lost_ref(self->table, self->arena, self->amended, self->result->retention.expired, &lost,
                          err),
            "the snapshots were expired, but no file was deleted");
    if (!lost.name)
        return SINTER_OK;
    Status status = docket_replace(&self->docket, NULL, 0, err);
    return FAIL(
        err, SINTER_IO,
        "the ref '%s' was created during the commit, and the catalog dropped it with its snapshot. No "
        "file was deleted: %s still has the ref, and can be read until `sinter %s` deletes its files",
        lost.name, lost.metadata_file, status == SINTER_OK ? "orphans" : "expire");
}

// ---- Deleting

static Status review(void *user, const DocketEntry *entries, Fate *fates, size_t count, Error *err) {
    Expiry *self = user;
    Table *table = self->table;
    bool is_dry = self->options->dry_run;
    if (!is_dry)
        TRY(table_refresh_same(table, err));
    if (self->reviewed != table->metadata) {
        TRY(check_collectable(table->metadata, err));
        // Manifests that were put off may be of snapshots that another run has expired since.
        if (self->has_table_files && self->kept->unread.count)
            self->kept = reach_new(self->arena, &(ReachOptions){table->context, self->places});
        TRY(keep_snapshots(self, table, is_dry ? self->result->retention.expired : NULL,
                           self->has_table_files || self->twins.count, err));
        metadata_free(self->reviewed);
        self->reviewed = metadata_ref(table->metadata);
    }
    TRY(keep_twins(self, err));
    disposal_spare_reached(self->kept, entries, fates, count);
    return SINTER_OK;
}

static MUST_USE Status delete_files(Expiry *self, Error *err) {
    ExpireResult *result = self->result;
    const Table *table = self->table;
    Disposal disposal = {table->context,         table->store, self->options->max_bytes,
                         self->options->dry_run, review,       self};
    result->fates = ARENA_NEW(self->arena, Fate, result->files.count);
    Status status = dispose_of(&disposal, result->files.items, result->fates, result->files.count, err);
    DocketEntries pending = {0};
    for (size_t i = 0; i < result->files.count; i++) {
        const DocketEntry *entry = &result->files.items[i];
        if (result->fates[i] == FATE_DELETED) {
            docket_entry_count(entry, &result->deleted[entry->kind]);
            result->position_deletes += entry->content == CONTENT_POSITION_DELETES;
            result->equality_deletes += entry->content == CONTENT_EQUALITY_DELETES;
        }
        if (result->fates[i] == FATE_PENDING)
            docket_entry_count(entry, &result->pending);
        if (result->fates[i] == FATE_PENDING && status == SINTER_OK)
            VEC_PUSH(self->arena, &pending, *entry);
    }
    if (status == SINTER_CANCELLED &&
        (result->expired_ids.count || result->pending.files < (int64_t)result->files.count))
        return SINTER_OK;
    if (status != SINTER_OK) {
        error_append(err, ". %zu snapshots were expired, and running again deletes the rest of their files",
                     result->expired_ids.count);
        return status == SINTER_CONFLICT ? SINTER_IO : status; // which would say that nothing was committed
    }
    return self->options->dry_run ? SINTER_OK
                                  : docket_replace(&self->docket, pending.items, pending.count, err);
}

static MUST_USE Status expire(Expiry *self, Arena *arena, Error *err) {
    Arena *attempt = arena_child(arena);
    TRY(check_may_delete(self->table, self->options->dry_run, err));
    for (int attempts = 1;; attempts++, arena_reset(attempt)) {
        Status status = plan(self, attempt, err);
        if (status == SINTER_OK)
            break;
        if (!reach_was_overtaken(self->table, status, attempts)) {
            error_append(err, ". Nothing was changed");
            return status;
        }
    }
    Status status = record_and_commit(self, err);
    if (status != SINTER_OK)
        error_append(err, ". No file was deleted, and running again is safe");
    TRY(status);
    TRY(check_no_ref_was_lost(self, err));
    TRY(delete_files(self, err));
    if (self->amended && !self->options->dry_run)
        batches_tidy(self->table, self->amended);
    return SINTER_OK;
}

Status expire_table(Table *table, Arena *arena, const ExpireOptions *options, ExpireResult *out, Error *err) {
    Expiry *self = ARENA_NEW(arena, Expiry, 1);
    *self = (Expiry){table, options, out};
    TRY(expire(self, arena, err), "expiring snapshots of %s", table->label);
    return SINTER_OK;
}

FileTotals expire_total_deleted(const ExpireResult *result) {
    FileTotals total = {0};
    for (size_t i = 0; i < REACHED_KIND_COUNT; i++)
        totals_add(&total, result->deleted[i]);
    return total;
}

static Status count_recorded(void *totals, const DocketEntry *entry, G_GNUC_UNUSED Error *err) {
    docket_entry_count(entry, totals);
    return SINTER_OK;
}

Status expire_count_pending(const Table *table, FileTotals *out, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    Docket docket = docket_of_table(table, scratch, DOCKET_NAME);
    *out = (FileTotals){0};
    return docket_read(&docket, count_recorded, out, err);
}
