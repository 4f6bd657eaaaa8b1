// A block is a header, its tags, and its keys as PLAIN. The header points to the bucket's previous block, so
// memory holds only where the last one is.
#include "table/key_spill.h"

#include <xxhash.h>

enum { SMALLEST_BLOCK_BYTES = 4096, LARGEST_BLOCK_BYTES = 64 * 1024, MOST_BUCKETS = 512 };

typedef struct {
    KeyBlock previous;
    size_t count;
} Header;

typedef struct {
    Buffer front, keys; // of the block being filled: room for its header and then its tags; and the rest
    KeyBlock last;
} Bucket;

struct KeySpill {
    Budget *budget;
    Spill *file;
    uint32_t width;
    size_t tag_bytes, block_bytes, bucket_count;
    Bucket buckets[MOST_BUCKETS];
};

Status key_spill_new(Context *context, uint32_t width, size_t tag_bytes, size_t memory_bytes, KeySpill **out,
                     Error *err) {
    Spill *file = NULL;
    TRY(spill_new(context, &file, err));
    size_t blocks_bytes = memory_bytes / 2; // a buffer that has grown has room to spare
    size_t count = CLAMP(blocks_bytes / SMALLEST_BLOCK_BYTES, 1, MOST_BUCKETS);
    KeySpill *spill = *out = g_new(KeySpill, 1);
    *spill = (KeySpill){
        context->budget, file, width, tag_bytes, MIN(blocks_bytes / count, LARGEST_BLOCK_BYTES), count};
    for (size_t i = 0; i < count; i++)
        spill->buckets[i].front.budget = spill->buckets[i].keys.budget = context->budget;
    return SINTER_OK;
}

static void free_buffers(Bucket *bucket) {
    buffer_free(&bucket->front);
    buffer_free(&bucket->keys);
}

void key_spill_free(KeySpill *spill) {
    if (!spill)
        return;
    for (size_t i = 0; i < spill->bucket_count; i++)
        free_buffers(&spill->buckets[i]);
    spill_free(spill->file);
    g_free(spill);
}

size_t key_spill_bucket_count(const KeySpill *spill) {
    return spill->bucket_count;
}

static MUST_USE Status write_block(KeySpill *spill, Bucket *bucket, Error *err) {
    if (bucket->front.size == 0)
        return SINTER_OK;
    Header header = {bucket->last, (bucket->front.size - sizeof header) / spill->tag_bytes};
    memcpy(bucket->front.data, &header, sizeof header);
    bucket->last =
        (KeyBlock){spill_size_bytes(spill->file), (int64_t)(bucket->front.size + bucket->keys.size)};
    TRY(spill_append(spill->file, buffer_str(&bucket->front), err));
    TRY(spill_append(spill->file, buffer_str(&bucket->keys), err));
    bucket->front.size = bucket->keys.size = 0;
    if (bucket->keys.capacity > 2 * spill->block_bytes) // one long key made it so
        buffer_free(&bucket->keys);
    return SINTER_OK;
}

Status key_spill_add(KeySpill *spill, const LeafBatch *batch, const void *tags, Error *err) {
    const uint64_t seed = 1; // a bucket's keys must still spread over a KeySet
    size_t length_bytes = spill->width ? 0 : 4;
    for (size_t i = 0; i < batch->value_count; i++) {
        Str key = batch_value(batch, i);
        uint32_t hash = (uint32_t)XXH3_64bits_withSeed(key.data, key.size, seed);
        Bucket *bucket = &spill->buckets[hash * (uint64_t)spill->bucket_count >> 32];
        if (bucket->front.size == 0)
            TRY(buffer_reset(&bucket->front, sizeof(Header), err));
        TRY(buffer_append(&bucket->front, (const uint8_t *)tags + i * spill->tag_bytes, spill->tag_bytes,
                          err));
        TRY(buffer_append(&bucket->keys, key.data - length_bytes, key.size + length_bytes, err));
        if (bucket->front.size + bucket->keys.size >= spill->block_bytes)
            TRY(write_block(spill, bucket, err));
    }
    return SINTER_OK;
}

Status key_spill_flush(KeySpill *spill, Error *err) {
    for (size_t i = 0; i < spill->bucket_count; i++) {
        TRY(write_block(spill, &spill->buckets[i], err));
        free_buffers(&spill->buckets[i]);
    }
    return SINTER_OK;
}

BucketReader bucket_reader_make(const KeySpill *spill, size_t bucket) {
    Buffer empty = {.budget = spill->budget};
    return (BucketReader){
        .spill = spill, .next = spill->buckets[bucket].last, .bytes = empty, .offsets = empty};
}

void bucket_reader_clear(BucketReader *reader) {
    buffer_free(&reader->bytes);
    buffer_free(&reader->offsets);
}

Status bucket_reader_next(BucketReader *reader, Error *err) {
    const KeySpill *spill = reader->spill;
    Buffer *bytes = &reader->bytes;
    reader->keys = (Values){0};
    if (reader->next.size_bytes == 0)
        return SINTER_OK;
    TRY(buffer_reset(bytes, (size_t)reader->next.size_bytes, err));
    TRY(spill_read(spill->file, reader->next.offset_bytes, bytes->size, bytes->data, err));
    const Header *header = (const Header *)bytes->data;
    size_t front_bytes = sizeof *header + header->count * spill->tag_bytes;
    reader->next = header->previous;
    reader->tags = header + 1;
    return values_view((Str){bytes->data + front_bytes, bytes->size - front_bytes}, spill->width,
                       header->count, &reader->offsets, &reader->keys, err);
}
