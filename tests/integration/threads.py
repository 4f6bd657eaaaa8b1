"""The program on many threads, for `make test-threads`. A report of a race changes its exit status."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.transforms import IdentityTransform

from servers.sinter import eventually, serving
from support.compare import assert_same_row_set
from support.data import SIMPLE, simple_batches, simple_rows
from support.runner import SANITIZED_BINARY, Sinter
from support.tables import NAME, compact, ids, make_table, read

THREADS = "--threads=4"
FILES, ROWS_EACH = 8, 40_000


@pytest.fixture
def sinter(tmp_path):
    assert b"__tsan_init" in SANITIZED_BINARY.read_bytes(), "run these with make test-threads"
    return Sinter(SANITIZED_BINARY, tmp_path)


@pytest.fixture
def table(catalog):
    small_groups = {"write.parquet.row-group-limit": "10000"}
    batches = simple_batches(FILES, ROWS_EACH)
    return make_table(catalog, batches, small_groups, [("region", IdentityTransform())])


@pytest.mark.parametrize(
    "flags",
    [
        ["--verify"],
        ["--sort-by=note"],
        ["--sort-by=note", "--memory=16MB"],
        ["--strategy=z-order", "--sort-by=id,note"],
    ],
    ids=" ".join,
)
def test_compaction(sinter, table, flags):
    compact(sinter, table, THREADS, "--all-files", *flags)


def test_scans(sinter, table, tmp_path):
    sinter("scan", NAME, THREADS, "--where=id >= 1000", "--output=out.arrow")
    sinter("scan", NAME, THREADS, "--output=out.parquet")
    assert sorted(pa.ipc.open_file(tmp_path / "out.arrow").read_all()["id"].to_pylist()) == ids(table)[1000:]
    assert sorted(pq.read_table(tmp_path / "out.parquet")["id"].to_pylist()) == ids(table)
    assert sinter.json("check", NAME, THREADS)["ok"]


@pytest.mark.parametrize("memory", ["16MB", "1GB"])
def test_an_append(sinter, catalog, tmp_path, memory):
    rows = simple_rows(0, FILES * ROWS_EACH)
    table = make_table(catalog, [rows.slice(0, 1)], partition_by=[("region", IdentityTransform())])
    pq.write_table(rows.slice(1), tmp_path / "in.parquet", row_group_size=ROWS_EACH)
    sinter("append", NAME, "in.parquet", THREADS, f"--memory={memory}")
    assert_same_row_set(read(table), rows)


def test_a_server_with_writers_readers_and_rounds(sinter):
    writers, appends = 4, 6
    with serving(sinter.folder, "--health-interval=300ms") as server:

        def connect():
            return RestCatalog("served", uri=f"{server.url}/iceberg", token=server.key)

        def write(number: int) -> None:
            catalog = connect()
            table = catalog.create_table(f"db.t{number}", SIMPLE)
            for i in range(appends):
                table.refresh().append(simple_rows(10 * i, 10))
                server.get("/api/v1/buckets/default/tables")
                server.get(f"/api/v1/buckets/default/tables/db.t{number}/rows")
                server.call("GET", "/healthz")

        connect().create_namespace("db")
        with ThreadPoolExecutor(writers) as pool:
            list(pool.map(write, range(writers)))
        eventually(lambda: server.get("/api/v1/runs")["runs"])
        for number in range(writers):
            assert ids(connect().load_table(f"db.t{number}")) == list(range(10 * appends))
    assert "ThreadSanitizer" not in server.log_path.read_text(), "in one of the server's children"
