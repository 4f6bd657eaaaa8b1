"""Judges outputs: their rows, their order, and how well they cluster."""

import hashlib
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.conversions import from_bytes
from pyiceberg.manifest import ManifestContent
from pyiceberg.types import PrimitiveType

from bench import queries
from bench.contenders import connect_duckdb
from bench.deletes import live_files
from bench.tables import TABLE_NAME, BenchTable
from bench.workloads import UPSERT_KEY

PROBE_COUNT = 10_000


class WrongOutputError(Exception):
    pass


def read_through(files: list[str]) -> list[bytes]:
    """Leaves the files in the page cache, and returns their digests."""
    digests = []
    for file in files:
        with open(file, "rb") as stream:
            digests.append(hashlib.file_digest(stream, "sha1").digest())
    return sorted(digests)


def as_integers(files: list[str], columns: tuple[str, ...]) -> list[Any]:
    rows = pa.concat_tables(pq.read_table(file, columns=list(columns)) for file in files)
    return [column.to_numpy().astype("int64") for column in rows.columns]


def is_sorted(files: list[str], columns: tuple[str, ...]) -> bool:
    """Within each file and, taken by their first rows, from one file to the next."""
    parts = sorted((np.array(as_integers([file], columns)) for file in files), key=lambda p: list(p[:, 0]))
    tied = np.True_
    for steps in np.diff(np.concatenate(parts, axis=1)):
        if (tied & (steps < 0)).any():
            return False
        tied = tied & (steps == 0)
    return True


class Checker:
    """Raises WrongOutputError. An output with the very bytes of one that passed is not decoded again."""

    def __init__(self, table: BenchTable, threads: int) -> None:
        self.table = table
        self.threads = threads
        self.expected = self._fingerprint(queries.live_rows(table))
        self.passed: set[object] = set()
        self.has_seen_order = False

    def check(self, name: str, outputs: list[str], digests: list[bytes]) -> None:
        if set(outputs) & set(self.table.inputs):
            raise WrongOutputError(f"{name} left files unmerged")
        if name.startswith("sinter") and self.table.live_files(ManifestContent.DELETES):
            raise WrongOutputError(f"{name} left delete files")
        if (name, *digests) in self.passed:
            return
        if self._fingerprint(f"FROM {queries.rows_of(outputs)}") != self.expected:
            raise WrongOutputError(f"{name} changed the rows")
        if (keys := self.table.workload.sort_by) and not is_sorted(outputs, keys):
            raise WrongOutputError(f"the output of {name} is not sorted")
        if name == "sinter" and not self.has_seen_order:
            self._check_order_is_kept(outputs)
            self.has_seen_order = True
        self.passed.add((name, *digests))

    def _check_order_is_kept(self, outputs: list[str]) -> None:
        workload = self.table.workload
        if workload.sort_by or workload.z_order_by:
            return
        if self.table.deletes:
            # The rows were generated in the order of their key.
            is_kept = is_sorted(outputs, UPSERT_KEY)
        else:
            written, read = (
                pq.read_table(files, partitioning=None) for files in (outputs, self.table.inputs)
            )
            if workload.partition_by:
                written = written.sort_by(workload.partition_by)  # which is stable
            # Arrow's own files ask for its large_string, which Parquet does not tell from string.
            is_kept = written.cast(read.schema).equals(read)
        if not is_kept:
            raise WrongOutputError("Arrow reads other rows, or another order, from the output of sinter")

    def _fingerprint(self, query: str) -> object:
        with connect_duckdb(self.threads) as connection:
            return connection.sql(f"SELECT count(*), sum(hash(t)) FROM ({query}) t").fetchall()


def shares_read(table: BenchTable) -> dict[str, float]:
    """For each z-order column, the mean share of live files whose bounds admit a random row's value."""
    columns = table.workload.z_order_by
    with table.catalog() as catalog:
        loaded = catalog.load_table(TABLE_NAME)
        files = live_files(loaded, ManifestContent.DATA)
    shares = {}
    for column, values in zip(columns, as_integers(table.inputs, columns), strict=True):
        field = loaded.schema().find_field(column)
        assert isinstance(field.field_type, PrimitiveType)
        lower = [from_bytes(field.field_type, file.lower_bounds[field.field_id]) for file in files]
        upper = [from_bytes(field.field_type, file.upper_bounds[field.field_id]) for file in files]
        probes = np.random.default_rng(1).choice(values, (PROBE_COUNT, 1))
        shares[column] = float(((probes >= np.array(lower)) & (probes <= np.array(upper))).mean())
    return shares
