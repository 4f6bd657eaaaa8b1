#include "format/zstd/sequences.h"

#include "base/machine.h"
#include "format/zstd/fse.h"

enum { LOOKED_UP = 128, OPEN_BITS_BESIDE_STATES = 56 - SEQUENCE_PARTS * FSE_MOST_TABLE_BITS };

// A sequence is coded in its own place.
typedef union {
    Sequence sequence;
    struct __attribute__((packed)) {
        uint64_t open;
        uint8_t open_bits, codes[SEQUENCE_PARTS];
    };
} Slot;

// From LOOKED_UP on, a length has one more code for each doubling.
static uint8_t CODES[SEQUENCE_PARTS][LOOKED_UP + 1];

static void *list_codes(G_GNUC_UNUSED void *unused) {
    for (SequencePart part = OF_LITERALS; part <= OF_MATCH; part += OF_MATCH - OF_LITERALS)
        for (unsigned length = 0, code = 0, end = 1; length <= LOOKED_UP; length++) {
            if (length == end)
                end += 1U << zstd_open_bits(part, ++code);
            CODES[part][length] = (uint8_t)code;
        }
    return NULL;
}

static ALWAYS_INLINE unsigned put_length(SequencePart part, uint32_t length, BitWriter *open) {
    if (__builtin_expect(length < (part == OF_LITERALS ? 16 : 32), 1))
        return length;
    unsigned code =
        length < LOOKED_UP ? CODES[part][length] : CODES[part][LOOKED_UP] + top_bit(length / LOOKED_UP);
    bits_put(open, low_bits(length, zstd_open_bits(part, code)), zstd_open_bits(part, code));
    return code;
}

static ALWAYS_INLINE void find_codes(Slot *slots, size_t count, uint32_t counts[][ZSTD_MOST_CODES]) {
    for (Slot *slot = slots; slot < slots + count; slot++) {
        Sequence sequence = slot->sequence;
        BitWriter open = {0};
        unsigned literals = put_length(OF_LITERALS, sequence.literal_bytes, &open);
        unsigned match = put_length(OF_MATCH, sequence.match_bytes - ZSTD_SHORTEST_MATCH, &open);
        unsigned offset = top_bit(sequence.offset_value);
        bits_put(&open, low_bits(sequence.offset_value, offset), offset);
        slot->open = open.pending;
        store_u32(&slot->open_bits, (uint32_t)open.pending_bits | literals << 8 | offset << 16 | match << 24);
        counts[OF_LITERALS][literals]++;
        counts[OF_OFFSET][offset]++;
        counts[OF_MATCH][match]++;
    }
}

static uint8_t *put_count(size_t count, uint8_t *to) {
    if (count >= 128)
        *to++ = (uint8_t)(0x80 | count >> 8);
    *to++ = (uint8_t)count;
    return to;
}

static ALWAYS_INLINE uint8_t *put_codes(const FseTable *tables, const Slot *slots, size_t count,
                                        uint8_t *to) {
    const Slot *slot = slots + count - 1;
    uint32_t literals = fse_start(&tables[OF_LITERALS], slot->codes[OF_LITERALS]),
             offset = fse_start(&tables[OF_OFFSET], slot->codes[OF_OFFSET]),
             match = fse_start(&tables[OF_MATCH], slot->codes[OF_MATCH]);
    BitWriter out = {to, slot->open, slot->open_bits};
    while (slot > slots) {
        slot--;
        bits_flush(&out);
        offset = fse_step(&tables[OF_OFFSET], offset, slot->codes[OF_OFFSET], &out);
        match = fse_step(&tables[OF_MATCH], match, slot->codes[OF_MATCH], &out);
        literals = fse_step(&tables[OF_LITERALS], literals, slot->codes[OF_LITERALS], &out);
        if (__builtin_expect(slot->open_bits > OPEN_BITS_BESIDE_STATES, 0))
            bits_flush(&out);
        bits_put(&out, slot->open, slot->open_bits);
    }
    fse_finish(&tables[OF_MATCH], match, &out);
    fse_finish(&tables[OF_OFFSET], offset, &out);
    fse_finish(&tables[OF_LITERALS], literals, &out);
    return bits_end(out);
}

static ALWAYS_INLINE uint8_t *put_slots(Slot *slots, size_t count, uint8_t *modes) {
    uint32_t counts[SEQUENCE_PARTS][ZSTD_MOST_CODES] = {0};
    FseTable tables[SEQUENCE_PARTS];
    find_codes(slots, count, counts);
    uint8_t *to = modes + 1;
    *modes = 0;
    for (SequencePart part = 0; part < SEQUENCE_PARTS; part++) {
        to = fse_describe(counts[part], FSE_MOST_TABLE_BITS, &tables[part], to);
        *modes |= (tables[part].table_bits ? TABLE_STATED : TABLE_ONE_CODE) << (6 - 2 * part);
    }
    return put_codes(tables, slots, count, to);
}

WITH_AVX2 static uint8_t *put_slots_with_avx2(Slot *slots, size_t count, uint8_t *to) {
    return put_slots(slots, count, to);
}

uint8_t *zstd_sequences_write(Sequence *sequences, size_t count, uint8_t *to) {
    static GOnce once = G_ONCE_INIT;
    g_once(&once, list_codes, NULL);
    to = put_count(count, to);
    if (count == 0)
        return to;
    return machine_has_avx2() ? put_slots_with_avx2((Slot *)sequences, count, to)
                              : put_slots((Slot *)sequences, count, to);
}

uint8_t *zstd_sequences_write_alike(Sequence sequence, size_t count, uint8_t *to) {
    // An offset's value is its open bits and then a 1, which also ends the bits.
    const uint8_t section[] = {
        TABLE_ONE_CODE * 0x54, (uint8_t)sequence.literal_bytes, (uint8_t)top_bit(sequence.offset_value),
        (uint8_t)(sequence.match_bytes - ZSTD_SHORTEST_MATCH), (uint8_t)sequence.offset_value};
    return mempcpy(put_count(count, to), section, sizeof section);
}
