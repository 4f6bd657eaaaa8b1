// table/conflicts.h: the rules that a commit must pass on a table that has changed since it was planned.
// Each gives SINTER_CONFLICT with the reason. No I/O; any thread may call.
#pragma once
#include "table/files.h"

// For every commit.
MUST_USE Status rule_same_table(const Metadata *then, const Metadata *now, Error *err);
MUST_USE Status rule_same_format_version(const Metadata *then, const Metadata *now, Error *err);
MUST_USE Status rule_branch_remains(const Metadata *now, const char *branch, Error *err);

// For a commit that replaces `inputs`, which were live in the snapshot `planned`.
MUST_USE Status rule_history_continues(const Snapshot *planned, const Metadata *now, const Snapshot *head,
                                       Error *err);
// `times_live` has, for each input, the number of the head's entries for it.
MUST_USE Status rule_inputs_live_once(FileList inputs, const uint32_t *times_live, Error *err);
// `found` is the head's entry for the input.
MUST_USE Status rule_input_not_added_again(const LiveFile *input, const LiveFile *found, Error *err);
// `deletes` are delete files of the head. None applied to an input when it was planned.
MUST_USE Status rule_no_lost_deletes(const Snapshot *planned, FileList inputs, FileList deletes, Error *err);
