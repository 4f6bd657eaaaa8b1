// The library is the judge: its frames must be read truly, and it must read the recoder's.
#include "format/codec.h"
#include "format/zstd/matches.h"
#include "format/zstd/recoder.h"
#include "support/check.h"

static Error error, *const err = &error;

typedef enum { WORDS, EVERY_BYTE, STEEP, TWO_BYTES, NOISE, FAR_COPIES, LONG_RUNS, KIND_COUNT } Kind;

static const size_t SIZES[] = {1, 40, 1500, 70000, 131072, 400000};
static const int LEVELS[] = {-5, 1, 3, 9};

typedef struct {
    GRand *random;
    Budget *budget;
    Codecs *codecs;
    Recoder recoder;
    Buffer earlier, frame, content, pieces, recoded, decoded;
} Bench;

static Bench bench_make(uint32_t seed) {
    Buffer empty = {.budget = budget_new(SIZE_MAX)};
    Bench bench = {g_rand_new_with_seed(seed), empty.budget, codecs_new(), recoder_make(empty.budget)};
    bench.earlier = bench.frame = bench.content = bench.pieces = bench.recoded = bench.decoded = empty;
    return bench;
}

static void bench_clear(Bench *bench) {
    recoder_clear(&bench->recoder);
    for (Buffer *buffer = &bench->earlier; buffer <= &bench->decoded; buffer++)
        buffer_free(buffer);
    codecs_free(bench->codecs);
    budget_free(bench->budget);
    g_rand_free(bench->random);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bench, bench_clear)

static uint32_t below(Bench *bench, size_t end) {
    return g_rand_int(bench->random) % (uint32_t)end;
}

// Returns how many bytes it wrote, which may be more than `left` by a word.
static size_t put_some(Bench *bench, Kind kind, uint8_t *to, size_t done, size_t left) {
    uint32_t number = g_rand_int(bench->random);
    size_t wanted = 1 + (number % 70000 >> below(bench, 16)), count = MIN(wanted, left);
    if (kind == WORDS)
        return (size_t)g_snprintf((char *)to, 12, "%x ",
                                  number % 97 * (number % 97) * 2654435 >> number % 97 % 8);
    if (kind == LONG_RUNS) {
        memset(to, (int)number, count);
        return count;
    }
    if (kind == FAR_COPIES && number % 500 == 0 && count < done) {
        memcpy(to, to - count - below(bench, done - count), count);
        return count;
    }
    *to = (uint8_t)(kind == EVERY_BYTE  ? number % 256 >> below(bench, 4)
                    : kind == STEEP     ? 200 + (unsigned)__builtin_ctz(number | 1U << 31)
                    : kind == TWO_BYTES ? number & 0x80
                                        : number >> 12);
    return 1;
}

static void make_earlier(Bench *bench, Kind kind, size_t size, int level) {
    ASSERT_OK(buffer_reset(&bench->earlier, size, err));
    for (size_t done = 0; done < size;)
        done += put_some(bench, kind, bench->earlier.data + done, done, size - done);
    bench->frame.size = bench->content.size = bench->pieces.size = 0;
    ASSERT_OK(
        codec_compress(bench->codecs, CODEC_ZSTD, level, buffer_str(&bench->earlier), &bench->frame, err));
}

static void add_piece(Bench *bench, size_t from, size_t size) {
    Piece piece = {(uint32_t)from, (uint32_t)bench->content.size, (uint32_t)size};
    ASSERT_OK(buffer_append(&bench->pieces, &piece, sizeof piece, err));
    ASSERT_OK(buffer_append(&bench->content, bench->earlier.data + from, size, err));
}

// Gaps, repeats and new bytes, about every `stride` bytes.
static void pick_pieces(Bench *bench, size_t stride) {
    for (size_t at = 0, end = bench->earlier.size; at < end;) {
        size_t size = 1 + below(bench, MIN(2 * stride, end - at));
        add_piece(bench, at, size);
        at += size;
        size_t back = 1 + below(bench, at);
        switch (below(bench, 3)) {
        case 0: at += below(bench, 40); break;
        case 1: add_piece(bench, at - back, 1 + below(bench, MIN(back, 40))); break;
        default: ASSERT_OK(buffer_append(&bench->content, "something new", below(bench, 13), err));
        }
    }
}

static size_t recode(Bench *bench) {
    Precedent precedent = {buffer_str(&bench->frame), (const Piece *)bench->pieces.data,
                           bench->pieces.size / sizeof(Piece)};
    Str content = buffer_str(&bench->content);
    ASSERT_OK(recoder_compress(&bench->recoder, content, precedent, &bench->recoded, err));
    ASSERT_OK(codec_decompress(bench->codecs, CODEC_ZSTD, buffer_str(&bench->recoded), content.size,
                               &bench->decoded, err));
    g_assert_true(str_equal(buffer_str(&bench->decoded), content));
    return bench->recoded.size;
}

static void assert_matches_hold(Bench *bench, bool has_some) {
    g_auto(Buffer) matches = {.budget = bench->budget};
    ASSERT_OK(zstd_list_matches(buffer_str(&bench->frame), &matches, err));
    g_assert_true(matches.size || !has_some);
    size_t covered = 0;
    for (const Match *match = (Match *)matches.data; match < (Match *)buffer_end(&matches); match++) {
        g_assert_true(match->at >= covered && match->offset && match->offset <= match->at);
        covered = (size_t)match->at + match->size_bytes;
        g_assert_cmpuint(covered, <=, bench->earlier.size);
        const uint8_t *at = bench->earlier.data + match->at;
        g_assert_cmpmem(at, match->size_bytes, at - match->offset, match->size_bytes);
    }
}

static void test_any_content_survives(gconstpointer data) {
    Kind kind = GPOINTER_TO_UINT(data);
    g_auto(Bench) bench = bench_make(kind);
    for (size_t round = 0; round < G_N_ELEMENTS(SIZES) * G_N_ELEMENTS(LEVELS); round++) {
        size_t size = SIZES[round / G_N_ELEMENTS(LEVELS)];
        make_earlier(&bench, kind, size, LEVELS[round % G_N_ELEMENTS(LEVELS)]);
        assert_matches_hold(&bench, size > 10000 && (kind == WORDS || kind == LONG_RUNS));
        pick_pieces(&bench, round % 3 == 0 ? 20 : round % 3 == 1 ? 1000 : size);
        recode(&bench);
    }
}

static void test_the_same_content_is_about_as_small_as_before(void) {
    g_auto(Bench) bench = bench_make(1);
    for (Kind kind = 0; kind < LONG_RUNS; kind++) { // of which a whole block has no matches
        make_earlier(&bench, kind, 400000, 1);
        add_piece(&bench, 0, bench.earlier.size);
        g_assert_cmpuint(recode(&bench), <, bench.frame.size * 103 / 100 + 500);
    }
}

static void test_a_false_precedent_changes_no_byte(void) {
    g_auto(Bench) bench = bench_make(2);
    for (int round = 0; round < 300; round++) {
        make_earlier(&bench, round % 2 ? WORDS : FAR_COPIES, 6000, 1);
        pick_pieces(&bench, 500);
        Buffer *damaged = round % 3 ? &bench.frame : &bench.content;
        for (int i = 0; i < 3; i++)
            damaged->data[below(&bench, damaged->size)] ^= (uint8_t)(1 << below(&bench, 8));
        recode(&bench);
    }
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    for (Kind kind = 0; kind < KIND_COUNT; kind++) {
        g_autofree char *name = g_strdup_printf("/recoder/any-content/%u", kind);
        g_test_add_data_func(name, GUINT_TO_POINTER(kind), test_any_content_survives);
    }
    g_test_add_func("/recoder/size", test_the_same_content_is_about_as_small_as_before);
    g_test_add_func("/recoder/false-precedent", test_a_false_precedent_changes_no_byte);
    return g_test_run();
}
