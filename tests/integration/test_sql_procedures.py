"""Spark's CALL and Trino's ALTER TABLE ... EXECUTE, judged by PyIceberg and by the files that are left."""

import datetime as dt
import time

import pyarrow as pa
import pytest
from pyiceberg.transforms import IdentityTransform

from bench.deletes import commit_row_delta, write_equality_deletes, write_position_deletes
from support.data import simple_batches, simple_rows
from support.sql import check_refusals
from support.tables import compact, data_files, data_paths, ids, left_unchanged, local_path, make_table, read
from support.upkeep import DAY_MS, plant, referenced, set_ages, snapshot_ids, stored_in


@pytest.fixture
def table(catalog):
    return make_table(catalog, simple_batches(3, 10), partition_by=[("region", IdentityTransform())])


def time_text(time_ms: int, hours_east: int = 0) -> str:
    time = dt.datetime(1970, 1, 1) + dt.timedelta(milliseconds=time_ms, hours=hours_east)
    return time.isoformat(" ", "milliseconds")


def test_sparks_rewrites(sql, table):
    size = sum(file.file_size_in_bytes for file in data_files(table, row_filter="region = 'east'"))
    done = sql.run(
        """CALL prod.system.rewrite_data_files(table => 'prod.db.t', where => 'region = "east"',
             strategy => 'sort', sort_order => 'id DESC NULLS LAST',
             options => map('min-input-files', '2', 'partial-progress.enabled', 'true',
                            'max-file-group-input-files', '9'))""",
        "--format",
        "csv",
    )
    assert done.stdout.split() == [
        "rewritten_data_files_count,added_data_files_count,rewritten_bytes_count,failed_data_files_count,"
        "removed_delete_files_count",
        f"3,1,{size},0,0",
    ]
    assert "partial-progress.enabled only tunes" in done.stderr
    assert read(table, row_filter="region = 'east'")["id"].to_pylist() == list(range(28, -1, -2))
    assert len(data_files(table)) == 4

    few, manifests, curved = sql.each(
        "call system.rewrite_data_files('db.t', null, null, map('min-input-files', '4'))",
        "use db; call rewrite_manifests('t')",
        "call system.rewrite_data_files('db.t', 'sort', 'zorder(id, note)', map('rewrite-all', 'true'))",
    )
    assert (few, manifests[0][1], curved[0][:2]) == ([(0, 0, 0, 0, 0)], 1, (4, 2))
    assert ids(table) == list(range(30))
    assert table.current_snapshot().summary["sinter.sort-order"] == "zorder(id, note)"


def test_optimize_takes_only_what_it_is_given(sql, catalog):
    table = make_table(catalog, [simple_rows(0, 2000), *(simple_rows(2000 + i, 1) for i in range(4))])
    large = max(data_files(table), key=lambda file: file.record_count)
    sql.run("alter table db.t execute optimize where id between 1000 * 2 and 2000 + 1 and id != -1")
    assert sorted(file.record_count for file in data_files(table)) == [1, 1, 2, 2000]
    sql.run(
        f"""ALTER TABLE db.t EXECUTE OPTIMIZE(file_size_threshold => '{large.file_size_in_bytes}B');
            alter table db.t execute optimize_manifests"""
    )
    assert sorted(file.record_count for file in data_files(table)) == [4, 2000]
    assert len(table.current_snapshot().manifests(table.io)) == 1
    options = "'min-file-size-bytes', '1', 'max-file-size-bytes', '9000'"
    sql.run(f"call system.rewrite_data_files(table => 'db.t', options => map({options}))")
    assert large.file_path not in [file.file_path for file in data_files(table)]
    assert (ids(table), len(data_files(table))) == (list(range(2004)), 2)


def test_optimize_picks_days_as_trino_does(sql):
    sql.run(
        """create table t (ts timestamptz) partitioned by (day(ts));
           insert into t select timestamptz '2025-01-01 00:00:00' + to_days(i) from range(9) r(i);
           insert into t select timestamptz '2025-01-01 23:59:59' + to_days(i) from range(9) r(i)"""
    )
    conditions = {
        "cast(ts as date) < date '2025-01-02'": [1],
        "date(ts) <= '2025-01-02'": [1, 2],
        "CAST(ts AS DATE) > DATE '2025-01-07' + 1": [1, 2, 9],
        "date(ts) >= date '2025-01-08' and ts < current_date": [1, 2, 8, 9],
        "date(ts) = date '2025-01-06' or date(ts) between '2025-01-03' and '2025-01-04'": [
            1,
            2,
            3,
            4,
            6,
            8,
            9,
        ],
    }
    merged = "select day(partition.ts_day) from t$partitions where file_count = 1 order by 1"
    results = sql.each(*(f"alter table t execute optimize where {where}; {merged}" for where in conditions))
    assert [[day for (day,) in rows] for rows in results] == list(conditions.values())


def test_position_deletes_are_merged_and_data_files_stay(sql, catalog):
    table = make_table(catalog, simple_batches(2, 10))
    victim, paths = data_files(table)[0], data_paths(table)
    deletes = [write_position_deletes(table, {victim: [row]}) for row in range(4)]
    commit_row_delta(table, deletes)
    kept = ids(table)
    too_few, merged = sql.each(
        "call system.rewrite_position_delete_files('db.t')",
        "call system.rewrite_position_delete_files(table => 'db.t', options => map('rewrite-all', 'true'))",
    )
    (new,) = table.refresh().inspect.delete_files().to_pylist()
    assert too_few == [(0, 0, 0, 0)]
    assert merged == [(4, 1, sum(file.file_size_in_bytes for file in deletes), new["file_size_in_bytes"])]
    assert (ids(table), len(kept), sorted(data_paths(table))) == (kept, 16, sorted(paths))


def test_expiry_stops_exactly_where_it_is_told(sql, catalog):
    table = make_table(catalog, simple_batches(6, 2))
    set_ages(table, [days * DAY_MS for days in (20, 10, 6, 4, 3, 2)])
    every, times = snapshot_ids(table), [snapshot.timestamp_ms for snapshot in table.snapshots()]
    call = "call system.expire_snapshots('db.t', "
    (row,) = sql(f"{call} TIMESTAMP '{time_text(times[1])}')")
    assert (snapshot_ids(table), row["deleted_manifest_lists_count"]) == (every[1:], 1)
    sql.run("alter table db.t execute expire_snapshots")  # Trino keeps 7 days, and our own default is 5
    assert snapshot_ids(table) == every[2:]
    sql.run(f"set timezone = 'Etc/GMT-9'; {call} timestamp '{time_text(times[3], 9)}')")
    assert snapshot_ids(table) == every[3:]
    sql.run(f"{call} older_than => current_timestamp - interval 1 day, retain_last => 2)")
    assert snapshot_ids(table) == every[4:]
    sql.run("alter table db.t execute expire_snapshots(retention_threshold => '1.5d')")
    assert (snapshot_ids(table), ids(table), stored_in(table)) == (
        every[5:],
        list(range(12)),
        referenced(table),
    )


def test_expiry_counts_each_kind_of_delete_file(sql, sinter, catalog):
    table = make_table(catalog, simple_batches(2, 10))
    deletes = [write_position_deletes(table, {data_files(table)[0]: [row]}) for row in range(2)]
    commit_row_delta(table, [*deletes, write_equality_deletes(table, pa.table({"id": [7]}))])
    sinter("compact", "db.t")
    set_ages(table.refresh(), 9 * DAY_MS)
    assert sql.tuples("call system.expire_snapshots('db.t')")[0][:3] == (2, 2, 1)


def test_the_flags_of_compact_that_procedures_use(sinter, catalog):
    table = make_table(catalog, [simple_rows(0, 2000), simple_rows(2000, 1000), *simple_batches(2, 5)])
    sizes = {file.record_count: file.file_size_in_bytes for file in data_files(table)}

    def counts():
        return sorted(file.record_count for file in data_files(table))

    report = compact(sinter, table, "--all-files", "--smaller-than", str(sizes[1000]))
    assert (counts(), report["files_skipped"]) == ([10, 1000, 2000], 2)
    report = compact(
        sinter, table, "--smaller-than=1", "--larger-than", str(sizes[1000]), "--target-size=4KB"
    )
    assert (report["bytes_in"], 2000 in counts()) == (sizes[2000], False)

    victim, paths = next(file for file in data_files(table) if file.record_count == 1000), data_paths(table)
    commit_row_delta(table, [write_position_deletes(table, {victim: range(at, 1000, 4)}) for at in (0, 1)])
    kept = ids(table)
    with left_unchanged(table):
        assert "cannot go with" in sinter("compact", "db.t", "--only-deletes", "--all-files", status=2).stderr
    report = sinter.json("compact", "db.t", "--only-deletes", "--min-delete-files=2")
    assert (report["delete_files_in"], report["delete_files_out"]) == (2, 1)
    assert (ids(table), sorted(data_paths(table))) == (kept, sorted(paths))
    sinter("compact", "db.t", "--smaller-than=1")  # which spares no file that has deletes
    assert (ids(table), 500 in counts(), 1000 in counts()) == (kept, True, False)


def test_a_time_in_place_of_an_age_is_exact_and_keeps_to_the_floors(sinter, table):
    set_ages(table, [3 * DAY_MS, 2 * DAY_MS, DAY_MS])
    every, second_ms = snapshot_ids(table), table.snapshots()[1].timestamp_ms
    older, newer = (plant(local_path(table.location()) / f"data/{n}.parquet", days=n) for n in (2.1, 1.9))
    with left_unchanged(table):
        for command in (["expire", "db.t"], ["orphans", "db.t", "--grace=0s"]):
            for flags, cause in [
                ([time_text(time.time() * 1000 - 60_000)], "floor"),
                (["2999-01-01"], "floor"),
                ([time_text(second_ms), "--older-than=2d"], "not both"),
                (["3d"], "--before"),
            ]:
                assert cause in sinter(*command, "--before", *flags, status=2).stderr
    sinter("expire", "db.t", "--before", time_text(second_ms, 9) + "+09:00")
    sinter("orphans", "--all", "--grace=0s", "--before", time_text(second_ms))
    assert (snapshot_ids(table), older.exists(), newer.exists()) == (every[1:], False, True)


def test_orphans_go_at_once_unless_the_policy_has_a_grace(sql, table):
    folder = local_path(table.location()) / "data"
    orphans = {days: plant(folder / f"{days}.parquet", days=days) for days in (0.5, 2, 4, 8)}

    def left():
        return [days for days, path in orphans.items() if path.exists()]

    found = sql.tuples("call system.remove_orphan_files(table => 'db.t', dry_run => true)")
    assert (sorted(local_path(path) for (path,) in found), left()) == (
        [orphans[4], orphans[8]],
        [0.5, 2, 4, 8],
    )
    metrics = dict(sql.tuples("alter table db.t execute remove_orphan_files"))
    assert (metrics["deleted_files_count"], left()) == (1, [0.5, 2, 4])
    sql.run(f"call system.remove_orphan_files(table => 'db.t', location => '{table.location()}/')")
    assert left() == [0.5, 2]
    cutoff = time_text(time.time() * 1000 - 1.1 * DAY_MS)
    yesterday = f"call system.remove_orphan_files('db.t', timestamp '{cutoff}')"
    waiting = sql.run(f"alter table db.t set tblproperties ('sinter.orphans.grace' = '1d'); {yesterday}")
    assert ("1 orphan marked" in waiting.stderr, left()) == (True, [0.5, 2])
    sql.run(f"alter table db.t unset tblproperties ('sinter.orphans.grace'); {yesterday}")
    assert (left(), ids(table)) == ([0.5], list(range(30)))


def test_the_current_snapshot_moves(sql, table):
    set_ages(table, [3 * DAY_MS, 2 * DAY_MS, DAY_MS])
    a, b, c = snapshot_ids(table)
    table.manage_snapshots().create_branch(c, "ahead").commit()
    time_of_b = time_text(table.snapshots()[1].timestamp_ms)
    count = "select count(*) from db.t"
    results = sql.each(
        f"call system.rollback_to_snapshot('db.t', {b}L)",
        "call system.ancestors_of('db.t')",
        "call system.set_current_snapshot(table => 'db.t', ref => 'ahead')",
        f"call system.rollback_to_timestamp('db.t', TIMESTAMP '{time_of_b}')",
        f"alter table db.t execute rollback_to_snapshot({b}); {count}",
        f"call iceberg.system.rollback_to_snapshot('db', 't', {a}); {count}",
        "call system.fast_forward('db.t', 'main', 'ahead')",
        "call system.set_current_snapshot('db.t', (select first(snapshot_id) from db.t$snapshots))",
    )
    assert [row[0] for row in results.pop(1)] == [b, a]
    assert results == [[(c, b)], [(b, c)], [(c, a)], [(20,)], [(10,)], [("main", a, c)], [(c, a)]]
    assert ids(table) == list(range(10))
    check_refusals(sql, f"call system.rollback_to_snapshot('db.t', ^{c}) -- no ancestor")


def test_tables_are_registered_and_unregistered(sql, catalog, table):
    head, name = table.current_snapshot().snapshot_id, table.metadata_location.rsplit("/", 1)[1]
    results = sql.each(
        "call system.unregister_table(schema_name => 'db', table_name => 't')",
        f"call system.register_table(table => 'db.a', metadata_file => '{table.metadata_location}')",
        f"drop table db.a; call system.register_table('db', 'b', '{table.location()}')",
        f"drop table db.b; call system.register_table('db', 'c', '{table.location()}', '{name}')",
    )
    assert results == [[], [(head, 30, 6)], [], []]
    assert (catalog.list_tables("db"), ids(catalog.load_table("db.c"))) == ([("db", "c")], list(range(30)))


def test_an_external_table_is_maintained_where_it_lies(sql, sinter, tmp_path):
    (tmp_path / "rows.csv").write_text("id\n1\n")
    for _ in range(2):
        sinter("append", "./folder", "rows.csv", "--create")
    sql.run("create external table x stored as iceberg location 'folder'; alter table x execute optimize")
    assert (len(sinter.json("files", "./folder")), sinter.scanned_ids("./folder")) == (1, [1, 1])


def test_a_dry_run_and_a_refusal_change_nothing(sql, table):
    set_ages(table, 30 * DAY_MS)
    plant(local_path(table.location()) / "data" / "orphan.parquet", days=30)
    with left_unchanged(table):
        reports = sql.report(
            f"""alter table db.t execute optimize; alter table db.t execute expire_snapshots;
                alter table db.t execute optimize_manifests;
                alter table db.t execute rollback_to_snapshot({snapshot_ids(table)[0]});
                call system.unregister_table('db', 't');
                call system.remove_orphan_files(table => 'db.t', dry_run => false)""",
            "--dry-run",
        )
        assert [("would" in r["note"], r["table"], r["snapshot_id"]) for r in reports] == [
            (True, None, None)
        ] * 6
        check_refusals(
            sql,
            """
            call system.^rewrite_datafiles('db.t') -- Did you mean 'rewrite_data_files'
            call system.^migrate('db.t') -- not supported
            call system.^optimize('db.t') -- EXECUTE
            alter table db.t execute ^vacuum -- There are optimize
            call system.^expire_snapshots() -- needs the argument table
            call system.expire_snapshots(^'db.tt') -- Did you mean
            call system.expire_snapshots('db.t', ^retain_lst => 1) -- Did you mean 'retain_last'
            call system.expire_snapshots('db.t', retain_last => ^'few') -- retain_last
            call system.expire_snapshots('db.t', retain_last => 1, ^2) -- need names
            call system.expire_snapshots('db.t', ^table => 'db.t') -- given twice
            call system.expire_snapshots('db.t', ^snapshot_ids => array(1)) -- snapshot_ids is not supported
            call system.expire_snapshots('db.t', ^7) -- older_than
            call system.expire_snapshots('db.t', timestamp '2999-01-01 00:00:00') -- under the floor
            alter table db.t execute remove_orphan_files(retention_threshold => '1h') -- under the floor
            call system.remove_orphan_files('db.t', location => ^'/elsewhere') -- the table's own
            call system.remove_orphan_files('db.t', prefix_mismatch_mode => ^'DELETE') -- only be ERROR
            call system.rewrite_data_files('db.t', options => map(^'max-files-to-rewrite', '1')) -- touches
            call system.rewrite_data_files('db.t', options => ^map('rewrite-all')) -- as many values
            alter table db.t execute optimize(file_size_threshold => ^'big') -- file_size_threshold
            call system.rewrite_data_files('db.t', sort_order => ^'regon') -- Did you mean 'region'
            alter table db.t execute optimize where ^regon = 'east' -- Did you mean 'region'
            call system.rollback_to_timestamp('db.t', ^'2001-01-01') -- no snapshot from before
            """,
        )
    assert sql.tuples("call range(2)") == [(0,), (1,)]
