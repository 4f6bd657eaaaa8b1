#include "maintain/compact_wave.h"

#include "maintain/compact_tasks.h"
#include "table/dedup/superseded.h"
#include "table/digest.h"
#include "table/write_setup.h"

#include <inttypes.h>

// After a cancellation, how long verifying and then committing the finished groups may each take.
enum { GRACE_MS = 10 * 1000 };

typedef struct {
    Workshop *shop;
    Arena *arena;
    Tasks tasks;
    RewriteGroup *rewrites; // for each
} Wave;

Status workshop_prepare(Workshop *shop, Error *err) {
    const Metadata *metadata = shop->plan->live->metadata;
    shop->job = (RewriteJob){shop->table->context, shop->table->store,
                             .target_size_bytes = shop->plan->target_size_bytes};
    return write_setup_job(&shop->job, shop->plan_arena, metadata, metadata->schema,
                           metadata->format_version > 2, err);
}

void workshop_begin(Workshop *shop, Arena *arena, Transaction *transaction) {
    const CompactPlan *plan = shop->plan;
    shop->transaction = transaction;
    shop->order = commit_order_new(arena, plan->live);
    shop->progress = (Progress){"compacting"};
    for (size_t i = 0; i < plan->groups.count; i++)
        count_add(&shop->progress.total_bytes,
                  plan->groups.items[i].deletes_only ? 0 : plan->groups.items[i].size_bytes);
}

Status workshop_absorb_stop(Workshop *shop, Status status, const Error *err) {
    if (status != SINTER_CANCELLED)
        return status;
    if (!shop->stopped)
        shop->stop_reason = *err;
    shop->stopped = true;
    context_grant_grace(shop->table->context, GRACE_MS);
    return SINTER_OK;
}

// Timelake hides the rows that newer ones replace, but trusts a sorted file to hold none.
static MUST_USE Status leave_out_rows(const Workshop *shop, Tasks tasks, Error *err) {
    const Contract *contract = &shop->plan->contract;
    if (!shop->leave_out && !(contract->origin == CONTRACT_TIMELAKE && contract->dedup))
        return SINTER_OK;
    g_autoptr(Arena) scratch = arena_new();
    RowKeys keys;
    if (!shop->leave_out)
        TRY(row_keys_build(shop->job.context, shop->job.store, scratch, shop->plan->live->metadata->schema,
                           shop->job.mapping, contract, &keys, err));
    for (const Task *task = tasks.items; task < tasks.items + tasks.count; task++)
        TRY(shop->leave_out ? shop->leave_out(shop->user, task->files, task->deleted, err)
                            : superseded_rows_add(&keys, task->files, task->deleted, err));
    return SINTER_OK;
}

static Partition partition_of_output(const FileGroup *group, const Value *values) {
    return group->new_spec ? (Partition){group->new_spec, values} : *group->partition;
}

static const char *name_output(void *user, size_t index, const Value *values, FileFormat format) {
    const Wave *wave = user;
    const Workshop *shop = wave->shop;
    const Task *task = &wave->tasks.items[index];
    g_autoptr(Arena) scratch = arena_new();
    CommitPosition position = commit_order_position(shop->order, task->files.items[task->files.count - 1]);
    Partition partition = partition_of_output(task->group, values);
    return transaction_name_prefixed_file(
        shop->transaction, partition.spec, partition.values,
        arena_printf(scratch, "%s%s", commit_position_prefix(scratch, position),
                     shop->only_trims ? "" : compact_plan_name_mark(shop->plan, scratch, &partition)),
        format);
}

static RewriteGroup describe_inputs(Arena *arena, const Task *task) {
    SourceFile *inputs = ARENA_NEW(arena, SourceFile, task->files.count);
    ConstantColumns *constants = NULL;
    for (size_t i = 0; i < task->files.count; i++) {
        const LiveFile *file = task->files.items[i];
        if (i == 0 || file->partition != task->files.items[i - 1]->partition) {
            constants = ARENA_NEW(arena, ConstantColumns, 1);
            partition_constants(arena, file->partition->spec, file->partition->values, constants);
        }
        bool has_deleted = position_set_next(&task->deleted[i], 0) != INT64_MAX;
        inputs[i] = (SourceFile){file->location,
                                 file->size_bytes,
                                 file->record_count,
                                 constants,
                                 has_deleted ? &task->deleted[i] : NULL,
                                 file->first_row_id,
                                 file->sequence_number,
                                 .format = file->format};
    }
    return (RewriteGroup){inputs, task->files.count, task->group->order, task->group->new_spec};
}

typedef VEC(SourceFile) SourceFiles;

// The inputs and then the outputs of each finished group.
static SourceFiles files_to_verify(const Wave *wave, Arena *arena) {
    size_t count = 0;
    for (size_t i = 0; i < wave->tasks.count; i++)
        count += wave->rewrites[i].input_count + wave->rewrites[i].outputs.count;
    SourceFiles files = {ARENA_NEW(arena, SourceFile, count)};
    for (size_t i = 0; i < wave->tasks.count; i++) {
        const RewriteGroup *group = &wave->rewrites[i];
        for (size_t j = 0; group->finished && j < group->input_count; j++)
            files.items[files.count++] = group->inputs[j];
        for (size_t j = 0; group->finished && j < group->outputs.count; j++) {
            const RewriteOutput *output = &group->outputs.items[j];
            files.items[files.count++] = (SourceFile){output->location, output->metrics.file_size_bytes,
                                                      output->metrics.record_count, .format = output->format};
        }
    }
    return files;
}

static MUST_USE Status verify_group(Digester *digester, size_t first, const RewriteGroup *group, Error *err) {
    Digest before, after;
    TRY(digester_take(digester, first, group->input_count, &before, err));
    TRY(digester_take(digester, first + group->input_count, group->outputs.count, &after, err));
    if (!digest_equal(before, after))
        return FAIL(err, SINTER_MISMATCH,
                    "the %" PRId64 " rows written to %s are not the %" PRId64 " rows read from its inputs",
                    after.row_count, group->outputs.count ? group->outputs.items[0].location : "no file",
                    before.row_count);
    return SINTER_OK;
}

// A stop gives it the time of grace. A group that is not reached by then no longer counts as finished.
static MUST_USE Status verify_wave(Wave *wave, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    SourceFiles files = files_to_verify(wave, scratch);
    Progress progress = {"verifying"};
    for (size_t i = 0; i < files.count; i++)
        count_add(&progress.total_bytes, files.items[i].size_bytes);
    const RewriteJob *rewrite = &wave->shop->job;
    DigestJob job = {rewrite->context, rewrite->store, rewrite->layout, rewrite->mapping, &progress};
    g_autoptr(Digester) digester = digester_new(&job, files.items, files.count);
    Status status = SINTER_OK;
    for (size_t i = 0, first = 0; i < wave->tasks.count; i++) {
        RewriteGroup *group = &wave->rewrites[i];
        if (!group->finished)
            continue;
        if (status == SINTER_OK)
            status = verify_group(digester, first, group, err);
        if (status == SINTER_CANCELLED && !wave->shop->stopped) {
            TRY(workshop_absorb_stop(wave->shop, status, err));
            status = verify_group(digester, first, group, err);
        }
        group->finished = status == SINTER_OK;
        first += group->input_count + group->outputs.count;
    }
    TRY(status, "verifying");
    return SINTER_OK;
}

typedef struct {
    int64_t stored, deleted;
} RowCounts;

static void count_rows(RowCounts *counts, const SourceFile *file, int64_t row_count) {
    count_add(&counts->stored, row_count);
    count_add(&counts->deleted, position_set_count(file->deleted, 0, row_count));
}

static MUST_USE Status count_rows_in_footers(const RewriteJob *job, const RewriteGroup *group, RowCounts *out,
                                             Error *err) {
    g_autoptr(Binder) binder =
        binder_new(job->context, job->store, job->layout, job->layout->schema, job->mapping);
    SourceList list = {binder, group->inputs, group->input_count};
    g_autoptr(ReadAhead) ahead = source_read_ahead(&list);
    *out = (RowCounts){0};
    for (size_t i = 0; i < group->input_count; i++) {
        g_autoptr(Source) source = NULL;
        TRY(source_open_ahead(binder, &group->inputs[i], ahead, i, &source, err));
        count_rows(out, &group->inputs[i], source_total_rows(source));
    }
    return SINTER_OK;
}

// Rows out must be rows in less those deleted. Manifests are sometimes wrong, so the files have the last
// word.
static MUST_USE Status check_rows(const RewriteJob *job, const RewriteGroup *group, FinishedGroup *out,
                                  Error *err) {
    RowCounts listed = {0};
    for (size_t i = 0; i < group->input_count; i++)
        count_rows(&listed, &group->inputs[i], group->inputs[i].record_count);
    for (size_t i = 0; i < group->outputs.count; i++)
        count_add(&out->rows, group->outputs.items[i].metrics.record_count);
    RowCounts found = listed;
    if (out->rows != listed.stored - listed.deleted)
        TRY(count_rows_in_footers(job, group, &found, err));
    if (out->rows != found.stored - found.deleted)
        return FAIL(err, SINTER_MISMATCH,
                    "%" PRId64 " rows were written for %s and the files merged with it, which hold %" PRId64
                    " with %" PRId64 " deleted",
                    out->rows, group->inputs[0].location, found.stored, found.deleted);
    if (found.stored != listed.stored)
        context_warn(job->context,
                     "the manifests count %" PRId64
                     " rows in %s and the files merged with it, which hold %" PRId64
                     "; all of those are kept",
                     listed.stored, group->inputs[0].location, found.stored);
    out->rows_deleted = found.deleted;
    return SINTER_OK;
}

// Timelake tells by sequence numbers which of two rows is the newer, and which rows its rollups have yet to
// see.
static OptionalInt sequence_number_of(const Workshop *shop, const Task *task) {
    OptionalInt latest = {shop->plan->contract.origin == CONTRACT_TIMELAKE && !task->group->new_spec};
    for (size_t i = 0; i < task->files.count; i++)
        latest.value = MAX(latest.value, task->files.items[i]->sequence_number);
    return latest;
}

static Swap describe_swap(const Workshop *shop, Arena *arena, const Task *task, const RewriteGroup *rewrite) {
    const SortOrder *order = task->group->order;
    int32_t order_id = order && order->curve == CURVE_NONE ? order->id : 0;
    if (shop->only_trims)
        order_id = task->files.items[0]->sort_order_id;
    DataFile *files = ARENA_NEW(arena, DataFile, rewrite->outputs.count);
    for (size_t i = 0; i < rewrite->outputs.count; i++) {
        const RewriteOutput *output = &rewrite->outputs.items[i];
        Partition partition = partition_of_output(task->group, output->partition);
        files[i] = (DataFile){.format = output->format,
                              .location = output->location,
                              .spec_id = partition.spec->id,
                              .partition = partition.values,
                              .metrics = output->metrics,
                              .sort_order_id = {order_id != 0, order_id}};
    }
    return (Swap){task->files,
                  files,
                  rewrite->outputs.count,
                  rewrite->map,
                  task->group->new_spec != NULL,
                  .sequence_number = sequence_number_of(shop, task)};
}

// A plan that takes a single wave reports each phase under its own name.
static void begin_step(Workshop *shop, int64_t wave_bytes, int64_t step_bytes) {
    if (wave_bytes < shop->progress.total_bytes)
        context_frame_progress(shop->table->context, (ProgressFrame){shop->progress, step_bytes});
    count_add(&shop->progress.done_bytes, step_bytes);
}

static MUST_USE Status write_and_verify(Wave *wave, int64_t size_bytes, Error *err) {
    Workshop *shop = wave->shop;
    RewriteJob *job = ARENA_NEW(wave->arena, RewriteJob, 1);
    *job = shop->job;
    job->name_output = name_output;
    job->user = wave;
    wave->rewrites = ARENA_NEW(wave->arena, RewriteGroup, wave->tasks.count);
    for (size_t i = 0; i < wave->tasks.count; i++)
        wave->rewrites[i] = describe_inputs(wave->arena, &wave->tasks.items[i]);
    int64_t verifying_bytes = shop->options->verify ? size_bytes / 2 : 0;
    begin_step(shop, size_bytes, size_bytes - verifying_bytes);
    TRY(workshop_absorb_stop(shop, rewrite_groups(job, wave->arena, wave->rewrites, wave->tasks.count, err),
                             err));
    begin_step(shop, size_bytes, verifying_bytes);
    return shop->options->verify ? workshop_absorb_stop(shop, verify_wave(wave, err), err) : SINTER_OK;
}

static MUST_USE Status rewrite_tasks(Wave *wave, int64_t size_bytes, WaveResult *out, Error *err) {
    Status status = write_and_verify(wave, size_bytes, err);
    context_frame_progress(wave->shop->table->context, (ProgressFrame){0});
    TRY(status);
    for (size_t i = 0; i < wave->tasks.count; i++) {
        out->unfinished_count += !wave->rewrites[i].finished;
        if (!wave->rewrites[i].finished)
            continue;
        FinishedGroup *group = ARENA_NEW(wave->arena, FinishedGroup, 1);
        group->swap = describe_swap(wave->shop, wave->arena, &wave->tasks.items[i], &wave->rewrites[i]);
        TRY(check_rows(&wave->shop->job, &wave->rewrites[i], group, err));
        VEC_PUSH(wave->arena, &out->finished, group);
    }
    return SINTER_OK;
}

Status compact_wave(Workshop *shop, Arena *arena, const FileGroup *groups, size_t count, WaveResult *out,
                    Error *err) {
    Wave wave = {shop, arena};
    Tasks merges = {0};
    Status status = compact_tasks_find(shop, arena, groups, count, true, &merges, err);
    if (status == SINTER_OK)
        status = compact_tasks_find(shop, arena, groups, count, false, &wave.tasks, err);
    if (status == SINTER_OK)
        status = leave_out_rows(shop, wave.tasks, err);
    *out = (WaveResult){.unfinished_count = status == SINTER_OK ? 0 : count};
    if (status != SINTER_OK)
        return workshop_absorb_stop(shop, status, err);
    for (size_t i = 0; i < merges.count; i++) {
        FinishedGroup *group = ARENA_NEW(arena, FinishedGroup, 1);
        group->swap = (Swap){merges.items[i].files, .merged = merges.items[i].deleted};
        VEC_PUSH(arena, &out->finished, group);
    }
    int64_t size_bytes = 0;
    for (size_t i = 0; i < count; i++)
        count_add(&size_bytes, groups[i].deletes_only ? 0 : groups[i].size_bytes);
    return wave.tasks.count ? rewrite_tasks(&wave, size_bytes, out, err) : SINTER_OK;
}
