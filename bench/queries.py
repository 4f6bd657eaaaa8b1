"""What each workload is to produce, in DuckDB's SQL: DuckDB's entry, and the measure of all outputs."""

from bench.tables import BenchTable
from bench.workloads import UPSERT_KEY, History


def rows_of(files: list[str]) -> str:
    return f"read_parquet({files}, hive_partitioning = false)"


def live_rows(table: BenchTable) -> str:
    """Deletes are one hash anti-join on integers. `file_index` is a file's place in the list given."""
    data, deletes = rows_of(table.inputs), rows_of(table.deletes)
    if table.workload.history is History.POSITION_DELETES:
        locations = [f"file://{path}" for path in table.inputs]
        files = f"SELECT unnest({locations}) AS file_path, unnest(range({len(locations)}))::UBIGINT AS file"
        gone = f"SELECT file, pos FROM {deletes} JOIN ({files}) USING (file_path)"
        return f"SELECT d.* FROM {data} d ANTI JOIN ({gone}) ON d.file_index = file AND file_row_number = pos"
    if table.workload.history is History.EQUALITY_DELETES:
        # Commit N added data file N and delete file N, which reaches only the data files before it.
        same_key = " AND ".join(f"d.{column} = x.{column}" for column in UPSERT_KEY)
        return f"SELECT d.* FROM {data} d ANTI JOIN {deletes} x ON {same_key} AND d.file_index < x.file_index"
    return f"FROM {data}"


def compacted_rows(table: BenchTable) -> str:
    keys = ", ".join(table.workload.sort_by)
    return f"{live_rows(table)} ORDER BY {keys}" if keys else live_rows(table)
