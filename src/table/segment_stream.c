#include "table/segment_stream.h"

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
        if (out->level_count || self->next_segment == self->plan->segments->len)
            return SINTER_OK;
        const Segment *segment = &g_array_index(self->plan->segments, Segment, self->next_segment++);
        leaf_reader_start(self->reader, segment->source, self->leaf, segment->rows);
        self->is_reading = true;
    }
}

SegmentStream segment_stream_make(Context *context, LeafReader *reader, const RowGroupPlan *plan,
                                  size_t leaf) {
    const Segment *first = &g_array_index(plan->segments, Segment, 0);
    bool is_one_chunk =
        plan->row_count == source_row_count(first->source, first->rows.row_group) && plan->segments->len == 1;
    // A damaged footer may claim any size.
    size_t expected_bytes = MIN(plan->leaf_bytes[leaf], budget_limit_bytes(context->budget) / 8);
    return (SegmentStream){{rewind_segments, next_batch, plan->row_count, expected_bytes, is_one_chunk},
                           context,
                           reader,
                           plan,
                           leaf};
}
