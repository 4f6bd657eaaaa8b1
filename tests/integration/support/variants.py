"""Random variants, shredded in random ways, by parquet-format's VariantEncoding.md and VariantShredding.md.

A shredding is None, an Arrow type, a list of one shredding, or a dict of shreddings.
"""

import random
import struct

import pyarrow as pa

KEYS = ["a", "b", "é", "z", "A", "", "long name"]
TYPED = {pa.int64(): int, pa.int16(): int, pa.float64(): float, pa.string(): str, pa.bool_(): bool}
MISSING = object()


def random_shredding(rng: random.Random, depth=0):
    choice = rng.random() if depth else rng.uniform(0.2, 1)
    if choice < 0.1:
        return None
    if choice < 0.4 or depth == 3:
        return rng.choice(list(TYPED))
    if choice < 0.6:
        return [random_shredding(rng, depth + 1)]
    return {key: random_shredding(rng, depth + 1) for key in rng.sample(KEYS, rng.randint(1, 3))}


def random_value(rng: random.Random, like, depth=0):
    """Mostly of the shape that the shredding `like` expects."""
    if like is None or rng.random() < 0.25:
        like = rng.choice([*TYPED, None, *([[None], {}] if depth < 3 else [])])
    if isinstance(like, list):
        return [random_value(rng, like[0], depth + 1) for _ in range(rng.randrange(4))]
    if isinstance(like, dict):
        keys = [key for key in KEYS if rng.random() < (0.7 if key in like else 0.1)]
        return {key: random_value(rng, like.get(key), depth + 1) for key in keys}
    number = rng.randint(-30000, 30000)
    text = "ü" * (number % 40)
    return {int: number, float: number / 8, str: text, bool: number > 0, None: None}[TYPED.get(like)]


def indexed(parts: list[bytes]) -> bytes:
    ends = [sum(map(len, parts[:i])) for i in range(len(parts) + 1)]
    return struct.pack(f"<{len(ends)}H", *ends) + b"".join(parts)


def encode_metadata(names: list[str]) -> bytes:
    return struct.pack("<BH", 0x41, len(names)) + indexed([name.encode() for name in names])


def encode(value, names: list[str]) -> bytes:
    match value:
        case None | True | False:
            return {None: b"\x00", True: b"\x04", False: b"\x08"}[value]
        case int():
            return struct.pack("<Bq", 6 << 2, value)
        case float():
            return struct.pack("<Bd", 7 << 2, value)
        case str():
            return struct.pack("<BI", 16 << 2, len(value.encode())) + value.encode()
        case list():
            return bytes([0b111, len(value)]) + indexed([encode(item, names) for item in value])
    keys = sorted(value)
    ids = bytes(names.index(key) for key in keys)
    return bytes([0b110, len(keys)]) + ids + indexed([encode(value[key], names) for key in keys])


def shred_fields(shredding) -> list[pa.Field]:
    typed = shredding
    if isinstance(shredding, list):
        typed = pa.list_(pa.field("element", pa.struct(shred_fields(shredding[0])), False))
    if isinstance(shredding, dict):
        typed = pa.struct([pa.field(k, pa.struct(shred_fields(s)), False) for k, s in shredding.items()])
    return [pa.field("value", pa.binary()), *([] if typed is None else [pa.field("typed_value", typed)])]


def shred(value, shredding, names: list[str]) -> dict:
    if value is MISSING:
        return {}
    if isinstance(shredding, dict) and isinstance(value, dict):
        others = {key: item for key, item in value.items() if key not in shredding}
        typed = {key: shred(value.get(key, MISSING), inner, names) for key, inner in shredding.items()}
        return {"value": encode(others, names) if others else None, "typed_value": typed}
    if isinstance(shredding, list) and isinstance(value, list):
        return {"typed_value": [shred(item, shredding[0], names) for item in value]}
    if isinstance(shredding, pa.DataType) and type(value) is TYPED[shredding]:
        return {"typed_value": value}
    return {"value": encode(value, names)}


def variant_type(shredding) -> pa.DataType:
    return pa.struct([*shred_fields(shredding), pa.field("metadata", pa.binary(), False)])


def variant(rng: random.Random, value, shredding) -> dict:
    """A row of `variant_type`, whose metadata has the names in an order of its own."""
    names = rng.sample(KEYS, len(KEYS))
    return {"metadata": encode_metadata(names), **shred(value, shredding, names)}
