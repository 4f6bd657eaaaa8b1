// A key remembers the latest delete file that has it, by that file's age. The files that reach a data file
// are the latest few, so a row goes if its key's age is below their number.
//
// When the keys do not fit in memory, those of both sides go to disk in buckets, which are joined one by one.
#include "table/equality_join.h"

#include "table/key_spill.h"

// A row of a data file.
typedef struct {
    size_t target; // in the scope
    int64_t position;
} RowTag;

typedef struct {
    const JoinPlan *plan;
    VEC(const LiveFile *) data; // the scope's that these deletes reach
    VEC(size_t) targets;        // their numbers there
    GMutex lock;                // guards the rest while it is being filled
    KeySet set;
    _Atomic bool is_full;
    Age null_age;
    KeySpill *deleted_keys, *row_keys; // NULL while the set is in memory
} Join;

static MUST_USE Status store_keys(Join *join, const LeafBatch *batch, Age age, Buffer *scratch, Error *err) {
    TRY(buffer_reset(scratch, batch->value_count * sizeof(Age), err));
    Age *ages = (Age *)scratch->data;
    for (size_t i = 0; i < batch->value_count; i++)
        ages[i] = age;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&join->lock);
    if (batch->value_count < batch->level_count)
        join->null_age = MIN(join->null_age, age);
    if (join->deleted_keys)
        return key_spill_add(join->deleted_keys, batch, ages, err);
    size_t added = 0;
    TRY(key_set_add(&join->set, &batch->values, batch->indices, ages, batch->value_count, &added, err));
    if (added == batch->value_count)
        return SINTER_OK;
    join->is_full = true;
    return FAIL(err, SINTER_NO_MEMORY, "the deleted keys do not fit in memory");
}

static Status read_deletes(void *user, const Visit *visit, Error *err) {
    Join *join = user;
    const JoinPlan *plan = join->plan;
    const Layout *layout = plan->columns->layout;
    for (size_t i = 0; i < layout->leaf_count; i++)
        REQUIRE(source_has_leaf(visit->source, i), "%s lacks its key column %s",
                plan->deletes.items[visit->file]->location, layout->leaves[i].name);
    equality_reader_start(visit->reader->keys, layout, visit->source, visit->rows);
    for (Keys keys;;) {
        TRY(context_check(plan->search->context, err));
        TRY(equality_reader_next(visit->reader->keys, &keys, err));
        if (keys.batch.level_count == 0)
            return SINTER_OK;
        TRY(store_keys(join, &keys.batch, plan->ages.items[visit->file], &visit->reader->ages, err));
    }
}

// The search through one row group of a data file.
typedef struct {
    Join *join;
    SearchReader *reader;
    RowTag first_row; // of the batch
    bool has_dictionary;
    uint64_t dictionary_id; // whose ages the reader holds
} Probe;

// Leaves the age of each of the batch's values in the reader.
static MUST_USE Status look_up(Probe *probe, const LeafBatch *batch, Error *err) {
    Buffer *entries = &probe->reader->dictionary_ages;
    Age *ages = (Age *)probe->reader->ages.data;
    if (!batch->indices) {
        key_set_find(&probe->join->set, &batch->values, ages);
        return SINTER_OK;
    }
    if (!probe->has_dictionary || probe->dictionary_id != batch->dictionary_id) {
        TRY(buffer_reset(entries, batch->values.count * sizeof(Age), err));
        key_set_find(&probe->join->set, &batch->values, (Age *)entries->data);
        probe->has_dictionary = true;
        probe->dictionary_id = batch->dictionary_id;
    }
    const Age *of_entry = (const Age *)entries->data;
    for (size_t i = 0; i < batch->value_count; i++)
        ages[i] = of_entry[batch->indices[i]];
    return SINTER_OK;
}

// Leaves the batch's values to be judged when their bucket is.
static MUST_USE Status put_off(Probe *probe, const Keys *keys, Error *err) {
    const LeafBatch *batch = &keys->batch;
    TRY(buffer_reset(&probe->reader->numbers, batch->value_count * sizeof(RowTag), err));
    RowTag *tags = (RowTag *)probe->reader->numbers.data;
    for (size_t i = 0, count = 0; i < batch->level_count; i++)
        if (!batch->def || batch->def[i] == keys->max_def)
            tags[count++] = (RowTag){probe->first_row.target, probe->first_row.position + (int64_t)i};
    memset(probe->reader->ages.data, 0xff, batch->value_count * sizeof(Age));
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&probe->join->lock);
    return key_spill_add(probe->join->row_keys, batch, tags, err);
}

// Turns an age for each value into one for each row.
static void insert_nulls(const Keys *keys, Age null_age, Age *ages) {
    for (size_t row = keys->batch.level_count, value = keys->batch.value_count; row > value;) {
        row--;
        ages[row] = keys->batch.def[row] == keys->max_def ? ages[--value] : null_age;
    }
}

static MUST_USE Status mark_rows(const Probe *probe, size_t count, Error *err) {
    const EqualityScope *scope = probe->join->plan->scope;
    Target *target = scope->targets.items[probe->first_row.target];
    Age reach = scope->reaches.items[probe->first_row.target];
    uint32_t *items = (uint32_t *)probe->reader->ages.data; // ages, overwritten by the rows that go
    size_t hits = 0;
    for (uint32_t row = 0; row < count; row++) {
        bool goes = items[row] < reach;
        items[hits] = row;
        hits += goes;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&target->lock);
    while (hits--) // the highest first, so that the set grows once
        TRY(position_set_add(target->deleted, probe->first_row.position + items[hits], err));
    return SINTER_OK;
}

static Status read_data(void *user, const Visit *visit, Error *err) {
    Join *join = user;
    SearchReader *reader = visit->reader;
    Probe probe = {
        join,
        reader,
        {join->targets.items[visit->file], source_first_row(visit->source, visit->rows.row_group)}};
    equality_reader_start(reader->keys, join->plan->columns->layout, visit->source, visit->rows);
    for (Keys keys;; probe.first_row.position += (int64_t)keys.batch.level_count) {
        TRY(context_check(join->plan->search->context, err));
        TRY(equality_reader_next(reader->keys, &keys, err));
        if (keys.batch.level_count == 0)
            return SINTER_OK;
        TRY(buffer_reset(&reader->ages, keys.batch.level_count * sizeof(Age), err));
        TRY(join->row_keys ? put_off(&probe, &keys, err) : look_up(&probe, &keys.batch, err));
        insert_nulls(&keys, join->null_age, (Age *)reader->ages.data);
        TRY(mark_rows(&probe, keys.batch.level_count, err));
    }
}

static MUST_USE Status probe_bucket(const Join *join, size_t bucket, const KeySet *set, Error *err) {
    const EqualityScope *scope = join->plan->scope;
    g_auto(BucketReader) rows = bucket_reader_make(join->row_keys, bucket);
    g_auto(Buffer) ages = {.budget = join->plan->search->context->budget};
    for (;;) {
        TRY(context_check(join->plan->search->context, err));
        TRY(bucket_reader_next(&rows, err));
        if (rows.keys.count == 0)
            return SINTER_OK;
        TRY(buffer_reset(&ages, rows.keys.count * sizeof(Age), err));
        key_set_find(set, &rows.keys, (Age *)ages.data);
        const RowTag *tags = rows.tags;
        for (size_t i = 0; i < rows.keys.count; i++) {
            if (((const Age *)ages.data)[i] >= scope->reaches.items[tags[i].target])
                continue;
            Target *target = scope->targets.items[tags[i].target];
            g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&target->lock);
            TRY(position_set_add(target->deleted, tags[i].position, err));
        }
    }
}

// A bucket that is still too large is taken in parts, each against all its rows.
static Status join_bucket(void *argument, size_t bucket, G_GNUC_UNUSED int worker, Error *err) {
    const Join *join = argument;
    const Search *search = join->plan->search;
    g_auto(BucketReader) deletes = bucket_reader_make(join->deleted_keys, bucket);
    g_auto(KeySet) set = key_set_make(search->context->budget, join->set.width,
                                      join->plan->memory_bytes / (size_t)search->threads);
    do {
        TRY(bucket_reader_next(&deletes, err));
        for (size_t added = 0; added < deletes.keys.count;) {
            TRY(key_set_add(&set, &deletes.keys, NULL, deletes.tags, deletes.keys.count, &added, err));
            if (added < deletes.keys.count) {
                TRY(probe_bucket(join, bucket, &set, err));
                key_set_clear(&set);
            }
        }
    } while (deletes.keys.count);
    return set.count ? probe_bucket(join, bucket, &set, err) : SINTER_OK;
}

static MUST_USE Status visit_deletes(Join *join, Error *err) {
    const JoinPlan *plan = join->plan;
    return search_visit(plan->search, plan->columns->for_deletes,
                        (FileList){plan->deletes.items, plan->deletes.count}, read_deletes, join, err);
}

static MUST_USE Status visit_data(Join *join, Error *err) {
    return search_visit(join->plan->search, join->plan->columns->for_data,
                        (FileList){join->data.items, join->data.count}, read_data, join, err);
}

static MUST_USE Status join_on_disk(Join *join, Error *err) {
    const JoinPlan *plan = join->plan;
    Context *context = plan->search->context;
    key_set_clear(&join->set);
    TRY(key_spill_new(context, join->set.width, sizeof(Age), plan->memory_bytes, &join->deleted_keys, err));
    TRY(visit_deletes(join, err));
    TRY(key_spill_flush(join->deleted_keys, err));
    TRY(key_spill_new(context, join->set.width, sizeof(RowTag), plan->memory_bytes, &join->row_keys, err));
    TRY(visit_data(join, err));
    TRY(key_spill_flush(join->row_keys, err));
    return search_run(plan->search, key_spill_bucket_count(join->row_keys), join_bucket, join, err);
}

static MUST_USE Status run_join(Join *join, Error *err) {
    TRY(key_set_expect(&join->set, join->plan->key_count, err));
    Status status = visit_deletes(join, err);
    if (status == SINTER_NO_MEMORY && join->is_full)
        return join_on_disk(join, err);
    return status == SINTER_OK ? visit_data(join, err) : status;
}

Status equality_join(const JoinPlan *plan, Error *err) {
    g_autoptr(Arena) arena = arena_new();
    Join join = {plan, .null_age = AGE_NEVER,
                 .set = key_set_make(plan->search->context->budget, key_layout_width(plan->columns->layout),
                                     plan->memory_bytes)};
    for (size_t i = 0; i < plan->scope->targets.count; i++)
        if (plan->ages.items[0] < plan->scope->reaches.items[i]) {
            VEC_PUSH(arena, &join.data, plan->scope->targets.items[i]->file);
            VEC_PUSH(arena, &join.targets, i);
        }
    g_mutex_init(&join.lock);
    Status status = run_join(&join, err);
    g_mutex_clear(&join.lock);
    key_set_clear(&join.set);
    key_spill_free(join.deleted_keys);
    key_spill_free(join.row_keys);
    return status;
}
