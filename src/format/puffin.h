// format/puffin.h: writes Puffin files of deletion vectors. Reading needs no footer, since a manifest says
// where each vector is. One thread at a time.
#pragma once
#include "format/position_set.h"
#include "store/store.h"

typedef struct {
    const char *data_location;
    const PositionSet *positions;
    int64_t offset_bytes, size_bytes, cardinality; // results
} PuffinVector;

// Writes a whole file, and finishes the upload.
MUST_USE Status puffin_write_vectors(Budget *budget, Upload *upload, PuffinVector *vectors, size_t count,
                                     int64_t *file_size_bytes, Error *err);
