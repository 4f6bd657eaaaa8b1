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

Faults race_faults(Race *race) {
    return (Faults){.before = race_intervene, .user = race, .is_like_rest = race->is_like_rest};
}

static void retire_spec_then_remove_it(TestTable *table) {
    const PartitionSpec *spec = rival_add_spec(table, BY_BUCKET);
    if (table->rival.table->metadata->spec->id == spec->id)
        rival_evolve_spec(table, BY_PART);
    else
        rival_update(table, "{'action': 'remove-partition-specs', 'spec-ids': [%d]}", spec->id);
}

static void reuse_spec_id(TestTable *table) {
    int32_t id = rival_add_spec(table, BY_BUCKET)->id;
    retire_spec_then_remove_it(table);
    retire_spec_then_remove_it(table);
    g_assert_cmpint(rival_add_spec(table, UNPARTITIONED)->id, ==, id);
    rival_evolve_spec(table, UNPARTITIONED);
    rival_append(table, 1, 2);
}

Race race_for_spec(TestTable *table, int which) {
    rival_evolve_spec(table, BY_BUCKET);
    return which ? (Race){table, retire_spec_then_remove_it, "commit", 2, .is_like_rest = true}
                 : (Race){table, reuse_spec_id, "commit", 1};
}

Status race_run(Race *race, CompactOptions options, Error *err) {
    race->table->us.faults = race_faults(race);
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
