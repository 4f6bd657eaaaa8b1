#include "server/buckets/atlas.h"

#include <xxhash.h>

struct Atlas {
    GHashTable *folders, *ancestors;
};

Atlas *atlas_new(Arena *arena) {
    Atlas *atlas = ARENA_NEW(arena, Atlas, 1);
    *atlas = (Atlas){arena_hash_table(arena, NULL, NULL), arena_hash_table(arena, NULL, NULL)};
    return atlas;
}

void atlas_empty(Atlas *atlas) {
    g_hash_table_remove_all(atlas->folders);
    g_hash_table_remove_all(atlas->ancestors);
}

static void *key_up_to(const char *path, const char *slash) {
    return GSIZE_TO_POINTER(XXH3_64bits(path, (size_t)(slash - path)));
}

void atlas_add(Atlas *atlas, const char *path) {
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        g_hash_table_add(slash[1] ? atlas->ancestors : atlas->folders, key_up_to(path, slash));
}

bool atlas_may_overlap(const Atlas *atlas, const char *path) {
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        void *key = key_up_to(path, slash);
        if (g_hash_table_contains(atlas->folders, key) ||
            (!slash[1] && g_hash_table_contains(atlas->ancestors, key)))
            return true;
    }
    return false;
}
