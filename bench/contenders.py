"""Each function merges a table's files once, to the point where they are on disk, and times that alone."""

import multiprocessing
import os
import shutil
import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any, cast

import duckdb

from bench import queries
from bench.rest_catalog import serve_table
from bench.tables import TABLE_NAME, BenchTable
from bench.workloads import Workload

MOST_SYNCED_ONE_BY_ONE = 100
VERIFYING = "sinter --verify"
GZIP_LEVEL = 6  # Iceberg's default


@dataclass(frozen=True)
class Settings:
    binary: Path
    threads: int
    level: int
    scratch: Path


@dataclass(frozen=True)
class Run:
    seconds: float
    outputs: list[str]


def connect_duckdb(threads: int) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": threads, "autoinstall_known_extensions": False})


def sync(files: Iterable[Path]) -> None:
    files = list(files)
    if len(files) > MOST_SYNCED_ONE_BY_ONE:
        os.sync()
        return
    for path in [*files, *{file.parent for file in files}]:
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def sinter_command(table: BenchTable, settings: Settings) -> list[str]:
    workload = table.workload
    options = ["--catalog", str(table.folder), "--threads", str(settings.threads), "--json"]
    options += ["--state", str(settings.scratch / "state")]
    if workload.all_files:
        options += ["--all-files"]
    if workload.sort_by:
        options += ["--strategy", "sort", "--sort-by", ",".join(workload.sort_by)]
    if workload.z_order_by:
        options += ["--strategy", "z-order", "--sort-by", ",".join(workload.z_order_by)]
    if workload.target_size_bytes:
        options += ["--target-size", str(workload.target_size_bytes)]
    return [str(settings.binary), "compact", TABLE_NAME, *options]


def run_sinter(table: BenchTable, settings: Settings, *options: str) -> Run:
    start = perf_counter()
    subprocess.run([*sinter_command(table, settings), *options], check=True, stdout=subprocess.DEVNULL)
    return Run(perf_counter() - start, table.live_files())


def run_verifying(table: BenchTable, settings: Settings) -> Run:
    return run_sinter(table, settings, "--verify")


def time_limits(table: BenchTable, settings: Settings) -> dict[str, float]:
    """The seconds of each step of limits.c."""
    command = [
        settings.binary.parent / "bench_limits",
        settings.threads,
        settings.level,
        empty_folder(settings),
    ]
    paths = "\n".join(table.inputs + table.deletes)
    output = subprocess.check_output(list(map(str, command)), input=paths, text=True)
    return {name: float(seconds) for name, seconds in map(str.split, output.splitlines())}


def empty_folder(settings: Settings) -> Path:
    folder = settings.scratch / "output"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    # Otherwise a contender's fsync would pay for the deletions before it.
    os.sync()
    return folder


def finish_run(folder: Path, start: float) -> Run:
    outputs = sorted(folder.rglob("*.parquet"))
    sync(outputs)
    return Run(perf_counter() - start, list(map(str, outputs)))


def run_polars(table: BenchTable, settings: Settings) -> Run:
    # Polars fixes its thread count when it is first imported.
    os.environ["POLARS_MAX_THREADS"] = str(settings.threads)
    import polars

    assert polars.thread_pool_size() == settings.threads
    workload, folder = table.workload, empty_folder(settings)
    key, codec = workload.partition_by, cast(Any, workload.codec)
    output = polars.PartitionBy(folder, key=key) if key else folder / "all.parquet"
    level = {"zstd": settings.level, "gzip": GZIP_LEVEL}.get(codec)
    start = perf_counter()
    polars.scan_parquet(table.inputs).sink_parquet(output, compression=codec, compression_level=level)
    return finish_run(folder, start)


def run_duckdb(table: BenchTable, settings: Settings) -> Run:
    workload, folder = table.workload, empty_folder(settings)
    output, options = folder / "all.parquet", f"FORMAT parquet, COMPRESSION {workload.codec}"
    if workload.codec == "zstd":
        options += f", COMPRESSION_LEVEL {settings.level}"
    if workload.partition_by:
        output = folder
        options += f", PARTITION_BY ({workload.partition_by}), WRITE_PARTITION_COLUMNS true"
    with connect_duckdb(settings.threads) as connection:
        if table.deletes:
            # An anti-join promises no order, so DuckDB need not pay for one.
            connection.execute("SET preserve_insertion_order = false")
        start = perf_counter()
        connection.execute(f"COPY ({queries.compacted_rows(table)}) TO '{output}' ({options})")
        return finish_run(folder, start)


@cache
def spark_session(folder: Path, settings: Settings) -> Any:
    from bench.spark import attach_embedded_catalog, start_spark

    return attach_embedded_catalog(start_spark(settings.threads, "4g", settings.scratch), folder)


def spark_arguments(workload: Workload) -> str:
    size = f", 'target-file-size-bytes', '{workload.target_size_bytes}'" if workload.target_size_bytes else ""
    arguments = f"table => '{TABLE_NAME}', options => map('rewrite-all', 'true'{size})"
    order = f"zorder({','.join(workload.z_order_by)})" if workload.z_order_by else ",".join(workload.sort_by)
    return f"{arguments}, strategy => 'sort', sort_order => '{order}'" if order else arguments


def rewrite_data_files(spark: Any, table: BenchTable) -> Run:
    start = perf_counter()
    spark.sql(f"CALL default.system.rewrite_data_files({spark_arguments(table.workload)})").collect()
    sync(table.new_files())
    return Run(perf_counter() - start, table.live_files())


def run_spark(table: BenchTable, settings: Settings) -> Run:
    return rewrite_data_files(spark_session(table.folder, settings), table)


def stop_local_spark() -> None:
    from pyspark.sql import SparkSession

    if session := SparkSession.getActiveSession():
        session.stop()
    spark_session.cache_clear()


# What a peer keeps running until the benchmark closes this.
SERVERS = ExitStack()


@cache
def started_trino(threads: int) -> tuple[Any, int]:
    """With the port at which it looks for its catalog."""
    from servers.process import free_port
    from servers.trino import rest_catalog, trino_server

    port, java_options = free_port(), ("-Xmx8g", "-XX:+UseG1GC", f"-XX:ActiveProcessorCount={threads}")
    catalogs = {"lake": rest_catalog(f"http://127.0.0.1:{port}")}
    return SERVERS.enter_context(trino_server(catalogs, java_options)), port


def run_trino(table: BenchTable, settings: Settings) -> Run:
    trino, port = started_trino(settings.threads)
    with table.catalog() as catalog, serve_table(catalog, TABLE_NAME, port):
        start = perf_counter()
        trino.rows(f"ALTER TABLE lake.{TABLE_NAME} EXECUTE optimize(file_size_threshold => '1TB')")
        sync(table.new_files())
        return Run(perf_counter() - start, table.live_files())


def compact_over_rest(url: str, threads: int) -> float:
    os.environ["TOKIO_WORKER_THREADS"] = str(threads)
    from iceberg_compaction import Compaction, CompactionConfig, RestCatalog

    config = CompactionConfig(strategy="full", max_input_parallelism=threads, max_output_parallelism=threads)
    compaction = Compaction(RestCatalog("default", url), TABLE_NAME, config)
    start = perf_counter()
    compaction.run()
    return perf_counter() - start


def run_iceberg_compaction(table: BenchTable, settings: Settings) -> Run:
    # In a process of its own, so that it cannot hold the interpreter lock that its catalog needs.
    with (
        table.catalog() as catalog,
        serve_table(catalog, TABLE_NAME) as url,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child,
    ):
        seconds = child.submit(compact_over_rest, url, settings.threads).result()
    start = perf_counter()
    sync(table.new_files())
    return Run(seconds + perf_counter() - start, table.live_files())


Contender = Callable[[BenchTable, Settings], Run]

# Query engines only merge the files. Compactors also plan and commit, as Sinter does.
ENGINES: dict[str, Contender] = {"polars": run_polars, "duckdb": run_duckdb}
COMPACTORS: dict[str, Contender] = {
    "iceberg-compaction": run_iceberg_compaction,
    "trino": run_trino,
    "spark": run_spark,
}
