"""Walks a column's page headers, which no Python library exposes."""

from pathlib import Path
from typing import NamedTuple

from support.readers import chunks

TRUE, FALSE, BINARY, STRUCT = 1, 2, 8, 12
DICTIONARY, INDICES, PLAIN = "dictionary", "indices", "plain"


class Page(NamedTuple):
    kind: str
    size_bytes: int  # uncompressed
    value_count: int
    stored: bytes  # without the levels of a version 2 page, which are not compressed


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


def read_page(stream) -> Page:
    header = read_struct(stream)
    size_bytes, stored = header[2], stream.read(header[3])
    if dictionary := header.get(7):
        return Page(DICTIONARY, size_bytes, dictionary[1], stored)
    if version_2 := header.get(8):
        count, encoding, stored = version_2[1], version_2[4], stored[version_2[5] + version_2[6] :]
    else:
        count, encoding = header[5][1], header[5][2]
    return Page(INDICES if encoding else PLAIN, size_bytes, count, stored)


def pages(path: Path, column: str) -> list[Page]:
    found = []
    with path.open("rb") as stream:
        for chunk in chunks(path, column):
            start = stream.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
            while stream.tell() < start + chunk.total_compressed_size:
                found.append(read_page(stream))
    return found


def data_pages(path: Path, column: str) -> list[Page]:
    return [page for page in pages(path, column) if page.kind != DICTIONARY]
