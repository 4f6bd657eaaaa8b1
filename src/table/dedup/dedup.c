// Every attempt judges the whole of its parent, so it does not matter what others have committed, compacted
// or rolled back meanwhile. It only looks up what is known of a manifest, or of a file with the same rows
// deleted, before it reads anything.
#include "table/dedup/dedup.h"

#include "table/commit_order.h"
#include "table/conflicts.h"
#include "table/dedup/parent.h"
#include "table/dedup/sightings.h"
#include "table/dedup/trim.h"
#include "table/deleted_rows.h"
#include "table/in_arena.h"
#include "table/latest/series_reader.h"
#include "table/manifest_sink.h"

#include <inttypes.h>

#define PHASE "deduplicating"

// What is known of one of the table's files.
typedef struct {
    Suspect suspect;
    uint64_t deletes_hash; // of the delete files that gave `deleted`
    PositionSet deleted;
    bool is_examined, is_trimmed;
    NewFiles outputs;
    // In the latest attempt.
    size_t manifest;
    int attempt;
    AppliedDeletes applied;
} Verdict;

typedef VEC(Verdict *) Verdicts;

// One of the batch's files, less the rows `left_out`.
typedef struct {
    PositionSet *left_out;
    NewFiles outputs;
} Trimmed;

// All that rests on the table's columns, specs and contract.
typedef struct {
    Arena *arena;
    Metadata *metadata;
    Contract contract;
    Schema schema; // with the append's new columns
    const NameMapping *mapping;
    RowKeys keys;
    Clashes *clashes;
    const BatchFile *batch;
    Trimmed *trimmed;
    Sightings *sightings;
    GHashTable *verdicts; // by LiveFile
    ManifestCopies copies;
} Findings;

struct Dedup {
    Transaction *transaction;
    Table *table;
    const DataFile *files;
    size_t count;
    bool keeps_batch_lineage;
    int attempt;
    Findings found;
};

Dedup *dedup_new(Arena *arena, Transaction *transaction, const DataFile *files, size_t count) {
    Dedup *self = ARENA_NEW(arena, Dedup, 1);
    *self = (Dedup){transaction, transaction_table(transaction), files, count, .found = {arena_child(arena)}};
    return self;
}

void dedup_keep_batch_lineage(Dedup *self) {
    self->keeps_batch_lineage = true;
}

// ---- The batch

static bool still_hold(const Findings *found, const Contract *contract, const Metadata *base) {
    const Contract *known = &found->contract;
    bool same = found->sightings && found->metadata->schema->id == base->schema->id &&
                known->time->id == contract->time->id &&
                known->series_key.count == contract->series_key.count &&
                (known->ingest_time ? known->ingest_time->id : 0) ==
                    (contract->ingest_time ? contract->ingest_time->id : 0);
    for (size_t i = 0; same && i < known->series_key.count; i++)
        same = known->series_key.items[i]->id == contract->series_key.items[i]->id;
    for (size_t i = 0; same && i < base->specs.count; i++)
        same = spec_is_unchanged(base->specs.items[i].id, found->metadata, base);
    return same;
}

static MUST_USE Status start_over(Dedup *self, const Draft *draft, Error *err) {
    Findings *found = &self->found;
    Arena *arena = found->arena;
    arena_reset(arena);
    Metadata *metadata = metadata_in_arena(arena, metadata_ref(self->table->metadata));
    *found = (Findings){arena,
                        metadata,
                        .schema = *metadata->schema,
                        .trimmed = ARENA_NEW(arena, Trimmed, self->count),
                        .verdicts = arena_hash_table(arena, live_file_key_hash, live_file_key_equal),
                        .copies = manifest_copies_make(arena)};
    if (draft->schema)
        TRY(schema_from_json(arena, draft->schema, &found->schema, err));
    TRY(contract_read(metadata, arena, &found->contract, err));
    TRY(metadata_name_mapping(metadata, arena, &found->mapping, err));
    TRY(row_keys_build(self->table->context, self->table->store, arena, &found->schema, found->mapping,
                       &found->contract, &found->keys, err));
    TRY(clashes_new(arena, metadata, &found->keys, self->files, self->count, &found->clashes, &found->batch,
                    err));
    found->sightings =
        sightings_new(arena, self->table, metadata, &found->contract, found->batch, self->count);
    return SINTER_OK;
}

static bool sets_equal(const PositionSet *a, const PositionSet *b) {
    return position_set_contains(a, b) && position_set_contains(b, a);
}

static int64_t size_of(const PositionSet *set) {
    return position_set_count(set, 0, INT64_MAX);
}

static MUST_USE Status find_losers(const Dedup *self, Verdicts verdicts, PositionSet *lost, Error *err) {
    for (size_t i = 0; i < self->count; i++)
        TRY(position_set_add_all(&lost[i], self->found.batch[i].repeated, err));
    for (size_t i = 0; i < verdicts.count; i++) {
        const Buffer *beaten = &verdicts.items[i]->suspect.beaten;
        const BatchRow *rows = (const BatchRow *)beaten->data;
        for (size_t j = 0; j < beaten->size / sizeof *rows; j++)
            TRY(position_set_add(&lost[rows[j].file], rows[j].position, err));
    }
    return SINTER_OK;
}

static MUST_USE Status trim_batch(Dedup *self, Verdicts verdicts, Draft *draft, DedupOutcome *out,
                                  Error *err) {
    Findings *found = &self->found;
    Budget *budget = self->table->context->budget;
    PositionSet *lost = position_sets_new(draft->arena, budget, self->count);
    TRY(find_losers(self, verdicts, lost, err));
    Trims trims = {0};
    for (size_t i = 0; i < self->count; i++) {
        const DataFile *file = &self->files[i];
        Trimmed *trimmed = &found->trimmed[i];
        if (size_of(&lost[i]) == 0 || sets_equal(&lost[i], trimmed->left_out))
            continue;
        Partition partition = {metadata_spec(found->metadata, file->spec_id), file->partition};
        if (!partition.spec)
            return FAIL(err, SINTER_CONFLICT, "another writer removed partition spec %d", file->spec_id);
        trimmed->left_out = position_sets_new(found->arena, budget, 1);
        TRY(position_set_add_all(trimmed->left_out, &lost[i], err));
        SourceFile input = {file->location, file->metrics.file_size_bytes, file->metrics.record_count,
                            .deleted = &lost[i], .format = file->format};
        VEC_PUSH(draft->arena, &trims, (Trim){input, partition, file->sort_order_id, "", &trimmed->outputs});
    }
    TRY(trim_files(self->transaction, found->arena, &found->schema,
                   self->keeps_batch_lineage && draft->base->format_version > 2, PHASE, trims, err));
    for (size_t i = 0; i < self->count; i++) {
        int64_t lost_rows = size_of(&lost[i]);
        out->rows_replaced += lost_rows;
        if (!lost_rows)
            VEC_PUSH(draft->arena, &out->batch, &self->files[i]);
        for (size_t j = 0; lost_rows && j < found->trimmed[i].outputs.count; j++)
            VEC_PUSH(draft->arena, &out->batch, found->trimmed[i].outputs.items[j]);
    }
    return SINTER_OK;
}

// ---- The table's files

static void verdict_clear(void *data) {
    Verdict *verdict = data;
    position_set_clear(&verdict->deleted);
    position_set_clear(&verdict->suspect.replaced);
    buffer_free(&verdict->suspect.beaten);
    verdict->is_examined = verdict->is_trimmed = false;
}

static MUST_USE Status verdict_on(Dedup *self, const Sighting *sighting, Verdict **out, Error *err) {
    Findings *found = &self->found;
    const LiveFile *file = &sighting->file;
    if (file->encrypted)
        return FAIL(err, SINTER_UNSUPPORTED, "%s may hold rows that the batch replaces, but is encrypted",
                    file->location);
    Verdict *verdict = g_hash_table_lookup(found->verdicts, file);
    REQUIRE(!verdict || verdict->attempt != self->attempt, "the table lists %s twice", file->location);
    const LiveFile *known = verdict ? verdict->suspect.file : NULL;
    if (!known || known->first_row_id.present != file->first_row_id.present ||
        known->first_row_id.value != file->first_row_id.value) {
        Budget *budget = self->table->context->budget;
        verdict = arena_defer(found->arena, ARENA_NEW(found->arena, Verdict, 1), verdict_clear);
        verdict->deleted = position_set_make(budget);
        verdict->suspect = (Suspect){
            file, sighting->times, &verdict->deleted, position_set_make(budget), {.budget = budget}};
        g_hash_table_insert(found->verdicts, (void *)file, verdict);
    }
    verdict->suspect.file = file;
    verdict->attempt = self->attempt;
    *out = verdict;
    return SINTER_OK;
}

// New delete files spoil a verdict only if they change which of the file's rows are deleted.
static MUST_USE Status apply_deletes(const Dedup *self, Arena *arena, FileList deletes, Verdicts verdicts,
                                     Error *err) {
    const DeleteIndex *index = delete_index_new(arena, deletes);
    Verdicts changed = {0};
    FileVec files = {0};
    for (size_t i = 0; i < verdicts.count; i++) {
        Verdict *verdict = verdicts.items[i];
        verdict->applied = delete_index_look_up(index, verdict->suspect.file);
        if (applied_deletes_hash(verdict->applied) == verdict->deletes_hash)
            continue;
        VEC_PUSH(arena, &changed, verdict);
        VEC_PUSH(arena, &files, verdict->suspect.file);
    }
    PositionSet *deleted = position_sets_new(arena, self->table->context->budget, changed.count);
    DeletedRowsJob job = {self->table, self->table->metadata, self->found.mapping, index};
    if (changed.count)
        TRY(deleted_rows_find(&job, file_list_of(files), deleted, err));
    for (size_t i = 0; i < changed.count; i++) {
        Verdict *verdict = changed.items[i];
        verdict->deletes_hash = applied_deletes_hash(verdict->applied);
        if (sets_equal(&deleted[i], &verdict->deleted))
            continue;
        verdict_clear(verdict);
        TRY(position_set_add_all(&verdict->deleted, &deleted[i], err));
    }
    return SINTER_OK;
}

static MUST_USE Status examine(const Dedup *self, Arena *arena, Verdicts verdicts, Error *err) {
    VEC(Suspect *) suspects = {0};
    for (size_t i = 0; i < verdicts.count; i++) {
        if (!verdicts.items[i]->is_examined)
            VEC_PUSH(arena, &suspects, &verdicts.items[i]->suspect);
        verdicts.items[i]->is_examined = true;
    }
    return clashes_examine(self->found.clashes, suspects.items, suspects.count, err);
}

static MUST_USE Status trim_table(const Dedup *self, const Draft *draft, Verdicts guilty, Error *err) {
    Arena *arena = draft->arena;
    CommitOrder *order = commit_order_new(arena, &(LiveFiles){self->table->metadata, draft->parent});
    Trims trims = {0};
    for (size_t i = 0; i < guilty.count; i++) {
        Verdict *verdict = guilty.items[i];
        const LiveFile *file = verdict->suspect.file;
        if (verdict->is_trimmed)
            continue;
        verdict->is_trimmed = true;
        PositionSet *left_out = position_sets_new(arena, self->table->context->budget, 1);
        TRY(position_set_add_all(left_out, &verdict->deleted, err));
        TRY(position_set_add_all(left_out, &verdict->suspect.replaced, err));
        Trim trim = {source_file_of(arena, file), *file->partition, live_file_describe(file).sort_order_id,
                     commit_position_prefix(arena, commit_order_position(order, file)), &verdict->outputs};
        trim.input.deleted = left_out;
        VEC_PUSH(arena, &trims, trim);
    }
    return trim_files(self->transaction, self->found.arena, &self->found.schema,
                      draft->base->format_version > 2, PHASE, trims, err);
}

// ---- Manifests

static MUST_USE Status sight_files(Dedup *self, Arena *arena, Parent *parent, Verdicts *out, Error *err) {
    const ManifestSightings **each = ARENA_NEW(arena, const ManifestSightings *, parent->manifests.count);
    TRY(sightings_find(self->found.sightings, parent->manifests, each, err));
    for (size_t i = 0; i < parent->manifests.count; i++) {
        parent->live_counts[i] = each[i]->live_count;
        for (size_t j = 0; j < each[i]->found.count; j++) {
            Verdict *verdict;
            TRY(verdict_on(self, &each[i]->found.items[j], &verdict, err));
            verdict->manifest = i;
            VEC_PUSH(arena, out, verdict);
        }
    }
    return SINTER_OK;
}

// A copy keeps its file's data sequence number, by which Timelake ranks rows. But equality deletes that it
// has had applied must not meet it again: one on a dropped column would find nulls there.
static MUST_USE Status record_changes(const Dedup *self, Verdicts guilty, Draft *draft, DedupOutcome *out,
                                      Error *err) {
    g_auto(ManifestSink) added = {self->transaction, draft->arena}, removed = added;
    for (size_t i = 0; i < guilty.count; i++) {
        const Verdict *verdict = guilty.items[i];
        bool had_keys_deleted = verdict->applied.equality.count || verdict->applied.global.count;
        for (size_t j = 0; j < verdict->outputs.count; j++)
            TRY(manifest_sink_add(
                &added, verdict->outputs.items[j],
                had_keys_deleted ? MANIFEST_INHERIT : verdict->suspect.file->sequence_number, err));
        transaction_select(self->transaction, verdict->outputs.items, verdict->outputs.count);
        out->rows_replaced += size_of(&verdict->suspect.replaced);
    }
    TRY(manifest_sink_flush(&added, err));
    for (FileContent content = CONTENT_DATA; content <= CONTENT_POSITION_DELETES; content++)
        TRY(manifest_sink_remove_all(
            &removed, file_list_with_content(draft->arena, file_list_of(out->removed), content), err));
    out->added = added.manifests;
    out->removals = removed.manifests;
    tally_add(&draft->added, &added.tally);
    tally_add(&draft->removed, &removed.tally);
    return SINTER_OK;
}

static void remove_file(Arena *arena, Parent *parent, size_t manifest, const LiveFile *file,
                        DedupOutcome *out) {
    VEC_PUSH(arena, &parent->removed[manifest], file);
    VEC_PUSH(arena, &out->removed, file);
}

static MUST_USE Status clear_table(Dedup *self, Draft *draft, Verdicts *verdicts, DedupOutcome *out,
                                   Error *err) {
    Arena *arena = draft->arena;
    Parent parent = parent_make(arena, out->kept);
    TRY(sight_files(self, arena, &parent, verdicts, err));
    if (verdicts->count == 0)
        return SINTER_OK;
    TRY(parent_list_deletes(&parent, self->table, err));
    TRY(apply_deletes(self, arena, parent.deletes, *verdicts, err));
    TRY(examine(self, arena, *verdicts, err));
    Verdicts guilty = {0};
    for (size_t i = 0; i < verdicts->count; i++) {
        Verdict *verdict = verdicts->items[i];
        if (size_of(&verdict->suspect.replaced) == 0)
            continue;
        VEC_PUSH(arena, &guilty, verdict);
        remove_file(arena, &parent, verdict->manifest, verdict->suspect.file, out);
        for (size_t j = 0; j < verdict->applied.own.count; j++) {
            const LiveFile *own = verdict->applied.own.items[j];
            remove_file(arena, &parent, parent.places[own->manifest], own, out);
        }
    }
    if (guilty.count == 0)
        return SINTER_OK;
    TRY(trim_table(self, draft, guilty, err));
    TRY(parent_list_kept(&parent, self->transaction, self->found.copies, &out->kept, err));
    return record_changes(self, guilty, draft, out, err);
}

Status dedup_apply(Dedup *self, const Contract *contract, Draft *draft, DedupOutcome *out, Error *err) {
    Verdicts verdicts = {0};
    self->attempt++;
    Status status =
        still_hold(&self->found, contract, draft->base) ? SINTER_OK : start_over(self, draft, err);
    status = status ?: clear_table(self, draft, &verdicts, out, err);
    status = status ?: trim_batch(self, verdicts, draft, out, err);
    // Work is noted as done when it starts, so after a failure none of it can be trusted.
    if (status != SINTER_OK)
        self->found.sightings = NULL;
    if (out->removed.count) {
        json_object_set_new(draft->summary, SUMMARY_REPLACED_RECORDS,
                            json_sprintf("%" PRId64, out->rows_replaced));
        json_object_set_new(draft->summary, SUMMARY_CONTRACT_FIELDS,
                            json_string(contract_series_text(contract, draft->arena)));
    }
    return status;
}
