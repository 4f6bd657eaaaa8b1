// table/draft.h: one attempt at a new snapshot, and the commit that would publish it. No I/O.
#pragma once
#include "format/manifest.h"
#include "table/table.h"
#include "table/tally.h"

typedef struct {
    Arena *arena; // of the attempt
    const Metadata *base;
    const char *branch;
    const Snapshot *parent; // or NULL
    int64_t snapshot_id, sequence_number;
    Property property; // that the same commit sets; or zeroed
    // What an operation fills in.
    const char *operation;
    ManifestFiles manifests;
    Tally added, removed;
    const Tally *total; // of the new snapshot, if it was counted; otherwise the parent's summary is trusted
    size_t changed_partitions;
    const char *tag; // or NULL; the same commit puts it on the snapshot `tagged_id`, for good
    int64_t tagged_id;
    // What the table must still have when the commit lands; either may be NULL.
    const Snapshot *needed_snapshot;
    const PartitionSpec *needed_spec;
    const json_t *schema; // or NULL; the same commit makes it the current one, under its "schema-id"
    json_t *summary;      // or NULL; further entries for this attempt's
    // For a table that is replaced: what the same commit first does to its definition, and the id of the
    // schema that it then has. The snapshot has no parent.
    const Commit *redefinition;
    int32_t redefined_schema_id;
} Draft;

// Appends to its manifests.
void draft_list(Draft *draft, ManifestFiles manifests);
// Sets `total` once `added` and `removed` are known. It takes over `before`, the parent's tally, which is
// NULL if that was not counted.
void draft_count_total(Draft *draft, Tally *before);

// `described` has further entries for the summary. The commit lives in the draft's arena.
MUST_USE Status draft_to_commit(const Draft *draft, const char *manifest_list, const json_t *described,
                                int64_t now_ms, Commit *out, Error *err);
