// table/delete_writer.h: writes deleted positions as the table's format version wants them. One thread at a
// time.
#pragma once
#include "format/position_set.h"
#include "table/files.h"
#include "table/transaction.h"

typedef struct {
    const char *location; // of a data file, as the metadata spells it
    const Partition *partition;
    const PositionSet *positions; // not empty
} DeletesForFile;

// Writes one DataFile to `out` for each of `files`, pointing only into `arena`: in version 2 a position
// delete file whose bounds name that data file alone, and in version 3 a deletion vector, many to a Puffin
// file. The new files are named through the transaction.
MUST_USE Status delete_writer_write(Transaction *transaction, Arena *arena, const DeletesForFile *files,
                                    size_t count, DataFile *out, Error *err);
