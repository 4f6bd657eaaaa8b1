#include "support/check.h"

#include <ftw.h>
#include <stdio.h>

void check_failure(const char *where, Status actual, Status expected, const char *text, const Error *err) {
    if (actual == SINTER_OK)
        g_error("%s: succeeded, but should have failed with \"%s\"", where, text);
    if (actual != expected || !strstr(err->message, text))
        g_error("%s: expected status %d with \"%s\", got %d: %s", where, expected, text, actual,
                err->message);
}

const char *check_fixture_path(Arena *arena, const char *relative) {
    const char *root = SINTER_SOURCE_DIR "/../shared/fixtures";
    if (g_file_test(root, G_FILE_TEST_IS_DIR))
        return arena_printf(arena, "%s/%s", root, relative);
    g_test_skip("../shared/fixtures is absent");
    return NULL;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED int kind,
                        G_GNUC_UNUSED struct FTW *walk) {
    return remove(path);
}

static void remove_folder(void *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *check_temporary_folder(Arena *arena) {
    g_autofree char *path = g_dir_make_tmp("sinter-test-XXXXXX", NULL);
    g_assert_nonnull(path);
    return arena_defer(arena, arena_strdup(arena, path), remove_folder);
}
