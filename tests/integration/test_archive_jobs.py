"""Stored archive jobs: their schedules, their life cycle, and the server that runs them."""

import json
import os
import signal
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from servers.postgres import postgres  # noqa: F401
from servers.sinter import eventually, serving
from servers.webhook import webhook
from sinter import Lake
from support.runner import finish

JOBS = "/api/v1/archive/jobs"
# For jobs that are never run.
NOWHERE = {"source": "postgresql://app:hunter2@127.0.0.1:1/shop?sslmode=disable", "target": "iceberg:archive"}
ROWS = 30


class Shop:
    """A table `orders`, and jobs that move it to another database. They wait while the gate is shut."""

    def __init__(self, server):
        self.source, self.target = server.new_database(), server.new_database()
        self.source.execute(
            "CREATE TABLE orders (id int PRIMARY KEY, note text)",
            f"INSERT INTO orders SELECT i, 'n' || i FROM generate_series(1, {ROWS}) i",
            "CREATE TABLE gate AS SELECT 0 AS cpu",
        )

    def job(self, name="old", **more) -> dict:
        places = {"source": self.source.url, "target": self.target.url}
        gated = {"throttle": {"cpu-percent": 50, "cpu-query": "SELECT cpu FROM gate"}}
        return {"name": name, "tables": ["orders"], "delete-source": True} | places | gated | more

    def set_gate(self, *, shut: bool) -> None:
        self.source.execute(f"UPDATE gate SET cpu = {100 if shut else 0}")

    def left(self) -> int:
        return self.source.execute("SELECT count(*) FROM orders")[0][0]

    def is_archived(self) -> bool:
        copies = self.target.execute("SELECT id, note FROM orders ORDER BY id")
        return self.left() == 0 and copies == [(i, f"n{i}") for i in range(1, ROWS + 1)]


@pytest.fixture
def shop(postgres):  # noqa: F811
    return Shop(postgres)


def job_file(sinter, job: dict) -> str:
    (sinter.folder / "job.yaml").write_text(json.dumps(job))
    return "job.yaml"


def add(sinter, job: dict, *flags) -> dict:
    return sinter.json("archive", "add", job_file(sinter, job), *flags)


def refusal(sinter, *words, status=1) -> str:
    return sinter("archive", *words, status=status).stderr


def statuses(sinter, name="old") -> list[str]:
    return [run["status"] for run in reversed(sinter.json("archive", "show", name)["runs"])]


def runs(server, name="old") -> list[tuple[str, str]]:
    return [(run["trigger"], run["status"]) for run in reversed(server.get(f"{JOBS}/{name}/runs")["runs"])]


def await_runs(server, *expected, name="old") -> None:
    with suppress(AssertionError):
        eventually(lambda: runs(server, name) == list(expected), seconds=30)
    assert runs(server, name) == list(expected)


def new_key(server, *allow) -> str:
    key = server.call("POST", "/api/v1/keys", {"name": "test", "allow": list(allow)})
    return f"{key['key_id']}:{key['secret']}"


def children(server) -> list[int]:
    lists = Path(f"/proc/{server.process.pid}/task").glob("*/children")
    return [int(pid) for file in lists for pid in file.read_text().split()]


def holds_password(folder: Path) -> list[str]:
    files = (file for file in folder.rglob("*") if file.is_file() and file.name != "job.yaml")
    return [file.name for file in files if b"hunter2" in file.read_bytes()]


@pytest.fixture(scope="module")
def idle_server(tmp_path_factory):
    """For dry runs."""
    with serving(tmp_path_factory.mktemp("idle")) as server:
        yield server


def planned(server, schedule, zone="UTC", status=201) -> dict:
    job = NOWHERE | {"name": "old", "schedule": schedule, "zone": zone}
    return server.call("POST", JOBS, {"definition": job, "dry_run": True}, status=status)


# ---- Schedules


def test_times_are_read_as_people_type_them(idle_server):
    typed = {
        "2131-01-31 14:05": "2131-01-31T14:05:00+01:00",
        "2131-07-31T14:05:09.250Z": "2131-07-31T16:05:09+02:00",
        "2131/1/31 2:05 PM UTC+8": "2131-01-31T07:05:00+01:00",
        "2131-01-31 12am America/New_York": "2131-01-31T06:00:00+01:00",
        "\u201c31.01.2131\u00a0 14.05\u201d": "2131-01-31T14:05:00+01:00",
        "Wed, January 31st, 2131 at 2 p.m.": "2131-01-31T14:00:00+01:00",
        "31-Jan-2131": "2131-01-31T00:00:00+01:00",
        "01/31/2131 24:00": "2131-02-01T00:00:00+01:00",
        "21310131T140500-0500": "2131-01-31T20:05:00+01:00",
    }
    assert {text: planned(idle_server, text, "Europe/Oslo")["upcoming"][0] for text in typed} == typed

    pinned = planned(idle_server, "tomorrow 2am", "+08:00")
    assert pinned["definition"]["schedule"] == pinned["upcoming"][0]
    assert pinned["upcoming"][0].endswith("T02:00:00+08:00")


def test_a_doubtful_schedule_is_refused_with_its_cause(idle_server):
    causes = {
        "01/02/2131 10:00": "2131-02-01 or 2131-01-02",
        "2131-02-30": "no such date",
        "Mon 2131-01-31": "day of the week",
        "2131-01-31 10:00 CST": "does not settle the zone",
        "2020-01-31": "has passed",
        "02:00": '"0 2 * * *"',
        "0 0 2 * * ?": "Leave out seconds",
        "0 24 * * *": "the hour '24'",
        "*/90 * * * *": "a step is from 1 to 60",
        "0 0 30 2 *": "no date ever meets it",
        "@reboot": "@daily",
        "* " * 600: "1000 bytes",
    }
    messages = {text: planned(idle_server, text, status=400)["error"]["message"] for text in causes}
    assert {text: message for text, message in messages.items() if causes[text] not in message} == {}


def test_cron_takes_the_times_that_it_names(idle_server):
    rules = {
        "@weekly": lambda t: (t.minute, t.hour, t.isoweekday()) == (0, 0, 7),
        "10-50/20 22-1 * * *": lambda t: t.minute in (10, 30, 50) and t.hour in (22, 23, 0, 1),
        "0 3 * * FRI-mon, Wednesday": lambda t: (t.minute, t.hour) == (0, 3) and t.isoweekday() not in (2, 4),
        "0 0 13 * 5": lambda t: (t.minute, t.hour) == (0, 0) and (t.day == 13 or t.isoweekday() == 5),
        "0 0 */2 * 7": lambda t: (t.minute, t.hour) == (0, 0) and t.day % 2 and t.isoweekday() == 7,
        "0 0 L jan-dec ?": lambda t: (t.minute, t.hour) == (0, 0) and (t + timedelta(days=1)).day == 1,
    }
    for text, is_taken in rules.items():
        job = planned(idle_server, text, "+05:30")
        times = list(map(datetime.fromisoformat, job["upcoming"]))
        first = datetime.fromisoformat(job["next_run_at"])
        steps = (first + timedelta(minutes=10 * i) for i in range((times[-1] - first).days * 144 + 145))
        expected = [t for t in steps if first < t <= times[-1] and is_taken(t.astimezone(times[0].tzinfo))]
        assert is_taken(first.astimezone(times[0].tzinfo)), text
        assert [t for t in times if t > first] == expected, text
        assert len(times) == 5


def test_a_time_runs_once_when_the_clocks_skip_or_repeat_it(idle_server):
    oslo, year = ZoneInfo("Europe/Oslo"), datetime.now(UTC).year + 2

    def change(month: int, hour: int) -> tuple[datetime, list[str]]:
        """The last Sunday of the month, and the times that cron gives on it."""
        day = max(
            d for d in (datetime(year, month, n, tzinfo=oslo) for n in range(25, 32)) if d.weekday() == 6
        )
        times = planned(idle_server, f"30 {hour} {day.day} {month} *", "Europe/Oslo")["upcoming"]
        return day, [time[11:] for time in times if time.startswith(str(year))]

    spring, skipped = change(3, 2)
    autumn, repeated = change(10, 2)
    assert (skipped, repeated) == (["03:00:00+02:00"], ["02:30:00+02:00"])
    assert planned(idle_server, f"{spring:%F} 02:30", "Europe/Oslo")["upcoming"] == [
        f"{spring:%F}T03:00:00+02:00"
    ]
    assert planned(idle_server, f"{autumn:%F} 02:30", "Europe/Oslo")["upcoming"] == [
        f"{autumn:%F}T02:30:00+02:00"
    ]

    # What takes every hour follows real time. The expression asks for that date on a Sunday.
    for day, hours in ((spring, ["00", "01", "03", "04", "05"]), (autumn, ["00", "01", "02", "02", "03"])):
        times = planned(idle_server, f"30 * {day.day} {day.month} */7", "Europe/Oslo")["upcoming"]
        assert [time[:13] for time in times] == [f"{day:%F}T{hour}" for hour in hours]


# ---- The commands


def test_each_status_allows_only_what_it_should(sinter):
    def show():
        return sinter.json("archive", "show", "old")

    assert add(sinter, NOWHERE | {"name": "old"}, "--dry-run")["dry_run"]
    wordy = job_file(sinter, NOWHERE | {"description": "x" * 2001})
    assert "limit of 2000 bytes" in refusal(sinter, "add", wordy, status=2)
    assert sinter.json("archive", "list") == []
    add(sinter, NOWHERE | {"name": "old", "schedule": "0 2 * * *", "project": "shop"})
    assert "already" in refusal(sinter, "add", "job.yaml")
    assert "Disable it first" in refusal(sinter, "edit", "old", "--schedule", "@daily")
    assert "Terminate it first" in refusal(sinter, "delete", "old")

    sinter("archive", "disable", "old", "--comment", "for the sale")
    assert (show()["allowed"], show()["next_run_at"]) == (["rollback", "enable", "edit", "terminate"], None)
    assert "status is disabled" in refusal(sinter, "run", "old")
    assert "cannot be renamed" in refusal(
        sinter, "edit", "old", job_file(sinter, NOWHERE | {"name": "new"}), status=2
    )
    edited = sinter.json("archive", "edit", "old", "--schedule", "@monthly")
    assert (edited["status"], edited["revision"], edited["has_secret"]) == ("disabled", 2, True)
    sinter("archive", "enable", "old")

    sinter("archive", "clone", "old", "once", "--schedule", "now", "--project", "other", "--enable")
    assert "no schedule" in refusal(sinter, "disable", "once")
    assert [job["name"] for job in sinter.json("archive", "list", "--project", "shop")] == ["old"]
    ended = sinter.json("archive", "terminate", "old", "olf", "once", status=1)["jobs"]
    assert [job["status"] for job in ended] == ["terminated", None, "terminated"]
    assert "status is terminated" in refusal(sinter, "enable", "old")

    history = show()["history"][::-1]
    assert [change["event"] for change in history] == [
        "created",
        "disabled",
        "edited",
        "enabled",
        "terminated",
    ]
    assert history[2]["settings"] == [{"setting": "schedule", "before": "0 2 * * *", "after": "@monthly"}]
    text = sinter("archive", "show", "old").stdout
    assert "for the sale" in text
    assert "hunter2" not in text

    sinter("archive", "delete", "old", "once")
    assert sinter.json("archive", "list") == []
    audited = sinter.json("audit", "--resource", "archive/old", "--outcome", "succeeded")[::-1]
    events = "Create Disable Edit Enable Clone Terminate Delete"
    assert [entry["event"] for entry in audited] == [f"{event}ArchiveJob" for event in events.split()]
    assert holds_password(sinter.folder) == []


def test_the_help_leads_to_a_job_that_can_be_stored(sinter):
    text = sinter("archive", "--help").stdout
    assert "compact" not in text
    assert max(map(len, text.splitlines())) <= 80
    example = text.split("A job file:\n")[1].split("\n\n")[0].splitlines()
    (sinter.folder / "job.yaml").write_text("\n".join(line for line in example if "  source:" not in line))
    added = sinter.json("archive", "add", "job.yaml", "--source", NOWHERE["source"])
    assert (added["name"], added["timing"], added["deletes_source"]) == ("old-orders", "periodic", True)


def test_a_stored_job_runs_by_name_and_leaves_records(sinter, shop):
    problems = sinter.json("archive", "check", job_file(sinter, shop.job(schedule="0 25 * * *")), status=1)
    assert [problem["kind"] for problem in problems["problems"]] == ["schedule"]
    add(sinter, shop.job(**{"max-duration": "200ms"}))
    lake = Lake(sinter.folder / "warehouse", state=sinter.folder / "home" / ".local" / "state" / "sinter")
    assert lake.archive_preview("old").rows == ROWS

    shop.set_gate(shut=True)
    assert not sinter.json("archive", "run", "old")["finished"]
    assert sinter.json("archive", "list")[0]["status"] == "paused"
    # It keeps its password, although this spells the URLs as they are shown.
    definition = sinter.json("archive", "show", "old")["definition"]
    del definition["max-duration"]
    sinter("archive", "edit", "old", job_file(sinter, definition))
    sinter("archive", "enable", "old")
    shop.set_gate(shut=False)
    sinter("archive", "run", "old")
    assert shop.is_archived()
    assert "status is completed" in refusal(sinter, "run", "old")

    sinter("archive", "rollback", "old")
    assert shop.left() == ROWS
    records = sinter.json("archive", "show", "old")["runs"]
    assert [(r["kind"], r["status"], r["rows_deleted"], r["rows_restored"]) for r in records] == [
        ("rollback", "succeeded", None, ROWS),
        ("run", "succeeded", ROWS, None),
        ("run", "paused", 0, None),
    ]
    sinter("archive", "run", job_file(sinter, shop.job(name="other")))
    sinter("archive", "run", job_file(sinter, shop.job(name="other")), "--dry-run")
    audited = [entry for entry in sinter.json("audit")[::-1] if entry["event"].startswith("archive_")]
    assert [(e["event"], e["resource"], e["outcome"], e["details"].get("rows_deleted")) for e in audited] == [
        ("archive_run", "archive/old", "succeeded", 0),
        ("archive_run", "archive/old", "succeeded", ROWS),
        ("archive_run", "archive/old", "failed", None),
        ("archive_rollback", "archive/old", "succeeded", None),
        ("archive_run", "archive/other", "succeeded", ROWS),
    ]
    assert audited[0]["key_id"].startswith("local/")
    assert "hunter2" not in json.dumps(audited)


def test_a_commands_run_can_be_killed_or_terminated_and_never_overlaps(sinter, shop):
    add(sinter, shop.job(schedule="@yearly"))
    shop.set_gate(shut=True)
    killed = sinter.start("archive", "run", "old")
    eventually(lambda: statuses(sinter) == ["running"])
    assert "until its run or rollback has ended" in refusal(sinter, "run", "old")
    killed.kill()
    killed.communicate()
    # A time that has passed since is still owed a run.
    with closing(sqlite3.connect(sinter.folder / "home/.local/state/sinter/state.db")) as state, state:
        state.execute("UPDATE archive_jobs SET due_ms = 1")
    assert sinter.json("archive", "list")[0]["next_run_at"].startswith("1970")
    assert statuses(sinter) == ["interrupted"]

    stopped = sinter.start("archive", "run", "old")
    eventually(lambda: statuses(sinter)[-1] == "running")
    sinter("archive", "terminate", "old")
    assert "terminated by local/" in finish(stopped, 1).stderr
    assert (statuses(sinter), shop.left()) == (["interrupted", "stopped"], ROWS)


def test_an_export_opens_only_with_its_key_and_imports_what_is_chosen(sinter, shop):
    add(sinter, shop.job(project="shop"))
    add(sinter, NOWHERE | {"name": "other", "project": "shop", "approval": True})
    sinter("archive", "approve", "other", "--force")
    key = sinter.json("archive", "export", "--project", "shop", "-o", "jobs.export")["key"]
    (sinter.folder / "key.txt").write_text(f"\ufeff{key.lower()}\r\n")
    export = sinter.folder / "jobs.export"
    text = export.read_text()
    importing = ("import", "jobs.export", "--key-file", "key.txt")
    elsewhere = ("--state", "elsewhere")

    assert "not this export's" in refusal(sinter, "import", "jobs.export", "--key", "0" * 40, status=2)
    for damaged, cause in [
        (text[:60] + text[60:].swapcase(), "altered"),
        (text.replace("jobs 1", "jobs 2"), "later Sinter"),
        (text + " " * 6 * 2**20, "limit of 6MB"),
    ]:
        export.write_text(damaged)
        assert cause in refusal(sinter, *importing, "--list", status=2)
    export.write_text(text, newline="\r\n")
    contents = sinter.json("archive", *importing, "--list")["contents"]
    assert [(job["name"], job["name_taken"]) for job in contents] == [("old", True), ("other", True)]
    assert "acknowledge-risk" in refusal(sinter, *importing, *elsewhere, status=2)

    importing += ("--acknowledge-risk", *elsewhere)
    other = sinter.json("archive", *importing, "other", "--source", "mysql://127.0.0.1:1/new")["jobs"]
    assert [(job["status"], job["source"]) for job in other] == [
        ("awaiting_approval", "mysql://127.0.0.1:1/new")
    ]
    assert "Nothing was imported" in refusal(sinter, *importing)
    moved = sinter.json("archive", *importing, "old", "--project", "eu", "--target", "out")["jobs"]
    assert [(job["status"], job["project"]) for job in moved] == [("disabled", "eu")]
    sinter("archive", "enable", "old", *elsewhere)
    assert sinter.json("archive", "run", "old", *elsewhere, cwd=sinter.folder)["rows_deleted"] == ROWS
    assert moved[0]["target"] == str(sinter.folder / "out")
    assert holds_password(sinter.folder) == []


# ---- The server


def test_the_server_runs_jobs_now_at_a_time_and_periodically(tmp_path, shop):
    def job(name, where, **more):
        return shop.job(name, tables=[{"name": "orders", "where": where}], **more)

    with webhook() as (env, events), serving(tmp_path, env=env) as server:
        add(server.cli, job("now", "id <= 10"))
        server.call("POST", JOBS, {"definition": job("later", "id BETWEEN 11 AND 20", schedule="in 1s")})
        server.call("POST", JOBS, {"definition": job("yearly", "id > 20", schedule="@yearly")})
        server.call("POST", JOBS, {"definition": job("broken", "missing > 1")})
        for name, status in ("now", "succeeded"), ("later", "succeeded"), ("broken", "failed"):
            await_runs(server, ("schedule", status), name=name)
        later = server.get(f"{JOBS}/later")
        assert datetime.fromisoformat(later["last_run"]["started_at"]) >= datetime.fromisoformat(
            later["schedule"]
        )
        assert [(e["event"], e["job"]) for e in eventually(lambda: events)] == [("archive_failed", "broken")]
        assert shop.left() == 10

        # Its time passes, many times over, while the server is down.
        server.stop()
        with closing(sqlite3.connect(server.state / "state.db")) as state, state:
            state.execute("UPDATE archive_jobs SET due_ms = 1 WHERE name = 'yearly'")
        server.start()
        await_runs(server, ("schedule", "succeeded"), name="yearly")
        assert shop.is_archived()
        assert server.get(f"{JOBS}/yearly")["next_run_at"].endswith("-01-01T00:00:00.000Z")

        first = server.get(JOBS, page_size=3)
        listed = first["jobs"] + server.get(JOBS, page_token=first["next_page_token"])["jobs"]
        assert [job["status"] for job in listed] == ["failed", "completed", "completed", "enabled"]
        assert [job["name"] for job in server.get(JOBS, status="completed", search="LAT")["jobs"]] == [
            "later"
        ]
        assert server.get(later["link"])["name"] == "later"

        dry = server.call("POST", f"{JOBS}/now/rollback", {"dry_run": True})
        assert (dry["result"]["dry_run"], shop.left()) == (True, 0)
        queued = server.call("POST", f"{JOBS}/now/rollback", status=202)
        done = server.get(f"{JOBS}/now/runs/{queued['id']}", wait="30s")
        assert (done["status"], done["result"]["rows_restored"], shop.left()) == ("succeeded", 10, 10)

        export = server.call("POST", "/api/v1/archive/export", {"jobs": ["now", "yearly"]})
        export = {"export": export["export"], "key": export["key"]}
        assert len(server.call("POST", "/api/v1/archive/import/contents", export)["contents"]) == 2
        chosen = {"jobs": ["yearly"], "prefix": "eu-", "acknowledge_risk": True}
        assert (
            server.call("POST", "/api/v1/archive/import", export | chosen)["jobs"][0]["name"] == "eu-yearly"
        )
        server.call("POST", "/api/v1/archive/terminate", {"jobs": ["yearly"]})
        deleted = server.call("POST", "/api/v1/archive/delete", {"jobs": ["yearly", "eu-yearly", "now"]})
        assert [job["ok"] for job in deleted["jobs"]] == [True, False, True]
        assert export["key"] not in json.dumps(server.get("/api/v1/audit"))
    assert holds_password(tmp_path) == []


def test_only_a_second_key_lets_a_job_run(tmp_path, shop):
    with serving(tmp_path, "--require-archive-approval") as server:
        author = new_key(server, "sinter:*ArchiveJob*")
        approver = new_key(server, "sinter:ApproveArchiveJobs")

        def ask(path, body=None, key=author, method="POST", status=None):
            reply = server.call(method, f"{JOBS}{path}", body, key=key, status=status)
            assert "hunter2" not in json.dumps(reply)
            return reply

        def assert_it_does_not_run():
            ask("/old/run", status=409)
            ask("/old/run", {"dry_run": True}, status=409)
            ask("/old/rollback", status=409)
            ask("/old/enable", status=409)
            assert "does not run" in refusal(server.cli, "run", "old")
            assert "does not run" in refusal(server.cli, "run", job_file(server.cli, shop.job()))
            assert (runs(server), shop.left()) == ([], ROWS)

        form = {"definition": shop.job(approval=False)}
        assert server.call("POST", "/api/v1/archive/check", form, key=author)["ok"]
        assert server.call("POST", "/api/v1/archive/preview", form, key=author)["rows"] == ROWS
        ask("", form, key=new_key(server, "read", "write", "maintain", "monitor"), status=403)
        assert ask("", form)["status"] == "awaiting_approval"
        assert "someone else" in ask("/old/approve", status=409)["error"]["message"]
        assert_it_does_not_run()
        ask("/old/reject", {"comment": "keep the last"}, key=approver)
        assert_it_does_not_run()

        shown = server.get(f"{JOBS}/old")["definition"]
        form = {"definition": shown | {"approval": False, "tables": {"name": "orders", "where": "id < 30"}}}
        assert ask("/old/preview", form)["rows"] == ROWS - 1
        assert ask("/old", form, method="PATCH")["status"] == "awaiting_approval"
        assert ask("/old/clone", {"name": "copy", "enable": True})["status"] == "awaiting_approval"
        ask("/old/approve", {"revision": 1}, key=approver, status=409)
        ask("/old/approve", {"revision": 2}, key=approver)
        await_runs(server, ("schedule", "succeeded"))
        assert shop.left() == 1
        assert "not this file" in refusal(server.cli, "run", job_file(server.cli, shop.job()))
        history = server.get(f"{JOBS}/old/history")["history"][::-1]
        assert [change["event"] for change in history] == [
            "created",
            "rejected",
            "edited",
            "approved",
            "completed",
        ]
        assert history[3]["by"] == approver.partition(":")[0]

        asking = job_file(server.cli, shop.job("own", approval=True))
        assert "asks for approval" in refusal(server.cli, "run", asking)
        server.cli("archive", "add", asking)
        assert "someone else" in refusal(server.cli, "approve", "own")
    assert holds_password(tmp_path) == []


def test_what_is_approved_is_what_was_read(tmp_path):
    with serving(tmp_path) as server:
        approver = new_key(server, "sinter:ApproveArchiveJobs", "sinter:OperateArchiveJobs")
        job = NOWHERE | {"name": "old", "schedule": "2131-01-31", "approval": True}
        read = server.call("POST", JOBS, {"definition": job})
        assert (read["revision"], read["url_options"]) == (1, [])
        server.call("POST", f"{JOBS}/old/terminate")
        server.call("DELETE", f"{JOBS}/old")

        options = "?host=127.0.0.2&dbname=live&options=-c+search_path%3Dpay+-c+app.key%3Dhunter2"
        other = server.call("POST", JOBS, {"definition": job | {"source": read["source"] + options}})
        assert other["url_options"] == [
            "source host=127.0.0.2",
            "source dbname=live",
            "source options=search_path=pay",
        ]
        server.call("POST", f"{JOBS}/old/approve", {"revision": 1}, key=approver, status=409)
        assert server.call("POST", f"{JOBS}/old/reject", key=approver)["definition"] is None

        server.call("PATCH", f"{JOBS}/old", {"source": f"jdbc:{read['source']}?trustStorePassword=hunter2"})
        (change,) = server.get(f"{JOBS}/old/history")["history"][0]["settings"]
        assert change["after"] == f"{read['source']}, with another password or other options"

        # A mistyped year would otherwise run as soon as the job is enabled.
        server.call("POST", f"{JOBS}/old/approve", key=approver)
        server.call("POST", f"{JOBS}/old/disable")
        past = {"schedule": "2013-01-31"}
        for method, path, body in [
            ("PATCH", "/old", past),
            ("POST", "/old/clone", past | {"name": "new"}),
            ("POST", "", {"definition": job | past | {"name": "new"}, "disabled": True}),
        ]:
            assert "has passed" in server.call(method, JOBS + path, body, status=400)["error"]["message"]

        with closing(sqlite3.connect(server.state / "state.db")) as state, state:
            state.execute("UPDATE archive_definitions SET sealed = 'v1:lost'")
        for path, body in [
            ("jobs/old/check", None),
            ("jobs/old/run", {"dry_run": True}),
            ("jobs/old/clone", {"name": "new"}),
            ("export", {"all": True}),
        ]:
            reply = server.call("POST", f"/api/v1/archive/{path}", body, status=409)
            assert "passwords given again" in reply["error"]["message"]
        server.call("PATCH", f"{JOBS}/old", {"source": NOWHERE["source"]})
    assert holds_password(tmp_path) == []


def test_a_command_can_take_over_or_cancel_what_waits_for_the_server(tmp_path, shop):
    shop.set_gate(shut=True)
    with serving(tmp_path, "--drain-timeout", "0") as server:
        server.call("POST", JOBS, {"definition": shop.job("first")})
        server.call("POST", JOBS, {"definition": NOWHERE | {"name": "old", "schedule": "@yearly"}})
        await_runs(server, ("schedule", "running"), name="first")
        server.call("POST", f"{JOBS}/old/rollback")
        refusal(server.cli, "rollback", "old")
        assert runs(server) == [("api", "cancelled"), ("command", "failed")]

        assert "told to stop" in server.cli("archive", "cancel", "first").stdout
        await_runs(server, ("schedule", "stopped"), name="first")
        assert server.get(f"{JOBS}/first")["status"] == "paused"


def test_a_job_goes_on_after_the_server_is_killed_or_drained(tmp_path, shop):
    shop.set_gate(shut=True)
    with serving(tmp_path, "--drain-timeout", "0") as server:
        server.call("POST", JOBS, {"definition": shop.job(schedule="@yearly")})
        server.call("POST", f"{JOBS}/old/run", status=202)
        await_runs(server, ("api", "running"))
        server.call("POST", f"{JOBS}/old/run", status=409)
        server.kill()
        server.start()
        await_runs(server, ("api", "interrupted"), ("resume", "running"))
        server.stop()
        assert statuses(server.cli) == ["interrupted", "stopped", "queued"]

        shop.set_gate(shut=False)
        server.start()
        await_runs(server, ("api", "interrupted"), ("resume", "stopped"), ("resume", "succeeded"))
        assert shop.is_archived()


def test_runs_leave_maintenance_a_slot_and_can_crash_or_be_stopped(tmp_path, shop):
    shop.set_gate(shut=True)
    with serving(tmp_path, "--drain-timeout", "0") as server:
        (tmp_path / "rows.csv").write_text("id\n1\n")
        server.cli("append", "db.t", "rows.csv", "--create")
        for name in "old", "second", "third":
            server.call("POST", JOBS, {"definition": shop.job(name)})
        await_runs(server, ("schedule", "running"))
        task = server.call("POST", "/api/v1/buckets/default/tables/db.t/runs", {"operation": "compact"})
        assert server.get(f"/api/v1/tasks/{task['id']}", wait="30s")["state"] == "succeeded"
        assert runs(server, "second") == [("schedule", "queued")]

        eventually(lambda: len(children(server)) == 1)
        child = children(server)[0]
        assert Path(f"/proc/{child}/cmdline").read_bytes() == b"sinter\0serve-child\0"
        os.kill(child, signal.SIGKILL)
        await_runs(server, ("schedule", "failed"))
        assert "signal 9" in server.get(f"{JOBS}/old")["last_run"]["message"]

        await_runs(server, ("schedule", "running"), name="second")
        server.cli("archive", "terminate", "second", "third")
        await_runs(server, ("schedule", "stopped"), name="second")
        assert runs(server, "third") == [("schedule", "cancelled")]

        again = server.call("POST", f"{JOBS}/old/run")
        server.call("POST", f"{JOBS}/old/runs/{again['id']}/cancel")
        eventually(lambda: server.get(f"{JOBS}/old")["status"] == "paused")
        assert shop.left() == ROWS


def test_with_one_slot_a_run_takes_turns_with_maintenance(tmp_path, shop):
    shop.set_gate(shut=True)
    options = ("--max-concurrent-runs", "1", "--health-interval", "2s", "--drain-timeout", "0")
    with serving(tmp_path, *options) as server:
        (tmp_path / "rows.csv").write_text("id\n1\n")
        server.cli("append", "db.t", "rows.csv", "--create")
        server.call("POST", JOBS, {"definition": shop.job()})
        await_runs(server, ("schedule", "running"))
        task = server.call("POST", "/api/v1/buckets/default/tables/db.t/runs", {"operation": "compact"})
        assert server.get(f"/api/v1/tasks/{task['id']}", wait="30s")["state"] == "succeeded"
        assert runs(server)[0] == ("schedule", "stopped")
        server.call("POST", f"{JOBS}/old/terminate")
        assert runs(server)[1][0] == "resume"
