// format/metadata.h: one version of a table's metadata. It never changes once made and is shared by
// reference, so any thread may read it. No I/O.
//
// Fields that we do not know survive a commit: most of the document is kept as a JSON tree, and the two
// lists that grow with history, which Jansson would spend most of a small job on, as their original text.
#pragma once
#include "format/partition.h"

enum { NO_SNAPSHOT = -1, NO_SCHEMA = -1 };

#define MAIN_BRANCH "main"

typedef struct {
    int64_t id;
    int64_t parent_id;       // or NO_SNAPSHOT
    int64_t sequence_number; // 0 in version 1
    int64_t timestamp_ms;
    int32_t schema_id;         // or NO_SCHEMA
    const char *manifest_list; // NULL if a version 1 snapshot names its manifests itself
    Str text;                  // its JSON object: see snapshot_json
} Snapshot;

typedef struct {
    int64_t snapshot_id, timestamp_ms;
    Str text;
} SnapshotLogEntry;

typedef struct {
    const char *name;
    int64_t snapshot_id;
    bool is_tag;
} SnapshotRef;

typedef struct {
    const char *file; // where this version is stored
    int format_version;
    const char *uuid; // NULL in some version 1 tables
    const char *location;
    int64_t last_sequence_number, last_updated_ms, last_column_id;
    int64_t next_row_id;       // negative before version 3, or if the table does not say
    const Schema *schema;      // the current one
    const PartitionSpec *spec; // the default one
    VEC(Schema) schemas;
    VEC(PartitionSpec) specs;
    VEC(Snapshot) snapshots; // as listed, which is usually oldest first
    VEC(SnapshotLogEntry) snapshot_log;
    VEC(SnapshotRef) refs;    // has "main" whenever the table has a current snapshot
    const json_t *properties; // an object, never NULL
    const json_t *tree;       // the document without "snapshots" and "snapshot-log"
    Str text;                 // the whole document
    // The rest is private.
    Arena *arena;
    Buffer storage;
    size_t reserved_bytes;
    GHashTable *snapshots_by_id;
} Metadata;

// Reads versions 1 to 3 from `bytes`, JSON or gzip, which it takes, leaving the buffer empty. Later versions
// and encrypted tables are SINTER_UNSUPPORTED. The result must not outlive the buffer's budget.
MUST_USE Status metadata_parse(const char *file, Buffer *bytes, Metadata **out, Error *err);
// SINTER_CORRUPT unless `bytes`, which it may unzip, are JSON that was written to its end and gives a
// location.
MUST_USE Status metadata_check_finished(Buffer *bytes, Error *err);
Metadata *metadata_ref(Metadata *metadata);
void metadata_free(Metadata *metadata); // drops one reference
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Metadata, metadata_free)

// Each gives NULL if there is none.
const Snapshot *metadata_snapshot(const Metadata *metadata, int64_t id);
const Schema *metadata_schema(const Metadata *metadata, int32_t id);
const PartitionSpec *metadata_spec(const Metadata *metadata, int32_t id);
const SnapshotRef *metadata_find_ref(const Metadata *metadata, const char *name);
const char *metadata_property(const Metadata *metadata, const char *key);

// False if another table has taken the name since. True if `then` has no UUID, as version 1 allows.
bool metadata_is_same_table(const Metadata *then, const Metadata *now);

// The highest id that a partition field has had.
int64_t metadata_last_partition_id(const Metadata *metadata);

// The list of earlier metadata files, oldest first, and the location in one of its entries. Either may be
// NULL.
const json_t *metadata_log(const Metadata *metadata);
const char *metadata_logged_file(const Metadata *metadata, size_t index);

// The snapshot that a branch or tag points at; NULL names "main". `*out` is NULL for the main branch of an
// empty table. An unknown name is SINTER_NOT_FOUND, suggesting the nearest.
MUST_USE Status metadata_head(const Metadata *metadata, const char *ref, const Snapshot **out, Error *err);
// Whether `ancestor_id` is `snapshot` or is reached from it through parents that have not expired.
bool metadata_descends_from(const Metadata *metadata, const Snapshot *snapshot, int64_t ancestor_id);

bool metadata_property_is_true(const Metadata *metadata, const char *key);
// Leaves `*value` alone if the property is not set. Below `least`, or not a number, is SINTER_UNSUPPORTED.
MUST_USE Status metadata_property_int(const Metadata *metadata, const char *key, int64_t least,
                                      int64_t *value, Error *err);
// `*out` is NULL if the table has none.
MUST_USE Status metadata_name_mapping(const Metadata *metadata, Arena *arena, const NameMapping **out,
                                      Error *err);

// Parses the snapshot's object, which then lives as long as `arena`. NULL if it is not valid UTF-8.
const json_t *snapshot_json(Arena *arena, const Snapshot *snapshot);
// Whether its text holds `key` anywhere, which is much quicker than parsing it to find out.
bool snapshot_mentions(const Snapshot *snapshot, const char *key);
// Its "summary", which has the "operation"; or NULL.
const json_t *snapshot_summary(Arena *arena, const Snapshot *snapshot);
// A count in a summary; COUNT_UNKNOWN (-1) if the summary is NULL, lacks it or holds something else.
int64_t summary_count(const json_t *summary, const char *key);
