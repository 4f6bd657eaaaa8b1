// Files come back as EXISTING entries, copied from the compaction's parent, so they keep their snapshot,
// both sequence numbers, their metrics and their row ids. Every attempt judges the head anew.
#include "maintain/undo.h"

#include "maintain/undo_rules.h"
#include "table/manifest_sink.h"
#include "table/manifests.h"
#include "table/removal.h"

#include <inttypes.h>
#include <stdlib.h>

// New manifests for some files of the compaction's parent.
typedef struct {
    uint64_t hash; // file_list_hash
    ManifestFiles manifests;
} Restored;

typedef struct {
    Table *table;
    const UndoOptions *options;
    UndoResult *result;
    Arena *arena, *result_arena;
    Change change;
    Head *head;
    Transaction *transaction; // NULL in a dry run
    Removal *removal;
    Restored data, deletes;
} Undo;

// ---- History

static bool summary_is(const json_t *summary, const char *key, const char *text) {
    return text && g_strcmp0(json_string_value(json_object_get(summary, key)), text) == 0;
}

static MUST_USE Status find_compaction(const Undo *undo, const Metadata *metadata, const Snapshot **out,
                                       Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const Snapshot *snapshot = *out = metadata_snapshot(metadata, undo->options->snapshot_id);
    if (!snapshot)
        return FAIL(err, SINTER_NOT_FOUND,
                    "there is no such snapshot, or it has expired. `sinter snapshots` lists them");
    const json_t *summary = snapshot_summary(scratch, snapshot);
    if (!summary_is(summary, "operation", "replace"))
        return FAIL(err, SINTER_UNSUPPORTED, "it is not a compaction: its operation is %.100s, not replace",
                    json_string_value(json_object_get(summary, "operation")) ?: "unknown");
    if (json_object_get(summary, SUMMARY_UNDONE))
        return FAIL(err, SINTER_UNSUPPORTED, "it is an undo, not a compaction. Compact again instead");
    return SINTER_OK;
}

// Walks from the head back to the compaction, and then through the earlier parts of its run.
static MUST_USE Status check_history(Undo *undo, const Metadata *metadata, const Snapshot *head, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(Arena) step = arena_new();
    g_autoptr(GHashTable) undone = g_hash_table_new(g_int64_hash, g_int64_equal);
    const Snapshot *compaction;
    TRY(find_compaction(undo, metadata, &compaction, err));
    if (!metadata_descends_from(metadata, head, compaction->id))
        return FAIL(
            err, SINTER_UNSUPPORTED,
            "it is not in the history of the branch '%s': it was rolled back, is on another branch, or "
            "is cut off by expired snapshots",
            undo->options->branch ?: MAIN_BRANCH);
    const char *run_id =
        json_string_value(json_object_get(snapshot_summary(scratch, compaction), "sinter.run-id"));
    UndoResult *result = undo->result;
    result->other_parts.count = 0;
    const Snapshot *at = head;
    for (size_t steps = 0; at && steps < metadata->snapshots.count; steps++, arena_reset(step)) {
        const json_t *summary = snapshot_summary(step, at);
        int64_t *id = ARENA_NEW(scratch, int64_t, 1);
        const char *text = json_string_value(json_object_get(summary, SUMMARY_UNDONE));
        *id = text ? g_ascii_strtoll(text, NULL, 10) : NO_SNAPSHOT;
        if (text && *id == compaction->id)
            return FAIL(err, SINTER_UNSUPPORTED, "it was already undone, by snapshot %" PRId64, at->id);
        g_hash_table_add(undone, id);
        if (at == compaction)
            result->later_commits = (int64_t)steps;
        else if (summary_is(summary, "sinter.run-id", run_id) && !g_hash_table_contains(undone, &at->id))
            VEC_PUSH(undo->result_arena, &result->other_parts, at->id);
        at = metadata_snapshot(metadata, at->parent_id);
    }
    if (!metadata_snapshot(metadata, compaction->parent_id))
        return FAIL(
            err, SINTER_UNSUPPORTED,
            "the snapshot before it has expired, so the files that it replaced may have been deleted");
    return SINTER_OK;
}

// ---- Putting files back

static ReadRequest describe_last_byte(const void *files, size_t index) {
    const LiveFile *file = ((const FileList *)files)->items[index];
    return (ReadRequest){file->location, READ_WHOLE_OR_TAIL, .length_bytes = 1,
                         .expected_size_bytes = file->size_bytes};
}

static MUST_USE Status check_files_exist(const Table *table, FileList files, Error *err) {
    g_auto(Buffer) last = {.budget = table->context->budget};
    g_autoptr(ReadAhead) ahead =
        read_ahead_new((ReadList){table->context, table->store, files.count, describe_last_byte, &files});
    for (size_t i = 0; i < files.count; i++) {
        TRY(context_check(table->context, err));
        TRY(read_ahead_take(ahead, i, &last, NULL, err), "a file that it replaced cannot be put back");
    }
    return SINTER_OK;
}

typedef struct {
    ManifestSink *sink;
    GHashTable *wanted; // by address
    FileList listed;    // all the parent's files of this kind, in order of manifest and entry
    size_t next;
} Copying;

static Status copy_entry(void *user, const ManifestEntry *entry, Error *err) {
    Copying *copying = user;
    const LiveFile *file =
        copying->next < copying->listed.count ? copying->listed.items[copying->next++] : NULL;
    REQUIRE(file && strcmp(file->location, entry->file.location) == 0,
            "a manifest changed while it was read");
    if (!g_hash_table_contains(copying->wanted, file))
        return SINTER_OK;
    return manifest_sink_keep(copying->sink, entry, err);
}

// The manifests that list a wanted file; and for each, where its files start in `listed`.
static ManifestQueue find_manifests(const Undo *undo, const Copying *copying, Arena *arena, size_t **starts) {
    ManifestFiles manifests = undo->change.before->manifests;
    ManifestQueue queue = {0};
    *starts = ARENA_NEW(arena, size_t, manifests.count);
    for (size_t i = 0, start = 0; i < copying->listed.count; i++) {
        const LiveFile *file = copying->listed.items[i];
        start = file->manifest == copying->listed.items[start]->manifest ? start : i;
        if (g_hash_table_contains(copying->wanted, file) &&
            (!queue.count || (*starts)[queue.count - 1] != start)) {
            (*starts)[queue.count] = start;
            VEC_PUSH(arena, &queue, &manifests.items[file->manifest]);
        }
    }
    return queue;
}

static MUST_USE Status copy_manifests(const Undo *undo, Copying *copying, Error *err) {
    const Table *table = undo->table;
    g_autoptr(Arena) scratch = arena_new();
    size_t *starts;
    ManifestQueue queue = find_manifests(undo, copying, scratch, &starts);
    g_autoptr(ReadAhead) ahead = manifests_read_ahead(table, &queue);
    g_auto(Buffer) avro = {.budget = table->context->budget};
    g_autoptr(ManifestReader) reader = manifest_reader_new(avro.budget);
    FileList listed = copying->listed;
    for (size_t i = 0; i < queue.count; i++) {
        TRY(context_check(table->context, err));
        TRY(read_ahead_take(ahead, i, &avro, NULL, err));
        copying->next = starts[i];
        TRY(manifest_visit(table, reader, queue.items[i], buffer_str(&avro), MANIFEST_ALL_METRICS, copy_entry,
                           copying, err));
        REQUIRE(copying->next == listed.count ||
                    listed.items[copying->next]->manifest != listed.items[starts[i]]->manifest,
                "a manifest changed while it was read");
    }
    return SINTER_OK;
}

// `files` are among `listed`.
static MUST_USE Status write_restored(Undo *undo, FileList listed, FileList files, ManifestFiles *out,
                                      Error *err) {
    g_auto(ManifestSink) sink = {.transaction = undo->transaction, .arena = undo->arena};
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < files.count; i++)
        g_hash_table_add(wanted, (void *)files.items[i]);
    TRY(copy_manifests(undo, &(Copying){&sink, wanted, listed}, err));
    TRY(manifest_sink_flush(&sink, err));
    *out = sink.manifests;
    return SINTER_OK;
}

// What an earlier attempt wrote for the same files serves again.
static MUST_USE Status restore(Undo *undo, FileList listed, FileList files, Restored *restored, Error *err) {
    if (restored->hash == file_list_hash(files))
        return SINTER_OK;
    TRY(check_files_exist(undo->table, files, err));
    if (undo->transaction)
        TRY(write_restored(undo, listed, files, &restored->manifests, err));
    restored->hash = file_list_hash(files);
    return SINTER_OK;
}

// ---- An attempt

static void count_files(Tally *tally, GHashTable *partitions, FileList files) {
    for (size_t i = 0; i < files.count; i++) {
        DataFile described = live_file_describe(files.items[i]);
        tally_count(tally, &described);
        g_hash_table_add(partitions, (void *)files.items[i]->partition);
    }
}

static MUST_USE Status judge(Undo *undo, Draft *draft, Error *err) {
    const Change *change = &undo->change;
    FileList deletes;
    TRY(check_history(undo, draft->base, draft->parent, err));
    head_trim(undo->head);
    TRY(head_move(undo->head, draft->parent, err));
    TRY(change_reverse(change, undo->table, draft->arena, head_files(undo->head, MANIFEST_DATA, draft->arena),
                       head_files(undo->head, MANIFEST_DELETES, draft->arena), &deletes, err));
    TRY(restore(undo, change->before->data, file_list_of(change->inputs), &undo->data, err));
    TRY(restore(undo, change->before->deletes, deletes, &undo->deletes, err));
    g_autoptr(GHashTable) partitions = g_hash_table_new(partition_key_hash, partition_key_equal);
    count_files(&draft->added, partitions, file_list_of(change->inputs));
    count_files(&draft->added, partitions, deletes);
    count_files(&draft->removed, partitions, file_list_of(change->outputs));
    count_files(&draft->removed, partitions, file_list_of(change->added_deletes));
    draft->changed_partitions = g_hash_table_size(partitions);
    undo->result->restored = draft->added;
    undo->result->removed = draft->removed;
    return SINTER_OK;
}

static MUST_USE Status remove_added(Undo *undo, Draft *draft, Error *err) {
    const Head *head = undo->head;
    FileList *removed = ARENA_NEW(draft->arena, FileList, head->manifests.count);
    FileVec all = {0};
    for (size_t i = 0; i < head->manifests.count; i++) {
        FileVec own = {0};
        for (size_t j = 0; j < head->contents[i]->files.count; j++) {
            const LiveFile *file = head->contents[i]->files.items[j];
            if (!change_added(&undo->change, file))
                continue;
            VEC_PUSH(draft->arena, &own, file);
            VEC_PUSH(draft->arena, &all, file);
        }
        removed[i] = file_list_of(own);
    }
    TRY(removal_apply(undo->removal, removed, draft, err));
    g_auto(ManifestSink) sink = {.transaction = undo->transaction, .arena = draft->arena};
    TRY(manifest_sink_remove_all(&sink, file_list_of(all), err));
    draft_list(draft, sink.manifests);
    return SINTER_OK;
}

static Status build(void *operation, Draft *draft, Error *err) {
    Undo *undo = operation;
    TRY(judge(undo, draft, err));
    TRY(remove_added(undo, draft, err));
    draft_list(draft, undo->data.manifests);
    draft_list(draft, undo->deletes.manifests);
    draft_count_total(draft, head_total(undo->head, draft->arena));
    draft->operation = "replace";
    // Only that snapshot has kept the files that come back from being deleted.
    draft->needed_snapshot = metadata_snapshot(draft->base, undo->change.before->snapshot->id);
    // When a snapshot expires, Java's ExpireSnapshots deletes the files that it removed without looking
    // whether they came back. A tag keeps the compaction from expiring.
    draft->tag = undo->result->tag;
    draft->tagged_id = undo->options->snapshot_id;
    return SINTER_OK;
}

static MUST_USE Status list_snapshot(Undo *undo, int64_t id, LiveFiles **out, Error *err) {
    TRY(table_live_files(undo->table, metadata_snapshot(undo->table->metadata, id), NULL, out, err));
    live_files_defer(undo->arena, *out);
    return SINTER_OK;
}

static void release_transaction(void *transaction) {
    transaction_free(transaction);
}

static MUST_USE Status run(Undo *undo, Error *err) {
    Table *table = undo->table;
    const UndoOptions *options = undo->options;
    const Snapshot *head;
    LiveFiles *before, *after;
    if (!options->dry_run)
        TRY(table_check_writable(table, err));
    else if (table->read_only)
        context_warn(table->context, "a real run would be refused, as %s is read only: %s", table->label,
                     table->read_only);
    TRY(transaction_find_head(table->metadata, options->branch, &head, err));
    TRY(check_history(undo, table->metadata, head, err));
    TRY(list_snapshot(undo, options->snapshot_id, &after, err));
    TRY(list_snapshot(undo, after->snapshot->parent_id, &before, err));
    TRY(change_between(undo->arena, before, after, &undo->change, err));
    undo->head = head_new(undo->arena, table, after);
    if (options->dry_run)
        return judge(undo, &(Draft){undo->arena, table->metadata, .parent = head}, err);

    TRY(transaction_begin(table, options->branch, &undo->transaction, err));
    arena_defer(undo->arena, undo->transaction, release_transaction);
    transaction_describe(undo->transaction, SUMMARY_UNDONE,
                         arena_printf(undo->arena, "%" PRId64, options->snapshot_id));
    undo->removal = removal_new(undo->arena, undo->transaction, undo->head);
    int64_t snapshot_id = transaction_snapshot_id(undo->transaction);
    TRY(transaction_commit(undo->transaction, build, undo, err));
    undo->result->snapshot_id = snapshot_id;
    return SINTER_OK;
}

Status undo_compaction(Table *table, Arena *arena, const UndoOptions *options, UndoResult *out, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    *out = (UndoResult){.snapshot_id = NO_SNAPSHOT};
    if (!options->no_tag)
        out->tag = arena_printf(arena, "sinter-undone-%" PRId64, options->snapshot_id);
    Status status = run(&(Undo){table, options, out, scratch, arena}, err);
    if (status != SINTER_OK && status != SINTER_COMMIT_UNKNOWN)
        error_append(err, ". Nothing was changed");
    TRY(status, "undoing snapshot %" PRId64 " of %s", options->snapshot_id, table->label);
    return SINTER_OK;
}
