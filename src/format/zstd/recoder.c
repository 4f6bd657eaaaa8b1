#include "format/zstd/recoder.h"

#include "format/zstd/frame.h"
#include "format/zstd/literals.h"
#include "format/zstd/matches.h"
#include "format/zstd/sequences.h"

enum { LOOKUP_STEP_BYTES = 64, SHORT_BYTES = 16 };

// A shorter match costs about what its literals do. With none shorter, a block has few enough.
enum { SHORTEST_BYTES = 4, BLOCK_BYTES = SHORTEST_BYTES * ZSTD_MOST_SEQUENCES };

// Earlier content up to `end` is now `shift` bytes further on, unless it has been left out.
typedef struct {
    uint32_t end, shift;
} Stretch;

// The block that is being gathered.
typedef struct {
    const uint8_t *content;
    uint32_t covered, end; // of the content
    RecentOffsets recent;
    uint8_t *literals;
    Sequence *sequences;
} Block;

typedef struct {
    Recoder *recoder;
    Str content;
    Block block;
    uint32_t block_start;
    RecentOffsets recent_before;
    uint8_t *to;
} Frame;

Recoder recoder_make(Budget *budget) {
    Buffer empty = {.budget = budget};
    return (Recoder){empty, empty, empty, empty, empty};
}

void recoder_clear(Recoder *recoder) {
    buffer_free(&recoder->matches);
    buffer_free(&recoder->stretches);
    buffer_free(&recoder->lookup);
    buffer_free(&recoder->literals);
    buffer_free(&recoder->sequences);
}

static void start_block(Frame *frame) {
    Block *block = &frame->block;
    frame->block_start = block->covered;
    frame->recent_before = block->recent;
    block->end = (uint32_t)MIN(block->covered + BLOCK_BYTES, frame->content.size);
    block->literals = frame->recoder->literals.data;
    block->sequences = (Sequence *)frame->recoder->sequences.data;
}

// With literals up to its end.
static void end_block(Frame *frame) {
    Block *block = &frame->block;
    uint8_t *literals = frame->recoder->literals.data, *body = frame->to + ZSTD_BLOCK_HEADER_BYTES;
    Sequence *sequences = (Sequence *)frame->recoder->sequences.data;
    block->literals = mempcpy(block->literals, block->content + block->covered, block->end - block->covered);
    uint8_t *end = zstd_literals_write((Str){literals, (size_t)(block->literals - literals)}, body);
    end = zstd_sequences_write(sequences, (size_t)(block->sequences - sequences), end);
    size_t content_bytes = block->end - frame->block_start;
    bool is_smaller = (size_t)(end - body) < content_bytes;
    if (!is_smaller) {
        end = mempcpy(body, block->content + frame->block_start, content_bytes);
        block->recent = frame->recent_before;
    }
    zstd_frame_put_block_header(is_smaller ? BLOCK_COMPRESSED : BLOCK_RAW, (size_t)(end - body),
                                block->end == frame->content.size, frame->to);
    frame->to = end;
    block->covered = block->end;
    start_block(frame);
}

// After SHORT_BYTES of its literals have been copied.
static ALWAYS_INLINE void put_sequence(Block *block, Match match) {
    Sequence sequence = {match.at - block->covered, match.size_bytes, match.offset + 3};
    uint32_t has_literals = sequence.literal_bytes != 0;
    if (__builtin_expect(match.offset == block->recent.first, 0) && has_literals)
        sequence.offset_value = 1;
    else if (__builtin_expect(match.offset == block->recent.second, 0))
        sequence.offset_value = 1 + has_literals;
    recent_offsets_use(&block->recent, sequence);
    *block->sequences++ = sequence;
    block->literals += sequence.literal_bytes;
    block->covered = match.at + match.size_bytes;
}

// Adds as much of any match as holds.
static void add_match(Frame *frame, Match match) {
    Block *block = &frame->block;
    size_t at = MAX(match.at, block->covered), end = at;
    size_t most = MIN((size_t)match.at + match.size_bytes, frame->content.size);
    if (match.offset == 0 || match.offset > at)
        return;
    const uint8_t *content = block->content;
    while (end + 8 <= most && load_u64(content + end) == load_u64(content + end - match.offset))
        end += 8;
    while (end < most && content[end] == content[end - match.offset])
        end++;
    for (; at + SHORTEST_BYTES <= end; at = MAX(at, block->covered))
        if (at + SHORTEST_BYTES > block->end) {
            end_block(frame);
        } else {
            memcpy(block->literals, content + block->covered, at - block->covered);
            put_sequence(block, (Match){(uint32_t)at, (uint32_t)(MIN(end, block->end) - at), match.offset});
        }
}

// Where a byte of the earlier content is now, if it was kept.
static ALWAYS_INLINE uint32_t place_of(const Stretch *stretches, const uint32_t *lookup, uint32_t from) {
    const Stretch *stretch = &stretches[lookup[from / LOOKUP_STEP_BYTES]];
    while (__builtin_expect(from >= stretch->end, 0))
        stretch++;
    return from + stretch->shift;
}

static ALWAYS_INLINE bool are_equal(const uint8_t *a, const uint8_t *b, size_t short_size) {
    static const uint64_t ones[] = {UINT64_MAX, UINT64_MAX, 0, 0};
    const uint8_t *mask = (const uint8_t *)ones + SHORT_BYTES - short_size;
    return !(((load_u64(a) ^ load_u64(b)) & load_u64(mask)) |
             ((load_u64(a + 8) ^ load_u64(b + 8)) & load_u64(mask + 8)));
}

// Adds the matches that start in a piece, and returns the next.
static const Match *add_matches(Frame *frame, Piece piece, const Match *earlier, const Match *end) {
    const Stretch *stretches = (const Stretch *)frame->recoder->stretches.data;
    const uint32_t *lookup = (const uint32_t *)frame->recoder->lookup.data;
    uint32_t shift = piece.to - piece.from, piece_end = piece.from + piece.size_bytes;
    while (earlier < end && earlier->at + earlier->size_bytes <= piece.from)
        earlier++;
    Block block = frame->block;
    for (; earlier < end && earlier->at < piece_end; earlier++) {
        if (earlier->offset > earlier->at)
            continue;
        uint32_t at = earlier->at + shift, from = place_of(stretches, lookup, earlier->at - earlier->offset);
        Match match = {at, earlier->size_bytes, at - from};
        if (__builtin_expect(at - block.covered <= SHORT_BYTES && from < at &&
                                 match.size_bytes - SHORTEST_BYTES <= SHORT_BYTES - SHORTEST_BYTES &&
                                 at + match.size_bytes <= block.end &&
                                 are_equal(block.content + at, block.content + from, match.size_bytes),
                             1)) {
            memcpy(block.literals, block.content + block.covered, SHORT_BYTES);
            put_sequence(&block, match);
            continue;
        }
        frame->block = block;
        add_match(frame, match);
        block = frame->block;
    }
    frame->block = block;
    return earlier;
}

static MUST_USE Status map_pieces(Recoder *recoder, Precedent precedent, Error *err) {
    TRY(buffer_reset(&recoder->stretches, precedent.piece_count * sizeof(Stretch), err));
    TRY(buffer_reset(&recoder->lookup, 0, err));
    Stretch *stretches = (Stretch *)recoder->stretches.data;
    uint32_t count = 0, mapped = 0;
    for (const Piece *piece = precedent.pieces; piece < precedent.pieces + precedent.piece_count; piece++) {
        if (piece->from < mapped)
            continue;
        mapped = piece->from + piece->size_bytes;
        stretches[count] = (Stretch){mapped, piece->to - piece->from};
        while (recoder->lookup.size / sizeof count * LOOKUP_STEP_BYTES < mapped)
            TRY(buffer_append(&recoder->lookup, &count, sizeof count, err));
        count++;
    }
    return SINTER_OK;
}

Status recoder_compress(Recoder *recoder, Str content, Precedent precedent, Buffer *out, Error *err) {
    size_t block_bytes = MIN(content.size, BLOCK_BYTES), block_sequences = block_bytes / SHORTEST_BYTES;
    TRY(zstd_list_matches(precedent.frame, &recoder->matches, err));
    TRY(map_pieces(recoder, precedent, err));
    TRY(buffer_reset(&recoder->literals, block_bytes, err));
    TRY(buffer_reset(&recoder->sequences, block_sequences * sizeof(Sequence), err));
    TRY(buffer_reset(out, zstd_frame_room(content.size) + 256 + zstd_sequences_room(block_sequences), err));
    Frame frame = {recoder,
                   content,
                   {content.data, .recent = FIRST_RECENT_OFFSETS},
                   .to = zstd_frame_put_header(content.size, out->data)};
    start_block(&frame);
    const Match *earlier = (const Match *)recoder->matches.data,
                *end = (const Match *)buffer_end(&recoder->matches);
    uint32_t mapped = 0;
    for (const Piece *piece = precedent.pieces; piece < precedent.pieces + precedent.piece_count; piece++)
        if (piece->from >= mapped) {
            earlier = add_matches(&frame, *piece, earlier, end);
            mapped = piece->from + piece->size_bytes;
        } else {
            uint32_t first = place_of((const Stretch *)recoder->stretches.data,
                                      (const uint32_t *)recoder->lookup.data, piece->from);
            add_match(&frame, (Match){piece->to, piece->size_bytes, piece->to - first});
        }
    do
        end_block(&frame);
    while (frame.block.covered < content.size);
    out->size = (size_t)(frame.to - out->data);
    return SINTER_OK;
}
