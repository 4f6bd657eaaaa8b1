// A compaction's inputs with the deletes of its parent hold the same rows as its outputs with its own
// deletes. The rules see that nothing since has told the two apart, and that what comes back with the inputs
// touches no other row.
#include "maintain/undo_rules.h"

#include "table/deleted_rows.h"

#define REFUSE(...) FAIL(err, SINTER_UNSUPPORTED, __VA_ARGS__)

enum { BYTES_PER_FILE = 128 }; // its share of the sets, lists and indexes

static GHashTable *set_of(Arena *arena, FileList data, FileList deletes) {
    GHashTable *set = arena_hash_table(arena, live_file_key_hash, live_file_key_equal);
    for (size_t i = 0; i < data.count + deletes.count; i++)
        g_hash_table_add(set, (void *)(i < data.count ? data.items[i] : deletes.items[i - data.count]));
    return set;
}

static FileVec missing_from(GHashTable *set, Arena *arena, FileList files) {
    FileVec missing = {0};
    for (size_t i = 0; i < files.count; i++)
        if (!g_hash_table_contains(set, files.items[i]))
            VEC_PUSH(arena, &missing, files.items[i]);
    return missing;
}

static void append_all(Arena *arena, FileVec *to, FileList files) {
    for (size_t i = 0; i < files.count; i++)
        VEC_PUSH(arena, to, files.items[i]);
}

Status change_between(Arena *arena, LiveFiles *before, LiveFiles *after, Change *out, Error *err) {
    TRY(live_files_reserve(before, (before->data.count + before->deletes.count) * BYTES_PER_FILE, err));
    TRY(live_files_reserve(after, (after->data.count + after->deletes.count) * BYTES_PER_FILE, err));
    *out = (Change){before, after, .in_before = set_of(arena, before->data, before->deletes),
                    .in_after = set_of(arena, after->data, after->deletes),
                    .deletes_before = delete_index_new(arena, before->deletes)};
    out->inputs = missing_from(out->in_after, arena, before->data);
    out->removed_deletes = missing_from(out->in_after, arena, before->deletes);
    out->outputs = missing_from(out->in_before, arena, after->data);
    out->added_deletes = missing_from(out->in_before, arena, after->deletes);
    if (!out->inputs.count && (out->outputs.count || !out->removed_deletes.count))
        return REFUSE("it replaced no file, so it is not a compaction");
    if (file_list_with_content(arena, file_list_of(out->added_deletes), CONTENT_EQUALITY_DELETES).count)
        return REFUSE("it added equality deletes, which a compaction does not");
    return SINTER_OK;
}

bool change_added(const Change *change, const LiveFile *file) {
    return g_hash_table_contains(change->in_after, file) && !g_hash_table_contains(change->in_before, file);
}

// A head, as the rules see it.
typedef struct {
    const Change *change;
    Table *table;
    Arena *arena;
    FileList data, deletes;
    GHashTable *live;
    FileList swapped;       // the outputs, then the inputs
    FileList later_deletes; // that neither the compaction nor its parent had
} Now;

static MUST_USE Status rule_added_files_stand(const Now *now, Error *err) {
    const Change *change = now->change;
    FileVec gone = missing_from(now->live, now->arena, file_list_of(change->outputs));
    if (gone.count)
        return REFUSE("a later commit removed or rewrote %s, which it wrote. If that was a compaction, undo "
                      "that one first",
                      gone.items[0]->location);
    gone = missing_from(now->live, now->arena, file_list_of(change->added_deletes));
    if (gone.count)
        return REFUSE("a later commit removed or replaced the deletes that it wrote in %s",
                      gone.items[0]->location);
    return SINTER_OK;
}

static MUST_USE Status rule_no_file_doubled(const Now *now, Error *err) {
    g_autoptr(GHashTable) swapped = g_hash_table_new(location_key_hash, g_str_equal);
    g_autoptr(GHashTable) seen = g_hash_table_new(location_key_hash, g_str_equal);
    for (size_t i = 0; i < now->swapped.count; i++)
        if (!g_hash_table_add(swapped, (void *)now->swapped.items[i]->location))
            return REFUSE("it has %s more than once", now->swapped.items[i]->location);
    for (size_t i = 0; i < now->data.count; i++) {
        const LiveFile *file = now->data.items[i];
        if (g_hash_table_contains(swapped, file->location) &&
            !(change_added(now->change, file) && g_hash_table_add(seen, (void *)file->location)))
            return REFUSE("a later commit added %s to the table again", file->location);
    }
    return SINTER_OK;
}

// Files that lack row ids are given new ones by the commit that lists them.
static MUST_USE Status rule_row_ids_remain(const Now *now, Error *err) {
    const Change *change = now->change;
    for (size_t i = 0; now->table->metadata->format_version > 2 && i < change->inputs.count; i++)
        if (!change->inputs.items[i]->first_row_id.present)
            return REFUSE("%s was replaced before format version 3 gave its rows ids, which would change",
                          change->inputs.items[i]->location);
    return SINTER_OK;
}

// `*out` has a set for each of `files`.
static MUST_USE Status find_deleted(const Now *now, Arena *arena, const DeleteIndex *deletes, FileList files,
                                    PositionSet **out, Error *err) {
    *out = position_sets_new(arena, now->table->context->budget, files.count);
    DeletedRowsJob job = {now->table, now->table->metadata, .deletes = deletes};
    TRY(metadata_name_mapping(job.metadata, arena, &job.mapping, err));
    return deleted_rows_find(&job, files, *out, err);
}

// A delete file for a whole partition has to be read to know whose rows it has.
static MUST_USE Status rule_no_later_positions(const Now *now, Error *err) {
    const DeleteIndex *index = delete_index_new(
        now->arena, file_list_with_content(now->arena, now->later_deletes, CONTENT_POSITION_DELETES));
    FileVec reached = {0};
    for (size_t i = 0; i < now->swapped.count; i++)
        if (delete_index_find(index, now->swapped.items[i]))
            VEC_PUSH(now->arena, &reached, now->swapped.items[i]);
    if (!reached.count)
        return SINTER_OK;
    g_autoptr(Arena) scratch = arena_new();
    PositionSet *deleted;
    TRY(find_deleted(now, scratch, index, file_list_of(reached), &deleted, err));
    for (size_t i = 0; i < reached.count; i++)
        if (position_set_next(&deleted[i], 0) != INT64_MAX)
            return REFUSE("a later commit deleted rows of %s by position, and undoing would %s",
                          reached.items[i]->location,
                          change_added(now->change, reached.items[i]) ? "bring them back" : "lose them");
    return SINTER_OK;
}

// One that is newer than the compaction reaches both sides alike, unless rows changed partition.
static MUST_USE Status rule_later_keys_apply_alike(const Now *now, Error *err) {
    FileList keys = file_list_with_content(now->arena, now->later_deletes, CONTENT_EQUALITY_DELETES);
    bool rows_moved = false;
    for (size_t i = 0; i < now->swapped.count; i++)
        rows_moved |=
            now->swapped.items[i]->partition->spec->id != now->swapped.items[0]->partition->spec->id;
    FileVec doubtful = {0};
    for (size_t i = 0; i < keys.count; i++)
        if (keys.items[i]->sequence_number <= now->change->after->snapshot->sequence_number ||
            (rows_moved && !partition_spec_is_unpartitioned(keys.items[i]->partition->spec)))
            VEC_PUSH(now->arena, &doubtful, keys.items[i]);
    const DeleteIndex *index = delete_index_new(now->arena, file_list_of(doubtful));
    for (size_t i = 0; i < now->swapped.count; i++) {
        const LiveFile *found = delete_index_find(index, now->swapped.items[i]);
        if (found)
            return REFUSE("the later equality deletes in %s would apply differently to the old files%s",
                          found->location, rows_moved ? ", which are of another partition spec" : "");
    }
    return SINTER_OK;
}

// The outputs lack a column that was dropped before they were written, and the inputs may have it.
static bool has_dropped_key(const Now *now, const LiveFile *deletes) {
    const Metadata *metadata = now->table->metadata;
    const Schema *then = metadata_schema(metadata, now->change->after->snapshot->schema_id);
    for (size_t i = 0; i < deletes->equality_id_count; i++)
        if (!schema_find_id(metadata->schema, deletes->equality_ids[i]) &&
            !(then && schema_find_id(then, deletes->equality_ids[i])))
            return true;
    return false;
}

static MUST_USE Status rule_later_keys_are_on_both_sides(const Now *now, Error *err) {
    FileList keys = file_list_with_content(now->arena, now->later_deletes, CONTENT_EQUALITY_DELETES);
    FileVec doubtful = {0};
    for (size_t i = 0; i < keys.count; i++)
        if (has_dropped_key(now, keys.items[i]))
            VEC_PUSH(now->arena, &doubtful, keys.items[i]);
    const DeleteIndex *index = delete_index_new(now->arena, file_list_of(doubtful));
    for (size_t i = 0; i < now->swapped.count; i++) {
        const LiveFile *found = delete_index_find(index, now->swapped.items[i]);
        if (found)
            return REFUSE(
                "the later equality deletes in %s go by a dropped column that only the old files have",
                found->location);
    }
    return SINTER_OK;
}

// Position deletes for a whole partition that are older than the outputs cannot name them.
static MUST_USE Status rule_deletes_on_outputs_stand(const Now *now, Error *err) {
    const Change *change = now->change;
    FileVec gone = missing_from(now->live, now->arena, change->after->deletes);
    const DeleteIndex *index = delete_index_new(now->arena, file_list_of(gone));
    for (size_t i = 0; i < change->outputs.count; i++) {
        AppliedDeletes applied = delete_index_look_up(index, change->outputs.items[i]);
        FileList found = applied.equality.count ? applied.equality : applied.global;
        if (found.count)
            return REFUSE("a later commit dropped the equality deletes in %s, which applied to its files",
                          found.items[0]->location);
    }
    return SINTER_OK;
}

// The data files that stayed while their deletes were merged or dropped.
static FileList find_redeleted(const Now *now) {
    const Change *change = now->change;
    const DeleteIndex *added = delete_index_new(now->arena, file_list_of(change->added_deletes));
    const DeleteIndex *removed = delete_index_new(now->arena, file_list_of(change->removed_deletes));
    FileVec found = {0};
    for (size_t i = 0; i < now->data.count; i++) {
        const LiveFile *file = now->data.items[i];
        if (g_hash_table_contains(change->in_before, file) &&
            (delete_index_find(added, file) || delete_index_find(removed, file)))
            VEC_PUSH(now->arena, &found, file);
    }
    return file_list_of(found);
}

// Later commits may have dropped, as dead, deletes that the compaction itself left.
static FileList find_restored(const Now *now, FileList redeleted) {
    const Change *change = now->change;
    FileVec served = {0};
    append_all(now->arena, &served, file_list_of(change->inputs));
    append_all(now->arena, &served, redeleted);
    FileList unused = delete_index_unused(change->deletes_before, file_list_of(served), now->arena);
    FileVec needed =
        missing_from(set_of(now->arena, (FileList){0}, unused), now->arena, change->before->deletes);
    return file_list_of(missing_from(now->live, now->arena, file_list_of(needed)));
}

static MUST_USE Status rule_restored_keys_reach_no_others(const Now *now, FileList restored, Error *err) {
    const DeleteIndex *index =
        delete_index_new(now->arena, file_list_with_content(now->arena, restored, CONTENT_EQUALITY_DELETES));
    for (size_t i = 0; i < now->data.count; i++) {
        const LiveFile *file = now->data.items[i], *found = delete_index_find(index, file);
        if (found && !g_hash_table_contains(now->change->in_before, file) && !change_added(now->change, file))
            return REFUSE("the equality deletes in %s would come back, and apply to the later file %s",
                          found->location, file->location);
    }
    return SINTER_OK;
}

// A delete file that the inputs need may have been withdrawn since, to bring back its rows in other files.
static MUST_USE Status rule_revived_rows_stay(const Now *now, FileList restored, Error *err) {
    FileVec withdrawn = {0}, reached = {0};
    for (size_t i = 0; i < restored.count; i++)
        if (g_hash_table_contains(now->change->in_after, restored.items[i]))
            VEC_PUSH(now->arena, &withdrawn, restored.items[i]);
    const DeleteIndex *index = delete_index_new(now->arena, file_list_of(withdrawn));
    for (size_t i = 0; i < now->data.count; i++)
        if (!change_added(now->change, now->data.items[i]) && delete_index_find(index, now->data.items[i]))
            VEC_PUSH(now->arena, &reached, now->data.items[i]);
    if (!reached.count)
        return SINTER_OK;
    g_autoptr(Arena) scratch = arena_new();
    PositionSet *deleted, *would_go;
    TRY(find_deleted(now, scratch, delete_index_new(scratch, now->deletes), file_list_of(reached), &deleted,
                     err));
    TRY(find_deleted(now, scratch, index, file_list_of(reached), &would_go, err));
    for (size_t i = 0; i < reached.count; i++)
        if (!position_set_contains(&deleted[i], &would_go[i]))
            return REFUSE("a later commit withdrew deletes from %s, and undoing would lose those rows again",
                          reached.items[i]->location);
    return SINTER_OK;
}

static MUST_USE Status rule_one_vector_each(const Now *now, FileList restored, FileList redeleted,
                                            Error *err) {
    const DeleteIndex *back = delete_index_new(now->arena, restored);
    const DeleteIndex *later = delete_index_new(now->arena, now->later_deletes);
    for (size_t i = 0; i < redeleted.count; i++) {
        FileList own = delete_index_look_up(back, redeleted.items[i]).own;
        if (own.count && own.items[0]->format == FILE_PUFFIN &&
            delete_index_look_up(later, redeleted.items[i]).own.count)
            return REFUSE("a later commit gave %s another deletion vector", redeleted.items[i]->location);
    }
    return SINTER_OK;
}

Status change_reverse(const Change *change, Table *table, Arena *arena, FileList data, FileList deletes,
                      FileList *restored_deletes, Error *err) {
    FileVec swapped = {0};
    append_all(arena, &swapped, file_list_of(change->outputs));
    append_all(arena, &swapped, file_list_of(change->inputs));
    FileVec later =
        missing_from(change->in_before, arena, file_list_of(missing_from(change->in_after, arena, deletes)));
    Now now = {change,
               table,
               arena,
               data,
               deletes,
               set_of(arena, data, deletes),
               file_list_of(swapped),
               file_list_of(later)};
    TRY(rule_added_files_stand(&now, err));
    TRY(rule_no_file_doubled(&now, err));
    TRY(rule_row_ids_remain(&now, err));
    TRY(rule_no_later_positions(&now, err));
    TRY(rule_later_keys_apply_alike(&now, err));
    TRY(rule_later_keys_are_on_both_sides(&now, err));
    TRY(rule_deletes_on_outputs_stand(&now, err));
    FileList redeleted = find_redeleted(&now);
    *restored_deletes = find_restored(&now, redeleted);
    if (!change->inputs.count && !change->added_deletes.count && !restored_deletes->count)
        return REFUSE("it only dropped delete files that apply to nothing, so there is nothing to put back");
    TRY(rule_restored_keys_reach_no_others(&now, *restored_deletes, err));
    TRY(rule_revived_rows_stay(&now, *restored_deletes, err));
    return rule_one_vector_each(&now, *restored_deletes, redeleted, err);
}
