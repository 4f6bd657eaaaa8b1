// format/parquet/loaded_column.h: one leaf of some rows, held so that its rows can be taken in any order.
// Dictionaries stay as they are, so a repeated value is not expanded. One thread at a time.
#pragma once
#include "format/parquet/chunk_writer.h"
#include "format/parquet/values.h"

typedef struct {
    const Leaf *leaf;
    size_t row_count, level_count;
    Values entries;        // the stream's dictionaries and plain values, one after another
    const uint32_t *slots; // each level's entry, meaningless for a null; NULL if level i has entry i
    const uint8_t *def;    // NULL when every level is max_def
    bool has_dictionary;   // some entries are shared, or unused
    // The rest is private.
    ValuesBuffer entry_buffer;
    Buffer slot_buffer, def_buffer, rep, row_starts;
} LoadedColumn;

LoadedColumn loaded_column_make(Budget *budget);
void loaded_column_clear(LoadedColumn *column);
// Replaces the contents with all of `stream`.
MUST_USE Status loaded_column_read(LoadedColumn *column, const Leaf *leaf, BatchStream *stream, Error *err);

// Counts and offsets have 32 bits. More is SINTER_NO_MEMORY, on which a rewrite takes fewer rows at a time.
MUST_USE Status loaded_column_check_size(size_t size, Error *err);

// A column's rows in another order.
typedef struct {
    BatchStream stream;
    const LoadedColumn *column;
    const uint32_t *order; // a row of the column for each of the stream's
    size_t next_row;
    Buffer levels, def, rep, indices;
    ValuesBuffer values;
} PermutedStream;

PermutedStream permuted_stream_make(Budget *budget, const LoadedColumn *column, const uint32_t *order,
                                    size_t expected_bytes);
void permuted_stream_clear(PermutedStream *stream);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PermutedStream, permuted_stream_clear)
