"""Renders results as Markdown, with each ratio judged against its target."""

import os
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

from bench.contenders import COMPACTORS, ENGINES, VERIFYING, Settings
from bench.measure import Result
from bench.workloads import (
    MAX_SCALING_RATIO,
    MAX_SCAN_RATIO,
    MAX_SHARE_READ,
    MAX_SIZE_RATIO,
    MEMORY_ALLOWANCE_MB,
    MIN_CLUSTERED_FILES,
)
from servers.trino import VERSION as TRINO_VERSION

MB = 1 << 20
DISTRIBUTIONS = {"spark": "pyspark"}

Row = dict[str, str]


def verdict(passed: bool) -> str:
    return "pass" if passed else "**miss**"


def at_most(ratio: float, limit: float) -> str:
    return f"{ratio:.2f}x {verdict(ratio <= limit)}"


def markdown(rows: list[Row]) -> str:
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [headings, ["---"] * len(headings), *([row.get(h, "") for h in headings] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def speed_row(result: Result) -> Row:
    ours, target = result.seconds["sinter"], result.workload.target_speedup
    engines = {name: result.seconds[name] for name in ENGINES if name in result.seconds}
    row = {"files": str(result.workload.file_count), "MB": f"{result.input_bytes / MB:.0f}"}
    row |= {f"{name} s": f"{seconds:.3f}" for name, seconds in ({"sinter": ours} | engines).items()}
    if engines:
        speedup = min(engines.values()) / ours
        row["speed-up"] = f"{speedup:.2f}x"
        row["target"] = f"{target}x {verdict(speedup >= target)}" if target else "none"
        verified = min(engines.values()) / result.seconds[VERIFYING]
        row["with --verify (> 1x)"] = f"{verified:.2f}x {verdict(verified > 1)}"
    return row | {f"{name} s": f"{seconds:.3f}" for name, seconds in result.limit_seconds.items()}


def queries_row(result: Result) -> Row:
    return {
        f"{kind}, ms": f"{before * 1000:.0f} to {after * 1000:.0f} ({before / after:.1f}x)"
        for kind, (before, after) in result.query_seconds.items()
    }


def compactors_row(result: Result) -> Row:
    row = {}
    for name in COMPACTORS:
        if name in result.failures:
            row[f"{name} s"] = f"not run ({result.failures[name]})"
        elif name in result.seconds:
            row[f"{name} s"] = f"{result.seconds[name]:.2f}"
            speedup = result.seconds[name] / result.seconds["sinter"]
            row[f"over {name}"] = f"{speedup:.1f}x"
            if name == "spark" and (target := result.workload.target_over_spark):
                row["target"] = f"{target}x {verdict(speedup >= target)}"
    return row


def output_row(result: Result) -> Row:
    sizes, scans = result.output_bytes, result.scan_seconds
    row = {f"{name} MB": f"{size / MB:.1f}" for name, size in sizes.items() if name != VERIFYING}
    if "duckdb" in sizes:
        row[f"size / duckdb's (≤ {MAX_SIZE_RATIO})"] = at_most(
            sizes["sinter"] / sizes["duckdb"], MAX_SIZE_RATIO
        )
        row["scan ms, ours / its own"] = f"{scans['sinter'] * 1000:.0f} / {scans['duckdb'] * 1000:.0f}"
        row[f"scan (≤ {MAX_SCAN_RATIO})"] = at_most(scans["sinter"] / scans["duckdb"], MAX_SCAN_RATIO)
    return row


def clustering_row(result: Result) -> Row:
    row = {}
    for name, shares in result.shares_read.items():
        if name == VERIFYING:
            continue
        row[f"{name} files"] = str(result.output_files[name])
        row |= {f"{name}, {column}": f"{share:.0%}" for column, share in shares.items()}
        if name == "sinter":
            passed = (
                result.output_files[name] >= MIN_CLUSTERED_FILES and max(shares.values()) <= MAX_SHARE_READ
            )
            row[f"target (≤ {MAX_SHARE_READ:.0%} of ≥ {MIN_CLUSTERED_FILES})"] = verdict(passed)
    return row


def limits_row(result: Result) -> Row:
    row = {}
    for budget_mb in result.workload.memory_budgets_mb:
        peak_mb, limit_mb = result.peak_mb.get(budget_mb), budget_mb + MEMORY_ALLOWANCE_MB
        cell = f"{peak_mb:.0f} {verdict(peak_mb <= limit_mb)}" if peak_mb else f"failed {verdict(False)}"
        row[f"peak MB at --memory {budget_mb}MB (≤ {limit_mb})"] = cell
    if result.tenth_seconds:
        ratio = result.seconds["sinter"] / result.tenth_seconds
        row[f"time for 10x the files (≤ {MAX_SCALING_RATIO})"] = at_most(ratio, MAX_SCALING_RATIO)
    return row


def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def describe_setup(
    settings: Settings, peers: list[str], repeats: int, compactor_repeats: int, checked: bool
) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_gb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    file_system = output_of("df", "--output=fstype", str(settings.scratch)).split()[-1]
    packages = [DISTRIBUTIONS.get(peer, peer) for peer in peers if peer != "trino"] + [
        "pyiceberg",
        "pyarrow",
        "timelake",
    ]
    versions = [output_of(str(settings.binary), "--version")] + [f"{p} {version(p)}" for p in packages]
    versions += [f"Trino {TRINO_VERSION}"] if "trino" in peers else []
    slow = ", ".join(peer for peer in peers if peer in COMPACTORS)
    runs = f"median of {repeats}"
    if slow and compactor_repeats != repeats:
        runs += f" ({slow}: of {compactor_repeats})"
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory_gb:.0f} GB, {file_system}, Linux {platform.release()}.\n{', '.join(versions)}.\n"
        f"{settings.threads} threads, zstd level {settings.level}, warm cache, {runs}; "
        f"outputs {'checked equal' if checked else 'NOT checked'}."
    )


def render(results: list[Result], with_limits: bool) -> str:
    sections = {"Speed": speed_row, "Other compactors": compactors_row, "Output": output_row}
    sections["DuckDB's queries, before and after"] = queries_row
    sections["Files that a point filter reads"] = clustering_row
    if with_limits:
        sections["Memory and scaling"] = limits_row
    parts = []
    for title, make_row in sections.items():
        rows = [{"workload": result.workload.name} | row for result in results if (row := make_row(result))]
        if rows:
            parts.append(f"### {title}\n\n{markdown(rows)}")
    return "\n\n".join(parts)
