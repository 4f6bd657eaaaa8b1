"""What a compaction chooses from other writers' partitions, bounds and sort orders."""

from datetime import datetime, timedelta

import pyarrow as pa
import pytest
from pyiceberg.transforms import IdentityTransform

from support.order import Key, assert_sorted
from support.tables import NAME, compact, data_files, data_paths, edited_metadata, left_unchanged, make_table


def assert_idle(sinter, table, *flags):
    with left_unchanged(table):
        assert sinter.json("compact", NAME, *flags)["groups"] == []


@pytest.mark.parametrize(
    ("old", "new", "groups"),
    [
        ("month", "day", 4),
        ("hour", "month", 4),
        ("month", "year", 2),
        ("identity", "day", 8),
        ("day", "bucket[2]", 1),
    ],
)
def test_files_whose_rows_cannot_meet_move_in_separate_groups(sinter, catalog, old, new, groups):
    days = [
        datetime(year, month, day)
        for year, month in [(1969, 11), (1969, 12), (1970, 1), (1970, 2)]
        for day in [1, 28]
    ]
    rows = pa.table({"ts": [day + timedelta(hours=hours) for day in days for hours in [0, 23]]})
    table = make_table(catalog, [rows], partition_by=[("ts", old)])
    old_name = table.spec().fields[0].name
    table.update_spec().remove_field(old_name).commit()
    table.update_spec().add_field("ts", new, "moved").commit()
    table.append(rows)

    report = compact(sinter, table)

    assert [group["reason_code"] for group in report["groups"]] == ["old_spec"] * groups
    files = data_files(table)
    assert len({(file.spec_id, str(file.partition)) for file in files}) == len(files) == report["files_out"]
    assert_idle(sinter, table)


KEYS = {
    "text": lambda i: f"https://{i:08}",
    "real": lambda i: i / 7 - 300,
    "date": lambda i: datetime(2024, 1, 1).date() + timedelta(days=i),
}


@pytest.mark.parametrize("direction", ["asc", "desc"])
@pytest.mark.parametrize("kind", KEYS)
def test_only_the_files_in_a_late_batchs_range_are_sorted(sinter, catalog, kind, direction):
    def batch(numbers):
        return pa.table({"key": [KEYS[kind](i) for i in numbers], "id": numbers})

    table = make_table(catalog, [batch(range(i, i + 2000)) for i in range(0, 8000, 2000)])
    flags = [
        "--sort-by",
        f"key {direction}",
        "--target-size",
        min(f.file_size_in_bytes for f in data_files(table)),
    ]
    assert_idle(sinter, table, *flags)
    apart = set(data_paths(table))
    table.append(batch(range(2100, 3900)))

    report = compact(sinter, table, *flags)

    assert (report["files_in"], len(apart & set(data_paths(table)))) == (2, 3)
    assert_idle(sinter, table, *flags)


def test_nulls_are_part_of_a_range(sinter, catalog):
    batches = [pa.table({"x": [float(i), i + 0.5, None]}) for i in range(3)]
    table = make_table(catalog, batches)
    (group,) = sinter.json("compact", NAME, "--sort-by", "x")["groups"]
    assert (group["files"], group["reason_code"]) == (3, "overlap")
    assert_sorted(table, Key("x"))


def test_an_order_that_cannot_be_followed_stops_only_a_sort(sinter, catalog):
    table = make_table(catalog, [pa.table({"id": [2, 1]})] * 2)
    table.update_sort_order().desc("id", IdentityTransform()).commit()
    assert sinter.json("describe", NAME)["sort_by"] == ["id desc"]
    with edited_metadata(table) as metadata:
        metadata["sort-orders"][-1]["fields"][0]["transform"] = "zigzag"

    assert "'zigzag' is unknown" in sinter("compact", NAME, "--strategy", "sort", status=1).stderr
    result = sinter("compact", NAME)

    assert "not sorting" in result.stderr
    assert len(data_files(table)) == 1
