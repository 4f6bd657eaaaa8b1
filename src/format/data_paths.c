#include "format/data_paths.h"

#include "format/metadata_folders.h"
#include "format/transform.h"
#include "store/location.h"

// Each 0 stands for a bit of the hash, the lowest last.
#define HASH_PATTERN "0000/0000/0000/00000000"
#define PARTITIONED_PATHS "write.object-storage.partitioned-paths"

// The last two parts of the location.
static const char *owner_of(Arena *arena, const char *location) {
    g_auto(GStrv) parts = g_strsplit(location_bare_path(location), "/", -1);
    const char *parent = NULL, *name = NULL;
    for (char **part = parts; *part; part++)
        if (**part) {
            parent = name;
            name = *part;
        }
    return parent ? arena_printf(arena, "%s/%s", parent, name) : arena_strdup(arena, name);
}

DataPaths data_paths_of(const Metadata *metadata, Arena *arena) {
    bool is_hashed = metadata_property_is_true(metadata, "write.object-storage.enabled");
    const char *folder = metadata_folder_named_by(metadata, arena, "write.data.path");
    if (!folder && is_hashed)
        folder = metadata_folder_named_by(metadata, arena, "write.object-storage.path");
    folder = folder ?: metadata_folder_named_by(metadata, arena, "write.folder-storage.path");
    folder = folder ?: location_join(arena, metadata->location, "data");

    bool is_inside =
        g_str_has_prefix(location_join(arena, folder, ""), location_join(arena, metadata->location, ""));
    return (DataPaths){folder, is_hashed,
                       .has_partition_folders = !is_hashed ||
                                                !metadata_property(metadata, PARTITIONED_PATHS) ||
                                                metadata_property_is_true(metadata, PARTITIONED_PATHS),
                       .owner = is_hashed && !is_inside ? owner_of(arena, metadata->location) : NULL};
}

static const char *hash_of(Arena *arena, const char *name) {
    Type string = type_of(TYPE_STRING);
    uint32_t hash = (uint32_t)transform_bucket_hash(&string, &(Value){.bytes = str_of(name)});
    char *text = arena_strdup(arena, HASH_PATTERN);
    for (size_t i = strlen(text); i-- > 0;)
        if (text[i] != '/') {
            text[i] = hash & 1 ? '1' : '0';
            hash >>= 1;
        }
    return text;
}

const char *data_paths_locate(const DataPaths *paths, Arena *arena, const char *partition_folders,
                              const char *name) {
    if (partition_folders && paths->has_partition_folders)
        name = location_join(arena, partition_folders, name);
    if (paths->owner)
        name = arena_printf(arena, "%s/%s/%s", hash_of(arena, name), paths->owner, name);
    else if (paths->is_hashed)
        name = arena_printf(arena, "%s%c%s", hash_of(arena, name), paths->has_partition_folders ? '/' : '-',
                            name);
    return location_join(arena, paths->folder, name);
}

// PyIceberg names no owner, and Java has had other hashes, each of a single folder.
bool data_paths_show_another_owner(const DataPaths *paths, const char *path) {
    while (path[strspn(path, "01")] == '/')
        path += strspn(path, "01") + 1;
    if (!paths->owner || path[strcspn(path, "/=")] != '/')
        return false;
    g_autofree char *own = g_strconcat(paths->owner, "/", NULL);
    return !g_str_has_prefix(path, own) && !g_str_has_prefix(strchr(path, '/') + 1, own);
}

const char *data_paths_given_name(const char *location) {
    const char *name = location_name(location);
    size_t hash_length = strlen(location_name(HASH_PATTERN));
    return strspn(name, "01") == hash_length && name[hash_length] == '-' ? name + hash_length + 1 : name;
}
