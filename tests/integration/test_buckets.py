"""What buckets promise whichever protocol asks: the fence, shared catalogs and lasting commits."""

# ruff: noqa: F811

import json
import shutil
import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from urllib.parse import quote

import pytest
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.catalog.sql import SqlCatalog

from servers.mariadb import mariadb  # noqa: F401
from servers.minio import bucket  # noqa: F401
from servers.postgres import postgres  # noqa: F401
from servers.severing import severing
from servers.sinter import eventually, serving
from support.data import SIMPLE, simple_rows
from support.tables import ids, local_path, only_path
from support.upkeep import edited_entries, plant, stored

SCHEMA = {"type": "struct", "fields": [{"id": 1, "name": "id", "type": "long", "required": False}]}
VIEW_VERSION = {
    "version-id": 1,
    "timestamp-ms": 1,
    "schema-id": 0,
    "summary": {},
    "default-namespace": ["db"],
    "representations": [{"type": "sql", "sql": "SELECT 1", "dialect": "spark"}],
}
OUTSIDE = "outside the bucket's location"


class Client:
    """One bucket's namespace `db`, through the REST catalog."""

    def __init__(self, server, bucket="default"):
        self.server, self.bucket = server, bucket
        self.root = f"/iceberg/v1/{bucket}"
        self.space = f"{self.root}/namespaces/db"
        self.arn = quote(f"arn:aws:s3tables:local:000000000000:bucket/{bucket}", safe="")

    def begin(self):
        self.server.call("POST", f"{self.root}/namespaces", {"namespace": ["db"]})
        return self

    def catalog(self, **properties):
        url = f"{self.server.url}/iceberg"
        return RestCatalog("rest", uri=url, token=self.server.key, warehouse=self.bucket, **properties)

    def create(self, name, status=200, **members):
        body = {"name": name, "schema": SCHEMA, **members}
        return self.server.call("POST", f"{self.space}/tables", body, status=status)

    def load(self, name, status=200):
        return self.server.call("GET", f"{self.space}/tables/{name}", status=status)

    def commit(self, name, *updates, status=200):
        body = {"requirements": [], "updates": updates}
        return self.server.call("POST", f"{self.space}/tables/{name}", body, status=status)

    def together(self, *changes, status=204):
        """Each change is a table's name, its requirements and its updates."""
        listed = [
            {"identifier": {"namespace": ["db"], "name": name}, "requirements": needs, "updates": updates}
            for name, needs, updates in changes
        ]
        path = f"{self.root}/transactions/commit"
        return self.server.call("POST", path, {"table-changes": listed}, status=status)

    def purge(self, name):
        return self.server.request("DELETE", f"{self.space}/tables/{name}", query={"purgeRequested": "true"})

    def names(self, kind="tables", **query):
        return [entry["name"] for entry in self.server.get(f"{self.space}/{kind}", **query)["identifiers"]]

    def describe(self, name):
        query = f"tableBucketARN={self.arn}&namespace=db&name={name}"
        return self.server.call("GET", f"/get-table?{query}")


def setting(**properties):
    return {"action": "set-properties", "updates": properties}


def snapshot_of(manifest_list):
    snapshot = {
        "snapshot-id": 1,
        "sequence-number": 1,
        "timestamp-ms": 1 << 42,
        "manifest-list": manifest_list,
    }
    return {"action": "add-snapshot", "snapshot": snapshot | {"summary": {"operation": "append"}}}


def direct(folder):
    return SqlCatalog("default", uri=f"sqlite:///{folder}/catalog.db", warehouse=folder.as_uri())


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its state lies inside its warehouse."""
    with serving(tmp_path_factory.mktemp("buckets"), "--paused", "--state", "warehouse/state") as running:
        Client(running).begin()
        yield running


@pytest.fixture
def client(server):
    """Of a bucket of its own."""
    name = f"b{uuid.uuid4().hex[:8]}"
    server.call("POST", "/api/v1/buckets", {"name": name})
    made = Client(server, name).begin()
    made.folder = server.folder / "warehouse-buckets" / name
    return made


def test_locations_that_are_not_the_clients_to_have_are_refused(server):
    client, root = Client(server), server.warehouse
    theirs = client.create("theirs", properties={"write.data.path": f"{root}/their-data"})
    client.create("mine")
    outside = plant(server.folder / "warehouse2" / "t" / "metadata" / "00000-x.metadata.json")
    outside.write_text(json.dumps(theirs["metadata"] | {"location": str(outside.parents[1])}))
    (root / "link").symlink_to(outside.parents[2])
    (root / "alias").symlink_to(root / "db" / "theirs")
    before = stored(server.folder / "warehouse2") | stored(root / "db")
    folders = [
        "",
        "/",
        "2/t",
        "/../warehouse2",
        "/link/t",
        "/catalog.db",
        "/catalog.db-wal",
        "/state/t",
        "/db",
    ]
    folders += ["/db/theirs", "/db//theirs/", "/db/theirs/data", "/alias/in", "/their-data/x", "/db/%74heirs"]
    for folder in [*(f"file://{root}{ending}" for ending in folders), "relative", f"{root}-buckets/new"]:
        client.create("new", 400, location=folder)
        client.commit("mine", {"action": "set-location", "location": folder}, status=400)
        for key in ["write.data.path", "write.metadata.path"]:
            client.commit("mine", setting(**{key: folder.replace("relative", "../theirs")}), status=400)
    copy = plant(root / "copies" / "00000-x.metadata.json", json.dumps(theirs["metadata"]).encode())
    for file in [outside, f"{root}/link/t/metadata/{outside.name}", theirs["metadata-location"], copy]:
        body = {"name": "new", "metadata-location": str(file)}
        server.call("POST", f"{client.space}/register", body, status=400)
    for file in [str(outside), f"{root}/catalog.db", theirs["metadata-location"]]:
        client.commit("mine", snapshot_of(file), status=400)
    same = [{"action": "set-location", "location": f"{root}/free"}]
    client.together(("mine", [], same), ("theirs", [], same), status=400)
    assert stored(server.folder / "warehouse2") | stored(root / "db") == before

    # A table that moves keeps the folder that its old files are in.
    client.commit("theirs", *same)
    client.create("new", 400, location=f"{root}/db/theirs")


def test_a_new_table_is_not_put_in_a_folder_that_is_claimed_but_empty(client):
    def location(name, **members):
        return str(local_path(client.create(name, **members)["metadata"]["location"]))

    assert location("first") == f"{client.folder}/db/first"
    location("early", properties={"write.data.path": f"{client.folder}/db/same"})
    client.commit("early", setting(**{"write.data.path": f"{client.folder}/db/above/data"}))
    for name in ["same", "above"]:
        assert location(name).startswith(f"{client.folder}/db/{name}-")

    # A staged table claims nothing yet, and so is checked again when it is committed.
    assert location("staged", **{"stage-create": True}) == f"{client.folder}/db/staged"
    assert location("staged") == f"{client.folder}/db/staged"

    client.server.call("POST", f"{client.root}/namespaces", {"namespace": ["inner"]})
    location("outer", location=f"{client.folder}/inner")
    client.space = f"{client.root}/namespaces/inner"
    assert location("t").startswith(f"{client.folder}/t-")


def test_manifests_lead_nowhere_outside_their_table(server, client):
    catalog = client.catalog()
    client.create("first")
    for _ in range(20):  # so that every thread has seen the bucket without the victim
        server.get(f"/api/v1/buckets/{client.bucket}/tables/db.first/rows")
    victim = catalog.create_table("db.victim", SIMPLE)
    victim.append(simple_rows(100, 5))
    theirs = only_path(victim)
    decoy = plant(server.folder / "decoy.parquet", theirs.read_bytes())
    targets = [(decoy, OUTSIDE), (client.folder / "catalog.db", OUTSIDE), (theirs, "another table's folder")]
    for number, (target, why) in enumerate(targets):
        table = catalog.create_table(f"db.t{number}", SIMPLE)
        table.append(simple_rows(0, 5))
        with edited_entries(table) as entries:
            entries[0]["data_file"] |= {"file_path": str(target), "file_size_in_bytes": theirs.stat().st_size}
        refusal = server.call("GET", f"/api/v1/buckets/{client.bucket}/tables/db.t{number}/rows", status=400)
        assert why in refusal["error"]["message"]
        assert client.purge(f"t{number}").status == 204
        assert target.exists()
    assert ids(victim) == list(range(100, 105))


def test_metadata_with_broken_snapshots_does_not_replace_a_tables_own(server, client):
    made = client.create("t")
    file = local_path(made["metadata-location"]).with_name("broken.metadata.json")
    listless = {"snapshot-id": 1, "sequence-number": 0, "timestamp-ms": 1, "summary": {"operation": "append"}}
    register = {"name": "t", "metadata-location": file.as_uri(), "overwrite": True}
    swap = {"versionToken": client.describe("t")["versionToken"], "metadataLocation": file.as_uri()}
    for damage in [{"current-snapshot-id": 1}, {"snapshots": [listless]}]:
        file.write_text(json.dumps(made["metadata"] | damage))
        server.call("POST", f"{client.space}/register", register, status=400)
        server.call("PUT", f"/tables/{client.arn}/db/t/metadata-location", swap, status=400)


def test_a_purge_that_fails_half_way_says_that_the_table_is_gone(client):
    table = client.catalog().create_table("db.t", SIMPLE)
    table.append(simple_rows(0, 5))
    only_path(table).unlink()
    plant(only_path(table) / "in-the-way")
    reply = client.purge("t")
    assert (reply.status, client.names()) == (500, [])
    assert reply.json["error"]["message"].endswith(f"register {table.metadata_location} and purge that")


def test_a_bucket_on_an_object_store_is_fenced_too(tmp_path, bucket):
    with serving(tmp_path, "--paused", *bucket.flags, "-p", f"warehouse={bucket.url}/wh") as server:
        made = server.call("POST", "/api/v1/buckets", {"name": "more"})
        assert made["location"] == f"{bucket.url}/wh-buckets/more"
        server.call("POST", "/api/v1/buckets", {"name": "bad", "location": f"{bucket.url}/wh/in"}, status=400)
        client = Client(server).begin()
        for ending in ["wh", "wh2/t", "wh/../wh2", "wh-buckets/more/t"]:
            client.create("t", 400, location=f"{bucket.url}/{ending}")
        table = client.catalog(**bucket.properties).create_table("db.t", SIMPLE)
        table.append(simple_rows(0, 5))
        assert len(server.get("/api/v1/buckets/default/tables/db.t/rows")["rows"]) == 5

        # Whoever can write to the table's folder can make its metadata say anything.
        key = table.metadata_location.removeprefix(f"{bucket.url}/")
        metadata = json.loads(bucket.get(key))
        bucket.put("wh2/decoy.metadata.json", b"decoy")
        decoys = [
            f"{bucket.url}/{way}/decoy.metadata.json" for way in ["wh2", "wh/db/t/metadata/../../../../wh2"]
        ]
        metadata["metadata-log"] = [{"timestamp-ms": 1, "metadata-file": file} for file in decoys]
        metadata["properties"] |= {"write.metadata.previous-versions-max": "1"}
        bucket.put("wh/db/t/metadata/own.metadata.json", json.dumps(metadata).encode())
        body = {"name": "t", "metadata-location": f"{bucket.url}/wh/db/t/metadata/own.metadata.json"}
        server.call("POST", f"{client.space}/register", body | {"overwrite": True})
        client.commit("t", setting(a="1"))
        assert client.purge("t").status == 204
        assert bucket.keys("wh2") == ["wh2/decoy.metadata.json"]
        assert not bucket.keys("wh/db/t/data")


def test_no_commit_is_lost_to_other_threads_or_programs(server, client):
    for name in "ab":
        client.create(name)

    def through_server(thread):
        for i in range(8):
            update = [setting(**{f"{thread}-{i}": "x"})]
            if thread % 2:
                client.together(("a", [], update), ("b", [], update))
            else:
                client.commit("a", *update)

    def through_catalog():
        for i in range(4):
            server.cli("policy", "set", "db.b", f"compact.small-files={i + 1}", "--catalog", client.folder)

    with ThreadPoolExecutor(5) as pool:
        for work in [pool.submit(through_catalog), *(pool.submit(through_server, t) for t in range(4))]:
            work.result()
    with direct(client.folder) as catalog:
        for name, threads in [("a", range(4)), ("b", [1, 3])]:
            table = catalog.load_table(f"db.{name}")
            assert {f"{t}-{i}" for t in threads for i in range(8)} <= table.properties.keys()
            assert len(stored(local_path(table.location()))) == len(table.metadata.metadata_log) + 1
        assert table.properties["sinter.compact.small-files"] == "4"
        table.transaction().set_properties(direct="yes").commit_transaction()
    assert client.load("b")["metadata"]["properties"]["direct"] == "yes"


def exercise_every_statement(client, catalog):
    """`catalog` is PyIceberg's own on the same database."""
    server = client.server
    client.create("a"), client.create("b")
    catalog.create_table("db.c", SIMPLE)
    catalog.create_namespace("deep.er")
    server.call("PUT", f"/tables/{client.arn}/db", {"name": "blank", "format": "ICEBERG"})
    view = {"name": "v", "schema": SCHEMA, "view-version": VIEW_VERSION, "properties": {}}
    server.call("POST", f"{client.space}/views", view)
    server.call("POST", f"{client.space}/views/v", {"updates": [setting(k="v")]})
    client.create("v", 409), client.create("blank", 409)
    assert (client.names(), client.names("views")) == (["a", "b", "c"], ["v"])
    assert sorted(catalog.list_tables("db")) == [("db", "a"), ("db", "b"), ("db", "c")]
    assert server.get(f"{client.root}/namespaces")["namespaces"] == [["db"], ["deep"]]
    first = server.get(f"/tables/{client.arn}", prefix="b", maxTables=1)
    rest = server.get(f"/tables/{client.arn}", prefix="b", continuationToken=first["continuationToken"])
    assert [table["name"] for table in first["tables"] + rest["tables"]] == ["b", "blank"]
    server.call("POST", f"{client.space}/properties", {"updates": {"owner": "me"}})
    assert catalog.load_namespace_properties("db")["owner"] == "me"
    server.call("DELETE", client.space, status=409)

    holds = [{"type": "assert-current-schema-id", "current-schema-id": 0}]
    fails = [{"type": "assert-current-schema-id", "current-schema-id": 7}]
    client.together(("a", [], [setting(k="1")]), ("b", holds, []))
    client.together(("a", [], [setting(k="2")]), ("b", fails, []), status=409)
    assert catalog.load_table("db.a").properties["k"] == "1"

    # An id and a time of birth follow a table through anyone's rename, and not to its successor.
    born = {name: client.describe(name) for name in "ac"}
    names = [{"namespace": ["db"], "name": name} for name in ("c", "d")]
    server.call("POST", f"{client.root}/tables/rename", {"source": names[0], "destination": names[1]})
    catalog.rename_table("db.a", "db.c")
    for old, new in ["cd", "ac"]:
        now = server.get("/get-table", tableArn=born[old]["tableARN"])
        assert (now["name"], now["createdAt"]) == (new, born[old]["createdAt"])
    catalog.drop_table("db.c")
    catalog.create_table("db.c", SIMPLE)
    assert client.describe("c")["tableARN"] != born["a"]["tableARN"]
    server.call("DELETE", f"{client.space}/views/v")
    server.call("DELETE", f"{client.space}/tables/d")
    server.call("DELETE", f"{client.root}/namespaces/deep%1Fer")
    assert catalog.list_namespaces() == [("db",)]


def test_an_old_layout_is_served_without_being_changed(tmp_path, warehouse, catalog):
    elsewhere = tmp_path / "elsewhere"
    catalog.create_namespace("far")
    catalog.create_table("far.t", SIMPLE, location=str(elsewhere / "t"))
    catalog.close()
    with closing(sqlite3.connect(warehouse / "catalog.db")) as database:
        database.execute("ALTER TABLE iceberg_tables DROP COLUMN iceberg_type")
    far = "/iceberg/v1/default/namespaces/far/tables/t"
    with serving(tmp_path, "--paused") as server:
        assert OUTSIDE in server.call("GET", far, status=400)["error"]["message"]
        assert eventually(lambda: server.events("tables_outside_bucket"))[0]["example"] == "far.t"
        server.restart("--extra-location", elsewhere)
        server.call("DELETE", far, query={"purgeRequested": "true"})
        server.call("DELETE", "/iceberg/v1/default/namespaces/far")
        with direct(warehouse) as old:
            exercise_every_statement(Client(server), old)
    with closing(sqlite3.connect(warehouse / "catalog.db")) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("delete",)
        assert len(database.execute("PRAGMA table_info(iceberg_tables)").fetchall()) == 5


@pytest.mark.parametrize(("kind", "delivers"), [("postgres", True), ("mariadb", False)])
def test_a_catalog_on_a_database_server(request, tmp_path, warehouse, kind, delivers):
    database = request.getfixturevalue(kind).new_database()
    without_tls = "?sslmode=disable" if kind == "postgres" else "?ssl_disabled=true"
    with severing(database.port, delivers, stays_down=False) as relay:
        relay.has_severed = True
        url = replace(database, port=relay.server_address[1]).url + without_tls
        with serving(tmp_path, "--paused", "--catalog", url, "-p", f"warehouse={warehouse}") as server:
            client = Client(server).begin()
            with database.catalog(warehouse) as catalog:
                exercise_every_statement(client, catalog)
            before = stored(warehouse)
            relay.has_severed = False
            client.commit("b", setting(k="cut"), status=200 if delivers else 500)
            assert relay.has_severed
            assert len(stored(warehouse) - before) == 1
            assert ("k" in client.load("b")["metadata"]["properties"]) == delivers


def test_buckets_outlast_a_crash_and_the_state(tmp_path):
    (tmp_path / "other").mkdir()
    direct(tmp_path / "other").close()
    with serving(tmp_path, "--paused") as server:

        def create(name, status=201, **members):
            return server.call("POST", "/api/v1/buckets", {"name": name, **members}, status=status)

        def listed():
            return {entry["name"]: entry for entry in server.get("/api/v1/buckets")["buckets"]}

        def sweeping():
            names = ("apart", "kept", "spared")
            return [
                name for name in names if server.get(f"/api/v1/buckets/{name}/unreferenced-files")["strays"]
            ]

        plant(tmp_path / "apart" / "exports" / "older-than-the-bucket.parquet")
        create("kept"), create("gone"), create("spared"), create("apart", location=str(tmp_path / "apart"))
        server.call("PATCH", "/api/v1/buckets/spared/unreferenced-files", {"strays": False})
        assert sweeping() == ["kept"]
        for place in [tmp_path, server.warehouse / "in", tmp_path / "apart" / "in", server.state / "in"]:
            create("bad", 400, location=str(place))
        attach = {"name": "other", "catalog": "other", "properties": ["s3.secret-access-key=hush-hush"]}
        server.call("POST", "/api/v1/catalogs", attach)
        server.call("POST", "/api/v1/catalogs", {"name": "twice", "catalog": "warehouse"}, status=409)
        Client(server, "kept").begin().create("t")
        server.call("DELETE", "/api/v1/buckets/kept", status=409)
        server.call("DELETE", "/api/v1/buckets/gone")
        before = listed()
        server.kill()
        assert not any(b"hush-hush" in file.read_bytes() for file in stored(server.state))
        server.start()
        assert listed() == before
        assert sweeping() == ["kept"]
        server.stop()
        shutil.rmtree(server.state)
        server.start("--attach", "named=other")
        assert list(listed()) == ["apart", "default", "kept", "named", "spared"]
        assert sweeping() == ["kept"]
        assert listed()["apart"] == before["apart"]
        assert Client(server, "kept").load("t")["metadata"]["properties"]["sinter.mode"] == "managed"
