#include "format/parquet/rle.h"

#include "base/varint.h"

static const uint64_t EVERY_BYTE = 0x0101010101010101;

// A run interrupts bit packing, which costs two headers and slows readers, so it must save this much.
enum { SHORTEST_RUN_BITS = 64 };

typedef struct {
    size_t count;
    const uint8_t *packed; // NULL for a run of `value`
    uint32_t value;
} Run;

// Takes the next run, cut to `wanted` values. Some writers leave out the padding of the last group.
static ALWAYS_INLINE bool next_run(const uint8_t **at, const uint8_t *end, unsigned width, size_t wanted,
                                   Run *run) {
    uint64_t header = 0;
    if (!varint_read(at, end, &header) || header > UINT32_MAX)
        return false;
    bool packed = header & 1;
    run->count = MIN(packed ? (header >> 1) * 8 : header >> 1, wanted);
    size_t size = packed ? (run->count * width + 7) / 8 : (width + 7) / 8;
    if (size > (size_t)(end - *at))
        return false;
    run->packed = packed && width ? *at : NULL;
    run->value = packed ? 0 : (uint32_t)(load_u32(*at) & (((uint64_t)1 << size * 8) - 1));
    *at += size;
    return true;
}

bool rle_decode_indices(const Kernels *kernels, Str bytes, unsigned width, size_t count, uint32_t *to) {
    const uint8_t *at = bytes.data, *end = at + bytes.size;
    for (Run run; count; count -= run.count, to += run.count) {
        if (!next_run(&at, end, width, count, &run))
            return false;
        if (run.packed) {
            kernels->unpack(run.packed, (run.count + 7) / 8, width, to);
            continue;
        }
        uint32_t eight[8];
        for (size_t i = 0; i < 8; i++)
            eight[i] = run.value;
        for (size_t i = 0; i < run.count; i += 8)
            memcpy(to + i, eight, sizeof eight);
    }
    return true;
}

void rle_unpack_bits(const uint8_t *from, size_t count, uint8_t *to) {
    for (size_t i = 0; i < count; i += 8) {
        uint64_t spread = from[i / 8] * EVERY_BYTE & 0x8040201008040201;
        store_u64(to + i, (spread + 0x7f * EVERY_BYTE) >> 7 & EVERY_BYTE);
    }
}

void rle_pack_bits(const uint8_t *from, size_t count, uint8_t *to) {
    for (size_t i = 0; i < count; i += 8) {
        uint64_t eight = load_u64(from + i) & EVERY_BYTE >> (count - i < 8 ? 64 - 8 * (count - i) : 0);
        to[i / 8] = (uint8_t)(eight * 0x0102040810204080 >> 56);
    }
}

static void unpack_levels(const uint8_t *from, size_t count, unsigned width, uint8_t *to) {
    for (size_t start = 0; start < count; start += 8, from += width) {
        uint64_t group = load_u64(from);
        for (unsigned i = 0; i < 8; i++)
            *to++ = (uint8_t)(group >> i * width & ((1U << width) - 1));
    }
}

bool rle_decode_levels(Str bytes, unsigned width, size_t count, uint8_t *to) {
    const uint8_t *at = bytes.data, *end = at + bytes.size;
    for (Run run; count; count -= run.count, to += run.count) {
        if (!next_run(&at, end, width, count, &run))
            return false;
        if (!run.packed)
            memset(to, (int)run.value, run.count);
        else if (width == 1)
            rle_unpack_bits(run.packed, run.count, to);
        else
            unpack_levels(run.packed, run.count, width, to);
    }
    return true;
}

bool rle_is_run(Str bytes, size_t count, uint8_t level) {
    Run run;
    return next_run(&bytes.data, bytes.data + bytes.size, rle_width(level), count, &run) && !run.packed &&
           run.count == count && run.value == level;
}

void rle_decode_legacy_levels(const uint8_t *from, unsigned width, size_t count, uint8_t *to) {
    for (size_t i = 0, bit = 0; i < count; i++, bit += width)
        to[i] = (uint8_t)(__builtin_bswap32(load_u32(from + bit / 8)) << bit % 8 >> (32 - width));
}

static ALWAYS_INLINE uint32_t item_at(const void *items, size_t item_bytes, size_t i) {
    return item_bytes == 1 ? ((const uint8_t *)items)[i] : ((const uint32_t *)items)[i];
}

static size_t mixed_level_groups(const uint8_t *levels, size_t groups) {
    size_t group = 0;
    while (group < groups && load_u64(levels + 8 * group) != levels[8 * group] * EVERY_BYTE)
        group++;
    return group;
}

static void pack_levels(const uint8_t *from, size_t groups, unsigned width, uint8_t *to) {
    if (width == 1) {
        rle_pack_bits(from, groups * 8, to);
        return;
    }
    for (; groups; groups--, to += width) {
        uint64_t group = 0;
        for (unsigned i = 0; i < 8; i++)
            group |= (uint64_t)*from++ << i * width;
        store_u64(to, group);
    }
}

static ALWAYS_INLINE void pack_items(const Kernels *kernels, const void *items, size_t item_bytes,
                                     size_t groups, unsigned width, uint8_t *to) {
    if (item_bytes == 1)
        pack_levels(items, groups, width, to);
    else
        kernels->pack(items, groups, width, to);
}

// Only the last packed run may have a count that is not a multiple of 8; it is padded with zeros.
static ALWAYS_INLINE uint8_t *put_packed(const Kernels *kernels, const uint8_t *items, size_t item_bytes,
                                         size_t count, unsigned width, uint8_t *to) {
    if (count == 0)
        return to;
    size_t groups = count / 8;
    to = varint_write(to, (count + 7) / 8 << 1 | 1);
    pack_items(kernels, items, item_bytes, groups, width, to);
    to += groups * width;
    if (count % 8 == 0)
        return to;
    uint32_t last[8] = {0};
    memcpy(last, items + groups * 8 * item_bytes, count % 8 * item_bytes);
    pack_items(kernels, last, item_bytes, 1, width, to);
    return to + width;
}

static ALWAYS_INLINE uint8_t *put_run(uint32_t value, size_t count, unsigned width, uint8_t *to) {
    to = varint_write(to, count << 1);
    store_u32(to, value);
    return to + (width + 7) / 8;
}

// Where the run that fills the group of 8 at `start` ends.
static ALWAYS_INLINE size_t run_end(const uint8_t *items, size_t item_bytes, size_t start, size_t count) {
    uint64_t word = item_at(items, item_bytes, start) * (item_bytes == 1 ? EVERY_BYTE : 0x100000001);
    size_t at = (start + 8) * item_bytes, end = count * item_bytes;
    for (; at < end; at += 8) {
        uint64_t differences = load_u64(items + at) ^ word;
        if (differences) {
            at += (size_t)__builtin_ctzll(differences) / 8;
            break;
        }
    }
    return MIN(at / item_bytes, count);
}

// Runs are looked for only where a packed run could end, which is every 8 values from its start.
static ALWAYS_INLINE uint8_t *encode(const Kernels *kernels, const uint8_t *items, size_t item_bytes,
                                     size_t count, unsigned width, uint8_t *to) {
    size_t written = 0;
    for (size_t at = 0; at + 8 <= count;) {
        const void *rest = items + at * item_bytes;
        size_t groups = (count - at) / 8;
        at += 8 * (item_bytes == 1 ? mixed_level_groups(rest, groups) : kernels->mixed_groups(rest, groups));
        if (at + 8 > count)
            break;
        size_t length = run_end(items, item_bytes, at, count) - at;
        if (length * width < SHORTEST_RUN_BITS) {
            at += length / 8 * 8;
            continue;
        }
        to = put_packed(kernels, items + written * item_bytes, item_bytes, at - written, width, to);
        to = put_run(item_at(items, item_bytes, at), length, width, to);
        written = at += length;
    }
    return put_packed(kernels, items + written * item_bytes, item_bytes, count - written, width, to);
}

// A run and the header of the packed run before it never take twice the bits that they replace.
static MUST_USE Status reserve_encoded(Buffer *out, size_t count, unsigned width, Error *err) {
    return buffer_reserve(out, (count / 8 + 1) * width * 2 + (size_t)2 * VARINT_MAX_BYTES, err);
}

Status rle_encode_indices(const Kernels *kernels, const uint32_t *indices, size_t count, unsigned width,
                          Buffer *out, Error *err) {
    TRY(reserve_encoded(out, count, width, err));
    uint8_t *end = encode(kernels, (const uint8_t *)indices, sizeof *indices, count, width, buffer_end(out));
    out->size = (size_t)(end - out->data);
    return SINTER_OK;
}

Status rle_encode_levels(const uint8_t *levels, size_t count, uint8_t max_level, Buffer *out, Error *err) {
    unsigned width = rle_width(max_level);
    TRY(reserve_encoded(out, levels ? count : 0, width, err));
    uint8_t *end = levels ? encode(NULL, levels, 1, count, width, buffer_end(out))
                          : put_run(max_level, count, width, buffer_end(out));
    out->size = (size_t)(end - out->data);
    return SINTER_OK;
}
