"""Deletes that careless writers commit. No command may change which rows they delete."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench.deletes import commit_row_delta, write_equality_deletes, write_position_deletes
from support.data import SIMPLE, simple_batches, simple_rows
from support.tables import NAME, adopt_files, data_files, edited_metadata, left_unchanged, make_table


def omit_snapshot_numbers(metadata):
    for snapshot in metadata["snapshots"]:
        del snapshot["sequence-number"]


def understate_all(metadata):
    metadata["last-sequence-number"] = 1
    for snapshot in metadata["snapshots"]:
        snapshot["sequence-number"] = 1


@pytest.mark.parametrize(
    "spoil",
    [omit_snapshot_numbers, understate_all, lambda metadata: metadata.update({"last-sequence-number": 1})],
    ids=["snapshots", "all", "last"],
)
def test_understated_sequence_numbers_are_refused(sinter, catalog, spoil):
    table = make_table(catalog, simple_batches(1))
    commit_row_delta(table, [write_equality_deletes(table, pa.table({"id": range(10)}))])
    table.append(simple_rows(0, 10))
    with edited_metadata(table) as metadata:
        spoil(metadata)

    with left_unchanged(table):
        assert "has the sequence number" in sinter("compact", NAME, status=1).stderr

    assert sinter.scanned_ids(NAME) == list(range(100))


def test_where_does_not_hide_deletes_that_name_a_file_from_another_partition(sinter, catalog):
    table = make_table(catalog, simple_batches(3), partition_by=[("region", "identity")])
    target = data_files(table, row_filter="region = 'east'")[0]
    elsewhere = data_files(table, row_filter="region != 'east'")[0]
    deletes = write_position_deletes(table, {target: [1, 2]})
    deletes.partition[0] = elsewhere.partition[0]
    commit_row_delta(table, [deletes])
    expected = sinter.scanned_ids(NAME)

    report = sinter.json("compact", NAME, "--where", "region = 'east'")

    assert (report["files_in"], report["files_skipped"], len(expected)) == (2, 1, 298)
    assert sinter.scanned_ids(NAME) == expected


def test_undo_refuses_later_deletes_by_a_column_that_the_compaction_left_out(sinter, catalog):
    batches = simple_batches(2)
    table = make_table(catalog, batches)
    deletes = write_equality_deletes(table, batches[0].select(["note"]))
    table.update_schema().delete_column("note").commit()
    snapshot_id = sinter.json("compact", NAME)["snapshot_id"]
    commit_row_delta(table.refresh(), [deletes])

    with left_unchanged(table):
        assert "dropped column" in sinter("undo", NAME, snapshot_id, status=1).stderr


def test_a_position_past_the_end_of_a_file_that_needs_the_name_mapping(sinter, catalog, tmp_path):
    table = catalog.create_table(NAME, SIMPLE)
    paths = [tmp_path / f"{i}.parquet" for i in range(2)]
    for path, batch in zip(paths, simple_batches(2), strict=True):
        pq.write_table(batch.select(batch.column_names[::-1]), path)
    adopt_files(table, paths)
    commit_row_delta(table, [write_position_deletes(table, {file: [0, 100] for file in data_files(table)})])

    assert sinter.json("compact", NAME)["rows_deleted"] == 2

    assert sinter.scanned_ids(NAME) == [i for i in range(200) if i % 100]
