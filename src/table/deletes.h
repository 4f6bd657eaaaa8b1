// table/deletes.h: which data files may have deleted rows, judged from manifests alone. It errs towards
// "may". An index never changes; any thread may read it.
#pragma once
#include "table/files.h"

typedef struct DeleteIndex DeleteIndex;

// Borrows the delete files.
const DeleteIndex *delete_index_new(Arena *arena, FileList deletes);

// Each gives a delete file that may apply to `data`, or NULL if none can.
const LiveFile *delete_index_find(const DeleteIndex *index, const LiveFile *data);
// Among position deletes and deletion vectors only.
const LiveFile *delete_index_find_positions(const DeleteIndex *index, const LiveFile *data);
