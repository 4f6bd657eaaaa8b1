// table/deletes.h: which data files may have deleted rows, judged from manifests alone. It errs towards
// "may". An index never changes; any thread may read it.
#pragma once
#include "table/files.h"

typedef struct DeleteIndex DeleteIndex;

// Borrows the delete files.
const DeleteIndex *delete_index_new(Arena *arena, FileList deletes);

// A delete file that may apply to `data`, or NULL if none can.
const LiveFile *delete_index_find(const DeleteIndex *index, const LiveFile *data);
