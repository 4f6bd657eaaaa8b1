// format/metadata_folders.h: where a table's metadata says that its files go. No I/O; any thread may call.
#pragma once
#include "format/metadata.h"

typedef VEC(const char *) Folders;

// Results point into the metadata or the arena.

// The folder that a property such as `write.data.path` names, or NULL. A relative one is under the location.
const char *metadata_folder_named_by(const Metadata *metadata, Arena *arena, const char *key);
// Its location, and then wherever its properties send data and metadata.
Folders metadata_folders(const Metadata *metadata, Arena *arena);
// The table's folder as far as the name of a metadata file tells it.
const char *metadata_file_home(Arena *arena, const char *file);
