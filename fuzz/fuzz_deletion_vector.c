// A bitmap that is accepted keeps its positions when it is written and read again. The input is given a true
// length and checksum, which would otherwise stop nearly every one.
#include "format/deletion_vector.h"
#include "support/check.h"
#include "support/vectors.h"

enum { END = 5 * 65536 + 77 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Error error, *err = &error;
    g_autoptr(Budget) budget = budget_new(4 << 20);
    g_auto(PositionSet) first = position_set_make(budget), second = position_set_make(budget);
    VectorSummary theirs, ours;
    g_autoptr(Arena) arena = arena_new();
    if (deletion_vector_decode(vector_around(arena, (Str){data, size}), END, &first, &theirs, err) !=
        SINTER_OK)
        return 0;
    g_auto(Buffer) written = {.budget = budget};
    ASSERT_OK(deletion_vector_encode(&first, &written, err));
    ASSERT_OK(deletion_vector_decode(buffer_str(&written), INT64_MAX, &second, &ours, err));
    g_assert_cmpint(ours.highest, <, END);
    g_assert_cmpint(ours.count, ==, theirs.highest < END ? theirs.count : position_set_count(&first, 0, END));
    ASSERT_OK(position_set_add_all(&second, &first, err));
    g_assert_cmpint(position_set_count(&second, 0, END), ==, ours.count);
    return 0;
}
