#include "table/segment_stream.h"

int64_t segment_cursor_take(SegmentCursor *cursor, int64_t most_rows, Segment *out) {
    for (; cursor->row_group < source_row_group_count(cursor->source); cursor->row_group++, cursor->row = 0) {
        int64_t first = cursor->row, end = source_row_count(cursor->source, cursor->row_group), live = 0;
        while (live < most_rows && cursor->row < end) {
            RowRange more = {cursor->row_group, cursor->row, MIN(most_rows - live, end - cursor->row)};
            live += source_live_rows(cursor->source, more);
            cursor->row += more.row_count;
        }
        *out = (Segment){cursor->source, {cursor->row_group, first, cursor->row - first}};
        if (live)
            return live;
    }
    return 0;
}

static void rewind_segments(BatchStream *stream) {
    SegmentStream *self = (SegmentStream *)stream;
    self->next_segment = 0;
    self->is_reading = false;
}

static Status next_batch(BatchStream *stream, LeafBatch *out, Error *err) {
    SegmentStream *self = (SegmentStream *)stream;
    TRY(context_check(self->context, err));
    for (*out = (LeafBatch){0};;) {
        if (self->is_reading)
            TRY(leaf_reader_next(self->reader, out, err));
        if (out->level_count || self->next_segment == self->segments.count)
            return SINTER_OK;
        const Segment *segment = &self->segments.items[self->next_segment++];
        leaf_reader_start(self->reader, segment->source, self->leaf, segment->rows);
        self->is_reading = true;
    }
}

SegmentStream segment_stream_make(Context *context, LeafReader *reader, Segments segments, size_t leaf,
                                  size_t expected_bytes) {
    const Segment *first = segments.items;
    bool is_one_chunk =
        segments.count == 1 && segments.row_count == source_row_count(first->source, first->rows.row_group);
    // A damaged footer may claim any size.
    expected_bytes = MIN(expected_bytes, budget_limit_bytes(context->budget) / 8);
    return (SegmentStream){{rewind_segments, next_batch, segments.row_count, expected_bytes, is_one_chunk},
                           context,
                           reader,
                           segments,
                           leaf};
}
