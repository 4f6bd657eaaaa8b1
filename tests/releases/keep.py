"""Records a release in a new folder beside this file: its ABI, its interface, and a lake that it made.

`make release-data` runs it on the build. Its argument is the checkout that the release was built in.
The keys and passwords in the lake are made for it, and open nothing else.
"""

import json
import re
import sqlite3
import sys
import tarfile
from contextlib import closing
from pathlib import Path

from servers.postgres import postgres_server
from servers.process import HOST
from servers.sinter import eventually, serving
from support.archive import InDatabase
from support.lance_data import NO_FLOOR, make_dataset
from support.release import (
    ENGINE_PORT,
    FOR_EVER,
    PLACE,
    RELEASES,
    abi_checks,
    interface_of,
    interface_text,
    own_place,
)
from support.runner import Sinter
from support.tables import local_path
from support.upkeep import plant

BUCKET = "/api/v1/buckets/default"
COLUMNS = {"type": "struct", "fields": [{"id": 1, "name": "id", "type": "long", "required": False}]}
# Their answers must stay the same, so none depends on the time or on what is under way.
COMMANDS = ["runs", "keys list", "audit", "engine list", "archive list", "archive show old-orders", "tables"]
COMMANDS += ["policy show shop.orders", "snapshots shop.orders", "refs shop.orders", "describe iot.readings"]
ROUTES = ["/api/v1/buckets", f"{BUCKET}/unreferenced-files", f"{BUCKET}/lance-tables/ml.vectors/jobs"]
ROUTES += [f"{BUCKET}/tables/iot.readings/marked-files", f"{BUCKET}/tables/shop.orders/runs"]
ROUTES += ["/iceberg/v1/default/namespaces/shop/views/recent", "/api/v1/buckets/sales/tables"]
ROUTES += ["/api/v1/buckets/other/tables", "/api/v1/archive/jobs/old-orders/history"]


def inserts(table: str, rows: list[str]) -> str:
    return "".join(f"INSERT INTO {table} VALUES ({row});" for row in rows)


def make_tables(sinter: Sinter) -> None:
    sinter("create", "shop.orders", "--schema", "id long", "--policy", "expire.older-than=" + FOR_EVER)
    sinter("sql", inserts("shop.orders", ["1), (2), (9", "3", "4"]), "DELETE FROM shop.orders WHERE id = 9")
    sinter("tag", "shop.orders", "first")
    sinter("sql", "CREATE EXTERNAL TABLE outside (id BIGINT) STORED AS ICEBERG LOCATION 'outside'")
    sinter("sql", inserts("outside", ["7"]))
    sinter("create", "far.away", "--schema", "id long", "--catalog", "./other", "--policy", "mode=off")


def make_plan(sinter: Sinter) -> None:
    """Of two tasks, with the first done."""
    sinter(
        "create", "shop.parts", "--schema", "id long, p int", "--partition-by", "p", "--policy", "mode=off"
    )
    sinter("sql", inserts("shop.parts", ["1, 0), (2, 1", "3, 0), (4, 1"]))
    sinter("compact", "shop.parts", "--plan-out", "plan.json", "--min-tasks", "2", "--verify")
    sinter("work", "plan.json", "--task", "0", "-o", "results/0.json")


def make_series(sinter: Sinter) -> None:
    """With each kind of file in `_sinter/`: batch ids, an index, an unfinished expiry and a marked orphan."""
    contract = ["--time", "ts", "--series-key", "id", "--dedup", "--policy", "mode=off"]
    sinter("create", "iot.readings", "--schema", "id long, ts timestamptz", *contract)
    for n in (1, 2, 3):
        (PLACE / "rows.csv").write_text(f"id,ts\n{n % 2},2024-01-01T0{n}:00:00Z\n")
        sinter("append", "iot.readings", "rows.csv", "--batch-id", f"batch-{n}")
    sinter("compact", "iot.readings")
    sinter("expire", "iot.readings", "--older-than", "0s", "--max-bytes", "1", env=NO_FLOOR)
    folder = PLACE / "warehouse/iot/readings"
    plant(folder / "data/orphan.parquet")
    sinter("orphans", "iot.readings")
    kinds = {re.match(r"[a-z]+", file.name)[0] for file in (folder / "_sinter").iterdir()}
    assert kinds == {"batches", "expiring", "latest", "orphans"}, kinds


def make_archive(sinter: Sinter) -> dict:
    with postgres_server() as postgres:
        source = InDatabase(postgres.new_database())
        source.make_orders(20)
        job = {"source": source.url, "target": "iceberg:archive", "delete-source": True}
        (PLACE / "job.yaml").write_text(
            json.dumps(job | {"tables": [{"name": "orders", "where": "id <= 5"}]})
        )
        sinter("archive", "add", "job.yaml", "--name", "old-orders", "--project", "shop")
        sinter("archive", "run", "old-orders")
    (PLACE / "job.yaml").unlink()
    for name in ("spare", "gone"):
        sinter("archive", "clone", "old-orders", name)
    sinter("archive", "terminate", "gone")
    sinter("archive", "delete", "gone")
    return {"export_key": sinter.json("archive", "export", "--all", "-o", "jobs.export")["key"]}


def use_server(server) -> dict:
    eventually(lambda: any(day["files_merged"] for day in server.get("/api/v1/overview")["savings"]))
    server.call("POST", "/api/v1/buckets", {"name": "sales"})
    server.call("POST", "/iceberg/v1/sales/namespaces", {"namespace": ["eu"]})
    server.call("POST", "/iceberg/v1/sales/namespaces/eu/tables", {"name": "leads", "schema": COLUMNS})
    other = {"name": "other", "catalog": str(PLACE / "other"), "properties": ["s3.secret-access-key=hunter2"]}
    server.call("POST", "/api/v1/catalogs", other)
    server.call("PATCH", f"{BUCKET}/unreferenced-files", {"grace": "20d"})
    query = {"type": "sql", "sql": "select id from orders", "dialect": "spark"}
    version = {
        "version-id": 1,
        "timestamp-ms": 1,
        "schema-id": 0,
        "summary": {},
        "default-namespace": ["shop"],
    }
    view = {"name": "recent", "schema": COLUMNS, "view-version": version | {"representations": [query]}}
    server.call("POST", "/iceberg/v1/default/namespaces/shop/views", view | {"properties": {}})

    server.call("POST", "/iceberg/v1/default/namespaces", {"namespace": ["ml"]})
    make_dataset(
        local_path(server.call("POST", f"{BUCKET}/lance-tables", {"table": "ml.vectors"})["location"]), 2, 2
    )
    jobs = f"{BUCKET}/lance-tables/ml.vectors/jobs"
    job = server.call("POST", jobs, {"task_type": "lance_compact"})
    eventually(lambda: server.get(f"{jobs}/{job['job_id']}")["status"] == "completed")
    eventually(lambda: server.events("engine_down"))
    server.call("POST", "/api/v1/scheduler/pause")

    reader, revoked = (
        server.call("POST", "/api/v1/keys", {"name": name, "allow": ["read"], "on": ["default/shop.orders"]})
        for name in ("reader", "revoked")
    )
    server.call("DELETE", f"/api/v1/keys/{revoked['key_id']}")
    server.call("POST", "/api/v1/session", {"key_id": server.key_id, "secret": server.secret}, key=None)
    return {
        "key": server.key,
        "reader_key": f"{reader['key_id']}:{reader['secret']}",
        "revoked_key": f"{revoked['key_id']}:{revoked['secret']}",
        "routes": {path: server.get(path) for path in ROUTES},
    }


def check_every_table_is_filled(binary: Path) -> None:
    """Of all that the program knows how to make."""
    known = re.findall(rb"CREATE TABLE (?:IF NOT EXISTS )?([a-z_]+) \(", binary.read_bytes())
    empty = {name.decode() for name in known}
    for file in PLACE.rglob("*.db"):
        with closing(sqlite3.connect(file)) as database:
            for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                if database.execute(f"SELECT count(*) FROM {name}").fetchone()[0]:
                    empty.discard(name)
    assert known
    assert not empty, f"{__file__} must learn to fill {sorted(empty)}"


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def keep(checkout: Path) -> None:
    build = checkout / "build"
    sinter = Sinter(build / "sinter", PLACE)
    with own_place():
        folder = RELEASES / sinter.json("--version")["version"]
        assert not folder.exists(), f"{folder} is kept already. Raise the version in CMakeLists.txt"
        make_tables(sinter)
        make_plan(sinter)
        make_series(sinter)
        facts = make_archive(sinter)
        (PLACE / "password").write_text("hunter2")
        sinter("engine", "add", "main", f"http://{HOST}:{ENGINE_PORT}", "--password-file", "password")
        with serving(PLACE, binary=sinter.binary, env=NO_FLOOR) as server:
            facts |= use_server(server)
            interface = interface_of(build, server)
        facts["commands"] = {command: sinter.json(*command.split()) for command in COMMANDS}
        for name in ("password", "rows.csv", "server.log"):
            (PLACE / name).unlink()
        check_every_table_is_filled(sinter.binary)

        folder.mkdir()
        (folder / "abi.h").write_text(abi_checks(checkout / "include"))
        (folder / "interface.txt").write_text(interface_text(interface))
        (PLACE / "facts.json").write_text(json.dumps(facts, indent=1))
        with tarfile.open(folder / "lake.tar.xz", "w:xz") as archive:
            archive.add(PLACE, ".", filter=anonymous)


if __name__ == "__main__":
    keep(Path(sys.argv[1]).resolve())
