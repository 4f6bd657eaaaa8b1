#include "support/rival_commit.h"

#include "support/check.h"
#include "table/manifest_sink.h"
#include "table/manifests.h"

static Error error, *const err = &error;

RivalCommit rival_begin(TestTable *table, const char *operation) {
    RivalCommit commit = {table, .operation = operation, .sequence_number = MANIFEST_INHERIT};
    ASSERT_OK(table_refresh(table->rival.table, err));
    ASSERT_OK(transaction_begin(table->rival.table, table->branch, &commit.transaction, err));
    return commit;
}

typedef struct {
    const RivalCommit *commit;
    Draft *draft;
    ManifestWriter *writer;
} Copying;

static Status copy_entry(void *user, const ManifestEntry *entry, Error *failure) {
    const Copying *copying = user;
    for (size_t i = 0; i < copying->commit->removed.count; i++) {
        DataFile removed = live_file_describe(copying->commit->removed.items[i]);
        if (strcmp(removed.location, entry->file.location) == 0 &&
            removed.content_offset.value == entry->file.content_offset.value) {
            tally_count(&copying->draft->removed, &entry->file);
            return manifest_writer_delete(copying->writer, entry, failure);
        }
    }
    return manifest_writer_keep(copying->writer, entry, failure);
}

static bool is_same_kind(const ManifestFile *a, const ManifestFile *b) {
    return a->content == b->content && a->spec_id == b->spec_id;
}

// Copies the manifests from `first` on that are of its kind and are `wanted`, into one.
static void copy_manifests(const RivalCommit *commit, Draft *draft, ManifestFiles old, bool *wanted,
                           size_t first) {
    const Table *rival = commit->table->rival.table;
    g_auto(Buffer) avro = {.budget = rival->context->budget};
    g_autoptr(ManifestReader) reader = manifest_reader_new(avro.budget);
    g_autoptr(ManifestWriter) writer = NULL;
    ManifestWriterOptions options = {draft->base->format_version, old.items[first].content,
                                     metadata_spec(draft->base, old.items[first].spec_id),
                                     draft->snapshot_id};
    ASSERT_OK(manifest_writer_new(avro.budget, &options, &writer, err));
    for (size_t i = first; i < old.count; i++) {
        if (!wanted[i] || !is_same_kind(&old.items[i], &old.items[first]))
            continue;
        wanted[i] = false;
        ASSERT_OK(store_read_whole(rival->store, old.items[i].location, &avro, err));
        ASSERT_OK(manifest_visit(rival, reader, &old.items[i], buffer_str(&avro), MANIFEST_ALL_METRICS,
                                 copy_entry, &(Copying){commit, draft, writer}, err));
    }
    ManifestFile merged;
    Str bytes;
    ASSERT_OK(manifest_writer_finish(writer, draft->arena, transaction_name_manifest(commit->transaction),
                                     &bytes, &merged, err));
    ASSERT_OK(store_write(rival->store, merged.location, bytes, err));
    VEC_PUSH(draft->arena, &draft->manifests, merged);
}

static void add_files(const RivalCommit *commit, Draft *draft) {
    g_auto(ManifestSink) sink = {commit->transaction, draft->arena};
    for (size_t i = 0; i < commit->added.count; i++)
        ASSERT_OK(manifest_sink_add(&sink, &commit->added.items[i], commit->sequence_number, err));
    ASSERT_OK(manifest_sink_flush(&sink, err));
    draft->manifests = sink.manifests;
    draft->added = sink.tally;
}

// The removed files are from a listing of the head, so they know their manifests.
static Status build(void *user, Draft *draft, G_GNUC_UNUSED Error *failure) {
    const RivalCommit *commit = user;
    draft->operation = commit->operation;
    add_files(commit, draft);
    ManifestFiles old = {0};
    ASSERT_OK(manifests_of_snapshot(commit->table->rival.table, draft->arena, draft->parent, &old, err));
    bool *copied = ARENA_NEW(draft->arena, bool, old.count),
         *wanted = ARENA_NEW(draft->arena, bool, old.count);
    for (size_t i = 0; i < commit->removed.count; i++)
        copied[commit->removed.items[i]->manifest] = true;
    for (size_t i = 0; i < old.count; i++)
        wanted[i] = copied[i] |= commit->merges_manifests;
    for (size_t i = 0; i < old.count; i++) {
        if (wanted[i])
            copy_manifests(commit, draft, old, wanted, i);
        else if (!copied[i])
            VEC_PUSH(draft->arena, &draft->manifests, old.items[i]);
    }
    return SINTER_OK;
}

void rival_commit(RivalCommit *commit) {
    TestTable *table = commit->table;
    PastModel past = {transaction_snapshot_id(commit->transaction)};
    ASSERT_OK(transaction_commit(commit->transaction, build, commit, err));
    if (table->has_own_judge)
        return;
    if (table->rival.table->metadata->format_version > 2)
        test_table_assert_rows(table); // and so learns the new rows' lineage before anything can move them
    if (table->keeps_no_history)
        return;
    past.rows = (Model){ARENA_NEW(table->arena, ModelRow, table->expected.count), table->expected.count};
    for (size_t id = 0; id < past.rows.count; id++)
        past.rows.items[id] = table->expected.items[id];
    VEC_PUSH(table->arena, &table->history, past);
}
