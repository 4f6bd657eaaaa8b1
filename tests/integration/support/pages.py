"""Walks a column's page headers, which no Python library exposes."""

import io
from pathlib import Path
from typing import NamedTuple

from support.readers import chunks

TRUE, FALSE, BINARY, STRUCT = 1, 2, 8, 12
DICTIONARY_PAGE = 2


class Page(NamedTuple):
    size_bytes: int  # uncompressed
    value_count: int


def read_varint(stream) -> int:
    number = shift = 0
    while (byte := stream.read(1)[0]) & 0x80:
        number |= (byte & 0x7F) << shift
        shift += 7
    return number | byte << shift


def read_struct(stream) -> dict:
    """As much of Thrift's compact protocol as a page header uses. No number that matters is negative."""
    fields, field_id = {}, 0
    while byte := stream.read(1)[0]:
        field_id, kind = field_id + (byte >> 4), byte & 15
        if kind == STRUCT:
            fields[field_id] = read_struct(stream)
        elif kind == BINARY:
            fields[field_id] = stream.read(read_varint(stream))
        elif kind not in (TRUE, FALSE):
            fields[field_id] = read_varint(stream) >> 1
    return fields


def data_pages(path: Path, column: str) -> list[Page]:
    pages = []
    stream = io.BytesIO(path.read_bytes())
    for chunk in chunks(path, column):
        end = (
            stream.seek(chunk.dictionary_page_offset or chunk.data_page_offset) + chunk.total_compressed_size
        )
        while stream.tell() < end:
            header = read_struct(stream)
            kind, size_bytes, stored_bytes = header[1], header[2], header[3]
            if kind != DICTIONARY_PAGE:
                pages.append(Page(size_bytes, (header.get(5) or header[8])[1]))
            stream.seek(stored_bytes, io.SEEK_CUR)
    return pages
