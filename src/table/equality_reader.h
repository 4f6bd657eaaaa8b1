// table/equality_reader.h: the keys that equality deletes compare, from data files and delete files alike.
// Two rows have equal keys exactly when their bytes here are equal. An EqualityReader belongs to one thread
// at a time.
#pragma once
#include "format/metadata.h"
#include "format/parquet/source.h"

// The columns with these ids, each with its latest type even if it has been dropped. A column that cannot be
// a key is SINTER_UNSUPPORTED.
MUST_USE Status key_layout_build(Arena *arena, const Metadata *metadata, const int32_t *field_ids,
                                 size_t count, const Layout **out, Error *err);
// The width of the keys' Values.
uint32_t key_layout_width(const Layout *layout);

// The keys of consecutive rows. Only a key of one column can be null; in a longer one a null is a value.
typedef struct {
    LeafBatch batch; // has no repetition levels
    uint8_t max_def;
} Keys;

typedef struct EqualityReader EqualityReader;

EqualityReader *equality_reader_new(Budget *budget, Codecs *codecs);
void equality_reader_free(EqualityReader *reader);

// `source` was opened for `layout`.
void equality_reader_start(EqualityReader *reader, const Layout *layout, Source *source, RowRange rows);
// As leaf_reader_next.
MUST_USE Status equality_reader_next(EqualityReader *reader, Keys *out, Error *err);
