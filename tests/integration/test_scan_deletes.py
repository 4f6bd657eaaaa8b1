"""`scan` over other engines' deletes and row lineage."""

import json

import pyarrow.parquet as pq
import pytest

from support.moved_table import DELETED, MovedTable

LINEAGE = ["_row_id", "_last_updated_sequence_number"]


class Fixture:
    def __init__(self, sinter, fixtures, name):
        index = json.loads((fixtures / "tables" / "index.json").read_text())
        (self.entry,) = [entry for entry in index if entry["name"] == name]
        self.sinter, self.folder = sinter, fixtures / "tables" / name
        self.reader = MovedTable(self.entry["location"], self.folder)
        self.metadata = str(self.folder / self.entry["metadata"])

    def run(self, *flags, **options):
        path_map = f"{self.entry['location']}={self.folder}"
        return self.sinter("scan", self.metadata, "--map-path", path_map, "--format=jsonl", *flags, **options)

    def rows(self, *flags) -> list[dict]:
        return [json.loads(line) for line in self.run(*flags).stdout.splitlines()]

    def inherited_lineage(self) -> dict[int, list[int]]:
        """By column `i`, deleted rows included."""
        metadata, lineage = self.reader.metadata(self.metadata), {}
        (head,) = [s for s in metadata["snapshots"] if s["snapshot-id"] == metadata["current-snapshot-id"]]
        for manifest in self.reader.records(head["manifest-list"]):
            if manifest["content"] != 0:
                continue
            row_id = manifest["first_row_id"]
            for entry in self.reader.records(manifest["manifest_path"]):
                assert entry["status"] != DELETED
                assert entry["data_file"]["first_row_id"] is None
                rows = pq.ParquetFile(self.reader.resolve(entry["data_file"]["file_path"])).read()
                for i in rows["i"].to_pylist():
                    lineage[i] = [row_id, entry["sequence_number"] or manifest["sequence_number"]]
                    row_id += 1
        return lineage


def test_vectors_delete_rows_and_the_rest_keep_their_lineage(sinter, fixtures):
    table = Fixture(sinter, fixtures, "impala_v3_deletion_vectors")
    live = sorted(table.reader.read_with_pyiceberg(table.metadata)["i"].to_pylist())
    lineage = table.inherited_lineage()
    assert len(live) < len(lineage)

    assert sorted(table.rows(), key=lambda row: row["i"]) == [{"i": i} for i in live]
    rows = table.rows("--columns", "*, _ROW_ID,_last_updated_sequence_number")
    assert {row["i"]: [row[name] for name in LINEAGE] for row in rows} == {i: lineage[i] for i in live}
    assert table.rows("--where", f"_row_id = {lineage[live[1]][0]}") == [{"i": live[1]}]


def test_lineage_needs_version_3(sinter, fixtures):
    table = Fixture(sinter, fixtures, "impala_v2_delete_equality")
    assert "version 3" in table.run("--columns", "_row_id", status=2).stderr
    assert "_row_id" not in table.run("--columns", "unheard_of", status=2).stderr


@pytest.mark.parametrize(
    "name", ["dremio_multi_rowgroup_orders_with_deletes", "impala_v2_delete_equality_multi_eq_ids"]
)
def test_a_limit_or_fewer_columns_revive_nothing(sinter, fixtures, name):
    table = Fixture(sinter, fixtures, name)
    rows = table.rows()
    assert len(rows) == table.entry["rows"]
    for limit in [1, len(rows) // 2, len(rows) + 1]:
        assert table.rows("--limit", limit) == rows[:limit]
    for column in rows[0]:
        assert table.rows("--columns", column) == [{column: row[column]} for row in rows]


def test_disputed_deletes_are_applied_with_one_warning(sinter, fixtures):
    table = Fixture(sinter, fixtures, "impala_v2_partitioned_position_deletes")
    result = table.run()
    assert len(result.stdout.splitlines()) == table.entry["rows"] < table.entry["rows_exact_paths"]
    assert result.stderr.count("spell its path another way") == 1
