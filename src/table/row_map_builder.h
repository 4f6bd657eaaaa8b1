// table/row_map_builder.h: how a rewrite fills in its row maps. Rows that keep their order need only the
// inputs' row counts. Sorted rows carry their origin along as one more leaf, and it is kept on disk.
#pragma once
#include "format/parquet/chunk_writer.h"
#include "table/rewrite.h"

// An origin is an input's number and a position in it.
enum { ORIGIN_POSITION_BITS = 40, ORIGIN_MOST_INPUTS = 1 << (63 - ORIGIN_POSITION_BITS) };
extern const Leaf ORIGIN_LEAF;

// Holds the origins of any number of groups, and lives as long as `arena`.
typedef struct OriginStore OriginStore;
OriginStore *origin_store_new(Arena *arena, Context *context);

// `origins` is NULL if the rows keep their order.
RowMap *row_map_new(Arena *arena, const RewriteGroup *group, OriginStore *origins);
void row_map_set_input_rows(RowMap *map, size_t input, int64_t row_count);

// Replaces `out` with the values of an origin leaf. Any thread may call.
MUST_USE Status row_map_read_origins(BatchStream *stream, Buffer *out, Error *err);
// Those of the group's next rows. Any thread may call, one at a time for each map.
MUST_USE Status row_map_add_origins(RowMap *map, Arena *arena, Str origins, Error *err);
void row_map_forget_origins(RowMap *map);

// Once `group` is finished.
const RowMap *row_map_finish(RowMap *map, Arena *arena, const RewriteGroup *group);
