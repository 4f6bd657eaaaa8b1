// format/parquet/unshredder.h: rebuilds whole variant values from the columns that a file shreds them into.
// They use each row's metadata as it is stored. One thread at a time.
#pragma once
#include "format/parquet/source_private.h"

typedef struct Unshredder Unshredder;

// For some rows of one variant column. It holds a page of each of the variant's columns.
Unshredder *unshredder_new(Budget *budget, Codecs *codecs, Source *source, const Shredding *shredding,
                           RowRange rows);
void unshredder_free(Unshredder *unshredder);

// The values of the next whole rows, with the file's levels of the variant's metadata; valid until the next
// call. `*is_last` tells when the rows are used up. Columns that contradict each other are SINTER_CORRUPT.
MUST_USE Status unshredder_next(Unshredder *unshredder, LeafBatch *out, bool *is_last, Error *err);
