// What `--verify` notices, and what it must not.
#include "support/check.h"
#include "support/row_files.h"
#include "table/digest.h"

#include <unistd.h>

static Error error, *const err = &error;

static const char FIELDS[] =
    "{'id': 1, 'name': 'a', 'required': false, 'type': 'long'},"
    "{'id': 2, 'name': 'b', 'required': false, 'type': 'long'},"
    "{'id': 3, 'name': 'text', 'required': false, 'type': 'string'},"
    "{'id': 4, 'name': 'grid', 'required': false, 'type': {'type': 'list', 'element-id': 6, "
    "'element-required': false,"
    " 'element': {'type': 'list', 'element-id': 7, 'element-required': false, 'element': 'string'}}},"
    "{'id': 5, 'name': 'real', 'required': false, 'type': 'double'}";

static MUST_USE Status try_digest(RowFiles *files, const SourceFile *sources, size_t count, Digest *out) {
    return digest_files(&(DigestJob){files->context, files->store, files->layout}, sources, count, out, err);
}

static Digest digest_of(RowFiles *files, const char *rows, const char *properties) {
    SourceFile file = row_files_write(files, rows, properties);
    Digest digest;
    ASSERT_OK(try_digest(files, &file, 1, &digest));
    return digest;
}

static void test_every_change_to_the_rows_is_noticed(void) {
    const char *versions[] = {
        "[1, 0, '', [['ab', 'c'], ['d']], 0.0], [3, 4, 'x', [], 1.0]",
        // Values that change places: between rows, between columns and within a list.
        "[3, 0, '', [['ab', 'c'], ['d']], 0.0], [1, 4, 'x', [], 1.0]",
        "[1, 0, 'x', [['ab', 'c'], ['d']], 0.0], [3, 4, '', [], 1.0]",
        "[1, 0, '', [], 0.0], [3, 4, 'x', [['ab', 'c'], ['d']], 1.0]",
        "[0, 1, '', [['ab', 'c'], ['d']], 0.0], [3, 4, 'x', [], 1.0]",
        "[1, 0, '', [['c', 'ab'], ['d']], 0.0], [3, 4, 'x', [], 1.0]",
        // Null, zero and empty.
        "[1, null, '', [['ab', 'c'], ['d']], 0.0], [3, 4, 'x', [], 1.0]",
        "[1, 0, null, [['ab', 'c'], ['d']], 0.0], [3, 4, 'x', [], 1.0]",
        "[1, 0, '', [['ab', 'c'], ['d']], -0.0], [3, 4, 'x', [], 1.0]",
        "[1, 0, '', [['ab', 'c'], ['d']], 0.0], [3, 4, 'x', null, 1.0]",
        "[1, 0, '', [['ab', 'c'], ['d']], 0.0], [3, 4, 'x', [null], 1.0]",
        "[1, 0, '', [['ab', 'c'], ['d']], 0.0], [3, 4, 'x', [[]], 1.0]",
        "[1, 0, '', [['ab', 'c'], ['d']], 0.0], [3, 4, 'x', [[null]], 1.0]",
        // Boundaries that move: of a string, of an inner list and of a row.
        "[1, 0, '', [['a', 'bc'], ['d']], 0.0], [3, 4, 'x', [], 1.0]",
        "[1, 0, '', [['ab'], ['c', 'd']], 0.0], [3, 4, 'x', [], 1.0]",
        "[1, 0, '', [['ab', 'c']], 0.0], [3, 4, 'x', [['d']], 1.0]",
        // One row twice in place of the other, which would cancel out in an exclusive or.
        "[3, 4, 'x', [], 1.0], [3, 4, 'x', [], 1.0]",
        "[1, 0, '', [['ab', 'c'], ['d']], 0.0], [1, 0, '', [['ab', 'c'], ['d']], 0.0]",
    };
    g_autoptr(RowFiles) files = row_files_new(FIELDS, (ContextOptions){0});
    Digest digests[G_N_ELEMENTS(versions)];
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++) {
        digests[i] = digest_of(files, versions[i], NULL);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (digest_equal(digests[earlier], digests[i]))
                g_error("%s has the digest of %s", versions[i], versions[earlier]);
    }
}

// Rows `first`, `first + step`... as a row group for each `group_rows` of them.
static const char *numbered_rows(Arena *arena, int first, int step, int count, int group_rows) {
    static const char *const grids[] = {"null", "[]", "[['a', null], []]", "[['b']]",
                                        "[null, ['a', 'b', 'c']]"};
    g_autoptr(GString) rows = g_string_new(NULL);
    for (int i = 0, n = first; i < count; i++, n += step)
        g_string_append_printf(rows, "%s[%d, %s, 'text %d', %s, %d.5]",
                               !i               ? ""
                               : i % group_rows ? ","
                                                : ";",
                               n, n % 3 ? "7" : "null", n % 50, grids[n % 5], n % 11);
    return arena_strdup(arena, rows->str);
}

static void test_order_layout_and_threads_make_no_difference(void) {
    enum { ROWS = 20000 }; // enough for threads to share a row group
    g_autoptr(RowFiles) alone = row_files_new(FIELDS, (ContextOptions){.threads = 1});
    g_autoptr(RowFiles) files = row_files_new(FIELDS, (ContextOptions){.threads = 3});
    Arena *arena = files->arena;
    SourceFile whole = row_files_write(files, numbered_rows(arena, 0, 1, ROWS, ROWS), NULL);
    const char *plain = "{'parquet.enable.dictionary': 'false', 'write.parquet.page-row-limit': '77'}";
    SourceFile halves[] = {row_files_write(files, numbered_rows(arena, ROWS - 1, -2, ROWS / 2, 999), NULL),
                           row_files_write(files, "", NULL),
                           row_files_write(files, numbered_rows(arena, 0, 2, ROWS / 2, ROWS), plain)};
    Digest expected, shared, scattered;
    ASSERT_OK(try_digest(alone, &whole, 1, &expected));
    ASSERT_OK(try_digest(files, &whole, 1, &shared));
    ASSERT_OK(try_digest(files, halves, G_N_ELEMENTS(halves), &scattered));
    g_assert_cmpint(expected.row_count, ==, ROWS);
    g_assert_true(digest_equal(shared, expected));
    g_assert_true(digest_equal(scattered, expected));
}

static void test_a_file_that_cannot_be_read_has_no_digest(void) {
    g_autoptr(RowFiles) files = row_files_new(FIELDS, (ContextOptions){0});
    SourceFile file = row_files_write(files, "[1, 2, 'x', [], 0.0]", NULL);
    g_assert_no_errno(truncate(file.location, file.size_bytes - 1));
    ASSERT_FAILS(try_digest(files, &file, 1, &(Digest){0}), SINTER_CORRUPT, file.location);
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/digest/changes", test_every_change_to_the_rows_is_noticed);
    g_test_add_func("/digest/arrangement", test_order_layout_and_threads_make_no_difference);
    g_test_add_func("/digest/unreadable", test_a_file_that_cannot_be_read_has_no_digest);
    return g_test_run();
}
