"""`--strategy sort`, `z-order` and `hilbert`."""

import os
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyiceberg.expressions import EqualTo
from pyiceberg.table.sorting import NullOrder
from pyiceberg.transforms import DayTransform, IdentityTransform

from bench.deletes import commit_row_delta, write_position_deletes
from support.compare import assert_same_rows
from support.data import (
    EVERY_TYPE,
    FLAT,
    SIMPLE,
    distinct_strings,
    random_batches,
    simple_batches,
    simple_rows,
)
from support.order import Key, assert_sorted
from support.readers import assert_all_read
from support.tables import (
    NAME,
    adopt_files,
    compact,
    data_files,
    data_paths,
    left_unchanged,
    make_table,
    only_path,
    read,
)

PRIMITIVES = [field.name for field in EVERY_TYPE if not pa.types.is_nested(field.type)]
ORDERS = {
    "flag, small desc, id": [Key("flag"), Key("small", True), Key("id")],
    "text asc nulls last, real DESC NULLS FIRST": [Key("text", False, False), Key("real", True, True)],
    "single nulls last, blob desc nulls last": [Key("single", False, False), Key("blob", True, False)],
    "point.label, point.x desc": [Key("point.label"), Key("point.x", True)],
    "year(day), month(wall) desc, big": [
        Key("day", transform="year"),
        Key("wall", True, transform="month"),
        Key("big"),
    ],
    "day(instant), hour(wall), id desc": [
        Key("instant", transform="day"),
        Key("wall", transform="hour"),
        Key("id", True),
    ],
    "bucket(4, text), bucket(3, huge) desc, id": [
        Key("text", transform="bucket[4]"),
        Key("huge", True, transform="bucket[3]"),
        Key("id"),
    ],
    "truncate(2, text) desc, truncate(100, id), total": [
        Key("text", True, transform="truncate[2]"),
        Key("id", transform="truncate[100]"),
        Key("total"),
    ],
}


def sort(sinter, table, order, *flags, **options):
    return compact(sinter, table, "--strategy", "sort", "--sort-by", order, *flags, **options)


def declare_order(table, column):
    table.update_sort_order().asc(column, IdentityTransform(), NullOrder.NULLS_FIRST).commit()


def assert_nothing_to_do(sinter, table, *flags):
    with left_unchanged(table):
        assert sinter.json("compact", NAME, *flags)["files_in"] == 0


def test_every_type_as_the_key_in_both_directions(sinter, catalog):
    batches = random_batches(EVERY_TYPE, 3)
    table = make_table(catalog, batches)
    rows = read(table)
    for column in PRIMITIVES:
        for descending in [False, True]:
            sort(sinter, table, f"{column} {'desc' if descending else 'asc'}", "--all-files", expected=rows)
            assert_sorted(table, Key(column, descending))


@pytest.mark.parametrize("order", ORDERS)
def test_several_keys_null_orders_and_transforms(sinter, catalog, order):
    table = make_table(catalog, random_batches(EVERY_TYPE, 3, 200))
    sort(sinter, table, order, "--verify")
    assert_sorted(table, *ORDERS[order])


@pytest.mark.parametrize("kind", [pa.float32(), pa.float64()], ids=str)
def test_negative_zero_is_below_zero_and_any_nan_is_last(sinter, catalog, kind):
    values = pa.array([None, -np.inf, -1.5, -0.0, 0.0, 1.5, np.inf, -np.nan, np.nan], kind)
    rows = pa.table({"id": range(9), "x": values})
    table = make_table(catalog, [rows.take([7, 4, 6, 2]), rows.take([8, 3, 0, 5, 1])])
    sort(sinter, table, "x, id")
    assert_all_read(only_path(table), rows)


def test_rows_with_equal_keys_keep_the_order_of_their_commits(sinter, catalog):
    batches = simple_batches(6, 3000)
    table = make_table(catalog, batches)
    sort(sinter, table, "region")
    assert_all_read(only_path(table), pa.concat_tables(batches).sort_by("region"))


def test_the_declared_order_is_followed_and_recorded(sinter, catalog):
    table = make_table(catalog, random_batches(FLAT, 4, 200), partition_by=[("flag", "identity")])
    with table.update_sort_order() as order:
        order.desc("instant", DayTransform(), NullOrder.NULLS_FIRST)
        order.asc("text", IdentityTransform(), NullOrder.NULLS_LAST)

    compact(sinter, table)

    assert_sorted(table, Key("instant", True, True, "day"), Key("text", False, False))
    assert [file.sort_order_id for file in data_files(table)] == [table.sort_order().order_id] * 3
    assert_nothing_to_do(sinter, table)


@pytest.mark.parametrize(
    ("flags", "is_recorded"),
    [
        (["--sort-by", "note"], True),
        (["--sort-by", "note desc"], False),
        (["--strategy", "binpack"], False),
        (["--strategy", "z-order", "--sort-by", "note,id"], False),
    ],
    ids=str,
)
def test_only_the_order_that_a_file_has_is_recorded(sinter, catalog, flags, is_recorded):
    table = make_table(catalog, simple_batches(3))
    declare_order(table, "note")
    compact(sinter, table, *flags)
    assert [file.sort_order_id or 0 for file in data_files(table)] == [1 if is_recorded else 0]


@pytest.mark.parametrize("strategy", ["sort", "z-order", "hilbert"])
def test_no_order_at_all_is_an_error(sinter, catalog, strategy):
    table = make_table(catalog, simple_batches(2))
    with left_unchanged(table):
        result = sinter("compact", NAME, "--strategy", strategy, status=None)
    assert result.returncode != 0
    assert "--sort-by" in result.stderr


def test_well_sized_files_that_overlap_are_repaired_once(sinter, catalog):
    table = make_table(catalog, simple_batches(6, 10_000))
    flags = ["--target-size", max(file.file_size_in_bytes for file in data_files(table))]
    assert_nothing_to_do(sinter, table, *flags)
    declare_order(table, "note")

    assert compact(sinter, table, *flags)["files_out"] >= 4

    assert_sorted(table, Key("note"))
    assert_nothing_to_do(sinter, table, *flags)
    # A few new rows span the whole range, but are not worth rewriting it.
    sorted_files = set(data_paths(table))
    for first in [60_000, 60_010]:
        table.append(simple_rows(first, 10))
    compact(sinter, table, *flags)
    assert len(sorted_files - set(data_paths(table))) <= 1


def test_well_sized_files_that_do_not_overlap_are_left_alone(sinter, catalog):
    table = make_table(catalog, simple_batches(6, 10_000))
    declare_order(table, "id")
    assert_nothing_to_do(sinter, table, "--target-size", data_files(table)[0].file_size_in_bytes)


def test_sorted_files_merge_with_new_ones_and_with_deletes(sinter, catalog):
    table = make_table(catalog, simple_batches(4, 5000))
    declare_order(table, "note")
    compact(sinter, table, "--target-size", "100KB", "--all-files")
    files = data_files(table)
    commit_row_delta(table, [write_position_deletes(table, {f: range(0, f.record_count, 7)}) for f in files])
    table.append(simple_rows(20_000, 5000))

    rows = read(table)
    sinter("compact", NAME, "--verify")

    assert_all_read(only_path(table), rows.sort_by("note"))


@pytest.fixture
def large_table(catalog, tmp_path):
    """About 100 MB of values, in no order of `note`."""
    table = catalog.create_table(NAME, SIMPLE)
    paths = [tmp_path / f"{i}.parquet" for i in range(8)]
    for i, path in enumerate(paths):
        pq.write_table(simple_rows(i * 250_000, 250_000, null_share=0.01), path)
    adopt_files(table, paths)
    (tmp_path / "spill").mkdir()
    return table


SPILLING = [
    "compact",
    NAME,
    "--sort-by",
    "note,id",
    "--memory",
    "64MB",
    "--spill-dir",
    "spill",
    "--all-files",
]


def test_a_sort_larger_than_the_budget(release_sinter, large_table, tmp_path):
    rows = read(large_table)

    assert release_sinter.peak_mb(*SPILLING, "--target-size", "16MB") <= 64 + 64

    parts = sorted(map(pq.read_table, data_paths(large_table)), key=lambda p: p["note"][-1].as_py() or "")
    assert len(parts) > 1
    rows = rows.sort_by([("note", "ascending"), ("id", "ascending")])
    nulls = rows["note"].is_null()
    assert_same_rows(pa.concat_tables(parts), pa.concat_tables([rows.filter(nulls), rows.drop_null()]))
    assert list((tmp_path / "spill").iterdir()) == []


def has_file_open_in(pid: int, folder: Path) -> bool:
    with suppress(OSError):
        return any(os.readlink(link).startswith(f"{folder}/") for link in Path(f"/proc/{pid}/fd").iterdir())
    return False


def test_no_spill_file_outlives_a_kill(release_sinter, large_table, tmp_path):
    location = large_table.metadata_location
    process = release_sinter.start(*SPILLING)
    while not has_file_open_in(process.pid, tmp_path / "spill"):
        assert process.poll() is None, "it never spilled"
        time.sleep(0.002)
    process.kill()
    process.communicate()

    assert list((tmp_path / "spill").iterdir()) == []
    assert large_table.refresh().metadata_location == location


def test_a_spill_folder_that_is_missing_is_named(release_sinter, large_table, tmp_path):
    (tmp_path / "spill").rmdir()
    with left_unchanged(large_table):
        result = release_sinter(*SPILLING, status=None)
    assert result.returncode != 0
    assert "--spill-dir" in result.stderr


def uniform(rng, count):
    return pa.array(rng.integers(-(10**9), 10**9, count))


def skewed(rng, count):
    return pa.array(rng.lognormal(0, 8, count))


def prefixed(rng, count):
    return pc.binary_join_element_wise("https://shop.example/products/", distinct_strings(1, count), "")


def narrow(rng, count):
    return pa.array(rng.integers(19_000, 19_100, count), pa.int32()).cast(pa.date32())


@pytest.mark.parametrize("strategy", ["z-order", "hilbert"])
@pytest.mark.parametrize(("a", "b"), [(uniform, narrow), (skewed, prefixed)])
def test_a_curve_lets_filters_on_either_column_skip_files(release_sinter, catalog, strategy, a, b):
    rng, count = np.random.default_rng(1), 120_000
    rows = simple_rows(0, count).append_column("a", a(rng, count)).append_column("b", b(rng, count))
    # Bounds cut to 16 characters would end within the common prefix.
    properties = {"write.metadata.metrics.default": "full"}
    table = make_table(catalog, [rows.slice(i, 30_000) for i in range(0, count, 30_000)], properties)
    size = sum(file.file_size_in_bytes for file in data_files(table)) // 44
    flags = ["--strategy", strategy, "--sort-by", "a,b", "--target-size", size]

    file_count = compact(release_sinter, table, *flags)["files_out"]

    assert file_count >= 32
    for column in "ab":
        probes = [EqualTo(column, value) for value in rows[column][:30].to_pylist()]
        assert np.mean([len(data_files(table, row_filter=p)) for p in probes]) <= 0.35 * file_count, column
    assert_nothing_to_do(release_sinter, table, *flags)


@pytest.mark.parametrize("strategy", ["z-order", "hilbert"])
def test_a_curve_takes_every_type_with_nulls(sinter, catalog, strategy):
    table = make_table(catalog, random_batches(EVERY_TYPE, 3))
    for columns in [PRIMITIVES[:9], PRIMITIVES[9:]]:
        compact(
            sinter, table, "--strategy", strategy, "--sort-by", ",".join(columns), "--all-files", "--verify"
        )
