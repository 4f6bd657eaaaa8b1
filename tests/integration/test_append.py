"""`append`: Arrow's layouts and casts, matching by name, partitions and order, and rows beyond memory."""

import datetime as dt
import math
import sqlite3
import time
import uuid
from contextlib import closing
from decimal import Decimal

import numpy as np
import polars
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyiceberg.table.name_mapping import create_mapping_from_schema
from pyiceberg.transforms import parse_transform

import sinter as library
from support.compare import assert_same_row_set, assert_same_rows
from support.data import EVERY_TYPE, NESTED, random_rows
from support.layouts import relaid_rows
from support.metrics import assert_metrics_hold
from support.order import Key, assert_sorted
from support.readers import connect_duckdb, query
from support.runner import finish
from support.tables import (
    NAME,
    data_files,
    data_paths,
    edited_metadata,
    files_under,
    left_unchanged,
    local_path,
    read,
)

DAY_US = 86_400_000_000


@pytest.fixture
def lake(catalog, warehouse, tmp_path):
    return library.Lake(warehouse, state=tmp_path / "state")


def saved(sinter, name: str, rows) -> str:
    rows = pa.table(rows)
    with pa.ipc.new_stream(sinter.folder / name, rows.schema) as writer:
        writer.write(rows)
    return name


def test_every_type_is_read_back_with_true_metrics_and_partitions(sinter, catalog):
    rows = random_rows(EVERY_TYPE, 0, 600)
    keys = [Key("text", True), Key("real", nulls_first=False), Key("point.x"), Key("key"), Key("id")]
    design = ["--partition-by", "flag, bucket(3, huge)"]
    design += ["--sort-by", "text desc, real nulls last, point.x, key, id"]
    files = [saved(sinter, "a.arrows", rows[:250]), saved(sinter, "b.arrows", relaid_rows(1, rows[250:]))]
    planned = sinter.json("append", NAME, *files, "--create", *design, "--dry-run")
    assert not catalog.table_exists(NAME)
    report = sinter.json("append", NAME, *files, "--create", *design)

    table = catalog.load_table(NAME)
    written = data_files(table)
    assert (
        planned | {key: report[key] for key in ["dry_run", "snapshot_id", "rows_replaced", "files_rewritten"]}
        == report
    )
    assert (report["rows"], report["files"], report["partitions"], report["created"]) == (600, 12, 12, True)
    assert report["bytes"] == sum(file.file_size_in_bytes for file in written)
    assert report["snapshot_id"] == str(table.current_snapshot().snapshot_id)
    assert_same_row_set(read(table), rows)
    paths = [str(path) for path in data_paths(table)]
    source = "FROM read_parquet(?, hive_partitioning = false)"
    in_duckdb = query(source, paths)
    assert_same_row_set(in_duckdb.drop_columns("key"), rows.drop_columns("key"), "DuckDB")
    assert_sorted(table, *keys)
    bucket = parse_transform("bucket[3]").transform(table.schema().find_type("huge"))
    for file in written:
        assert_metrics_hold(file, local_path(file.file_path), table.schema())
        assert file.sort_order_id == table.sort_order().order_id != 0
        held = pq.ParquetFile(local_path(file.file_path)).read(["flag", "huge"]).to_pylist()
        assert {(row["flag"], bucket(row["huge"])) for row in held} == {
            (file.partition[0], file.partition[1])
        }
    for condition in ["flag = true AND small > 0", "text >= 'z' OR price < -5.00", "day IS NULL AND big < 0"]:
        expected = query(f"SELECT id {source} WHERE {condition}", paths)
        assert 0 < len(expected) < len(rows)
        assert_same_row_set(read(table, row_filter=condition, selected_fields=["id"]), expected)
    sinter("check", NAME, "--deep")


def test_any_layout_of_the_same_values_gives_the_same_rows(sinter, catalog, lake):
    rows = random_rows(EVERY_TYPE, 1, 150)
    table = catalog.create_table(NAME, EVERY_TYPE)
    sinter("append", NAME, *(saved(sinter, f"{seed}.arrows", relaid_rows(seed, rows)) for seed in range(12)))
    assert_same_rows(read(table), pa.concat_tables([rows] * 12))

    # Only in memory do arrays keep their offsets.
    handle = lake.table(NAME)
    with connect_duckdb() as duckdb:
        duckdb.register("given", rows)
        sources = [relaid_rows(seed, rows)[seed:] for seed in range(12, 24)]
        sources += [polars.DataFrame(rows.drop_columns("key"))[7:], duckdb.sql("FROM given")]
        for source in sources:
            before = set(data_paths(table))
            _, report = handle.append(source)
            (path,) = set(data_paths(table)) - before
            kept = [
                name
                for name in rows.column_names
                if name != "key" or not isinstance(source, polars.DataFrame)
            ]
            assert_same_rows(
                pq.read_table(path, columns=kept), rows.select(kept)[len(rows) - report["rows"] :]
            )


def one(value, kind=None) -> pa.Array:
    """After a null, so that the value is in the second row."""
    return pa.array([None, value], kind)


NOON = dt.datetime(2024, 1, 31, 12)
ID = uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")
PAIR = pa.struct([("a", pa.int64()), ("b", pa.string())])
FITTING = [
    ("int", one(2**31 - 1, pa.uint64()), 2**31 - 1),
    ("int", one(-128, pa.int8()), -128),
    ("long", one(2**32 - 1, pa.uint32()), 2**32 - 1),
    ("long", one(-(2.0**63)), -(2**63)),
    ("long", one(Decimal("1200"), pa.decimal128(5, -2)), 1200),
    ("long", one(" +1e3 "), 1000),
    ("long", one("-12.000"), -12),
    ("long", pa.nulls(2), None),
    ("long", pa.nulls(2, PAIR), None),
    ("float", one(np.float16(-6e-8), pa.float16()), -(2.0**-24)),
    ("float", one(np.float16("inf"), pa.float16()), math.inf),
    ("float", one(0.1), float(np.float32(0.1))),
    ("float", one(2**40), 2.0**40),
    ("double", one(2**63, pa.uint64()), 2.0**63),
    ("double", one(Decimal("0.1")), 0.1),
    ("double", one(Decimal("0.30000000000000004")), 0.30000000000000004),
    ("double", one("-20.15"), -20.15),
    ("decimal(9, 2)", one(12.34), Decimal("12.34")),
    ("decimal(9, 2)", one("-.5"), Decimal("-0.50")),
    ("decimal(20, 0)", one(2**64 - 1, pa.uint64()), Decimal(2**64 - 1)),
    ("boolean", one(1, pa.bool8()), True),
    ("string", one(-42), "-42"),
    ("string", one("a\0é"), "a\0é"),
    ("string", one(ID.bytes, pa.uuid()), str(ID)),
    ("string", one('{"a": 1}', pa.json_()), '{"a": 1}'),
    ("uuid", one(str(ID).upper()), ID),
    ("binary", one("00ff"), b"\x00\xff"),
    ("time", one(86_399, pa.time32("s")), dt.time(23, 59, 59)),
    ("time", one(1, pa.time32("ms")), dt.time(0, 0, 0, 1000)),
    ("timestamp", one(dt.date(1969, 12, 31)), dt.datetime(1969, 12, 31)),
    ("timestamp", one(NOON, pa.timestamp("ms", "Asia/Tokyo")), NOON),
    ("timestamptz", one("2024-01-31 13:00+01:00"), NOON.replace(tzinfo=dt.UTC)),
    ("list<int>", one([1, None], pa.list_(pa.int64(), 2)), [1, None]),
    ("struct<a: int, b: string>", one({"B": "x"}), {"a": None, "b": "x"}),
    (
        "list<struct<key: string, value: int>>",
        one([("k", 1)], pa.map_(pa.string(), pa.int8())),
        [{"key": "k", "value": 1}],
    ),
]
UNFITTING = [
    ("int", one(2**31), "2147483648 is out of range for the type int"),
    ("long", one(2**63, pa.uint64()), "9223372036854775808 is out of range"),
    ("long", one(2.0**63), "out of range"),
    ("long", one(1.5), "1.5 is too precise for the type long"),
    ("long", one(math.nan), "NaN is out of range"),
    ("long", one("12 apples"), "'12 apples' is not a valid long"),
    ("long", one("12\0"), r"'12\x00' is not a value of the type long"),
    ("long", one(True), "booleans cannot be stored as the type long"),
    ("float", one(1 / 3), "0.3333333333333333 is too precise for the type float"),
    ("float", one(1e-60), "too precise"),
    ("float", one(1e300), "is out of range"),
    ("double", one(2**53 + 1), "9007199254740993 is too precise"),
    ("double", one(Decimal("0.12345678901234567891")), "0.12345678901234567891 is too precise"),
    ("decimal(9, 2)", one(Decimal("10000000.00")), "10000000.00 is out of range for the type decimal(9, 2)"),
    ("decimal(9, 2)", one(Decimal("0.001")), "0.001 is too precise"),
    ("decimal(9, 2)", one(0.1 + 0.2), "too precise"),
    ("decimal(38, 0)", one(Decimal(10**50 + 1), pa.decimal256(60, 0)), "out of range"),
    ("boolean", one(2), "2 is out of range"),
    ("date", one(NOON), "2024-01-31T12:00:00 is too precise for the type date"),
    ("time", one(86_400_000_000, pa.int64()).view(pa.time64("us")), "the value 86400000000 is out of range"),
    ("timestamp", one(-1, pa.timestamp("ns")), "1969-12-31T23:59:59.999999999 is too precise"),
    ("timestamp", one(2**62, pa.timestamp("s")), "is out of range"),
    ("timestamp", one(1706702400), "integers cannot be stored as the type timestamp"),
    ("string", one(b"caf\xe9").view(pa.string()), r"'caf\xe9' is not UTF-8"),
    ("fixed[2]", one(b"abc"), "'abc' has the wrong length for the type fixed[2]"),
    ("list<int>", one("[1]"), "text cannot be stored as the type list"),
    (
        "list<list<int>>",
        pa.array([[[1, 2], [], None], [[3], [4, 2**40]]]),
        ".element.element': 1099511627776",
    ),
    (
        "map<int, int>",
        pa.array([[("1", 1), ("2", 1)], [("1", 1), ("2", 1), ("01", 1)]], pa.map_(pa.string(), pa.int8())),
        ".key': the map has one key twice",
    ),
    ("struct<a: int not null, b: string>", one({"b": "x"}, PAIR), ".a': it is null, and the table requires"),
]


def table_for(lake, cases, **options):
    return lake.create_table(NAME, ", ".join(f"c{i} {case[0]}" for i, case in enumerate(cases)), **options)


def test_casts_keep_every_value(sinter, catalog, lake):
    table_for(lake, FITTING)
    sinter("append", NAME, saved(sinter, "a.arrows", {f"c{i}": case[1] for i, case in enumerate(FITTING)}))
    first, second = read(catalog.load_table(NAME)).to_pylist()
    assert set(first.values()) == {None}
    assert list(second.values()) == [case[2] for case in FITTING]


def test_a_value_that_would_change_is_refused_with_its_place(catalog, lake):
    handle = table_for(lake, UNFITTING)
    with left_unchanged(catalog.load_table(NAME)):
        for i, (_, values, message) in enumerate(UNFITTING):
            with pytest.raises(library.errors.InvalidError, match=f"row 2: column 'c{i}") as refusal:
                handle.append(pa.table({f"c{i}": values}))
            assert message in str(refusal.value)
        # The first bad row, whichever column and batch it is in.
        rows = pa.table({"c0": [0] * 30_000 + [2**40], "c1": [0.0] * 29_999 + [0.5, 0.0]})
        with pytest.raises(library.errors.InvalidError, match="row 30000: column 'c1'"):
            handle.append(pa.Table.from_batches(rows.to_batches(7000)))


def test_columns_are_matched_by_name_or_refused(sinter, catalog, lake):
    schema = pa.schema(
        [
            pa.field("id", pa.int64(), False),
            ("v", pa.int64()),
            ("V", pa.int64()),
            ("Größe", PAIR),
            ("ab", pa.int64()),
            ("aB", pa.int64()),
        ]
    )
    table, handle = catalog.create_table(NAME, schema), lake.table(NAME)
    handle.append(pa.table({"V": [1], "GRÖSSE": [{"B": "x"}], " ID": [2], "v": [3]}))
    assert read(table).to_pylist() == [
        {"id": 2, "v": 3, "V": 1, "Größe": {"a": None, "b": "x"}, "ab": None, "aB": None}
    ]
    with left_unchanged(table):
        for names, message in [
            (["id", "ID"], "the columns 'id' and 'ID' are both the table's 'id'"),
            (["id", "AB"], "column 'AB' could be several of the table's"),
            (["v"], "there is no column 'id', which the table requires"),
            (["id", "Grüße"], "the table has no column 'Grüße'. Did you mean 'Größe'\\? --evolve adds"),
        ]:
            with pytest.raises(library.errors.InvalidError, match=message):
                handle.append(pa.table([[1]] * len(names), names))
        assert handle.append(schema.empty_table())[1]["snapshot_id"] is None
        assert "needs --create" in sinter("append", NAME, "a.csv", "--time", "ts", status=2).stderr


def test_evolving_adds_columns_with_the_rows_or_not_at_all(sinter, catalog):
    def nested(*fields):
        item = pa.struct([pa.field(name, pa.int64(), False) for name in fields])
        value = dict.fromkeys(fields, 7)
        return {
            "s": pa.array([value], item),
            "l": pa.array([[value]], pa.list_(item)),
            "m": pa.array([[("k", value)]], pa.map_(pa.string(), item)),
        }

    sinter("append", NAME, saved(sinter, "a", {"id": [1], **nested("a")}), "--create")
    table = catalog.load_table(NAME)
    more = saved(sinter, "b", {"id": [2], **nested("A", "b"), "new": [[1.5]]})
    with left_unchanged(table):
        bad = saved(sinter, "bad", {"id": [3.5], "other": [1]})
        assert "bad, row 1: column 'id'" in sinter("append", NAME, more, bad, "--evolve", status=2).stderr
        odd = saved(sinter, "odd", {"span": [dt.timedelta(1)]})
        assert "column 'span': it holds durations" in sinter("append", NAME, odd, "--evolve", status=1).stderr
    logged = len(table.metadata.metadata_log)
    report = sinter.json(
        "append", NAME, more, saved(sinter, "c", {"id": [3], "NEW": [[2]], "last": ["z"]}), "--evolve"
    )
    assert report["columns_added"] == ["s.b", "l.element.b", "m.value.b", "new", "last"]
    old, new = {"a": 7, "b": None}, {"a": 7, "b": 7}
    assert read(table).sort_by("id").to_pylist() == [
        {"id": 1, "s": old, "l": [old], "m": [("k", old)], "new": None, "last": None},
        {"id": 2, "s": new, "l": [new], "m": [("k", new)], "new": [1.5], "last": None},
        {"id": 3, "s": None, "l": None, "m": None, "new": [2.0], "last": "z"},
    ]
    assert len(table.metadata.metadata_log) == logged + 1


def test_new_columns_join_the_name_mapping_as_pyiceberg_would_add_them(sinter, catalog):
    table = catalog.create_table(NAME, pa.schema({"id": pa.int64(), "s": pa.struct({"a": pa.int64()})}))
    mapping = create_mapping_from_schema(table.schema()).model_dump_json()
    table.transaction().set_properties({"schema.name-mapping.default": mapping}).commit_transaction()

    rows = {"id": [1], "s": [{"a": 1, "b": 2}], "new": [[1.5]]}
    sinter("append", NAME, saved(sinter, "more", rows), "--evolve")

    assert table.refresh().name_mapping() == create_mapping_from_schema(table.schema())
    assert len(table.name_mapping()) == 3


def test_racing_creators_and_evolvers_all_land(sinter, catalog, warehouse):
    """A lock on the catalog holds all back until each has read its rows for the table that it saw."""

    def race(first_id: int, *flags) -> list:
        folder, before = warehouse / "db", set(warehouse.rglob("*.metadata.json"))
        with closing(sqlite3.connect(warehouse / "catalog.db", isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE")
            processes = []
            for i in range(first_id, first_id + 4):
                rows = (
                    random_rows(NESTED, i, 1)
                    .append_column(f"own{i}", [[i]])
                    .append_column(f"shared{first_id}", [[i]])
                )
                file = saved(sinter, f"{i}.arrows", rows.select(np.roll(rows.column_names, i)))
                processes.append(sinter.start("append", NAME, file, *flags))
            while len(set(folder.rglob("*.metadata.json")) - before) < 4 and all(
                p.poll() is None for p in processes
            ):
                time.sleep(0.01)
        return [finish(process) for process in processes]

    assert sum("Created" in run.stdout for run in race(0, "--create", "--evolve")) == 1
    race(4, "--evolve")
    table = catalog.load_table(NAME)
    rows = read(table).sort_by("id")
    assert_same_rows(rows.select(NESTED.names), pa.concat_tables(random_rows(NESTED, i, 1) for i in range(8)))
    for i, row in enumerate(rows.drop_columns(NESTED.names).to_pylist()):
        assert {name: value for name, value in row.items() if value is not None} == {
            f"own{i}": i,
            f"shared{i // 4 * 4}": i,
        }
    assert set(warehouse.rglob("*.parquet")) == set(data_paths(table))


def test_no_table_is_made_for_rows_that_do_not_fit(sinter, catalog, warehouse):
    before = files_under(warehouse)
    fine = saved(sinter, "fine", {"ts": pa.array([1000, 1001], pa.timestamp("ns"))})
    refusal = sinter("append", NAME, fine, "--create", "--time", "ts", status=2).stderr
    assert "fine, row 2: column 'ts': 1970-01-01T00:00:00.000001001 is too precise" in refusal
    assert "--format-version 3" in refusal
    crowded = saved(sinter, "crowded", {"id": range(5000)})
    flags = ["--create", "--partition-by", "id", "--memory", "4MB"]
    assert "at least 5000 partitions" in sinter("append", NAME, crowded, *flags, "--dry-run", status=1).stderr
    assert files_under(warehouse) == before

    sinter("append", NAME, fine, "--create", "--time", "ts", "--format-version", 3)
    assert read(catalog.load_table(NAME))["ts"].cast(pa.int64()).to_pylist() == [1000, 1001]


def test_missing_columns_get_their_write_default_and_variants_are_checked(sinter, catalog):
    sinter(
        "create",
        NAME,
        "--schema",
        "id long, n int not null, s struct<t: string, u: int>",
        "--format-version",
        3,
    )
    table = catalog.load_table(NAME)
    with edited_metadata(table) as metadata:
        _, n, s = metadata["schemas"][0]["fields"]
        n |= {"initial-default": 1, "write-default": 2}
        s["type"]["fields"][0]["write-default"] = "text"
    sinter("append", NAME, saved(sinter, "a", {"id": [1, 2], "s": [None, {"u": 3}]}))
    assert pq.read_table(data_paths(table)[0]).to_pylist() == [
        {"id": 1, "n": 2, "s": None},
        {"id": 2, "n": 2, "s": {"t": "text", "u": 3}},
    ]

    sinter("create", "db.v", "--schema", "v variant", "--format-version", 3)
    five, cut = ({"value": value, "metadata": b"\x01\x00\x00"} for value in [b"\x0c\x05", b"\x0c"])
    assert (
        "row 2: column 'v'"
        in sinter("append", "db.v", saved(sinter, "b", {"v": [five, cut]}), status=2).stderr
    )
    sinter("append", "db.v", saved(sinter, "c", {"v": [None, five]}))
    assert sinter("scan", "db.v", "--format", "jsonl").stdout.replace(" ", "").split() == [
        '{"v":null}',
        '{"v":5}',
    ]


def readings(count: int, series: int, span_us: int) -> pa.Table:
    """Mostly in order of time, which often repeats. `id` is the order of arrival."""
    rng = np.random.default_rng(count)
    times = (np.arange(count) // 50 * 50 + rng.integers(-100, 1, count) // 50 * 50) * (
        span_us // count
    ) - DAY_US
    numbers = rng.integers(0, series, count)
    return pa.table(
        {
            "id": np.arange(count),
            "site": pa.array(numbers % 3, mask=numbers % 7 == 0),
            "sensor": pa.array([f"sensor {i:x}" for i in range(series)]).take(
                pa.array(numbers, mask=numbers == 1)
            ),
            "ts": pa.array(times, pa.timestamp("us", "UTC")),
            "samples": pa.ListArray.from_arrays(np.arange(count + 1) * 2, rng.random(count * 2)),
        }
    )


@pytest.mark.parametrize(
    ("count", "series", "hours", "memory", "target_size"),
    [
        pytest.param(40_000, 20, 3, "1GB", 100_000, id="rolling"),
        pytest.param(40_000, 30_000, 300, "1GB", None, id="sparse-series"),
        pytest.param(400_000, 200_000, 1000, "24MB", None, id="beyond-memory"),
    ],
)
def test_a_series_is_sorted_stably_into_one_file_a_partition(
    sinter, release_sinter, catalog, count, series, hours, memory, target_size
):
    rows = readings(count, series, hours * DAY_US // 24)
    pq.write_table(rows, sinter.folder / "a.parquet", row_group_size=20_000)
    flags = ["--create", "--time", "ts", "--series-key", "site,sensor", "--partition-by", "hour(ts)"]
    flags += ["--table-property", f"write.target-file-size-bytes={target_size}"] if target_size else []
    if memory == "1GB":
        sinter("append", NAME, "a.parquet", *flags)
    else:
        assert release_sinter.peak_mb("append", NAME, "a.parquet", *flags, "--memory", memory) < 24 + 24

    files = sorted(data_files(catalog.load_table(NAME)), key=lambda file: file.partition[0])
    hour = pa.array(rows["ts"].cast(pa.int64()).to_numpy() // (DAY_US // 24))
    keys = [(name, "ascending", "at_start") for name in ["hour", "site", "sensor", "ts"]]
    expected = rows.append_column("hour", hour).sort_by(keys)
    found = pa.concat_tables(
        pq.ParquetFile(local_path(file.file_path)).read(use_threads=False) for file in files
    )
    assert_same_rows(found, expected.drop_columns("hour"))
    claimed = np.repeat([file.partition[0] for file in files], [file.record_count for file in files])
    assert np.array_equal(claimed, expected["hour"])
    if target_size:
        assert target_size * 0.7 < max(file.file_size_in_bytes for file in files) < target_size * 1.15
    else:
        assert len(files) == pc.count_distinct(hour).as_py()


def test_rows_of_very_different_sizes_stay_within_memory(catalog, warehouse, tmp_path):
    rng = np.random.default_rng(1)
    blobs = [b"small"] * 20_000 + [rng.bytes(300_000) for _ in range(120)]
    rows = pa.table({"id": np.arange(len(blobs))[::-1], "blob": blobs})
    lake = library.Lake(warehouse, state=tmp_path / "state", memory="16MB")
    handle, report = lake.append(NAME, rows, create=True, sort_by="id")
    assert report["files"] == 1
    assert_same_rows(read(catalog.load_table(NAME)), rows.sort_by("id"))
    with pytest.raises(library.errors.NoMemoryError, match=r"row 2: .*raise --memory"):
        handle.append(pa.table({"blob": [b"", bytes(20_000_000)]}))
