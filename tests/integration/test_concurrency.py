"""Other writers commit while Sinter works."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pyarrow as pa
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.types import StringType

from support.compare import assert_same_row_set
from support.data import simple_batches, simple_rows
from support.race import compact_against
from support.runner import finish
from support.tables import NAME, data_files, local_path, make_table, read


def test_an_append_between_plan_and_commit_is_kept(sinter, catalog, warehouse):
    batches = simple_batches(7)
    table = make_table(catalog, batches[:6])

    _, added = compact_against(sinter, warehouse, table, lambda: table.append(batches[6]), status=0)

    assert_same_row_set(read(table), pa.concat_tables(batches))
    assert sorted(file.record_count for file in data_files(table)) == [100, 600]
    snapshot = table.current_snapshot()
    assert snapshot.summary["total-records"] == "700"
    referenced = [table.metadata_location, snapshot.manifest_list]
    referenced += [manifest.manifest_path for manifest in snapshot.manifests(table.io)]
    referenced += [file.file_path for file in data_files(table)]
    assert added <= set(map(local_path, referenced)), "the first attempt left litter"


def test_a_schema_change_between_plan_and_commit_is_kept(sinter, catalog, warehouse):
    table = make_table(catalog, simple_batches())
    compact_against(sinter, warehouse, table, table.update_schema().add_column("x", StringType()).commit, 0)
    assert read(table)["x"].null_count == 600
    assert len(data_files(table)) == 1


def test_removal_of_an_input_is_a_conflict_that_leaves_no_litter(sinter, catalog, warehouse):
    table = make_table(catalog, simple_batches())

    result, added = compact_against(sinter, warehouse, table, lambda: table.delete("id < 150"), status=3)

    assert ".parquet" in result.stderr
    assert added == set()
    assert sorted(read(table)["id"].to_pylist()) == list(range(150, 600))


def test_a_rollback_leads_to_a_new_plan(sinter, catalog, warehouse):
    table = make_table(catalog, simple_batches())
    rollback = table.manage_snapshots().rollback_to_snapshot(table.snapshots()[2].snapshot_id).commit
    result, added = compact_against(sinter, warehouse, table, rollback, status=0)
    assert "planning again" in result.stderr
    assert len(read(table)) == 300
    (file,) = data_files(table)
    assert {path for path in added if path.suffix == ".parquet"} == {local_path(file.file_path)}


def test_a_busy_appender_never_fails_it_and_loses_nothing(sinter, catalog):
    table = make_table(catalog, simple_batches(6, 10))

    def compact_repeatedly():
        return [sinter.json("compact", NAME, "--all-files") for _ in range(12)]

    with ThreadPoolExecutor(1) as pool:
        compactions = pool.submit(compact_repeatedly)
        row_count = 60
        for attempt in count():
            if compactions.done() and attempt >= 10:
                break
            try:
                table.refresh().append(simple_rows(row_count, 10))
                row_count += 10
            except CommitFailedException:
                continue

    assert all(report["files_out"] for report in compactions.result())
    assert sorted(read(table)["id"].to_pylist()) == list(range(row_count))


def test_two_compactions_at_once_keep_each_row_once(sinter, catalog):
    batches = simple_batches(10, 2000)
    table = make_table(catalog, batches)
    processes = [sinter.start("compact", NAME) for _ in range(2)]
    statuses = sorted(finish(process, status=None).returncode for process in processes)
    assert statuses in ([0, 0], [0, 3])
    assert_same_row_set(read(table), pa.concat_tables(batches))
    assert len(list(local_path(table.location()).rglob("*.parquet"))) == 11
