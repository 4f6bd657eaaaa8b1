"""The Iceberg REST catalog of `sinter serve`, through PyIceberg, Sinter's own client, and plain HTTP."""

import copy
import json
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from urllib.parse import quote

import pytest
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import (
    ForbiddenError,
    NamespaceNotEmptyError,
    NoSuchTableError,
    TableAlreadyExistsError,
)
from pyiceberg.table.metadata import TableMetadataUtil
from pyiceberg.transforms import BucketTransform, IdentityTransform
from pyiceberg.types import LongType

from servers.sinter import eventually, serving
from support.data import simple_rows
from support.runner import SANITIZED_BINARY, Sinter
from support.tables import ids, local_path

ROOT = "/iceberg/v1/default"
ARROW = simple_rows(0, 1).schema
SCHEMA = {"type": "struct", "fields": [{"id": 7, "name": "id", "required": False, "type": "long"}]}
SETTINGS = ("-p", "s3.region=eu-north-1", "-p", "s3.access-key-id=AK", "-p", "s3.secret-access-key=hush")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("rest"), "--paused", *SETTINGS) as started:
        yield started


@pytest.fixture
def space(server, request):
    """The path of a namespace of the test's own."""
    server.call("POST", f"{ROOT}/namespaces", {"namespace": [request.node.name]})
    return f"{ROOT}/namespaces/{request.node.name}"


def client(server, **properties) -> RestCatalog:
    return RestCatalog("served", uri=f"{server.url}/iceberg", **(properties or {"token": server.key}))


def identifier(space: str, name: str) -> dict:
    return {"namespace": [space.rpartition("/")[2]], "name": name}


def create(server, space, name, **more) -> dict:
    return server.call("POST", f"{space}/tables", {"name": name, "schema": SCHEMA, **more})


def change(*updates, requirements=()) -> dict:
    return {"requirements": list(requirements), "updates": list(updates)}


def setting(properties) -> dict:
    return {"action": "set-properties", "updates": properties}


def appending(metadata, snapshot_id) -> dict:
    parent = metadata["refs"].get("main", {}).get("snapshot-id")
    snapshot = {
        "snapshot-id": snapshot_id,
        "parent-snapshot-id": parent,
        "sequence-number": metadata["last-sequence-number"] + 1,
        "timestamp-ms": metadata["last-updated-ms"],
        "manifest-list": f"{metadata['location']}/metadata/{snapshot_id}.avro",
        "summary": {"operation": "append"},
    }
    return change(
        {"action": "add-snapshot", "snapshot": snapshot},
        {"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": snapshot_id},
        requirements=[{"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": parent}],
    )


def view_version(sql) -> dict:
    query = {"type": "sql", "sql": sql, "dialect": "spark"}
    numbers = {"version-id": 1, "schema-id": 0, "timestamp-ms": 1}
    return numbers | {"summary": {}, "default-namespace": [], "representations": [query]}


def refusal(server, method, path, body=None, **options) -> tuple[int, str]:
    reply = server.request(method, path, body, **options)
    assert reply.json["error"]["code"] == reply.status
    return reply.status, reply.json["error"]["type"]


def new_key(server, actions, *resources) -> str:
    wanted = {"name": "limited", "allow": [f"oss:{action}" for action in actions], "on": list(resources)}
    made = server.call("POST", "/api/v1/keys", wanted)
    return f"{made['key_id']}:{made['secret']}"


def test_pyiceberg_writes_evolves_and_reads(server):
    token_route = {"oauth2-server-uri": f"{server.url}/iceberg/v1/oauth/tokens"}
    catalog, name = client(server, credential=server.key, **token_route), ("shop", "é u", "a+b %")
    catalog.create_namespace(name[:2], {"owner": "me", "old": "x"})
    summary = catalog.update_namespace_properties(name[:2], {"old", "never"}, {"new": "y"})
    assert (summary.removed, summary.missing, summary.updated) == (["old"], ["never"], ["new"])
    assert catalog.load_namespace_properties(name[:2]) == {"owner": "me", "new": "y"}
    assert catalog.list_namespaces("shop") == [name[:2]]

    with catalog.create_table_transaction(name, ARROW) as staged:
        staged.append(simple_rows(0, 10))
        assert not catalog.table_exists(name)
    with pytest.raises(TableAlreadyExistsError):
        catalog.create_table(name, ARROW)
    table = catalog.load_table(name)
    table.update_spec().add_field("id", BucketTransform(2), "part").commit()
    table.update_sort_order().desc("id", IdentityTransform()).commit()
    table.append(simple_rows(10, 10))
    table.update_schema().add_column("more", LongType()).commit()
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "full").commit()
    table.delete("id < 5")
    assert ids(catalog.load_table(name)) == list(range(5, 20))
    with pytest.raises(NamespaceNotEmptyError):
        catalog.drop_namespace(name[:2])

    table = catalog.rename_table(name, "shop.orders")
    assert server.cli.json("compact", "shop.orders", "--all-files")["rows"] == 15
    assert table.refresh().current_snapshot().summary.operation.value == "replace"
    catalog.drop_table("shop.orders")
    with pytest.raises(NoSuchTableError):
        catalog.load_table("shop.orders")
    assert ids(catalog.register_table("shop.again", table.metadata_location)) == list(range(5, 20))
    catalog.purge_table("shop.again")
    assert not list(local_path(table.location()).rglob("*.parquet"))


def test_pyiceberg_signs_with_sigv4(server):
    signing = {"rest.sigv4-enabled": "true", "rest.signing-name": "s3tables", "rest.signing-region": "local"}
    keys = {"client.access-key-id": server.key_id, "client.secret-access-key": server.secret}
    arn = "arn:aws:s3tables:local:000000000000:bucket/default"
    catalog = client(server, warehouse=arn, **signing, **keys, **{"client.region": "local"})
    catalog.create_namespace(("signed", "a b"))
    catalog.create_table(("signed", "a b", "t"), ARROW).append(simple_rows(0, 3))
    assert catalog.list_tables(("signed", "a b")) == [("signed", "a b", "t")]
    listed = server.get(f"/iceberg/v1/{quote(arn, safe='')}/namespaces/signed%1Fa+b/tables")
    assert listed["identifiers"] == [{"namespace": ["signed", "a b"], "name": "t"}]


def test_our_own_client_conforms(tmp_path):
    with serving(tmp_path, "--paused") as own:
        suite = Sinter(SANITIZED_BINARY.with_name("test_catalogs"), tmp_path)
        # That case gives one table two names, which a bucket refuses.
        passed = suite(
            "-s", "/catalogs/rest/names", "rest", f"{own.url}/iceberg", "credential", own.key
        ).stdout
    assert "/catalogs/rest/concurrent" in passed


def test_the_configuration_holds_no_secret(server):
    config = server.get("/iceberg/v1/config")
    assert config["defaults"] == {"s3.region": "eu-north-1", "client.region": "eu-north-1"}
    assert config["overrides"] == {"prefix": "default"}
    assert "POST /v1/{prefix}/transactions/commit" in config["endpoints"]
    assert refusal(server, "GET", "/iceberg/v1/config?warehouse=absent") == (404, "NoSuchWarehouseException")


def test_loads_are_tagged_and_can_leave_history_out(server, space):
    loaded, path = create(server, space, "t"), f"{space}/tables/t"
    assert loaded["metadata"]["schemas"][0]["fields"][0]["id"] == 1
    stale = {"If-None-Match": server.request("GET", path).headers["ETag"]}
    for snapshot_id in (1, 2, 3):
        loaded = server.call("POST", path, appending(loaded["metadata"], snapshot_id))
    tag = {"action": "set-snapshot-ref", "ref-name": "first", "type": "tag", "snapshot-id": 1}
    committed = server.request("POST", path, change(tag))
    loaded, current = committed.json, {"If-None-Match": committed.headers["ETag"]}
    assert json.loads(local_path(loaded["metadata-location"]).read_bytes()) == loaded["metadata"]
    assert server.call("GET", path, headers=stale) == loaded
    assert server.call("GET", path, headers=current, status=304) is None
    assert server.call("POST", path, change(tag)) == loaded
    heads = server.call("GET", f"{path}?snapshots=refs", headers=current)
    assert server.call("POST", f"{path}/unregister") == loaded
    del loaded["metadata"]["snapshots"][1]
    assert heads == loaded

    server.call("POST", f"{space}/register", {"name": "t", "metadata-location": loaded["metadata-location"]})
    older = {"name": "t", "metadata-location": loaded["metadata"]["metadata-log"][0]["metadata-file"]}
    assert refusal(server, "POST", f"{space}/register", older) == (409, "AlreadyExistsException")
    server.call("POST", f"{space}/register", older | {"overwrite": True})
    assert server.get(path)["metadata"]["snapshots"] == []


def test_rivals_lose_nothing_and_transactions_are_whole(server, space):
    for name in "ab":
        create(server, space, name)

    def commit_both(snapshot_id):
        while True:
            changes = [
                appending(server.get(f"{space}/tables/{name}")["metadata"], snapshot_id)
                | {"identifier": identifier(space, name)}
                for name in ("ab" if snapshot_id % 2 else "ba")
            ]
            reply = server.request("POST", f"{ROOT}/transactions/commit", {"table-changes": changes})
            if reply.status == 204:
                return changes
            assert (reply.status, reply.json["error"]["type"]) == (409, "CommitFailedException")

    with ThreadPoolExecutor(4) as pool:
        stale, *_ = pool.map(commit_both, range(1, 17))
    stale[0] |= change(setting({"half": "done"}))
    server.call("POST", f"{ROOT}/transactions/commit", {"table-changes": stale}, status=409)
    a, b = (server.get(f"{space}/tables/{name}")["metadata"] for name in "ab")
    order = [snapshot["snapshot-id"] for snapshot in a["snapshots"]]
    assert sorted(order) == list(range(1, 17))
    assert "half" not in a["properties"]
    assert [snapshot.get("parent-snapshot-id") for snapshot in b["snapshots"]] == [None, *order[:-1]]


def test_a_key_reaches_only_its_own_tables(server, space):
    level = space.rpartition("/")[2]
    for name in ("a", "hidden", "mine1", "mine2", "z"):
        create(server, space, name, properties={"sinter.mode": "off"})
    writing = ["GetTableBucket", "ListTables", "CreateTable", "RenameTable", "DeleteTable"]
    writing += ["GetTableMetadataLocation", "UpdateTableMetadataLocation"]
    key = new_key(server, writing, f"default/{level}.mine*")
    page = server.call("GET", f"{space}/tables?pageToken=&pageSize=1", key=key)
    token = page["next-page-token"]
    last = server.call("GET", f"{space}/tables", query={"pageToken": token, "pageSize": 5}, key=key)
    assert [table["name"] for table in page["identifiers"] + last["identifiers"]] == ["mine1", "mine2"]
    assert "hidden" not in token
    assert last["next-page-token"] is None

    def rename(source, destination):
        return {"source": identifier(space, source), "destination": identifier(space, destination)}

    both = [change(setting({"a": "b"})) | {"identifier": identifier(space, name)} for name in ("mine1", "z")]
    unmanaged = {"name": "mine3", "schema": SCHEMA, "properties": {"sinter.mode": "off"}}
    with_policy = server.call("POST", f"{space}/tables/mine2/unregister")["metadata-location"]
    # Jansson refuses this number, and Sinter keeps a snapshot's other members as text.
    odd = json.loads(Path(local_path(with_policy)).read_text())
    odd["snapshots"] = [{"snapshot-id": 1, "timestamp-ms": 1, "manifest-list": with_policy, "n": "HERE"}]
    disguised = Path(local_path(with_policy)).with_name("1-odd.metadata.json")
    disguised.write_text(json.dumps(odd).replace('"HERE"', "1e999"))
    for path, body in [
        (f"{space}/register", {"name": "mine2", "metadata-location": str(disguised)}),
        (f"{ROOT}/tables/rename", rename("mine1", "theirs")),
        (f"{ROOT}/tables/rename", rename("z", "mine3")),
        (f"{ROOT}/transactions/commit", {"table-changes": both}),
        (f"{space}/tables", {"name": "theirs", "schema": SCHEMA}),
        (f"{space}/tables", unmanaged),
        (f"{space}/register", {"name": "mine2", "metadata-location": with_policy}),
        (f"{space}/tables/mine1", change(setting({"sinter.expire.older-than": "1h"}))),
        (f"{space}/tables/mine1", change({"action": "remove-properties", "removals": ["sinter.mode"]})),
    ]:
        assert refusal(server, "POST", path, body, key=key) == (403, "ForbiddenException"), body
    same = server.call(
        "POST", f"{space}/tables/mine1", change(setting({"sinter.mode": "off", "c": "d"})), key=key
    )
    assert same["metadata"]["properties"].items() >= {"sinter.mode": "off", "c": "d"}.items()
    assert "a" not in same["metadata"]["properties"]
    earlier = same["metadata"]["metadata-log"][-1]["metadata-file"]
    back = {"name": "mine1", "metadata-location": earlier, "overwrite": True}
    assert server.call("POST", f"{space}/register", back, key=key)["metadata-location"] == earlier
    catalog = client(server, token=key)
    catalog.create_table_transaction((level, "mine4"), ARROW).commit_transaction()
    assert catalog.load_table((level, "mine4")).properties["sinter.mode"] == "managed"
    with pytest.raises(ForbiddenError):
        catalog.load_table((level, "absent"))


def test_a_writer_cannot_have_maintenance_delete_a_tables_rows(server, space):
    times = [{"id": n, "name": f"at{n}", "required": False, "type": "timestamptz"} for n in (1, 2)]
    schema = {"type": "struct", "fields": times}
    key = new_key(server, ["CreateTable", "UpdateTableMetadataLocation"], "default")
    contract = {"sinter.contract.version": "1", "sinter.contract.time-field-id": "1"}
    retention = "sinter.contract.retention"
    new = {"name": "t", "schema": schema, "properties": contract | {retention: "30d"}}
    server.call("POST", f"{space}/tables", new, key=key)
    for properties, status in [
        ({retention: "29d"}, 403),
        ({"sinter.contract.time-field-id": "2"}, 403),
        ({"timelake.time-column": "at1", "timelake.retention": "1d"}, 403),
        ({retention: "1y"}, 200),
        ({retention: "none"}, 200),
        ({retention: "2y"}, 403),
    ]:
        server.call("POST", f"{space}/tables/t", change(setting(properties)), key=key, status=status)
    assert server.get(f"{space}/tables/t")["metadata"]["properties"][retention] == "none"
    server.call("POST", f"{space}/tables/t", change(setting({retention: "1d"})))


def test_properties_that_would_stop_maintenance_are_refused(server, space):
    loaded = create(server, space, "t")
    for properties, reason in [
        ({"sinter.expire.older-then": "7d"}, "expire.older-than"),
        ({"sinter.mode": "sometimes"}, "sinter.mode"),
        ({"sinter.compact.sort-by": "absent"}, "absent"),
        ({"sinter.contract.version": "1", "sinter.contract.time-field-id": "1"}, "timestamp"),
        ({"sinter.history.keep-snapshots-until": "Friday"}, "keep-snapshots-until"),
    ]:
        new = {"name": "u", "schema": SCHEMA, "properties": properties}
        for path, body in [(f"{space}/tables/t", change(setting(properties))), (f"{space}/tables", new)]:
            assert reason in server.call("POST", path, body, status=400)["error"]["message"]
    assert server.get(f"{space}/tables/t") == loaded

    # One that is there already keeps no writer out.
    loaded["metadata"]["properties"]["sinter.mode"] = "sometimes"
    file = Path(local_path(loaded["metadata-location"])).with_name("1-wrong.metadata.json")
    file.write_text(json.dumps(loaded["metadata"]))
    server.call("POST", f"{space}/register", {"name": "t", "metadata-location": str(file), "overwrite": True})
    server.call("POST", f"{space}/tables/t", change(setting({"sinter.mode": "sometimes", "a": "b"})))


def test_a_lost_metadata_file_is_told_from_a_missing_table(server, space):
    file = Path(local_path(create(server, space, "t")["metadata-location"]))
    aside = file.rename(file.with_suffix(".aside"))
    assert refusal(server, "GET", f"{space}/tables/t") == (404, "NotFoundException")
    assert refusal(server, "POST", f"{space}/tables/t", change(setting({"a": "b"})))[0] == 424
    aside.rename(file)
    assert "a" not in server.get(f"{space}/tables/t")["metadata"]["properties"]


def test_unregistering_gives_the_last_version_however_busy_the_table(server, space):
    create(server, space, "t")
    landed = []

    def commit_until_it_is_gone(writer):
        for turn in count():
            reply = server.request("POST", f"{space}/tables/t", change(setting({f"{writer}.{turn}": "x"})))
            if reply.status != 200:
                return reply.status
            landed.append(f"{writer}.{turn}")

    with ThreadPoolExecutor(4) as pool:
        ends = pool.map(commit_until_it_is_gone, range(4))
        eventually(lambda: len(landed) > 8)
        last = server.request("POST", f"{space}/tables/t/unregister")
        server.request("DELETE", f"{space}/tables/t")
    assert (last.status, set(ends)) == (200, {404})
    assert set(landed) <= set(last.json["metadata"]["properties"])


def test_mistakes_are_refused_by_name(server, space, tmp_path):
    metadata = create(server, space, "t")["metadata"]
    future = appending(metadata | {"last-updated-ms": 2**60}, 1)
    outside = tmp_path / "v1.metadata.json"
    outside.write_text(json.dumps(metadata))
    for path, body, reason in [
        (f"{ROOT}/namespaces", {"namespace": ["a.b"]}, "dot"),
        (f"{ROOT}/namespaces", {"namespace": ["a\x1fb"]}, "separator"),
        (f"{space}/tables", {"name": "u", "schema": SCHEMA, "location": str(tmp_path)}, "outside"),
        (f"{space}/register", {"name": "u", "metadata-location": str(outside)}, "outside"),
        (f"{space}/tables/t", change({"action": "set-location", "location": str(tmp_path)}), "outside"),
        (f"{space}/tables/t", change() | {"identifier": identifier(space, "u")}, "identifier"),
        (f"{space}/tables/t", change({"action": "add-encryption-key"}), "encrypted"),
        (f"{space}/tables/t", future, "clock"),
    ]:
        assert reason in server.call("POST", path, body, status=400)["error"]["message"]
    assert list(tmp_path.iterdir()) == [outside]
    assert server.get(f"{space}/tables/t")["metadata"] == metadata
    assert refusal(server, "GET", f"{space}/views/t") == (404, "NoSuchViewException")
    assert refusal(server, "GET", f"{space}x/tables") == (404, "NoSuchNamespaceException")
    both = {"updates": {"k": "v"}, "removals": ["k"]}
    assert refusal(server, "POST", f"{space}/properties", both) == (422, "UnprocessableEntityException")

    # A folder cannot be made where a file is, so the commit is known to have failed.
    blocked = Path(local_path(metadata["location"]), "blocked")
    blocked.touch()
    moved = change(setting({"write.metadata.path": f"{metadata['location']}/blocked/metadata"}))
    assert 400 <= server.request("POST", f"{space}/tables/t", moved).status < 500


def test_rival_versions_of_a_view_all_land(server, space):
    server.call("POST", f"{space}/views", {"name": "v", "schema": SCHEMA, "view-version": view_version("0")})

    def replace(number):
        version = {"action": "add-view-version", "view-version": view_version(str(number))}
        choice = {"action": "set-current-view-version", "view-version-id": -1}
        server.call("POST", f"{space}/views/v", {"updates": [version, choice]})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(replace, range(1, 9)))
    view = client(server).load_view((space.rpartition("/")[2], "v")).metadata
    assert sorted(version.version_id for version in view.versions) == list(range(1, 10))


def mangled(rng: random.Random, body):
    """A copy with one value replaced or left out."""
    body = copy.deepcopy(body)
    places = [(body, key) for key in body]
    for holder, key in places:
        value = holder[key]
        keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
        places += [(value, inner) for inner in keys]
    holder, key = rng.choice(places)
    holder[key] = rng.choice([None, -1, 0, 2, 2**31, 2**63 - 1, 1.5, True, "", "x", "TAG", [], {}, [None]])
    if rng.random() < 0.2:
        del holder[key]
    return body


def test_no_request_leaves_a_table_that_pyiceberg_cannot_load(server, space):
    element = {"type": "list", "element-id": 3, "element": "decimal(9,2)", "element-required": False}
    fields = [
        {"id": 1, "name": "id", "required": True, "type": "long", "doc": "d", "write-default": 1},
        {"id": 2, "name": "l", "required": False, "type": element},
    ]
    schema = {"type": "struct", "schema-id": 0, "identifier-field-ids": [1], "fields": fields}
    spec = {
        "spec-id": 0,
        "fields": [{"source-id": 1, "field-id": 1000, "name": "p", "transform": "bucket[2]"}],
    }
    term = {"source-id": 1, "transform": "identity", "direction": "asc", "null-order": "nulls-first"}
    blob = {
        "type": "apache-datasketches-theta-v1",
        "snapshot-id": 1,
        "sequence-number": 1,
        "fields": [1],
        "properties": {"a": "b"},
    }
    file = {"snapshot-id": 1, "statistics-path": "PLACE/s", "file-size-in-bytes": 1}
    base = create(server, space, "base")["metadata"] | {"location": "PLACE"}
    body = change(
        {"action": "set-location", "location": "PLACE"},
        {"action": "add-schema", "schema": schema, "last-column-id": 3},
        {"action": "set-current-schema", "schema-id": -1},
        {"action": "add-spec", "spec": spec},
        {"action": "add-sort-order", "sort-order": {"order-id": 1, "fields": [term]}},
        *appending(base, 1)["updates"],
        {"action": "set-snapshot-ref", "ref-name": "t", "type": "tag", "snapshot-id": 1, "max-ref-age-ms": 9},
        {
            "action": "set-statistics",
            "statistics": file | {"file-footer-size-in-bytes": 1, "blob-metadata": [blob]},
        },
        {"action": "set-partition-statistics", "partition-statistics": file},
        requirements=[{"type": "assert-create"}],
    )
    rng, accepted = random.Random(1), 0
    for number in range(200):
        place = f"{server.warehouse.as_uri()}/mangled/t{number}"
        sent = json.dumps(mangled(rng, body)).replace("PLACE", place).encode()
        reply = server.request("POST", f"{space}/tables/t{number}", sent)
        assert reply.status in (200, 400, 404), reply.body
        # The spec allows any type of blob, and PyIceberg only those that it knows.
        if reply.status == 200 and blob["type"].encode() in sent:
            TableMetadataUtil.parse_obj(reply.json["metadata"])
            accepted += 1
    assert 10 < accepted < 100
