// New deletes are found by comparing the live delete files with those of the last attempt, whatever kind of
// snapshot brought them. While files are only added, an input's positions only grow, and the new files are
// all that is read. When one that applied has gone, the input's positions are read afresh.
#include "table/carry.h"

#include "table/conflicts.h"
#include "table/delete_writer.h"
#include "table/deleted_rows.h"
#include "table/row_index.h"

enum { PASSES_BEFORE_INDEXING = 2 };

// A data file that the commit may have deletes for.
typedef struct {
    DataFile file;         // those deletes; its location is NULL if there are none
    int64_t written_count; // how many positions it has; negative if they are no longer the right ones
} Target;

typedef struct {
    Swap *swap;
    // Made when first needed. The targets are the outputs, or the inputs if those stay.
    PositionSet *by_input, *by_target;
    Target *targets;
    size_t target_count;
    int translations;
    const RowIndex *index; // or NULL
    bool is_touched;       // since the last update that succeeded
    bool is_unsettled;     // that update failed half way, so all its positions are in doubt
} Carried;

struct Carry {
    Arena *arena;
    Transaction *transaction;
    const LiveFiles *planned;
    VEC(Carried) carried;
    GHashTable *planned_deletes, *last_deletes; // sets of files
    Spill *indexes;                             // or NULL
};

// Inputs whose deletes are to be read together.
typedef struct {
    FileVec files;
    struct Place {
        Carried *carried;
        size_t input;
    } * places;
    PositionSet *found;
    DeleteObstacle *disputes;
} Reading;

typedef struct {
    Carry *carry;
    Arena *arena;
    DeletedRowsJob job;
    GHashTable *deletes;
    // Of the head's files: those that would be lost with the inputs, and those that reach the outputs.
    FileVec at_risk, new_at_risk, later, keyless;
    FileVec gone; // since the last update
} Update;

static GHashTable *file_set_new(FileList files) {
    GHashTable *set = g_hash_table_new(live_file_key_hash, live_file_key_equal);
    for (size_t i = 0; i < files.count; i++)
        g_hash_table_add(set, (void *)files.items[i]);
    return set;
}

static void carry_clear(void *data) {
    Carry *self = data;
    g_hash_table_unref(self->planned_deletes);
    g_hash_table_unref(self->last_deletes);
    spill_free(self->indexes);
}

Carry *carry_new(Arena *arena, Transaction *transaction, const LiveFiles *planned) {
    Carry *self = arena_defer(arena, ARENA_NEW(arena, Carry, 1), carry_clear);
    *self = (Carry){arena, transaction, planned, .planned_deletes = file_set_new(planned->deletes)};
    self->last_deletes = g_hash_table_ref(self->planned_deletes);
    return self;
}

bool carry_was_planned(const Carry *self, const LiveFile *deletes) {
    return g_hash_table_contains(self->planned_deletes, deletes);
}

static Budget *budget_of(const Carry *self) {
    return transaction_table(self->transaction)->context->budget;
}

static void touch(Carry *self, Carried *carried) {
    const Swap *swap = carried->swap;
    carried->is_touched = true;
    if (carried->targets)
        return;
    carried->target_count = swap->merged ? swap->inputs.count : swap->output_count;
    carried->targets = ARENA_NEW(self->arena, Target, carried->target_count);
    carried->by_input = swap->merged ?: position_sets_new(self->arena, budget_of(self), swap->inputs.count);
    carried->by_target = swap->merged ?: position_sets_new(self->arena, budget_of(self), swap->output_count);
}

static DeletesForFile describe_target(const Carry *self, Arena *arena, const Carried *carried, size_t index) {
    const Swap *swap = carried->swap;
    if (swap->merged)
        return (DeletesForFile){swap->inputs.items[index]->location, swap->inputs.items[index]->partition,
                                &carried->by_target[index]};
    const DataFile *output = &swap->outputs[index];
    Partition *partition = ARENA_NEW(arena, Partition, 1);
    *partition = (Partition){metadata_spec(self->planned->metadata, output->spec_id), output->partition};
    return (DeletesForFile){output->location, partition, &carried->by_target[index]};
}

// Writes deletes anew for each target whose positions have changed, from the `first` swap on.
static MUST_USE Status write_targets(Carry *self, size_t first, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    VEC(DeletesForFile) wanted = {0};
    VEC(Target *) targets = {0};
    for (size_t i = first; i < self->carried.count; i++) {
        Carried *carried = &self->carried.items[i];
        if (!carried->is_touched || carried->swap->conflict)
            continue;
        carried->swap->deletes_carried = 0;
        for (size_t j = 0; j < carried->target_count; j++) {
            int64_t count = position_set_count(&carried->by_target[j], 0, INT64_MAX);
            carried->swap->deletes_carried += carried->swap->merged ? 0 : count;
            if (count == carried->targets[j].written_count)
                continue;
            carried->targets[j] = (Target){.written_count = count};
            if (count) {
                VEC_PUSH(scratch, &wanted, describe_target(self, scratch, carried, j));
                VEC_PUSH(scratch, &targets, &carried->targets[j]);
            }
        }
    }
    DataFile *files = ARENA_NEW(scratch, DataFile, wanted.count);
    if (wanted.count)
        TRY(delete_writer_write(self->transaction, self->arena, wanted.items, wanted.count, files, err));
    for (size_t i = 0; i < targets.count; i++)
        targets.items[i]->file = files[i];
    for (size_t i = first; i < self->carried.count; i++)
        self->carried.items[i].is_touched = self->carried.items[i].is_unsettled = false;
    return SINTER_OK;
}

Status carry_add(Carry *self, Swap *const *swaps, size_t count, Error *err) {
    size_t first = self->carried.count;
    for (size_t i = 0; i < count; i++) {
        VEC_PUSH(self->arena, &self->carried, (Carried){swaps[i]});
        if (swaps[i]->merged)
            touch(self, &self->carried.items[first + i]);
    }
    Status status = write_targets(self, first, err);
    if (status != SINTER_OK)
        self->carried.count = first;
    return status;
}

// An equality delete that is numbered no later than the plan does not reach the outputs.
static bool reaches_outputs(const Carry *self, const LiveFile *deletes) {
    return deletes->content == CONTENT_EQUALITY_DELETES &&
           deletes->sequence_number > self->planned->snapshot->sequence_number;
}

static FileVec missing_from_head(const Update *update, GHashTable *earlier) {
    FileVec missing = {0};
    GHashTableIter each;
    g_hash_table_iter_init(&each, earlier);
    for (void *file; g_hash_table_iter_next(&each, &file, NULL);)
        if (!reaches_outputs(update->carry, file) && !g_hash_table_contains(update->deletes, file))
            VEC_PUSH(update->arena, &missing, file);
    return missing;
}

static void compare_deletes(Update *update, FileList deletes) {
    const Carry *self = update->carry;
    for (size_t i = 0; i < deletes.count; i++) {
        const LiveFile *file = deletes.items[i];
        bool is_new = !g_hash_table_contains(self->last_deletes, file);
        if (reaches_outputs(self, file)) {
            if (is_new)
                VEC_PUSH(update->arena, &update->later, file);
            if (is_new && delete_needs_dropped_column(file, self->planned->metadata))
                VEC_PUSH(update->arena, &update->keyless, file);
        } else if (file->content == CONTENT_POSITION_DELETES || !carry_was_planned(self, file)) {
            VEC_PUSH(update->arena, &update->at_risk, file);
            if (is_new)
                VEC_PUSH(update->arena, &update->new_at_risk, file);
        }
    }
    update->gone = missing_from_head(update, self->last_deletes);
}

static const DeleteIndex *index_of(const Update *update, FileVec deletes) {
    return delete_index_new(update->arena, file_list_of(deletes));
}

static void check_later_deletes(const Update *update) {
    Carry *self = update->carry;
    const DeleteIndex *later = index_of(update, update->later), *keyless = index_of(update, update->keyless);
    for (size_t i = 0; i < self->carried.count && update->later.count; i++) {
        Swap *swap = self->carried.items[i].swap;
        Error why;
        swap_judge(swap, self->arena, rule_moved_rows_keep_their_deletes(swap, self->planned, later, &why),
                   &why);
        if (update->keyless.count)
            swap_judge(swap, self->arena, rule_delete_keys_survive(swap, keyless, &why), &why);
    }
}

static Reading reading_make(const Update *update) {
    size_t most = 0;
    for (size_t i = 0; i < update->carry->carried.count; i++)
        most += update->carry->carried.items[i].swap->inputs.count;
    return (Reading){.places = ARENA_NEW(update->arena, struct Place, most)};
}

static void reading_add(const Update *update, Reading *reading, struct Place place) {
    reading->places[reading->files.count] = place;
    VEC_PUSH(update->arena, &reading->files, place.carried->swap->inputs.items[place.input]);
}

static MUST_USE Status read_deletes(Update *update, const DeleteIndex *deletes, Reading *reading,
                                    Error *err) {
    size_t count = reading->files.count;
    if (count == 0)
        return SINTER_OK;
    reading->found = position_sets_new(update->arena, budget_of(update->carry), count);
    update->job.disputes = reading->disputes = ARENA_NEW(update->arena, DeleteObstacle, count);
    update->job.deletes = deletes;
    TRY(metadata_name_mapping(update->job.metadata, update->arena, &update->job.mapping, err));
    return deleted_rows_find(&update->job, file_list_of(reading->files), reading->found, err);
}

static void judge_obstacle(Carry *self, Swap *swap, const LiveFile *input, DeleteObstacle obstacle) {
    Error why;
    swap_judge(swap, self->arena, rule_new_deletes_can_be_carried(input, obstacle, &why), &why);
}

// Reads what is new for the inputs in `grown`, and everything for those in `afresh`. A new deletion vector
// stands for all of a file's position deletes, so version 3 has only the latter.
static MUST_USE Status read_changes(Update *update, Reading *grown, Reading *afresh, Error *err) {
    Carry *self = update->carry;
    const DeleteIndex *all = index_of(update, update->at_risk), *gone = index_of(update, update->gone),
                      *added = index_of(update, update->new_at_risk);
    for (size_t i = 0; i < self->carried.count; i++) {
        Carried *carried = &self->carried.items[i];
        Swap *swap = carried->swap;
        for (size_t j = 0; j < swap->inputs.count && !swap->conflict; j++) {
            const LiveFile *input = swap->inputs.items[j];
            bool is_in_doubt = carried->is_unsettled || delete_index_find(gone, input);
            if (!is_in_doubt && !delete_index_find(added, input))
                continue;
            judge_obstacle(self, swap, input, delete_index_obstacle(all, input));
            if (swap->conflict)
                break;
            touch(self, carried);
            reading_add(update, is_in_doubt || update->job.metadata->format_version > 2 ? afresh : grown,
                        (struct Place){carried, j});
        }
    }
    TRY(read_deletes(update, added, grown, err));
    return read_deletes(update, all, afresh, err);
}

// Deletes that the plan applied may have been replaced by others, but must not have been taken back.
static MUST_USE Status check_withdrawn(Update *update, const Reading *afresh, Error *err) {
    Carry *self = update->carry;
    if (afresh->files.count == 0)
        return SINTER_OK;
    const DeleteIndex *withdrawn = index_of(update, missing_from_head(update, self->planned_deletes));
    Reading reading = {0};
    VEC(size_t) indexes = {0};
    for (size_t i = 0; i < afresh->files.count; i++) {
        if (afresh->places[i].carried->swap->merged || !delete_index_find(withdrawn, afresh->files.items[i]))
            continue;
        VEC_PUSH(update->arena, &reading.files, afresh->files.items[i]);
        VEC_PUSH(update->arena, &indexes, i);
    }
    TRY(read_deletes(update, withdrawn, &reading, err));
    for (size_t i = 0; i < indexes.count; i++) {
        size_t at = indexes.items[i];
        Error why;
        swap_judge(afresh->places[at].carried->swap, self->arena,
                   rule_deleted_rows_stay_deleted(reading.files.items[i], &reading.found[i],
                                                  &afresh->found[at], &why),
                   &why);
    }
    return SINTER_OK;
}

// Adds what was read to the inputs' sets, and notes it in `news`, which has an array for each swap.
static MUST_USE Status take_in(Update *update, const Reading *reading, bool is_whole,
                               const PositionSet ***news, Error *err) {
    Carry *self = update->carry;
    for (size_t i = 0; i < reading->files.count; i++) {
        Carried *carried = reading->places[i].carried;
        PositionSet *known = &carried->by_input[reading->places[i].input];
        judge_obstacle(self, carried->swap, reading->files.items[i], reading->disputes[i]);
        if (is_whole && !position_set_contains(&reading->found[i], known)) {
            carried->is_unsettled = true;
            position_set_clear(known);
        }
        TRY(position_set_add_all(known, &reading->found[i], err));
        const PositionSet ***by_input = &news[carried - self->carried.items];
        if (!*by_input)
            *by_input = ARENA_NEW(update->arena, const PositionSet *, carried->swap->inputs.count);
        (*by_input)[reading->places[i].input] = &reading->found[i];
    }
    return SINTER_OK;
}

// A pass over a large sorted group's map takes longer than a busy writer leaves between commits.
static MUST_USE Status index_if_contested(Carry *self, Carried *carried, Error *err) {
    if (carried->index || ++carried->translations <= PASSES_BEFORE_INDEXING ||
        !row_map_shape(carried->swap->map).is_sorted)
        return SINTER_OK;
    Context *context = transaction_table(self->transaction)->context;
    if (!self->indexes)
        TRY(spill_new(context, &self->indexes, err));
    return row_index_new(context, self->arena, carried->swap->map, self->indexes, &carried->index, err);
}

static MUST_USE Status translate(Carry *self, Carried *carried, const PositionSet **news, Error *err) {
    const Swap *swap = carried->swap;
    for (size_t i = 0; carried->is_unsettled && i < carried->target_count; i++) {
        carried->targets[i].written_count = -1;
        if (!swap->merged)
            position_set_clear(&carried->by_target[i]);
    }
    for (size_t i = 0; carried->is_unsettled && i < swap->inputs.count; i++)
        news[i] = &carried->by_input[i];
    if (swap->merged || swap->output_count == 0)
        return SINTER_OK;
    TRY(index_if_contested(self, carried, err));
    return carried->index ? row_index_translate(carried->index, news, carried->by_target, err)
                          : row_map_translate(swap->map, news, carried->by_target, err);
}

static MUST_USE Status follow_positions(Update *update, Error *err) {
    Carry *self = update->carry;
    Reading grown = reading_make(update), afresh = reading_make(update);
    const PositionSet ***news = ARENA_NEW(update->arena, const PositionSet **, self->carried.count);
    TRY(read_changes(update, &grown, &afresh, err));
    TRY(check_withdrawn(update, &afresh, err));
    TRY(take_in(update, &grown, false, news, err));
    TRY(take_in(update, &afresh, true, news, err));
    for (size_t i = 0; i < self->carried.count; i++)
        if (news[i] && !self->carried.items[i].swap->conflict)
            TRY(translate(self, &self->carried.items[i], news[i], err));
    return write_targets(self, 0, err);
}

Status carry_update(Carry *self, const Metadata *metadata, FileList deletes, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GHashTable) now = file_set_new(deletes);
    Update update = {self, scratch, {transaction_table(self->transaction), metadata}, now};
    compare_deletes(&update, deletes);
    check_later_deletes(&update);
    bool has_changes = update.new_at_risk.count || update.gone.count;
    for (size_t i = 0; i < self->carried.count; i++)
        has_changes |= self->carried.items[i].is_unsettled = self->carried.items[i].is_touched;
    if (has_changes)
        TRY(follow_positions(&update, err), "following the deletes that another writer committed");
    g_hash_table_unref(self->last_deletes);
    self->last_deletes = g_steal_pointer(&now);
    return SINTER_OK;
}

NewFiles carry_files(const Carry *self, Arena *arena) {
    NewFiles files = {0};
    for (size_t i = 0; i < self->carried.count; i++) {
        const Carried *carried = &self->carried.items[i];
        for (size_t j = 0; j < carried->target_count && !carried->swap->conflict; j++)
            if (carried->targets[j].file.location)
                VEC_PUSH(arena, &files, &carried->targets[j].file);
    }
    return files;
}
