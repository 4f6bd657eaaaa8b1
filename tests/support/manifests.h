// support/manifests.h: whole manifests in memory, for tests and fuzzers.
#pragma once
#include "format/manifest.h"

typedef VEC(ManifestEntry) ManifestEntries;

// Every entry, with all its metrics.
MUST_USE Status manifest_read_all(Budget *budget, Arena *arena, Str avro, const ManifestFile *file,
                                  const PartitionSpec *spec, ManifestEntries *out, Error *err);
// Aborts unless every field is the same.
void assert_same_file(const PartitionSpec *spec, const DataFile *a, const DataFile *b);
// Writes the live entries as EXISTING, and aborts unless they read back the same. Fails if the writer does.
MUST_USE Status manifest_check_carried(Budget *budget, const ManifestWriterOptions *options,
                                       ManifestEntries entries, Error *err);
