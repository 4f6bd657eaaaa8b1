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
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.table import StaticTable
from pyiceberg.table.metadata import TableMetadataUtil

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
                path, partition = self.resolve(file["file_path"]), tuple(file["partition"].values())
                files.add(
                    LiveFile(path, file.get("content", DATA), file["file_format"], sequence_number, partition)
                )
        return files

    def read_with_pyiceberg(self, metadata_location: str) -> pa.Table:
        document = self.metadata(metadata_location)
        # PyIceberg will not load a table that has any snapshot with inline manifests.
        document["snapshots"] = [s for s in document["snapshots"] if "manifest-list" in s]
        metadata = TableMetadataUtil.parse_obj(document)
        return (
            StaticTable(("db", "t"), metadata, metadata_location, self, NoopCatalog("none")).scan().to_arrow()
        )


def has_deletes(data: LiveFile, files: set[LiveFile]) -> bool:
    for delete in files:
        in_scope = delete.partition in ((), data.partition)
        if delete.content == EQUALITY_DELETES and in_scope and delete.sequence_number > data.sequence_number:
            return True
        if delete.content == POSITION_DELETES:
            targets = pq.ParquetFile(delete.path).read(["file_path"])["file_path"].unique().to_pylist()
            if data.path.name in [Path(target).name for target in targets]:
                return True
    return False
