"""What is timed, and the targets it is held to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from bench import datasets

MAX_SIZE_RATIO = 1.05
MAX_SCAN_RATIO = 1.15
MAX_SCALING_RATIO = 12
MEMORY_ALLOWANCE_MB = 64


@dataclass(frozen=True)
class Workload:
    name: str
    load: Callable[[Path], pa.Table]
    file_count: int
    # Over the faster of Polars and DuckDB; None if the workload is only reported.
    target_speedup: float | None
    flags: tuple[str, ...] = ()
    commit_each_file: bool = False
    check_scaling: bool = False

    def tenth(self) -> "Workload":
        """The first tenth of the same files."""

        def load(folder: Path) -> pa.Table:
            rows = self.load(folder)
            return rows.slice(0, len(rows) // 10)

        return replace(self, name=f"{self.name}-tenth", load=load, file_count=self.file_count // 10)


WORKLOADS = {
    workload.name: workload
    for workload in [
        Workload("flights", datasets.flights, 2000, 4, check_scaling=True),
        Workload("lineitem", datasets.lineitem, 200, 2),
        Workload("lineitem-large", datasets.lineitem, 6, 5, flags=("--all-files",)),
        Workload("events", datasets.events, 1000, 3.5),
        Workload("flights-appends", datasets.flights, 2000, None, commit_each_file=True, check_scaling=True),
    ]
}
