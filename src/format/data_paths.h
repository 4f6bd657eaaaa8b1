// format/data_paths.h: where a table's new data and delete files go, as Java's location providers choose it.
// No I/O; any thread may call.
#pragma once
#include "format/metadata.h"

// Points into the metadata and the arena.
typedef struct {
    const char *folder;
    bool is_hashed; // spread over prefixes, by which object stores limit requests
    bool has_partition_folders;
    const char *owner; // "db/table", which hashed paths outside the table's location have; or NULL
} DataPaths;

DataPaths data_paths_of(const Metadata *metadata, Arena *arena);
// `partition_folders` is NULL for a file of no one partition.
const char *data_paths_locate(const DataPaths *paths, Arena *arena, const char *partition_folders,
                              const char *name);
// Whether `path`, which is below the data folder, has the folders of another table that shares that.
bool data_paths_show_another_owner(const DataPaths *paths, const char *path);
// The name that data_paths_locate was given, pointing into `location`.
const char *data_paths_given_name(const char *location);
