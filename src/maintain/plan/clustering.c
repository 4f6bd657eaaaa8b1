// Finds which files of a partition are already arranged by the sort order.
#include "maintain/plan/planner.h"
#include "table/manifests.h"

#include <math.h>
#include <stdlib.h>

// Late rows make neighbours overlap a little. This much of each end of a range does not count.
static const double TOLERATED_SHARE = 0.1;

// ---- Ranges

typedef struct {
    Planner *planner;
    GHashTable *by_location;
    VEC(uint32_t) manifests;
    ManifestReader **readers; // for each worker
    GMutex lock;              // guards the planner's scratch arena
} Loading;

typedef struct {
    Loading *loading;
    uint32_t manifest;
} Reading;

static Status note_range(void *user, const ManifestEntry *entry, Error *err) {
    const Reading *reading = user;
    Planner *planner = reading->loading->planner;
    Candidate *candidate = g_hash_table_lookup(reading->loading->by_location, entry->file.location);
    if (!candidate || candidate->file->manifest != reading->manifest)
        return SINTER_OK;
    for (size_t i = 0; i < planner->keys.count; i++) {
        const Type *type = &planner->keys.types[i];
        KeySpan span = key_span_of(&planner->keys, i, candidate->file->partition->spec, &entry->file);
        if (span.is_bounded && value_member(type) == VALUE_BYTES) {
            TRY(live_files_reserve(planner->plan->live, span.least.bytes.size + span.greatest.bytes.size,
                                   err));
            g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reading->loading->lock);
            span.least = value_copy(planner->scratch, type, &span.least);
            span.greatest = value_copy(planner->scratch, type, &span.greatest);
        }
        candidate->range[i] = span;
    }
    return SINTER_OK;
}

static Status read_ranges(void *argument, size_t index, int worker, Error *err) {
    Loading *loading = argument;
    const Planner *planner = loading->planner;
    Reading reading = {loading, loading->manifests.items[index]};
    const ManifestFile *manifest = &planner->plan->live->manifests.items[reading.manifest];
    g_auto(Buffer) avro = {.budget = planner->table->context->budget};
    if (!loading->readers[worker])
        loading->readers[worker] = manifest_reader_new(avro.budget);
    TRY(store_read_whole(planner->table->store, manifest->location, &avro, err));
    return manifest_visit(planner->table, loading->readers[worker], manifest, buffer_str(&avro),
                          (ManifestProjection){false, planner->keys.source_ids, planner->keys.count},
                          note_range, &reading, err);
}

Status load_ranges(Planner *planner, Error *err) {
    enum { BYTES_PER_SORTED_FILE = 96 }; // its slot in the index, and what choosing takes
    LiveFiles *live = planner->plan->live;
    Context *context = planner->table->context;
    g_autoptr(GHashTable) by_location = g_hash_table_new(location_key_hash, g_str_equal);
    Loading loading = {planner, by_location,
                       .readers = ARENA_NEW(planner->scratch, ManifestReader *, (size_t)context->threads)};
    bool *is_wanted = ARENA_NEW(planner->scratch, bool, live->manifests.count);
    for (size_t i = 0; i < planner->shelves.count; i++) {
        Candidates files = shelf_files(planner->shelves.items[i]);
        TRY(live_files_reserve(
            live, files.count * (planner->keys.count * sizeof(KeySpan) + BYTES_PER_SORTED_FILE), err));
        for (size_t j = 0; j < files.count; j++) {
            const LiveFile *file = files.items[j]->file;
            files.items[j]->range = ARENA_NEW(planner->scratch, KeySpan, planner->keys.count);
            // Bounds say nothing of where a file lies on a curve.
            if (files.count == 1 || planner->plan->order->curve != CURVE_NONE)
                continue;
            g_hash_table_insert(by_location, (void *)file->location, files.items[j]);
            if (!is_wanted[file->manifest])
                VEC_PUSH(planner->scratch, &loading.manifests, file->manifest);
            is_wanted[file->manifest] = true;
        }
    }
    g_mutex_init(&loading.lock);
    Status status = context_parallel(context, loading.manifests.count, read_ranges, &loading, err);
    g_mutex_clear(&loading.lock);
    for (int i = 0; i < context->threads; i++)
        manifest_reader_free(loading.readers[i]);
    return status;
}

// ---- Files that one run sorted together

static bool has_order_mark(const Planner *planner, const Candidate *candidate) {
    return candidate->mark && candidate->mark->order == planner->order;
}

bool is_in_order(const Planner *planner, const Candidate *candidate) {
    int32_t id = planner->plan->order->id;
    return has_order_mark(planner, candidate) || (id && candidate->file->sort_order_id == id);
}

static int64_t weight_of(Candidates files) {
    int64_t size_bytes = 0;
    for (size_t i = 0; i < files.count; i++)
        count_add(&size_bytes, candidate_bytes(files.items[i]));
    return size_bytes;
}

static Candidates heaviest_run(const Planner *planner, Arena *arena, Candidates files) {
    Candidates marked = {ARENA_NEW(arena, Candidate *, files.count)}, best = {0};
    for (size_t i = 0; i < files.count; i++)
        if (has_order_mark(planner, files.items[i]))
            marked.items[marked.count++] = files.items[i];
    qsort(marked.items, marked.count, sizeof(Candidate *), compare_runs);
    int64_t best_bytes = -1;
    for (size_t first = 0, end = 0; first < marked.count; first = end) {
        while (end < marked.count && compare_runs(marked.items + first, marked.items + end) == 0)
            end++;
        Candidates run = candidates_between(marked, first, end);
        if (weight_of(run) > best_bytes)
            best_bytes = weight_of(best = run);
    }
    return best;
}

// ---- Files whose bounds keep them apart

typedef struct {
    double from, to;
    Candidate *candidate;
} Interval;

// Keys that are the same throughout the partition tell nothing.
static size_t first_telling_key(const RangeKeys *keys, Candidates files) {
    for (size_t key = 0; key + 1 < keys->count; key++)
        for (size_t i = 0; i < files.count; i++)
            if (!key_spans_are_one_value(&keys->types[key], &files.items[0]->range[key],
                                         &files.items[i]->range[key]))
                return key;
    return keys->count - 1;
}

static size_t shared_prefix_bytes(Candidates files, size_t key) {
    Str prefix = {0};
    for (size_t i = 0; i < 2 * files.count; i++) {
        const KeySpan *span = &files.items[i / 2]->range[key];
        if (!span->is_bounded)
            continue;
        Str bound = i % 2 ? span->greatest.bytes : span->least.bytes;
        prefix = prefix.data ? prefix : bound;
        size_t size = 0;
        while (size < MIN(prefix.size, bound.size) && prefix.data[size] == bound.data[size])
            size++;
        prefix.size = size;
    }
    return prefix.size;
}

// False for a file that cannot be part of the order.
static bool find_interval(const Planner *planner, Candidate *candidate, size_t key, size_t shared_bytes,
                          Interval *out) {
    const Type *type = &planner->keys.types[key];
    const KeySpan *span = &candidate->range[key];
    bool is_sorted = is_in_order(planner, candidate);
    if (!span->is_bounded || (!is_sorted && size_is_small(planner, candidate_bytes(candidate))))
        return false;
    double from = key_value_place(type, &span->least, shared_bytes),
           to = key_value_place(type, &span->greatest, shared_bytes), margin = (to - from) * TOLERATED_SHARE;
    *out = (Interval){from + margin, to - margin, candidate};
    if (from != to)
        return isfinite(margin);
    bool later_keys_decide = key + 1 < planner->keys.count && !is_sorted;
    return isfinite(from) && key_spans_are_one_value(type, span, span) && !later_keys_decide;
}

static int compare_intervals(const void *left, const void *right) {
    const Interval *a = left, *b = right;
    return a->to != b->to ? (a->to > b->to) - (a->to < b->to) : (a->from > b->from) - (a->from < b->from);
}

// How many of the intervals before this one end by its start.
static size_t count_before(const Interval *intervals, size_t index) {
    size_t low = 0, high = index;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (intervals[middle].to <= intervals[index].from)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Weighted interval scheduling.
static Candidates heaviest_apart(const Planner *planner, Arena *arena, Candidates files) {
    size_t key = first_telling_key(&planner->keys, files), count = 0;
    size_t shared_bytes =
        value_member(&planner->keys.types[key]) == VALUE_BYTES ? shared_prefix_bytes(files, key) : 0;
    Interval *intervals = ARENA_NEW(arena, Interval, files.count);
    for (size_t i = 0; i < files.count; i++)
        count += find_interval(planner, files.items[i], key, shared_bytes, &intervals[count]);
    qsort(intervals, count, sizeof *intervals, compare_intervals);
    int64_t *best_bytes = ARENA_NEW(arena, int64_t, count + 1); // among the first so many
    for (size_t i = 0; i < count; i++) {
        int64_t with_bytes = best_bytes[count_before(intervals, i)];
        count_add(&with_bytes, candidate_bytes(intervals[i].candidate));
        best_bytes[i + 1] = MAX(best_bytes[i], with_bytes);
    }
    Candidates best = {ARENA_NEW(arena, Candidate *, count)};
    while (count-- > 0) {
        if (best_bytes[count + 1] == best_bytes[count])
            continue;
        best.items[best.count++] = intervals[count].candidate;
        count = count_before(intervals, count);
    }
    // Any one file is apart from no others.
    return best.count == 1 && !is_in_order(planner, best.items[0]) ? (Candidates){0} : best;
}

void find_clustered(const Planner *planner, Candidates files) {
    g_autoptr(Arena) scratch = arena_new();
    Candidates run = heaviest_run(planner, scratch, files), apart = heaviest_apart(planner, scratch, files);
    Candidates best = weight_of(run) >= weight_of(apart) ? run : apart;
    for (size_t i = 0; i < best.count; i++)
        best.items[i]->is_clustered = true;
}
