// What is learnt of a manifest, and what is written in its place, is kept from one attempt to the next. So
// a retry reads only the manifests that a rival has added, and a busy rival leaves gaps wide enough for it.
#include "table/replace.h"

#include "table/conflicts.h"
#include "table/manifest_sink.h"
#include "table/manifests.h"
#include "table/survivors.h"

#include <inttypes.h>

typedef struct {
    Survivors survivors;
    int64_t source_bytes;
    bool written;
    size_t listed_sources; // in this attempt's head
    bool drafted;          // in this attempt
} Copy;

// A manifest that the planned snapshot or a later head has listed.
typedef struct {
    const Tally *tally; // NULL if the plan did not read it, and then it holds no input
    int64_t input_count;
    VEC(uint32_t) moved_inputs; // of a manifest that came after the plan: indexes into `inputs`
    uint32_t times_listed;      // in this attempt's head
    Copy *copy;                 // has its other files; or NULL
} Known;

struct Replacement {
    Arena *arena;
    Transaction *transaction;
    const LiveFiles *planned;
    ManifestSink added, removed;
    VEC(const LiveFile *) inputs;
    size_t partition_count;
    Known *planned_manifests;
    GHashTable *known;          // by location
    GHashTable *input_by_place; // location to an element of `inputs`; see index_inputs
};

static void replacement_clear(void *data) {
    Replacement *self = data;
    manifest_sink_clear(&self->added);
    manifest_sink_clear(&self->removed);
    g_hash_table_unref(self->known);
    g_hash_table_unref(self->input_by_place);
}

Replacement *replacement_new(Arena *arena, Transaction *transaction, const LiveFiles *planned) {
    Replacement *self = arena_defer(arena, ARENA_NEW(arena, Replacement, 1), replacement_clear);
    *self = (Replacement){
        .arena = arena,
        .transaction = transaction,
        .planned = planned,
        .added = {transaction, arena},
        .removed = {transaction, arena},
        .planned_manifests = ARENA_NEW(arena, Known, planned->manifests.count),
        .known = g_hash_table_new(location_key_hash, g_str_equal),
        .input_by_place = g_hash_table_new(location_key_hash, g_str_equal),
    };
    for (size_t i = 0; i < planned->manifests.count; i++) {
        self->planned_manifests[i].tally = planned->tallies[i];
        g_hash_table_insert(self->known, (void *)planned->manifests.items[i].location,
                            &self->planned_manifests[i]);
    }
    return self;
}

Status replacement_add(Replacement *self, FileList inputs, const DataFile *outputs, size_t output_count,
                       Error *err) {
    for (size_t i = 0; i < output_count; i++)
        TRY(manifest_sink_add(&self->added, &outputs[i], self->planned->snapshot->sequence_number, err));
    for (size_t i = 0; i < inputs.count; i++) {
        const LiveFile *input = inputs.items[i];
        TRY(manifest_sink_remove(&self->removed, input, err));
        size_t count = self->inputs.count;
        self->partition_count += count == 0 || self->inputs.items[count - 1]->partition != input->partition;
        self->planned_manifests[input->manifest].input_count++;
        VEC_PUSH(self->arena, &self->inputs, input);
    }
    return SINTER_OK;
}

static FileList inputs_of(const Replacement *self) {
    return (FileList){self->inputs.items, self->inputs.count};
}

// Made on demand: a commit that meets no rival and empties whole manifests never looks an input up.
static GHashTable *index_inputs(Replacement *self) {
    for (size_t i = g_hash_table_size(self->input_by_place); i < self->inputs.count; i++)
        g_hash_table_insert(self->input_by_place, (void *)self->inputs.items[i]->location,
                            &self->inputs.items[i]);
    return self->input_by_place;
}

static MUST_USE Status learn_manifests(Replacement *self, ManifestFiles unknown, Error *err) {
    g_autoptr(LiveFiles) files = NULL;
    TRY(table_files_in(transaction_table(self->transaction), unknown, &files, err));
    TRY(rule_no_lost_deletes(self->planned->snapshot, inputs_of(self), files->deletes, err));
    Known *known = ARENA_NEW(self->arena, Known, unknown.count);
    for (size_t i = 0; i < files->data.count; i++) {
        const LiveFile *file = files->data.items[i];
        const LiveFile **input = g_hash_table_lookup(index_inputs(self), file->location);
        if (!input)
            continue;
        TRY(rule_input_not_added_again(*input, file, err));
        known[file->manifest].input_count++;
        VEC_PUSH(self->arena, &known[file->manifest].moved_inputs, (uint32_t)(input - self->inputs.items));
    }
    Tally *tallies = ARENA_NEW(self->arena, Tally, unknown.count);
    for (size_t i = 0; i < unknown.count; i++) {
        tallies[i] = *files->tallies[i];
        known[i].tally = &tallies[i];
        g_hash_table_insert(self->known, arena_strdup(self->arena, unknown.items[i].location), &known[i]);
    }
    return SINTER_OK;
}

// The manifests of the branch's head.
typedef struct {
    ManifestFiles manifests;
    Known **known; // for each
} Head;

static void forget_attempt(G_GNUC_UNUSED void *location, void *value, G_GNUC_UNUSED void *unused) {
    Known *known = value;
    known->times_listed = 0;
    if (known->copy) {
        known->copy->listed_sources = 0;
        known->copy->drafted = false;
    }
}

static MUST_USE Status read_head(Replacement *self, const Draft *draft, Head *head, Error *err) {
    if (draft->parent->id == self->planned->snapshot->id)
        head->manifests = self->planned->manifests;
    else
        TRY(manifests_of_snapshot(transaction_table(self->transaction), draft->arena, draft->parent,
                                  &head->manifests, err));
    ManifestFiles unknown = {0};
    head->known = ARENA_NEW(draft->arena, Known *, head->manifests.count);
    for (size_t i = 0; i < head->manifests.count; i++)
        if (!(head->known[i] = g_hash_table_lookup(self->known, head->manifests.items[i].location)))
            VEC_PUSH(draft->arena, &unknown, head->manifests.items[i]);
    if (unknown.count)
        TRY(learn_manifests(self, unknown, err));
    g_hash_table_foreach(self->known, forget_attempt, NULL);
    for (size_t i = 0; i < head->manifests.count; i++) {
        if (!head->known[i])
            head->known[i] = g_hash_table_lookup(self->known, head->manifests.items[i].location);
        head->known[i]->times_listed++;
        if (head->known[i]->copy)
            head->known[i]->copy->listed_sources++;
    }
    return SINTER_OK;
}

static MUST_USE Status check_inputs(const Replacement *self, Arena *arena, const Head *head, Error *err) {
    uint32_t *times_live = ARENA_NEW(arena, uint32_t, self->inputs.count);
    for (size_t i = 0; i < self->inputs.count; i++)
        times_live[i] = self->planned_manifests[self->inputs.items[i]->manifest].times_listed;
    for (size_t i = 0; i < head->manifests.count; i++)
        for (size_t j = 0; j < head->known[i]->moved_inputs.count; j++)
            times_live[head->known[i]->moved_inputs.items[j]]++;
    return rule_inputs_live_once(inputs_of(self), times_live, err);
}

static bool has_only_inputs(const Known *known) {
    return known->tally && tally_sum(known->tally).files == known->input_count;
}

// A copy is no use once a rival has replaced any of its sources.
static bool needs_copy(const Known *known) {
    const Copy *copy = known->copy;
    return known->input_count && !has_only_inputs(known) &&
           !(copy && copy->written && copy->listed_sources == copy->survivors.sources.count);
}

// Neighbours share a copy, so that thousands of small manifests do not become thousands of files to sync.
static MUST_USE Status copy_survivors(Replacement *self, Arena *scratch, const Head *head, Error *err) {
    const Table *table = transaction_table(self->transaction);
    int64_t limit_bytes;
    TRY(manifest_target_size(table->metadata, &limit_bytes, err));
    size_t share_bytes = budget_limit_bytes(table->context->budget) / 16 / (size_t)table->context->threads;
    limit_bytes = MIN(limit_bytes, (int64_t)share_bytes);
    VEC(Survivors *) wanted = {0};
    Copy *open = NULL;
    for (size_t i = 0; i < head->manifests.count; i++) {
        if (!needs_copy(head->known[i]))
            continue;
        ManifestFile source = head->manifests.items[i];
        if (!open || open->survivors.sources.items[0].spec_id != source.spec_id ||
            source.length_bytes > limit_bytes - MIN(open->source_bytes, limit_bytes)) {
            open = ARENA_NEW(self->arena, Copy, 1);
            VEC_PUSH(scratch, &wanted, &open->survivors);
        }
        VEC_PUSH(scratch, &open->survivors.sources, source); // later attempts use only the count
        open->survivors.removed_count += head->known[i]->input_count;
        count_add(&open->source_bytes, source.length_bytes);
        head->known[i]->copy = open;
    }
    if (wanted.count)
        TRY(survivors_write(self->transaction, self->arena, index_inputs(self), wanted.items, wanted.count,
                            err));
    for (size_t i = 0; i < head->manifests.count; i++)
        if (head->known[i]->copy)
            head->known[i]->copy->written = true;
    return SINTER_OK;
}

static void list_manifests(const Replacement *self, const Head *head, Draft *draft) {
    for (size_t i = 0; i < self->added.manifests.count; i++)
        VEC_PUSH(draft->arena, &draft->manifests, self->added.manifests.items[i]);
    for (size_t i = 0; i < head->manifests.count; i++) {
        Copy *copy = head->known[i]->copy;
        if (copy && !copy->drafted) {
            copy->drafted = true;
            VEC_PUSH(draft->arena, &draft->manifests, copy->survivors.manifest);
        } else if (!copy && !has_only_inputs(head->known[i])) {
            VEC_PUSH(draft->arena, &draft->manifests, head->manifests.items[i]);
        }
    }
    // Apart from the live entries, so that readers can pass over them unread.
    for (size_t i = 0; i < self->removed.manifests.count; i++)
        VEC_PUSH(draft->arena, &draft->manifests, self->removed.manifests.items[i]);
}

// NULL unless every manifest was read.
static const Tally *count_total(const Head *head, const Draft *draft) {
    Tally *total = ARENA_NEW(draft->arena, Tally, 1);
    for (size_t i = 0; i < head->manifests.count; i++) {
        if (!head->known[i]->tally)
            return NULL;
        tally_add(total, head->known[i]->tally);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(total->of); i++) {
        total->of[i].files -= draft->removed.of[i].files;
        total->of[i].records -= MIN(draft->removed.of[i].records, total->of[i].records);
        total->of[i].size_bytes -= MIN(draft->removed.of[i].size_bytes, total->of[i].size_bytes);
    }
    tally_add(total, &draft->added);
    return total;
}

static Status build(void *operation, Draft *draft, Error *err) {
    Replacement *self = operation;
    Head head = {0};
    TRY(rule_history_continues(self->planned->snapshot, draft->base, draft->parent, err));
    TRY(read_head(self, draft, &head, err));
    TRY(check_inputs(self, draft->arena, &head, err));
    TRY(copy_survivors(self, draft->arena, &head, err));
    list_manifests(self, &head, draft);
    draft->operation = "replace";
    draft->added = self->added.tally;
    draft->removed = self->removed.tally;
    draft->total = count_total(&head, draft);
    draft->changed_partitions = self->partition_count;
    return SINTER_OK;
}

Status replacement_commit(Replacement *self, Error *err) {
    TRY(manifest_sink_flush(&self->added, err));
    TRY(manifest_sink_flush(&self->removed, err));
    transaction_describe(self->transaction, "sinter.base-snapshot-id",
                         arena_printf(self->arena, "%" PRId64, self->planned->snapshot->id));
    return transaction_commit(self->transaction, build, self, err);
}
