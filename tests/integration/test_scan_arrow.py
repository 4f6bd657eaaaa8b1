"""Scans to Arrow give what PyArrow and DuckDB make of the same files, and skip what they say they skip."""

import json
import random
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyiceberg.types import LongType, StringType

import sinter as library
from bench.deletes import commit_row_delta, write_equality_deletes, write_position_deletes
from support.compare import assert_same_rows
from support.data import EVERY_TYPE, NESTED, random_batches, random_rows
from support.readers import connect_duckdb
from support.tables import NAME, adopt_files, data_files, make_table, only_path
from support.writers import WRITERS, arrow, duckdb, polars_with


def scan(warehouse, memory=None, **options) -> pa.Table:
    with library.Lake(warehouse, memory=memory) as lake:
        rows = lake.table(NAME).scan(**options).to_arrow()
    rows.validate(full=True)
    return rows


def export(sinter, *flags) -> tuple[pa.Table, dict]:
    report = sinter.json("scan", NAME, "-o", "rows.arrow", *flags)
    rows = pa.ipc.open_file((sinter.folder / "rows.arrow").read_bytes()).read_all()
    rows.validate(full=True)
    assert report["rows"] == len(rows)
    return rows, report


def test_every_type_in_a_stream_and_in_both_ipc_forms(sinter, catalog, warehouse, tmp_path):
    batches = random_batches(EVERY_TYPE, 3, 150)
    table = make_table(catalog, batches)
    expected = pa.concat_tables(batches)

    rows = scan(warehouse)
    assert_same_rows(rows, expected)
    assert rows.schema == EVERY_TYPE
    stops = rows.schema.field("route").type.field("stops").type.value_field
    assert (
        int(stops.metadata[b"PARQUET:field_id"]) == table.schema().find_field("route.stops.element").field_id
    )

    exported, _ = export(sinter)
    assert exported.schema.equals(rows.schema, check_metadata=True)
    assert_same_rows(exported, expected)
    sinter("scan", NAME, "--columns", ",".join(NESTED.names[:-1]), "-o", "rows.arrows")
    read = polars.read_ipc_stream(tmp_path / "rows.arrows").to_arrow(compat_level=polars.CompatLevel.oldest())
    assert_same_rows(read, expected.select(NESTED.names[:-1]))
    assert export(sinter, "--where", "id < 0")[0].schema == EVERY_TYPE

    inner = {"route.stops": pc.struct_field(expected["route"], "stops"), "id": expected["id"]}
    assert_same_rows(scan(warehouse, columns=list(inner), limit=200), pa.table(inner).slice(0, 200))


def test_every_writer_and_encoding_under_a_filter(catalog, warehouse, tmp_path):
    rows = random_rows(NESTED, 0, 300)
    paths = [tmp_path / f"{name}.parquet" for name in WRITERS]
    for write, path in zip(WRITERS.values(), paths, strict=True):
        write(rows, path)
    adopt_files(catalog.create_table(NAME, NESTED), paths)

    assert_same_rows(scan(warehouse), pa.concat_tables([rows] * len(paths)))
    kept = rows.filter((pc.field("id") >= 170) & (pc.field("text") > "text 4") | (pc.field("small") == 2))
    found = scan(warehouse, where="id >= 170 AND text > 'text 4' OR small = 2")
    assert_same_rows(found, pa.concat_tables([kept] * len(paths)))


SORTED = ["small", "big", "single", "real", "price", "huge", "day", "instant", "text", "flag"]
INDEXED = {
    "arrow": arrow(write_page_index=True, max_rows_per_page=20, row_group_size=200),
    "arrow-v2-int96": arrow(
        write_page_index=True,
        max_rows_per_page=7,
        data_page_version="2.0",
        use_deprecated_int96_timestamps=True,
    ),
    "polars": polars_with(data_page_size=128, row_group_size=200),
    "duckdb": duckdb("COMPRESSION snappy"),
}


@pytest.mark.parametrize("writer", INDEXED)
def test_other_writers_statistics_hide_no_row(catalog, warehouse, tmp_path, writer):
    """Each column is sorted on its own, so that its bounds are tight. The judge reads no statistics."""
    drawn = random_rows(NESTED, 0, 600)
    rows = pa.table({"id": drawn["id"]} | {name: drawn[name].sort() for name in SORTED})
    INDEXED[writer](rows, tmp_path / "in.parquet")
    adopt_files(catalog.create_table(NAME, rows.schema), [tmp_path / "in.parquet"])
    rng = random.Random(1)

    def comparison() -> str:
        name = rng.choice(SORTED)
        value = rng.choice(texts[name])
        if value is None:
            return f"{name} IS {rng.choice(['NULL', 'NOT NULL'])}"
        return f"{name} {rng.choice(['=', '!=', '<', '<=', '>', '>='])} '{value}'"

    with connect_duckdb() as judge, library.Lake(warehouse) as lake:
        judge.register("source", rows)
        judge.execute("SET TimeZone = 'UTC'; CREATE TABLE t AS FROM source")
        texts = judge.sql("SELECT COLUMNS(*)::VARCHAR FROM t").to_arrow_table().to_pydict()
        table = lake.table(NAME)
        for _ in range(80):
            where = rng.choice([" AND ", " OR "]).join(comparison() for _ in range(rng.choice([1, 1, 2])))
            passes = judge.sql(f"SELECT {where} FROM t ORDER BY id").to_arrow_table()[0]
            assert_same_rows(table.scan(where=where).to_arrow(), rows.filter(passes), where)


def test_bounds_that_are_inverted_or_cut_short_hide_no_row(catalog, warehouse, tmp_path):
    path, low, high = tmp_path / "in.parquet", 1_000_001, 1_000_009
    rows = pa.table({"number": [low, low + 4, high], "text": ["aaaa", "mmmm", "zzzz"]})
    pq.write_table(rows, path, write_page_index=True, store_schema=False)
    data, numbers = path.read_bytes(), [b"\x08" + struct.pack("<q", n) for n in (low, high)]
    assert all(data.count(number) > 1 for number in numbers)
    data = numbers[0].join(part.replace(*numbers) for part in data.split(numbers[1]))
    footer_bytes = int.from_bytes(data[-8:-4], "little")
    footer = data[-8 - footer_bytes : -8].replace(b"\x04zzzz", b"\x02zz")
    path.write_bytes(data[: -8 - footer_bytes] + footer + struct.pack("<I4s", len(footer), b"PAR1"))
    number, text = (pq.read_metadata(path).row_group(0).column(i).statistics for i in range(2))
    assert (number.min, number.max, text.max) == (high, low, "zz")
    adopt_files(catalog.create_table(NAME, rows.schema), [path])

    assert_same_rows(scan(warehouse, where=f"number = {low + 4}"), rows.slice(1, 1))
    assert_same_rows(scan(warehouse, where=f"number < {high}"), rows.slice(0, 2))
    assert_same_rows(scan(warehouse, where="text = 'zzzz'"), rows.slice(2))


@pytest.mark.parametrize("logical_type", [9, 17, 40], ids=["interval", "geometry", "future"])
def test_bounds_of_a_type_without_an_order_are_ignored(catalog, warehouse, tmp_path, logical_type):
    path, values = tmp_path / "in.parquet", ["1111", "9999"]
    pq.write_table(pa.table({"x": pa.array(values, pa.json_())}), path, write_page_index=False)
    data, as_json = path.read_bytes(), b"\x4c\xcc\x00\x00"
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    assert data[start:].count(as_json) == 1
    footer = data[start:-8].replace(as_json, bytes([0x4C, 0x0C, 2 * logical_type, 0, 0]))
    path.write_bytes(
        data[:start] + footer.replace(b"9999", b"2222") + struct.pack("<I4s", len(footer), b"PAR1")
    )
    adopt_files(catalog.create_table(NAME, pa.schema({"x": pa.binary()})), [path], record_count=2)

    assert scan(warehouse, where="x = X'39393939'")["x"].to_pylist() == [b"9999"]


def test_paused_streams_share_the_memory_and_move_between_threads(catalog, warehouse):
    rows = pa.table({"id": np.arange(1_000_000)})
    make_table(catalog, [rows], {"write.parquet.row-group-limit": "150000"})
    with library.Lake(warehouse, memory="32MB") as lake:
        streams = [pa.RecordBatchReader.from_stream(lake.table(NAME).scan()) for _ in range(8)]
        firsts = [stream.read_next_batch() for stream in streams]
        streams.pop().close()
        with ThreadPoolExecutor(4) as pool:
            rests = list(pool.map(list, streams))
    del streams
    for first, rest in zip(firsts, rests, strict=False):
        assert pa.Table.from_batches([first, *rest])["id"] == rows["id"]


def test_one_series_of_a_sorted_file_reads_few_pages(sinter, catalog, warehouse):
    count = 400_000
    names = pa.array([f"host-{i:03}" for i in range(200)]).take(np.arange(count) // 2000)
    rows = pa.table(
        {"series": names, "id": np.arange(count), "value": np.random.default_rng(1).random(count)}
    )
    table = catalog.create_table(NAME, rows.schema)
    with library.Lake(warehouse) as lake:
        lake.table(NAME).append(rows)
    groups = pq.read_metadata(only_path(table)).num_row_groups
    assert groups > 1

    found, report = export(sinter, "--where", "series = 'host-150'")
    assert_same_rows(found, rows.slice(300_000, 2000))
    assert (report["row_groups_read"], report["row_groups_skipped"], report["pages_read"]) == (
        1,
        groups - 1,
        1,
    )
    assert report["pages_skipped"] >= 1

    where = "id IN (5, 150000, 399999) OR value > 1"
    report = sinter.json("scan", NAME, "--where", where, "--columns", "id", "-o", "ids.csv")
    assert (sinter.folder / "ids.csv").read_text().split() == ["id", "5", "150000", "399999"]
    assert report["pages_skipped"] > report["pages_read"]


def test_deletes_and_a_changed_schema_within_little_memory(sinter, catalog):
    count = 60_000
    ids = np.arange(2 * count, dtype=np.int32)
    pairs = pa.ListArray.from_arrays(np.arange(0, 4 * count + 1, 2, dtype=np.int32), np.repeat(ids, 2))
    rows = pa.table({"id": ids, "old": pc.cast(pa.array(ids), pa.string()), "pair": pairs})
    table = make_table(catalog, [rows.slice(0, count), rows.slice(count)])
    (first,) = data_files(table, row_filter="id < 5")
    gone = [*range(0, 100, 3), *range(1000, 45_000)]
    keys = pa.table({"id": pa.array([7, count + 7], pa.int32())})
    commit_row_delta(
        table, [write_position_deletes(table, {first: gone}), write_equality_deletes(table, keys)]
    )
    with table.update_schema() as update:
        update.update_column("id", LongType()).rename_column("old", "new").add_column("added", StringType())
    expected = pa.table(
        {
            "id": ids.astype(np.int64),
            "new": rows["old"],
            "pair": pairs,
            "added": pa.nulls(len(ids), pa.string()),
        }
    ).take(np.setdiff1d(ids, [*gone, 7, count + 7]))

    found, _ = export(sinter, "--memory", "8MB")
    assert_same_rows(found, expected)
    assert found["id"].num_chunks > 2
    found, _ = export(sinter, "--where", "id > 2 AND new != '50000' AND added IS NULL", "--limit", "20000")
    assert_same_rows(found, expected.filter((pc.field("id") > 2) & (pc.field("id") != 50000)).slice(0, 20000))


@pytest.mark.filterwarnings("ignore:.*its deletes spell")
def test_public_tables_give_the_rows_that_the_parquet_export_has(fixtures, tmp_path):
    """Other tests judge that export. These have deletion vectors, lineage, defaults and imported files."""
    compared = 0
    for entry in json.loads((fixtures / "tables" / "index.json").read_text()):
        if not set(entry["formats"]) <= {"parquet", "puffin"}:
            continue
        folder = fixtures / "tables" / entry["name"]
        with library.Lake(tmp_path, map_paths={entry["location"]: folder}) as lake:
            table = lake.table(folder / entry["metadata"])
            has_lineage = table.metadata["format-version"] == 3
            columns = ["*", "_row_id", "_last_updated_sequence_number"] if has_lineage else None
            table.scan(columns=columns).export(tmp_path / "rows.parquet")
            rows = table.scan(columns=columns).to_arrow()
        rows.validate(full=True)
        assert_same_rows(rows, pq.ParquetFile(tmp_path / "rows.parquet").read(), entry["name"])
        compared += 1
    assert compared > 10


def test_public_files_append_as_arrow_reads_them(fixtures, tmp_path):
    paths = sorted(fixtures.glob("parquet/*.parquet"))
    assert len(paths) > 40
    with library.Lake(tmp_path / "lake") as lake:
        for number, path in enumerate(paths):
            expected = pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()
            table, _ = lake.append(f"db.t{number}", path, create=True, format_version=3)
            rows = table.scan().to_arrow()
            assert_same_rows(rows, expected.cast(rows.schema), path.name)
            flat = [(a.type, b.type) for a, b in zip(rows.schema, expected.schema, strict=True)]
            assert all((a == pa.string()) == (b == pa.string()) for a, b in flat), path.name


def test_files_append_with_their_own_types_whatever_their_ids(tmp_path):
    def field(name, kind):
        return pa.field(name, kind, metadata={"PARQUET:field_id": "1"})

    columns = {
        "u8": (pa.uint8(), 255, pa.int32()),
        "u32": (pa.uint32(), 2**32 - 1, pa.int64()),
        "u64": (pa.uint64(), 2**64 - 1, pa.decimal128(20, 0)),
        "ms": (pa.timestamp("ms", "UTC"), -1, pa.timestamp("us", "UTC")),
        "ns": (pa.timestamp("ns"), 5000, pa.timestamp("us")),
        "clock": (pa.time32("ms"), 86_399_999, pa.time64("us")),
        "fine": (pa.time64("ns"), 7000, pa.time64("us")),
        "inner": (pa.list_(pa.uint32()), [2**31, None], pa.list_(pa.int64())),
        "json": (pa.json_(), "{}", pa.string()),
    }
    schema = pa.schema([field(name, kind) for name, (kind, _, _) in columns.items()])
    rows = pa.table([pa.array([value, None], kind) for kind, value, _ in columns.values()], schema=schema)
    pq.write_table(rows, tmp_path / "in.parquet", store_schema=False)
    wanted = pa.schema([(name, kind) for name, (_, _, kind) in columns.items()])
    with library.Lake(tmp_path / "lake") as lake:
        table, _ = lake.create_table(NAME, wanted).append(tmp_path / "in.parquet")
        assert_same_rows(table.scan().to_arrow(), rows.cast(wanted))
