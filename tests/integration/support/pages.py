"""Walks a column's page headers and a file's footer, of which no Python library exposes all."""

from pathlib import Path
from typing import NamedTuple

from support.readers import chunks

TRUE, FALSE, BINARY, LIST, STRUCT = 1, 2, 8, 9, 12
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


def read_value(stream, kind: int):
    """As much of Thrift's compact protocol as the tests need. No number that matters is negative."""
    if kind == LIST:
        count, item = divmod(stream.read(1)[0], 16)
        return [read_value(stream, item) for _ in range(read_varint(stream) if count == 15 else count)]
    if kind == STRUCT:
        return read_struct(stream)
    if kind == BINARY:
        return stream.read(read_varint(stream))
    return kind == TRUE if kind in (TRUE, FALSE) else read_varint(stream) >> 1


def read_struct(stream) -> dict:
    fields, field_id = {}, 0
    while byte := stream.read(1)[0]:
        field_id += byte >> 4
        fields[field_id] = read_value(stream, byte & 15)
    return fields


def stored_nan_counts(path: Path) -> list[int | None]:
    """For each chunk of the first column."""
    with path.open("rb") as stream:
        stream.seek(-8, 2)
        stream.seek(-8 - int.from_bytes(stream.read(4), "little"), 2)
        return [row_group[1][0][3][12].get(9) for row_group in read_struct(stream)[4]]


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
