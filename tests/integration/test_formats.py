"""Tables with ORC and Avro files, which fastavro and Arrow write and read."""

import datetime as dt
import json
from decimal import Decimal

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.manifest import DataFileContent, FileFormat
from pyiceberg.table.name_mapping import create_mapping_from_schema
from pyiceberg.types import DoubleType, LongType, StringType

from bench.deletes import POSITIONS, commit_row_delta
from support.compare import assert_same_row_set, assert_same_rows
from support.data import EVERY_TYPE, SIMPLE, odd_name_batches, random_batches, simple_batches, simple_rows
from support.formats import (
    FORMATS,
    append_as,
    describe,
    read_rows,
    without_last_second,
    write_avro,
    write_rows,
)
from support.metrics import assert_bounds_hold, assert_counts_hold, leaves
from support.series import NOW, create_series, latest, readings
from support.tables import (
    NAME,
    adopt_files,
    data_files,
    left_unchanged,
    live_files,
    local_path,
    make_table,
    read,
)

FORMAT = "write.format.default"
each_format = pytest.mark.parametrize("file_format", FORMATS)


def scan(sinter, *flags) -> pa.Table:
    sinter("scan", NAME, "-o", "scanned.arrow", *flags)
    return pa.ipc.open_file(pa.py_buffer((sinter.folder / "scanned.arrow").read_bytes())).read_all()


def append(sinter, rows: pa.Table, *flags):
    pq.write_table(rows, sinter.folder / "rows.parquet")
    return sinter("append", NAME, "rows.parquet", *flags)


def set_properties(table, properties):
    table.refresh().transaction().set_properties(properties).commit_transaction()


def formats_of(table) -> set[str]:
    """Each file's name agrees with its manifest."""
    files = data_files(table)
    assert all(file.file_path.endswith(f".{file.file_format.value.lower()}") for file in files)
    return {file.file_format.value.lower() for file in files}


def stored_rows(table, schema: pa.Schema) -> pa.Table:
    """As another reader finds them, once each file's metrics have proved true."""
    parts = [read_rows(file, schema) for file in data_files(table)]
    for file, rows in zip(data_files(table), parts, strict=True):
        assert (file.record_count, file.file_size_in_bytes) == (
            len(rows),
            local_path(file.file_path).stat().st_size,
        )
        for field, column in zip(schema_to_pyarrow(table.schema()), rows.columns, strict=True):
            for field_id, values, repeated in leaves(field, column):
                assert_bounds_hold(file, field_id, values, table.schema())
                if not repeated:
                    assert_counts_hold(file, field_id, values)
    return pa.concat_tables(parts)


def test_avro_of_every_type_is_scanned_and_compacted(sinter, catalog):
    batches = random_batches(EVERY_TYPE, 4)
    table = catalog.create_table(NAME, EVERY_TYPE)
    for batch, codec in zip(batches, ["null", "deflate", "snappy", "deflate"], strict=True):
        append_as(table, "avro", batch, codec=codec, sync_interval=3000)
    expected = pa.concat_tables(batches)

    assert_same_rows(scan(sinter), expected)
    assert_same_rows(
        scan(sinter, "--columns", "tags,id", "--where", "id >= 150"), expected[150:].select(["tags", "id"])
    )
    assert sinter.json("check", NAME, "--deep")["rows_decoded"] == 400
    sinter("compact", NAME, "--all-files", "--verify")

    assert formats_of(table) == {"parquet"}
    assert_same_rows(read(table), expected)


@each_format
def test_appends_and_compactions_write_the_tables_format(sinter, catalog, file_format):
    batches = [without_last_second(batch) for batch in random_batches(EVERY_TYPE, 3)]
    table = make_table(catalog, batches[:1])
    set_properties(table, {FORMAT: file_format.upper(), "write.metadata.metrics.column.big": "counts"})
    append(sinter, pa.concat_tables(batches[1:]))
    expected = pa.concat_tables(batches)
    assert formats_of(table) == {"parquet", file_format}

    for flags in [[], ["--sort-by", "id desc"]]:
        sinter("compact", NAME, "--all-files", "--verify", *flags)
        assert formats_of(table) == {file_format}
        assert_same_rows(stored_rows(table, EVERY_TYPE), expected[::-1] if flags else expected)

    (file,), big = data_files(table), table.schema().find_field("big").field_id
    assert (1 in file.lower_bounds, big in file.lower_bounds, file.value_counts[big]) == (True, False, 300)
    assert sinter.json("check", NAME, "--deep")["files_not_decoded"] == 0


@each_format
def test_deletes_in_any_format_apply_to_data_in_any(sinter, catalog, file_format):
    table = make_table(catalog, simple_batches(1))
    (first,) = data_files(table)
    files = [first, *(append_as(table, f, simple_rows(100 * (i + 1), 100)) for i, f in enumerate(FORMATS))]
    pairs = sorted((file.file_path, position) for file in files for position in [0, 7, 99])
    positions = pa.table(list(zip(*pairs, strict=True)), names=["file_path", "pos"])
    keys = pa.table({"id": range(1, 300, 50)})
    deletes = [
        describe(
            table,
            write_rows(table, file_format, POSITIONS, positions),
            file_format,
            len(positions),
            content=DataFileContent.POSITION_DELETES,
        ),
        describe(
            table,
            write_rows(table, file_format, table.schema().select("id"), keys),
            file_format,
            len(keys),
            content=DataFileContent.EQUALITY_DELETES,
            equality_ids=[1],
        ),
    ]
    commit_row_delta(table, deletes)
    expected = [i for i in range(100 * len(files)) if i % 100 not in [0, 7, 99] and i % 50 != 1]
    assert sinter.scanned_ids(NAME) == expected

    report = sinter.json("compact", NAME, "--all-files", "--verify")

    assert (report["delete_files_in"], read(table)["id"].to_pylist()) == (2, expected)
    sinter("undo", NAME, report["snapshot_id"])
    assert sinter.scanned_ids(NAME) == expected


@each_format
def test_columns_are_bound_by_id_through_renames_and_promotions(sinter, catalog, file_format):
    rows = pa.table({"id": [1, 2], "n": pa.array([-5, None], pa.int32()), "x": pa.array([0.5, 2], "float32")})
    table = catalog.create_table(NAME, rows.append_column("gone", [["a", "b"]]).schema)
    append_as(table, file_format, rows.append_column("gone", [["a", "b"]]))
    with table.update_schema() as schema:
        schema.update_column("n", LongType()).update_column("x", DoubleType()).delete_column("gone")
    table.update_schema().rename_column("n", "m").move_first("x").add_column("gone", StringType()).commit()
    expected = pa.table({"x": [0.5, 2], "id": [1, 2], "m": [-5, None], "gone": pa.nulls(2, pa.string())})

    assert_same_rows(scan(sinter), expected)
    sinter("compact", NAME, "--all-files", "--verify")
    assert_same_rows(read(table), expected)


def test_avro_from_outside_iceberg_is_read_by_name_mapping_and_partition(sinter, catalog):
    def logical(name, kind="long", **more):
        return {"type": kind, "logicalType": name, **more}

    columns = {
        "id": ("int", 1, 1, pa.int64()),
        "null.last": (["string", "null"], "a", "a", pa.string()),
        "alone": (["long"], 7, 7, pa.int64()),
        "suit": (
            {"type": "enum", "name": "s", "symbols": ["hearts", "clubs"]},
            "clubs",
            "clubs",
            pa.string(),
        ),
        "price": (logical("decimal", "bytes", precision=30, scale=2), *[Decimal("-1.29")] * 2, None),
        "at": (logical("timestamp-millis"), -1, -1000, pa.timestamp("us", "UTC")),
        "wall": (logical("local-timestamp-micros"), 5, 5, pa.timestamp("us")),
        "clock": (logical("time-millis", "int"), 1500, dt.time(0, 0, 1, 500000), pa.time64("us")),
        "tags": ({"type": "map", "values": "int"}, {"k": 1}, [("k", 1)], pa.map_(pa.string(), pa.int32())),
        "nothing": ("null", None, None, pa.string()),
    }
    expected = pa.table(
        {name: pa.array([c[2]], c[3] or pa.decimal128(38, 2)) for name, c in columns.items()}
        | {"region": ["east"]}
    )
    table = catalog.create_table(NAME, expected.schema)
    table.update_spec().add_identity("region").commit()
    fields = [{"name": name, "type": column[0]} for name, column in columns.items()]
    path = write_avro(
        local_path(table.location()) / "data" / "hive",
        {"type": "record", "name": "row", "fields": fields[::-1]},
        [{name: column[1] for name, column in columns.items()}],
    )
    commit_row_delta(table, [describe(table, path, "avro", 1, ["east"])])
    assert "schema.name-mapping.default" in sinter("scan", NAME, status=1).stderr
    mapping = create_mapping_from_schema(table.schema()).model_dump_json()
    set_properties(table, {"schema.name-mapping.default": mapping})

    assert_same_rows(scan(sinter), expected)


@each_format
def test_a_files_own_bytes_tell_its_format(sinter, catalog, file_format):
    table, rows = catalog.create_table(NAME, SIMPLE), simple_rows(0, 5000)
    path = write_rows(table, file_format, table.schema(), rows)
    commit_row_delta(table, [describe(table, path, "parquet", len(rows))])

    assert_same_rows(scan(sinter), rows)


def test_an_avro_file_that_is_cut_changes_nothing(sinter, catalog):
    table = catalog.create_table(NAME, SIMPLE)
    path = local_path(append_as(table, "avro", simple_rows(0, 500), sync_interval=1000).file_path)
    whole = path.read_bytes()
    between_blocks = whole.index(whole[-16:], len(whole) // 2) + 16

    for contents in [whole[:between_blocks], whole[:-1]]:
        path.write_bytes(contents)
        with left_unchanged(table):
            for command in [["scan", NAME], ["compact", NAME, "--all-files"]]:
                message = sinter(*command, status=1).stderr
                assert "truncated" in message
                assert path.name in message


def test_a_file_that_cannot_be_read_does_not_stop_the_compaction_of_others(sinter, catalog):
    table = make_table(catalog, simple_batches(2))
    union = {"type": "record", "name": "r", "fields": [{"name": "id", "type": ["long", "string"]}]}
    path = write_avro(local_path(table.location()) / "data" / "union", union, [{"id": 1}])
    commit_row_delta(table, [describe(table, path, "avro", 1)])
    packed = append_as(table, "avro", simple_rows(200, 5), codec="bzip2")
    append_as(table, "orc", simple_rows(300, 5))

    result = sinter("compact", NAME, "--json")

    report = json.loads(result.stdout)
    assert [(skip["reason"], skip["files"]) for skip in report["skip_reasons"]] == [("not_copyable", 2)]
    assert (report["files_in"], report["rows"]) == (3, 205)
    assert {file.file_path for file in data_files(table)} > {f"file://{path}", packed.file_path}
    assert "union of several types" in result.stdout + result.stderr
    assert path.name in sinter("scan", NAME, status=1).stderr


def test_rows_of_a_time_series_never_pass_a_file_that_is_left(sinter, catalog):
    table = create_series(sinter, catalog, "--time-partition", "none")
    append(sinter, readings((1, "a", 1)))
    left = readings((2, "a", 1))
    append_as(table, "avro", left, codec="bzip2")
    for row in [(3, "b", 1), (4, "c", 1)]:
        append(sinter, readings(row))

    report = sinter.json("compact", NAME, "--all-files")

    assert report["files_in"] == 2
    assert [skip["reason"] for skip in report["skip_reasons"]] == ["not_copyable", "between_commits"]


def test_avro_types_of_one_name_are_told_apart_by_namespace(sinter, catalog):
    def pair(names, **more):
        fields = [{"name": name, "type": "long"} for name in names]
        return {"type": "record", "name": "pair", "fields": fields, **more}

    types = {"ours": pair("xy"), "theirs": pair("yx", namespace="b"), "bare": "pair", "full": "a.pair"}
    fields = [{"name": name, "type": kind} for name, kind in types.items()]
    rows = pa.Table.from_pylist([{name: {"x": 1, "y": 2} for name in types}])
    table = catalog.create_table(NAME, rows.schema)
    schema = {"type": "record", "name": "row", "namespace": "a", "fields": fields}
    path = write_avro(local_path(table.location()) / "data" / "plain", schema, rows.to_pylist())
    adopt_files(table, [path], record_count=1, file_format=FileFormat.AVRO)

    assert_same_rows(scan(sinter), rows)


def test_avro_may_name_a_type_map_and_mark_a_decimal_that_is_none(sinter, catalog):
    point = {"type": "record", "name": "map", "fields": [{"name": "x", "type": "long"}]}
    odd = {"type": "bytes", "logicalType": "decimal", "precision": 70, "scale": 2}
    fields = [{"name": "a", "type": point}, {"name": "b", "type": "map"}, {"name": "c", "type": odd}]
    rows = pa.Table.from_pylist([{"a": {"x": 1}, "b": {"x": 2}, "c": b"\x7b"}])
    table = catalog.create_table(NAME, rows.schema)
    record = {"a": {"x": 1}, "b": {"x": 2}, "c": Decimal("1.23")}
    # fastavro takes the bare name for the kind of type, so the header is given it afterwards.
    schema = json.loads(json.dumps({"type": "record", "name": "row", "fields": fields}).replace("map", "pam"))
    path = write_avro(local_path(table.location()) / "data" / "plain", schema, [record])
    path.write_bytes(path.read_bytes().replace(b'"pam"', b'"map"'))
    adopt_files(table, [path], record_count=1, file_format=FileFormat.AVRO)

    assert_same_rows(scan(sinter), rows)


def test_a_list_of_unknowns_is_not_written_as_avro(sinter, catalog):
    flags = ["--format-version", 3, "--table-property", f"{FORMAT}=avro"]
    sinter("create", NAME, "--schema", "id long, nothings list<unknown>", *flags)
    rows = pa.table({"id": [1], "nothings": [[None] * 100]})

    assert "only the type unknown" in append(sinter, rows).stderr

    assert formats_of(catalog.load_table(NAME)) == {"parquet"}
    assert scan(sinter).to_pylist() == rows.to_pylist()


@each_format
def test_files_keep_to_the_target_size_with_little_memory(sinter, catalog, file_format):
    rows = simple_rows(0, 60_000)
    table = make_table(catalog, [rows])
    set_properties(table, {FORMAT: file_format, f"write.{file_format}.compression-codec": "snappy"})
    sinter("compact", NAME, "--all-files")
    assert "Nothing to compact" in sinter("compact", NAME).stdout

    for flags in [[], ["--all-files", "--sort-by", "note"]]:
        sinter("compact", NAME, "--target-size", 300_000, "--memory", "16MB", *flags)
        sizes = sorted(file.file_size_in_bytes for file in data_files(table))
        assert 200_000 < sizes[1] <= sizes[-1] < 340_000
        assert_same_row_set(stored_rows(table, SIMPLE), rows)


def test_a_well_sized_file_is_not_rewritten_for_its_format(sinter, catalog):
    table = make_table(catalog, simple_batches(1))
    set_properties(table, {FORMAT: "avro"})

    with left_unchanged(table):
        sinter("compact", NAME, "--target-size", data_files(table)[0].file_size_in_bytes)


@each_format
def test_sql_changes_keep_to_the_tables_format(sql, catalog, file_format):
    table = catalog.create_table(NAME, SIMPLE, properties={FORMAT: file_format})

    rows = sql.tuples(
        f"""INSERT INTO {NAME} SELECT range, 'east', NULL FROM range(4);
        DELETE FROM {NAME} WHERE id = 1; UPDATE {NAME} SET note = 'new' WHERE id = 2;
        SELECT id, note FROM {NAME} ORDER BY id"""
    )

    assert rows == [(0, None), (2, "new"), (3, None)]
    assert {file.file_format.value.lower() for file in live_files(table).values()} == {file_format}


@each_format
def test_a_time_series_is_deduplicated_trimmed_and_indexed(sinter, catalog, file_format):
    flags = ["--dedup", "--time-partition", "none", "--retention", "1d"]
    table = create_series(sinter, catalog, *flags, "--table-property", f"{FORMAT}={file_format}")
    append(sinter, readings((1, "a", 1), (2, "b", 2), (3, "c", 100)))
    append(sinter, readings((4, "a", 1), (5, "b", 3)))
    assert (sinter.scanned_ids(NAME), latest(sinter)[0]) == ([2, 3, 4, 5], [2, 3, 4])

    sinter("retention", NAME, "--verify")

    assert formats_of(table) == {file_format}
    rows = stored_rows(table, readings((0, "a", 0)).schema).sort_by("id")
    assert (rows["id"].to_pylist(), rows["ts"][0].as_py()) == ([2, 4, 5], NOW - dt.timedelta(hours=2))


@pytest.mark.parametrize(
    ("setting", "codec"), [(None, "deflate"), ("SNAPPY", "snappy"), ("uncompressed", "null")]
)
def test_avro_obeys_the_codec_and_escapes_names(sinter, catalog, setting, codec):
    rows = pa.concat_tables(odd_name_batches())
    properties = {"write.avro.compression-codec": setting, "write.avro.compression-level": "5"}
    table = catalog.create_table(
        NAME, rows.schema, properties={FORMAT: "avro"} | (properties if setting else {})
    )

    append(sinter, rows)

    with local_path(data_files(table)[0].file_path).open("rb") as stream:
        reader = fastavro.reader(stream)
        assert (reader.codec, next(reader)["a_x2Eb"]) == (codec, "a.b 0")
        fields = json.loads(reader.metadata["avro.schema"])["fields"]
    assert [field.get("iceberg-field-name", field["name"]) for field in fields] == rows.column_names
    assert_same_rows(scan(sinter), rows)


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ({FORMAT: "lance"}, "not a format"),
        ({FORMAT: "avro", "write.avro.compression-codec": "xz"}, "write.avro.compression-codec is 'xz'"),
        ({FORMAT: "avro"}, "a_x20b has the name of another"),
    ],
)
def test_a_format_that_cannot_be_written_gives_way_to_parquet(sinter, catalog, properties, cause):
    rows = pa.table({"a b": [1], "a_x20b" if "another" in cause else "c": [2]})
    table = catalog.create_table(NAME, rows.schema, properties=properties)

    assert cause in append(sinter, rows).stderr
    assert cause in sinter("compact", NAME, "--all-files").stderr

    assert [file.file_format for file in data_files(table)] == [FileFormat.PARQUET]
    assert_same_rows(scan(sinter), rows)


def test_a_timestamp_that_orc_cannot_store_puts_its_file_in_parquet(sinter, catalog):
    ticks = [-999_001, *range(2000), -999_000, -1]
    rows = pa.table({"id": range(len(ticks)), "at": pa.array(ticks, pa.timestamp("us"))})
    table = catalog.create_table(NAME, rows.schema, properties={FORMAT: "orc"})
    assert (append(sinter, rows[:-2]).stderr, formats_of(table)) == ("", {"orc"})

    for row in [rows[-2:-1], rows[-1:]]:
        assert "before 1970" in append(sinter, row).stderr
    assert "before 1970" in sinter("compact", NAME, "--all-files", "--verify", "--target-size", 20_000).stderr

    assert formats_of(table) == {"orc", "parquet"}
    assert_same_row_set(scan(sinter), rows)
