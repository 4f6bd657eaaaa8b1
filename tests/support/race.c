#include "support/race.h"

#include "support/check.h"

const char *const MOMENTS[] = {"upload", "commit"};

TestTable *fragmented(TestTableOptions options) {
    TestTable *table = test_table_new(options);
    for (int i = 0; i < 4; i++)
        rival_append(table, 2, 5);
    return table;
}

void race_intervene(void *user, const char *call, G_GNUC_UNUSED const char *location) {
    Race *race = user;
    if (race->times > 0 && strcmp(call, race->call) == 0) {
        race->times--;
        race->move(race->table);
    }
}

Status race_run(Race *race, CompactOptions options, Error *err) {
    race->table->us.faults = (Faults){.before = race_intervene, .user = race};
    Status status = test_table_compact(race->table, options, &race->result, err);
    race->table->us.faults = (Faults){0};
    return status;
}

CompactResult race_win(Race race, CompactOptions options) {
    Error error, *const err = &error;
    ASSERT_OK(race_run(&race, options, err));
    g_assert_cmpint(race.times, ==, 0);
    test_table_assert_rows(race.table);
    g_assert_cmpuint(test_table_count_litter(race.table), ==, 0);
    return race.result;
}
