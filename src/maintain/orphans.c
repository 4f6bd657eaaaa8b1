// Sweeps one table. What it refers to is read both before the listing, which must then show all of it, and
// after, when it may have grown.
#include "catalog/driver.h"
#include "format/data_paths.h"
#include "maintain/guards.h"
#include "maintain/orphans/sweep.h"
#include "store/location.h"
#include "table/amend.h"

#include <inttypes.h>

// What is known of a key: that the listing must show it, that it has, or that it is the path of a file which
// the table says is in another store.
enum { EXPECTED = 1, SEEN = 2, ELSEWHERE = 4 };

typedef struct {
    Sweep sweep;
    Table *table;
    Territory territory;
    const Area *area; // being listed
    Area metadata_area;
    DataPaths data_paths;
    Reach *reach, *others; // what the table refers to, and what others need
    Metadata *reviewed;    // the latest version in `reach`
    HashMap keys;
    int64_t unseen, old_unreferenced;
    bool is_listed;
    GHashTable *flink_jobs;
    StoreNames parked, unlogged;
    Place place;
} TableSweep;

static void table_sweep_clear(void *data) {
    TableSweep *self = data;
    metadata_free(self->reviewed);
    hash_map_clear(&self->keys);
    place_clear(&self->place);
}

// ---- References

static Status expect(void *user, const Reached *file, const Place *place, Error *err) {
    TableSweep *self = user;
    if (self->is_listed || file->may_be_gone)
        return SINTER_OK;
    bool is_inside = territory_holds(self->territory, place);
    if (!is_inside && place->origin == self->territory.items[0].origin)
        return SINTER_OK;
    int64_t *known;
    TRY(hash_map_add(&self->keys, is_inside ? place->key : place->spelled_key, &known, err));
    self->unseen += is_inside && !(*known & EXPECTED);
    *known |= is_inside ? EXPECTED : ELSEWHERE;
    return SINTER_OK;
}

static MUST_USE Status catch_up(TableSweep *self, Error *err) {
    Table *table = self->table;
    if (self->reviewed == table->metadata)
        return SINTER_OK;
    TRY(check_collectable(table->metadata, err));
    TRY(reach_add_table(self->reach, table, err));
    metadata_free(self->reviewed);
    self->reviewed = metadata_ref(table->metadata);
    return SINTER_OK;
}

static Status refuse_if_unseen(void *user, const Reached *file, const Place *place, Error *err) {
    const TableSweep *self = user;
    const int64_t *known = hash_map_find(&self->keys, place->key);
    if (file->may_be_gone || !known || (*known & (EXPECTED | SEEN)) != EXPECTED)
        return SINTER_OK;
    return FAIL(
        err, SINTER_CORRUPT,
        "the table refers to %s, which the listing of its folder lacks, so neither can be trusted. `sinter "
        "check` lists such files",
        file->location);
}

// Another process may have expired them meanwhile, so it is the latest version that is asked.
static MUST_USE Status check_all_seen(TableSweep *self, Error *err) {
    if (!self->unseen)
        return SINTER_OK;
    g_autoptr(Arena) scratch = arena_new();
    ReachOptions options = {self->sweep.context, self->sweep.places, .visit = refuse_if_unseen, .user = self};
    return reach_add_table(reach_new(scratch, &options), self->table, err);
}

// ---- The listing

static MUST_USE Status note_seen(TableSweep *self, const StoreFile *file, Error *err) {
    int64_t *known = hash_map_find(&self->keys, self->place.key);
    if (known && (*known & (EXPECTED | SEEN)) == EXPECTED) {
        *known |= SEEN;
        self->unseen--;
    }
    const int64_t *spelled = hash_map_find(&self->keys, self->place.spelled_key);
    if (spelled && *spelled & ELSEWHERE)
        return FAIL(
            err, SINTER_UNSUPPORTED,
            "the table refers to the path of %s under another scheme or host. If they are one place, say so "
            "with --map-path OLD=NEW",
            file->location);
    return SINTER_OK;
}

static bool is_in_metadata_folder(const TableSweep *self) {
    return area_holds(&self->metadata_area, &self->place) &&
           !strchr(self->place.path->str + strlen(self->metadata_area.path), '/');
}

// Outside the table's location a folder may have other uses, so only what it could write is considered there.
static bool may_be_orphan(const TableSweep *self, const char *path) {
    bool is_of_a_table =
        path_is_table_file(path) || is_metadata_file(path) || g_str_has_suffix(path, ".puffin");
    return !path_is_hidden(path, self->table->metadata) && !path_is_spared(path) &&
           (self->area == self->territory.items ||
            (is_of_a_table && !data_paths_show_another_owner(&self->data_paths, path)));
}

// Our records and Hadoop's checksums, whose loss costs nothing once they are old.
static bool is_expendable(const char *path) {
    return g_str_has_prefix(path, "_sinter/") || g_pattern_match_simple(".*.crc", location_name(path));
}

static Status take_listed(void *user, const StoreFile *file, Error *err) {
    TableSweep *self = user;
    Sweep *sweep = &self->sweep;
    Arena *arena = sweep->files_memory->arena;
    if (sweep->result->files_listed++ % 1024 == 0)
        TRY(context_check(sweep->context, err));
    places_locate(sweep->places, file->location, &self->place);
    TRY(note_seen(self, file, err));
    if (reach_has(self->reach, &self->place))
        return SINTER_OK;
    const char *path = path_below(self->area->location, file->location);
    ptrdiff_t table_length = path_shows_table(path);
    if (table_length == 0 && !is_metadata_file(path))
        return FAIL(err, SINTER_UNSUPPORTED,
                    "%s shows that a table of another format, or an archive, shares its folder",
                    file->location);
    if (table_length > 0 && !is_in_metadata_folder(self)) {
        sweep_spare_folder(sweep, file->location, (size_t)(path - file->location + table_length), true);
    } else if (is_metadata_file(path) && !path_is_hidden(path, NULL)) {
        VEC_PUSH(arena, &self->unlogged, arena_strdup(arena, file->location));
    } else if (name_is_parked_by_flink(location_name(path), self->flink_jobs)) {
        VEC_PUSH(arena, &self->parked, arena_strdup(arena, file->location));
    }
    bool is_candidate = may_be_orphan(self, path);
    self->old_unreferenced +=
        sweep_is_old(sweep, file->modified_ms) && (is_candidate || !is_expendable(path));
    return is_candidate ? sweep_add(sweep, file, err) : SINTER_OK;
}

// Flink can be told to park its manifests outside the table.
static MUST_USE Status find_parked_elsewhere(TableSweep *self, Error *err) {
    Arena *arena = self->sweep.arena;
    const char *folder = metadata_property(self->table->metadata, "flink.manifests.location");
    StoreNames names = {0};
    if (folder && *folder)
        TRY(store_list(self->sweep.store, arena, folder, &names, err));
    for (size_t i = 0; i < names.count; i++)
        if (name_is_parked_by_flink(names.items[i], self->flink_jobs))
            VEC_PUSH(arena, &self->parked, location_join(arena, folder, names.items[i]));
    return SINTER_OK;
}

// ---- Claims

static bool is_ours(void *user, const Place *place) {
    const TableSweep *self = user;
    return reach_has(self->reach, place) || reach_has(self->others, place);
}

static bool is_borrowed(void *user, const Place *place) {
    const TableSweep *self = user;
    return is_ours(user, place) || neighbours_borrow(self->sweep.neighbours, place);
}

static bool has_old_files(const Sweep *sweep) {
    for (size_t i = 0; i < sweep->result->files.count; i++)
        if (sweep_is_old(sweep, sweep->result->files.items[i].modified_ms))
            return true;
    return false;
}

static MUST_USE Status refresh(TableSweep *self, Error *err) {
    TRY(table_refresh_same(self->table, err));
    return catch_up(self, err);
}

// Asking the rest of the catalog is costly, so it waits until there is a file to mark.
static MUST_USE Status drop_claimed(TableSweep *self, Error *err) {
    Sweep *sweep = &self->sweep;
    TRY(find_parked_elsewhere(self, err));
    // Flink removes a manifest once it has committed its files, so the table is loaded after they are read.
    for (size_t i = 0; i < self->parked.count; i++)
        TRY(claim_for_flink(self->others, self->table, self->parked.items[i], err));
    TRY(refresh(self, err));
    TRY(check_all_seen(self, err));
    sweep_drop(sweep, is_ours, self);
    if (!has_old_files(sweep))
        return SINTER_OK;
    TRY(neighbours_survey(sweep->neighbours, err));
    TRY(neighbours_check_apart(sweep->neighbours, self->table, self->territory, err));
    TRY(claim_for_strangers(self->others, self->table, self->unlogged, err));
    sweep_drop(sweep, is_borrowed, self);
    return SINTER_OK;
}

// Everything that it makes lives in `arena`.
static MUST_USE Status find_orphans(TableSweep *self, Arena *arena, Error *err) {
    Table *table = self->table;
    Sweep *sweep = &self->sweep;
    *self = (TableSweep){{table->context, table->store, sweep->options, sweep->result, arena},
                         table,
                         .keys.slots.budget = table->context->budget};
    arena_defer(arena, self, table_sweep_clear);
    TRY(sweep_begin(sweep, table->catalog, err));
    self->territory = territory_of(sweep->places, arena, table->metadata);
    if (!catalog_identity(table->catalog)) // so there is no telling who else writes to a folder outside it
        self->territory.count = 1;
    self->metadata_area = places_area(sweep->places, arena, metadata_folder(table->metadata, arena));
    self->data_paths = data_paths_of(table->metadata, arena);
    self->flink_jobs = flink_job_ids(arena, table->metadata);
    self->reach =
        reach_new(arena, &(ReachOptions){table->context, sweep->places, .visit = expect, .user = self});
    self->others = reach_new(arena, &(ReachOptions){table->context, sweep->places, self->reach, true});
    TRY(catch_up(self, err));
    self->is_listed = true;
    for (self->area = self->territory.items; self->area < self->territory.items + self->territory.count;
         self->area++)
        TRY(store_walk(table->store, self->area->location, take_listed, self, err));
    TRY(drop_claimed(self, err));
    sweep_drop_young(sweep);
    sweep->result->files_spared = self->old_unreferenced - (int64_t)sweep->result->files.count;
    return SINTER_OK;
}

static Status review(void *user, const DocketEntry *entries, Fate *fates, size_t count, Error *err) {
    TableSweep *self = user;
    TRY(refresh(self, err));
    disposal_spare_reached(self->reach, entries, fates, count);
    return SINTER_OK;
}

static MUST_USE Status sweep_table(TableSweep *self, Arena *arena, Error *err) {
    Arena *attempt = arena_child(arena);
    TRY(check_may_delete(self->table, self->sweep.options->dry_run, err));
    for (int attempts = 1;; attempts++, arena_reset(attempt)) {
        Status status = find_orphans(self, attempt, err);
        if (status == SINTER_OK)
            break;
        if (!reach_was_overtaken(self->table, status, attempts)) {
            error_append(err, ". Nothing was marked or deleted");
            return status;
        }
    }
    Docket marks = docket_of_table(self->table, attempt, ORPHAN_MARKS);
    return sweep_finish(&self->sweep, &marks, review, self, err);
}

Status orphans_of_table(Table *table, Arena *arena, const OrphanOptions *options, OrphanResult *out,
                        Error *err) {
    TableSweep *self = ARENA_NEW(arena, TableSweep, 1);
    *self = (TableSweep){{.options = options, .result = out}, table};
    TRY(sweep_table(self, arena, err), "looking for orphans of %s", table->label);
    return SINTER_OK;
}

typedef struct {
    int64_t latest_ms;
    FileTotals *totals;
} DueCount;

static Status count_if_due(void *user, const DocketEntry *entry, G_GNUC_UNUSED Error *err) {
    const DueCount *count = user;
    if (entry->listed_ms <= count->latest_ms)
        docket_entry_count(entry, count->totals);
    return SINTER_OK;
}

Status orphans_count_due(const Table *table, int64_t grace_ms, FileTotals *out, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    Docket marks = docket_of_table(table, scratch, ORPHAN_MARKS);
    *out = (FileTotals){0};
    return docket_read(&marks, count_if_due, &(DueCount){context_now_ms(table->context) - grace_ms, out},
                       err);
}
