#include "format/parquet/chunk_pass.h"

#include "format/parquet/bloom.h"
#include "format/zstd/frame.h"

// Below these, a page's fixed cost to a reader outweighs what copying it saves.
enum { SMALLEST_COPIED_BYTES = 8 * 1024, FEWEST_COPIED_INDICES = 4096 };
// Writers check their limits only after passing them; and an unstated limit is only a habit.
enum { LOOSE_PAGE_FACTOR = 8 };
#define ADOPTED_DICTIONARY_FACTOR 1.5
// A scratch chunk is read in many parts, each with the dictionary, which saves little on values of fixed
// width.
enum { SCRATCH_DICTIONARY_BYTES = 128 * 1024 };
enum { FEWEST_JUDGED_VALUES = 4096 };
#define HOPELESS_DISTINCT_SHARE 0.9
// Of an earlier page. Matches with what was left out are lost, and soon cost more than is tolerated.
#define LEAST_RECODED_SHARE 0.98

static const uint32_t UNMAPPED = UINT32_MAX;

typedef enum {
    DICTIONARY_NONE, // or no longer
    DICTIONARY_GROWING,
    DICTIONARY_ADOPTED, // the stream's own, already written; its indices stay as they are
} DictionaryState;

typedef struct {
    ChunkPass *pass;
    const ChunkJob *job;
    const Leaf *leaf;
    PassPlan plan;
    PassResult *result;
    DictionaryState state;
    bool has_bloom, copies_indices;
    bool has_remap;
    size_t unmapped_entries;
    uint64_t dictionary_id; // remapped or adopted
} Run;

ChunkPass chunk_pass_make(Budget *budget, Codecs *codecs) {
    Buffer empty = {.budget = budget};
    return (ChunkPass){page_writer_make(budget, codecs), dictionary_make(budget), empty, empty, empty, empty};
}

void chunk_pass_clear(ChunkPass *pass) {
    page_writer_clear(&pass->pages);
    dictionary_clear(&pass->dictionary);
    buffer_free(&pass->numbers);
    buffer_free(&pass->remap);
    buffer_free(&pass->picks);
    buffer_free(&pass->bloom);
}

static bool may_be_a_page(const Run *run, const LeafBatch *batch, size_t size_bytes) {
    const WriteOptions *options = run->job->options;
    if (!run->plan.copies || batch->value_count == 0)
        return false;
    if (options->page_limits_are_strict)
        return size_bytes <= options->page_bytes && batch->row_count <= options->page_rows;
    return size_bytes <= options->page_bytes * LOOSE_PAGE_FACTOR;
}

static bool may_copy(const Run *run, const LeafBatch *batch) {
    const Stored *stored = &batch->stored;
    return (stored->kind == STORED_PAGE || stored->kind == STORED_VALUES) &&
           may_be_a_page(run, batch, stored->plain.size);
}

// The most that the batch's values, `size_bytes` as PLAIN, may take by a shortcut; 0 if that is unknown or
// none is worth taking.
static size_t most_stored_bytes(const Run *run, const LeafBatch *batch, size_t size_bytes) {
    const PlainCost *latest = &run->pass->pages.last_full_page;
    const PlainCost *cost = latest->value_count ? latest : &run->plan.plain;
    if (size_bytes < SMALLEST_COPIED_BYTES || cost->uncompressed_bytes == 0)
        return 0;
    double fresh_bytes = (double)size_bytes * (double)cost->stored_bytes / (double)cost->uncompressed_bytes;
    double spare_bytes = run->leaf->physical == PHYSICAL_INT64
                             ? run->plan.spare_bytes_per_integer * (double)batch->value_count
                             : 0;
    double most_bytes = MAX(fresh_bytes * COPY_TOLERANCE, fresh_bytes + MIN(spare_bytes, fresh_bytes / 10)) -
                        (double)page_writer_overhead_bytes(run->leaf);
    return (size_t)MAX(most_bytes, 0);
}

static MUST_USE Status try_copying(Run *run, const LeafBatch *batch, bool *added, Error *err) {
    if (batch->indices || batch->stored.codec != run->job->options->codec || !may_copy(run, batch))
        return SINTER_OK;
    size_t most_bytes = most_stored_bytes(run, batch, values_bytes(&batch->values).size);
    return most_bytes ? page_writer_copy(&run->pass->pages, batch, most_bytes, added, err) : SINTER_OK;
}

static MUST_USE Status try_recoding(Run *run, const LeafBatch *batch, bool *added, Error *err) {
    const Stored *earlier = batch->indices ? &batch->stored_dictionary : &batch->stored;
    if (earlier->kind != (batch->indices ? STORED_VALUES : STORED_SIFTED) || earlier->codec != CODEC_ZSTD ||
        run->job->options->codec != CODEC_ZSTD || run->leaf->width || (batch->indices && batch->rep))
        return SINTER_OK;
    size_t size_bytes = batch->indices
                            ? values_gathered_bytes(&batch->values, batch->indices, batch->value_count)
                            : values_bytes(&batch->values).size;
    size_t most_bytes = most_stored_bytes(run, batch, size_bytes);
    if (!most_bytes || (double)size_bytes < (double)earlier->plain.size * LEAST_RECODED_SHARE ||
        !may_be_a_page(run, batch, size_bytes) || size_bytes + batch->level_count > ZSTD_FRAME_MOST_BYTES / 2)
        return SINTER_OK;
    return page_writer_recode(&run->pass->pages, batch, earlier->bytes, most_bytes, added, err);
}

static MUST_USE Status add_plain(Run *run, const LeafBatch *batch, Error *err) {
    if (run->has_bloom)
        bloom_add(&run->pass->bloom, &batch->values, batch->indices, batch->value_count);
    bool added = false;
    TRY(try_copying(run, batch, &added, err));
    if (!added)
        TRY(try_recoding(run, batch, &added, err));
    return added ? SINTER_OK : page_writer_add(&run->pass->pages, batch, NULL, run->plan.is_sample, err);
}

// Writes what is left of the dictionary, and judges it.
static MUST_USE Status close_dictionary(Run *run, Error *err) {
    ChunkPass *pass = run->pass;
    const EncodedChunk *chunk = pass->pages.chunk;
    TRY(page_writer_end_page(&pass->pages, err));
    if (run->state == DICTIONARY_GROWING && chunk->index_pages) {
        Values entries = dictionary_values(&pass->dictionary);
        TRY(page_writer_put_dictionary(&pass->pages, &entries, NULL, err));
        if (run->has_bloom)
            bloom_add(&pass->bloom, &entries, NULL, entries.count);
    }
    const PlainCost *plain = &run->plan.plain;
    size_t overhead_bytes = page_writer_page_count(&pass->pages) * page_writer_overhead_bytes(run->leaf) / 2;
    if (plain->value_count && chunk->index_pages) {
        double expected_bytes = (double)(chunk->level_count - chunk->null_count) *
                                (double)plain->stored_bytes / (double)plain->value_count;
        // What follows an adopted dictionary is likely to be copied too, so it lends its tolerance.
        double shares = run->state == DICTIONARY_ADOPTED
                            ? (double)run->job->stream->row_count / (double)chunk->row_count
                            : 1;
        if ((double)(encoded_chunk_bytes(chunk) + overhead_bytes) >
            expected_bytes * (1 + (COPY_TOLERANCE - 1) * shares))
            run->result->outcome = PASS_DICTIONARY_LOSES;
    }
    run->state = DICTIONARY_NONE;
    return SINTER_OK;
}

// Whether the stream's own compression is as good as ours would be, judged by its first page.
static MUST_USE Status is_well_compressed(Run *run, const LeafBatch *batch, const Indexing *indexing,
                                          bool *out, Error *err) {
    PageWriter *pages = &run->pass->pages;
    TRY(page_writer_add(pages, batch, indexing, false, err));
    TRY(page_writer_end_page(pages, err));
    *out = batch->stored.codec != run->job->options->codec ||
           (double)batch->stored.bytes.size <= (double)pages->chunk->data_pages.size * COPY_TOLERANCE;
    return SINTER_OK;
}

static bool may_adopt(const Run *run, const LeafBatch *batch) {
    return run->plan.copies && run->job->stream->is_one_chunk && run->result->level_count == 0 &&
           batch->indices && batch->value_count && !batch->dictionary_is_sparse &&
           (double)values_bytes(&batch->values).size <=
               (double)run->job->options->dictionary_bytes * ADOPTED_DICTIONARY_FACTOR;
}

static MUST_USE Status adopt(Run *run, const LeafBatch *batch, Error *err) {
    PageWriter *pages = &run->pass->pages;
    Indexing same = {batch->indices, NULL, batch->values.count};
    run->state = DICTIONARY_ADOPTED;
    run->dictionary_id = batch->dictionary_id;
    if (batch->level_count >= FEWEST_COPIED_INDICES && may_copy(run, batch))
        TRY(is_well_compressed(run, batch, &same, &run->copies_indices, err));
    else
        TRY(page_writer_add(pages, batch, &same, false, err));
    if (run->has_bloom)
        bloom_add(&run->pass->bloom, &batch->values, NULL, batch->values.count);
    const Stored *stored = &batch->stored_dictionary;
    bool copies =
        run->copies_indices && stored->kind != STORED_NOTHING && stored->codec == run->job->options->codec;
    return page_writer_put_dictionary(pages, &batch->values, copies ? stored : NULL, err);
}

static MUST_USE Status add_adopted(Run *run, const LeafBatch *batch, bool *added, Error *err) {
    PageWriter *pages = &run->pass->pages;
    *added = batch->indices && batch->dictionary_id == run->dictionary_id;
    bool copied = false;
    if (*added && run->copies_indices && batch->level_count >= FEWEST_COPIED_INDICES && may_copy(run, batch))
        TRY(page_writer_copy(pages, batch, SIZE_MAX, &copied, err));
    if (!*added || copied)
        return SINTER_OK;
    return page_writer_add(pages, batch, &(Indexing){batch->indices, NULL, batch->values.count}, false, err);
}

// Maps only the entries that the batch uses.
static MUST_USE Status remap_used(Run *run, const LeafBatch *batch, bool *fits, Error *err) {
    ChunkPass *pass = run->pass;
    TRY(buffer_reset(&pass->picks, batch->value_count * sizeof(uint32_t), err));
    uint32_t *remap = (uint32_t *)pass->remap.data, *picks = (uint32_t *)pass->picks.data;
    size_t count = 0;
    const uint32_t *end = batch->indices + batch->value_count;
    for (const uint32_t *index = batch->indices; index < end; index++)
        if (remap[*index] == UNMAPPED) {
            remap[picks[count++] = *index] = 0;
            if (--run->unmapped_entries == 0)
                break;
        }
    TRY(buffer_reset(&pass->numbers, count * sizeof(uint32_t), err));
    uint32_t *numbers = (uint32_t *)pass->numbers.data;
    TRY(dictionary_add(&pass->dictionary, &batch->values, picks, count, numbers, fits, err));
    for (size_t i = 0; i < count && *fits; i++)
        remap[picks[i]] = numbers[i];
    return SINTER_OK;
}

static MUST_USE Status remap_dictionary(Run *run, const LeafBatch *batch, bool *fits, Error *err) {
    ChunkPass *pass = run->pass;
    *fits = true;
    if (!run->has_remap || run->dictionary_id != batch->dictionary_id) {
        run->has_remap = true;
        run->dictionary_id = batch->dictionary_id;
        run->unmapped_entries = batch->dictionary_is_sparse ? batch->values.count : 0;
        TRY(buffer_reset(&pass->remap, batch->values.count * sizeof(uint32_t), err));
        if (run->unmapped_entries == 0)
            return dictionary_add(&pass->dictionary, &batch->values, NULL, batch->values.count,
                                  (uint32_t *)pass->remap.data, fits, err);
        memset(pass->remap.data, UINT8_MAX, pass->remap.size);
    }
    return run->unmapped_entries ? remap_used(run, batch, fits, err) : SINTER_OK;
}

static MUST_USE Status add_growing(Run *run, const LeafBatch *batch, bool *added, Error *err) {
    ChunkPass *pass = run->pass;
    Indexing indexing;
    if (batch->indices) {
        TRY(remap_dictionary(run, batch, added, err));
        indexing = (Indexing){batch->indices, (const uint32_t *)pass->remap.data, pass->dictionary.count};
    } else {
        TRY(buffer_reset(&pass->numbers, batch->value_count * sizeof(uint32_t), err));
        uint32_t *numbers = (uint32_t *)pass->numbers.data;
        TRY(dictionary_add(&pass->dictionary, &batch->values, NULL, batch->value_count, numbers, added, err));
        indexing = (Indexing){numbers, NULL, pass->dictionary.count};
    }
    return *added ? page_writer_add(&pass->pages, batch, &indexing, false, err) : SINTER_OK;
}

// With so few repeats, the entries alone cost what PLAIN does, and the indices come on top. Judged only
// well into the chunk or once the dictionary is full, since values may come round again in a long cycle.
static bool is_hopeless(const Run *run, size_t entries, bool is_full) {
    const PassResult *so_far = run->result;
    return run->state == DICTIONARY_GROWING && run->plan.plain.value_count &&
           so_far->value_count >= FEWEST_JUDGED_VALUES &&
           (is_full || so_far->row_count >= run->job->stream->row_count / 2) &&
           (double)entries > (double)so_far->value_count * HOPELESS_DISTINCT_SHARE;
}

static MUST_USE Status add_batch(Run *run, const LeafBatch *batch, Error *err) {
    bool continues_row = batch->rep && batch->rep[0] != 0, added = false;
    if (continues_row && run->pass->pages.level_count == 0) {
        run->result->outcome = PASS_SPLITS_ROW;
        return SINTER_OK;
    }
    if (run->state == DICTIONARY_GROWING && may_adopt(run, batch))
        return adopt(run, batch, err);
    if (run->state != DICTIONARY_NONE) {
        size_t entries = run->pass->dictionary.count;
        TRY((run->state == DICTIONARY_ADOPTED ? add_adopted : add_growing)(run, batch, &added, err));
        if (is_hopeless(run, entries, !added))
            run->result->outcome = PASS_DICTIONARY_LOSES;
        if (added || run->result->outcome != PASS_DONE)
            return SINTER_OK;
        TRY(close_dictionary(run, err));
        if (run->pass->pages.chunk->index_pages == 0)
            run->result->outcome = PASS_DICTIONARY_LOSES;
        else if (continues_row)
            run->result->outcome = PASS_SPLITS_ROW;
    }
    return run->result->outcome == PASS_DONE ? add_plain(run, batch, err) : SINTER_OK;
}

static MUST_USE Status finish(Run *run, Error *err) {
    ChunkPass *pass = run->pass;
    EncodedChunk *chunk = pass->pages.chunk;
    const LeafOptions *options = &run->job->options->leaves[run->job->leaf];
    TRY(run->state == DICTIONARY_NONE ? page_writer_end_page(&pass->pages, err) : close_dictionary(run, err));
    run->result->reached_end = true;
    if (options->statistics)
        TRY(column_index_write(&pass->pages.index, &chunk->column_index, err));
    return run->has_bloom ? bloom_finish(&pass->bloom, options, &chunk->bloom_filter, err) : SINTER_OK;
}

static MUST_USE Status start(Run *run, EncodedChunk *chunk, Error *err) {
    const ChunkJob *job = run->job;
    const LeafOptions *options = &job->options->leaves[job->leaf];
    ChunkPass *pass = run->pass;
    job->stream->rewind(job->stream);
    page_writer_start(&pass->pages, job->options, run->leaf, chunk);
    pass->pages.compressor.habit = run->plan.habit;
    pass->pages.compressor.spare_bytes_per_integer = run->plan.spare_bytes_per_integer;
    pass->pages.compressor.no_shortcuts = job->no_shortcuts;
    if (!run->plan.is_sample)
        TRY(buffer_reserve(&chunk->data_pages, job->stream->expected_bytes, err));
    run->state = run->plan.uses_dictionary ? DICTIONARY_GROWING : DICTIONARY_NONE;
    size_t limit_bytes = job->options->dictionary_bytes;
    if (job->options->is_scratch && run->leaf->width)
        limit_bytes = MIN(limit_bytes, SCRATCH_DICTIONARY_BYTES);
    if (run->plan.uses_dictionary)
        TRY(dictionary_start(&pass->dictionary, run->leaf->width, limit_bytes, err));
    run->has_bloom = options->bloom_filter && !run->plan.is_sample && run->leaf->physical != PHYSICAL_BOOLEAN;
    int64_t most_values = run->leaf->max_rep ? INT64_MAX : job->stream->row_count;
    return run->has_bloom ? bloom_start(&pass->bloom, job->options, options, most_values, err) : SINTER_OK;
}

Status chunk_pass_run(ChunkPass *pass, const ChunkJob *job, PassPlan plan, EncodedChunk *chunk,
                      PassResult *out, Error *err) {
    *out = (PassResult){0};
    Run run = {pass, job, &job->layout->leaves[job->leaf], plan, out};
    TRY(start(&run, chunk, err));
    const PlainCost *measured = &pass->pages.last_full_page;
    while (out->outcome == PASS_DONE && !out->reached_end && !(plan.is_sample && measured->value_count)) {
        LeafBatch batch;
        TRY(job->stream->next(job->stream, &batch, err));
        TRY(batch.level_count ? add_batch(&run, &batch, err) : finish(&run, err));
        out->row_count += (int64_t)batch.row_count;
        out->level_count += (int64_t)batch.level_count;
        out->value_count += (int64_t)batch.value_count;
    }
    out->plain = measured->value_count ? *measured : plan.plain;
    out->habit = pass->pages.compressor.habit;
    return SINTER_OK;
}
