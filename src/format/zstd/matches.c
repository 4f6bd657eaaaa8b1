#include "format/zstd/matches.h"

#include "base/machine.h"
#include "format/zstd/format.h"

enum { MOST_TABLE_BITS = 9, MOST_STATE_BITS = 3 * MOST_TABLE_BITS, RARE = -1 };

typedef struct {
    unsigned table_bits, code_count;
    int16_t shares[ZSTD_MOST_CODES]; // of the states; a RARE code has one, from the end of the table
} Distribution;

static const Distribution PREDEFINED[SEQUENCE_PARTS] = {
    {6, 36, {4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1,  1,  2,  2,
             2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1}},
    {5, 29, {1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1}},
    {6, 53, {1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,  1,  1,  1,  1,  1,  1, 1,
             1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1}},
};

// A state of a table.
typedef struct {
    uint8_t state_bits, open_bits;
    uint16_t next; // less what the state's bits say
    uint32_t base; // less what the open bits say
} Cell;

typedef struct {
    Cell cells[SEQUENCE_PARTS][1 << MOST_TABLE_BITS];
    unsigned table_bits[SEQUENCE_PARTS];
    bool has_tables;
    RecentOffsets recent;
    uint32_t at; // in the content
} Frame;

// The bits are read from their end. Reading past their start gives zeros.
typedef struct {
    const uint8_t *bits;
    int64_t left;
    size_t literals, offset, match; // states
} Reader;

// A sequence is read into the place of its match.
typedef union {
    Sequence sequence;
    Match match;
} Slot;

static Str drop(Str bytes, size_t count) {
    count = MIN(count, bytes.size);
    return (Str){bytes.data + count, bytes.size - count};
}

// Each share takes as many bits as what remains needs, or one fewer if it is small. Zeros come in runs.
static bool read_distribution(Str *section, SequencePart part, Distribution *out) {
    *out = (Distribution){(section->data[0] & 15U) + 5};
    size_t bit = 4;
    for (unsigned left = 1U << out->table_bits; left;) {
        if (out->code_count >= zstd_code_count(part) || bit / 8 >= section->size)
            return false;
        uint64_t window = load_u64(section->data + bit / 8) >> bit % 8;
        unsigned bits = top_bit(left + 1), short_values = (2U << bits) - 2 - left;
        unsigned value = (unsigned)low_bits(window, bits);
        if (value >= short_values) {
            value += window >> bits & 1 ? (1U << bits) - short_values : 0;
            bits++;
        }
        out->shares[out->code_count++] = (int16_t)((int)value - 1);
        left -= value ? value - 1 : 1;
        for (unsigned zeros = 3; value == 1 && zeros == 3 && out->code_count < ZSTD_MOST_CODES; bits += 2)
            out->code_count += zeros = window >> bits & 3;
        bit += bits;
    }
    *section = drop(*section, (bit + 7) / 8);
    return out->table_bits <= MOST_TABLE_BITS;
}

static void build_table(SequencePart part, const Distribution *from, Cell *cells) {
    unsigned size = 1U << from->table_bits, common = size;
    uint8_t owners[1 << MOST_TABLE_BITS] = {0};
    Cell of_code[ZSTD_MOST_CODES] = {0}; // in which `next` counts its states
    uint32_t base = part == OF_LITERALS ? 0 : part == OF_OFFSET ? 1 : ZSTD_SHORTEST_MATCH;
    for (unsigned code = 0; code < from->code_count; base += 1U << zstd_open_bits(part, code++)) {
        of_code[code] =
            (Cell){0, (uint8_t)zstd_open_bits(part, code), (uint16_t)abs(from->shares[code]), base};
        if (from->shares[code] == RARE)
            owners[--common] = (uint8_t)code;
    }
    for (unsigned code = 0, state = 0; code < from->code_count; code++)
        for (int left = from->shares[code]; left > 0; state = zstd_next_dealt(state, size))
            if (state < common) {
                owners[state] = (uint8_t)code;
                left--;
            }
    for (unsigned state = 0; state < size; state++) {
        Cell *code = &of_code[owners[state]];
        unsigned turn = code->next++, bits = from->table_bits - top_bit(turn);
        cells[state] = (Cell){(uint8_t)bits, code->open_bits, (uint16_t)((turn << bits) - size), code->base};
    }
}

static bool read_table(Frame *frame, SequencePart part, TableMode mode, Str *section) {
    Distribution distribution = PREDEFINED[part];
    if (mode == TABLE_AS_BEFORE)
        return frame->has_tables;
    if (mode == TABLE_STATED && !read_distribution(section, part, &distribution))
        return false;
    if (mode == TABLE_ONE_CODE) {
        distribution = (Distribution){0, MIN(section->data[0] + 1U, zstd_code_count(part))};
        distribution.shares[distribution.code_count - 1] = 1;
        *section = drop(*section, 1);
    }
    build_table(part, &distribution, frame->cells[part]);
    frame->table_bits[part] = distribution.table_bits;
    return true;
}

static uint32_t read_bits(Reader *in, unsigned count) {
    in->left -= count;
    return in->left < 0 ? 0 : (uint32_t)low_bits(load_u64(in->bits + in->left / 8) >> in->left % 8, count);
}

static void read_sequence(const Frame *frame, Reader *in, Sequence *out) {
    Cell literals = frame->cells[OF_LITERALS][in->literals], offset = frame->cells[OF_OFFSET][in->offset],
         match = frame->cells[OF_MATCH][in->match];
    out->offset_value = offset.base + read_bits(in, offset.open_bits);
    out->match_bytes = match.base + read_bits(in, match.open_bits);
    out->literal_bytes = literals.base + read_bits(in, literals.open_bits);
    in->literals = literals.next + read_bits(in, literals.state_bits);
    in->match = match.next + read_bits(in, match.state_bits);
    in->offset = offset.next + read_bits(in, offset.state_bits);
}

static ALWAYS_INLINE uint32_t take_bits(uint64_t word, int64_t *left, uint8_t count) {
    *left -= count;
    return (uint32_t)low_bits(word >> (*left & 63), count);
}

// The same for as long as a word holds all the bits of a sequence. Returns the first slot that it leaves.
static ALWAYS_INLINE Slot *read_short_sequences(const Frame *frame, Reader *shared, Slot *slot,
                                                const Slot *end) {
    Reader in = *shared;
    for (; slot < end && in.left >= 56; slot++) {
        const Cell *literals = &frame->cells[OF_LITERALS][in.literals],
                   *offset = &frame->cells[OF_OFFSET][in.offset], *match = &frame->cells[OF_MATCH][in.match];
        int64_t byte = (in.left >> 3) - 7, left = 56 | (in.left & 7);
        uint64_t word = load_u64(in.bits + byte);
        slot->sequence.offset_value = offset->base + take_bits(word, &left, offset->open_bits);
        slot->sequence.match_bytes = match->base + take_bits(word, &left, match->open_bits);
        slot->sequence.literal_bytes = literals->base + take_bits(word, &left, literals->open_bits);
        if (__builtin_expect(left < MOST_STATE_BITS, 0))
            break;
        in.literals = literals->next + take_bits(word, &left, literals->state_bits);
        in.match = match->next + take_bits(word, &left, match->state_bits);
        in.offset = offset->next + take_bits(word, &left, offset->state_bits);
        in.left = 8 * byte + left;
    }
    *shared = in;
    return slot;
}

WITH_AVX2 static Slot *read_short_with_avx2(const Frame *frame, Reader *in, Slot *slot, const Slot *end) {
    return read_short_sequences(frame, in, slot, end);
}

static void read_sequences(const Frame *frame, Str bits, Slot *slot, const Slot *end) {
    Reader in = {bits.data, (int64_t)(8 * (bits.size - 1) + top_bit(bits.data[bits.size - 1] | 1U))};
    in.literals = read_bits(&in, frame->table_bits[OF_LITERALS]);
    in.offset = read_bits(&in, frame->table_bits[OF_OFFSET]);
    in.match = read_bits(&in, frame->table_bits[OF_MATCH]);
    for (bool has_avx2 = machine_has_avx2(); slot < end; slot++) {
        slot = has_avx2 ? read_short_with_avx2(frame, &in, slot, end - 1)
                        : read_short_sequences(frame, &in, slot, end - 1);
        read_sequence(frame, &in, &slot->sequence);
    }
}

static void place_matches(Frame *frame, Slot *slots, size_t count, uint32_t literal_bytes) {
    RecentOffsets recent = frame->recent;
    uint32_t at = frame->at;
    for (size_t i = 0; i < count; i++) {
        Sequence sequence = slots[i].sequence;
        recent_offsets_use(&recent, sequence);
        slots[i].match = (Match){at + sequence.literal_bytes, sequence.match_bytes, recent.first};
        at += sequence.literal_bytes + sequence.match_bytes;
        literal_bytes -= sequence.literal_bytes;
    }
    frame->at = at + literal_bytes;
    frame->recent = recent;
}

// Returns how many they are.
static uint32_t skip_literals(Str *block) {
    uint64_t header = load_u64(block->data);
    unsigned format = header >> 2 & 3;
    if ((header & 3) >= LITERALS_HUFFMAN) {
        unsigned bits = format < 2 ? 10 : 6 + 4 * format;
        *block = drop(*block, (4 + 2 * bits) / 8 + low_bits(header >> (4 + bits), bits));
        return (uint32_t)low_bits(header >> 4, bits);
    }
    unsigned header_bytes = format == 1 ? 2 : format == 3 ? 3 : 1;
    uint32_t count = (uint32_t)low_bits(header, 8 * header_bytes) >> (header_bytes == 1 ? 3 : 4);
    *block = drop(*block, header_bytes + ((header & 3) == LITERALS_RAW ? count : 1));
    return count;
}

static size_t read_sequence_count(Str *block) {
    const uint8_t *at = block->data;
    *block = drop(*block, at[0] < 128 ? 1 : at[0] < 255 ? 2 : 3);
    return at[0] < 128 ? at[0] : at[0] < 255 ? (at[0] - 128U) << 8 | at[1] : 0x7f00U + at[1] + (at[2] << 8U);
}

static bool read_tables(Frame *frame, Str *block) {
    uint8_t modes = block->data[0];
    *block = drop(*block, 1);
    for (SequencePart part = 0; part < SEQUENCE_PARTS; part++)
        if (!read_table(frame, part, modes >> (6 - 2 * part) & 3, block))
            return false;
    frame->has_tables = true;
    return block->size;
}

Status zstd_list_matches(Str bytes, Buffer *out, Error *err) {
    TRY(buffer_reset(out, 0, err));
    Frame frame;
    frame.has_tables = false;
    frame.at = 0;
    frame.recent = FIRST_RECENT_OFFSETS;
    bytes = drop(bytes, zstd_frame_header_bytes(bytes.data[4]));
    for (uint32_t header = 0; !(header & 1) && bytes.size;) {
        header = load_u32(bytes.data) & 0xffffff;
        BlockType type = header >> 1 & 3;
        Str block = drop(bytes, ZSTD_BLOCK_HEADER_BYTES);
        bytes = drop(block, type == BLOCK_ONE_BYTE ? 1 : header >> 3);
        block.size -= bytes.size;
        uint32_t literal_bytes = type == BLOCK_COMPRESSED ? skip_literals(&block) : header >> 3;
        size_t count = type == BLOCK_COMPRESSED ? read_sequence_count(&block) : 0;
        if (count && !read_tables(&frame, &block))
            break;
        TRY(buffer_reserve(out, count * sizeof(Match), err));
        Slot *slots = (Slot *)buffer_end(out);
        if (count)
            read_sequences(&frame, block, slots, slots + count);
        place_matches(&frame, slots, count, literal_bytes);
        out->size += count * sizeof(Match);
    }
    return SINTER_OK;
}
