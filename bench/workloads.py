"""What is timed, and the targets it is held to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

import pyarrow as pa

from bench import datasets

MAX_SIZE_RATIO = 1.05
MAX_SCAN_RATIO = 1.15
MAX_SCALING_RATIO = 12
MEMORY_ALLOWANCE_MB = 64
MAX_SHARE_READ = 0.35
MIN_CLUSTERED_FILES = 32

DELETED_SHARE = 0.05
UPSERT_KEY = ("l_orderkey", "l_linenumber")


class History(Enum):
    ONE_APPEND = auto()
    APPEND_EACH_FILE = auto()
    # One append, then one commit of a delete file for each data file.
    POSITION_DELETES = auto()
    # A commit for each file, which also deletes by UPSERT_KEY among the rows so far.
    EQUALITY_DELETES = auto()
    # One append, whose files Spark writes. PyIceberg writes the others'.
    SPARK_APPEND = auto()


@dataclass(frozen=True)
class Workload:
    name: str
    load: Callable[[Path], pa.Table]
    file_count: int
    # Over the fastest engine among the peers, and over Spark; None if the ratio is only reported.
    target_speedup: float | None
    # What a user might ask of the table, before and after.
    condition: str
    target_over_spark: float | None = None
    peers: tuple[str, ...] = ("polars", "duckdb", "iceberg-compaction", "trino", "spark")
    history: History = History.ONE_APPEND
    # Another workload, whose table this one runs on.
    table_of: str | None = None
    # Of the inputs and of every contender's output.
    codec: str = "zstd"
    partition_by: str | None = None
    all_files: bool = False
    sort_by: tuple[str, ...] = ()
    z_order_by: tuple[str, ...] = ()
    target_size_bytes: int | None = None
    memory_budgets_mb: tuple[int, ...] = (1024, 64)
    check_scaling: bool = False

    def tenth(self) -> "Workload":
        """The first tenth of the same rows, in a tenth of the files."""

        def load(folder: Path) -> pa.Table:
            rows = self.load(folder)
            return rows.slice(0, len(rows) // 10)

        return replace(self, name=f"{self.name}-tenth", load=load, file_count=self.file_count // 10)


ENGINES_ALONE = ("polars", "duckdb")
FLIGHTS = Workload("flights", datasets.flights, 2000, 6, "delay > 600", check_scaling=True)
LINEITEM = Workload("lineitem", datasets.lineitem, 200, 3.5, "l_partkey = 1234")
DELETES = replace(LINEITEM, target_speedup=2, peers=("duckdb", "trino", "spark"), target_over_spark=10)
ORDERED = replace(DELETES, table_of=LINEITEM.name, peers=("duckdb", "spark"), memory_budgets_mb=(1024, 256))
FROM_SPARK = replace(
    LINEITEM,
    load=datasets.third_of_lineitem,
    file_count=100,
    target_speedup=1,
    peers=ENGINES_ALONE,
    history=History.SPARK_APPEND,
)

WORKLOADS = {
    workload.name: workload
    for workload in [
        FLIGHTS,
        LINEITEM,
        replace(LINEITEM, name="lineitem-large", file_count=6, target_speedup=10, all_files=True),
        Workload("events", datasets.events, 1000, 6, "user_id = 1234"),
        replace(FLIGHTS, name="flights-appends", target_speedup=None, history=History.APPEND_EACH_FILE),
        Workload("wide", datasets.wide, 200, 1, "id = 1234", peers=ENGINES_ALONE),
        Workload("nested", datasets.nested, 200, 1, "purchase.customer = 1234", peers=ENGINES_ALONE),
        Workload("documents", datasets.documents, 100, 1, "id = 123", peers=ENGINES_ALONE),
        Workload(
            "partitions",
            datasets.flights_of_tenants,
            5 * datasets.TENANT_COUNT,
            1,
            FLIGHTS.condition,
            peers=ENGINES_ALONE,
            partition_by="tenant",
        ),
        replace(FROM_SPARK, name="spark-snappy", codec="snappy"),
        replace(FROM_SPARK, name="spark-gzip", codec="gzip"),
        replace(DELETES, name="position-deletes", history=History.POSITION_DELETES),
        replace(DELETES, name="equality-deletes", history=History.EQUALITY_DELETES, check_scaling=True),
        replace(ORDERED, name="sort", sort_by=("l_shipdate", "l_partkey"), target_speedup=1.3),
        replace(
            ORDERED,
            name="z-order",
            z_order_by=("l_shipdate", "l_partkey"),
            target_size_bytes=4 << 20,
            peers=("spark",),
            target_speedup=None,
            target_over_spark=None,
        ),
    ]
}
