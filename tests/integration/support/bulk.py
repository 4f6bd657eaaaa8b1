"""Tables large enough for the engine to copy pages instead of encoding them again."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg.table import Table

from support.pages import DICTIONARY, INDICES, PLAIN, pages
from support.tables import NAME, adopt_files, local_path

BULK = pa.schema(
    [
        pa.field("id", pa.int64(), nullable=False),
        pa.field("required", pa.string(), nullable=False),
        ("full", pa.string()),
        ("sparse", pa.string()),
        ("listed", pa.list_(pa.string())),
        ("kind", pa.int32()),  # 256 values
        ("customer", pa.string()),  # repeats enough to earn a dictionary, which then overflows
    ]
)
# No value repeats in these.
DISTINCT = ["required", "full", "sparse", "listed.list.element"]


CODECS = ["zstd", "snappy", "gzip", "uncompressed"]


class Shape(NamedTuple):
    file_count: int
    rows_each: int
    options: dict  # Arrow's
    copied: dict[str, list[str]]  # for each kind of page, the columns in which it is to be copied
    codecs: list[str] = CODECS


V2 = {"data_page_version": "2.0"}
INDEXED = {"write_page_index": True}
NO_DICTIONARY = {"use_dictionary": False}
EVERY_KIND = {DICTIONARY: ["kind", "customer"], INDICES: ["kind", "customer"], PLAIN: [*DISTINCT, "customer"]}
SHAPES = {
    "distinct-dictionaries": Shape(8, 3_000, {}, {DICTIONARY: DISTINCT}),
    "distinct-dictionaries-v2": Shape(8, 3_000, V2, {DICTIONARY: DISTINCT}, ["zstd"]),
    "dictionary-then-plain": Shape(1, 210_000, INDEXED, EVERY_KIND),
    "dictionary-then-plain-v2": Shape(1, 210_000, V2, EVERY_KIND | {INDICES: ["customer"]}, ["zstd"]),
    "plain": Shape(3, 14_000, NO_DICTIONARY | INDEXED, {PLAIN: DISTINCT}, ["zstd"]),
    # Without a page index, nothing says that a version 1 page of a list ends with a row.
    "plain-bare": Shape(
        3,
        14_000,
        NO_DICTIONARY | {"write_statistics": False, "write_page_index": False},
        {PLAIN: DISTINCT[:3]},
        ["snappy"],
    ),
    "plain-v2": Shape(3, 14_000, NO_DICTIONARY | V2, {PLAIN: DISTINCT}),
}
CASES = [(name, codec) for name, shape in SHAPES.items() for codec in shape.codecs]

# Sinter would not end its own pages here, so a page with the same bytes is no coincidence.
PAGE_ROWS = 7_000
# What a splice may replace of a compressed stream: its header and its checksum.
HEAD_BYTES, TAIL_BYTES = 16, 8


def random_keys(rng: np.random.Generator, count: int, null_share: float = 0) -> pa.Array:
    """Every compressor finds the shared start and little else, so all make pages of about one size."""
    letters = rng.integers(33, 127, (count, 16), np.uint8)
    letters[:, :4] = list(b"key-")
    keys = pa.Array.from_buffers(pa.binary(16), count, [None, pa.py_buffer(letters)]).cast(pa.string())
    return pc.if_else(rng.random(count) < null_share, None, keys)


@functools.cache
def bulk_rows(first_id: int, count: int) -> pa.Table:
    rng = np.random.default_rng(first_id)
    is_null = rng.random(count) < 0.1
    offsets = np.append(0, np.cumsum(rng.integers(0, 3, count) * ~is_null)).astype(np.int32)
    columns = [
        np.arange(first_id, first_id + count),
        *(random_keys(rng, count, null_share) for null_share in [0, 0, 0.3]),
        pa.ListArray.from_arrays(offsets, random_keys(rng, int(offsets[-1]), 0.1), mask=pa.array(is_null)),
        pa.array(rng.permutation(10**5)[rng.integers(0, 256, count)], pa.int32(), rng.random(count) < 0.5),
        random_keys(rng, count).take(rng.integers(0, 70_000, count) % count),
    ]
    return pa.table(columns, schema=BULK)


def make_bulk_table(catalog, shape: str, codec: str) -> tuple[Table, pa.Table]:
    """The files have the table's codec and field ids, as its own writers' would."""
    file_count, rows_each, options, *_ = SHAPES[shape]
    properties = {"write.parquet.compression-codec": codec}
    options = {"data_page_version": "1.0", "max_rows_per_page": PAGE_ROWS} | options
    options["compression"] = codec.replace("uncompressed", "none")
    if codec in ["zstd", "gzip"]:
        # A page is copied only if it is about as small as a fresh one, and zlib needs more effort for that.
        properties["write.parquet.compression-level"] = 1
        options["compression_level"] = 1 if codec == "zstd" else 6
    table = catalog.create_table(NAME, BULK, properties=properties)
    batches = [bulk_rows(i * rows_each, rows_each) for i in range(file_count)]
    paths = [local_path(table.location()) / f"input-{i}.parquet" for i in range(file_count)]
    for batch, path in zip(batches, paths, strict=True):
        pq.write_table(batch.cast(table.schema().as_arrow()), path, **options)
    adopt_files(table, paths)
    return table, pa.concat_tables(batches)


def copied_share(inputs: list[Path], output: Path, column: str, kind: str) -> float:
    """The share of the inputs' pages whose stored bytes end a page of the output."""
    written = [page.stored for page in pages(output, column)]
    cores = [
        page.stored[HEAD_BYTES:-TAIL_BYTES]
        for path in inputs
        for page in pages(path, column)
        if page.kind == kind
    ]
    assert all(cores)
    return np.mean([any(core in body[-len(core) - TAIL_BYTES :] for body in written) for core in cores])


def assert_pages_were_copied(table: Table, output: Path, shape: str) -> None:
    """Most of them: some are encoded again to learn what that would cost."""
    inputs = list(local_path(table.location()).glob("input-*.parquet"))
    shares = {
        (kind, column): copied_share(inputs, output, column, kind)
        for kind, columns in SHAPES[shape].copied.items()
        for column in columns
    }
    assert {key: share for key, share in shares.items() if not share >= 0.6} == {}


def remarks(first_id: int, count: int) -> pa.Table:
    """Sentences from few words. A few are an earlier one again, and some are null."""
    rng = np.random.default_rng(first_id)
    words = pa.array([f"{n * 7919:x}" + "é" * (n % 3) for n in range(100)])
    text = pc.binary_join_element_wise(*(words.take(rng.integers(0, 100, count)) for _ in range(7)), " ")
    places = np.arange(count)
    text = text.take(np.where(rng.random(count) < 0.002, places // 2, places))
    return pa.table({"id": places + first_id, "remark": pc.if_else(rng.random(count) < 0.01, None, text)})


REMARKS = [remarks(PAGE_ROWS * i, PAGE_ROWS) for i in range(4)]
ZSTD_1 = {"write.parquet.compression-codec": "zstd", "write.parquet.compression-level": "1"}


def recoded_count(path: Path) -> int:
    """An input's remarks cannot be copied, and only recoding makes them a page of their own."""
    return sum(page.kind == PLAIN and page.value_count == PAGE_ROWS for page in pages(path, "remark"))
