#include "format/parquet/bloom.h"

#include "format/parquet/thrift.h"

#include <math.h>
#include <xxhash.h>

enum { BLOCK_WORDS = 8, BLOCK_BYTES = 32, LARGEST_BYTES = 128 * 1024 * 1024 };

Status bloom_start(Buffer *bits, const WriteOptions *options, const LeafOptions *leaf, int64_t most_values,
                   Error *err) {
    double count = (double)(leaf->bloom_ndv ? leaf->bloom_ndv : most_values);
    // Blocks fill unevenly, which costs a quarter more than the formula for an even spread.
    double wanted_bytes = 1.25 * -count / log1p(-pow(leaf->bloom_fpp, 1.0 / BLOCK_WORDS));
    size_t size = BLOCK_BYTES;
    while ((double)size < wanted_bytes && size * 2 <= MIN(options->bloom_max_bytes, LARGEST_BYTES))
        size *= 2;
    TRY(buffer_reset(bits, size, err));
    memset(bits->data, 0, size);
    return SINTER_OK;
}

void bloom_add(Buffer *bits, const Values *values, const uint32_t *picks, size_t count) {
    static const uint32_t salts[BLOCK_WORDS] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                                0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    uint64_t blocks = bits->size / BLOCK_BYTES;
    for (size_t i = 0; i < count; i++) {
        Str value = values_at(values, picks ? picks[i] : i);
        uint64_t hash = XXH64(value.data, value.size, 0);
        uint32_t *block = (uint32_t *)bits->data + ((hash >> 32) * blocks >> 32) * BLOCK_WORDS;
        for (size_t word = 0; word < BLOCK_WORDS; word++)
            block[word] |= 1U << ((uint32_t)hash * salts[word] >> 27);
    }
}

// The false-positive rate that the filter would have at half its size.
static double rate_if_halved(const uint32_t *words, size_t blocks) {
    double sum = 0;
    for (size_t block = 0; block < blocks; block += 2, words += (size_t)2 * BLOCK_WORDS) {
        double hit = 1;
        for (size_t word = 0; word < BLOCK_WORDS; word++)
            hit *= __builtin_popcount(words[word] | words[BLOCK_WORDS + word]) / 32.0;
        sum += hit;
    }
    return sum * 2 / (double)blocks;
}

// A block is chosen by the top bits of the hash, so joining neighbours gives the filter of half the size.
static void shrink(Buffer *bits, double fpp) {
    uint32_t *words = (uint32_t *)bits->data;
    while (bits->size > BLOCK_BYTES && rate_if_halved(words, bits->size / BLOCK_BYTES) <= fpp) {
        bits->size /= 2;
        for (size_t i = 0; i < bits->size / sizeof *words; i++) {
            size_t from = i + i / BLOCK_WORDS * BLOCK_WORDS;
            words[i] = words[from] | words[from + BLOCK_WORDS];
        }
    }
}

Status bloom_finish(Buffer *bits, const LeafOptions *leaf, Buffer *out, Error *err) {
    if (!leaf->bloom_ndv)
        shrink(bits, leaf->bloom_fpp);
    ThriftWriter header = {.out = out, .err = err};
    thrift_begin(&header, THRIFT_ITEM);
    thrift_put_i32(&header, 1, (int64_t)bits->size);
    thrift_put_choice(&header, 2, 1); // split blocks
    thrift_put_choice(&header, 3, 1); // XXH64
    thrift_put_choice(&header, 4, 1); // uncompressed
    thrift_end(&header);
    thrift_put_encoded(&header, buffer_str(bits));
    return header.status;
}
