// A bitmap that is accepted keeps its positions when it is written and read again. The input is given a true
// length and checksum, which would otherwise stop nearly every one.
#include "format/deletion_vector.h"
#include "support/check.h"

#include <libdeflate.h>

enum { END = 5 * 65536 + 77 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Error error, *err = &error;
    g_autoptr(Budget) budget = budget_new(4 << 20);
    g_auto(PositionSet) first = position_set_make(budget), second = position_set_make(budget);
    VectorSummary theirs, ours;
    g_autofree uint8_t *blob = g_malloc(size + 12);
    store_u32(blob, GUINT32_TO_BE((uint32_t)size + 4));
    store_u32(blob + 4, 0x6439d3d1);
    memcpy(blob + 8, data, size);
    store_u32(blob + 8 + size, GUINT32_TO_BE(libdeflate_crc32(0, blob + 4, size + 4)));
    if (deletion_vector_decode((Str){blob, size + 12}, END, &first, &theirs, err) != SINTER_OK)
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
