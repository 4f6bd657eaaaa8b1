#include "table/in_arena.h"

static void release_store(void *store) {
    store_free(store);
}

Store *store_in_arena(Arena *arena, Store *store) {
    return arena_defer(arena, store, release_store);
}

static void release_metadata(void *metadata) {
    metadata_free(metadata);
}

Metadata *metadata_in_arena(Arena *arena, Metadata *metadata) {
    return arena_defer(arena, metadata, release_metadata);
}

static void release_catalog(void *catalog) {
    catalog_free(catalog);
}

Catalog *catalog_in_arena(Arena *arena, Catalog *catalog) {
    return arena_defer(arena, catalog, release_catalog);
}

static void release_table(void *table) {
    table_free(table);
}

Table *table_in_arena(Arena *arena, Table *table) {
    return arena_defer(arena, table, release_table);
}
