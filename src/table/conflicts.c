#include "table/conflicts.h"

#include "table/deletes.h"

#include <inttypes.h>

Status rule_same_table(const Metadata *then, const Metadata *now, Error *err) {
    if (then->uuid && (!now->uuid || g_ascii_strcasecmp(then->uuid, now->uuid) != 0))
        return FAIL(err, SINTER_CONFLICT, "the table was dropped, and another was created in its place");
    return SINTER_OK;
}

Status rule_same_format_version(const Metadata *then, const Metadata *now, Error *err) {
    if (then->format_version != now->format_version)
        return FAIL(err, SINTER_CONFLICT, "another writer upgraded the table to format version %d",
                    now->format_version);
    return SINTER_OK;
}

Status rule_branch_remains(const Metadata *now, const char *branch, Error *err) {
    const SnapshotRef *ref = metadata_find_ref(now, branch);
    if (ref ? ref->is_tag : strcmp(branch, MAIN_BRANCH) != 0)
        return FAIL(err, SINTER_CONFLICT, "another writer removed the branch '%s'", branch);
    return SINTER_OK;
}

Status rule_history_continues(const Snapshot *planned, const Metadata *now, const Snapshot *head,
                              Error *err) {
    if (!metadata_descends_from(now, head, planned->id))
        return FAIL(err, SINTER_CONFLICT,
                    "snapshot %" PRId64 ", which the work started from, was rolled back or has expired",
                    planned->id);
    return SINTER_OK;
}

static MUST_USE Status fail_added_again(const LiveFile *input, Error *err) {
    return FAIL(err, SINTER_CONFLICT, "another writer added %s to the table again", input->location);
}

Status rule_inputs_live_once(FileList inputs, const uint32_t *times_live, Error *err) {
    for (size_t i = 0; i < inputs.count; i++) {
        if (times_live[i] == 0)
            return FAIL(err, SINTER_CONFLICT, "another writer removed %s", inputs.items[i]->location);
        if (times_live[i] > 1)
            return fail_added_again(inputs.items[i], err);
    }
    return SINTER_OK;
}

// Under another sequence number or partition, other deletes apply to it.
Status rule_input_not_added_again(const LiveFile *input, const LiveFile *found, Error *err) {
    if (input->sequence_number != found->sequence_number ||
        !partition_key_equal(input->partition, found->partition))
        return fail_added_again(input, err);
    return SINTER_OK;
}

// Outputs keep their inputs' partition and take the planned snapshot's sequence number, so later equality
// deletes reach them just as they did the inputs. Positions name the inputs, and would be lost with them.
Status rule_no_lost_deletes(const Snapshot *planned, FileList inputs, FileList deletes, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    FileList at_risk = {ARENA_NEW(scratch, const LiveFile *, deletes.count)};
    for (size_t i = 0; i < deletes.count; i++)
        if (deletes.items[i]->content == CONTENT_POSITION_DELETES ||
            deletes.items[i]->sequence_number <= planned->sequence_number)
            at_risk.items[at_risk.count++] = deletes.items[i];
    const DeleteIndex *index = delete_index_new(scratch, at_risk);
    for (size_t i = 0; i < inputs.count && at_risk.count; i++) {
        const LiveFile *found = delete_index_find(index, inputs.items[i]);
        if (found)
            return FAIL(err, SINTER_CONFLICT, "another writer added %s, which may delete rows of %s",
                        found->location, inputs.items[i]->location);
    }
    return SINTER_OK;
}
