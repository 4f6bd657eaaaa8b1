"""Files of an older partition spec move to the current one."""

import datetime as dt

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench.deletes import commit_row_delta, write_position_deletes
from support.data import EVERY_TYPE, random_batches, simple_batches, simple_rows
from support.order import Key, assert_sorted
from support.tables import NAME, compact, data_files, left_unchanged, local_path, make_table, read


def assert_rows_are_in_their_partitions(table):
    spec, schema = table.refresh().spec(), table.schema()
    for file in data_files(table):
        assert file.spec_id == spec.spec_id
        rows = pq.ParquetFile(local_path(file.file_path)).read()
        for i, field in enumerate(spec.fields):
            key = Key(schema.find_column_name(field.source_id), transform=str(field.transform))
            assert set(key.of_rows(table, rows)) == {key.of_value(file.partition[i])}, field.name


@pytest.mark.parametrize(
    ("column", "transform"),
    [
        *(("flag", "identity"), ("text", "truncate[1]"), ("id", "truncate[100]"), ("day", "year")),
        *(("instant", "month"), ("key", "bucket[3]"), ("huge", "bucket[5]"), ("price", "identity")),
    ],
)
def test_an_unpartitioned_table_gains_a_partition_field(sinter, catalog, column, transform):
    table = make_table(catalog, random_batches(EVERY_TYPE, 3, 40))
    table.update_spec().add_field(column, transform).commit()

    compact(sinter, table, "--verify")

    assert_rows_are_in_their_partitions(table)
    assert len({str(file.partition) for file in data_files(table)}) == len(data_files(table)) > 1


@pytest.mark.parametrize("version", ["1", "2"])
def test_partitions_merge_when_their_field_is_dropped(sinter, catalog, version):
    table = make_table(catalog, simple_batches(3), {"format-version": version}, [("region", "identity")])
    table.update_spec().remove_field("region").commit()

    assert compact(sinter, table)["files_out"] == 1

    assert_rows_are_in_their_partitions(table)
    with left_unchanged(table):
        sinter("compact", NAME)


@pytest.mark.parametrize(
    ("old", "new", "count"),
    [
        ([], [("id", "bucket[4]"), ("at", "month")], 8),
        ([("at", "month")], [("at", "day")], 40),
        ([("flag", "identity")], [("flag", "identity"), ("id", "truncate[100]")], 8),
        ([], [("flag", "identity")], 2),
    ],
)
def test_a_dry_run_counts_the_partitions_that_rows_would_move_to(sinter, catalog, old, new, count):
    ids = range(400)
    times = [dt.datetime(2024, 1, 10) + dt.timedelta(days=i % 40) for i in ids]
    rows = pa.table({"id": ids, "at": times, "flag": [i % 2 == 0 for i in ids]})
    table = make_table(catalog, [rows[:200], rows[200:]], partition_by=old)
    with table.update_spec() as spec:
        if old and old[0] not in new:
            spec.remove_field(table.spec().fields[0].name)
        for column, transform in (field for field in new if field not in old):
            spec.add_field(column, transform)

    with left_unchanged(table):
        expected = sinter.json("compact", NAME, "--dry-run")["files_out"]

    assert expected == sinter.json("compact", NAME)["files_out"] == count


def test_rows_move_and_are_sorted_and_deleted_in_one_run(sinter, catalog):
    table = make_table(catalog, simple_batches(4, 1000), partition_by=[("region", "identity")])
    commit_row_delta(table, [write_position_deletes(table, {f: range(0, 500, 3)}) for f in data_files(table)])
    table.update_spec().remove_field("region").add_field("id", "bucket[4]").commit()
    rows = read(table)

    report = sinter.json("compact", NAME, "--sort-by", "note desc", "--verify")

    assert (report["files_out"], report["delete_files_in"], report["rows"]) == (4, 8, len(rows))
    assert read(table).sort_by("id") == rows.sort_by("id")
    assert_rows_are_in_their_partitions(table)
    assert_sorted(table, Key("note", descending=True))


def test_runs_settle_with_one_file_in_each_partition(sinter, catalog):
    table = make_table(catalog, simple_batches(3))
    table.update_spec().add_identity("region").commit()
    for first in [300, 400]:
        table.append(simple_rows(first, 100))

    for _ in range(2):
        sinter("compact", NAME)

    assert_rows_are_in_their_partitions(table)
    assert len(data_files(table)) == 2
    assert read(table)["id"].sort() == pa.chunked_array([range(500)])
