"""`upgrade`, judged by PyIceberg and Timelake; and a table's whole life on REST and Glue."""

# ruff: noqa: F811

import datetime as dt
import json
import random

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import timelake
from pyiceberg.transforms import IdentityTransform

from bench.deletes import commit_row_delta, write_equality_deletes
from servers.faulty import Reply
from servers.glue import glue  # noqa: F401
from servers.rest import rest  # noqa: F401
from support.data import simple_batches
from support.race import compact_against
from support.stores import NO_FLOORS
from support.tables import (
    NAME,
    data_files,
    data_paths,
    ids,
    left_unchanged,
    local_path,
    make_table,
    read,
)
from support.upkeep import edited_avro

START = dt.datetime(2026, 1, 1, tzinfo=dt.UTC)
SCHEMA = pa.schema([("id", pa.int64()), ("ts", pa.timestamp("us", "UTC")), ("k", pa.string())])
CONTRACT = ["--time", "ts", "--series-key", "k"]
EXPIRE = ["expire", NAME, "--older-than", "0s"]
OPTIONAL_IN_VERSION_1 = """table-uuid schemas current-schema-id partition-specs default-spec-id
last-partition-id sort-orders default-sort-order-id refs"""


def readings(seed: int, keys=("a", "b", None), timeless=0) -> list[pa.Table]:
    """Four commits over three days, in no order and with many duplicates. Later rows have higher ids."""
    rng = random.Random(seed)
    rows = [
        {"id": n, "ts": START + dt.timedelta(hours=6 * rng.randrange(12)), "k": rng.choice(keys)}
        for n in range(60)
    ]
    for row in rng.sample(rows, timeless):
        row |= {"ts": None, "k": "a"}
    return [pa.Table.from_pylist(rows[first : first + 15], SCHEMA) for first in range(0, 60, 15)]


def newest(batches) -> list[int]:
    rows = pa.concat_tables(batches).to_pylist()
    return sorted({(row["k"], row["ts"] or row["id"]): row["id"] for row in rows}.values())


def steps(report) -> list[str]:
    return [step["step"] for step in report["steps"]]


@pytest.mark.parametrize("version", [1, 2])
def test_a_plain_table_becomes_a_time_series_and_rolls_back(sinter, catalog, version):
    batches = readings(version, timeless=3)
    table = make_table(catalog, batches, {"format-version": str(version)}, [("k", IdentityTransform())])
    files, command = set(data_paths(table)), ["upgrade", NAME, *CONTRACT, "--dedup", "--partition-by", "none"]
    with left_unchanged(table):
        preview = sinter.json(*command, "--dry-run")
        assert "must be a timestamp" in sinter("upgrade", NAME, "--time", "k", status=2).stderr
    report = sinter.json(*command)
    assert steps(report) == steps(preview) == ["hold", "layout", "contract", "dedup", "compact", "index"]
    assert ids(table) == newest(batches)
    assert report["rows_removed"] == preview["rows_removed"] == 60 - len(newest(batches))
    assert table.format_version == version
    assert {(file.spec_id, file.sort_order_id) for file in data_files(table)} == {(table.spec().spec_id, 1)}
    assert len(data_files(table)) == 4
    assert len(data_files(table, row_filter="ts < '2026-01-02T00:00:00+00:00'")) == 1
    with left_unchanged(table):
        assert "up to date" in sinter(*command).stdout
        assert sinter.json(*EXPIRE, env=NO_FLOORS)["snapshots_expired"] == 0
    sinter("policy", "set", NAME, "mode=managed")
    assert "keep-snapshots-until holds" in sinter("plan", NAME).stdout

    sinter("rollback", NAME, report["snapshot_before"])
    assert (set(data_paths(table)), ids(table)) == (files, list(range(60)))
    assert len(sinter.json("latest", NAME)) == 3
    again = next(row for row in batches[0].to_pylist() if row["ts"]) | {"id": 60}
    batches.append(pa.Table.from_pylist([again], SCHEMA))
    pq.write_table(batches[-1], sinter.folder / "again.parquet")
    sinter("append", NAME, "again.parquet")
    assert steps(sinter.json("upgrade", NAME, "--no-compact")) == ["hold", "dedup", "index"]
    assert steps(sinter.json("upgrade", NAME)) == ["hold", "compact", "index"]
    assert steps(sinter.json("upgrade", NAME, "--keep-snapshots", "0")) == ["hold"]
    sinter(*EXPIRE, env=NO_FLOORS)
    assert (ids(table), len(table.snapshots())) == (newest(batches), 1)
    sinter("check", NAME, "--deep")


def test_a_deleted_row_replaces_none_and_a_capped_upgrade_goes_on(sinter, catalog):
    batches = readings(4)
    table, deleted = make_table(catalog, batches), newest(batches)[::2]
    commit_row_delta(table, [write_equality_deletes(table, pa.table({"id": deleted}))])
    left = [batch.filter(~pc.field("id").isin(deleted)) for batch in batches]
    first = sinter.json("upgrade", NAME, *CONTRACT, "--dedup", "--max-bytes", 1)
    assert first["stopped_early"]
    assert "index" not in steps(first)
    assert steps(sinter.json("upgrade", NAME))[-1] == "index"
    assert ids(table) == newest(left)


def test_a_compaction_that_loses_to_a_correction_is_planned_again(sinter, catalog, warehouse):
    batches = readings(5)
    table = make_table(catalog, batches)
    flags = ["--dedup", "--time-partition", "none", "--no-compact", "--keep-snapshots", "30d"]
    sinter("upgrade", NAME, *CONTRACT, *flags)
    batches.append(pa.Table.from_pylist([batches[0].to_pylist()[0] | {"id": 60}], SCHEMA))
    pq.write_table(batches[-1], sinter.folder / "again.parquet")

    def correct():
        sinter("append", NAME, "again.parquet")
        table.refresh()

    compact_against(sinter, warehouse, table.refresh(), correct, 0, command="upgrade")
    assert (ids(table), len(data_files(table))) == (newest(batches), 1)


def test_terms_change_one_at_a_time(sinter, catalog):
    schema = "ts timestamptz, k string, other string"
    sinter("create", NAME, "--schema", schema, *CONTRACT, "--retention", "30d")

    def terms(*flags):
        sinter("upgrade", NAME, *flags)
        report = sinter.json("describe", NAME)
        retention_ms = report["contract"] and report["contract"]["retention_ms"]
        return report["partition_by"], report["sort_by"], retention_ms

    assert terms("--retention", "1h") == (["day(ts)"], ["k", "ts"], 3_600_000)
    assert terms("--time-partition", "hour", "--series-key", "other") == (
        ["hour(ts)"],
        ["other", "ts"],
        3_600_000,
    )
    assert terms("--time-partition", "day", "--retention", "none") == (["day(ts)"], ["other", "ts"], None)
    assert len(catalog.load_table(NAME).specs()) == 2
    terms("--time", "none")
    assert not [key for key in catalog.load_table(NAME).properties if "contract" in key]


def test_only_the_flag_raises_the_format_version(sinter, catalog):
    table = make_table(catalog, simple_batches(2, 5), {"format-version": "1"})
    path = local_path(table.metadata_location)
    metadata = json.loads(path.read_text())
    for key in OPTIONAL_IN_VERSION_1.split():
        del metadata[key]
    path.write_text(json.dumps(metadata))
    assert "no rollback" in sinter("upgrade", NAME, "--format-version", 2, "--no-compact").stderr
    table = catalog.load_table(NAME)
    assert (table.format_version, ids(table)) == (2, list(range(10)))
    table.append(simple_batches(3, 5)[2])

    report = sinter.json("upgrade", NAME, "--format-version", 3)
    assert (steps(report), ids(table)) == (["hold", "format_version", "compact"], list(range(15)))
    row_ids = [row["_row_id"] for row in sinter.json("scan", NAME, "--columns", "_row_id")]
    assert len(set(row_ids)) == 15
    assert max(row_ids) < table.metadata.next_row_id
    sinter("rollback", NAME, report["snapshot_before"])
    assert (ids(table), table.format_version) == (list(range(15)), 3)
    sinter("check", NAME, "--deep")
    assert "no way back" in sinter("upgrade", NAME, "--format-version", 2, status=2).stderr


def test_row_ids_are_unique_though_the_old_list_miscounts(sinter, catalog):
    table = make_table(catalog, simple_batches(2, 5))
    with edited_avro(table.current_snapshot().manifest_list) as manifests:
        for manifest in manifests:
            manifest["added_rows_count"] = 1
    sinter("upgrade", NAME, "--format-version", 3, "--no-compact")
    pq.write_table(simple_batches(3, 5)[2], sinter.folder / "more.parquet")
    sinter("append", NAME, "more.parquet")
    row_ids = [row["_row_id"] for row in sinter.json("scan", NAME, "--columns", "_row_id")]
    assert sorted(row_ids) == list(range(15))


def test_a_timelake_table_stays_timelakes(sinter, tmp_path):
    def answers():
        lake = timelake.Lake(str(tmp_path / "lake"))
        return [
            sorted(rows["id"].to_pylist()) for rows in (lake.sql("select * from db.t"), lake.latest(NAME))
        ]

    theirs = timelake.Lake(str(tmp_path / "lake")).create_table(NAME, SCHEMA, "ts", ["k"], retention="90y")
    for batch in readings(0, keys="ab"):
        theirs.append(batch, maintain=False)
    folder, before = local_path(theirs.location), answers()
    contract = sinter.json("describe", folder)["contract"]
    assert (contract["origin"], contract["series_key"], contract["dedup"]) == ("timelake", ["k"], True)
    assert (contract["ingest_time"], contract["retention_ms"]) == ("_ingest_ts", 90 * 365 * 86_400_000)
    for flags in (["--series-key", "id"], ["--time-partition", "hour"], ["--format-version", 3]):
        assert "Timelake table" in sinter("upgrade", folder, *flags, status=1).stderr

    report = sinter.json("upgrade", folder, "--retention", "80y")
    assert (steps(report), answers()) == (["hold", "contract", "compact", "index"], before)
    theirs.refresh()
    theirs.set_properties({"snapshot_retention": "0s", "min_snapshots": "1"})
    assert theirs.maintain()["snapshots_expired"] == 0
    sinter("rollback", folder, report["snapshot_before"])
    assert answers() == before
    sinter("drop", folder, "--purge")
    assert not folder.exists()


@pytest.mark.parametrize("kind", ["rest", "glue"])
def test_a_whole_life_on_a_catalog_service(request, sinter, tmp_path, kind):
    service = request.getfixturevalue(kind)

    def run(*arguments, **options):
        return sinter.json(*arguments, *service.flags, **options)

    service.catalog().create_namespace("db")
    schema = "s struct<x: int>, id long, ts timestamptz, k string"
    run("create", NAME, "--schema", schema, *CONTRACT, "--format-version", 1)
    assert run("describe", NAME)["contract"]["series_key"] == ["k"]
    table, batches = service.catalog().load_table(NAME), readings(3)
    for batch in batches[:3]:
        table.append(batch)
    pq.write_table(batches[3], tmp_path / "rows.parquet")
    run("append", NAME, "rows.parquet")

    service.at_commits(*[lambda _: "reset"] * 4)
    report = run("upgrade", NAME, "--format-version", 2, "--time-partition", "month", "--dedup")
    assert (ids(table), table.format_version, len(data_files(table))) == (newest(batches), 2, 1)
    run("tag", NAME, "clean")
    service.at_commits(lambda _: "reset")
    run("rollback", NAME, report["snapshot_before"])
    assert (len(read(table)), str(table.refs()["clean"].snapshot_id)) == (60, report["snapshot_id"])
    run("tag", NAME, "clean", "--remove")
    assert list(table.refresh().refs()) == ["main"]

    def is_drop(request):
        return request.method == "DELETE" or request.headers.get("x-amz-target", "").endswith("DeleteTable")

    paths = data_paths(table)
    service.rule = lambda request: "error-as-200" if is_drop(request) else None
    run("drop", NAME, "--purge", status=4)
    assert all(path.exists() for path in paths)
    service.rule = lambda request: "reset" if is_drop(request) else None
    run("drop", NAME, "--purge")
    assert service.catalog().list_tables("db") == []
    assert not local_path(table.location()).exists()


def test_a_catalog_that_insists_on_purging_is_asked_only_by_a_purge(sinter, rest):
    refusal = {"error": {"message": "only a purge drops a table", "type": "BadRequestException", "code": 400}}
    sinter("create", NAME, "--schema", "id long", *rest.flags)
    rest.rule = lambda request: (
        Reply(400, json.dumps(refusal).encode()) if "purgeRequested=false" in request.target else None
    )
    assert "only a purge" in sinter("drop", NAME, *rest.flags, status=1).stderr
    assert rest.catalog().list_tables("db") == [("db", "t")]
    sinter("drop", NAME, "--purge", *rest.flags)
    assert rest.catalog().list_tables("db") == []
