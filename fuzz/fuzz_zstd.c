// The input is an earlier frame, sound or not. Whatever is recoded after it, the library must read back.
#include "format/codec.h"
#include "format/zstd/recoder.h"
#include "support/check.h"

#include <zstd.h>

enum { MOST_BYTES = 300 * 1024, MOST_PIECES = 64 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Error error, *err = &error;
    g_autoptr(Budget) budget = budget_new(32 << 20);
    g_auto(Buffer) frame = {.budget = budget}, earlier = frame, content = frame, recoded = frame;
    ASSERT_OK(buffer_reset(&frame, 0, err));
    ASSERT_OK(buffer_append(&frame, data, size, err));
    ASSERT_OK(buffer_reset(&earlier, MIN(ZSTD_getFrameContentSize(data, size), MOST_BYTES), err));
    earlier.size = ZSTD_decompress(earlier.data, earlier.size, data, size);
    Str source = ZSTD_isError(earlier.size) ? buffer_str(&frame) : buffer_str(&earlier);
    if (source.size == 0)
        return 0;

    Piece pieces[MOST_PIECES];
    size_t count = 0;
    for (size_t from = 0; from < source.size && count < MOST_PIECES; count++) {
        uint8_t choice = data[size - 1 - count % size];
        size_t start = choice % 4 == 3 ? from / 2 : from, left = source.size - start;
        pieces[count] =
            (Piece){(uint32_t)start, (uint32_t)content.size, (uint32_t)(1 + (left - 1) * choice / 255)};
        ASSERT_OK(buffer_append(&content, source.data + start, pieces[count].size_bytes, err));
        from = MAX(from, start + pieces[count].size_bytes) + choice % 3;
    }
    Recoder recoder = recoder_make(budget);
    Precedent precedent = {buffer_str(&frame), pieces, count};
    Status status = recoder_compress(&recoder, buffer_str(&content), precedent, &recoded, err);
    recoder_clear(&recoder);
    if (status != SINTER_OK)
        return 0;
    g_autoptr(Codecs) codecs = codecs_new();
    earlier.size = 0;
    ASSERT_OK(codec_decompress(codecs, CODEC_ZSTD, buffer_str(&recoded), content.size, &earlier, err));
    g_assert_true(str_equal(buffer_str(&earlier), buffer_str(&content)));
    return 0;
}
