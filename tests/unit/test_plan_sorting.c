// Which files a sort chooses. The files exist only in manifests, so they can be as large as real ones.
#include "maintain/plan/run_mark.h"
#include "support/check.h"
#include "support/rival.h"
#include "table/append.h"

static Error error, *const err = &error;

enum { MB = 1 << 20, FULL = 512, TABLE_ORDER = 1 };

typedef struct {
    int64_t size_mb, least, greatest; // of `id`; with no bounds if they are inverted
    bool is_sorted;                   // records the table's order
    const char *run;                  // a letter for the run that sorted it by `plan`'s order
    int64_t least_noise, greatest_noise;
} Fake;

static Str bound_of(Arena *arena, int64_t value) {
    return arena_copy(arena, (Str){(const uint8_t *)&value, sizeof value});
}

static void append_fakes(TestTable *table, const Fake *fakes, size_t count, uint32_t order) {
    g_autoptr(Transaction) transaction = NULL;
    ASSERT_OK(table_refresh(table->rival.table, err));
    ASSERT_OK(transaction_begin(table->rival.table, NULL, &transaction, err));
    Arena *arena = table->arena;
    DataFile *files = ARENA_NEW(arena, DataFile, count);
    for (size_t i = 0; i < count; i++) {
        Fake fake = fakes[i];
        const char *mark = fake.run ? run_mark_text(arena, (RunMark){(int64_t)FULL * MB, order, 1}) : "";
        files[i] = (DataFile){.location = arena_printf(arena, "mem://bucket/sinter-1-1-%s%36s-%c", mark,
                                                       fake.run ?: "", (char)('0' + i)),
                              .partition = ARENA_NEW(arena, Value, 1),
                              .metrics = {1000, fake.size_mb * MB},
                              .sort_order_id = {fake.is_sorted, TABLE_ORDER}};
        if (fake.least > fake.greatest)
            continue;
        VEC_PUSH(arena, &files[i].metrics.columns,
                 (ColumnMetrics){COLUMN_ID, 1, 1000, 0, 0, bound_of(arena, fake.least),
                                 bound_of(arena, fake.greatest)});
        VEC_PUSH(arena, &files[i].metrics.columns,
                 (ColumnMetrics){COLUMN_NOISE, 1, 1000, 0, 0, bound_of(arena, fake.least_noise),
                                 bound_of(arena, fake.greatest_noise)});
    }
    ASSERT_OK(table_append(transaction, files, count, err));
}

// Each group as the digits of its files, in the order given: "01 3".
static const char *plan(const char *sort_by, const Fake *fakes, size_t count) {
    static char text[200];
    g_autoptr(TestTable) table = test_table_new((TestTableOptions){.threads = 2});
    rival_edit(table, "sort-orders",
               "[{'order-id': 0, 'fields': []}, {'order-id': 1, 'fields': [{'source-id': 1, 'transform': "
               "'identity', 'direction': 'asc', 'null-order': 'nulls-first'}]}]");
    CompactOptions options = {.sort_by = sort_by, .dry_run = true};
    CompactResult result;
    ASSERT_OK(test_table_compact(table, options, &result, err));
    append_fakes(table, fakes, count, sort_order_fingerprint(result.plan.order));
    ASSERT_OK(test_table_compact(table, options, &result, err));
    g_autoptr(GString) groups = g_string_new(NULL);
    for (size_t i = 0; i < result.plan.groups.count; i++) {
        FileList files = result.plan.groups.items[i].files;
        g_string_append(groups, i ? " " : "");
        for (size_t j = 0; j < files.count; j++)
            g_string_append_c(groups, strrchr(files.items[j]->location, '-')[1]);
    }
    g_strlcpy(text, groups->str, sizeof text);
    return text;
}

#define ASSERT_PLAN(sort_by, expected, ...)                                                                  \
    g_assert_cmpstr(                                                                                         \
        plan(sort_by, (const Fake[]){__VA_ARGS__}, sizeof((const Fake[]){__VA_ARGS__}) / sizeof(Fake)), ==,  \
        expected)

#define APART                                                                                                \
    {FULL, 0, 99}, {FULL, 100, 199}, {FULL, 200, 299}, {                                                     \
        FULL, 300, 399                                                                                       \
    }
#define RUN(name, least, greatest)                                                                           \
    { FULL, least, greatest, .run = (name) }

static void test_full_files_are_chosen_by_overlap(void) {
    ASSERT_PLAN("id", "012", {FULL, 0, 99}, {FULL, 1, 98}, {FULL, 2, 100});
    ASSERT_PLAN("id", "", APART);
    ASSERT_PLAN("id desc", "", APART);
    ASSERT_PLAN("truncate(100, id)", "", {FULL, 0, 99}, {FULL, 1, 98}, {FULL, 100, 199});
    ASSERT_PLAN("id", "01", {FULL, 1, 0}, {FULL, 1, 0});
    ASSERT_PLAN("bucket(8, id)", "0123", APART);
    // Late rows
    ASSERT_PLAN("id", "", {FULL, 0, 104}, {FULL, 97, 203}, {FULL, 195, 300});
    // One far value in each does not set them apart.
    ASSERT_PLAN("id", "01", {FULL, 0, 100}, {FULL, 0, 10000});
    ASSERT_PLAN("id", "012", {FULL, 0, 100}, {FULL, 0, 10000}, {FULL, 0, 1000000});
}

static void test_only_what_overlaps_is_rewritten(void) {
    for (int i = 0; i < 2; i++) {
        const char *order = i ? "id desc" : "id";
        ASSERT_PLAN(order, "14", APART, {200, 120, 180});
        ASSERT_PLAN(order, "124", APART, {350, 150, 250});
        // One group would span the file between them.
        ASSERT_PLAN(order, i ? "25 04" : "04 25", APART, {200, 10, 20}, {200, 210, 220});
    }
}

static void test_a_trickle_waits_until_it_is_worth_it(void) {
    ASSERT_PLAN("id", "", APART, {10, 0, 399});
    ASSERT_PLAN("id", "45", APART, {10, 0, 399}, {10, 0, 399});
    ASSERT_PLAN("id", "45", APART, {340, 0, 399}, {340, 0, 399});
    ASSERT_PLAN("id", "012345", APART, {342, 0, 399}, {342, 0, 399});
    // One file is an order only if it is known to be sorted.
    ASSERT_PLAN("id", "", {FULL, 0, 99, true}, {10, 0, 99});
    ASSERT_PLAN("id", "01", {FULL, 0, 99}, {10, 0, 99});
    ASSERT_PLAN("id", "", {10, 0, 99, true});
    ASSERT_PLAN("id", "0", {10, 0, 99});
    ASSERT_PLAN("id desc", "0", {10, 0, 99, true});
}

static void test_small_files_merge_only_with_their_neighbours(void) {
    ASSERT_PLAN("id", "03 24", {1, 0, 9}, {FULL, 20, 29}, {1, 30, 39}, {1, 10, 19}, {1, 40, 49});
    ASSERT_PLAN("id", "", {1, 0, 9}, {FULL, 20, 29}, {1, 30, 39});
    ASSERT_PLAN("id", "12", {300, 0, 9}, {1, 20, 29}, {1, 30, 39});
}

static void test_a_later_key_decides_when_the_first_is_constant(void) {
    ASSERT_PLAN("part, id", "", APART);
    ASSERT_PLAN("part, id", "14", APART, {200, 120, 180});
    ASSERT_PLAN("id, noise", "", {FULL, 5, 5, .greatest_noise = 9}, {FULL, 5, 5, .least_noise = 10, 19});
    ASSERT_PLAN("id, noise", "01", {FULL, 5, 5, .greatest_noise = 9}, {FULL, 5, 5, .greatest_noise = 9},
                {FULL, 6, 6, .greatest_noise = 9});
    ASSERT_PLAN("id", "", {FULL, 5, 5}, {FULL, 5, 5});
}

static void test_a_later_key_decides_among_files_of_one_value(void) {
    // Each is sorted, but by a run of its own.
    ASSERT_PLAN("id, noise", "0123", {FULL, 5, 5, .run = "a", 0, 9}, {FULL, 5, 5, .run = "b", 0, 9},
                {FULL, 6, 6, .run = "c", 0, 9}, {FULL, 6, 6, .run = "d", 0, 9});
    ASSERT_PLAN("id, noise", "23", {FULL, 5, 5, .run = "a", 0, 9}, {FULL, 5, 5, .run = "b", 10, 19},
                {FULL, 6, 6, .run = "c", 0, 9}, {FULL, 6, 6, .run = "d", 0, 9});
    ASSERT_PLAN("id, noise", "", {FULL, 5, 5, .run = "a", 0, 9}, {FULL, 5, 5, .run = "b", 10, 19},
                {FULL, 6, 6, .run = "c", 0, 9}, {10, 5, 6, .greatest_noise = 19});
}

static void test_what_one_run_sorted_is_an_order_whatever_its_bounds(void) {
    const char *const orders[] = {"id", "bucket(8, id), noise", "zorder(id, noise)", "hilbert(id, noise)"};
    for (size_t i = 0; i < G_N_ELEMENTS(orders); i++) {
        ASSERT_PLAN(orders[i], "", RUN("a", 0, 9), RUN("a", 0, 9), {10, 0, 9});
        ASSERT_PLAN(orders[i], "23", RUN("a", 0, 9), RUN("a", 0, 9), {10, 0, 9}, {10, 0, 9, .run = "b"});
        ASSERT_PLAN(orders[i], "012", RUN("a", 0, 9), RUN("a", 0, 9), RUN("b", 0, 9));
        // Its files may have come out small.
        ASSERT_PLAN(orders[i], "", {300, 0, 9, .run = "a"}, {300, 0, 9, .run = "a"}, {1, 0, 9});
        ASSERT_PLAN(orders[i], "012", {300, 0, 9, .run = "a"}, {300, 0, 9, .run = "a"}, {200, 0, 9});
    }
    ASSERT_PLAN("zorder(id, noise)", "0123", APART);
}

static void test_groups_end_only_where_ranges_do(void) {
    ASSERT_PLAN("id", "01 23", {6000, 0, 9}, {6000, 0, 9}, {6000, 10, 19}, {6000, 10, 19});
    ASSERT_PLAN("id", "0123", {6000, 0, 9}, {6000, 0, 19}, {6000, 10, 19}, {6000, 10, 19});
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/plan/sorting/overlap", test_full_files_are_chosen_by_overlap);
    g_test_add_func("/plan/sorting/only-overlapping", test_only_what_overlaps_is_rewritten);
    g_test_add_func("/plan/sorting/trickle", test_a_trickle_waits_until_it_is_worth_it);
    g_test_add_func("/plan/sorting/neighbours", test_small_files_merge_only_with_their_neighbours);
    g_test_add_func("/plan/sorting/later-key", test_a_later_key_decides_when_the_first_is_constant);
    g_test_add_func("/plan/sorting/ties", test_a_later_key_decides_among_files_of_one_value);
    g_test_add_func("/plan/sorting/one-run", test_what_one_run_sorted_is_an_order_whatever_its_bounds);
    g_test_add_func("/plan/sorting/groups", test_groups_end_only_where_ranges_do);
    return g_test_run();
}
