// sql/source/reading.h: one run through a relation, which several of DuckDB's threads share, each with a
// Reader of its own.
#pragma once
#include "sql/source/api.h"
#include "sql/source/shape.h"
#include "table/scan_share.h"

typedef struct Reading Reading;
typedef struct Reader Reader;

typedef struct {
    const Shape *shape;
    const char *where;       // as filter.h has it, or NULL. Rows that fail it may still be given
    const uint64_t *columns; // of the shape, one for each vector
    size_t column_count;
} ReadingOptions;

// Lists the files. Borrows the shape.
MUST_USE Status reading_open(const ReadingOptions *options, Reading **out, Error *err);
void reading_free(Reading *reading); // after its readers

size_t reading_width(const Reading *reading); // how many readers it can use

typedef struct {
    int64_t rows_given;
    ShareCounts opened;
} ReadingCounts;

ReadingCounts reading_counts(Reading *reading);

Reader *reader_new(Reading *reading);
void reader_free(Reader *reader);
// Fills the chunk with the next rows, or leaves it empty at the end.
MUST_USE Status reader_next(Reader *reader, DbContext *context, DbChunk *chunk, Error *err);
// Of the latest rows. It never falls, and rows with a lower one come earlier in the table.
uint64_t reader_batch_number(const Reader *reader);
