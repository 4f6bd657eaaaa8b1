// table/key_spill.h: keys on disk, sorted into buckets by their hash, so that a join can take one bucket at a
// time. Each key has a tag of the caller's. One thread at a time adds; once flushed, any number may read.
#pragma once
#include "base/spill.h"
#include "format/parquet/values.h"

typedef struct KeySpill KeySpill;

// Spills that are made with the same `memory_bytes`, which is what they hold until flushed, put equal keys in
// the same bucket.
MUST_USE Status key_spill_new(Context *context, uint32_t width, size_t tag_bytes, size_t memory_bytes,
                              KeySpill **out, Error *err);
void key_spill_free(KeySpill *spill);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KeySpill, key_spill_free)

// Adds the values of `batch`, which are as many as the `tags`.
MUST_USE Status key_spill_add(KeySpill *spill, const LeafBatch *batch, const void *tags, Error *err);
MUST_USE Status key_spill_flush(KeySpill *spill, Error *err);
size_t key_spill_bucket_count(const KeySpill *spill);

// Where some keys of a bucket lie.
typedef struct {
    int64_t offset_bytes, size_bytes;
} KeyBlock;

// Goes through one bucket, a block at a time.
typedef struct {
    Values keys; // none at the end
    const void *tags;
    // The rest is private.
    const KeySpill *spill;
    KeyBlock next;
    Buffer bytes, offsets;
} BucketReader;

BucketReader bucket_reader_make(const KeySpill *spill, size_t bucket);
void bucket_reader_clear(BucketReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BucketReader, bucket_reader_clear)
MUST_USE Status bucket_reader_next(BucketReader *reader, Error *err);
