// format/metadata_apply.h: the next version of a table's metadata. Pure, so that every catalog commits in
// the same way; any thread may call.
#pragma once
#include "format/metadata.h"

// JSON arrays, as Iceberg's REST protocol spells them. Either may be NULL.
typedef struct {
    const json_t *requirements, *updates;
} Commit;

// The first update of this kind, or NULL.
const json_t *find_update(const json_t *updates, const char *action);

typedef struct {
    Budget *budget;
    int64_t now_ms;
    const char *base_file; // how the metadata log is to name the base; NULL for its own `file`
} ApplyOptions;

// `base` is NULL to create a table. A requirement that does not hold, or a snapshot made for an earlier
// version, is SINTER_CONFLICT; a malformed or impossible update is SINTER_INVALID. The result's `file` is
// NULL until metadata_encode names it.
MUST_USE Status metadata_apply(const Metadata *base, const Commit *commit, const ApplyOptions *options,
                               Metadata **out, Error *err);

// SINTER_UNSUPPORTED if we cannot write this table's metadata codec, or cannot tell its next row id.
MUST_USE Status metadata_check_writable(const Metadata *metadata, Error *err);
// Where its metadata files and manifests go: `write.metadata.path`, or under its location.
const char *metadata_folder(const Metadata *metadata, Arena *arena);
// Names a result of metadata_apply, which no other thread may have yet, `stem` plus the ending that its
// codec asks for. `*out` is the contents of that file, and may point into `scratch`.
MUST_USE Status metadata_encode(Metadata *metadata, const char *stem, Buffer *scratch, Str *out, Error *err);

typedef VEC(const char *) MetadataFiles;

// Appends the files that `base` logs and `next` no longer does, if the table wants them deleted.
void metadata_dropped_files(const Metadata *base, const Metadata *next, Arena *arena, MetadataFiles *out);
