"""The suite of tests/unit/test_catalogs.c on every server, and what holds for both REST and Glue."""

# ruff: noqa: F811

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle

import pyarrow.parquet as pq
import pytest
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.table.statistics import StatisticsFile
from pyiceberg.types import LongType

from servers.faulty import FAULTS, Reply
from servers.glue import glue  # noqa: F401
from servers.mariadb import mariadb  # noqa: F401
from servers.postgres import postgres  # noqa: F401
from servers.rest import rest  # noqa: F401
from support.compare import assert_same_row_set
from support.data import NESTED, random_rows, simple_batches, simple_rows
from support.runner import SANITIZED_BINARY, Sinter
from support.stores import NO_FLOORS, reachable
from support.tables import (
    NAME,
    compact,
    data_files,
    files_under,
    ids,
    left_unchanged,
    local_path,
    make_table,
    read,
)

COMPACT = ["compact", NAME, "--all-files"]
EXPIRE = ["expire", NAME, "--older-than", "0s", "--keep", "1"]
ORPHANS = ["orphans", NAME, "--older-than", "0s", "--grace", "0s"]
IMPATIENT = ["-p", "rest.client.max-retries=1", "-p", "glue.max-retries=1"]


@pytest.fixture(params=["rest", "glue"])
def service(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def catalog(service):
    opened = service.catalog()
    opened.create_namespace("db")
    return opened


@pytest.fixture
def table(catalog):
    return make_table(catalog, simple_batches(3, 10))


def parquet_count(table) -> int:
    return len(list(local_path(table.location()).rglob("*.parquet")))


def conform(folder, kind: str, url: str, properties: dict[str, str]) -> None:
    suite = Sinter(SANITIZED_BINARY.with_name("test_catalogs"), folder)
    output = suite(kind, url, *[word for pair in properties.items() for word in pair]).stdout
    assert f"/catalogs/{kind}/concurrent" in output


@pytest.mark.parametrize("name", ["postgres", "mariadb"])
def test_databases_conform(request, name, tmp_path, warehouse):
    conform(tmp_path, "sql", request.getfixturevalue(name).new_database().url, {"warehouse": str(warehouse)})


def test_rest_conforms(rest, tmp_path):
    """With no gateway between."""
    conform(tmp_path, "rest", rest.direct_url, {})


def test_glue_conforms(glue, tmp_path):
    conform(tmp_path, "glue", "glue:", glue.properties)


def test_a_table_is_compacted_restored_and_registered(sinter, service, catalog, table):
    report = compact(sinter, table, "--all-files", *service.flags)
    sinter("undo", NAME, report["snapshot_id"], *service.flags)
    assert (ids(table), len(data_files(table))) == (list(range(30)), 3)

    register = ["register", "other.copy", table.metadata_location, *service.flags]
    sinter(*register)
    assert "exists already" in sinter(*register, status=1).stderr
    assert ids(catalog.load_table("other.copy")) == list(range(30))
    assert [row["name"] for row in sinter.json("tables", *service.flags)] == ["t", "copy"]
    assert "Did you mean 'db.t'?" in sinter("describe", "DB.T", *service.flags, status=1).stderr


def test_the_demo(sinter, service):
    report = sinter.json("demo", *service.flags)
    events = service.catalog().load_table("demo.events")
    assert (events.properties["sinter.mode"], events.format_version) == ("managed", 2)
    assert [str(field.transform) for field in events.spec().fields] == ["day"]
    assert len(events.scan(selected_fields=("tags",)).to_arrow()) == report["compaction"]["rows"]


def test_a_busy_appender_loses_nothing(sinter, service, catalog, table):
    own, appended = catalog.load_table(NAME), list(range(30))
    with ThreadPoolExecutor(1) as pool:
        compactions = pool.submit(lambda: [sinter.json(*COMPACT, *service.flags) for _ in range(3)])
        while not compactions.done():
            with suppress(CommitFailedException):
                own.refresh().append(simple_rows(len(appended), 10))
                appended += range(len(appended), len(appended) + 10)
    assert all(report["files_out"] for report in compactions.result())
    assert ids(table) == appended


def test_a_commit_that_lands_just_before_ours_is_kept(sinter, service, table):
    service.at_commits(lambda _: table.append(simple_rows(30, 10)))
    sinter(*COMPACT, *service.flags)
    assert ids(table) == list(range(40))
    assert sorted(file.record_count for file in data_files(table)) == [10, 30]


@pytest.mark.parametrize("fault", ["busy", "error-as-200", "reset", "late-500", "late-error-as-200"])
def test_a_commit_without_a_clear_answer_is_settled(sinter, service, table, fault):
    service.at_commits(lambda _: fault)
    compact(sinter, table, "--all-files", *service.flags)
    assert len(service.commits()) == (2 if fault in ("busy", "error-as-200") else 1)
    assert (len(table.snapshots()), parquet_count(table)) == (4, 4)


@pytest.mark.parametrize("lands", [False, True])
def test_a_commit_that_cannot_be_settled_keeps_its_files(sinter, service, table, lands):
    service.at_commits(lambda _: "reset" if lands else "busy", then=lambda _: "busy")
    assert "may have been committed" in sinter(*COMPACT, *service.flags, *IMPATIENT, status=4).stderr
    assert (ids(table), len(data_files(table)), parquet_count(table)) == (
        list(range(30)),
        1 if lands else 3,
        4,
    )


def test_a_commit_that_arrives_after_we_gave_up_finds_its_files(sinter, service, table):
    held = []

    def hold(request):
        if service.is_commit(request):
            held.append(request)
            return service.conflict() if len(held) > 1 else Reply(504)

    service.rule = hold
    sinter(*COMPACT, *service.flags, status=4)
    assert service.ask(held[0]).status == 200
    assert (ids(table), len(data_files(table))) == (list(range(30)), 1)


@pytest.mark.parametrize("goes_down", [False, True])
def test_a_refusal_of_a_copy_that_a_gateway_sent_deletes_nothing(sinter, service, table, goes_down):
    def send_twice(request):
        assert service.ask(request).status == 200
        return service.conflict()

    service.at_commits(send_twice, then=lambda _: "busy" if goes_down else None)
    sinter(*COMPACT, *service.flags, *IMPATIENT, status=4 if goes_down else 0)
    assert (ids(table), len(data_files(table)), len(table.snapshots())) == (list(range(30)), 1, 4)


def test_a_copy_whose_snapshot_has_expired_by_its_refusal_keeps_its_files(sinter, service, catalog):
    short_log = {"write.metadata.previous-versions-max": "1"}
    table = make_table(catalog, simple_batches(3, 10), properties=short_log)

    def send_twice(request):
        assert service.ask(request).status == 200
        ours = table.refresh().current_snapshot().snapshot_id
        table.append(simple_rows(30, 10))
        table.maintenance.expire_snapshots().by_id(ours).commit()
        return service.conflict()

    service.at_commits(send_twice)
    assert "an earlier copy" in sinter(*COMPACT, *service.flags, status=4).stderr
    assert (ids(table), len(data_files(table))) == (list(range(40)), 2)


@pytest.mark.parametrize("lands_after", [1, 100])
def test_a_copy_that_a_gateway_still_holds_finds_its_files(sinter, service, table, lands_after):
    """The first copy holds a lock, so the second is refused although the table has not moved."""
    held = []

    def hold(request):
        if not service.is_commit(request):
            return None
        if len(held) == lands_after:
            assert service.ask(held[0]).status == 200
        held.append(request)
        return service.conflict()

    service.rule = hold
    sinter(*COMPACT, *service.flags, status=0 if lands_after == 1 else 4)
    if lands_after > 1:
        assert service.ask(held[0]).status == 200
    assert (ids(table), len(data_files(table)), len(table.snapshots())) == (list(range(30)), 1, 4)


def test_a_refusal_that_comes_before_the_rivals_commit_is_a_conflict(sinter, service, table):
    service.at_commits(lambda _: service.conflict(), lambda _: table.append(simple_rows(30, 10)))
    sinter(*COMPACT, *service.flags)
    assert (ids(table), len(data_files(table))) == (list(range(40)), 2)
    assert files_of(table) == reachable_files(table)


def test_a_forbidden_commit_leaves_nothing_behind(sinter, service, table):
    service.at_commits(lambda _: Reply(403, b'{"__type": "AccessDeniedException", "message": "No."}'))
    with left_unchanged(table):
        assert "permission" in sinter(*COMPACT, *service.flags, status=1).stderr
    assert len(service.commits()) == 1


def test_a_table_dropped_and_made_anew_meanwhile_is_left_alone(sinter, service, catalog, table):
    def replace_table(_):
        catalog.drop_table(NAME)
        make_table(catalog, [simple_rows(100, 5)])

    service.at_commits(replace_table)
    assert "dropped" in sinter(*COMPACT, *service.flags, status=3).stderr
    assert ids(catalog.load_table(NAME)) == list(range(100, 105))


# ---- Upkeep


@pytest.fixture
def run(sinter, service):
    return lambda *arguments, status=0: sinter.json(*arguments, *service.flags, env=NO_FLOORS, status=status)


def files_of(table) -> set[str]:
    """Without Sinter's own records."""
    files = files_under(local_path(table.location()))
    return {str(path) for path in files if "_sinter" not in path.parts}


def reachable_files(table) -> set[str]:
    return {f"/{key}" for key in reachable(table)}


def test_a_table_is_kept_up_as_a_user_would(run, service, catalog, warehouse):
    table = make_table(catalog, simple_batches(6, 10))
    with table.update_schema() as schema:
        schema.add_column("later", LongType())
    table.manage_snapshots().create_tag(table.snapshots()[1].snapshot_id, "kept").commit()
    orphan, statistics = (
        local_path(table.location()) / name for name in ["data/x.parquet", "metadata/x.stats"]
    )
    for path in orphan, statistics:
        path.write_bytes(b"12345")
    sizes = {"file_size_in_bytes": 5, "file_footer_size_in_bytes": 1, "blob_metadata": []}
    file = StatisticsFile(
        snapshot_id=table.snapshots()[0].snapshot_id, statistics_path=str(statistics), **sizes
    )
    table.update_statistics().set_statistics(file).commit()

    run("manifests", NAME)
    assert len(table.refresh().current_snapshot().manifests(table.io)) == 1
    run("undo", NAME, run("compact", NAME)["snapshot_id"])
    assert len(data_files(table)) == 6
    run("policy", "set", "db.*", "mode=managed", "compact.target-size=64MB", "expire.keep=2")
    run("policy", "unset", NAME, "expire.keep")
    assert {key for key in table.refresh().properties if key.startswith("sinter.")} == {
        "sinter.mode",
        "sinter.compact.target-size",
    }
    run("policy", "set", NAME, "compact.min-age=0s")
    run("maintain", "--all")
    assert len(data_files(table)) == 1
    run(*EXPIRE, "--clean-metadata")
    referred = {ref.snapshot_id for ref in table.refresh().refs().values()}
    assert {snapshot.snapshot_id for snapshot in table.snapshots()} == referred
    assert (table.metadata.statistics, statistics.exists()) == ([], False)
    assert orphan.exists()
    run(*ORPHANS)
    run("check", NAME, "--deep")

    assert ids(table) == list(range(60))
    assert len(table.scan(snapshot_id=table.refs()["kept"].snapshot_id).to_arrow()) == 20
    assert files_of(table) == reachable_files(table)
    assert len({row["catalog"] for row in run("runs")}) == 1


def test_upkeep_finishes_although_requests_fail(run, service, table):
    """One in four, with each fault but the stall, which would take a minute."""
    faults = [fault for fault in FAULTS if fault != "stall"]
    turns = cycle([turn for fault in faults for turn in (None, fault, None, None)])
    service.rule = lambda _: next(turns)
    for step in [["manifests", NAME], COMPACT, ["policy", "set", NAME, "mode=managed"], EXPIRE, ORPHANS]:
        run(*step)
    assert {request.fault for request in service.requests} == {*faults, None}
    assert (ids(table), len(table.snapshots()), table.properties["sinter.mode"]) == (
        list(range(30)),
        1,
        "managed",
    )
    assert files_of(table) == reachable_files(table)


@pytest.mark.parametrize("lands", [False, True])
def test_an_expiry_that_cannot_be_settled_deletes_nothing(run, service, table, lands):
    run(*COMPACT)
    before = files_of(table)
    service.at_commits(lambda _: "reset" if lands else "busy", then=lambda _: "busy")
    run(*EXPIRE, *IMPATIENT, status=4)
    assert before <= files_of(table)
    assert len(table.refresh().snapshots()) == (1 if lands else 4)
    service.rule = lambda _: None
    run(*EXPIRE)
    assert (ids(table), parquet_count(table)) == (list(range(30)), 1)


def test_a_rollback_just_before_an_expiry_keeps_its_snapshot(run, service, table):
    run(*COMPACT)
    first = table.refresh().snapshots()[0].snapshot_id
    service.at_commits(lambda _: table.manage_snapshots().rollback_to_snapshot(first).commit())
    run(*EXPIRE)
    assert ids(table) == list(range(10))


def test_a_tag_made_just_before_an_expiry_keeps_its_files(sinter, run, service, table):
    """Glue refuses the commit. No requirement of the REST protocol can, and the server drops the tag."""
    run(*COMPACT)
    first = table.refresh().snapshots()[0].snapshot_id
    service.at_commits(lambda _: table.manage_snapshots().create_tag(first, "late").commit())
    is_rest = service.properties["type"] == "rest"
    result = sinter(*EXPIRE, *service.flags, env=NO_FLOORS, status=1 if is_rest else 0)
    assert ("the ref 'late' was created during the commit" in result.stderr) == is_rest
    assert (table.metadata_location in result.stderr) == is_rest
    run(*EXPIRE)
    assert len(table.scan(snapshot_id=first).to_arrow()) == 10
    assert ("late" in table.refresh().refs()) != is_rest


def test_a_table_under_two_names_loses_no_file(sinter, run, service, catalog, table):
    run("register", "other.twin", table.metadata_location)
    run(*COMPACT)
    run(*EXPIRE)
    (local_path(table.location()) / "data/x.parquet").touch()
    assert "other.twin" in sinter(*ORPHANS, *service.flags, env=NO_FLOORS, status=1).stderr
    assert (ids(catalog.load_table("other.twin")), len(table.refresh().snapshots())) == (list(range(30)), 1)


def test_an_append_creates_and_evolves_a_table(run, sinter, catalog):
    rows = random_rows(NESTED, 0, 20)
    pq.write_table(rows[:10].drop_columns(["point", "tags"]), sinter.folder / "a.parquet")
    pq.write_table(rows[10:], sinter.folder / "b.parquet")
    run("append", NAME, "a.parquet", "--create", "--partition-by", "flag", "--sort-by", "text")
    assert run("append", NAME, "b.parquet", "--evolve")["columns_added"] == ["point", "tags"]
    table = catalog.load_table(NAME)
    assert ids(table) == list(range(20))
    assert_same_row_set(read(table, row_filter="id >= 10").select(NESTED.names), rows[10:])
    assert {file.sort_order_id for file in data_files(table)} == {table.sort_order().order_id}
