#include "maintain/guards.h"

#include "base/environment.h"
#include "base/units.h"
#include "catalog/driver.h"
#include "store/location.h"
#include "store/places.h"

// One interval to write, and two more for commits that are late or retried.
enum { MARGIN_INTERVALS = 3 };

const AgeFloor RETENTION_FLOOR = {"SINTER_MIN_RETENTION", "1h",
                                  "queries and writes that are under way need their snapshots"};
const AgeFloor ORPHAN_FLOOR = {"SINTER_MIN_ORPHAN_AGE", "24h",
                               "only its age protects a file that is yet to be committed"};

Status age_floor_read(const AgeFloor *floor, int64_t *out_ms, Error *err) {
    const char *text = environment_get(floor->variable) ?: floor->default_text;
    TRY(units_parse_duration(text, out_ms, err), "%s", floor->variable);
    return SINTER_OK;
}

Status age_floor_check(const AgeFloor *floor, const char *what, int64_t age_ms, Error *err) {
    int64_t floor_ms;
    TRY(age_floor_read(floor, &floor_ms, err));
    if (age_ms >= floor_ms)
        return SINTER_OK;
    g_autoptr(Arena) scratch = arena_new();
    return FAIL(err, SINTER_INVALID, "%s is %s, under the floor of %s: %s. %s sets the floor", what,
                units_duration_text(scratch, age_ms), units_duration_text(scratch, floor_ms), floor->reason,
                floor->variable);
}

int64_t writer_margin_ms(int64_t writer_interval_ms) {
    return MIN(writer_interval_ms, INT64_MAX / MARGIN_INTERVALS) * MARGIN_INTERVALS;
}

Status check_collectable(const Metadata *metadata, Error *err) {
    // Java reads anything but "true" as false.
    if (json_object_get(metadata->properties, "gc.enabled") &&
        !metadata_property_is_true(metadata, "gc.enabled"))
        return FAIL(err, SINTER_UNSUPPORTED,
                    "the table has gc.enabled=false, which says that others may need its files");
    return SINTER_OK;
}

// Only a name with a UUID in it tells one table from another.
static bool has_version_of(const Metadata *metadata, StoreNames names) {
    g_autoptr(GHashTable) versions = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(versions, (void *)location_name(metadata->file));
    for (size_t i = 0; i < json_array_size(metadata_log(metadata)); i++)
        g_hash_table_add(versions, (void *)location_name(metadata_logged_file(metadata, i) ?: ""));
    for (size_t i = 0; i < names.count; i++)
        if (g_hash_table_contains(versions, names.items[i]) &&
            metadata_name_parse(names.items[i]).style == NAME_OF_CATALOG)
            return true;
    return false;
}

// After `cp -r`, the copy of a warehouse's catalog still points at the original's files. What shows it is
// that the warehouse has the table's metadata too, under the last parts of the table's location.
static MUST_USE Status check_not_a_copy(const Table *table, Error *err) {
    const char *warehouse = catalog_warehouse(table->catalog), *location = table->metadata->location;
    if (!warehouse || !location_local_path(warehouse))
        return SINTER_OK;
    g_autoptr(Arena) scratch = arena_new();
    Places *places = places_new(scratch, table->store);
    Area home = places_area(places, scratch, warehouse), own = places_area(places, scratch, location);
    if (area_covers(&home, &own))
        return SINTER_OK;
    for (const char *tail = location_bare_path(location); (tail = strchr(tail, '/')) && tail[1]; tail++) {
        const char *copy = location_join(scratch, warehouse, tail + 1);
        const char *folder = location_join(scratch, copy, "metadata");
        StoreNames names = {0};
        // Looked for first, so that an ordinary run counts no request for this.
        if (g_file_test(location_local_path(folder), G_FILE_TEST_IS_DIR) &&
            store_list(table->store, scratch, folder, &names, err) == SINTER_OK &&
            has_version_of(table->metadata, names) &&
            !location_same_place(store_resolve(table->store, scratch, copy),
                                 store_resolve(table->store, scratch, location)))
            return FAIL(
                err, SINTER_UNSUPPORTED,
                "the catalog seems to be a copy, and points at the original's files in %s. To work on "
                "the copy, add --map-path %.*s=%s; if the table belongs where it is, move %s away",
                location, (int)(tail - location), location, warehouse, copy);
    }
    return SINTER_OK;
}

Status check_may_delete(const Table *table, bool dry_run, Error *err) {
    TRY(check_collectable(table->metadata, err));
    Status status = table_check_writable(table, err) ?: check_not_a_copy(table, err);
    if (status != SINTER_OK && dry_run)
        context_warn(table->context, "a real run on %s would be refused: %s", table->label, err->message);
    return dry_run ? SINTER_OK : status;
}
