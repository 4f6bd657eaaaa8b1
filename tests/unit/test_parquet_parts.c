#include "format/parquet/bloom.h"
#include "format/parquet/bounds.h"
#include "format/parquet/dictionary.h"
#include "format/parquet/rle.h"
#include "format/zstd/frame.h"
#include "support/check.h"
#include "support/formats.h"

enum { MOST = 1000, ROOM = MOST + BUFFER_SLACK_BYTES };

// Runs of equal values among random ones.
static void fill(GRand *random, uint32_t *values, size_t count, unsigned width) {
    for (size_t i = 0; i < count; i++)
        values[i] = i && g_rand_int(random) % 100 < i / 64 % 2 * 97 ? values[i - 1]
                                                                    : g_rand_int(random) >> (32 - width);
}

static void test_the_best_kernels_agree_with_the_portable_ones(void) {
    const Kernels *best = kernels_best(), *portable = &KERNELS_PORTABLE;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned round = 0; round < 32 * 40; round++) {
        unsigned width = round % 32 + 1;
        size_t count = 1 + g_rand_int(random) % MOST, groups = count / 8;
        uint32_t values[ROOM] = {0}, unpacked[ROOM], picks[ROOM];
        uint8_t ours[4 * ROOM] = {0}, theirs[4 * ROOM] = {0};
        fill(random, values, count, width);
        best->pack(values, groups, width, ours);
        portable->pack(values, groups, width, theirs);
        g_assert_cmpmem(ours, groups * width, theirs, groups * width);
        best->unpack(theirs, groups, width, unpacked);
        g_assert_cmpmem(unpacked, groups * 32, values, groups * 32);
        portable->unpack(theirs, groups, width, unpacked);
        g_assert_cmpmem(unpacked, groups * 32, values, groups * 32);

        const uint8_t *bytes = (const uint8_t *)values;
        g_assert_cmpuint(best->mixed_groups(values, groups), ==, portable->mixed_groups(values, groups));
        g_assert_cmpuint(best->max_index(values, count), ==, portable->max_index(values, count));
        g_assert_true(best->has_index(values, count, values[count - 1]));
        g_assert_cmpint(best->has_index(values, count, 77), ==, portable->has_index(values, count, 77));
        g_assert_cmpuint(best->count_level(bytes, count, 0), ==, portable->count_level(bytes, count, 0));
        g_assert_cmpuint(best->max_level(bytes, count), ==, portable->max_level(bytes, count));
        size_t half = (count + 1) / 2;
        for (size_t i = 0; i < half; i++)
            picks[i] = g_rand_int(random) % half;
        const uint32_t *chosen = round % 3 ? NULL : picks;
        IntegerRange ranges[] = {best->range_32(bytes, chosen, half), best->range_64(bytes, chosen, half)};
        IntegerRange expected[] = {portable->range_32(bytes, chosen, half),
                                   portable->range_64(bytes, chosen, half)};
        g_assert_cmpmem(ranges, sizeof ranges, expected, sizeof expected);
    }
}

static void test_indices_come_back_from_runs_and_packing(void) {
    Error error, *err = &error;
    g_autoptr(Budget) budget = budget_new(SIZE_MAX);
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (unsigned round = 0; round < 32 * 20; round++) {
        unsigned width = round % 32 + 1;
        size_t count = 1 + g_rand_int(random) % MOST;
        uint32_t values[ROOM] = {0}, decoded[ROOM];
        fill(random, values, count, width);
        g_auto(Buffer) encoded = {.budget = budget};
        ASSERT_OK(rle_encode_indices(kernels_best(), values, count, width, &encoded, err));
        g_assert_true(rle_decode_indices(&KERNELS_PORTABLE, buffer_str(&encoded), width, count, decoded));
        g_assert_cmpmem(decoded, count * 4, values, count * 4);
        g_assert_false(
            rle_decode_indices(&KERNELS_PORTABLE, buffer_str(&encoded), width, count + 8, decoded));
    }
}

static void assert_decompresses(Codec codec, Str compressed, Str expected, Budget *budget) {
    Error error, *err = &error;
    g_autoptr(Codecs) codecs = codecs_new();
    g_auto(Buffer) plain = {.budget = budget};
    ASSERT_OK(codec_decompress(codecs, codec, compressed, expected.size, &plain, err));
    g_assert_true(str_equal(buffer_str(&plain), expected));
}

// Integers that change in up to `varying_bytes`, after runs of up to `longest_run`.
static void fill_integers(GRand *random, uint8_t *to, size_t count, unsigned varying_bytes,
                          uint32_t longest_run) {
    uint64_t value = 0xa5a5a5a5a5a5a5a5;
    for (size_t i = 0, run = 0; i < count; i++, run--) {
        if (run == 0) {
            run = 1 + (g_rand_int(random) % longest_run >> g_rand_int(random) % 8);
            for (unsigned byte = 0; byte < varying_bytes; byte++)
                value ^= (uint64_t)(longest_run == 1 || g_rand_boolean(random) ? g_rand_int(random) % 256 : 0)
                         << 8 * byte;
        }
        store_u64(to + 8 * i, value);
    }
}

static void test_the_library_reads_frames_made_without_it(void) {
    Error error, *err = &error;
    g_autoptr(Budget) budget = budget_new(SIZE_MAX);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    const size_t counts[] = {1, 2, 3, 63, 64, 144, 145, 8193, 8194, 16400, 16401, 16402, 50000};
    const uint32_t runs[] = {1, 2, 9, 300, 20000};
    for (size_t round = 0; round < 8 * G_N_ELEMENTS(runs) * G_N_ELEMENTS(counts); round++) {
        size_t count = counts[round % G_N_ELEMENTS(counts)], head = round % 3 * 70001;
        unsigned varying_bytes = round % 8 + 1;
        uint32_t longest_run = runs[round % G_N_ELEMENTS(runs)];
        g_auto(Buffer) plain = {.budget = budget}, frame = {.budget = budget};
        ASSERT_OK(buffer_reset(&plain, head + 8 * count, err));
        memset(plain.data, 1, head);
        fill_integers(random, plain.data + head, count, varying_bytes, longest_run);
        FrameContent content = {buffer_str(&plain), count};

        ASSERT_OK(buffer_reset(&frame, zstd_frame_room(plain.size), err));
        frame.size = (size_t)(zstd_frame_narrow(content, varying_bytes, frame.data) - frame.data);
        assert_decompresses(CODEC_ZSTD, buffer_str(&frame), content.bytes, budget);
        g_assert_cmpuint(frame.size, <, head + count * (varying_bytes <= 5 ? varying_bytes : 8) + 600);

        ASSERT_OK(buffer_reset(&frame, zstd_frame_room(plain.size) + ZSTD_FRAME_CHANGES_SCRATCH_BYTES, err));
        frame.size = (size_t)(zstd_frame_changes(content, frame.data) - frame.data);
        assert_decompresses(CODEC_ZSTD, buffer_str(&frame), content.bytes, budget);
        g_assert_cmpuint(frame.size, <, head + count * (longest_run >= 300 ? 1 : 8) + 600);
    }
}

static void test_a_spliced_stream_holds_both_parts(void) {
    Error error, *err = &error;
    g_autoptr(Budget) budget = budget_new(SIZE_MAX);
    g_autoptr(Codecs) codecs = codecs_new();
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; text->len < 600000; i++)
        g_string_append_printf(text, "row %u,", i * i % 1009);
    const Codec spliced[] = {CODEC_NONE, CODEC_ZSTD, CODEC_SNAPPY, CODEC_GZIP};
    const size_t prefixes[] = {1, 65535, 65536, 200000}, sizes[] = {30, 400000};
    for (size_t round = 0; round < 4 * G_N_ELEMENTS(prefixes) * G_N_ELEMENTS(sizes); round++) {
        Codec codec = spliced[round % 4];
        Str prefix = {(const uint8_t *)text->str, prefixes[round / 4 % 4]},
            plain = {prefix.data + prefix.size, sizes[round / 16]};
        g_auto(Buffer) compressed = {.budget = budget}, out = {.budget = budget};
        bool done = false;
        ASSERT_OK(codec_compress(codecs, codec, CODEC_DEFAULT_LEVEL, plain, &compressed, err));
        ASSERT_OK(codec_splice(codec, prefix, buffer_str(&compressed), plain, &out, &done, err));
        g_assert_true(done);
        assert_decompresses(codec, buffer_str(&out), (Str){prefix.data, prefix.size + plain.size}, budget);
        if (codec != CODEC_ZSTD && codec != CODEC_GZIP)
            continue;
        // Two frames or members, of which either may be empty.
        size_t first = round / 4 % 3 * plain.size / 2;
        compressed.size = 0;
        ASSERT_OK(codec_compress(codecs, codec, 1, (Str){plain.data, first}, &compressed, err));
        ASSERT_OK(codec_compress(codecs, codec, 1, (Str){plain.data + first, plain.size - first}, &compressed,
                                 err));
        ASSERT_OK(codec_splice(codec, prefix, buffer_str(&compressed), plain, &out, &done, err));
        g_assert_false(done);
    }
}

static void test_a_shortened_upper_bound_is_rounded_up(void) {
    Error error, *err = &error;
    g_autoptr(Arena) arena = arena_new();
    const Layout *layout;
    ASSERT_OK(layout_build(arena, schema_of(arena, "text string; bytes binary"), &layout, err));
    const struct {
        size_t leaf;
        const char *value, *lower, *upper;
    } cases[] = {
        {0, "ab", "ab", "ab"},
        {0, "abc", "ab", "ac"},
        {0, "\xc3\xa9\xc3\xa9!", "\xc3\xa9\xc3\xa9", "\xc3\xa9\xc3\xaa"},
        {0, "a\x7f!", "a\x7f", "a\xc2\x80"},
        {0, "a\xed\x9f\xbf!", "a\xed\x9f\xbf", "a\xee\x80\x80"}, // over the surrogates
        {0, "a\xf4\x8f\xbf\xbf!", "a\xf4\x8f\xbf\xbf", "b"},
        {0, "\xf4\x8f\xbf\xbf\xf4\x8f\xbf\xbf!", "\xf4\x8f\xbf\xbf\xf4\x8f\xbf\xbf", NULL},
        {0, "a\xff!", "a\xff", "b"}, // not UTF-8
        {1, "a\xff!", "a\xff", "b"},
        {1, "\xff\xff!", "\xff\xff", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Leaf *leaf = &layout->leaves[cases[i].leaf];
        BoundLimit limit = {SIZE_MAX, 2};
        uint8_t scratch[16];
        Str upper = bounds_shorten_upper(leaf, str_of(cases[i].value), limit, scratch);
        g_assert_cmpstr(arena_text(arena, bounds_shorten_lower(leaf, str_of(cases[i].value), limit)), ==,
                        cases[i].lower);
        g_assert_cmpstr(upper.data ? arena_text(arena, upper) : NULL, ==, cases[i].upper);
    }
    g_assert_true(str_is(
        bounds_shorten_lower(&layout->leaves[0], str_of("a\xc3\xa9"), (BoundLimit){2, SIZE_MAX}), "a"));
}

static void test_a_full_dictionary_keeps_its_entries(void) {
    Error error, *err = &error;
    g_autoptr(Budget) budget = budget_new(SIZE_MAX);
    uint32_t values[ROOM], numbers[MOST];
    for (uint32_t i = 0; i < ROOM; i++)
        values[i] = i / 2 * 65536;
    Dictionary dictionary = dictionary_make(budget);
    bool fits = false;
    ASSERT_OK(dictionary_start(&dictionary, 4, (size_t)4 * 499, err));
    ASSERT_OK(dictionary_add(&dictionary, &(Values){100, 4, (const uint8_t *)values}, NULL, 100, numbers,
                             &fits, err));
    g_assert_true(fits);
    g_assert_cmpuint(numbers[99], ==, 49);
    ASSERT_OK(dictionary_add(&dictionary, &(Values){MOST, 4, (const uint8_t *)values}, NULL, MOST, numbers,
                             &fits, err));
    g_assert_false(fits);
    Values entries = dictionary_values(&dictionary);
    g_assert_cmpuint(entries.count, ==, 50);
    g_assert_cmpuint(load_u32(values_at(&entries, 49).data), ==, 49 * 65536);
    dictionary_clear(&dictionary);
}

static void test_a_shrunk_bloom_filter_equals_one_made_small(void) {
    Error error, *err = &error;
    g_autoptr(Budget) budget = budget_new(SIZE_MAX);
    uint32_t numbers[MOST];
    for (uint32_t i = 0; i < MOST; i++)
        numbers[i] = i;
    g_auto(Buffer) bits = {.budget = budget}, shrunk = {.budget = budget}, small = {.budget = budget};
    for (int stated = 0; stated < 2; stated++) {
        LeafOptions leaf = {.bloom_fpp = 0.01, .bloom_ndv = (int64_t)stated * MOST};
        ASSERT_OK(bloom_start(&bits, &(WriteOptions){.bloom_max_bytes = 1 << 20}, &leaf, INT64_MAX, err));
        bloom_add(&bits, &(Values){MOST, 4, (const uint8_t *)numbers}, NULL, MOST);
        ASSERT_OK(bloom_finish(&bits, &leaf, stated ? &small : &shrunk, err));
    }
    g_assert_cmpuint(bits.size, ==, 2048);
    g_assert_cmpmem(shrunk.data, shrunk.size, small.data, small.size);
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/parquet/kernels", test_the_best_kernels_agree_with_the_portable_ones);
    g_test_add_func("/parquet/rle", test_indices_come_back_from_runs_and_packing);
    g_test_add_func("/parquet/direct-frames", test_the_library_reads_frames_made_without_it);
    g_test_add_func("/parquet/splice", test_a_spliced_stream_holds_both_parts);
    g_test_add_func("/parquet/short-bounds", test_a_shortened_upper_bound_is_rounded_up);
    g_test_add_func("/parquet/full-dictionary", test_a_full_dictionary_keeps_its_entries);
    g_test_add_func("/parquet/bloom", test_a_shrunk_bloom_filter_equals_one_made_small);
    return g_test_run();
}
