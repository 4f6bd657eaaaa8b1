// table/segment_stream.h: one leaf of a planned row group, as the batches that a chunk is encoded from. One
// thread at a time.
#pragma once
#include "base/context.h"
#include "format/parquet/chunk_writer.h"
#include "table/row_group_plan.h"

typedef struct {
    BatchStream stream;
    Context *context;
    LeafReader *reader;
    const RowGroupPlan *plan;
    size_t leaf, next_segment;
    bool is_reading;
} SegmentStream;

SegmentStream segment_stream_make(Context *context, LeafReader *reader, const RowGroupPlan *plan,
                                  size_t leaf);
