// Plans, has the plan carried out, and plans again if the table's history was rewritten meanwhile.
#include "maintain/compact.h"

#include "maintain/compact_run.h"
#include "maintain/plan/fan_out.h"

#include <inttypes.h>

enum { MOST_PLANS = 4 };

typedef struct {
    Table *table;
    CompactOptions *options;
    CompactResult *result;
    Ledger ledger;
    Workshop shop; // of the latest plan
    RunEnd end;
    size_t commits_before_plan;
} Compaction;

static void add_counts(CompactResult *total, const CompactResult *commit) {
    total->groups += commit->groups;
    total->files_in += commit->files_in;
    total->files_out += commit->files_out;
    count_add(&total->bytes_in, commit->bytes_in);
    total->bytes_out += commit->bytes_out;
    total->rows += commit->rows;
    total->delete_files_in += commit->delete_files_in;
    total->delete_files_out += commit->delete_files_out;
    total->rows_deleted += commit->rows_deleted;
    total->deletes_carried += commit->deletes_carried;
    total->commits++;
    total->snapshot_id = commit->snapshot_id;
    total->run_id = commit->run_id;
}

// Under a filter the plan cannot see every file that a delete file serves, so only the sure ones count.
static int64_t expected_dead_deletes(const CompactPlan *plan, bool is_filtered) {
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < plan->groups.count && plan->live->deletes.count; i++)
        for (size_t j = 0; j < plan->groups.items[i].files.count; j++)
            g_hash_table_insert(taken, (void *)plan->groups.items[i].files.items[j], &plan->groups.items[i]);
    FileVec untouched = {0}, staying = {0};
    int64_t sure_count = (int64_t)plan->dead_deletes.count, count = 0;
    for (size_t i = 0; i < plan->live->data.count && plan->live->deletes.count; i++) {
        const LiveFile *file = plan->live->data.items[i];
        const FileGroup *group = g_hash_table_lookup(taken, file);
        if (group)
            sure_count += (int64_t)delete_index_look_up(plan->deletes, file).own.count;
        else
            VEC_PUSH(scratch, &untouched, file);
        if (!group || group->deletes_only)
            VEC_PUSH(scratch, &staying, file);
    }
    FileList positions = delete_index_unused(plan->deletes, file_list_of(untouched), scratch);
    FileList equality = delete_index_unused(plan->deletes, file_list_of(staying), scratch);
    for (size_t i = 0; i < positions.count; i++)
        count += positions.items[i]->content == CONTENT_POSITION_DELETES;
    for (size_t i = 0; i < equality.count; i++)
        count += equality.items[i]->content == CONTENT_EQUALITY_DELETES;
    return is_filtered ? sure_count : count;
}

static MUST_USE Status estimate(Table *table, CompactResult *result, const CompactOptions *options,
                                Error *err) {
    for (size_t i = 0; i < result->plan.groups.count; i++) {
        const FileGroup *group = &result->plan.groups.items[i];
        result->groups++;
        *(group->deletes_only ? &result->delete_files_out : &result->files_in) += (int64_t)group->files.count;
        count_add(&result->bytes_in, group->deletes_only ? 0 : group->size_bytes);
        count_add(&result->rows, group->deletes_only ? 0 : group->record_count);
    }
    result->bytes_out = result->bytes_in;
    result->delete_files_in = expected_dead_deletes(&result->plan, options->where);
    return plan_estimate_outputs(table, &result->plan, &result->files_out, err);
}

// `earlier` has what was committed before the plan was made.
static void count_before_and_after(CompactResult *result, const CompactResult *earlier) {
    FileList files = result->plan.live->data;
    result->files_before = MAX((int64_t)files.count + earlier->files_in - earlier->files_out, 0);
    result->bytes_before = earlier->bytes_in;
    for (size_t i = 0; i < files.count; i++)
        count_add(&result->bytes_before, files.items[i]->size_bytes);
    result->bytes_before -= MIN(earlier->bytes_out, result->bytes_before);
    result->files_after = MAX(result->files_before - result->files_in, 0);
    result->bytes_after = MAX(result->bytes_before - result->bytes_in, 0);
    count_add(&result->files_after, result->files_out);
    count_add(&result->bytes_after, result->bytes_out);
}

// Expiry cuts ancestry too, and takes nothing back: that is told by a history that ends at a missing parent.
static bool was_rolled_back(const Metadata *metadata, const Snapshot *head, int64_t snapshot_id) {
    const Snapshot *ours = metadata_snapshot(metadata, snapshot_id);
    for (size_t steps = 0; ours && head && steps < metadata->snapshots.count; steps++) {
        if (head == ours)
            return false;
        if (head->sequence_number < ours->sequence_number || head->parent_id == NO_SNAPSHOT)
            return true;
        head = metadata_snapshot(metadata, head->parent_id);
    }
    return false;
}

static void forget_rolled_back(Compaction *self) {
    const Snapshot *head = NULL;
    Error ignored;
    if (metadata_head(self->table->metadata, self->options->branch, &head, &ignored) != SINTER_OK)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < self->ledger.commits.count; i++)
        if (!was_rolled_back(self->table->metadata, head, self->ledger.commits.items[i].snapshot_id))
            self->ledger.commits.items[kept++] = self->ledger.commits.items[i];
    self->ledger.commits.count = kept;
    self->commits_before_plan = MIN(self->commits_before_plan, kept);
}

static MUST_USE Status plan_and_run(Compaction *self, Arena *plan_arena, Error *err) {
    Table *table = self->table;
    const CompactOptions *options = self->options;
    CompactPlan *plan = &self->result->plan;
    self->shop = (Workshop){table, options, plan, plan_arena};
    self->end = (RunEnd){0};
    self->commits_before_plan = self->ledger.commits.count;
    if (!options->dry_run)
        TRY(table_check_writable(table, err));
    TRY(compact_plan(table, plan_arena, options, plan, err));
    if (options->dry_run && table->read_only)
        context_warn(table->context, "a real run would be refused, as %s is read only: %s", table->label,
                     table->read_only);
    if (plan->groups.count)
        TRY(workshop_prepare(&self->shop, err));
    if (options->dry_run || (plan->groups.count == 0 && plan->dead_deletes.count == 0))
        return SINTER_OK;
    Status status = compact_run(&self->shop, &self->ledger, &self->end, err);
    if (self->end.is_plan_outdated)
        forget_rolled_back(self);
    return status;
}

static MUST_USE Status run_plans(Compaction *self, Arena *arena, Error *err) {
    Arena *plan_arena = arena_child(arena);
    for (int plans = 1;; plans++) {
        Status status = plan_and_run(self, plan_arena, err);
        bool stays = status == SINTER_OK && self->end.lost_a_move;
        if (!(self->end.is_plan_outdated || stays) || self->shop.stopped)
            return status;
        if (stays) {
            // A writer that upserts would win every such race, and the files would only pile up.
            context_warn(self->table->context, "leaving files under their older partition spec for now");
            self->options->keeps_specs = true;
            self->options->all_files &= self->ledger.commits.count == 0;
        } else if (plans >= MOST_PLANS) {
            error_prefix(err, "giving up after %d plans", plans);
            return status;
        } else {
            context_warn(self->table->context, "planning again, as %s", err->message);
            self->ledger.groups_dropped = 0; // their files are planned anew
        }
        for (size_t i = self->commits_before_plan; i < self->ledger.commits.count && self->options->max_bytes;
             i++)
            self->options->max_bytes =
                MAX(self->options->max_bytes - self->ledger.commits.items[i].bytes_in, 1);
        self->result->plan = (CompactPlan){0};
        arena_reset(plan_arena);
    }
}

// Once a part has landed, losing the rest to a rival or to a stop still leaves a better table.
static MUST_USE Status settle(Compaction *self, Status status, Error *err) {
    Ledger *ledger = &self->ledger;
    bool has_landed = ledger->commits.count > 0;
    if (has_landed && self->end.groups_left && status == SINTER_CONFLICT) {
        if (ledger->groups_dropped == 0)
            ledger->conflict = *err;
        ledger->groups_dropped += (int64_t)self->end.groups_left;
        self->end.groups_left = 0;
        status = SINTER_OK;
    }
    if (has_landed && self->end.groups_left && status == SINTER_CANCELLED)
        status = SINTER_OK;
    TRY(status);
    if (!has_landed && ledger->groups_dropped)
        return FAIL(err, SINTER_CONFLICT, "%s", ledger->conflict.message);
    if (!has_landed && self->end.groups_left)
        return FAIL(err, SINTER_CANCELLED, "%s before any group of files was finished",
                    self->shop.stop_reason.message);
    if (ledger->groups_dropped)
        context_warn(self->table->context, "%" PRId64 " %s left as %s, for another run: %s",
                     ledger->groups_dropped,
                     ledger->groups_dropped == 1 ? "group of files was" : "groups of files were",
                     ledger->groups_dropped == 1 ? "it was" : "they were", ledger->conflict.message);
    return SINTER_OK;
}

static void say_what_stands(const Compaction *self, Status status, Error *err) {
    size_t count = self->ledger.commits.count;
    bool needs_new_plan = self->shop.delivery && (self->ledger.groups_dropped || self->end.is_plan_outdated);
    if (count)
        error_append(err, ". The work before that is in %zu %s, up to %" PRId64, count,
                     count == 1 ? "snapshot" : "snapshots",
                     self->ledger.commits.items[count - 1].snapshot_id);
    else if (self->shop.transaction && status != SINTER_COMMIT_UNKNOWN)
        error_append(err, ". Nothing was committed%s",
                     status != SINTER_CONFLICT ? ""
                     : needs_new_plan          ? "; these files need a new plan"
                                               : "; running again is safe");
}

Status compact_table(Table *table, Arena *arena, const CompactOptions *options, CompactResult *out,
                     Error *err) {
    *out = (CompactResult){.snapshot_id = NO_SNAPSHOT};
    CompactOptions latest = *options;
    Compaction self = {table, &latest, out, {arena}};
    Status status = settle(&self, run_plans(&self, arena, err), err);
    if (status != SINTER_OK)
        say_what_stands(&self, status, err);
    TRY(status, "compacting %s", table->label);
    CompactResult earlier = {0};
    for (size_t i = 0; i < self.ledger.commits.count; i++) {
        add_counts(out, &self.ledger.commits.items[i]);
        if (i < self.commits_before_plan)
            add_counts(&earlier, &self.ledger.commits.items[i]);
    }
    if (options->dry_run)
        TRY(estimate(table, out, options, err), "compacting %s", table->label);
    out->groups_dropped = self.ledger.groups_dropped;
    out->stopped_early = self.end.groups_left > 0 || out->plan.is_capped;
    count_before_and_after(out, &earlier);
    return SINTER_OK;
}

Status compact_deliver(Table *table, Arena *arena, const CompactOptions *options, CompactPlan *plan,
                       const Delivery *delivery, CompactResult *out, Error *err) {
    *out = (CompactResult){.snapshot_id = NO_SNAPSHOT};
    Compaction self = {table, .ledger = {arena}, .shop = {table, options, plan, arena, .delivery = delivery}};
    TRY(workshop_prepare(&self.shop, err));
    Status status = settle(&self, compact_run(&self.shop, &self.ledger, &self.end, err), err);
    if (status != SINTER_OK)
        say_what_stands(&self, status, err);
    for (size_t i = 0; i < self.ledger.commits.count; i++)
        add_counts(out, &self.ledger.commits.items[i]);
    out->groups_dropped = self.ledger.groups_dropped;
    out->stopped_early = self.end.groups_left > 0;
    return status;
}
