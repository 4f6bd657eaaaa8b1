"""Other projects' Parquet writers, in the settings that change what lands in the file."""

from functools import partial
from pathlib import Path

import polars
import pyarrow as pa
import pyarrow.parquet as pq

from support.readers import connect_duckdb

NUMBERS = ["id", "small", "big", "day", "wall", "instant", "numbers.list.element"]
FLOATS = ["single", "real", "point.x"]
BYTES = ["text", "blob", "point.label", "grid.list.element.list.element"]
FIXED = ["price", "total", "huge"]


def arrow(**options):
    return partial(pq.write_table, store_schema=False, **({"data_page_version": "1.0"} | options))


def arrow_encoded(encoding: str, columns: list[str], **options):
    return arrow(use_dictionary=False, column_encoding=dict.fromkeys(columns, encoding), **options)


def duckdb(options: str):
    def write(rows: pa.Table, path: Path) -> None:
        with connect_duckdb() as connection:
            connection.register("source", rows)
            connection.execute(f"COPY source TO '{path}' (FORMAT parquet, {options})")

    return write


def polars_with(**options):
    return lambda rows, path: polars.from_arrow(rows).write_parquet(path, **options)


TINY_PAGES = {"data_page_size": 64, "write_batch_size": 7}

WRITERS = {
    **{
        f"arrow-{codec}-v{version}": arrow(compression=codec, data_page_version=f"{version}.0")
        for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]
        for version in [1, 2]
    },
    "arrow-format-1.0": arrow(version="1.0"),
    "arrow-plain": arrow(use_dictionary=False, compression="zstd"),
    "arrow-plain-v2": arrow(use_dictionary=False, compression="zstd", data_page_version="2.0"),
    "arrow-delta-numbers": arrow_encoded("DELTA_BINARY_PACKED", NUMBERS),
    "arrow-delta-lengths": arrow_encoded("DELTA_LENGTH_BYTE_ARRAY", BYTES),
    "arrow-delta-bytes": arrow_encoded("DELTA_BYTE_ARRAY", BYTES + FIXED, **TINY_PAGES),
    "arrow-byte-stream-split": arrow_encoded("BYTE_STREAM_SPLIT", NUMBERS + FLOATS + FIXED),
    "arrow-rle-booleans": arrow_encoded("RLE", ["flag"]),
    "arrow-tiny-pages": arrow(**TINY_PAGES),
    "arrow-tiny-pages-v2": arrow(**TINY_PAGES, data_page_version="2.0", write_page_index=True),
    "arrow-tiny-row-groups": arrow(row_group_size=13),
    "arrow-dictionary-fallback": arrow(dictionary_pagesize_limit=200, **TINY_PAGES),
    "arrow-no-statistics": arrow(write_statistics=False, use_dictionary=False, compression="zstd"),
    "arrow-checksums": arrow(write_page_checksum=True, compression="zstd"),
    "arrow-int96": arrow(use_deprecated_int96_timestamps=True),
    "arrow-int96-plain": arrow(use_deprecated_int96_timestamps=True, use_dictionary=False),
    "arrow-integer-decimals": arrow(store_decimal_as_integer=True),
    "arrow-legacy-list-names": arrow(use_compliant_nested_type=False),
    "duckdb-v1": duckdb("PARQUET_VERSION v1, COMPRESSION snappy"),
    "duckdb-v2": duckdb("PARQUET_VERSION v2, COMPRESSION zstd"),
    "duckdb-no-dictionary": duckdb("PARQUET_VERSION v2, COMPRESSION lz4_raw, DICTIONARY_SIZE_LIMIT 0"),
    "polars": polars_with(),
    "polars-small-pages": polars_with(compression="gzip", data_page_size=256, row_group_size=100),
}
