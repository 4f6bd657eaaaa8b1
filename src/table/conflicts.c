#include "table/conflicts.h"

#include <inttypes.h>

Status rule_same_table(const Metadata *then, const Metadata *now, Error *err) {
    if (!metadata_is_same_table(then, now))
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

Status rule_history_continues(int64_t snapshot_id, const Metadata *now, const Snapshot *head, Error *err) {
    if (!metadata_descends_from(now, head, snapshot_id))
        return FAIL(err, SINTER_CONFLICT,
                    "snapshot %" PRId64 ", which the work started from, was rolled back or has expired",
                    snapshot_id);
    return SINTER_OK;
}

// The first commit after an upgrade to version 3 gives every row an id, which the outputs would not have.
Status rule_row_ids_unchanged(const Swap *swap, ManifestFiles manifests, Error *err) {
    const LiveFile *without = NULL;
    for (size_t i = 0; i < swap->inputs.count && !swap->merged && !without; i++)
        without = swap->inputs.items[i]->first_row_id.present ? NULL : swap->inputs.items[i];
    if (!without)
        return SINTER_OK;
    for (size_t i = 0; i < manifests.count; i++)
        if (manifests.items[i].content == MANIFEST_DATA && !manifests.items[i].first_row_id.present)
            return SINTER_OK;
    return FAIL(err, SINTER_CONFLICT, "the rows of %s were given ids after it was read", without->location);
}

static MUST_USE Status fail_added_again(const LiveFile *input, Error *err) {
    return FAIL(err, SINTER_CONFLICT, "another writer added %s to the table again", input->location);
}

Status rule_input_live_once(const LiveFile *input, uint32_t times_live, Error *err) {
    if (times_live == 0)
        return FAIL(err, SINTER_CONFLICT, "another writer removed %s", input->location);
    return times_live > 1 ? fail_added_again(input, err) : SINTER_OK;
}

// Under another sequence number or partition, other deletes apply to it. Under other row ids, it has other
// rows as far as a reader of changes can tell.
Status rule_input_not_added_again(const LiveFile *input, const LiveFile *found, Error *err) {
    bool has_other_ids = input->first_row_id.present && found->first_row_id.present &&
                         input->first_row_id.value != found->first_row_id.value;
    return !live_file_key_equal(input, found) || has_other_ids ? fail_added_again(input, err) : SINTER_OK;
}

bool spec_is_unchanged(int32_t id, const Metadata *then, const Metadata *now) {
    const PartitionSpec *old = metadata_spec(then, id), *current = metadata_spec(now, id);
    bool is_same = old && current && old->field_count == current->field_count;
    for (size_t i = 0; is_same && i < old->field_count; i++)
        is_same = old->fields[i].source_id == current->fields[i].source_id &&
                  old->fields[i].field_id == current->fields[i].field_id &&
                  transform_equal(&old->fields[i].transform, &current->fields[i].transform);
    return is_same;
}

Status rule_spec_remains(const Swap *swap, const Metadata *then, const Metadata *now, Error *err) {
    if (!swap->output_count)
        return SINTER_OK;
    int32_t id = swap->outputs[0].spec_id;
    if (!spec_is_unchanged(id, metadata_spec(then, id) ? then : now, now))
        return FAIL(err, SINTER_CONFLICT, "another writer removed partition spec %d", id);
    return SINTER_OK;
}

// Outputs take the planned snapshot's sequence number, so in their inputs' partition later equality deletes
// reach them just as they did the inputs. Elsewhere one would miss rows that it hit, or hit rows that it
// missed.
Status rule_moved_rows_keep_their_deletes(const Swap *swap, const LiveFiles *planned,
                                          const DeleteIndex *later, Error *err) {
    FileList found = {0};
    for (size_t i = 0; swap->moves_rows && i < swap->inputs.count && !found.count; i++)
        found = delete_index_look_up(later, swap->inputs.items[i]).equality;
    for (size_t i = 0; swap->moves_rows && i < swap->output_count && !found.count; i++) {
        const DataFile *file = &swap->outputs[i];
        LiveFile output = {file->location,
                           &(Partition){metadata_spec(planned->metadata, file->spec_id), file->partition},
                           .sequence_number = planned->snapshot->sequence_number};
        found = delete_index_look_up(later, &output).equality;
    }
    if (found.count)
        return FAIL(
            err, SINTER_CONFLICT,
            "another writer added %s, which deletes from a partition that rows were moving out of or into",
            found.items[0]->location);
    return SINTER_OK;
}

bool delete_needs_dropped_column(const LiveFile *deletes, const Metadata *planned) {
    for (size_t i = 0; i < deletes->equality_id_count; i++)
        if (deletes->equality_ids[i] <= planned->last_column_id &&
            !schema_find_id(planned->schema, deletes->equality_ids[i]))
            return true;
    return false;
}

Status rule_delete_keys_survive(const Swap *swap, const DeleteIndex *keyless, Error *err) {
    for (size_t i = 0; !swap->merged && i < swap->inputs.count; i++) {
        const LiveFile *found = delete_index_find(keyless, swap->inputs.items[i]);
        if (found)
            return FAIL(err, SINTER_CONFLICT,
                        "another writer added %s, which deletes by a dropped column that the new files lack",
                        found->location);
    }
    return SINTER_OK;
}

Status rule_new_deletes_can_be_carried(const LiveFile *input, DeleteObstacle obstacle, Error *err) {
    if (obstacle.reason)
        return FAIL(err, SINTER_CONFLICT, "another writer added %s, which may delete rows of %s, but %s",
                    obstacle.delete_file->location, input->location, obstacle.reason);
    return SINTER_OK;
}

// The outputs lack those rows.
Status rule_deleted_rows_stay_deleted(const LiveFile *input, const PositionSet *withdrawn,
                                      const PositionSet *deleted, Error *err) {
    if (!position_set_contains(deleted, withdrawn))
        return FAIL(err, SINTER_CONFLICT, "another writer withdrew deletes from %s", input->location);
    return SINTER_OK;
}
