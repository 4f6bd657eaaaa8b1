// table/updates.h: each function appends the updates of a Commit that change one part of a table's
// definition. No I/O or shared state; any thread may call.
#pragma once
#include "table/arrangement.h"

// What it takes for the table to have these properties, and none of those that are null.
void updates_for_properties(const Metadata *base, const json_t *wanted, json_t *updates);
// `uuid` is for a version 1 table that has none.
MUST_USE Status updates_for_version(const Metadata *base, int to, const char *uuid, json_t *updates,
                                    Error *err);
// The terms are of `schema`. An earlier spec that has them is taken up again, so that its files need not
// move.
MUST_USE Status updates_for_spec(Arena *arena, const Metadata *base, const Schema *schema, SortOrder terms,
                                 json_t *updates, Error *err);
// The order has the id that sort_order_match gives.
void updates_for_order(Arena *arena, const Metadata *base, SortOrder order, json_t *updates);
// That no other commit has changed the schema.
void require_same_schema(const Metadata *base, json_t *requirements);
// Gives `schema` the next id.
void updates_for_schema(const Metadata *base, json_t *schema, json_t *requirements, json_t *updates);
