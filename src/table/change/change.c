// Data and delete files are written once. Each attempt to commit judges the whole head, and writes only
// manifests.
#include "table/change/change.h"

#include "base/json.h"
#include "table/change/straddle.h"
#include "table/conflicts.h"
#include "table/dedup/dedup.h"
#include "table/manifest_merge.h"
#include "table/manifest_sink.h"
#include "table/removal.h"

typedef struct {
    Transaction *transaction;
    Arena *arena;
    const RowChange *change;
    const DeleteIndex *planned_deletes;
    Edits edits;
    FileList straddling; // the planned files whose rows were searched for the scope's
    EditedFiles edited;
    VEC(DataFile) batch; // the copies and then the new rows, which win over them in deduplication
    Head *head;
    Removal *removal;
    ManifestMerge merge;
    Dedup *dedup; // or NULL
    ChangeResult result;
    bool is_idle;
} Changing;

// The head, as one attempt sees it.
typedef struct {
    Draft *draft;
    FileList data, deletes;
    const DeleteIndex *index;
    GHashTable *leaving; // the head's own entries, by address
} Attempt;

Status table_check_changeable(const Metadata *metadata, Error *err) {
    if (is_timelake_table(metadata))
        return FAIL(err, SINTER_UNSUPPORTED,
                    "it is a table of Timelake's, whose rollups and hidden repeats rest on rows only ever "
                    "being appended. Use INSERT INTO, or `sinter retention`");
    return SINTER_OK;
}

// ---- What leaves

static void leave(const Attempt *attempt, FileList files) {
    for (size_t i = 0; i < files.count; i++)
        g_hash_table_add(attempt->leaving, (void *)files.items[i]);
}

typedef struct {
    const LiveFile *entry;
    uint32_t times_live;
} Sighting;

static MUST_USE Status follow_edits(const Changing *self, const Attempt *attempt, Error *err) {
    Arena *arena = attempt->draft->arena;
    Edits edits = self->edits;
    if (edits.count == 0)
        return SINTER_OK;
    Sighting *seen = ARENA_NEW(arena, Sighting, edits.count);
    GHashTable *by_location = arena_hash_table(arena, location_key_hash, g_str_equal);
    for (size_t i = 0; i < edits.count; i++)
        g_hash_table_insert(by_location, (void *)edits.items[i].file->location, &seen[i]);
    for (size_t i = 0; i < attempt->data.count; i++) {
        Sighting *sighting = g_hash_table_lookup(by_location, attempt->data.items[i]->location);
        if (sighting)
            *sighting = (Sighting){attempt->data.items[i], sighting->times_live + 1};
    }
    for (size_t i = 0; i < edits.count; i++) {
        const LiveFile *file = edits.items[i].file;
        TRY(rule_input_live_once(file, seen[i].times_live, err));
        TRY(rule_input_not_added_again(file, seen[i].entry, err));
        TRY(rule_no_new_deletes(file, self->planned_deletes, attempt->index, err));
        leave(attempt, delete_index_look_up(attempt->index, file).own);
    }
    for (size_t i = 0; i < self->edited.dropped.count; i++) {
        Sighting *sighting = g_hash_table_lookup(by_location, self->edited.dropped.items[i]->location);
        leave(attempt, (FileList){&sighting->entry, 1});
    }
    return SINTER_OK;
}

static MUST_USE Status follow_scope(Changing *self, const Attempt *attempt, Error *err) {
    ScopeFiles files = scope_pick(self->change->scope, attempt->draft->arena, attempt->data);
    FileList picked = file_list_of(files.inside);
    TRY(rule_straddlers_were_searched(self->straddling, file_list_of(files.straddling), err));
    self->is_idle = picked.count || self->edits.count ? self->change->only_if_empty : self->batch.count == 0;
    if (self->is_idle)
        return FAIL(err, SINTER_EXISTS, "there is nothing to commit");
    for (size_t i = 0; i < picked.count; i++)
        TRY(partition_spec_check_writable(picked.items[i]->partition->spec, err));
    leave(attempt, picked);
    return SINTER_OK;
}

static FileList those_that(const Attempt *attempt, bool leave, FileList files) {
    FileVec found = {0};
    for (size_t i = 0; i < files.count; i++)
        if (g_hash_table_contains(attempt->leaving, files.items[i]) == leave)
            VEC_PUSH(attempt->draft->arena, &found, files.items[i]);
    return file_list_of(found);
}

// No delete that is there now reaches a new data file, whose sequence number is later.
static void drop_dead_deletes(const Changing *self, const Attempt *attempt) {
    if (!attempt->deletes.count || !head_is_complete(self->head))
        return;
    FileList dead =
        delete_index_unused(attempt->index, those_that(attempt, false, attempt->data), attempt->draft->arena);
    Error ignored;
    for (size_t i = 0; i < dead.count; i++)
        if (partition_spec_check_writable(dead.items[i]->partition->spec, &ignored) == SINTER_OK)
            leave(attempt, (FileList){&dead.items[i], 1});
}

static MUST_USE Status check_table(const Changing *self, Draft *draft, Error *err) {
    const RowChange *change = self->change;
    TRY(rule_same_columns(change->planned->metadata, draft->base, err));
    TRY(rule_deduplication_not_begun(change->planned->metadata, draft->base, err));
    TRY(rule_ids_not_given_since(change->planned, draft->parent, err));
    TRY(rule_spec_remains(&(Swap){.outputs = change->files, .output_count = change->file_count},
                          change->planned->metadata, draft->base, err));
    draft->needed_spec = change->file_count ? metadata_spec(draft->base, change->files[0].spec_id) : NULL;
    return rule_reads_stand(transaction_table(self->transaction), change->planned, draft->parent,
                            change->reads, err);
}

// ---- Manifests

static MUST_USE Status keep_the_rest(const Changing *self, const Attempt *attempt, ManifestFiles *out,
                                     Error *err) {
    Draft rest = {attempt->draft->arena};
    FileList *removed = ARENA_NEW(rest.arena, FileList, self->head->manifests.count);
    for (size_t i = 0; i < self->head->manifests.count; i++)
        removed[i] = those_that(attempt, true, self->head->contents[i]->files);
    TRY(removal_apply(self->removal, removed, &rest, err));
    *out = rest.manifests;
    return SINTER_OK;
}

static MUST_USE Status settle_batch(Changing *self, Draft *draft, DedupOutcome *out, Error *err) {
    Contract contract;
    TRY(contract_read(draft->base, draft->arena, &contract, err));
    if (!self->dedup || !contract.dedup) {
        for (size_t i = 0; i < self->batch.count; i++)
            VEC_PUSH(draft->arena, &out->batch, &self->batch.items[i]);
        return SINTER_OK;
    }
    // Its summary would tell the last-value index that no row went without a newer one in its place.
    draft->summary = json_in_arena(draft->arena, json_object());
    TRY(dedup_apply(self->dedup, &contract, draft, out, err), "deduplicating");
    draft->summary = NULL;
    return SINTER_OK;
}

static size_t count_partitions(const Draft *draft, const NewFiles added[2], const FileList removed[3]) {
    g_autoptr(GHashTable) partitions = g_hash_table_new(partition_key_hash, partition_key_equal);
    for (size_t i = 0; i < 2; i++) {
        Partition *keys = ARENA_NEW(draft->arena, Partition, added[i].count);
        for (size_t j = 0; j < added[i].count; j++) {
            const DataFile *file = added[i].items[j];
            keys[j] = (Partition){metadata_spec(draft->base, file->spec_id), file->partition};
            g_hash_table_add(partitions, &keys[j]);
        }
    }
    for (size_t i = 0; i < 3; i++)
        for (size_t j = 0; j < removed[i].count; j++)
            g_hash_table_add(partitions, (void *)removed[i].items[j]->partition);
    return g_hash_table_size(partitions);
}

static MUST_USE Status write_manifests(Changing *self, const Attempt *attempt, Error *err) {
    Draft *draft = attempt->draft;
    DedupOutcome outcome = {0};
    TRY(keep_the_rest(self, attempt, &outcome.kept, err));
    TRY(settle_batch(self, draft, &outcome, err));
    const NewFiles added[] = {outcome.batch, self->edited.deletes};
    const FileList removed[] = {those_that(attempt, true, attempt->data),
                                those_that(attempt, true, attempt->deletes), file_list_of(outcome.removed)};
    g_auto(ManifestSink) additions = {self->transaction, draft->arena}, removals = additions;
    for (size_t i = 0; i < G_N_ELEMENTS(added); i++) {
        transaction_select(self->transaction, added[i].items, added[i].count);
        TRY(manifest_sink_add_all(&additions, added[i].items, added[i].count, MANIFEST_INHERIT, err));
        TRY(manifest_sink_remove_all(&removals, removed[i], err));
    }
    draft_list(draft, additions.manifests);
    draft_list(draft, outcome.added);
    TRY(manifest_merge_apply(&self->merge, outcome.kept, draft, err));
    draft_list(draft, removals.manifests);
    draft_list(draft, outcome.removals);
    tally_add(&draft->added, &additions.tally);
    tally_add(&draft->removed, &removals.tally);
    draft->changed_partitions = count_partitions(draft, added, removed);
    self->result.rows_replaced = outcome.rows_replaced;
    return SINTER_OK;
}

static void describe(const Changing *self, Draft *draft) {
    bool adds = draft->added.of[CONTENT_DATA].files;
    bool removes = self->change->scope || self->change->edits.count || draft->removed.of[CONTENT_DATA].files;
    draft->operation = !adds ? "delete" : removes ? "overwrite" : "append";
    draft_count_total(draft, head_total(self->head, draft->arena));
}

static Status build(void *operation, Draft *draft, Error *err) {
    Changing *self = operation;
    TRY(check_table(self, draft, err));
    head_trim(self->head);
    TRY(head_move(self->head, draft->parent, err));
    Attempt attempt = {draft, head_files(self->head, MANIFEST_DATA, draft->arena),
                       head_files(self->head, MANIFEST_DELETES, draft->arena),
                       .leaving = arena_hash_table(draft->arena, NULL, NULL)};
    attempt.index = delete_index_new(draft->arena, attempt.deletes);
    TRY(follow_edits(self, &attempt, err));
    if (self->change->scope)
        TRY(follow_scope(self, &attempt, err));
    // A snapshot that calls itself an append removes nothing.
    if (self->change->scope || self->change->edits.count)
        drop_dead_deletes(self, &attempt);
    TRY(write_manifests(self, &attempt, err));
    describe(self, draft);
    self->result.snapshot_id = draft->snapshot_id;
    return SINTER_OK;
}

// Deduplication cannot see deletes that are yet to be committed, so the rows must be gone from the files.
static MUST_USE Status prepare(Changing *self, Error *err) {
    const RowChange *change = self->change;
    const Metadata *metadata = change->planned->metadata;
    Contract contract;
    TRY(table_check_changeable(metadata, err));
    TRY(contract_read(metadata, self->arena, &contract, err));
    bool deduplicates = contract.dedup && change->file_count;
    self->edits = change->edits;
    if (change->scope) {
        self->straddling =
            file_list_of(scope_pick(change->scope, self->arena, change->planned->data).straddling);
        TRY(straddle_find_rows(transaction_table(self->transaction), self->arena, change->planned,
                               change->scope, self->straddling, &self->edits, err));
    }
    self->planned_deletes = delete_index_new(self->arena, change->planned->deletes);
    TRY(edits_write(self->transaction, self->arena, change->planned, self->planned_deletes, self->edits,
                    change->copies_on_write || metadata->format_version < 2 || deduplicates, &self->edited,
                    err));
    for (size_t i = 0; i < self->edited.copies.count; i++)
        VEC_PUSH(self->arena, &self->batch, *self->edited.copies.items[i]);
    for (size_t i = 0; i < change->file_count; i++)
        VEC_PUSH(self->arena, &self->batch, change->files[i]);
    if (deduplicates) {
        self->dedup = dedup_new(self->arena, self->transaction, self->batch.items, self->batch.count);
        dedup_keep_batch_lineage(self->dedup);
    }
    return SINTER_OK;
}

Status table_change(Transaction *transaction, const RowChange *change, ChangeResult *out, Error *err) {
    *out = (ChangeResult){NO_SNAPSHOT};
    if (!change->scope && !change->edits.count && !change->file_count)
        return SINTER_OK;
    g_autoptr(Arena) arena = arena_new();
    Changing self = {transaction, arena, change, .merge = {transaction, arena}};
    self.head = head_new(arena, transaction_table(transaction), change->planned);
    self.removal = removal_new(arena, transaction, self.head);
    TRY(prepare(&self, err));
    Status status = transaction_commit(transaction, build, &self, err);
    if (status == SINTER_OK)
        *out = self.result;
    return self.is_idle ? SINTER_OK : status;
}
