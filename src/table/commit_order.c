#include "table/commit_order.h"

#include "format/data_paths.h"

#include <inttypes.h>
#include <stdlib.h>

#define NAME_PREFIX "sinter-"

enum { MAX_DIGITS = 18 };

struct CommitOrder {
    Arena *arena;
    const Metadata *metadata;
    int64_t *times_ms;   // for each snapshot
    GHashTable *expired; // snapshot id to a negative time
};

CommitOrder *commit_order_new(Arena *arena, const LiveFiles *files) {
    const Metadata *metadata = files->metadata;
    CommitOrder *order = ARENA_NEW(arena, CommitOrder, 1);
    *order = (CommitOrder){arena, metadata, ARENA_NEW(arena, int64_t, metadata->snapshots.count),
                           arena_hash_table(arena, g_int64_hash, g_int64_equal)};
    for (size_t i = 0; i < metadata->snapshots.count; i++)
        order->times_ms[i] = CLAMP(metadata->snapshots.items[i].timestamp_ms, 0, INT64_MAX / 2);

    // Writers' clocks disagree, so ancestry has the last word. Counted, because parents may form a loop.
    size_t *ancestors = ARENA_NEW(arena, size_t, metadata->snapshots.count), count = 0;
    for (const Snapshot *at = files->snapshot; at && count < metadata->snapshots.count;
         at = metadata_snapshot(metadata, at->parent_id))
        ancestors[count++] = (size_t)(at - metadata->snapshots.items);
    for (int64_t previous_ms = 0; count-- > 0;) {
        int64_t *time_ms = &order->times_ms[ancestors[count]];
        previous_ms = *time_ms = MAX(*time_ms, previous_ms + 1);
    }
    return order;
}

// Writers list the newest first, so an expired snapshot that is met later is taken to be older.
static int64_t committed_ms(CommitOrder *order, const LiveFile *file) {
    const Snapshot *snapshot = metadata_snapshot(order->metadata, file->snapshot_id);
    if (snapshot)
        return order->times_ms[snapshot - order->metadata->snapshots.items];
    int64_t *time_ms = g_hash_table_lookup(order->expired, &file->snapshot_id);
    if (!time_ms) {
        time_ms = ARENA_NEW(order->arena, int64_t, 1);
        *time_ms = -1 - (int64_t)g_hash_table_size(order->expired);
        g_hash_table_insert(order->expired, (void *)&file->snapshot_id, time_ms);
    }
    return *time_ms;
}

static CommitPosition position_of(const LiveFile *file, int64_t own_ms) {
    CommitPosition named;
    if (!commit_position_parse(file->location, &named) || named.sequence_number > file->sequence_number)
        return (CommitPosition){file->sequence_number, own_ms};
    return (CommitPosition){named.sequence_number, MIN(named.time_ms, own_ms)};
}

CommitPosition commit_order_position(CommitOrder *order, const LiveFile *file) {
    return position_of(file, committed_ms(order, file));
}

const char *commit_position_prefix(Arena *arena, CommitPosition position) {
    return arena_printf(arena, NAME_PREFIX "%" PRId64 "-%" PRId64 "-", position.sequence_number,
                        MAX(position.time_ms, 0));
}

static bool take_number(const char **at, int64_t *out) {
    size_t length = strspn(*at, "0123456789");
    if (length == 0 || length > MAX_DIGITS || (*at)[length] != '-')
        return false;
    *out = g_ascii_strtoll(*at, NULL, 10);
    *at += length + 1;
    return true;
}

bool commit_position_parse(const char *location, CommitPosition *out) {
    const char *at = data_paths_given_name(location);
    if (!g_str_has_prefix(at, NAME_PREFIX))
        return false;
    at += strlen(NAME_PREFIX);
    return take_number(&at, &out->sequence_number) && take_number(&at, &out->time_ms);
}

typedef struct {
    int64_t parts[4]; // the position, then its own commit, then its place in the listing
} SortKey;

static int compare_keys(const void *left, const void *right) {
    const SortKey *a = left, *b = right;
    for (size_t i = 0; i < G_N_ELEMENTS(a->parts); i++)
        if (a->parts[i] != b->parts[i])
            return a->parts[i] < b->parts[i] ? -1 : 1;
    return 0;
}

FileList live_files_in_commit_order(const LiveFiles *files, Arena *arena) {
    g_autoptr(Arena) scratch = arena_new();
    CommitOrder *order = commit_order_new(scratch, files);
    size_t count = files->data.count;
    SortKey *keys = ARENA_NEW(scratch, SortKey, count);
    for (size_t i = 0; i < count; i++) {
        int64_t own_ms = committed_ms(order, files->data.items[i]);
        CommitPosition position = position_of(files->data.items[i], own_ms);
        keys[i] = (SortKey){{position.sequence_number, position.time_ms, own_ms, (int64_t)i}};
    }
    qsort(keys, count, sizeof *keys, compare_keys);
    FileList sorted = {ARENA_NEW(arena, const LiveFile *, count), count};
    for (size_t i = 0; i < count; i++)
        sorted.items[i] = files->data.items[keys[i].parts[3]];
    return sorted;
}
