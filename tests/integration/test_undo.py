"""`sinter undo`, judged by PyIceberg."""

from collections.abc import Mapping

import pyarrow as pa
import pytest

from bench.deletes import commit_row_delta, write_equality_deletes, write_position_deletes
from support.compare import assert_same_row_set
from support.data import EVERY_TYPE, random_batches, simple_batches, simple_rows
from support.tables import NAME, data_files, data_paths, left_unchanged, make_table, read


def entries(table) -> dict[str, tuple]:
    """All that the manifests say of each live file."""
    manifests = table.refresh().current_snapshot().manifests(table.io)
    return {
        entry.data_file.file_path: (
            entry.snapshot_id,
            entry.sequence_number or 0,
            entry.file_sequence_number or 0,
            [dict(part) if isinstance(part, Mapping) else part for part in entry.data_file],
        )
        for manifest in manifests
        for entry in manifest.fetch_manifest_entry(table.io)
    }


def compacted(sinter, table, *flags) -> str:
    snapshot_id = sinter.json("compact", NAME, *flags)["snapshot_id"]
    assert snapshot_id == str(table.refresh().current_snapshot().snapshot_id)
    return snapshot_id


def assert_refused(sinter, table, snapshot_id, reason):
    with left_unchanged(table):
        for flags in [[], ["--dry-run"]]:
            assert reason in sinter("undo", NAME, snapshot_id, *flags, status=1).stderr


@pytest.mark.parametrize("version", ["1", "2"])
def test_entries_come_back_whole_and_a_later_append_stays(sinter, catalog, version):
    batches = random_batches(EVERY_TYPE, 4)
    table = make_table(catalog, batches[:3], {"format-version": version}, [("flag", "identity")])
    before = entries(table)
    snapshot_id = compacted(sinter, table, "--sort-by", "text")
    outputs = entries(table)
    table.append(batches[3])
    later = {path: entry for path, entry in entries(table).items() if path not in outputs}
    rows = read(table)
    with left_unchanged(table):
        plan = sinter.json("undo", NAME, snapshot_id, "--dry-run")

    report = sinter.json("undo", NAME, snapshot_id)

    assert entries(table) == before | later
    assert_same_row_set(read(table), rows)
    head = table.current_snapshot()
    assert report == plan | {"dry_run": False, "snapshot_id": str(head.snapshot_id)}
    assert (report["files_restored"], report["files_removed"]) == (len(before), len(outputs))
    assert (report["later_commits"], head.summary["total-records"]) == (1, str(len(rows)))
    assert table.refs()[report["tag"]].snapshot_id == int(snapshot_id)
    assert sinter.json("snapshots", NAME)[-1]["undone_snapshot_id"] == snapshot_id
    assert_refused(sinter, table, snapshot_id, "already undone")


def test_position_deletes_come_back_and_the_table_takes_more_commits(sinter, catalog):
    table = make_table(catalog, simple_batches(3))
    commit_row_delta(table, [write_position_deletes(table, {file: [5, 6] for file in data_files(table)})])
    before, rows = entries(table), read(table)
    snapshot_id = compacted(sinter, table)

    said = sinter("undo", NAME, snapshot_id, "--no-tag").stdout

    assert "3 data files and 1 delete file came back" in said
    assert (entries(table), list(table.refs())) == (before, ["main"])
    table.append(simple_rows(300, 5))
    compacted(sinter, table)
    assert_same_row_set(read(table), pa.concat_tables([rows, simple_rows(300, 5)]))


def test_merged_deletes_are_taken_apart_again(sinter, catalog):
    table = make_table(catalog, simple_batches(1, 5000))
    (file,) = data_files(table)
    for position in range(5):
        commit_row_delta(table, [write_position_deletes(table, {file: [position]})])
    before = entries(table)
    snapshot_id = compacted(sinter, table, "--target-size", file.file_size_in_bytes)
    assert len(entries(table)) == 2

    sinter("undo", NAME, snapshot_id)

    assert entries(table) == before


def test_equality_deletes_from_before_and_after_both_apply(sinter, catalog):
    table = make_table(catalog, simple_batches(3))
    commit_row_delta(table, [write_equality_deletes(table, pa.table({"id": [1]}))])
    snapshot_id = compacted(sinter, table)
    commit_row_delta(table, [write_equality_deletes(table, pa.table({"id": [2]}))])

    sinter("undo", NAME, snapshot_id)

    keys = [file["equality_columns"] for file in sinter.json("files", NAME) if file["content"] != "data"]
    assert (keys, sinter.json("describe", NAME)["equality_deletes"]) == ([["id"], ["id"]], 2)
    compacted(sinter, table)
    assert sorted(read(table)["id"].to_pylist()) == [0, *range(3, 300)]


def test_compactions_are_undone_latest_first(sinter, catalog):
    table = make_table(catalog, simple_batches(2))
    inputs = set(data_paths(table))
    first = compacted(sinter, table)
    table.append(simple_rows(200, 100))
    second = compacted(sinter, table)
    assert_refused(sinter, table, first, "undo that one first")

    sinter("undo", NAME, second)
    sinter("undo", NAME, first)

    assert inputs < set(data_paths(table))
    assert sorted(read(table)["id"].to_pylist()) == list(range(300))


def test_a_branch_is_undone_alone(sinter, catalog):
    table = make_table(catalog, simple_batches(2))
    main = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_branch(main, "audit").commit()
    snapshot_id = sinter.json("compact", NAME, "--branch", "audit")["snapshot_id"]
    assert_refused(sinter, table, snapshot_id, "another branch")

    report = sinter.json("undo", NAME, snapshot_id, "--branch", "audit")

    assert table.refresh().current_snapshot().snapshot_id == main
    assert set(data_paths(table, snapshot_id=int(report["snapshot_id"]))) == set(data_paths(table))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda table, _: table.delete("id = 7"), "removed or rewrote"),
        (
            lambda table, _: commit_row_delta(
                table, [write_position_deletes(table, {data_files(table)[0]: [7]})]
            ),
            "by position",
        ),
        (
            lambda table, _: (
                table.maintenance.expire_snapshots()
                .by_id(table.current_snapshot().parent_snapshot_id)
                .commit()
            ),
            "has expired",
        ),
        (lambda _, inputs: inputs[0].unlink(), "cannot be put back"),
    ],
    ids=["overwritten", "position deletes", "expired", "missing"],
)
def test_it_refuses_with_the_reason(sinter, catalog, spoil, reason):
    table = make_table(catalog, simple_batches(2))
    inputs = data_paths(table)
    assert_refused(sinter, table, table.current_snapshot().snapshot_id, "not a compaction")
    snapshot_id = compacted(sinter, table)
    spoil(table, inputs)
    assert_refused(sinter, table, snapshot_id, reason)
