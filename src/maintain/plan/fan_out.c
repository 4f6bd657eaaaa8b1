// Rows are taken to fill every bucket, and every period or range of numbers within their bounds. Of other
// values, only those that are some file's bounds are known, so that count may be too low.
#include "maintain/plan/fan_out.h"

#include "maintain/compact_wave.h"
#include "table/bounds.h"

// Files that differ in such a field share no group.
static bool is_told_by(const PartitionSpec *spec, const PartitionField *wanted) {
    for (const PartitionField *field = spec->fields; field < spec->fields + spec->field_count; field++)
        if (field->source_id == wanted->source_id && (field->transform.kind == TRANSFORM_IDENTITY ||
                                                      transform_equal(&field->transform, &wanted->transform)))
            return true;
    return false;
}

static int64_t count_buckets(const FileGroup *group, const PartitionField *field) {
    for (size_t i = 0; i < group->files.count; i++)
        if (!is_told_by(group->files.items[i]->partition->spec, field))
            return field->transform.parameter;
    return 1;
}

// How far apart neighbouring values of the field are, or 0 if the values in use may be few and far between.
static int64_t step_of(const PartitionField *field) {
    if (field->transform.kind == TRANSFORM_TRUNCATE)
        return value_member(&field->type) == VALUE_INTEGER ? field->transform.parameter : 0;
    return field->type.kind == TYPE_DATE || transform_is_of_time(&field->transform);
}

static int64_t count_values(const FileGroup *group, const PartitionField *field, const FileBounds *bounds,
                            size_t column) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    bool has_null = false;
    int64_t step = step_of(field);
    for (size_t i = 0; i < group->files.count; i++) {
        const ColumnBounds *own = &file_bounds_of(bounds, group->files.items[i])[column];
        has_null |= own->has_only_nulls;
        if (own->lower.is_null || own->upper.is_null)
            continue;
        has_null |= !own->has_no_nulls;
        Value lower = transform_apply(&field->transform, &field->source_type, &own->lower);
        Value upper = transform_apply(&field->transform, &field->source_type, &own->upper);
        g_hash_table_add(seen, GSIZE_TO_POINTER(value_hash(&field->type, &lower, 0)));
        g_hash_table_add(seen, GSIZE_TO_POINTER(value_hash(&field->type, &upper, 0)));
        if (step) {
            least = MIN(least, lower.integer);
            greatest = MAX(greatest, upper.integer);
        }
    }
    __int128 count = least <= greatest ? ((__int128)greatest - least) / step + 1 : g_hash_table_size(seen);
    return (int64_t)MIN(count + has_null, INT64_MAX);
}

static bool goes_by_bounds(const PartitionField *field) {
    return field->transform.kind != TRANSFORM_BUCKET && field->transform.kind != TRANSFORM_VOID;
}

static int64_t count_partitions(const FileGroup *group, const FileBounds *bounds) {
    const PartitionSpec *spec = group->new_spec;
    int64_t count = 1;
    for (size_t i = 0, column = 0; i < spec->field_count; i++) {
        const PartitionField *field = &spec->fields[i];
        int64_t values = field->transform.kind == TRANSFORM_BUCKET ? count_buckets(group, field)
                         : goes_by_bounds(field) && bounds ? count_values(group, field, bounds, column++)
                                                           : 1;
        count = (int64_t)MIN((__int128)count * MAX(values, 1), MAX(group->record_count, 1));
    }
    return count;
}

// `*out` is NULL if they do not fit in memory, which is no reason to refuse an estimate.
static MUST_USE Status load_bounds(Table *table, LiveFiles *live, const FileBounds **out, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const Metadata *metadata = live->metadata;
    VEC(const Field *) columns = {0};
    for (size_t i = 0; i < metadata->spec->field_count; i++)
        if (goes_by_bounds(&metadata->spec->fields[i]))
            VEC_PUSH(scratch, &columns,
                     schema_find_id(metadata->schema, metadata->spec->fields[i].source_id)->field);
    Status status =
        columns.count ? file_bounds_load(table, live, columns.items, columns.count, out, err) : SINTER_OK;
    if (status == SINTER_NO_MEMORY)
        *out = NULL;
    return status == SINTER_NO_MEMORY ? SINTER_OK : status;
}

Status plan_estimate_outputs(Table *table, const CompactPlan *plan, int64_t *out, Error *err) {
    const FileBounds *bounds = NULL;
    bool moves_rows = false;
    for (size_t i = 0; i < plan->groups.count; i++)
        moves_rows |= plan->groups.items[i].new_spec != NULL;
    if (moves_rows)
        TRY(load_bounds(table, plan->live, &bounds, err));
    *out = 0;
    for (const FileGroup *group = plan->groups.items; group < plan->groups.items + plan->groups.count;
         group++) {
        int64_t by_size = expected_outputs(group, plan->target_size_bytes);
        count_add(out, group->new_spec ? MAX(by_size, count_partitions(group, bounds)) : by_size);
    }
    return SINTER_OK;
}
