"""The rows of each workload. Downloaded and generated sources are kept in `folder`."""

import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

VEGA_DATASETS_VERSION = "3.3.1"
EVENT_COUNT = 2_000_000


def flights(folder: Path) -> pa.Table:
    """Three million US flights: Bureau of Transportation Statistics data, as vega-datasets ships it."""
    archive = folder / f"vega-datasets-{VEGA_DATASETS_VERSION}.tgz"
    if not archive.exists():
        package = f"vega-datasets@{VEGA_DATASETS_VERSION}"
        subprocess.run(["npm", "pack", "--silent", package], cwd=folder, check=True, stdout=sys.stderr)
    with tarfile.open(archive) as tar:
        member = tar.extractfile("package/data/flights-3m.parquet")
        assert member is not None
        return pq.read_table(pa.BufferReader(member.read()))


def lineitem(folder: Path) -> pa.Table:
    """TPC-H lineitem at scale factor 1."""
    output = folder / "tpch"
    if not (output / "lineitem.parquet").exists():
        generator = Path(sys.executable).parent / "tpchgen-cli"
        options = ["--scale-factor=1", "--tables=lineitem", f"--output-dir={output}"]
        subprocess.run([str(generator), "parquet", *options], check=True, stdout=sys.stderr)
    rows = pq.read_table(output / "lineitem.parquet")
    # The generator asks for string views, which PyIceberg does not take.
    fields = [f.with_type(pa.string()) if pa.types.is_string_view(f.type) else f for f in rows.schema]
    return rows.cast(pa.schema(fields))


class Columns:
    """Seeded random columns of one length."""

    def __init__(self, length: int) -> None:
        self.length = length
        self.random = np.random.default_rng(1)

    def integers(self, limit: int, kind: str = "int64") -> pa.Array:
        return pa.array(self.random.integers(0, limit, self.length, dtype=kind))

    def skewed(self, limit: int) -> pa.Array:
        """A few values are common and most are rare."""
        return pa.array((self.random.zipf(1.3, self.length) - 1) % limit)

    def choice(self, *values: str) -> pa.Array:
        return pa.array(values).take(self.skewed(len(values)))

    def uuids(self, count: int) -> pa.Array:
        text = np.frombuffer(b"0123456789abcdef", np.uint8)[self.random.integers(0, 16, (count, 36), "uint8")]
        text[:, [8, 13, 18, 23]] = ord("-")
        text[:, 14] = ord("4")
        fixed = pa.FixedSizeBinaryArray.from_buffers(pa.binary(36), count, [None, pa.py_buffer(text)])
        return fixed.cast(pa.binary()).cast(pa.string())

    def with_nulls(self, share: float, values: pa.Array) -> pa.Array:
        return pc.if_else(self.random.random(self.length) < share, None, values)


def concatenate(*parts: object) -> pa.Array:
    return pc.binary_join_element_wise(*(pc.cast(part, pa.string()) for part in parts), "")


def events(_folder: Path) -> pa.Table:
    """A clickstream in time order: 24 columns, with unique and repeated UUIDs, JSON text and nulls."""
    make = Columns(EVENT_COUNT)
    random = make.random
    event_us = 1_750_000_000_000_000 + np.cumsum(random.integers(0, 80_000, EVENT_COUNT))
    session = np.arange(EVENT_COUNT) // 20 + random.integers(0, 100, EVENT_COUNT)
    timestamp = pa.timestamp("us", "UTC")
    payload = concatenate(
        *('{"item_id":', make.integers(10_000_000), ',"position":', make.integers(50)),
        *(',"list":"', make.choice("home", "search", "related", "email"), '","score":0.'),
        *(make.integers(1_000_000), ',"experiment":"exp-', make.skewed(40), '","cart":{"items":'),
        *(make.skewed(12), ',"total_cents":', make.integers(50_000), "}}"),
    )
    browser = concatenate("Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/", make.skewed(140))
    columns = {
        "event_id": make.uuids(EVENT_COUNT),
        "event_time": pa.array(event_us, timestamp),
        "received_time": pa.array(event_us + random.integers(0, 2_000_000, EVENT_COUNT), timestamp),
        "sequence": pa.array(np.arange(EVENT_COUNT)),
        "event_type": make.choice("view", "click", "scroll", "search", "add_to_cart", "purchase", "login"),
        "session_id": make.uuids(int(session.max()) + 1).take(session),
        "user_id": make.with_nulls(0.2, make.integers(1_000_000)),
        "tenant_id": make.skewed(500).cast(pa.int32()),
        "country": make.choice("US", "IN", "DE", "BR", "GB", "JP", "FR", "CA", "MX", "ID", "NG", "AU"),
        "city": make.with_nulls(0.1, concatenate("city-", make.skewed(5_000))),
        "device": make.choice("phone", "desktop", "tablet", "tv"),
        "os": make.choice("Android", "iOS", "Windows", "macOS", "Linux"),
        "user_agent": browser,
        "app_version": concatenate("4.", make.skewed(30), ".", make.skewed(4)),
        "url": concatenate("https://shop.example/products/", make.skewed(50_000)),
        "referrer": make.with_nulls(0.6, concatenate("https://site-", make.skewed(2_000), ".example/")),
        "status": pa.array([200, 304, 302, 404, 500], pa.int32()).take(make.skewed(5)),
        "duration_ms": pa.array(random.lognormal(5, 1, EVENT_COUNT).astype("int32")),
        "bytes_sent": make.integers(200_000),
        "amount": make.with_nulls(0.9, pa.array(random.lognormal(3, 1, EVENT_COUNT).round(2))),
        "score": pa.array(random.random(EVENT_COUNT, "float32")),
        "is_bot": pa.array(random.random(EVENT_COUNT) < 0.03),
        "trace_id": make.with_nulls(0.5, make.uuids(EVENT_COUNT)),
        "payload": payload,
    }
    return pa.table(columns)
