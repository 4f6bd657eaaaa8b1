#include "simulation/commit_rules.h"

#include <inttypes.h>

static GHashTable *ref_births; // each name to the number of the commit that last made it

static int64_t place_of(const Metadata *metadata, const char *name) {
    const SnapshotRef *ref = metadata_find_ref(metadata, name);
    return ref ? ref->snapshot_id : NO_SNAPSHOT;
}

static const json_t *settings_of(const Metadata *metadata, const char *name) {
    return json_object_get(json_object_get(metadata->tree, "refs"), name);
}

static bool may_expire_ref(const Job *job, const Metadata *before, const Metadata *after, const char *name) {
    const Snapshot *snapshot = metadata_snapshot(before, place_of(before, name));
    int64_t limit_ms = json_number_at(settings_of(before, name), "max-ref-age-ms") ?: INT64_MAX;
    // No requirement of REST's can rule out a ref that is made, or given a longer life, during the commit.
    bool is_new = GPOINTER_TO_INT(g_hash_table_lookup(ref_births, name)) > job->commits_before;
    if (world.home == OVER_REST && is_new && !metadata_snapshot(after, snapshot->id))
        return true;
    return clock_highest_ms() - snapshot->timestamp_ms > limit_ms;
}

static void check_ref(const Job *job, const Metadata *before, const Metadata *after, const Snapshot *added,
                      const char *name) {
    int64_t from = place_of(before, name), to = place_of(after, name);
    if (from == to)
        return;
    say("  %s: %" PRId64 " -> %" PRId64, name, from, to);
    if (from == NO_SNAPSHOT)
        g_hash_table_insert(ref_births, g_strdup(name), GINT_TO_POINTER(model.commits));
    if (job->outcome || (added && to == added->id && g_str_equal(name, job->branch ?: MAIN_BRANCH)))
        return;
    if (g_strcmp0(job->ref, name) == 0 && to == job->target && (!job->if_at || from == job->if_at))
        return;
    if (to != NO_SNAPSHOT || !job->expires_after_ms || g_str_equal(name, MAIN_BRANCH) ||
        !may_expire_ref(job, before, after, name))
        violation("the ref %s went from %" PRId64 " to %" PRId64 ", which nobody asked for", name, from, to);
    count(EVENT_REF_EXPIRED, 1);
}

static void check_snapshots(const Job *job, const Metadata *before, const Metadata *after) {
    for (size_t i = 0; i < before->snapshots.count; i++) {
        const Snapshot *old = &before->snapshots.items[i], *kept = metadata_snapshot(after, old->id);
        if (kept && !g_str_equal(kept->manifest_list, old->manifest_list))
            violation("snapshot %" PRId64 " has another manifest list", old->id);
        if (kept)
            continue;
        say("  snapshot %" PRId64 " is removed", old->id);
        if (!job->expires_after_ms || clock_highest_ms() - old->timestamp_ms < job->expires_after_ms)
            violation("snapshot %" PRId64 " was removed before its time", old->id);
        count(EVENT_EXPIRED, 1);
    }
}

static void check_new_snapshot(const Job *job, const Metadata *before, const Metadata *after,
                               const Snapshot *added) {
    const char *branch = job->branch ?: MAIN_BRANCH;
    const SnapshotRef *ref = metadata_find_ref(before, branch);
    if (place_of(after, branch) != added->id || added->parent_id != place_of(before, branch))
        violation("snapshot %" PRId64 " does not follow the head of %s", added->id, branch);
    // No requirement tells a branch from a tag that has taken its name and its snapshot.
    if (ref ? ref->is_tag && world.home != OVER_REST : !g_str_equal(branch, MAIN_BRANCH))
        violation("snapshot %" PRId64 " is on %s, which was no branch", added->id, branch);
    if (after->format_version > 1 && added->sequence_number <= before->last_sequence_number)
        violation("snapshot %" PRId64 " has a sequence number that was used before", added->id);
}

void commit_rules_check(const Job *job, const Metadata *before, const Metadata *after,
                        const Snapshot *added) {
    ref_births = ref_births ?: g_hash_table_new(g_str_hash, g_str_equal);
    if (job->only_reads)
        violation("it committed, though it was only to read");
    if (job->has_failed)
        violation("its commit landed, though it had been reported as not made");
    if (after->last_updated_ms < before->last_updated_ms)
        violation("last-updated-ms stepped back");
    bool may_evolve = job->outcome || job->upgrades || (job->write && job->write->has_extra);
    if (!may_evolve && (after->schema->id != before->schema->id || after->spec->id != before->spec->id ||
                        after->format_version != before->format_version))
        violation("the schema, the spec or the format version changed");
    if (added)
        check_new_snapshot(job, before, after, added);
    check_snapshots(job, before, after);
    for (size_t i = 0; i < before->refs.count; i++)
        check_ref(job, before, after, added, before->refs.items[i].name);
    for (size_t i = 0; i < after->refs.count; i++)
        if (!metadata_find_ref(before, after->refs.items[i].name))
            check_ref(job, before, after, added, after->refs.items[i].name);
}
