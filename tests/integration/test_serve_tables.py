"""What /api/v1 tells of buckets and tables, held against the command and PyIceberg."""

import json

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog

from servers.sinter import serving
from support.tables import local_path
from support.upkeep import plant

DEFAULT = "/api/v1/buckets/default"
TABLE = f"{DEFAULT}/tables/db.t"
DAY_MS = 86_400_000


def open_catalog(folder):
    folder.mkdir(exist_ok=True)
    return SqlCatalog("default", uri=f"sqlite:///{folder}/catalog.db", warehouse=folder.as_uri())


def rows(*ids):
    return pa.table({"id": ids, "part": [i % 3 for i in ids], "note": [f"<{i}>\0" for i in ids]})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    with open_catalog(folder / "warehouse") as catalog:
        catalog.create_namespace("db")
        table = catalog.create_table("db.t", rows(0).schema)
        with table.update_spec() as spec:
            spec.add_identity("part")
        table.append(rows(0, 1, 2))
        table.append(rows(3, 2**62))
        catalog.create_table("db.t*", rows(0).schema)
        wide = pa.table({"text": ["x" * 3_000_000, "y" * 3_000_000]})
        catalog.create_table("db.wide", wide.schema).append(wide)
    with serving(folder, "--paused") as running:
        yield running


def every(server, path, member, **query):
    """The items of all the pages, two at a time."""
    page = server.get(path, page_size=2, **query)
    assert len(page[member]) <= 2
    rest = page["next_page_token"]
    return page[member] + (every(server, path, member, **query | {"page_token": rest}) if rest else [])


def refusal(server, method, path, body=None, status=400, **options):
    return server.call(method, path, body, status=status, **options)["error"]


def key_for(server, *allow, on):
    key = server.call("POST", "/api/v1/keys", {"name": allow[0][4:], "allow": allow, "on": [on]})
    return f"{key['key_id']}:{key['secret']}"


def test_a_table_is_shown_as_the_command_shows_it(server):
    assert every(server, f"{DEFAULT}/tables", "tables") == server.cli.json("tables")
    assert [t["name"] for t in every(server, f"{DEFAULT}/tables", "tables", prefix="w")] == ["wide"]
    assert every(server, f"{TABLE}/files", "files") == server.cli.json("files", "db.t")
    assert server.get(f"{TABLE}/files", where="part = 2")["total"] == 1
    partitions = every(server, f"{TABLE}/partitions", "partitions")
    found = [(p["partition"], p["data_files"], p["small_files"]) for p in partitions]
    assert found == [("part=0", 2, 2), ("part=1", 2, 2), ("part=2", 1, 0)]

    # A listing stays with its snapshot when the table moves on.
    first = server.get(f"{TABLE}/files", page_size=4)
    server.cli("compact", "db.t")
    last = server.get(f"{TABLE}/files", page_token=first["next_page_token"])
    assert (len(last["files"]), last["snapshot_id"]) == (1, first["snapshot_id"])
    snapshots = every(server, f"{TABLE}/snapshots", "snapshots")
    assert [snapshot["maintenance"] for snapshot in snapshots] == ["compact", None, None]
    assert server.get(TABLE) == server.cli.json("describe", "db.t")
    assert [(r["name"], r["snapshot_id"]) for r in every(server, f"{TABLE}/refs", "refs")] == [
        ("main", snapshots[0]["snapshot_id"])
    ]
    checked = server.call("POST", f"{TABLE}/check", {"deep": True})
    assert checked["ok"]
    assert checked["rows_decoded"] >= 5

    sample = server.get(f"{TABLE}/rows")
    assert (
        sorted((row["values"] for row in sample["rows"]), key=lambda row: row["id"])
        == rows(0, 1, 2, 3, 2**62).to_pylist()
    )
    old = server.get(
        f"{TABLE}/rows", snapshot=snapshots[-1]["snapshot_id"], where="id > 0", columns="id", limit=1
    )
    assert [column["name"] for column in old["columns"]] == ["id"]
    assert old["rows"] in ([{"values": {"id": 1}}], [{"values": {"id": 2}}])
    wide = server.get(f"{DEFAULT}/tables/db.wide/rows")
    assert (len(wide["rows"]), wide["truncated"], sample["truncated"]) == (1, True, False)

    # A name is never a path or a pattern.
    assert server.get(f"{DEFAULT}/tables/db.t*")["rows"] == 0
    for name in ("db.*", "warehouse%2Fdb%2Ft", server.get(TABLE)["metadata_location"].replace("/", "%2F")):
        assert refusal(server, "GET", f"{DEFAULT}/tables/{name}", status=404)["code"] == "not_found"
    refusal(server, "GET", f"{TABLE}/rows", query={"output": "rows.csv"})
    refusal(server, "GET", f"{TABLE}/rows", query={"where": "absent = 1"})

    key = key_for(server, "oss:ListTables", "oss:GetTable", on="default/db.wide")
    assert [t["name"] for t in server.call("GET", f"{DEFAULT}/tables", key=key)["tables"]] == ["wide"]
    refusal(server, "GET", TABLE, status=403, key=key)
    refusal(
        server, "GET", f"{DEFAULT}/tables/db.wide/files", status=403, key=key, query={"where": "text > 'x'"}
    )


def test_a_policy_is_changed_whole_or_not_at_all(server):
    def change(**body):
        result = server.call("PATCH", f"{TABLE}/policy", body)
        return result, {
            setting["key"]: (setting["value"], setting["origin"]) for setting in result["settings"]
        }

    keys = {key["name"]: key for key in server.get("/api/v1/policy-keys")["keys"]}
    assert keys["compact.target-size"].items() >= {("type", "size"), ("default", "512MB"), ("minimum", 1024)}
    result, settings = change(set=["expire.keep=3", "Expire.Older_Than=5m"])
    assert result["changed"]
    assert list(result["warnings"]) == ["expire.older-than"]
    assert (settings["expire.keep"], list(settings)) == (("3", "table"), list(keys))
    assert [s["value"] for s in result["defaults"] if s["key"] == "expire.keep"] == ["1"]

    before = server.get(f"{TABLE}/policy")
    body = {"set": ["mode=managed", "expire.keep=0", "compact.where=absent > 1", "kep=1"], "unset": ["mode"]}
    mistakes = refusal(server, "PATCH", f"{TABLE}/policy", body)["fields"]
    assert list(mistakes) == ["expire.keep", "compact.where", "kep", "mode"]
    assert "at least 1" in mistakes["expire.keep"]
    assert "twice" in mistakes["mode"]
    result, _ = change(set=["mode=managed"], unset=["expire.keep"], dry_run=True)
    assert (result["mode"], result["changed"]) == ("managed", True)
    assert server.get(f"{TABLE}/policy") == before

    result, settings = change(set=["mode=managed"], unset=["expire.keep", "expire.older-than"])
    assert settings["expire.keep"] == ("1", "default")
    assert result["settings"] == server.cli.json("policy", "show", "db.t")["tables"][0]["settings"]


def test_a_buckets_settings_govern_the_commands_sweeps_and_their_marks_are_listed(server):
    path = f"{DEFAULT}/unreferenced-files"
    expected = {"enabled": True, "older_than_ms": 3 * DAY_MS, "grace_ms": 10 * DAY_MS, "strays": False}
    assert server.get(path).items() >= expected.items()
    assert "SINTER_MIN_ORPHAN_AGE" in refusal(server, "PATCH", path, {"older_than": "1h"})["message"]
    server.call("PATCH", path, {"older_than": "2d", "strays": True})
    expected |= {"older_than_ms": 2 * DAY_MS, "grace_ms": DAY_MS, "strays": True}
    assert server.call("PATCH", path, {"grace": "1d"}).items() >= expected.items()

    folder = local_path(server.get(f"{DEFAULT}/tables/db.wide")["location"])
    orphans = [plant(folder / "data" / f"{name}.parquet", days=2.5) for name in "abc"]
    stray = plant(server.warehouse / "loose" / "x.parquet", days=2.5)
    plant(folder / "data" / "young.parquet", days=1.5)
    server.cli("orphans", "--all", "--strays", server.get(DEFAULT)["location"])
    marked = every(server, f"{DEFAULT}/marked-files", "files")
    found = [(file["table"], local_path(file["path"])) for file in marked]
    assert found == [(None, stray), *(("db.wide", orphan) for orphan in orphans)]
    assert marked[0]["due_at"] > marked[0]["marked_at"]
    assert marked[1]["due_at"] is None  # its mode is off
    assert every(server, f"{DEFAULT}/tables/db.wide/marked-files", "files") == marked[1:]


def test_buckets_are_made_and_catalogs_attached_without_showing_secrets(server):
    made = server.call("POST", "/api/v1/buckets", {"name": "made"}, status=201)
    assert (made["kind"], made["served"], made["created_by"]) == ("created", True, server.key_id)
    assert server.get("/api/v1/buckets/made/unreferenced-files")["strays"]
    for name in ("a", "a.b", "c"):
        server.call("POST", "/api/v1/buckets/made/namespaces", {"namespace": name}, status=201)
    assert [s["namespace"] for s in every(server, "/api/v1/buckets/made/namespaces", "namespaces")] == [
        "a",
        "a.b",
        "c",
    ]
    refusal(server, "DELETE", "/api/v1/buckets/made", status=409)
    for name in ("a.b", "a", "c"):
        server.call("DELETE", f"/api/v1/buckets/made/namespaces/{name}", status=204)

    with open_catalog(server.folder / "theirs") as catalog:
        catalog.create_namespace("their")
        catalog.create_table("their.t", rows(0).schema)
    attach = {"name": "theirs", "catalog": str(server.folder / "theirs")}
    attach["properties"] = ["s3.secret-access-key=hunter2"]
    local = key_for(server, "oss:CreateTableBucket", on="theirs")
    refusal(server, "POST", "/api/v1/catalogs", attach, status=403, key=local)
    refusal(
        server,
        "POST",
        "/api/v1/buckets",
        {"name": "theirs", "location": attach["catalog"]},
        status=403,
        key=local,
    )
    replies = [
        refusal(server, "POST", "/api/v1/catalogs", attach | {"properties": ["hunter2"]}),
        refusal(server, "POST", "/api/v1/catalogs", attach | {"catalog": str(server.folder / "absent")}),
        server.call("POST", "/api/v1/catalogs", attach, status=201),
        doctor := server.call("POST", "/api/v1/buckets/theirs/doctor"),
        buckets := every(server, "/api/v1/buckets", "buckets"),
        server.get("/api/v1/audit"),
    ]
    assert "hunter2" not in json.dumps(replies) + server.log_path.read_text()
    assert (doctor["ok"], doctor["table"]) == (True, "their.t")
    assert [(b["name"], b["kind"]) for b in buckets] == [
        ("default", "default"),
        ("made", "created"),
        ("theirs", "attached"),
    ]
    assert server.get("/api/v1/buckets/theirs/namespaces")["namespaces"] == [{"namespace": "their"}]
    assert server.get("/api/v1/buckets/theirs/tables/their.t/policy")["mode"] == "off"
    assert not server.get("/api/v1/buckets/theirs/unreferenced-files")["strays"]
    settings = server.call("PATCH", "/api/v1/buckets/theirs/unreferenced-files", {"grace": "4d"})
    assert (settings["grace_ms"], settings["strays"]) == (4 * DAY_MS, False)

    refusal(server, "DELETE", "/api/v1/buckets/theirs")
    refusal(server, "DELETE", "/api/v1/catalogs/made")
    server.call("DELETE", "/api/v1/catalogs/theirs", status=204)
    server.call("DELETE", "/api/v1/buckets/made", status=204)
    assert [bucket["name"] for bucket in server.get("/api/v1/buckets")["buckets"]] == ["default"]
    assert (server.folder / "theirs" / "catalog.db").exists()
