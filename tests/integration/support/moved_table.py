"""Reads a table that was copied away from the location its metadata records, without Sinter's help."""

import gzip
import json
import re
from dataclasses import dataclass
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import ArrowScan, PyArrowFileIO
from pyiceberg.manifest import DataFile, FileFormat
from pyiceberg.table import FileScanTask, StaticTable
from pyiceberg.table.metadata import TableMetadata, TableMetadataUtil
from pyiceberg.typedef import Record

DELETED = 2
DATA, POSITION_DELETES, EQUALITY_DELETES = range(3)


def bare(location: str) -> str:
    """Without scheme, host or leading `./`. What follows `file://` is all path, even when relative."""
    return re.sub(r"^(file://|file:|\w+://[^/]*|\./)", "", location)


@dataclass(frozen=True)
class LiveFile:
    path: Path
    content: int
    format: str
    sequence_number: int
    partition: tuple
    spec_id: int
    equality_ids: tuple


class MovedTable(PyArrowFileIO):
    """A FileIO that resolves every location inside `folder`, and so never reaches a host."""

    def __init__(self, location: str, folder: Path):
        super().__init__()
        self.prefix, self.folder = bare(location).rstrip("/") + "/", folder

    def resolve(self, location: str) -> Path:
        if Path(bare(location)).is_relative_to(self.folder):
            return Path(bare(location))
        assert bare(location).startswith(self.prefix), f"{location} is outside the table"
        return self.folder / bare(location).removeprefix(self.prefix)

    def new_input(self, location: str):
        return super().new_input(str(self.resolve(location)))

    def metadata(self, location: str) -> dict:
        text = self.resolve(location).read_bytes()
        return json.loads(gzip.decompress(text) if text.startswith(b"\x1f\x8b") else text)

    def records(self, location: str) -> list[dict]:
        with self.resolve(location).open("rb") as stream:
            return list(fastavro.reader(stream))

    def live_files(self, metadata_location: str) -> set[LiveFile]:
        """Through fastavro alone, which reads manifests that PyIceberg does not."""
        metadata = self.metadata(metadata_location)
        (head,) = [s for s in metadata["snapshots"] if s["snapshot-id"] == metadata["current-snapshot-id"]]
        inline = [{"manifest_path": location} for location in head.get("manifests", [])]
        files = set()
        for manifest in inline or self.records(head["manifest-list"]):
            for entry in self.records(manifest["manifest_path"]):
                file, sequence_number = entry["data_file"], entry.get("sequence_number")
                if entry["status"] == DELETED:
                    continue
                if sequence_number is None:
                    sequence_number = manifest.get("sequence_number", 0)
                files.add(
                    LiveFile(
                        self.resolve(file["file_path"]),
                        file.get("content", DATA),
                        file["file_format"],
                        sequence_number,
                        tuple(file["partition"].values()),
                        manifest.get("partition_spec_id", 0),
                        tuple(file.get("equality_ids") or ()),
                    )
                )
        return files

    def parsed_metadata(self, location: str) -> TableMetadata:
        document = self.metadata(location)
        # PyIceberg will not load a table that has any snapshot with inline manifests.
        document["snapshots"] = [s for s in document["snapshots"] if "manifest-list" in s]
        return TableMetadataUtil.parse_obj(document)

    def read_with_pyiceberg(self, metadata_location: str) -> pa.Table:
        metadata = self.parsed_metadata(metadata_location)
        return (
            StaticTable(("db", "t"), metadata, metadata_location, self, NoopCatalog("none")).scan().to_arrow()
        )

    def read_applying_deletes(self, metadata_location: str) -> pa.Table:
        """PyIceberg reads each data file, and `live_positions` does what PyIceberg cannot."""
        metadata, files = self.parsed_metadata(metadata_location), self.live_files(metadata_location)
        scan, parts = ArrowScan(metadata, self, metadata.schema(), AlwaysTrue()), []
        for file in [file for file in files if file.content == DATA]:
            entry = DataFile.from_args(
                file_path=str(file.path), file_format=FileFormat.PARQUET, partition=Record(*file.partition)
            )
            entry.spec_id = file.spec_id
            parts.append(scan.to_table([FileScanTask(entry)]).take(live_positions(file, files)))
        return pa.concat_tables(parts, promote_options="permissive")


def keys_in(path: Path, field_ids: tuple) -> list[tuple]:
    rows = pq.ParquetFile(path).read()
    columns = {int(field.metadata[b"PARQUET:field_id"]): rows[field.name] for field in rows.schema}
    return list(zip(*(columns.get(i, pa.nulls(len(rows))).to_pylist() for i in field_ids), strict=True))


def live_positions(data: LiveFile, files: set[LiveFile]) -> pa.Array:
    """By the specification's rules, except that paths match by their last part, as Impala's need."""
    live = set(range(pq.read_metadata(data.path).num_rows))
    for delete in files:
        in_partition = (delete.spec_id, delete.partition) == (data.spec_id, data.partition)
        age = delete.sequence_number - data.sequence_number
        if delete.content == POSITION_DELETES and in_partition and age >= 0:
            rows = pq.ParquetFile(delete.path).read(["file_path", "pos"]).to_pylist()
            live -= {row["pos"] for row in rows if Path(row["file_path"]).name == data.path.name}
        if delete.content == EQUALITY_DELETES and (in_partition or not delete.partition) and age > 0:
            deleted = set(keys_in(delete.path, delete.equality_ids))
            live -= {i for i, key in enumerate(keys_in(data.path, delete.equality_ids)) if key in deleted}
    return pa.array(sorted(live), pa.int64())
