// table/deleted_rows.h: which rows of some data files are deleted, by reading the delete files that apply
// to them. One thread calls; the work runs on all the context's, within its memory.
#pragma once
#include "format/position_set.h"
#include "table/deletes.h"

typedef struct {
    Table *table;
    const Metadata *metadata;   // its schemas give the types of equality keys, dropped ones too
    const NameMapping *mapping; // or NULL
    const DeleteIndex *deletes;
    // NULL, or a zeroed item for each file. With it, disputed deletes are applied and noted here, which
    // reading may show when the index did not. Without it they are SINTER_UNSUPPORTED, as any obstacle is.
    DeleteObstacle *disputes;
} DeletedRowsJob;

// `out` has an empty set for each of `files`, which may be of any partitions. Each delete file is read once
// in a call, or twice if its keys go to disk, and the cost grows with rows plus deletes. A data file is
// opened only for equality deletes, or when a position lies past the rows that its manifest entry counts.
MUST_USE Status deleted_rows_find(const DeletedRowsJob *job, FileList files, PositionSet *out, Error *err);
