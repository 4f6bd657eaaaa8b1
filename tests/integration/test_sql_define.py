"""CREATE, ALTER and DROP in SQL, and metadata tables. PyIceberg is the judge."""

# ruff: noqa: F811

import json
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.transforms import BucketTransform, IdentityTransform

from bench.deletes import commit_row_delta, write_equality_deletes, write_position_deletes
from servers.rest import rest  # noqa: F401
from support.data import simple_batches, simple_rows
from support.runner import finish
from support.sql import check_refusals
from support.tables import (
    NAME,
    adopt_files,
    data_files,
    edited_metadata,
    files_under,
    ids,
    left_unchanged,
    local_path,
    make_table,
    read,
)
from support.upkeep import referenced, stored_in


def columns(table) -> list[str]:
    return [str(field) for field in table.refresh().schema().fields]


def layout(table) -> tuple[list, list]:
    name = table.refresh().schema().find_column_name
    return (
        [(field.name, str(field.transform), name(field.source_id)) for field in table.spec().fields],
        [
            (str(field.transform), name(field.source_id), field.direction.value, field.null_order.value)
            for field in table.sort_order().fields
        ],
    )


# ---- CREATE and DROP


def test_every_dialect_makes_the_same_table(sql, catalog):
    sql.run(
        """
        create schema if not exists db; USE db;
        CREATE TABLE spark (id bigint NOT NULL COMMENT 'it''s', ts timestamp, `a b` string,) USING iceberg\r
          COMMENT 'hello' PARTITIONED BY (days(ts), bucket(4, id) /* c */, `a b`)
          TBLPROPERTIES ('format-version' = '1', 'write.format.default' = 'ORC', 'sort-order' = 'id DESC');
        create table trino (id BIGINT not null comment 'it''s', ts TIMESTAMP(6), "a b" varchar)
          comment 'hello' with (format = 'ORC', format_version = 1, sorted_by = ARRAY['id DESC'],
                partitioning = array['day(ts)', 'bucket(id, 4)', '"a b"']);
        CREATE TABLE hive (id BIGINT NOT NULL COMMENT "it's", ts TIMESTAMP) COMMENT 'hello'
          PARTITIONED BY (day(ts), bucket(4, id), `a b` STRING) SORTED BY (id desc) STORED BY ICEBERG
          STORED AS ORC TBLPROPERTIES ('format-version' = 1);
        create table copy like spark comment 'hello';
        create table bare (like spark);
        create table if not exists SPARK (other int);
        """
    )
    for name in ["spark", "trino", "hive", "copy"]:
        table = catalog.load_table(f"db.{name}")
        assert columns(table) == [
            "1: id: required long (it's)",
            "2: ts: optional timestamp",
            "3: a b: optional string",
        ]
        assert layout(table) == (
            [("ts_day", "day", "ts"), ("id_bucket", "bucket[4]", "id"), ("a b", "identity", "a b")],
            [("identity", "id", "desc", "nulls-last")],
        )
        assert table.format_version == 1
        assert table.properties == {
            "comment": "hello",
            "write.format.default": "orc",
            "write.parquet.compression-codec": "zstd",
            "write.metadata.delete-after-commit.enabled": "true",
            "sinter.mode": "managed",
        }
    assert layout(catalog.load_table("db.bare")) == ([], [])
    assert len(catalog.list_tables("db")) == 5


def test_a_table_is_made_from_a_query(sql, catalog, tmp_path):
    made = sql.report(
        f"""
        create table db.t partitioned by (part) location '{tmp_path}/elsewhere/'
          as select i as id, i % 2 as part, {{'a': [i]}} as nest from range(5) r(i);
        create table db.named (x, y) with (extra_properties = map(array['k'], array['v' || 1]))
          as (select id, part from db.t where id = 3) with data;
        create table db.typed (x int not null, y double) as values (1, 2);
        create table db.empty as select * from db.t with no data;
        create temp table scratch as select 1 as n; alter table scratch add column m int; drop table scratch;
        """
    )
    table = catalog.load_table(NAME)
    assert (made[0]["rows_changed"], made[0]["snapshot_id"]) == (5, str(table.current_snapshot().snapshot_id))
    assert read(table).sort_by("id").to_pylist() == [
        {"id": i, "part": i % 2, "nest": {"a": [i]}} for i in range(5)
    ]
    assert (len(data_files(table)), table.location()) == (2, f"file://{tmp_path}/elsewhere")
    assert read(catalog.load_table("db.named")).to_pylist() == [{"x": 3, "y": 1}]
    assert catalog.load_table("db.named").properties["k"] == "v1"
    assert columns(catalog.load_table("db.typed")) == ["1: x: required int", "2: y: optional double"]
    empty = catalog.load_table("db.empty")
    assert (columns(empty), empty.snapshots()) == (columns(table), [])
    assert "session" in made[4]["note"]


def test_names_that_could_mean_something_else(sql, catalog):
    sql.options = ("--catalog-name", "default")
    rows = sql.each(
        "create table default.default.shop (a int); drop table if exists shop.files",
        "create table shop.files as select 1 as n; from shop.files",
        "use default.db; create table t as select 2 as n; alter table default.db.t add m int; from db.t",
        "attach ':memory:' as own; create table own.t as select 3 as n; from own.t",
    )
    assert rows == [[], [(1,)], [(2, None)], [(3,)]]
    assert sorted(catalog.list_namespaces()) == [("db",), ("default",), ("shop",)]


def test_escapes_mean_what_they_do_in_a_query(sql, catalog):
    text = r"E'\b\f\n\r\t\v\a\\ \x41\x4g\xg\x414\X41 \1\18\1011\8\501 \'\'''b \u00e9\é\303\251'"
    rows = sql.tuples(f"create table db.t (a int) tblproperties ('k' = {text}); select {text}")
    assert rows == [(catalog.load_table("db.t").properties["k"],)]
    check_refusals(
        sql,
        r"""
        alter table db.t set tblproperties ('k' = ^E'a\0b') -- holds a NUL
        alter table db.t set tblproperties (^E'\377' = 'v') -- is not UTF-8
        """,
    )


def test_a_failed_creation_leaves_no_table(sql, catalog, warehouse):
    (warehouse / "in-the-way").write_text("a file where the data's folder should go")
    before = set(files_under(warehouse))
    check_refusals(
        sql,
        f"""
        create table db.t as select if(i < 99999, i, error('late')) as n from range(100000) r(i) -- late
        create table db.t (n int not null) as select null -- null
        create table db.t (a) as ^select 1, 2 -- the query gives 2
        create table db.t as ^drop table x -- expected a query
        create table db.t with (data_location = '{warehouse}/in-the-way/x') as select 1 n -- No table was left
        create table db.t (a int) partitioned by (a, ^dayz(a)) -- Did you mean 'day'
        create table db.t (a int) partitioned by (a, ^A) -- given twice
        create table db.t (a int) partitioned by (^a int) -- without a type
        create table db.t (a int, b int) sorted by (^zorder(a, b)) -- sinter.compact.sort-by
        create table db.t (a int) using ^delta -- only Iceberg
        create table ^db.t (a variant) -- 'format-version' = '3'
        create table db.t (a int) with (^formt = 'ORC') -- Did you mean 'format'
        create table db.t (a int) with (partitioning = ^'a') -- must be a list
        create table db.t (a int) tblproperties ('a' = '1', ^'sinter.mod' = '1') -- Did you mean
        create table db.t (a int) tblproperties ('write.parquet.compression-codec' = 'rar') -- rar
        create table ^db."a/b" (a int) -- a/b
        create schema db ^location '/x' -- takes no location
        """,
    )
    assert (catalog.list_tables("db"), set(files_under(warehouse))) == ([], before)


def test_a_drop_deletes_only_with_purge(sql, catalog):
    table = make_table(catalog, simple_batches(2, 5))
    folder = local_path(table.location())
    before = files_under(folder)
    check_refusals(
        sql,
        """
        create table ^DB.T (a int) -- exists already
        drop schema ^db cascade -- has 1 table
        drop table ^db.t$files purge -- metadata table
        drop table ^db.tt -- Did you mean
        """,
    )
    sql.run("drop table if exists db.none purge; drop table DB.T; drop schema if exists db")
    assert (catalog.list_tables("db"), files_under(folder)) == ([], before)
    sql.run(f"call system.register_table('db.t', '{table.metadata_location}'); drop table db.t purge")
    assert (catalog.list_tables("db"), files_under(folder)) == ([], {})


def test_a_dry_run_changes_nothing(sql, catalog, warehouse):
    make_table(catalog, simple_batches(2, 5))
    before = files_under(warehouse)
    statements = [
        "create table db.u as select * from db.t",
        "create or replace table db.t as select 1 as n",
        "alter table db.t add column n int",
        "alter table db.t rename to u",
        "alter table db.t create tag v1",
        "comment on table db.t is 'x'",
        "drop table db.t purge",
    ]
    reports = sql.report(";".join(statements), "--dry-run")
    assert [(report["note"][:6], report["table"]) for report in reports] == [("would ", None)] * 7
    assert files_under(warehouse) == before


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_table_is_replaced_in_one_commit(sql, sinter, catalog, version):
    sql.run(
        f"""create or replace table db.t with (format_version = {version})
            as select i as id, 'x' as note, 1.5 as gone from range(3) r(i)"""
    )
    table = catalog.load_table(NAME)
    first = table.current_snapshot().snapshot_id
    with left_unchanged(table):
        assert "late" in sql.fails("create or replace table db.t as select error('late')::int as id")
    rows = sql.each(
        "create or replace table db.t partitioned by (note) sorted by (id) as select 7 note, 9::bigint id",
        "from db.t",
        f"select count(*), min(note) from db.t for version as of {first}",
    )
    assert rows[1:] == [[(7, 9)], [(3, "x")]]
    assert columns(table) == ["4: note: optional int", "1: id: optional long"]
    assert layout(table) == ([("note", "identity", "note")], [("identity", "id", "asc", "nulls-first")])
    assert read(table).to_pylist() == [{"note": 7, "id": 9}]
    assert (len(table.metadata.metadata_log), table.current_snapshot().parent_snapshot_id) == (2, None)
    sinter("check", NAME, "--deep")
    if version > 1:
        sql.run("replace table db.t (fresh string)")
        assert (read(table).to_pydict(), layout(table)) == ({"fresh": []}, ([], []))


def test_a_replacement_does_not_swallow_a_rivals_rows(sql, sinter, catalog, tmp_path):
    table = make_table(catalog, simple_batches(1, 2))
    os.mkfifo(tmp_path / "gate")
    query = "select t.* from db.t, read_csv('gate', columns = {'n': 'int'}, auto_detect = false)"
    process = sinter.start("sql", f"create or replace table db.t as {query}")
    with (tmp_path / "gate").open("w") as gate:
        table.append(simple_rows(2, 1))
        gate.write("1\n")
    assert "Nothing was replaced" in finish(process, 3).stderr
    assert (ids(table), stored_in(table)) == ([0, 1, 2], referenced(table))


# ---- ALTER

EVOLUTION = """
    create table db.t (id int not null, price decimal(5, 2), ratio float, old string,
                       point struct<x: int, y: int>, tags array<struct<k: string>>, scores map<string, int>)
      as select 1, 1.25, 0.5, 'old', {'x': 1, 'y': 2}, [{'k': 'a'}], map {'m': 1};
    alter table db.t add columns (head string comment 'first' first, point.z double after x, tags.v int);
    alter table db.t add column if not exists HEAD int;
    ALTER TABLE db.t DROP COLUMN IF EXISTS nothing;
    alter table db.t drop columns (old, point.y);
    alter table db.t add column old struct<a: int not null>;
    alter table db.t rename column point.x to east;
    alter table db.t alter column id type bigint;
    alter table db.t alter id drop not null;
    alter table db.t alter column price set data type decimal(9, 2);
    alter table db.t change column ratio share double comment 'of all' after head;
    alter table db.t alter column scores.value type bigint;
    alter table db.t alter column head after scores;
    comment on column db.t.head is null;
    comment on table db.t is 'evolved';
    alter table if exists db.absent add column a int;
    alter table db.t add partition field bucket(4, id);
    alter table db.t add partition field truncate(2, head);
    alter table db.t replace partition field id_bucket with bucket(8, id);
    alter table db.t write ordered by share desc, point.east;
    alter table db.t set tblproperties ('a' = '1', 'b' = '2', 'sinter.compact.target_size' = '1 MB');
    alter table db.t unset tblproperties if exists ('a', 'absent');
    alter table db.t set properties max_commit_retry = 7, delete_after_commit_enabled = default;
    alter table db.t rename to other.u;
"""


@pytest.mark.parametrize("service", ["sql", "rest"])
def test_a_table_evolves_and_keeps_its_rows(sql, request, service):
    gateway = request.getfixturevalue("rest") if service == "rest" else None
    catalog = gateway.catalog() if gateway else request.getfixturevalue("catalog")
    replacing = (
        "create table db.r as select 1 as a; create or replace table db.r partitioned by (b) as select 2 as b"
    )
    sql.run(EVOLUTION + replacing, *(gateway.flags if gateway else []))
    table = catalog.load_table("other.u")
    assert columns(table) == [
        "3: share: optional double (of all)",
        "1: id: optional long",
        "2: price: optional decimal(9, 2)",
        "5: point: optional struct<8: east: optional int, 15: z: optional double>",
        "6: tags: optional list<struct<11: k: optional string, 16: v: optional int>>",
        "7: scores: optional map<string, long>",
        "14: head: optional string",
        "17: old: optional struct<18: a: required int>",
    ]
    assert table.metadata.last_column_id == 18
    (row,) = read(table).to_pylist()
    assert (row["id"], row["share"], str(row["price"]), row["old"]) == (1, 0.5, "1.25", None)
    assert (row["point"], row["tags"]) == ({"east": 1, "z": None}, [{"k": "a", "v": None}])
    assert layout(table) == (
        [("head_trunc", "truncate[2]", "head"), ("id_bucket_2", "bucket[8]", "id")],
        [("identity", "share", "desc", "nulls-last"), ("identity", "point.east", "asc", "nulls-first")],
    )
    wanted = {
        "a": None,
        "b": "2",
        "comment": "evolved",
        "sinter.compact.target-size": "1 MB",
        "commit.retry.num-retries": "7",
        "write.distribution-mode": "range",
        "write.metadata.delete-after-commit.enabled": None,
    }
    assert {key: table.properties.get(key) for key in wanted} == wanted
    assert catalog.list_tables("db") == [("db", "r")]
    assert read(catalog.load_table("db.r")).to_pylist() == [{"b": 2}]


@pytest.mark.parametrize("fault", ["twice", "late-500"])
def test_a_change_whose_answer_is_lost_is_made_once(sql, rest, fault):
    sql.run("create table db.t (a int, b int) partitioned by (b)", *rest.flags)
    rest.rule = lambda request: fault if rest.is_commit(request) else None
    sql.run("alter table db.t add column c int; alter table db.t drop partition field b", *rest.flags)
    table = rest.catalog().load_table(NAME)
    assert (columns(table)[2:], len(table.schemas()), layout(table)) == (["3: c: optional int"], 2, ([], []))


def test_a_new_table_keeps_out_of_the_folder_of_a_renamed_one(sql, sinter, catalog):
    sql.run("create table db.t as select 1 as id; alter table db.t rename to old; create table db.t (id int)")
    assert catalog.load_table("db.old").location() != catalog.load_table(NAME).location()
    assert "exists already" in sql.fails("alter table db.t rename to db.OLD")
    sinter("orphans", NAME)


def test_what_names_a_column_follows_it(sql, catalog, tmp_path):
    pq.write_table(pa.table({"id": [1], "a": ["of a"], "b": ["of b"]}), tmp_path / "plain.parquet")
    properties = {
        "write.metadata.metrics.column.a": "full",
        "write.parquet.bloom-filter-enabled.column.b": "true",
        "write.orc.bloom.filter.columns": "a,b,id",
    }
    table = catalog.create_table(NAME, pq.read_schema(tmp_path / "plain.parquet"), properties=properties)
    adopt_files(table, [tmp_path / "plain.parquet"])
    with edited_metadata(table) as metadata:
        metadata["schemas"][0]["fields"][1]["future"] = {"kept": True}
    rows = sql(
        """alter table db.t rename column a to c; alter table db.t drop column b;
           alter table db.t add columns a string, b string, d array<int>; from db.t"""
    )
    assert rows == read(table).to_pylist() == [{"id": 1, "c": "of a", "a": None, "b": None, "d": None}]
    mapping = json.loads(table.properties.pop("schema.name-mapping.default"))
    assert [(entry["field-id"], entry["names"]) for entry in mapping] == [
        (1, ["id"]),
        (2, ["a", "c"]),
        (3, ["b"]),
        (6, ["d"]),
    ]
    assert table.properties == {
        "write.metadata.metrics.column.c": "full",
        "write.orc.bloom.filter.columns": "c,id",
    }
    stored = json.loads(local_path(table.metadata_location).read_text())
    assert stored["schemas"][-1]["fields"][1]["future"] == {"kept": True}


def test_changes_that_would_hurt_are_refused(sql, sinter, catalog):
    schema = "id long not null, ts timestamp, k string, was int, sorted int, picked int, n long, "
    schema += "m map<struct<a: int>, int>, s struct<only: int>"
    design = ["--time", "ts", "--series-key", "k", "--sort-by", "sorted", "--partition-by", "was"]
    sinter("create", NAME, "--schema", schema, *design, "--policy", "compact.where=picked > 0")
    sql.run("alter table db.t drop partition field was; alter table db.t alter column k set not null")
    (sinter.folder / "row.csv").write_text("id,ts,k\n1,2025-01-01 00:00:00,a\n")
    sinter("append", NAME, "row.csv")
    table = catalog.load_table(NAME)
    with edited_metadata(table) as metadata:
        metadata["schemas"][-1]["identifier-field-ids"] = [1]
    assert columns(table)[2] == "3: k: required string"
    with left_unchanged(table):
        check_refusals(
            sql,
            """
            alter table db.t drop column ^id -- identifier field
            alter table db.t alter column ^id drop not null -- identifier field
            alter table db.t drop column ^k -- contract
            alter table db.t drop column ^was -- earlier partition spec
            alter table db.t drop column ^sorted -- sorted by
            alter table db.t rename column ^picked to p -- sinter.compact.where
            alter table db.t drop column n, ^s.only -- only field
            alter table db.t drop column ^m.value -- part of a map
            alter table db.t add column ^m.key.b int -- key of the map
            alter table db.t add column ^r int not null -- NOT NULL
            alter table db.t alter column ^n set not null -- NOT NULL
            alter table db.t alter column ^n type int -- cannot go from BIGINT to INT
            alter table db.t rename column ^n to ID -- already
            alter table db.t add column ^ts_day int -- partition field
            alter table db.t add column ^`s.only` int -- full name
            alter table db.t add column ^v variant -- format-version
            alter table db.t add column d int ^default 1 -- default
            alter table db.t drop column ^sortd -- Did you mean 'sorted'
            alter table db.t drop partition field ts_day -- --time-partition
            alter table db.t drop partition field ^n -- not partitioned by this
            alter table db.t ^drop partition (k = 'a') -- Use DELETE
            alter table db.t set tblproperties (^'sinter.contract.dedup' = 'true') -- sinter upgrade
            alter table db.t set tblproperties (^'uuid' = 'x') -- no property
            alter table db.t set tblproperties (^'gc.enabled' = 'maybe') -- gc.enabled
            alter table db.t set tblproperties (^'write.metadata.metrics.column.z' = 'full') -- 'z'
            alter table db.t set tblproperties ('write.metadata.metrics.default' = 'most') -- most
            alter table db.t set properties format_version = 1 -- no way back
            create or replace table db.t (a int) -- time series
            """,
        )


def test_tags_and_branches(sql, catalog):
    table = make_table(catalog, simple_batches(2, 5))
    first, second = (snapshot.snapshot_id for snapshot in table.snapshots())
    sql.run(
        f"""alter table db.t create tag `v-1` as of version {first} retain 7 days;
            alter table db.t create tag if not exists `v-1`;
            alter table db.t create branch b as of version {first}
              with snapshot retention 3 snapshots 2 hours;
            alter table db.t create or replace branch c as of version {first};
            alter table db.t replace branch c;
            alter table db.t create tag gone; alter table db.t drop tag gone;
            alter table db.t drop branch if exists gone"""
    )
    refs = [tuple(row.values()) for row in table.refresh().inspect.refs().to_pylist()]
    assert sorted(refs) == sorted(sql.tuples("from db.t$refs"))
    assert sorted(refs) == [
        ("b", "BRANCH", first, None, 3, 7200000),
        ("c", "BRANCH", second, None, None, None),
        ("main", "BRANCH", second, None, None, None),
        ("v-1", "TAG", first, 604800000, None, None),
    ]
    check_refusals(sql, "alter table db.t create tag ^b -- already\nalter table db.t drop tag b -- branch")


# ---- Metadata tables


def test_metadata_tables_agree_with_pyiceberg(sql, catalog):
    batches = simple_batches(3, 10)
    table = make_table(catalog, batches[:2], {"k": "v"}, [("region", IdentityTransform())])
    early = table.current_snapshot().snapshot_id
    with table.update_spec() as spec:
        spec.add_field("id", BucketTransform(2), "id_bucket")
    table.append(batches[2])
    victim = next(file for file in data_files(table) if file.spec_id == table.spec().spec_id)
    commit_row_delta(
        table,
        [write_position_deletes(table, {victim: [0]}), write_equality_deletes(table, pa.table({"id": [3]}))],
    )
    names = ["snapshots", "history", "manifests", "files", "metadata_log_entries"]
    queries = {name: f'db."t${name}"' for name in names} | {
        "partitions": "db.t.partitions",
        "early": f'db."t$files" for version as of {early}',
        "trino": "db.t$partitions",
    }
    lists = ", ".join(f"(select list(r) from (from {query}) r) as {name}" for name, query in queries.items())
    (ours,) = sql.arrow(f"select {lists}").to_pylist()
    inspect = table.refresh().inspect

    def check(name, theirs, keys):
        def cut(rows):
            return sorted(([row[key] for key in keys.split()] for row in rows), key=str)

        assert cut(ours[name]) == cut(theirs.to_pylist()), name

    check("snapshots", inspect.snapshots(), "snapshot_id parent_id operation manifest_list")
    check("history", inspect.history(), "snapshot_id parent_id is_current_ancestor")
    check("metadata_log_entries", inspect.metadata_log_entries(), "file latest_snapshot_id latest_schema_id")
    check("manifests", inspect.manifests(), "path content length added_snapshot_id partition_summaries")
    check("early", inspect.files(early), "file_path")
    keys = "file_path content file_format spec_id partition record_count file_size_in_bytes equality_ids"
    check("files", inspect.files(), keys)
    keys = "partition record_count file_count total_data_file_size_in_bytes position_delete_record_count"
    counted = [row for row in ours["partitions"] if row["file_count"]]
    assert len(counted) == len(ours["partitions"]) - 1  # the equality deletes are of no partition
    theirs = [row for row in inspect.partitions().to_pylist() if row["file_count"]]
    ours["partitions"] = counted
    check("partitions", pa.Table.from_pylist(theirs), keys + " last_updated_snapshot_id")

    for row, snapshot in zip(ours["snapshots"], table.snapshots(), strict=True):
        assert round(row["committed_at"].timestamp() * 1000) == snapshot.timestamp_ms
        assert dict(row["summary"]) == snapshot.summary.additional_properties
    described = {row["file_path"]: row for row in inspect.data_files().to_pylist()}
    for row in (row for row in ours["files"] if row["content"] == 0):
        metrics = described[row["file_path"]]["readable_metrics"]
        assert json.loads(row["readable_metrics"]) == metrics
        assert dict(row["value_counts"]) == dict(described[row["file_path"]]["value_counts"])
        assert dict(row["upper_bounds"])[1] == str(metrics["id"]["upper_bound"])
    east = next(row for row in ours["trino"] if row["partition"] == {"region": "east", "id_bucket": None})
    assert list(east) == ["partition", "record_count", "file_count", "total_size", "data"]
    assert (east["record_count"], east["file_count"], list(east["data"])) == (10, 2, ["id", "note"])
    assert east["data"]["id"] == {"min": 0, "max": 18, "null_count": 0, "nan_count": None}

    # Only the columns that a query uses are made, and each is the same alone.
    kinds = ["files", "trino"]
    alone = {
        f"{kind} {key}": f'select list("{key}") from {queries[kind]}'
        for kind in kinds
        for key in ours[kind][0]
    }
    (found,) = sql.arrow("select " + ", ".join(f'({q}) as "{name}"' for name, q in alone.items())).to_pylist()
    assert found == {
        f"{kind} {key}": [row[key] for row in ours[kind]] for kind in kinds for key in ours[kind][0]
    }


def test_metadata_tables_of_empty_and_external_tables(sql, catalog):
    table = make_table(catalog, simple_batches(2, 5), {"k": "v"})
    rows = sql.each(
        "create table e (a int)",
        "select file_path from e$files union select path from e$manifests union select '' from e.partitions",
        f"create external table x stored as iceberg location '{table.location()}'",
        "select record_count, file_count, data.id.max from x$partitions",
        "select count(*) from x$all_manifests join db.t.snapshots on snapshot_id = reference_snapshot_id",
        'from "X$Properties"',
    )
    assert [rows[1], *rows[3:]] == [[], [(10, 2, 9)], [(3,)], [("k", "v")]]
    assert "Did you mean 'files'" in sql.fails("from db.t$fils")
    assert "no metadata table 'position_deletes'" in sql.fails("from db.t.position_deletes")
    assert sql.tuples("create table db.t.entries as select 1; from db.t.entries") == [(1,)]
    assert ids(table) == list(range(10))
