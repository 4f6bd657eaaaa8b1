"""Takes the measurements, and refuses any whose output differs from its input."""

import os
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import median
from time import perf_counter

import pyarrow.parquet as pq

from bench.contenders import Contender, Settings, connect_duckdb, run_sinter, sinter_command
from bench.tables import BenchTable
from bench.workloads import Workload

MEMORY_BUDGETS_MB = (1024, 64)


class WrongOutputError(Exception):
    pass


@dataclass
class Result:
    """Times are medians. Keys are contenders' names, except in `peak_mb`, where they are budgets."""

    workload: Workload
    input_bytes: int
    seconds: dict[str, float] = field(default_factory=dict)
    output_bytes: dict[str, int] = field(default_factory=dict)
    scan_seconds: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    peak_mb: dict[int, float] = field(default_factory=dict)
    tenth_seconds: float | None = None


def total_bytes(files: list[str]) -> int:
    return sum(os.path.getsize(file) for file in files)


class Measurer:
    """Fills one table's Result."""

    def __init__(self, table: BenchTable, settings: Settings, repeats: int, check: bool) -> None:
        self.table = table
        self.settings = settings
        self.repeats = repeats
        self.expected = self._fingerprint(table.inputs) if check else None
        self.result = Result(table.workload, total_bytes(table.inputs))

    def race(self, contenders: dict[str, Contender]) -> None:
        """The contenders take turns, so that a noisy moment costs them alike. Round 0 warms the caches."""
        seconds, scans = defaultdict(list), defaultdict(list)
        for number in range(self.repeats + 1):
            for name, contender in contenders.items():
                self._restore()
                run = contender(self.table, self.settings)
                label = f"run {number}" if number else "warm-up"
                print(f"{self.table.workload.name}, {name}, {label}: {run.seconds:.3f} s", file=sys.stderr)
                if number == 0:
                    continue
                self._check(name, run.outputs, in_order=name == "sinter" and number == 1)
                seconds[name].append(run.seconds)
                self.result.output_bytes[name] = total_bytes(run.outputs)
                if name in ("sinter", "duckdb") and "duckdb" in contenders:
                    scans[name].append(self._time_scan(run.outputs))
        self.table.restore()
        self.result.seconds |= {name: median(times) for name, times in seconds.items()}
        self.result.scan_seconds |= {name: median(times) for name, times in scans.items()}

    def try_alone(self, name: str, contender: Contender) -> None:
        """For another project's compactor, whose failure belongs in the report."""
        try:
            self.race({name: contender})
        except Exception as error:
            self.result.failures[name] = f"{type(error).__name__}: {error}".splitlines()[0]
            self.table.restore()

    def peak_memory(self) -> None:
        # GNU time is small. A child of this process would inherit Python's own high-water mark.
        report = self.settings.scratch / "peak-kb"
        for budget_mb in MEMORY_BUDGETS_MB:
            self._restore()
            command = [*sinter_command(self.table, self.settings), "--memory", f"{budget_mb}MB"]
            timed = ["time", "--format=%M", f"--output={report}", *command]
            if subprocess.run(timed, stdout=subprocess.DEVNULL, check=False).returncode == 0:
                self._check("sinter", self.table.live_files(), in_order=False)
                self.result.peak_mb[budget_mb] = int(report.read_text()) / 1024
        self.table.restore()

    def scaling(self, tenth: BenchTable) -> None:
        smaller = Measurer(tenth, self.settings, self.repeats, self.expected is not None)
        smaller.race({"sinter": run_sinter})
        self.result.tenth_seconds = smaller.result.seconds["sinter"]

    def _restore(self) -> None:
        self.table.restore()
        # Otherwise one contender's fsync would pay for the deletions before it.
        os.sync()

    def _check(self, name: str, outputs: list[str], in_order: bool) -> None:
        if self.expected is None:
            return
        if set(outputs) & set(self.table.inputs):
            raise WrongOutputError(f"{name} left files unmerged")
        if self._fingerprint(outputs) != self.expected:
            raise WrongOutputError(f"{name} changed the rows")
        if in_order and not pq.read_table(outputs).equals(pq.read_table(self.table.inputs)):
            raise WrongOutputError(f"Arrow reads other rows, or another order, from the output of {name}")

    def _fingerprint(self, files: list[str]) -> object:
        with connect_duckdb(self.settings.threads) as connection:
            return connection.sql(f"SELECT count(*), sum(hash(t)) FROM read_parquet({files}) t").fetchall()

    def _time_scan(self, files: list[str]) -> float:
        """EXPLAIN ANALYZE decodes every column and discards it, so no other work dilutes the ratio."""
        with connect_duckdb(self.settings.threads) as connection:
            start = perf_counter()
            connection.execute(f"EXPLAIN ANALYZE FROM read_parquet({files})")
            return perf_counter() - start
