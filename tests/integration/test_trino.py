"""A real Trino on the server's REST catalog: upkeep through it, and its load and queries."""

import http.client
import json
import re
import shutil
import socket
import sqlite3
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.catalog.sql import SqlCatalog
from trino.exceptions import TrinoUserError

from servers.process import HOST, free_port
from servers.sinter import eventually, serving
from servers.trino import PASSWORD, USER, rest_catalog, token_for, trino_server
from support.bulk import REMARKS, recoded_count
from support.console import MARKUP, browser, console_at  # noqa: F401
from support.data import simple_batches
from support.tables import data_files, edited_metadata, ids, local_path, only_path
from support.upkeep import DAY_MS, HOUR_MS, make_old, plant, referenced, set_ages, snapshot_ids, stored_in

ENGINE = "/api/v1/engines/main"
SLOW = "SELECT count(*) FROM void.default.slow"
ROWS = list(range(400))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its master key is where no child would look."""
    folder = tmp_path_factory.mktemp("trino")
    (folder / "key").write_text("k" * 40)
    with serving(folder, "--paused", "--engine-interval", "300ms", "--master-key-file", "key") as server:
        yield server


@pytest.fixture(scope="module")
def trino(server):
    lake = rest_catalog(f"{server.url}/iceberg", server.key)
    floors = {"iceberg.expire_snapshots.min-retention": "2d"}
    with trino_server(
        {"lake": lake, "strict": lake | floors, "void": {"connector.name": "blackhole"}}
    ) as trino:
        trino.rows(
            "CREATE TABLE void.default.slow (n bigint) WITH "
            "(split_count = 1, pages_per_split = 1000, rows_per_page = 1, page_processing_delay = '1s')"
        )
        server.cli("engine", "add", "main", trino.url, "--managed", "Lake")
        yield trino


@pytest.fixture(scope="module")
def catalog(server):
    """The server's, opened directly."""
    with SqlCatalog("default", uri=f"sqlite:///{server.warehouse}/catalog.db") as catalog:
        yield catalog


def new_table(server, catalog, name=None, batches=None):
    rest = RestCatalog("rest", uri=f"{server.url}/iceberg", token=server.key)
    batches = batches or simple_batches(4)
    rest.create_namespace_if_not_exists("db")
    name = f"db.{name or 't' + uuid.uuid4().hex[:8]}"
    table = rest.create_table(name, batches[0].schema)
    for batch in batches:
        table.append(batch)
    return name, catalog.load_table(name)


def on_trino(server, *words, catalog="main/lake", **options):
    return server.cli.json(*words, "--engine", "trino", "--engine-catalog", catalog, **options)


def trinos_ids(trino, name):
    quoted = ".".join('"' + part.replace('"', '""') + '"' for part in name.split("."))
    return [row[0] for row in trino.rows(f"SELECT id FROM lake.{quoted} ORDER BY id")]


@contextmanager
def impostor(server, trino, name, version="434", rewrite=str):
    """The same Trino as another engine, behind a proxy that changes its version or its statements."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = rewrite(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()).encode()
            headers = {key: value for key, value in self.headers.items() if key.lower().startswith("x-trino")}
            if int(version) >= 482 and "target_max_file_size" in self.headers.get("X-Trino-Session", ""):
                self.send_error(400)
                return
            with closing(http.client.HTTPConnection(HOST, trino.port)) as connection:
                connection.request(self.command, self.path, body or None, headers)
                reply = connection.getresponse()
                answer = reply.read()
            if self.path == "/v1/info":
                answer = json.dumps({"nodeVersion": {"version": version}}).encode()
            self.send_response(reply.status)
            self.end_headers()
            self.wfile.write(answer)

        do_GET = do_POST = do_DELETE = relay

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((HOST, 0), Handler) as proxy:
        proxy.handle_error = lambda *_: None
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        server.cli("engine", "add", name, f"http://{HOST}:{proxy.server_port}", "--managed", "lake")
        try:
            yield f"{name}/lake"
        finally:
            server.cli("engine", "remove", name)
            proxy.shutdown()


# ---- Upkeep


def test_a_table_keeps_its_rows_through_each_engine(server, trino, catalog):
    name, table = new_table(server, catalog, "odd name; --")
    dry = on_trino(server, "compact", name, "--dry-run")
    assert dry["statement"].startswith('ALTER TABLE "lake"."db"."odd name; --" EXECUTE optimize(')
    assert len(snapshot_ids(table)) == 4

    report = on_trino(server, "compact", name)
    head = table.refresh().current_snapshot()
    assert (report["engine"], report["files_in"], report["rows"]) == ("trino", 4, 400)
    assert (report["query_id"], report["snapshot_id"]) == (
        head.summary["trino_query_id"],
        str(head.snapshot_id),
    )
    assert len(data_files(table)) == report["files_out"] == 1
    assert server.cli.json("runs", "--table", name)[0]["query_id"] == report["query_id"]

    trino.rows('DELETE FROM lake.db."odd name; --" WHERE id % 3 = 0')
    native = server.cli.json("compact", name, "--verify")
    assert (native["engine"], native["rows_deleted"]) == ("native", 134)
    server.cli("manifests", name, "--all-manifests")
    assert trinos_ids(trino, name) == ids(table.refresh()) == [n for n in ROWS if n % 3]
    server.cli("check", name, "--deep")


def test_trinos_own_zstd_decoder_reads_recoded_pages(server, trino, catalog):
    name, table = new_table(server, catalog, batches=REMARKS)
    server.cli("compact", name)
    assert recoded_count(only_path(table.refresh()))
    found = trino.rows(f"SELECT remark FROM lake.{name} ORDER BY id")
    assert [row[0] for row in found] == [text for rows in REMARKS for text in rows["remark"].to_pylist()]


def test_a_minimum_age_and_deletes_do_not_meet_on_trino_unnoticed(server, trino, catalog):
    name, table = new_table(server, catalog)
    make_old(stored_in(table))

    def after_a_delete(sql):
        """This release drops delete files only if there is no condition."""
        if "EXECUTE" not in sql:
            return sql
        trino.rows(f"DELETE FROM lake.{name} WHERE id = 7")
        return sql.partition(" WHERE ")[0]

    with impostor(server, trino, "late", rewrite=after_a_delete) as late:
        words = ("compact", name, "--min-age", "1h", "--engine", "trino", "--engine-catalog", late)
        assert "dropped delete files" in server.cli(*words, status=1).stderr
        assert server.cli.json(*words)["engine"] == "native"
    assert ids(table.refresh()) == [n for n in ROWS if n != 7]


def test_the_floor_is_the_loaded_one_unless_the_catalog_is_managed(server, trino, catalog):
    name, table = new_table(server, catalog)
    on_trino(server, "compact", name)
    set_ages(table, [9 * DAY_MS, 3 * DAY_MS, 5 * HOUR_MS, 4 * HOUR_MS, 0])
    floors = {
        c["name"]: (c["managed"], c["expire_floor_ms"])
        for c in server.cli.json("engine", "status")["catalogs"]
    }
    assert floors == {"lake": (True, 7 * DAY_MS), "strict": (False, 2 * DAY_MS)}

    server.cli("policy", "set", name, "engine=trino", "engine-catalog=strict", "expire.older-than=2h")
    (step,) = (s for s in server.cli.json("plan", name)["operations"] if s["operation"] == "expire")
    assert (step["state"], step["blocked_by"]) == ("blocked", "retention_floor")
    assert "retention floor of 2d" in step["why"]
    assert "retention floor of 2d" in server.cli("expire", name, status=1).stderr
    assert (
        "SINTER_MIN_RETENTION"
        in server.cli("expire", name, "--older-than", "1m", "--engine-catalog", "lake", status=2).stderr
    )
    assert len(snapshot_ids(table)) == 5

    assert server.cli.json("expire", name, "--older-than", "2d")["snapshots_expired"] == 2
    # This release takes no count, so the age must spare the one that is kept by it.
    assert on_trino(server, "expire", name, "--keep", "2")["snapshots_expired"] == 1
    assert (
        "It expired 1 snapshot, keeping 1." in server.cli("expire", name, "--engine-catalog", "lake").stdout
    )
    assert (
        len([path for path in stored_in(table) if path.name.startswith("snap-") and path.suffix == ".avro"])
        == 1
    )
    assert trinos_ids(trino, name) == ids(table.refresh()) == ROWS


@pytest.mark.parametrize("past", ["undo", "rollback", "import", "batch"])
def test_an_expiry_that_trino_would_get_wrong_runs_natively(server, trino, catalog, tmp_path, past):
    name, table = new_table(server, catalog)
    file, rows = data_files(table)[0], ROWS
    outside = plant(tmp_path / "theirs.parquet", local_path(file.file_path).read_bytes())
    if past == "undo":
        server.cli("undo", name, on_trino(server, "compact", name)["snapshot_id"], "--no-tag")
    elif past == "rollback":
        table.manage_snapshots().rollback_to_snapshot(snapshot_ids(table)[2]).commit()
        rows = ROWS[:300]
    elif past == "import":
        file._data[1] = str(outside)
        with table.transaction() as change, change.update_snapshot().fast_append() as append:
            append.append_data_file(file)
        rows = ids(table.refresh())
        server.cli("compact", name)
    else:
        table.append(simple_batches(1)[0], {"sinter.batch-id": "once"})
        server.cli("compact", name)
        rows = ids(table.refresh())
    set_ages(table, 3 * HOUR_MS)
    report = on_trino(server, "expire", name, "--older-than", "2h")
    assert (ids(table.refresh()), outside.exists(), report["engine"]) == (rows, True, "native")


def test_trino_sweeps_only_a_folder_that_is_the_tables_alone(server, trino, catalog):
    name, table = new_table(server, catalog)
    other_name, other = new_table(server, catalog)
    data = local_path(table.location()) / "data"
    make_old(stored_in(table), 30)
    old, young = plant(data / "old.parquet", days=3), plant(data / "young.parquet", days=1.5)
    report = on_trino(server, "orphans", name, "--older-than", "1d", "--grace", "1d")
    assert (report["engine"], old.exists(), young.exists()) == ("trino", False, True)
    assert referenced(table) <= stored_in(table)

    server.cli("policy", "set", name, "engine=trino", "engine-catalog=main/lake")
    old = plant(data / "old.parquet", days=30)
    said = server.cli("sql", f"ALTER TABLE {name} EXECUTE remove_orphan_files")
    assert ("any orphans that Trino found" in said.stderr + said.stdout, old.exists()) == (True, False)
    assert "Trino swept it" in server.cli("orphans", f"{name}*").stdout

    archived = [plant(data / "2020" / file, days=30) for file in ("_sinter-archive", "rows.parquet")]
    report = on_trino(server, "orphans", name, "--older-than", "2d", "--grace", "0s")
    assert (report["engine"], [path.exists() for path in archived]) == ("native", [True, True])
    shutil.rmtree(data / "2020")

    borrowed = plant(data / "borrowed.parquet", local_path(data_files(other)[0].file_path).read_bytes(), 30)
    file = data_files(other)[0]
    file._data[1] = str(borrowed)
    with other.transaction() as change, change.update_snapshot().fast_append() as append:
        append.append_data_file(file)
    report = on_trino(server, "orphans", name, "--older-than", "1d", "--grace", "0s")
    assert (report["engine"], borrowed.exists(), young.exists()) == ("native", True, False)
    assert len(trinos_ids(trino, other_name)) == 500


def test_what_the_release_lacks_runs_natively(server, trino, catalog, tmp_path):
    name, table = new_table(server, catalog)
    words = ("--engine", "trino", "--engine-catalog", "main/lake")
    assert "natively: it takes Trino 470, and this is 434" in server.cli("manifests", name, *words).stderr
    assert len(table.refresh().current_snapshot().manifests(table.io)) == 1
    assert on_trino(server, "compact", name, "--sort-by", "id desc")["engine"] == "native"

    def as_later(sql):
        if not sql.endswith("EXECUTE optimize_manifests"):
            return sql
        server.cli("manifests", name, "--all-manifests", "--state", tmp_path)
        return "SELECT 1"

    with impostor(server, trino, "later", version="483", rewrite=as_later) as later:
        report = on_trino(server, "manifests", name, catalog=later)
        assert (report["engine"], report["manifests_out"]) == ("trino", 1)
        assert report["snapshot_id"] == str(snapshot_ids(table)[-1])
        assert on_trino(server, "compact", name, catalog=later)["engine"] == "trino"
        assert on_trino(server, "compact", name, "--target-size", "1MB", catalog=later)["engine"] == "native"
        assert (
            "retain_last => 3"
            in on_trino(server, "expire", name, "--keep", "3", "--dry-run", catalog=later)["statement"]
        )
        table.manage_snapshots().create_tag(snapshot_ids(table)[0], "audit").commit()
        assert on_trino(server, "expire", name, catalog=later)["engine"] == "native"
    assert trinos_ids(trino, name) == ROWS


def test_another_table_of_the_same_name_is_left_alone(server, trino, catalog, sinter):
    name, table = new_table(server, catalog)
    sinter("sql", f"create schema db; create table {name} as select 1 as id")
    sinter("engine", "add", "main", trino.url)
    assert "It has lake, strict" in sinter("compact", name, "--engine", "trino", status=1).stderr
    assert (
        "another table"
        in sinter("compact", name, "--engine", "trino", "--engine-catalog", "lake", status=1).stderr
    )
    shutil.copytree(local_path(table.location()), sinter.folder / "copy")
    mapped = f"{table.location()}={sinter.folder}/copy"
    assert on_trino(server, "compact", name, "--dry-run", "--map-path", mapped)["engine"] == "native"
    assert len(snapshot_ids(table)) == 4
    set_ages(table, 30 * DAY_MS)
    assert on_trino(server, "orphans", name, "--dry-run")["engine"] == "trino"
    with edited_metadata(table) as metadata:
        metadata["last-updated-ms"] -= 20 * DAY_MS
    assert on_trino(server, "orphans", name, "--dry-run")["engine"] == "native"

    with SqlCatalog(
        "default", uri=f"sqlite:///{sinter.folder}/warehouse/catalog.db", warehouse=str(sinter.folder)
    ) as own:
        own.create_table('db.a"b', simple_batches(1)[0].schema).append(simple_batches(1)[0])
    sinter(
        "orphans", "--all", "--include", "db.a*", "--engine", "trino", "--engine-catalog", "lake", status=1
    )
    (query,) = server.get(f"{ENGINE}/queries", text='"db"."a""b$refs"')["queries"]
    assert query["error_code"] != "SYNTAX_ERROR"


def test_a_run_shows_progress_and_its_query_ends_with_it(server, trino, catalog):
    name, _ = new_table(server, catalog)
    mark = f"{SLOW} -- {name}"

    def states():
        return [
            query["error_code"] or "active" for query in server.get(f"{ENGINE}/queries", text=mark)["queries"]
        ]

    with impostor(server, trino, "stuck", rewrite=lambda sql: mark if "EXECUTE" in sql else sql) as stuck:
        server.cli("policy", "set", name, "engine=trino", f"engine-catalog={stuck}")
        task = server.call("POST", f"/api/v1/buckets/default/tables/{name}/runs", {"operation": "compact"})
        running = eventually(lambda: (t := server.get(f"/api/v1/tasks/{task['id']}"))["progress"] and t)
        assert running["progress"]["phase"] == "compacting"
        server.cli("cancel", running["run"]["id"])
        assert server.get(f"/api/v1/tasks/{task['id']}", wait="30s")["run"]["status"] == "cancelled"
        eventually(lambda: states() == ["USER_CANCELED"])
        assert "The query was cancelled" in server.cli("compact", name, "--timeout", "3s", status=1).stderr
        eventually(lambda: states() == ["USER_CANCELED"] * 2)


# ---- Signing in


def test_passwords_and_tokens_go_over_tls_and_are_never_shown(server, trino, catalog):
    (server.folder / "password").write_text(f"\ufeff{PASSWORD}\r\n")
    (server.folder / "token").write_text(token_for("robot"))

    def add(*words, status=0):
        return server.cli(
            "engine",
            "add",
            "tls",
            trino.secure_url,
            "--master-key-file",
            "key",
            "--replace",
            *words,
            status=status,
        ).stdout

    trusted = ("--ca-file", trino.certificate)
    assert "certificate" in add("--user", USER, "--password-file", "password")
    assert "did not accept the sign-in" in add(*trusted, "--user", "other", "--password-file", "password")
    assert "434" in add(*trusted, "--token-file", "token")
    listed = server.cli.json("engine", "queries", "tls", "--text", "ROBOT", "--master-key-file", "key")
    assert {query["user"] for query in listed["queries"]} == {"robot"}

    settings = {"user": USER, "password": PASSWORD, "ca_file": trino.certificate, "replace": True}
    added = server.call("POST", "/api/v1/engines", {"name": "tls", "url": trino.secure_url} | settings)
    assert (added["sign_in"], added["error"], added["workers"]) == ("password", None, 1)
    name, table = new_table(server, catalog)
    server.cli("policy", "set", name, "engine=trino", "engine-catalog=tls/lake")
    task = server.call("POST", f"/api/v1/buckets/default/tables/{name}/runs", {})
    run = server.get(f"/api/v1/tasks/{task['id']}", wait="30s")["run"]
    assert (run["status"], run["operation"], run["files_in"]) == ("succeeded", "compact", 4)
    assert server.get(f"{ENGINE}/queries/{run['query_id']}")["user"] == USER
    assert ids(table.refresh()) == ROWS

    shown = json.dumps(
        [added, server.get("/api/v1/engines"), server.get("/api/v1/audit")], ensure_ascii=False
    ).encode()
    kept = b"".join(path.read_bytes() for path in [server.log_path, *server.state.glob("state.db*")])
    assert PASSWORD.encode() not in shown + kept
    assert token_for("robot").encode() not in shown + kept
    server.call("DELETE", "/api/v1/engines/tls")
    proxied = {"http_proxy": f"http://{HOST}:{free_port()}", "no_proxy": "", "NO_PROXY": ""}
    assert server.cli.json("engine", "status", "main", env=proxied)["ok"]
    plain = {"name": "x", "url": "http://trino.invalid", "password": "p"}
    assert "https" in server.call("POST", "/api/v1/engines", plain, status=400)["error"]["message"]


# ---- Watching


def new_key(server, *allow):
    key = server.call("POST", "/api/v1/keys", {"name": "test", "allow": allow})
    return f"{key['key_id']}:{key['secret']}"


@pytest.mark.parametrize("way", ["command", "api"])
def test_a_long_query_is_listed_and_cancelled_and_its_client_gets_the_error(server, trino, way):
    sql = f"{SLOW}\n-- by {way} \x1b[2J"
    with ThreadPoolExecutor(1) as client:
        answer = client.submit(trino.rows, sql)
        words = ("engine", "queries", "main", "--status", "active", "--text", f"BY {way}")
        (listed,) = eventually(lambda: server.cli.json(*words)["queries"])
        query = listed["query_id"]
        try:
            eventually(lambda: (now := server.get(ENGINE))["running"] or now["blocked"])
            detail = server.cli.json("engine", "query", query)
            assert (detail["sql"], detail["user"], detail["ended_at"]) == (sql, "analyst", None)
            assert detail["elapsed_ms"] >= detail["planning_ms"] > 0
            assert detail["splits"] > detail["splits_done"]
            shown = server.cli(*words).stdout + server.cli("engine", "query", "main", query).stdout
            assert shown.count(query) == 2
            assert "\x1b" not in shown
            assert not server.get(f"{ENGINE}/queries", status="finished", text=f"by {way}")["queries"]
            watcher = new_key(server, "monitor", "GetEngineQuery", "maintain")
            server.call("POST", f"{ENGINE}/queries/{query}/cancel", key=watcher, status=403)
            server.cli("engine", "cancel", query, "--dry-run")
            assert not answer.done()
        finally:
            if way == "command":
                server.cli("engine", "cancel", "main", query)
            else:
                server.call(
                    "POST", f"{ENGINE}/queries/{query}/cancel", key=new_key(server, "CancelEngineQuery")
                )
        with pytest.raises(TrinoUserError, match="USER_CANCELED"):
            answer.result(60)

    entries = server.get("/api/v1/audit", event="CancelEngineQuery", resource="engine:main")["entries"]
    assert [entry["outcome"] for entry in entries[:2]] == ["succeeded", "denied"]
    assert (entries[0]["details"]["query_id"], entries[0]["details"]["user"]) == (query, "analyst")
    server.call("POST", f"{ENGINE}/queries/{query}/cancel", status=409)
    server.call("POST", f"{ENGINE}/queries/20200101_000000_00000_aaaaa/cancel", status=404)
    server.call("GET", f"{ENGINE}/queries/..%2Finfo", status=400)
    assert "a query's id is like" in server.cli("engine", "query", "main", status=2).stderr
    sample = server.get(f"{ENGINE}/load")["samples"][-1]
    assert (sample["workers"], sample["queued"]) == (1, 0)
    assert 0 <= sample["memory_bytes"] < sample["memory_limit_bytes"]


def test_an_engine_that_is_down_is_a_gap_and_delays_nothing(server, trino, catalog):
    def samples(engine):
        return server.get(f"/api/v1/engines/{engine}/load")["samples"]

    with closing(socket.create_server((HOST, 0))) as silent, impostor(server, trino, "hung"):
        with closing(sqlite3.connect(server.state / "state.db")) as state, state:
            url = f"http://{HOST}:{silent.getsockname()[1]}"
            state.execute(
                "UPDATE engines SET settings = json_set(settings, '$.url', ?) WHERE name = 'hung'", [url]
            )
        assert "did not answer" in server.cli("engine", "add", "gone", f"http://{HOST}:{free_port()}").stdout
        with silent.accept()[0]:
            before = len(samples("main")), len(samples("hung"))
            eventually(lambda: len(samples("main")) > before[0] + 2)
            assert len(samples("hung")) == before[1]
    gap = eventually(lambda: samples("gone"))[-1]
    assert (gap["workers"], gap["running"]) == (None, None)
    assert "connect" in gap["error"]
    assert "connect" in server.cli("engine", "status", "gone", status=1).stdout
    assert server.call("GET", "/api/v1/engines/gone/queries", status=502)["error"]["code"] == "unavailable"

    name, _ = new_table(server, catalog)
    server.cli("policy", "set", name, "engine=trino", "engine-catalog=gone/lake")
    steps = {step["operation"]: step for step in server.cli.json("plan", name)["operations"]}
    assert steps["compact"]["blocked_by"] == "engine"
    assert "gone is down" in steps["compact"]["why"]
    server.cli("engine", "remove", "gone")


def test_old_samples_are_thinned_and_a_stopped_server_leaves_a_gap(tmp_path, sinter, trino):
    sinter("engine", "add", "main", trino.url)
    now_ms, minute_ms = int(time.time() * 1000), 60_000
    ages = [*range(30, 60), *range(120, 180), *range(3000, 3300), 400 * 24 * 60]
    with closing(sqlite3.connect(tmp_path / "home/.local/state/sinter/state.db")) as state, state:
        rows = [(now_ms - age * minute_ms + 30_000, 99 if age == 3100 else 1) for age in ages]
        state.executemany(
            "INSERT INTO engine_samples SELECT id, ?, 1, ?, 0, 0, 0, 0, NULL FROM engines", rows
        )
    with serving(tmp_path, "--paused", "--engine-interval", "1m") as server:
        samples = eventually(
            lambda: len(s := server.get(f"{ENGINE}/load", since="500d")["samples"]) < 100 and s
        )
    assert 30 + 12 + 5 + 2 <= len(samples) <= 30 + 13 + 6 + 2
    assert [sample["running"] for sample in samples].count(99) == 1
    assert [sample["error"] for sample in samples[-3:]] == [None, "Sinter's server was not running", None]


def test_the_console_shows_the_load_and_cancels_a_query(browser, server, trino):  # noqa: F811
    sql = f"{SLOW}\n-- {MARKUP}"
    with console_at(browser, server.url, server.key) as console, ThreadPoolExecutor(1) as client:
        console.follow("Engines")
        console.press("Add engine")
        signing_in = {"User": USER, "Sign in with": "A password", "Password": PASSWORD}
        console.answer(
            "Add engine", {"Name": "down", "Coordinator's URL": f"http://{HOST}:{free_port()}"} | signing_in
        )
        console.says("The engine does not answer")
        assert server.get("/api/v1/engines/down")["sign_in"] == "password"
        console.follow("Engines")
        console.says("Up", console.row("Engines", "main"))
        console.inspect("engines")
        console.follow("down")
        console.press("Remove")
        console.answer("Remove engine")

        answer = client.submit(trino.rows, sql)
        try:
            eventually(lambda: (now := server.get(ENGINE))["running"] or now["blocked"])
            console.follow("main")
            console.says(re.compile("(Running|Blocked) 1.*Workers 1", re.S), console.card("Load"))
            console.inspect("engine", dark=True)
            console.fill({"Search queries": "ONERROR", "State": "Active"})
            console.row("Queries", "onerror").get_by_role("link").click()
            assert console.card("SQL").locator("pre").inner_text() == sql
            console.says("analyst", console.card("Session"))
            console.inspect("query")
            console.main.get_by_role("button", name="Cancel").click()
            console.says("analyst gets an error instead of the results", console.dialog)
            assert not answer.done()
            console.answer("Stop the query")
            console.says("USER_CANCELED")
        finally:
            for left in server.get(f"{ENGINE}/queries", status="active", text="onerror")["queries"]:
                server.cli("engine", "cancel", "main", left["query_id"])
        with pytest.raises(TrinoUserError, match="USER_CANCELED"):
            answer.result(60)
