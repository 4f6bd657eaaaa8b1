"""Other projects' Parquet readers."""

from pathlib import Path

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq

from support.compare import assert_same_rows


def connect_duckdb() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    connection.execute("SET TimeZone = 'UTC'")
    return connection


def query(sql: str, *parameters) -> pa.Table:
    with connect_duckdb() as connection:
        return connection.sql(sql, params=parameters).to_arrow_table()


def assert_all_read(path: Path, expected: pa.Table) -> None:
    assert_same_rows(pq.ParquetFile(path, page_checksum_verification=True).read(), expected, "Arrow")
    assert_same_rows(query("FROM read_parquet(?)", str(path)), expected, "DuckDB")
    assert_same_rows(polars.read_parquet(path).to_arrow(), expected, "Polars")


def chunks(path: Path, column: str | None = None) -> list[pq.ColumnChunkMetaData]:
    metadata = pq.read_metadata(path)
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    every = [group.column(i) for group in groups for i in range(group.num_columns)]
    return [chunk for chunk in every if column in (None, chunk.path_in_schema)]
