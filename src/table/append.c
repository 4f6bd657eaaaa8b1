#include "table/append.h"

#include "base/json.h"
#include "table/batches.h"
#include "table/conflicts.h"
#include "table/dedup/dedup.h"
#include "table/intake/target.h"
#include "table/latest/timelake.h"
#include "table/manifest_merge.h"
#include "table/manifest_sink.h"
#include "table/manifests.h"

typedef struct {
    Transaction *transaction;
    Arena *arena;
    const DataFile *files;
    size_t count;
    AppendOptions options;
    AppendResult *result;
    Dedup *dedup; // once the table has asked for it
    ManifestMerge merge;
    // The manifests of the batch's files, written again only when those change.
    ManifestFiles manifests;
    Tally tally;
    uint64_t listed_hash;
} Append;

static MUST_USE Status check_batch_id(const char *batch_id, Error *err) {
    if (!*batch_id || strlen(batch_id) > BATCH_ID_MAX_BYTES || !g_utf8_validate(batch_id, -1, NULL))
        return FAIL(err, SINTER_INVALID, "a batch id must be 1 to %d bytes of UTF-8", BATCH_ID_MAX_BYTES);
    return SINTER_OK;
}

Status append_find_batch(const Transaction *transaction, const char *batch_id, int64_t *snapshot_id,
                         Error *err) {
    const Table *table = transaction_table(transaction);
    const Snapshot *head;
    TRY(check_batch_id(batch_id, err));
    TRY(metadata_head(table->metadata, transaction_branch(transaction), &head, err));
    return batches_find(table, head, batch_id, snapshot_id, err);
}

static MUST_USE Status claim_batch(Append *self, const Contract *contract, Draft *draft, Error *err) {
    const char *batch_id = self->options.batch_id;
    int64_t taken_by;
    TRY(batches_find(transaction_table(self->transaction), draft->parent, batch_id, &taken_by, err));
    if (taken_by != NO_SNAPSHOT) {
        *self->result = (AppendResult){taken_by, .is_repeat = true};
        return FAIL(err, SINTER_EXISTS, "the table has the batch already");
    }
    json_object_set_new(draft->summary, SUMMARY_BATCH_ID, json_string(batch_id));
    if (contract->origin == CONTRACT_TIMELAKE)
        json_object_set_new(draft->summary, SUMMARY_TIMELAKE_BATCH_ID, json_string(batch_id));
    return SINTER_OK;
}

static bool has_fields(const json_t *schema, const json_t *other) {
    return json_equal(json_object_get(schema, "fields"), json_object_get(other, "fields"));
}

// The files have their new columns' ids in them. If another writer has given those to other columns, the
// values would be read as theirs.
static MUST_USE Status add_columns(const Append *self, Draft *draft, Error *err) {
    const Metadata *first = transaction_first_metadata(self->transaction), *base = draft->base;
    const json_t *current = target_current_schema(draft->arena, base),
                 *evolved = self->options.evolved_schema;
    if (has_fields(current, evolved))
        return SINTER_OK;
    if (base->last_column_id != first->last_column_id ||
        !has_fields(current, target_current_schema(draft->arena, first)))
        return FAIL(err, SINTER_CONFLICT, "another writer changed the table's columns");
    int64_t last_id = 0;
    for (size_t i = 0; i < base->schemas.count; i++)
        last_id = MAX(last_id, base->schemas.items[i].id);
    json_t *schema = json_in_arena(draft->arena, json_copy((json_t *)current));
    json_object_set(schema, "fields", json_object_get(evolved, "fields"));
    json_object_set_new(schema, "schema-id", json_integer(last_id + 1));
    draft->schema = schema;
    return SINTER_OK;
}

static MUST_USE Status list_batch(Append *self, NewFiles files, Draft *draft, Error *err) {
    uint64_t hash = 0;
    for (size_t i = 0; i < files.count; i++)
        hash += live_file_hash(&(LiveFile){files.items[i]->location});
    if (hash != self->listed_hash) {
        g_auto(ManifestSink) sink = {self->transaction, self->arena};
        TRY(manifest_sink_add_all(&sink, files.items, files.count, MANIFEST_INHERIT, err));
        self->manifests = sink.manifests;
        self->tally = sink.tally;
        self->listed_hash = hash;
    }
    draft_list(draft, self->manifests);
    tally_add(&draft->added, &self->tally);
    if (self->dedup)
        transaction_select(self->transaction, files.items, files.count);
    return SINTER_OK;
}

static MUST_USE Status count_partitions(const DedupOutcome *outcome, Draft *draft, Error *err) {
    g_autoptr(GHashTable) partitions = g_hash_table_new(partition_key_hash, partition_key_equal);
    Partition *keys = ARENA_NEW(draft->arena, Partition, outcome->batch.count);
    for (size_t i = 0; i < outcome->batch.count; i++) {
        const DataFile *file = outcome->batch.items[i];
        keys[i] = (Partition){metadata_spec(draft->base, file->spec_id), file->partition};
        if (!keys[i].spec)
            return FAIL(err, SINTER_CONFLICT, "another writer removed partition spec %d", file->spec_id);
        g_hash_table_add(partitions, &keys[i]);
    }
    for (size_t i = 0; i < outcome->removed.count; i++)
        g_hash_table_add(partitions, (void *)outcome->removed.items[i]->partition);
    draft->changed_partitions = g_hash_table_size(partitions);
    return SINTER_OK;
}

static Status build(void *operation, Draft *draft, Error *err) {
    Append *self = operation;
    Contract contract;
    TRY(contract_read(draft->base, draft->arena, &contract, err));
    draft->summary = json_in_arena(draft->arena, json_object());
    if (self->options.batch_id)
        TRY(claim_batch(self, &contract, draft, err));
    if (self->options.evolved_schema)
        TRY(add_columns(self, draft, err));

    TRY(rule_spec_remains(&(Swap){.outputs = self->files, .output_count = self->count},
                          transaction_first_metadata(self->transaction), draft->base, err));
    draft->needed_spec = self->count ? metadata_spec(draft->base, self->files[0].spec_id) : NULL;

    DedupOutcome outcome = {0};
    TRY(manifests_of_snapshot(transaction_table(self->transaction), draft->arena, draft->parent,
                              &outcome.kept, err));
    if (contract.dedup) {
        self->dedup = self->dedup ?: dedup_new(self->arena, self->transaction, self->files, self->count);
        TRY(dedup_apply(self->dedup, &contract, draft, &outcome, err), "deduplicating");
    }
    for (size_t i = 0; !contract.dedup && i < self->count; i++)
        VEC_PUSH(draft->arena, &outcome.batch, &self->files[i]);

    if (contract.origin == CONTRACT_TIMELAKE)
        TRY(timelake_index_extend(self->transaction, &contract, outcome.batch.items, outcome.batch.count,
                                  draft, err));

    draft->operation = outcome.removed.count ? "overwrite" : "append";
    TRY(count_partitions(&outcome, draft, err));
    TRY(list_batch(self, outcome.batch, draft, err));
    draft_list(draft, outcome.added);
    TRY(manifest_merge_apply(&self->merge, outcome.kept, draft, err));
    draft_list(draft, outcome.removals);
    FileTotals batch = self->tally.of[CONTENT_DATA];
    *self->result = (AppendResult){.snapshot_id = draft->snapshot_id,
                                   .rows_replaced = outcome.rows_replaced,
                                   .files_rewritten = draft->removed.of[CONTENT_DATA].files,
                                   .files_added = batch.files,
                                   .bytes_added = batch.size_bytes};
    return SINTER_OK;
}

Status table_append_batch(Transaction *transaction, const DataFile *files, size_t count,
                          const AppendOptions *options, AppendResult *out, Error *err) {
    g_autoptr(Arena) arena = arena_new();
    Append self = {transaction,
                   arena,
                   files,
                   count,
                   options ? *options : (AppendOptions){0},
                   out,
                   .merge = {transaction, arena}};
    *out = (AppendResult){NO_SNAPSHOT};
    if (self.options.batch_id)
        TRY(check_batch_id(self.options.batch_id, err));
    Status status = transaction_commit(transaction, build, &self, err);
    if (status == SINTER_OK || out->is_repeat)
        return SINTER_OK;
    *out = (AppendResult){NO_SNAPSHOT};
    if (status == SINTER_COMMIT_UNKNOWN && self.options.batch_id)
        error_append(err, ". Appending again with the same batch id is safe");
    return status;
}

Status table_append(Transaction *transaction, const DataFile *files, size_t count, Error *err) {
    return table_append_batch(transaction, files, count, NULL, &(AppendResult){0}, err);
}
