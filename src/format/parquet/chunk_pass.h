// format/parquet/chunk_pass.h: one attempt at encoding a column chunk, in the way that it is told to: PLAIN
// or with a dictionary, copying stored pages or not. chunk_writer.h chooses between attempts. One thread at
// a time.
#pragma once
#include "format/parquet/chunk_writer.h"
#include "format/parquet/dictionary.h"
#include "format/parquet/page_writer.h"

// A copied page or chunk may be this much larger than a new one would be.
#define COPY_TOLERANCE 1.03

typedef struct {
    bool uses_dictionary, copies;
    bool is_sample;  // stop at the first full page that has values
    PlainCost plain; // what PLAIN is expected to cost; zeros if that is unknown
    CompressionHabit habit;
    double spare_bytes_per_integer;
} PassPlan;

typedef enum {
    PASS_DONE,
    PASS_DICTIONARY_LOSES, // it costs more than PLAIN is expected to
    PASS_SPLITS_ROW,       // the stream goes on with a row that a finished page began
} PassOutcome;

typedef struct {
    PassOutcome outcome;
    bool reached_end;                            // the chunk has every value, whatever the outcome
    int64_t row_count, level_count, value_count; // read from the stream
    PlainCost plain;                             // the latest measure
    CompressionHabit habit;
} PassResult;

typedef struct {
    PageWriter pages;
    Dictionary dictionary;
    Buffer numbers, remap, picks, bloom;
} ChunkPass;

ChunkPass chunk_pass_make(Budget *budget, Codecs *codecs);
void chunk_pass_clear(ChunkPass *pass);

// Starts the job's stream again. `chunk` is complete if the stream's end was reached and the plan was no
// sample.
MUST_USE Status chunk_pass_run(ChunkPass *pass, const ChunkJob *job, PassPlan plan, EncodedChunk *chunk,
                               PassResult *out, Error *err);
