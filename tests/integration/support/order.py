"""Iceberg's sort order, written out in Python, with PyIceberg's transforms."""

import math
from dataclasses import dataclass
from functools import total_ordering
from itertools import pairwise

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.table import Table
from pyiceberg.transforms import parse_transform

from support.compare import plain
from support.metrics import sort_key
from support.tables import data_files, local_path


@total_ordering
@dataclass
class Reversed:
    key: object

    def __lt__(self, other):
        return other.key < self.key


@dataclass
class Key:
    column: str
    descending: bool = False
    # None is the default: nulls are the least.
    nulls_first: bool | None = None
    transform: str = "identity"

    def of_rows(self, table: Table, rows: pa.Table) -> list[tuple]:
        top, *inner = self.column.split(".")
        values = plain(rows[top])
        for name in inner:
            values = plain(values.flatten()[values.type.get_field_index(name)])
        if pa.types.is_temporal(values.type):
            values = values.view(pa.int32() if values.type.bit_width == 32 else pa.int64())
        apply = parse_transform(self.transform).transform(table.schema().find_type(self.column))
        return [self.of_value(apply(value)) for value in values.to_pylist()]

    def of_value(self, value) -> tuple:
        if value is None:
            nulls_first = not self.descending if self.nulls_first is None else self.nulls_first
            return (-1 if nulls_first else 1,)
        key = (1,) if isinstance(value, float) and math.isnan(value) else (0, sort_key(value))
        return 0, Reversed(key) if self.descending else key


def assert_sorted(table: Table, *keys: Key) -> None:
    """Each file is in order, and no two files of a partition overlap in more than one key."""
    ranges = {}
    for file in data_files(table):
        rows = pq.ParquetFile(local_path(file.file_path)).read()
        values = list(zip(*(key.of_rows(table, rows) for key in keys), strict=True))
        assert [pair for pair in pairwise(values) if pair[1] < pair[0]][:3] == []
        ranges.setdefault(str(file.partition), []).append((values[0], values[-1]))
    for partition in ranges.values():
        assert [(a, b) for a, b in pairwise(sorted(partition)) if b[0] < a[1]] == []
