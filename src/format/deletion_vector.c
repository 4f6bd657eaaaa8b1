// Roaring cuts positions into bitmaps by their upper 32 bits, and those into containers by the next 16. A
// container is a sorted array, a list of runs, or 65,536 bits laid out as a PositionSet has them.
#include "format/deletion_vector.h"

#include <libdeflate.h>

enum {
    MAGIC = 0x6439d3d1,
    FRAME_BYTES = 12, // the length, the magic number and the checksum
    COOKIE_WITHOUT_RUNS = 12346,
    COOKIE_WITH_RUNS = 12347,
    FEWEST_WITH_OFFSETS = 4, // a bitmap with runs and fewer containers has no table of offsets
    CONTAINER_POSITIONS = 1 << 16,
    CONTAINER_BYTES = CONTAINER_POSITIONS / 8,
    LONGEST_ARRAY = 4096,
};

static uint32_t load_u16(const uint8_t *from) {
    return from[0] | (uint32_t)from[1] << 8;
}

typedef struct {
    Str rest;
    int64_t end;
    PositionSet *out;
    VectorSummary summary;
} Decoding;

static MUST_USE Status take(Decoding *decoding, size_t size_bytes, const uint8_t **out, Error *err) {
    REQUIRE(size_bytes <= decoding->rest.size, "corrupt deletion vector: its bitmap is cut short");
    *out = decoding->rest.data;
    decoding->rest = (Str){*out + size_bytes, decoding->rest.size - size_bytes};
    return SINTER_OK;
}

static MUST_USE Status add_run(Decoding *decoding, int64_t first, int64_t last, Error *err) {
    REQUIRE(first > decoding->summary.highest, "corrupt deletion vector: its positions are out of order");
    decoding->summary = (VectorSummary){decoding->summary.count + (last - first + 1), last};
    last = MIN(last, decoding->end - 1);
    if (last < first)
        return SINTER_OK;
    TRY(position_set_add(decoding->out, last, err));
    uint8_t *bytes = decoding->out->words.data;
    for (; first < last && first % 8; first++)
        bytes[first / 8] |= (uint8_t)(1U << first % 8);
    if (first < last) {
        memset(bytes + first / 8, 0xff, (size_t)(last / 8 - first / 8));
        bytes[last / 8] |= (uint8_t)((1U << last % 8) - 1);
    }
    return SINTER_OK;
}

static MUST_USE Status decode_array(Decoding *decoding, int64_t base, size_t count, Error *err) {
    const uint8_t *items;
    TRY(take(decoding, 2 * count, &items, err));
    for (size_t i = 0; i < count; i++)
        TRY(add_run(decoding, base + load_u16(items + 2 * i), base + load_u16(items + 2 * i), err));
    return SINTER_OK;
}

static MUST_USE Status decode_runs(Decoding *decoding, int64_t base, Error *err) {
    const uint8_t *count, *runs;
    TRY(take(decoding, 2, &count, err));
    TRY(take(decoding, 4 * load_u16(count), &runs, err));
    for (size_t i = 0; i < load_u16(count); i++) {
        uint32_t first = load_u16(runs + 4 * i), last = first + load_u16(runs + 4 * i + 2);
        REQUIRE(last < CONTAINER_POSITIONS, "corrupt deletion vector: a run leaves its container");
        TRY(add_run(decoding, base + first, base + last, err));
    }
    return SINTER_OK;
}

static MUST_USE Status decode_bits(Decoding *decoding, int64_t base, Error *err) {
    const uint8_t *bits;
    TRY(take(decoding, CONTAINER_BYTES, &bits, err));
    REQUIRE(base > decoding->summary.highest, "corrupt deletion vector: its positions are out of order");
    for (size_t i = 0; i < CONTAINER_BYTES; i += 8) {
        uint64_t word = load_u64(bits + i);
        int64_t first = base + (int64_t)i * 8, wanted = decoding->end - first;
        if (!word)
            continue;
        decoding->summary.count += __builtin_popcountll(word);
        decoding->summary.highest = first + (63 - __builtin_clzll(word));
        if (wanted <= 0)
            continue;
        TRY(position_set_reserve(decoding->out, first + 1, err));
        uint8_t *to = decoding->out->words.data + first / 8;
        store_u64(to, load_u64(to) | (wanted < 64 ? word & ~(UINT64_MAX << wanted) : word));
    }
    return SINTER_OK;
}

static MUST_USE Status decode_bitmap(Decoding *decoding, int64_t base, Error *err) {
    const uint8_t *cookie, *run_flags = NULL, *headers, *bytes;
    TRY(take(decoding, 4, &cookie, err));
    size_t count = load_u16(cookie + 2) + 1;
    if (load_u16(cookie) == COOKIE_WITH_RUNS) {
        TRY(take(decoding, (count + 7) / 8, &run_flags, err));
    } else {
        REQUIRE(load_u32(cookie) == COOKIE_WITHOUT_RUNS, "corrupt deletion vector: it is no Roaring bitmap");
        TRY(take(decoding, 4, &bytes, err));
        count = load_u32(bytes);
    }
    TRY(take(decoding, 4 * count, &headers, err));
    if (!run_flags || count >= FEWEST_WITH_OFFSETS)
        TRY(take(decoding, 4 * count, &bytes, err));
    for (size_t i = 0; i < count; i++) {
        int64_t first = base + ((int64_t)load_u16(headers + 4 * i) << 16), before = decoding->summary.count;
        size_t positions = load_u16(headers + 4 * i + 2) + 1;
        TRY(run_flags && run_flags[i / 8] >> i % 8 & 1 ? decode_runs(decoding, first, err)
            : positions <= LONGEST_ARRAY               ? decode_array(decoding, first, positions, err)
                                                       : decode_bits(decoding, first, err));
        REQUIRE(decoding->summary.count - before == (int64_t)positions,
                "corrupt deletion vector: a container does not have the positions that its header counts");
    }
    return SINTER_OK;
}

Status deletion_vector_decode(Str blob, int64_t end, PositionSet *out, VectorSummary *summary, Error *err) {
    REQUIRE(blob.size >= FRAME_BYTES && GUINT32_FROM_BE(load_u32(blob.data)) == blob.size - 8,
            "corrupt deletion vector: its length is not what the manifest records");
    REQUIRE(load_u32(blob.data + 4) == MAGIC, "corrupt deletion vector: it lacks the magic number");
    REQUIRE(libdeflate_crc32(0, blob.data + 4, blob.size - 8) ==
                GUINT32_FROM_BE(load_u32(blob.data + blob.size - 4)),
            "corrupt deletion vector: its checksum is wrong");
    Decoding decoding = {{blob.data + 8, blob.size - FRAME_BYTES}, end, out, {.highest = -1}};
    const uint8_t *count, *key;
    TRY(take(&decoding, 8, &count, err));
    for (uint64_t i = 0; i < load_u64(count); i++) {
        TRY(take(&decoding, 4, &key, err));
        REQUIRE(load_u32(key) <= INT32_MAX, "corrupt deletion vector: a position is negative");
        TRY(decode_bitmap(&decoding, (int64_t)load_u32(key) << 32, err));
    }
    REQUIRE(decoding.rest.size == 0, "corrupt deletion vector: bytes follow its bitmap");
    *summary = decoding.summary;
    return SINTER_OK;
}

typedef struct {
    int64_t base;
    Str bits; // as many of its words as the set has
    size_t count, run_count;
} Container;

static size_t run_bytes(const Container *container) {
    return 2 + 4 * container->run_count;
}

static size_t plain_bytes(const Container *container) {
    return container->count <= LONGEST_ARRAY ? 2 * container->count : CONTAINER_BYTES;
}

static bool uses_runs(const Container *container) {
    return run_bytes(container) < plain_bytes(container);
}

static size_t container_bytes(const Container *container) {
    return MIN(run_bytes(container), plain_bytes(container));
}

static Container container_at(const PositionSet *set, int64_t base) {
    size_t start = (size_t)base / 8;
    Container container = {base, {set->words.data + start, MIN(set->words.size - start, CONTAINER_BYTES)}};
    uint64_t carry = 0;
    for (size_t i = 0; i < container.bits.size; i += 8) {
        uint64_t word = load_u64(container.bits.data + i);
        container.count += (size_t)__builtin_popcountll(word);
        container.run_count += (size_t)__builtin_popcountll(word & ~(word << 1 | carry));
        carry = word >> 63;
    }
    return container;
}

// Room has been reserved.
static void put(Buffer *out, uint64_t value, size_t size_bytes) {
    memcpy(buffer_end(out), &value, size_bytes);
    out->size += size_bytes;
}

static void encode_container(const Container *container, Buffer *out) {
    bool runs = uses_runs(container);
    if (!runs && container->count > LONGEST_ARRAY) {
        memcpy(memset(buffer_end(out), 0, CONTAINER_BYTES), container->bits.data, container->bits.size);
        out->size += CONTAINER_BYTES;
        return;
    }
    if (runs)
        put(out, container->run_count, 2);
    size_t first = 0, next = SIZE_MAX; // the run so far
    for (size_t i = 0; i < container->bits.size; i += 8)
        for (uint64_t word = load_u64(container->bits.data + i); word; word &= word - 1) {
            size_t position = i * 8 + (size_t)__builtin_ctzll(word);
            if (runs && position == next)
                out->size -= 2; // its length is written again
            else
                put(out, first = position, 2);
            if (runs)
                put(out, position - first, 2);
            next = position + 1;
        }
}

static MUST_USE Status encode_bitmap(const Container *containers, size_t count, Buffer *out, Error *err) {
    bool has_runs = false;
    size_t body_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        has_runs |= uses_runs(&containers[i]);
        body_bytes += container_bytes(&containers[i]);
    }
    bool has_offsets = !has_runs || count >= FEWEST_WITH_OFFSETS;
    size_t offset = 4 + (has_runs ? (count + 7) / 8 : 4) + (has_offsets ? 8 : 4) * count;
    TRY(buffer_reserve(out, 4 + offset + body_bytes, err));
    put(out, (uint64_t)containers[0].base >> 32, 4);
    put(out, has_runs ? COOKIE_WITH_RUNS | (count - 1) << 16 : COOKIE_WITHOUT_RUNS | (uint64_t)count << 32,
        has_runs ? 4 : 8);
    for (size_t i = 0; has_runs && i < count; i++) {
        if (i % 8 == 0)
            put(out, 0, 1);
        buffer_end(out)[-1] |= (uint8_t)(uses_runs(&containers[i]) << i % 8);
    }
    for (size_t i = 0; i < count; i++) {
        put(out, (uint64_t)containers[i].base >> 16, 2);
        put(out, containers[i].count - 1, 2);
    }
    for (size_t i = 0; has_offsets && i < count; offset += container_bytes(&containers[i++]))
        put(out, offset, 4);
    for (size_t i = 0; i < count; i++)
        encode_container(&containers[i], out);
    return SINTER_OK;
}

Status deletion_vector_encode(const PositionSet *positions, Buffer *out, Error *err) {
    size_t start = out->size;
    TRY(buffer_append(out, (const uint32_t[]){0, MAGIC, 0, 0}, 16, err));
    g_autoptr(Arena) arena = arena_new();
    uint64_t bitmap_count = 0;
    for (int64_t next = position_set_next(positions, 0); next != INT64_MAX; bitmap_count++) {
        VEC(Container) containers = {0};
        for (int64_t key = next >> 32; next >> 32 == key;) {
            int64_t base = next - next % CONTAINER_POSITIONS;
            VEC_PUSH(arena, &containers, container_at(positions, base));
            next = position_set_next(positions, base + CONTAINER_POSITIONS);
        }
        TRY(encode_bitmap(containers.items, containers.count, out, err));
    }
    size_t length = out->size - start - 4;
    if (length > INT32_MAX - 8)
        return FAIL(err, SINTER_UNSUPPORTED, "a deletion vector would pass the limit of 2 GB");
    store_u32(out->data + start, GUINT32_TO_BE((uint32_t)length));
    store_u64(out->data + start + 8, bitmap_count);
    uint32_t checksum = GUINT32_TO_BE(libdeflate_crc32(0, out->data + start + 4, length));
    return buffer_append(out, &checksum, sizeof checksum, err);
}
