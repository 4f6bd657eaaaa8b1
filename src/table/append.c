#include "table/append.h"

#include "table/manifest_sink.h"
#include "table/manifests.h"

typedef struct {
    const ManifestSink *sink;
    size_t partition_count;
} Append;

static Status build(void *operation, Draft *draft, Error *err) {
    const Append *append = operation;
    const ManifestSink *sink = append->sink;
    draft->operation = "append";
    draft->added = sink->tally;
    draft->changed_partitions = append->partition_count;
    for (size_t i = 0; i < sink->manifests.count; i++)
        VEC_PUSH(draft->arena, &draft->manifests, sink->manifests.items[i]);
    return manifests_of_snapshot(transaction_table(sink->transaction), draft->arena, draft->parent,
                                 &draft->manifests, err);
}

Status table_append(Transaction *transaction, const DataFile *files, size_t count, Error *err) {
    g_autoptr(Arena) arena = arena_new();
    g_auto(ManifestSink) sink = {.transaction = transaction, .arena = arena};
    g_autoptr(GHashTable) partitions = g_hash_table_new(partition_key_hash, partition_key_equal);
    Partition *keys = ARENA_NEW(arena, Partition, count);
    for (size_t i = 0; i < count; i++) {
        TRY(manifest_sink_add(&sink, &files[i], MANIFEST_INHERIT, err));
        keys[i] = (Partition){metadata_spec(transaction_first_metadata(transaction), files[i].spec_id),
                              files[i].partition};
        g_hash_table_add(partitions, &keys[i]);
    }
    TRY(manifest_sink_flush(&sink, err));
    return transaction_commit(transaction, build, &(Append){&sink, g_hash_table_size(partitions)}, err);
}
