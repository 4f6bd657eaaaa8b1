// The state's upgrades, with steps such as a later release would add.
#include "schedule/state_format.h"
#include "support/check.h"

#include <glib/gstdio.h>

typedef struct {
    Context *context;
    Arena *arena;
    State *state;
    const char *backup;
    const char *steps[64]; // this release's, and then the test's
    size_t version;        // this release's
} Folder;

static void set_up(Folder *f, G_GNUC_UNUSED const void *data) {
    Error error, *err = &error;
    f->context = context_new((ContextOptions){0});
    f->arena = arena_new();
    ASSERT_OK(state_open(f->context, f->arena, check_temporary_folder(f->arena), &f->state, err));
    ASSERT_OK(state_change(f->state, (Statement){"INSERT INTO facts VALUES ('k', 'f', 'kept')"}, err));
    for (; STATE_STEPS[f->version]; f->version++)
        f->steps[f->version] = STATE_STEPS[f->version];
    f->steps[f->version] = "ALTER TABLE facts RENAME TO findings";
    f->backup = arena_printf(f->arena, "%s/state.db.v%zu", f->state->folder, f->version);
}

static void tear_down(Folder *f, G_GNUC_UNUSED const void *data) {
    arena_free(f->arena);
    context_free(f->context);
}

static const char *answer(Folder *f, Database *database, const char *sql) {
    Error error, *err = &error;
    Rows rows = {0};
    ASSERT_OK(database_query(database, f->arena, (Statement){sql}, &rows, err));
    g_assert_cmpuint(rows.count, ==, 1);
    return rows.items[0][0];
}

static void assert_as_it_was(Folder *f, Database *database) {
    g_assert_cmpint(sql_integer(answer(f, database, "PRAGMA user_version")), ==, (int64_t)f->version);
    g_assert_cmpstr(answer(f, database, "SELECT facts FROM facts"), ==, "kept");
    g_assert_cmpstr(answer(f, database, "PRAGMA journal_mode"), ==, "wal");
}

static void test_an_upgrade_takes_each_step_after_a_private_backup(Folder *f,
                                                                   G_GNUC_UNUSED const void *data) {
    Error error, *err = &error;
    f->steps[f->version + 1] = "UPDATE findings SET facts = facts || ' and changed'";
    g_assert_true(g_file_set_contents(arena_printf(f->arena, "%s.part", f->backup), "cut short", -1, NULL));
    ASSERT_OK(state_migrate(f->state, f->steps, err));
    ASSERT_OK(state_migrate(f->state, f->steps, err));
    g_assert_cmpstr(answer(f, f->state->database, "SELECT facts FROM findings"), ==, "kept and changed");

    GStatBuf file;
    g_assert_cmpint(g_stat(f->backup, &file), ==, 0);
    g_assert_cmpint(file.st_mode & 0777, ==, 0600);
    State *earlier;
    ASSERT_FAILS(state_open(f->context, f->arena, f->state->folder, &earlier, err), SINTER_UNSUPPORTED,
                 f->backup);
    const char *restored = check_temporary_folder(f->arena);
    g_assert_cmpint(g_rename(f->backup, arena_printf(f->arena, "%s/state.db", restored)), ==, 0);
    ASSERT_OK(state_open(f->context, f->arena, restored, &earlier, err));
    assert_as_it_was(f, earlier->database);
}

static void test_a_step_that_fails_takes_the_others_back(Folder *f, G_GNUC_UNUSED const void *data) {
    Error error, *err = &error;
    f->steps[f->version + 1] = "UPDATE findings SET facts = NULL";
    ASSERT_FAILS(state_migrate(f->state, f->steps, err), SINTER_IO, "is unchanged");
    assert_as_it_was(f, f->state->database);
}

static void test_no_step_is_taken_without_a_backup(Folder *f, G_GNUC_UNUSED const void *data) {
    Error error, *err = &error;
    g_assert_cmpint(g_mkdir(f->backup, 0700), ==, 0);
    ASSERT_FAILS(state_migrate(f->state, f->steps, err), SINTER_IO, "making its backup");
    assert_as_it_was(f, f->state->database);
}

static void test_no_step_is_taken_under_a_running_server(Folder *f, G_GNUC_UNUSED const void *data) {
    Error error, *err = &error;
    g_auto(StateLock) server = STATE_LOCK_NONE;
    ASSERT_OK(state_try_lock(f->state, "server", &server, err));
    ASSERT_FAILS(state_migrate(f->state, f->steps, err), SINTER_UNSUPPORTED, "Restart that first");
    assert_as_it_was(f, f->state->database);
}

#define ADD(name) g_test_add("/state/" #name, Folder, NULL, set_up, test_##name, tear_down)

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    ADD(an_upgrade_takes_each_step_after_a_private_backup);
    ADD(a_step_that_fails_takes_the_others_back);
    ADD(no_step_is_taken_without_a_backup);
    ADD(no_step_is_taken_under_a_running_server);
    return g_test_run();
}
