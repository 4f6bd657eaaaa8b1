"""Whole tables from other engines keep their rows, or are left alone with the reason."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pyarrow.parquet as pq
import pytest

from support.compare import assert_same_row_set
from support.moved_table import DATA, MovedTable, has_deletes
from support.runner import FIXTURES
from support.tables import NAME, files_under

INDEX = FIXTURES / "tables" / "index.json"
TABLES = json.loads(INDEX.read_text()) if INDEX.exists() else []

# Why PyIceberg cannot read a table before it is compacted. It must read every one afterwards.
UNREADABLE_AT_FIRST = {
    "dremio_partitionednation": "its manifest list predates PyIceberg's reader",
    "duckdb_legacy_v1": "its snapshots list their manifests inline",
    "duckdb_partition_timestamptz": "its files lack the required partition column",
}


def tables_where(condition):
    """With no fixtures there is still one case, which skips and says why."""
    cases = [pytest.param(entry, id=entry["name"]) for entry in TABLES if condition(entry)]
    return pytest.mark.parametrize("entry", cases or [None])


class Copy:
    """A fixture table, copied and registered in the test's catalog."""

    def __init__(self, sinter, fixtures, entry):
        self.sinter = sinter
        self.folder = sinter.folder / entry["name"]
        shutil.copytree(fixtures / "tables" / entry["name"], self.folder, copy_function=shutil.copyfile)
        for folder in [self.folder, *self.folder.rglob("*/")]:
            folder.chmod(0o755)
        self.reader = MovedTable(entry["location"], self.folder)
        self.map_path = ["--map-path", f"{entry['location']}={self.folder}"]
        self.original = str(self.folder / entry["metadata"])

    def run(self, *arguments, **options):
        return self.sinter(*arguments, *self.map_path, **options)

    def register_and_compact(self):
        self.run("register", NAME, self.original)
        return self.run("compact", NAME, "--all-files", "--verify")

    def current(self) -> str:
        with closing(sqlite3.connect(self.sinter.folder / "warehouse" / "catalog.db")) as database:
            return database.execute("SELECT metadata_location FROM iceberg_tables").fetchone()[0]


@pytest.fixture
def copy(sinter, fixtures, entry):
    return Copy(sinter, fixtures, entry)


def stored_rows(files) -> int:
    return sum(pq.read_metadata(f.path).num_rows for f in files if (f.content, f.format) == (DATA, "PARQUET"))


@tables_where(lambda t: t["format_version"] < 3 and t["formats"] == ["parquet"] and not t["delete_files"])
def test_a_parquet_table_keeps_its_rows(copy, entry):
    before = copy.reader.live_files(copy.original)
    scanned = copy.run("scan", copy.original, "--format", "jsonl").stdout.splitlines()

    copy.register_and_compact()

    after = copy.reader.live_files(copy.current())
    assert not {file.path for file in before} & {file.path for file in after}
    assert len(after) == len({file.partition for file in before})
    assert stored_rows(after) == len(scanned) == entry["rows"]
    assert sorted(copy.run("scan", NAME, "--format", "jsonl").stdout.splitlines()) == sorted(scanned)
    rows = copy.reader.read_with_pyiceberg(copy.current())
    assert len(rows) == entry["rows"]
    if entry["name"] not in UNREADABLE_AT_FIRST:
        assert_same_row_set(rows, copy.reader.read_with_pyiceberg(copy.original))


@tables_where(lambda t: t["format_version"] < 3 and t["delete_files"])
def test_files_with_deletes_are_skipped_with_the_reason(copy, entry):
    before = copy.reader.live_files(copy.original)
    untouchable = {file for file in before if file.content != DATA or has_deletes(file, before)}

    result = copy.register_and_compact()

    after = copy.reader.live_files(copy.current())
    # A delete file may have outlived its target, and then holds nothing back.
    assert ("delete" in result.stdout) == any(file.content == DATA for file in untouchable)
    assert untouchable <= after
    assert not any(has_deletes(file, after) for file in after - before)
    assert stored_rows(after) == stored_rows(before)


@tables_where(lambda t: t["format_version"] < 3 and t["formats"] != ["parquet"])
def test_files_of_other_formats_are_skipped_with_the_reason(copy, entry):
    before = copy.reader.live_files(copy.original)

    result = copy.register_and_compact()

    after = copy.reader.live_files(copy.current())
    assert re.search("orc|parquet", result.stdout, re.IGNORECASE)
    assert {file for file in before if file.format != "PARQUET"} <= after
    assert stored_rows(after) == stored_rows(before)


@tables_where(lambda t: t["format_version"] == 3)
def test_format_version_3_is_refused(copy, entry):
    files = files_under(copy.folder)
    result = copy.run("register", NAME, copy.original, status=None)
    if result.returncode == 0:
        result = copy.run("compact", NAME, "--all-files", status=None)
    assert result.returncode == 1
    assert re.search("version 3|v3", result.stderr)
    assert files_under(copy.folder) == files
