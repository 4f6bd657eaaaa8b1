"""The benchmark's command line. Progress goes to stderr and the report to stdout."""

import argparse
import os
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

from bench import archive, cluster, insert, remote, report, series, serve, soak, tpch, upkeep
from bench.contenders import COMPACTORS, ENGINES, SERVERS, VERIFYING, Settings, run_sinter, run_verifying
from bench.measure import Measurer
from bench.tables import BenchTable
from bench.workloads import WORKLOADS

BUILD = Path(__file__).resolve().parents[1] / "build"


def names_from(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [] if text == "none" else text.split(",")
        for name in names:
            if name not in known:
                raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(known)}")
        return names

    return parse


def parse_arguments() -> argparse.Namespace:
    peers = [*ENGINES, *COMPACTORS]
    parser = argparse.ArgumentParser("bench", formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    workloads = [
        *WORKLOADS,
        "cluster",
        "planning",
        "upkeep",
        "remote",
        "series",
        "tpch",
        "insert",
        "serve",
        "soak",
        "archive",
    ]
    add("--workloads", type=names_from(workloads), default=",".join(workloads), help="which to run")
    add("--peers", type=names_from(peers), default=",".join(peers), help="which to run, or none")
    add("--repeats", type=int, default=5, help="timed runs of each, after one warm-up")
    add("--compactor-repeats", type=int, help=f"the same for {', '.join(COMPACTORS)}, if not --repeats")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for every contender")
    add("--level", type=int, default=1, help="zstd level of the inputs and the outputs")
    add("--tpch-scale", type=float, default=1, help="TPC-H's scale factor")
    add("--data", type=Path, default=BUILD / "bench-data", help="where the tables are kept between runs")
    add("--binary", type=Path, default=BUILD / "sinter", help="the executable to time")
    add("--no-limits", action="store_true", help="skip peak memory and scaling")
    add("--no-check", action="store_true", help="skip comparing outputs with inputs; the report says so")
    add("--restore", action="store_true", help="only build or restore the tables, and print their folders")
    arguments = parser.parse_args()
    if arguments.compactor_repeats is None:
        arguments.compactor_repeats = arguments.repeats
    if min(arguments.repeats, arguments.compactor_repeats) < 1:
        parser.error("--repeats and --compactor-repeats must be at least 1")
    arguments.data = arguments.data.resolve()
    return arguments


def measure(tables: list[BenchTable], settings: Settings, arguments: argparse.Namespace) -> list[Measurer]:
    measurers = [Measurer(table, settings, not arguments.no_check) for table in tables]
    for measurer in measurers:
        table = measurer.table
        engines = {n: run for n, run in ENGINES.items() if n in arguments.peers and n in table.workload.peers}
        measurer.race({"sinter": run_sinter, VERIFYING: run_verifying, **engines}, arguments.repeats)
        measurer.limits(arguments.repeats)
        measurer.gain(arguments.repeats)
        if not arguments.no_limits:
            measurer.peak_memory()
            if table.workload.check_scaling:
                tenth = BenchTable(table.workload.tenth(), arguments.data, arguments.level)
                measurer.scaling(tenth, arguments.repeats)
    # Last, because a JVM goes on compiling and collecting while others are being timed.
    for name, run in COMPACTORS.items():
        with SERVERS:
            for measurer in measurers:
                if name in arguments.peers and name in measurer.table.workload.peers:
                    measurer.try_alone(name, run, arguments.compactor_repeats)
    return measurers


def main() -> None:
    arguments = parse_arguments()
    arguments.data.mkdir(parents=True, exist_ok=True)
    workloads = [WORKLOADS[name] for name in arguments.workloads if name in WORKLOADS]
    tables = [BenchTable(workload, arguments.data, arguments.level) for workload in workloads]
    if arguments.restore:
        for table in tables:
            table.restore()
            print(table.folder)
        return
    # Beside the tables, so that every contender writes to the same disk.
    with tempfile.TemporaryDirectory(dir=arguments.data, prefix="scratch-") as scratch:
        settings = Settings(arguments.binary.resolve(), arguments.threads, arguments.level, Path(scratch))
        repeats = arguments.repeats, arguments.compactor_repeats
        setup = report.describe_setup(settings, arguments.peers, *repeats, not arguments.no_check)
        results = [measurer.result for measurer in measure(tables, settings, arguments)]
        sections = [report.render(results, not arguments.no_limits)]
        if "upkeep" in arguments.workloads:
            with_spark = "spark" in arguments.peers
            sections.append(
                upkeep.measure(arguments.data, settings, *repeats, with_spark, not arguments.no_limits)
            )
        if "cluster" in arguments.workloads:
            sections.append(cluster.measure(tables, settings, *repeats))
        if "planning" in arguments.workloads:
            sections.append(cluster.measure_planning(arguments.data, settings))
        if "remote" in arguments.workloads:
            sections.append(remote.measure(arguments.data, settings, *repeats))
        if "series" in arguments.workloads:
            sections.append(series.measure(settings, arguments.repeats))
        if "tpch" in arguments.workloads:
            sections.append(tpch.measure(arguments.data, settings, arguments.repeats, arguments.tpch_scale))
        if "insert" in arguments.workloads:
            sections.append(insert.measure(arguments.data, settings, arguments.repeats))
        if "serve" in arguments.workloads:
            sections.append(serve.measure(settings))
        if "soak" in arguments.workloads:
            sections.append(soak.measure(settings))
        if "archive" in arguments.workloads:
            sections.append(archive.measure(settings, *repeats, not arguments.no_limits))
    print("\n\n".join(filter(None, [*sections, setup])))


if __name__ == "__main__":
    main()
