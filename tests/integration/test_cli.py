"""The commands as people and scripts use them: what they print, what they refuse and how they exit."""

import contextlib
import json
import os
import pty
import re
import shlex
import signal
import subprocess
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.transforms import BucketTransform, IdentityTransform
from pyiceberg.types import StringType

from support.compare import assert_same_rows
from support.data import EVERY_TYPE, SIMPLE, random_batches, simple_batches, simple_rows
from support.runner import FIXTURES, ROOT, finish
from support.tables import NAME, data_files, data_paths, files_under, left_unchanged, make_table
from support.text import from_csv, from_jsonl, from_objects

COMMANDS = [
    *["health", "policy", "plan", "maintain", "runs", "cancel", "retention", "compact", "work", "commit"],
    *["undo", "manifests", "expire", "orphans", "check", "tables", "describe", "snapshots"],
    *["files", "scan", "latest", "sql", "create", "upgrade", "drop", "rollback", "refs"],
    *["tag", "branch", "append", "register", "lance compact", "lance cleanup", "lance describe"],
    *["archive check", "archive preview", "archive run", "archive rollback", "doctor", "demo"],
    *["archive add", "archive list", "archive show", "archive enable", "archive disable", "archive edit"],
    *["archive clone", "archive cancel", "archive terminate", "archive delete", "archive approve"],
    *["archive reject", "archive export", "archive import"],
    *["serve", "keys", "audit", "engine add", "engine remove", "engine list"],
    *["engine status", "engine queries", "engine query", "engine cancel", "completions", "manual"],
]

INDEX = FIXTURES / "tables" / "index.json"
FIXTURE_TABLES = json.loads(INDEX.read_text()) if INDEX.exists() else []


@pytest.fixture
def table(catalog):
    """Ids 0 to 11, in three commits."""
    return make_table(catalog, simple_batches(3, 4))


def ids(sinter, *flags) -> list[int]:
    return [row["id"] for row in sinter.json("scan", NAME, *flags)]


def table_of_notes(catalog, *notes):
    count = len(notes)
    return make_table(catalog, [pa.table([range(count), ["east"] * count, notes], schema=SIMPLE)])


def on_terminal(sinter, *arguments, status=0, meanwhile=lambda: None) -> str:
    """Everything that a terminal receives from both streams."""
    ours, theirs = pty.openpty()
    process = sinter.start(*arguments, stdout=theirs, stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    meanwhile()
    received = b""
    with contextlib.suppress(OSError):  # how Linux reports that the other end has closed
        while part := os.read(ours, 65536):
            received += part
    os.close(ours)
    finish(process, status)
    return received.decode()


def test_the_demo_can_be_repeated_and_its_suggestions_work(sinter, catalog):
    first = sinter("demo")
    second = sinter.json("demo")

    assert re.search(r"data files +1,000 +5\n", first.stdout)
    assert first.stderr == ""
    assert second["table"] == "demo.events_2"
    events = catalog.load_table("demo.events")
    before = events.scan(snapshot_id=events.current_snapshot().parent_snapshot_id).to_arrow()
    assert len(before) == second["compaction"]["rows"]
    assert_same_rows(events.scan().to_arrow().sort_by("event_id"), before.sort_by("event_id"))
    for suggestion in first.stdout.split("Try next:\n")[1].split("\n\n")[0].splitlines():
        assert len(sinter(*shlex.split(suggestion)[1:]).stdout.splitlines()) > 3


@pytest.mark.parametrize(
    "arguments", [["demo", "--dry-run"], ["tables"], ["register", NAME, "v1.metadata.json"]]
)
def test_no_catalog_is_made_without_need(sinter, tmp_path, arguments):
    sinter(*arguments, status=0 if "--dry-run" in arguments else 1)
    assert list(tmp_path.iterdir()) == []


def test_tables_lists_nested_namespaces(sinter, catalog):
    assert sinter("tables").stdout == "No tables.\n"
    catalog.create_namespace("a.b")
    for name in [NAME, "a.b.c"]:
        catalog.create_table(name, SIMPLE)
    assert sinter.json("tables") == [
        {"table": "a.b.c", "namespace": "a.b", "name": "c"},
        {"table": NAME, "namespace": "db", "name": "t"},
    ]
    assert sinter("scan", "a.b.c", "--format", "csv").stdout == "id,region,note\n"


def test_the_catalog_can_be_named_in_every_way(sinter, table, warehouse, tmp_path):
    for flags, env in [
        (["--catalog", warehouse], {"SINTER_CATALOG": "/absent"}),
        (["--catalog", f"sqlite:///{warehouse}/catalog.db"], {}),
        (["--catalog=~/warehouse/"], {"HOME": str(tmp_path)}),
        ([], {"SINTER_CATALOG": f"{warehouse} \r"}),
    ]:
        assert NAME in sinter(*flags, "tables", env=env, cwd=warehouse).stdout


def test_describe_agrees_with_pyiceberg_and_hides_secrets(sinter, catalog):
    partition_by = [("region", IdentityTransform()), ("id", BucketTransform(2))]
    table = make_table(catalog, simple_batches(2, 10), {"s3.secret-access-key": "hunter2"}, partition_by)

    described, text = sinter.json("describe", NAME), sinter("describe", NAME).stdout

    assert described["snapshot_id"] == str(table.current_snapshot().snapshot_id)
    assert described["uuid"] == str(table.metadata.table_uuid)
    assert (described["data_files"], described["rows"]) == (len(data_files(table)), 20)
    assert described["bytes"] == sum(path.stat().st_size for path in data_paths(table))
    assert re.search(r"Partitioned by +region, bucket\(2, id\)\n", text)
    assert re.search(r"1 +id +long +yes\n", text)
    assert "hunter2" not in text + str(described)


def test_snapshots_and_files_agree_with_pyiceberg(sinter, table):
    history = [str(snapshot.snapshot_id) for snapshot in table.snapshots()]
    snapshots, files = sinter.json("snapshots", NAME), sinter.json("files", NAME)

    assert [(s["snapshot_id"], s["rows"]) for s in snapshots] == list(zip(history, [4, 8, 12], strict=True))
    assert [s["refs"] for s in snapshots] == [[], [], ["main"]]
    assert [file["snapshot_id"] for file in files] == history
    assert {(f["path"], f["bytes"]) for f in files} == {
        (f.file_path, f.file_size_in_bytes) for f in data_files(table)
    }
    assert sinter.json("files", NAME, "--snapshot", history[0]) == files[:1]
    assert sinter.json("files", NAME, "--where", "id >= 8") == files[2:]
    assert all(file["path"] in sinter("files", NAME).stdout for file in files)


def test_register_adds_a_table_once(sinter, catalog, table):
    sinter("register", "other.twin", table.metadata_location, "--dry-run")
    assert not catalog.table_exists("other.twin")
    sinter("register", "other.twin", table.metadata_location)
    assert len(catalog.load_table("other.twin").scan().to_arrow()) == 12
    for flags in [[], ["--dry-run"]]:
        assert "exists" in sinter("register", NAME, table.metadata_location, *flags, status=1).stderr


def test_scan_gives_every_type_in_every_format(sinter, catalog, tmp_path):
    table = make_table(catalog, random_batches(EVERY_TYPE, 3))
    # From the files, because PyIceberg writes a null list of structs as an empty one.
    expected = pa.concat_tables(map(pq.read_table, data_paths(table))).sort_by("id")

    assert_same_rows(from_jsonl(sinter("scan", NAME, "--format", "jsonl").stdout, EVERY_TYPE), expected)
    assert_same_rows(from_csv(sinter("scan", NAME, "--format", "CSV").stdout, EVERY_TYPE), expected)
    assert_same_rows(from_objects(sinter.json("scan", NAME), EVERY_TYPE), expected)
    assert sinter.json("scan", NAME, "-o", "rows.parquet")["rows"] == len(expected)
    assert_same_rows(pq.read_table(tmp_path / "rows.parquet"), expected)
    assert len(sinter("scan", NAME).stdout.splitlines()) == 2 + len(expected)


def test_scan_picks_columns_and_filters_by_others(sinter, catalog):
    batches = random_batches(EVERY_TYPE, 2)
    make_table(catalog, batches)
    rows = pa.concat_tables(batches).to_pylist()

    got = sinter.json(
        "scan", NAME, "--columns", " Route.Name , id", "--where", "point.label is null and small > 0"
    )

    assert got == [
        {"route.name": (row["route"] or {}).get("name"), "id": row["id"]}
        for row in rows
        if (row["point"] or {}).get("label") is None and (row["small"] or 0) > 0
    ]
    assert list(got[0]) == ["route.name", "id"]


def test_the_limit_counts_matching_rows(sinter, table):
    assert ids(sinter, "--where", "region = 'west'", "--limit", 3) == [1, 3, 5]
    assert ids(sinter, "--limit", 0) == []
    assert (
        ids(sinter, "--limit", 1, "--columns", "*") == ids(sinter, "--limit", 1, "--columns", "'id'") == [0]
    )


def test_a_snapshot_or_tag_has_its_own_schema_and_a_branch_the_current_one(sinter, table):
    first = table.snapshots()[0].snapshot_id
    table.manage_snapshots().create_tag(first, "v1").create_branch(first, "audit").commit()
    with table.update_schema() as schema:
        schema.rename_column("note", "remark").add_column("extra", StringType())

    for flags, header in [
        (["--snapshot", first], "id,region,note"),
        (["--ref", "v1"], "id,region,note"),
        (["--ref", "audit"], "id,region,remark,extra"),
    ]:
        lines = sinter("scan", NAME, "--format", "csv", *flags).stdout.splitlines()
        assert (lines[0], len(lines)) == (header, 5)


@pytest.mark.parametrize("entry", [pytest.param(t, id=t["name"]) for t in FIXTURE_TABLES] or [None])
def test_scan_gives_the_live_rows_of_other_engines(sinter, fixtures, entry):
    folder = fixtures / "tables" / entry["name"]
    arguments = [folder / entry["metadata"], "--map-path", f"{entry['location']}={folder}"]
    assert len(sinter.json("files", *arguments)) == entry["data_files"] + entry["delete_files"]
    assert sinter.json("describe", *arguments)["format_version"] == entry["format_version"]

    assert len(sinter("scan", *arguments, "--format", "jsonl").stdout.splitlines()) == entry["rows"]


def test_an_output_file_is_replaced_only_by_a_whole_one(sinter, table, tmp_path):
    output = tmp_path / "out" / "rows.csv"
    output.parent.mkdir()
    assert sinter("scan", NAME, "-o", output).stdout == f"Wrote 12 rows to {output}.\n"
    assert from_csv(output.read_text(), SIMPLE)["id"].to_pylist() == list(range(12))
    before = files_under(output.parent)
    missing = data_paths(table)[0]
    missing.unlink()

    assert missing.name in sinter("scan", NAME, "-o", output, status=1).stderr
    assert files_under(output.parent) == before


def test_text_cannot_drive_a_terminal(sinter, catalog):
    table = table_of_notes(catalog, "\x1b]0;title\x07\u202e")
    table.transaction().set_properties({"comment": "\x1b[2J"}).commit_transaction()
    for arguments in [
        ["describe", NAME],
        *(["scan", NAME, "--format", f] for f in ["table", "csv", "jsonl"]),
    ]:
        shown = on_terminal(sinter, *arguments)
        assert "1b" in shown
        assert not set(shown) & set("\x1b\x07\u202e")
    assert "\x1b" not in sinter("describe", "db.\x1b[2J", status=1).stderr
    assert "add -o FILE" in on_terminal(sinter, "scan", NAME, "--format", "parquet", status=2)
    assert "add -o FILE" in on_terminal(sinter, "scan", NAME, "--format", "arrows", status=2)


def test_csv_is_exact_and_points_to_the_format_for_spreadsheets(sinter, catalog):
    table_of_notes(catalog, "=1+1")
    exact, safe = (sinter("scan", NAME, "--columns", "note", "--format", f) for f in ["csv", "spreadsheet"])
    assert exact.stdout == "note\n=1+1\n"
    assert "--format spreadsheet" in exact.stderr
    assert (safe.stdout, safe.stderr) == ("\ufeffnote\n'=1+1\n", "")


def test_a_terminal_gets_a_bar_that_is_gone_at_the_end(sinter, catalog, tmp_path):
    make_table(catalog, [simple_rows(0, 50_000)])
    os.mkfifo(tmp_path / "rows.csv")

    def hold_up_the_scan():
        with (tmp_path / "rows.csv").open("rb") as rows:
            time.sleep(0.2)  # a job that ends within 0.1 s shows no bar
            rows.read()

    shown = on_terminal(sinter, "scan", NAME, "-o", "rows.csv", meanwhile=hold_up_the_scan)

    assert re.search(r"\rscanning \[#*-*\] \d+%", shown)
    assert shown.endswith("\r\x1b[KWrote 50,000 rows to rows.csv.\r\n")


def test_a_closed_pipe_is_no_failure_but_a_full_disk_is(sinter, table):
    reading, writing = os.pipe()
    os.close(reading)
    for command in ["scan", "files"]:
        assert sinter(command, NAME, stdout=writing).stderr == ""
        with open("/dev/full", "w") as full:
            assert "No space left" in sinter(command, NAME, stdout=full, status=1).stderr
    os.close(writing)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_scan_as_a_failure(sinter, catalog, number):
    make_table(catalog, [simple_rows(0, 50_000)])
    process = sinter.start("scan", NAME, "--format", "csv")
    os.read(process.stdout.fileno(), 1)  # it has begun, and cannot end until the pipe is emptied
    process.send_signal(number)
    result = finish(process, 1)
    assert "cancelled" in result.stderr
    assert len(result.stdout.splitlines()) < 50_000


def test_compact_tells_the_plan_the_result_and_that_nothing_is_left(sinter, table):
    with left_unchanged(table):
        assert "Would compact db.t: 3 files" in sinter("compact", NAME, "--dry-run").stdout
    done = sinter("compact", NAME, "--verify").stdout
    assert "Compacted db.t: 3 files into 1 (12 rows)" in done
    assert re.search(r"data files +3 +1\n", done)
    assert f"snapshot {table.refresh().current_snapshot().snapshot_id}" in done
    with left_unchanged(table):
        assert sinter("compact", NAME).stdout.startswith("Nothing to compact")


def test_options_are_understood_as_people_type_them(sinter, table):
    for arguments in [
        ["--dry-run", "--target-size", "1.5 mib", "compact", NAME],
        ["Compact", "--Target_Size=1536K", "--dry-run", "--", f" {NAME} "],
        ["compact", "`db`.`t`", "--target-size", "1572864", "--strategy", "Bin-Pack", "--dry-run"],
    ]:
        report = json.loads(sinter("--json", *arguments).stdout)
        assert (report["target_size_bytes"], report["files_in"], report["dry_run"]) == (1572864, 3, True)


MISTAKES = [
    ("compcat db.t", 2, "Did you mean 'compact'?"),
    ("defragment db.t", 2, "unknown command 'defragment'"),
    ("compact", 2, "compact needs TABLE"),
    ("compact db.t db.u", 2, "unexpected argument 'db.u'"),
    ("compact db.tt", 1, "Did you mean 'db.t'?"),
    ("compact db.t --dryrun", 2, "Did you mean '--dry-run'?"),
    ("compact db.t -=x", 2, "unknown option '-'"),
    ("compact db.t \u2014dry-run", 2, "Did you mean '--dry-run'?"),
    ("scan db.t -output=rows.csv", 2, "Did you mean '--output'?"),
    ("--catlog warehouse compact db.t", 2, "Did you mean '--catalog'?"),
    ("compact db.t --limit 1", 2, "--limit is an option of scan"),
    ("compact db.t --branch --dry-run", 2, "--branch needs a value"),
    ("compact db.t --branch mian", 1, "Did you mean 'main'?"),
    ("compact db.t --where ''", 2, "--where: it is empty"),
    ("compact db.t --where id=1 --where id=2", 2, "given twice"),
    ("compact db.t --where 'regoin = 1'", 2, "Did you mean 'region'?"),
    ("compact db.t --target-size 1,5GB", 2, "--target-size: '1,5GB' is not a size"),
    ("compact db.t --min-age 5", 2, "needs a unit"),
    ("compact db.t --threads 0", 2, "at least 1"),
    ("compact db.t --map-path /old", 2, "OLD=NEW"),
    ("compact db.t --strategy sort", 2, "the table has no sort order"),
    ("compact db.t --strategy binpack --sort-by id", 2, "does not sort"),
    ("compact db.t --sort-by 'id, regoin desc'", 2, "Did you mean 'region'?"),
    ("compact db.t --deleted-percent 0.3", 2, "a whole number of percent"),
    ("compact db.t --engine trino", 1, "sinter engine add"),
    ("compact db.t -p token:hunter2", 2, "KEY=VALUE"),
    ("compact db.t --min-tasks 2", 2, "go with --plan-out"),
    ("scan db.t --columns id,ntoe", 2, "Did you mean 'note'?"),
    ("scan db.t --columns id,ID", 2, "twice"),
    ("scan db.t --snapshot 1", 1, "no snapshot 1"),
    ("scan db.t --snapshot 1 --ref main", 2, "not both"),
    ("scan db.t --format csv", 2, "cannot share standard output"),
    ("scan db.t -o rows.xlsx", 2, "give --format"),
    ("scan db.t -o absent/rows.csv", 1, "absent/rows.csv: No such file"),
]


def test_a_mistake_is_named_on_both_streams_and_changes_nothing(sinter, table):
    with left_unchanged(table):
        for line, status, message in MISTAKES:
            result = sinter(*shlex.split(line), "--json", status=status)
            error = json.loads(result.stdout)["error"]
            assert message in result.stderr, line
            assert (result.stderr, status) == (f"sinter: {error['message']}\n", error["exit_status"])
            assert "hunter2" not in result.stderr


def test_help_fits_a_terminal_and_the_manual_has_every_option(sinter):
    manual = (ROOT / "docs" / "commands.md").read_text()
    manual += "".join((ROOT / "docs" / page).read_text() for page in re.findall(r"\]\(([\w-]+\.md)", manual))
    overview = sinter("--help").stdout
    assert re.findall(r"^  (\w+(?: \w+)?)  ", overview, re.MULTILINE) == COMMANDS
    assert sinter(status=2).stderr == overview
    assert re.fullmatch(r"sinter \d+\.\d+\.\d+\n", sinter("--version").stdout)
    for text in [overview, *(sinter(*command.split(), "--help").stdout for command in COMMANDS)]:
        assert max(map(len, text.splitlines())) <= 80
        assert [option for option in re.findall(r"--[a-z-]+", text) if option not in manual] == []


def test_the_example_in_the_library_manual_works(table, tmp_path):
    example = re.search(r"```c\n(.*?)```", (ROOT / "docs" / "library.md").read_text(), re.DOTALL)[1]
    (tmp_path / "example.c").write_text(example.replace("shop.orders", NAME))
    flags = [f"-I{ROOT}/include", f"-L{ROOT}/build", f"-Wl,-rpath,{ROOT}/build", "-lsinter"]
    subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", "example.c", *flags], cwd=tmp_path, check=True)

    printed = subprocess.run(["./a.out"], cwd=tmp_path, check=True, capture_output=True).stdout

    assert json.loads(printed)["files_in"] == 3
    assert len(data_files(table)) == 1
