// What is particular to a compaction in three steps. tests/simulation runs it against a rival.
#include "support/check.h"
#include "support/race.h"
#include "support/steps.h"

static Error error, *const err = &error;

typedef struct {
    TestTable *table;
    json_t *plan, *results[2];
    SplitOutcome outcome;
} Steps;

static void steps_clear(Steps *steps) {
    test_table_free(steps->table);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Steps, steps_clear)

static Steps worked(void) {
    Steps steps = {fragmented((TestTableOptions){.in_sql_catalog = true})};
    ASSERT_OK(steps_plan(steps.table, (CompactOptions){.sort_by = "noise"}, &steps.plan, err));
    g_assert_cmpuint(steps_task_count(steps.plan), ==, 2);
    for (size_t task = 0; task < 2; task++)
        ASSERT_OK(steps_work(steps.table, steps.plan, task, &steps.results[task], err));
    return steps;
}

static MUST_USE Status commit(Steps *steps, json_t *first, json_t *second) {
    return steps_commit(steps->table, steps->plan, json_pack("[OO*]", first, second), &steps->outcome, err);
}

static void test_parts_land_in_any_order_and_leave_nothing_behind(void) {
    g_auto(Steps) steps = worked();
    ASSERT_OK(commit(&steps, steps.results[1], NULL));
    g_assert_cmpint(steps.outcome.tasks_left, ==, 1);
    rival_delete(steps.table, BY_POSITION_IN_PARTITION, IDS(2, 13, 16));
    ASSERT_OK(commit(&steps, steps.results[0], NULL));
    g_assert_cmpint(steps.outcome.result.deletes_carried, ==, 2);
    g_assert_cmpuint(test_table_files(steps.table)->data.count, ==, 2);
    test_table_assert_rows(steps.table);
    g_assert_cmpuint(test_table_count_litter(steps.table), ==, 0);
}

static void test_a_task_lands_once(void) {
    g_auto(Steps) steps = worked();
    json_t *again;
    ASSERT_OK(steps_work(steps.table, steps.plan, 0, &again, err));
    ASSERT_OK(commit(&steps, steps.results[0], again));
    ASSERT_FAILS(commit(&steps, steps.results[0], NULL), SINTER_EXISTS, "task 0 was committed already");
    ASSERT_FAILS(commit(&steps, steps.results[1], again), SINTER_EXISTS, "task 0 was committed already");
    g_assert_cmpuint(test_table_files(steps.table)->data.count, ==, 1 + 4);
    test_table_assert_rows(steps.table);
}

static void commit_the_same(void *user, const char *call, G_GNUC_UNUSED const char *location) {
    Steps *steps = user;
    if (strcmp(call, "commit") != 0)
        return;
    const SplitCommit same = {steps->plan,
                              json_in_arena(steps->table->arena, json_pack("[O]", steps->results[0]))};
    steps->table->us.faults.before = NULL;
    ASSERT_OK(table_refresh(steps->table->rival.table, err));
    ASSERT_OK(split_commit(steps->table->rival.table, steps->table->arena, &same, &(SplitOutcome){0}, err));
}

static void test_losing_to_a_commit_of_the_same_result_deletes_none_of_its_files(void) {
    for (int with_other = 0; with_other < 2; with_other++) {
        g_auto(Steps) steps = worked();
        steps.table->us.faults = (Faults){.before = commit_the_same, .user = &steps};
        ASSERT_FAILS(commit(&steps, steps.results[0], with_other ? steps.results[1] : NULL),
                     with_other ? SINTER_EXISTS : SINTER_CONFLICT, "Nothing was committed");
        ASSERT_OK(commit(&steps, steps.results[1], NULL));
        test_table_assert_rows(steps.table);
        g_assert_cmpuint(test_table_count_litter(steps.table), ==, 0);
    }
}

static void test_results_that_cannot_be_trusted_are_refused(void) {
    g_auto(Steps) steps = worked();
    json_t *other_plan, *stranger;
    ASSERT_OK(steps_plan(steps.table, (CompactOptions){0}, &other_plan, err));
    ASSERT_OK(steps_work(steps.table, other_plan, 1, &stranger, err));
    ASSERT_FAILS(commit(&steps, steps.results[0], stranger), SINTER_INVALID, "of another plan");
    json_t *disguised = json_in_arena(steps.table->arena, json_copy(steps.results[0]));
    json_object_set_new(disguised, "task", json_integer(1));
    ASSERT_FAILS(commit(&steps, steps.results[0], disguised), SINTER_CORRUPT, "not its to replace");
    steps.table->now_ms += 24 * 3600 * 1000;
    ASSERT_FAILS(commit(&steps, steps.results[0], NULL), SINTER_UNSUPPORTED, "swept as orphans");
    g_assert_cmpuint(test_table_files(steps.table)->data.count, ==, 8);
}

// After any fault, before or after it takes effect, the step can be run again.
static void test_every_step_survives_every_fault(void) {
    bool met_fault = true;
    for (int point = 2; met_fault; point++) {
        g_autoptr(TestTable) table = fragmented((TestTableOptions){0});
        json_t *plan, *result;
        SplitOutcome outcome;
        table->us.faults = (Faults){point / 2, .after_effect = point % 2};
        if (steps_plan(table, (CompactOptions){.where = "part = 0"}, &plan, err) != SINTER_OK)
            ASSERT_OK(steps_plan(table, (CompactOptions){.where = "part = 0"}, &plan, err));
        if (steps_work(table, plan, 0, &result, err) != SINTER_OK)
            ASSERT_OK(steps_work(table, plan, 0, &result, err));
        rival_delete(table, BY_POSITION, IDS(1));
        Status status = steps_commit(table, plan, json_pack("[O]", result), &outcome, err);
        if (status != SINTER_OK)
            status = steps_commit(table, plan, json_pack("[O]", result), &outcome, err);
        g_assert_true(status == SINTER_OK || status == SINTER_EXISTS);
        g_assert_cmpuint(test_table_files(table)->data.count, ==, 1 + 4);
        test_table_assert_rows(table);
        test_table_count_litter(table);
        met_fault = table->us.faults.calls >= point / 2;
    }
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/steps/parts", test_parts_land_in_any_order_and_leave_nothing_behind);
    g_test_add_func("/steps/once", test_a_task_lands_once);
    g_test_add_func("/steps/same-result",
                    test_losing_to_a_commit_of_the_same_result_deletes_none_of_its_files);
    g_test_add_func("/steps/refused", test_results_that_cannot_be_trusted_are_refused);
    g_test_add_func("/steps/faults", test_every_step_survives_every_fault);
    return g_test_run();
}
