// One live file: how it is made from a manifest entry and back, and when two are the same.
#include "format/position_deletes.h"
#include "table/files.h"

#include <xxhash.h>

enum { USUAL_TRUNCATED_BOUND_BYTES = 16 };

guint partition_key_hash(const void *partition) {
    const Partition *key = partition;
    return (guint)partition_hash(key->spec, key->values);
}

gboolean partition_key_equal(const void *a, const void *b) {
    const Partition *left = a, *right = b;
    return left->spec->id == right->spec->id && partition_equal(left->spec, left->values, right->values);
}

guint location_key_hash(const void *location) {
    return (guint)XXH3_64bits(location, strlen(location));
}

static int64_t offset_of(const LiveFile *file) {
    return file->content == CONTENT_POSITION_DELETES ? file->content_offset : 0;
}

uint64_t live_file_hash(const LiveFile *file) {
    uint64_t seed = (uint64_t)offset_of(file) * 0x9e3779b97f4a7c15 + (uint64_t)file->sequence_number;
    return XXH3_64bits_withSeed(file->location, strlen(file->location), seed);
}

guint live_file_key_hash(const void *file) {
    return (guint)live_file_hash(file);
}

gboolean live_file_key_equal(const void *a, const void *b) {
    const LiveFile *left = a, *right = b;
    return left == right ||
           (left->content == right->content && offset_of(left) == offset_of(right) &&
            left->sequence_number == right->sequence_number && strcmp(left->location, right->location) == 0 &&
            partition_key_equal(left->partition, right->partition));
}

uint64_t file_list_hash(FileList files) {
    uint64_t hash = 0;
    for (size_t i = 0; i < files.count; i++)
        hash += live_file_hash(files.items[i]) + partition_key_hash(files.items[i]->partition);
    return hash;
}

FileList file_list_with_content(Arena *arena, FileList files, FileContent content) {
    FileVec found = {0};
    for (size_t i = 0; i < files.count; i++)
        if (files.items[i]->content == content)
            VEC_PUSH(arena, &found, files.items[i]);
    return file_list_of(found);
}

static const char *only_target(Arena *arena, const DataFile *file) {
    if (file->content != CONTENT_POSITION_DELETES)
        return NULL;
    if (file->referenced_data_file && *file->referenced_data_file)
        return arena_strdup(arena, file->referenced_data_file);
    // A writer that cuts both bounds short without rounding the upper one up makes them equal too.
    const ColumnMetrics *paths = data_file_column(file, FIELD_ID_DELETED_PATH);
    bool is_one_path = paths && paths->lower_bound.size > USUAL_TRUNCATED_BOUND_BYTES &&
                       str_equal(paths->lower_bound, paths->upper_bound);
    return is_one_path ? arena_text(arena, paths->lower_bound) : NULL;
}

static void keep_details(Arena *arena, const DataFile *file, LiveFile *out) {
    if (file->content == CONTENT_DATA) {
        int64_t order_id = file->sort_order_id.present ? file->sort_order_id.value : 0;
        out->first_row_id = file->first_row_id;
        out->sort_order_id = order_id == (int32_t)order_id ? (int32_t)order_id : 0;
    } else if (file->content == CONTENT_POSITION_DELETES) {
        out->content_offset = file->content_offset.present ? file->content_offset.value : -1;
        out->content_size_bytes = file->content_size_bytes.present ? file->content_size_bytes.value : -1;
    } else {
        int32_t *ids = ARENA_NEW(arena, int32_t, file->equality_ids.count);
        for (size_t i = 0; i < file->equality_ids.count; i++)
            ids[i] = file->equality_ids.items[i];
        out->equality_ids = ids;
        out->equality_id_count = file->equality_ids.count;
    }
}

LiveFile live_file_of_entry(Arena *arena, const ManifestEntry *entry, const Partition *partition) {
    const DataFile *file = &entry->file;
    LiveFile live = {
        .location = arena_strdup(arena, file->location),
        .partition = partition,
        .referenced_data_file = only_target(arena, file),
        .size_bytes = file->metrics.file_size_bytes,
        .record_count = file->metrics.record_count,
        .snapshot_id = entry->snapshot_id,
        .sequence_number = entry->sequence_number,
        .file_sequence_number = entry->file_sequence_number,
        .content = file->content,
        .format = file->format,
        .encrypted = file->key_metadata.size > 0,
    };
    keep_details(arena, file, &live);
    return live;
}

DataFile live_file_describe(const LiveFile *file) {
    DataFile out = {.content = file->content,
                    .format = file->format,
                    .location = file->location,
                    .spec_id = file->partition->spec->id,
                    .partition = file->partition->values,
                    .metrics = {file->record_count, file->size_bytes},
                    .referenced_data_file = file->referenced_data_file};
    if (file->content == CONTENT_DATA) {
        out.first_row_id = file->first_row_id;
        out.sort_order_id = (OptionalInt){file->sort_order_id != 0, file->sort_order_id};
    } else if (file->content == CONTENT_EQUALITY_DELETES) {
        out.equality_ids.items = (int32_t *)file->equality_ids;
        out.equality_ids.count = file->equality_id_count;
    } else if (file->format == FILE_PUFFIN) {
        out.content_offset = (OptionalInt){file->content_offset >= 0, file->content_offset};
        out.content_size_bytes = (OptionalInt){file->content_size_bytes >= 0, file->content_size_bytes};
    }
    return out;
}
