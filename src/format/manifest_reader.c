// Reads manifests: remembers their Avro schemas, and fills in what entries inherit.
#include "format/avro/container.h"
#include "format/manifest_entry.h"

#include <inttypes.h>

enum { CACHED_PLANS = 16 }; // a table has one for each of its writers, format versions and partition specs

typedef struct {
    Arena *arena;
    Str schema;
    EntryPlan plan;
} CachedPlan;

struct ManifestReader {
    AvroReader avro;
    EntryDecoder decoder;
    CachedPlan plans[CACHED_PLANS];
    size_t next_evicted;
    ManifestFile file; // only its numbers are used; `first_row_id` advances with the entries
    size_t size_bytes;
    int64_t entry_count;
};

ManifestReader *manifest_reader_new(Budget *budget) {
    ManifestReader *reader = g_new0(ManifestReader, 1);
    reader->avro.block.budget = budget;
    entry_decoder_init(&reader->decoder);
    return reader;
}

void manifest_reader_free(ManifestReader *reader) {
    if (!reader)
        return;
    avro_reader_clear(&reader->avro);
    entry_decoder_clear(&reader->decoder);
    for (size_t i = 0; i < CACHED_PLANS; i++)
        arena_free(reader->plans[i].arena);
    g_free(reader);
}

static Status find_plan(ManifestReader *reader, Str schema, const EntryPlan **out, Error *err) {
    for (size_t i = 0; i < CACHED_PLANS && reader->plans[i].arena; i++) {
        *out = &reader->plans[i].plan;
        if (str_equal(reader->plans[i].schema, schema))
            return SINTER_OK;
    }
    g_autoptr(Arena) arena = arena_new();
    EntryPlan plan;
    TRY(entry_plan_make(arena, schema, &plan, err));
    CachedPlan *cached = &reader->plans[reader->next_evicted++ % CACHED_PLANS];
    arena_free(cached->arena);
    cached->schema = arena_copy(arena, schema);
    cached->arena = g_steal_pointer(&arena);
    cached->plan = plan;
    *out = &cached->plan;
    return SINTER_OK;
}

Status manifest_reader_open(ManifestReader *reader, Str avro, const ManifestFile *file,
                            const PartitionSpec *spec, ManifestProjection projection, Error *err) {
    reader->file = *file;
    reader->size_bytes = avro.size;
    reader->entry_count = 0;
    TRY(avro_reader_open(&reader->avro, avro, err));
    const EntryPlan *plan = NULL;
    TRY(find_plan(reader, reader->avro.header.schema, &plan, err));
    return entry_decoder_start(&reader->decoder, plan, spec, projection, err);
}

static Status inherit_sequence_numbers(const ManifestReader *reader, ManifestEntry *entry, Error *err) {
    // Entries from before there were sequence numbers have 0, whichever manifest holds them now.
    bool predates = reader->file.sequence_number == 0 || !reader->decoder.plan->has_sequence_numbers;
    int64_t implied = predates ? 0 : MANIFEST_INHERIT;
    if (entry->status == ENTRY_ADDED)
        implied = reader->file.sequence_number;
    if (entry->file_sequence_number < 0)
        entry->file_sequence_number = implied;
    if (entry->sequence_number < 0)
        entry->sequence_number = implied;
    REQUIRE(entry->status != ENTRY_EXISTING || entry->sequence_number >= 0,
            "%s has no sequence number, so there is no telling which deletes apply to it",
            entry->file.location);
    return SINTER_OK;
}

static Status inherit_row_id(ManifestReader *reader, ManifestEntry *entry, Error *err) {
    OptionalInt *next = &reader->file.first_row_id;
    DataFile *file = &entry->file;
    if (!next->present || file->first_row_id.present || file->content != CONTENT_DATA ||
        entry->status == ENTRY_DELETED)
        return SINTER_OK;
    file->first_row_id = *next;
    REQUIRE(!__builtin_add_overflow(next->value, file->metrics.record_count, &next->value),
            "its row ids overflow");
    return SINTER_OK;
}

static Status read_entry(ManifestReader *reader, Arena *arena, ManifestEntry *entry, Error *err) {
    TRY(entry_decode(&reader->decoder, &reader->avro.cursor, arena, entry, err));
    bool holds_data = reader->file.content == MANIFEST_DATA;
    REQUIRE((entry->file.content == CONTENT_DATA) == holds_data, "%s is a %s file in a manifest of %s files",
            entry->file.location, holds_data ? "delete" : "data", holds_data ? "data" : "delete");
    if (entry->snapshot_id == MANIFEST_INHERIT)
        entry->snapshot_id = reader->file.added_snapshot_id;
    TRY(inherit_sequence_numbers(reader, entry, err));
    return inherit_row_id(reader, entry, err);
}

// An Avro file cut between two blocks is still well formed. Real tables get a manifest's length wrong, or
// its counts, so it takes both to tell.
static Status check_whole(const ManifestReader *reader, Error *err) {
    const ManifestFile *file = &reader->file;
    __int128 promised = (__int128)file->added_files + file->existing_files + file->deleted_files;
    REQUIRE(file->length_bytes <= (int64_t)reader->size_bytes || promised <= reader->entry_count,
            "it is truncated: it ends after %" PRId64 " of its %" PRId64 " entries, at %zu of %" PRId64
            " bytes",
            reader->entry_count, (int64_t)promised, reader->size_bytes, file->length_bytes);
    return SINTER_OK;
}

Status manifest_reader_next(ManifestReader *reader, Arena *arena, ManifestEntry *out, bool *found,
                            Error *err) {
    TRY(avro_reader_next(&reader->avro, found, err));
    if (!*found)
        return check_whole(reader, err);
    reader->entry_count++;
    TRY(read_entry(reader, arena, out, err), "entry %" PRId64, reader->entry_count);
    return SINTER_OK;
}

Status manifest_file_inline(Arena *arena, const char *location, Str avro, int64_t snapshot_id,
                            ManifestFile *out, Error *err) {
    AvroHeader header;
    TRY(avro_header_parse(avro, &header, err));
    Str written = avro_header_value(&header, "partition-spec-id");
    gint64 spec_id = 0;
    REQUIRE(!written.data ||
                g_ascii_string_to_signed(arena_text(arena, written), 10, 0, INT32_MAX, &spec_id, NULL),
            "the partition-spec-id in its header is not a number");
    *out = manifest_file_unknown();
    out->location = arena_strdup(arena, location);
    out->length_bytes = (int64_t)avro.size;
    out->spec_id = (int32_t)spec_id;
    out->added_snapshot_id = snapshot_id;
    return SINTER_OK;
}

Status manifest_recount(ManifestReader *reader, Str avro, const PartitionSpec *spec, ManifestFile *file,
                        Error *err) {
    TRY(manifest_reader_open(reader, avro, file, spec, MANIFEST_NO_METRICS, err));
    g_autoptr(Arena) scratch = arena_new();
    ManifestFile counted = *file;
    counted.added_files = counted.existing_files = counted.deleted_files = 0;
    counted.added_rows = counted.existing_rows = counted.deleted_rows = 0;
    counted.length_bytes = (int64_t)avro.size;
    for (;; arena_reset(scratch)) {
        ManifestEntry entry;
        bool found;
        TRY(manifest_reader_next(reader, scratch, &entry, &found, err));
        if (!found)
            break;
        manifest_file_count(&counted, entry.status, entry.file.metrics.record_count);
        // An EXISTING entry names an earlier snapshot than the manifest's, so it is only a last resort.
        if (file->added_snapshot_id == MANIFEST_INHERIT &&
            (entry.status != ENTRY_EXISTING || counted.added_snapshot_id == MANIFEST_INHERIT))
            counted.added_snapshot_id = entry.snapshot_id;
    }
    *file = counted;
    return SINTER_OK;
}
