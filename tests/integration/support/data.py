"""Seeded rows of every Iceberg type, with the values that writers and readers get wrong."""

import datetime as dt
import math
import random
from decimal import Decimal

import numpy as np
import pyarrow as pa

POINT = pa.struct([("x", pa.float64()), ("label", pa.string())])

# What every writer and reader in the tests supports.
FLAT = pa.schema(
    [
        pa.field("id", pa.int64(), nullable=False),
        ("flag", pa.bool_()),
        ("small", pa.int32()),
        ("big", pa.int64()),
        ("single", pa.float32()),
        ("real", pa.float64()),
        ("price", pa.decimal128(9, 2)),
        ("total", pa.decimal128(18, 4)),
        ("huge", pa.decimal128(38, 10)),
        ("day", pa.date32()),
        ("wall", pa.timestamp("us")),
        ("instant", pa.timestamp("us", "UTC")),
        ("text", pa.string()),
        ("blob", pa.binary()),
    ]
)
NESTED = pa.schema(
    [
        *FLAT,
        ("point", POINT),
        ("numbers", pa.list_(pa.int32())),
        ("grid", pa.list_(pa.list_(pa.string()))),
        ("route", pa.struct([("name", pa.string()), ("stops", pa.list_(POINT))])),
        ("tags", pa.map_(pa.string(), pa.int64())),
    ]
)
EVERY_TYPE = pa.schema(
    [
        *NESTED,
        ("clock", pa.time64("us")),
        ("key", pa.uuid()),
        ("code", pa.binary(5)),
        ("places", pa.map_(pa.int32(), POINT)),
    ]
)
SIMPLE = pa.schema(
    [pa.field("id", pa.int64(), nullable=False), ("region", pa.string()), ("note", pa.string())]
)

ODD_FLOATS = [math.nan, 0.0, -0.0, math.inf, -math.inf, 1.5]
ODD_STRINGS = [
    "",
    " ",
    "a/b=c %41+",
    "naïve",
    "日本語のテキストは十六文字より長くなることがある",
    "\U0010ffff" * 20,
    "z" * 300,
]
ODD_NAMES = ["unit price €", "a.b", "größe", "日付", "1st"]
ODD_BYTES = [b"", b"\x00", b"\xff" * 20, b"\x80\x7f"]


def integer(rng: random.Random, low: int, high: int) -> int:
    """An extreme, one of a few common values, or anything."""
    return rng.choice([rng.choice([low, high]), rng.randint(max(low, -3), 3), rng.randint(low, high)])


def primitive(rng: random.Random, kind: pa.DataType):
    types = pa.types
    if types.is_boolean(kind):
        return rng.random() < 0.5
    if types.is_integer(kind):
        return integer(rng, -(1 << kind.bit_width - 1), (1 << kind.bit_width - 1) - 1)
    if types.is_floating(kind):
        return rng.choice([rng.choice(ODD_FLOATS), rng.uniform(-1e6, 1e6)])
    if types.is_decimal(kind):
        return Decimal(f"{integer(rng, 1 - 10**kind.precision, 10**kind.precision - 1)}e-{kind.scale}")
    if types.is_date(kind):
        return dt.date(1970, 1, 1) + dt.timedelta(integer(rng, -20_000, 40_000))
    if types.is_time(kind):
        return integer(rng, 0, 86_399_999_999)
    if types.is_timestamp(kind):
        return integer(rng, -(10**15), 4 * 10**15)
    if types.is_string(kind):
        return rng.choice([rng.choice(ODD_STRINGS), f"text {rng.getrandbits(rng.choice([3, 80])):x}"])
    if types.is_binary(kind):
        return rng.choice([rng.choice(ODD_BYTES), rng.randbytes(rng.randrange(30))])
    return rng.randbytes(kind.byte_width)


def value(rng: random.Random, kind: pa.DataType):
    if rng.random() < 0.15:
        return None
    if pa.types.is_struct(kind):
        return {field.name: value(rng, field.type) for field in kind}
    if pa.types.is_map(kind):
        keys = dict.fromkeys(primitive(rng, kind.key_type) for _ in range(rng.randrange(4)))
        return [(key, value(rng, kind.item_type)) for key in keys]
    if pa.types.is_list(kind):
        return [value(rng, kind.value_type) for _ in range(rng.randrange(4))]
    return primitive(rng, kind)


def random_rows(schema: pa.Schema, first_id: int, count: int) -> pa.Table:
    """Ids count up from `first_id`, which is also the seed."""
    rng = random.Random(first_id)
    columns = [
        pa.array(range(first_id, first_id + count), field.type)
        if field.name == "id"
        else pa.array([value(rng, field.type) for _ in range(count)], field.type)
        for field in schema
    ]
    return pa.table(columns, schema=schema)


def random_batches(schema: pa.Schema, batch_count: int = 6, rows_each: int = 100) -> list[pa.Table]:
    return [random_rows(schema, i * rows_each, rows_each) for i in range(batch_count)]


def distinct_strings(seed: int, count: int, null_share: float = 0) -> pa.Array:
    rng = np.random.default_rng(seed)
    text = rng.bytes(count * 20).hex()
    return pa.array([text[i * 40 : i * 40 + 40] for i in range(count)], mask=rng.random(count) < null_share)


def simple_rows(first_id: int, count: int, null_share: float = 0) -> pa.Table:
    """Regions alternate between `east` and `west`; notes are all different and compress by half."""
    ids = np.arange(first_id, first_id + count)
    regions = pa.array(["east", "west"]).take(ids % 2)
    return pa.table([ids, regions, distinct_strings(first_id, count, null_share)], schema=SIMPLE)


def simple_batches(batch_count: int = 6, rows_each: int = 100) -> list[pa.Table]:
    return [simple_rows(i * rows_each, rows_each) for i in range(batch_count)]


def odd_name_batches() -> list[pa.Table]:
    """No value occurs twice, in one column or in two."""
    columns = {name: [f"{name} {i}" for i in range(300)] for name in ODD_NAMES}
    rows = pa.table({"id": range(300), **columns, "home address": [{"post code": -i} for i in range(300)]})
    return [rows.slice(first, 60) for first in range(0, 300, 60)]
