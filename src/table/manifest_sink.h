// table/manifest_sink.h: streams entries into a transaction's new manifests, starting another when one is
// full or the partition spec or kind of content changes. The transaction's thread only.
//     g_auto(ManifestSink) sink = {.transaction = transaction, .arena = arena};
#pragma once
#include "table/files.h"
#include "table/transaction.h"

typedef struct {
    Transaction *transaction;
    Arena *arena;              // of `manifests`
    int64_t wanted_size_bytes; // of each manifest; 0: as the table says
    ManifestFiles manifests;   // those that are finished
    Tally tally;               // of every entry but the encoded ones
    // The rest is private.
    ManifestWriter *writer;
    Metadata *metadata; // has the writer's spec
    ManifestWriterOptions options;
    int64_t target_size_bytes;
} ManifestSink;

void manifest_sink_clear(ManifestSink *sink);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ManifestSink, manifest_sink_clear)

// `commit.manifest.target-size-bytes`, or 8MB.
MUST_USE Status manifest_target_size(const Metadata *metadata, int64_t *size_bytes, Error *err);
// The size at which a sink ends a manifest, which the memory budget limits.
MUST_USE Status manifest_sink_target_size(const Table *table, int64_t wanted_size_bytes, int64_t *out,
                                          Error *err);

// `sequence_number` is the file's data sequence number, or MANIFEST_INHERIT for the commit's.
MUST_USE Status manifest_sink_add(ManifestSink *sink, const DataFile *file, int64_t sequence_number,
                                  Error *err);
// An entry of an earlier manifest, as manifest_writer_keep takes it.
MUST_USE Status manifest_sink_keep(ManifestSink *sink, const ManifestEntry *entry, Error *err);
MUST_USE Status manifest_sink_keep_encoded(ManifestSink *sink, const ManifestWriterOptions *encoded_for,
                                           const EncodedEntry *entry, Error *err);
// Adds many files, a spec at a time, and then flushes. Each spec's files keep their order.
MUST_USE Status manifest_sink_add_all(ManifestSink *sink, const DataFile *const *files, size_t count,
                                      int64_t sequence_number, Error *err);
// Records files as DELETED, without column metrics. Other writers find their conflicts by these entries.
MUST_USE Status manifest_sink_remove_all(ManifestSink *sink, FileList files, Error *err);
// Uploads the open manifest, if there is one.
MUST_USE Status manifest_sink_flush(ManifestSink *sink, Error *err);
