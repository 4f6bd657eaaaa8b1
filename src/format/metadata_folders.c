#include "format/metadata_folders.h"

#include "store/location.h"

static bool is_relative(const char *location) {
    return location_local_path(location) == location && location[0] != '/';
}

// Where the location is relative too, both are as the writer's working directory had them.
const char *metadata_folder_named_by(const Metadata *metadata, Arena *arena, const char *key) {
    const char *folder = metadata_property(metadata, key);
    if (!folder || !folder[0])
        return NULL;
    return is_relative(folder) && !is_relative(metadata->location)
               ? location_join(arena, metadata->location, folder)
               : folder;
}

Folders metadata_folders(const Metadata *metadata, Arena *arena) {
    static const char *const KEYS[] = {"write.data.path", "write.metadata.path", "write.folder-storage.path",
                                       "write.object-storage.path"};
    Folders folders = {0};
    VEC_PUSH(arena, &folders, metadata->location);
    for (size_t i = 0; i < G_N_ELEMENTS(KEYS); i++) {
        const char *folder = metadata_folder_named_by(metadata, arena, KEYS[i]);
        if (folder)
            VEC_PUSH(arena, &folders, folder);
    }
    return folders;
}

const char *metadata_file_home(Arena *arena, const char *file) {
    char *folder = arena_text(arena, (Str){(const uint8_t *)file, (size_t)(location_name(file) - file)});
    if (g_str_has_suffix(folder, "/metadata/"))
        folder[strlen(folder) - strlen("metadata/")] = '\0';
    return folder;
}
