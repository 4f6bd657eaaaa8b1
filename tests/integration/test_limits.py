"""Huge declared sizes, deep nesting and decompression bombs are refused by name, in little memory."""

import io
import json
import re
import shutil
import struct
import zlib
from contextlib import contextmanager

import pyarrow as pa
import pytest

from servers.faulty import Reply, relay_to
from support import bombs as b
from support.bombs import LARGEST_INT, MB, FolderTable
from support.runner import RELEASE_BINARY, Sinter

MEMORY_MB = 32
ALLOWANCE_MB = 64
BOMB_BYTES = 40 * MB
# Only so that a runaway ends, and does not take the machine with it.
BACKSTOPS = ["--cpu=10", f"--data={2048 * MB}", f"--fsize={512 * MB}", "--core=0"]
NO_MEMORY = "raise --memory"
ARROW_LIMIT = r"limit of 2\^31"


@pytest.fixture
def capped(tmp_path):
    """Runs the release build, checks its peak memory, and gives what it said."""

    def run(*arguments, status=1, allowance_mb=ALLOWANCE_MB, **options) -> str:
        command = [
            "prlimit",
            *BACKSTOPS,
            RELEASE_BINARY,
            *arguments,
            "--threads=2",
            f"--memory={MEMORY_MB}MB",
        ]
        timed = Sinter(shutil.which("time"), tmp_path)
        result = timed("--quiet", "--format=%M", "--output=peak-kb", *command, status=status, **options)
        peak_mb = int((tmp_path / "peak-kb").read_text()) / 1024
        assert peak_mb <= MEMORY_MB + allowance_mb, f"{peak_mb:.0f} MB: {result.stderr}"
        return result.stderr

    return run


def assert_says(message: str, *patterns: str) -> None:
    for pattern in patterns:
        assert re.search(pattern, message, re.IGNORECASE), message


def assert_unreadable(capped, table: FolderTable, name: str, cause: str) -> None:
    assert_says(capped("scan", table.folder, "--format=jsonl"), name, cause)
    assert_says(capped("scan", table.folder, "--output=out.arrow"), cause)
    # ORC that is past a limit is left as it is, with a warning.
    assert_says(capped("compact", table.folder, "--all-files", "--verify", status=None), cause)
    assert not table.metadata.with_name("v2.metadata.json").exists()


def cases(named: dict):
    return pytest.mark.parametrize("case", named.values(), ids=named.keys())


def nested(opening: str, closing: str, middle="", depth=100_000) -> str:
    return opening * depth + middle + closing * depth


def empty_objects(size_bytes: int) -> str:
    """The JSON that takes most memory for its size."""
    return "[" + "{}," * (size_bytes // 3) + "{}]"


@pytest.mark.parametrize(
    ("suffix", "data"),
    [
        ("parquet", b.parquet(b.page(b.compress("zstd", bytes(8)), 1, size_bytes=8), codec="zstd")),
        ("orc", b.orc(streams=[(b.ORC_DATA, 1, b.orc_literal(0))])),
        ("avro", b.avro(b.record(("x", "long", 1)), b.avro_block(b"\0"))),
    ],
    ids=["parquet", "orc", "avro"],
)
def test_the_files_that_these_tests_spell_are_sound_but_for_their_bombs(
    release_sinter, tmp_path, suffix, data
):
    table = FolderTable(tmp_path, data, suffix)
    release_sinter("compact", table.folder, "--all-files", "--verify")
    assert json.loads(release_sinter("scan", table.folder, "--format=jsonl").stdout) == {"x": 0}


# ---- Parquet


def one_list(element: dict, count: int, values: bytes, encoding: int, dictionary=b"") -> bytes:
    levels = b.framed(b.run(0, 1), b.run(1, count - 1)) + b.framed(b.run(1, count))
    schema = b.list_of(element | {4: "element", 9: 2})
    return b.parquet(dictionary + b.page(levels + values, count, encoding), 1, schema, levels=count)


def many_rows(column: dict, body: bytes, encoding: int, dictionary=b"") -> bytes:
    return b.parquet(dictionary + b.page(body, LARGEST_INT, encoding), LARGEST_INT, [column])


def groups(depth: int, name="g") -> list[dict]:
    return [{3: b.REQUIRED, 4: name, 5: 1}] * depth


ONE_NUMBER = b.page(bytes(8), 1, is_dictionary=True)
ONE_LONG_TEXT = b.page(b.framed(b"a" * MB), 1, is_dictionary=True)
GROWING = b.deltas(100_000, 0, 1)[:-2] + b.deltas(100_000, 1, 0)[:-2] + b"a" * 100_000
# A file, the type of its column, its rows, and why it is refused.
PARQUET = {
    "footer size": (lambda: b.parquet()[:-8] + b"\xff\xff\xff\xffPAR1", "long", 1, "claims 4294967295 of"),
    "row groups": (
        lambda: b.parquet(footer={4: b.Encoded(b"\xfc" + b.varint(1 << 40))}),
        "long",
        1,
        "corrupt footer",
    ),
    "empty chunks": (
        lambda: b.parquet(footer={4: [{1: b.Encoded(b"\xfc" + b.varint(4 * MB) + bytes(4 * MB)), 3: 1}]}),
        "long",
        1,
        NO_MEMORY,
    ),
    "rows": (lambda: b.parquet(rows=1 << 62), "long", 1 << 62, "corrupt footer"),
    "rows without pages": (lambda: b.parquet(b.page(bytes(8), 1), 1 << 39), "long", 1 << 39, "corrupt"),
    "nested Thrift": (
        lambda: b.parquet(footer={20: b.Encoded(b"\x19" * 100_000)}),
        "long",
        1,
        "corrupt footer",
    ),
    "nested schema": (lambda: b.parquet(schema=[*groups(1000), b.leaf()]), "long", 1, "limit of 64"),
    "schema elements": (
        lambda: b.parquet(footer={2: b.Encoded(b"\xfc" + b.varint(MB) + bytes(MB))}),
        "long",
        1,
        "limit of 200000",
    ),
    "page size": (
        lambda: b.parquet(b.page(b"x", 1, size_bytes=LARGEST_INT), codec="zstd"),
        "long",
        1,
        NO_MEMORY,
    ),
    "dictionary entries": (
        lambda: b.parquet(b.page(bytes(8), LARGEST_INT, is_dictionary=True), schema=[b.leaf(b.BYTE_ARRAY)]),
        "binary",
        1,
        "corrupt",
    ),
    "fixed size": (
        lambda: b.parquet(b.page(bytes(8), 1), schema=[b.leaf(b.FIXED) | {2: LARGEST_INT}]),
        f"fixed[{LARGEST_INT}]",
        1,
        f"corrupt|{NO_MEMORY}",
    ),
    "run of nulls": (
        lambda: many_rows(b.leaf(repetition=b.OPTIONAL), b.framed(b.run(0, LARGEST_INT)), b.PLAIN),
        "long",
        LARGEST_INT,
        NO_MEMORY,
    ),
    "run of booleans": (
        lambda: many_rows(b.leaf(b.BOOLEAN), b.framed(b.run(1, LARGEST_INT)), b.RLE),
        "boolean",
        LARGEST_INT,
        NO_MEMORY,
    ),
    "run of indices": (
        lambda: many_rows(b.leaf(), b"\1" + b.run(0, LARGEST_INT), b.INDICES, ONE_NUMBER),
        "long",
        LARGEST_INT,
        NO_MEMORY,
    ),
    "run of deltas": (
        lambda: many_rows(b.leaf(), b.deltas(LARGEST_INT, 0, 1), b.DELTA),
        "long",
        LARGEST_INT,
        NO_MEMORY,
    ),
    "growing prefixes": (
        lambda: b.parquet(b.page(GROWING, 100_000, b.DELTA_BYTES), 100_000, [b.leaf(b.BYTE_ARRAY)]),
        "binary",
        100_000,
        f"{NO_MEMORY}|GB",
    ),
    "levels of one row": (
        lambda: one_list(b.leaf(), LARGEST_INT, b"\1" + b.run(0, LARGEST_INT), b.INDICES, ONE_NUMBER),
        b.list_type("long"),
        1,
        NO_MEMORY,
    ),
}


@cases(PARQUET)
def test_parquet_that_declares_too_much(capped, tmp_path, case):
    make, kind, rows, cause = case
    table = FolderTable(tmp_path, make(), kind=kind, rows=rows)
    assert_unreadable(capped, table, "data.parquet", cause)
    assert_says(capped("append", "db.t", table.data, "--create"), cause)


@pytest.mark.parametrize("codec", ["snappy", "gzip", "brotli", "zstd", "lz4_raw"])
@pytest.mark.parametrize("is_dictionary", [False, True], ids=["data", "dictionary"])
@pytest.mark.parametrize(("declared", "cause"), [(BOMB_BYTES, NO_MEMORY), (8, "the 8 bytes recorded")])
def test_a_parquet_page_that_expands(capped, tmp_path, codec, is_dictionary, declared, cause):
    pages = b.page(b.zeros(codec, BOMB_BYTES), 1, size_bytes=declared, is_dictionary=is_dictionary)
    table = FolderTable(tmp_path, b.parquet(pages, codec=codec))
    assert_says(capped("compact", table.folder, "--all-files"), "data.parquet", cause)


def test_a_row_that_repeats_a_long_value(capped, tmp_path):
    data = one_list(b.leaf(b.BYTE_ARRAY), 100_000, b"\1" + b.run(0, 100_000), b.INDICES, ONE_LONG_TEXT)
    table = FolderTable(tmp_path, data, kind=b.list_type("binary"))
    assert_says(capped("scan", table.folder, "--output=out.jsonl"), NO_MEMORY)
    assert_says(capped("scan", table.folder, "--output=out.arrow"), ARROW_LIMIT)
    assert_says(capped("append", "db.t", table.data, "--create"), ARROW_LIMIT)


def test_a_row_that_repeats_a_long_name(capped, tmp_path):
    count, name = 100_000, "n" * 4000
    schema = b.list_of({3: b.REQUIRED, 4: "element", 5: 1, 9: 2}, b.leaf(field_id=3))
    levels = b.framed(b.run(0, 1), b.run(1, count - 1)) + b.framed(b.run(1, count))
    data = b.parquet(b.page(levels + b.deltas(count, 0, 0), count, b.DELTA), 1, schema, levels=count)
    table = FolderTable(
        tmp_path, data, kind=b.list_type({"type": "struct", "fields": [b.field("long", 3, name)]})
    )
    assert_says(capped("scan", table.folder, "--format=jsonl"), "names .* more than 256 MB")


def test_long_names_above_many_columns(capped, tmp_path):
    count = 40_000
    schema = [{4: "schema", 5: 1}, {3: b.REQUIRED, 4: "n" * 4000, 5: count}]
    schema += [{1: b.INT64, 3: b.REQUIRED, 4: f"c{i}"} for i in range(count)]
    (tmp_path / "in.parquet").write_bytes(b.parquet(footer={2: schema, 3: 0, 4: []}))
    assert_says(capped("append", "db.t", "in.parquet", "--create"), f"names .* 16 MB|{NO_MEMORY}")


# ---- Variants


def variant_array(count: int, item: bytes, is_shared=False) -> bytes:
    offsets = [0 if is_shared else i * len(item) for i in range(count)]
    body = item if is_shared else item * count
    return b"\x1f" + struct.pack(f"<{count + 2}I", count, *offsets, len(body)) + body


def folded(depth: int, wrap) -> bytes:
    value = b"\0"
    for _ in range(depth):
        value = wrap(value)
    return value


NAMED_NULL = b"\x02\x01\x00\x00\x01\x00"
VARIANTS = {
    "count": (lambda: b"\x1f\xff\xff\xff\xff", "malformed"),
    "nesting": (lambda: folded(2000, lambda value: variant_array(1, value)), "more than 1000 deep"),
    "shared values": (lambda: folded(60, lambda value: variant_array(2, value, True)), "overlap"),
    "a long name": (lambda: variant_array(2000, NAMED_NULL), "more than 64 MB"),
}


@cases(VARIANTS)
def test_a_variant(capped, tmp_path, case):
    make, cause = case
    names = b"\xc1" + struct.pack("<3I", 1, 0, 60_000) + b"n" * 60_000
    schema = b.record(("x", b.record(("metadata", "bytes"), ("value", "bytes"), name="v"), 1))
    data = b.avro(schema, b.avro_block(b.counted(names) + b.counted(make())))
    assert_says(capped("scan", FolderTable(tmp_path, data, "avro", "variant").folder), cause)


# ---- ORC

TEXT = [b.orc_type(b.ORC_STRING, 1)]
ORC = {
    "text length": (
        lambda: b.orc(TEXT, [(b.ORC_LENGTH, 1, b.orc_literal(LARGEST_INT))]),
        "string",
        "ends before",
    ),
    "list length": (
        lambda: b.orc(
            [b.orc_type(b.ORC_LIST, 1, child=2), b.orc_type(b.ORC_LONG, 2)],
            [(b.ORC_LENGTH, 1, b.orc_literal(LARGEST_INT))],
        ),
        b.list_type("long"),
        f"corrupt|{NO_MEMORY}",
    ),
    "dictionary entries": (
        lambda: b.orc(TEXT, encoding=[(1, 1), (2, LARGEST_INT)]),
        "string",
        f"corrupt|{NO_MEMORY}",
    ),
    "nesting": (
        lambda: b.orc([b.orc_type(b.ORC_LIST, child=i + 2) for i in range(1000)]),
        "long",
        "more than 64 deep",
    ),
    "columns": (lambda: b.orc(footer=b.protobuf((4, b"")) * 200_000), "long", "limit of 100000"),
}


@cases(ORC)
def test_orc_that_declares_too_much(capped, tmp_path, case):
    make, kind, cause = case
    assert_unreadable(capped, FolderTable(tmp_path, make(), "orc", kind), "data.orc", cause)


@pytest.mark.parametrize("codec", ["deflate", "snappy", "lz4_raw", "zstd", "brotli"])
@pytest.mark.parametrize("part", ["footer", "value", "chunk"])
def test_orc_that_expands(capped, tmp_path, codec, part):
    chunks = b.orc_chunk(codec, b.zeros(codec, 4 * MB)) * 20
    length = b.orc_chunk(codec, b.orc_literal(80 * MB), is_plain=True)
    if part == "chunk":
        chunks = b.orc_chunk(codec, b.zeros(codec, BOMB_BYTES))
    streams = [] if part == "footer" else [(b.ORC_LENGTH, 1, length), (b.ORC_DATA, 1, chunks)]
    data = b.orc(TEXT, streams, codec, footer=chunks if part == "footer" else None)
    table = FolderTable(tmp_path, data, "orc", "string")
    assert_says(capped("scan", table.folder), "data.orc", "corrupt" if part == "chunk" else NO_MEMORY)


# ---- Avro, as data and as manifests


def doubled(levels: int, kind, name="a") -> dict:
    """Each record holds the one below it twice, the second time by name."""
    inner = b.record(("a", kind), name="t0")
    for i in range(1, levels + 1):
        inner = b.record((name, inner), (name + "b", f"t{i - 1}"), name=f"t{i}")
    return inner


def array(items) -> dict:
    return {"type": "array", "items": items}


MOSTLY_NULLS = array(b.record(("on", "boolean"), *[(f"n{i}", "null") for i in range(30_000)], name="w"))
# The type of one more field, its value, and why that is refused.
AVRO_FIELDS = {
    "text length": ("string", b.zigzag(1 << 60), "cut short|damaged|ends|past"),
    "items": (array("long"), b.zigzag(1 << 60), "more items than bytes"),
    "items of no bytes": (array("null"), b.zigzag(1 << 60) + b"\0", "more items than bytes"),
    "items that are mostly of no bytes": (MOSTLY_NULLS, b.zigzag(MB) + bytes(MB + 1), "take no bytes"),
    "doubling types": (doubled(40, "long"), b"", "100000 parts"),
    "recursive type": (b.record(("next", "loop"), name="loop"), b"", "holds itself"),
}


@cases(AVRO_FIELDS)
@pytest.mark.parametrize("kind", ["data", "manifest", "manifest_list"])
def test_an_avro_field(capped, tmp_path, kind, case):
    more, value, cause = case
    table = FolderTable(tmp_path, suffix="avro")
    schema, start = {
        "data": (b.record(("x", "long", 1), ("more", more, 999)), b"\0"),
        "manifest": (b.entry_schema(("more", more, 999)), b.entry(table.data)),
        "manifest_list": (b.record(*b.LIST_FIELDS, ("more", more, 999)), b.listed(table.manifest)),
    }[kind]
    victim = getattr(table, kind)
    victim.write_bytes(b.avro(schema, b.avro_block(start + value)))
    assert_says(capped("scan", table.folder), victim.name, cause)


AVRO_FILES = {
    "header entries": (lambda _: b"Obj\1" + b.zigzag(1 << 60), "header"),
    "header value": (lambda _: b"Obj\1\2" + b.counted("avro.schema") + b.zigzag(1 << 60), "header"),
    "nested JSON": (lambda _: b.avro(nested("[", "]")), "depth"),
    "nested types": (lambda _: b.avro(nested('{"type":"array","items":', "}", '"int"', 1000)), "200 levels"),
    "long schema": (lambda _: b.avro(" " * 5 * MB), "longer than"),
    "dense schema": (lambda _: b.avro(empty_objects(2 * MB)), "parsed.* 80 MB"),
    "block size": (lambda schema: b.avro(schema, b"\2" + b.zigzag(1 << 60)), "truncated"),
    "records": (lambda schema: b.avro(schema, b.avro_block(b"\0", 1 << 60)), "more records than bytes"),
} | {
    codec: (
        lambda s, c=codec: b.avro(s, b.avro_block(b.zeros(c, BOMB_BYTES) + bytes(4 * (c == "snappy"))), c),
        NO_MEMORY,
    )
    for codec in ("deflate", "snappy", "zstd")
}


@cases(AVRO_FILES)
@pytest.mark.parametrize("kind", ["data", "manifest", "manifest_list"])
def test_an_avro_file(capped, tmp_path, kind, case):
    make, cause = case
    table = FolderTable(tmp_path, suffix="avro")
    schemas = {"data": b.record(("x", "long", 1)), "manifest": b.entry_schema()}
    victim = getattr(table, kind)
    victim.write_bytes(make(schemas.get(kind, b.record(*b.LIST_FIELDS))))
    assert_says(capped("scan", table.folder), victim.name, cause)


def test_avro_types_that_double_long_names(capped, tmp_path):
    data = b.avro(b.record(("x", "long", 1), ("more", doubled(14, "long", "n" * 280))))
    assert_says(capped("scan", FolderTable(tmp_path, data, "avro").folder), "data.avro", "names .* 16 MB")


@pytest.mark.parametrize("command", ["scan", "compact", "check"])
@pytest.mark.parametrize("kind", ["manifest", "manifest_list"])
def test_millions_of_entries(capped, tmp_path, kind, command):
    table = FolderTable(tmp_path)
    schema, one = b.entry_schema(), b.entry(table.data)
    if kind == "manifest_list":
        schema, one = b.record(*b.LIST_FIELDS), b.listed(table.manifest)
    blocks = b.avro_block(b.compress("zstd", one * 10_000), 10_000) * 1000
    getattr(table, kind).write_bytes(b.avro(schema, blocks, "zstd"))
    assert_says(capped(command, table.folder), NO_MEMORY)


# ---- Deletion vectors


def vector(bitmaps: bytes, size_bytes=None) -> bytes:
    body = b"\xd1\xd3\x39\x64" + bitmaps
    return struct.pack(">I", size_bytes or len(body)) + body + struct.pack(">I", zlib.crc32(body))


def full_bitmaps(count: int) -> bytes:
    """Each has 2^32 positions."""
    keys = b"".join(struct.pack("<HH", key, 65535) for key in range(65536))
    one = struct.pack("<HH", 12347, 65535) + b"\xff" * 8192 + keys + bytes(4 * 65536)
    one += struct.pack("<HHH", 1, 0, 65535) * 65536
    return struct.pack("<Q", count) + b"".join(struct.pack("<I", i) + one for i in range(count))


VECTORS = {
    "size in the manifest": (lambda: vector(bytes(8)), 1 << 40, "deletion vector|truncated|shorter"),
    "size in the blob": (lambda: vector(bytes(8), LARGEST_INT), None, "deletion vector"),
    "bitmaps": (lambda: vector(struct.pack("<Q", 1 << 60)), None, "deletion vector"),
    "containers": (lambda: vector(struct.pack("<QIII", 1, 0, 12346, LARGEST_INT)), None, "deletion vector"),
    "runs": (lambda: vector(full_bitmaps(2)), None, NO_MEMORY),
}


@cases(VECTORS)
def test_a_deletion_vector(capped, tmp_path, case):
    make, size_bytes, cause = case
    table = FolderTable(tmp_path, b.parquet(rows=1 << 39), rows=1 << 39)
    puffin, deletes, blob = table.folder / "deletes.puffin", table.folder / "deletes.avro", make()
    puffin.write_bytes(b"PFA1" + blob)
    more = [("referenced_data_file", "string", 143), ("content_offset", "long", 144)]
    schema = b.entry_schema(*more, ("content_size_in_bytes", "long", 145))
    place = b.counted(str(table.data)) + b.zigzag(4) + b.zigzag(size_bytes or len(blob))
    deletes.write_bytes(b.avro(schema, b.avro_block(b.entry(puffin, 1 << 33, content=1) + place)))
    both = b.avro_block(b.listed(table.manifest) + b.listed(deletes, content=1), 2)
    table.manifest_list.write_bytes(b.avro(b.record(*b.LIST_FIELDS), both))
    assert_says(capped("scan", table.folder), cause)


# ---- Table metadata


def with_member(document: dict, key: str, text: str) -> str:
    return json.dumps(document | {key: "HERE"}).replace('"HERE"', text)


def wide_schema(number: int, count: int) -> dict:
    inner = {"type": "struct", "fields": [b.field("int", i + 2, f"c{i}") for i in range(count)]}
    return {"type": "struct", "schema-id": number, "fields": [b.field(inner, name="n" * 4000)]}


def snapshots(count: int) -> str:
    return "[" + ",".join(f'{{"snapshot-id":{i},"timestamp-ms":1}}' for i in range(count)) + "]"


LIST_OPENING = '{"type":"list","element-id":2,"element":'
DEEP_SCHEMA = '[{"fields":[{"id":1,"name":"x","type":' + nested(LIST_OPENING, "}", '"int"', 200) + "}]}]"
# A member, its text, and why that is refused.
METADATA = {
    "nested JSON": ("more", lambda: nested("[", "]"), "more than 512 deep"),
    "nested types": ("schemas", lambda: DEEP_SCHEMA, "more than 64 deep"),
    "dense JSON": ("more", lambda: empty_objects(2 * MB), NO_MEMORY),
    "a dense snapshot": (
        "snapshots",
        lambda: f'[{{"snapshot-id":1,"timestamp-ms":1,"more":{empty_objects(MB)}}}]',
        NO_MEMORY,
    ),
    "many snapshots": ("snapshots", lambda: snapshots(600_000), NO_MEMORY),
    "long names": ("schemas", lambda: json.dumps([wide_schema(0, 25_000)]), "names .* 16 MB"),
    "long names in many schemas": (
        "schemas",
        lambda: json.dumps([wide_schema(i, 1000) for i in range(25)]),
        NO_MEMORY,
    ),
}


@cases(METADATA)
def test_table_metadata(capped, tmp_path, case):
    key, make, cause = case
    table = FolderTable(tmp_path)
    table.metadata.write_text(with_member(table.document, key, make()))
    assert_says(capped("snapshots", table.folder), table.metadata.name, cause)


def test_table_metadata_that_expands(capped, tmp_path):
    table = FolderTable(tmp_path)
    table.metadata.write_bytes(b.zeros("gzip", BOMB_BYTES) * 20)
    assert_says(capped("describe", table.folder), table.metadata.name, NO_MEMORY)


def test_a_dense_name_mapping(capped, tmp_path):
    table = FolderTable(tmp_path)
    properties = {"schema.name-mapping.default": empty_objects(4 * MB)}
    table.metadata.write_text(json.dumps(table.document | {"properties": properties}))
    assert_says(capped("scan", table.folder), "name.mapping", NO_MEMORY)


# ---- Files to append


def arrow_stream(column: pa.Array, codec=None) -> bytes:
    sink, batch = io.BytesIO(), pa.record_batch([column], ["x"])
    with pa.ipc.new_stream(sink, batch.schema, options=pa.ipc.IpcWriteOptions(compression=codec)) as writer:
        writer.write_batch(batch)
    return sink.getvalue()


def zero_column() -> pa.Array:
    return pa.Array.from_buffers(pa.int8(), BOMB_BYTES, [None, pa.py_buffer(bytes(BOMB_BYTES))])


def with_longs(data: bytes, old: int, new: int) -> bytes:
    assert struct.pack("<q", old) in data
    return data.replace(struct.pack("<q", old), struct.pack("<q", new))


def deep_arrow_schema() -> bytes:
    kind = pa.int8()
    for _ in range(200):
        kind = pa.list_(kind)
    return pa.schema([("x", kind)]).serialize().to_pybytes()


def one_long_run() -> pa.Array:
    run = pa.RunEndEncodedArray.from_arrays(pa.array([LARGEST_INT], pa.int32()), pa.array([1]))
    return pa.ListArray.from_arrays([0, LARGEST_INT], run)


def twice(codec: str, text: bytes) -> bytes:
    return b.compress(codec, b.compress(codec, text * (MB // len(text))) * 2000)


EXPANDS = "expands to more than"
INPUTS = {
    "message size.arrow": (lambda: b"\xff\xff\xff\xff\xf8\xff\xff\x7f", "cut short"),
    "rows.arrow": (lambda: with_longs(arrow_stream(pa.array([1] * 77)), 77, LARGEST_INT), "short|small"),
    "nesting.arrow": (deep_arrow_schema, "64"),
    "one long run.arrow": (lambda: arrow_stream(one_long_run()), f"{NO_MEMORY}|GB"),
    "zstd.arrow": (lambda: arrow_stream(zero_column(), "zstd"), NO_MEMORY),
    "lz4.arrow": (lambda: arrow_stream(zero_column(), "lz4"), NO_MEMORY),
    "understated zstd.arrow": (
        lambda: with_longs(arrow_stream(zero_column(), "zstd"), BOMB_BYTES, 8),
        "8 bytes recorded",
    ),
    "understated lz4.arrow": (
        lambda: with_longs(arrow_stream(zero_column(), "lz4"), BOMB_BYTES, 8),
        "damaged",
    ),
    "columns.csv": (lambda: b"a," * MB + b"\n", "10,?000"),
    "row.csv": (lambda: b'x\n"' + b"a" * BOMB_BYTES, NO_MEMORY),
    "nesting.jsonl": (lambda: b'{"x":' + nested("[", "]").encode() + b"}", "more than 60 deep"),
    "dense row.jsonl": (lambda: b'{"x":' + empty_objects(4 * MB).encode() + b"}", NO_MEMORY),
    "fields.jsonl": (lambda: b"".join(b'{"k%d":1}\n' % i for i in range(20_000)), "10,?000"),
    "gzip.csv.gz": (lambda: twice("gzip", b"1\n"), EXPANDS),
    "zstd.csv.zst": (lambda: b.compress("zstd", b"1\n" * 4 * MB) * 100, EXPANDS),
    "zstd twice.arrow.zst": (lambda: twice("zstd", b"\0"), EXPANDS),
    "layers.csv.gz": (lambda: b.compress("gzip", twice("gzip", b"1\n")), "more than 2 times"),
}


@pytest.mark.parametrize("name", INPUTS)
def test_a_file_to_append(capped, tmp_path, name):
    make, cause = INPUTS[name]
    (tmp_path / name).write_bytes(make())
    assert_says(capped("append", "db.t", name, "--create"), name, cause)


# ---- Text that people write


def aliases(merges: bool) -> str:
    lines = ["catalog:", "  c0: &c0 {a: b}"]
    for i in range(1, 30):
        uses = [f"*c{i - 1}"] * 9
        value = "{<<: [" + ", ".join(uses) + "]}" if merges else "[" + ", ".join(uses) + "]"
        lines.append(f"  c{i}: &c{i} {value}")
    return "\n".join(lines)


YAML = {
    "aliases": (lambda: aliases(merges=False), "aliases"),
    "merges": (lambda: aliases(merges=True), "aliases"),
    "nesting": (lambda: "catalog: " + nested("[", "]"), "32"),
    "size": (lambda: "#" * 2 * MB, "1 ?MB"),
}


@cases(YAML)
def test_yaml(capped, tmp_path, case):
    make, cause = case
    (tmp_path / "in.yaml").write_text(make())
    assert_says(capped("tables", "--config=in.yaml", status=2), "in.yaml", cause)
    assert_says(capped("archive", "check", "in.yaml", status=2), "in.yaml", cause)


def test_a_nested_condition(capped, tmp_path):
    condition = nested("(", ")", "x = 1", 30_000)
    assert_says(capped("scan", FolderTable(tmp_path).folder, "--where", condition, status=2), "100 deep")


@pytest.mark.parametrize("opening", ["list<", "struct<a:", "map<int,", "array("])
def test_a_nested_schema(capped, opening):
    assert_says(capped("create", "db.t", "--schema", "x " + opening * 10_000, status=2), "more than 64")


TOO_DEEP = "expression depth"
TOO_LONG = "too many values"
SQL = {
    "brackets": (lambda: "SELECT " + nested("(", ")", "1"), "200 deep"),
    "types": (lambda: "CREATE TABLE db.u (x " + nested("array<", ">", "int") + ")", "more than 64"),
    "casts": (lambda: "SELECT CAST(NULL AS " + nested("array<", ">", "int", 2000) + ")", TOO_DEEP),
    "suffixes of a type": (lambda: "SELECT NULL::int" + "[]" * 2000, TOO_DEEP),
    "sums": (lambda: "SELECT x" + " + 1" * 2000 + " FROM db.t", TOO_DEEP),
    "negations": (lambda: "DELETE FROM db.t WHERE " + "NOT " * 100_000 + "x = 1", TOO_LONG),
    "cases": (lambda: "UPDATE db.t SET x = " + nested("CASE WHEN true THEN ", " END", "1", 20_000), TOO_LONG),
    "joins": (lambda: "SELECT 1 FROM db.t" + " CROSS JOIN db.t" * 20_000, TOO_LONG),
    "many suffixes": (lambda: "SELECT NULL::int" + "[]" * 200_000, TOO_LONG),
    "size": (lambda: "SELECT '" + "a" * 17 * MB + "'", "16.0 MB"),
    "tokens": (lambda: "SELECT " + "," * MB, "words and marks"),
}


@cases(SQL)
def test_sql(capped, release_sinter, tmp_path, case):
    make, cause = case
    release_sinter("create", "db.t", "--schema", "x long")
    (tmp_path / "in.sql").write_text(make())
    assert_says(capped("sql", "--file=in.sql", status=None, allowance_mb=ALLOWANCE_MB + 60), cause)


# ---- Sinter's own files

PLANS = {
    "size": (lambda: " " * 65 * MB, "at most 67108864 bytes"),
    "nesting": (lambda: nested("[", "]"), "not a plan"),
    "dense JSON": (lambda: empty_objects(4 * MB), "parsed.* 256 MB"),
}


@cases(PLANS)
def test_a_plan_file(capped, tmp_path, case):
    make, cause = case
    (tmp_path / "plan.json").write_text(make())
    assert_says(capped("work", "plan.json", "--task=0", "-o", "out.json", status=2), "plan.json", cause)


EXPORTS = {
    "size": (lambda: " " * 7 * MB, "limit of 6MB"),
    "nesting": (lambda: nested("[", "]"), "no valid JSON"),
    "dense JSON": (lambda: empty_objects(4 * MB), "parsed.* 256 MB"),
    "jobs": (lambda: '{"jobs":' + empty_objects(3000) + "}", "to 1000 jobs"),
}


@cases(EXPORTS)
def test_an_export_of_archive_jobs(capped, tmp_path, case):
    make, cause = case
    (tmp_path / "jobs.export").write_bytes(b.export(make().encode()))
    assert_says(capped("archive", "import", "jobs.export", "--key", b.EXPORT_KEY, status=2), cause)


# ---- What servers answer. The limits of Sinter's own server are in test_serve.py


@contextmanager
def answering(body: str | bytes):
    """Bytes are sent as gzip."""
    is_text = isinstance(body, str)
    reply = Reply(200, body.encode()) if is_text else Reply(200, body, (("Content-Encoding", "gzip"),))
    # The rule answers every request, so nothing is passed on to this address.
    with relay_to("http://127.0.0.1:1", lambda _: reply) as server:
        yield server


CATALOG_ANSWERS = {
    "size": (lambda: " " * BOMB_BYTES, NO_MEMORY),
    "gzip, which was not asked for": (lambda: b.zeros("gzip", BOMB_BYTES), "HTTP 200"),
    "nesting": (lambda: '{"defaults":' + nested("[", "]") + "}", "512 deep"),
    "dense JSON": (lambda: '{"defaults":' + empty_objects(4 * MB) + "}", "parsed.* 256 MB"),
}


@cases(CATALOG_ANSWERS)
@pytest.mark.parametrize("kind", ["rest", "glue"])
def test_the_answer_of_a_catalog(capped, kind, case):
    make, cause = case
    with answering(make()) as server:
        settings = [f"glue.endpoint={server.endpoint}", "glue.region=r", "client.access-key-id=a"]
        flags = [f"--property={each}" for each in [*settings, "client.secret-access-key=b"]]
        assert_says(
            capped("tables", "--catalog", server.endpoint if kind == "rest" else "glue:", *flags), cause
        )


ENTITIES = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(12))
ENTITIES = f'<!DOCTYPE a [<!ENTITY e0 "a">{ENTITIES}]>&e12;'
STORE_ANSWERS = {
    "size": (lambda: " " * BOMB_BYTES, NO_MEMORY),
    "nesting": (lambda: nested("<a>", "</a>"), "64 levels"),
    "entities": (lambda: ENTITIES, "not the XML"),
    "elements": (lambda: "<a/>" * MB, "500000 elements"),
    "attributes": (lambda: "<a" + ' b=""' * MB + "/>", "not the XML"),
}


@cases(STORE_ANSWERS)
def test_the_answer_of_an_object_store(capped, case):
    make, cause = case
    with answering(f"<ListBucketResult>{make()}</ListBucketResult>") as server:
        settings = [
            f"s3.endpoint={server.endpoint}",
            "s3.region=r",
            "s3.anonymous=true",
            "s3.retry.num-retries=0",
        ]
        assert_says(
            capped("describe", "s3://bucket/table", *[f"--property={each}" for each in settings]), cause
        )
