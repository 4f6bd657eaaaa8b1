"""Holds this build to each release in tests/releases: its ABI, its interface and what it stored."""

import base64
import json
import os
import shutil
import sqlite3
import tarfile
from contextlib import closing

import pytest

from servers.sinter import eventually, serving
from support.data import simple_batches
from support.release import FOR_EVER, PLACE, RELEASES, abi_breaks, interface_breaks, interface_of, own_place
from support.runner import RELEASE_BINARY, ROOT, Sinter
from support.tables import NAME, left_unchanged, local_path, make_table
from support.upkeep import DAY_MS

KEPT = sorted(file.parent.name for file in RELEASES.glob("*/abi.h"))
LIBRARY = ROOT / "build" / "libsinter.so"


@pytest.fixture(params=KEPT)
def release(request):
    return RELEASES / request.param


@pytest.fixture
def engine_authorizations():
    with own_place() as authorizations:
        yield authorizations


@pytest.fixture
def facts(release, engine_authorizations):
    """Unpacks the release's lake, and gives what the release said of it."""
    with tarfile.open(release / "lake.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "tar_filter", None)
        archive.extractall(PLACE)
    return json.loads((PLACE / "facts.json").read_text())


@pytest.fixture
def later(facts):
    """This build, in that lake."""
    return Sinter(RELEASE_BINARY, PLACE)


def assert_still_has(now, before, path: str) -> None:
    """Objects may have gained members."""
    if isinstance(before, dict):
        for key, value in before.items():
            assert key in now, f"{path}.{key} is gone"
            assert_still_has(now[key], value, f"{path}.{key}")
    elif isinstance(before, list):
        for index, (one, other) in enumerate(zip(now, before, strict=True)):
            assert_still_has(one, other, f"{path}[{index}]")
    else:
        assert now == before, path


def age_the_mark(folder) -> None:
    """Its grace is then over, whatever this machine's clock says."""
    (marks,) = folder.glob("orphans-*")
    lines = marks.read_text().split("\n")
    location, size, _, _, kind = json.loads(lines[1])
    os.utime(local_path(location), (10**9, 10**9))
    lines[1] = json.dumps([location, size, 10**12, 10**12 + 4 * DAY_MS, kind], separators=(",", ":"))
    marks.write_text("\n".join(lines))


def test_its_programs_link_and_agree_on_every_struct(release):
    assert abi_breaks(release / "abi.h", ROOT / "include", LIBRARY) == ""


def test_a_break_of_the_abi_or_the_interface_is_noticed(tmp_path):
    checks = RELEASES / KEPT[0] / "abi.h"
    headers = shutil.copytree(ROOT / "include", tmp_path / "include")
    text = (headers / "sinter.h").read_text()
    for old, new, complaint in [
        ("size_t size;", "size_t size; int added;", "offsetof("),
        ("sinter_free(void *", "sinter_free(int, void *", "sinter_free"),
    ]:
        (headers / "sinter.h").write_text(text.replace(old, new))
        assert complaint in abi_breaks(checks, headers, LIBRARY)
    assert "undefined reference to `sinter_free'" in abi_breaks(checks, ROOT / "include", "-lm")
    now = {"a": {"x", "new"}, "a requires": {"new"}}
    assert interface_breaks("a | x y\na requires |\nb |\n", now) == [
        "a lacks y",
        "a requires new",
        "b is gone",
    ]


def test_its_state_and_its_catalogs_give_the_same_answers(release, facts, later, engine_authorizations):
    for command, answer in facts["commands"].items():
        assert_still_has(later.json(*command.split()), answer, command)
    with serving(PLACE, binary=later.binary) as server:
        server.key = facts["key"]
        for path, answer in facts["routes"].items():
            assert_still_has(server.get(path), answer, path)
        tables = "/api/v1/buckets/default/tables"
        server.call("GET", f"{tables}/shop.orders", key=facts["reader_key"])
        server.call("GET", f"{tables}/shop.parts", key=facts["reader_key"], status=403)
        server.call("GET", f"{tables}/shop.orders", key=facts["revoked_key"], status=401)
        assert server.get("/api/v1/scheduler")["state"] == "paused"
        sent = eventually(lambda: engine_authorizations)[0]
        assert base64.b64decode(sent.removeprefix("Basic ")) == b"sinter:hunter2"
        interface = interface_of(ROOT / "build", server)
    assert interface_breaks((release / "interface.txt").read_text(), interface) == []


def test_its_tables_keep_their_rows_and_their_unfinished_work(later):
    assert later("sql", "--format", "csv", "FROM outside").stdout.split() == ["id", "7"]
    assert later("scan", "shop.orders", "--ref", "first", "--format", "csv").stdout.split()[1:] == [*"1234"]
    assert later.json("compact", "shop.orders", "--all-files", "--verify")["files_in"] == 1
    assert later.scanned_ids("shop.orders") == [1, 2, 3, 4]

    assert later.json("latest", "iot.readings", "-o", "latest.csv")["index"] == "current"
    age_the_mark(PLACE / "warehouse/iot/readings/_sinter")
    expiry = later.json("expire", "iot.readings", "--older-than", FOR_EVER)
    assert (expiry["snapshots_expired"], expiry["data_files_deleted"]) == (0, 3)
    swept = later.json("orphans", "iot.readings")
    assert [file["path"].split("/")[-1] for file in swept["files"]] == ["orphan.parquet"]
    assert (swept["files_marked"], swept["files_deleted"]) == (0, 1)
    assert later.json("check", "iot.readings", "--deep")["rows_decoded"] == 3


def test_its_plan_and_its_result_are_finished_and_committed(later):
    later("work", "plan.json", "--task", "1", "-o", "results/1.json")
    report = later.json("commit", "plan.json", "results", env={"SINTER_MIN_ORPHAN_AGE": FOR_EVER})
    assert (report["files_in"], report["files_out"], report["tasks_left"]) == (4, 2, 0)
    assert later.scanned_ids("shop.parts") == [1, 2, 3, 4]


def test_its_export_is_imported(facts, later):
    words = ["--key", facts["export_key"], "--acknowledge-risk", "--state", "another"]
    later("archive", "import", "jobs.export", *words)
    job = later.json("archive", "show", "old-orders", "--state", "another")
    assert_still_has(job["definition"], facts["commands"]["archive show old-orders"]["definition"], "job")


def test_the_state_of_a_later_release_is_refused_and_left_alone(release_sinter, catalog, tmp_path):
    table = make_table(catalog, simple_batches(2))
    release_sinter("runs", "--state", "state")
    with closing(sqlite3.connect(tmp_path / "state/state.db")) as state:
        state.execute("PRAGMA user_version = 1000")
    before = (tmp_path / "state/state.db").read_bytes()
    commands = [f"{name} {NAME}" for name in ("compact", "expire", "orphans", "maintain")]
    with left_unchanged(table):
        for command in [
            *commands,
            "doctor",
            "runs",
            "keys list",
            "archive list",
            "serve --listen 127.0.0.1:0",
        ]:
            done = release_sinter(*command.split(), "--state", "state", status=1)
            assert "from a later Sinter" in done.stdout + done.stderr, command
    assert (tmp_path / "state/state.db").read_bytes() == before
