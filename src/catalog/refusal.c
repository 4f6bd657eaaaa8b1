#include "catalog/refusal.h"

// Whether `snapshot` is new, and could descend from `ours` through snapshots that have expired.
static bool may_follow(const Snapshot *snapshot, const json_t *ours, const Metadata *base,
                       const Metadata *current) {
    int64_t our_number = json_integer_value(json_object_get(ours, "sequence-number")); // 0 in version 1
    if (metadata_snapshot(base, snapshot->id) || (our_number && snapshot->sequence_number <= our_number))
        return false;
    // PyIceberg forgets a parent that it expires. But two first commits in version 1 just have none.
    if (snapshot->parent_id == NO_SNAPSHOT)
        return our_number || json_is_integer(json_object_get(ours, "parent-snapshot-id"));
    return !metadata_snapshot(current, snapshot->parent_id) && !metadata_snapshot(base, snapshot->parent_id);
}

Status refusal_confirm(Status refusal, const json_t *updates, const Metadata *base, const Metadata *current,
                       Error *err) {
    const json_t *ours = json_object_get(find_update(updates, "add-snapshot"), "snapshot");
    if (!ours || !metadata_is_same_table(base, current))
        return refusal;
    if (metadata_snapshot(current, json_integer_value(json_object_get(ours, "snapshot-id"))))
        return FAIL(err, SINTER_COMMIT_UNKNOWN, "the catalog refused the commit, but lists its snapshot");
    for (size_t i = 0; i < current->snapshots.count; i++)
        if (may_follow(&current->snapshots.items[i], ours, base, current))
            return FAIL(err, SINTER_COMMIT_UNKNOWN,
                        "the catalog refused the commit, but may have taken an earlier copy of the request, "
                        "and the snapshots that would show that have expired");
    return refusal;
}
