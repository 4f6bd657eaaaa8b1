// table/files.h: the live files of a snapshot, without their metrics, so that a million of them fit in
// memory. Manifests are read on all the context's threads. A result never changes; any thread may read it.
#pragma once
#include "format/filter.h"
#include "format/manifest.h"
#include "table/table.h"
#include "table/tally.h"

// The files of one listing that are in the same partition share one of these.
typedef struct {
    const PartitionSpec *spec;
    const Value *values;
} Partition;

// For a GHashTable whose keys are partitions, of one listing or of several.
guint partition_key_hash(const void *partition);
gboolean partition_key_equal(const void *a, const void *b);

typedef struct {
    const char *location;
    const Partition *partition;
    const char *referenced_data_file; // the only file that these position deletes can be for; or NULL
    int64_t size_bytes, record_count; // as the manifest has them, which is sometimes wrong
    int64_t snapshot_id;              // that added it, and may have expired
    int64_t sequence_number, file_sequence_number;
    uint32_t manifest; // an index into `manifests`
    FileContent content;
    FileFormat format;
    bool encrypted;
    union { // by `content`
        struct {
            OptionalInt first_row_id; // its own, or inherited
            int32_t sort_order_id;    // 0 if it records none
        };
        struct { // where a deletion vector lies in its Puffin file; -1 if the manifest does not say
            int64_t content_offset, content_size_bytes;
        };
        struct {
            const int32_t *equality_ids;
            size_t equality_id_count;
        };
    };
} LiveFile;

// Copies what it needs of `entry`, and borrows `partition`. Its `manifest` is 0.
LiveFile live_file_of_entry(Arena *arena, const ManifestEntry *entry, const Partition *partition);
// What the manifest has for a file, less its column metrics and key. Borrows from `file`.
DataFile live_file_describe(const LiveFile *file);

static inline FileTotals live_file_totals(const LiveFile *file) {
    return (FileTotals){1, file->record_count, file->size_bytes};
}

// For a GHashTable whose keys are files, of one listing or of several. Two are equal if they have the same
// effect on a table: a path can hold many deletion vectors, and can be listed under another sequence number.
uint64_t live_file_hash(const LiveFile *file);
guint live_file_key_hash(const void *file);
gboolean live_file_key_equal(const void *a, const void *b);

typedef struct {
    const LiveFile **items;
    size_t count;
} FileList;

// Of the files as a set, whatever their order; 0 for none.
uint64_t file_list_hash(FileList files);

// Those of `files` that have this content, in their order.
FileList file_list_with_content(Arena *arena, FileList files, FileContent content);

typedef VEC(const LiveFile *) FileVec;

static inline FileList file_list_of(FileVec files) {
    return (FileList){files.items, files.count};
}

typedef struct {
    Metadata *metadata;       // the version that was listed, kept alive
    const Snapshot *snapshot; // or NULL
    ManifestFiles manifests;  // all the snapshot's
    const Tally **tallies;    // each manifest's live files, whatever the filter; NULL if it was not read
    FileList data, deletes;   // in order of manifest, then of entry
    // The rest is private.
    Arena *arena;
    Budget *budget;
    _Atomic size_t reserved_bytes;
} LiveFiles;

// `snapshot` is one of the table's current metadata, or NULL for no files. With a `filter`, leaves out the
// data files that can hold no matching row, and some of the delete files that apply only to those.
MUST_USE Status table_live_files(Table *table, const Snapshot *snapshot, const Filter *filter,
                                 LiveFiles **out, Error *err);
// The same for some manifests, which are borrowed.
MUST_USE Status table_files_in(Table *table, ManifestFiles manifests, LiveFiles **out, Error *err);
void live_files_free(LiveFiles *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LiveFiles, live_files_free)
// Frees them with the arena. Returns `files`.
LiveFiles *live_files_defer(Arena *arena, LiveFiles *files);

// For a GHashTable whose keys are locations: g_str_hash is slow on text this long.
guint location_key_hash(const void *location);

// Counts memory that grows with the listing, such as an index of it, against the budget until it is freed.
MUST_USE Status live_files_reserve(LiveFiles *files, size_t size_bytes, Error *err);
// Copies the data files into `arena`, oldest commit first, and each commit's in the order it listed them.
// A file that Sinter compacted stands where its last input stood.
FileList live_files_in_commit_order(const LiveFiles *files, Arena *arena);
