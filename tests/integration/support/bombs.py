"""Spells files byte by byte, for sizes and counts that no writer would give them."""

import base64
import ctypes
import functools
import hashlib
import json
import struct
import zlib
from pathlib import Path

import pyarrow as pa

MB = 1 << 20
LARGEST_INT = (1 << 31) - 1


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def zigzag(number: int) -> bytes:
    return varint(2 * number if number >= 0 else -2 * number - 1)


def compress(codec: str, plain: bytes) -> bytes:
    if codec in ("gzip", "deflate"):
        return zlib.compress(plain, 1, wbits=31 if codec == "gzip" else -15)
    level = 1 if codec == "brotli" else None
    return plain if codec == "none" else pa.Codec(codec, level).compress(plain, asbytes=True)


@functools.cache
def zeros(codec: str, size_bytes: int) -> bytes:
    return compress(codec, bytes(size_bytes))


# ---- Parquet

PARQUET_CODECS = {"none": 0, "snappy": 1, "gzip": 2, "brotli": 4, "zstd": 6, "lz4_raw": 7}
BOOLEAN, INT64, BYTE_ARRAY, FIXED = 0, 2, 6, 7
REQUIRED, OPTIONAL, REPEATED = range(3)
PLAIN, RLE, DELTA, DELTA_BYTES, INDICES = 0, 3, 5, 7, 8


class Encoded(bytes):
    """A list in Thrift's compact protocol."""


def thrift_value(value) -> tuple[int, bytes]:
    if isinstance(value, Encoded):
        return 9, value
    if isinstance(value, list):
        return 9, b"\xfc" + varint(len(value)) + b"".join(map(thrift, value))
    if isinstance(value, dict):
        return 12, thrift(value)
    if isinstance(value, str):
        return 8, varint(len(value)) + value.encode()
    return 5 if value <= LARGEST_INT else 6, zigzag(value)


def thrift(fields: dict) -> bytes:
    """Lists are of structs."""
    values = {number: thrift_value(value) for number, value in fields.items()}
    return b"".join(bytes([kind]) + zigzag(n) + value for n, (kind, value) in values.items()) + b"\0"


def run(value: int, count: int) -> bytes:
    return varint(count << 1) + bytes([value])


def framed(*runs: bytes) -> bytes:
    return struct.pack("<I", sum(map(len, runs))) + b"".join(runs)


def deltas(count: int, first: int, step: int) -> bytes:
    return varint(1 << 30) + varint(1) + varint(count) + zigzag(first) + (zigzag(step) + b"\0") * 2


def page(body: bytes, count: int, encoding=PLAIN, size_bytes=None, is_dictionary=False) -> bytes:
    own = {7: {1: count, 2: PLAIN}} if is_dictionary else {5: {1: count, 2: encoding, 3: RLE, 4: RLE}}
    return thrift({1: 2 * is_dictionary, 2: size_bytes or len(body), 3: len(body)} | own) + body


def leaf(physical=INT64, repetition=REQUIRED, name="x", field_id=1) -> dict:
    return {1: physical, 3: repetition, 4: name, 9: field_id}


def list_of(*elements: dict) -> list[dict]:
    return [{3: REQUIRED, 4: "x", 5: 1, 6: 3, 9: 1}, {3: REPEATED, 4: "list", 5: 1}, *elements]


def parquet(pages=b"\0", rows=1, schema=None, codec="none", levels=None, footer=None) -> bytes:
    """One column in one row group. `footer` replaces fields of that by their numbers."""
    chunk = {4: PARQUET_CODECS[codec], 5: levels or rows, 6: len(pages), 7: len(pages), 9: 4}
    elements = [{4: "schema", 5: 1}, *(schema or [leaf()])]
    encoded = thrift({1: 1, 2: elements, 3: rows, 4: [{1: [{3: chunk}], 3: rows}]} | (footer or {}))
    return b"PAR1" + pages + encoded + struct.pack("<I", len(encoded)) + b"PAR1"


# ---- ORC

ORC_CODECS = {"none": 0, "deflate": 1, "snappy": 2, "lz4_raw": 4, "zstd": 5, "brotli": 6}
ORC_LONG, ORC_STRING, ORC_LIST, ORC_STRUCT = 4, 7, 10, 12
ORC_DATA, ORC_LENGTH = 1, 2


def protobuf(*fields: tuple[int, int | bytes]) -> bytes:
    return b"".join(
        varint(n << 3) + varint(value)
        if isinstance(value, int)
        else varint(n << 3 | 2) + varint(len(value)) + value
        for n, value in fields
    )


def orc_type(kind: int, field_id=None, child=None, name=b"x") -> bytes:
    parts = [(2, child), (3, name)] if child else []
    attributes = [(7, protobuf((1, b"iceberg.id"), (2, b"%d" % field_id)))] if field_id else []
    return protobuf((1, kind), *parts, *attributes)


def orc_chunk(codec: str, stored: bytes, is_plain=False) -> bytes:
    return stored if codec == "none" else (len(stored) << 1 | is_plain).to_bytes(3, "little") + stored


def orc_literal(number: int) -> bytes:
    return b"\xff" + varint(number)


def orc(types=None, streams=(), codec="none", encoding=((1, 0),), footer=None) -> bytes:
    """One row. `types` follow the root's, a stream is (kind, column, stored), and `footer` is as stored."""
    types = [orc_type(ORC_STRUCT, child=1), *(types or [orc_type(ORC_LONG, 1)])]
    data = b"".join(stored for _, _, stored in streams)
    listed = [(1, protobuf((1, kind), (2, column), (3, len(stored)))) for kind, column, stored in streams]
    encodings = [(2, protobuf((1, 0)))] * (len(types) - 1) + [(2, protobuf(*encoding))]
    stripe_footer = orc_chunk(codec, protobuf(*listed, *encodings), True)
    stripe = protobuf((1, 3), (2, 0), (3, len(data)), (4, len(stripe_footer)), (5, 1))
    footer = footer or orc_chunk(codec, protobuf((3, stripe), *((4, each) for each in types), (6, 1)), True)
    postscript = protobuf((1, len(footer)), (2, ORC_CODECS[codec]), (3, 1 << 40), (8000, b"ORC"))
    return b"ORC" + data + stripe_footer + footer + postscript + bytes([len(postscript)])


# ---- Avro

AVRO_CODECS = {"none": "null", "deflate": "deflate", "snappy": "snappy", "zstd": "zstandard"}
SYNC = b"0123456789abcdef"


def counted(text: bytes | str) -> bytes:
    return zigzag(len(text)) + (text.encode() if isinstance(text, str) else text)


def record(*fields: tuple, name="r") -> dict:
    """Each field is a name, a type and perhaps an id."""
    return {
        "type": "record",
        "name": name,
        "fields": [dict(zip(FIELD_KEYS, f, strict=False)) for f in fields],
    }


FIELD_KEYS = ("name", "type", "field-id")


def avro_block(stored: bytes, count=1) -> bytes:
    return zigzag(count) + counted(stored) + SYNC


def avro(schema, blocks=b"", codec="none") -> bytes:
    text = schema if isinstance(schema, str) else json.dumps(schema, separators=(",", ":"))
    pairs = ["avro.schema", text, "avro.codec", AVRO_CODECS[codec]]
    return b"Obj\1" + zigzag(2) + b"".join(map(counted, pairs)) + b"\0" + SYNC + blocks


# ---- Exports of archive jobs

EXPORT_KEY = "0" * 40


def export(plain: bytes) -> bytes:
    heading, nonce, box = b"sinter-archive-jobs 1", bytes(24), ctypes.create_string_buffer(len(plain) + 16)
    key, size = hashlib.blake2b(EXPORT_KEY.encode(), digest_size=32).digest(), ctypes.c_ulonglong
    seal = ctypes.CDLL("libsodium.so").crypto_aead_xchacha20poly1305_ietf_encrypt
    seal(box, None, plain, size(len(plain)), heading, size(len(heading)), None, nonce, key)
    return heading + b"\nv1:" + base64.b64encode(nonce + box.raw)


# ---- Iceberg

LIST_FIELDS = [("manifest_path", "string", 500), ("manifest_length", "long", 501)]
LIST_FIELDS += [("partition_spec_id", "int", 502), ("content", "int", 517), ("sequence_number", "long", 515)]
LIST_FIELDS += [("added_snapshot_id", "long", 503)]
FILE_FIELDS = [("content", "int", 134), ("file_path", "string", 100), ("file_format", "string", 101)]
FILE_FIELDS += [("partition", record(name="p"), 102), ("record_count", "long", 103)]
FILE_FIELDS += [("file_size_in_bytes", "long", 104)]


def entry_schema(*more: tuple) -> dict:
    return record(("status", "int", 0), ("data_file", record(*FILE_FIELDS, *more, name="f"), 2))


def entry(path: Path, rows=1, content=0) -> bytes:
    size_bytes = path.stat().st_size
    names = counted(str(path)) + counted(path.suffix[1:].upper())
    return zigzag(1) + zigzag(content) + names + zigzag(rows) + zigzag(size_bytes)


def listed(path: Path, content=0) -> bytes:
    return counted(str(path)) + b"".join(map(zigzag, [path.stat().st_size, 0, content, 1, 1]))


def field(kind, field_id=1, name="x") -> dict:
    return {"id": field_id, "name": name, "required": False, "type": kind}


def list_type(element) -> dict:
    return {"type": "list", "element-id": 2, "element": element, "element-required": False}


class FolderTable:
    """A table of one column, `x`, and one file of one row. Any of its files may then be replaced."""

    def __init__(self, folder: Path, data=None, suffix="parquet", kind="long", rows=1):
        self.folder = folder / "table"
        (self.folder / "metadata").mkdir(parents=True)
        self.data = self.folder / f"data.{suffix}"
        self.manifest = self.folder / "metadata" / "manifest.avro"
        self.manifest_list = self.folder / "metadata" / "list.avro"
        self.metadata = self.folder / "metadata" / "v1.metadata.json"
        self.data.write_bytes(data or parquet(page(bytes(8), 1)))
        self.manifest.write_bytes(avro(entry_schema(), avro_block(entry(self.data, rows))))
        self.manifest_list.write_bytes(avro(record(*LIST_FIELDS), avro_block(listed(self.manifest))))
        snapshot = {"snapshot-id": 1, "sequence-number": 1, "timestamp-ms": 1}
        self.document = {
            "format-version": 3,
            "table-uuid": "9c12d441-03fe-4693-9a96-a0705ddf69c1",
            "location": str(self.folder),
            "last-sequence-number": 1,
            "last-updated-ms": 1,
            "last-column-id": 9,
            "next-row-id": 0,
            "current-schema-id": 0,
            "schemas": [{"type": "struct", "schema-id": 0, "fields": [field(kind)]}],
            "default-spec-id": 0,
            "partition-specs": [{"spec-id": 0, "fields": []}],
            "current-snapshot-id": 1,
            "snapshots": [snapshot | {"manifest-list": str(self.manifest_list), "summary": {}}],
        }
        self.metadata.write_text(json.dumps(self.document))
