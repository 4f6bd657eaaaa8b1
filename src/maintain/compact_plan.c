// Chooses the files to compact. docs/compaction.md states the rules.
#include "maintain/compact_plan.h"

#include "table/commit_order.h"
#include "table/deletes.h"
#include "table/transaction.h"

#include <stdlib.h>

enum {
    DEFAULT_TARGET_BYTES = 512 * 1024 * 1024,
    DEFAULT_MIN_INPUT_FILES = 2,
    SMALL_PERCENT = 75,
    OVERSIZED_PERCENT = 180,
    TIER_RATIO = 3,
    TIER_FLOOR_BYTES = 256 * 1024, // rewriting this much costs less than one more file costs each reader
    TIER_FLOOR_SHARE = 16,         // of the target, where that is less
    GROUP_TARGETS = 20,
    // What planning and committing keep for each file, besides the listing: sort keys, lists and indexes.
    BYTES_PER_FILE = 96,
};

static const int64_t GROUP_BYTES = 10LL << 30;

static const struct {
    const char *name, *text;
} SKIP_REASONS[] = {
    [SKIP_DELETES] = {"has_deletes", "delete files may apply, and this version does not apply deletes"},
    [SKIP_FORMAT] = {"not_parquet", "stored as ORC or Avro, and only Parquet is compacted"},
    [SKIP_ENCRYPTED] = {"encrypted", "encrypted, which is not supported"},
    [SKIP_UNKNOWN_PARTITIONING] = {"unknown_partitioning",
                                   "partitioned by an unknown transform, or by a column that no schema has"},
    [SKIP_LISTED_TWICE] = {"listed_twice", "listed more than once in the snapshot"},
    [SKIP_TOO_YOUNG] = {"too_young", "committed more recently than --min-age"},
    [SKIP_TOO_FEW] = {"too_few", "too few small files of a similar size in the partition"},
    [SKIP_SIZE_TIER] = {"size_tier", "much larger than the partition's other small files put together"},
};

const char *skip_reason_name(SkipReason reason) {
    return SKIP_REASONS[reason].name;
}

const char *skip_reason_text(SkipReason reason) {
    return SKIP_REASONS[reason].text;
}

typedef struct {
    const Partition *partition;
    VEC(const LiveFile *) files; // that could be rewritten, in commit order
} Candidates;

typedef struct {
    const CompactOptions *options;
    CompactPlan *plan;
    Arena *arena, *scratch;
    int64_t now_ms;
    const DeleteIndex *deletes;
    GHashTable *listed_twice;
    const PartitionSpec *writable_spec; // the last one found to be
    int64_t *run_targets;               // for each snapshot: 0 until looked up, negative if it has none
} Planner;

static int64_t size_of(const LiveFile *file) {
    return MAX(file->size_bytes, 0);
}

// The target of the compaction that wrote the file; negative if none did, or its snapshot has expired.
static int64_t written_for_bytes(const Planner *planner, const LiveFile *file) {
    const Metadata *metadata = planner->plan->live->metadata;
    CommitPosition position;
    if (!commit_position_parse(file->location, &position))
        return COUNT_UNKNOWN;
    const Snapshot *snapshot = metadata_snapshot(metadata, file->snapshot_id);
    if (!snapshot)
        return COUNT_UNKNOWN;
    int64_t *target_bytes = &planner->run_targets[snapshot - metadata->snapshots.items];
    if (*target_bytes == 0) {
        g_autoptr(Arena) scratch = arena_new();
        *target_bytes = summary_count(snapshot_summary(scratch, snapshot), SUMMARY_TARGET_SIZE) ?: -1;
    }
    return *target_bytes;
}

static bool is_small(const Planner *planner, const LiveFile *file) {
    return (__int128)file->size_bytes * 100 < (__int128)planner->plan->target_size_bytes * SMALL_PERCENT;
}

// What came out too large for this target before would do so again.
static bool is_oversized(const Planner *planner, const LiveFile *file) {
    int64_t target_bytes = planner->plan->target_size_bytes;
    if ((__int128)file->size_bytes * 100 <= (__int128)target_bytes * OVERSIZED_PERCENT)
        return false;
    int64_t earlier_bytes = written_for_bytes(planner, file);
    return earlier_bytes < 0 || earlier_bytes > target_bytes;
}

// Whether one compaction, aiming at least as high, wrote them all.
static bool are_settled(const Planner *planner, const LiveFile *const *files, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (files[i]->snapshot_id != files[0]->snapshot_id ||
            written_for_bytes(planner, files[i]) < planner->plan->target_size_bytes)
            return false;
    return true;
}

// A file whose snapshot has expired counts as old. Otherwise a table that keeps less history than the
// minimum age would never be compacted.
static bool is_too_young(const Planner *planner, const LiveFile *file) {
    int64_t min_age_ms = planner->options->min_age_ms;
    const Snapshot *added =
        min_age_ms ? metadata_snapshot(planner->plan->live->metadata, file->snapshot_id) : NULL;
    return added && added->timestamp_ms > planner->now_ms - min_age_ms;
}

static bool has_writable_spec(Planner *planner, const LiveFile *file) {
    Error ignored;
    const PartitionSpec *spec = file->partition->spec;
    if (spec != planner->writable_spec && partition_spec_check_writable(spec, &ignored) != SINTER_OK)
        return false;
    planner->writable_spec = spec;
    return true;
}

// SKIP_REASON_COUNT if nothing stands in the way.
static SkipReason find_obstacle(Planner *planner, const LiveFile *file, bool is_wanted) {
    if (delete_index_find(planner->deletes, file))
        return SKIP_DELETES;
    if (file->format != FILE_PARQUET)
        return SKIP_FORMAT;
    if (file->encrypted)
        return SKIP_ENCRYPTED;
    if (!has_writable_spec(planner, file))
        return SKIP_UNKNOWN_PARTITIONING;
    if (g_hash_table_size(planner->listed_twice) &&
        g_hash_table_contains(planner->listed_twice, file->location))
        return SKIP_LISTED_TWICE;
    return is_wanted && is_too_young(planner, file) ? SKIP_TOO_YOUNG : SKIP_REASON_COUNT;
}

static void skip(Planner *planner, const LiveFile *file, SkipReason reason) {
    VEC_PUSH(planner->arena, &planner->plan->skipped, (SkippedFile){file, reason});
}

static int compare_sizes(const void *left, const void *right) {
    int64_t a = size_of(*(const LiveFile *const *)left), b = size_of(*(const LiveFile *const *)right);
    return (a > b) - (a < b);
}

// Says how many of the smallest files belong together, sorting by size unless they all do. Each rewrite of a
// file then grows it by a third or more, so a row is rewritten only a logarithmic number of times.
static size_t count_lowest_tier(const Planner *planner, FileList small) {
    int64_t floor_bytes = MIN(TIER_FLOOR_BYTES, planner->plan->target_size_bytes / TIER_FLOOR_SHARE);
    size_t tiny_count = 0;
    while (tiny_count < small.count && size_of(small.items[tiny_count]) <= floor_bytes)
        tiny_count++;
    if (tiny_count == small.count)
        return tiny_count;
    qsort(small.items, small.count, sizeof *small.items, compare_sizes);
    size_t count = 1;
    int64_t smaller_bytes = size_of(small.items[0]);
    bool smaller_are_settled = are_settled(planner, small.items, 1);
    for (size_t i = 1; i < small.count; i++) {
        const LiveFile *file = small.items[i];
        // A run's own outputs never draw in a file that it left, however they turned out.
        if (size_of(file) <= floor_bytes ||
            (size_of(file) / TIER_RATIO <= smaller_bytes && !smaller_are_settled))
            count = i + 1;
        count_add(&smaller_bytes, size_of(file));
        smaller_are_settled = smaller_are_settled && are_settled(planner, small.items + i - 1, 2);
    }
    return count;
}

// Keeps the candidates that are worth rewriting, in their order.
static FileList choose(Planner *planner, const Candidates *candidates) {
    FileList all = {candidates->files.items, candidates->files.count};
    bool take_all = planner->options->all_files;
    for (size_t i = 0; i < all.count && !take_all; i++)
        take_all =
            !is_small(planner, all.items[i]); // splitting leaves a remainder for the small ones to join
    if (take_all)
        return all;
    if (are_settled(planner, all.items, all.count))
        return (FileList){0};

    FileList by_size = {ARENA_NEW(planner->scratch, const LiveFile *, all.count), all.count};
    memcpy(by_size.items, all.items, all.count * sizeof *all.items);
    size_t count = count_lowest_tier(planner, by_size);
    bool enough = (int64_t)count >= (planner->options->min_input_files ?: DEFAULT_MIN_INPUT_FILES) &&
                  !are_settled(planner, by_size.items, count);
    FileList chosen = {all.items};
    for (size_t i = 0; i < all.count; i++) {
        const LiveFile *file = all.items[i];
        if (count < all.count && size_of(file) > size_of(by_size.items[count - 1]))
            skip(planner, file, SKIP_SIZE_TIER);
        else if (enough)
            chosen.items[chosen.count++] = file;
        else if (all.count > 1) // a partition's only small file is as good as it gets
            skip(planner, file, SKIP_TOO_FEW);
    }
    return chosen;
}

// A huge partition becomes several groups, so that a run that is stopped has something to keep.
static void add_groups(Planner *planner, const Partition *partition, FileList files) {
    int64_t limit_bytes =
        MAX(GROUP_BYTES, MIN(planner->plan->target_size_bytes, INT64_MAX / GROUP_TARGETS) * GROUP_TARGETS);
    for (size_t next = 0; next < files.count;) {
        FileTotals totals = {0};
        size_t first = next;
        while (next < files.count && (totals.size_bytes < limit_bytes || next + 1 == files.count))
            totals_add(&totals, live_file_totals(files.items[next++]));
        FileList own = {ARENA_NEW(planner->arena, const LiveFile *, next - first), next - first};
        memcpy(own.items, files.items + first, own.count * sizeof *own.items);
        VEC_PUSH(planner->arena, &planner->plan->groups,
                 (FileGroup){partition, own, totals.size_bytes, totals.records});
    }
}

static GHashTable *find_listed_twice(FileList files) {
    g_autoptr(GHashTable) seen = g_hash_table_new(location_key_hash, g_str_equal);
    GHashTable *twice = g_hash_table_new(location_key_hash, g_str_equal);
    for (size_t i = 0; i < files.count; i++)
        if (!g_hash_table_add(seen, (void *)files.items[i]->location))
            g_hash_table_add(twice, (void *)files.items[i]->location);
    return twice;
}

static int compare_partitions(const void *left, const void *right) {
    const Partition *a = (*(Candidates *const *)left)->partition,
                    *b = (*(Candidates *const *)right)->partition;
    if (a->spec->id != b->spec->id)
        return a->spec->id < b->spec->id ? -1 : 1;
    return partition_compare(a->spec, a->values, b->values);
}

static void plan_groups(Planner *planner) {
    FileList files = live_files_in_commit_order(planner->plan->live, planner->scratch);
    g_autoptr(GHashTable) by_partition = g_hash_table_new(NULL, NULL);
    VEC(Candidates *) partitions = {0};
    for (size_t i = 0; i < files.count; i++) {
        const LiveFile *file = files.items[i];
        bool is_wanted =
            planner->options->all_files || is_small(planner, file) || is_oversized(planner, file);
        SkipReason obstacle = find_obstacle(planner, file, is_wanted);
        if (obstacle != SKIP_REASON_COUNT)
            skip(planner, file, obstacle);
        if (obstacle != SKIP_REASON_COUNT || !is_wanted)
            continue;
        Candidates *candidates = g_hash_table_lookup(by_partition, file->partition);
        if (!candidates) {
            candidates = ARENA_NEW(planner->scratch, Candidates, 1);
            candidates->partition = file->partition;
            g_hash_table_insert(by_partition, (void *)file->partition, candidates);
            VEC_PUSH(planner->scratch, &partitions, candidates);
        }
        VEC_PUSH(planner->scratch, &candidates->files, file);
    }
    if (partitions.count)
        qsort(partitions.items, partitions.count, sizeof *partitions.items, compare_partitions);
    for (size_t i = 0; i < partitions.count; i++)
        add_groups(planner, partitions.items[i]->partition, choose(planner, partitions.items[i]));
}

static MUST_USE Status check_supported(const Metadata *metadata, Error *err) {
    TRY(metadata_check_writable(metadata, err));
    for (size_t i = 0; i < metadata->spec->field_count; i++)
        if (metadata->spec->fields[i].transform.kind == TRANSFORM_UNKNOWN)
            return partition_spec_check_writable(metadata->spec, err);
    return SINTER_OK;
}

static void release_files(void *files) {
    live_files_free(files);
}

Status compact_plan(Table *table, Arena *arena, const CompactOptions *options, CompactPlan *out, Error *err) {
    const Metadata *metadata = table->metadata;
    g_autoptr(Arena) scratch = arena_new();
    const Snapshot *head;
    const Filter *filter = NULL;
    *out = (CompactPlan){.target_size_bytes = options->target_size_bytes ?: DEFAULT_TARGET_BYTES,
                         .name_mark = ""};
    TRY(check_supported(metadata, err));
    if (!options->target_size_bytes)
        TRY(metadata_property_int(metadata, "write.target-file-size-bytes", 1, &out->target_size_bytes, err));
    TRY(transaction_find_head(metadata, options->branch, &head, err));
    if (options->where)
        TRY(filter_parse(scratch, metadata->schema, options->where, &filter, err));
    TRY(table_live_files(table, head, filter, &out->live, err));
    arena_defer(arena, out->live, release_files);
    TRY(live_files_reserve(out->live, (out->live->data.count + out->live->deletes.count) * BYTES_PER_FILE,
                           err));

    g_autoptr(GHashTable) listed_twice = find_listed_twice(out->live->data);
    out->deletes = delete_index_new(arena, out->live->deletes);
    plan_groups(&(Planner){
        .options = options,
        .plan = out,
        .arena = arena,
        .scratch = scratch,
        .now_ms = context_now_ms(table->context),
        .deletes = out->deletes,
        .listed_twice = listed_twice,
        .run_targets = ARENA_NEW(scratch, int64_t, metadata->snapshots.count),
    });
    return SINTER_OK;
}
