// format/prune.h: rules out manifests and files that cannot hold a row that a filter matches. When in doubt
// they are kept. A Pruner does not change once made; any thread may call.
#pragma once
#include "format/filter.h"
#include "format/manifest_list.h"

// A filter as it applies to the files of one partition spec.
typedef struct Pruner Pruner;

// Borrows both. A NULL filter gives a NULL pruner, which keeps everything.
const Pruner *pruner_new(Arena *arena, const Filter *filter, const PartitionSpec *spec);

// By its partition summaries.
bool pruner_keeps_manifest(const Pruner *pruner, const ManifestFile *manifest);
bool pruner_keeps_partition(const Pruner *pruner, const Value *tuple);
// By a data file's partition and metrics. Only the metrics of the filter's `field_ids` are used.
bool pruner_keeps_file(const Pruner *pruner, const DataFile *file);
