// table/segment_stream.h: one leaf of some ranges of rows, as batches. One thread at a time.
#pragma once
#include "base/context.h"
#include "format/parquet/chunk_writer.h"
#include "format/parquet/source.h"

typedef struct {
    Source *source;
    RowRange rows;
} Segment;

// At least one.
typedef struct {
    const Segment *items;
    size_t count;
    int64_t row_count; // not deleted
} Segments;

// Where the next segment of a file starts. Zeroed but for `source`, it is the file's start.
typedef struct {
    Source *source;
    size_t row_group;
    int64_t row;
} SegmentCursor;

// Moves past the next segment that has any live rows, and at most `most_rows`. Returns how many; 0 at the
// end.
int64_t segment_cursor_take(SegmentCursor *cursor, int64_t most_rows, Segment *out);

typedef struct {
    BatchStream stream;
    Context *context;
    LeafReader *reader;
    Segments segments;
    size_t leaf, next_segment;
    bool is_reading;
} SegmentStream;

// `expected_bytes` is as in BatchStream.
SegmentStream segment_stream_make(Context *context, LeafReader *reader, Segments segments, size_t leaf,
                                  size_t expected_bytes);
