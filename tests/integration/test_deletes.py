"""Position and equality deletes, old and new. DuckDB's SQL or a set of ids says what must be left."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.manifest import ManifestContent

from bench.deletes import commit_row_delta, live_files, write_equality_deletes, write_position_deletes
from support.bulk import REMARKS, ZSTD_1, recoded_count
from support.compare import assert_same_row_set, assert_same_rows, plain
from support.data import EVERY_TYPE, NESTED, SIMPLE, random_batches, simple_batches, simple_rows
from support.pages import pages
from support.race import compact_against
from support.readers import assert_all_read, connect_duckdb
from support.tables import (
    NAME,
    adopt_files,
    data_files,
    left_unchanged,
    local_path,
    make_table,
    only_path,
    read,
)

# The specification bars floating-point keys.
KEYS = [f.name for f in EVERY_TYPE if not pa.types.is_nested(f.type) and not pa.types.is_floating(f.type)]


def delete_files(table):
    return live_files(table.refresh(), ManifestContent.DELETES)


def ids(table) -> list[int]:
    return sorted(read(table)["id"].to_pylist())


def without(rows: pa.Table, keys: pa.Table) -> pa.Table:
    same = " AND ".join(f'r."{name}" IS NOT DISTINCT FROM k."{name}"' for name in keys.column_names)
    with connect_duckdb() as connection:
        connection.register("r", rows)
        connection.register("k", keys)
        kept = connection.sql(f"SELECT r.id FROM r ANTI JOIN k ON {same}").to_arrow_table()
    return rows.filter(np.isin(rows["id"], kept["id"]))


@pytest.mark.parametrize("columns", [*([key] for key in KEYS), ["flag", "small", "text"]], ids="-".join)
def test_equality_deletes_on_each_type_reach_only_older_rows(sinter, catalog, columns):
    batches = random_batches(EVERY_TYPE, 2, 60)
    table = make_table(catalog, batches[:1])
    keys = pa.concat_tables(
        [batch.select(columns).slice(0, 2 if columns == ["flag"] else 12) for batch in batches]
    )
    commit_row_delta(table, [write_equality_deletes(table, keys)])
    table.append(batches[1])
    expected = pa.concat_tables([without(batches[0], keys), batches[1]])
    assert sinter.scanned_ids(NAME) == expected["id"].to_pylist()

    report = sinter.json("compact", NAME, "--verify")

    assert report["rows_deleted"] == 120 - len(expected) > 0
    assert delete_files(table) == []
    assert_same_rows(read(table), expected)


@pytest.mark.parametrize("share", [0.001, 0.3, 0.99])
def test_position_deletes_across_pages_row_groups_and_nesting(sinter, catalog, share):
    properties = {"write.parquet.row-group-limit": "700", "write.parquet.page-row-limit": "150"}
    table = make_table(catalog, random_batches(NESTED, 3, 1500), properties)
    rng, files = random.Random(1), data_files(table)
    # Two files that overlap, each for all the data files.
    for _ in range(2):
        positions = {file: rng.sample(range(1500), int(1500 * share)) for file in files}
        commit_row_delta(table, [write_position_deletes(table, positions)])
    expected = read(table).sort_by("id")

    report = sinter.json("compact", NAME, "--verify")

    assert (report["rows_deleted"], report["delete_files_in"]) == (4500 - len(expected), 2)
    assert delete_files(table) == []
    assert_same_rows(read(table), expected)


def test_a_table_whose_rows_are_all_deleted_ends_with_no_files(sinter, catalog):
    table = make_table(catalog, simple_batches(3))
    commit_row_delta(table, [write_position_deletes(table, {f: range(100) for f in data_files(table)})])
    assert sinter.json("compact", NAME)["files_out"] == 0
    assert (data_files(table), delete_files(table)) == ([], [])


def test_a_well_sized_file_is_rewritten_for_its_deleted_share(sinter, catalog):
    table = make_table(catalog, simple_batches(2, 5000))
    light, heavy = data_files(table)
    deletes = [
        write_position_deletes(table, {light: [7]}),
        write_position_deletes(table, {heavy: range(2500)}),
    ]
    commit_row_delta(table, deletes)
    expected, flags = ids(table), ["--target-size", light.file_size_in_bytes]

    assert sinter.json("compact", NAME, *flags)["files_in"] == 1

    assert (light in data_files(table), delete_files(table), ids(table)) == (True, deletes[:1], expected)
    with left_unchanged(table):
        sinter("compact", NAME, *flags)


def test_a_delete_file_stays_while_it_reaches_a_file_that_stays(sinter, catalog):
    table = make_table(catalog, simple_batches(4))
    commit_row_delta(table, [write_position_deletes(table, {file: [3] for file in data_files(table)})])
    assert sinter.json("compact", NAME, "--where", "id < 200")["files_in"] == 2
    assert ids(table) == [i for i in range(400) if i % 100 != 3]


def test_a_dropped_key_column_still_deletes(sinter, catalog):
    batches = simple_batches(3)
    table = make_table(catalog, batches)
    commit_row_delta(table, [write_equality_deletes(table, batches[1].select(["note"]))])
    table.update_schema().delete_column("note").commit()

    sinter("compact", NAME, "--verify")

    assert_all_read(only_path(table), pa.concat_tables([batches[0], batches[2]]).drop_columns("note"))


def test_equality_deletes_larger_than_the_budget(release_sinter, catalog, tmp_path):
    table = catalog.create_table(NAME, SIMPLE)
    batches = [simple_rows(i * 500_000, 500_000) for i in range(6)]
    for i, batch in enumerate(batches):
        pq.write_table(batch, tmp_path / f"{i}.parquet")
    adopt_files(table, [tmp_path / f"{i}.parquet" for i in range(6)])
    keys = [batch.select(["note"]).slice(1000) for batch in batches]
    commit_row_delta(table, [write_equality_deletes(table, some) for some in keys])

    assert release_sinter.peak_mb("compact", NAME, "--memory", "64MB") <= 64 + 64

    assert delete_files(table) == []
    assert_same_row_set(read(table), pa.concat_tables(batch.slice(0, 1000) for batch in batches))


def test_undo_brings_back_inputs_and_deletes_and_keeps_a_later_append(sinter, catalog):
    table = make_table(catalog, simple_batches(3))
    commit_row_delta(table, [write_position_deletes(table, {file: [5]}) for file in data_files(table)])
    files, deletes = set(data_files(table)), set(delete_files(table))
    snapshot_id = sinter.json("compact", NAME)["snapshot_id"]
    table.refresh().append(simple_rows(300, 5))

    sinter("undo", NAME, snapshot_id)

    assert (files < set(data_files(table)), set(delete_files(table))) == (True, deletes)
    assert ids(table) == [i for i in range(305) if i % 100 != 5]


def test_a_partition_scoped_equality_delete_stops_its_rows_from_moving(sinter, catalog, warehouse):
    table = make_table(catalog, simple_batches(3), partition_by=[("region", "identity")])
    old_spec_id = table.spec().spec_id
    table.update_spec().remove_field("region").add_field("id", "bucket[2]").commit()

    def rival():
        commit_row_delta(table, [write_equality_deletes(table, pa.table({"id": [4]}), ["east"], old_spec_id)])

    compact_against(sinter, warehouse, table, rival, status=None)

    assert sinter.scanned_ids(NAME) == [i for i in range(300) if i != 4]
    sinter("compact", NAME, "--all-files")
    assert ids(table) == [i for i in range(300) if i != 4]


def delete_some_rows(table, rng) -> set[int]:
    """Like any writer, it starts again when another commit has come first."""
    while True:
        file = rng.choice(data_files(table))
        positions = rng.sample(range(file.record_count), 5)
        stored = plain(pq.ParquetFile(local_path(file.file_path)).read(["id"])["id"])
        with suppress(CommitFailedException):
            commit_row_delta(table, [write_position_deletes(table, {file: positions})])
            return set(stored.take(positions).to_pylist())


@pytest.mark.parametrize(
    "flags", [[], ["--sort-by", "note", "--target-size", "2MB"]], ids=["binpack", "sort"]
)
def test_it_lands_beside_a_writer_of_position_deletes(sinter, catalog, flags):
    table = make_table(catalog, simple_batches(8, 25_000))
    rng = random.Random(1)

    def compact_until_deletes_were_carried_twice():
        reports = []
        while sum(report["deletes_carried"] > 0 for report in reports) < 2:
            assert len(reports) < 100, "no delete was ever carried"
            reports.append(sinter.json("compact", NAME, "--all-files", *flags))
        return reports

    deleted = set()
    with ThreadPoolExecutor(1) as pool:
        compactions = pool.submit(compact_until_deletes_were_carried_twice)
        while not compactions.done():
            due = time.monotonic() + 0.2
            deleted |= delete_some_rows(table, rng)
            time.sleep(max(0, due - time.monotonic()))

    assert all(report["files_out"] and not report["groups_dropped"] for report in compactions.result())
    assert ids(table) == sorted(set(range(200_000)) - deleted)


@pytest.mark.parametrize("has_dictionary", [True, False])
def test_a_recoded_page_keeps_nothing_of_a_deleted_row(sinter, catalog, has_dictionary):
    secret = "a secret, which no other row has"
    table = catalog.create_table(NAME, REMARKS[0].schema, properties=ZSTD_1)
    paths = [local_path(table.location()) / f"input-{i}.parquet" for i in range(len(REMARKS))]
    for rows, path in zip(REMARKS, paths, strict=True):
        with_secret = [rows.slice(0, 5), pa.table({"id": [-1], "remark": [secret]}), rows.slice(5)]
        written = pa.concat_tables(with_secret).combine_chunks().cast(table.schema().as_arrow())
        pq.write_table(written, path, compression="zstd", compression_level=1, use_dictionary=has_dictionary)
    adopt_files(table, paths)
    positions = {file: [5] for file in live_files(table, ManifestContent.DATA)}
    commit_row_delta(table, [write_position_deletes(table, positions)])

    sinter("compact", NAME, "--all-files")

    path = only_path(table)
    assert_all_read(path, pa.concat_tables(REMARKS))
    assert recoded_count(path) == len(REMARKS)
    for page in pages(path, "remark"):
        assert secret.encode() not in pa.decompress(page.stored, page.size_bytes, "zstd", asbytes=True)
