"""Whatever wrote the inputs, and however, Arrow, DuckDB and Polars read the same values from the output."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.bulk import CODECS, SHAPES, make_bulk_table
from support.data import NESTED, random_batches, random_rows
from support.readers import assert_all_read
from support.tables import NAME, adopt_files, compact, only_path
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
        (pa.float16(), pa.float32(), [-0.0, 65504.0, 2.0**-24, float("inf")]),
    ],
    ids=lambda value: "" if isinstance(value, list) else str(value),
)
def test_types_that_iceberg_lacks_are_converted(sinter, catalog, tmp_path, stored, declared, values):
    batch = pa.table({"x": pa.array([*values, None], stored)})
    schema = pa.schema([("x", declared)])
    writers = [pq.write_table, WRITERS["arrow-plain"]]
    table = import_batches(catalog, tmp_path, [batch, batch], writers, schema)
    assert_compacts_to(sinter, table, pa.concat_tables([batch.cast(schema)] * 2), "--verify")


def test_int96_reaches_beyond_the_range_of_nanoseconds(sinter, catalog, tmp_path):
    years_1_and_9999 = [-62_135_596_800_000_000, 253_402_300_799_999_999]
    batch = pa.table({"x": pa.array(years_1_and_9999, pa.timestamp("us"))})
    table = import_batches(catalog, tmp_path, [batch], [WRITERS["arrow-int96"]])
    assert_compacts_to(sinter, table, batch)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("shape", SHAPES)
def test_pages_that_can_be_copied(sinter, catalog, shape, codec):
    table, rows = make_bulk_table(catalog, shape, codec)
    assert_compacts_to(sinter, table, rows)
    # Sinter's own output is input too, and the kind that it reuses most of.
    assert_compacts_to(sinter, table, rows, "--verify")
