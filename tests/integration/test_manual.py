"""Runs the commands of the README and the guides as they are printed, and follows every link."""

import json
import re
import shlex
import signal

import pyarrow as pa
import pytest

from servers.postgres import postgres  # noqa: F401
from servers.process import HOST
from support.archive import InDatabase
from support.installed import output_of
from support.runner import ROOT, finish
from support.tables import data_files, ids

README = ROOT / "README.md"
DOCS = ROOT / "docs"


def blocks(page, language: str) -> list[str]:
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(*texts: str) -> list[list[str]]:
    return [shlex.split(line, comments=True) for text in texts for line in text.splitlines()]


@pytest.fixture
def events(catalog):
    """The table that the pages speak of, as another engine left it."""
    schema = pa.schema([("id", pa.int64()), ("user_id", pa.int64()), ("ts", pa.timestamp("us"))])
    table = catalog.create_table("db.events", schema)
    for id in range(3):
        table.append(pa.table([[id], [-id], [1_700_000_000_000_000 + id]], schema=schema))
    return table


def make(words: list[str], folder) -> None:
    """`make test` is this suite, and test_install.py has `make install`."""
    (target,) = words[words.index("make") + 1 :]
    assert re.search(rf"^{target}:", (ROOT / "Makefile").read_text(), re.M)
    if target == "demo":
        (folder / "build").symlink_to(ROOT / "build")
        printed = output_of(
            "make", "-f", ROOT / "Makefile", "--assume-old=all", target, cwd=folder, HOME=str(folder)
        )
        assert "Try next" in printed


def serve_and_stop(sinter, words: list[str], env: dict) -> None:
    process = sinter.start(*words, "--listen", f"{HOST}:0", env=env)
    is_serving = any(f"http://{HOST}:" in line for line in process.stdout)
    process.send_signal(signal.SIGINT)
    finish(process)
    assert is_serving


def test_the_readme(release_sinter, events, warehouse, postgres, tmp_path, monkeypatch):  # noqa: F811
    sinter, env = release_sinter, {}
    prod = {
        "uri": f"sqlite:///{warehouse}/catalog.db",
        "warehouse": warehouse.as_uri(),
        "catalog-name": "default",
    }
    (tmp_path / ".pyiceberg.yaml").write_text(json.dumps({"catalog": {"prod": prod}}))
    (tmp_path / "day1.csv").write_text(
        "ts,device,value\n2999-01-01T00:00:00Z,a,1\n2999-01-01T00:00:00Z,b,2\n"
    )
    sinter("create", "./hadoop/db/events", "--schema", "id long")
    shop = InDatabase(postgres.new_database())
    shop("CREATE TABLE orders (id INT PRIMARY KEY, created DATE)")
    shop("INSERT INTO orders VALUES (1, '2001-01-01'), (2, '2999-01-01')")
    job = re.sub(r"(?m)^source: .*", f"source: {shop.url}", blocks(DOCS / "archive.md", "yaml")[0])
    (tmp_path / "old-orders.yaml").write_text(job)

    for words in commands(*blocks(README, "sh")):
        if "make" in words[:2]:
            make(words, tmp_path)
        elif words[0] == "export":
            env |= dict([words[1].split("=")])
        else:
            assert words.pop(0) in ("sinter", "build/sinter")
            if "serve" in words or "--serve" in words:
                serve_and_stop(sinter, words, env)
                continue
            head = str(events.refresh().current_snapshot().snapshot_id)
            sinter(*(head if word == "SNAPSHOT_ID" else word for word in words), env=env)

    assert ids(events) == [0, 1, 2]
    assert "sinter.undone-snapshot-id" in events.current_snapshot().summary.additional_properties
    assert sinter.scanned_ids("archive.orders") == [1]
    assert shop("SELECT id FROM orders") == [(2,)]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYICEBERG_HOME", str(tmp_path))
    names = {"frame": pa.table({"ts": ["2999-01-02T00:00:00Z"], "device": ["a"], "value": [3]})}
    exec(*blocks(README, "python"), names)
    assert names["rows"]["value"].to_pylist() == [1, 3]


@pytest.mark.parametrize("page", ["from-spark.md", "from-trino.md"])
def test_the_statements_of_other_engines(page, release_sinter, events):
    release_sinter("sql", *blocks(DOCS / page, "sql"))
    assert (sorted(ids(events)), len(data_files(events))) == ([0, 1, 2], 1)


def test_taking_over_a_table(release_sinter, events):
    for words in commands(blocks(DOCS / "production.md", "sh")[0]):
        release_sinter(*words[1:])
    assert (ids(events), len(data_files(events))) == ([0, 1, 2], 1)
    assert events.properties["sinter.mode"] == "managed"


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in [README, *DOCS.glob("*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / name if name else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
