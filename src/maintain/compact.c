// Carries out a plan. Groups are rewritten in waves, and each wave's metrics go into manifests before the
// next starts, so memory does not grow with the number of files written.
#include "maintain/compact.h"

#include "table/commit_order.h"
#include "table/digest.h"
#include "table/replace.h"
#include "table/rewrite.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    // After a cancellation, how long verifying and then committing the finished groups may each take.
    GRACE_MS = 10 * 1000,
    WAVE_SHARE_OF_MEMORY = 16,
    BYTES_PER_OUTPUT = 1024,
    BYTES_PER_OUTPUT_COLUMN = 160,
};

typedef VEC(const char *) Locations;

typedef struct {
    Table *table;
    const CompactOptions *options;
    CompactResult *result;
    RewriteJob job;
    Transaction *transaction;
    Replacement *replacement;
    CommitOrder *order;
    Error stop_reason; // set if `stopped`
    bool stopped;
    // The current wave.
    Arena *arena;
    const FileGroup *groups;
    RewriteGroup *rewrites;
    Locations *named; // for each group
    size_t count;
} Run;

static MUST_USE Status prepare_job(const Table *table, Arena *arena, const CompactPlan *plan, RewriteJob *job,
                                   Error *err) {
    const Metadata *metadata = plan->live->metadata;
    WriteOptions *options = ARENA_NEW(arena, WriteOptions, 1);
    *job = (RewriteJob){.context = table->context,
                        .store = table->store,
                        .options = options,
                        .target_size_bytes = plan->target_size_bytes};
    TRY(layout_build(arena, metadata->schema, &job->layout, err));
    TRY(metadata_name_mapping(metadata, arena, &job->mapping, err));
    TRY(write_options_parse(arena, job->layout, metadata->properties, options, err));
    json_auto_t *schema = schema_to_json(metadata->schema);
    char *text = arena_defer(arena, json_dumps(schema, JSON_COMPACT), free);
    options->schema_json = text ? str_of(text) : (Str){0};
    return SINTER_OK;
}

static int64_t expected_outputs(const FileGroup *group, int64_t target_size_bytes) {
    return MAX(group->size_bytes - 1, 0) / target_size_bytes + 1;
}

static const char *name_output(void *user, size_t index, G_GNUC_UNUSED const Value *partition) {
    Run *run = user;
    const FileGroup *group = &run->groups[index];
    CommitPosition position = commit_order_position(run->order, group->files.items[group->files.count - 1]);
    const char *location =
        transaction_name_prefixed_file(run->transaction, group->partition->spec, group->partition->values,
                                       commit_position_prefix(run->arena, position));
    VEC_PUSH(run->arena, &run->named[index], location);
    return location;
}

static RewriteGroup describe_inputs(Arena *arena, const FileGroup *group) {
    ConstantColumns *constants = ARENA_NEW(arena, ConstantColumns, 1);
    partition_constants(arena, group->partition->spec, group->partition->values, constants);
    SourceFile *inputs = ARENA_NEW(arena, SourceFile, group->files.count);
    for (size_t i = 0; i < group->files.count; i++) {
        const LiveFile *file = group->files.items[i];
        inputs[i] = (SourceFile){file->location, file->size_bytes, file->record_count, constants};
    }
    return (RewriteGroup){.inputs = inputs, .input_count = group->files.count};
}

// Turns a cancellation into a short time in which to save what is finished.
static MUST_USE Status absorb_stop(Run *run, Status status, const Error *err) {
    if (status != SINTER_CANCELLED)
        return status;
    if (!run->stopped)
        run->stop_reason = *err;
    run->stopped = true;
    context_start(run->table->context, GRACE_MS);
    return SINTER_OK;
}

static MUST_USE Status verify_group(const DigestJob *job, const RewriteGroup *group, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    SourceFile *outputs = ARENA_NEW(scratch, SourceFile, group->outputs.count);
    for (size_t i = 0; i < group->outputs.count; i++) {
        const RewriteOutput *output = &group->outputs.items[i];
        outputs[i] =
            (SourceFile){output->location, output->metrics.file_size_bytes, output->metrics.record_count};
    }
    Digest before, after;
    TRY(digest_files(job, group->inputs, group->input_count, &before, err));
    TRY(digest_files(job, outputs, group->outputs.count, &after, err));
    if (!digest_equal(before, after))
        return FAIL(err, SINTER_MISMATCH,
                    "the %" PRId64 " rows written to %s are not the %" PRId64 " rows read from its inputs",
                    after.row_count, group->outputs.count ? outputs[0].location : "no file",
                    before.row_count);
    return SINTER_OK;
}

// A group that is not reached no longer counts as finished.
static MUST_USE Status verify_wave(Run *run, Error *err) {
    Progress progress = {"verifying"};
    for (size_t i = 0; i < run->count; i++) {
        const RewriteGroup *group = &run->rewrites[i];
        count_add(&progress.total_bytes, group->finished ? run->groups[i].size_bytes : 0);
        for (size_t j = 0; group->finished && j < group->outputs.count; j++)
            count_add(&progress.total_bytes, group->outputs.items[j].metrics.file_size_bytes);
    }
    DigestJob job = {run->job.context, run->job.store, run->job.layout, run->job.mapping, &progress};
    Status status = SINTER_OK;
    for (size_t i = 0; i < run->count; i++) {
        if (run->rewrites[i].finished && status == SINTER_OK)
            status = verify_group(&job, &run->rewrites[i], err);
        run->rewrites[i].finished &= status == SINTER_OK;
    }
    TRY(status, "verifying");
    return SINTER_OK;
}

static void count_group(CompactResult *result, const FileGroup *group) {
    result->groups++;
    result->files_in += (int64_t)group->files.count;
    count_add(&result->bytes_in, group->size_bytes);
}

static MUST_USE Status keep_group(Run *run, const FileGroup *group, const RewriteGroup *rewrite, Error *err) {
    DataFile *files = ARENA_NEW(run->arena, DataFile, rewrite->outputs.count);
    for (size_t i = 0; i < rewrite->outputs.count; i++) {
        files[i] = (DataFile){.location = rewrite->outputs.items[i].location,
                              .spec_id = group->partition->spec->id,
                              .partition = group->partition->values,
                              .metrics = rewrite->outputs.items[i].metrics};
        run->result->bytes_out += files[i].metrics.file_size_bytes;
    }
    if (rewrite->row_count != group->record_count)
        context_warn(run->table->context,
                     "the manifests count %" PRId64
                     " rows in %s and the files merged with it, which hold %" PRId64
                     "; all of those are kept",
                     group->record_count, group->files.items[0]->location, rewrite->row_count);
    count_group(run->result, group);
    run->result->files_out += (int64_t)rewrite->outputs.count;
    run->result->rows += rewrite->row_count;
    return replacement_add(run->replacement, group->files, files, rewrite->outputs.count, err);
}

static MUST_USE Status run_wave(Run *run, const FileGroup *groups, size_t count, Error *err) {
    g_autoptr(Arena) arena = arena_new();
    run->arena = arena;
    run->groups = groups;
    run->count = count;
    run->rewrites = ARENA_NEW(arena, RewriteGroup, count);
    run->named = ARENA_NEW(arena, Locations, count);
    for (size_t i = 0; i < count; i++)
        run->rewrites[i] = describe_inputs(arena, &groups[i]);
    TRY(absorb_stop(run, rewrite_groups(&run->job, arena, run->rewrites, count, err), err));
    if (run->options->verify)
        TRY(absorb_stop(run, verify_wave(run, err), err));
    for (size_t i = 0; i < count; i++) {
        if (run->rewrites[i].finished)
            TRY(keep_group(run, &groups[i], &run->rewrites[i], err));
        else
            transaction_discard(run->transaction, run->named[i].items, run->named[i].count);
    }
    return SINTER_OK;
}

static MUST_USE Status run_waves(Run *run, Error *err) {
    const CompactPlan *plan = &run->result->plan;
    size_t output_bytes = BYTES_PER_OUTPUT + run->job.layout->leaf_count * BYTES_PER_OUTPUT_COLUMN;
    int64_t most_outputs =
        (int64_t)(budget_limit_bytes(run->table->context->budget) / WAVE_SHARE_OF_MEMORY / output_bytes);
    for (size_t next = 0; next < plan->groups.count && !run->stopped;) {
        size_t first = next;
        for (int64_t outputs = 0; next < plan->groups.count && outputs <= most_outputs; next++)
            count_add(&outputs, expected_outputs(&plan->groups.items[next], plan->target_size_bytes));
        TRY(run_wave(run, plan->groups.items + first, next - first, err));
    }
    return SINTER_OK;
}

static MUST_USE Status write_and_commit(Run *run, Error *err) {
    TRY(run_waves(run, err));
    if (run->result->groups == 0)
        return FAIL(err, SINTER_CANCELLED, "%s before any group of files was finished",
                    run->stop_reason.message);
    if (run->stopped)
        context_start(run->table->context, GRACE_MS);
    Status status = replacement_commit(run->replacement, err);
    if (status == SINTER_CANCELLED && !run->stopped) {
        TRY(absorb_stop(run, status, err));
        status = replacement_commit(run->replacement, err);
    }
    return status;
}

static MUST_USE Status carry_out(Run *run, Arena *result_arena, Error *err) {
    CompactResult *result = run->result;
    g_autoptr(Transaction) transaction = NULL;
    TRY(transaction_begin(run->table, run->options->branch, &transaction, err));
    g_autoptr(Arena) arena = arena_new();
    transaction_describe(transaction, SUMMARY_TARGET_SIZE,
                         arena_printf(arena, "%" PRId64, result->plan.target_size_bytes));
    run->transaction = transaction;
    run->replacement = replacement_new(arena, transaction, result->plan.live);
    run->order = commit_order_new(arena, result->plan.live);
    run->job.name_output = name_output;
    run->job.user = run;
    int64_t snapshot_id = transaction_snapshot_id(transaction);
    Status status = write_and_commit(run, err);
    if (run->stopped)
        context_cancel(run->table->context); // whatever the caller meant to do next is cancelled too
    if (status != SINTER_OK && status != SINTER_COMMIT_UNKNOWN)
        error_append(err, ". Nothing was committed%s",
                     status == SINTER_CONFLICT ? "; running again is safe" : "");
    TRY(status);
    result->snapshot_id = snapshot_id;
    result->run_id = arena_strdup(result_arena, transaction_run_id(transaction));
    result->stopped_early = result->groups < (int64_t)result->plan.groups.count;
    return SINTER_OK;
}

static void estimate(CompactResult *result) {
    for (size_t i = 0; i < result->plan.groups.count; i++) {
        const FileGroup *group = &result->plan.groups.items[i];
        count_group(result, group);
        count_add(&result->files_out, expected_outputs(group, result->plan.target_size_bytes));
        count_add(&result->rows, group->record_count);
    }
    result->bytes_out = result->bytes_in;
}

static void count_before_and_after(CompactResult *result) {
    FileList files = result->plan.live->data;
    result->files_before = (int64_t)files.count;
    for (size_t i = 0; i < files.count; i++)
        count_add(&result->bytes_before, files.items[i]->size_bytes);
    result->files_after = result->files_before - result->files_in;
    result->bytes_after = result->bytes_before - result->bytes_in;
    count_add(&result->files_after, result->files_out);
    count_add(&result->bytes_after, result->bytes_out);
}

static MUST_USE Status compact(Run *run, Arena *arena, Error *err) {
    Table *table = run->table;
    CompactResult *result = run->result;
    if (!run->options->dry_run)
        TRY(table_check_writable(table, err));
    TRY(compact_plan(table, arena, run->options, &result->plan, err));
    if (run->options->dry_run && table->read_only)
        context_warn(table->context, "a real run would be refused, as %s is read only: %s", table->label,
                     table->read_only);
    if (result->plan.groups.count)
        TRY(prepare_job(table, arena, &result->plan, &run->job, err));
    if (run->options->dry_run)
        estimate(result);
    else if (result->plan.groups.count)
        TRY(carry_out(run, arena, err));
    count_before_and_after(result);
    return SINTER_OK;
}

Status compact_table(Table *table, Arena *arena, const CompactOptions *options, CompactResult *out,
                     Error *err) {
    *out = (CompactResult){.snapshot_id = NO_SNAPSHOT};
    Run run = {.table = table, .options = options, .result = out};
    TRY(compact(&run, arena, err), "compacting %s", table->label);
    return SINTER_OK;
}
