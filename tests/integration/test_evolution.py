"""Files written under earlier schemas, or without field ids, come out under today's schema."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.expressions import EqualTo
from pyiceberg.types import (
    DecimalType,
    DoubleType,
    IntegerType,
    LongType,
    NestedField,
    StringType,
    StructType,
)

from support.compare import assert_same_rows
from support.data import NESTED, ODD_NAMES, SIMPLE, odd_name_batches, random_batches, simple_batches
from support.readers import assert_all_read
from support.tables import NAME, adopt_files, compact, left_unchanged, make_table, only_path, read

CHANGES = {
    "rename": lambda s: s.rename_column("text", "words"),
    "swap names": lambda s: s.rename_column("small", "big").rename_column("big", "small"),
    "add": lambda s: s.add_column("extra", StringType()),
    "drop": lambda s: s.delete_column("text").delete_column("route"),
    "drop and add the same name": lambda s: s.delete_column("text").add_column("text", StringType()),
    "reorder": lambda s: s.move_first("tags").move_after("id", "blob"),
    "int to long": lambda s: s.update_column("small", LongType()),
    "float to double": lambda s: s.update_column("single", DoubleType()),
    "rename in a struct": lambda s: s.rename_column("point.x", "longitude"),
    "add in a struct": lambda s: s.add_column(("point", "z"), DoubleType()),
    "add in a list": lambda s: s.add_column(("route", "stops", "minutes"), IntegerType()),
    "drop in a list": lambda s: s.delete_column("route.stops.element.x"),
    "reorder in a struct": lambda s: s.move_first("point.label"),
    "promote in a list": lambda s: s.update_column("numbers.element", LongType()),
    "replace all of a struct": lambda s: (
        s.add_column(("point", "z"), DoubleType()).delete_column("point.x").delete_column("point.label")
    ),
    "add a struct": lambda s: s.add_column("box", StructType(NestedField(99, "side", IntegerType()))),
    "make optional": lambda s: s.make_column_optional("id"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_old_files_are_rewritten_under_the_new_schema(sinter, catalog, change):
    batches = random_batches(NESTED, 4, 60)
    table = make_table(catalog, batches[:3])
    first_snapshot = table.snapshots()[0].snapshot_id
    CHANGES[change](table.update_schema()).commit()
    recent = read(table).slice(0, 30)
    table.append(recent.set_column(recent.column_names.index("id"), recent.field("id"), [range(500, 530)]))
    expected = read(table).sort_by("id")

    compact(sinter, table, "--all-files", "--verify")

    assert_all_read(only_path(table), expected)
    assert_same_rows(read(table, snapshot_id=first_snapshot), batches[0])


@pytest.mark.parametrize(("before", "after"), [(5, 9), (9, 18), (9, 38), (18, 20), (20, 38)])
def test_decimals_widen_across_physical_types(sinter, catalog, before, after):
    limit = Decimal(10**before - 1).scaleb(-2)
    values = [limit, -limit, Decimal("-0.01"), None]
    table = make_table(catalog, [pa.table({"x": pa.array(values, pa.decimal128(before, 2))})] * 2)
    table.update_schema().update_column("x", DecimalType(after, 2)).commit()
    expected = pa.table({"x": pa.array(values * 2, pa.decimal128(after, 2))})
    compact(sinter, table, "--all-files", expected=expected)
    assert_all_read(only_path(table), expected)


def test_names_that_writers_escape_can_be_read_and_filtered_on(sinter, catalog):
    rows = pa.concat_tables(batches := odd_name_batches())
    table = make_table(catalog, batches)

    compact(sinter, table, "--verify", expected=rows)

    for name in ODD_NAMES:
        assert_same_rows(read(table, row_filter=EqualTo(name, f"{name} 123")), rows.slice(123, 1), name)
    assert_same_rows(read(table, row_filter=EqualTo("home address.post code", -123)), rows.slice(123, 1))


def write_without_ids(folder, batches) -> list:
    paths = [folder / f"imported-{i}.parquet" for i in range(len(batches))]
    for batch, path in zip(batches, paths, strict=True):
        pq.write_table(batch, path)
    return paths


def test_imported_files_are_bound_by_the_name_mapping(sinter, catalog, tmp_path):
    batches = random_batches(NESTED)
    table = catalog.create_table(NAME, NESTED)
    reversed_columns = [batch.select(batch.column_names[::-1]) for batch in batches]
    paths = write_without_ids(tmp_path, reversed_columns)
    table.add_files([f"file://{path}" for path in paths])
    table.update_schema().rename_column("text", "words").commit()

    compact(sinter, table, expected=pa.concat_tables(batches).rename_columns({"text": "words"}))

    assert all(path.exists() for path in paths)


def test_files_that_cannot_be_bound_are_refused_rather_than_nulled(sinter, catalog, tmp_path):
    table = catalog.create_table(NAME, SIMPLE)
    batches = [batch.rename_columns(["a", "b", "c"]) for batch in simple_batches()]
    adopt_files(table, write_without_ids(tmp_path, batches))
    table.transaction().remove_properties("schema.name-mapping.default").commit_transaction()
    with left_unchanged(table):
        message = sinter("compact", NAME, status=1).stderr
    assert "imported-" in message
    assert "mapping" in message


def test_a_column_that_the_mapping_misses_only_by_case_is_refused(sinter, catalog, tmp_path):
    table = catalog.create_table(NAME, SIMPLE)
    batches = simple_batches()
    adopt_files(table, write_without_ids(tmp_path, [b.rename_columns({"note": "Note"}) for b in batches]))
    with left_unchanged(table):
        assert "Note is spelled note" in sinter("compact", NAME, status=1).stderr

    mapping = table.properties["schema.name-mapping.default"].replace('"note"', '"note", "Note"')
    table.transaction().set_properties({"schema.name-mapping.default": mapping}).commit_transaction()
    compact(sinter, table, expected=pa.concat_tables(batches))


def test_a_column_that_the_mapping_lacks_is_refused(sinter, catalog, tmp_path):
    table = catalog.create_table(NAME, SIMPLE)
    adopt_files(table, write_without_ids(tmp_path, simple_batches()))
    mapping = table.properties["schema.name-mapping.default"].replace('"note"', '"other"')
    table.transaction().set_properties({"schema.name-mapping.default": mapping}).commit_transaction()
    with left_unchanged(table):
        assert "note has no field id" in sinter("compact", NAME, status=1).stderr
