// Each step looks at the table to see what is left to do, so running again finishes an interrupted upgrade.
#include "api/amendments.h"
#include "api/errand.h"
#include "api/operation.h"
#include "api/result.h"
#include "base/display.h"
#include "maintain/compact.h"
#include "maintain/duplicates.h"
#include "schedule/policy_options.h"
#include "table/amend.h"
#include "table/conflicts.h"
#include "table/holds.h"
#include "table/in_arena.h"
#include "table/latest/index.h"

// A compaction may leave files that another would merge.
enum { MOST_COMPACTIONS = 8 };

static const Parameter PARAMETERS[] = {
    TABLE_PARAMETER,
    DESIGN_PARAMETERS,
    {"keep_snapshots", PARAMETER_DURATION, "DURATION",
     "Let no snapshot expire for this long; 0 lifts the hold", "7d"},
    {"format_version", PARAMETER_INTEGER, "N", "Raise Iceberg's version to this. It cannot be undone",
     .minimum = 1, .maximum = 3},
    {"no_compact", PARAMETER_FLAG, NULL, "Leave moving the files into the layout to later maintenance"},
    DRY_RUN_PARAMETER,
    {0},
};

static const ResultField STEP[] = {
    {"step", RESULT_TEXT, "step", "hold, format_version, layout, contract, dedup, compact or index"},
    {"detail", RESULT_TEXT, "what", "For people"},
    {"snapshot_id", RESULT_SNAPSHOT_ID, "snapshot", "The last that it committed; or null"},
    {0},
};

static const ResultField RESULT[] = {
    {"table", RESULT_TEXT, NULL, "The table"},
    {"dry_run", RESULT_FLAG, NULL, "Whether nothing was changed"},
    {"steps", RESULT_LIST, NULL, "What was done, in order; none if the table was up to date", STEP},
    {"snapshot_before", RESULT_SNAPSHOT_ID, NULL, "Rolling back to it restores the rows and files; or null"},
    {"snapshot_id", RESULT_SNAPSHOT_ID, NULL, "The current snapshot afterwards; or null"},
    {"keep_snapshots_until", RESULT_TEXT, NULL, "No snapshot expires before this, in ISO 8601; or null"},
    {"format_version_before", RESULT_INTEGER, NULL, "Iceberg's"},
    {"format_version", RESULT_INTEGER, NULL, "The same afterwards"},
    {"rows_removed", RESULT_COUNT, NULL, "Duplicates"},
    {"files_in", RESULT_COUNT, NULL, "Data files that were compacted"},
    {"files_out", RESULT_COUNT, NULL, "Those that took their place"},
    {"bytes_in", RESULT_BYTES, NULL, "The size of the former"},
    {"files_skipped", RESULT_COUNT, NULL, "Files that cannot be rewritten; `compact --dry-run` says why"},
    {"stopped_early", RESULT_FLAG, NULL, "Whether a cap or a stop left work for another run"},
    RUN_FIELDS,
    {0},
};

typedef struct {
    int64_t rows_removed, files_in, files_out, bytes_in, files_skipped;
    bool stopped_early;
} Counts;

typedef struct {
    const Errand *errand;
    Table *table;    // in a preview, a copy whose metadata is changed in memory
    bool is_preview; // nothing is written
    bool is_quick;   // a preview that reads no data file
    bool is_held;
    int64_t snapshot_before; // the head when the hold was taken, or else at the start
    Amendment amendment;
    json_t *steps;
    Counts counts;
    // Of the step in hand.
    const char *detail; // NULL if there was nothing to do
    int64_t snapshot_id;
} Upgrade;

// ---- Steps

static MUST_USE Status amend_in_memory(Upgrade *self, AmendmentBuilder build, Error *err) {
    Table *table = self->table;
    json_auto_t *requirements = json_array(), *updates = json_array();
    TRY(build(&self->amendment, table->metadata, requirements, updates, err));
    if (!json_array_size(updates))
        return SINTER_OK;
    TRY(metadata_apply(table->metadata, &(Commit){requirements, updates},
                       &(ApplyOptions){table->context->budget, context_now_ms(table->context)},
                       &table->metadata, err));
    metadata_in_arena(self->errand->arena, table->metadata);
    return SINTER_OK;
}

static MUST_USE Status amend(Upgrade *self, AmendmentBuilder build, Error *err) {
    self->amendment.detail = NULL;
    TRY(self->is_preview ? amend_in_memory(self, build, err)
                         : table_amend(self->table, build, &self->amendment, err));
    self->detail = self->amendment.detail;
    return SINTER_OK;
}

static Status hold(Upgrade *self, Error *err) {
    self->is_held = true;
    const Snapshot *head;
    TRY(amend(self, amend_hold, err));
    TRY(metadata_head(self->table->metadata, NULL, &head, err));
    self->snapshot_before = head ? head->id : NO_SNAPSHOT;
    return SINTER_OK;
}

static Status raise_format_version(Upgrade *self, Error *err) {
    return amend(self, amend_format_version, err);
}

static Status change_layout(Upgrade *self, Error *err) {
    return amend(self, amend_layout, err);
}

static Status stamp_contract(Upgrade *self, Error *err) {
    return amend(self, amend_contract, err);
}

static Status remove_duplicates(Upgrade *self, Error *err) {
    Arena *arena = self->errand->arena;
    DuplicatesResult result = {.snapshot_id = NO_SNAPSHOT};
    if (!self->is_quick)
        TRY(duplicates_remove(self->table, self->is_preview, &result, err));
    self->counts.rows_removed = result.rows;
    self->snapshot_id = result.snapshot_id;
    if (result.rows)
        self->detail =
            arena_printf(arena, "%s out of %s", display_counted(arena, result.rows, "replaced row"),
                         display_counted(arena, result.files, "file"));
    return SINTER_OK;
}

static int64_t count_unwritable(const CompactPlan *plan) {
    int64_t count = 0;
    for (size_t i = 0; i < plan->skipped.count; i++)
        count += plan->skipped.items[i].reason <= SKIP_LISTED_TWICE;
    return count;
}

static Status compact(Upgrade *self, Error *err) {
    const Errand *errand = self->errand;
    Counts *counts = &self->counts;
    CompactOptions options = policy_compact_options(&errand->policy, false);
    options.verify = policy_number(&errand->policy, UPKEEP_COMPACT, "verify");
    options.max_bytes = errand->lake->rewrite_allowance_bytes;
    options.dry_run = self->is_preview;
    int rounds = self->is_preview || options.max_bytes ? 1 : MOST_COMPACTIONS;
    if (arguments_get(errand->arguments, "no_compact")->number)
        return SINTER_OK;
    for (; rounds > 0 && !counts->stopped_early; rounds--) {
        g_autoptr(Arena) scratch = arena_new();
        CompactResult result;
        g_autoptr(Metadata) before = metadata_ref(self->table->metadata);
        Status status = compact_table(self->table, scratch, &options, &result, err);
        // A deduplicating append may have rewritten a file of every group.
        if (status == SINTER_CONFLICT && rounds > 1 &&
            rule_same_table(before, self->table->metadata, err) == SINTER_OK)
            continue;
        TRY(status);
        counts->files_skipped = count_unwritable(&result.plan);
        counts->stopped_early = result.stopped_early || result.plan.is_capped;
        if (!result.files_in && !result.delete_files_in)
            break;
        counts->files_in += result.files_in;
        counts->files_out += result.files_out;
        counts->bytes_in += result.bytes_in;
        self->snapshot_id = result.snapshot_id;
        self->detail = counts->files_in ? arena_printf(errand->arena, "%s into %s%s",
                                                       display_counted(scratch, counts->files_in, "file"),
                                                       self->is_preview ? "about " : "",
                                                       display_count(scratch, counts->files_out))
                                        : "delete files";
    }
    return SINTER_OK;
}

static Status build_index(Upgrade *self, Error *err) {
    Table *table = self->table;
    Arena *arena = self->errand->arena;
    const Snapshot *head;
    Contract contract;
    TRY(metadata_head(table->metadata, NULL, &head, err));
    TRY(contract_read(table->metadata, arena, &contract, err));
    if (!head || !contract.time || self->is_quick)
        return SINTER_OK;
    bool will_move = self->is_preview && (self->counts.rows_removed || self->counts.files_in);
    if (!will_move && last_values_location(table, arena, head))
        return SINTER_OK;
    if (!self->is_preview)
        TRY(last_values_update(table, head, err));
    self->detail = "the newest row of each series";
    return SINTER_OK;
}

typedef struct {
    const char *name;
    Status (*take)(Upgrade *self, Error *err);
    bool commits;
} Step;

static const Step HOLD = {"hold", hold};

// The layout comes before the contract, since a new series key is what asks for a new order. Duplicates go
// before files are merged, while the order of commits still tells which row is the newer.
static const Step STEPS[] = {
    {"format_version", raise_format_version, true},
    {"layout", change_layout, true},
    {"contract", stamp_contract, true},
    {"dedup", remove_duplicates, true},
    {"compact", compact, true},
    {"index", build_index},
};

// ---- Taking them

static MUST_USE Status take(Upgrade *self, const Step *step, Error *err) {
    self->detail = NULL;
    self->snapshot_id = NO_SNAPSHOT;
    TRY(step->take(self, err));
    if (self->detail)
        json_array_append_new(self->steps, OBJECT_OF({"step", json_string(step->name)},
                                                     {"detail", json_of_text(self->detail)},
                                                     {"snapshot_id", result_snapshot_id(self->snapshot_id)}));
    return SINTER_OK;
}

static Upgrade preview_of(const Upgrade *self) {
    Arena *arena = self->errand->arena;
    Upgrade preview = *self;
    preview.table = ARENA_NEW(arena, Table, 1);
    *preview.table = *self->table;
    metadata_in_arena(arena, metadata_ref(self->table->metadata));
    preview.is_preview = true;
    preview.steps = json_in_arena(arena, json_array());
    return preview;
}

// With nothing else to do, a hold can only be cut short.
static MUST_USE Status shorten_hold(Upgrade *self, Error *err) {
    Hold present;
    TRY(hold_read(self->table->metadata, self->amendment.until_ms, &present, err));
    return present.until_ms && errand_argument(self->errand, "keep_snapshots") ? take(self, &HOLD, err)
                                                                               : SINTER_OK;
}

// The hold is taken just before the first step that commits, so that a table which needs nothing gets none.
static MUST_USE Status take_all(Upgrade *self, Error *err) {
    for (const Step *step = STEPS; step < STEPS + G_N_ELEMENTS(STEPS) && !self->counts.stopped_early;
         step++) {
        if (step->commits && !self->is_held && self->table->metadata->snapshots.count) {
            Upgrade trial = preview_of(self);
            TRY(take(&trial, step, err));
            if (!trial.detail) {
                self->counts = trial.counts;
                continue;
            }
            TRY(take(self, &HOLD, err));
        }
        TRY(take(self, step, err));
    }
    return self->is_held ? SINTER_OK : shorten_hold(self, err);
}

// Whatever can be refused is, before the first commit.
static MUST_USE Status rehearse(const Upgrade *self, Error *err) {
    Upgrade rehearsal = preview_of(self);
    rehearsal.is_quick = rehearsal.is_held = true;
    TRY(table_check_writable(self->table, err));
    return take_all(&rehearsal, err);
}

static void warn(const Upgrade *self, int format_version_before) {
    const Table *table = self->table;
    const Argument *retention = errand_argument(self->errand, "retention");
    int64_t retention_ms = 0;
    Error ignored;
    if (table->metadata->format_version != format_version_before)
        context_warn(table->context,
                     "no rollback takes %s back to format version %d, and engines that lack version %d "
                     "cannot use it",
                     table->label, format_version_before, table->metadata->format_version);
    if (retention && contract_parse_retention(retention->text, &retention_ms, &ignored) == SINTER_OK &&
        retention_ms && self->errand->policy.mode != MODE_MANAGED)
        context_warn(table->context,
                     "`maintain` applies a retention only once the table is managed: sinter policy set %s "
                     "mode=managed",
                     table->label);
}

static Status upgrade_errand(const Errand *errand, json_t **out, Error *err) {
    Arena *arena = errand->arena;
    Context *context = errand->table->context;
    const Metadata *before = metadata_in_arena(arena, metadata_ref(errand->table->metadata));
    int64_t now_ms = context_now_ms(context),
            keep_ms = arguments_get(errand->arguments, "keep_snapshots")->number;
    Upgrade self = {errand, errand->table,
                    .amendment = {arena, errand->arguments, context_uuid(context, arena),
                                  now_ms + MIN(keep_ms, INT64_MAX - now_ms)},
                    .steps = json_in_arena(arena, json_array())};
    const Snapshot *first, *last;
    TRY(metadata_head(before, NULL, &first, err));
    self.snapshot_before = first ? first->id : NO_SNAPSHOT;
    if (errand->dry_run)
        self = preview_of(&self);
    else
        TRY(rehearse(&self, err), "upgrading %s", errand->table->label);
    Status status = take_all(&self, err);
    if (status != SINTER_OK && !errand->dry_run && json_array_size(self.steps))
        error_append(err, ". Earlier steps were committed, and running it again does the rest");
    if (status != SINTER_OK && !errand->dry_run && json_array_size(self.steps) &&
        self.snapshot_before != NO_SNAPSHOT)
        error_append(err, ". Before them the table was at snapshot %" G_GINT64_FORMAT, self.snapshot_before);
    TRY(status, "upgrading %s", errand->table->label);

    const Metadata *after = self.table->metadata;
    Hold held;
    TRY(metadata_head(after, NULL, &last, err));
    TRY(hold_read(after, now_ms, &held, err));
    warn(&self, before->format_version);
    *out = RESULT_OF(
        arena, {"table", json_of_text(errand->table->label)}, {"dry_run", json_boolean(errand->dry_run)},
        {"steps", json_incref(self.steps)}, {"snapshot_before", result_snapshot_id(self.snapshot_before)},
        {"snapshot_id", result_snapshot(last)}, {"keep_snapshots_until", result_time_or_null(held.until_ms)},
        {"format_version_before", json_integer(before->format_version)},
        {"format_version", json_integer(after->format_version)},
        {"rows_removed", result_count(self.counts.rows_removed)},
        {"files_in", result_count(self.counts.files_in)}, {"files_out", result_count(self.counts.files_out)},
        {"bytes_in", result_count(self.counts.bytes_in)},
        {"files_skipped", result_count(self.counts.files_skipped)},
        {"stopped_early", json_boolean(self.counts.stopped_early)});
    return SINTER_OK;
}

static Status run(sinter_lake *lake, Arena *arena, const Arguments *arguments, json_t **out, Error *err) {
    return errand_from_arguments(lake, arena, arguments, "upgrade", UPKEEP_COMPACT, upgrade_errand, out, err);
}

const Operation UPGRADE_OPERATION = {
    .name = "upgrade",
    .summary = "Bring a table to its contract and layout, or change them",
    .details = "Each step is a commit, and the first holds off expiry, so that rolling back to the snapshot "
               "from before restores the rows and files. What is not named stays as it is; `none` removes a "
               "term. Running it again finishes an interrupted upgrade.",
    .example = "upgrade iot.readings --time ts --series-key device --retention 90d",
    .parameters = PARAMETERS,
    .result = {.type = RESULT_OBJECT, .fields = RESULT},
    .run = run,
};
