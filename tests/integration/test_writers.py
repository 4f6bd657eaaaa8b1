"""Whatever wrote the inputs, and however, Arrow, DuckDB and Polars read the same values from the output."""

import random
import shutil
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.bulk import (
    CASES,
    CODECS,
    REMARKS,
    ZSTD_1,
    assert_pages_were_copied,
    make_bulk_table,
    recoded_count,
)
from support.data import NESTED, random_batches, random_rows
from support.readers import assert_all_read
from support.tables import NAME, adopt_files, compact, left_unchanged, make_table, only_path
from support.writers import WRITERS

BATCHES = random_batches(NESTED, 3, 400)


def import_batches(catalog, folder, batches, writers, schema=None):
    table = catalog.create_table(NAME, schema or batches[0].schema)
    paths = [folder / f"{i}.parquet" for i in range(len(batches))]
    for write, batch, path in zip(writers, batches, paths, strict=True):
        write(batch, path)
    adopt_files(table, paths)
    return table


def assert_compacts_to(sinter, table, expected, *flags):
    compact(sinter, table, "--all-files", *flags, expected=expected)
    assert_all_read(only_path(table), expected)


@pytest.mark.parametrize("writer", WRITERS)
def test_each_writer(sinter, catalog, tmp_path, writer):
    table = import_batches(catalog, tmp_path, BATCHES, [WRITERS[writer]] * len(BATCHES))
    assert_compacts_to(sinter, table, pa.concat_tables(BATCHES))


def test_floats_in_the_alp_encoding(sinter, catalog, tmp_path):
    """Arrow's C++ library wrote the file, as PyArrow can only read this encoding. Its row groups have prices
    with nulls and exceptions in two vectors, one value over and over, and the widest integers."""
    path = Path(shutil.copy(Path(__file__).parent / "data" / "alp.parquet", tmp_path))
    rows = pq.read_table(path)
    table = catalog.create_table(NAME, rows.schema)
    adopt_files(table, [path])

    sinter("compact", NAME, "--all-files")

    assert_all_read(only_path(table), rows)


@pytest.mark.parametrize("seed", range(6))
def test_a_mixture_of_writers_and_sizes(sinter, catalog, tmp_path, seed):
    rng = random.Random(seed)
    names = rng.sample(sorted(WRITERS), 10)
    print("writers:", names)
    batches = [random_rows(NESTED, (seed * 10 + i) * 1000, rng.choice([1, 8, 65, 700])) for i in range(10)]
    table = import_batches(catalog, tmp_path, batches, [WRITERS[name] for name in names])
    properties = {
        "write.parquet.compression-codec": rng.choice(CODECS),
        "write.parquet.page-row-limit": rng.choice(["10", "20000"]),
        "write.parquet.row-group-limit": rng.choice(["300", "1000000"]),
    }
    table.transaction().set_properties(properties).commit_transaction()
    assert_compacts_to(sinter, table, pa.concat_tables(batches), "--verify")


@pytest.mark.parametrize(
    ("stored", "declared", "values"),
    [
        (pa.timestamp("ms"), pa.timestamp("us"), [-1, 0, 1_700_000_000_123]),
        (pa.timestamp("ms", "UTC"), pa.timestamp("us", "UTC"), [-1, 0, 1_700_000_000_123]),
        (pa.timestamp("ns"), pa.timestamp("us"), [-1000, 0, 1_700_000_000_123_456_000]),
        (pa.time32("ms"), pa.time64("us"), [0, 86_399_999]),
        (pa.time64("ns"), pa.time64("us"), [0, 86_399_999_999_000]),
        (pa.int8(), pa.int32(), [-128, 127]),
        (pa.int16(), pa.int64(), [-32768, 32767]),
        (pa.uint8(), pa.int32(), [0, 255]),
        (pa.uint16(), pa.int32(), [0, 65535]),
        (pa.uint32(), pa.int64(), [0, 2**32 - 1]),
        (pa.uint64(), pa.int64(), [0, 2**63 - 1]),
        (pa.float16(), pa.float32(), [-0.0, 65504.0, 2.0**-24, float("inf"), -float("nan")]),
        (pa.uint64(), pa.decimal128(20, 0), [0, 2**64 - 1]),
        (pa.json_(), pa.string(), ['{"a": 1}']),
        (pa.binary(), pa.string(), [b"Impala does not mark text"]),
        (pa.binary(3), pa.binary(), [b"abc"]),
        (pa.null(), pa.string(), [None]),
    ],
    ids=lambda value: "" if isinstance(value, list) else str(value),
)
def test_types_that_iceberg_lacks_are_converted(sinter, catalog, tmp_path, stored, declared, values):
    batch = pa.table({"x": pa.array([*values, None], stored)})
    schema = pa.schema([("x", declared)])
    writers = [pq.write_table, WRITERS["arrow-plain"]]
    table = import_batches(catalog, tmp_path, [batch, batch], writers, schema)
    assert_compacts_to(sinter, table, pa.concat_tables([batch.cast(schema)] * 2), "--verify")


@pytest.mark.parametrize(
    ("values", "declared", "cause"),
    [
        (pa.array([2**63], pa.uint64()), pa.int64(), "too large"),
        (pa.array([2**31], pa.uint32()), pa.int32(), "too large"),
        (pa.array([2**62], pa.timestamp("ms")), pa.timestamp("us"), "too large"),
        (pa.array([1001], pa.timestamp("ns")), pa.timestamp("us"), "too precise"),
        (pa.array([0.1]), pa.float32(), "DOUBLE"),
        (pa.array([1], pa.decimal128(9, 3)), pa.decimal128(9, 2), "scale 3"),
        (pa.array([uuid.UUID(int=1).bytes], pa.uuid()), pa.string(), "uuid"),
    ],
    ids=lambda value: str(getattr(value, "type", value)),
)
def test_values_that_the_table_cannot_hold_are_refused(sinter, catalog, tmp_path, values, declared, cause):
    schema = pa.schema([("amount", declared)])
    table = import_batches(catalog, tmp_path, [pa.table({"amount": values})], [pq.write_table], schema)
    with left_unchanged(table):
        message = sinter("compact", NAME, "--all-files", status=1).stderr
    for part in ["0.parquet", "amount", cause]:
        assert part in message


@pytest.mark.parametrize("writer", ["arrow-zstd-v1", "duckdb-v1", "polars"])
def test_add_files_with_loose_types_and_empty_files(sinter, catalog, tmp_path, writer):
    rows = pa.table(
        {
            "tiny": pa.array([-128, None, 127], pa.int8()),
            "unsigned": pa.array([0, None, 65535], pa.uint16()),
            "when": pa.array([-1, None, 1_700_000_000_123], pa.timestamp("ms")),
            "category": pa.array(["a", None, "a"]).dictionary_encode(),
            "unset": pa.nulls(3, pa.string()),
            "pairs": pa.array([[1, 2], [3, None], [5, 6]], pa.list_(pa.int64(), 2)),
        }
    )
    table = catalog.create_table(NAME, rows.schema)
    paths = [tmp_path / f"{i}.parquet" for i in range(4)]
    for path, count in zip(paths, [0, 3, 0, 2], strict=True):
        WRITERS[writer](rows.slice(0, count), path)
    table.add_files([path.as_uri() for path in paths])
    expected = pa.concat_tables([rows, rows.slice(0, 2)]).cast(table.schema().as_arrow())

    assert compact(sinter, table, "--all-files", "--verify", expected=expected)["files_in"] == 4

    assert_all_read(only_path(table), expected)


def test_empty_row_groups_are_passed_over(sinter, catalog, tmp_path):
    def write(rows, path):
        with pq.ParquetWriter(path, rows.schema) as writer:
            for part in [rows[:0], rows[:100], rows[:0], rows[100:], rows[:0]]:
                writer.write_table(part)
        assert pq.read_metadata(path).num_row_groups == 5

    assert_compacts_to(
        sinter, import_batches(catalog, tmp_path, BATCHES[:1], [write]), BATCHES[0], "--verify"
    )


def test_int96_reaches_beyond_the_range_of_nanoseconds(sinter, catalog, tmp_path):
    years_1_and_9999 = [-62_135_596_800_000_000, 253_402_300_799_999_999]
    batch = pa.table({"x": pa.array(years_1_and_9999, pa.timestamp("us"))})
    table = import_batches(catalog, tmp_path, [batch], [WRITERS["arrow-int96"]])
    assert_compacts_to(sinter, table, batch)


@pytest.mark.parametrize(("shape", "codec"), CASES)
def test_pages_are_copied(sinter, catalog, shape, codec):
    table, rows = make_bulk_table(catalog, shape, codec)
    # The second time, the input is Sinter's own output, spliced pages and all.
    for flags in [[], ["--verify"]]:
        assert_compacts_to(sinter, table, rows, *flags)
        assert_pages_were_copied(table, only_path(table), shape)


def test_text_that_seldom_repeats_is_recoded(sinter, catalog):
    table = make_table(catalog, REMARKS, ZSTD_1)
    assert_compacts_to(sinter, table, pa.concat_tables(REMARKS), "--verify")
    assert recoded_count(only_path(table)) == len(REMARKS)
