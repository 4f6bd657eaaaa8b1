// Deletion vectors hold their positions, in the very bytes that Java writes, and damage is found.
#include "format/deletion_vector.h"
#include "format/puffin.h"
#include "support/check.h"
#include "support/vectors.h"

#include <jansson.h>

static Error error, *const err = &error;

static Str read_file(Arena *arena, const char *path) {
    char *bytes = NULL;
    gsize size = 0;
    g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    return (Str){arena_defer(arena, bytes, g_free), size};
}

static void test_javas_vectors(void) {
    const int64_t high = (int64_t)1 << 32, end = 1 << 20;
    const struct {
        const char *name;
        int64_t count, highest, count_below_end;
    } cases[] = {{"empty", 0, -1, 0},
                 {"small-alternating-values", 5, 9, 5},
                 {"small-and-large-values", 4, (int64_t)INT32_MAX + 101, 2},
                 {"all-container-types", 132561, high + 3 * (int64_t)65536 - 2, 2 + 999 + 65534}};
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Budget) budget = budget_new(1 << 20);
    const char *folder = check_fixture_path(arena, "metadata/bitmaps");
    for (size_t i = 0; folder && i < G_N_ELEMENTS(cases); i++) {
        Str blob = read_file(arena, arena_printf(arena, "%s/%s-position-index.bin", folder, cases[i].name));
        g_auto(PositionSet) set = position_set_make(budget);
        g_auto(Buffer) ours = {.budget = budget};
        VectorSummary summary;
        ASSERT_OK(deletion_vector_decode(blob, end, &set, &summary, err));
        g_assert_cmpint(summary.count, ==, cases[i].count);
        g_assert_cmpint(summary.highest, ==, cases[i].highest);
        g_assert_cmpint(position_set_count(&set, 0, INT64_MAX), ==, cases[i].count_below_end);
        ASSERT_OK(deletion_vector_encode(&set, &ours, err));
        if (summary.highest < end)
            g_assert_true(str_equal(buffer_str(&ours), blob));
        if (i == 3) // its first bitmap, which has runs, follows the frame and the count
            g_assert_cmpmem(ours.data + 16, ours.size - 20, blob.data + 16, ours.size - 20);
    }
}

// The fuzzer's seeds are bare bitmaps that CRoaring wrote. Unlike Java's, they have containers of bits.
static void test_croarings_bitmaps(void) {
    const struct {
        const char *name;
        int64_t count;
    } cases[] = {{"array", 3}, {"bits", 5001}, {"runs", 938}, {"mixed", 69834}};
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Budget) budget = budget_new(1 << 20);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Str blob = vector_around(
            arena, read_file(arena, arena_printf(arena, SINTER_SOURCE_DIR "/fuzz/corpus/deletion_vector/%s",
                                                 cases[i].name)));
        g_auto(PositionSet) set = position_set_make(budget);
        g_auto(Buffer) ours = {.budget = budget};
        ASSERT_OK(deletion_vector_decode(blob, INT64_MAX, &set, &(VectorSummary){0}, err));
        g_assert_cmpint(position_set_count(&set, 0, INT64_MAX), ==, cases[i].count);
        ASSERT_OK(deletion_vector_encode(&set, &ours, err));
        g_assert_true(str_equal(buffer_str(&ours), blob));
    }
}

static json_t *blobs_in_footer(Str file) {
    size_t size = load_u32(file.data + file.size - 12);
    const char *payload = (const char *)file.data + file.size - 12 - size;
    g_assert_cmpmem(payload - 4, 4, "PFA1", 4);
    g_assert_cmpmem(file.data + file.size - 8, 8, "\0\0\0\0PFA1", 8);
    json_auto_t *footer = json_loadb(payload, size, 0, NULL);
    return json_incref(json_object_get(footer, "blobs"));
}

static void test_a_puffin_file_is_like_javas(void) {
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Budget) budget = budget_new(1 << 20);
    const char *path = check_fixture_path(arena, "metadata/puffin/single-blob-dv.puffin");
    if (!path)
        return;
    Str theirs = read_file(arena, path);
    g_auto(PositionSet) set = position_set_make(budget);
    ASSERT_OK(deletion_vector_decode((Str){theirs.data + 4, 50}, 100, &set, &(VectorSummary){0}, err));
    g_autoptr(Store) store = store_new_local();
    g_autoptr(Upload) upload = NULL;
    const char *location = arena_printf(arena, "%s/ours.puffin", check_temporary_folder(arena));
    PuffinVector vector = {"s3://warehouse/db/table/data/00000-0-abc.parquet", &set};
    int64_t size_bytes = 0;
    ASSERT_OK(store_begin_upload(store, location, &upload, err));
    ASSERT_OK(puffin_write_vectors(budget, upload, &vector, 1, &size_bytes, err));
    Str ours = read_file(arena, location);
    g_assert_cmpint(size_bytes, ==, ours.size);
    g_assert_cmpmem(ours.data, 54, theirs.data, 54);
    json_auto_t *expected = blobs_in_footer(theirs), *actual = blobs_in_footer(ours);
    g_assert_true(json_equal(actual, expected));
}

// Stretches that make each kind of container, and cross from one to the next.
static PositionSet random_set(GRand *random, Budget *budget, int64_t end) {
    static const double shares[] = {0, 0, 0.001, 0.0625, 0.5, 0.999, 1};
    PositionSet set = position_set_make(budget);
    double share = 0.5;
    for (int64_t row = 0; row < end; row++) {
        if (g_rand_int(random) % 50000 == 0)
            share = shares[g_rand_int(random) % G_N_ELEMENTS(shares)];
        if (g_rand_double(random) < share)
            ASSERT_OK(position_set_add(&set, row, err));
    }
    return set;
}

static void test_positions_survive_up_to_any_end(void) {
    g_autoptr(Budget) budget = budget_new(16 << 20);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 30; round++) {
        int64_t rows = g_rand_int_range(random, 1, round % 2 ? 700000 : 9000),
                end = g_rand_int_range(random, 0, (int32_t)rows * 3 / 2);
        g_auto(PositionSet) set = random_set(random, budget, rows), back = position_set_make(budget);
        g_auto(Buffer) blob = {.budget = budget};
        VectorSummary summary;
        ASSERT_OK(deletion_vector_encode(&set, &blob, err));
        ASSERT_OK(deletion_vector_decode(buffer_str(&blob), end, &back, &summary, err));
        g_assert_cmpint(summary.count, ==, position_set_count(&set, 0, rows));
        g_assert_cmpint(position_set_count(&set, MAX(summary.highest, 0), rows), ==, summary.count > 0);
        for (int64_t row = 0; row < rows + 64; row++)
            g_assert_true(position_set_has(&back, row) == (row < end && position_set_has(&set, row)));
    }
}

static void test_damage_is_found(void) {
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Budget) budget = budget_new(1 << 20);
    g_auto(PositionSet) set = position_set_make(budget);
    g_auto(Buffer) blob = {.budget = budget};
    VectorSummary summary;
    ASSERT_OK(position_set_add(&set, 5, err));
    ASSERT_OK(position_set_add(&set, 9, err));
    ASSERT_OK(deletion_vector_encode(&set, &blob, err));
    for (size_t i = 0; i < blob.size; i++) {
        ASSERT_FAILS(deletion_vector_decode((Str){blob.data, i}, 99, &set, &summary, err), SINTER_CORRUPT,
                     "length");
        blob.data[i] ^= 1;
        ASSERT_FAILS(deletion_vector_decode(buffer_str(&blob), 99, &set, &summary, err), SINTER_CORRUPT,
                     i < 4   ? "length"
                     : i < 8 ? "magic"
                             : "checksum");
        blob.data[i] ^= 1;
    }
    const struct {
        size_t at;
        uint8_t byte;
        const char *message;
    } cases[] = {{8, 2, "cut short"},
                 {8, 0, "bytes follow"},
                 {19, 0x80, "negative"},
                 {20, 0, "no Roaring"},
                 {38, 5, "out of order"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree uint8_t *copy = g_memdup2(blob.data, blob.size);
        copy[cases[i].at] = cases[i].byte;
        Str framed = vector_around(arena, (Str){copy + 8, blob.size - 12});
        ASSERT_FAILS(deletion_vector_decode(framed, 99, &set, &summary, err), SINTER_CORRUPT,
                     cases[i].message);
    }
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/deletion-vector/java", test_javas_vectors);
    g_test_add_func("/deletion-vector/croaring", test_croarings_bitmaps);
    g_test_add_func("/deletion-vector/puffin", test_a_puffin_file_is_like_javas);
    g_test_add_func("/deletion-vector/round-trip", test_positions_survive_up_to_any_end);
    g_test_add_func("/deletion-vector/damage", test_damage_is_found);
    return g_test_run();
}
