#include "table/draft.h"

#include "base/json.h"
#include "format/name_mapping.h"
#include "table/updates.h"

#include <inttypes.h>

typedef enum {
    DATA_FILES,
    DELETE_FILES,
    RECORDS,
    SIZE_BYTES,
    POSITION_DELETES,
    EQUALITY_DELETES,
    POSITION_DELETE_FILES,
    EQUALITY_DELETE_FILES,
    VECTORS,
    MEASURE_COUNT,
} Measure;

static const struct {
    const char *added, *removed, *total; // not every measure has a total
} SUMMARY_KEYS[] = {
    [DATA_FILES] = {"added-data-files", "deleted-data-files", "total-data-files"},
    [DELETE_FILES] = {"added-delete-files", "removed-delete-files", "total-delete-files"},
    [RECORDS] = {"added-records", "deleted-records", "total-records"},
    [SIZE_BYTES] = {"added-files-size", "removed-files-size", "total-files-size"},
    [POSITION_DELETES] = {"added-position-deletes", "removed-position-deletes", "total-position-deletes"},
    [EQUALITY_DELETES] = {"added-equality-deletes", "removed-equality-deletes", "total-equality-deletes"},
    [POSITION_DELETE_FILES] = {"added-position-delete-files", "removed-position-delete-files"},
    [EQUALITY_DELETE_FILES] = {"added-equality-delete-files", "removed-equality-delete-files"},
    [VECTORS] = {"added-dvs", "removed-dvs"},
};

// What Timelake notes of a snapshot's rows, which still holds after they are rewritten.
static const char *const KEYS_OF_ROWS[] = {"timelake.last-value-index", "timelake.rollup-source-snapshot",
                                           "timelake.rollup-source-sequence"};

static int64_t measure(const Tally *tally, Measure what) {
    switch (what) {
    case DATA_FILES: return tally->of[CONTENT_DATA].files;
    case DELETE_FILES: return tally_sum(tally).files - tally->of[CONTENT_DATA].files;
    case RECORDS: return tally->of[CONTENT_DATA].records;
    case SIZE_BYTES: return tally_sum(tally).size_bytes;
    case POSITION_DELETES: return tally->of[CONTENT_POSITION_DELETES].records;
    case EQUALITY_DELETES: return tally->of[CONTENT_EQUALITY_DELETES].records;
    case POSITION_DELETE_FILES: return tally->of[CONTENT_POSITION_DELETES].files - tally->vectors;
    case EQUALITY_DELETE_FILES: return tally->of[CONTENT_EQUALITY_DELETES].files;
    default: return tally->vectors;
    }
}

void draft_list(Draft *draft, ManifestFiles manifests) {
    for (size_t i = 0; i < manifests.count; i++)
        VEC_PUSH(draft->arena, &draft->manifests, manifests.items[i]);
}

void draft_count_total(Draft *draft, Tally *before) {
    if (before) {
        tally_subtract(before, &draft->removed);
        tally_add(before, &draft->added);
    }
    draft->total = before;
}

// Negative if it cannot be known.
static int64_t total_of(const Draft *draft, const json_t *parent_summary, Measure what) {
    if (draft->total)
        return measure(draft->total, what);
    int64_t total = draft->parent ? summary_count(parent_summary, SUMMARY_KEYS[what].total) : 0;
    if (total < measure(&draft->removed, what))
        return COUNT_UNKNOWN;
    total -= measure(&draft->removed, what);
    count_add(&total, measure(&draft->added, what));
    return total;
}

static void set_count(json_t *summary, const char *key, int64_t count, int64_t least) {
    if (count >= least)
        json_object_set_new(summary, key, json_sprintf("%" PRId64, count));
}

static json_t *summary_of(const Draft *draft, const json_t *described) {
    const json_t *before = draft->parent ? snapshot_summary(draft->arena, draft->parent) : NULL;
    json_t *summary = json_pack("{ss}", "operation", draft->operation);
    for (Measure what = 0; what < MEASURE_COUNT; what++) {
        set_count(summary, SUMMARY_KEYS[what].added, measure(&draft->added, what), 1);
        set_count(summary, SUMMARY_KEYS[what].removed, measure(&draft->removed, what), 1);
    }
    set_count(summary, "changed-partition-count", (int64_t)draft->changed_partitions, 0);
    for (Measure what = 0; what < MEASURE_COUNT; what++)
        if (SUMMARY_KEYS[what].total)
            set_count(summary, SUMMARY_KEYS[what].total, total_of(draft, before, what), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(KEYS_OF_ROWS) && strcmp(draft->operation, "replace") == 0; i++)
        if (json_object_get(before, KEYS_OF_ROWS[i]))
            json_object_set(summary, KEYS_OF_ROWS[i], json_object_get(before, KEYS_OF_ROWS[i]));
    json_object_update(summary, (json_t *)described);
    if (draft->summary)
        json_object_update(summary, draft->summary);
    return summary;
}

// Time travel tells snapshots apart by time, and other writers' clocks may be ahead of ours.
static int64_t timestamp_of(const Draft *draft, int64_t now_ms) {
    int64_t after_parent_ms = draft->parent ? MIN(draft->parent->timestamp_ms, INT64_MAX - 1) + 1 : 0;
    return MAX(now_ms, MAX(draft->base->last_updated_ms, after_parent_ms));
}

static json_t *snapshot_of(const Draft *draft, const char *manifest_list, const json_t *described,
                           int64_t now_ms) {
    json_t *snapshot =
        json_pack("{so* sI so* sI so ss si}", "sequence-number",
                  draft->base->format_version > 1 ? json_integer(draft->sequence_number) : NULL,
                  "snapshot-id", (json_int_t)draft->snapshot_id, "parent-snapshot-id",
                  draft->parent ? json_integer(draft->parent->id) : NULL, "timestamp-ms",
                  (json_int_t)timestamp_of(draft, now_ms), "summary", summary_of(draft, described),
                  "manifest-list", manifest_list, "schema-id",
                  draft->schema ? (int)json_number_at(draft->schema, "schema-id") : draft->base->schema->id);
    if (draft->redefinition) {
        json_object_del(snapshot, "parent-snapshot-id");
        json_object_set_new(snapshot, "schema-id", json_integer(draft->redefined_schema_id));
    }
    if (snapshot && draft->base->format_version >= 3) {
        int64_t rows = manifest_list_assigned_rows(draft->manifests.items, draft->manifests.count);
        json_object_set_new(snapshot, "first-row-id", json_integer(draft->base->next_row_id));
        json_object_set_new(snapshot, "added-rows", json_integer(rows));
    }
    return snapshot;
}

// The branch keeps its retention settings.
static json_t *branch_update(const Draft *draft) {
    json_t *update = json_pack("{ss ss ss sI}", "action", "set-snapshot-ref", "ref-name", draft->branch,
                               "type", "branch", "snapshot-id", (json_int_t)draft->snapshot_id);
    json_object_update_missing(update,
                               json_object_get(json_object_get(draft->base->tree, "refs"), draft->branch));
    return update;
}

static void set_property(json_t *updates, const char *key, const char *value) {
    if (key && value)
        json_array_append_new(updates,
                              json_pack("{ss s{ss}}", "action", "set-properties", "updates", key, value));
}

static MUST_USE Status change_schema(const Draft *draft, json_t *requirements, json_t *updates, Error *err) {
    Schema next;
    const char *mapping;
    TRY(schema_from_json(draft->arena, draft->schema, &next, err));
    TRY(name_mapping_after(draft->base, draft->arena, &next, &mapping, err));
    set_property(updates, NAME_MAPPING_PROPERTY, mapping);
    require_same_schema(draft->base, requirements);
    json_array_insert_new(updates, 0, json_pack("{ss sO}", "action", "add-schema", "schema", draft->schema));
    json_array_insert_new(updates, 1, json_pack("{ss si}", "action", "set-current-schema", "schema-id", -1));
    return SINTER_OK;
}

// REST has no requirement that a snapshot or a spec still exists, and others can remove one without moving a
// ref. But an update that names a missing one is refused, so each is named by one that the next takes back.
// Java's servers refuse only the snapshot.
static void insist_on_needs(const Draft *draft, json_t *updates) {
    if (draft->needed_snapshot) {
        const char *name = arena_printf(draft->arena, "sinter-needed-by-%" PRId64, draft->snapshot_id);
        json_array_append_new(updates, json_pack("{ss ss ss sI}", "action", "set-snapshot-ref", "ref-name",
                                                 name, "type", "tag", "snapshot-id",
                                                 (json_int_t)draft->needed_snapshot->id));
        json_array_append_new(updates,
                              json_pack("{ss ss}", "action", "remove-snapshot-ref", "ref-name", name));
    }
    if (draft->needed_spec && draft->needed_spec != draft->base->spec) {
        json_array_append_new(
            updates, json_pack("{ss si}", "action", "set-default-spec", "spec-id", draft->needed_spec->id));
        json_array_append_new(
            updates, json_pack("{ss si}", "action", "set-default-spec", "spec-id", draft->base->spec->id));
    }
}

Status draft_to_commit(const Draft *draft, const char *manifest_list, const json_t *described, int64_t now_ms,
                       Commit *out, Error *err) {
    json_t *requirements = json_pack("[{ss ss so?}]", "type", "assert-ref-snapshot-id", "ref", draft->branch,
                                     "snapshot-id", draft->parent ? json_integer(draft->parent->id) : NULL);
    if (draft->base->uuid)
        json_array_insert_new(requirements, 0,
                              json_pack("{ss ss}", "type", "assert-table-uuid", "uuid", draft->base->uuid));
    json_t *updates = json_pack("[{ss so} o]", "action", "add-snapshot", "snapshot",
                                snapshot_of(draft, manifest_list, described, now_ms), branch_update(draft));
    *out = (Commit){json_in_arena(draft->arena, requirements), json_in_arena(draft->arena, updates)};
    if (!requirements || !updates)
        return FAIL(err, SINTER_INVALID, "the new snapshot cannot be written as JSON");
    if (draft->schema)
        TRY(change_schema(draft, requirements, updates, err));
    set_property(updates, draft->property.key, draft->property.value);
    if (draft->redefinition) {
        json_array_extend(requirements, (json_t *)draft->redefinition->requirements);
        for (size_t i = 0; i < json_array_size(draft->redefinition->updates); i++)
            json_array_insert(updates, i, json_array_get(draft->redefinition->updates, i));
    }
    insist_on_needs(draft, updates);
    if (draft->tag)
        json_array_append_new(updates, json_pack("{ss ss ss sI sI}", "action", "set-snapshot-ref", "ref-name",
                                                 draft->tag, "type", "tag", "snapshot-id",
                                                 (json_int_t)draft->tagged_id, "max-ref-age-ms",
                                                 (json_int_t)INT64_MAX));
    return SINTER_OK;
}
