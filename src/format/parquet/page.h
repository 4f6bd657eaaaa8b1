// format/parquet/page.h: the header before each page. Any thread may call.
#pragma once
#include "base/base.h"

typedef enum { PAGE_DATA, PAGE_INDEX, PAGE_DICTIONARY, PAGE_DATA_V2 } PageType;

typedef enum {
    ENCODING_PLAIN = 0,
    ENCODING_PLAIN_DICTIONARY = 2,
    ENCODING_RLE = 3,
    ENCODING_BIT_PACKED = 4,
    ENCODING_DELTA_BINARY_PACKED = 5,
    ENCODING_DELTA_LENGTH_BYTE_ARRAY = 6,
    ENCODING_DELTA_BYTE_ARRAY = 7,
    ENCODING_RLE_DICTIONARY = 8,
    ENCODING_BYTE_STREAM_SPLIT = 9,
    ENCODING_ALP = 10,
} Encoding;

typedef struct {
    PageType type;
    size_t header_bytes, compressed_bytes, uncompressed_bytes;
    bool has_crc;
    uint32_t crc;
    size_t count; // levels, or a dictionary's entries
    Encoding encoding;
    Encoding def_encoding, rep_encoding; // version 1
    size_t def_bytes, rep_bytes;         // version 2
    bool values_are_uncompressed;        // version 2
} PageHeader;

static inline bool encoding_is_dictionary(Encoding encoding) {
    return encoding == ENCODING_RLE_DICTIONARY || encoding == ENCODING_PLAIN_DICTIONARY;
}

// False if the header is malformed, or goes on past `bytes`.
MUST_USE bool page_header_parse(Str bytes, PageHeader *out);

// Appends a dictionary page or a version 1 data page with RLE levels: its header, with a checksum, and
// `body`. Reads `type`, `uncompressed_bytes`, `count` and `encoding`.
MUST_USE Status page_write(const PageHeader *header, Str body, Buffer *out, Error *err);
