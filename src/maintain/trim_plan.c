#include "maintain/trim_plan.h"

#include "base/json.h"
#include "table/bounds.h"
#include "table/delete_audit.h"
#include "table/latest/index.h"

enum { DAY_MS = 86400 * 1000, SLACK_SHARE = 10, BYTES_PER_FILE = 256 };

static int64_t floor_divide(int64_t number, int64_t by) {
    return number / by - (number % by < 0);
}

static int64_t units_per_ms(const Type *type) {
    return type->kind >= TYPE_TIMESTAMP_NS ? 1000 * 1000 : 1000;
}

// A date stands for its whole day, and so is kept until the day's end is too old.
static int64_t time_of_ms(const Type *type, int64_t ms) {
    if (type->kind == TYPE_DATE)
        return MAX(floor_divide(ms, DAY_MS), INT32_MIN);
    int64_t time;
    return __builtin_mul_overflow(ms, units_per_ms(type), &time) ? INT64_MIN : time;
}

static int64_t ms_of_time(const Type *type, int64_t time) {
    return type->kind == TYPE_DATE ? time * DAY_MS : floor_divide(time, units_per_ms(type));
}

typedef enum { AGE_UNKNOWN, AGE_OLD, AGE_YOUNG } Age;

static Age age_of_partition(const TrimPlan *plan, const Partition *partition) {
    const Field *time = plan->contract.time;
    Age age = AGE_UNKNOWN;
    for (size_t i = 0; i < partition->spec->field_count; i++) {
        const PartitionField *field = &partition->spec->fields[i];
        TransformKind kind = field->transform.kind;
        bool follows_time = kind == TRANSFORM_IDENTITY || transform_is_of_time(&field->transform);
        if (field->source_id != time->id || !follows_time || field->type.kind == TYPE_UNKNOWN ||
            !transform_accepts(&field->transform, &time->type))
            continue;
        Value edge = transform_apply(&field->transform, &time->type, &(Value){.integer = plan->cutoff});
        const Value *own = &partition->values[i];
        if (own->is_null || own->integer >= edge.integer + (kind != TRANSFORM_IDENTITY))
            return AGE_YOUNG;
        age = own->integer < edge.integer ? AGE_OLD : age;
    }
    return age;
}

// Further back, a count of hours no longer fits its type.
static bool is_in_reach(const TrimPlan *plan) {
    return plan->cutoff_ms > -9000LL * 365 * DAY_MS && plan->cutoff != INT64_MIN;
}

bool trim_plan_drops_partition(const TrimPlan *plan, const Partition *partition) {
    return is_in_reach(plan) && age_of_partition(plan, partition) == AGE_OLD;
}

static bool has_run_since(const TrimPlan *plan, Arena *scratch, int64_t since_ms) {
    const Metadata *metadata = plan->live->metadata;
    const Snapshot *at = plan->live->snapshot;
    for (size_t i = 0; at && at->timestamp_ms >= since_ms && i < metadata->snapshots.count; i++) {
        if (snapshot_mentions(at, SUMMARY_RETENTION_CUTOFF) &&
            json_text_at(snapshot_summary(scratch, at), SUMMARY_RETENTION_CUTOFF))
            return true;
        at = metadata_snapshot(metadata, at->parent_id);
    }
    return false;
}

typedef struct {
    TrimPlan *plan;
    Arena *arena;
    int64_t overdue;    // a file is rewritten for a row before this
    int64_t left_bytes; // that may still be rewritten
} Sorting;

static void place_boundary_file(Sorting *sorting, const LiveFile *file, const ColumnBounds *times) {
    TrimPlan *plan = sorting->plan;
    bool is_due =
        times->lower.is_null ? sorting->overdue == plan->cutoff : times->lower.integer < sorting->overdue;
    if (file->encrypted || delete_index_obstacle(plan->deletes, file).reason) {
        VEC_PUSH(sorting->arena, &plan->skipped, file);
    } else if (!is_due || file->size_bytes > sorting->left_bytes) {
        VEC_PUSH(sorting->arena, &plan->waiting, file);
        plan->is_capped |= is_due;
    } else {
        VEC_PUSH(sorting->arena, &plan->boundary, file);
        plan->unsure_count += times->lower.is_null;
        sorting->left_bytes -= MAX(file->size_bytes, 0);
    }
}

static void place_file(Sorting *sorting, const LiveFile *file, const ColumnBounds *times) {
    TrimPlan *plan = sorting->plan;
    if (times->has_only_nulls)
        return;
    plan->earliest_ms =
        MIN(plan->earliest_ms,
            times->lower.is_null ? INT64_MIN : ms_of_time(&plan->contract.time->type, times->lower.integer));
    Age age = is_in_reach(plan) ? age_of_partition(plan, file->partition) : AGE_YOUNG;
    // Where the bounds and the partition disagree, the rows have the last word.
    bool has_young = !times->upper.is_null && times->upper.integer >= plan->cutoff;
    bool is_all_old =
        age == AGE_OLD ? !has_young : !times->upper.is_null && !has_young && times->has_no_nulls;
    if (age == AGE_YOUNG || (plan->contract.origin == CONTRACT_TIMELAKE && (age != AGE_OLD || !is_all_old)) ||
        (!times->lower.is_null && times->lower.integer >= plan->cutoff))
        return;
    Error ignored;
    if (partition_spec_check_writable(file->partition->spec, &ignored) != SINTER_OK)
        VEC_PUSH(sorting->arena, &plan->skipped, file);
    else if (is_all_old)
        VEC_PUSH(sorting->arena, &plan->whole, file);
    else
        place_boundary_file(sorting, file, times);
}

Status trim_plan(Table *table, Arena *arena, const TrimOptions *options, TrimPlan *out, Error *err) {
    *out = (TrimPlan){.earliest_ms = INT64_MAX};
    TRY(contract_read(table->metadata, arena, &out->contract, err));
    const Field *time = out->contract.time;
    int64_t retention_ms = out->contract.retention_ms;
    if (!time || retention_ms <= 0)
        return FAIL(err, SINTER_UNSUPPORTED,
                    "it keeps its rows for ever. To change that: sinter upgrade %s%s --retention 90d",
                    table->label, time ? "" : " --time COLUMN");
    TRY(metadata_check_writable(table->metadata, err));
    out->cutoff_ms = MAX(options->now_ms, 0) - retention_ms;
    out->cutoff = time_of_ms(&time->type, out->cutoff_ms);
    const Snapshot *head;
    const FileBounds *bounds;
    TRY(metadata_head(table->metadata, NULL, &head, err));
    TRY(table_live_files(table, head, NULL, &out->live, err));
    live_files_defer(arena, out->live);
    TRY(audit_sequence_numbers(out->live, err));
    TRY(file_bounds_load(table, out->live, &time, 1, &bounds, err));
    out->deletes = delete_index_new(arena, out->live->deletes);

    g_autoptr(Arena) scratch = arena_new();
    Sorting sorting = {out, arena, out->cutoff, options->max_bytes ?: INT64_MAX};
    int64_t slack_ms = MIN(options->slack_ms, retention_ms / SLACK_SHARE);
    if (slack_ms && is_in_reach(out) && has_run_since(out, scratch, options->now_ms - slack_ms))
        sorting.overdue = time_of_ms(&time->type, out->cutoff_ms - slack_ms);
    for (size_t i = 0; i < out->live->data.count; i++)
        place_file(&sorting, out->live->data.items[i], file_bounds_of(bounds, out->live->data.items[i]));
    return live_files_reserve(out->live, (out->whole.count + out->boundary.count) * BYTES_PER_FILE, err);
}
