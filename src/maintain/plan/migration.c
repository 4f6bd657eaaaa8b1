// Moves files of older partition specs to the current one. Files whose rows may meet in a new partition
// share a group, or each group would leave a small file there. What the specs have in common, such as the
// month when days replace months, tells which files cannot meet.
#include "format/calendar.h"
#include "maintain/plan/planner.h"

#include <stdlib.h>

enum { MOST_COMMON_FIELDS = 8 };

typedef struct {
    VEC(const PartitionSpec *) specs; // the current one first
    VEC(const PartitionField *) common;
} Migration;

// A shelf, with a hash of its values of the common fields. A collision only makes a group larger.
typedef struct {
    uint64_t key;
    size_t index;
    Shelf *shelf;
} Place;

// A field of `spec` from whose value that of `wanted` follows; or NULL.
static const PartitionField *find_finer(const PartitionSpec *spec, const PartitionField *wanted) {
    for (size_t i = 0; i < spec->field_count; i++) {
        const Transform *from = &spec->fields[i].transform, *to = &wanted->transform;
        if (spec->fields[i].source_id == wanted->source_id &&
            (from->kind == TRANSFORM_IDENTITY || transform_equal(from, to) ||
             (transform_is_of_time(from) && transform_is_of_time(to) && from->kind > to->kind)))
            return &spec->fields[i];
    }
    return NULL;
}

static bool follows_from_all(const Migration *migration, const PartitionField *field) {
    for (size_t i = 0; i < migration->specs.count; i++)
        if (!find_finer(migration->specs.items[i], field))
            return false;
    return true;
}

static Value derive(const PartitionField *from, Value value, const PartitionField *to) {
    if (value.is_null || transform_equal(&from->transform, &to->transform))
        return value;
    if (from->transform.kind == TRANSFORM_IDENTITY)
        return transform_apply(&to->transform, &from->type, &value);
    if (from->transform.kind == TRANSFORM_MONTH)
        return (Value){.integer = floor_div(value.integer, 12)};
    Type date = type_of(TYPE_DATE);
    value.integer = from->transform.kind == TRANSFORM_HOUR ? floor_div(value.integer, 24) : value.integer;
    return transform_apply(&to->transform, &date, &value);
}

static uint64_t key_of(const Migration *migration, const Partition *partition) {
    uint64_t key = 0;
    for (size_t i = 0; i < migration->common.count; i++) {
        const PartitionField *to = migration->common.items[i], *from = find_finer(partition->spec, to);
        Value value = derive(from, partition->values[from - partition->spec->fields], to);
        key = value_hash(&to->type, &value, key);
    }
    return key;
}

static bool can_compute(const PartitionField *field, const Type *source) {
    return field->transform.kind != TRANSFORM_VOID && transform_accepts(&field->transform, source);
}

static Migration compare_specs(const Planner *planner) {
    const PartitionSpec *current = planner->plan->live->metadata->spec;
    Migration migration = {0};
    VEC_PUSH(planner->scratch, &migration.specs, current);
    for (size_t i = 0; i < planner->shelves.count; i++) { // which are in order of spec
        const PartitionSpec *spec = planner->shelves.items[i]->partition->spec;
        if (spec != current && spec != migration.specs.items[migration.specs.count - 1])
            VEC_PUSH(planner->scratch, &migration.specs, spec);
    }
    for (size_t i = 0; i < migration.specs.count; i++) {
        const PartitionSpec *spec = migration.specs.items[i];
        for (size_t j = 0; j < spec->field_count && migration.common.count < MOST_COMMON_FIELDS; j++)
            if (can_compute(&spec->fields[j], &spec->fields[j].source_type) &&
                follows_from_all(&migration, &spec->fields[j]))
                VEC_PUSH(planner->scratch, &migration.common, &spec->fields[j]);
    }
    return migration;
}

static bool can_partition_rows(const Metadata *metadata) {
    for (size_t i = 0; i < metadata->spec->field_count; i++) {
        const PartitionField *field = &metadata->spec->fields[i];
        const SchemaColumn *column = schema_find_id(metadata->schema, field->source_id);
        if (field->transform.kind != TRANSFORM_VOID &&
            !(column && !column->repeated && can_compute(field, &column->field->type)))
            return false;
    }
    return true;
}

// Whether all the rows of an old file go to one partition.
static bool only_merges(const Migration *migration) {
    const PartitionSpec *current = migration->specs.items[0];
    for (size_t i = 0; i < current->field_count; i++)
        if (current->fields[i].transform.kind != TRANSFORM_VOID &&
            !follows_from_all(migration, &current->fields[i]))
            return false;
    return true;
}

static int compare_places(const void *left, const void *right) {
    const Place *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->index > b->index) - (a->index < b->index);
}

static bool is_old(const Planner *planner, const Candidate *candidate) {
    return candidate->file->partition->spec != planner->plan->live->metadata->spec;
}

// Takes the old files, and with them those that they would meet unless that is far more work.
static Candidates take_files(Planner *planner, const Place *places, size_t count) {
    int64_t old_bytes = 0, met_bytes = 0;
    bool has_old = false;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < places[i].shelf->files.count; j++) {
            const Candidate *candidate = places[i].shelf->files.items[j];
            has_old |= is_old(planner, candidate);
            if (is_old(planner, candidate) || could_be_merged(planner, candidate))
                count_add(is_old(planner, candidate) ? &old_bytes : &met_bytes, candidate_bytes(candidate));
        }
    bool takes_met = met_bytes / TIER_RATIO <= old_bytes || met_bytes <= planner->plan->target_size_bytes;
    VEC(Candidate *) taken = {0};
    for (size_t i = 0; has_old && i < count; i++) {
        Shelf *shelf = places[i].shelf;
        size_t kept = 0;
        for (size_t j = 0; j < shelf->files.count; j++) {
            Candidate *candidate = shelf->files.items[j];
            if (is_old(planner, candidate) || (takes_met && could_be_merged(planner, candidate)))
                VEC_PUSH(planner->scratch, &taken, candidate);
            else
                shelf->files.items[kept++] = candidate;
        }
        shelf->files.count = kept;
    }
    return (Candidates){taken.items, taken.count};
}

void choose_old_specs(Planner *planner) {
    const Metadata *metadata = planner->plan->live->metadata;
    Migration migration = compare_specs(planner);
    if (migration.specs.count == 1 || !can_partition_rows(metadata))
        return;
    size_t count = planner->shelves.count;
    Place *places = ARENA_NEW(planner->scratch, Place, count);
    for (size_t i = 0; i < count; i++)
        places[i] =
            (Place){key_of(&migration, planner->shelves.items[i]->partition), i, planner->shelves.items[i]};
    qsort(places, count, sizeof *places, compare_places);
    bool may_cut = !planner->order && only_merges(&migration);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && places[end].key == places[first].key)
            end++;
        for (Candidates files = take_files(planner, places + first, end - first); files.count;) {
            size_t cut = may_cut ? first_cut(planner, files) : files.count;
            FileGroup group = group_of(planner, candidates_between(files, 0, cut));
            group.new_spec = metadata->spec;
            group.reason = CHOSEN_OLD_SPEC;
            VEC_PUSH(planner->arena, &planner->plan->groups, group);
            files = candidates_between(files, cut, files.count);
        }
    }
}
