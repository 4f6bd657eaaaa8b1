"""Takes the measurements, and refuses any whose output differs from its input."""

import os
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import median
from time import perf_counter

from bench.checks import Checker, read_through, shares_read
from bench.contenders import Contender, Run, Settings, connect_duckdb, run_sinter, sinter_command, time_limits
from bench.queries import live_rows, rows_of
from bench.tables import BenchTable
from bench.workloads import Workload


@dataclass
class Result:
    """Times are medians. Keys are contenders' names, except in `peak_mb`, where they are budgets."""

    workload: Workload
    input_bytes: int
    seconds: dict[str, float] = field(default_factory=dict)
    output_bytes: dict[str, int] = field(default_factory=dict)
    output_files: dict[str, int] = field(default_factory=dict)
    shares_read: dict[str, dict[str, float]] = field(default_factory=dict)
    scan_seconds: dict[str, float] = field(default_factory=dict)
    limit_seconds: dict[str, float] = field(default_factory=dict)
    # Before and after, by the kind of query.
    query_seconds: dict[str, tuple[float, float]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    peak_mb: dict[int, float] = field(default_factory=dict)
    tenth_seconds: float | None = None


def total_bytes(files: list[str]) -> int:
    return sum(os.path.getsize(file) for file in files)


class Measurer:
    """Fills one table's Result."""

    def __init__(self, table: BenchTable, settings: Settings, check: bool) -> None:
        self.table = table
        self.settings = settings
        self.checker = Checker(table, settings.threads) if check else None
        self.result = Result(table.workload, total_bytes(table.inputs + table.deletes))

    def race(self, contenders: dict[str, Contender], repeats: int) -> None:
        """The contenders take turns, so that a noisy moment costs them alike."""
        for name, contender in contenders.items():
            self._run(name, contender, "warm-up")
        seconds, scans = defaultdict(list), defaultdict(list)
        for number in range(1, repeats + 1):
            for name, contender in contenders.items():
                run = self._run(name, contender, f"run {number}")
                seconds[name].append(run.seconds)
                self._inspect(name, run.outputs)
                self.result.output_bytes[name] = total_bytes(run.outputs)
                self.result.output_files[name] = len(run.outputs)
                if self.table.workload.z_order_by and number == repeats:
                    self.result.shares_read[name] = shares_read(self.table)
                if name in ("sinter", "duckdb") and "duckdb" in contenders:
                    scans[name].append(self._time_query(f"FROM {rows_of(run.outputs)}"))
        self.table.restore()
        self.result.seconds |= {name: median(times) for name, times in seconds.items()}
        self.result.scan_seconds |= {name: median(times) for name, times in scans.items()}

    def try_alone(self, name: str, contender: Contender, repeats: int) -> None:
        """For another project's compactor, whose failure belongs in the report."""
        try:
            self.race({name: contender}, repeats)
        except Exception as error:
            self.result.failures[name] = f"{type(error).__name__}: {error}".splitlines()[0]
            self.table.restore()

    def limits(self, repeats: int) -> None:
        runs = [time_limits(self.table, self.settings) for _ in range(repeats)]
        self.result.limit_seconds = {name: median(run[name] for run in runs) for name in runs[0]}

    def gain(self, repeats: int) -> None:
        """What compacting does for queries."""
        outputs = self._run("sinter", run_sinter, "for queries").outputs
        self._inspect("sinter", outputs)
        tables = live_rows(self.table), f"FROM {rows_of(outputs)}"
        for kind, condition in {"all": "true", "filter": self.table.workload.condition}.items():
            runs = [
                [self._time_query(f"FROM ({rows}) WHERE {condition}") for rows in tables]
                for _ in range(repeats)
            ]
            before, after = map(median, zip(*runs, strict=True))
            self.result.query_seconds[kind] = before, after
        self.table.restore()

    def peak_memory(self) -> None:
        # GNU time is small. A child of this process would inherit Python's own high-water mark.
        report = self.settings.scratch / "peak-kb"
        for budget_mb in self.table.workload.memory_budgets_mb:
            self.table.restore()
            command = [*sinter_command(self.table, self.settings), "--memory", f"{budget_mb}MB"]
            timed = ["time", "--format=%M", f"--output={report}", *command]
            if subprocess.run(timed, stdout=subprocess.DEVNULL, check=False).returncode == 0:
                self._inspect("sinter", self.table.live_files())
                self.result.peak_mb[budget_mb] = int(report.read_text()) / 1024
        self.table.restore()

    def scaling(self, tenth: BenchTable, repeats: int) -> None:
        smaller = Measurer(tenth, self.settings, self.checker is not None)
        smaller.race({"sinter": run_sinter}, repeats)
        self.result.tenth_seconds = smaller.result.seconds["sinter"]

    def _run(self, name: str, contender: Contender, label: str) -> Run:
        self.table.restore()
        # Otherwise one contender's fsync would pay for the deletions before it.
        os.sync()
        run = contender(self.table, self.settings)
        print(f"{self.table.workload.name}, {name}, {label}: {run.seconds:.3f} s", file=sys.stderr)
        return run

    def _inspect(self, name: str, outputs: list[str]) -> None:
        # Even unchecked: Sinter writes past the page cache, so its scan alone would wait for the disk.
        digests = read_through(outputs)
        if self.checker:
            self.checker.check(name, outputs, digests)

    def _time_query(self, query: str) -> float:
        """EXPLAIN ANALYZE decodes every column and discards it, so no other work dilutes the ratio."""
        with connect_duckdb(self.settings.threads) as connection:
            start = perf_counter()
            connection.execute(f"EXPLAIN ANALYZE {query}")
            return perf_counter() - start
