"""Writes and commits version 2 delete files, which PyIceberg cannot. For the benchmark and the tests."""

import json
import uuid
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.io.pyarrow import (
    compute_statistics_plan,
    data_file_statistics_from_parquet_metadata,
    parquet_path_to_id_mapping,
    schema_to_pyarrow,
)
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestEntry,
    ManifestFile,
    ManifestWriterV2,
    write_manifest_list,
)
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Operation, Snapshot, Summary
from pyiceberg.table.update import AddSnapshotUpdate, AssertRefSnapshotId, SetSnapshotRefUpdate
from pyiceberg.typedef import Record, TableVersion
from pyiceberg.types import LongType, NestedField, StringType

POSITIONS = Schema(
    NestedField(2147483546, "file_path", StringType(), required=True),
    NestedField(2147483545, "pos", LongType(), required=True),
)


class DeleteManifestWriter(ManifestWriterV2):
    def content(self) -> ManifestContent:
        return ManifestContent.DELETES

    @property
    def _meta(self) -> dict[str, str]:
        return super()._meta | {"content": "deletes"}

    def _with_partition(self, format_version: TableVersion) -> Schema:
        """PyIceberg declares `equality_ids` as longs. The specification and Java want ints."""
        document = json.loads(super()._with_partition(format_version).model_dump_json())
        for field in document["fields"][-1]["type"]["fields"]:
            if field["name"] == "equality_ids":
                field["type"]["element"] = "int"
        return Schema.model_validate(document)


def write_delete_file(table: Table, schema: Schema, rows: pa.Table, spec_id: int, **fields: Any) -> DataFile:
    """With whole bounds, by which readers tell the data files that it cannot reach."""
    output = table.io.new_output(f"{table.location()}/data/{uuid.uuid4()}-deletes.parquet")
    footers: list[pq.FileMetaData] = []
    with output.create() as stream:
        typed = rows.cast(schema_to_pyarrow(schema))
        options = {"compression": "zstd", "store_decimal_as_integer": True, "store_schema": False}
        pq.write_table(typed, stream, metadata_collector=footers, **options)
    plan = compute_statistics_plan(schema, {"write.metadata.metrics.default": "full"})
    metrics = data_file_statistics_from_parquet_metadata(footers[0], plan, parquet_path_to_id_mapping(schema))
    file = DataFile.from_args(
        file_path=output.location,
        file_format=FileFormat.PARQUET,
        file_size_in_bytes=len(output),
        **metrics.to_serialized_dict(),
        **fields,
    )
    file.spec_id = spec_id
    return file


def write_position_deletes(table: Table, positions: dict[DataFile, Iterable[int]]) -> DataFile:
    """One file for data files of one partition."""
    pairs = sorted((file.file_path, position) for file, some in positions.items() for position in some)
    rows = pa.table(list(zip(*pairs, strict=True)), names=["file_path", "pos"])
    first, content = next(iter(positions)), DataFileContent.POSITION_DELETES
    return write_delete_file(
        table, POSITIONS, rows, first.spec_id, content=content, partition=first.partition
    )


def write_equality_deletes(
    table: Table, keys: pa.Table, partition: Sequence[object] = (), spec_id: int = 0
) -> DataFile:
    """Every column of `keys` is compared."""
    schema = Schema(*(table.schema().find_field(name) for name in keys.column_names))
    ids, content = [field.field_id for field in schema.fields], DataFileContent.EQUALITY_DELETES
    return write_delete_file(
        table, schema, keys, spec_id, content=content, partition=Record(*partition), equality_ids=ids
    )


def write_manifests(table: Table, files: Sequence[DataFile], snapshot_id: int) -> list[ManifestFile]:
    groups: dict[tuple[bool, int], list[DataFile]] = {}
    for file in files:
        groups.setdefault((file.content == DataFileContent.DATA, file.spec_id), []).append(file)
    manifests = []
    for (is_data, spec_id), group in groups.items():
        output = table.io.new_output(f"{table.location()}/metadata/{uuid.uuid4()}-m0.avro")
        kind = ManifestWriterV2 if is_data else DeleteManifestWriter
        with kind(table.specs()[spec_id], table.schema(), output, snapshot_id, "deflate") as writer:
            for file in group:
                writer.add(ManifestEntry.from_args(data_file=file))
        manifests.append(writer.to_manifest_file())
    return manifests


def commit_row_delta(table: Table, files: Sequence[DataFile]) -> None:
    """Adds data and delete files in one snapshot. Fails if the table has moved on since it was loaded."""
    parent = table.current_snapshot()
    parent_id = parent.snapshot_id if parent else None
    snapshot_id, number = table.metadata.new_snapshot_id(), table.metadata.next_sequence_number()
    manifests = write_manifests(table, files, snapshot_id) + (parent.manifests(table.io) if parent else [])
    output = table.io.new_output(f"{table.location()}/metadata/snap-{snapshot_id}.avro")
    with write_manifest_list(2, output, snapshot_id, parent_id, number, "deflate") as writer:
        writer.add_manifests(manifests)
    snapshot = Snapshot.model_validate(
        {
            "snapshot-id": snapshot_id,
            "parent-snapshot-id": parent_id,
            "sequence-number": number,
            "manifest-list": output.location,
            "summary": Summary(Operation.OVERWRITE),
            "schema-id": table.schema().schema_id,
        }
    )
    move = SetSnapshotRefUpdate.model_validate(
        {"ref-name": "main", "type": "branch", "snapshot-id": snapshot_id}
    )
    unmoved = AssertRefSnapshotId.model_validate({"ref": "main", "snapshot-id": parent_id})
    table.catalog.commit_table(table, (unmoved,), (AddSnapshotUpdate(snapshot=snapshot), move))
    table.refresh()


def live_files(table: Table, content: ManifestContent) -> list[DataFile]:
    """From the manifests, because PyIceberg will not plan a scan over equality deletes."""
    snapshot = table.current_snapshot()
    return [
        entry.data_file
        for manifest in (snapshot.manifests(table.io) if snapshot else [])
        if manifest.content == content and (manifest.has_added_files() or manifest.has_existing_files())
        for entry in manifest.fetch_manifest_entry(table.io)
    ]
