// Lists a snapshot's files, sets aside those that cannot be rewritten, and has plan/ choose among the rest.
#include "maintain/plan/planner.h"
#include "table/commit_order.h"
#include "table/delete_audit.h"
#include "table/transaction.h"

#include <stdlib.h>

enum {
    DEFAULT_TARGET_BYTES = 512 * 1024 * 1024,
    DEFAULT_MIN_INPUT_FILES = 2,
    DEFAULT_MIN_DELETE_FILES = 5,
    DEFAULT_DELETED_PERCENT = 30,
    // What planning and committing keep for each file, besides the listing: sort keys, lists and indexes.
    BYTES_PER_FILE = 160,
};

// ---- Candidates

typedef struct {
    const Planner *planner;
    int64_t now_ms;
    GHashTable *listed_twice, *with_stray_deletes;
    const PartitionSpec *writable_spec; // the last one found to be
} Screening;

// A file whose snapshot has expired counts as old. Otherwise a table that keeps less history than the
// minimum age would never be compacted.
static bool is_too_young(const Screening *screening, const LiveFile *file) {
    int64_t min_age_ms = screening->planner->options->min_age_ms;
    const Snapshot *added =
        min_age_ms ? metadata_snapshot(screening->planner->plan->live->metadata, file->snapshot_id) : NULL;
    return added && added->timestamp_ms > screening->now_ms - min_age_ms;
}

static bool has_writable_spec(Screening *screening, const LiveFile *file) {
    Error ignored;
    const PartitionSpec *spec = file->partition->spec;
    if (spec != screening->writable_spec && partition_spec_check_writable(spec, &ignored) != SINTER_OK)
        return false;
    screening->writable_spec = spec;
    return true;
}

static bool is_large_enough(const Planner *planner, const LiveFile *file) {
    const CompactOptions *options = planner->options;
    return options->smaller_than_bytes && file->size_bytes >= options->smaller_than_bytes &&
           file->size_bytes <= (options->larger_than_bytes ?: INT64_MAX) &&
           !delete_index_find(planner->plan->deletes, file);
}

// SKIP_REASON_COUNT if nothing stands in the way.
static SkipReason find_obstacle(Screening *screening, const LiveFile *file) {
    const CompactPlan *plan = screening->planner->plan;
    if (file->format == FILE_PUFFIN)
        return SKIP_FORMAT;
    if (file->encrypted)
        return SKIP_ENCRYPTED;
    if ((plan->live->deletes.count && delete_index_obstacle(plan->deletes, file).reason) ||
        g_hash_table_contains(screening->with_stray_deletes, file))
        return SKIP_DELETES;
    if (!has_writable_spec(screening, file))
        return SKIP_UNKNOWN_PARTITIONING;
    if (g_hash_table_size(screening->listed_twice) &&
        g_hash_table_contains(screening->listed_twice, file->location))
        return SKIP_LISTED_TWICE;
    if (is_large_enough(screening->planner, file))
        return SKIP_LARGE_ENOUGH;
    return is_too_young(screening, file) ? SKIP_TOO_YOUNG : SKIP_REASON_COUNT;
}

static GHashTable *find_listed_twice(FileList files) {
    g_autoptr(GHashTable) seen = g_hash_table_new(location_key_hash, g_str_equal);
    GHashTable *twice = g_hash_table_new(location_key_hash, g_str_equal);
    for (size_t i = 0; i < files.count; i++)
        if (!g_hash_table_add(seen, (void *)files.items[i]->location))
            g_hash_table_add(twice, (void *)files.items[i]->location);
    return twice;
}

static Candidate candidate_of(const Planner *planner, const LiveFile *file) {
    Candidate candidate = {file, .passed_over = SKIP_REASON_COUNT};
    RunMark mark;
    if (run_mark_parse(file->location, &mark))
        candidate.mark = memcpy(ARENA_NEW(planner->scratch, RunMark, 1), &mark, sizeof mark);
    if (planner->options->all_files)
        candidate.cause = CHOSEN_ALL_FILES;
    else if (is_oversized(planner, &candidate))
        candidate.cause = CHOSEN_OVERSIZED;
    return candidate;
}

static bool is_plainly_fine(const Planner *planner, const Candidate *candidate) {
    const LiveFile *file = candidate->file;
    return candidate->cause == CHOSEN_SMALL && !size_is_small(planner, file->size_bytes) && !planner->order &&
           file->partition->spec == planner->plan->live->metadata->spec &&
           !delete_index_find(planner->plan->deletes, file);
}

static Shelf *shelf_for(Planner *planner, const Partition *partition) {
    Shelf *shelf = g_hash_table_lookup(planner->shelf_by_partition, partition);
    if (!shelf) {
        shelf = ARENA_NEW(planner->scratch, Shelf, 1);
        shelf->partition = partition;
        g_hash_table_insert(planner->shelf_by_partition, (void *)partition, shelf);
        VEC_PUSH(planner->scratch, &planner->shelves, shelf);
    }
    return shelf;
}

static int compare_shelves(const void *left, const void *right) {
    const Partition *a = (*(Shelf *const *)left)->partition, *b = (*(Shelf *const *)right)->partition;
    if (a->spec->id != b->spec->id)
        return a->spec->id < b->spec->id ? -1 : 1;
    return partition_compare(a->spec, a->values, b->values);
}

static void fill_shelves(Planner *planner, GHashTable *with_stray_deletes) {
    FileList files = live_files_in_commit_order(planner->plan->live, planner->scratch);
    g_autoptr(GHashTable) listed_twice = find_listed_twice(files);
    Screening screening = {planner, context_now_ms(planner->table->context), listed_twice,
                           with_stray_deletes};
    Candidate *candidates = ARENA_NEW(planner->scratch, Candidate, files.count);
    for (size_t i = 0; i < files.count; i++) {
        candidates[i] = candidate_of(planner, files.items[i]);
        SkipReason obstacle = find_obstacle(&screening, files.items[i]);
        if (obstacle == SKIP_REASON_COUNT)
            VEC_PUSH(planner->scratch, &shelf_for(planner, files.items[i]->partition)->files, &candidates[i]);
        else if (obstacle != SKIP_TOO_YOUNG || !is_plainly_fine(planner, &candidates[i]))
            VEC_PUSH(planner->arena, &planner->plan->skipped, (SkippedFile){files.items[i], obstacle});
    }
    if (planner->shelves.count)
        qsort(planner->shelves.items, planner->shelves.count, sizeof(Shelf *), compare_shelves);
}

// ---- Choosing

static void decide(Planner *planner, Shelf *shelf) {
    bool has_cause = false;
    shelf->groups.count = shelf->small_count = 0;
    shelf->is_decided = true;
    for (size_t i = 0; i < shelf->files.count; i++) {
        Candidate *candidate = shelf->files.items[i];
        candidate->reason = candidate->cause;
        candidate->passed_over = SKIP_REASON_COUNT;
        candidate->is_chosen = candidate->is_clustered = false;
        has_cause |= candidate->cause != CHOSEN_SMALL;
        shelf->small_count += size_is_small(planner, candidate_bytes(candidate));
    }
    if (planner->order && shelf->files.count)
        choose_by_overlap(planner, shelf);
    else
        choose_by_size(planner, shelf, shelf_files(shelf));
    if (has_cause || !shelf->groups.count || !shelf_is_settled(planner, shelf))
        return;
    shelf->groups.count = 0;
    for (size_t i = 0; i < shelf->files.count; i++)
        shelf->files.items[i]->is_chosen = false;
}

static void conclude(Planner *planner, const Shelf *shelf) {
    CompactPlan *plan = planner->plan;
    // Only moved rows can make a new file in a partition with no group.
    bool gets_files = shelf->groups.count || (plan->groups.count && plan->groups.items[0].new_spec);
    uint32_t left = 0;
    for (size_t i = 0; i < shelf->files.count; i++) {
        const Candidate *candidate = shelf->files.items[i];
        if (!candidate->is_chosen && gets_files)
            left += run_mark_of_left(candidate->file->location);
        if (!candidate->is_chosen && candidate->passed_over != SKIP_REASON_COUNT)
            VEC_PUSH(planner->arena, &plan->skipped, (SkippedFile){candidate->file, candidate->passed_over});
    }
    if (left)
        g_hash_table_insert(plan->left_by_partition, (void *)shelf->partition, GUINT_TO_POINTER(left));
    for (size_t i = 0; i < shelf->groups.count; i++)
        VEC_PUSH(planner->arena, &plan->groups, shelf->groups.items[i]);
}

const char *compact_plan_name_mark(const CompactPlan *plan, Arena *arena, const Partition *partition) {
    return run_mark_text(
        arena, (RunMark){plan->target_size_bytes, plan->order ? sort_order_fingerprint(plan->order) : 0,
                         GPOINTER_TO_UINT(g_hash_table_lookup(plan->left_by_partition, partition))});
}

// A condition hides files that the listed deletes may still be needed for.
static MUST_USE Status study_deletes(Planner *planner, Error *err) {
    CompactPlan *plan = planner->plan;
    g_autoptr(LiveFiles) unfiltered = NULL;
    TRY(count_position_deletes(planner, err));
    blame_piled_deletes(planner);
    Status status = planner->options->where
                        ? table_live_files(planner->table, plan->live->snapshot, NULL, &unfiltered, err)
                        : SINTER_OK;
    if (status == SINTER_NO_MEMORY) { // which may be why a condition was given
        for (size_t i = 0; i < planner->shelves.count; i++)
            planner->shelves.items[i]->pinned_deletes = SIZE_MAX;
        return SINTER_OK;
    }
    TRY(status);
    FileList all = (unfiltered ?: plan->live)->data;
    plan->dead_deletes = delete_index_unused(plan->deletes, all, planner->arena);
    pin_shared_deletes(planner, all);
    return SINTER_OK;
}

static MUST_USE Status choose_data_files(Planner *planner, bool has_deletes, Error *err) {
    if (!planner->options->keeps_specs)
        choose_old_specs(planner);
    if (planner->order)
        TRY(load_ranges(planner, err));
    do {
        for (size_t i = 0; i < planner->shelves.count; i++)
            if (!planner->shelves.items[i]->is_decided)
                decide(planner, planner->shelves.items[i]);
    } while (has_deletes && blame_deleted_rows(planner));
    return SINTER_OK;
}

static MUST_USE Status choose(Planner *planner, Error *err) {
    bool has_deletes = planner->plan->live->deletes.count > 0;
    g_autoptr(GHashTable) with_stray_deletes = g_hash_table_new(NULL, NULL);
    if (planner->options->where && !planner->options->reads_no_deletes)
        TRY(audit_stray_deletes(planner->table, planner->plan->live, with_stray_deletes, err));
    fill_shelves(planner, with_stray_deletes);
    if (planner->options->quiet_after_ms)
        let_files_rest(planner);
    if (has_deletes)
        TRY(study_deletes(planner, err));
    if (!planner->options->only_deletes)
        TRY(choose_data_files(planner, has_deletes, err));
    for (size_t i = 0; i < planner->shelves.count; i++) {
        if (has_deletes)
            choose_fragmented_deletes(planner, planner->shelves.items[i]);
        conclude(planner, planner->shelves.items[i]);
    }
    if (planner->plan->contract.time && planner->plan->groups.count)
        TRY(keep_ties_in_order(planner, err));
    if (planner->options->max_bytes)
        keep_within_cap(planner);
    return SINTER_OK;
}

static MUST_USE Status check_supported(const Metadata *metadata, Error *err) {
    TRY(metadata_check_writable(metadata, err));
    for (size_t i = 0; i < metadata->spec->field_count; i++)
        if (metadata->spec->fields[i].transform.kind == TRANSFORM_UNKNOWN)
            return partition_spec_check_writable(metadata->spec, err);
    return SINTER_OK;
}

static GHashTable *partition_table_in(Arena *arena) {
    return arena_hash_table(arena, partition_key_hash, partition_key_equal);
}

Status compact_plan_begin(Table *table, Arena *arena, const CompactOptions *options, CompactPlan *out,
                          Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    Planner planner = {table, options, out, arena, scratch};
    *out = (CompactPlan){.target_size_bytes = options->target_size_bytes ?: DEFAULT_TARGET_BYTES,
                         .left_by_partition = partition_table_in(arena)};
    TRY(check_supported(table->metadata, err));
    if (!options->target_size_bytes)
        TRY(metadata_property_int(table->metadata, "write.target-file-size-bytes", 1, &out->target_size_bytes,
                                  err));
    TRY(choose_order(&planner, err));
    return follow_contract(&planner, err);
}

Status compact_plan(Table *table, Arena *arena, const CompactOptions *options, CompactPlan *out, Error *err) {
    const Metadata *metadata = table->metadata;
    g_autoptr(Arena) scratch = arena_new();
    const Snapshot *head;
    const Filter *filter = NULL;
    CompactOptions filled = *options;
    filled.min_input_files = options->min_input_files ?: DEFAULT_MIN_INPUT_FILES;
    filled.min_delete_files = options->min_delete_files ?: DEFAULT_MIN_DELETE_FILES;
    filled.deleted_percent = options->deleted_percent ?: DEFAULT_DELETED_PERCENT;
    Planner planner = {table, &filled, out,
                       arena, scratch, .shelf_by_partition = partition_table_in(scratch)};
    TRY(compact_plan_begin(table, arena, options, out, err));
    if (out->order) {
        planner.order = sort_order_fingerprint(out->order);
        planner.keys = range_keys_of(out->order, metadata->schema);
    }
    TRY(transaction_find_head(metadata, options->branch, &head, err));
    if (options->where)
        TRY(filter_parse(scratch, metadata->schema, options->where, &filter, err));
    TRY(table_live_files(table, head, filter, &out->live, err));
    live_files_defer(arena, out->live);
    TRY(audit_sequence_numbers(out->live, err));
    TRY(live_files_reserve(out->live, (out->live->data.count + out->live->deletes.count) * BYTES_PER_FILE,
                           err));
    out->deletes = delete_index_new(arena, out->live->deletes);
    return choose(&planner, err);
}
