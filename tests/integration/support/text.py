"""Reads what `sinter scan` prints back into Arrow, with other people's parsers."""

import datetime as dt
import io
import json
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.csv


def from_json(value, kind: pa.DataType):
    """Also takes a primitive as a string, which is how CSV and a map's keys have it."""
    types = pa.types
    if value is None or types.is_string(kind) or types.is_large_string(kind):
        return value
    if types.is_struct(kind):
        assert list(value) == [field.name for field in kind]
        return {field.name: from_json(value[field.name], field.type) for field in kind}
    if types.is_map(kind):
        return [(from_json(k, kind.key_type), from_json(v, kind.item_type)) for k, v in value.items()]
    if types.is_nested(kind):
        return [from_json(element, kind.value_type) for element in value]
    if types.is_boolean(kind):
        return {True: True, False: False, "true": True, "false": False}[value]
    if types.is_integer(kind):
        return int(value)
    if types.is_floating(kind):
        return float(value)
    if types.is_decimal(kind):
        return Decimal(value)
    if types.is_date(kind):
        return dt.date.fromisoformat(value)
    if types.is_time(kind):
        return dt.time.fromisoformat(value)
    if types.is_timestamp(kind):
        assert value.endswith("+00:00") == bool(kind.tz)
        return int(np.datetime64(value.removesuffix("+00:00"), kind.unit).astype(int))
    return uuid.UUID(value).bytes if kind == pa.uuid() else bytes.fromhex(value)


def from_objects(rows: list[dict], schema: pa.Schema) -> pa.Table:
    parsed = [from_json(row, pa.struct(schema)) for row in rows]
    return pa.table([pa.array([row[f.name] for row in parsed], f.type) for f in schema], schema=schema)


def from_jsonl(text: str, schema: pa.Schema) -> pa.Table:
    return from_objects([json.loads(line) for line in text.splitlines()], schema)


def from_csv(text: str, schema: pa.Schema) -> pa.Table:
    options = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(schema.names, pa.string()),
        null_values=[""],
        strings_can_be_null=True,
        quoted_strings_can_be_null=False,
    )
    multiline = pyarrow.csv.ParseOptions(newlines_in_values=True)
    rows = pyarrow.csv.read_csv(io.BytesIO(text.encode()), None, multiline, options).to_pylist()
    nested = [field.name for field in schema if pa.types.is_nested(field.type)]
    return from_objects([row | {n: json.loads(row[n] or "null") for n in nested} for row in rows], schema)
