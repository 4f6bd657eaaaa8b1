// What is learnt of a manifest, and whatever is written, is kept from one attempt to the next. So a retry
// deals only with what a rival has added, and a busy rival leaves gaps wide enough for it.
#include "table/replace.h"

#include "table/conflicts.h"
#include "table/dead_deletes.h"
#include "table/manifest_sink.h"
#include "table/removal.h"

#include <inttypes.h>

typedef struct {
    const LiveFile *file;
    Swap *swap;
    uint32_t times_live; // in this attempt's head
} Input;

typedef VEC(Input *) Inputs;

// Manifests of new entries, which are written again only when their files change.
typedef struct {
    ManifestFiles manifests;
    Tally tally;
    uint64_t files_hash;
} Entries;

struct Replacement {
    Arena *arena;
    Transaction *transaction;
    Head *head;
    int64_t earlier_snapshot_id;
    Carry *carry;
    Removal *removal;
    DeadDeletesJob dead;
    VEC(Swap *) swaps;
    Inputs inputs;
    GHashTable *input_by_location, *inputs_by_manifest;
    Entries added_data, added_deletes, removed_data, removed_deletes;
    ReplaceResult result;
    DraftBuilder adapt; // or NULL
    void *adapt_user;
};

// What one attempt commits.
typedef struct {
    NewFiles outputs, new_deletes;
    FileVec inputs;
    FileList dead_deletes;
} Changes;

static void replacement_clear(void *data) {
    Replacement *self = data;
    g_hash_table_unref(self->input_by_location);
    g_hash_table_unref(self->inputs_by_manifest);
}

static const Swap *swap_of(void *user, const char *location) {
    const Input *input = g_hash_table_lookup(((Replacement *)user)->input_by_location, location);
    return input && !input->swap->conflict ? input->swap : NULL;
}

Replacement *replacement_new(Arena *arena, Transaction *transaction, Head *head,
                             int64_t earlier_snapshot_id) {
    Replacement *self = arena_defer(arena, ARENA_NEW(arena, Replacement, 1), replacement_clear);
    *self = (Replacement){
        .arena = arena,
        .transaction = transaction,
        .head = head,
        .earlier_snapshot_id = earlier_snapshot_id,
        .carry = carry_new(arena, transaction, head->planned),
        .removal = removal_new(arena, transaction, head),
        .input_by_location = g_hash_table_new(location_key_hash, g_str_equal),
        .inputs_by_manifest = g_hash_table_new(location_key_hash, g_str_equal),
    };
    self->dead = (DeadDeletesJob){head, self->carry, .swap_of = swap_of, .user = self};
    if (earlier_snapshot_id != NO_SNAPSHOT)
        self->dead.earlier_run_id = transaction_run_id(transaction);
    return self;
}

void replacement_adapt(Replacement *self, DraftBuilder adapt, void *user) {
    self->adapt = adapt;
    self->adapt_user = user;
}

Status replacement_add(Replacement *self, Swap *const *swaps, size_t count, Error *err) {
    TRY(carry_add(self->carry, swaps, count, err));
    for (size_t i = 0; i < count; i++) {
        Input *inputs = ARENA_NEW(self->arena, Input, swaps[i]->inputs.count);
        for (size_t j = 0; j < swaps[i]->inputs.count; j++) {
            inputs[j] = (Input){swaps[i]->inputs.items[j], swaps[i]};
            VEC_PUSH(self->arena, &self->inputs, &inputs[j]);
            g_hash_table_insert(self->input_by_location, (void *)inputs[j].file->location, &inputs[j]);
        }
        VEC_PUSH(self->arena, &self->swaps, swaps[i]);
    }
    return SINTER_OK;
}

static MUST_USE Status check_plan(Replacement *self, const Draft *draft, Error *err) {
    const Snapshot *planned = self->head->planned->snapshot;
    self->result.outcome = REPLACE_PLAN_OUTDATED;
    TRY(rule_history_continues(planned->id, draft->base, draft->parent, err));
    if (self->earlier_snapshot_id != NO_SNAPSHOT)
        TRY(rule_history_continues(self->earlier_snapshot_id, draft->base, draft->parent, err));
    self->result.outcome = REPLACE_FAILED;
    TRY(head_move(self->head, draft->parent, err));
    self->result.outcome = REPLACE_PLAN_OUTDATED;
    for (size_t i = 0;
         i < self->swaps.count && draft->base->format_version > 2 && draft->parent->id != planned->id; i++)
        TRY(rule_row_ids_unchanged(self->swaps.items[i], self->head->manifests, err));
    self->result.outcome = REPLACE_FAILED;
    return SINTER_OK;
}

static const Inputs *inputs_in(Replacement *self, size_t manifest) {
    const char *location = self->head->manifests.items[manifest].location;
    Inputs *inputs = g_hash_table_lookup(self->inputs_by_manifest, location);
    if (inputs)
        return inputs;
    inputs = ARENA_NEW(self->arena, Inputs, 1);
    g_hash_table_insert(self->inputs_by_manifest, arena_strdup(self->arena, location), inputs);
    FileList files = self->head->contents[manifest]->files;
    for (size_t i = 0; i < files.count && files.items[i]->content == CONTENT_DATA; i++) {
        Input *input = g_hash_table_lookup(self->input_by_location, files.items[i]->location);
        if (!input)
            continue;
        Error why;
        swap_judge(input->swap, self->arena, rule_input_not_added_again(input->file, files.items[i], &why),
                   &why);
        VEC_PUSH(self->arena, inputs, input);
    }
    return inputs;
}

static void check_swaps(Replacement *self, const Draft *draft) {
    Error why;
    for (size_t i = 0; i < self->inputs.count; i++)
        self->inputs.items[i]->times_live = 0;
    for (size_t i = 0; i < self->head->manifests.count; i++) {
        const Inputs *inputs = inputs_in(self, i);
        for (size_t j = 0; j < inputs->count; j++)
            inputs->items[j]->times_live++;
    }
    for (size_t i = 0; i < self->inputs.count; i++) {
        const Input *input = self->inputs.items[i];
        swap_judge(input->swap, self->arena, rule_input_live_once(input->file, input->times_live, &why),
                   &why);
    }
    for (size_t i = 0; i < self->swaps.count; i++)
        swap_judge(self->swaps.items[i], self->arena,
                   rule_spec_remains(self->swaps.items[i], self->head->planned->metadata, draft->base, &why),
                   &why);
}

static MUST_USE Status find_changes(Replacement *self, Draft *draft, Changes *out, Error *err) {
    FileList deletes = head_files(self->head, MANIFEST_DELETES, draft->arena);
    TRY(carry_update(self->carry, draft->base, deletes, err));
    head_trim(self->head);
    bool has_swaps = false;
    for (size_t i = 0; i < self->swaps.count; i++) {
        const Swap *swap = self->swaps.items[i];
        has_swaps |= !swap->conflict;
        if (swap->conflict || swap->merged)
            continue;
        if (swap->moves_rows && swap->output_count)
            draft->needed_spec = metadata_spec(draft->base, swap->outputs[0].spec_id);
        for (size_t j = 0; j < swap->output_count; j++)
            VEC_PUSH(draft->arena, &out->outputs, &swap->outputs[j]);
        for (size_t j = 0; j < swap->inputs.count; j++)
            VEC_PUSH(draft->arena, &out->inputs, swap->inputs.items[j]);
    }
    out->new_deletes = carry_files(self->carry, draft->arena);
    self->dead.outputs = out->outputs;
    if (has_swaps || self->swaps.count == 0)
        TRY(dead_deletes_find(&self->dead, draft->arena, deletes, &out->dead_deletes, err));
    if (out->inputs.count || out->new_deletes.count || out->dead_deletes.count)
        return SINTER_OK;
    self->result.outcome = REPLACE_NOTHING_TO_DO;
    return FAIL(err, SINTER_CONFLICT, "nothing is left to commit");
}

// Outputs stand where the planned snapshot does, or earlier, so that every later equality delete reaches
// them.
static MUST_USE Status add_outputs(const Replacement *self, ManifestSink *sink, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    NewFiles usual = {0};
    for (size_t i = 0; i < self->swaps.count; i++) {
        const Swap *swap = self->swaps.items[i];
        for (size_t j = 0; j < swap->output_count && !swap->conflict; j++)
            if (swap->sequence_number.present)
                TRY(manifest_sink_add(sink, &swap->outputs[j], swap->sequence_number.value, err));
            else
                VEC_PUSH(scratch, &usual, &swap->outputs[j]);
    }
    TRY(manifest_sink_add_all(sink, usual.items, usual.count, self->head->planned->snapshot->sequence_number,
                              err));
    return manifest_sink_flush(sink, err);
}

static MUST_USE Status write_added(Replacement *self, NewFiles files, Entries *entries, Error *err) {
    uint64_t hash = 0;
    for (size_t i = 0; i < files.count; i++)
        hash += live_file_hash(&(LiveFile){files.items[i]->location, .content = files.items[i]->content,
                                           .content_offset = files.items[i]->content_offset.value});
    transaction_select(self->transaction, files.items, files.count);
    if (hash == entries->files_hash)
        return SINTER_OK;
    g_auto(ManifestSink) sink = {self->transaction, self->arena};
    TRY(entries == &self->added_data
            ? add_outputs(self, &sink, err)
            : manifest_sink_add_all(&sink, files.items, files.count, MANIFEST_INHERIT, err));
    *entries = (Entries){sink.manifests, sink.tally, hash};
    return SINTER_OK;
}

static MUST_USE Status write_removed(Replacement *self, FileList files, Entries *entries, Error *err) {
    uint64_t hash = file_list_hash(files);
    if (hash == entries->files_hash)
        return SINTER_OK;
    g_auto(ManifestSink) sink = {self->transaction, self->arena};
    TRY(manifest_sink_remove_all(&sink, files, err));
    *entries = (Entries){sink.manifests, sink.tally, hash};
    return SINTER_OK;
}

static const FileList *removed_by_manifest(Replacement *self, Arena *arena, FileList dead_deletes) {
    const Head *head = self->head;
    g_autoptr(GHashTable) dead = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < dead_deletes.count; i++)
        g_hash_table_add(dead, (void *)dead_deletes.items[i]);
    FileList *lists = ARENA_NEW(arena, FileList, head->manifests.count);
    for (size_t i = 0; i < head->manifests.count; i++) {
        FileVec removed = {0};
        const Inputs *inputs = inputs_in(self, i);
        for (size_t j = 0; j < inputs->count; j++)
            if (!inputs->items[j]->swap->conflict && !inputs->items[j]->swap->merged)
                VEC_PUSH(arena, &removed, inputs->items[j]->file);
        FileList files = head->contents[i]->files;
        for (size_t j = 0; head->manifests.items[i].content == MANIFEST_DELETES && j < files.count; j++)
            if (g_hash_table_contains(dead, files.items[j]))
                VEC_PUSH(arena, &removed, files.items[j]);
        lists[i] = file_list_of(removed);
    }
    return lists;
}

static void list_entries(const Entries *entries, Draft *draft, Tally *tally) {
    for (size_t i = 0; i < entries->manifests.count; i++)
        VEC_PUSH(draft->arena, &draft->manifests, entries->manifests.items[i]);
    tally_add(tally, &entries->tally);
}

static size_t count_partitions(const Draft *draft, const Changes *changes) {
    g_autoptr(GHashTable) partitions = g_hash_table_new(partition_key_hash, partition_key_equal);
    const FileList removed[] = {file_list_of(changes->inputs), changes->dead_deletes};
    for (size_t i = 0; i < G_N_ELEMENTS(removed); i++)
        for (size_t j = 0; j < removed[i].count; j++)
            if (j == 0 || removed[i].items[j]->partition != removed[i].items[j - 1]->partition)
                g_hash_table_add(partitions, (void *)removed[i].items[j]->partition);
    const NewFiles added[] = {changes->outputs, changes->new_deletes};
    for (size_t i = 0; i < G_N_ELEMENTS(added); i++) {
        Partition *keys = ARENA_NEW(draft->arena, Partition, added[i].count);
        for (size_t j = 0; j < added[i].count; j++) {
            keys[j] = (Partition){metadata_spec(draft->base, added[i].items[j]->spec_id),
                                  added[i].items[j]->partition};
            g_hash_table_add(partitions, &keys[j]);
        }
    }
    return g_hash_table_size(partitions);
}

static MUST_USE Status write_manifests(Replacement *self, const Changes *changes, Draft *draft, Error *err) {
    TRY(write_added(self, changes->outputs, &self->added_data, err));
    TRY(write_added(self, changes->new_deletes, &self->added_deletes, err));
    TRY(write_removed(self, file_list_of(changes->inputs), &self->removed_data, err));
    TRY(write_removed(self, changes->dead_deletes, &self->removed_deletes, err));
    list_entries(&self->added_data, draft, &draft->added);
    list_entries(&self->added_deletes, draft, &draft->added);
    TRY(removal_apply(self->removal, removed_by_manifest(self, draft->arena, changes->dead_deletes), draft,
                      err));
    // Apart from the live entries, so that readers can pass over them unread.
    list_entries(&self->removed_data, draft, &draft->removed);
    list_entries(&self->removed_deletes, draft, &draft->removed);
    return SINTER_OK;
}

static Status build(void *operation, Draft *draft, Error *err) {
    Replacement *self = operation;
    Changes changes = {0};
    TRY(check_plan(self, draft, err));
    check_swaps(self, draft);
    TRY(find_changes(self, draft, &changes, err));
    TRY(write_manifests(self, &changes, draft, err));
    draft->operation = "replace";
    draft->changed_partitions = count_partitions(draft, &changes);
    draft_count_total(draft, head_total(self->head, draft->arena));
    self->result = (ReplaceResult){REPLACE_FAILED, draft->snapshot_id, (int64_t)changes.dead_deletes.count,
                                   (int64_t)changes.new_deletes.count};
    return self->adapt ? self->adapt(self->adapt_user, draft, err) : SINTER_OK;
}

Status replacement_commit(Replacement *self, ReplaceResult *out, Error *err) {
    transaction_describe(self->transaction, "sinter.base-snapshot-id",
                         arena_printf(self->arena, "%" PRId64, self->head->planned->snapshot->id));
    Status status = transaction_commit(self->transaction, build, self, err);
    if (status == SINTER_OK) {
        self->result.outcome = REPLACE_LANDED;
        removal_landed(self->removal);
    }
    *out = self->result;
    return out->outcome == REPLACE_NOTHING_TO_DO ? SINTER_OK : status;
}
