"""Writes, reads and maintains Apache Iceberg tables.

lake = sinter.Lake("warehouse")
table = lake.create_table("iot.readings", "ts timestamptz, sensor string, value double", time="ts")
table, report = table.append(rows)  # from PyArrow, Polars or DuckDB
polars.DataFrame(table.scan(where="value > 3"))
"""

import json as _json
from typing import Any as _Any

from . import _libraries  # noqa: F401  # isort: skip
from . import _native, options, reports, spark
from ._arrow import Rows, Scan, Schema
from ._lake import Lake, open_table
from ._report import CurrentSnapshot, Manifest, Report
from ._sql import Result, Session
from ._table import Table
from ._values import Duration, Progress, Size
from .errors import (
    CancelledError,
    CommitUnknownError,
    ConflictError,
    CorruptError,
    Error,
    ExistsError,
    InvalidError,
    MaintenanceError,
    MismatchError,
    NoMemoryError,
    NotFoundError,
    SinterWarning,
    StorageError,
    UnsupportedError,
)

__version__ = _native.version()
__all__ = [
    "CancelledError",
    "CommitUnknownError",
    "ConflictError",
    "CorruptError",
    "CurrentSnapshot",
    "Duration",
    "Error",
    "ExistsError",
    "InvalidError",
    "Lake",
    "MaintenanceError",
    "Manifest",
    "MismatchError",
    "NoMemoryError",
    "NotFoundError",
    "Progress",
    "Report",
    "Result",
    "Rows",
    "Scan",
    "Schema",
    "Session",
    "SinterWarning",
    "Size",
    "StorageError",
    "Table",
    "UnsupportedError",
    "open_table",
    "operations",
    "options",
    "reports",
    "spark",
]


def operations() -> list[dict[str, _Any]]:
    """Every operation that `Lake.run` takes, with its parameters and the fields of its result."""
    return list(_json.loads(_native.operations()))
