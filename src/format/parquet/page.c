#include "format/parquet/page.h"

#include "format/parquet/thrift.h"

#include <libdeflate.h>

enum { DATA_HEADER = 5, DICTIONARY_HEADER = 7, DATA_HEADER_V2 = 8 };

static size_t read_size(ThriftReader *in, ThriftField field) {
    int64_t size = thrift_integer(in, field);
    return thrift_expect(in, size >= 0 && size <= INT32_MAX) ? (size_t)size : 0;
}

// A dictionary's header starts like a version 1 page's.
static void parse_version_1(ThriftReader *in, bool has_levels, PageHeader *out) {
    for (ThriftField field = {0}; thrift_next(in, &field);)
        switch (has_levels || field.id <= 2 ? field.id : 0) {
        case 1: out->count = read_size(in, field); break;
        case 2: out->encoding = (Encoding)read_size(in, field); break;
        case 3: out->def_encoding = (Encoding)read_size(in, field); break;
        case 4: out->rep_encoding = (Encoding)read_size(in, field); break;
        default: thrift_skip(in, field);
        }
}

static void parse_version_2(ThriftReader *in, PageHeader *out) {
    for (ThriftField field = {0}; thrift_next(in, &field);)
        switch (field.id) {
        case 1: out->count = read_size(in, field); break;
        case 4: out->encoding = (Encoding)read_size(in, field); break;
        case 5: out->def_bytes = read_size(in, field); break;
        case 6: out->rep_bytes = read_size(in, field); break;
        case 7: out->values_are_uncompressed = field.type == THRIFT_FALSE; break;
        default: thrift_skip(in, field);
        }
}

bool page_header_parse(Str bytes, PageHeader *out) {
    *out = (PageHeader){0};
    ThriftReader reader = thrift_reader(bytes), *in = &reader;
    unsigned seen = 0;
    for (ThriftField field = {0}; thrift_next(in, &field);) {
        switch (field.id) {
        case 1: out->type = (PageType)read_size(in, field); break;
        case 2: out->uncompressed_bytes = read_size(in, field); break;
        case 3: out->compressed_bytes = read_size(in, field); break;
        case 4: out->crc = (uint32_t)thrift_integer(in, field); break;
        case DATA_HEADER:
        case DICTIONARY_HEADER:
            if (thrift_enter(in, field))
                parse_version_1(in, field.id == DATA_HEADER, out);
            break;
        case DATA_HEADER_V2:
            if (thrift_enter(in, field))
                parse_version_2(in, out);
            break;
        default: thrift_skip(in, field); continue;
        }
        seen |= 1U << field.id;
    }
    out->has_crc = seen >> 4 & 1;
    out->header_bytes = (size_t)(in->at - bytes.data);
    unsigned own = out->type == PAGE_DATA         ? DATA_HEADER
                   : out->type == PAGE_DICTIONARY ? DICTIONARY_HEADER
                   : out->type == PAGE_DATA_V2    ? DATA_HEADER_V2
                                                  : 1;
    unsigned required = 1U << 1 | 1U << 2 | 1U << 3 | 1U << own;
    return !in->failed && (seen & required) == required;
}

Status page_write(const PageHeader *header, Str body, Buffer *out, Error *err) {
    if (MAX(header->uncompressed_bytes, MAX(body.size, header->count)) > INT32_MAX)
        return FAIL(err, SINTER_UNSUPPORTED, "one row is larger than the 2 GB that a Parquet page can hold");
    ThriftWriter writer = {.out = out, .err = err};
    thrift_begin(&writer, THRIFT_ITEM);
    thrift_put_i32(&writer, 1, header->type);
    thrift_put_i32(&writer, 2, (int64_t)header->uncompressed_bytes);
    thrift_put_i32(&writer, 3, (int64_t)body.size);
    thrift_put_i32(&writer, 4, (int32_t)libdeflate_crc32(0, body.data, body.size));
    thrift_begin(&writer, header->type == PAGE_DATA ? DATA_HEADER : DICTIONARY_HEADER);
    thrift_put_i32(&writer, 1, (int64_t)header->count);
    thrift_put_i32(&writer, 2, header->encoding);
    if (header->type == PAGE_DATA) {
        thrift_put_i32(&writer, 3, ENCODING_RLE);
        thrift_put_i32(&writer, 4, ENCODING_RLE);
    }
    thrift_end(&writer);
    thrift_end(&writer);
    thrift_put_encoded(&writer, body);
    return writer.status;
}
