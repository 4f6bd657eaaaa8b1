// table/write_setup.h: how a table wants its new data files written. No I/O; any thread may call.
#pragma once
#include "format/metadata.h"
#include "table/rewrite.h"

// From the table's properties and sort order. `schema` is recorded in each file. The result lives in `arena`.
MUST_USE Status write_setup_options(Context *context, Arena *arena, const Metadata *metadata,
                                    const Layout *layout, const json_t *schema, WriteOptions *out,
                                    Error *err);
// Gives `job`, which has its context, the layout, mapping and options for copying rows as `schema` has them.
// Borrows `schema`.
MUST_USE Status write_setup_job(RewriteJob *job, Arena *arena, const Metadata *metadata, const Schema *schema,
                                bool keeps_lineage, Error *err);
