"""Partition transforms, and tables whose partitioning has changed."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.expressions import EqualTo, IsNull

from support.compare import assert_same_row_set, assert_same_rows, plain
from support.data import EVERY_TYPE, SIMPLE, random_rows, simple_batches, simple_rows
from support.tables import NAME, adopt_files, compact, data_files, make_table, only_path, read

TRANSFORMS = {
    "identity": [
        *("flag", "small", "big", "price", "huge", "day", "clock"),
        *("wall", "instant", "text", "blob", "code"),
    ],
    "bucket[3]": ["small", "big", "total", "day", "instant", "text", "blob"],
    "truncate[10]": ["small", "price", "text"],
    "year": ["day", "instant"],
    "month": ["day", "wall"],
    "day": ["day", "instant"],
    "hour": ["wall", "instant"],
    "void": ["text"],
}


def partitions(table) -> dict[str, int]:
    """Rows by spec and partition."""
    rows = {}
    for file in data_files(table):
        key = f"{file.spec_id} {file.partition}"
        rows[key] = rows.get(key, 0) + file.record_count
    return rows


def repeating_batches(column: str, values: pa.Array) -> list[pa.Table]:
    """Two batches with the same values and different ids."""
    count = len(values)
    return [pa.table({"id": range(first, first + count), column: values}) for first in [0, count]]


@pytest.mark.parametrize(
    ("transform", "column"), [(name, column) for name, columns in TRANSFORMS.items() for column in columns]
)
def test_each_partition_becomes_one_file(sinter, catalog, transform, column):
    values = random_rows(EVERY_TYPE, 3, 40)[column]
    # Long values overflow a folder's name, and truncating the least decimal overflows its type.
    usable = [i for i, value in enumerate(values) if len(str(value)) < 60 and "-9999999" not in str(value)]
    values = values.take(usable[:10])
    table = make_table(catalog, repeating_batches(column, values), partition_by=[(column, transform)])
    before = partitions(table)
    probes = [IsNull(column), *(EqualTo(column, v) for v in values.drop_null().to_pylist()[:3])]
    matches = [sorted(read(table, row_filter=probe)["id"].to_pylist()) for probe in probes]

    compact(sinter, table, "--all-files")

    assert partitions(table) == before
    assert len(data_files(table)) == len(before)
    # These scans prune by the partition summaries and values that Sinter wrote.
    assert [sorted(read(table, row_filter=probe)["id"].to_pylist()) for probe in probes] == matches


@pytest.mark.parametrize("kind", [pa.float32(), pa.float64()], ids=str)
def test_float_partitions_keep_nan_and_signed_zeros_apart(sinter, catalog, tmp_path, kind):
    table = catalog.create_table(NAME, pa.schema([("id", pa.int64()), ("x", kind)]))
    table.update_spec().add_identity("x").commit()
    values = [float("nan"), 0.0, -0.0, 1.5, None] * 2
    for i, x in enumerate(values):
        path = tmp_path / f"{i}.parquet"
        pq.write_table(pa.table({"id": [i], "x": pa.array([x], kind)}), path)
        adopt_files(table, [path], partition=[x])

    assert compact(sinter, table, "--all-files")["files_out"] == 5

    assert sorted(read(table, row_filter="x is nan")["id"].to_pylist()) == [0, 5]
    assert_same_rows(read(table).sort_by("id").select(["x"]), pa.table({"x": pa.array(values, kind)}))


@pytest.mark.parametrize("version", ["1", "2"])
def test_files_of_every_past_spec_stay_findable(sinter, catalog, version):
    batches = iter(simple_batches(8, 20))
    table = make_table(catalog, [next(batches), next(batches)], {"format-version": version})
    for change in [
        lambda spec: spec.add_identity("region"),
        lambda spec: spec.add_field("id", "bucket[2]", "shard"),
        lambda spec: spec.remove_field("region"),
    ]:
        change(table.update_spec()).commit()
        table.append(next(batches))
        table.append(next(batches))
    filters = ["region == 'east'", "id == 101", "id == 150 and region == 'east'"]
    before = [read(table, row_filter=text) for text in filters]

    report = compact(sinter, table, "--all-files")

    assert report["files_out"] < report["files_in"]
    for text, rows in zip(filters, before, strict=True):
        assert_same_row_set(read(table, row_filter=text), rows, text)


def test_a_partition_on_a_nested_field(sinter, catalog):
    batches = [
        pa.table(
            {"id": batch["id"], "place": pa.StructArray.from_arrays([plain(batch["region"])], ["region"])}
        )
        for batch in simple_batches()
    ]
    table = make_table(catalog, batches, partition_by=[("place.region", "identity")])
    assert compact(sinter, table)["files_out"] == 2


def test_hive_files_get_their_missing_partition_column(sinter, catalog, tmp_path):
    table = catalog.create_table(NAME, SIMPLE)
    table.update_spec().add_identity("region").commit()
    paths = [tmp_path / f"{i}.parquet" for i in range(6)]
    for i, path in enumerate(paths):
        pq.write_table(simple_rows(i * 10, 10).drop_columns("region"), path)
    adopt_files(table, paths, partition=["north"])

    compact(sinter, table, "--verify")

    assert pq.ParquetFile(only_path(table)).read()["region"].to_pylist() == ["north"] * 60
