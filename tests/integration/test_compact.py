"""What `compact` promises, on tables that PyIceberg writes and reads through the same live catalog."""

import gzip
import json
import time

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.table.snapshots import Operation

from support.compare import assert_same_row_set, assert_same_rows
from support.data import EVERY_TYPE, SIMPLE, random_batches, simple_batches, simple_rows
from support.tables import (
    NAME,
    adopt_files,
    compact,
    data_files,
    data_paths,
    edited_metadata,
    left_unchanged,
    local_path,
    make_table,
    only_path,
    read,
)

BY_REGION = [("region", "identity")]


@pytest.mark.parametrize("flags", [[], ["--verify"], ["--threads", "1"], ["--threads", "7"]], ids=" ".join)
@pytest.mark.parametrize("version", ["1", "2"])
def test_every_type_keeps_its_values_and_order(sinter, catalog, version, flags):
    batches = random_batches(EVERY_TYPE)
    table = make_table(catalog, batches, {"format-version": version})
    compact(sinter, table, *flags)
    assert_same_rows(pq.read_table(only_path(table)), pa.concat_tables(batches))
    assert table.format_version == int(version)


@pytest.mark.parametrize("version", ["1", "2"])
def test_pyiceberg_filters_travels_and_appends_afterwards(sinter, catalog, version):
    batches = simple_batches()
    table = make_table(catalog, batches, {"format-version": version})
    second_snapshot = table.snapshots()[1].snapshot_id
    compact(sinter, table)

    assert read(table, row_filter="id >= 597 and region == 'west'")["id"].to_pylist() == [597, 599]
    assert data_files(table, row_filter="id > 599") == []
    assert_same_row_set(read(table, snapshot_id=second_snapshot), pa.concat_tables(batches[:2]))
    table.append(simple_rows(600, 10))
    table.delete("id < 5")
    assert sorted(read(table)["id"].to_pylist()) == list(range(5, 610))
    compact(sinter, table, "--all-files")


def test_the_snapshot_is_a_replace_that_names_sinter_and_adds_up(sinter, catalog):
    table = make_table(catalog, simple_batches())
    parent = table.current_snapshot()
    compact(sinter, table)

    snapshot = table.current_snapshot()
    summary = snapshot.summary.additional_properties
    assert snapshot.summary.operation == Operation.REPLACE
    assert snapshot.parent_snapshot_id == parent.snapshot_id
    assert snapshot.sequence_number == parent.sequence_number + 1
    assert summary["engine-name"].lower() == "sinter"
    assert summary["engine-version"] in sinter("--version").stdout
    assert any("run" in key for key in summary)
    counts = {"added-data-files": 1, "deleted-data-files": 6, "total-data-files": 1, "total-records": 600}
    assert {key: int(summary[key]) for key in counts} == counts
    assert int(summary["total-files-size"]) == only_path(table).stat().st_size
    (entry,) = [e for m in snapshot.manifests(table.io) for e in m.fetch_manifest_entry(table.io)]
    assert entry.sequence_number == parent.sequence_number


@pytest.mark.parametrize("version", ["1", "2"])
def test_commit_order_survives_merged_manifests(sinter, catalog, version):
    merging = {"commit.manifest-merge.enabled": "true", "commit.manifest.min-count-to-merge": "3"}
    table = make_table(catalog, simple_batches(9), {"format-version": version, **merging})
    compact(sinter, table)
    assert pq.read_table(only_path(table))["id"].to_pylist() == list(range(900))


def test_a_second_run_does_nothing(sinter, catalog):
    table = make_table(catalog, simple_batches(), partition_by=BY_REGION)
    compact(sinter, table)
    with left_unchanged(table):
        assert sinter.json("compact", NAME)["files_in"] == 0


def test_a_table_without_snapshots_needs_nothing(sinter, catalog):
    table = catalog.create_table(NAME, SIMPLE)
    with left_unchanged(table):
        assert sinter.json("compact", NAME, "--all-files")["files_in"] == 0


def test_files_without_rows_are_merged_away(sinter, catalog, tmp_path):
    table = make_table(catalog, simple_batches(2))
    paths = [tmp_path / f"empty-{i}.parquet" for i in range(4)]
    for path in paths:
        pq.write_table(SIMPLE.empty_table(), path)
    adopt_files(table, paths)
    assert compact(sinter, table)["files_in"] == 6


def test_a_dry_run_names_the_work_and_changes_nothing(sinter, catalog):
    table = make_table(catalog, simple_batches())
    with left_unchanged(table):
        assert sinter.json("compact", NAME, "--dry-run")["files_in"] == 6


def test_all_files_rewrites_a_file_that_is_fine(sinter, catalog):
    table = make_table(catalog, simple_batches(1))
    assert sinter.json("compact", NAME)["files_in"] == 0
    assert compact(sinter, table, "--all-files")["files_in"] == 1


def test_where_picks_partitions(sinter, catalog):
    table = make_table(catalog, simple_batches(), partition_by=BY_REGION)
    west = data_paths(table, row_filter="region == 'west'")
    compact(sinter, table, "--where", "region = 'east'")
    assert len(data_paths(table, row_filter="region == 'east'")) == 1
    assert sorted(data_paths(table, row_filter="region == 'west'")) == sorted(west)


def test_where_picks_whole_files_and_never_filters_rows(sinter, catalog):
    table = make_table(catalog, simple_batches(9))
    report = compact(sinter, table, "--where", "id >= 350")
    assert (report["files_in"], report["rows"]) == (6, 600)


def test_min_age_leaves_young_files(sinter, catalog):
    table = make_table(catalog, simple_batches(8))
    two_hours_ago_ms = int(time.time() - 7200) * 1000
    with edited_metadata(table) as metadata:
        for i in range(6):
            metadata["snapshots"][i]["timestamp-ms"] = two_hours_ago_ms + i
            metadata["snapshot-log"][i]["timestamp-ms"] = two_hours_ago_ms + i

    with left_unchanged(table):
        assert sinter.json("compact", NAME, "--min-age", "3h")["files_in"] == 0
    assert compact(sinter, table, "--min-age", "1h")["files_in"] == 6


def test_a_branch_is_compacted_without_moving_other_refs(sinter, catalog):
    batches = simple_batches(7)
    table = make_table(catalog, batches[:1])
    main = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_branch(main, "audit").create_tag(main, "v1").commit()
    for batch in batches[1:]:
        table.append(batch, branch="audit")
    # Only now, because PyIceberg's appends drop a branch's retention settings.
    head = table.refs()["audit"].snapshot_id
    table.manage_snapshots().create_branch(head, "audit", min_snapshots_to_keep=3).commit()

    report = sinter.json("compact", NAME, "--branch", "audit")

    refs = table.refresh().refs()
    assert str(refs["audit"].snapshot_id) == report["snapshot_id"]
    assert refs["audit"].min_snapshots_to_keep == 3
    assert refs["main"].snapshot_id == refs["v1"].snapshot_id == table.current_snapshot().snapshot_id == main
    assert len(data_files(table, snapshot_id=refs["audit"].snapshot_id)) == 1
    assert_same_rows(read(table, snapshot_id=refs["audit"].snapshot_id), pa.concat_tables(batches))


def test_gzip_metadata_is_read_and_written(sinter, catalog):
    table = make_table(catalog, simple_batches(), {"write.metadata.compression-codec": "gzip"})
    plain = local_path(table.metadata_location)
    packed = plain.with_name(plain.name.replace(".metadata.json", ".gz.metadata.json"))
    packed.write_bytes(gzip.compress(plain.read_bytes()))
    catalog.drop_table(NAME)
    table = catalog.register_table(NAME, f"file://{packed}")

    compact(sinter, table)

    assert table.metadata_location.endswith(".gz.metadata.json")
    assert json.loads(gzip.decompress(local_path(table.metadata_location).read_bytes()))["snapshots"]


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard"])
def test_manifests_in_every_avro_codec_are_read(sinter, catalog, codec):
    table = make_table(catalog, simple_batches(), {"write.avro.compression-codec": codec})
    manifest = table.current_snapshot().manifests(table.io)[0]
    with local_path(manifest.manifest_path).open("rb") as stream:
        assert fastavro.reader(stream).codec == codec
    compact(sinter, table)


def test_metadata_that_sinter_does_not_know_survives(sinter, catalog):
    table = make_table(catalog, simple_batches(), {"owner": "Zoë"})
    path = local_path(table.metadata_location)
    extension = {"ids": [2**63 - 1], "nested": {"empty": None}}
    with edited_metadata(table) as metadata:
        metadata["x-vendor"] = extension

    compact(sinter, table)

    metadata = json.loads(local_path(table.metadata_location).read_text())
    assert (metadata["x-vendor"], metadata["properties"]["owner"]) == (extension, "Zoë")
    assert local_path(metadata["metadata-log"][-1]["metadata-file"]) == path


def test_a_nested_namespace_is_reached_by_its_dotted_name(sinter, catalog):
    catalog.create_namespace("db.raw")
    table = catalog.create_table("db.raw.events", SIMPLE)
    for batch in simple_batches():
        table.append(batch)
    compact(sinter, table)
