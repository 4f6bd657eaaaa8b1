"""The rows of each workload. Downloaded and generated sources are kept in `folder`."""

import subprocess
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

VEGA_DATASETS_VERSION = "3.3.1"
EVENT_COUNT = 2_000_000
TENANT_COUNT = 5_000
MB = 1 << 20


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


def wide(_folder: Path) -> pa.Table:
    """A thousand columns of features: counts, measures, labels, flags and mostly empty ones."""
    make = Columns(100_000)
    kinds: list[Callable[[], pa.Array]] = [
        lambda: make.skewed(1_000),
        lambda: pa.array(make.random.normal(50, 10, make.length).round(1)),
        lambda: make.choice("none", "low", "medium", "high", "unknown"),
        lambda: pa.array(make.random.random(make.length) < 0.2),
        lambda: make.with_nulls(0.95, make.integers(1_000_000, "int32")),
    ]
    features = {f"feature_{i}": kinds[i % len(kinds)]() for i in range(999)}
    return pa.table({"id": np.arange(make.length)} | features)


def lists_of(count: int, longest: int, items: Callable[[Columns], pa.Array]) -> pa.Array:
    """One in twenty is null, and some are empty."""
    random = np.random.default_rng(count)
    is_null = random.random(count) < 0.05
    offsets = np.append(0, np.cumsum(random.integers(0, longest + 1, count) * ~is_null)).astype("int32")
    return pa.ListArray.from_arrays(offsets, items(Columns(int(offsets[-1]))), mask=pa.array(is_null))


def struct(**fields: pa.Array) -> pa.Array:
    return pa.StructArray.from_arrays(list(fields.values()), list(fields))


def nested(_folder: Path) -> pa.Table:
    """Orders, with shipments, with items, with a map, with lists of structs: nine levels down to a value."""

    def prices(make: Columns) -> pa.Array:
        return struct(cents=make.skewed(100_000), currency=make.choice("USD", "EUR", "JPY"))

    def offers(count: int) -> pa.Array:
        keys = pa.array(["list", "member"]).take(pa.array(np.arange(2 * count) % 2))
        return pa.MapArray.from_arrays(np.arange(count + 1) * 2, keys, lists_of(2 * count, 3, prices))

    def items(make: Columns) -> pa.Array:
        sku = concatenate("sku-", make.skewed(50_000))
        return struct(sku=sku, quantity=make.with_nulls(0.1, make.skewed(20)), offers=offers(make.length))

    def shipments(make: Columns) -> pa.Array:
        place = struct(latitude=pa.array(make.random.random(make.length).round(4)), zone=make.skewed(300))
        route = struct(carrier=make.choice("post", "courier", "pickup"), destination=place)
        return struct(route=route, items=lists_of(make.length, 4, items))

    make = Columns(1_000_000)
    order = struct(customer=make.integers(1_000_000), shipments=lists_of(make.length, 3, shipments))
    return pa.table({"id": np.arange(make.length), "purchase": order})


def documents(folder: Path) -> pa.Table:
    """400 texts of half a megabyte to a megabyte and a half, cut from TPC-H's comments."""
    text = " ".join(lineitem(folder)["l_comment"].to_pylist())
    make = Columns(400)
    sizes = make.random.integers(MB // 2, 3 * MB // 2, make.length)
    starts = make.random.integers(0, len(text) - 2 * MB, make.length)
    bodies = [text[start : start + size] for start, size in zip(starts, sizes, strict=True)]
    return pa.table({"id": np.arange(make.length), "name": make.uuids(make.length), "body": bodies})


def flights_of_tenants(folder: Path) -> pa.Table:
    """The flights, dealt to 5,000 tenants and in their order."""
    rows = flights(folder)
    return rows.append_column("tenant", pa.array(np.arange(len(rows)) * TENANT_COUNT // len(rows)))


def third_of_lineitem(folder: Path) -> pa.Table:
    return lineitem(folder).slice(0, 2_000_000)
