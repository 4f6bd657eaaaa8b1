// The operations that change no row, or only as a policy says, with seeded options.
#include "simulation/catalogs.h"
#include "simulation/commands.h"
#include "simulation/disk.h"
#include "simulation/rivals.h"
#include "simulation/scenario.h"

#include <inttypes.h>

// A command that is about to start.
typedef struct {
    const char *operation;
    json_t *parameters;
} Order;

static void launch(void (*run)(void *order), const char *operation, json_t *parameters, Job job) {
    Order *order = ARENA_NEW(world.arena, Order, 1);
    *order = (Order){operation, parameters};
    if (job.branch)
        json_object_set_new(parameters, "branch", json_string(job.branch));
    if (!job.only_reads && one_in(25)) {
        json_object_set_new(parameters, "dry_run", json_true());
        job.only_reads = true;
    }
    scenario_await(actor_start(operation, job_new(job), run, order));
}

static void run_plainly(void *data) {
    const Order *order = data;
    command_run(order->operation, order->parameters, NULL);
}

static void set_text(json_t *parameters, const char *name, const char *text) {
    if (text)
        json_object_set_new(parameters, name, json_string(text));
}

static bool set_flag(json_t *parameters, const char *name, int odds) {
    bool is_set = one_in(odds);
    if (is_set)
        json_object_set_new(parameters, name, json_true());
    return is_set;
}

static const char *id_text(int64_t id) {
    return arena_printf(world.arena, "%" PRId64, id);
}

// ---- Compaction

static json_t *choose_compaction(void) {
    json_t *parameters = json_object();
    set_text(
        parameters, "where",
        ONE_OF(NULL, NULL, NULL, "id >= 10", world.has[WITH_SERIES] ? "part = '1970-01-02'" : "part = 1"));
    set_text(parameters, "target_size", ONE_OF(NULL, NULL, "1KB", "2KB"));
    set_text(parameters, "min_delete_files", ONE_OF(NULL, "1", "2"));
    set_flag(parameters, "verify", 5);
    if (world.has[WITH_POSITIONS] && set_flag(parameters, "only_deletes", 6))
        return parameters;
    set_flag(parameters, "all_files", 3);
    if (one_in(3)) {
        const char *strategy = ONE_OF("sort", "sort", "z-order", "hilbert");
        set_text(parameters, "strategy", strategy);
        set_text(parameters, "sort_by", g_str_equal(strategy, "sort") && one_in(2) ? "id desc" : "noise, id");
    }
    return parameters;
}

// Appends, deletes, merged manifests and new columns never cost a compaction any of its work.
static void require_no_loss(bool has_lost) {
    const Job *job = actor->job;
    bool is_out_of_time =
        clock_travelled_ms() - job->travelled_before_ms > 30 * MINUTE_MS; // commit.retry.total-timeout-ms
    if (has_lost && !job->was_troubled && !is_out_of_time && !model.has_changed_spec &&
        model.harsh_commits - job->harsh_before == job->landings)
        violation("a compaction lost work to commits that it can live with");
}

static void count_compaction(const json_t *result) {
    bool has_committed = json_number_at(result, "commits") > 0;
    bool has_carried = json_number_at(result, "deletes_carried") > 0;
    count(EVENT_CARRIED, has_carried);
    count(EVENT_SORTED, has_committed && json_text_at(result, "sort_by"));
    count(EVENT_SORTED_AND_CARRIED, has_carried && json_text_at(result, "sort_by"));
    count(EVENT_GROUP_DROPPED, json_number_at(result, "groups_dropped") > 0);
    const json_t *groups = json_object_get(result, "groups");
    for (size_t i = 0; i < json_array_size(groups) && has_committed; i++) {
        const json_t *group = json_array_get(groups, i);
        count(EVENT_MERGED_DELETES, json_flag_at(group, "deletes_only"));
        count(EVENT_MOVED, strstr(json_text_at(group, "reason_code"), "spec") != NULL);
    }
}

static void run_compact(void *data) {
    const Order *order = data;
    const json_t *result = command_run(order->operation, order->parameters, NULL);
    require_no_loss(!result || json_number_at(result, "groups_dropped"));
    count_compaction(result);
}

void start_compact(void) {
    json_t *parameters = choose_compaction();
    launch(run_compact, "compact", parameters,
           (Job){model_any_branch(), .drops_dead_deletes = !json_object_get(parameters, "where"),
                 .event = EVENT_COMPACTED});
}

// The command commits in parts only after a minute, and makes no file this small.
static void run_compact_in_parts(G_GNUC_UNUSED void *unused) {
    g_autoptr(Context) context = context_new((ContextOptions){.threads = 1, .memory_bytes = 256 << 20});
    g_autoptr(Table) table = NULL;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Store) store = disk_open();
    CompactOptions options = {.branch = actor->job->branch, .all_files = true, .part_size_bytes = 1};
    options.target_size_bytes = one_in(2) ? 200 + pick(800) : 0;
    options.sort_by = ONE_OF(NULL, "id desc");
    CompactResult result = {0};
    Error error;
    say("compacts %s in parts", options.branch);
    actor->context = context;
    Status status = table_open(context, &(CatalogOptions){.store = store, .config_file = "/dev/null"},
                               catalogs_table_argument(), &table, &error)
                        ?: compact_table(table, arena, &options, &result, &error);
    actor->context = NULL;
    command_judge("compact", status, error.message);
    require_no_loss(status != SINTER_OK || result.groups_dropped);
    count(EVENT_IN_PARTS, result.commits > 1);
}

void start_compact_in_parts(void) {
    Job *job = job_new((Job){model_any_branch(), .drops_dead_deletes = true, .event = EVENT_COMPACTED});
    scenario_await(actor_start("compact", job, run_compact_in_parts, NULL));
}

// Tasks are done in reverse, some of them twice, and committed a few at a time.
static void run_compact_in_steps(void *data) {
    const Order *order = data;
    const char *folder = arena_printf(world.arena, "mem://plans/%d/", pick(INT32_MAX));
    const char *plan = arena_printf(world.arena, "%splan.json", folder);
    set_text(order->parameters, "plan_out", plan);
    set_text(order->parameters, "task_size", ONE_OF(NULL, "1"));
    bool has_results = false;
    for (int64_t task = json_number_at(command_run("compact", order->parameters, NULL), "tasks");
         task-- > 0;) {
        actor_sleep(pick((size_t)world.pace_ms));
        const char *result = arena_printf(world.arena, "%s%" PRId64 ".json", folder, task);
        for (int times = 1 + (!has_results && one_in(6)); times > 0; times--)
            has_results |= command_run("work",
                                       json_pack("{ss sI ss}", "plan", plan, "task", (json_int_t)task,
                                                 "result_out", result),
                                       NULL) != NULL;
        if (!has_results || (task && one_in(2)))
            continue;
        actor->job->may_be_refused |= model.has_raised_version; // its own last commit may have given rows ids
        const json_t *outcome = command_run(
            "commit", json_pack("{ss s[s] sb}", "plan", plan, "results", folder, "skip_committed", true),
            NULL);
        count(EVENT_CARRIED_IN_STEPS, json_number_at(outcome, "deletes_carried") > 0);
        if (!model.has_raised_version)
            require_no_loss(!outcome || json_number_at(outcome, "groups_dropped"));
    }
}

void start_compact_in_steps(void) {
    json_t *parameters = choose_compaction();
    launch(run_compact_in_steps, "compact", parameters,
           (Job){model_any_branch(), .leaves_files = true, .event = EVENT_IN_STEPS});
}

// Most often the latest.
static int64_t find_compaction(const char *branch) {
    int64_t chosen = NO_SNAPSHOT;
    for (const Snapshot *at = metadata_snapshot(model.table, model_head(branch));
         at && (chosen == NO_SNAPSHOT || one_in(4)); at = metadata_snapshot(model.table, at->parent_id))
        if (snapshot_mentions(at, SUMMARY_TARGET_SIZE))
            chosen = at->id;
    return chosen;
}

static void undo(const char *branch) {
    int64_t chosen = find_compaction(branch);
    if (chosen == NO_SNAPSHOT)
        return;
    json_t *parameters = json_pack("{ss}", "snapshot_id", id_text(chosen));
    const char *tag = arena_printf(world.arena, "sinter-undone-%" PRId64, chosen);
    bool is_untagged = set_flag(parameters, "no_tag", 2);
    launch(run_plainly, "undo", parameters,
           (Job){branch, .ref = is_untagged ? NULL : tag, .target = chosen, .may_be_refused = true,
                 .is_all_or_nothing = true, .event = EVENT_UNDONE});
}

static void run_compact_and_regret(void *order) {
    run_compact(order);
    for (int moves = pick(3); moves > 0 && !world.is_calm; moves--)
        rivals_move();
    undo(actor->job->branch);
}

void start_undo(void) {
    const char *branch = model_any_branch();
    if (find_compaction(branch) != NO_SNAPSHOT && one_in(2))
        undo(branch);
    else
        launch(run_compact_and_regret, "compact", choose_compaction(),
               (Job){branch, .event = EVENT_COMPACTED});
}

// ---- The others

void start_manifests(void) {
    json_t *parameters = json_object();
    set_flag(parameters, "all_manifests", 2);
    launch(run_plainly, "manifests", parameters,
           (Job){model_any_branch(), .is_all_or_nothing = true, .event = EVENT_MANIFESTS});
}

void start_expire(void) {
    if (one_in(2))
        clock_jump(HOUR_MS + pick(HOUR_MS));
    int hours = one_in(6) ? 30 : 1;
    json_t *parameters = json_pack("{so}", "older_than", json_sprintf("%dh", hours));
    set_text(parameters, "keep", ONE_OF(NULL, NULL, "2", "4"));
    set_flag(parameters, "clean_metadata", 3);
    launch(run_plainly, "expire", parameters, (Job){.expires_after_ms = hours * HOUR_MS});
}

void start_orphans(void) {
    launch(run_plainly, "orphans", json_object(), (Job){0});
}

void start_retention(void) {
    json_t *parameters = json_object();
    if (world.has[WITH_CLOCK_JUMPS] && one_in(2))
        clock_jump(3 * HOUR_MS);
    set_flag(parameters, "verify", 3);
    launch(run_plainly, "retention", parameters, (Job){.trims = true, .may_be_refused = true});
}

void start_upgrade(void) {
    json_t *parameters = json_object();
    set_text(parameters, "keep_snapshots", ONE_OF("0s", "0s", "3h"));
    set_text(parameters, "sort_by", ONE_OF(NULL, "noise", "id desc"));
    set_flag(parameters, "no_compact", 3);
    if (world.has[WITH_VERSIONS])
        set_text(parameters, "format_version", ONE_OF(NULL, "3"));
    if (world.has[WITH_SPECS] && model.table->format_version > 1)
        set_text(parameters, "partition_by", ONE_OF(NULL, "part", "bucket(2, id)", "none"));
    if (world.has[WITH_SERIES]) {
        set_text(parameters, "time", "part");
        set_text(parameters, "series_key", "id");
        set_text(parameters, "time_partition", "none"); // the rival knows only specs of one field
        set_text(parameters, "retention", ONE_OF(NULL, RETENTION));
        set_flag(parameters, "dedup", 2);
    }
    launch(run_plainly, "upgrade", parameters, (Job){.upgrades = true, .event = EVENT_UPGRADED});
}

void start_rollback(void) {
    const char *branch = model_any_branch();
    int64_t target = model_any_snapshot()->id, head = model_head(branch);
    launch(run_plainly, "rollback",
           json_pack("{ss ss}", "snapshot_id", id_text(target), "if_head", id_text(head)),
           (Job){branch, .ref = branch, .target = target, .if_at = head, .is_all_or_nothing = true,
                 .event = EVENT_ROLLED_BACK});
}

void start_ref(void) {
    bool is_tag = one_in(2);
    const char *name = is_tag ? "mark" : "side";
    bool removes = model_head(name) != NO_SNAPSHOT && one_in(3);
    int64_t target = removes ? NO_SNAPSHOT : model_any_snapshot()->id;
    json_t *parameters = json_pack("{ss sb}", "name", name, removes ? "remove" : "replace", true);
    set_text(parameters, "snapshot", removes ? NULL : id_text(target));
    launch(run_plainly, is_tag ? "tag" : "branch", parameters,
           (Job){.ref = name,
                 .target = target,
                 .may_be_refused = !is_tag,
                 .is_all_or_nothing = true,
                 .event = EVENT_REF_SET});
}

static void run_maintain(void *data) {
    const Order *order = data;
    const json_t *result = command_run(order->operation, order->parameters, NULL);
    if (result && !json_flag_at(result, "ok"))
        command_judge("its table", SINTER_IO,
                      json_text_at(json_array_get(json_object_get(result, "tables"), 0), "error"));
}

void start_maintain(void) {
    json_t *parameters = json_object();
    set_flag(parameters, "one_round", 2);
    launch(run_maintain, "maintain", parameters,
           (Job){.expires_after_ms = HOUR_MS, .trims = true, .event = EVENT_MAINTAINED});
}

static void run_check(void *data) {
    const Order *order = data;
    const json_t *result = command_run(order->operation, order->parameters, NULL);
    count(EVENT_CHECKED, json_flag_at(result, "ok"));
    if (result && !json_flag_at(result, "ok") && !actor->job->was_troubled)
        violation("check finds fault with a sound table: %s",
                  json_dumps(json_object_get(result, "problems"), 0));
}

void start_check(void) {
    json_t *parameters = json_object();
    set_flag(parameters, "deep", 2);
    launch(run_check, "check", parameters, (Job){.only_reads = true});
}
