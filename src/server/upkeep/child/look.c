// Looking at one table: its health, its plan, and when to look again.
#include "api/result.h"
#include "schedule/outlook.h"
#include "server/upkeep/child/child.h"
#include "table/in_arena.h"

#include <inttypes.h>
#include <xxhash.h>

// The rate of commits fades although the table stands still.
enum { BUSY_COMMITS = 50, RATE_FRESH_MS = 3600 * 1000, DETAIL_VERSION = 1 };

static int64_t now_of(const Subject *subject) {
    return context_now_ms(subject->errand.lake->context);
}

const char *child_stamp(const Child *child, Arena *arena, const char *metadata_file) {
    return metadata_file ? arena_printf(arena, "%016" PRIx64,
                                        XXH3_64bits_withSeed(metadata_file, strlen(metadata_file),
                                                             child->defaults_hash))
                         : NULL;
}

Status subject_open(Child *child, Arena *arena, TableName name, Subject *out, Error *err) {
    *out = (Subject){{child->lake, arena, .neighbours = child->neighbours},
                     {child->state, child->bucket.id, name}};
    Errand *errand = &out->errand;
    lake_begin(child->lake, arena);
    TRY(table_load(child->catalog, name, &errand->table, err));
    table_in_arena(arena, errand->table);
    TRY(errand_prepare(errand, err));
    TRY(ledger_read(out->key, arena, &out->entry, err));
    // The name may have passed to another table.
    if (g_strcmp0(out->entry.table_key, errand->table_key) != 0)
        out->entry = (LedgerEntry){0};
    return SINTER_OK;
}

static Surveyor surveyor_of(const Errand *errand) {
    return (Surveyor){errand->table, errand->table_key, &errand->policy, errand->state, errand->neighbours};
}

Status subject_weigh(Subject *subject, AgendaOptions options, Error *err) {
    Surveyor surveyor = surveyor_of(&subject->errand);
    options.resumes_interrupted = true;
    for (Upkeep upkeep = 0; upkeep < UPKEEP_COUNT; upkeep++)
        options.resumes[upkeep] = subject->entry.standings[upkeep].retries > 0;
    TRY(agenda_make(&surveyor, subject->errand.arena, options, &subject->agenda, err), "looking at %s",
        subject->errand.table->label);
    return SINTER_OK;
}

// Under a steady writer compaction is always due. So that the others have their turn, an operation that has
// run since the table last had nothing due goes behind those that have not.
const Step *subject_next_step(const Subject *subject) {
    const Agenda *agenda = &subject->agenda;
    const LedgerEntry *entry = &subject->entry;
    const Step *best = NULL;
    int64_t best_rank = INT64_MAX;
    for (const Step *step = agenda->steps; step < agenda->steps + agenda->step_count; step++) {
        const Standing *standing = &entry->standings[step->upkeep];
        bool has_run = entry->due_since_ms && step->last.started_ms >= entry->due_since_ms &&
                       step->last.status != RUN_INTERRUPTED;
        int64_t rank = standing->retries ? -1 : has_run ? step->last.started_ms : 0;
        if (step_is_due(step) && standing->not_before_ms <= now_of(subject) && rank < best_rank) {
            best = step;
            best_rank = rank;
        }
    }
    return best;
}

// ---- What is kept

// The first that applies: a fault, a failure, or work that is more than routine.
static const char *care_of(const Subject *subject) {
    const Agenda *agenda = &subject->agenda;
    const Step *end = agenda->steps + agenda->step_count;
    Arena *arena = subject->errand.arena;
    const char *fault = policy_get(&subject->errand.policy, UPKEEP_COUNT, "mode")->fault;
    for (const Step *step = agenda->steps; step < end && !fault; step++) {
        const Standing *standing = &subject->entry.standings[step->upkeep];
        if (step->blocker >= BLOCK_POLICY)
            fault = arena_printf(arena, "%s is blocked: %s", UPKEEP_NAMES[step->upkeep], step->note);
        else if (standing->failures && step->fired.count)
            fault = standing->note;
    }
    for (const Step *step = agenda->steps; step < end && !fault; step++)
        if (step->upkeep != UPKEEP_ORPHANS && step->fired.count && step->blocker <= BLOCK_RUNNING)
            fault =
                arena_printf(arena, "%s is due: %s%s%s", UPKEEP_NAMES[step->upkeep], step_reason(step, arena),
                             step->blocker ? ", but " : "", step->blocker ? step->note : "");
    return fault;
}

// Makes the plan show what the scheduler adds to the policy's rules.
static void amend_plan(const Subject *subject, const Step *next, json_t *plan) {
    const char *why = next ? step_reason(next, subject->errand.arena) : NULL;
    for (size_t i = 0; i < subject->agenda.step_count; i++) {
        const Step *step = &subject->agenda.steps[i];
        const Standing *standing = &subject->entry.standings[step->upkeep];
        json_t *shown = json_array_get(json_object_get(plan, "operations"), i);
        bool is_held = step_is_due(step) && standing->not_before_ms > now_of(subject);
        json_object_set_new(shown, "not_before", result_time_or_null(is_held ? standing->not_before_ms : 0));
        if (!is_held)
            continue;
        why = why ?: standing->note;
        json_object_update_new(shown, OBJECT_OF({"state", json_string("blocked")},
                                                {"blocked_by", json_string("backoff")},
                                                {"why", json_of_text(standing->note)}));
    }
    json_object_set_new(plan, "next", json_of_text(next ? UPKEEP_NAMES[next->upkeep] : NULL));
    if (why)
        json_object_set_new(plan, "why", json_of_text(why));
}

static int64_t next_look_ms(const Subject *subject, const json_t *health) {
    Surveyor surveyor = surveyor_of(&subject->errand);
    int64_t made_ms = subject->agenda.made_ms, next_ms = outlook_next_change_ms(&surveyor, &subject->agenda);
    for (Upkeep upkeep = 0; upkeep < UPKEEP_COUNT; upkeep++)
        if (subject->entry.standings[upkeep].not_before_ms > made_ms)
            next_ms = MIN(next_ms, subject->entry.standings[upkeep].not_before_ms);
    bool has_rate = json_number_value(json_object_get(health, "commits_per_hour")) >= 2;
    return has_rate ? MIN(next_ms, made_ms + RATE_FRESH_MS) : next_ms;
}

static bool is_busy(const Subject *subject, const Step *next) {
    const Metadata *metadata = subject->errand.table->metadata;
    size_t count = 0;
    for (size_t i = 0; i < metadata->snapshots.count; i++)
        count += metadata->snapshots.items[i].timestamp_ms > next->last.started_ms;
    return count >= BUSY_COMMITS;
}

static void move_member(json_t *from, json_t *to, const char *name) {
    json_object_set(to, name, json_object_get(from, name));
    json_object_del(from, name);
}

Status subject_record(Child *child, const Subject *subject, Error *err) {
    const Errand *errand = &subject->errand;
    const Step *next = subject_next_step(subject);
    json_t *summary = json_in_arena(errand->arena, round_report_health(errand, &subject->agenda));
    json_t *plan = round_report_plan(errand, &subject->agenda);
    json_t *detail = RESULT_OF(errand->arena, {"version", json_integer(DETAIL_VERSION)}, {"plan", plan});
    amend_plan(subject, next, plan);
    move_member(summary, detail, "size_histogram");
    move_member(summary, detail, "worst_partitions");
    json_object_set_new(summary, "version", json_integer(DETAIL_VERSION));
    json_object_set(summary, "next", json_object_get(plan, "next"));
    json_object_set(summary, "why", json_object_get(plan, "why"));
    bool has_work = next || subject->agenda.running_id;
    Look look = {.table_key = errand->table_key,
                 .stamp = child_stamp(child, errand->arena, errand->table->metadata->file),
                 .looked_ms = subject->agenda.made_ms,
                 .next_look_ms = next_look_ms(subject, summary),
                 .due_since_ms = has_work ? subject->entry.due_since_ms ?: subject->agenda.made_ms : 0,
                 .summary = summary,
                 .detail = detail,
                 .care = care_of(subject),
                 .is_due = next != NULL,
                 .is_chore = next && next->upkeep == UPKEEP_ORPHANS,
                 .is_busy = next && is_busy(subject, next)};
    return ledger_put_look(subject->key, &subject->entry, &look, err);
}

Status child_look(Child *child, TableName name, AgendaOptions options, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    Subject subject;
    TRY(subject_open(child, scratch, name, &subject, err));
    TRY(subject_weigh(&subject, options, err));
    return subject_record(child, &subject, err);
}

// A file that is missing gives the same status as a table that is, and a store that is down the same as a
// catalog.
Status child_check_listed(Child *child, TableName name, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    TableNames names = {0};
    Error failure;
    Status status = catalog_list(child->catalog, scratch, &names, &failure);
    if (status != SINTER_OK)
        return FAIL(err, status == SINTER_CANCELLED ? status : SINTER_IO, "%s", failure.message);
    for (size_t i = 0; i < names.count; i++)
        if (g_str_equal(names.items[i].name, name.name) && g_str_equal(names.items[i].space, name.space))
            return SINTER_OK;
    TRY(ledger_remove((LedgerKey){child->state, child->bucket.id, name}, err));
    return FAIL(err, SINTER_NOT_FOUND, "the bucket %s has no table %.300s", child->bucket.name,
                table_name_text(scratch, name));
}

Status child_note_unreadable(Child *child, TableName name, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const char *message = arena_defer(scratch, g_utf8_make_valid(err->message, -1), g_free);
    LedgerKey key = {child->state, child->bucket.id, name};
    LedgerEntry entry;
    TRY(ledger_read(key, scratch, &entry, err));
    if (!entry.is_unreadable)
        child_tell(child, "unreadable", OBJECT_OF({"message", json_of_text(message)}));
    return ledger_put_failure(key, child_stamp(child, scratch, name.metadata_file), message,
                              json_number_at(child->order, "interval_ms"), err);
}

// Counting what expiry would free reads every manifest, and may fail where the rest of the look would not.
Status child_run_look(Child *child, G_GNUC_UNUSED json_t **out, Error *err) {
    TableName name = wire_from_name(child->arena, json_object_get(child->order, "table"));
    TRY(child_open_catalog(child, err));
    if (!child_ask(child, child->arena, "look", OBJECT_OF({"table", wire_to_name(name)})))
        return FAIL(err, SINTER_CANCELLED, "cancelled");
    bool counts = json_flag_at(child->order, "is_thorough");
    if (counts && child_look(child, name, (AgendaOptions){.counts_freed_files = true}, err) == SINTER_OK)
        return SINTER_OK;
    Status status = child_look(child, name, (AgendaOptions){0}, err);
    if (status == SINTER_NO_MEMORY)
        return ledger_put_outsize((LedgerKey){child->state, child->bucket.id, name}, err);
    if (status == SINTER_OK || status == SINTER_CANCELLED)
        return status;
    TRY(child_check_listed(child, name, err));
    return child_note_unreadable(child, name, err);
}
