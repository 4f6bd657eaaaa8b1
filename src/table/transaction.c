#include "table/transaction.h"

#include "format/data_paths.h"
#include "store/location.h"
#include "table/conflicts.h"
#include "table/manifests.h"

#include <inttypes.h>

enum {
    DEFAULT_TIMEOUT_MS = 30 * 60 * 1000,
    // Losing to a rival is retried almost at once, since waiting only lets it commit again. The jitter
    // keeps two of us from colliding in step.
    MAX_JITTER_MS = 32,
    // Being refused although the table has not changed is not a race, and does not go on for long.
    MAX_IDLE_RETRIES = 4,
    FIRST_IDLE_WAIT_MS = 100,
};

struct Transaction {
    Table *table;
    Metadata *first;
    Arena *arena;
    const char *branch, *run_id;
    DataPaths data_paths;
    json_t *described;
    int64_t snapshot_id, timeout_ms;
    size_t data_file_count, manifest_count, attempt_count;
    // Sets of the locations that are ours alone.
    GHashTable *data_files, *metadata_files;
    GHashTable *borrowed;
    GHashTable *selected; // those of `data_files` that this attempt lists; NULL for all
    Property swapped;     // with a NULL key for none
    const char *swapped_from;
    bool outcome_unknown;
};

Status transaction_find_head(const Metadata *metadata, const char *branch, const Snapshot **out, Error *err) {
    const SnapshotRef *ref = branch ? metadata_find_ref(metadata, branch) : NULL;
    if (ref && ref->is_tag)
        return FAIL(err, SINTER_INVALID, "'%s' is a tag, and only a branch can take commits", branch);
    return metadata_head(metadata, branch, out, err);
}

static int64_t new_snapshot_id(const Table *table) {
    int64_t id = 0;
    while (id == 0 || metadata_snapshot(table->metadata, id))
        id = (int64_t)(context_random(table->context) >> 1);
    return id;
}

static Transaction *transaction_new(Table *table, const char *branch, int64_t timeout_ms) {
    Arena *arena = arena_new();
    const char *run_id = context_uuid(table->context, arena);
    Transaction *transaction = ARENA_NEW(arena, Transaction, 1);
    *transaction = (Transaction){
        .table = table,
        .first = metadata_ref(table->metadata),
        .arena = arena,
        .branch = arena_strdup(arena, branch ? branch : MAIN_BRANCH),
        .run_id = run_id,
        .data_paths = data_paths_of(table->metadata, arena),
        .described = json_pack("{ss ss ss}", "engine-name", "sinter", "engine-version", SINTER_VERSION,
                               "sinter.run-id", run_id),
        .snapshot_id = new_snapshot_id(table),
        .timeout_ms = timeout_ms,
        .data_files = g_hash_table_new(g_str_hash, g_str_equal),
        .metadata_files = g_hash_table_new(g_str_hash, g_str_equal),
        .borrowed = arena_hash_table(arena, g_str_hash, g_str_equal),
    };
    return transaction;
}

Status transaction_begin(Table *table, const char *branch, Transaction **out, Error *err) {
    const Snapshot *head;
    int64_t timeout_ms = DEFAULT_TIMEOUT_MS;
    TRY(table_check_writable(table, err));
    TRY(transaction_find_head(table->metadata, branch, &head, err));
    TRY(metadata_property_int(table->metadata, "commit.retry.total-timeout-ms", 0, &timeout_ms, err));
    TRY(catalog_check_atomic(table->catalog, err));
    *out = transaction_new(table, branch, timeout_ms);
    return SINTER_OK;
}

Transaction *transaction_begin_apart(Table *table, const char *run_id) {
    Transaction *transaction = transaction_new(table, NULL, 0);
    transaction_join_run(transaction, run_id);
    return transaction;
}

// Its files are numbered from a random place among 2^63.
void transaction_join_run(Transaction *transaction, const char *run_id) {
    transaction->run_id = arena_strdup(transaction->arena, run_id);
    transaction->data_file_count = transaction->manifest_count =
        context_random(transaction->table->context) >> 1;
    transaction_describe(transaction, "sinter.run-id", run_id);
}

void transaction_let_go(Transaction *transaction) {
    g_hash_table_remove_all(transaction->data_files);
    g_hash_table_remove_all(transaction->metadata_files);
}

void transaction_borrow(Transaction *transaction, const char *location) {
    g_hash_table_add(transaction->borrowed, arena_strdup(transaction->arena, location));
}

static void delete_set(const Transaction *transaction, GHashTable *set) {
    guint count;
    g_autofree const char **locations = (const char **)g_hash_table_get_keys_as_array(set, &count);
    Error error;
    if (count && store_delete(transaction->table->store, locations, count, &error) != SINTER_OK)
        context_warn(transaction->table->context, "an unused file may remain: %s", error.message);
    g_hash_table_remove_all(set);
}

void transaction_free(Transaction *transaction) {
    if (!transaction)
        return;
    // The catalog may yet apply a commit whose outcome is unknown. Keeping its files wastes some space;
    // deleting them could leave a snapshot pointing at nothing.
    if (!transaction->outcome_unknown) {
        delete_set(transaction, transaction->metadata_files);
        delete_set(transaction, transaction->data_files);
    }
    g_hash_table_unref(transaction->metadata_files);
    g_hash_table_unref(transaction->data_files);
    g_clear_pointer(&transaction->selected, g_hash_table_unref);
    json_decref(transaction->described);
    metadata_free(transaction->first);
    arena_free(transaction->arena);
}

void transaction_select(Transaction *transaction, const DataFile *const *files, size_t count) {
    if (!transaction->selected)
        transaction->selected = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < count; i++) {
        void *ours = g_hash_table_lookup(transaction->data_files, files[i]->location);
        if (ours)
            g_hash_table_add(transaction->selected, ours);
        else if (!g_hash_table_contains(transaction->borrowed, files[i]->location))
            g_error("committing %s, which is not this transaction's", files[i]->location);
    }
}

Table *transaction_table(const Transaction *transaction) {
    return transaction->table;
}

const Metadata *transaction_first_metadata(const Transaction *transaction) {
    return transaction->first;
}

const char *transaction_branch(const Transaction *transaction) {
    return transaction->branch;
}

const char *transaction_run_id(const Transaction *transaction) {
    return transaction->run_id;
}

int64_t transaction_snapshot_id(const Transaction *transaction) {
    return transaction->snapshot_id;
}

void transaction_describe(Transaction *transaction, const char *key, const char *value) {
    json_object_set_new(transaction->described, key, json_string(value));
}

static const char *claim(Transaction *transaction, GHashTable *set, const char *location) {
    char *copy = arena_strdup(transaction->arena, location);
    g_hash_table_add(set, copy);
    return copy;
}

const char *transaction_name_prefixed_file(Transaction *transaction, const PartitionSpec *spec,
                                           const Value *partition, const char *prefix, FileFormat format) {
    g_autoptr(Arena) scratch = arena_new();
    const char *folders =
        partition_spec_is_unpartitioned(spec) ? NULL : partition_path(scratch, spec, partition);
    const char *name = arena_printf(scratch, "%s%s-%05zu.%s", prefix, transaction->run_id,
                                    transaction->data_file_count++, file_format_extension(format));
    return claim(transaction, transaction->data_files,
                 data_paths_locate(&transaction->data_paths, scratch, folders, name));
}

const char *transaction_name_data_file(Transaction *transaction, const PartitionSpec *spec,
                                       const Value *partition) {
    return transaction_name_prefixed_file(transaction, spec, partition, "", FILE_PARQUET);
}

const char *transaction_name_puffin_file(Transaction *transaction) {
    g_autoptr(Arena) scratch = arena_new();
    const char *name =
        arena_printf(scratch, "deletes-%s-%05zu.puffin", transaction->run_id, transaction->data_file_count++);
    return claim(transaction, transaction->data_files,
                 data_paths_locate(&transaction->data_paths, scratch, NULL, name));
}

static const char *name_metadata_file(Transaction *transaction, Arena *scratch, const char *name) {
    return claim(transaction, transaction->metadata_files,
                 location_join(scratch, metadata_folder(transaction->first, scratch), name));
}

const char *transaction_name_manifest(Transaction *transaction) {
    g_autoptr(Arena) scratch = arena_new();
    return name_metadata_file(
        transaction, scratch,
        arena_printf(scratch, "%s-m%zu.avro", transaction->run_id, transaction->manifest_count++));
}

const char *transaction_name_summary_file(Transaction *transaction, const char *prefix) {
    g_autoptr(Arena) scratch = arena_new();
    return name_metadata_file(transaction, scratch,
                              arena_printf(scratch, "%s%" PRId64 "-%s-%zu.parquet", prefix,
                                           transaction->snapshot_id, transaction->run_id,
                                           transaction->manifest_count++));
}

void transaction_swap_property(Transaction *transaction, const char *key, const char *from, const char *to) {
    transaction->swapped = (Property){key, to};
    transaction->swapped_from = from;
}

static MUST_USE Status begin_draft(Transaction *transaction, Draft *draft, Error *err) {
    const Metadata *base = draft->base;
    if (metadata_snapshot(base, transaction->snapshot_id)) {
        transaction->outcome_unknown = true;
        return FAIL(err, SINTER_COMMIT_UNKNOWN,
                    "the catalog refused snapshot %" PRId64 " but now lists it, so its files were kept",
                    transaction->snapshot_id);
    }
    TRY(rule_same_table(transaction->first, base, err));
    TRY(rule_same_format_version(transaction->first, base, err));
    TRY(rule_branch_remains(base, transaction->branch, err));
    draft->property = transaction->swapped;
    if (draft->property.key &&
        g_strcmp0(metadata_property(base, draft->property.key), transaction->swapped_from) != 0)
        return FAIL(err, SINTER_CONFLICT, "another writer has changed the property %s", draft->property.key);
    draft->branch = transaction->branch;
    draft->snapshot_id = transaction->snapshot_id;
    draft->sequence_number = base->format_version > 1 ? base->last_sequence_number + 1 : 0;
    return metadata_head(base, transaction->branch, &draft->parent, err);
}

static MUST_USE Status write_list(Transaction *transaction, const Draft *draft, const char **out,
                                  Error *err) {
    const Table *table = transaction->table;
    ManifestListHeader header = {draft->base->format_version,
                                 draft->snapshot_id,
                                 {draft->parent != NULL, draft->parent ? draft->parent->id : 0},
                                 draft->sequence_number,
                                 draft->base->next_row_id};
    g_auto(Buffer) avro = {.budget = table->context->budget};
    TRY(manifests_complete(table, draft->manifests, err));
    TRY(manifest_list_encode(&header, draft->manifests.items, draft->manifests.count, &avro, err));
    *out = name_metadata_file(transaction, draft->arena,
                              arena_printf(draft->arena, "snap-%" PRId64 "-%zu-%s.avro", draft->snapshot_id,
                                           ++transaction->attempt_count, transaction->run_id));
    return store_write(table->store, *out, buffer_str(&avro), err);
}

static gboolean is_listed(void *location, G_GNUC_UNUSED void *value, void *selected) {
    return !selected || g_hash_table_contains(selected, location);
}

// Gives the table what the snapshot reaches, and deletes what only earlier attempts did.
static void hand_over(Transaction *transaction, const Draft *draft, const char *list) {
    g_hash_table_foreach_remove(transaction->data_files, is_listed, transaction->selected);
    delete_set(transaction, transaction->data_files);
    g_hash_table_remove(transaction->metadata_files, list);
    for (size_t i = 0; i < draft->manifests.count; i++)
        g_hash_table_remove(transaction->metadata_files, draft->manifests.items[i].location);
    const char *key;
    json_t *value;
    json_object_foreach(draft->summary, key, value)
        g_hash_table_remove(transaction->metadata_files, json_string_value(value) ?: "");
    delete_set(transaction, transaction->metadata_files);
    transaction->swapped.key = NULL;
    transaction->snapshot_id = new_snapshot_id(transaction->table);
}

// A reply can be lost, and a resent request refused because the first one landed. Finding our snapshot
// settles both. Not finding it proves nothing about a request that may still be on its way.
static MUST_USE Status submit(Transaction *transaction, const Commit *commit, bool *lost_race, Error *err) {
    Table *table = transaction->table;
    Status status = table_commit(table, commit, err);
    if (status != SINTER_CONFLICT && status != SINTER_COMMIT_UNKNOWN)
        return status;
    Error reload_error;
    Status reloaded = table_refresh(table, &reload_error);
    if (reloaded == SINTER_OK && metadata_snapshot(table->metadata, transaction->snapshot_id))
        return SINTER_OK;
    *lost_race = status == SINTER_CONFLICT;
    transaction->outcome_unknown = status == SINTER_COMMIT_UNKNOWN;
    if (transaction->outcome_unknown)
        error_append(err,
                     ". Snapshot %" PRId64 " may have been committed, so its files were kept. "
                     "`sinter snapshots` shows whether it was",
                     transaction->snapshot_id);
    return status;
}

// Others can commit on top of an attempt's parent, expire it and delete its files, all while we read them.
static bool has_expired(Table *table, const Snapshot *parent) {
    Error ignored;
    return parent && table_refresh(table, &ignored) == SINTER_OK &&
           !metadata_snapshot(table->metadata, parent->id);
}

static MUST_USE Status attempt(Transaction *transaction, const Metadata *base, DraftBuilder build,
                               void *operation, bool *lost_race, Error *err) {
    g_autoptr(Arena) arena = arena_new();
    Draft draft = {.arena = arena, .base = base};
    const char *list = NULL;
    Commit commit;
    g_clear_pointer(&transaction->selected, g_hash_table_unref);
    TRY(begin_draft(transaction, &draft, err));
    Status status = build(operation, &draft, err);
    *lost_race = status == SINTER_NOT_FOUND && has_expired(transaction->table, draft.parent);
    TRY(status);
    TRY(write_list(transaction, &draft, &list, err));
    TRY(draft_to_commit(&draft, list, transaction->described, context_now_ms(transaction->table->context),
                        &commit, err));
    TRY(submit(transaction, &commit, lost_race, err));
    hand_over(transaction, &draft, list);
    return SINTER_OK;
}

Status transaction_commit(Transaction *transaction, DraftBuilder build, void *operation, Error *err) {
    g_assert(!transaction->outcome_unknown);
    Table *table = transaction->table;
    Context *context = table->context;
    int64_t start_ms = context_now_ms(context);
    for (int losses = 0, idle_retries = 0;; losses++) {
        TRY(context_check(context, err));
        TRY(table_refresh(table, err));
        g_autoptr(Metadata) base = metadata_ref(table->metadata);
        bool lost_race = false;
        Status status = attempt(transaction, base, build, operation, &lost_race, err);
        if (!lost_race)
            return status;
        bool moved = strcmp(base->file, table->metadata->file) != 0;
        idle_retries = moved ? 0 : idle_retries + 1;
        if (idle_retries > MAX_IDLE_RETRIES || context_now_ms(context) - start_ms > transaction->timeout_ms) {
            error_prefix(err, "giving up after %d attempts to commit", losses + 1);
            return status;
        }
        uint64_t jitter_ms = context_random(context) % (uint64_t)MIN(losses + 1, MAX_JITTER_MS);
        context_sleep_ms(context, moved ? (int64_t)jitter_ms : FIRST_IDLE_WAIT_MS << (idle_retries - 1));
    }
}
