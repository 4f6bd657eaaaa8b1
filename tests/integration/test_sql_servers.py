"""SQL catalogs on real PostgreSQL and MariaDB servers, shared with PyIceberg."""

# ruff: noqa: F811

import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from urllib.parse import quote

import pytest
from pyiceberg.exceptions import CommitFailedException

from servers.long_records import long_records
from servers.mariadb import mariadb  # noqa: F401
from servers.postgres import postgres  # noqa: F401
from servers.process import HOST
from servers.severing import dead_port, severing  # noqa: F401
from support.data import simple_batches, simple_rows
from support.runner import finish
from support.tables import NAME, compact, data_files, data_paths, ids, left_unchanged, local_path, make_table

only_postgres = pytest.mark.parametrize("server", ["postgres"], indirect=True)
only_mariadb = pytest.mark.parametrize("server", ["mariadb"], indirect=True)

WAITING_FOR_LOCK = {
    "postgresql": "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' "
    "AND datname = current_database()",
    "mysql": "SELECT 1 FROM information_schema.processlist WHERE db = database() "
    "AND (info LIKE 'UPDATE%' OR state LIKE '%metadata lock')",
}
WITHOUT_TLS = {"postgresql": "?sslmode=disable", "mysql": "?ssl_disabled=true"}


@pytest.fixture(params=["postgres", "mariadb"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def database(server):
    return server.new_database()


@pytest.fixture
def catalog(database, warehouse):
    with database.catalog(warehouse) as opened:
        opened.create_namespace("db")
        yield opened


@pytest.fixture
def table(catalog):
    return make_table(catalog, simple_batches(3, 10))


@pytest.fixture
def compaction(database):
    return ["compact", NAME, "--all-files", "--catalog", database.url]


def await_lock(process, database):
    while not database.execute(WAITING_FOR_LOCK[database.scheme]):
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)


@contextmanager
def held_at_its_swap(sinter, database, *arguments):
    """Gives Sinter's process once it waits for the table's row, and the connection that has locked that."""
    with database.connect() as holder:
        holder.exec_driver_sql("SELECT * FROM iceberg_tables FOR UPDATE")
        process = sinter.start(*arguments)
        await_lock(process, database)
        yield process, holder


@pytest.mark.parametrize("has_type_column", [True, False])
def test_both_layouts_are_read_and_written(sinter, database, table, warehouse, has_type_column):
    database.execute(
        "INSERT INTO iceberg_tables VALUES ('default', 'db', 'view', 'nowhere', NULL, 'VIEW')"
        if has_type_column
        else "ALTER TABLE iceberg_tables DROP COLUMN iceberg_type"
    )
    with database.catalog(warehouse) as catalog:
        table, previous = catalog.load_table(NAME), table.metadata_location
        compact(sinter, table, "--all-files", "--catalog", database.url)
        assert (previous,) in database.execute("SELECT previous_metadata_location FROM iceberg_tables")

        awkward = "o'; DROP TABLE x; -- ?1 $1 %s \\ é😀"
        register = ["register", f"a.b.`{awkward}`", table.metadata_location, "--catalog", database.url]
        sinter(*register)
        assert "exists already" in sinter(*register, status=1).stderr
        assert len(catalog.load_table(("a", "b", awkward)).scan().to_arrow()) == 30
        assert catalog.load_namespace_properties("a.b") == {"exists": "true"}
    assert [row["name"] for row in sinter.json("tables", "--catalog", database.url)] == [awkward, "t"]


def test_the_demo_makes_the_catalog_but_needs_a_warehouse(sinter, database, warehouse):
    assert "-p warehouse=" in sinter("demo", "--catalog", database.url, status=2).stderr
    assert "no iceberg_tables" in sinter("tables", "--catalog", database.url, status=1).stderr

    report = sinter.json("demo", "--catalog", database.url, "-p", f"warehouse={warehouse}")

    assert report["catalog"] == f"{database.scheme}://lake@{HOST}:{database.port}/{database.name}"
    with database.catalog(warehouse) as catalog:
        events = catalog.load_table("demo.events")
        assert events.properties["sinter.mode"] == "managed"
        assert events.scan().count() == report["compaction"]["rows"]


def test_urls_as_each_client_spells_them(sinter, server, database, table, tmp_path):
    place, password = f"{HOST}:{database.port}/{database.name}", database.password
    scheme, encoded = database.scheme, quote(password, safe="")
    is_postgres = scheme == "postgresql"
    alias = "postgres" if is_postgres else "mariadb"
    verified = "sslmode=verify-full&sslrootcert" if is_postgres else "ssl_ca"
    socket_option = (
        f"host={server.folder}&port={server.port}" if is_postgres else f"unix_socket={server.folder}/socket"
    )
    listed = partial(sinter, "tables", "--catalog")

    results = [
        listed(database.sqlalchemy_url),
        listed(database.url.replace(scheme, alias, 1)),
        listed(database.url.replace(HOST, "localhost")),
        listed(f"{database.url}?{verified}={server.certificate}"),
        listed(f"{scheme}://lake:{encoded}@/{database.name}?{socket_option}"),
        listed(f"jdbc:{scheme}://{place}?user=lake&password={encoded}&tcpKeepAlive=true"),
        listed(f"jdbc:{scheme}://{place}", "-p", "jdbc.user=lake", "-p", f"jdbc.password={password}"),
        listed(f"{scheme}://lake@{place}", env={"PGPASSWORD": password, "MYSQL_PWD": password}),
    ]
    assert "~/." in listed(f"{scheme}://lake@{place}", status=1).stderr
    (tmp_path / "home").mkdir(exist_ok=True)
    escaped = password.replace(":", "\\:")
    (tmp_path / "home/.my.cnf").write_text(f'[client]\npassword="{password}"\n')
    (tmp_path / "home/.pgpass").write_text(f"*:*:*:lake:{escaped}\n")
    (tmp_path / "home/.pgpass").chmod(0o600)
    results.append(listed(f"{scheme}://lake@{place}"))

    assert {(result.stdout.split()[-1], result.stderr) for result in results} == {(NAME, "")}


def test_each_wrong_part_is_named_and_the_password_never(sinter, server, database, dead_port):
    is_postgres = database.scheme == "postgresql"
    verified = "sslmode=verify-full&sslrootcert" if is_postgres else "ssl_ca"
    wrong = [
        (replace(database, password="hunter2").url, "authentication failed", "Access denied"),
        (replace(database, name="absent").url, "does not exist", "Unknown database"),
        (replace(database, port=dead_port).url, "Connection refused", "the host and the port"),
        (
            f"{database.url.replace(HOST, 'localhost')}?{verified}={server.certificate}",
            "does not match",
            "TLS",
        ),
        (f"{database.url}?sslmod=require", '"sslmod"', "Did you mean 'sslmode'?"),
    ]
    for url, *causes in wrong:
        result = sinter("tables", "--catalog", url, "--json", status=None)
        assert result.returncode in (1, 2)
        assert causes[0 if is_postgres else 1] in result.stderr
        assert "hunter2" not in result.stdout + result.stderr


@only_mariadb
def test_an_option_file_does_not_undo_the_tls_of_the_url(sinter, server, database, catalog, tmp_path):
    options = tmp_path / "my.cnf"
    query = f"?ssl_ca={server.certificate}&read_default_file={options}"
    misnamed = database.url.replace(HOST, "localhost")

    for line in ("ssl-verify-server-cert=0", "ssl-ca=/absent.pem"):
        options.write_text(f"[client]\n{line}\n")
        assert "TLS" in sinter("tables", "--catalog", misnamed + query, status=1).stderr
        sinter("tables", "--catalog", database.url + query)


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
def test_a_silent_server_is_given_up(sinter, scheme):
    with socket.create_server((HOST, 0)) as silent:
        url = f"{scheme}://lake@{HOST}:{silent.getsockname()[1]}/lake?connect_timeout="
        assert "no answer in 1 s" in sinter("tables", "--catalog", url + "1", status=1).stderr
        stopped = sinter("tables", "--catalog", url + "1000", "--timeout", "200ms", status=1)
        assert "waiting for an answer" in stopped.stderr


@only_postgres
@pytest.mark.parametrize(("usual", "ours"), [("off", "local"), ("remote_apply", "remote_apply")])
def test_a_commit_waits_for_the_disk(sinter, database, table, usual, ours):
    database.execute("ALTER TABLE iceberg_tables ADD seen text")
    database.execute(
        "CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS "
        "$$BEGIN NEW.seen = current_setting('synchronous_commit'); RETURN NEW; END$$"
    )
    database.execute("CREATE TRIGGER see BEFORE UPDATE ON iceberg_tables FOR EACH ROW EXECUTE FUNCTION see()")
    settings = {"PGOPTIONS": f"-c synchronous_commit={usual}"}
    sinter("compact", NAME, "--all-files", "--catalog", database.url, env=settings)
    assert database.execute("SELECT seen FROM iceberg_tables") == [(ours,)]


@only_postgres
def test_a_silent_host_gives_way_to_the_next(sinter, database, catalog, dead_port):
    with socket.create_server((HOST, 0)) as silent:
        hosts = f"@{HOST}:{dead_port},{HOST}:{silent.getsockname()[1]},"
        assert (
            sinter.json("tables", "--catalog", database.url.replace("@", hosts) + "?connect_timeout=1") == []
        )


@only_postgres
def test_an_answer_that_ends_inside_openssl_is_read(sinter, server, database, catalog):
    database.execute(
        "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location) "
        "SELECT 'default', 'db', 't' || n, '/' || repeat('x', 900) FROM generate_series(1, 20) n"
    )
    with long_records(server) as port:
        url = replace(database, port=port).url + "?sslmode=require&channel_binding=disable"
        assert len(sinter.json("tables", "--catalog", url, "-p", "sql.timeout-seconds=10")) == 20


def test_a_user_who_may_only_read_is_refused_before_anything_is_written(sinter, server, database, table):
    reader = server.new_reader(database).url
    with left_unchanged(table):
        assert "UPDATE" in sinter("compact", NAME, "--all-files", "--catalog", reader, status=1).stderr
        assert len(sinter.json("snapshots", NAME, "--catalog", reader)) == 3
        report = sinter.json("doctor", "--catalog", reader, status=1)
        assert [check["check"] for check in report["checks"] if check["status"] == "failed"] == ["commit"]
        assert sinter.json("doctor", "--catalog", database.url)["ok"]


def test_busy_appenders_lose_nothing(sinter, catalog, table, compaction):
    def append_from(first):
        own, appended = catalog.load_table(NAME), []
        while not compactions.done() or len(appended) < 30:
            with suppress(CommitFailedException):
                own.refresh().append(simple_rows(first + len(appended), 10))
                appended += range(first + len(appended), first + len(appended) + 10)
        return appended

    with ThreadPoolExecutor(3) as pool:
        compactions = pool.submit(lambda: [sinter.json(*compaction) for _ in range(5)])
        first, second = pool.map(append_from, [10**6, 2 * 10**6])

    assert all(report["files_out"] for report in compactions.result())
    assert ids(table) == [*range(30), *first, *second]


def test_a_commit_that_lands_while_it_waits_for_the_row_is_kept(sinter, database, table, compaction):
    base = table.metadata_location
    table.append(simple_rows(30, 10))
    database.execute(f"UPDATE iceberg_tables SET metadata_location = '{base}'")
    with held_at_its_swap(sinter, database, *compaction) as (process, holder):
        holder.exec_driver_sql(f"UPDATE iceberg_tables SET metadata_location = '{table.metadata_location}'")
        holder.commit()
    finish(process)
    assert ids(table) == list(range(40))
    assert sorted(file.record_count for file in data_files(table)) == [10, 30]


def test_a_wait_for_a_lock_ends_with_nothing_changed(sinter, database, table, compaction):
    with left_unchanged(table), database.connect() as holder:
        holder.exec_driver_sql("SELECT * FROM iceberg_tables FOR UPDATE")
        assert "no answer in 1 s" in sinter(*compaction, "-p", "sql.timeout-seconds=1", status=1).stderr


def test_a_signal_ends_a_wait(sinter, database, table):
    with database.connect() as holder:
        holder.exec_driver_sql("LOCK TABLE iceberg_tables" + (" WRITE" if database.scheme == "mysql" else ""))
        process = sinter.start("tables", "--catalog", database.url)
        await_lock(process, database)
        process.send_signal(signal.SIGINT)
        assert "waiting for an answer: cancelled" in finish(process, status=1).stderr


def test_it_outlasts_a_crash_of_the_server(sinter, server, database, table, compaction):
    with held_at_its_swap(sinter, database, *compaction) as (process, holder):
        server.crash()
        holder.invalidate()
        server.start()
    finish(process)
    assert ids(table) == list(range(30))
    assert (len(data_files(table)), len(table.snapshots())) == (1, 4)


@pytest.mark.parametrize("stays_down", [False, True])
@pytest.mark.parametrize("delivers", [False, True])
def test_a_connection_lost_at_commit(sinter, database, table, compaction, delivers, stays_down):
    with severing(database.port, delivers, stays_down) as relay:
        url = replace(database, port=relay.server_address[1]).url + WITHOUT_TLS[database.scheme]
        flags = ["-p", "sql.timeout-seconds=1"] if stays_down else []
        result = sinter(
            "compact", NAME, "--all-files", "--catalog", url, *flags, status=4 if stays_down else 0
        )
    assert relay.has_severed
    assert ("may have been committed" in result.stderr) == stays_down
    assert ids(table) == list(range(30))
    assert len(data_paths(table)) == (1 if delivers or not stays_down else 3)
    assert len(list(local_path(table.location()).rglob("*.parquet"))) == 4


@only_postgres
def test_a_catalog_in_another_schema(sinter, database, table):
    moves = [f"ALTER TABLE iceberg_{name} SET SCHEMA lakes" for name in ["tables", "namespace_properties"]]
    database.execute("CREATE SCHEMA lakes", *moves)
    assert "search_path" in sinter("tables", "--catalog", database.url, status=1).stderr
    for url in [f"{database.url}?options=-c+search_path%3Dlakes", f"jdbc:{database.url}?currentSchema=lakes"]:
        assert sinter.json("compact", NAME, "--all-files", "--catalog", url)["rows"] == 30


@only_mariadb
def test_a_collation_that_ignores_case_gives_a_table_no_second_name(sinter, database, table):
    assert "Did you mean 'db.t'?" in sinter("describe", "DB.T", "--catalog", database.url, status=1).stderr
    register = partial(sinter, "register", "--catalog", database.url, status=1)
    assert "another letter case" in register("db.T", table.metadata_location).stderr
    assert "too long" in register("new." + "n" * 256, table.metadata_location).stderr
    assert database.execute("SELECT table_name FROM iceberg_tables") == [("t",)]
    assert database.execute("SELECT namespace FROM iceberg_namespace_properties") == [("db",)]


@only_mariadb
def test_an_engine_without_transactions_takes_no_commits(sinter, database, table, compaction):
    database.execute("ALTER TABLE iceberg_tables CONVERT TO CHARACTER SET latin1, ENGINE = MyISAM")
    with left_unchanged(table):
        assert "ENGINE = InnoDB" in sinter(*compaction, status=1).stderr


def test_a_table_is_renamed_and_keeps_its_folder_to_itself(sql, database, catalog, table, warehouse):
    flags = ["--catalog", database.url, "-p", f"warehouse={warehouse}"]
    sql.run("alter table db.t rename to other.u; create table db.t (id int)", *flags)
    assert ids(catalog.load_table("other.u")) == list(range(30))
    assert catalog.load_table(NAME).location().removeprefix("file://") != str(local_path(table.location()))
