// A file's name has a checksum of its contents. So it needs no lock, rename or sync: one that is half written
// or damaged is passed over, and two writers of one name write the same bytes.
#include "table/latest/index_files.h"

#include "format/name_mapping.h"
#include "store/location.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#define FOLDER "_sinter/latest"
#define NAME_FORMAT "v1-%016" PRIx64 "-%016" PRIx64 "-%016" PRIx64 "-%016" PRIx64 ".parquet"

// Writers that commit at the same time each need an earlier index to start from.
enum { KEPT_FILES = 4, NAME_PARTS = 4, PART_LENGTH = 17 };

static uint64_t terms_of(const Metadata *metadata, const Schema *schema, const Contract *contract) {
    g_autoptr(GString) text = g_string_new(metadata->uuid ?: metadata->location);
    g_string_append_printf(text, "\n%s\n%d %d", metadata_property(metadata, NAME_MAPPING_PROPERTY) ?: "",
                           contract->time->id, contract->ingest_time ? contract->ingest_time->id : -1);
    for (size_t i = 0; i < contract->series_key.count; i++)
        g_string_append_printf(text, " %d", contract->series_key.items[i]->id);
    for (size_t i = 0; i < schema->column_count; i++) {
        const Field *field = schema->columns[i].field;
        g_string_append_printf(text, "\n%d %d %s %s", field->id, field->required, field->type.name,
                               field->name);
    }
    return XXH3_64bits(text->str, text->len);
}

static const char *location_of(const IndexFiles *files, const IndexFile *file) {
    return location_join(files->arena, files->table->metadata->location,
                         arena_printf(files->arena, FOLDER "/" NAME_FORMAT, file->terms,
                                      (uint64_t)file->timestamp_ms, (uint64_t)file->snapshot_id,
                                      file->checksum));
}

// Only a name that we would have written counts, so nothing else is ever deleted.
static bool parse_name(const IndexFiles *files, const char *name, IndexFile *out) {
    uint64_t parts[NAME_PARTS];
    if (strlen(name) < strlen("v1-") + NAME_PARTS * PART_LENGTH)
        return false;
    for (size_t i = 0; i < NAME_PARTS; i++)
        parts[i] = g_ascii_strtoull(name + strlen("v1-") + i * PART_LENGTH, NULL, 16);
    *out = (IndexFile){NULL, parts[0], parts[3], (int64_t)parts[2], (int64_t)parts[1]};
    out->location = location_of(files, out);
    return strcmp(location_name(out->location), name) == 0;
}

IndexFiles index_files_list(Table *table, Arena *arena, const Schema *schema, const Contract *contract) {
    IndexFiles files = {table, arena, terms_of(table->metadata, schema, contract)};
    StoreNames names = {0};
    Error error;
    if (store_list(table->store, arena, location_join(arena, table->metadata->location, FOLDER), &names,
                   &error) != SINTER_OK)
        files.failure = arena_strdup(arena, error.message);
    for (size_t i = 0; i < names.count; i++) {
        IndexFile file;
        if (parse_name(&files, names.items[i], &file))
            VEC_PUSH(arena, &files.files, file);
    }
    return files;
}

static bool is_of(const IndexFiles *files, const IndexFile *file, int64_t snapshot_id) {
    return file->terms == files->terms && file->snapshot_id == snapshot_id;
}

const IndexFile *index_files_find(const IndexFiles *files, int64_t snapshot_id) {
    for (size_t i = 0; i < files->files.count; i++)
        if (is_of(files, &files->files.items[i], snapshot_id))
            return &files->files.items[i];
    return NULL;
}

bool index_files_are_ahead(const IndexFiles *files, const Snapshot *snapshot) {
    for (const IndexFile *file = files->files.items; file < files->files.items + files->files.count; file++)
        if (file->terms == files->terms && file->timestamp_ms > snapshot->timestamp_ms &&
            !metadata_snapshot(files->table->metadata, file->snapshot_id))
            return true;
    return false;
}

bool index_files_load(IndexFiles *files, int64_t snapshot_id, Buffer *into) {
    Error ignored;
    for (size_t i = 0; i < files->files.count; i++) {
        const IndexFile *file = &files->files.items[i];
        if (is_of(files, file, snapshot_id) &&
            store_read_whole(files->table->store, file->location, into, &ignored) == SINTER_OK &&
            XXH3_64bits(into->data, into->size) == file->checksum)
            return true;
    }
    buffer_free(into);
    return false;
}

static int compare_newest_first(const void *left, const void *right) {
    const IndexFile *a = left, *b = right;
    return (a->timestamp_ms < b->timestamp_ms) - (a->timestamp_ms > b->timestamp_ms);
}

static bool serves_a_ref(const IndexFiles *files, const IndexFile *file) {
    const Metadata *metadata = files->table->metadata;
    for (size_t i = 0; i < metadata->refs.count; i++)
        if (is_of(files, file, metadata->refs.items[i].snapshot_id))
            return true;
    return false;
}

// Any that the snapshot has already was found to be damaged.
static StoreNames find_obsolete(IndexFiles *files, const Snapshot *snapshot) {
    StoreNames obsolete = {0};
    if (files->files.count)
        qsort(files->files.items, files->files.count, sizeof(IndexFile), compare_newest_first);
    for (size_t i = 0; i < files->files.count; i++) {
        const IndexFile *file = &files->files.items[i];
        if (is_of(files, file, snapshot->id) || (i + 1 >= KEPT_FILES && !serves_a_ref(files, file)))
            VEC_PUSH(files->arena, &obsolete, file->location);
    }
    return obsolete;
}

Status index_files_save(IndexFiles *files, const Snapshot *snapshot, Str bytes, Error *err) {
    Store *store = files->table->store;
    IndexFile file = {NULL, files->terms, XXH3_64bits(bytes.data, bytes.size), snapshot->id,
                      snapshot->timestamp_ms};
    StoreNames obsolete = find_obsolete(files, snapshot);
    Status deleted = obsolete.count ? store_delete(store, obsolete.items, obsolete.count, err) : SINTER_OK;
    Status written = store_write(store, location_of(files, &file), bytes, err);
    return written == SINTER_OK || written == SINTER_EXISTS ? deleted : written;
}
