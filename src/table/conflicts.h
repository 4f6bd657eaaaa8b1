// table/conflicts.h: the rules that a commit must pass on a table that has changed since it was planned.
// Each gives SINTER_CONFLICT with the reason. No I/O; any thread may call.
#pragma once
#include "table/deletes.h"
#include "table/swap.h"

// For every commit.
MUST_USE Status rule_same_table(const Metadata *then, const Metadata *now, Error *err);
MUST_USE Status rule_same_format_version(const Metadata *then, const Metadata *now, Error *err);
MUST_USE Status rule_branch_remains(const Metadata *now, const char *branch, Error *err);

// For a plan as a whole. A new plan gets past them.
MUST_USE Status rule_history_continues(int64_t snapshot_id, const Metadata *now, const Snapshot *head,
                                       Error *err);
// `manifests` are the head's.
MUST_USE Status rule_row_ids_unchanged(const Swap *swap, ManifestFiles manifests, Error *err);

// For one swap. `times_live` is the number of the head's entries for the input, and `found` is one of them.
MUST_USE Status rule_input_live_once(const LiveFile *input, uint32_t times_live, Error *err);
MUST_USE Status rule_input_not_added_again(const LiveFile *input, const LiveFile *found, Error *err);
// `then` is the version that the outputs were written for.
MUST_USE Status rule_spec_remains(const Swap *swap, const Metadata *then, const Metadata *now, Error *err);
// The id of a spec that was removed may be given to another.
bool spec_is_unchanged(int32_t id, const Metadata *then, const Metadata *now);
// `later` has equality deletes that were committed after the planned snapshot, and so reach the outputs.
MUST_USE Status rule_moved_rows_keep_their_deletes(const Swap *swap, const LiveFiles *planned,
                                                   const DeleteIndex *later, Error *err);
// `keyless` has those of them for which delete_needs_dropped_column holds.
MUST_USE Status rule_delete_keys_survive(const Swap *swap, const DeleteIndex *keyless, Error *err);
bool delete_needs_dropped_column(const LiveFile *deletes, const Metadata *planned);
// `obstacle` is what the head's deletes put in the way of rewriting the input.
MUST_USE Status rule_new_deletes_can_be_carried(const LiveFile *input, DeleteObstacle obstacle, Error *err);
// `withdrawn` has the input's rows that were deleted by files which the head no longer has, and `deleted`
// those that it deletes now.
MUST_USE Status rule_deleted_rows_stay_deleted(const LiveFile *input, const PositionSet *withdrawn,
                                               const PositionSet *deleted, Error *err);
