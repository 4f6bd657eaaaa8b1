#include "format/parquet/decode.h"

#include "base/varint.h"
#include "format/parquet/rle.h"

Decoder decoder_make(Budget *budget) {
    return (Decoder){values_buffer(budget), {.budget = budget}, {.budget = budget}};
}

void decoder_clear(Decoder *decoder) {
    values_buffer_free(&decoder->values);
    buffer_free(&decoder->lengths);
    buffer_free(&decoder->prefixes);
}

static MUST_USE Status decode_booleans(Decoder *decoder, Encoding encoding, Str bytes, size_t count,
                                       Values *out, Error *err) {
    TRY(values_allocate(&decoder->values, 1, count, count, out, err));
    uint8_t *to = decoder->values.data.data;
    if (encoding == ENCODING_PLAIN) {
        REQUIRE((count + 7) / 8 <= bytes.size, "corrupt page: it lacks some of its %zu booleans", count);
        rle_unpack_bits(bytes.data, count, to);
        return SINTER_OK;
    }
    REQUIRE(bytes.size >= 4 && load_u32(bytes.data) <= bytes.size - 4 &&
                rle_decode_levels((Str){bytes.data + 4, load_u32(bytes.data)}, 1, count, to) &&
                kernels_best()->max_level(to, count) <= 1,
            "corrupt page: its runs of booleans are malformed");
    return SINTER_OK;
}

static ALWAYS_INLINE void join_streams(const uint8_t *restrict from, size_t width, size_t count,
                                       uint8_t *restrict to) {
    for (size_t i = 0; i < count; i++)
        for (size_t stream = 0; stream < width; stream++)
            to[i * width + stream] = from[stream * count + i];
}

static MUST_USE Status decode_byte_streams(Decoder *decoder, uint32_t width, Str bytes, size_t count,
                                           Values *out, Error *err) {
    REQUIRE(bytes.size == count * width, "corrupt page: %zu bytes are not %zu values", bytes.size, count);
    TRY(values_allocate(&decoder->values, width, count, bytes.size, out, err));
    uint8_t *to = decoder->values.data.data;
    if (width == 4)
        join_streams(bytes.data, 4, count, to);
    else if (width == 8)
        join_streams(bytes.data, 8, count, to);
    else
        join_streams(bytes.data, width, count, to);
    return SINTER_OK;
}

static ALWAYS_INLINE uint64_t bits_at(const uint8_t *from, size_t bit, unsigned width) {
    uint64_t value = load_u64(from + bit / 8) >> bit % 8;
    if (width > 56 && bit % 8)
        value |= (uint64_t)from[bit / 8 + 8] << (64 - bit % 8);
    return width == 64 ? value : value & (((uint64_t)1 << width) - 1);
}

// DELTA_BINARY_PACKED integers of `width` bytes, consumed from `bytes`. Sums wrap, as the format says.
// Every store writes a whole word, so `to` needs slack.
static bool take_deltas(Str *bytes, size_t width, size_t count, uint8_t *to) {
    const uint8_t *at = bytes->data, *end = at + bytes->size;
    uint64_t block = 0, miniblocks = 0, total = 0, value = 0;
    if (!varint_read(&at, end, &block) || !varint_read(&at, end, &miniblocks) ||
        !varint_read(&at, end, &total) || !varint_read(&at, end, &value) || total != count ||
        miniblocks == 0 || block > INT32_MAX || block < miniblocks || block / miniblocks % 8)
        return false;
    size_t per_miniblock = block / miniblocks;
    value = (uint64_t)zigzag_decode(value);
    store_u64(to, value);
    for (size_t done = 1; done < count;) {
        uint64_t least = 0;
        if (!varint_read(&at, end, &least) || miniblocks > (size_t)(end - at))
            return false;
        least = (uint64_t)zigzag_decode(least);
        const uint8_t *bit_widths = at;
        at += miniblocks;
        for (size_t m = 0; m < miniblocks && done < count; m++) {
            size_t taken = MIN(per_miniblock, count - done), left = (size_t)(end - at);
            unsigned bits = bit_widths[m];
            if (bits > 64 || (taken * bits + 7) / 8 > left)
                return false;
            for (size_t i = 0; i < taken; i++) {
                value += least + bits_at(at, i * bits, bits);
                store_u64(to + done++ * width, value);
            }
            at += MIN(per_miniblock * bits / 8, left);
        }
    }
    *bytes = (Str){at, (size_t)(end - at)};
    return true;
}

static MUST_USE Status decode_deltas(Str *bytes, size_t width, size_t count, Buffer *out, Error *err) {
    TRY(buffer_reset(out, count * width, err));
    REQUIRE(take_deltas(bytes, width, count, out->data), "corrupt page: its deltas are malformed");
    return SINTER_OK;
}

// Each value is some of the one before, if there are `prefixes`, and then its own bytes.
static MUST_USE Status decode_delta_bytes(Decoder *decoder, uint32_t width, bool has_prefixes, Str bytes,
                                          size_t count, Values *out, Error *err) {
    if (has_prefixes)
        TRY(decode_deltas(&bytes, 4, count, &decoder->prefixes, err));
    TRY(decode_deltas(&bytes, 4, count, &decoder->lengths, err));
    const uint32_t *prefixes = has_prefixes ? (const uint32_t *)decoder->prefixes.data : NULL;
    const uint32_t *lengths = (const uint32_t *)decoder->lengths.data;
    size_t own_bytes = 0, total_bytes = width ? 0 : 4 * count;
    for (size_t i = 0, size = 0; i < count; i++) {
        size_t prefix = prefixes ? prefixes[i] : 0;
        own_bytes += lengths[i];
        REQUIRE(prefix <= size && own_bytes <= bytes.size && (!width || prefix + lengths[i] == width),
                "corrupt page: the length of value %zu is impossible", i);
        size = prefix + lengths[i];
        total_bytes += size;
    }
    TRY(values_allocate(&decoder->values, width, count, total_bytes, out, err));
    uint8_t *start = decoder->values.data.data, *to = start;
    uint32_t *offsets = (uint32_t *)decoder->values.offsets.data;
    const uint8_t *previous = to, *from = bytes.data;
    for (size_t i = 0; i < count; from += lengths[i++]) {
        uint32_t prefix = prefixes ? prefixes[i] : 0;
        if (!width) {
            offsets[i] = (uint32_t)(to - start);
            store_u32(to, prefix + lengths[i]);
            to += 4;
        }
        memmove(to, previous, prefix);
        memcpy(to + prefix, from, lengths[i]);
        previous = to;
        to += prefix + lengths[i];
    }
    if (!width)
        offsets[count] = (uint32_t)total_bytes;
    return SINTER_OK;
}

// ALP stores vectors of integers that two powers of ten turn into the values, and then the values for which
// that fails. Only these constants, multiplied in this order, give what the writer checked.
static void put_alp_value(uint32_t width, uint64_t number, size_t factor, size_t exponent, uint8_t *to) {
    static const double UP[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
    static const double DOWN[] = {1e0,   1e-1,  1e-2,  1e-3,  1e-4,  1e-5,  1e-6,  1e-7,  1e-8, 1e-9,
                                  1e-10, 1e-11, 1e-12, 1e-13, 1e-14, 1e-15, 1e-16, 1e-17, 1e-18};
    if (width == sizeof(float))
        memcpy(to, &(float){(float)(int32_t)number * (float)UP[factor] * (float)DOWN[exponent]}, width);
    else
        memcpy(to, &(double){(double)(int64_t)number * UP[factor] * DOWN[exponent]}, width);
}

static bool take_alp_vector(Str bytes, uint32_t width, size_t count, uint8_t *to) {
    const size_t header_bytes = 4 + width + 1, most_exponent = width == sizeof(float) ? 10 : 18;
    if (bytes.size < header_bytes)
        return false;
    size_t exponent = bytes.data[0], factor = bytes.data[1], exception_count = load_u32(bytes.data) >> 16;
    uint64_t least = load_u64(bytes.data + 4); // a float's has only the lower half
    unsigned bits = bytes.data[4 + width];
    size_t packed_bytes = (count * bits + 7) / 8;
    if (exponent > most_exponent || factor > exponent || bits > 8 * width ||
        header_bytes + packed_bytes + exception_count * (2 + width) > bytes.size)
        return false;
    const uint8_t *packed = bytes.data + header_bytes, *places = packed + packed_bytes;
    for (size_t i = 0; i < count; i++)
        put_alp_value(width, least + bits_at(packed, i * bits, bits), factor, exponent, to + i * width);
    for (size_t i = 0; i < exception_count; i++) {
        size_t place = (uint16_t)load_u32(places + 2 * i);
        if (place >= count)
            return false;
        memcpy(to + place * width, places + 2 * exception_count + i * width, width);
    }
    return true;
}

static MUST_USE Status decode_alp(Decoder *decoder, uint32_t width, Str bytes, size_t count, Values *out,
                                  Error *err) {
    enum { HEADER_BYTES = 7 };
    REQUIRE(bytes.size >= HEADER_BYTES, "corrupt page: its ALP header is cut short");
    if (bytes.data[0] || bytes.data[1])
        return FAIL(err, SINTER_UNSUPPORTED, "a page has a later kind of the ALP encoding");
    REQUIRE(bytes.data[2] >= 3 && bytes.data[2] <= 15 && load_u32(bytes.data + 3) == count,
            "corrupt page: its ALP header is malformed");
    size_t per_vector = (size_t)1 << bytes.data[2];
    Str body = {bytes.data + HEADER_BYTES, bytes.size - HEADER_BYTES};
    REQUIRE((count + per_vector - 1) / per_vector <= body.size / 4, "corrupt page: it lacks ALP vectors");
    TRY(values_allocate(&decoder->values, width, count, count * width, out, err));
    for (size_t first = 0; first < count; first += per_vector) {
        size_t offset = load_u32(body.data + first / per_vector * 4);
        REQUIRE(offset <= body.size && take_alp_vector((Str){body.data + offset, body.size - offset}, width,
                                                       MIN(per_vector, count - first),
                                                       decoder->values.data.data + first * width),
                "corrupt page: an ALP vector is malformed");
    }
    return SINTER_OK;
}

Status decode_values(Decoder *decoder, const FileColumn *column, Encoding encoding, Str bytes, size_t count,
                     Values *out, Error *err) {
    Physical physical = column->physical;
    uint32_t width = column->width;
    if (count == 0)
        return values_view(bytes, width, 0, &decoder->values.offsets, out, err);
    if (physical == PHYSICAL_BOOLEAN && (encoding == ENCODING_PLAIN || encoding == ENCODING_RLE))
        return decode_booleans(decoder, encoding, bytes, count, out, err);
    if (encoding == ENCODING_PLAIN)
        return values_view(bytes, width, count, &decoder->values.offsets, out, err);
    if (encoding == ENCODING_BYTE_STREAM_SPLIT && width && physical != PHYSICAL_BOOLEAN)
        return decode_byte_streams(decoder, width, bytes, count, out, err);
    if (encoding == ENCODING_ALP && (physical == PHYSICAL_FLOAT || physical == PHYSICAL_DOUBLE))
        return decode_alp(decoder, width, bytes, count, out, err);
    if (encoding == ENCODING_DELTA_BINARY_PACKED &&
        (physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64)) {
        TRY(decode_deltas(&bytes, width, count, &decoder->values.data, err));
        *out = (Values){count, width, decoder->values.data.data, NULL};
        return SINTER_OK;
    }
    bool has_prefixes = encoding == ENCODING_DELTA_BYTE_ARRAY;
    if ((has_prefixes || encoding == ENCODING_DELTA_LENGTH_BYTE_ARRAY) && physical >= PHYSICAL_BYTE_ARRAY)
        return decode_delta_bytes(decoder, width, has_prefixes, bytes, count, out, err);
    return FAIL(err, SINTER_UNSUPPORTED,
                "a page has encoding number %d, which is unknown for its type or corrupt", (int)encoding);
}
