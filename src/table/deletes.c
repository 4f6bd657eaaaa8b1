// Within one scope, the delete file with the highest sequence number applies if any does.
#include "table/deletes.h"

#include "store/location.h"

struct DeleteIndex {
    const LiveFile *global_equality;
    GHashTable *equality_by_partition, *positions_by_partition;
    // By bare path: engines disagree about rows whose delete spells the scheme or host another way.
    GHashTable *positions_by_file;
};

static void release_table(void *table) {
    g_hash_table_unref(table);
}

static GHashTable *table_in(Arena *arena, GHashFunc hash, GEqualFunc equal) {
    return arena_defer(arena, g_hash_table_new(hash, equal), release_table);
}

static const LiveFile *later(const LiveFile *known, const LiveFile *file) {
    return known && known->sequence_number >= file->sequence_number ? known : file;
}

static void keep_latest(GHashTable *table, const void *key, const LiveFile *file) {
    g_hash_table_insert(table, (void *)key, (void *)later(g_hash_table_lookup(table, key), file));
}

const DeleteIndex *delete_index_new(Arena *arena, FileList deletes) {
    DeleteIndex *index = ARENA_NEW(arena, DeleteIndex, 1);
    index->equality_by_partition = table_in(arena, partition_key_hash, partition_key_equal);
    index->positions_by_partition = table_in(arena, partition_key_hash, partition_key_equal);
    index->positions_by_file = table_in(arena, location_key_hash, g_str_equal);
    for (size_t i = 0; i < deletes.count; i++) {
        const LiveFile *file = deletes.items[i];
        if (file->referenced_data_file)
            keep_latest(index->positions_by_file, location_bare_path(file->referenced_data_file), file);
        else if (file->content == CONTENT_POSITION_DELETES)
            keep_latest(index->positions_by_partition, file->partition, file);
        else if (partition_spec_is_unpartitioned(file->partition->spec))
            index->global_equality = later(index->global_equality, file);
        else
            keep_latest(index->equality_by_partition, file->partition, file);
    }
    return index;
}

static const LiveFile *look_up(GHashTable *table, const void *key) {
    return g_hash_table_size(table) ? g_hash_table_lookup(table, key) : NULL;
}

// Position deletes reach the data of their own commit, and equality deletes do not.
static bool reaches(const LiveFile *deletes, const LiveFile *data) {
    return deletes->content == CONTENT_POSITION_DELETES ? data->sequence_number <= deletes->sequence_number
                                                        : data->sequence_number < deletes->sequence_number;
}

const LiveFile *delete_index_find(const DeleteIndex *index, const LiveFile *data) {
    const LiveFile *latest[] = {
        look_up(index->positions_by_file, location_bare_path(data->location)),
        look_up(index->positions_by_partition, data->partition),
        look_up(index->equality_by_partition, data->partition),
        index->global_equality,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(latest); i++)
        if (latest[i] && reaches(latest[i], data))
            return latest[i];
    return NULL;
}
