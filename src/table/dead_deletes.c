// By their sequence numbers alone, position deletes would seem to reach the outputs and would stay for ever.
// But one can name only files that were there before it, so each kind is judged against its own data files.
#include "table/dead_deletes.h"

#include "table/deletes.h"

typedef enum { PLANNED_POSITIONS, NEWER_POSITIONS, EQUALITY, KIND_COUNT } Kind;

static Kind kind_of(const DeadDeletesJob *job, const LiveFile *deletes) {
    if (deletes->content == CONTENT_EQUALITY_DELETES)
        return EQUALITY;
    return job->earlier_run_id && carry_was_planned(job->carry, deletes) ? PLANNED_POSITIONS
                                                                         : NEWER_POSITIONS;
}

// The data files of the new snapshot, by the first kind of delete that can reach them.
static void sort_data(const DeadDeletesJob *job, Arena *arena, FileVec *by_kind) {
    const LiveFiles *planned = job->head->planned;
    FileList data = head_files(job->head, MANIFEST_DATA, arena);
    for (size_t i = 0; i < data.count; i++) {
        const LiveFile *file = data.items[i];
        const Swap *swap = job->swap_of(job->user, file->location);
        bool is_ours = job->earlier_run_id && strstr(file->location, job->earlier_run_id);
        if (!swap)
            VEC_PUSH(arena, &by_kind[is_ours ? NEWER_POSITIONS : PLANNED_POSITIONS], file);
        else if (swap->merged)
            VEC_PUSH(arena, &by_kind[EQUALITY], file);
    }
    LiveFile *outputs = ARENA_NEW(arena, LiveFile, job->outputs.count);
    Partition *partitions = ARENA_NEW(arena, Partition, job->outputs.count);
    for (size_t i = 0; i < job->outputs.count; i++) {
        const DataFile *file = job->outputs.items[i];
        partitions[i] = (Partition){metadata_spec(planned->metadata, file->spec_id), file->partition};
        outputs[i] =
            (LiveFile){file->location, &partitions[i], .sequence_number = planned->snapshot->sequence_number};
        VEC_PUSH(arena, &by_kind[EQUALITY], &outputs[i]);
    }
}

// No manifest can be written under a spec whose partitions we cannot tell.
static bool can_be_removed(const LiveFile *file) {
    Error ignored;
    return partition_spec_check_writable(file->partition->spec, &ignored) == SINTER_OK;
}

static FileList find_unused(const DeadDeletesJob *job, Arena *arena, FileList deletes) {
    const DeleteIndex *index = delete_index_new(arena, deletes);
    bool has_kind[KIND_COUNT] = {0};
    for (size_t i = 0; i < deletes.count; i++)
        has_kind[kind_of(job, deletes.items[i])] = true;
    FileVec by_kind[KIND_COUNT] = {0}, reached = {0}, dead = {0};
    sort_data(job, arena, by_kind);
    for (Kind kind = 0; kind < KIND_COUNT; kind++) {
        for (size_t i = 0; i < by_kind[kind].count; i++)
            VEC_PUSH(arena, &reached, by_kind[kind].items[i]);
        FileList unused =
            has_kind[kind] ? delete_index_unused(index, file_list_of(reached), arena) : (FileList){0};
        for (size_t i = 0; i < unused.count; i++)
            if (kind_of(job, unused.items[i]) == kind && can_be_removed(unused.items[i]))
                VEC_PUSH(arena, &dead, unused.items[i]);
    }
    return file_list_of(dead);
}

// Those that are dead whatever other data files there are.
static FileList naming_inputs(const DeadDeletesJob *job, Arena *arena, FileList deletes) {
    FileVec found = {0};
    for (size_t i = 0; i < deletes.count; i++) {
        const char *target = deletes.items[i]->referenced_data_file;
        if (target && job->swap_of(job->user, target))
            VEC_PUSH(arena, &found, deletes.items[i]);
    }
    return file_list_of(found);
}

Status dead_deletes_find(DeadDeletesJob *job, Arena *arena, FileList deletes, FileList *out, Error *err) {
    *out = deletes.count ? find_unused(job, arena, deletes) : deletes;
    if (out->count == 0 || head_is_complete(job->head))
        return SINTER_OK;
    FileList certain = naming_inputs(job, arena, *out);
    if (certain.count < out->count && !job->lacks_memory) {
        Status status = head_complete(job->head, err);
        if (status == SINTER_OK)
            *out = find_unused(job, arena, deletes);
        if (status != SINTER_NO_MEMORY)
            return status;
        job->lacks_memory = true;
        context_warn(job->head->table->context,
                     "delete files that may serve data files outside --where were kept: %s", err->message);
    }
    *out = certain;
    return SINTER_OK;
}
