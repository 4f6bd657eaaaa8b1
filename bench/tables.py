"""Builds each workload once as an Iceberg table with a catalog of its own, and puts it back between runs."""

import json
import os
import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import fastavro
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.io.pyarrow import _dataframe_to_data_files
from pyiceberg.manifest import DataFile, ManifestContent, ManifestEntry, ManifestEntryStatus, ManifestFile
from pyiceberg.manifest import write_manifest as manifest_writer
from pyiceberg.manifest import write_manifest_list as manifest_list_writer
from pyiceberg.table import Table

from bench.deletes import commit_row_delta, live_files, write_equality_deletes, write_position_deletes
from bench.workloads import DELETED_SHARE, UPSERT_KEY, History, Workload

TABLE_NAME = "bench.t"
FIRST_SNAPSHOT_ID = 7_000_000_000_000_000_000


def local_path(location: str) -> Path:
    return Path(location.removeprefix("file:").removeprefix("//"))


class BenchTable:
    """`folder` is the embedded catalog. `inputs` and `deletes` are the table's files in commit order."""

    def __init__(self, workload: Workload, data: Path, level: int) -> None:
        self.workload = workload
        self.folder = data / f"{workload.table_of or workload.name}-zstd{level}"
        listing = self.folder / "pristine.json"
        if not listing.exists():
            print(f"Building {self.folder}", file=sys.stderr)
            inputs, deletes = self._build(data / "sources", level)
            kept = sorted(str(path) for path in self._files())
            listing.write_text(json.dumps({"inputs": inputs, "deletes": deletes, "kept": kept}))
        pristine = json.loads(listing.read_text())
        self.inputs: list[str] = pristine["inputs"]
        self.deletes: list[str] = pristine.get("deletes", [])
        self._kept = {Path(path) for path in pristine["kept"]}

    def catalog(self) -> SqlCatalog:
        uri = f"sqlite:///{self.folder}/catalog.db"
        return SqlCatalog("default", uri=uri, warehouse=f"file://{self.folder}")

    def new_files(self) -> set[Path]:
        return self._files() - self._kept

    def live_files(self, content: ManifestContent = ManifestContent.DATA) -> list[str]:
        with self.catalog() as catalog:
            return paths_of(live_files(catalog.load_table(TABLE_NAME), content))

    def restore(self) -> None:
        # The backup API, unlike a file copy, is safe while Spark holds the catalog open.
        with (
            closing(sqlite3.connect(self.folder / "pristine.db")) as pristine,
            closing(sqlite3.connect(self.folder / "catalog.db")) as live,
        ):
            pristine.backup(live)
        for path in self.new_files():
            path.unlink()

    def _files(self) -> set[Path]:
        return {Path(root, name) for root, _, names in os.walk(self.folder / "bench") for name in names}

    def _build(self, sources: Path, level: int) -> tuple[list[str], list[str]]:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        sources.mkdir(exist_ok=True)
        rows = self.workload.load(sources)
        properties = {"write.parquet.compression-codec": self.workload.codec}
        if self.workload.codec == "zstd":
            properties["write.parquet.compression-level"] = str(level)
        with self.catalog() as catalog:
            catalog.create_namespace("bench")
            table = catalog.create_table(TABLE_NAME, rows.schema, properties=properties)
            if column := self.workload.partition_by:
                table.update_spec().add_identity(column).commit()
            if self.workload.history is History.SPARK_APPEND:
                files, deletes = append_with_spark(table, rows, self.workload.file_count, self.folder), []
            else:
                files = write_files(table, rows, self.workload.file_count)
                deletes = COMMITTERS[self.workload.history](table, files, rows)
        shutil.copy(self.folder / "catalog.db", self.folder / "pristine.db")
        return paths_of(files), paths_of(deletes)


def paths_of(files: list[DataFile]) -> list[str]:
    return [str(local_path(file.file_path)) for file in files]


def write_files(table: Table, rows: pa.Table, count: int) -> list[DataFile]:
    """Equal slices, through the function that PyIceberg's `append` writes with."""
    files: list[DataFile] = []
    for i in range(count):
        start, end = len(rows) * i // count, len(rows) * (i + 1) // count
        # A slice would report its parent's buffers as its size, and be split into several files.
        piece = rows.slice(start, end - start).combine_chunks().take(pa.array(range(end - start)))
        (file,) = _dataframe_to_data_files(table.metadata, piece, table.io)
        file.spec_id = table.spec().spec_id
        files.append(file)
    return files


def append_with_spark(table: Table, rows: pa.Table, count: int, catalog: Path) -> list[DataFile]:
    from bench.spark import attach_embedded_catalog, start_spark

    with tempfile.TemporaryDirectory() as scratch:
        pq.write_table(rows, f"{scratch}/rows.parquet")
        with start_spark(2, "2g", Path(scratch)) as spark:
            source = attach_embedded_catalog(spark, catalog).read.parquet(f"{scratch}/rows.parquet")
            key = rows.column_names[0]
            source.repartitionByRange(count, key).writeTo(f"default.{TABLE_NAME}").append()
    return live_files(table.refresh(), ManifestContent.DATA)


def write_one_file_manifest(table: Table, file: DataFile, number: int) -> ManifestFile:
    snapshot_id = FIRST_SNAPSHOT_ID + number
    output = table.io.new_output(f"{table.location()}/metadata/{number}-m0.avro")
    with manifest_writer(2, table.spec(), table.schema(), output, snapshot_id, "deflate") as writer:
        status = ManifestEntryStatus.ADDED
        writer.add(ManifestEntry.from_args(status=status, snapshot_id=snapshot_id, data_file=file))
    manifest = writer.to_manifest_file()
    manifest.sequence_number = manifest.min_sequence_number = number
    return manifest


def write_manifest_lists(table: Table, files: list[DataFile]) -> list[str]:
    """The list of each append: its own manifest, then all earlier ones."""
    count = len(files)
    manifests = [write_one_file_manifest(table, file, number) for number, file in enumerate(files, 1)]
    locations = [f"{table.location()}/metadata/snap-{number}.avro" for number in range(1, count + 1)]
    newest, head = table.io.new_output(locations[-1]), FIRST_SNAPSHOT_ID + count
    with manifest_list_writer(2, newest, head, head - 1, count, "deflate") as writer:
        writer.add_manifests(manifests[::-1])
    # The older lists hold millions of entries between them, which fastavro writes many times faster.
    with local_path(locations[-1]).open("rb") as stream:
        reader = fastavro.reader(stream)
        schema, entries = json.loads(reader.metadata["avro.schema"]), list(reader)
    for number, location in enumerate(locations[:-1], 1):
        with local_path(location).open("wb") as output:
            fastavro.writer(output, schema, entries[-number:], codec="deflate")
    return locations


def register_history(table: Table, commits: list[tuple[str, dict[str, str]]], start_seconds: float) -> None:
    """Gives an empty table a snapshot a second, from pairs of a manifest list and a summary."""
    snapshots = [
        {
            "snapshot-id": FIRST_SNAPSHOT_ID + number,
            **({"parent-snapshot-id": FIRST_SNAPSHOT_ID + number - 1} if number > 1 else {}),
            "sequence-number": number,
            "timestamp-ms": int(start_seconds + number) * 1000,
            "manifest-list": location,
            "summary": summary,
            "schema-id": 0,
        }
        for number, (location, summary) in enumerate(commits, 1)
    ]
    head = snapshots[-1]
    metadata = json.loads(local_path(table.metadata_location).read_text()) | {
        "snapshots": snapshots,
        "snapshot-log": [{key: s[key] for key in ["snapshot-id", "timestamp-ms"]} for s in snapshots],
        "current-snapshot-id": head["snapshot-id"],
        "refs": {"main": {"snapshot-id": head["snapshot-id"], "type": "branch"}},
        "last-sequence-number": len(commits),
        "last-updated-ms": head["timestamp-ms"],
    }
    location = table.metadata_location.replace("/00000-", f"/{len(commits):05}-")
    local_path(location).write_text(json.dumps(metadata, separators=(",", ":")))
    table.catalog.drop_table(table.name())
    table.catalog.register_table(table.name(), location)


def append_at_once(table: Table, files: list[DataFile], _rows: pa.Table) -> list[DataFile]:
    with table.transaction() as change, change.update_snapshot().fast_append() as append:
        for file in files:
            append.append_data_file(file)
    return []


def append_each(table: Table, files: list[DataFile], _rows: pa.Table) -> list[DataFile]:
    """Real commits would take quadratic time."""
    totals = {"records": 0, "files-size": 0, "data-files": 0}
    commits = []
    for file, location in zip(files, write_manifest_lists(table, files), strict=True):
        summary = {"operation": "append"}
        for key, added in zip(totals, [file.record_count, file.file_size_in_bytes, 1], strict=True):
            totals[key] += added
            summary |= {f"added-{key}": str(added), f"total-{key}": str(totals[key])}
        summary |= {f"total-{key}": "0" for key in ["delete-files", "position-deletes", "equality-deletes"]}
        commits.append((location, summary))
    register_history(table, commits, time.time() - len(files))
    return []


def append_then_delete_positions(table: Table, files: list[DataFile], rows: pa.Table) -> list[DataFile]:
    append_at_once(table, files, rows)
    random, deletes = np.random.default_rng(1), []
    for file in files:
        positions = random.choice(file.record_count, round(file.record_count * DELETED_SHARE), replace=False)
        deletes.append(write_position_deletes(table, {file: positions.tolist()}))
    commit_row_delta(table, deletes)
    return deletes


def append_each_with_equality_deletes(table: Table, files: list[DataFile], rows: pa.Table) -> list[DataFile]:
    """Some keys are of the commit's own file, whose rows they must spare."""
    keys = rows.select(UPSERT_KEY).combine_chunks()
    random, deletes, rows_so_far = np.random.default_rng(1), [], 0
    for file in files:
        rows_so_far += file.record_count
        chosen = random.choice(rows_so_far, round(file.record_count * DELETED_SHARE), replace=False)
        deletes.append(write_equality_deletes(table, keys.take(chosen)))
        commit_row_delta(table, [file, deletes[-1]])
    return deletes


# Each commits the data files that hold `rows`, and returns the delete files that it added.
COMMITTERS = {
    History.ONE_APPEND: append_at_once,
    History.APPEND_EACH_FILE: append_each,
    History.POSITION_DELETES: append_then_delete_positions,
    History.EQUALITY_DELETES: append_each_with_equality_deletes,
}
