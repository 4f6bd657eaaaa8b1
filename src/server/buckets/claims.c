// Which names and folders a client may have. Maintenance deletes in a table's folders and reads what its
// manifests name, so a table that could lay claim to another's folder would give its key power over both.
#include "catalog/pointer.h"
#include "server/buckets/shelf_parts.h"
#include "store/fence.h"
#include "store/location.h"
#include "table/table.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    MAX_SEGMENT_BYTES = 255,
    MAX_FOLDER_NAME_BYTES = 100,
    MAX_FOLDER_CHARACTERS = 900,
    SUFFIX_CHARACTERS = 8
};

#define ATLAS_LIFE_US (60 * G_TIME_SPAN_SECOND)

static bool has_control_character(const char *text) {
    for (; *text; text++)
        if (g_ascii_iscntrl(*text))
            return true;
    return false;
}

// ---- Names

Status check_new_name(Shelf *shelf, TableName name, Error *err) {
    const char *label = shelf_label(shelf, name);
    if (!name.space[0] || !name.name[0] || !g_utf8_validate(label, -1, NULL) ||
        has_control_character(label) || g_utf8_strlen(name.space, -1) > MAX_NAME_CHARACTERS ||
        g_utf8_strlen(name.name, -1) > MAX_NAME_CHARACTERS)
        return FAIL(err, SINTER_INVALID, "a name has 1 to %d characters, none of them a control character",
                    MAX_NAME_CHARACTERS);
    // Maintenance is given a table by its label, which must lead to no other table and to no path.
    TableName parsed;
    if (pointer_check_new_name(name, err) != SINTER_OK || table_argument_is_location(label) ||
        table_name_parse(shelf->arena, label, &parsed, err) != SINTER_OK ||
        strcmp(parsed.space, name.space) != 0 || strcmp(parsed.name, name.name) != 0)
        return FAIL(
            err, SINTER_INVALID,
            "a name cannot hold a slash or a quote, begin with a dot, begin or end with a space, or end "
            "as a metadata file does");
    return SINTER_OK;
}

Status claim_name(Shelf *shelf, TableName name, Error *err) {
    Item item;
    TRY(space_require(shelf, name.space, err));
    Status status = shelf_find(shelf, name, ITEM_ANY, &item, err);
    if (status == SINTER_OK)
        return snagged(shelf, SNAG_EXISTS,
                       FAIL(err, SINTER_EXISTS, "the %s %s exists already",
                            item.kind == ITEM_VIEW    ? "view"
                            : item.kind == ITEM_LANCE ? "Lance table"
                                                      : "table",
                            shelf_label(shelf, name)));
    if (status != SINTER_NOT_FOUND)
        return status;
    shelf->snag = SNAG_NONE;
    return check_new_name(shelf, name, err);
}

// ---- Locations

// We never decode a location, but engines and Lance do, and must come to the same place.
static bool is_plain(const Shelf *shelf, const char *location) {
    const char *root = location_bare_path(shelf->bucket.location), *path = location_bare_path(location);
    if (g_str_has_prefix(path, root))
        path += strlen(root);
    if (strpbrk(path, "%?#\\") || strstr(path, "//") || strstr(path, "/./") || g_str_has_suffix(path, "/.") ||
        has_control_character(location))
        return false;
    for (; *path; path += *path == '/') {
        if (strcspn(path, "/") > MAX_SEGMENT_BYTES)
            return false;
        path = strchrnul(path, '/');
    }
    return true;
}

Status check_inside(Shelf *shelf, const char *location, Error *err) {
    if (strnlen(location, 4L * MAX_LOCATION_CHARACTERS) >= 4L * MAX_LOCATION_CHARACTERS ||
        !g_utf8_validate(location, -1, NULL) || g_utf8_strlen(location, -1) > MAX_LOCATION_CHARACTERS)
        return FAIL(err, SINTER_INVALID, "a location has at most %d characters", MAX_LOCATION_CHARACTERS);
    if (store_check_fence(shelf->store, location, err) != SINTER_OK)
        return SINTER_INVALID;
    if (!is_plain(shelf, location))
        return FAIL(err, SINTER_INVALID,
                    "a location cannot hold %%, ?, #, \\, //, a control character or a part of over %d bytes",
                    MAX_SEGMENT_BYTES);
    return SINTER_OK;
}

// `surveys` also reads the metadata of the tables that other programs have changed, for their other folders.
static MUST_USE Status read_claims(Shelf *shelf, bool surveys, Error *err) {
    if (shelf->has_claims && (shelf->has_surveyed || !surveys))
        return SINTER_OK;
    if (surveys)
        TRY(records_catch_up(shelf, err));
    g_autoptr(Arena) scratch = arena_new();
    shelf->claims = (Claims){0};
    TRY(sql_items_claims(shelf->sql, places_new(scratch, shelf->store), shelf->arena, &shelf->claims, err));
    shelf->has_claims = true;
    shelf->has_surveyed = surveys;
    return SINTER_OK;
}

static const char *path_of(Shelf *shelf, const char *folder) {
    g_autoptr(Arena) scratch = arena_new();
    return places_area(places_new(scratch, shelf->store), shelf->arena, folder).path;
}

// The rival is not named, since the key may have no right to know of it.
static bool has_rival(Claims claims, TableName name, const char *path) {
    for (size_t i = 0; i < claims.count; i++) {
        const Claim *claim = &claims.items[i];
        if ((g_str_has_prefix(path, claim->path) || g_str_has_prefix(claim->path, path)) &&
            (strcmp(claim->name.name, name.name) != 0 || strcmp(claim->name.space, name.space) != 0))
            return true;
    }
    return false;
}

static bool is_under_a_file(Shelf *shelf, const char *folder) {
    const char *path = location_local_path(store_resolve(shelf->store, shelf->arena, folder));
    struct stat status;
    return path && stat(location_join(shelf->arena, path, "metadata/"), &status) != 0 && errno == ENOTDIR;
}

// That it could be a table's, if it is free.
static MUST_USE Status check_fit(Shelf *shelf, const char *folder, const char **path, Error *err) {
    TRY(check_inside(shelf, folder, err));
    *path = path_of(shelf, folder);
    if (g_utf8_strlen(folder, -1) > MAX_FOLDER_CHARACTERS)
        return FAIL(err, SINTER_INVALID, "a table's location has at most %d characters",
                    MAX_FOLDER_CHARACTERS);
    if (fence_is_root(store_fence(shelf->store), *path))
        return FAIL(err, SINTER_INVALID, "%s is the bucket's own location. Choose a folder in it", folder);
    if (is_under_a_file(shelf, folder))
        return FAIL(err, SINTER_INVALID, "%s cannot be a table's folder: a file is in the way", folder);
    return SINTER_OK;
}

// Against the claims that have been read, if any, and what this turn has granted.
static MUST_USE Status take_folder(Shelf *shelf, TableName name, const char *folder, const char *path,
                                   Error *err) {
    if ((shelf->has_claims && has_rival(shelf->claims, name, path)) || has_rival(shelf->granted, name, path))
        return FAIL(err, SINTER_INVALID, "%s overlaps the location of another table or view", folder);
    if (shelf->has_layout)
        atlas_add(shelf->bucket.entry->atlas, path);
    return SINTER_OK;
}

static MUST_USE Status check_folder(Shelf *shelf, TableName name, const char *folder, Error *err) {
    const char *path;
    TRY(check_fit(shelf, folder, &path, err));
    if (g_strcmp0(folder, shelf->chosen_place) != 0) // which try_place has looked into, in this turn
        TRY(read_claims(shelf, true, err));
    return take_folder(shelf, name, folder, path, err);
}

static bool has_folder(const Outline *outline, const char *folder) {
    for (size_t i = 0; outline && i < outline->folders.count; i++)
        if (strcmp(outline->folders.items[i], folder) == 0)
            return true;
    return false;
}

Status claim_folders(Shelf *shelf, Arena *holder, TableName name, const Outline *base, const Outline *next,
                     Error *err) {
    Folders wanted = {0};
    for (size_t i = 0; i < next->folders.count; i++)
        if (!has_folder(base, next->folders.items[i]))
            VEC_PUSH(shelf->arena, &wanted, next->folders.items[i]);
    // Others know a table by the home of its metadata file.
    const char *home = next->file ? metadata_file_home(shelf->arena, next->file) : NULL;
    if (home && !folders_hold(next->folders, home) &&
        !(base && base->file && strcmp(home, metadata_file_home(shelf->arena, base->file)) == 0))
        VEC_PUSH(shelf->arena, &wanted, home);
    if (wanted.count)
        TRY(shelf_hold_layout(shelf, holder, err));
    for (size_t i = 0; i < wanted.count; i++) {
        TRY(check_folder(shelf, name, wanted.items[i], err));
        // So that two tables of one commit cannot take the same.
        VEC_PUSH(shelf->arena, &shelf->granted, (Claim){name, path_of(shelf, wanted.items[i])});
    }
    return SINTER_OK;
}

// ---- The usual place

// A name that had to be changed gets a suffix, so that two cannot become one.
static const char *folder_name(Shelf *shelf, const char *name) {
    char *safe = g_strdelimit(arena_strdup(shelf->arena, name), "%?#\\/:*[]{} ", '_');
    if (strlen(safe) > MAX_FOLDER_NAME_BYTES)
        *g_utf8_find_prev_char(safe, safe + MAX_FOLDER_NAME_BYTES + 1) = '\0';
    return strcmp(safe, name) == 0 ? safe
                                   : arena_printf(shelf->arena, "%s-%.*s", safe, SUFFIX_CHARACTERS,
                                                  shelf_derived_id(shelf, name));
}

static MUST_USE Status renew_atlas(Shelf *shelf, Error *err) {
    BucketEntry *entry = shelf->bucket.entry;
    if (g_get_monotonic_time() < entry->atlas_until_us)
        return SINTER_OK;
    TRY(read_claims(shelf, false, err));
    atlas_empty(entry->atlas);
    for (size_t i = 0; i < shelf->claims.count; i++)
        atlas_add(entry->atlas, shelf->claims.items[i].path);
    for (size_t i = 0; i < shelf->granted.count; i++)
        atlas_add(entry->atlas, shelf->granted.items[i].path);
    entry->atlas_until_us = g_get_monotonic_time() + ATLAS_LIFE_US;
    return SINTER_OK;
}

// Whatever lies there already, such as a dropped table's files, would become the new table's orphans. Since
// it must be empty, no table has files there that its pointer does not show, or that the atlas has yet to
// learn of.
static MUST_USE Status try_place(Shelf *shelf, TableName name, const char *folder, Error *err) {
    StoreNames names = {0};
    const char *path;
    TRY(check_fit(shelf, folder, &path, err));
    TRY(store_list(shelf->store, shelf->arena, folder, &names, err));
    if (names.count)
        return FAIL(err, SINTER_INVALID, "%s is not empty", folder);
    if (shelf->has_layout)
        TRY(renew_atlas(shelf, err));
    if (!shelf->has_layout || atlas_may_overlap(shelf->bucket.entry->atlas, path))
        TRY(read_claims(shelf, false, err));
    return take_folder(shelf, name, folder, path, err);
}

Status shelf_place(Shelf *shelf, TableName name, const char *wanted, const char **out, Error *err) {
    Arena *arena = shelf->arena;
    shelf->snag = SNAG_NONE;
    *out = wanted;
    if (wanted)
        return check_folder(shelf, name, wanted, err);
    TRY(check_new_name(shelf, name, err));
    const char *parent, *own = folder_name(shelf, name.name);
    TRY(space_location(shelf, name.space, &parent, err));
    parent = parent ?: location_join(arena, shelf->bucket.location, folder_name(shelf, name.space));
    const char *unique = arena_printf(arena, "%s-%s", own, context_uuid(shelf->desk->context, arena));
    const char *const places[] = {location_join(arena, parent, own), location_join(arena, parent, unique),
                                  location_join(arena, shelf->bucket.location, unique)};
    Status status = SINTER_INVALID;
    for (size_t i = 0; i < G_N_ELEMENTS(places) && status == SINTER_INVALID; i++) {
        *out = places[i];
        status = try_place(shelf, name, *out, err);
    }
    shelf->chosen_place = status == SINTER_OK && shelf->has_layout ? *out : NULL;
    return status;
}

// ---- References

bool folders_hold(Folders folders, const char *file) {
    const char *local = location_local_path(file);
    for (size_t i = 0; i < folders.count && !strstr(file, ".."); i++) {
        const char *folder = local ? location_local_path(folders.items[i]) : folders.items[i];
        size_t length = folder ? strlen(folder) - g_str_has_suffix(folder, "/") : 0;
        if (folder && strncmp(local ?: file, folder, length) == 0 && (local ?: file)[length] == '/')
            return true;
    }
    return false;
}

Status check_not_anothers(Shelf *shelf, TableName name, const char *file, Error *err) {
    if (store_check_fence(shelf->store, file, err) != SINTER_OK)
        return SINTER_INVALID;
    TRY(read_claims(shelf, true, err));
    if (has_rival(shelf->claims, name, path_of(shelf, file)))
        return FAIL(err, SINTER_INVALID, "%.1000s is in the location of another table or view", file);
    return SINTER_OK;
}

static bool has_statistics(const Metadata *metadata, const char *list, const char *file) {
    const json_t *entries = metadata ? json_object_get(metadata->tree, list) : NULL;
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (g_strcmp0(json_text_at(json_array_get(entries, i), "statistics-path"), file) == 0)
            return true;
    return false;
}

// The fence would stop maintenance at these anyway; here the writer is told.
Status check_references(Shelf *shelf, TableName name, const Metadata *base, const Metadata *next,
                        Error *err) {
    static const char *const LISTS[] = {"statistics", "partition-statistics"};
    Folders own = metadata_folders(next, shelf->arena);
    for (size_t i = 0; i < next->snapshots.count; i++) {
        const Snapshot *snapshot = &next->snapshots.items[i];
        const Snapshot *known = base ? metadata_snapshot(base, snapshot->id) : NULL;
        const char *file = snapshot->manifest_list;
        if (file && !(known && g_strcmp0(known->manifest_list, file) == 0) && !folders_hold(own, file))
            TRY(check_not_anothers(shelf, name, file, err), "a snapshot's manifest list");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(LISTS); i++) {
        const json_t *entries = json_object_get(next->tree, LISTS[i]);
        for (size_t j = 0; j < json_array_size(entries); j++) {
            const char *file = json_text_at(json_array_get(entries, j), "statistics-path");
            if (file && !folders_hold(own, file) && !has_statistics(base, LISTS[i], file))
                TRY(check_not_anothers(shelf, name, file, err), "a statistics file");
        }
    }
    return SINTER_OK;
}
